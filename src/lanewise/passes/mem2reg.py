"""Keeps private variables in SSA values instead of memory, splitting aggregates as it goes.

`slots` decides what is promoted before anything changes, so the rewrite cannot fail halfway.
"""

from __future__ import annotations

from collections.abc import Callable

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.cfg import reverse_postorder
from lanewise.ir.constants import int_value, zero
from lanewise.ir.core import Block, Op, Value
from lanewise.ir.module import Function, Module
from lanewise.ir.types import I8, VOID, IntType, Type, VectorType
from lanewise.passes.pieces import (
    alignment_at,
    bit_field,
    from_leaves,
    leaf_of,
    leaves,
    reinterpret,
    with_bit_field,
)
from lanewise.passes.region_variables import RegionVariables
from lanewise.passes.slots import Cell, Pointer, Slot, Slots

_ROUNDS = 6  # promoting a variable that holds an address frees the variable at that address


def mem2reg(
    function: Function, module: Module, spared: Callable[[Slots], set[Slot]] | None = None
) -> bool:
    for done in range(_ROUNDS):
        if not has_allocas(function):
            return done > 0
        slots = Slots(function, module.layout)
        if spared:
            slots.leave(spared(slots))
        if not slots.pointers:
            return done > 0
        variables = RegionVariables(function.body, {})
        _Promoter(slots, variables).run()
        variables.ssa.finish(variables.replacements)
    return True


def has_allocas(function: Function) -> bool:
    return any(op.kind.traits & ops.ALLOCATES for op in function.walk())


class _Promoter:
    """Rewrites the accesses in one region. Uses of the loads are replaced at the very end."""

    def __init__(self, slots: Slots, variables: RegionVariables) -> None:
        self.slots = slots
        self.layout = slots.layout
        self.variables = variables

    def run(self) -> None:
        region, unrelated = self.variables.region, self.slots.pointers.keys().isdisjoint
        region.blocks = reverse_postorder(region)
        for block in region.blocks:
            builder, pending = Builder(block), block.ops
            block.ops = []
            for op in pending:
                if op in self.slots.pointers:
                    if op is (slot := self.slots.pointers[op].slot).alloca:
                        for cell in slot.cells:
                            self.variables.declare(cell, block)
                elif unrelated(op.operands):
                    block.ops.append(op)
                    if op.regions:
                        self._enter(op, block)
                elif op not in self.slots.markers:
                    builder.loc = op.loc
                    self._access(builder, op)

    def _enter(self, op: Op, block: Block) -> None:
        inner = [RegionVariables(region, self.variables.replacements) for region in op.regions]
        for variables in inner:
            _Promoter(self.slots, variables).run()
        self.variables.connect(op, block, inner)

    def _access(self, builder: Builder, op: Op) -> None:
        pointers, variables = self.slots.pointers, self.variables
        if op.kind is ops.LOAD:
            variables.replacements[op] = self._load(builder, pointers[op.operands[0]], op.type)
        elif op.kind is ops.STORE:
            self._store(builder, pointers[op.operands[1]], op.operands[0])
        elif op in self.slots.chunks:
            self._copy_or_fill(builder, op)
        elif op.type is VOID:
            variables.write(self.slots.elements[op], builder.block, op.operands[0])
        else:
            variables.replacements[op] = variables.read(self.slots.elements[op], builder.block)

    def _load(self, builder: Builder, pointer: Pointer, type: Type) -> Value:
        if cell := _cell_of_type(pointer, type):
            return self.variables.read(cell, builder.block)
        parts = [
            (leaf, self._read(builder, pointer.plus(leaf.offset), leaf.type))
            for leaf in leaves(type, self.layout)
        ]
        return from_leaves(builder, type, parts)

    def _store(self, builder: Builder, pointer: Pointer, value: Value) -> None:
        if cell := _cell_of_type(pointer, value.type):
            self.variables.write(cell, builder.block, value)
            return
        for leaf in leaves(value.type, self.layout):
            self._write(builder, pointer.plus(leaf.offset), leaf_of(builder, value, leaf))

    def _read(self, builder: Builder, pointer: Pointer, type: Type) -> Value:
        slot, offset = pointer
        cell, size = slot.cell_at(offset), self.layout.store_size(type)
        if isinstance(type, VectorType) and (cell.offset, cell.size) != (offset, size):
            steps = range(0, size, size // type.count)
            elements = [self._read(builder, pointer.plus(step), type.element) for step in steps]
            return builder.pack(type, elements)
        value = self.variables.read(cell, builder.block)
        if size < cell.size:
            value = bit_field(builder, value, 8 * (offset - cell.offset), 8 * size)
        return reinterpret(builder, value, type, self.layout)

    def _write(self, builder: Builder, pointer: Pointer, value: Value) -> None:
        (slot, offset), type = pointer, value.type
        cell, size = slot.cell_at(offset), self.layout.store_size(type)
        if isinstance(type, VectorType) and (cell.offset, cell.size) != (offset, size):
            for i, step in enumerate(range(0, size, size // type.count)):
                self._write(builder, pointer.plus(step), builder.extract(value, i))
            return
        if size < cell.size:
            field = reinterpret(builder, value, IntType(8 * size), self.layout)
            old = self.variables.read(cell, builder.block)
            value = with_bit_field(builder, old, field, 8 * (offset - cell.offset))
        value = reinterpret(builder, value, cell.type, self.layout)
        self.variables.write(cell, builder.block, value)

    def _copy_or_fill(self, builder: Builder, op: Op) -> None:
        """All is read before anything is written, since the two sides may overlap."""
        target, source = op.operands[:2]
        chunks, flags = self.slots.chunks[op], op.flags & ops.TRUSTED
        values: list[Value] = []
        for offset, type in chunks:
            if source.type is I8:
                values.append(self._filled(builder, source, type))
            elif pointer := self.slots.pointers.get(source):
                values.append(self._read(builder, pointer.plus(offset), type))
            else:
                place = builder.offset(source, offset)
                values.append(builder.load(type, place, self._alignment(op, offset, type), flags))
        for (offset, type), value in zip(chunks, values, strict=True):
            if pointer := self.slots.pointers.get(target):
                self._write(builder, pointer.plus(offset), value)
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


def _cell_of_type(pointer: Pointer, type: Type) -> Cell | None:
    cell = pointer.slot.cell_at(pointer.offset) if pointer.slot.cells else None
    return cell if cell and cell.type is type and cell.offset == pointer.offset else None
