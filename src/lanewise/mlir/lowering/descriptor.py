"""What a memref is in the llvm dialect. The layout and calling convention are MLIR's.

ranked    struct(allocated pointer, aligned pointer, offset, array of sizes, array of strides)
unranked  struct(rank, pointer to a ranked one in memory)
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lanewise.ir import ops
from lanewise.ir.constants import FALSE, const, int_value, undef
from lanewise.ir.core import Value
from lanewise.ir.dialects.memref import memref_of
from lanewise.ir.dialects.types import MemRefType
from lanewise.ir.types import I64, PointerType, Type
from lanewise.mlir.lowering import indices
from lanewise.mlir.lowering.conversion import Conversion

HEADER_WORDS = 3


def field_positions(type: MemRefType) -> list[tuple[int, ...]]:
    """Where a converted memref holds each of the values that it is passed as."""
    if not type.is_ranked:
        return [(0,), (1,)]
    return [(0,), (1,), (2,), *[(array, i) for array in (3, 4) for i in range(len(type.shape))]]


def fields_of(c: Conversion, whole: Value, type: MemRefType) -> list[Value]:
    return list(c.parts.get(whole) or [c.extract_value(whole, *at) for at in field_positions(type)])


def from_fields(c: Conversion, type: MemRefType, fields: Sequence[Value]) -> Value:
    whole: Value = undef(c.type(type))
    for at, field in zip(field_positions(type), fields, strict=True):
        whole = c.insert_value(whole, field, *at)
    c.parts[whole] = list(fields)
    return whole


def element_ptr_type(c: Conversion, type: MemRefType) -> PointerType:
    return PointerType(c.space(type))


def descriptor_bytes(c: Conversion, rank: Value) -> Value:
    return indices.add(c, indices.mul(c, rank, 16), 8 * HEADER_WORDS)


class MemRefDescriptor(NamedTuple):
    """`element` is the converted type of an element. The numbers count elements."""

    element: Type
    allocated: Value
    aligned: Value
    offset: Value
    sizes: Sequence[Value]
    strides: Sequence[Value]

    @classmethod
    def unpack(cls, c: Conversion, memref: Value) -> MemRefDescriptor:
        """What the type fixes becomes constants. Of an unranked memref, only the header is read."""
        type = memref_of(memref)
        fields = fields_of(c, c.get(memref), type)
        if not type.is_ranked:
            types = [element_ptr_type(c, type)] * 2 + [I64]
            fields = [c.load(t, c.gep(I64, fields[1], [i]), 8) for i, t in enumerate(types)]
            return cls(c.type(type.element), fields[0], fields[1], fields[2], (), ())
        return cls.of_fields(c, type, fields).fixed_by(type)

    @classmethod
    def of_fields(
        cls, c: Conversion, type: MemRefType, fields: Sequence[Value]
    ) -> MemRefDescriptor:
        allocated, aligned, offset, *lists = fields
        rank = len(type.shape)
        return cls(c.type(type.element), allocated, aligned, offset, lists[:rank], lists[rank:])

    @classmethod
    def contiguous(
        cls,
        c: Conversion,
        type: MemRefType,
        allocated: Value,
        aligned: Value,
        sizes: Sequence[Value],
    ) -> MemRefDescriptor:
        strides = indices.row_major(c, const(I64, 1), sizes)[1:]
        return cls(c.type(type.element), allocated, aligned, const(I64, 0), sizes, strides)

    @property
    def numbers(self) -> list[Value]:
        return [self.offset, *self.sizes, *self.strides]

    def fixed_by(self, type: MemRefType) -> MemRefDescriptor:
        assert type.strided is not None
        known = [type.strided.offset, *type.shape, *type.strided.strides]
        offset, *lists = [
            v if n is None else const(I64, n) for v, n in zip(self.numbers, known, strict=True)
        ]
        return self._replace(
            offset=offset, sizes=lists[: len(self.sizes)], strides=lists[len(self.sizes) :]
        )

    def pack(self, c: Conversion, type: MemRefType) -> Value:
        return from_fields(c, type, [self.allocated, self.aligned, *self.numbers])

    def position(self, c: Conversion, subscripts: Sequence[Value]) -> Value:
        """How many elements past the aligned pointer an element lies."""
        return indices.linear(c, self.offset, subscripts, self.strides)

    def pointer(self, c: Conversion, position: Value, flags: int = 0) -> Value:
        if int_value(position) == 0:
            return self.aligned
        return c.gep(self.element, self.aligned, [position], flags)

    def is_empty(self, c: Conversion) -> Value:
        empty: Value = FALSE
        for size in self.sizes:
            empty = c.binary(ops.OR, empty, c.icmp("sle", size, 0))
        return empty

    def span(self, c: Conversion) -> tuple[Value, Value]:
        """The lowest position of an element, and one past the highest."""
        low = high = self.offset
        for size, stride in zip(self.sizes, self.strides, strict=True):
            reach = indices.mul(c, indices.add(c, size, -1), stride)
            low = indices.add(c, low, c.binary(ops.SMIN, reach, 0))
            high = indices.add(c, high, c.binary(ops.SMAX, reach, 0))
        return low, indices.select(c, self.is_empty(c), low, indices.add(c, high, 1))


def word_pointer(c: Conversion, unranked: Value, index: Value) -> Value:
    """A pointer to the size or stride with that index, counting all sizes first."""
    place = fields_of(c, c.get(unranked), memref_of(unranked))[1]
    return c.gep(I64, place, [indices.add(c, index, HEADER_WORDS)])


def rank_of(c: Conversion, value: Value) -> Value:
    type = memref_of(value)
    return const(I64, len(type.shape)) if type.is_ranked else fields_of(c, c.get(value), type)[0]


def byte_count(c: Conversion, element: Type, count: Value) -> Value:
    return indices.mul(c, count, c.module.layout.size(element))


def all_sizes(c: Conversion, type: MemRefType, dynamic: Sequence[Value]) -> list[Value]:
    given = iter(c.get_all(dynamic))
    return [next(given) if size is None else const(I64, size) for size in type.shape]
