"""Where pointers lead, and whether two accesses can touch the same bytes.

Types say nothing here: kernels pun freely, and their authors expect that to work.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from lanewise.ir import ops
from lanewise.ir.constants import Address, Const, int_value
from lanewise.ir.core import Op, Value
from lanewise.ir.module import Function, Global, Module
from lanewise.ir.types import CONSTANT, GENERIC, GLOBAL, LOCAL, PRIVATE, Space, Type, space_of

ORDERED = ops.VOLATILE | ops.ATOMIC
"""The flags of an access that must happen as it is written."""

_DISJOINT_SPACES = (PRIVATE, GLOBAL, LOCAL)


class Place(NamedTuple):
    """`offset` bytes past `base`, in the object that `root` points into.

    Pointers that differ by a known constant share a base.
    """

    root: Value
    space: Space
    base: Value
    offset: int


class Aliasing:
    """Valid while the operations that compute the pointers asked about stay as they are."""

    def __init__(self, function: Function, module: Module) -> None:
        self.module = module
        self.layout = module.layout
        self._size = cache(self.layout.store_size)
        self._places: dict[Value, Place] = {}
        self._bases: dict[tuple[object, ...], Value] = {}
        self._params = set(function.params)
        self._is_kernel = function.is_kernel
        self._exclusive = {
            param
            for param, attrs in zip(function.params, function.arg_attrs, strict=False)
            if "llvm.noalias" in attrs or "llvm.byval" in attrs
        }

    def place(self, pointer: Value) -> Place:
        steps: list[Op] = []
        while (place := self._places.get(pointer)) is None:
            if not isinstance(pointer, Op) or pointer.kind not in (ops.GEP, ops.ADDRSPACECAST):
                place = self._places[pointer] = self._origin(pointer)
                break
            steps.append(pointer)
            pointer = pointer.operands[0]
        for step in reversed(steps):
            if step.kind is ops.GEP:
                place = self._advance(place, step)
            self._places[step] = place
        return place

    def is_read_only(self, place: Place) -> bool:
        return place.space == CONSTANT or (
            isinstance(place.root, Global) and place.root.is_constant
        )

    def overlap(self, first: Place, first_type: Type, second: Place, second_type: Type) -> bool:
        """Whether accesses of these types at these places may share a byte."""
        if first.base is second.base:
            return -self._size(second_type) < second.offset - first.offset < self._size(first_type)
        return self.may_share_object(first, second)

    def may_share_object(self, first: Place, second: Place) -> bool:
        if first.root is second.root:
            return True
        if first.space != second.space and {first.space, second.space}.issubset(_DISJOINT_SPACES):
            return False
        return not (self._excludes(first, second.root) or self._excludes(second, first.root))

    def _excludes(self, place: Place, other: Value) -> bool:
        """Whether `other`, a different root, cannot lead into the object of `place`."""
        root = place.root
        if other.kind is ops.ALLOCA or other.kind is ops.GLOBAL:
            return root.kind is ops.ALLOCA or root.kind is ops.GLOBAL or root in self._exclusive
        if other not in self._params:
            return False
        if root.kind is ops.GLOBAL:
            return self._is_kernel and place.space == LOCAL
        return root.kind is ops.ALLOCA or root in self._exclusive

    def _origin(self, pointer: Value) -> Place:
        root, space, offset = pointer, space_of(pointer.type), 0
        if isinstance(pointer, Const) and isinstance(pointer.value, Address):
            root, offset = self.module.symbols[pointer.value.symbol], pointer.value.offset
            if isinstance(root, Global):
                space = root.space
        if self.module.attrs.get("untargeted"):  # such MLIR does not say what its numbers mean
            space = GENERIC
        return Place(root, space, root, offset)

    def _advance(self, place: Place, gep: Op) -> Place:
        offset, scaled = self.layout.gep_offset(gep.attrs["elem_type"], gep.operands[1:])
        base = place.base
        if scaled:
            key: list[object] = [base]
            for index, scale in scaled:
                variable, addend = _split_index(index)
                offset += addend * scale
                key += variable, scale
            base = self._bases.setdefault(tuple(key), gep)
        return Place(place.root, place.space, base, place.offset + offset)


def _split_index(index: Value) -> tuple[Value, int]:
    """The index as a signed variable plus a constant."""
    if index.kind is ops.SEXT:
        index = index.operands[0]
    if isinstance(index, Op) and index.kind is ops.ADD and index.flags & ops.NSW:
        addend = int_value(index.operands[1])
        if addend is not None:
            return index.operands[0], addend
    return index, 0
