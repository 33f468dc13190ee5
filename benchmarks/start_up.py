"""Time what a user waits for before any kernel runs.

    python benchmarks/start_up.py [KERNEL.cl...]

First the whole `lanewise compile` process against clang-19 and llvm-spirv-19, then a kernel's build
up to its machine code, without and with the disk cache. Each figure is the best of several runs.
"""

import compileall
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

import lanewise
from lanewise.runtime.variants import Variant
from lanewise.simd.abi import Shape

KERNELS = Path(__file__).with_name("kernels")


def process_seconds(*commands):
    """The time on the clock and the time on a processor."""

    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter(), usage.ru_utime + usage.ru_stime

    start = used()
    for command in commands:
        subprocess.run(command, check=True)
    return [after - before for before, after in zip(start, used(), strict=True)]


def compare_processes(source, scratch):
    bitcode, module = scratch / "k.bc", scratch / "k.spv"
    routes = {
        "lanewise compile": [
            [Path(sys.executable).with_name("lanewise"), "compile", source, "-o", module]
        ],
        "clang-19, llvm-spirv-19": [
            ["clang-19", "--target=spir64", "-O0", "-emit-llvm", "-c", source, "-o", bitcode],
            ["llvm-spirv-19", bitcode, "-o", module],
        ],
    }
    rounds = [{name: process_seconds(*routes[name]) for name in routes} for _ in range(20)]
    for name in routes:
        wall, cpu = map(min, zip(*(times[name] for times in rounds), strict=True))
        print(f"{name:24} {wall * 1e3:6.1f} ms, {cpu * 1e3:6.1f} ms of CPU")


def build_seconds(source, cache):
    os.environ["LANEWISE_CACHE"] = str(cache)
    start = time.process_time()
    for name, kernel in lanewise.load(source).kernels.items():
        Variant(kernel.unit, name, Shape())
    return time.process_time() - start


def main():
    sources = [Path(word) for word in sys.argv[1:]] or sorted(KERNELS.glob("*.cl"))
    compileall.compile_dir(Path(lanewise.__file__).parent, quiet=1)  # as pip does
    with tempfile.TemporaryDirectory() as folder:
        compare_processes(KERNELS / "saxpy.cl", Path(folder))
        ratios = []
        for source in sources:
            cold, warm = (min(build_seconds(source, at) for _ in range(3)) for at in (0, folder))
            ratios.append(cold / warm)
            print(
                f"{source.stem:24} {cold * 1e3:6.1f} ms cold, {warm * 1e3:6.2f} ms from the cache"
            )
        print(
            f"cold/cached: {geometric_mean(ratios):.0f} (geometric mean), {min(ratios):.0f} worst"
        )


if __name__ == "__main__":
    main()
