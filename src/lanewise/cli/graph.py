"""Draw the control flow of functions in Graphviz's language, with the source lines of each block.

example:
  lanewise graph reduce.cl --function reduce | dot -Tsvg -o reduce.svg
"""

from __future__ import annotations

import argparse

from lanewise.cli.streams import only_file, open_unit, write_outputs
from lanewise.diagnostics import OptionError
from lanewise.driver.guard import Compiling
from lanewise.ir import ops
from lanewise.ir.core import Block
from lanewise.ir.module import Function
from lanewise.passes.pipeline import optimize

TAKES_CLANG_FLAGS = True

_LABEL_LINES = 30
_LINE_WIDTH = 80


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [--function F] [--optimized] [-o OUT] [clang's flags]"
    add = parser.add_argument
    add("--function", "--kernel", metavar="F", help="only this one")
    add("--optimized", action="store_true", help="after inlining and the other passes")
    add("-o", dest="output", default="-", metavar="OUT", help="default: standard output")


def run(args: argparse.Namespace) -> int:
    unit = open_unit(only_file(args), args.options)
    args.style.show(unit.warnings_for("cpu"))
    if args.optimized:
        with Compiling(unit.name):
            optimize(unit.module, unit.options.opt_level)
    functions = unit.module.functions
    names = [function.symbol for function in functions]
    if args.function:
        if args.function not in names:
            raise OptionError.choice("function", args.function, names)
        functions = [unit.module.function(args.function)]
    lines = ["digraph {", '  node [shape=box, fontname="monospace", fontsize=10]']
    for number, function in enumerate(functions):
        lines += _cluster(function, f"f{number}")
    write_outputs([(args.output, "\n".join([*lines, "}\n"]))], unit)
    return 0


def _cluster(function: Function, prefix: str) -> list[str]:
    names = {block: f"{prefix}_{index}" for index, block in enumerate(function.body.blocks)}
    lines = [f"  subgraph cluster_{prefix} {{", f'    label="{_escaped(function.symbol)}"']
    for index, (block, name) in enumerate(names.items()):
        label = "".join(f"{_escaped(line)}\\l" for line in [f"block {index}", *_excerpt(block)])
        lines.append(f'    {name} [label="{label}"]')
        for edge, reason in zip(block.edges, _reasons(block), strict=True):
            lines.append(f'    {name} -> {names[edge.block]} [label="{reason}"]')
    return [*lines, "  }"]


def _excerpt(block: Block) -> list[str]:
    """The source lines that a block's operations come from, or else the operations' names."""
    lines = {
        f"{op.loc.position()[1]}: {op.loc.source.line_at(op.loc.offset).strip()[:_LINE_WIDTH]}": 0
        for op in block.ops
        if op.loc and op.kind is not ops.BR
    }
    shown = list(lines) or [op.kind.name for op in block.ops]
    return shown if len(shown) <= _LABEL_LINES else [*shown[:_LABEL_LINES], "..."]


def _reasons(block: Block) -> list[str]:
    if not block.edges:
        return []
    if block.terminator.kind is ops.COND_BR:
        return ["true", "false"]
    if block.terminator.kind is ops.SWITCH:
        return ["default", *map(str, block.terminator.attrs["case_values"])]
    return [""] * len(block.edges)


def _escaped(text: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in text)
    return printable.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
