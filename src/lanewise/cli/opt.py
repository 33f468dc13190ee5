"""Run passes on MLIR or LLVM IR, and print the result.

Passes have the names that mlir-opt and opt give them, with one dash or two.

examples:
  lanewise opt kernel.mlir --mem2reg --canonicalize
  lanewise opt matmul.mlir --lower-affine --convert-scf-to-cf --convert-to-llvm
  lanewise opt errors.mlir --split-input-file --verify-diagnostics
  lanewise opt calls.ll -O1
"""

from __future__ import annotations

import argparse
import os
import re
from itertools import pairwise

from lanewise.cli.streams import read_file, write_outputs
from lanewise.diagnostics import CompileError, Diagnostic, OptionError, Source
from lanewise.driver.guard import Compiling
from lanewise.driver.unit import SUFFIXES

TAKES_PASSES = True

_MARKER = "// -----"
_LLVM_FLAGS = re.compile(r"--?(S$|mtriple|passes|amdgpu-)").match
_ALWAYS_SO = (
    "allow-unregistered-dialect mlir-print-local-scope mlir-disable-threading verify-each".split()
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s [FILE] [--PASS...] [--split-input-file] [--verify-diagnostics] [-o OUT]"
    )
    parser.add_argument(
        "-o", dest="output", default="-", metavar="OUT", help="default: standard output"
    )
    parser.add_argument(
        "-x", dest="language", choices=["mlir", "llvm"], help="where no suffix tells"
    )
    switches = {
        "split-input-file": f"treat the parts between `{_MARKER}` lines as files of their own",
        "verify-diagnostics": "succeed if the messages are those that `expected-` comments name",
        "verify-roundtrip": "check that the output reads back the same",
        "mlir-print-op-generic": "print every operation in the generic form",
        "list-passes": "list the passes for MLIR",
    }
    for name, text in (switches | dict.fromkeys(_ALWAYS_SO, argparse.SUPPRESS)).items():
        parser.add_argument(f"--{name}", action="store_true", help=text)


def run(args: argparse.Namespace) -> int:
    if args.list_passes:
        return _list_passes()
    files, flags = _divide(args.rest)
    if len(files) > 1:
        raise OptionError.at(None, f"expected one input file, but got {len(files)}")
    path = files[0] if files else "-"
    name = "<stdin>" if path == "-" else path
    language = args.language or SUFFIXES.get(os.path.splitext(path)[1].lower())
    if language in ("opencl", "clcpp"):
        message = f"opt reads MLIR or LLVM IR; `lanewise compile {path} -t mlir` makes that"
        raise OptionError.at(None, message)
    with Compiling(name):
        if language == "llvm" or (not language and any(map(_LLVM_FLAGS, flags))):
            from lanewise.driver.llvm_opt import run_passes

            text, failed = run_passes(read_file(path), name, flags), False
        else:
            text, failed = _run_mlir(path, name, flags, args)
    if not failed or args.output == "-":
        write_outputs([(args.output, text)])
    return int(failed)


def _divide(words: list[str]) -> tuple[list[str], list[str]]:
    """The files, and the flags with their values joined to them."""
    files, flags, rest = [], [], iter(words)
    for word in rest:
        if word == "-" or not word.startswith("-"):
            files.append(word)
        elif word.lstrip("-") in ("mtriple", "passes", "pass-pipeline"):
            flags.append(f"{word}={next(rest, '')}")
        else:
            flags.append(word)
    return files, flags


def _list_passes() -> int:
    from lanewise.mlir.lowering.names import LOWERINGS
    from lanewise.passes.names import PASSES

    print("\n".join(f"--{name}" for name in sorted([*PASSES, *LOWERINGS])))
    return 0


def _run_mlir(path: str, name: str, flags: list[str], args: argparse.Namespace) -> tuple[str, bool]:
    """The output of the sections that have any, and whether one failed."""
    from lanewise.mlir.expectations import unmet
    from lanewise.mlir.parser import read_module
    from lanewise.mlir.pipeline import find_passes, run_found
    from lanewise.mlir.printer import print_module
    from lanewise.mlir.scanner import decode

    steps = (flag.lstrip("-").partition("=")[::2] for flag in flags)
    pipelines = [value if key == "pass-pipeline" else f"{key}{{{value}}}" for key, value in steps]
    passes = find_passes(",".join(pipelines))
    source = decode(read_file(path), name)
    marks = re.finditer(f"{_MARKER}(?!-)", source.text) if args.split_input_file else ()
    cuts = [0, *[mark.start() for mark in marks], len(source.text)]
    outputs, failed = [], False
    for start, end in pairwise(cuts):
        text = ""
        try:
            module = read_module(source, start=start, end=end)
            diagnostics = run_found(module, passes)
            text = print_module(module, args.mlir_print_op_generic)
            if args.verify_roundtrip:
                again = read_module(Source("<output>", text))
                if print_module(again, args.mlir_print_op_generic) != text:
                    diagnostics.append(Diagnostic("error", "the output reads back changed"))
        except CompileError as error:
            diagnostics = error.diagnostics
        if args.verify_diagnostics:
            diagnostics = unmet(source, start, end, diagnostics)
        args.style.show(diagnostics)
        failed = failed or any(diagnostic.severity == "error" for diagnostic in diagnostics)
        outputs.append(text)
    return f"{_MARKER}\n".join(outputs), failed
