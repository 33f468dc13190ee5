"""Chooses the top-level declarations to compile, from their tokens alone.

A large unit is mostly headers that its kernels never use. There, a function or an array is left
out unless something that stays mentions its name. The rest is compiled in order, so scopes mean
what they always do.
"""

from __future__ import annotations

from collections.abc import Iterator

from lanewise.opencl.parsing.cursor import closing_brace, spellings
from lanewise.opencl.tokens import BODY, IDENTIFIER, PRAGMA, Body, Token
from lanewise.opencl.vocabulary import KEYWORDS

LARGE_UNIT_CHARACTERS = 300_000  # in the bodies of its functions

_KERNEL = frozenset(("kernel", "__kernel"))
_ALWAYS_KEPT = _KERNEL | {"typedef"}
_MARKS = frozenset("( ) [ ] { ; , = #pragma".split())


def is_large(tokens: list[Token]) -> bool:
    return sum(token.length for token in tokens if isinstance(token, Body)) > LARGE_UNIT_CHARACTERS


def expanded(tokens: list[Token]) -> list[Token]:
    """The tokens, with those of each function's body in its place."""
    result: list[Token] = []
    for token in tokens:
        if isinstance(token, Body):
            result += token.expand()
        else:
            result.append(token)
    return result


def used(tokens: list[Token], keep_exports: bool) -> list[Token]:
    """The expanded tokens of the declarations that the unit needs."""
    *tokens, end = tokens
    texts = spellings(tokens)
    exports = keep_exports or _KERNEL.isdisjoint(texts)
    optional: dict[str, list[range]] = {}
    pending: list[range] = []
    for name, span in _declarations(tokens, texts):
        if name and not (exports and "static" not in texts[span.start : span.stop]):
            optional.setdefault(name, []).append(span)
        else:
            pending.append(span)
    kept: dict[int, list[Token]] = {}
    while pending:
        span = pending.pop()
        kept[span.start] = expanded(tokens[span.start : span.stop])
        for name in optional.keys() & [token.text for token in kept[span.start]]:
            pending += optional.pop(name)
    return [token for start in sorted(kept) for token in kept[start]] + [end]


def _declarations(tokens: list[Token], texts: list[str]) -> Iterator[tuple[str, range]]:
    """The span of each declaration, with its name if it declares one function or array only."""
    start = at = depth = 0
    name, is_simple, is_function = "", True, False
    while at < len(texts):
        text, ends = texts[at], False
        if text not in _MARKS:
            is_simple = is_simple and text not in _ALWAYS_KEPT
        elif text in "([":
            if depth == 0 and at > start:
                before = tokens[at - 1]
                if not name and before.kind == IDENTIFIER and before.text not in KEYWORDS:
                    name, is_function = before.text, text == "("
                elif before.text == ")":
                    is_simple = False  # the name was in parentheses
            depth += 1
        elif text in ")]":
            depth -= 1
        elif text == "{":
            ends = depth == 0 and (tokens[at].kind == BODY or is_function)
            is_simple = is_simple and bool(name)
            at = at if tokens[at].kind == BODY else closing_brace(texts, at)
        elif depth == 0:
            ends = text == ";" or (tokens[at].kind == PRAGMA and at == start)
            if text == "," or (text == "=" and (is_function or not name)):
                is_simple = is_function = False
        at += 1
        if ends:
            yield name if is_simple else "", range(start, at)
            start, name, is_simple, is_function = at, "", True, False
    yield "", range(start, len(texts))
