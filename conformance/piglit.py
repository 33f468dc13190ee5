"""Runs piglit's OpenCL program tests on the CPU, or as SPIR-V on an OpenCL driver.

    python conformance/piglit.py PIGLIT [--driver Intel] [--check MODE] [--match REGEX] [--every N]

PIGLIT is a piglit tree with its generated tests. Each file gets a process of its own. Tolerances
in ulps are taken as ulps, which is stricter than piglit itself.
"""

import argparse
import json
import os
import re
import signal
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import numpy as np
from piglit_format import read_test

import lanewise

SECONDS = 300
UNWRITTEN = 0xA5

# Files that no implementation is bound to pass: the failures to excuse, and why.
AT_FAULT = {
    "builtin-float-pow-1.0.generated.cl": ("is 0.0, not inf", "pow(2147483647, -inf) is 0"),
    "builtin-float-tanpi-1.0.generated.cl": (
        r"is 0.90744(59|60)\d*, not 0.9074463",
        "it expects tanpi(2.234567), but passes the nearest float, whose tanpi is 0.90744603",
    ),
    "amdgcn-f32-inline-immediates.cl": (r"e-44, not 0.0", "flushing denormals is only allowed"),
    "program-tester-check-local-size-test-should-skip.cl": (
        "work.(group|items)",
        "it asks for 2**60 work-items in a group, to be skipped",
    ),
    **{
        f"builtin-float-{name}-1.0.generated.cl": ("data race", "work-items share a local variable")
        for name in ("fract", "frexp", "lgamma_r", "modf", "remquo", "sincos")
    },
}
# Where a file expects NaN, piglit accepts any value. This runner insists on NaN, or on the
# right value in the files that are wrong to expect it.
NOT_NAN = {
    "builtin-float-copysign-1.0.generated.cl": 4.0,  # copysign(-4, NaN)
    "builtin-float-fmod-1.0.generated.cl": 3.0,  # fmod(3, inf)
    "builtin-float-lgamma-1.0.generated.cl": np.inf,  # lgamma(0)
    "builtin-float-lgamma_r-1.0.generated.cl": np.inf,
    "builtin-float-tgamma-1.0.generated.cl": np.inf,  # tgamma(0)
    "fdiv-modifiers-f32.cl": np.inf,  # 4 / 0
    "fdiv-modifiers-f64.cl": np.inf,
}
# These files reach past the ends of their buffers, which bounds checks report. They get the spare
# room that a driver's allocations have.
OVERRUNS = r"vload(_half)?-\w+-(local|private)|bswap|clz-optimizations|constant-load|pyrit-wpa-psk"
SPARE_ELEMENTS = 64
# Debian's package lacks the header that this one includes.
INCOMPLETE = "include-directories.cl"


class Cpu:
    def __init__(self, program):
        self.program = program

    def run(self, launch, arguments, memory):
        values = [self.value(argument, memory.get(i)) for i, argument in enumerate(arguments)]
        kernel = self.program.kernels[launch.settings["kernel_name"]]
        sizes = launch.sizes("global_size"), launch.sizes("local_size")
        kernel(*sizes, *values, global_offset=launch.sizes("global_offset"))

    def value(self, argument, memory):
        given = argument.properties
        if argument.kind == "sampler":
            modes = given["addressing_mode"], given["filter_mode"]
            return lanewise.Sampler(given["normalized_coords"] == "1", *modes)
        if argument.kind == "image":
            is_normalized = "NORM" in given["image_channel_data_type"]
            return lanewise.Image(memory, given["image_channel_order"], is_normalized)
        if argument.kind == "value":
            return argument.values.tobytes()
        return lanewise.LocalMemory(argument.size) if memory is None else memory.view(np.uint8)


class Driver:
    def __init__(self, program, name):
        import pyopencl

        cl = self.cl = pyopencl
        platform = next(p for p in cl.get_platforms() if name.lower() in p.name.lower())
        self.context = cl.Context(platform.get_devices()[:1])
        self.queue = cl.CommandQueue(self.context)
        self.program = cl.Program(self.context, program.emit("spirv")).build(cache_dir=False)

    def run(self, launch, arguments, memory):
        cl = self.cl
        values = [self.value(argument, memory.get(i)) for i, argument in enumerate(arguments)]
        kernel = cl.Kernel(self.program, launch.settings["kernel_name"])
        kernel.set_args(*values)
        sizes = [launch.sizes(key) for key in ("global_size", "local_size", "global_offset")]
        cl.enqueue_nd_range_kernel(self.queue, kernel, *sizes)
        for index, array in memory.items():
            is_image = arguments[index].kind == "image"
            box = {"origin": (0, 0), "region": array.shape[1::-1]} if is_image else {}
            cl.enqueue_copy(self.queue, array, values[index], **box)

    def value(self, argument, memory):
        cl, given = self.cl, argument.properties
        if argument.kind == "sampler":
            addressing = getattr(cl.addressing_mode, given["addressing_mode"])
            filter = getattr(cl.filter_mode, given["filter_mode"])
            return cl.Sampler(self.context, given["normalized_coords"] == "1", addressing, filter)
        if argument.kind == "value":
            return argument.values
        if memory is None:
            return cl.LocalMemory(argument.size)
        flags = cl.mem_flags.COPY_HOST_PTR
        if argument.kind == "buffer":
            return cl.Buffer(self.context, flags, hostbuf=memory)
        order = getattr(cl.channel_order, given["image_channel_order"])
        format = cl.ImageFormat(order, getattr(cl.channel_type, given["image_channel_data_type"]))
        return cl.create_image(self.context, flags, format, memory.shape[1::-1], hostbuf=memory)


