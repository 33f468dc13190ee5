"""The `%%lanewise` cell magic, which `%load_ext lanewise` adds to IPython and Jupyter."""

from __future__ import annotations

import argparse
from typing import Any

from IPython.core.error import UsageError

from lanewise.diagnostics import CompileError
from lanewise.driver.options import split_words
from lanewise.runtime.program import compile


def load_ipython_extension(shell: Any) -> None:
    def lanewise(line: str, cell: str) -> None:
        """%%lanewise [NAME] [--check=MODE] [clang's flags]

        Compile the cell. Each kernel or MLIR function becomes a variable, and the program is NAME.
        """
        try:
            words = split_words(line)
            name = words.pop(0) if words and words[0].isidentifier() else None
            parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
            parser.add_argument("--check", nargs="?", default="bounds")
            own, flags = parser.parse_known_args(words)
            # The line break makes line numbers count the magic's own line, as a notebook does.
            program = compile(f"\n{cell}", flags, check=own.check, name="<cell>")
        except CompileError as error:
            raise UsageError(f"the cell does not compile\n{error}") from None
        is_mlir = program.unit.options.language == "mlir"
        shell.push({**(program.functions if is_mlir else {}), **program.kernels})
        if name:
            shell.push({name: program})

    shell.register_magic_function(lanewise, "cell")
