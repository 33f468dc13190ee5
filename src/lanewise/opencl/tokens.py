"""Tokens, as the preprocessor hands them to the parser.

A token's `kind` is one of the constants below or, for a punctuator, its plain spelling ("[" for
both `[` and `<:`). Keywords are identifiers. One token can stand at several places in a list,
so nothing may change a token.
"""

from __future__ import annotations

from collections.abc import Callable

from lanewise.diagnostics import Location, Source

IDENTIFIER = "identifier"
NUMBER = "number"  # a preprocessing number, which need not be a valid constant
CHARACTER = "character"  # `text` has the prefix, the quotes and the escapes
STRING = "string"  # likewise; neighbours are not joined
STRAY = "stray"  # a character that begins no token, such as `@` or a lone quote
PRAGMA = "pragma"
BODY = "body"
END = "end"

MACRO_NOTES = 6


class Token(Location):
    """`space` is the white space before it."""

    __slots__ = ("kind", "space", "text")

    def __init__(self, source: Source, offset: int, kind: str, text: str, space: str = "") -> None:
        self.source = source
        self.offset = offset
        self.kind = kind
        self.text = text
        self.space = space

    def __repr__(self) -> str:
        return f"<Token {self.text!r}>"


class Expanded(Token):
    """A copy of `spelling`, from a macro's definition, placed where `call` names the macro."""

    __slots__ = ("call", "spelling")

    def __init__(self, spelling: Token, call: Token) -> None:
        self.source = call.source
        self.offset = call.offset
        self.kind = spelling.kind
        self.text = spelling.text
        self.space = spelling.space
        self.spelling = spelling
        self.call = call

    def notes(self) -> list[tuple[str, Location]]:
        macros: list[tuple[str, Location]] = []
        token: Token = self
        while isinstance(token, Expanded):
            macros.append((f"expanded from macro '{token.call.text}'", token.spelling))
            token = token.call
        del macros[MACRO_NOTES // 2 : -MACRO_NOTES // 2]
        return [*reversed(macros), *super().notes()]


class Pragma(Token):
    """A `#pragma` or `_Pragma`. `words` are the tokens after `pragma`; there is at least one."""

    __slots__ = ("words",)

    def __init__(self, at: Location, words: list[Token]) -> None:
        super().__init__(at.source, at.offset, PRAGMA, "#pragma")
        self.words = words


class Body(Token):
    """A function's body, not yet cut into tokens, since most are never used.

    `expand()` gives its tokens from `{` to `}`, with the macros of its place in the text.
    `length` is the number of characters that it has there.
    """

    __slots__ = ("expand", "length")

    def __init__(
        self, source: Source, offset: int, length: int, expand: Callable[[], list[Token]]
    ) -> None:
        super().__init__(source, offset, BODY, "{")
        self.length = length
        self.expand = expand
