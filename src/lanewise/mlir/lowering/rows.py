"""A vector of any rank as its rows: in the llvm dialect, it is nested arrays of 1-D vectors."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import product

from lanewise.ir.builder import Builder
from lanewise.ir.constants import Const, aggregate, undef
from lanewise.ir.core import Value
from lanewise.ir.dialects.types import shape_of
from lanewise.ir.types import ArrayType, Type, VectorType, vector
from lanewise.mlir.lowering.conversion import Conversion

Index = tuple[int, ...]
Lane = tuple[Value, int] | None
"""A row and a position in it, or None for any value."""


def positions(shape: Sequence[int]) -> Iterable[Index]:
    return product(*map(range, shape))


def flat_index(index: Sequence[int], shape: Sequence[int]) -> int:
    flat = 0
    for i, size in zip(index, shape, strict=True):
        flat = flat * size + i
    return flat


def row_length(type: Type) -> int:
    return (shape_of(type) or (1,))[-1]


def split(c: Conversion, value: Value) -> list[Value]:
    """The converted rows of a vector. Anything else is one row."""
    whole = c.get(value)
    outer = shape_of(value.type)[:-1]
    if not outer:
        return [whole]
    return c.parts.get(whole) or [c.extract_value(whole, *index) for index in positions(outer)]


def join(c: Conversion, type: Type, rows: Sequence[Value]) -> Value:
    """The converted vector of that type with these rows."""
    outer = shape_of(type)[:-1]
    if not outer:
        return rows[0]
    if all(isinstance(row, Const) for row in rows):
        return _constant(c.type(type), iter(rows))
    whole: Value = undef(c.type(type))
    for index, row in zip(positions(outer), rows, strict=True):
        whole = c.insert_value(whole, row, *index)
    c.parts[whole] = list(rows)
    return whole


def _constant(type: Type, rows: Iterable[Value]) -> Const:
    if isinstance(type, ArrayType):
        return aggregate(type, [_constant(type.element, rows) for _ in range(type.count)])
    row = next(iter(rows))
    assert isinstance(row, Const)
    return row


def each_row(
    c: Conversion, type: Type, operands: Sequence[Value], make: Callable[..., Value]
) -> Value:
    """`make` gets a row of each vector among the operands, and the whole of each scalar."""
    lists = [split(c, value) for value in operands]
    count = max(map(len, lists))
    return join(c, type, [make(*[rows[i % len(rows)] for rows in lists]) for i in range(count)])


def each_element(c: Builder, operands: Sequence[Value], make: Callable[..., Value]) -> Value:
    """Apply a function of scalars to converted rows, or to scalars."""
    if not isinstance(operands[0].type, VectorType):
        return make(*operands)
    items = [make(*[c.extract(row, i) for row in operands]) for i in range(operands[0].type.count)]
    return c.pack(vector(items[0].type, len(items)), items)


class Lanes:
    """Finds the elements of a vector in its rows. A scalar is like a vector of no dimensions."""

    def __init__(self, c: Conversion, value: Value) -> None:
        self.shape = shape_of(value.type)
        self.rows = split(c, value)
        self.length = row_length(value.type)
        if not isinstance(value.type, VectorType):
            self.rows = [c.splat(self.rows[0], 1)]

    def flat(self, index: int) -> tuple[Value, int]:
        return self.rows[index // self.length], index % self.length

    def __getitem__(self, index: Sequence[int]) -> tuple[Value, int]:
        return self.flat(flat_index(index, self.shape))


def pick(c: Conversion, element: Type, lanes: Sequence[Lane]) -> Value:
    """A row of these lanes, by few shuffles."""
    sources = list(dict.fromkeys(lane[0] for lane in lanes if lane))
    if not sources:
        return undef(vector(element, len(lanes)))
    first, count = sources[0], len(lanes)
    if list(lanes) == [(first, i) for i in range(row_length(first.type))]:
        return first
    pair = sources[:2] if sources[1:] and sources[1].type is first.type else [first]
    starts = {source: i * row_length(first.type) for i, source in enumerate(pair)}
    mask = [starts[lane[0]] + lane[1] if lane and lane[0] in starts else -1 for lane in lanes]
    row = c.shuffle(first, pair[1] if pair[1:] else None, mask)
    for source in sources[len(pair) :]:
        spread = c.shuffle(
            source, None, [lane[1] if lane and lane[0] is source else -1 for lane in lanes]
        )
        row = c.shuffle(
            row,
            spread,
            [i + count * bool(lane and lane[0] is source) for i, lane in enumerate(lanes)],
        )
    return row


def pick_rows(c: Conversion, type: Type, lane_at: Callable[[Index], Lane]) -> list[Value]:
    """The rows of a vector whose element at each index is the lane that the function gives."""
    shape, element = shape_of(type), c.type(type.scalar)
    if not shape:
        return [pick(c, element, [lane_at(())])]
    return [
        pick(c, element, [lane_at((*outer, i)) for i in range(shape[-1])])
        for outer in positions(shape[:-1])
    ]


def rearranged(c: Conversion, type: Type, lane_at: Callable[[Index], Lane]) -> Value:
    return from_rows(c, type, pick_rows(c, type, lane_at))


def from_rows(c: Conversion, type: Type, rows: Sequence[Value]) -> Value:
    """As `join`, but a scalar comes from a row of one element."""
    return join(c, type, rows) if isinstance(type, VectorType) else c.extract(rows[0], 0)
