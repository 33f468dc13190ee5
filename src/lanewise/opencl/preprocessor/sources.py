"""Source files as the lexer sees them, and the search for included ones."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from typing import NamedTuple

from lanewise.diagnostics import CompileError, Location, Source
from lanewise.opencl.included import Included, read
from lanewise.opencl.lexer import LITERAL, tokenize
from lanewise.opencl.settings import Settings
from lanewise.opencl.tokens import Token

_SPLICE = re.compile(r"\\[ \t]*+\n")
_COMMENT_OR_LITERAL = re.compile(rf"//[^\n]*+ | /\*.*?(?:\*/|\Z) | {LITERAL}", re.X | re.DOTALL)


class SourceFile(Source):
    """One inclusion of a file. Offsets count in `code`, and are mapped to `text` for messages.

    `code` has no line splices, has blanks for comments, and begins with an added line break, so
    that every directive follows one.
    """

    __slots__ = ("_renumbered", "_splices", "code", "group_ends", "search_index")

    def __init__(self, name: str, text: str, included_from: Location | None = None) -> None:
        text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        super().__init__(name, text, included_from)
        self._renumbered: list[tuple[int, str, int]] = []
        self._splices: list[tuple[int, int]] = []  # offsets, and what to add from there on
        self.search_index = -1  # the include path that had the file
        self.group_ends: dict[int, int] = {}  # of conditional groups that have been skipped
        self.code = _COMMENT_OR_LITERAL.sub(self._blank_comment, "\n" + _SPLICE.sub("", text))
        if "\0" in self.code:
            message = "the file has null characters; if it is UTF-16, save it as UTF-8"
            raise CompileError.at(Location(Source(name, "", included_from), 0), message)

    def _blank_comment(self, match: re.Match[str]) -> str:
        text = match[0]
        if text.startswith("/*") and not text[2:].endswith("*/"):
            raise CompileError.at(Location(self, match.start()), "unterminated /* comment")
        return " " * len(text) if text[0] == "/" else text

    def included_again(self, included_from: Location) -> SourceFile:
        """Shares `group_ends`, which makes an include guard cost nothing the next time."""
        again = SourceFile(self.name, "", included_from)
        again.text, again.code, again.group_ends = self.text, self.code, self.group_ends
        return again

    def tokens(self, start: int, end: int) -> list[Token]:
        return tokenize(self.code[start:end], self, start)

    def renumber(self, offset: int, line: int, name: str | None) -> None:
        """`#line`: the line after the one that ends at `offset` has this number."""
        shift = line - super().position(self._text_offset(offset))[1] - 1
        self._renumbered.append((offset, name or self.position(offset)[0], shift))

    def position(self, offset: int) -> tuple[str, int, int]:
        name, line, column = super().position(self._text_offset(offset))
        if index := bisect_right(self._renumbered, (offset,)):
            _, name, shift = self._renumbered[index - 1]
            line += shift
        return name, line, column

    def line_at(self, offset: int) -> str:
        return super().line_at(self._text_offset(offset))

    def _text_offset(self, offset: int) -> int:
        if not self._splices:
            self._splices.append((0, -1))
            for splice in _SPLICE.finditer(self.text):
                removed = self._splices[-1][1]
                self._splices.append((splice.start() - removed, removed + len(splice[0])))
        index = bisect_right(self._splices, (offset + 1,)) - 1
        return max(offset + self._splices[index][1], 0)


class Found(NamedTuple):
    path: str
    search_index: int


class Headers:
    """Finds and opens included files. Each is read once."""

    def __init__(self, settings: Settings) -> None:
        self._folders = settings.include_paths
        self._snapshot = dict(settings.snapshot)
        self._opened: dict[str, SourceFile] = {}
        self.seen: Included = {}

    def find(self, name: str, angled: bool, at: Location, after: int = -1) -> Found | None:
        """Search beside the including file, then the include paths that come after `after`."""
        folders = list(enumerate(self._folders))[after + 1 :]
        if os.path.isabs(name) or (not angled and after < 0):
            folders.insert(0, (-1, os.path.dirname(at.source.name)))
        for index, folder in folders:
            path = os.path.join(folder, name)
            if path not in self.seen:
                self.seen[path] = self._snapshot[path] if path in self._snapshot else read(path, at)
            if self.seen[path] is not None:
                return Found(path, index)
        return None

    def open(self, found: Found, at: Location) -> SourceFile:
        if found.path in self._opened:
            file = self._opened[found.path].included_again(at)
        else:
            text = (self.seen[found.path] or b"").decode(errors="surrogateescape")
            file = self._opened[found.path] = SourceFile(found.path, text, at)
        file.search_index = found.search_index
        return file
