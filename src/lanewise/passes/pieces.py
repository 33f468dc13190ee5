"""Takes values apart into their members or their bits, and puts them together again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import undef
from lanewise.ir.core import Value
from lanewise.ir.layout import Layout
from lanewise.ir.types import (
    GENERIC,
    ArrayType,
    IntType,
    PointerType,
    StructType,
    Type,
    bits_of,
    member,
)


class Leaf(NamedTuple):
    """A member of an aggregate, at any depth, that is no aggregate itself."""

    position: tuple[int, ...]
    offset: int
    type: Type


def leaves(type: Type, layout: Layout, within: range | None = None) -> Iterator[Leaf]:
    """In order; a type that is no aggregate is its own leaf. `within` skips other bytes."""
    pending = [Leaf((), 0, type)]
    while pending:
        position, offset, type = leaf = pending.pop()
        if isinstance(type, StructType):
            indices = range(len(type.fields))
        elif isinstance(type, ArrayType):
            indices = range(type.count)
            if within is not None:
                step = layout.size(type.element) or 1
                first, last = (within.start - offset) // step, (within.stop - offset) // step
                indices = indices[max(first, 0) : max(last + 1, 0)]
        else:
            yield leaf
            continue
        pending += [
            Leaf((*position, i), offset + layout.offset(type, i), member(type, i))
            for i in reversed(indices)
        ]


def leaf_of(builder: Builder, value: Value, leaf: Leaf) -> Value:
    return builder.extract_value(value, *leaf.position) if leaf.position else value


def from_leaves(builder: Builder, type: Type, parts: Sequence[tuple[Leaf, Value]]) -> Value:
    whole: Value = undef(type)
    for leaf, part in parts:
        whole = builder.insert_value(whole, part, *leaf.position) if leaf.position else part
    return whole


def alignment_at(alignment: int, offset: int) -> int:
    """What is left of an alignment that many bytes on."""
    return min(alignment, offset & -offset) if offset else alignment


def reinterpret(builder: Builder, value: Value, type: Type, layout: Layout) -> Value:
    """The same bits as another type of their width."""
    if value.type is type:
        return value
    if isinstance(value.type, PointerType):
        if isinstance(type, PointerType) and GENERIC in (type.space, value.type.space):
            return builder.cast(ops.ADDRSPACECAST, value, type)
        value = builder.cast(ops.PTRTOINT, value, layout.index_type)
    if isinstance(type, PointerType):
        return builder.cast(ops.INTTOPTR, builder.cast(ops.BITCAST, value, layout.index_type), type)
    return builder.cast(ops.BITCAST, value, type)


def bit_field(builder: Builder, whole: Value, start: int, width: int) -> Value:
    """Some of an integer's bits, as an integer."""
    shifted = builder.binary(ops.LSHR, whole, start) if start else whole
    return builder.cast(ops.TRUNC, shifted, IntType(width))


def placed_at(builder: Builder, field: Value, start: int, type: Type) -> Value:
    """A wider integer that has the field at bit `start`, and zeros around it."""
    wide = builder.cast(ops.ZEXT, field, type)
    return builder.binary(ops.SHL, wide, start) if start else wide


def with_bit_field(builder: Builder, whole: Value, field: Value, start: int) -> Value:
    hole = builder.binary(ops.AND, whole, ~((1 << bits_of(field.type)) - 1 << start))
    return builder.binary(ops.OR, hole, placed_at(builder, field, start, whole.type))
