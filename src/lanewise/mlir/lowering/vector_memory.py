"""From the vector dialect to the llvm dialect: accesses to memory, a row at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from lanewise.ir import ops
from lanewise.ir.constants import const, int_value, undef
from lanewise.ir.core import Op, Value
from lanewise.ir.dialects.forms import parts
from lanewise.ir.dialects.memref import memref_of
from lanewise.ir.dialects.types import shape_of
from lanewise.ir.ops import KINDS
from lanewise.ir.types import I1, I32, I64, VOID, IntType, VectorType, bits_of, vector
from lanewise.mlir.lowering import indices, rows
from lanewise.mlir.lowering.conversion import Conversion, Patterns, nested_arrays, unsupported
from lanewise.mlir.lowering.descriptor import MemRefDescriptor
from lanewise.mlir.lowering.memref import element_alignment
from lanewise.mlir.lowering.structured import build_if
from lanewise.mlir.lowering.vector import iota
from lanewise.mlir.rewriting import Replacement

VECTOR_MEMORY = Patterns()
_OUTSIDE = "a vector access from element {} is out of bounds for a memref of {} elements"


class _Row(NamedTuple):
    """`lanes` elements from a position on: next to one another, or at these offsets."""

    buffer: MemRefDescriptor
    start: Value
    lanes: int
    offsets: Value | None = None
    mask: Value | None = None

    def stored_type(self, c: Conversion) -> VectorType:
        """In a vector, LLVM packs odd integers more tightly than a memref does."""
        element = self.buffer.element
        if isinstance(element, IntType):
            element = IntType(8 * c.module.layout.size(element))
        return vector(element, self.lanes)

    def check(self, c: Conversion) -> None:
        low, high = self.buffer.span(c)
        first, length = c.binary(ops.SUB, self.start, low), c.binary(ops.SUB, high, low)
        holds, pool = self._is_within(c, low, high), c.pool
        if pool is None:
            c.check(holds, _OUTSIDE, first, length)
            return

        def check_pool() -> Sequence[Value]:
            size = c.module.layout.size(self.buffer.element)
            extent = c.module.layout.size(pool.value_type)
            base = c.cast(ops.PTRTOINT, self.buffer.aligned, I64)
            before = c.binary(ops.SUB, base, c.cast(ops.PTRTOINT, pool.address, I64))
            distances = [c.binary(ops.SUB, const(I64, end), before) for end in (0, extent)]
            ends = [c.binary(ops.SDIV, distance, size) for distance in distances]
            is_pooled = c.binary(ops.AND, c.icmp("ult", before, extent), self._is_within(c, *ends))
            c.check(is_pooled, _OUTSIDE, first, length)
            return ()

        build_if(c, c.invert(holds), check_pool)

    def _is_within(self, c: Conversion, low: Value, high: Value) -> Value:
        if self.offsets is None and self.mask is None:
            room = c.binary(ops.SUB, c.binary(ops.SUB, high, low), self.lanes - 1)
            return c.icmp("ult", c.binary(ops.SUB, self.start, low), c.binary(ops.SMAX, room, 0))
        # The limits go to the offsets' width, which keeps the comparison of each lane narrow.
        offsets = self.offsets or iota(I32, self.lanes)
        top = (1 << bits_of(offsets.type) - 1) - 1
        least = c.binary(ops.SUB, low, self.start)
        most = c.binary(ops.SUB, indices.add(c, high, -1), self.start)
        none_fit = c.binary(ops.OR, c.icmp("sgt", least, top), c.icmp("slt", most, ~top))
        none_fit = c.binary(ops.OR, none_fit, c.icmp("sgt", least, most))
        least, most = c.binary(ops.SMAX, least, ~top), c.binary(ops.SMIN, most, top)

        def in_lanes(limit: Value) -> Value:
            return c.splat(c.resize(limit, offsets.type.scalar, signed=True), self.lanes)

        shifted = c.binary(ops.SUB, offsets, in_lanes(least))
        outside = c.icmp("ugt", shifted, in_lanes(c.binary(ops.SUB, most, least)))
        outside = c.binary(ops.OR, outside, c.splat(none_fit, self.lanes))
        outside = outside if self.mask is None else c.binary(ops.AND, outside, self.mask)
        return c.invert(c.append(ops.REDUCE["or"], I1, [outside]))

    def _prepare(self, c: Conversion) -> tuple[Value, Value, dict[str, int]]:
        if c.checked:
            self.check(c)
        pointer = self.buffer.pointer(c, self.start)
        if self.offsets is not None:
            attrs = {"elem_type": self.buffer.element}
            pointer = c.append(
                ops.GEP, vector(pointer.type, self.lanes), [pointer, self.offsets], attrs
            )
        mask = self.mask or const(vector(I1, self.lanes), 1)
        return pointer, mask, {"alignment": element_alignment(c, self.buffer.element)}

    def read(self, c: Conversion, other: Value | None = None) -> Value:
        (pointer, mask, attrs), type = self._prepare(c), self.stored_type(c)
        if self.offsets is None and self.mask is None:
            loaded = c.append(ops.LOAD, type, [pointer], attrs)
        else:
            kind = ops.MASKED_LOAD if self.offsets is None else ops.GATHER
            other = c.cast(ops.ZEXT, other or undef(type), type)
            loaded = c.append(kind, type, [pointer, mask, other], attrs)
        return c.cast(ops.TRUNC, loaded, vector(self.buffer.element, self.lanes))

    def write(self, c: Conversion, value: Value) -> None:
        pointer, mask, attrs = self._prepare(c)
        value = c.cast(ops.ZEXT, value, self.stored_type(c))
        if self.offsets is None and self.mask is None:
            c.append(ops.STORE, VOID, [value, pointer], attrs)
        else:
            kind = ops.MASKED_STORE if self.offsets is None else ops.SCATTER
            c.append(kind, VOID, [value, pointer, mask], attrs)


def _scalar_view(c: Conversion, op: Op) -> tuple[MemRefDescriptor, list[Value]]:
    """The memref and the subscripts. The dimensions of elements that are vectors come last."""
    named = parts(op)
    base = named["base"][0]
    buffer, element = MemRefDescriptor.unpack(c, base), memref_of(base).element
    subscripts = c.get_all(named["indices"])
    if not isinstance(element, VectorType):
        return buffer, subscripts
    scalar, layout = c.type(element.element), c.module.layout
    row = vector(scalar, rows.row_length(element))
    is_bit_packed = layout.store_size(row) != layout.size(scalar) * row.count
    if is_bit_packed or element.element is not named["value"][0].type.scalar:
        raise unsupported(op, f"on a memref of {element}")
    padded = [*element.shape[:-1], layout.size(row) // layout.size(scalar)][: len(element.shape)]
    size, *inner = indices.row_major(c, const(I64, 1), [const(I64, n) for n in padded])
    strides = [*[indices.mul(c, stride, size) for stride in buffer.strides], *inner]
    sizes = [*buffer.sizes, *[const(I64, n) for n in element.shape]]
    buffer = buffer._replace(
        element=scalar, offset=indices.mul(c, buffer.offset, size), sizes=sizes, strides=strides
    )
    return buffer, subscripts + [const(I64, 0)] * len(inner)


def _masks(c: Conversion, op: Op) -> list[Value]:
    return [*parts(op).get("mask", ()), *([c.mask] if c.mask else ())]


def _both(c: Conversion, masks: Iterable[Value]) -> Value | None:
    result = None
    for mask in masks:
        if mask is not const(mask.type, 1):
            result = mask if result is None else c.binary(ops.AND, result, mask)
    return result


def _rows_of(c: Conversion, op: Op) -> Iterator[_Row]:
    """For the accesses whose vector runs over the memref's last dimensions, or has offsets."""
    (buffer, subscripts), named = _scalar_view(c, op), parts(op)
    type = named["value"][0].type
    masks = [rows.split(c, mask) for mask in _masks(c, op)]
    offsets = [row for value in named.get("offsets", ()) for row in rows.split(c, value)]
    origin, outer = buffer.position(c, subscripts), shape_of(type)[:-1]
    for i, at in enumerate(rows.positions(outer)):
        row = _Row(
            buffer, origin, rows.row_length(type), mask=_both(c, [mask[i] for mask in masks])
        )
        if offsets:
            yield row._replace(offsets=_scaled(c, offsets[i], buffer.strides[-1]))
        else:
            steps = zip(reversed(at), reversed(buffer.strides[:-1]), strict=False)
            for index, stride in steps:
                row = row._replace(start=indices.add(c, row.start, indices.mul(c, stride, index)))
            yield row


