"""What a unit's includes found on the disk, which the cache checks without preprocessing."""

from __future__ import annotations

import os

from lanewise.diagnostics import CompileError, Location

Included = dict[str, bytes | None]
"""Every path that an `#include` tried, with its content, or None where there was no file."""


def read(path: str, at: Location | None = None) -> bytes | None:
    """A file's content, or None if the path names no ordinary file."""
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise CompileError.at(at, f"cannot read '{path}': {error.strerror}") from None
