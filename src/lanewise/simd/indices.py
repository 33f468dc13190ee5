"""Offsets that are an array index, which can be checked and used without multiplying it out."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import int_value
from lanewise.ir.core import Value
from lanewise.ir.types import bits_of
from lanewise.simd.machine_ops import Access

_LARGEST = 1 << 20


class Index(NamedTuple):
    """An integer of at most 32 bits, extended, times a constant and plus another."""

    numbers: Value
    signed: bool
    scale: int
    addend: int

    @classmethod
    def of(cls, offset: Value) -> Index | None:
        scale, addend = 1, 0
        if offset.kind is ops.ADD and (number := int_value(offset.operands[1])) is not None:
            offset, addend = offset.operands[0], number
        if offset.kind is ops.MUL and (number := int_value(offset.operands[1])) is not None:
            offset, scale = offset.operands[0], number
        if offset.kind not in (ops.SEXT, ops.ZEXT) or bits_of(offset.operands[0].type) > 32:
            return None
        if not (0 < scale < _LARGEST and abs(addend) < _LARGEST):
            return None
        return cls(offset.operands[0], offset.kind is ops.SEXT, scale, addend)

    def suits(self, access: Access) -> bool:
        """Whether the access starts within its element, so that no negative index is valid."""
        return 0 <= self.addend + min(access.deltas) < self.scale

    def capacity(self, builder: Builder, access: Access, limit: Value) -> Value:
        """How many indices there are whose lowest byte is below the limit."""
        room = builder.binary(ops.ADD, limit, self.scale - 1 - self.addend - min(access.deltas))
        return builder.binary(ops.UDIV, room, self.scale)
