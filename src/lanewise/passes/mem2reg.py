"""Keeps private variables in SSA values instead of memory, splitting aggregates as it goes.

`slots` decides what is promoted before anything changes, so the rewrite cannot fail halfway.
"""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import int_value, undef, zero
from lanewise.ir.core import Op, Region, Value
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import rewrite
from lanewise.ir.ssa import SSABuilder, Variable
from lanewise.ir.types import IntType, Type, VectorType
from lanewise.passes.pieces import (
    alignment_at,
    bit_field,
    from_leaves,
    leaf_of,
    leaves,
    reinterpret,
    with_bit_field,
)
from lanewise.passes.slots import Cell, Pointer, Slots

_ROUNDS = 6  # promoting a variable that holds an address frees the variable at that address


def mem2reg(function: Function, module: Module) -> bool:
    for done in range(_ROUNDS):
        if not has_allocas(function):
            return done > 0
        slots = Slots(function, module.layout)
        if not slots.pointers:
            return done > 0
        _Promoter(slots, function.body).run()
    return True


def has_allocas(function: Function) -> bool:
    return ops.ALLOCA in [op.kind for block in function.body.blocks for op in block.ops]


class _Promoter:
    def __init__(self, slots: Slots, region: Region) -> None:
        self.slots = slots
        self.layout = slots.layout
        self.region = region
        self.ssa = SSABuilder(region)
        self.variables: dict[Cell, Variable] = {}

    def run(self) -> None:
        rewrite(self.region, self._visit)
        self.ssa.finish()

    def _visit(self, builder: Builder, op: Op) -> Value | None:
        pointers, kind = self.slots.pointers, op.kind
        if kind is ops.LOAD:
            pointer = pointers.get(op.operands[0])
            return self._load(builder, pointer, op.type) if pointer else None
        if kind is ops.STORE and (pointer := pointers.get(op.operands[1])):
            self._store(builder, pointer, op.operands[0])
        elif op in pointers:
            if kind is ops.ALLOCA and builder.block is not self.region.blocks[0]:
                for cell in pointers[op].slot.cells:
                    self._variable(cell).write(builder.block, undef(cell.type))
        elif op in self.slots.chunks and not pointers.keys().isdisjoint(op.operands):
            self._copy_or_fill(builder, op)
        else:
            return None
        return op

    def _variable(self, cell: Cell) -> Variable:
        variable = self.variables.get(cell)
        if variable is None:
            variable = self.variables[cell] = self.ssa.variable(cell.type)
        return variable

    def _load(self, builder: Builder, pointer: Pointer, type: Type) -> Value:
        slot, start = pointer
        parts = [
            (leaf, self._read(builder, Pointer(slot, start + leaf.offset), leaf.type))
            for leaf in leaves(type, self.layout)
        ]
        return from_leaves(builder, type, parts)

    def _store(self, builder: Builder, pointer: Pointer, value: Value) -> None:
        slot, start = pointer
        for leaf in leaves(value.type, self.layout):
            self._write(builder, Pointer(slot, start + leaf.offset), leaf_of(builder, value, leaf))

    def _read(self, builder: Builder, pointer: Pointer, type: Type) -> Value:
        slot, offset = pointer
        cell, size = slot.cell_at(offset), self.layout.store_size(type)
        if isinstance(type, VectorType) and (cell.offset, cell.size) != (offset, size):
            places = range(offset, offset + size, size // type.count)
            elements = [self._read(builder, Pointer(slot, at), type.element) for at in places]
            return builder.pack(type, elements)
        value = self._variable(cell).read(builder.block)
        if size < cell.size:
            value = bit_field(builder, value, 8 * (offset - cell.offset), 8 * size)
        return reinterpret(builder, value, type, self.layout)

    def _write(self, builder: Builder, pointer: Pointer, value: Value) -> None:
        (slot, offset), type = pointer, value.type
        cell, size = slot.cell_at(offset), self.layout.store_size(type)
        if isinstance(type, VectorType) and (cell.offset, cell.size) != (offset, size):
            for i, at in enumerate(range(offset, offset + size, size // type.count)):
                self._write(builder, Pointer(slot, at), builder.extract(value, i))
            return
        variable = self._variable(cell)
        if size < cell.size:
            field = reinterpret(builder, value, IntType(8 * size), self.layout)
            old = variable.read(builder.block)
            value = with_bit_field(builder, old, field, 8 * (offset - cell.offset))
        variable.write(builder.block, reinterpret(builder, value, cell.type, self.layout))

    def _copy_or_fill(self, builder: Builder, op: Op) -> None:
        """All is read before anything is written, since the two sides may overlap."""
        target, source, _ = op.operands
        chunks, flags = self.slots.chunks[op], op.flags & ops.TRUSTED
        values: list[Value] = []
        for offset, type in chunks:
            if op.kind is ops.MEMSET:
                values.append(self._filled(builder, source, type))
            elif pointer := self.slots.pointers.get(source):
                values.append(self._read(builder, Pointer(pointer[0], pointer[1] + offset), type))
            else:
                place = builder.offset(source, offset)
                values.append(builder.load(type, place, self._alignment(op, offset, type), flags))
        for (offset, type), value in zip(chunks, values, strict=True):
            if pointer := self.slots.pointers.get(target):
                self._write(builder, Pointer(pointer[0], pointer[1] + offset), value)
            else:
                place = builder.offset(target, offset)
                builder.store(value, place, self._alignment(op, offset, type), flags)

    def _alignment(self, copy: Op, offset: int, type: Type) -> int:
        known = alignment_at(copy.attrs.get("alignment", 1), offset)
        return min(known, self.layout.alignment(type))

    def _filled(self, builder: Builder, byte: Value, type: Type) -> Value:
        if int_value(byte) == 0:
            return zero(type)
        if isinstance(type, VectorType):
            return builder.splat(self._filled(builder, byte, type.element), type.count)
        word = IntType(8 * self.layout.store_size(type))
        repeated = builder.binary(ops.MUL, builder.cast(ops.ZEXT, byte, word), word.mask // 255)
        return reinterpret(builder, repeated, type, self.layout)
