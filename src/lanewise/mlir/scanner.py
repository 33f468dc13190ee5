"""Reads MLIR's tokens straight from the text, as the grammar asks for them.

There is no token list, because what a token is depends on where it stands: `4x8xf32` is three.
The position is always at the start of a token, past any spaces and comments.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from lanewise.diagnostics import CompileError, Source
from lanewise.ir.types import Type
from lanewise.targets.spaces import SpaceMap

T = TypeVar("T")

MAX_DEPTH = 500
MAX_EXPANSION = 1 << 20

_GAP = r"(?:\s++|//[^\n]*+)*+"
_QUOTED = r'"(?:[^"\\\n]|\\.)*+"'
_skip: Callable[[str, int], Any] = re.compile(_GAP).match  # which cannot fail


def token(pattern: str) -> Callable[[str, int], re.Match[str] | None]:
    """A matcher whose group 1 is the token, and whose end is the start of the next."""
    return re.compile(f"({pattern}){_GAP}", re.ASCII).match


WORD = token(r"[A-Za-z_][\w$.]*+")
STRING = token(_QUOTED)
INTEGER = token(r"-?\s*(?:0x[0-9a-fA-F]{1,4000}+|\d{1,4000}+)")
SYMBOL = token(rf"@(?:[A-Za-z_][\w$.]*+|{_QUOTED})")
ATTRIBUTE_NAME = token(r"#[\w$.]++")
_NESTING = re.compile(rf"{_QUOTED}|->|>=|[\"<>()\[\]{{}}]|[#!][\w$.]++(?!<)")
_ESCAPE = re.compile(rb"\\([0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPES = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}


def decode(data: bytes | str, name: str) -> Source:
    """A file's text. Bytes that are not UTF-8 keep their values in strings."""
    text = data if isinstance(data, str) else data.decode(errors="surrogateescape")
    if text.startswith("ML\udcefR"):
        raise CompileError.at(None, f"'{name}' is MLIR bytecode; only text is supported")
    if "\0" in text:
        raise CompileError.at(None, f"'{name}' is not MLIR text in UTF-8: it has a NUL byte")
    return Source(name, re.sub("\r\n?", "\n", text.removeprefix("\ufeff")))


class ParseError(Exception):
    """Cheap to make, since trying an older syntax follows one."""

    def __init__(self, offset: int, message: str) -> None:
        super().__init__(message)
        self.offset = offset
        self.message = message
        self.in_operation = False  # in one nested in the operation that is being tried


class Alias(NamedTuple):
    """`size` and `depth` are those of the text that it stands for."""

    value: Any
    size: int
    depth: int


class Scanner:
    def __init__(self, source: Source, spaces: SpaceMap, start: int = 0, end: int | None = None):
        self.source = source
        self.text = source.text[:end]
        self.spaces = spaces
        self.aliases: dict[str, Alias] = {}
        self.types: dict[str, Type] = {}
        self.pointees: list[Type] = []  # of the typed pointers in the current operation
        self.depth = self.deepest = self.expansion = 0
        self.pos = 0
        self.move_to(start)

    def move_to(self, offset: int) -> None:
        self.pos = _skip(self.text, offset).end()

    def at(self, text: str) -> bool:
        return self.text.startswith(text, self.pos)

    def accept(self, punctuation: str) -> bool:
        if self.text.startswith(punctuation, self.pos):
            self.pos = _skip(self.text, self.pos + len(punctuation)).end()
            return True
        return False

    def expect(self, punctuation: str) -> None:
        if not self.accept(punctuation):
            raise self.expected(f"'{punctuation}'")

    def take(self, matcher: Callable[[str, int], re.Match[str] | None]) -> str:
        """The token, if it is of this kind; otherwise nothing."""
        found = matcher(self.text, self.pos)
        if found is None:
            return ""
        self.pos = found.end()
        return found[1]

    def peek_word(self) -> str:
        found = WORD(self.text, self.pos)
        return found[1] if found else ""

    def accept_word(self, word: str) -> bool:
        return self.at(word) and self.peek_word() == word and self.accept(word)

    def expect_word(self, word: str) -> None:
        if not self.accept_word(word):
            raise self.expected(f"'{word}'")

    def integer(self) -> int:
        text = self.take(INTEGER)
        if not text:
            raise self.expected("integer value")
        return int("".join(text.split()), 16 if "x" in text else 10)

    def string(self) -> str:
        """Bytes that are not UTF-8 become surrogates, as in file names."""
        start = self.pos
        text = self.take(STRING)
        if not text:
            raise self.expected("string")
        return self._unquote(text, start)

    def symbol(self) -> str:
        start = self.pos
        text = self.take(SYMBOL)[1:]
        if not text:
            raise self.expected("valid '@'-identifier for symbol name")
        return self._unquote(text, start) if text[0] == '"' else text

    def _unquote(self, text: str, start: int) -> str:
        def unescape(found: re.Match[bytes]) -> bytes:
            if len(found[1]) == 2:
                return bytes.fromhex(found[1].decode())
            if found[1] not in _ESCAPES:
                raise ParseError(start, "unknown escape in string literal")
            return _ESCAPES[found[1]]

        data = text[1:-1].encode(errors="surrogateescape")
        return _ESCAPE.sub(unescape, data).decode(errors="surrogateescape")

    def separated(self, item: Callable[[], T]) -> list[T]:
        items = [item()]
        while self.accept(","):
            items.append(item())
        return items

    def enclosed(self, brackets: str, item: Callable[[], T]) -> list[T]:
        """A list, perhaps empty, between two brackets."""
        self.expect(brackets[0])
        if self.accept(brackets[1]):
            return []
        self.enter()
        items = self.separated(item)
        self.depth -= 1
        self.expect(brackets[1])
        return items

    def balanced(self, expand: Callable[[Any], str] | None = None) -> str:
        """The text from an opening bracket to its partner, with aliases spelled by `expand`."""
        pieces, copied, depth = [], self.pos, 0
        for found in _NESTING.finditer(self.text, self.pos):
            mark = found[0]
            if mark == '"':
                raise ParseError(found.start(), "unterminated string")
            if expand and mark in self.aliases:
                pieces += [self.text[copied : found.start()], expand(self.use_alias(mark))]
                copied = found.end()
            depth += (mark in ("<", "(", "[", "{")) - (mark in (">", ")", "]", "}"))
            if depth <= 0:
                self.move_to(found.end())
                return re.sub(r"\s*\n\s*", " ", "".join([*pieces, self.text[copied : found.end()]]))
        raise self.error("unbalanced brackets")

    def use_alias(self, name: str) -> Any:
        alias = self.aliases[name]
        self.expansion += alias.size
        self.enter(alias.depth)
        self.depth -= alias.depth
        return alias.value

    def enter(self, levels: int = 1) -> None:
        """Go deeper. The caller takes the levels off `depth` again."""
        self.depth += levels
        if self.depth > self.deepest:
            if self.depth > MAX_DEPTH:
                raise self.error(f"nested more than {MAX_DEPTH} levels deep")
            self.deepest = self.depth

    def error(self, message: str) -> ParseError:
        return ParseError(self.pos, message)

    def expected(self, what: str) -> ParseError:
        """What is missing at the end of a line is reported there, not on the next."""
        start = self.text.rfind("\n", 0, self.pos) + 1
        offset = self.pos
        while start and not self.text[start:offset].strip():
            end, start = start - 1, self.text.rfind("\n", 0, start - 1) + 1
            offset = start + len(self.text[start:end].partition("//")[0].rstrip())
        return ParseError(offset, f"expected {what}")
