"""Finds the private variables that can live in registers, and cuts each into cells.

A slot is an alloca whose address is only ever used to read and write at known offsets inside it.
Cells follow the accesses, not the declared type, so unions and punned pointers need no special
case: accesses that share a byte share a cell. Nothing is changed here.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from lanewise.ir import ops
from lanewise.ir.cfg import reverse_postorder
from lanewise.ir.constants import int_value
from lanewise.ir.core import Op, Region, Value
from lanewise.ir.layout import Layout
from lanewise.ir.module import Function
from lanewise.ir.rewrite import uses
from lanewise.ir.types import FloatType, IntType, PointerType, Type, VectorType
from lanewise.passes import structured
from lanewise.passes.pieces import alignment_at, leaves

_BULK_LIMIT = 1024  # bytes that one copy, fill or aggregate access may spread over registers

_SAME_ADDRESS = {
    "llvm.addrspacecast",
    "llvm.bitcast",
    "llvm.intr.launder.invariant.group",
    "llvm.intr.strip.invariant.group",
    "llvm.intr.invariant.start",  # its result only leads to the matching end
}
_MARKERS = {"llvm.intr.lifetime.start", "llvm.intr.lifetime.end", "llvm.intr.invariant.end"}
_BULK = {f"llvm.intr.mem{name}" for name in ("cpy", "move", "set", "cpy.inline", "set.inline")}
_MEMREF_OPERAND = {"memref.load": 0, "affine.load": 0, "memref.store": 1, "affine.store": 1}

Span = tuple[int, Type]
"""An offset, and the type that is accessed there."""


class Cell:
    __slots__ = ("offset", "size", "type")

    def __init__(self, offset: int, size: int, type: Type) -> None:
        self.offset = offset
        self.size = size
        self.type = type


class Slot:
    """`depth` counts the regions around the alloca. A memref has `elements`, and no `spans`."""

    def __init__(self, alloca: Op, type: Type, size: int, depth: int) -> None:
        self.alloca = alloca
        self.type = type
        self.size = size
        self.depth = depth
        self.stays = False  # in memory
        self.spans: dict[Span, None] = {}
        self.elements: dict[tuple[object, ...], Cell] = {}
        self.cells: list[Cell] = []

    def cell_at(self, offset: int) -> Cell:
        return self.cells[bisect_right(self.cells, offset, key=lambda cell: cell.offset) - 1]


class Pointer(NamedTuple):
    slot: Slot
    offset: int

    def plus(self, offset: int) -> Pointer:
        return Pointer(self.slot, self.offset + offset)


class _Nesting(NamedTuple):
    """The depth of a region, and the least depth of a slot that can be read or written in it."""

    depth: int = 0
    readable: int = 0
    writable: int = 0

    def inside(self, op: Op) -> _Nesting:
        depth, name = self.depth + 1, op.kind.name
        if name in structured.SEQUENTIAL:
            return _Nesting(depth, self.readable, self.writable)
        return _Nesting(depth, self.readable if name in structured.PARALLEL else depth, depth)


class Slots:
    """`pointers` has every pointer into a slot, and `elements` the cell of each memref access.

    `chunks` says how to split each copy and fill. `markers` are the uses that can just be dropped.
    """

    def __init__(self, function: Function, layout: Layout) -> None:
        self.layout = layout
        self.pointers: dict[Value, Pointer] = {}
        self.elements: dict[Op, Cell] = {}
        self.chunks: dict[Op, list[Span]] = {}
        self.markers: set[Op] = set()
        self._bulk: list[tuple[Op, int]] = []
        self._scan(function.body, _Nesting())
        for op, size in self._bulk:
            self._split_bulk(op, size)
        for value, (slot, _) in self.pointers.items():
            if value is slot.alloca and not slot.stays:
                _cut_into_cells(slot, layout)
        self.leave({slot for slot, _ in self.pointers.values() if slot.stays})

    def leave(self, slots: set[Slot]) -> None:
        """Keep these in memory."""
        self.pointers = {v: p for v, p in self.pointers.items() if p.slot not in slots}

    def _scan(self, region: Region, nesting: _Nesting) -> None:
        unrelated = self.pointers.keys().isdisjoint
        for block in reverse_postorder(region):
            for op in block.ops:
                if op.kind.traits & ops.ALLOCATES:
                    self._declare(op, nesting.depth)
                elif not unrelated(uses(op) if op.edges else op.operands):
                    self._use(op)
                    if nesting.writable:
                        self._check_reach(op, nesting)
                for inner in op.regions:
                    self._scan(inner, nesting.inside(op))

    def _declare(self, op: Op, depth: int) -> None:
        if op.kind is ops.ALLOCA:
            count, type = int_value(op.operands[0]), op.attrs["elem_type"]
            size = self.layout.size(type) * (1 if count is None else count)
            self.pointers[op] = Pointer(Slot(op, type, size, depth), 0)
        elif op.kind.name == "memref.alloca" and _is_plain_memref(op.type):
            self.pointers[op] = Pointer(Slot(op, op.type, 0, depth), 0)

    def _check_reach(self, op: Op, nesting: _Nesting) -> None:
        least = nesting.writable if op.kind.traits & ops.WRITES else nesting.readable
        for slot, _ in filter(None, map(self.pointers.get, op.operands)):
            slot.stays |= slot.depth < least

    def _use(self, op: Op) -> None:
        """Record an access or a derived pointer. Any other use keeps the slot in memory."""
        kind, operands, others = op.kind, op.operands, uses(op)
        first = self.pointers.get(operands[0]) if operands else None
        if op.flags & ops.VOLATILE:  # atomic is no obstacle: nobody else has the address
            pass
        elif kind is ops.LOAD and first:
            self._access(first, op.type)
            return
        elif kind is ops.STORE and operands[1] in self.pointers:
            self._access(self.pointers[operands[1]], operands[0].type)
            others = operands[:1]
        elif kind is ops.GEP and first and op.type is operands[0].type:
            offset, scaled = self.layout.gep_offset(op.attrs["elem_type"], operands[1:])
            if not scaled:
                self.pointers[op] = first.plus(offset)
                return
        elif kind.name in _SAME_ADDRESS and first:
            self.pointers[op] = first
            return
        elif kind.name in _MARKERS:
            self.markers.add(op)
            return
        elif kind.name in _BULK:
            length = op.attrs["len"] if "len" in op.attrs else operands[2]
            size = length if isinstance(length, int) else int_value(length)
            if size is not None and 0 <= size <= _BULK_LIMIT:
                self._bulk.append((op, size))
                for slot, offset in filter(None, map(self.pointers.get, operands)):
                    slot.stays |= not 0 <= offset <= slot.size - size
                return
        elif (at := _MEMREF_OPERAND.get(kind.name)) is not None and operands[at] in self.pointers:
            self._element(op, self.pointers[operands[at]].slot, operands[at + 1 :])
            others = operands[:at]
        for slot, _ in filter(None, map(self.pointers.get, others)):
            slot.stays = True

    def _access(self, pointer: Pointer, type: Type) -> None:
        slot, offset = pointer
        slot.spans[offset, type] = None
        # An access outside the object remains, for the bounds checks to report.
        slot.stays |= not 0 <= offset <= slot.size - self.layout.store_size(type)

    def _element(self, op: Op, slot: Slot, subscripts: Sequence[Value]) -> None:
        memref: Any = slot.type
        indices = op.attrs["map"].results if "map" in op.attrs else (*map(int_value, subscripts),)
        pairs = zip(indices, memref.shape, strict=True)
        if all(isinstance(index, int) and 0 <= index < size for index, size in pairs):
            self.elements[op] = slot.elements.setdefault(indices, Cell(0, 0, memref.element))
        else:
            slot.stays = True

    def _split_bulk(self, op: Op, size: int) -> None:
        sides = [p for p in map(self.pointers.get, op.operands) if p and not p.slot.stays]
        if sides:
            chunks = self.chunks[op] = list(_cover(sides[0], size, self.layout))
            for slot, start in sides:
                slot.spans.update(((start + offset, type), None) for offset, type in chunks)


def _is_plain_memref(memref: Any) -> bool:
    """A memref in another space may be shared by work-items."""
    return not memref.layout and not memref.space and None not in memref.shape


def _cover(pointer: Pointer, size: int, layout: Layout) -> Iterator[Span]:
    """Every one of `size` bytes: as declared where it fits, else as integers, padding too."""
    slot, start = pointer
    wanted = range(start, start + size)
    declared = {
        leaf.offset: leaf.type
        for leaf in leaves(slot.type, layout, wanted)
        if leaf.offset + layout.store_size(leaf.type) <= wanted.stop
        and (is_plain_bits(leaf.type) or not isinstance(leaf.type.scalar, IntType))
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


def is_plain_bits(type: Type) -> bool:
    """Whether the type has a value for each pattern of its bytes."""
    scalar = type.scalar
    if isinstance(type, IntType):
        return type.bits % 8 == 0
    if isinstance(scalar, IntType | FloatType):
        return scalar.bits in (8, 16, 32, 64) and not hasattr(type, "scalable")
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
    slot.cells += slot.elements.values()
    spans = list(slot.spans)
    if len(spans) > 1:  # an aggregate that is only ever used whole stays whole
        if any(layout.store_size(type) > _BULK_LIMIT for _, type in spans):
            slot.stays = True
            return
        parts = ((at + leaf.offset, leaf.type) for at, t in spans for leaf in leaves(t, layout))
        spans = list(dict.fromkeys(parts))
    pending = list(_clusters(spans, layout))[::-1]
    while pending and not slot.stays:
        extent, group = pending.pop()
        types = [type for _, type in group]
        if len(group) > 1 and not all(map(is_plain_bits, types)):
            slot.stays = True
        elif all(layout.store_size(type) == len(extent) for type in types):
            # A pointer stays a pointer, so that it keeps the object it came from.
            type = max(types, key=lambda type: isinstance(type, PointerType))
            slot.cells.append(Cell(extent.start, len(extent), type))
        elif any(isinstance(type, VectorType) for type in types):
            elements = {
                (offset + step, type.scalar): None
                for offset, type in group
                for step in range(0, layout.store_size(type), layout.store_size(type.scalar))
            }
            pending += list(_clusters(list(elements), layout))[::-1]
        elif len(extent) in (2, 4, 8):
            slot.cells.append(Cell(extent.start, len(extent), IntType(8 * len(extent))))
        else:
            slot.stays = True
