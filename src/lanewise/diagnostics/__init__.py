"""Source locations, messages and the errors that carry them."""

from lanewise.diagnostics.errors import (
    CompileError,
    CompileWarning,
    Error,
    InternalError,
    KernelError,
    LaunchError,
    OptionError,
)
from lanewise.diagnostics.locations import Location, Source
from lanewise.diagnostics.messages import Diagnostic
from lanewise.diagnostics.report import Report

__all__ = [
    "CompileError",
    "CompileWarning",
    "Diagnostic",
    "Error",
    "InternalError",
    "KernelError",
    "LaunchError",
    "Location",
    "OptionError",
    "Report",
    "Source",
]