def _scaled(c: Conversion, offsets: Value, stride: Value) -> Value:
    if int_value(stride) == 1 and bits_of(offsets.type) in (32, 64):
        return offsets
    wide = c.resize(offsets, offsets.type.with_scalar(I64), signed=True)
    return c.binary(ops.MUL, wide, c.splat(stride, rows.row_length(wide.type)))


@VECTOR_MEMORY("vector.load vector.maskedload vector.gather")
def _load(c: Conversion, op: Op) -> Value:
    others = [row for value in parts(op).get("other", ()) for row in rows.split(c, value)]
    loaded = [row.read(c, others[i] if others else None) for i, row in enumerate(_rows_of(c, op))]
    return rows.join(c, op.type, loaded)


@VECTOR_MEMORY("vector.store vector.maskedstore vector.scatter")
def _store(c: Conversion, op: Op) -> Replacement:
    for row, value in zip(_rows_of(c, op), rows.split(c, parts(op)["value"][0]), strict=True):
        row.write(c, value)
    return []


@VECTOR_MEMORY("vector.expandload vector.compressstore")
def _packed(c: Conversion, op: Op) -> Replacement:
    """The lanes that are on lie next to one another. Each row goes on where the last one ended."""
    (buffer, subscripts), named = _scalar_view(c, op), parts(op)
    start, results = buffer.position(c, subscripts), []
    given = named["other" if op.results else "value"][0]
    for mask, value in zip(rows.split(c, named["mask"][0]), rows.split(c, given), strict=True):
        count = rows.row_length(value.type)
        used = c.append(ops.REDUCE["add"], I32, [c.cast(ops.ZEXT, mask, vector(I32, count))])
        row = _Row(buffer, start, count, mask=c.icmp("ult", iota(I32, count), c.splat(used, count)))
        if c.checked:
            row.check(c)
        pointer, stored = buffer.pointer(c, start), c.cast(ops.ZEXT, value, row.stored_type(c))
        if op.results:
            loaded = c.append(
                KINDS["llvm.intr.masked.expandload"], stored.type, [pointer, mask, stored]
            )
            results.append(c.cast(ops.TRUNC, loaded, value.type))
        else:
            c.append(KINDS["llvm.intr.masked.compressstore"], VOID, [stored, pointer, mask])
        start = indices.add(c, start, c.cast(ops.ZEXT, used, I64))
    return rows.join(c, op.type, results) if op.results else []


