"""Where each line of the normal form came from. Nothing is worked out until a message needs it.

The offset of each location here is the index of a line of the normal form.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from lanewise.diagnostics import Location, Source
from lanewise.llvm.reader.nodes import Nodes, attachments
from lanewise.llvm.reader.syntax import name_of

_NAME = r'(?:"[^"\n]*"|[-\w$.]+)'
_STATEMENT = re.compile(
    rf"[ \t]*(?:de(?:fine|clare)\s[^@]*(?P<function>@{_NAME})|(?P<name>[@%]{_NAME})\s*="
    r"|(?:\w*tail )?(?P<opcode>[a-z_]+)(?![\w:.]))"
)
_Key = tuple[str, str, int]


def _statements(lines: list[str]) -> Iterator[tuple[int, _Key]]:
    """Each statement is known by its function, its result or else its opcode, and a count."""
    function, seen = "", Counter[tuple[str, str]]()
    for index, line in enumerate(lines):
        if found := _STATEMENT.match(line):
            function = found["function"] or function
            word = found["name"] or found["opcode"] or ""
            scope = "" if word.startswith("@") else function
            seen[scope, word] += 1
            yield index, (scope, word, seen[scope, word])


class Listing(Source):
    """Positions are in the text that the user wrote or, for bitcode, in its disassembly."""

    def __init__(self, name: str, text: str, written: Source | None) -> None:
        super().__init__(name, text)
        self.written = written

    @cached_property
    def _lines(self) -> list[str]:
        return (self.written or self).text.split("\n")

    @cached_property
    def _origins(self) -> dict[int, int]:
        own = {key: index for index, key in _statements(self._lines)}
        return {
            index: own.get(key, own.get((key[0], "", 1), 0))
            for index, key in _statements(self.text.split("\n"))
        }

    def _index(self, offset: int) -> int:
        return self._origins.get(offset, 0) if self.written else offset

    def position(self, offset: int) -> tuple[str, int, int]:
        line = self.line_at(offset)
        return self.name, self._index(offset) + 1, len(line) - len(line.lstrip()) + 1

    def line_at(self, offset: int) -> str:
        return self._lines[self._index(offset)]


class DebugInfo(Source):
    """Positions are those that `!dbg` gives. Of the files that it names, `known` has a text."""

    def __init__(self, listing: Listing, lines: list[str], nodes: Nodes, known: Source | None):
        super().__init__(listing.name, listing.text)
        self.listing = listing
        self.lines = lines
        self.nodes = nodes
        self.known = known

    def position(self, offset: int) -> tuple[str, int, int]:
        field, node = self.nodes.field, attachments(self.lines[offset]).get("dbg", "")
        file = field(field(node, "file") or field(field(node, "scope"), "file"), "filename")
        line = int(field(node, "line") or 0)
        if not (file and line):
            return self.listing.position(offset)
        name = name_of(f"!{file}")
        if self.known and name == "<stdin>":
            name = self.known.name
        return name, line, int(field(node, "column") or 1)

    def line_at(self, offset: int) -> str:
        name, line, _ = self.position(offset)
        if self.known and name == self.known.name:
            return "".join(self.known.text.split("\n")[line - 1 : line])
        return ""


class DebugLocation(Location):
    __slots__ = ()

    def notes(self) -> list[tuple[str, Location]]:
        assert isinstance(self.source, DebugInfo)
        return [("in this LLVM IR", Location(self.source.listing, self.offset))]
