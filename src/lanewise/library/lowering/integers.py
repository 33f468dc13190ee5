"""Rules for the integer built-ins."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import const
from lanewise.ir.core import Value
from lanewise.ir.types import IntType
from lanewise.library.lowering.rules import Rule, limits, operation
from lanewise.targets.ctype import Scalar

_max = operation(ops.SMAX, ops.UMAX)
_min = operation(ops.SMIN, ops.UMIN)


def _clamp(builder: Builder, element: Scalar, x: Value, low: Value, high: Value) -> Value:
    return _min(builder, element, _max(builder, element, x, low), high)


def _abs(builder: Builder, element: Scalar, x: Value) -> Value:
    return builder.unary(ops.ABS, x) if element.signed else x


def _abs_diff(builder: Builder, element: Scalar, x: Value, y: Value) -> Value:
    return builder.binary(ops.SUB, _max(builder, element, x, y), _min(builder, element, x, y))


def _shift_right(builder: Builder, element: Scalar, x: Value, count: int) -> Value:
    return builder.binary(ops.ASHR if element.signed else ops.LSHR, x, count)


def _hadd(builder: Builder, element: Scalar, x: Value, y: Value) -> Value:
    half = _shift_right(builder, element, builder.binary(ops.XOR, x, y), 1)
    return builder.binary(ops.ADD, builder.binary(ops.AND, x, y), half)


def _rhadd(builder: Builder, element: Scalar, x: Value, y: Value) -> Value:
    half = _shift_right(builder, element, builder.binary(ops.XOR, x, y), 1)
    return builder.binary(ops.SUB, builder.binary(ops.OR, x, y), half)


def _rotate(builder: Builder, element: Scalar, x: Value, count: Value) -> Value:
    return builder.op(ops.FSHL, x.type, (x, x, count))


def _widened(builder: Builder, element: Scalar, x: Value) -> Value:
    return builder.resize(x, x.type.with_scalar(IntType(2 * element.bits)), element.signed)


def _upsample(builder: Builder, element: Scalar, high: Value, low: Value) -> Value:
    upper = builder.binary(ops.SHL, _widened(builder, element, high), element.bits)
    return builder.binary(ops.OR, upper, builder.cast(ops.ZEXT, low, upper.type))


def _mad(builder: Builder, element: Scalar, x: Value, y: Value, addend: Value) -> Value:
    return builder.binary(ops.ADD, builder.binary(ops.MUL, x, y), addend)


def _mul_hi(builder: Builder, element: Scalar, x: Value, y: Value) -> Value:
    if element.bits < 64:
        wide_x, wide_y = (_widened(builder, element, value) for value in (x, y))
        high = builder.binary(ops.LSHR, builder.binary(ops.MUL, wide_x, wide_y), element.bits)
        return builder.cast(ops.TRUNC, high, x.type)
    # Long multiplication in 32-bit digits, since no target has vectors of 128-bit integers.
    x_low, y_low = (builder.binary(ops.AND, value, 0xFFFFFFFF) for value in (x, y))
    x_high, y_high = (_shift_right(builder, element, value, 32) for value in (x, y))
    carry = builder.binary(ops.LSHR, builder.binary(ops.MUL, x_low, y_low), 32)
    first = _mad(builder, element, x_high, y_low, carry)
    second = _mad(builder, element, x_low, y_high, builder.binary(ops.AND, first, 0xFFFFFFFF))
    high = _mad(builder, element, x_high, y_high, _shift_right(builder, element, first, 32))
    return builder.binary(ops.ADD, high, _shift_right(builder, element, second, 32))


def _mad_hi(builder: Builder, element: Scalar, x: Value, y: Value, addend: Value) -> Value:
    return builder.binary(ops.ADD, _mul_hi(builder, element, x, y), addend)


def _mad_sat(builder: Builder, element: Scalar, x: Value, y: Value, addend: Value) -> Value:
    """Adds in two digits. The sum fits where the high one only extends the low one."""
    low = _mad(builder, element, x, y, addend)
    carry = builder.cast(ops.ZEXT, builder.icmp("ult", low, addend), x.type)
    high = _mad_hi(builder, element, x, y, carry)
    greatest = const(x.type, limits(element)[1])
    if not element.signed:
        return builder.select(builder.icmp("eq", high, 0), low, greatest)
    sign = element.bits - 1
    high = builder.binary(ops.ADD, high, builder.binary(ops.ASHR, addend, sign))
    fits = builder.icmp("eq", high, builder.binary(ops.ASHR, low, sign))
    bound = builder.binary(ops.XOR, builder.binary(ops.ASHR, high, sign), greatest)
    return builder.select(fits, low, bound)


RULES: dict[str, Rule] = {
    "clz": operation(ops.CTLZ),
    "ctz": operation(ops.CTTZ),
    "popcount": operation(ops.CTPOP),
    "add_sat": operation(ops.SADD_SAT, ops.UADD_SAT),
    "sub_sat": operation(ops.SSUB_SAT, ops.USUB_SAT),
    "mul24": operation(ops.MUL),
    "mad24": _mad,
    "max": _max,
    "min": _min,
    "clamp": _clamp,
    "abs": _abs,
    "abs_diff": _abs_diff,
    "hadd": _hadd,
    "rhadd": _rhadd,
    "rotate": _rotate,
    "upsample": _upsample,
    "mul_hi": _mul_hi,
    "mad_hi": _mad_hi,
    "mad_sat": _mad_sat,
}
