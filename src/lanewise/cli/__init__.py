"""The `lanewise` command.

Each subcommand is a module of this package with `add_arguments(parser)` and `run(args)`, and only
the one in use is imported. Its docstring is its help. A module may also set:

- `TAKES_CLANG_FLAGS`, to get those as `args.options`, and all words that are no flags as
  `args.words`;
- `TAKES_PASSES`, to get the words that its parser does not know as `args.rest`.
"""

from __future__ import annotations

import gc
import io
import os
import sys
from collections.abc import Sequence


def main(words: Sequence[str] | None = None) -> int:
    """The process's entry point. It spares a short run the garbage collector's walks."""
    gc.set_threshold(200_000)
    # A closed stream gets a descriptor that fails as a closed one does. Messages are just dropped.
    sys.stdin = sys.stdin or os.fdopen(os.open(os.devnull, os.O_WRONLY))
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    if isinstance(sys.stdout, io.TextIOWrapper):  # programs print UTF-8, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        return execute(sys.argv[1:] if words is None else words)
    finally:
        _drop_unwritable_output()
        gc.freeze()


def _drop_unwritable_output() -> None:
    """Or else Python complains of it again at exit, and changes the status."""
    for stream in sys.stdout, sys.stderr:
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def offline_main() -> int:
    return main(["offline", *sys.argv[1:]])


def execute(words: Sequence[str]) -> int:
    """Carry out a command line and return its exit status."""
    from lanewise.cli.dispatch import dispatch

    return dispatch(words)
