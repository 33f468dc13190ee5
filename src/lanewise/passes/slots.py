"""Finds the private variables that can live in registers, and cuts each into cells.

A slot is an alloca whose address is only ever used to read and write at known offsets inside it.
Cells follow the accesses, not the declared type, so unions and punned pointers need no special
case: accesses that share a byte share a cell. Nothing is changed here.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from lanewise.ir import ops
from lanewise.ir.cfg import reverse_postorder
from lanewise.ir.constants import int_value
from lanewise.ir.core import Op, Region, Value
from lanewise.ir.layout import Layout
from lanewise.ir.module import Function
from lanewise.ir.rewrite import uses
from lanewise.ir.types import FloatType, IntType, PointerType, Type, VectorType
from lanewise.passes.aliasing import ORDERED
from lanewise.passes.pieces import alignment_at, leaves

_BULK_LIMIT = 1024  # bytes that one copy, fill or aggregate access may spread over registers

Span = tuple[int, Type]
"""An offset, and the type that is accessed there."""


class Cell:
    __slots__ = ("offset", "size", "slot", "type")

    def __init__(self, slot: Slot, offset: int, size: int, type: Type) -> None:
        self.slot = slot
        self.offset = offset
        self.size = size
        self.type = type


class Slot:
    def __init__(self, alloca: Op, type: Type, size: int) -> None:
        self.alloca = alloca
        self.type = type
        self.size = size
        self.stays = False  # in memory
        self.spans: dict[Span, None] = {}
        self.cells: list[Cell] = []

    def cell_at(self, offset: int) -> Cell:
        return self.cells[bisect_right(self.cells, offset, key=lambda cell: cell.offset) - 1]


class Pointer(NamedTuple):
    slot: Slot
    offset: int


class Slots:
    """`pointers` has every pointer into a slot; `chunks` says how to split each copy and fill."""

    def __init__(self, function: Function, layout: Layout) -> None:
        self.layout = layout
        self.pointers: dict[Value, Pointer] = {}
        self.chunks: dict[Op, list[Span]] = {}
        self._bulk: list[tuple[Op, int]] = []
        unrelated = self.pointers.keys().isdisjoint
        for op in _in_order(function.body):
            if op.kind is ops.ALLOCA:
                self._declare(op)
            elif not unrelated(uses(op) if op.edges else op.operands):
                self._use(op)
        for op, size in self._bulk:
            self._split_bulk(op, size)
        for value, (slot, _) in self.pointers.items():
            if value is slot.alloca and not slot.stays:
                _cut_into_cells(slot, layout)
        self.pointers = {v: pointer for v, pointer in self.pointers.items() if not pointer[0].stays}

    def _declare(self, alloca: Op) -> None:
        count, type = int_value(alloca.operands[0]), alloca.attrs["elem_type"]
        if count is not None:
            self.pointers[alloca] = Pointer(Slot(alloca, type, count * self.layout.size(type)), 0)

    def _use(self, op: Op) -> None:
        """Record an access or a derived pointer. Any other use keeps the slot in memory."""
        kind, operands, others = op.kind, op.operands, uses(op)
        first = self.pointers.get(operands[0]) if operands else None
        if op.flags & ORDERED:
            pass
        elif kind is ops.LOAD and first:
            self._access(first, op.type)
            return
        elif kind is ops.STORE and operands[1] in self.pointers:
            self._access(self.pointers[operands[1]], operands[0].type)
            others = operands[:1]
        elif kind is ops.GEP and first:
            offset, scaled = self.layout.gep_offset(op.attrs["elem_type"], operands[1:])
            if not scaled:
                self.pointers[op] = Pointer(first.slot, first.offset + offset)
                return
        elif kind in (ops.ADDRSPACECAST, ops.BITCAST) and first:
            self.pointers[op] = first
            return
        elif kind in (ops.MEMCPY, ops.MEMMOVE, ops.MEMSET):
            size = int_value(operands[2])
            if size is not None and 0 <= size <= _BULK_LIMIT:
                self._bulk.append((op, size))
                for slot, offset in filter(None, map(self.pointers.get, operands)):
                    slot.stays |= not 0 <= offset <= slot.size - size
                return
        for slot, _ in filter(None, map(self.pointers.get, others)):
            slot.stays = True

    def _access(self, pointer: Pointer, type: Type) -> None:
        slot, offset = pointer
        size = self.layout.store_size(type)
        if not 0 <= offset <= slot.size - size or size > _BULK_LIMIT:
            slot.stays = True  # for the bounds checks to report, if it is outside
        elif (offset, type) not in slot.spans:
            for leaf in leaves(type, self.layout):
                slot.spans[offset + leaf.offset, leaf.type] = None

    def _split_bulk(self, op: Op, size: int) -> None:
        sides = [p for p in map(self.pointers.get, op.operands) if p and not p.slot.stays]
        if sides:
            chunks = self.chunks[op] = list(_cover(sides[0], size, self.layout))
            for slot, start in sides:
                slot.spans.update(((start + offset, type), None) for offset, type in chunks)


def _in_order(region: Region) -> Iterator[Op]:
    for block in reverse_postorder(region):
        for op in block.ops:
            yield op
            for inner in op.regions:
                yield from _in_order(inner)


def _cover(pointer: Pointer, size: int, layout: Layout) -> Iterator[Span]:
    """Every one of `size` bytes: as declared where it fits, else as integers, padding too."""
    slot, start = pointer
    wanted = range(start, start + size)
    declared = {
        leaf.offset: leaf.type
        for leaf in leaves(slot.type, layout, wanted)
        if leaf.offset + layout.store_size(leaf.type) <= wanted.stop
        and (_is_plain_bits(leaf.type) or not isinstance(leaf.type.scalar, IntType))
    }
    offset = start
    while offset < wanted.stop:
        type = declared.get(offset)
        if type is None:
            width = alignment_at(4, offset)
            while offset + width > wanted.stop or declared.keys() & range(offset, offset + width):
                width //= 2
            type = IntType(8 * width)
        yield offset - start, type
        offset += layout.store_size(type)


def _is_plain_bits(type: Type) -> bool:
    """Whether the type has a value for each pattern of its bytes."""
    scalar = type.scalar
    if isinstance(scalar, IntType | FloatType):
        return scalar.bits in (8, 16, 32, 64)
    return isinstance(type, PointerType)


def _clusters(spans: list[Span], layout: Layout) -> Iterator[tuple[range, list[Span]]]:
    """The groups of accesses that are connected by shared bytes, and the bytes of each."""
    group: list[Span] = []
    end = 0
    for span in sorted(spans, key=lambda span: span[0]):
        if group and span[0] >= end:
            yield range(group[0][0], end), group
            group = []
        group.append(span)
        end = max(end, span[0] + layout.store_size(span[1]))
    if group:
        yield range(group[0][0], end), group


def _cut_into_cells(slot: Slot, layout: Layout) -> None:
    pending = list(_clusters(list(slot.spans), layout))[::-1]
    while pending and not slot.stays:
        extent, group = pending.pop()
        types = [type for _, type in group]
        if len(group) > 1 and not all(map(_is_plain_bits, types)):
            slot.stays = True
        elif all(layout.store_size(type) == len(extent) for type in types):
            # A pointer stays a pointer, so that it keeps the object it came from.
            type = max(types, key=lambda type: isinstance(type, PointerType))
            slot.cells.append(Cell(slot, extent.start, len(extent), type))
        elif any(isinstance(type, VectorType) for type in types):
            elements = {
                (offset + step, type.scalar): None
                for offset, type in group
                for step in range(0, layout.store_size(type), layout.store_size(type.scalar))
            }
            pending += list(_clusters(list(elements), layout))[::-1]
        elif len(extent) in (2, 4, 8):
            slot.cells.append(Cell(slot, extent.start, len(extent), IntType(8 * len(extent))))
        else:
            slot.stays = True
