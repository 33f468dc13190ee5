"""One message about an input, and how it reads."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.diagnostics.locations import Location

EXCERPT_WIDTH = 200
MESSAGE_LENGTH = 2000


class Diagnostic:
    """An error, warning, remark or note. It keeps plain text only, so it outlives its source."""

    def __init__(
        self,
        severity: str,
        message: str,
        loc: Location | None = None,
        notes: Sequence[Diagnostic] = (),
    ) -> None:
        self.severity = severity
        self.message = _printable(_excerpt(message, 0, MESSAGE_LENGTH))
        line = loc.source.line_at(loc.offset) if loc else ""
        self.place(*(loc.position() if loc else ("", 0, 0)), line)
        self.notes = list(notes)
        if loc and severity != "note":
            self.notes[:0] = [Diagnostic("note", text, place) for text, place in loc.notes()]

    def place(self, file: str, line: int, column: int, text: str) -> Diagnostic:
        """Put it at a column of the line that reads `text`, where no `Location` is at hand."""
        self.file, self.line, self.column = file, line, column
        # Generated code has lines of any length; only the part around the place is kept.
        start = column - EXCERPT_WIDTH // 2 if column > EXCERPT_WIDTH else 0
        is_cut_off = start and len(text) < column - 1
        self.source_line = "" if is_cut_off else _printable(_excerpt(text, start, EXCERPT_WIDTH))
        self._caret = column - 1 - start
        return self

    def parts(self) -> list[tuple[str, str]]:
        """The text in pieces, each after its role: a severity, "place", "message" and so on."""
        place = f"{_printable(self.file)}:{self.line}:{self.column}: " if self.line else ""
        parts = [("place", place), (self.severity, f"{self.severity}: "), ("message", self.message)]
        if self.source_line:
            indent = "".join(c if c == "\t" else " " for c in self.source_line[: self._caret])
            parts += [("source", f"\n{self.source_line}\n{indent}"), ("caret", "^")]
        for note in self.notes:
            parts += [("source", "\n"), *note.parts()]
        return parts

    def __str__(self) -> str:
        return "".join(text for _, text in self.parts())

    def __repr__(self) -> str:
        return f"<Diagnostic {str(self).splitlines()[0]}>"


def _excerpt(text: str, start: int, width: int) -> str:
    """Dots take the place of the first characters, so that columns stay as they are."""
    head = f"...{text[start + 3 : start + width]}" if start else text[:width]
    return f"{head}..." if len(text) > start + width else head


def _printable(text: str) -> str:
    """An input cannot send escape codes to a terminal, nor bytes that are not UTF-8."""
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or c in "\t\n" else " " if c.isspace() else "?" for c in text
    )