def _transfer_rows(c: Conversion, op: Op) -> Iterator[_Row]:
    """A row that is broadcast has one element."""
    buffer, origin = _scalar_view(c, op)
    map, shape = op.attrs["permutation_map"], shape_of(parts(op)["value"][0].type)
    dimensions = [*map.positions(), *range(map.dims, len(origin))]
    in_bounds = [*op.attrs["in_bounds"], *[True] * len(origin)]
    if not shape:
        shape, dimensions = (1,), [None]
    # A mask has the dimensions that are not broadcast, in the order of memory.
    masked = [i for _, i in sorted((d, i) for i, d in enumerate(map.positions()) if d is not None)]
    masks = [rows.Lanes(c, mask) for mask in _masks(c, op)]
    last = dimensions[-1]
    count = 1 if last is None else shape[-1]
    for outer in rows.positions(shape[:-1]):
        subscripts, conditions = list(origin), []
        for i, (index, dimension) in enumerate(zip(outer, dimensions, strict=False)):
            if dimension is not None:
                subscripts[dimension] = indices.add(c, origin[dimension], index)
                if not in_bounds[i]:
                    is_inside = c.icmp("ult", subscripts[dimension], buffer.sizes[dimension])
                    conditions.append(c.splat(is_inside, count))
        if last is not None and not in_bounds[len(outer)]:
            conditions.append(_lanes_within(c, origin[last], buffer.sizes[last], count))
        for mask in masks:
            lanes = [mask[[(*outer, lane)[i] for i in masked] or [0]] for lane in range(count)]
            conditions.append(rows.pick(c, I1, lanes))
        is_dense = last is None or count == 1 or int_value(buffer.strides[last]) == 1
        offsets = None if is_dense else _scaled(c, iota(I64, count), buffer.strides[last])
        yield _Row(buffer, buffer.position(c, subscripts), count, offsets, _both(c, conditions))


def _lanes_within(c: Conversion, first: Value, size: Value, count: int) -> Value:
    def clamped(limit: Value) -> Value:
        lane = c.binary(ops.SMIN, c.binary(ops.SMAX, c.binary(ops.SUB, limit, first), 0), count)
        return c.splat(c.resize(lane, I32, signed=True), count)

    lanes = iota(I32, count)
    return c.binary(
        ops.AND, c.icmp("sge", lanes, clamped(const(I64, 0))), c.icmp("slt", lanes, clamped(size))
    )


@VECTOR_MEMORY("vector.transfer_read")
def _transfer_read(c: Conversion, op: Op) -> Value:
    padding, count = parts(op)["padding"][0], rows.row_length(op.type)
    paddings = rows.split(c, padding)
    result = []
    for i, row in enumerate(_transfer_rows(c, op)):
        other = paddings[i % len(paddings)]
        other = other if isinstance(other.type, VectorType) else c.splat(other, row.lanes)
        loaded = row.read(c, other)
        result.append(loaded if row.lanes == count else c.shuffle(loaded, None, [0] * count))
    return rows.join(c, op.type, result)


@VECTOR_MEMORY("vector.transfer_write")
def _transfer_write(c: Conversion, op: Op) -> Replacement:
    for row, value in zip(_transfer_rows(c, op), rows.split(c, op.operands[0]), strict=True):
        row.write(c, value)
    return []


@VECTOR_MEMORY("vector.type_cast")
def _type_cast(c: Conversion, op: Op) -> Value:
    types = memref_of(op.operands[0]), memref_of(op)
    sizes = [c.module.layout.size(nested_arrays(c.type(t.element), t.static_shape)) for t in types]
    if sizes[0] != sizes[1]:
        raise unsupported(op, "between types whose rows are padded differently")
    source = MemRefDescriptor.unpack(c, op.operands[0])
    shape = [const(I64, size) for size in types[1].static_shape]
    view = MemRefDescriptor.contiguous(c, types[1], source.allocated, source.aligned, shape)
    return view.pack(c, types[1])
