"""Compile the corpus of real programs for a target, and check the output with its own tools.

    python conformance/fetch_corpus.py CORPUS
    python conformance/corpus.py CORPUS [--target T] [--match REGEX] [--time]

With --time, "speed" is the geometric mean of clang's time to SPIR-V over ours. clang's is the
quicker of its two routes at -O0, start-up included; ours is within a process that is already warm.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
import time
import warnings
from pathlib import Path
from statistics import geometric_mean

import lanewise

CHECKERS = {
    "spirv": ["spirv-val"],
    "ptx": ["ptxas", "-arch=sm_80", "-O0", "-o", os.devnull],
    "amdgpu": ["llvm-readelf-22", "--notes"],
    "cpu": ["llvm-nm-22"],
}
ARCH = {"ptx": "sm_80", "amdgpu": "gfx90a"}
WARM_UP = "kernel void warm_up(global float *p) { p[get_global_id(0)] = 1; }"


def clang_seconds(unit, output):
    common = ["-O0", "-c", "-x", "cl", *unit["args"], unit["path"], "-o", output]
    routes = [
        [["clang-22", "--target=spirv64", *common]],
        [
            ["clang-19", "--target=spir64", "-emit-llvm", *common],
            ["llvm-spirv-19", "--spirv-max-version=1.2", output, "-o", os.devnull],
        ],
    ]
    times = []
    for route in routes:
        start = time.perf_counter()
        if all(subprocess.run(step, capture_output=True).returncode == 0 for step in route):
            times.append(time.perf_counter() - start)
    return min(times)


def compile_unit(unit, target, output):
    """The seconds that it took."""
    start = time.perf_counter()
    program = lanewise.load(unit["path"], unit["args"], language="opencl")
    code = program.emit(target, ARCH.get(target))
    seconds = time.perf_counter() - start
    output.write_bytes(code if isinstance(code, bytes) else code.encode())
    subprocess.run([*CHECKERS[target], output], check=True, stdout=subprocess.DEVNULL)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--target", choices=CHECKERS, default="spirv")
    parser.add_argument("--match", default="")
    parser.add_argument("--time", action="store_true")
    options = parser.parse_args()
    os.environ["LANEWISE_CACHE"] = "0"
    os.chdir(options.corpus)
    warnings.simplefilter("ignore", lanewise.CompileWarning)
    lanewise.compile(WARM_UP).emit(options.target)
    summary, speeds = {"passed": 0, "refused for images": 0, "failed": 0}, []
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "out")
        for unit in json.loads(Path("manifest.json").read_text()):
            if unit["suite"] == "piglit" or not re.search(options.match, unit["name"]):
                continue
            try:
                seconds = compile_unit(unit, options.target, output)
            except (lanewise.Error, subprocess.CalledProcessError) as error:
                is_refusal = options.target in ARCH and "image" in str(error)
                summary["refused for images" if is_refusal else "failed"] += 1
                if not is_refusal:
                    print(f"FAIL {unit['name']}: {error}", flush=True)
                continue
            summary["passed"] += 1
            if options.time:
                speeds.append(clang_seconds(unit, output) / seconds)
    if speeds:
        summary |= {"speed": round(geometric_mean(speeds), 2), "worst": round(min(speeds), 2)}
    print(json.dumps(summary))
    return bool(summary["failed"])


if __name__ == "__main__":
    raise SystemExit(main())