def allocate(argument, is_input, spare):
    """The memory of a buffer or image. An output starts with bytes that no test expects."""
    array = np.pad(argument.values, [(0, spare), (0, 0)])
    if not is_input:
        array.view(np.uint8)[:] = UNWRITTEN
    if argument.kind == "image":
        shape = [int(argument.properties[f"image_{axis}"]) for axis in ("height", "width")]
        return array.reshape(*shape, -1)
    return array


def mismatches(output, memory, not_nan):
    """Describe the elements that are outside the tolerance."""
    expected = output.values[:, : output.width].ravel()
    stored = memory.ravel().view(expected.dtype)[: output.values.size]
    got = stored.reshape(output.values.shape)[:, : output.width].ravel()
    if expected.dtype.kind == "f":
        allowed = output.tolerance * (np.spacing(abs(expected)) if output.in_ulps else 1.0)
        close = abs(got.astype(float) - expected) <= allowed
        close |= (got == expected) | np.isnan(expected) & (np.isnan(got) | (abs(got) == not_nan))
    else:
        close = abs(got.astype(object) - expected.astype(object)) <= output.tolerance
    return [f"[{i}] is {got[i]}, not {expected[i]}" for i in np.flatnonzero(~close)]


def failures(path, driver, check):
    test = read_test(path)
    must_fail = test.config.get("expect_build_fail") == "true"
    check = check if test.launches else "bounds"  # an object file cannot have full checks
    try:
        program = lanewise.load(test.source, test.options, language="opencl", check=check)
    except lanewise.Error as error:
        return [] if must_fail else [str(error)]
    if must_fail:
        return ["the program compiled"]
    if not test.launches:
        program.emit("spirv" if driver else "cpu")
        return []
    device = Driver(program, driver) if driver else Cpu(program)
    spare = SPARE_ELEMENTS if re.fullmatch(OVERRUNS, path.stem) else 0
    found = []
    for launch in test.launches:
        arguments = [argument for _, argument in sorted((launch.outputs | launch.inputs).items())]
        memory = {
            index: allocate(argument, index in launch.inputs, spare)
            for index, argument in enumerate(arguments)
            if argument.kind != "value" and argument.values is not None
        }
        try:
            device.run(launch, arguments, memory)
        except lanewise.Error as error:
            found.append(f"{launch.settings['name']}: {error}")
            continue
        for index, output in launch.outputs.items():
            for wrong in mismatches(output, memory[index], NOT_NAN.get(path.name)):
                found.append(f"{launch.settings['name']}: argument {index}{wrong}")
    return found


def guarded(*job):
    signal.alarm(SECONDS)
    warnings.simplefilter("ignore")
    try:
        return failures(*job)
    except Exception as error:
        return [f"{type(error).__name__}: {error}"]


def isolated(*job):
    with ProcessPoolExecutor(1) as pool:
        try:
            return pool.submit(guarded, *job).result()
        except BrokenProcessPool:
            return ["crashed or timed out"]


def find_tests(folder):
    """The test files, without those that are for one make of device."""
    for path in sorted([*folder.rglob("*.cl"), *folder.rglob("*.program_test")]):
        text = path.read_text(errors="replace")
        if "[config]" in text and "device_regex" not in text and path.name != INCOMPLETE:
            yield path


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--driver", help="run SPIR-V on the platform with this in its name")
    parser.add_argument("--check", default="bounds", choices=["bounds", "full", "off"])
    parser.add_argument("--match", default="", help="only files whose path has this pattern")
    parser.add_argument("--every", type=int, default=1, help="only every Nth file")
    options = parser.parse_args()
    os.environ["LANEWISE_CACHE"] = "0"
    # Each process is a copy of this one, so what a first launch imports is imported only once.
    first = lanewise.compile("kernel void k(global float *p) { *p = exp(*p); }")
    if options.driver:
        first.emit("spirv")
    else:
        first.k((1,), None, np.ones(1, np.float32))
    paths = [path for path in find_tests(options.folder) if re.search(options.match, str(path))]
    counts = {"passed": 0, "at fault themselves": 0, "failed": 0}
    for path in paths[:: options.every]:
        found = isolated(path, options.driver, options.check)
        excused, reason = AT_FAULT.get(path.name, ("", ""))
        if found and excused and all(re.search(excused, failure, re.I) for failure in found):
            print(f"AT FAULT {path.name}: {reason}", flush=True)
            counts["at fault themselves"] += 1
        elif found:
            summary = " ".join(found[0].split())[:300]
            print(f"FAIL {path.name} ({len(found)}): {summary}", flush=True)
            counts["failed"] += 1
        else:
            counts["passed"] += 1
    print(json.dumps(counts))
    return 1 if counts["failed"] or not paths else 0


if __name__ == "__main__":
    sys.exit(main())
