"""Finding the subcommand, reading its flags, and turning errors into exit statuses."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Sequence
from importlib import import_module

from lanewise.cli import messages
from lanewise.diagnostics import Diagnostic, Error, OptionError
from lanewise.diagnostics.version import VERSION
from lanewise.driver.guard import internal_error
from lanewise.driver.options import parse_known, unknown_option

COMMANDS = {
    "compile": "compile OpenCL C, LLVM IR or MLIR to SPIR-V, AMDGPU code, PTX or CPU code",
    "run": "run a kernel, or an MLIR file's main, on the CPU",
    "opt": "run passes on MLIR or LLVM IR",
    "explain": "show how a kernel is vectorized and checked",
    "graph": "draw functions' control flow for Graphviz",
    "demangle": "spell out the mangled names of OpenCL built-ins",
    "offline": "serve as the offline compiler of the OpenCL conformance tests",
}
_EXAMPLES = """
examples:
  lanewise compile saxpy.cl -o saxpy.spv
  lanewise compile saxpy.cl -t amdgpu --arch gfx90a
  lanewise run saxpy.cl 2.0 x.npy zeros:1024 1024

`lanewise COMMAND --help` says more."""


def dispatch(words: Sequence[str]) -> int:
    style = messages.Style()
    try:
        if not words or words[0] not in COMMANDS:
            return _without_command(words)
        command = import_module(f"lanewise.cli.{words[0]}")
        parser = _parser(f"lanewise {words[0]}", command.__doc__)
        command.add_arguments(parser)
        messages.add_arguments(parser)
        args = _parse(parser, command, words[1:])
        style = args.style = messages.Style(args.diagnostics_format, args.color)
        status: int = command.run(args)
        if not status:
            sys.stdout.flush()  # output that cannot be written is a failure too
        return status
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 1
    except OSError as error:
        style.show([Diagnostic("error", f"input or output failed: {error.strerror}")])
        return 1
    except Exception as error:
        known = error if isinstance(error, Error) else internal_error(error, "running the command")
        style.show(messages.diagnostics_of(known))
        return messages.status_of(known)


def _parser(name: str, description: str | None) -> argparse.ArgumentParser:
    # With a fixed width, argparse does not import shutil to ask the terminal.
    return argparse.ArgumentParser(
        name,
        description=description,
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, width=100),
        allow_abbrev=False,
    )


def _parse(
    parser: argparse.ArgumentParser, command: object, words: Sequence[str]
) -> argparse.Namespace:
    if hasattr(command, "TAKES_PASSES"):
        # With one dash, argparse would take `-opaque-pointers` for `-o paque-pointers`.
        known = parser._option_string_actions
        words = [
            f"-{word}" if re.match(r"-\w", word) and word.partition("=")[0] not in known else word
            for word in words
        ]
        args, rest = parser.parse_known_args(words)
        args.rest = rest
        return args
    if not hasattr(command, "TAKES_CLANG_FLAGS"):
        return parser.parse_args(words)
    end = words.index("--") if "--" in words else len(words)
    options, others = parse_known(words[:end])
    args, rest = parser.parse_known_args(others)
    for word in rest:
        is_number = word[1:2].isdigit() or word.startswith(("-.", "-inf", "-nan"))
        if word.startswith("-") and word != "-" and not is_number:
            raise unknown_option(word, list(parser._option_string_actions))
    args.options, args.words = options, [*rest, *words[end + 1 :]]
    return args


def _without_command(words: Sequence[str]) -> int:
    listing = "".join(f"  {name:10}{summary}\n" for name, summary in COMMANDS.items())
    parser = _parser("lanewise", f"A compiler for GPU kernels.\n\ncommands:\n{listing}{_EXAMPLES}")
    parser.usage = "lanewise COMMAND ..."
    parser.add_argument("--version", action="version", version=f"lanewise {VERSION}")
    parser.parse_known_args(words[:1])
    if words:
        raise OptionError.choice("command", words[0], list(COMMANDS))
    parser.print_help(sys.stderr)
    return 2
