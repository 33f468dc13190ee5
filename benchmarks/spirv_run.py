"""Time how drivers run lanewise's SPIR-V, against their own build of the same source.

    python benchmarks/spirv_run.py [SUITE_DIR] [--only a,b] [--drivers intel,pocl] [--options=FLAGS]

The two builds take turns and the best launch of each counts. Above 1, the SPIR-V is faster.
"""

import argparse
import io
import json
import os
import sys
import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from compare import COLD, PLATFORMS, SECONDS_PER_KERNEL, agrees, on_opencl, workloads

import lanewise


def measure(prepare, name, codes, make, clock):
    """The best time of each code, and whether their first results agree."""
    launches, readers, results = [], [], []
    for code in codes:
        work = make(np.random.default_rng(7))
        build, read = prepare(name, code, work)
        readers.append(read)  # it keeps the buffers alive
        launches.append(build())
        launches[-1]()
        saved = io.BytesIO()
        np.savez(saved, *map(read, work.outputs), limits=[work.tolerance, work.outliers])
        results.append(np.load(io.BytesIO(saved.getvalue())))
    times = [[] for _ in codes]
    while len(times[0]) < 5 or sum(times[0]) < SECONDS_PER_KERNEL:
        for launch, seconds in zip(launches, times, strict=True):
            start = clock()
            launch()
            seconds.append(clock() - start)
    return [min(seconds) for seconds in times], agrees(*results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suite", nargs="?", type=Path, default=Path(__file__).parent / "kernels")
    parser.add_argument("--only", default="")
    parser.add_argument("--drivers", default=",".join(PLATFORMS))
    parser.add_argument("--options", default="", help="for lanewise")
    parser.add_argument("--cpu-time", action="store_true", help="time all threads, not the wall")
    options = parser.parse_args()
    os.environ.update(COLD)
    clock = time.process_time if options.cpu_time else time.perf_counter
    summary = {"wrong": []}
    for driver in options.drivers.split(","):
        prepare, ratios = on_opencl(driver), []
        print(f"{driver + ' (ms)':18}{'SPIR-V':>10}{'source':>10}{'speed':>10}")
        for name, make in workloads(options.suite, options.only).items():
            source = (options.suite / f"{name}.cl").read_text()
            spirv = lanewise.compile(source, options.options).emit("spirv")
            (ours, theirs), right = measure(prepare, name, [spirv, source], make, clock)
            ratios.append(theirs / ours)
            summary["wrong"] += [] if right else [f"{name} on {driver}"]
            print(f"{name:18}{ours * 1e3:10.2f}{theirs * 1e3:10.2f}{ratios[-1]:10.2f}", flush=True)
        summary[driver] = round(geometric_mean(ratios), 2)
        summary[f"{driver}/worst"] = round(min(ratios), 2)
    print(json.dumps(summary))
    return 1 if summary["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
