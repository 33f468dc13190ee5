"""Places in source text. Lines and columns are worked out only when a message needs them."""

from __future__ import annotations

from bisect import bisect_right
from itertools import accumulate

INCLUDE_NOTES = 10


class Source:
    """A named text, and the place that included it."""

    __slots__ = ("_line_starts", "included_from", "name", "text")

    def __init__(self, name: str, text: str, included_from: Location | None = None) -> None:
        self.name = name
        self.text = text
        self.included_from = included_from
        self._line_starts: list[int] = []

    def position(self, offset: int) -> tuple[str, int, int]:
        """The file name, line and column of an offset, counted from 1."""
        if not self._line_starts:
            lengths = (len(line) + 1 for line in self.text.split("\n"))
            self._line_starts = list(accumulate(lengths, initial=0))
        line = bisect_right(self._line_starts, offset)
        return self.name, line, offset - self._line_starts[line - 1] + 1

    def line_at(self, offset: int) -> str:
        end = self.text.find("\n", offset)
        return self.text[self.text.rfind("\n", 0, offset) + 1 : end if end >= 0 else None]

    def includers(self) -> list[Location]:
        """The `#include` lines that led here, the nearest first."""
        places = []
        place = self.included_from
        while place is not None:
            places.append(place)
            place = place.source.included_from
        return places


class Location:
    __slots__ = ("offset", "source")

    def __init__(self, source: Source, offset: int) -> None:
        self.source = source
        self.offset = offset

    def position(self) -> tuple[str, int, int]:
        return self.source.position(self.offset)

    def notes(self) -> list[tuple[str, Location]]:
        """How the text got here, for messages. Tokens add the macros that they came from."""
        includers = self.source.includers()[:INCLUDE_NOTES]
        return [("in the file included here", place) for place in includers]

    def __str__(self) -> str:
        return "{}:{}:{}".format(*self.position())
