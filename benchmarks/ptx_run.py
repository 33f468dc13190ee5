"""Time lanewise's PTX on an NVIDIA GPU, against NVIDIA's own compiler for OpenCL C.

    python benchmarks/ptx_run.py [SUITE_DIR] [--only a,b] [--options=FLAGS]

NVIDIA's OpenCL driver loads both, so launches and clocks are the same. Times are the GPU's own,
the best of 200 launches taken in turns. Above 1, lanewise is faster. NVIDIA's default division
and square root are approximate and lanewise's are correctly rounded, so there is a column for each.
"""

import argparse
import io
import json
import sys
import warnings
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pyopencl as cl
from compare import agrees, workloads

import lanewise

LAUNCHES = 200
PEERS = {"nvidia": "", "nvidia exact": "-cl-fp32-correctly-rounded-divide-sqrt"}


class Launcher:
    """One build of a kernel, with its own buffers."""

    def __init__(self, queue, program, name, work):
        self.queue, self.work = queue, work
        self.kernel = cl.Kernel(program, name)
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        self.args = [cl.Buffer(queue.context, flags, hostbuf=a) if a.ndim else a for a in work.args]
        self.kernel.set_args(*self.args)

    def microseconds(self):
        sizes = self.work.global_size, self.work.local_size
        event = cl.enqueue_nd_range_kernel(self.queue, self.kernel, *sizes)
        event.wait()
        return (event.profile.end - event.profile.start) / 1000

    def first_results(self):
        self.microseconds()
        work, saved = self.work, io.BytesIO()
        for index in work.outputs:
            cl.enqueue_copy(self.queue, work.args[index], self.args[index])
        outputs = [work.args[index] for index in work.outputs]
        np.savez(saved, *outputs, limits=[work.tolerance, work.outliers])
        return np.load(io.BytesIO(saved.getvalue()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suite", nargs="?", type=Path, default=Path(__file__).parent / "kernels")
    parser.add_argument("--only", default="")
    parser.add_argument("--options", default="", help="for both compilers")
    options = parser.parse_args()
    warnings.simplefilter("ignore", cl.CompilerWarning)
    device = next(p for p in cl.get_platforms() if "NVIDIA" in p.name).get_devices()[0]
    arch = f"sm_{device.compute_capability_major_nv}{device.compute_capability_minor_nv}"
    context = cl.Context([device])
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    print(f"{device.name}, driver {device.driver_version}")
    print(f"{'run (us)':18}" + "".join(f"{title:>14}" for title in ("lanewise", *PEERS)))
    wrong, rows = [], []
    for name, make in workloads(options.suite, options.only).items():
        source = (options.suite / f"{name}.cl").read_text()
        ptx = lanewise.compile(source, options.options).emit("ptx", arch).encode()
        programs = [cl.Program(context, [device], [ptx]).build()]
        for flags in PEERS.values():
            programs.append(cl.Program(context, source).build(f"{flags} {options.options}"))
        launchers = [Launcher(queue, p, name, make(np.random.default_rng(7))) for p in programs]
        ours, *theirs = [launcher.first_results() for launcher in launchers]
        if not any(agrees(ours, results) for results in theirs):
            wrong.append(name)
        times = [[launcher.microseconds() for launcher in launchers] for _ in range(LAUNCHES)]
        rows.append(np.min(times, axis=0))
        print(f"{name:18}" + "".join(f"{time:14.1f}" for time in rows[-1]), flush=True)
    summary = {"wrong": wrong}
    for column, peer in enumerate(PEERS, 1):
        ratios = [row[column] / row[0] for row in rows]
        summary |= {peer: round(geometric_mean(ratios), 2), f"{peer}/worst": round(min(ratios), 2)}
    print(json.dumps(summary))
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
