"""Check that memory does not grow over many launches, nor over programs built and dropped.

    python conformance/memory_growth.py [--launches 100000] [--programs 2000]

For Linux. The first fifth of each run fills caches; the rest may add at most 2 MB.
"""

import argparse
import gc
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

import lanewise

MOST_GROWTH = 2 << 20
SOURCE = """
typedef struct { float by[%d]; } Step%d;
kernel void add(global float *x, local float *spare) {
    x[get_global_id(0)] += spare[get_local_id(0)] = sizeof(Step%d) + %d;
}"""


def footprint() -> tuple[int, int]:
    """The resident bytes, and the number of mappings."""
    gc.collect()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGESIZE"), Path("/proc/self/maps").read_text().count("\n")


def stays_flat(what: str, count: int, step: Callable[[int], None]) -> bool:
    for number in range(count):
        if number == count // 5:
            before = footprint()
        step(number)
    grown, mappings = np.subtract(footprint(), before)
    print(f"{count:,} {what}: {grown / 1024:+,.0f} KiB, {mappings:+} mappings", flush=True)
    return grown <= MOST_GROWTH


def build(number: int, check: str) -> Callable[..., None]:
    return lanewise.compile(SOURCE % (number % 7 + 1, number, number, number), check=check).add


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--launches", type=int, default=100_000)
    parser.add_argument("--programs", type=int, default=2000)
    options = parser.parse_args()
    os.environ["LANEWISE_CACHE"] = "0"
    kernels = build(0, "bounds"), build(0, "full")

    def launch(number: int) -> None:
        """The sizes keep changing, some launches are watched, and some fault."""
        size = 64 * (1 + number % 1000)
        kernel, size = (kernels[1], 64) if number % 50 == 0 else (kernels[0], size)
        x = np.zeros(size - (number % 20 == 0), np.float32)
        with suppress(lanewise.KernelError):
            kernel((size,), (64,), x, lanewise.LocalMemory(256))

    def program(number: int) -> None:
        kernel = build(number, "bounds" if number % 10 else "full")
        kernel((64,), (64,), np.zeros(64, np.float32), lanewise.LocalMemory(256))

    results = [
        stays_flat("launches", options.launches, launch),
        stays_flat("programs", options.programs, program),
    ]
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
