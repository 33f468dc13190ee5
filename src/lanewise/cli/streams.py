"""The commands' inputs and outputs. `-` is standard input or output."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from lanewise.diagnostics import CompileError, OptionError
from lanewise.driver.files import read_input, staged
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


def write_outputs(outputs: Sequence[tuple[str, bytes | str]], unit: Unit | None = None) -> None:
    """All the files are replaced, or none. None may be one that `unit` was read from."""
    sources = [unit.name, *(p for p, data in unit.included.items() if data)] if unit else []
    uses = {os.path.realpath(path): "an input" for path in sources if os.path.isfile(path)}
    for path, _ in outputs:
        claim(path, uses, "another output")
    with ExitStack() as pending:
        for path, content in outputs:
            pending.enter_context(_written(path, content))


def claim(path: str, uses: dict[str, str], use: str) -> None:
    """Add an output to `uses`, which says what each real path is. Devices may be shared."""
    if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
        return
    real = os.path.realpath(path)
    if real in uses:
        raise OptionError.at(None, f"writing '{path}' would overwrite {uses[real]}")
    uses[real] = use


@contextmanager
def _written(path: str, content: bytes | str) -> Iterator[None]:
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    path = "-" if path == "/dev/stdout" else path  # which may lead to a file that has other text
    if path == "-" and isinstance(content, bytes) and sys.stdout.isatty():
        raise OptionError.at(None, "the output is binary; name a file with -o, or give -S for text")
    try:
        if path == "-":
            sys.stdout.flush()
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
            yield
        else:
            with staged(path, data):
                yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CompileError.at(None, f"cannot write '{path}': {error.strerror}") from None


def output_path(word: str) -> str:
    """For argparse. An empty word is most often a shell variable that is not set."""
    if not word:
        raise argparse.ArgumentTypeError("the name is empty")
    return word
