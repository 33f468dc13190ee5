"""Turning the text between directives into tokens, and setting function bodies aside.

In valid C, `name ( ... ) {` begins a function's body. Its end is found by counting braces in the
text, which is far quicker than making tokens, and most bodies in headers are never
used. Whenever macros could mislead that count, everything from there on is read in order.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from lanewise.opencl.lexer import LITERAL
from lanewise.opencl.preprocessor.directives import Directives, Span
from lanewise.opencl.tokens import IDENTIFIER, Body, Pragma, Token

_BODY_START = re.compile(rf"\)\s*+\{{ | {LITERAL}", re.VERBOSE)
_BRACE = re.compile(rf"\{{ | \}} | {LITERAL}", re.VERBOSE)
_NOT_FUNCTIONS = frozenset(
    """if else for while do switch case return sizeof vec_step __attribute__ __attribute _Alignas
    _Alignof __alignof__ __alignof __extension__ __real__ __imag__""".split()
)
_PARSER_PRAGMAS = "unroll", "nounroll", "OPENCL", "STDC", "clang loop", "clang fp", "pack"


class Stream:
    def __init__(
        self, directives: Directives, items: Iterable[Span | Pragma], defers_bodies: bool
    ) -> None:
        self._directives = directives
        self._items = iter(items)
        self._returned: list[Span | Pragma] = []
        self._defers_bodies = defers_bodies
        self._is_at_brace = False
        self._examined = 0  # tokens that came before an earlier brace

    def tokens(self) -> list[Token]:
        out: list[Token] = []
        while (run := self._next_run()) is not None:
            out += self._directives.expander.expand(run, self._next_run)
            if self._is_at_brace and self._ends_with_header(out) and (body := self._take_body()):
                out.append(body)
        return out

    def _next_item(self) -> Span | Pragma | None:
        return self._returned.pop() if self._returned else next(self._items, None)

    def _next_run(self) -> list[Token] | None:
        """The tokens up to the next directive, or to what may be a function's body."""
        item = self._next_item()
        self._is_at_brace = False
        if not isinstance(item, Span):
            return [item] if item else None
        file, start, end, time = item
        if self._defers_bodies and not self._directives.hides_structure:
            for match in _BODY_START.finditer(file.code, start, end):
                if match[0][0] == ")":
                    self._returned.append(Span(file, match.end() - 1, end, time))
                    self._is_at_brace = True
                    end = match.end() - 1
                    break
        tokens = file.tokens(start, end)
        expander = self._directives.expander
        expander.macros = self._directives.macros.at(time)
        if tokens:
            expander.spend(len(tokens), tokens[0])
        return tokens

    def _ends_with_header(self, tokens: list[Token]) -> bool:
        start, self._examined = self._examined, len(tokens)
        if not tokens or tokens[-1].kind != ")":
            return False
        depth = 0
        for index in range(len(tokens) - 1, start, -1):
            kind = tokens[index].kind
            depth += (kind == ")") - (kind == "(")
            if not depth:
                name = tokens[index - 1]
                return name.kind is IDENTIFIER and name.text not in _NOT_FUNCTIONS
        return False

    def _take_body(self) -> Body | None:
        taken: list[Span | Pragma] = []
        braces = parentheses = 0
        while item := self._next_item():
            if isinstance(item, Span):
                file, start, end, time = item
                braces, stop = _count_braces(item, braces)
                parentheses += file.code.count("(", start, stop) - file.code.count(")", start, stop)
                if stop < end:
                    self._returned.append(Span(file, stop, end, time))
                    item = Span(file, start, stop, time)
            taken.append(item)
            if not braces:
                break
        if braces or parentheses or self._directives.hides_structure:
            self._returned += reversed(taken)
            self._defers_bodies = False
            return None
        spans = [item for item in taken if isinstance(item, Span)]
        length = sum(span.end - span.start for span in spans)

        def expand() -> list[Token]:
            return for_parser(Stream(self._directives, taken, False).tokens())

        return Body(spans[0].file, spans[0].start, length, expand)


def _count_braces(span: Span, depth: int) -> tuple[int, int]:
    """The depth at the end of the span and that end, or zero and the place where it is reached."""
    for match in _BRACE.finditer(span.file.code, span.start, span.end):
        if match[0] == "{":
            depth += 1
        elif match[0] == "}":
            depth -= 1
            if not depth:
                return 0, match.end()
    return depth, span.end


def for_parser(tokens: list[Token]) -> list[Token]:
    """Without the pragmas that mean nothing here, which may stand anywhere."""
    return [token for token in tokens if type(token) is not Pragma or _is_known(token)]


def _is_known(pragma: Pragma) -> bool:
    words = [word.text for word in pragma.words[:2]]
    return words[0] in _PARSER_PRAGMAS or " ".join(words) in _PARSER_PRAGMAS
