"""Appends operations to a block. What has only constant operands becomes a constant instead."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from lanewise.diagnostics import Location
from lanewise.ir import ops
from lanewise.ir.constants import Const, aggregate, const, undef
from lanewise.ir.core import NO_ATTRS, Attrs, Block, Edge, Op, Value
from lanewise.ir.evaluate import evaluate
from lanewise.ir.module import Function
from lanewise.ir.ops import OpKind
from lanewise.ir.types import (
    I1,
    I8,
    I32,
    POINTERS,
    PRIVATE,
    VOID,
    Type,
    VectorType,
    bits_of,
    member,
    vector,
)


class Builder:
    """Set `block` to move it, and `loc` to say where the next operations come from."""

    __slots__ = ("block", "loc")

    def __init__(self, block: Block, loc: Location | None = None) -> None:
        self.block = block
        self.loc = loc

    def append(
        self,
        kind: OpKind,
        type: Type,
        operands: Sequence[Value] = (),
        attrs: Attrs = NO_ATTRS,
        flags: int = 0,
    ) -> Op:
        """Add exactly this operation."""
        op = Op(kind, type, operands, attrs, flags, self.loc)
        self.block.ops.append(op)
        return op

    def op(
        self,
        kind: OpKind,
        type: Type,
        operands: Sequence[Value] = (),
        attrs: Attrs = NO_ATTRS,
        flags: int = 0,
    ) -> Value:
        """The value of this operation, which is added unless it is a constant."""
        for operand in operands:
            if operand.kind is not ops.CONST:
                break
        else:
            folded = evaluate(kind, type, cast("Sequence[Const]", operands), attrs)
            if folded is not None:
                return folded
        op = Op(kind, type, operands, attrs, flags, self.loc)
        self.block.ops.append(op)
        return op

    # Arithmetic. A Python number on the right takes the type of the left.

    def unary(self, kind: OpKind, value: Value, flags: int = 0) -> Value:
        return self.op(kind, value.type, (value,), NO_ATTRS, flags)

    def binary(self, kind: OpKind, left: Value, right: Value | float, flags: int = 0) -> Value:
        if not isinstance(right, Value):
            right = const(left.type, right)
        return self.op(kind, left.type, (left, right), NO_ATTRS, flags)

    def invert(self, value: Value) -> Value:
        return self.binary(ops.XOR, value, -1)

    def icmp(self, predicate: str, left: Value, right: Value | int) -> Value:
        if not isinstance(right, Value):
            right = const(left.type, right)
        return self.op(ops.ICMP, left.type.with_scalar(I1), (left, right), {"predicate": predicate})

    def fcmp(self, predicate: str, left: Value, right: Value | float, flags: int = 0) -> Value:
        if not isinstance(right, Value):
            right = const(left.type, right)
        type = left.type.with_scalar(I1)
        return self.op(ops.FCMP, type, (left, right), {"predicate": predicate}, flags)

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        return self.op(ops.SELECT, if_true.type, (condition, if_true, if_false))

    def cast(self, kind: OpKind, value: Value, type: Type) -> Value:
        return value if value.type is type else self.op(kind, type, (value,))

    def resize(self, value: Value, type: Type, signed: bool) -> Value:
        """Truncate or extend an integer."""
        if bits_of(type) < bits_of(value.type):
            return self.cast(ops.TRUNC, value, type)
        return self.cast(ops.SEXT if signed else ops.ZEXT, value, type)

    def safe_divisor(self, dividend: Value, divisor: Value, signed: bool) -> Value:
        """The divisor, or one where the division would trap."""
        traps = self.icmp("eq", divisor, 0)
        if signed:
            is_least = self.icmp("eq", dividend, 1 << bits_of(dividend.type) - 1)
            overflows = self.binary(ops.AND, is_least, self.icmp("eq", divisor, -1))
            traps = self.binary(ops.OR, traps, overflows)
        return self.select(traps, const(divisor.type, 1), divisor)

    # Vectors and aggregates

    def extract(self, source: Value, index: Value | int) -> Value:
        index = const(I32, index) if isinstance(index, int) else index
        return self.op(ops.EXTRACTELEMENT, source.type.scalar, (source, index))

    def insert(self, target: Value, value: Value, index: Value | int) -> Value:
        index = const(I32, index) if isinstance(index, int) else index
        return self.op(ops.INSERTELEMENT, target.type, (target, value, index))

    def shuffle(self, first: Value, second: Value | None, mask: Sequence[int]) -> Value:
        operands = first, second or undef(first.type)
        type = vector(first.type.scalar, len(mask))
        return self.op(ops.SHUFFLEVECTOR, type, operands, {"mask": tuple(mask)})

    def splat(self, value: Value, count: int) -> Value:
        type = vector(value.type, count)
        if isinstance(value, Const):
            return aggregate(type, [value] * count)
        return self.shuffle(self.insert(undef(type), value, 0), None, [0] * count)

    def pack(self, type: VectorType, elements: Sequence[Value]) -> Value:
        """A vector of these elements."""
        fixed = [e if isinstance(e, Const) else undef(type.element) for e in elements]
        result: Value = aggregate(type, fixed)
        for index, element in enumerate(elements):
            if not isinstance(element, Const):
                result = self.insert(result, element, index)
        return result

    def extract_value(self, source: Value, *position: int) -> Value:
        type = source.type
        for index in position:
            type = member(type, index)
        return self.op(ops.EXTRACTVALUE, type, (source,), {"position": position})

    def insert_value(self, target: Value, value: Value, *position: int) -> Value:
        return self.op(ops.INSERTVALUE, target.type, (target, value), {"position": position})

    # Memory

    def alloca(self, type: Type, alignment: int, name: str = "") -> Op:
        attrs = {"elem_type": type, "alignment": alignment, "name": name}
        return self.append(ops.ALLOCA, POINTERS[PRIVATE], (const(I32, 1),), attrs)

    def gep(self, type: Type, base: Value, indices: Sequence[Value | int], flags: int = 0) -> Op:
        """Indices are signed. Those of struct fields are constants."""
        operands = [base, *[const(I32, i) if isinstance(i, int) else i for i in indices]]
        return self.append(ops.GEP, base.type, operands, {"elem_type": type}, flags)

    def offset(self, base: Value, count: Value | int) -> Value:
        """The pointer that many bytes on."""
        return base if count == 0 else self.gep(I8, base, [count])

    def load(self, type: Type, pointer: Value, alignment: int, flags: int = 0) -> Op:
        return self.append(ops.LOAD, type, (pointer,), {"alignment": alignment}, flags)

    def store(self, value: Value, pointer: Value, alignment: int, flags: int = 0) -> Op:
        return self.append(ops.STORE, VOID, (value, pointer), {"alignment": alignment}, flags)

    # Control

    def call(self, callee: Function, args: Sequence[Value]) -> Op:
        return self.append(ops.CALL, callee.signature.result, args, {"callee": callee.symbol})

    def br(self, target: Block, args: Sequence[Value] = ()) -> Op:
        op = self.append(ops.BR, VOID)
        op.edges = [Edge(target, args)]
        return op

    def cond_br(
        self,
        condition: Value,
        if_true: Block,
        if_false: Block,
        true_args: Sequence[Value] = (),
        false_args: Sequence[Value] = (),
    ) -> Op:
        op = self.append(ops.COND_BR, VOID, (condition,))
        op.edges = [Edge(if_true, true_args), Edge(if_false, false_args)]
        return op

    def switch(self, value: Value, default: Block, cases: Sequence[tuple[int, Block]]) -> Op:
        """`case_values` are kept as integer constants keep theirs: without a sign."""
        numbers = tuple(const(value.type, number).value for number, _ in cases)
        op = self.append(ops.SWITCH, VOID, (value,), {"case_values": numbers})
        op.edges = [Edge(default), *[Edge(block) for _, block in cases]]
        return op

    def ret(self, *values: Value) -> Op:
        return self.append(ops.RETURN, VOID, values)

    def unreachable(self) -> Op:
        return self.append(ops.UNREACHABLE, VOID)
