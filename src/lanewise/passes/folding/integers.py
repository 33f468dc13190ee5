"""Rules for integer arithmetic.

Products stay products, even by a power of two: strides are easier to read from them, and every
code generator picks the shift itself.
"""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import const, zero
from lanewise.ir.core import Op, Value
from lanewise.ir.types import bits_of
from lanewise.passes.folding.facts import (
    all_ones,
    constant_operand,
    flags_of,
    int_of,
    is_nonnegative,
    is_undef,
    possible_bits,
    signed,
)


def _regroup(builder: Builder, op: Op, outer: int) -> Value | None:
    """(x + a) + b is x + (a + b), and likewise for products."""
    left = op.operands[0]
    inner = constant_operand(left, op.kind)
    if inner is None:
        return None
    bits = bits_of(op.type)
    a, b = signed(inner, bits), signed(outer, bits)
    total = a + b if op.kind is ops.ADD else a * b
    fits = -(1 << bits - 1) <= total < 1 << bits - 1
    flags = op.flags & flags_of(left) & ops.NSW if fits else 0
    return builder.binary(op.kind, left.operands[0], total, flags)


def _add(builder: Builder, op: Op) -> Value | None:
    left, right = op.operands
    number = int_of(right)
    if number is not None:
        return _regroup(builder, op, number) if number else left
    for first, second in (left, right), (right, left):
        if first.kind is ops.SUB:
            if first.operands[1] is second:
                return first.operands[0]
            if int_of(first.operands[0]) == 0:
                flags = op.flags & flags_of(first) & ops.NSW
                return builder.binary(ops.SUB, second, first.operands[1], flags)
    return None


def _sub(builder: Builder, op: Op) -> Value | None:
    left, right = op.operands
    if left is right:
        return zero(op.type)
    number = int_of(right)
    if number is not None:
        is_minimum = number == 1 << bits_of(op.type) - 1
        return builder.binary(ops.ADD, left, -number, 0 if is_minimum else op.flags & ops.NSW)
    if left.kind is ops.ADD and right in left.operands:
        return left.operands[1 if left.operands[0] is right else 0]
    if right.kind is ops.SUB and right.operands[0] is left:
        return right.operands[1]
    return None


def _mul(builder: Builder, op: Op) -> Value | None:
    left, right = op.operands
    number = int_of(right)
    if number is None:
        return None
    if number <= 1:
        return left if number else right
    if number == all_ones(op):
        return builder.binary(ops.SUB, zero(op.type), left, op.flags & ops.NSW)
    return _regroup(builder, op, number)


def _divide(builder: Builder, op: Op) -> Value | None:
    left, right = op.operands
    number = int_of(right)
    if not number:
        return None
    is_quotient = op.kind in (ops.SDIV, ops.UDIV)
    if number == 1:
        return left if is_quotient else zero(op.type)
    if op.kind in (ops.SDIV, ops.SREM):
        if is_nonnegative(right) and is_nonnegative(left):
            return builder.binary(ops.UDIV if is_quotient else ops.UREM, left, right)
    elif number.bit_count() == 1:
        if is_quotient:
            return builder.binary(ops.LSHR, left, number.bit_length() - 1)
        return builder.binary(ops.AND, left, number - 1)
    return None


def _and(builder: Builder, op: Op) -> Value | None:
    left, right = op.operands
    number = int_of(right)
    if number is None:
        return left if left is right else _on_narrow_operands(builder, op)
    bits = possible_bits(left)
    if not bits & number or is_undef(left):
        return zero(op.type)
    if not bits & ~number:
        return left
    if (inner := constant_operand(left, ops.AND)) is not None:
        return builder.binary(ops.AND, left.operands[0], inner & number)
    return None


def _or(builder: Builder, op: Op) -> Value | None:
    left, right = op.operands
    number = int_of(right)
    if number is None:
        return left if left is right else _on_narrow_operands(builder, op)
    if number == 0:
        return left
    if number == all_ones(op):
        return right
    if (inner := constant_operand(left, ops.OR)) is not None:
        return builder.binary(ops.OR, left.operands[0], inner | number)
    return None


