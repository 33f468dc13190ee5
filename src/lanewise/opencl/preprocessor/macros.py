"""Macro definitions, and the table that remembers what each name meant at each time."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lanewise.diagnostics import CompileError, Location
from lanewise.opencl.lexer import spell
from lanewise.opencl.preprocessor.sources import SourceFile
from lanewise.opencl.tokens import IDENTIFIER, Token

# What a piece of a replacement list stands for.
TEXT = "text"
ARGUMENT = "argument"  # after its own macros are expanded
RAW_ARGUMENT = "raw argument"  # as written, since it is an operand of # or ##
AFTER_COMMA = "after comma"  # GNU's `, ## __VA_ARGS__`
OPTIONAL = "optional"  # __VA_OPT__(inner)

_HEAD = re.compile(r"\s*+(?!\d)([\w$]++)(\([^)]*+\)?)?")


class Piece(NamedTuple):
    action: str
    token: Token
    parameter: int = 0
    pasted: bool = False  # to the piece before it
    stringified: bool = False
    inner: Sequence[Piece] = ()


class Macro:
    """The definition that follows `#define`. Its replacement list is read when first needed."""

    __slots__ = ("_end", "_pieces", "_start", "is_variadic", "loc", "name", "parameters")

    def __init__(self, file: SourceFile, start: int, end: int) -> None:
        head = _HEAD.match(file.code, start, end)
        if not head:
            raise CompileError.at(Location(file, start), "macro name must be an identifier")
        self.name = head[1]
        self.loc = Location(file, head.start(1))
        self.is_variadic = False
        self.parameters: dict[str, int] | None = None
        if head[2]:
            self._read_parameters(file.tokens(*head.span(2)))
        self._start, self._end = head.end(), end
        self._pieces: list[Piece] | None = None

    def _read_parameters(self, tokens: list[Token]) -> None:
        """( name, name, ... ), where GNU C also allows `name...`."""
        if tokens[-1].kind != ")":
            raise CompileError.at(tokens[-1], "missing ')' in macro parameter list")
        words = tokens[1:-1]
        self.is_variadic = bool(words) and words[-1].kind == "..."
        if self.is_variadic:
            dots = words.pop()
            if len(words) % 2 == 0:
                words.append(Token(dots.source, dots.offset, IDENTIFIER, "__VA_ARGS__"))
        self.parameters = {}
        for index, word in enumerate(words):
            if word.kind != ("," if index % 2 else IDENTIFIER) or words[-1].kind == ",":
                raise CompileError.at(word, "invalid macro parameter list")
            if word.text in self.parameters:
                raise CompileError.at(word, f"duplicate macro parameter name '{word.text}'")
            if word.kind is IDENTIFIER:
                self.parameters[word.text] = index // 2

    def tokens(self) -> list[Token]:
        assert isinstance(self.loc.source, SourceFile)
        return self.loc.source.tokens(self._start, self._end)

    def pieces(self) -> list[Piece]:
        if self._pieces is None:
            self._pieces = self._read_pieces(self.tokens(), self.is_variadic)
        return self._pieces

    def _read_pieces(self, tokens: list[Token], allows_optional: bool) -> list[Piece]:
        if tokens and "##" in (tokens[0].kind, tokens[-1].kind):
            raise CompileError.at(self.loc, "'##' cannot appear at either end of a macro")
        parameters = self.parameters or {}
        pieces: list[Piece] = []
        rest = tokens[::-1]
        while rest:
            pasted = rest[-1].kind == "##"
            while rest[-1].kind == "##":
                rest.pop()
            token = operand = rest.pop()
            stringified = token.kind == "#" and self.parameters is not None
            if stringified and rest:
                operand = rest.pop()
            index = parameters.get(operand.text, -1)
            if allows_optional and operand.text == "__VA_OPT__":
                inner = self._read_pieces(_parenthesized(rest, operand), False)
                last = len(parameters) - 1
                pieces.append(Piece(OPTIONAL, token, last, pasted, stringified, inner))
            elif index < 0:
                if stringified:
                    raise CompileError.at(token, "'#' is not followed by a macro parameter")
                pieces.append(Piece(TEXT, token, 0, pasted))
            elif pasted and self._is_rest(index) and pieces[-1].token.kind == ",":
                pieces.append(Piece(AFTER_COMMA, token, index, False, stringified))
            else:
                is_raw = pasted or stringified or (rest and rest[-1].kind == "##")
                action = RAW_ARGUMENT if is_raw else ARGUMENT
                pieces.append(Piece(action, token, index, pasted, stringified))
        return pieces

    def _is_rest(self, index: int) -> bool:
        return self.is_variadic and index == len(self.parameters or ()) - 1

    def is_same(self, other: Macro) -> bool:
        return self.parameters == other.parameters and spell(self.tokens()) == spell(other.tokens())


def _parenthesized(rest: list[Token], keyword: Token) -> list[Token]:
    """Take `( ... )` off a reversed list, and return what is inside."""
    taken: list[Token] = []
    depth = 0
    while rest and (taken or rest[-1].kind == "("):
        taken.append(rest.pop())
        depth += (taken[-1].kind == "(") - (taken[-1].kind == ")")
        if not depth:
            return taken[1:-1]
    raise CompileError.at(keyword, f"expected '(...)' after '{keyword.text}'")


class Macros(dict[str, Macro | None]):
    """Index it with any name. What it does not have, it asks `look_up` once."""

    def __init__(self, look_up: Callable[[str], Macro | None]) -> None:
        self._look_up = look_up

    def __missing__(self, name: str) -> Macro | None:
        found = self[name] = self._look_up(name)
        return found


class MacroTable:
    """`time` counts the changes, so that text can be expanded later as it would have been."""

    def __init__(self, predefined: Callable[[str], Macro | None]) -> None:
        self._predefined = predefined
        self._history: dict[str, list[tuple[int, Macro | None]]] = {}
        self.time = 0
        self.now = Macros(predefined)
        self._past = -1, self.now

    def set(self, name: str, macro: Macro | None) -> None:
        self._history.setdefault(name, []).append((self.time, macro))
        self.now[name] = macro
        self.time += 1

    def own(self, name: str) -> Macro | None:
        """The present definition, unless it is predefined."""
        return self._history[name][-1][1] if name in self._history else None

    def at(self, time: int) -> Macros:
        if time == self.time:
            return self.now
        if time != self._past[0]:
            self._past = time, Macros(lambda name: self._meaning(name, time))
        return self._past[1]

    def _meaning(self, name: str, time: int) -> Macro | None:
        changes = self._history.get(name)
        earlier = bisect_left(changes, (time,)) if changes else 0
        return changes[earlier - 1][1] if changes and earlier else self._predefined(name)
