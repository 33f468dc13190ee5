"""Compares diagnostics with a text's `expected-error @+1 {{...}}` comments, as lit tests do."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from lanewise.diagnostics import Diagnostic, Location, Source

_COMMENT = re.compile(
    r"expected-(error|warning|remark|note)(-re)? *"
    r"(?:@ *([+-]\d{1,9}|above|below|unknown))? *\{\{(.*)\}\}"
)


class _Expectation(NamedTuple):
    severity: str
    line: int | None
    text: str
    pattern: str
    loc: Location

    def matches(self, diagnostic: Diagnostic) -> bool:
        placed = self.severity == diagnostic.severity and self.line in (None, diagnostic.line)
        try:
            return placed and re.search(self.pattern, diagnostic.message) is not None
        except re.error:
            return False


def _expectations(source: Source, start: int, end: int) -> list[_Expectation]:
    comments = {
        source.position(found.start())[1]: found
        for found in _COMMENT.finditer(source.text, start, end)
    }
    expectations = []
    for line, found in comments.items():
        severity, has_patterns, where, text = found.groups()
        if step := {"above": -1, "below": 1}.get(where):
            while line in comments:
                line += step
        elif where and where != "unknown":
            line += int(where)
        pieces = re.split(r"\{\{(.*?)\}\}", text) if has_patterns else [text]
        pattern = "".join(piece if i % 2 else re.escape(piece) for i, piece in enumerate(pieces))
        loc = Location(source, found.start())
        if severity != "note":  # the messages here have none
            expectations.append(
                _Expectation(severity, None if where == "unknown" else line, text, pattern, loc)
            )
    return expectations


def unmet(source: Source, start: int, end: int, given: Sequence[Diagnostic]) -> list[Diagnostic]:
    """An error for each diagnostic that is not expected, and each expected one that is missing."""
    expectations = _expectations(source, start, end)
    errors = []
    for diagnostic in given:
        if not any(expected.matches(diagnostic) for expected in expectations):
            diagnostic.message = f"unexpected {diagnostic.severity}: {diagnostic.message}"
            diagnostic.severity = "error"
            errors.append(diagnostic)
    for expected in expectations:
        if not any(map(expected.matches, given)):
            message = f'expected {expected.severity} "{expected.text}" was not produced'
            errors.append(Diagnostic("error", message, expected.loc))
    return errors
