"""Has the user's clang compile C++ for OpenCL to bitcode. Nothing else needs clang."""

from __future__ import annotations

import os
import re
import shutil
import subprocess

from lanewise.diagnostics import CompileError, Diagnostic, Source
from lanewise.driver.options import Options
from lanewise.ir.module import Module
from lanewise.llvm.reader.module import Input, read_module, target_of
from lanewise.native import reading

_NAMES = "clang", *[f"clang-{version}" for version in range(22, 13, -1)]
_PASSED_ON = re.compile(
    r"-W(?![a-z],).*|-w|-f(no-)?(fast-math|signed-zeros|finite-math-only|unsafe-math-optimizations)"
    r"|-ffp-contract=.*|-cl-(single-precision-constant|no-signed-zeros|finite-math-only"
    r"|unsafe-math-optimizations|fast-relaxed-math)"
)
_MESSAGE = re.compile(r"(?:(.*?):(\d+):(\d+): |\S+: )?(?:fatal )?(error|warning|note): (.*)")


def read_cpp(data: bytes, name: str, options: Options) -> tuple[Module, list[Diagnostic]]:
    """The module, and clang's warnings."""
    source = reading.decode(data, name)
    bitcode, warnings = _compile(source, options)
    given = Input(name, reading.normalize_bitcode(bitcode, name), compiled_from=source)
    return read_module(given, target_of(given)), warnings


def _compile(source: Source, options: Options) -> tuple[bytes, list[Diagnostic]]:
    command = [_find_clang(), *_flags(source.name, options), "-", "-o", "-"]
    try:
        done = subprocess.run(command, input=source.text.encode(), capture_output=True)
    except OSError as error:
        raise CompileError.at(None, f"cannot run '{command[0]}': {error.strerror}") from None
    lines = done.stderr.decode(errors="replace").splitlines()
    messages = [_diagnostic(found, source) for found in map(_MESSAGE.match, lines) if found]
    if done.returncode == 0:
        return done.stdout, messages
    raise CompileError(messages or [Diagnostic("error", f"'{command[0]}' failed on {source.name}")])


def _find_clang() -> str:
    found = os.environ.get("LANEWISE_CLANG") or next(filter(None, map(shutil.which, _NAMES)), None)
    if found is None:
        message = "C++ for OpenCL needs clang 14 to 22: put one on PATH, or set LANEWISE_CLANG"
        raise CompileError.at(None, message)
    return found


def _flags(name: str, options: Options) -> list[str]:
    """Without optimization, which lanewise does itself, and with lines for its messages."""
    settings = options.settings
    standards = re.findall(r"(?i)\bCLC\+\+[\d.]*", " ".join(options.words))
    flags = ["-x", "cl", f"-cl-std={(standards or ['CLC++2021'])[-1].upper()}"]
    flags += ["--target=spir64" if settings.pointer_bits == 64 else "--target=spir"]
    flags += ["-c", "-emit-llvm", "-O0", "-gline-tables-only", "-cl-kernel-arg-info"]
    flags += ["-fno-discard-value-names", "-fno-caret-diagnostics", "-fno-color-diagnostics"]
    flags += ["-iquote", os.path.dirname(name) or os.curdir]
    flags += [f"-U{key}" if text is None else f"-D{key}={text}" for key, text in settings.defines]
    flags += [f"-I{path}" for path in settings.include_paths]
    flags += [word for path in settings.forced_includes for word in ("-include", path)]
    flags += [word for request in settings.extensions for word in ("-Xclang", f"-cl-ext={request}")]
    return flags + list(filter(_PASSED_ON.fullmatch, options.words))


def _diagnostic(found: re.Match[str], source: Source) -> Diagnostic:
    file, line, column, severity, message = found.groups()
    diagnostic = Diagnostic(severity, message)
    if file == "<stdin>":
        text = "".join(source.text.split("\n")[int(line) - 1 : int(line)])
        return diagnostic.place(source.name, int(line), int(column), text)
    return diagnostic.place(file, int(line), int(column), "") if file else diagnostic
