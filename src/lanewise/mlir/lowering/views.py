"""The offset, sizes and strides of the views of a memref, and `--expand-strided-metadata`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from lanewise.ir.builder import Builder
from lanewise.ir.constants import const
from lanewise.ir.core import Op, Value
from lanewise.ir.dialects import memref
from lanewise.ir.dialects.forms import SEGMENTS, mixed, parts
from lanewise.ir.dialects.memref import memref_of
from lanewise.ir.dialects.types import INDEX, Extent, MemRefType, Strided
from lanewise.ir.types import VOID
from lanewise.mlir.lowering import indices
from lanewise.mlir.rewriting import Replacement, rewrite

VIEWS = memref.SUBVIEW, memref.EXPAND_SHAPE, memref.COLLAPSE_SHAPE, memref.REINTERPRET_CAST
SLICE_LISTS = "offsets", "sizes", "strides"


class Geometry(NamedTuple):
    offset: Value
    sizes: Sequence[Value]
    strides: Sequence[Value]


def slice_lists(op: Op) -> list[list[Value]]:
    """The offsets, sizes and strides that a subview or reinterpret_cast is given."""
    return [mixed(op, name, f"static_{name}") for name in SLICE_LISTS]


def geometry_of(b: Builder, op: Op, source: Geometry, get: Callable[[Value], Value]) -> Geometry:
    """That of a view, from its source's. `get` gives an index in the type of those numbers."""

    def listed(group: str, attribute: str = "") -> list[Value]:
        return [get(value) for value in mixed(op, group, attribute or f"static_{group}")]

    one = const(source.offset.type, 1)
    if op.kind is memref.REINTERPRET_CAST:
        return Geometry(listed("offsets")[0], listed("sizes"), listed("strides"))
    if op.kind is memref.SUBVIEW:
        sizes, steps, kept = listed("sizes"), listed("strides"), memref.kept_dimensions(op)
        offset = indices.linear(b, source.offset, listed("offsets"), source.strides)
        return Geometry(
            offset,
            [sizes[i] for i in kept],
            [indices.mul(b, source.strides[i], steps[i]) for i in kept],
        )
    if op.kind is memref.TRANSPOSE:
        order = op.attrs["permutation"].positions()
        return Geometry(
            source.offset, [source.sizes[i] for i in order], [source.strides[i] for i in order]
        )
    groups = op.attrs["reassociation"]
    if op.kind is memref.EXPAND_SHAPE:
        sizes = listed("sizes", "static_output_shape")
        strides = [
            stride
            for group, last in zip(groups, source.strides, strict=True)
            for stride in indices.row_major(b, last, [sizes[i] for i in group[1:]])
        ]
        return Geometry(source.offset, sizes, strides or [one] * len(sizes))
    sizes = [indices.row_major(b, one, [source.sizes[i] for i in group])[0] for group in groups]
    return Geometry(source.offset, sizes, [_collapsed_stride(b, source, group) for group in groups])


def _collapsed_stride(b: Builder, source: Geometry, group: Sequence[int]) -> Value:
    """That of the last dimension with more than one element: the others' may be anything."""
    stride = source.strides[group[0]]
    for i in group[1:]:
        stride = indices.select(
            b, indices.compare(b, "eq", source.sizes[i], 1), stride, source.strides[i]
        )
    return stride


def _extents(type: MemRefType) -> list[Extent]:
    layout = type.strided or Strided((None,) * len(type.shape), None)
    return [layout.offset, *type.shape, *layout.strides]


def _fixed(type: MemRefType, numbers: Sequence[Value]) -> list[Value]:
    return [
        value if n is None else const(INDEX, n)
        for value, n in zip(numbers, _extents(type), strict=True)
    ]


def expand_strided_metadata(root: Op) -> None:
    """Make each view a reinterpret_cast of its root buffer, with its numbers worked out."""
    rewrite(root, _expand)


def _expand(b: Builder, op: Op) -> Replacement:
    if op.kind is memref.METADATA:
        return _known_metadata(b, op.operands[0]) or _with_constants(b, op)
    if op.kind is memref.ALIGNED_POINTER:
        while op.operands[0].kind in (*VIEWS, memref.CAST, memref.ASSUME_ALIGNMENT):
            op.operands = op.operands[0].operands[:1]
    if op.kind not in VIEWS or op.kind is memref.REINTERPRET_CAST:
        return None
    base, offset, *lists = _metadata(b, op.operands[0])
    rank = len(lists) // 2
    view = geometry_of(b, op, Geometry(offset, lists[:rank], lists[rank:]), lambda value: value)
    return _reinterpret(b, base, memref_of(op), [view.offset, *view.sizes, *view.strides])


def _reinterpret(b: Builder, base: Value, type: MemRefType, numbers: Sequence[Value]) -> Value:
    extents, rank = _extents(type), len(type.shape)
    cuts = [slice(0, 1), slice(1, rank + 1), slice(rank + 1, None)]
    attrs: dict[str, tuple[Extent, ...]] = {
        f"static_{name}": tuple(extents[cut]) for name, cut in zip(SLICE_LISTS, cuts, strict=True)
    }
    attrs[SEGMENTS] = (1, *[extents[cut].count(None) for cut in cuts])
    dynamic = [value for value, extent in zip(numbers, extents, strict=True) if extent is None]
    return b.append(memref.REINTERPRET_CAST, type, [base, *dynamic], attrs)


def _base_type(type: MemRefType) -> MemRefType:
    return MemRefType(type.element, (), None, type.space)


def _metadata(b: Builder, source: Value) -> list[Value]:
    """The base, offset, sizes and strides."""
    if known := _known_metadata(b, source):
        return known
    op = b.append(memref.METADATA, VOID, [source])
    type = memref_of(source)
    op.set_result_types([_base_type(type), *[INDEX] * (1 + 2 * len(type.shape))])
    return [op.results[0], *_fixed(type, op.results[1:])]


def _with_constants(b: Builder, op: Op) -> Replacement:
    return (
        _metadata(b, op.operands[0]) if set(_extents(memref_of(op.operands[0]))) != {None} else None
    )


def _known_metadata(b: Builder, source: Value) -> list[Value] | None:
    """The same, from the operation that makes the memref."""
    type = memref_of(source)
    zero = const(INDEX, 0)
    if getattr(source, "op", source).kind is memref.METADATA:
        return [source, zero]
    if not isinstance(source, Op):
        return None
    if source.kind in (memref.ALLOC, memref.ALLOCA, memref.GET_GLOBAL) and type.layout is None:
        given = iter(parts(source).get("sizes", ()))
        sizes = [next(given) if size is None else const(INDEX, size) for size in type.shape]
        base = _reinterpret(b, source, _base_type(type), [zero]) if sizes else source
        return [base, zero, *sizes, *indices.row_major(b, const(INDEX, 1), sizes)[1:]]
    inner = source.operands[0] if source.operands else source
    is_cast = source.kind in (memref.CAST, memref.ASSUME_ALIGNMENT, memref.REINTERPRET_CAST)
    if is_cast and memref_of(inner).strided and memref_of(inner).is_ranked:
        base, *numbers = _metadata(b, inner)
        if source.kind is memref.REINTERPRET_CAST:
            numbers = [value for values in slice_lists(source) for value in values]
        return [base, *_fixed(type, numbers)]
    return None