def _on_narrow_operands(builder: Builder, op: Op) -> Value | None:
    """Bitwise logic commutes with extension. C widens every truth value before it combines them."""
    left, right = op.operands
    if left.kind is right.kind and (left.kind is ops.ZEXT or left.kind is ops.SEXT):
        first, second = left.operands[0], right.operands[0]
        if first.type is second.type:
            return builder.cast(left.kind, builder.binary(op.kind, first, second), op.type)
    return None


def _xor(builder: Builder, op: Op) -> Value | None:
    left, right = op.operands
    number = int_of(right)
    if number is None:
        return zero(op.type) if left is right else _on_narrow_operands(builder, op)
    if number == 0:
        return left
    if (inner := constant_operand(left, ops.XOR)) is not None:
        return builder.binary(ops.XOR, left.operands[0], inner ^ number)
    if isinstance(left, Op) and left.kind is ops.ICMP:
        return builder.icmp(OPPOSITE[left.attrs["predicate"]], *left.operands)
    if left.kind is ops.SEXT and number == all_ones(op):
        return builder.cast(ops.SEXT, builder.invert(left.operands[0]), op.type)
    return None


def _shift(builder: Builder, op: Op) -> Value | None:
    left, right = op.operands
    count, bits = int_of(right), bits_of(op.type)
    if count == 0 or int_of(left) == 0:
        return left
    if count is None or count >= bits:
        return None
    inner = constant_operand(left, op.kind)
    if inner is not None and inner < bits:
        if inner + count >= bits and op.kind is not ops.ASHR:
            return zero(op.type)
        flags = op.flags & flags_of(left)
        return builder.binary(op.kind, left.operands[0], min(inner + count, bits - 1), flags)
    if op.kind is ops.ASHR and is_nonnegative(left):
        return builder.binary(ops.LSHR, left, right)
    if op.kind is ops.LSHR:
        if not possible_bits(left) >> count:
            return zero(op.type)
        if constant_operand(left, ops.SHL) == count:
            return builder.binary(ops.AND, left.operands[0], all_ones(op) >> count)
    return None


def _funnel_shift(builder: Builder, op: Op) -> Value | None:
    count = int_of(op.operands[2])
    if count is not None and count % bits_of(op.type) == 0:
        return op.operands[1 if op.kind is ops.FSHR else 0]
    return None


def _extremum(builder: Builder, op: Op) -> Value | None:
    left, right = op.operands
    number = int_of(right)
    if left is right:
        return left
    if number is None or (op.kind in (ops.SMIN, ops.SMAX) and not is_nonnegative(right)):
        return None
    is_minimum = op.kind in (ops.SMIN, ops.UMIN)
    if possible_bits(left) <= number:
        return left if is_minimum else right
    if number == 0 and (op.kind in (ops.UMIN, ops.UMAX) or is_nonnegative(left)):
        return const(op.type, 0) if is_minimum else left
    return None


OPPOSITE = {"eq": "ne", "slt": "sge", "sgt": "sle", "ult": "uge", "ugt": "ule"}
OPPOSITE |= {second: first for first, second in OPPOSITE.items()}

RULES = {
    ops.ADD: _add,
    ops.SUB: _sub,
    ops.MUL: _mul,
    ops.AND: _and,
    ops.OR: _or,
    ops.XOR: _xor,
    **dict.fromkeys((ops.SDIV, ops.UDIV, ops.SREM, ops.UREM), _divide),
    **dict.fromkeys((ops.SHL, ops.LSHR, ops.ASHR), _shift),
    **dict.fromkeys((ops.FSHL, ops.FSHR), _funnel_shift),
    **dict.fromkeys((ops.SMIN, ops.SMAX, ops.UMIN, ops.UMAX), _extremum),
}
