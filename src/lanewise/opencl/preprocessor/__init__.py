"""The C99 preprocessor, with the extensions of clang that OpenCL C programs use.

`directives` walks the files and hands on the text between directives. `stream` cuts that text
into tokens, and `expansion` replaces their macros.
"""

from __future__ import annotations

from typing import NamedTuple

from lanewise.diagnostics import CompileError, Report, Source
from lanewise.opencl.included import Included
from lanewise.opencl.preprocessor.directives import Directives
from lanewise.opencl.preprocessor.operators import operators
from lanewise.opencl.preprocessor.sources import SourceFile
from lanewise.opencl.preprocessor.stream import Stream, for_parser
from lanewise.opencl.settings import Settings
from lanewise.opencl.tokens import END, Token

__all__ = ["Included", "expand_all", "preprocess"]


class Preprocessed(NamedTuple):
    tokens: list[Token]
    included: Included


def preprocess(source: Source, settings: Settings, report: Report) -> Preprocessed:
    """The parser's input. It ends with an END token, and may have BODY tokens."""
    file = SourceFile(source.name, source.text)
    tokens, included = _run(file, settings, report, defers_bodies=not settings.check_all)
    end = Token(file, max(len(file.code.rstrip()), 1), END, "")
    return Preprocessed([*for_parser(tokens), end], included)


def expand_all(source: Source, settings: Settings, report: Report) -> Preprocessed:
    """Every token and pragma of the unit, for -E."""
    return _run(SourceFile(source.name, source.text), settings, report, defers_bodies=False)


def _run(file: SourceFile, settings: Settings, report: Report, defers_bodies: bool) -> Preprocessed:
    directives = Directives(settings, report)
    directives.expander.operators = operators(directives)
    try:
        tokens = Stream(directives, directives.run(file), defers_bodies).tokens()
    except CompileError as error:
        raise CompileError(list(dict.fromkeys(report.diagnostics + error.diagnostics))) from None
    return Preprocessed(tokens, directives.headers.seen)
