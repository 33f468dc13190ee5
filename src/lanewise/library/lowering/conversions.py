"""Conversions with saturation and rounding modes.

Targets round only to nearest. A directed mode does that too, looks at which side of the operand
the result fell on, and moves it by one place if that is the wrong side.
"""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import const
from lanewise.ir.core import Value
from lanewise.ir.types import bits_of
from lanewise.library.lowering.rules import as_bits, limits
from lanewise.targets.builtins import Builtin
from lanewise.targets.ctype import DOUBLE, FLOAT, HALF, Scalar, element_of

_TO_WHOLE = {"rte": ops.RINT, "rtp": ops.CEIL, "rtn": ops.FLOOR}
_DIRECTED = "rtz", "rtp", "rtn"
_PRECISION = {16: 11, 32: 24, 64: 53}


def lower(builder: Builder, overload: Builtin, value: Value) -> Value:
    source, to = element_of(overload.params[0]), element_of(overload.result)
    name = overload.function
    return convert(builder, value, source, to, rounding=name[-3:], saturate="_sat" in name)


def convert(
    builder: Builder,
    value: Value,
    source: Scalar,
    to: Scalar,
    rounding: str = "",
    saturate: bool = False,
) -> Value:
    """`rounding` is "rte", "rtz", "rtp" or "rtn". Anything else means the default."""
    if source.is_float and to.is_float:
        return _between_floats(builder, value, source, to, rounding)
    if to.is_float:
        return _from_integer(builder, value, source, to, rounding)
    if source.is_float:
        if source is HALF:
            value = convert(builder, value, HALF, FLOAT)
        if rounding in _TO_WHOLE:
            value = builder.unary(_TO_WHOLE[rounding], value)
        return _saturated(builder, value, to) if saturate else _truncated(builder, value, to)
    if saturate:
        (least, greatest), (low, high) = limits(source), limits(to)
        if least < low:
            value = builder.binary(ops.SMAX, value, low)
        if greatest > high:
            value = builder.binary(ops.SMIN if source.signed else ops.UMIN, value, high)
    return builder.resize(value, value.type.with_scalar(to.ir), source.signed)


def _truncated(builder: Builder, value: Value, to: Scalar) -> Value:
    kind = ops.FPTOSI if to.signed else ops.FPTOUI
    return builder.cast(kind, value, value.type.with_scalar(to.ir))


def _saturated(builder: Builder, value: Value, to: Scalar) -> Value:
    low, high = limits(to)
    lost = max(high.bit_length() - _PRECISION[bits_of(value.type)], 0)
    top = high >> lost << lost  # the greatest float that fits
    inside = builder.select(builder.fcmp("ogt", value, low), value, const(value.type, low))
    inside = builder.select(builder.fcmp("olt", inside, top), inside, const(value.type, top))
    result = _truncated(builder, inside, to)
    if lost:
        result = builder.select(builder.fcmp("ogt", value, top), const(result.type, high), result)
    if to.signed:
        result = builder.select(builder.fcmp("uno", value, value), const(result.type, 0), result)
    return result


def _from_integer(
    builder: Builder, value: Value, source: Scalar, to: Scalar, rounding: str
) -> Value:
    if to is HALF:
        # A float holds every integer that does not overflow a half.
        single = _from_integer(builder, value, source, FLOAT, "")
        return _between_floats(builder, single, FLOAT, HALF, rounding)
    kind = ops.SITOFP if source.signed else ops.UITOFP
    nearest = builder.cast(kind, value, value.type.with_scalar(to.ir))
    if rounding not in _DIRECTED or source.bits <= _PRECISION[to.bits]:
        return nearest
    back = _saturated(builder, nearest, source)
    sign = "s" if source.signed else "u"
    beyond = builder.fcmp("oge", nearest, limits(source)[1] + 1)
    above = builder.binary(ops.OR, builder.icmp(f"{sign}gt", back, value), beyond)
    return _corrected(builder, nearest, above, builder.icmp(f"{sign}lt", back, value), rounding)


def _between_floats(
    builder: Builder, value: Value, source: Scalar, to: Scalar, rounding: str
) -> Value:
    if source is DOUBLE and to is HALF:
        value = _rounded_to_odd(builder, value)
    elif source is HALF and to is DOUBLE:
        value = convert(builder, value, HALF, FLOAT)
    type = value.type.with_scalar(to.ir)
    if to.bits >= source.bits:
        return builder.cast(ops.FPEXT, value, type)
    nearest = builder.cast(ops.FPTRUNC, value, type)
    if rounding not in _DIRECTED:
        return nearest
    back = builder.cast(ops.FPEXT, nearest, value.type)
    above, below = (builder.fcmp(predicate, back, value) for predicate in ("ogt", "olt"))
    return _corrected(builder, nearest, above, below, rounding)


def _rounded_to_odd(builder: Builder, value: Value) -> Value:
    """A double as a float that rounds to the same half in every mode."""
    single = _between_floats(builder, value, DOUBLE, FLOAT, "rtz")
    inexact = builder.fcmp("one", builder.cast(ops.FPEXT, single, value.type), value)
    bits = as_bits(builder, single)
    odd = builder.binary(ops.OR, bits, builder.cast(ops.ZEXT, inexact, bits.type))
    return builder.cast(ops.BITCAST, odd, single.type)


def _corrected(
    builder: Builder, nearest: Value, above: Value, below: Value, rounding: str
) -> Value:
    """The result of a directed mode, given on which side of the operand the nearest one is."""
    bits = as_bits(builder, nearest)
    negative = builder.icmp("slt", bits, 0)
    inward, outward = const(bits.type, -1), const(bits.type, 1)
    step: Value
    if rounding == "rtz":
        wrong, step = builder.select(negative, below, above), inward
    elif rounding == "rtp":
        wrong, step = below, builder.select(negative, inward, outward)
    else:
        wrong, step = above, builder.select(negative, outward, inward)
    moved = builder.select(wrong, builder.binary(ops.ADD, bits, step), bits)
    return builder.cast(ops.BITCAST, moved, nearest.type)
