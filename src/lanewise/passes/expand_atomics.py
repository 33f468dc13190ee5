"""Leaves only the atomic operations that OpenCL devices have: those on 32 and 64-bit integers,
and loads, stores and exchanges of floats that wide.

Pointers become integers. Any other update becomes a loop around a compare-exchange, which for a
narrow type acts on the whole word that holds it.
"""

from __future__ import annotations

from collections.abc import Callable

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import const, undef
from lanewise.ir.core import Op, Region, Value
from lanewise.ir.layout import Layout
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import rewrite
from lanewise.ir.types import I1, I32, VOID, FloatType, IntType, PointerType, Type, struct
from lanewise.passes.expand_intrinsics import combine

_BINARY = ops.INTEGER_UPDATES | {
    "usub_sat": ops.USUB_SAT,
    "fadd": ops.FADD,
    "fsub": ops.FSUB,
    "fmin": ops.MINNUM,
    "fmax": ops.MAXNUM,
    "fminimum": ops.MINIMUM,
    "fmaximum": ops.MAXIMUM,
}


def expand_atomics(function: Function, module: Module) -> bool:
    def visit(builder: Builder, op: Op) -> Value | None:
        if op.kind is ops.ATOMICRMW or op.kind is ops.CMPXCHG or op.flags & ops.ATOMIC:
            return _expand(builder, op, function.body, module.layout)
        return None

    return rewrite(function.body, visit)


def _reinterpret(builder: Builder, value: Value, type: Type) -> Value:
    if isinstance(value.type, PointerType):
        return builder.cast(ops.PTRTOINT, value, type)
    return builder.cast(ops.INTTOPTR if isinstance(type, PointerType) else ops.BITCAST, value, type)


def _expand(builder: Builder, op: Op, region: Region, layout: Layout) -> Value | None:
    pointer, *values = op.operands[::-1] if op.kind is ops.STORE else op.operands
    type = values[0].type if values else op.type
    bits, bin_op = layout.store_size(type) * 8, op.attrs.get("bin_op", "xchg")
    if bits not in (8, 16, 32, 64) or (bits >= 32 and _is_native(op, type, bin_op)):
        return None
    cell = _Cell(builder, op, pointer, type, layout)
    if op.kind is ops.LOAD:
        return cell.value_in(
            builder.append(ops.LOAD, cell.word, [cell.pointer], op.attrs, op.flags)
        )
    if op.kind is ops.CMPXCHG:
        old, done = _compare_exchange(cell, region, *values)
        return builder.insert_value(builder.insert_value(undef(op.type), old, 0), done, 1)
    if bits < 32 or bin_op != "xchg":
        return cell.update(region, lambda old: _updated(builder, bin_op, old, values[0]))
    number = _reinterpret(builder, values[0], cell.word)
    if op.kind is ops.STORE:
        return builder.append(ops.STORE, VOID, (number, pointer), op.attrs, op.flags)
    return cell.value_in(builder.append(op.kind, cell.word, (pointer, number), op.attrs, op.flags))


def _is_native(op: Op, type: Type, bin_op: str) -> bool:
    if isinstance(type, FloatType):
        return bin_op == "xchg" and op.kind is not ops.CMPXCHG
    return isinstance(type, IntType) and (bin_op == "xchg" or bin_op in ops.INTEGER_UPDATES)


def _compare_exchange(
    cell: _Cell, region: Region, expected: Value, desired: Value
) -> tuple[Value, Value]:
    builder, attrs = cell.builder, cell.op.attrs
    wanted = _reinterpret(builder, expected, cell.integer)
    if cell.integer is cell.word:
        operands = cell.pointer, wanted, _reinterpret(builder, desired, cell.word)
        pair = builder.append(ops.CMPXCHG, struct(cell.word, I1), operands, attrs, cell.op.flags)
        return cell.value_in(builder.extract_value(pair, 0)), builder.extract_value(pair, 1)

    def matches(value: Value) -> Value:
        return builder.icmp("eq", _reinterpret(builder, value, cell.integer), wanted)

    old = cell.update(region, lambda old: builder.select(matches(old), desired, old))
    return old, matches(old)


def _updated(builder: Builder, bin_op: str, old: Value, value: Value) -> Value:
    match bin_op:
        case "xchg":
            return value
        case "nand":
            return builder.invert(builder.binary(ops.AND, old, value))
        case "uinc_wrap":
            wraps = builder.icmp("uge", old, value)
            return builder.select(wraps, const(old.type, 0), builder.binary(ops.ADD, old, 1))
        case "udec_wrap":
            less = builder.binary(ops.SUB, old, 1)
            return builder.select(builder.icmp("uge", less, value), value, less)
        case "usub_cond":
            fits = builder.icmp("uge", old, value)
            return builder.select(fits, builder.binary(ops.SUB, old, value), old)
    return combine(builder, _BINARY[bin_op], old, value)


class _Cell:
    """An atomic object, and the aligned word that holds it."""

    def __init__(
        self, builder: Builder, op: Op, pointer: Value, type: Type, layout: Layout
    ) -> None:
        self.builder = builder
        self.op = op
        self.type = type
        self.integer = IntType(layout.store_size(type) * 8)
        self.word = IntType(max(self.integer.bits, 32))
        self.pointer = pointer
        self.shift: Value = const(self.word, 0)
        if self.integer is not self.word:
            excess = builder.binary(ops.AND, builder.cast(ops.PTRTOINT, pointer, I32), 3)
            self.pointer = builder.offset(pointer, builder.binary(ops.SUB, const(I32, 0), excess))
            self.shift = builder.binary(ops.SHL, excess, 3)

    def value_in(self, word: Value) -> Value:
        builder = self.builder
        if self.integer is not self.word:
            word = builder.cast(ops.TRUNC, builder.binary(ops.LSHR, word, self.shift), self.integer)
        return _reinterpret(builder, word, self.type)

    def update(self, region: Region, compute: Callable[[Value], Value]) -> Value:
        """Replace the value by what `compute` makes of it, and give the old one."""
        builder, given = self.builder, self.op.attrs
        common = {"alignment": self.word.bits // 8, "syncscope": given.get("syncscope", "system")}
        ordering = given.get("ordering") or given["success_ordering"]
        relaxed = {**common, "ordering": "monotonic"}
        first = builder.append(ops.LOAD, self.word, [self.pointer], relaxed, ops.ATOMIC)
        loop, after = region.add_block([self.word]), region.add_block()
        builder.br(loop, [first])
        builder.block, (seen,) = loop, loop.args
        old = self.value_in(seen)
        operands = self.pointer, seen, self._replaced(seen, compute(old))
        attrs = {
            **common,
            "success_ordering": "monotonic" if ordering == "unordered" else ordering,
            "failure_ordering": given.get("failure_ordering", "monotonic"),
        }
        pair = builder.append(ops.CMPXCHG, struct(self.word, I1), operands, attrs)
        found = builder.extract_value(pair, 0)
        builder.cond_br(builder.extract_value(pair, 1), after, loop, (), [found])
        builder.block = after
        return old

    def _replaced(self, word: Value, value: Value) -> Value:
        builder = self.builder
        number = _reinterpret(builder, value, self.integer)
        if self.integer is self.word:
            return number
        mask = builder.binary(ops.SHL, const(self.word, self.integer.mask), self.shift)
        placed = builder.binary(ops.SHL, builder.cast(ops.ZEXT, number, self.word), self.shift)
        return builder.binary(ops.OR, builder.binary(ops.AND, word, builder.invert(mask)), placed)
