"""Showing diagnostics on standard error: as text, in colour, or as JSON."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from lanewise.diagnostics import (
    CompileError,
    Diagnostic,
    Error,
    InternalError,
    KernelError,
    LaunchError,
    OptionError,
)

_CLANG_COLORS = {
    **dict.fromkeys(("-fcolor-diagnostics", "-fdiagnostics-color"), "always"),
    **dict.fromkeys(("-fno-color-diagnostics", "-fno-diagnostics-color"), "never"),
    **{f"-fdiagnostics-color={when}": when for when in ("auto", "always", "never")},
}
_STYLES = {
    "error": "bold red",
    "warning": "bold magenta",
    "remark": "bold blue",
    "note": "bold cyan",
    "place": "bold",
    "message": "bold",
    "caret": "bold green",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("messages").add_argument
    add(
        "--diagnostics-format",
        "-fdiagnostics-format",
        choices=["text", "json"],
        default="text",
        help="json: one object a line",
    )
    add(
        "--color",
        choices=["auto", "always", "never"],
        default="auto",
        help="auto: on a terminal, unless NO_COLOR is set",
    )
    for flag, color in _CLANG_COLORS.items():
        add(flag, dest="color", action="store_const", const=color, help=argparse.SUPPRESS)


def diagnostics_of(error: Error) -> list[Diagnostic]:
    if isinstance(error, CompileError):
        return error.diagnostics
    if isinstance(error, KernelError):
        return [error.diagnostic]
    if isinstance(error, InternalError) and sys.flags.dev_mode:
        raise error  # under `python -X dev`, for its traceback
    return [Diagnostic("error", str(error))]


def status_of(error: Error) -> int:
    """2 for a wrong call, and 1 for a wrong input or a fault."""
    return 2 if isinstance(error, OptionError | LaunchError) else 1


class Style(NamedTuple):
    format: str = "text"
    color: str = "auto"

    def show(self, diagnostics: Sequence[Diagnostic]) -> None:
        for diagnostic in diagnostics:
            if self.format == "json":
                import json

                print(json.dumps(_as_json(diagnostic)), file=sys.stderr)
            elif self.color == "always" or (self.color == "auto" and _terminal_wants_color()):
                _show_in_color(diagnostic)
            else:
                print(diagnostic, file=sys.stderr)


def _terminal_wants_color() -> bool:
    is_refused = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return sys.stderr.isatty() and not is_refused


def _show_in_color(diagnostic: Diagnostic) -> None:
    from rich.console import Console
    from rich.text import Text

    console = Console(stderr=True, force_terminal=True, no_color=False, color_system="standard")
    parts = [(text, _STYLES.get(role, "")) for role, text in diagnostic.parts()]
    console.print(Text.assemble(*parts), soft_wrap=True)


def _as_json(diagnostic: Diagnostic) -> dict[str, Any]:
    return {
        "severity": diagnostic.severity,
        "message": diagnostic.message,
        "file": diagnostic.file or None,
        "line": diagnostic.line or None,
        "column": diagnostic.column or None,
        "notes": [_as_json(note) for note in diagnostic.notes],
    }
