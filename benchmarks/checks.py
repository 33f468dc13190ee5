"""What the checks cost: "bounds" against "off", and "full" against Oclgrind with --data-races.

    python benchmarks/checks.py [SUITE_DIR] [--only a,b] [--mode bounds|full]

Everything runs on one thread, and the clock is CPU time. lanewise's figures are the best of several
launches. The comparison with Oclgrind needs pyopencl, and cuts each range down until "full" takes a
few milliseconds. Oclgrind gets one launch, less the time of a launch of one work-group.
"""

import argparse
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import astuple
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from compare import PLATFORMS, Workload, on_opencl, workloads

SECONDS_PER_KERNEL = 0.6
SHORT_LAUNCH = 0.01


def timed(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return time.process_time() - start


def launcher(name: str, source: str, work: Workload, check: str) -> Callable[[], None]:
    import lanewise

    kernel = lanewise.compile(source, check=check).kernels[name]
    launch = partial(kernel, work.global_size, work.local_size, *work.args)
    launch()
    return launch


def bounds_and_off(name: str, source: str, work: Workload) -> tuple[float, float]:
    """The modes take turns on the same arrays, as alignment and the machine's load move timings."""
    launches = [launcher(name, source, work, check) for check in ("bounds", "off")]
    rounds: list[list[float]] = []
    while len(rounds) < 5 or np.sum(rounds) < SECONDS_PER_KERNEL:
        rounds.append([timed(launch) for launch in launches])
    bounds, off = np.min(rounds, axis=0)
    return bounds, off


def halve(work: Workload) -> bool:
    """Halve the last dimension that has several groups, if there is one."""
    sizes = list(work.global_size)
    for d in reversed(range(len(sizes))):
        group = work.local_size[d] if work.local_size else 1
        if sizes[d] >= 2 * group:
            sizes[d] = sizes[d] // (2 * group) * group
            work.global_size = tuple(sizes)
            return True
    return False


def oclgrind_and_full(name: str, source: str, work: Workload) -> tuple[float, float]:
    if name == "histogram":  # its work follows from its last argument, not from its range
        work.args[-1] //= 64
    while timed(launcher(name, source, work, "full")) > SHORT_LAUNCH and halve(work):
        pass
    launch = launcher(name, source, work, "full")
    full = min(timed(launch) for _ in range(5))
    command = [
        "oclgrind",
        "--data-races",
        "--num-threads",
        "1",
        sys.executable,
        __file__,
        "--child",
    ]
    given = pickle.dumps((name, source, astuple(work)))
    return float(subprocess.check_output(command, input=given)), full


def under_oclgrind() -> None:
    name, source, fields = pickle.load(sys.stdin.buffer)
    PLATFORMS["oclgrind"] = "Oclgrind"
    work = Workload(*fields)
    build, _ = on_opencl("oclgrind")(name, source, work)
    whole = timed(build())
    work.global_size = work.local_size or (1,) * len(work.global_size)
    print(whole - timed(build()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suite", nargs="?", type=Path, default=Path(__file__).parent / "kernels")
    parser.add_argument("--only", default="")
    parser.add_argument("--mode", choices=["bounds", "full"], default="bounds")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    os.environ |= {"LANEWISE_THREADS": "1", "PYOPENCL_NO_CACHE": "1"}
    if options.child:
        under_oclgrind()
        return
    first, second, measure = {
        "bounds": ("bounds", "off", bounds_and_off),
        "full": ("Oclgrind", "full", oclgrind_and_full),
    }[options.mode]
    print(f"{'ms':16}{first:>10}{second:>10}{'ratio':>10}")
    ratios = []
    for name, make in workloads(options.suite, options.only).items():
        source = (options.suite / f"{name}.cl").read_text()
        slow, fast = measure(name, source, make(np.random.default_rng(7)))
        ratios.append(slow / fast)
        print(f"{name:16}{slow * 1e3:10.2f}{fast * 1e3:10.2f}{ratios[-1]:10.2f}", flush=True)
    print(f"{'geometric mean':36}{geometric_mean(ratios):10.2f}")


if __name__ == "__main__":
    main()
