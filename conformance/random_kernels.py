"""Runs random kernels in several ways that must agree, and shrinks those that do not.

    python conformance/random_kernels.py --count 5000 --failures FOLDER
    python conformance/random_kernels.py --first 17 --count 1 --shrink

The reference is width 1 at -O0. Each program also runs with the default settings, with one more
mix of width, level and check mode, and on an OpenCL driver. Drivers have faults too, so one that
disagrees is overruled if another agrees. Some reads have guards that note an index out of range;
without the guards, a bounds check must fail in just those programs. Every run is in a child
process, so a crash or a hang is one failure.
"""

import argparse
import functools
import os
import signal
import sys
import traceback
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from random import Random
from typing import NamedTuple
from unittest import mock

import numpy as np
from generator.programs import Program
from generator.tree import shrink

import lanewise
from lanewise.passes import inline

STANDARD = "-cl-std=CL3.0 -w"
SECONDS = 60
OUTPUTS = ["out", "rows", "columns", "flags", "cells", "sums"]
CAUGHT = "a bounds check failed"


class Route(NamedTuple):
    """One way to run a program: on lanewise's CPU back end, or on the driver with that index."""

    options: str = ""
    check: str = "bounds"
    driver: int | None = None
    as_spirv: bool = False
    keeps_calls: bool = False  # as if the program were too big to inline

    def __str__(self):
        if self.driver is None:
            return (
                f"[{self.options or 'defaults'}, check={self.check}{', calls' * self.keeps_calls}]"
            )
        return f"[driver {self.driver}{', our SPIR-V' * self.as_spirv}]"


REFERENCE = Route("-O0 -fsimd-width=1", "off")


def cpu_routes(seed):
    random = Random(seed)
    width, level = random.choice([1, 2, 4, 4, 8, 8, 16, 32]), random.choice([0, 1, 2, 2, 2])
    check = random.choice(["off", "bounds", "bounds", "full"])
    options = f"-O{level} -fsimd-width={width}{' -DUNGUARDED' * (check != 'off')}"
    return [Route(), Route(options, check, keeps_calls=random.random() < 0.2)]


def run(program, route):
    """The arrays that the kernel writes, or `CAUGHT`."""
    arguments = program.arguments()
    if route.driver is not None:
        run_on_driver(program, route, arguments)
    elif not run_on_cpu(program, route, arguments):
        return CAUGHT
    return program.without_padding(arguments[: len(OUTPUTS)])


def run_on_cpu(program, route, arguments):
    """False if a bounds check stopped an access that was left unguarded on purpose."""
    compiled = lanewise.compile(program.source, f"{STANDARD} {route.options}", check=route.check)
    budget = -1 if route.keeps_calls else inline.DEFAULT_BUDGET
    sizes = program.global_size, program.local_size
    try:
        with mock.patch.object(inline, "DEFAULT_BUDGET", budget):
            compiled.kernels["check"](*sizes, *arguments, global_offset=program.offset)
    except lanewise.KernelError as error:
        if "UNGUARDED" in route.options and "AT(" in program.source.splitlines()[error.line - 1]:
            return False
        raise
    return True


def run_on_driver(program, route, arguments):
    import pyopencl as cl

    code = program.source
    if route.as_spirv:
        code = lanewise.compile(code, STANDARD).emit("spirv")
    context, queue = open_driver(route.driver)
    *arrays, n = arguments
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array) for array in arrays]
    kernel = cl.Kernel(cl.Program(context, code).build("-cl-std=CL3.0", cache_dir=False), "check")
    sizes = program.global_size, program.local_size
    kernel(queue, *sizes, *buffers, n, global_offset=program.offset)
    for array, buffer in zip(arrays[: len(OUTPUTS)], buffers, strict=False):
        cl.enqueue_copy(queue, array, buffer)


@functools.cache
def open_driver(index):
    """Intel's comes first: it builds faster."""
    import pyopencl as cl

    warnings.simplefilter("ignore", cl.CompilerWarning)
    platforms = sorted(cl.get_platforms(), key=lambda platform: "Intel" not in platform.name)
    context = cl.Context(platforms[index].get_devices())
    return context, cl.CommandQueue(context)


