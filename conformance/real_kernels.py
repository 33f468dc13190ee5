"""Run real kernels on lanewise's CPU runtime and as SPIR-V, and compare both with OpenCL drivers.

    python conformance/real_kernels.py CORPUS [--only REGEX] [--routes a,b] [--time]

A route is `lanewise`, a driver that builds the source itself (`intel`, `pocl`), or a driver that
loads lanewise's SPIR-V (`spirv-intel`, `spirv-pocl`). Ours are right if they agree with one of
the drivers' own builds. With --time, it prints each route's best launch, and its speed against
the faster driver or, for SPIR-V, against the same driver.
"""

import argparse
import json
import os
import re
import sys
import time
import warnings
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pyopencl as cl
from real_workloads import Local, Picture, Sampling, launches

import lanewise

PLATFORMS = {"intel": "Intel", "pocl": "Portable"}
ROUTES = "lanewise", "spirv-intel", "spirv-pocl", *PLATFORMS
SECONDS_PER_KERNEL = 0.25


def copied(arg):
    """An argument that a launch may write to."""
    if isinstance(arg, Picture):
        return Picture(copied(arg.array))
    return np.array(arg, order="C") if isinstance(arg, np.ndarray) else arg


def array_of(arg):
    return arg.array if isinstance(arg, Picture) else arg


class OnLanewise:
    def __init__(self, launch, unit):
        self.launch = launch
        self.kernel = lanewise.load(unit["path"], unit["args"]).kernels[launch.kernel]
        self.args = [copied(arg) for arg in launch.args]
        self.passed = [self.convert(arg) for arg in self.args]

    def convert(self, arg):
        match arg:
            case Picture(array):
                return lanewise.Image(array)
            case Local(size):
                return lanewise.LocalMemory(size)
            case Sampling(normalized, addressing, filter):
                return lanewise.Sampler(normalized, addressing, filter)
        return arg

    def run(self):
        self.kernel(self.launch.global_size, self.launch.local_size, *self.passed)

    def read(self, index):
        return array_of(self.args[index]).copy()


class OnDriver:
    def __init__(self, launch, unit, route):
        name = PLATFORMS[route.removeprefix("spirv-")]
        platform = next(p for p in cl.get_platforms() if name in p.name)
        self.launch = launch
        self.context = cl.Context(platform.get_devices()[:1])
        self.queue = cl.CommandQueue(self.context)
        if route in PLATFORMS:
            code, flags = driver_source(unit)
        else:
            code = lanewise.load(unit["path"], unit["args"]).emit("spirv")
            flags = [flag for flag in unit["args"] if flag == "-cl-fast-relaxed-math"]
        self.program = cl.Program(self.context, code).build(flags, cache_dir=False)
        self.kernel = cl.Kernel(self.program, launch.kernel)
        self.passed = [self.convert(copied(arg)) for arg in launch.args]
        self.kernel.set_args(*self.passed)

    def convert(self, arg):
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        match arg:
            case Picture(array):
                order = cl.channel_order.RGBA if array.ndim == 3 else cl.channel_order.R
                format = cl.ImageFormat(order, cl.channel_type.FLOAT)
                return cl.create_image(self.context, flags, format, array.shape[1::-1], None, array)
            case Local(size):
                return cl.LocalMemory(size)
            case Sampling(normalized, addressing, filter):
                addressing = getattr(cl.addressing_mode, addressing.upper())
                filter = getattr(cl.filter_mode, filter.upper())
                return cl.Sampler(self.context, normalized, addressing, filter)
            case np.ndarray():
                return cl.Buffer(self.context, flags, hostbuf=arg)
        return arg

    def run(self):
        sizes = self.launch.global_size, self.launch.local_size
        cl.enqueue_nd_range_kernel(self.queue, self.kernel, *sizes).wait()

    def read(self, index):
        arg = self.launch.args[index]
        result = np.empty(array_of(arg).shape, array_of(arg).dtype)
        where = (
            {"origin": (0, 0), "region": result.shape[1::-1]} if isinstance(arg, Picture) else {}
        )
        cl.enqueue_copy(self.queue, result, self.passed[index], **where)
        return result


def driver_source(unit):
    """The text and flags of a unit for a driver, which knows no -include."""
    files, flags, words = [], [], iter(unit["args"])
    for word in words:
        if word == "-include":
            files.append(next(words))
        elif word == "-I":
            flags += [word, os.path.abspath(next(words))]
        elif word != "-cl-std=CL1.2":  # the default, and PoCL has no images when it is spelled out
            flags.append(word)
    return "\n".join(Path(file).read_text() for file in [*files, unit["path"]]), flags


