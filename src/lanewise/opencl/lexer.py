"""Cutting text into preprocessing tokens (C99 6.4). Comments and line splices are already gone."""

from __future__ import annotations

import re

from lanewise.diagnostics import CompileError, Source
from lanewise.opencl.tokens import CHARACTER, IDENTIFIER, NUMBER, STRAY, STRING, Token

# A literal that is not closed takes the rest of its line, which keeps every scan linear.
LITERAL = r""" "(?:[^"\\\n]++|\\[^\n])*+"? | '(?:[^'\\\n]++|\\[^\n])*+'? """

_TOKEN = re.compile(
    rf"""(\s*+) (
          [(),;\[\]{{}}~?]
        | [A-KM-Za-z_$] [0-9A-Za-z_$\w]*+
        | \.?[0-9] (?:[eEpP][+-]|[\w.])*+
        | L? (?:{LITERAL})
        | \w [\w$]*+
        | <<=? | >>=? | [-+*/%&|^!=<>]= | -> | \+\+ | -- | && | \|\| | \#\# | \.\.\.
        | %:%: | <[:%] | [:%]> | %:
        | .
    )""",
    re.VERBOSE,
)
_PUNCTUATORS = """
    [ ] ( ) { } . -> ++ -- & * + - ~ ! / % << >> < > <= >= == != ^ | && || ? : ; ...
    = *= /= %= += -= <<= >>= &= ^= |= , # ##
""".split()
_DIGRAPHS = {"<:": "[", ":>": "]", "<%": "{", "%>": "}", "%:": "#", "%:%:": "##"}
_PUNCTUATOR_KINDS = {text: text for text in _PUNCTUATORS} | _DIGRAPHS
_KINDS_BY_INITIAL = {
    **dict.fromkeys("ABCDEFGHIJKMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_$", IDENTIFIER),
    **dict.fromkeys("0123456789.", NUMBER),
}
_ESCAPES = dict(zip("abefnrtv", b"\a\b\x1b\f\n\r\t\v", strict=True))
_ESCAPE = r"(\\(?:[0-7]{1,3}|x[0-9a-fA-F]+|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.))"


def tokenize(text: str, source: Source, offset: int) -> list[Token]:
    """The tokens of a text that stands at `offset` in `source`."""
    tokens = []
    punctuator, by_initial = _PUNCTUATOR_KINDS.get, _KINDS_BY_INITIAL.get
    for space, word in _TOKEN.findall(text.rstrip()):
        offset += len(space)
        kind = punctuator(word) or by_initial(word[0]) or _rare_kind(word)
        tokens.append(Token(source, offset, kind, word, space))
        offset += len(word)
    return tokens


def _rare_kind(word: str) -> str:
    literal = word.removeprefix("L")
    if not literal.startswith(("'", '"')):
        return IDENTIFIER if word[0].isalpha() else STRAY
    quote, inside = literal[0], literal[1:-1]
    backslashes = len(inside) - len(inside.rstrip("\\"))
    if not literal[1:].endswith(quote) or backslashes % 2:
        return STRAY
    return STRING if quote == '"' else CHARACTER


def unescape(token: Token) -> bytes:
    """What a string literal or character constant holds, in UTF-8."""
    pieces = re.split(_ESCAPE, token.text.removeprefix("L")[1:-1])
    return b"".join(
        _escaped(piece[1:], token) if index % 2 else piece.encode(errors="surrogateescape")
        for index, piece in enumerate(pieces)
    )


def _escaped(escape: str, token: Token) -> bytes:
    letter = escape[0]
    if escape in ("x", "u", "U"):
        raise CompileError.at(token, f"\\{letter} is not followed by enough hex digits")
    if letter in "uU":
        point = int(escape[1:], 16)
        if point > 0x10FFFF or 0xD800 <= point <= 0xDFFF:
            raise CompileError.at(token, "invalid universal character")
        return chr(point).encode()
    if letter in "x01234567":
        value = int(escape[1:], 16) if letter == "x" else int(escape, 8)
        if value > 255:
            raise CompileError.at(token, "escape sequence out of range")
        return bytes([value])
    if letter in _ESCAPES:
        return bytes([_ESCAPES[letter]])
    return letter.encode(errors="surrogateescape")


def spell(tokens: list[Token]) -> str:
    """The text of some tokens, with one blank wherever they had white space between them."""
    return "".join(f" {token.text}" if token.space else token.text for token in tokens).lstrip()


def quoted(text: str) -> str:
    """A string literal that holds `text`."""
    return '"{}"'.format(text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n"))
