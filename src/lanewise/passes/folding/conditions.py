"""Rules for comparisons, selects and branches."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import Const, const
from lanewise.ir.core import Op, Value
from lanewise.ir.types import I1, IntType, bits_of
from lanewise.passes.folding.casts import narrowed_float
from lanewise.passes.folding.facts import (
    all_ones,
    constant_operand,
    int_of,
    inverse_of,
    is_undef,
    possible_bits,
    signed,
)

_MIRRORED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}
_EXTREMA = {"sl": ops.SMIN, "sg": ops.SMAX, "ul": ops.UMIN, "ug": ops.UMAX}


def _mirror(predicate: str) -> str:
    """The predicate that holds with the operands exchanged."""
    relation = predicate[-2:]
    return predicate[:-2] + _MIRRORED.get(relation, relation)


def _constant_to_the_right(op: Op) -> None:
    left, right = op.operands
    if left.kind is ops.CONST and right.kind is not ops.CONST:
        op.operands = right, left
        op.attrs = {**op.attrs, "predicate": _mirror(op.attrs["predicate"])}


def _compare_integers(builder: Builder, op: Op) -> Value | None:
    _constant_to_the_right(op)
    left, right = op.operands
    predicate = op.attrs["predicate"]
    if left is right:
        return const(op.type, predicate[-2:] in ("eq", "le", "ge"))
    number = int_of(right)
    if number is not None:
        return _compare_with_number(builder, op, predicate, number)
    if left.kind is right.kind and left.kind in (ops.ZEXT, ops.SEXT):
        first, second = left.operands[0], right.operands[0]
        if first.type is second.type and first.type.scalar is not I1:
            return builder.icmp(_before_extension(predicate, left), first, second)
        if first.type is second.type and predicate in ("eq", "ne"):
            differs = builder.binary(ops.XOR, first, second)
            return differs if predicate == "ne" else builder.invert(differs)
    return None


def _before_extension(predicate: str, extension: Value) -> str:
    return f"u{predicate[1:]}" if extension.kind is ops.ZEXT and predicate[0] == "s" else predicate


def _compare_with_number(builder: Builder, op: Op, predicate: str, number: int) -> Value | None:
    left, right = op.operands
    if left.type.scalar is I1:
        return _by_truth_value(builder, op, left, const(left.type, 1), const(left.type, 0))
    if left.kind is ops.SELECT and left.operands[0].type is op.type:
        condition, if_true, if_false = left.operands
        if if_true.kind is ops.CONST and if_false.kind is ops.CONST:
            return _by_truth_value(builder, op, condition, if_true, if_false)
    if left.kind is ops.ZEXT or left.kind is ops.SEXT:
        source = left.operands[0]
        if source.type.scalar is I1:
            one = const(left.type, 1 if left.kind is ops.ZEXT else -1)
            return _by_truth_value(builder, op, source, one, const(left.type, 0))
        narrow = const(source.type, number)
        if builder.cast(left.kind, narrow, left.type) is right:
            return builder.icmp(_before_extension(predicate, left), source, narrow)
    if predicate in ("eq", "ne"):
        if number & ~possible_bits(left):
            return const(op.type, predicate == "ne")
        if (addend := constant_operand(left, ops.ADD)) is not None:
            return builder.icmp(predicate, left.operands[0], number - addend)
        if number == 0 and left.kind in (ops.SUB, ops.XOR):
            return builder.icmp(predicate, *left.operands)
        return None
    outcome = _decided_by_range(predicate, left, number)
    return None if outcome is None else const(op.type, outcome)


def _by_truth_value(
    builder: Builder, compare: Op, condition: Value, if_true: Value, if_false: Value
) -> Value | None:
    """Compare a value that is one of two constants, by comparing each."""
    predicate, right = compare.attrs["predicate"], compare.operands[1]
    outcomes = [builder.icmp(predicate, value, right) for value in (if_true, if_false)]
    return builder.select(condition, *outcomes)


def _decided_by_range(predicate: str, value: Value, number: int) -> bool | None:
    low, high = 0, possible_bits(value)
    if predicate[0] == "s":
        number, largest = signed(number, bits_of(value.type)), all_ones(value) >> 1
        if high > largest:
            low, high = -largest - 1, largest
    if predicate[1:] in ("le", "gt"):
        number += 1
    if low < number <= high:
        return None
    return (high < number) == (predicate[1] == "l")


def _compare_floats(builder: Builder, op: Op) -> Value | None:
    _constant_to_the_right(op)
    left, right = op.operands
    if left.kind is ops.FPEXT and (narrow := narrowed_float(right, left.operands[0].type)):
        return builder.fcmp(op.attrs["predicate"], left.operands[0], narrow, op.flags)
    return None


def _select(builder: Builder, op: Op) -> Value | None:
    condition, if_true, if_false = op.operands
    if (known := int_of(condition)) is not None:
        return if_true if known else if_false
    if if_true is if_false or is_undef(if_false):
        return if_true
    if is_undef(if_true):
        return if_false
    if (opposite := inverse_of(condition)) is not None:
        return builder.select(opposite, if_false, if_true)
    if if_true.kind is ops.SELECT and if_true.operands[0] is condition:
        return builder.select(condition, if_true.operands[1], if_false)
    if if_false.kind is ops.SELECT and if_false.operands[0] is condition:
        return builder.select(condition, if_true, if_false.operands[2])
    if not isinstance(op.type.scalar, IntType) or condition.type is not op.type.with_scalar(I1):
        return None
    if op.type is condition.type:
        return _select_truth(builder, condition, if_true, if_false)
    number, is_index = int_of(if_true), op.type.scalar.__class__ is not IntType
    if int_of(if_false) == 0 and number in (1, all_ones(op)) and not is_index:
        return builder.cast(ops.ZEXT if number == 1 else ops.SEXT, condition, op.type)
    if isinstance(condition, Op) and condition.kind is ops.ICMP:
        predicate, compared = condition.attrs["predicate"], tuple(condition.operands)
        if compared == (if_false, if_true):
            predicate = _mirror(predicate)
        elif compared != (if_true, if_false):
            return None
        if kind := _EXTREMA.get(predicate[:2]):
            return builder.binary(kind, if_true, if_false)
    return None


def _select_truth(
    builder: Builder, condition: Value, if_true: Value, if_false: Value
) -> Value | None:
    first, second = int_of(if_true), int_of(if_false)
    if first == 1 or if_true is condition:
        return builder.binary(ops.OR, condition, if_false)
    if second == 0 or if_false is condition:
        return builder.binary(ops.AND, condition, if_true)
    if first == 0:
        return builder.binary(ops.AND, builder.invert(condition), if_false)
    if second == 1:
        return builder.binary(ops.OR, builder.invert(condition), if_true)
    return None


def fold_branch(op: Op) -> bool:
    """Make a branch on a constant unconditional; say whether it was one."""
    if op.kind is ops.COND_BR:
        if (opposite := inverse_of(op.operands[0])) is not None:
            op.operands, op.edges = (opposite,), op.edges[::-1]
    elif op.kind is not ops.SWITCH:
        return False
    selector = op.operands[0]
    if not isinstance(selector, Const):
        return False
    if op.kind is ops.COND_BR:
        taken = 0 if selector.value == 1 else 1
    else:
        cases = op.attrs["case_values"]
        taken = cases.index(selector.value) + 1 if selector.value in cases else 0
    op.kind, op.operands, op.edges = ops.BR, (), [op.edges[taken]]
    op.attrs = {name: value for name, value in op.attrs.items() if name == "unroll"}
    return True


RULES = {ops.ICMP: _compare_integers, ops.FCMP: _compare_floats, ops.SELECT: _select}
