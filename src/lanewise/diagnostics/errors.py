"""The exceptions that lanewise raises."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.diagnostics.locations import Location
from lanewise.diagnostics.messages import Diagnostic

_MOST_LISTED = 10


class Error(Exception):
    """The base of every error that lanewise raises."""


class CompileError(Error):
    """The input was refused; `diagnostics` says where and why."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = list(diagnostics)

    @classmethod
    def at(cls, loc: Location | None, message: str) -> CompileError:
        return cls([Diagnostic("error", message, loc)])

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class OptionError(CompileError):
    """The options are wrong, whatever the input."""

    @classmethod
    def choice(cls, what: str, given: str, known: Sequence[str]) -> CompileError:
        from difflib import get_close_matches

        if len(known) <= _MOST_LISTED:
            return cls.at(None, f"unknown {what} '{given}'; choose from {', '.join(known)}")
        hints = [f"; did you mean '{name}'?" for name in get_close_matches(given, known, 1)]
        return cls.at(None, f"unknown {what} '{given}'{''.join(hints)}")


class InternalError(Error):
    """A bug in lanewise. The message says how to report it."""


class CompileWarning(UserWarning):
    """The category under which a program's warnings reach Python's `warnings`."""


class LaunchError(Error):
    """A launch has bad sizes or arguments. Nothing ran."""


class KernelError(Error):
    """A kernel faulted while it ran."""

    def __init__(
        self,
        message: str | Diagnostic,
        kernel: str = "",
        line: int = 0,
        work_item: tuple[int, ...] = (),
    ) -> None:
        super().__init__(str(message))
        self.diagnostic = Diagnostic("error", message) if isinstance(message, str) else message
        self.kernel = kernel
        self.line = line
        self.work_item = work_item
