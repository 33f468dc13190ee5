"""A position in a list of tokens, and the ways to move it."""

from __future__ import annotations

import sys
from typing import NoReturn

from lanewise.diagnostics import Location
from lanewise.opencl.semantics.emitter import Emitter
from lanewise.opencl.tokens import END, IDENTIFIER, STRAY, Expanded, Token
from lanewise.opencl.vocabulary import KEYWORDS, MAX_NESTING

_DIGRAPHS = {"<:": "[", ":>": "]", "<%": "{", "%>": "}"}
_OPENERS, _CLOSERS = frozenset("([{"), frozenset(")]}")

# Python's usual recursion limit has room for this depth. Only deeper input makes it rise, which
# is safe because calls from Python to Python take no C stack.
SHALLOW = 24
_FRAMES_PER_LEVEL = 24


def spellings(tokens: list[Token]) -> list[str]:
    texts = [token.text for token in tokens]
    if not _DIGRAPHS.keys().isdisjoint(texts):
        texts = [_DIGRAPHS.get(text, text) for text in texts]
    return texts


def closing_brace(texts: list[str], at: int) -> int:
    """The index of the `}` that matches the `{` at `at`, or else of the last token."""
    depth = 0
    while True:
        try:
            close = texts.index("}", at)
        except ValueError:
            return len(texts) - 1
        depth += texts[at:close].count("{") - 1
        if depth <= 0:
            return close
        at = close + 1


class Cursor:
    """Hot paths read `texts[at]` themselves. The last token is END, and is never passed."""

    def __init__(self, tokens: list[Token], out: Emitter) -> None:
        self.tokens = tokens
        self.texts = spellings(tokens)
        self.at = 0
        self.depth = 0
        self.out = out

    @property
    def token(self) -> Token:
        return self.tokens[self.at]

    @property
    def at_end(self) -> bool:
        return self.tokens[self.at].kind == END

    def peek(self, ahead: int) -> str:
        at = self.at + ahead
        return self.texts[at] if at < len(self.texts) else ""

    def take(self) -> Token:
        """Pass a token, and make it the place of the next operations and messages."""
        self.out.loc = token = self.tokens[self.at]
        self.at += 1
        return token

    def accept(self, text: str) -> bool:
        if self.texts[self.at] == text:
            self.at += 1
            return True
        return False

    def expect(self, text: str) -> None:
        if self.texts[self.at] != text:
            self.expected(f"'{text}'")
        self.at += 1

    def expected(self, what: str) -> NoReturn:
        token = self.token
        if token.kind != STRAY:
            self.out.fail(f"expected {what}", token)
        if token.text[0] in "'\"":
            self.out.fail(f"missing terminating {token.text[0]} character", token)
        self.out.fail(f"unexpected character {token.text!a}", token)

    def semicolon(self, after: str) -> None:
        """One that is missing at the end of a line is reported, and then taken as read."""
        if self.texts[self.at] == ";":
            self.at += 1
            return
        last, token = self.tokens[self.at - 1], self.token
        if token.kind == STRAY:
            self.expected("';'")
        width = 0 if isinstance(last, Expanded) else len(last.text)
        end = Location(last.source, last.offset + width)
        ends_line = token.text == "}" or token.position()[:2] != last.position()[:2]
        (self.out.error if ends_line else self.out.fail)(f"expected ';' after {after}", end)

    def at_name(self) -> bool:
        return self.tokens[self.at].kind == IDENTIFIER and self.texts[self.at] not in KEYWORDS

    def name(self) -> Token:
        if not self.at_name():
            self.expected("identifier")
        return self.take()

    def descend(self) -> None:
        """Enter a construct that can nest. The caller lowers `depth` again."""
        self.depth += 1
        if self.depth > SHALLOW:
            self.make_room()

    def make_room(self) -> None:
        if self.depth > MAX_NESTING:
            self.out.report.fatal(self.token, f"nesting is deeper than {MAX_NESTING} levels")
        needed = 1000 + self.depth * _FRAMES_PER_LEVEL
        if sys.getrecursionlimit() < needed:
            sys.setrecursionlimit(1000 + MAX_NESTING * _FRAMES_PER_LEVEL)

    def skip_to_closer(self) -> None:
        """Move to the bracket that closes the one that is open here, or to the end."""
        texts, at, depth, last = self.texts, self.at, 0, len(self.texts) - 1
        while at < last:
            if texts[at] in _OPENERS:
                depth += 1
            elif texts[at] in _CLOSERS:
                if depth == 0:
                    break
                depth -= 1
            at += 1
        self.at = at

    def skip_statement(self, start: int) -> None:
        """After an error, move past the statement or declaration that began at `start`."""
        texts, at, last = self.texts, start, len(self.texts) - 1
        reached, in_header = self.at, texts[start] == "for"
        while at < last and (texts[at] != "}" or at == start):
            text = texts[at]
            if text == "{":
                is_body = at == start or texts[at - 1] in (")", "else")
                at, in_header = min(closing_brace(texts, at) + 1, last), False
                if is_body and at > reached and texts[at] not in ("else", ";", ",", ")"):
                    break
            else:
                at += 1
                ends = text == "}" or (text == ";" and not in_header and texts[at] != "else")
                if ends and at > reached:
                    break
                in_header = in_header and not (text == ")" and at > reached)
        self.at = at
