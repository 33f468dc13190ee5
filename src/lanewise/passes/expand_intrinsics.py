"""Writes intrinsics out in plain arithmetic, for targets or types that do not have them."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import const
from lanewise.ir.core import Op, Value
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import rewrite
from lanewise.ir.types import I32, IntType, VectorType, bits_of

Expansion = Callable[[Builder, Op], Value]

_PICKS = {ops.SMIN: "slt", ops.SMAX: "sgt", ops.UMIN: "ult", ops.UMAX: "ugt"}


def expand_intrinsics(function: Function, module: Module) -> bool:
    """Expand the intrinsics that have no like among OpenCL's built-in functions."""

    def visit(builder: Builder, op: Op) -> Value | None:
        return BEYOND_OPENCL[op.kind](builder, op) if op.kind in BEYOND_OPENCL else None

    return rewrite(function.body, visit)


def _funnel_shift(builder: Builder, op: Op) -> Value:
    """One half shifts in two steps, so that no amount reaches the width."""
    (high, low, amount), bits = op.operands, bits_of(op.type)
    if bits == 1:
        return high if op.kind is ops.FSHL else low
    if bits & bits - 1:
        amount = builder.binary(ops.UREM, amount, bits)
    else:
        amount = builder.binary(ops.AND, amount, bits - 1)
    rest = builder.binary(ops.SUB, const(op.type, bits - 1), amount)
    if op.kind is ops.FSHL:
        high = builder.binary(ops.SHL, high, amount)
        low = builder.binary(ops.LSHR, builder.binary(ops.LSHR, low, 1), rest)
    else:
        high = builder.binary(ops.SHL, builder.binary(ops.SHL, high, 1), rest)
        low = builder.binary(ops.LSHR, low, amount)
    return builder.binary(ops.OR, high, low)


def _reverse(builder: Builder, op: Op) -> Value:
    """Swap neighbouring groups, then pairs of groups and so on, in a width that is a power of 2."""
    bits, group = bits_of(op.type), 8 if op.kind is ops.BSWAP else 1
    width = 1 << (bits - 1).bit_length()
    value = builder.cast(ops.ZEXT, op.operands[0], op.type.with_scalar(IntType(width)))
    while group < width:
        mask = ((1 << width) - 1) // ((1 << group) + 1)  # every other group
        up = builder.binary(ops.SHL, builder.binary(ops.AND, value, mask), group)
        down = builder.binary(ops.AND, builder.binary(ops.LSHR, value, group), mask)
        value, group = builder.binary(ops.OR, up, down), group * 2
    if width > bits:
        value = builder.binary(ops.LSHR, value, width - bits)
    return builder.cast(ops.TRUNC, value, op.type)


def _extreme(builder: Builder, kind: ops.OpKind, left: Value, right: Value) -> Value:
    """IEEE's minimum or maximum: a NaN wins, and -0 is below +0."""
    type, lowest = left.type, kind is ops.MINIMUM
    integer = type.with_scalar(IntType(bits_of(type)))
    patterns = [builder.cast(ops.BITCAST, value, integer) for value in (left, right)]
    merged = builder.op(ops.OR if lowest else ops.AND, integer, patterns)
    picked = builder.select(builder.fcmp("olt" if lowest else "ogt", left, right), left, right)
    if_equal = builder.cast(ops.BITCAST, merged, type)
    picked = builder.select(builder.fcmp("oeq", left, right), if_equal, picked)
    return builder.select(builder.fcmp("uno", left, right), const(type, math.nan), picked)


def combine(builder: Builder, kind: ops.OpKind, left: Value, right: Value, flags: int = 0) -> Value:
    """A binary operation, expanded if it is one that OpenCL lacks."""
    if kind in (ops.MINIMUM, ops.MAXIMUM):
        return _extreme(builder, kind, left, right)
    return builder.binary(kind, left, right, flags)


def _reduce(builder: Builder, op: Op) -> Value:
    *start, source = op.operands
    assert isinstance(source.type, VectorType)
    elements = [*start, *[builder.extract(source, lane) for lane in range(source.type.count)]]
    return reduce(
        lambda a, b: combine(builder, ops.REDUCTION_STEPS[op.kind], a, b, op.flags), elements
    )


def _pick(builder: Builder, op: Op) -> Value:
    return builder.select(builder.icmp(_PICKS[op.kind], *op.operands), *op.operands)


def _absolute(builder: Builder, op: Op) -> Value:
    (value,) = op.operands
    negated = builder.binary(ops.SUB, const(op.type, 0), value)
    return builder.select(builder.icmp("slt", value, 0), negated, value)


def _saturate(builder: Builder, op: Op) -> Value:
    (left, right), type = op.operands, op.type
    adds = op.kind in (ops.SADD_SAT, ops.UADD_SAT)
    wrapped = builder.binary(ops.ADD if adds else ops.SUB, left, right)
    if op.kind in (ops.UADD_SAT, ops.USUB_SAT):
        overflows = builder.icmp("ult" if adds else "ugt", wrapped, left)
        return builder.select(overflows, const(type, -1 if adds else 0), wrapped)
    should_fall = builder.icmp("slt" if adds else "sgt", right, 0)
    overflows = builder.binary(ops.XOR, builder.icmp("slt", wrapped, left), should_fall)
    lowest = 1 << bits_of(type) - 1
    limit = builder.select(should_fall, const(type, lowest), const(type, lowest - 1))
    return builder.select(overflows, limit, wrapped)


def _count(builder: Builder, op: Op) -> Value:
    """Turn the zeros to be counted into the only ones, and count those 32 at a time."""
    (value,), bits = op.operands, bits_of(op.type)
    if op.kind is ops.CTTZ:
        value = builder.binary(ops.AND, builder.invert(value), builder.binary(ops.SUB, value, 1))
    elif op.kind is ops.CTLZ:
        for step in range((bits - 1).bit_length()):
            value = builder.binary(ops.OR, value, builder.binary(ops.LSHR, value, 1 << step))
        value = builder.invert(value)
    word = op.type.with_scalar(I32)
    total: Value = const(word, 0)
    for start in range(0, bits, 32):
        part = builder.resize(builder.binary(ops.LSHR, value, start), word, signed=False)
        total = builder.binary(ops.ADD, total, builder.unary(ops.CTPOP, part))
    return builder.resize(total, op.type, signed=False)


BEYOND_OPENCL: dict[ops.OpKind, Expansion] = {
    **dict.fromkeys((ops.FSHL, ops.FSHR), _funnel_shift),
    **dict.fromkeys((ops.BSWAP, ops.BITREVERSE), _reverse),
    **dict.fromkeys((ops.MINIMUM, ops.MAXIMUM), lambda b, op: _extreme(b, op.kind, *op.operands)),
    **dict.fromkeys(ops.REDUCTION_STEPS, _reduce),
}
# OpenCL has these only for its own integer types.
OF_ANY_WIDTH: dict[ops.OpKind, Expansion] = {
    **dict.fromkeys(_PICKS, _pick),
    **dict.fromkeys((ops.SADD_SAT, ops.UADD_SAT, ops.SSUB_SAT, ops.USUB_SAT), _saturate),
    **dict.fromkeys((ops.CTLZ, ops.CTTZ, ops.CTPOP), _count),
    ops.ABS: _absolute,
}
