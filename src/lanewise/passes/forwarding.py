"""What memory is known to hold at a point, so that a load can take the value without reading."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir.constants import Const
from lanewise.ir.core import Op, Value
from lanewise.ir.evaluate import from_bits, to_bits
from lanewise.ir.layout import Layout
from lanewise.ir.module import Global
from lanewise.ir.types import ArrayType, StructType, Type, VectorType, member
from lanewise.passes.aliasing import Aliasing, Place

Contents = dict[tuple[Place, Type], Value]

_CAPACITY = 32  # each store is compared with every entry


def common_contents(arrivals: Sequence[Contents]) -> Contents:
    """What is known on every path."""
    common = dict(arrivals[0])
    for other in arrivals[1:]:
        if common:
            common = {key: value for key, value in common.items() if other.get(key) is value}
    return common


def forward_load(load: Op, contents: Contents, aliasing: Aliasing) -> Value | None:
    """The value that a plain load must give, or else None after noting that it gives its own."""
    place = aliasing.place(load.operands[0])
    known = contents.get((place, load.type))
    if known is None and isinstance(place.base, Global) and aliasing.is_read_only(place):
        known = _initial_value(place.base, place.offset, load.type, aliasing.layout)
    if known is None:
        _remember(contents, place, load)
    return known


def note_store(store: Op, contents: Contents, aliasing: Aliasing) -> None:
    value, pointer = store.operands
    place, overlap = aliasing.place(pointer), aliasing.overlap
    for key in [key for key in contents if overlap(place, value.type, *key)]:
        if not aliasing.is_read_only(key[0]):
            del contents[key]
    _remember(contents, place, value)


def _remember(contents: Contents, place: Place, value: Value) -> None:
    if len(contents) >= _CAPACITY:
        del contents[next(iter(contents))]
    contents[place, value.type] = value


def _initial_value(variable: Global, offset: int, type: Type, layout: Layout) -> Const | None:
    value, size = variable.initializer, layout.store_size(type)
    if variable.linkage in ("weak", "linkonce", "common"):  # the linker may pick another
        return None
    while value is not None and 0 <= offset <= layout.store_size(value.type) - size:
        if value.type is type:
            return value
        if (bits := to_bits(value)) is not None:
            return from_bits(type, bits >> 8 * offset)
        outer = value.type
        if isinstance(outer, StructType):
            index = sum(layout.offset(outer, i) <= offset for i in range(len(outer.fields))) - 1
        elif isinstance(outer, ArrayType | VectorType) and size:
            index = offset // layout.size(member(outer, 0))
        else:
            break
        value, offset = value.element(index), offset - layout.offset(outer, index)
    return None
