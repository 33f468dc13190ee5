"""Takes lines of LLVM's normal form apart."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from lanewise.diagnostics import CompileError, Location

MAX_NESTING = 100

_ESCAPES = {ord(c): f"\\{ord(c):02X}" for c in " ,;:=!#%@()[]{}<>"}
_OPENERS, _CLOSERS = "([{<", ")]}>"
_NO_OPENERS, _NO_CLOSERS = (dict.fromkeys(map(ord, marks)) for marks in (_OPENERS, _CLOSERS))
_may_nest_commas = re.compile(r"[(\[{<][^)\]}>,(\[{<]*[,(\[{<]").search
_marks = re.compile(r"[ ()\[\]{}<>]").finditer
_plain_word = re.compile(r"(?:ptr addrspace\(\d+\)|<\d+ x \w+>|[^ (\[{<]*)(?![^ ])").match


class Unsupported(Exception):
    """Valid LLVM IR that has no counterpart here. Whoever knows the place reports it."""


@contextmanager
def located(loc: Location | None) -> Iterator[None]:
    try:
        yield
    except Unsupported as error:
        raise CompileError.at(loc, str(error)) from None


class Nesting:
    """Counts how deep a recursive reader is."""

    def __init__(self) -> None:
        self.depth = 0

    def __enter__(self) -> None:
        if self.depth == MAX_NESTING:
            raise Unsupported(f"types and constants may nest only {MAX_NESTING} deep")
        self.depth += 1

    def __exit__(self, *exception: object) -> None:
        self.depth -= 1


def defuse_strings(text: str) -> str:
    """Escape punctuation within quotes, so that none of it can be taken for syntax."""
    return re.sub(r'"[^"\n]*"', lambda match: match[0].translate(_ESCAPES), text)


def unescape(text: str) -> bytes:
    """The content of a quoted string."""
    return re.sub(
        rb"\\(\\|[0-9A-F]{2})",
        lambda match: b"\\" if match[1] == b"\\" else bytes([int(match[1], 16)]),
        text[1:-1].encode(),
    )


def name_of(text: str) -> str:
    """What an identifier or a metadata string stands for, without its sigil."""
    return unescape(text[1:]).decode(errors="replace") if text[1:2] == '"' else text[1:]


def split(text: str) -> list[str]:
    """The items of a list, whose commas are outside all brackets."""
    pieces = text.split(", ") if text else []
    if len(pieces) < 2 or not _may_nest_commas(text):
        return pieces
    items, start, depth = [], 0, 0
    for end, piece in enumerate(pieces, 1):
        depth += len(piece.translate(_NO_CLOSERS)) - len(piece.translate(_NO_OPENERS))
        if not depth:
            items.append(", ".join(pieces[start:end]))
            start = end
    return items


def take(text: str) -> tuple[str, str]:
    """The first word and the rest. A type is one word, and so is all within brackets."""
    if plain := _plain_word(text):
        return plain[0], text[plain.end() + 1 :]
    depth = 0
    for mark in _marks(text):
        if mark[0] != " ":
            depth += 1 if mark[0] in _OPENERS else -1
        elif not depth:
            return text[: mark.start()], text[mark.end() :]
    return text, ""


def words(text: str) -> list[str]:
    found = []
    while text:
        word, text = take(text)
        found.append(word)
    return found


def inside(text: str) -> str:
    """What stands between the first opening parenthesis and the end."""
    return text[text.index("(") + 1 : -1]


def result_type(text: str) -> str:
    """The type among the words that stand before the name of a function."""
    return [word for word in words(text) if not word.startswith(("(", "addrspace("))][-1]
