"""One message about an input, and how it reads."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.diagnostics.locations import Location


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
        self.message = message
        self.file, self.line, self.column = loc.position() if loc else ("", 0, 0)
        self.source_line = loc.source.line_at(loc.offset) if loc else ""
        self.notes = list(notes)
        if loc and severity != "note":
            self.notes[:0] = [Diagnostic("note", text, place) for text, place in loc.notes()]

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}: " if self.line else ""
        lines = [f"{place}{self.severity}: {self.message}"]
        if self.source_line:
            indent = "".join(c if c == "\t" else " " for c in self.source_line[: self.column - 1])
            lines += [self.source_line, f"{indent}^"]
        return "\n".join([*lines, *map(str, self.notes)])

    def __repr__(self) -> str:
        return f"<Diagnostic {str(self).splitlines()[0]}>"
