"""The `lanewise` command.

Each subcommand is a module of this package with `add_arguments(parser)` and `run(args)`, and only
the one in use is imported. Its docstring is its help. A module may also set:

- `TAKES_CLANG_FLAGS`, to get those as `args.options`, and all words that are no flags as
  `args.words`;
- `TAKES_PASSES`, to get the words that its parser does not know as `args.rest`.
"""

from __future__ import annotations

import gc
import sys
from collections.abc import Sequence


def main(words: Sequence[str] | None = None) -> int:
    """The process's entry point. It spares a short run the garbage collector's walks."""
    gc.set_threshold(200_000)
    status = execute(sys.argv[1:] if words is None else words)
    gc.freeze()
    return status


def offline_main() -> int:
    return main(["offline", *sys.argv[1:]])


def execute(words: Sequence[str]) -> int:
    """Carry out a command line and return its exit status."""
    from lanewise.cli.dispatch import dispatch

    return dispatch(words)
