"""Rules for the relational built-ins. True is 1 in a scalar and all ones in a vector."""

from __future__ import annotations

import math
from functools import partial, reduce

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.core import Value
from lanewise.ir.ops import OpKind
from lanewise.ir.types import I32, IntType, VectorType
from lanewise.library.lowering.rules import Rule, as_bits, elements
from lanewise.targets.ctype import Scalar

_LEAST_NORMAL = {16: 2.0**-14, 32: 2.0**-126, 64: 2.0**-1022}


def _truth(builder: Builder, element: Scalar, condition: Value) -> Value:
    if isinstance(condition.type, VectorType):
        return builder.cast(ops.SEXT, condition, condition.type.with_scalar(IntType(element.bits)))
    return builder.cast(ops.ZEXT, condition, I32)


def _compare(predicate: str, builder: Builder, element: Scalar, x: Value, y: Value) -> Value:
    return _truth(builder, element, builder.fcmp(predicate, x, y))


def _against_infinity(predicate: str, builder: Builder, element: Scalar, x: Value) -> Value:
    return _truth(builder, element, builder.fcmp(predicate, builder.unary(ops.FABS, x), math.inf))


def _isnan(builder: Builder, element: Scalar, x: Value) -> Value:
    return _compare("uno", builder, element, x, x)


def _isnormal(builder: Builder, element: Scalar, x: Value) -> Value:
    magnitude = builder.unary(ops.FABS, x)
    large = builder.fcmp("oge", magnitude, _LEAST_NORMAL[element.bits])
    finite = builder.fcmp("olt", magnitude, math.inf)
    return _truth(builder, element, builder.binary(ops.AND, large, finite))


def _signbit(builder: Builder, element: Scalar, x: Value) -> Value:
    return _truth(builder, element, builder.icmp("slt", as_bits(builder, x), 0))


def _top_bits(kind: OpKind, builder: Builder, element: Scalar, x: Value) -> Value:
    combined = reduce(partial(builder.binary, kind), elements(builder, x))
    return _truth(builder, element, builder.icmp("slt", combined, 0))


def _select(builder: Builder, element: Scalar, x: Value, y: Value, choice: Value) -> Value:
    predicate = "slt" if isinstance(choice.type, VectorType) else "ne"
    return builder.select(builder.icmp(predicate, choice, 0), y, x)


def _bitselect(builder: Builder, element: Scalar, *operands: Value) -> Value:
    x, y, choice = (as_bits(builder, value) for value in operands)
    changed = builder.binary(ops.AND, builder.binary(ops.XOR, x, y), choice)
    return builder.cast(ops.BITCAST, builder.binary(ops.XOR, x, changed), operands[0].type)


RULES: dict[str, Rule] = {
    "isequal": partial(_compare, "oeq"),
    "isnotequal": partial(_compare, "une"),
    "isgreater": partial(_compare, "ogt"),
    "isgreaterequal": partial(_compare, "oge"),
    "isless": partial(_compare, "olt"),
    "islessequal": partial(_compare, "ole"),
    "islessgreater": partial(_compare, "one"),
    "isordered": partial(_compare, "ord"),
    "isunordered": partial(_compare, "uno"),
    "isfinite": partial(_against_infinity, "olt"),
    "isinf": partial(_against_infinity, "oeq"),
    "isnan": _isnan,
    "isnormal": _isnormal,
    "signbit": _signbit,
    "any": partial(_top_bits, ops.OR),
    "all": partial(_top_bits, ops.AND),
    "select": _select,
    "bitselect": _bitselect,
}
