"""Arithmetic on indices: in the arith dialect for `index`, and in the llvm dialect otherwise."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import Const, const, int_value
from lanewise.ir.core import NO_ATTRS, Attrs, Value
from lanewise.ir.dialects.arith import CORE
from lanewise.ir.dialects.types import INDEX
from lanewise.ir.evaluate import evaluate
from lanewise.ir.ops import OpKind
from lanewise.ir.types import I1, Type

ARITH = {core: kind for kind, core in CORE.items() if kind.name.startswith("arith.")}


def _op(
    b: Builder, kind: OpKind, type: Type, operands: Sequence[Value], attrs: Attrs = NO_ATTRS
) -> Value:
    constants = [value for value in operands if isinstance(value, Const)]
    folded = evaluate(kind, type, constants, attrs) if len(constants) == len(operands) else None
    own_kind = ARITH[kind] if operands[-1].type is INDEX else kind
    return folded or b.append(own_kind, type, operands, attrs)


def _value(like: Value, other: Value | int) -> Value:
    return const(like.type, other) if isinstance(other, int) else other


def binary(b: Builder, kind: OpKind, left: Value, right: Value | int) -> Value:
    return _op(b, kind, left.type, [left, _value(left, right)])


def add(b: Builder, left: Value, right: Value | int) -> Value:
    right = _value(left, right)
    if 0 in (int_value(left), int_value(right)):
        return right if int_value(left) == 0 else left
    return binary(b, ops.ADD, left, right)


def mul(b: Builder, left: Value, right: Value | int) -> Value:
    right = _value(left, right)
    for one, other in ((left, right), (right, left)):
        if int_value(one) in (0, 1):
            return other if int_value(one) else one
    return binary(b, ops.MUL, left, right)


def compare(b: Builder, predicate: str, left: Value, right: Value | int) -> Value:
    return _op(b, ops.ICMP, I1, [left, _value(left, right)], {"predicate": predicate})


def select(b: Builder, condition: Value, if_true: Value, if_false: Value | int) -> Value:
    if_false = _value(if_true, if_false)
    if isinstance(condition, Const):
        return if_true if condition.value == 1 else if_false
    return _op(b, ops.SELECT, if_true.type, [condition, if_true, if_false])


def linear(b: Builder, offset: Value, indices: Sequence[Value], strides: Sequence[Value]) -> Value:
    for index, stride in zip(indices, strides, strict=True):
        offset = add(b, offset, mul(b, index, stride))
    return offset


def row_major(b: Builder, one: Value, sizes: Sequence[Value]) -> list[Value]:
    """The count of all elements, and then the stride of each dimension."""
    strides = [one]
    for size in reversed(sizes):
        strides.append(mul(b, strides[-1], size))
    return strides[::-1]
