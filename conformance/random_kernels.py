"""Runs random kernels in several ways that must agree, and shrinks those that do not.

    python conformance/random_kernels.py --count 5000 --failures FOLDER
    python conformance/random_kernels.py --first 17 --count 1 --shrink

The reference is width 1 at -O0. Each program also runs with the default settings, with one more
mix of width, level and check mode, and on an OpenCL driver. Drivers have faults too, so one that
disagrees is overruled if another agrees. Every run is in a child process, so a crash or a hang
is one failure.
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

import numpy as np
from generator.programs import Program
from generator.tree import shrink

STANDARD = "-cl-std=CL3.0 -w"
SECONDS = 60
OUTPUTS = ["out", "rows", "columns", "flags", "sums"]


class Route(NamedTuple):
    """One way to run a program: on lanewise's CPU back end, or on the driver with that index."""

    options: str = ""
    check: str = "bounds"
    driver: int | None = None
    as_spirv: bool = False

    def __str__(self):
        if self.driver is None:
            return f"[{self.options or 'defaults'}, check={self.check}]"
        return f"[driver {self.driver}{', our SPIR-V' * self.as_spirv}]"


REFERENCE = Route("-O0 -fsimd-width=1", "off")


def cpu_routes(seed):
    random = Random(seed)
    width, level = random.choice([1, 2, 4, 4, 8, 8, 16, 32]), random.choice([0, 1, 2, 2, 2])
    check = random.choice(["off", "off", "bounds", "full"])
    return [Route(), Route(f"-O{level} -fsimd-width={width}", check)]


def run(program, route):
    """The arrays that the kernel writes."""
    import lanewise

    arguments, sizes = program.arguments(), (program.global_size, program.local_size)
    code = program.source
    if route.driver is None or route.as_spirv:
        compiled = lanewise.compile(code, f"{STANDARD} {route.options}", check=route.check)
        if route.driver is None:
            compiled.kernels["check"](*sizes, *arguments, global_offset=program.offset)
            return arguments[: len(OUTPUTS)]
        code = compiled.emit("spirv")

    import pyopencl as cl

    context, queue = open_driver(route.driver)
    flags = cl.mem_flags.COPY_HOST_PTR
    buffers = [cl.Buffer(context, flags, hostbuf=array) for array in arguments[:-1]]
    built = cl.Program(context, code).build("-cl-std=CL3.0", cache_dir=False)
    cl.Kernel(built, "check")(queue, *sizes, *buffers, arguments[-1], global_offset=program.offset)
    for array, buffer in zip(arguments[: len(OUTPUTS)], buffers, strict=False):
        cl.enqueue_copy(queue, array, buffer)
    return arguments[: len(OUTPUTS)]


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
            del self.children[route.driver]
            return "crash or hang"


def difference(expected, found):
    """None if two results agree; else a text whose first line names the kind of difference."""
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
    return None if route == REFERENCE else difference(expected, sandbox.run(program, route))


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
    print(dict(tally))
    return tally["fail"] > 0


if __name__ == "__main__":
    sys.exit(main())
