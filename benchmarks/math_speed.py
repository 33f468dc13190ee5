"""Time each math function on lanewise and on Intel's CPU runtime.

    python benchmarks/math_speed.py [--match REGEX]

Each work-item sums 64 calls, so that memory plays no part. The process keeps to one core, and times
are its CPU time in nanoseconds a call, the median of 15 launches. Above 1, lanewise is faster.
"""

import argparse
import json
import os
import re
import time
from statistics import geometric_mean, median

import numpy as np
from compare import COLD, Workload, on_lanewise, on_opencl

ITEMS, CALLS, LAUNCHES = 1 << 17, 64, 15
UNARY = """exp exp2 exp10 expm1 log log2 log10 log1p sin cos tan sinpi asin acos atan sinh cosh tanh
    asinh atanh cbrt rsqrt erf erfc tgamma lgamma"""
BINARY = "pow powr atan2 hypot fmod"
EXPRESSIONS = {name: f"{name}(x)" for name in UNARY.split()}
EXPRESSIONS |= {name: f"{name}(x, y)" for name in BINARY.split()}
EXPRESSIONS["sin + cos"] = "sin(x) + cos(x)"
TYPES = {"float": np.float32, "double": np.float64}


def nanoseconds(prepare, expression, type):
    source = f"""kernel void k(global {type} *out, global const {type} *in) {{
        {type} x = in[get_global_id(0)], y = 0.7f - x, sum = 0;
        for (int i = 0; i < {CALLS}; i++, x += {0.5 / CALLS}f) sum += {expression};
        out[get_global_id(0)] = sum;
    }}"""
    x = np.random.default_rng(7).uniform(0.01, 0.49, ITEMS).astype(TYPES[type])
    build, _ = prepare("k", source, Workload((ITEMS,), None, [np.zeros_like(x), x], (0,)))
    launch, times = build(), []
    for _ in range(LAUNCHES):
        start = time.process_time()
        launch()
        times.append(time.process_time() - start)
    return median(times) * 1e9 / (ITEMS * CALLS)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--match", default="", metavar="REGEX", help="only such functions")
    pattern = parser.parse_args().match
    os.environ.update(COLD, LANEWISE_THREADS="1")
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    runtimes = on_lanewise(), on_opencl("intel")
    ratios = {type: [] for type in TYPES}
    print(f"{'ns':10}" + "".join(f"{type:>10}{'intel':>8}{'speed':>8}" for type in TYPES))
    for name in filter(re.compile(pattern).search, EXPRESSIONS):
        row = f"{name:10}"
        for type in TYPES:
            ours, theirs = (nanoseconds(prepare, EXPRESSIONS[name], type) for prepare in runtimes)
            ratios[type].append(theirs / ours)
            row += f"{ours:10.2f}{theirs:8.2f}{theirs / ours:8.2f}"
        print(row, flush=True)
    summary = {type: round(geometric_mean(found), 2) for type, found in ratios.items()}
    print(json.dumps(summary | {"worst": round(min(map(min, ratios.values())), 2)}))


if __name__ == "__main__":
    main()
