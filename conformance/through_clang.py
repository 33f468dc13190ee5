"""Has clang compile OpenCL C to bitcode, and checks what lanewise makes of that bitcode.

    python conformance/through_clang.py corpus FOLDER    every unit becomes valid SPIR-V
    python conformance/through_clang.py cases tests/cases           right on the CPU and a driver
    python conformance/through_clang.py bench benchmarks/kernels    the same, against the source

A corpus folder has a manifest.json that lists each unit's suite, name, path and args.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pyopencl

import lanewise

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("benchmarks", "tests")]
import compare
import peers


def tool(*command, stdin=None, cwd=None):
    done = subprocess.run(list(map(str, command)), input=stdin, capture_output=True, cwd=cwd)
    assert done.returncode == 0, f"{command[0]}: {done.stderr.decode(errors='replace')}"
    return done.stdout


def valid_spirv(program):
    module = program.emit("spirv")
    tool("spirv-val", "-", stdin=module)
    return module


def on_cpu(program, name, sizes, args):
    copies = [arg.copy() for arg in args]
    program.kernels[name](*sizes, *copies)
    return copies


def on_drivers(code, name, sizes, args):
    """The arguments after a launch, from each driver that can load this SPIR-V or source."""
    for driver in peers.PLATFORM_NAMES:
        copies = [arg.copy() for arg in args]
        with suppress(pyopencl.Error):
            peers.DriverProgram(code, driver=driver).run(name, *sizes, *copies)
            yield copies


def check_launch(program, name, sizes, args, is_right):
    assert is_right(on_cpu(program, name, sizes, args)), "wrong on the CPU"
    results = on_drivers(valid_spirv(program), name, sizes, args)
    assert any(map(is_right, results)), "wrong as SPIR-V on every driver"


def check_case(header, program):
    sizes = [tuple(map(int, size.split(","))) for size in header["launch"].split()]
    expected = list(map(int, header["expect"].split()))

    def is_right(args):
        return args[0][: len(expected)].tolist() == expected

    check_launch(program, "check", sizes, [np.zeros(4096, np.int32)], is_right)


def check_benchmark(path, make, program):
    work = make(np.random.default_rng(7))
    sizes = work.global_size, work.local_size
    reference = next(on_drivers(path.read_text(), path.stem, sizes, work.args))

    def is_right(args):
        for index in work.outputs:
            mine, theirs = args[index], reference[index]
            slack = work.tolerance * abs(theirs).max() if theirs.dtype.kind == "f" else 0
            if 1 - np.isclose(mine, theirs, 0, slack).mean() > work.outliers:
                return False
        return True

    check_launch(program, path.stem, sizes, work.args, is_right)


def corpus(folder):
    for entry in json.loads((folder / "manifest.json").read_text()):
        if entry["suite"] not in ("hashcat", "piglit"):
            yield entry["name"], [*entry["args"], entry["path"]], valid_spirv


def cases(folder):
    for path in sorted(folder.glob("*.cl")):
        header = dict(re.findall(r"^// (args|launch|expect): (.*)", path.read_text(), re.MULTILINE))
        yield path.stem, [*header["args"].split(), path.name], partial(check_case, header)


def bench(folder):
    for name, make in compare.workloads(folder, "").items():
        yield name, [f"{name}.cl"], partial(check_benchmark, folder / f"{name}.cl", make)


def main():
    suites = {suite.__name__: suite for suite in (corpus, cases, bench)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suite", choices=suites)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--clangs", default="clang-19,clang-22")
    parser.add_argument("--levels", default="0,2")
    parser.add_argument("--triples", default="spir64")
    parser.add_argument("--match", default="", metavar="REGEX")
    parser.add_argument("--every", type=int, default=1, metavar="N")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep and reuse the bitcode")
    options = parser.parse_args()
    os.environ |= compare.COLD
    units = [u for u in suites[options.suite](options.folder) if re.search(options.match, u[0])]
    routes = [text.split(",") for text in (options.clangs, options.levels, options.triples)]
    counts = Counter(passed=0, failed=0)
    with tempfile.TemporaryDirectory() as scratch:
        for (name, args, check), *route in product(units[:: options.every], *routes):
            clang, level, triple = route
            stem = re.sub(r"[^\w.-]", "_", f"{name}.{clang}.O{level}.{triple}")
            bitcode = Path(options.keep or scratch, f"{stem}.bc").absolute()
            flags = [
                f"--target={triple}",
                f"-O{level}",
                "-nogpulib",
                "-c",
                "-emit-llvm",
                "-x",
                "cl",
            ]
            try:
                if not bitcode.exists():
                    tool(clang, *flags, *args, "-o", bitcode, cwd=options.folder)
                check(lanewise.load(bitcode))
                counts["passed"] += 1
            except (AssertionError, lanewise.Error) as error:
                print(f"FAIL {stem}: {' '.join(str(error).split())[:400]}", flush=True)
                counts["failed"] += 1
    print(json.dumps(counts))
    return counts["failed"] > 0


if __name__ == "__main__":
    sys.exit(main())