def attempt(program, route):
    """The result of `run`, or a text whose first line names the kind of failure."""
    signal.alarm(SECONDS)
    try:
        return run(program, route)
    except Exception as error:
        cause = error.__cause__ or error
        place = traceback.extract_tb(cause.__traceback__)[-1]
        details = "".join(traceback.format_exception(cause, limit=-3, chain=False))
        return f"{type(cause).__name__} in {place.name}\n{details}"
    finally:
        signal.alarm(0)


class Sandbox:
    """One child for lanewise and one for each driver, replaced when they die."""

    def __init__(self):
        self.children = {}

    def run(self, program, route):
        if route.driver not in self.children:
            self.children[route.driver] = ProcessPoolExecutor(1)
        try:
            return self.children[route.driver].submit(attempt, program, route).result()
        except BrokenProcessPool:
            self.children.pop(route.driver).shutdown()
            return "crash or hang"

    def close(self):
        for child in self.children.values():
            child.shutdown()


def difference(expected, found, route):
    """None if a result is right; else a text whose first line names the kind of difference."""
    if "UNGUARDED" in route.options and Program.went_out_of_bounds(expected):
        if not isinstance(found, str):
            return "no bounds check failed"
        return None if found == CAUGHT else found
    if isinstance(found, str):
        return found
    for name, first, second in zip(OUTPUTS, expected, found, strict=True):
        if len(wrong := np.flatnonzero(first != second)):
            return f"wrong result\n{name}{wrong[:8]}: {second[wrong[:8]]}, not {first[wrong[:8]]}"
    return None


def fault_on(route, program, sandbox, expected=None):
    expected = expected or sandbox.run(program, REFERENCE)
    if isinstance(expected, str):
        return expected if route == REFERENCE else None
    if route == REFERENCE:
        return None
    return difference(expected, sandbox.run(program, route), route)


def first_fault(program, sandbox, options, tally):
    """The first route that fails, and how; or None."""
    expected = sandbox.run(program, REFERENCE)
    if isinstance(expected, str):
        return REFERENCE, expected
    for route in cpu_routes(program.seed):
        if fault := fault_on(route, program, sandbox, expected):
            return route, fault
    for as_spirv in (False, True)[: 1 + options.spirv] if options.drivers else ():
        faults = []
        for route in (Route(driver=i, as_spirv=as_spirv) for i in range(options.drivers)):
            if not (fault := fault_on(route, program, sandbox, expected)):
                tally["drivers overruled"] += len(faults)
                break
            faults.append((route, fault))
        else:
            return faults[0]
    return None


def shrink_program(program, route, fault, sandbox):
    def still_fails():
        found = fault_on(route, program, sandbox)
        return found is not None and found.splitlines()[0] == fault.splitlines()[0]

    shrink(program.tree, still_fails)
    return fault_on(route, program, sandbox) or fault


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--drivers", type=int, default=2, help="how many OpenCL drivers to ask")
    parser.add_argument("--spirv", action="store_true", help="also give the drivers our SPIR-V")
    parser.add_argument("--shrink", action="store_true", help="shrink the programs that fail")
    parser.add_argument("--failures", type=Path, help="a folder for the programs that fail")
    options = parser.parse_args()
    os.environ.update(LANEWISE_CACHE="0", PYOPENCL_NO_CACHE="1", POCL_KERNEL_CACHE="0")

    sandbox, tally = Sandbox(), Counter(agree=0, fail=0)
    for seed in range(options.first, options.first + options.count):
        program = Program(seed)
        failure = first_fault(program, sandbox, options, tally)
        tally["fail" if failure else "agree"] += 1
        if failure:
            route, fault = failure
            if options.shrink:
                fault = shrink_program(program, route, fault, sandbox)
            print(f"seed {seed} {route}: {fault}", flush=True)
            if options.failures:
                options.failures.mkdir(parents=True, exist_ok=True)
                (options.failures / f"{seed}.cl").write_text(program.source)
            elif options.shrink:
                print(program.source)
        if (seed + 1) % 100 == 0:
            print(f"up to seed {seed}: {dict(tally)}", flush=True)
    sandbox.close()
    print(dict(tally))
    return tally["fail"] > 0


if __name__ == "__main__":
    sys.exit(main())
