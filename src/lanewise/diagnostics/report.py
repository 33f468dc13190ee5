"""Collecting the messages of one compilation, under clang's warning flags."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn

from lanewise.diagnostics.errors import CompileError
from lanewise.diagnostics.locations import Location
from lanewise.diagnostics.messages import Diagnostic

MAX_ERRORS = 20
MAX_WARNINGS = 200


class Report:
    """`flags` are -w, -Werror, -Werror=NAME, -Wno-error=NAME, -WNAME and -Wno-NAME."""

    def __init__(self, flags: Sequence[str] = ()) -> None:
        self.diagnostics: list[Diagnostic] = []
        self.errors = 0
        self._silent = "-w" in flags
        self._switches = {
            flag.removeprefix("-W").removeprefix("no-"): not flag.startswith("-Wno-")
            for flag in flags
        }

    def error(self, loc: Location | None, message: str, notes: Sequence[Diagnostic] = ()) -> None:
        """Record an error and go on, unless there are too many."""
        self.diagnostics.append(Diagnostic("error", message, loc, notes))
        self.errors += 1
        if self.errors == MAX_ERRORS:
            self.fatal(None, "too many errors, stopping now")

    def fatal(self, loc: Location | None, message: str) -> NoReturn:
        raise CompileError([*self.diagnostics, Diagnostic("error", message, loc)])

    def warning(
        self, loc: Location | None, message: str, name: str, notes: Sequence[Diagnostic] = ()
    ) -> None:
        """`name` is clang's for this kind of warning, such as "macro-redefined"."""
        switches = self._switches
        if self._silent or not switches.get(name, switches.get("everything", True)):
            return
        message = f"{message} [-W{name}]"
        if switches.get(f"error={name}", switches.get("error", False)):
            self.error(loc, message, notes)
        elif len(self.diagnostics) < MAX_WARNINGS:
            self.diagnostics.append(Diagnostic("warning", message, loc, notes))

    def check(self) -> None:
        """Raise everything recorded, if any of it is an error."""
        if self.errors:
            raise CompileError(self.diagnostics)
