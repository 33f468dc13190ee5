"""What surrounds every stretch of compiling."""

from __future__ import annotations

import gc
import os
from types import TracebackType

from lanewise.diagnostics import CompileError, Error, InternalError
from lanewise.diagnostics.version import VERSION

_pausers: set[Compiling] = set()


class Compiling:
    """Pauses the garbage collector, which would walk the growing IR again and again to no use,
    and turns a fault of the compiler into an error that says so."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __enter__(self) -> None:
        if gc.isenabled():
            _pausers.add(self)
            gc.disable()

    def __exit__(self, _: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if self in _pausers:
            gc.enable()
            _pausers.remove(self)
        if isinstance(error, MemoryError):
            raise CompileError.at(None, f"out of memory while compiling '{self._name}'") from None
        if trace and isinstance(error, Exception) and not isinstance(error, Error):
            raise internal_error(error, f"compiling '{self._name}'") from error


def _resume_in_child() -> None:
    """The thread that paused the collector does not exist there."""
    if _pausers:
        gc.enable()
        _pausers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_resume_in_child)


def internal_error(cause: Exception, activity: str) -> InternalError:
    import traceback

    frame = traceback.extract_tb(cause.__traceback__)[-1]
    place = os.path.join(*frame.filename.split(os.sep)[-2:])
    return InternalError(
        f"internal error while {activity}: {type(cause).__name__}: {cause}"
        f" ({place}:{frame.lineno})\n"
        f"This is a bug in lanewise {VERSION}. Please report it to the project with this"
        " message, the options, and the input (for OpenCL C, what `lanewise compile -E` prints)."
    )
