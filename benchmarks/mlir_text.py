"""Times reading, mem2reg and printing of MLIR, against xDSL's reading and printing alone.

    python benchmarks/mlir_text.py [--xdsl PYTHON_WITH_XDSL]

Times are processor seconds, the best of three, without imports. lanewise's include verifying
before and after the pass.
"""

import argparse
import json
import subprocess
import time

from lanewise.diagnostics import Source
from lanewise.driver.guard import Compiling
from lanewise.mlir import print_module, run_passes
from lanewise.mlir.parser import read_module

STEP = """\
  %a{n} = memref.load %slot[] : memref<i32>
  %b{n} = memref.load %data[%i] : memref<?xi32>
  %k{n} = arith.constant {n} : i32
  %c{n} = arith.muli %b{n}, %k{n} : i32
  %d{n} = arith.addi %a{n}, %c{n} : i32
  %e{n} = arith.cmpi slt, %d{n}, %x : i32
  scf.if %e{n} {{
    memref.store %d{n}, %slot[] : memref<i32>
    scf.yield
  }}
  memref.store %c{n}, %data[%i] : memref<?xi32>
"""
XDSL = """
import io, sys, time
from xdsl.context import Context
from xdsl.dialects import arith, builtin, func, memref, scf
from xdsl.parser import Parser
from xdsl.printer import Printer
text, times = sys.stdin.read(), []
for _ in range(3):
    context = Context()
    for dialect in (arith.Arith, builtin.Builtin, func.Func, memref.MemRef, scf.Scf):
        context.load_dialect(dialect)
    start = time.process_time()
    Printer(stream=io.StringIO()).print_op(Parser(context, text).parse_module())
    times.append(time.process_time() - start)
print(min(times))
"""


def program(operations):
    """One function, with ten operations in each step."""
    return (
        "func.func @f(%data: memref<?xi32>, %i: index, %x: i32) -> i32 {\n"
        "  %slot = memref.alloca() : memref<i32>\n"
        "  memref.store %x, %slot[] : memref<i32>\n"
        + "".join(STEP.format(n=n) for n in range(operations // 10))
        + "  %r = memref.load %slot[] : memref<i32>\n  func.return %r : i32\n}\n"
    )


def seconds(text):
    start = time.process_time()
    with Compiling("benchmark"):
        module = read_module(Source("benchmark", text))
        run_passes(module, "mem2reg")
        assert "alloca" not in print_module(module)
        return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--xdsl")
    python = parser.parse_args().xdsl
    small, large = (min(seconds(program(size)) for _ in range(3)) for size in (20_000, 200_000))
    summary = {"20,000": small, "200,000": large, "growth": large / small}
    if python:
        theirs = float(
            subprocess.check_output([python, "-c", XDSL], input=program(20_000), text=True)
        )
        summary |= {"xdsl": theirs, "speed/xdsl": theirs / small}
    print(json.dumps({name: round(value, 2) for name, value in summary.items()}))


if __name__ == "__main__":
    main()
