"""The commands' inputs and outputs. `-` is standard input or output."""

from __future__ import annotations

import argparse
import sys

from lanewise.diagnostics import CompileError, OptionError
from lanewise.driver.files import read_input, write_atomically
from lanewise.driver.options import Options
from lanewise.driver.unit import Unit


def read_file(path: str) -> bytes:
    return sys.stdin.buffer.read() if path == "-" else read_input(path)


def open_unit(path: str, options: Options, use_cache: bool = False) -> Unit:
    """Standard input is OpenCL C unless the options say otherwise."""
    if path != "-":
        return Unit(path, read_file(path), options, use_cache)
    options = options._replace(language=options.language or "opencl")
    return Unit("<stdin>", read_file(path), options, use_cache)


def only_file(args: argparse.Namespace) -> str:
    if len(args.words) != 1:
        raise OptionError.at(None, f"expected one input file, but got {len(args.words)}")
    return str(args.words[0])


def write_output(path: str, content: bytes | str) -> None:
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    path = "-" if path == "/dev/stdout" else path  # which may lead to a file that has other text
    if path == "-" and isinstance(content, bytes) and sys.stdout.isatty():
        raise OptionError.at(None, "the output is binary; name a file with -o, or give -S for text")
    try:
        if path == "-":
            sys.stdout.flush()
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
        else:
            write_atomically(path, data)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CompileError.at(None, f"cannot write '{path}': {error.strerror}") from None
