"""What the rules can tell about a value from a look at its definition."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.constants import UNDEF, Const
from lanewise.ir.core import Op, Value
from lanewise.ir.types import VectorType, bits_of


def _number(constant: Const) -> object:
    value = constant.value
    if isinstance(constant.type, VectorType) and value is not UNDEF:
        return value[0].value if value.count(value[0]) == len(value) else None
    return value


def int_of(value: Value) -> int | None:
    """The unsigned number in an integer constant, or in every element of a vector."""
    if not isinstance(value, Const):
        return None
    number = _number(value)
    return number if isinstance(number, int) else None


def float_of(value: Value) -> float | None:
    if not isinstance(value, Const):
        return None
    number = _number(value)
    return number if isinstance(number, float) else None


def is_undef(value: Value) -> bool:
    return isinstance(value, Const) and value.value is UNDEF


def flags_of(value: Value) -> int:
    return value.flags if isinstance(value, Op) else 0


def all_ones(value: Value) -> int:
    return (1 << bits_of(value.type)) - 1


def signed(number: int, bits: int) -> int:
    return number - (number >> bits - 1 << bits)


def constant_operand(value: Value, kind: ops.OpKind) -> int | None:
    """`c`, if the value is `kind(x, c)`."""
    return int_of(value.operands[1]) if value.kind is kind else None


def inverse_of(value: Value) -> Value | None:
    """`x`, if the value is `~x`."""
    if value.kind is ops.XOR and int_of(value.operands[1]) == all_ones(value):
        return value.operands[0]
    return None


def possible_bits(value: Value, depth: int = 3) -> int:
    """A mask of the bits that may be set in an integer, and so a bound on it too."""
    kind, operands = value.kind, value.operands
    if kind is ops.CONST and (number := int_of(value)) is not None:
        return number
    mask = all_ones(value)
    if not depth:
        return mask
    if kind is ops.ZEXT or kind is ops.TRUNC:
        return possible_bits(operands[0], depth - 1) & mask
    if kind is ops.AND:
        return possible_bits(operands[0], depth - 1) & possible_bits(operands[1], depth - 1)
    if kind is ops.OR or kind is ops.XOR or kind is ops.SELECT:
        return possible_bits(operands[-2], depth - 1) | possible_bits(operands[-1], depth - 1)
    if kind in (ops.LSHR, ops.SHL, ops.UREM, ops.UMIN) and (number := int_of(operands[1])):
        if kind is ops.UREM or kind is ops.UMIN:
            return (1 << number.bit_length()) - 1
        if number < mask.bit_length():
            bits = possible_bits(operands[0], depth - 1)
            return bits >> number if kind is ops.LSHR else bits << number & mask
    return mask


def is_nonnegative(value: Value) -> bool:
    return possible_bits(value) <= all_ones(value) >> 1
