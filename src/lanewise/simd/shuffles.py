"""Rearranges vectors: between one vector for each field, and fields side by side as in memory."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir.builder import Builder
from lanewise.ir.constants import undef
from lanewise.ir.core import Value
from lanewise.ir.types import VectorType, vector


def _count(value: Value) -> int:
    assert isinstance(value.type, VectorType)
    return value.type.count


class Shuffles:
    """Every step has two sources at most, which is what processors have instructions for."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder

    def pick(self, sources: Sequence[Value], places: Sequence[int]) -> Value:
        """The elements at these places in the sources, taken end to end; -1 for any."""
        width = _count(sources[0])
        needed = sorted({place // width for place in places if place >= 0})
        if not needed:
            return undef(vector(sources[0].type.scalar, len(places)))
        first, rest = needed[:2], needed[2:]
        mask = [
            first.index(p // width) * width + p % width if p // width in first else -1
            for p in places
        ]
        result = sources[first[0]]
        if mask != list(range(width)):
            result = self.builder.shuffle(result, sources[first[1]] if first[1:] else None, mask)
        for number in rest:
            more = self.pick(
                [sources[number]], [p % width if p // width == number else -1 for p in places]
            )
            chosen = [i + len(places) * (p // width == number) for i, p in enumerate(places)]
            result = self.builder.shuffle(result, more, chosen)
        return result

    def reverse(self, value: Value) -> Value:
        return self.pick([value], range(_count(value))[::-1])

    def regroup(self, pieces: Sequence[Value], width: int) -> list[Value]:
        """The same elements in vectors of that width. All widths are powers of two."""
        while (size := _count(pieces[0])) < width:
            pieces = [
                self.pick(pieces[i : i + 2], range(2 * size)) for i in range(0, len(pieces), 2)
            ]
        return [self.pick(pieces, range(i, i + width)) for i in range(0, size * len(pieces), width)]

    def deal(self, chunks: Sequence[Value], pitch: int, wanted: Sequence[int]) -> list[Value]:
        """For each wanted place, every `pitch`th element from there on."""
        width = _count(chunks[0])
        if pitch % 2:
            return [self.pick(chunks, range(at, pitch * width, pitch)) for at in wanted]
        columns: dict[int, Value] = {}
        for odd in sorted({at % 2 for at in wanted}):
            places = range(odd, 2 * width, 2)
            half = [self.pick(chunks[i : i + 2], places) for i in range(0, pitch, 2)]
            mine = [at for at in wanted if at % 2 == odd]
            columns |= zip(mine, self.deal(half, pitch // 2, [at // 2 for at in mine]), strict=True)
        return [columns[at] for at in wanted]

    def interleave(self, columns: Sequence[Value]) -> list[Value]:
        """The reverse of `deal`."""
        pitch, width = len(columns), _count(columns[0])
        if pitch % 2 == 0 and pitch > 2:
            halves = zip(self.interleave(columns[::2]), self.interleave(columns[1::2]), strict=True)
            return [chunk for pair in halves for chunk in self.interleave(pair)]
        places = [column * width + lane for lane in range(width) for column in range(pitch)]
        return [self.pick(columns, places[i * width :][:width]) for i in range(pitch)]
