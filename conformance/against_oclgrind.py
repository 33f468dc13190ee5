"""Run the kernels of `fault_cases.py` with check="full" and under Oclgrind: who finds what?

    python conformance/against_oclgrind.py [--all]

Needs oclgrind and pyopencl. Prints the kernels on which either tool is wrong, and then the counts.
Fails if lanewise is wrong on any.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections import Counter

import fault_cases
import numpy as np

import lanewise

KINDS = {
    "out of bounds": [case[0] for case in fault_cases.OUT_OF_BOUNDS],
    "split at a barrier": [case[0] for case in fault_cases.SPLIT_GROUPS],
    "race, unset or misaligned": [case[0] for case in fault_cases.ONLY_FULL],
    "sound": fault_cases.SOUND,
}
RIGHT = "found", "silent"
SECONDS = 20


def verdict(body: str, lines: set[int]) -> str:
    """`lines` are those that a tool has blamed."""
    source = fault_cases.TEMPLATE.format(body=body).splitlines()
    faulty = {number for number, line in enumerate(source, 1) if line.endswith("//!")}
    if not faulty:
        return "false alarm" if lines else "silent"
    if not lines:
        return "missed"
    return "found" if lines & faulty else "wrong line"


def on_lanewise(body: str) -> str:
    try:
        fault_cases.launch(body, "full")
    except lanewise.KernelError as error:
        return verdict(body, {error.line})
    return verdict(body, set())


def launch_on_oclgrind(body: str) -> None:
    import pyopencl as cl

    context = cl.Context(cl.get_platforms()[0].get_devices())
    program = cl.Program(context, fault_cases.TEMPLATE.format(body=body))
    program.build("-cl-std=CL2.0 -cl-opt-disable -w", cache_dir=False)
    arrays = [np.zeros(count, np.int32) for count in (64, 64, 8)]
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=a) for a in arrays]
    queue = cl.CommandQueue(context)
    program.k(queue, (64,), (16,), *buffers, cl.LocalMemory(64), np.int32(4)).wait()


def on_oclgrind(body: str) -> str:
    """In a child process, as a kernel may crash or hang Oclgrind."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        if not (child := os.fork()):
            os.dup2(log.fileno(), sys.stderr.fileno())
            signal.alarm(SECONDS)
            try:
                launch_on_oclgrind(body)
                os._exit(0)
            finally:
                os._exit(1)
        status = os.waitpid(child, 0)[1]
        log.seek(0)
        text = log.read()
    lines = set(map(int, re.findall(r"At line (\d+)", text)))
    if "FATAL ERROR" in text or (status and not lines):
        return "cannot run"
    return verdict(body, lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--all", action="store_true", help="print every kernel")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    cases = [(kind, body) for kind, bodies in KINDS.items() for body in bodies]
    if options.child:
        import pyopencl  # noqa: F401 (once, for all children)

        print(*[on_oclgrind(body) for _, body in cases], sep="\n")
        return 0
    oclgrind = ["oclgrind", "--data-races", "--uninitialized", "--num-threads", "1"]
    command = [*oclgrind, sys.executable, __file__, "--child"]
    verdicts = subprocess.check_output(command, text=True).splitlines()
    counts = {kind: (Counter(), Counter()) for kind in KINDS}
    for (kind, body), theirs in zip(cases, verdicts, strict=True):
        ours = on_lanewise(body)
        counts[kind][0][ours] += 1
        counts[kind][1][theirs] += 1
        if options.all or ours not in RIGHT or theirs not in RIGHT:
            text = " ".join(body.replace(fault_cases.FILL, "... ").split())
            print(f"lanewise: {ours:12} Oclgrind: {theirs:12} {text}")
    for kind, (ours, theirs) in counts.items():
        print(f"{kind}: lanewise {dict(ours)}, Oclgrind {dict(theirs)}")
    return any(name not in RIGHT for ours, _ in counts.values() for name in ours)


if __name__ == "__main__":
    sys.exit(main())
