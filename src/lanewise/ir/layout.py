"""Sizes, alignments and offsets in memory: OpenCL's natural layout, little-endian.

Every target uses it, so a struct means the same bytes on all of them.
"""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir.constants import int_value
from lanewise.ir.core import Value
from lanewise.ir.types import (
    ArrayType,
    FloatType,
    IntType,
    StructType,
    Type,
    VectorType,
    member,
)


def align_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def power_of_two_above(number: int) -> int:
    """The least power of two that is not below the number."""
    return 1 << max(number - 1, 0).bit_length()


class Layout:
    def __init__(self, pointer_bits: int) -> None:
        self.pointer_bits = pointer_bits
        self.index_type = IntType(pointer_bits)
        self._shapes: dict[Type, tuple[int, int, tuple[int, ...]]] = {}

    def size(self, type: Type) -> int:
        """Bytes from one array element to the next: 16 for three floats."""
        return self._shape(type)[0]

    def store_size(self, type: Type) -> int:
        """Bytes that a load or store touches: 12 for three floats."""
        if isinstance(type, ArrayType | StructType):
            return self.size(type)
        count = type.count if isinstance(type, VectorType) else 1
        scalar = type.scalar
        bits = scalar.bits if isinstance(scalar, IntType | FloatType) else self.pointer_bits
        return (count * bits + 7) // 8

    def alignment(self, type: Type) -> int:
        return self._shape(type)[1]

    def offset(self, aggregate: Type, index: int) -> int:
        if isinstance(aggregate, StructType):
            return self._shape(aggregate)[2][index]
        return index * self.size(member(aggregate, index))

    def gep_offset(
        self, elem_type: Type, indices: Sequence[Value]
    ) -> tuple[int, list[tuple[Value, int]]]:
        """The bytes that a getelementptr adds: a constant, and (index, scale) for the rest."""
        constant, scaled = 0, []
        type: Type = ArrayType(elem_type, 0)
        for index in indices:
            number = int_value(index)
            if number is None:
                type = member(type, 0)
                scaled.append((index, self.size(type)))
            else:
                constant += self.offset(type, number)
                type = member(type, number)
        return constant, scaled

    def _shape(self, type: Type) -> tuple[int, int, tuple[int, ...]]:
        shape = self._shapes.get(type)
        if shape is None:
            shape = self._shapes[type] = self._measure(type)
        return shape

    def _measure(self, type: Type) -> tuple[int, int, tuple[int, ...]]:
        if isinstance(type, ArrayType):
            return self.size(type.element) * type.count, self.alignment(type.element), ()
        if isinstance(type, StructType):
            end, alignment, offsets = 0, 1, []
            for field in type.fields:
                if not type.packed:
                    alignment = max(alignment, self.alignment(field))
                    end = align_up(end, self.alignment(field))
                offsets.append(end)
                end += self.size(field)
            return align_up(end, alignment), alignment, tuple(offsets)
        size = power_of_two_above(self.store_size(type))
        return size, size, ()
