"""From the memref dialect to the llvm dialect: casts and views."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir import ops
from lanewise.ir.constants import const
from lanewise.ir.core import Op, Value
from lanewise.ir.dialects import memref
from lanewise.ir.dialects.memref import memref_of
from lanewise.ir.dialects.types import MemRefType
from lanewise.ir.types import I64, VOID
from lanewise.mlir.lowering import bounds, indices, structured
from lanewise.mlir.lowering.conversion import Conversion, Patterns
from lanewise.mlir.lowering.descriptor import (
    MemRefDescriptor,
    all_sizes,
    byte_count,
    descriptor_bytes,
    element_ptr_type,
    from_fields,
    rank_of,
    word_pointer,
)
from lanewise.mlir.lowering.memref import as_ranked, element_alignment
from lanewise.mlir.lowering.views import Geometry, geometry_of, slice_lists
from lanewise.mlir.rewriting import Replacement

MEMREF_CASTS = Patterns()


@MEMREF_CASTS("memref.assume_alignment memref.distinct_objects")
def _unchanged(c: Conversion, op: Op) -> Replacement:
    return c.get_all(op.operands)


def _unranked(c: Conversion, type: MemRefType, buffer: MemRefDescriptor, rank: Value) -> Value:
    """A new unranked memref, whose sizes and strides are those in `buffer` or still to be set."""
    words = indices.binary(c, ops.LSHR, descriptor_bytes(c, rank), 3)
    place = c.stack_slot(I64, words, c.default_pointer)
    for i, field in enumerate([buffer.allocated, buffer.aligned, *buffer.numbers]):
        c.store(field, c.gep(I64, place, [i]), 8)
    return from_fields(c, type, [rank, place])


def _as_view(c: Conversion, op: Op, packed: Value) -> Value:
    """Remember its origin, all of which a reinterpret_cast may reach."""
    whole = c.origin(op.operands[0])
    if memref_of(whole).shape:
        c.origins[packed] = whole
    return packed


@MEMREF_CASTS("memref.cast")
def _cast(c: Conversion, op: Op) -> Value:
    source, type = op.operands[0], memref_of(op)
    if source.type is type:
        return c.get(source)
    if not type.is_ranked:
        unranked = _unranked(c, type, MemRefDescriptor.unpack(c, source), rank_of(c, source))
        return _as_view(c, op, unranked)
    buffer = as_ranked(c, source, len(type.shape))
    bounds.check_cast(c, buffer, type)
    return _as_view(c, op, buffer.pack(c, type))


@MEMREF_CASTS("memref.memory_space_cast")
def _memory_space_cast(c: Conversion, op: Op) -> Value:
    source, type = op.operands[0], memref_of(op)
    buffer, pointer = MemRefDescriptor.unpack(c, source), element_ptr_type(c, type)
    allocated, aligned = (
        c.cast(ops.ADDRSPACECAST, p, pointer) for p in (buffer.allocated, buffer.aligned)
    )
    buffer = buffer._replace(allocated=allocated, aligned=aligned)
    if type.is_ranked:
        return buffer.pack(c, type)
    rank, start = rank_of(c, source), const(I64, 0)
    result = _unranked(c, type, buffer, rank)
    ends = [word_pointer(c, value, start) for value in (c.restore(result, type), source)]
    c.append(ops.MEMCPY, VOID, [*ends, indices.mul(c, rank, 16)])
    return result


@MEMREF_CASTS(
    "memref.subview memref.expand_shape memref.collapse_shape memref.transpose "
    "memref.reinterpret_cast"
)
def _strided_view(c: Conversion, op: Op) -> Value:
    source, type = MemRefDescriptor.unpack(c, op.operands[0]), memref_of(op)
    offset, sizes, strides = geometry_of(
        c, op, Geometry(source.offset, source.sizes, source.strides), c.get
    )
    view = source._replace(offset=offset, sizes=sizes, strides=strides).fixed_by(type)
    if c.checked and op.kind is memref.SUBVIEW:
        bounds.check_slice(c, source.sizes, *map(c.get_all, slice_lists(op)))
    elif c.checked and op.kind is memref.REINTERPRET_CAST:
        # How far a bare base or an unranked memref reaches is not known.
        whole = c.origin(op.operands[0])
        if memref_of(whole).shape:
            bounds.check_within(c, view, MemRefDescriptor.unpack(c, whole))
    elif c.checked and op.kind is not memref.TRANSPOSE:
        bounds.check_within(c, view, source)
    return _as_view(c, op, view.pack(c, type))


@MEMREF_CASTS("memref.view")
def _view(c: Conversion, op: Op) -> Value:
    source, type = MemRefDescriptor.unpack(c, op.operands[0]), memref_of(op)
    shift, sizes = c.get(op.operands[1]), all_sizes(c, type, op.operands[2:])
    view = MemRefDescriptor.contiguous(
        c, type, source.allocated, c.offset(source.aligned, shift), sizes
    )
    if c.checked:
        bounds.check_allocation(c, sizes, view.element)
        length = byte_count(c, view.element, indices.row_major(c, const(I64, 1), sizes)[0])
        bounds.check_slice(c, source.sizes, [shift], [length], [const(I64, 1)])
    return view.pack(c, type)


@MEMREF_CASTS("memref.reshape")
def _reshape(c: Conversion, op: Op) -> Value:
    source, shape = (MemRefDescriptor.unpack(c, value) for value in op.operands)
    type, one = memref_of(op), const(I64, 1)

    def size_at(i: Value) -> Value:
        size = c.load(
            shape.element,
            shape.pointer(c, shape.position(c, [i])),
            element_alignment(c, shape.element),
        )
        return c.resize(size, I64, signed=True)

    if type.is_ranked:
        sizes = [
            size_at(const(I64, i)) if n is None else const(I64, n) for i, n in enumerate(type.shape)
        ]
        view = MemRefDescriptor.contiguous(c, type, source.allocated, source.aligned, sizes)
        bounds.check_allocation(c, sizes, source.element)
        count, result = indices.row_major(c, one, sizes)[0], view.pack(c, type)
    else:
        rank = shape.sizes[0]
        result = _unranked(c, type, source._replace(sizes=(), strides=()), rank)

        def fill(step: Value, carried: Sequence[Value]) -> Sequence[Value]:
            i = c.binary(ops.SUB, indices.add(c, rank, -1), step)
            size = size_at(i)
            for word, at in ((size, i), (carried[0], indices.add(c, i, rank))):
                c.store(word, word_pointer(c, c.restore(result, type), at), 8)
            return [c.binary(ops.MUL, carried[0], size)]

        count = structured.build_for(c, rank, [one], fill)[0]
    if c.checked and memref_of(op.operands[0]).is_ranked:
        bounds.check_equal(
            c,
            indices.row_major(c, one, source.sizes)[:1],
            [count],
            "memref.reshape of {} elements to {}",
        )
    return _as_view(c, op, result)
