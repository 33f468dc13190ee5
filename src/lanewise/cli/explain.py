"""Show, line by line, how kernels are vectorized on this CPU and which bounds checks remain.

examples:
  lanewise explain reduce.cl --global 65536 --local 256
  lanewise explain blur.cl --kernel blur --html -o blur.html
"""

from __future__ import annotations

import argparse

from lanewise.cli.run import kernel_names, sizes
from lanewise.cli.streams import only_file, open_unit, write_outputs
from lanewise.driver import explain
from lanewise.driver.options import CHECKS
from lanewise.runtime.geometry import checked_range

TAKES_CLANG_FLAGS = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [--kernel K] [--global 64,64] [--local 8,8] [--html] [flags]"
    add = parser.add_argument
    add("--kernel", metavar="K", help="only this one")
    add("--global", dest="whole", type=sizes, metavar="N,...", help="default: code for any size")
    add("--local", type=sizes, metavar="N,...")
    add("--check", choices=CHECKS, default="bounds")
    add("--html", action="store_true", help="a page that also shows each line's IR")
    add("-o", dest="output", default="-", metavar="OUT", help="default: standard output")


def run(args: argparse.Namespace) -> int:
    unit = open_unit(only_file(args), args.options._replace(check=args.check))
    args.style.show(unit.warnings_for("cpu"))
    names = kernel_names(unit, args.kernel)
    shape = explain.ANY_LAUNCH
    if args.whole or args.local:
        shape = checked_range(args.whole or args.local, args.local, None, None).shape(shape)
    kernels = {name: explain.explain(unit, name, shape) for name in names}
    texts = (explain.as_text(*item) for item in kernels.items())
    text = explain.as_html(unit.name, kernels) if args.html else "\n".join(texts)
    write_outputs([(args.output, text)], unit)
    return 0
