"""Rules for floating point. Each keeps every bit but a NaN's, unless flags allow more."""

from __future__ import annotations

import math

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import const
from lanewise.ir.core import Op, Value
from lanewise.ir.types import bits_of
from lanewise.passes.folding.facts import flags_of, float_of

# The largest e for which both 2**e and 2**-e are normal, by width.
_EXPONENT_LIMIT = {16: 14, 32: 126, 64: 1022}


def _regroup(builder: Builder, op: Op) -> Value | None:
    """(x + a) + b is x + (a + b) where both allow it, and likewise for products."""
    left, right = op.operands
    flags = op.flags & flags_of(left)
    if left.kind is op.kind and flags & ops.REASSOC and left.operands[1].kind is ops.CONST:
        both = builder.binary(op.kind, left.operands[1], right)
        if (number := float_of(both)) and math.isfinite(number):
            return builder.binary(op.kind, left.operands[0], both, flags)
    return None


def _add(builder: Builder, op: Op) -> Value | None:
    left, right = op.operands
    number = float_of(right)
    if number == 0 and (op.flags & ops.NSZ or math.copysign(1, number) < 0):
        return left
    if right.kind is ops.FNEG:
        return builder.binary(ops.FSUB, left, right.operands[0], op.flags)
    if left.kind is ops.FNEG:
        return builder.binary(ops.FSUB, right, left.operands[0], op.flags)
    return None if number is None else _regroup(builder, op)


def _subtract(builder: Builder, op: Op) -> Value | None:
    left, right = op.operands
    if (number := float_of(right)) is not None:
        return builder.binary(ops.FADD, left, -number, op.flags)
    if right.kind is ops.FNEG:
        return builder.binary(ops.FADD, left, right.operands[0], op.flags)
    return None


def _multiply(builder: Builder, op: Op) -> Value | None:
    left, right = op.operands
    number = float_of(right)
    if number is None:
        return None
    if number == 1:
        return left
    if number == -1:
        return builder.unary(ops.FNEG, left, op.flags)
    if number == 0 and op.flags & ops.NNAN and op.flags & ops.NSZ:
        return right
    if left.kind is ops.FNEG:
        return builder.binary(ops.FMUL, left.operands[0], -number, op.flags)
    return _regroup(builder, op)


def _divide(builder: Builder, op: Op) -> Value | None:
    left, right = op.operands
    number = float_of(right)
    if not number or not math.isfinite(number):
        return None
    fraction, exponent = math.frexp(number)
    in_range = abs(exponent) < _EXPONENT_LIMIT.get(bits_of(op.type), 0)
    if in_range and (abs(fraction) == 0.5 or op.flags & ops.ARCP):
        return builder.binary(ops.FMUL, left, const(op.type, 1 / number), op.flags)
    return None


def _multiply_add(builder: Builder, op: Op) -> Value | None:
    left, right, addend = op.operands
    if left.kind is ops.CONST:
        left, right = right, left
        op.operands = left, right, addend
    if float_of(right) in (1, -1):
        product = builder.binary(ops.FMUL, left, right, op.flags)
        return builder.binary(ops.FADD, product, addend, op.flags)
    return None


def _negate(builder: Builder, op: Op) -> Value | None:
    source = op.operands[0]
    return source.operands[0] if source.kind is ops.FNEG else None


def _absolute(builder: Builder, op: Op) -> Value | None:
    source = op.operands[0]
    if source.kind in (ops.FNEG, ops.FABS, ops.COPYSIGN):
        return builder.unary(ops.FABS, source.operands[0], op.flags)
    return None


RULES = {
    ops.FADD: _add,
    ops.FSUB: _subtract,
    ops.FMUL: _multiply,
    ops.FDIV: _divide,
    ops.FMA: _multiply_add,
    ops.FMULADD: _multiply_add,
    ops.FNEG: _negate,
    ops.FABS: _absolute,
}