def agrees(launch, mine, theirs):
    for a, b in zip(mine, theirs, strict=True):
        if launch.channel is not None:
            a, b = a[..., launch.channel], b[..., launch.channel]
        scale = np.nanmax(abs(b))
        assert scale > 0, f"{launch.kernel} writes only zeros"
        close = np.isclose(a, b, rtol=0, atol=launch.tolerance * scale, equal_nan=True)
        if 1 - close.mean() > launch.outliers:
            return False
    return True


def best_times(runners, clock):
    """Routes take turns, so that a busy moment does not count against one alone."""
    times = {route: [] for route in runners}
    while pending := [r for r, t in times.items() if len(t) < 3 or sum(t) < SECONDS_PER_KERNEL]:
        for route in pending:
            start = clock()
            runners[route].run()
            times[route].append(clock() - start)
    return {route: min(seconds) for route, seconds in times.items()}


def speeds(timings, ours):
    """For each of our routes, how many times faster than its peer: the mean and the worst."""
    summary = {}
    for route in ours:
        peers = PLATFORMS if route == "lanewise" else [route.removeprefix("spirv-")]
        ratios = [
            min(times[peer] for peer in peers if peer in times) / times[route]
            for times in timings
            if route in times and not times.keys().isdisjoint(peers)
        ]
        if ratios:
            summary[route] = round(geometric_mean(ratios), 2)
            summary[f"{route}/worst"] = round(min(ratios), 2)
    return summary


def compare(launch, unit, routes):
    """A runner for each route, and those of ours that agree with no driver."""
    routes = [route for route in routes if route.removeprefix("spirv-") != launch.miscompiled_by]
    if PLATFORMS.keys().isdisjoint(routes):
        return {}, []
    runners, results = {}, {}
    for route in routes:
        runner = OnLanewise(launch, unit) if route == "lanewise" else OnDriver(launch, unit, route)
        runner.run()
        runners[route], results[route] = runner, [runner.read(i) for i in launch.outputs]
    references = [results.pop(route) for route in routes if route in PLATFORMS]
    return runners, [
        route
        for route, result in results.items()
        if not any(agrees(launch, result, reference) for reference in references)
    ]


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help="the folder with manifest.json")
    parser.add_argument("--only", default="", metavar="REGEX", help="of unit and kernel names")
    parser.add_argument("--routes", default=",".join(ROUTES), type=lambda text: text.split(","))
    parser.add_argument("--time", action="store_true")
    parser.add_argument("--cpu-time", action="store_true", help="time all threads, not the wall")
    options = parser.parse_args()
    if not set(options.routes) <= set(ROUTES) or PLATFORMS.keys().isdisjoint(options.routes):
        parser.error(f"routes are among {', '.join(ROUTES)}, and one must be a driver's own build")
    return options


def main():
    options = parse_arguments()
    warnings.simplefilter("ignore")
    os.chdir(options.corpus)
    units = {unit["name"]: unit for unit in json.loads(Path("manifest.json").read_text())}
    ours = [route for route in options.routes if route not in PLATFORMS]
    chosen = [one for one in launches() if re.search(options.only, f"{one.unit} {one.kernel}")]
    wrong, timings = [], []
    print(f"{'':30}" + "".join(f"{route:>13}" for route in options.routes))
    for launch in chosen:
        runners, failed = compare(launch, units[launch.unit], options.routes)
        cells = {route: "ok" if route in runners else "-" for route in options.routes}
        if options.time or options.cpu_time:
            clock = time.process_time if options.cpu_time else time.perf_counter
            timings.append(best_times(runners, clock))
            cells |= {route: f"{seconds * 1e3:.2f} ms" for route, seconds in timings[-1].items()}
        cells |= dict.fromkeys(failed, "WRONG")
        wrong += [f"{launch.kernel} on {route}" for route in failed]
        row = "".join(f"{cell:>13}" for cell in cells.values())
        print(f"{launch.kernel:30}{row}", flush=True)
    summary = {"kernels": len(chosen), "wrong": wrong}
    print(json.dumps(summary | speeds(timings, ours)))
    return 1 if wrong or not chosen else 0


if __name__ == "__main__":
    sys.exit(main())
