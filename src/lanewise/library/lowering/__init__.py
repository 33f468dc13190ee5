"""Built-ins that are a few core operations. Building those is quicker than compiling source."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir.builder import Builder
from lanewise.ir.core import Value
from lanewise.ir.types import FloatType, IntType, VectorType
from lanewise.library.lowering import conversions, floats, integers, relations, vectors
from lanewise.targets.builtins import Builtin
from lanewise.targets.ctype import Scalar, Vector

_FOR_FLOATS = floats.RULES | relations.RULES
_FOR_INTEGERS = integers.RULES | relations.RULES


def lower(builder: Builder, overload: Builtin, operands: Sequence[Value]) -> Value | None:
    """The value of a call, or None where no rule has its name."""
    name = overload.function
    if name.startswith("convert_"):
        return conversions.lower(builder, overload, operands[0])
    if name.startswith(("vload", "vstore", "shuffle")):
        return vectors.lower(builder, overload, operands)
    first = overload.params[0] if overload.params else None
    element = first.element if isinstance(first, Vector) else first
    if not isinstance(element, Scalar):
        return None
    rule = (_FOR_FLOATS if element.is_float else _FOR_INTEGERS).get(name)
    return rule and rule(builder, element, *broadcast(builder, operands))


def broadcast(builder: Builder, operands: Sequence[Value]) -> Sequence[Value]:
    """The operands, with any number beside a vector repeated to its width."""
    counts = [value.type.count for value in operands if isinstance(value.type, VectorType)]
    return [
        builder.splat(value, counts[0])
        if counts and isinstance(value.type, IntType | FloatType)
        else value
        for value in operands
    ]
