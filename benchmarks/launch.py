"""Time a 64-item launch against PyOpenCL on Intel's runtime, and two threads against one.

python benchmarks/launch.py
"""

import json
import os
import timeit
import warnings
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pyopencl as cl
from compare import workloads

import lanewise

SUITE = Path(__file__).with_name("kernels")
COMPUTE_BOUND = "asian_option,black_scholes,chacha,mandelbrot,nbody"


def best(action, number):
    return min(timeit.repeat(action, number=number, repeat=50)) / number


def small_launch():
    source, x = (SUITE / "saxpy.cl").read_text(), np.ones(64, np.float32)
    kernel, y, a, n = lanewise.compile(source).saxpy, x.copy(), np.float32(2), np.int32(64)
    ours = best(lambda: kernel((64,), None, a, x, y, n), 200)

    context = cl.Context(next(p for p in cl.get_platforms() if "Intel" in p.name).get_devices())
    queue, peer = cl.CommandQueue(context), cl.Kernel(cl.Program(context, source).build(), "saxpy")
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=x) for _ in range(2)]
    theirs = best(lambda: peer(queue, (64,), None, a, *buffers, n).wait(), 200)
    return {"launch us": ours * 1e6, "intel us": theirs * 1e6, "launch speed": theirs / ours}


def seconds_on(threads, name, work):
    os.environ["LANEWISE_THREADS"] = str(threads)
    kernel = lanewise.load(SUITE / f"{name}.cl").kernels[name]
    return best(lambda: kernel(work.global_size, work.local_size, *work.args), 1)


def scaling():
    gains = {}
    for name, make in workloads(SUITE, COMPUTE_BOUND).items():
        work = make(np.random.default_rng(7))
        gains[name] = seconds_on(1, name, work) / seconds_on(2, name, work)
    return {**gains, "two threads": geometric_mean(gains.values())}


if __name__ == "__main__":
    warnings.simplefilter("ignore", cl.CompilerWarning)
    print(json.dumps({key: round(value, 2) for key, value in (scaling() | small_launch()).items()}))
