"""Source locations, messages and the errors that carry them."""

from lanewise.diagnostics.errors import CompileError, Error, KernelError, LaunchError
from lanewise.diagnostics.locations import Location, Source
from lanewise.diagnostics.messages import Diagnostic
from lanewise.diagnostics.report import Report

__all__ = [
    "CompileError",
    "Diagnostic",
    "Error",
    "KernelError",
    "LaunchError",
    "Location",
    "Report",
    "Source",
]
