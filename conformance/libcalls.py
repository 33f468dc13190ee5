"""Checks `lanewise opt` against LLVM's tests of amdgpu-simplify-libcall, in their three modes.

    python conformance/libcalls.py FILE_OR_FOLDER...

The check lines pin the names and syntax of an old LLVM, so they are read for their meaning: each
function must end with the calls, operations and constants that they name, and with no other call
of a math function. opt-22 must verify the output.
"""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

from lanewise.driver.llvm_opt import run_passes

CALL = re.compile(r"\bcall [^@]*@(\w+)\(")
ARITHMETIC = re.compile(r"\b(fmul|fdiv|fadd|fptosi|sitofp|shl|and|or)\b")
CONSTANT = re.compile(r"-?\d\.\d+e[-+]\d+|0x[0-9A-F]{16}|(?<=[ ,] )-?\d+\b|(?<=i32 )\d+")
STORED_PARAMETER = re.compile(r"store float %y\b")


def modes(text):
    """The flags and the check prefixes of each RUN line."""
    for line in re.findall(r"^; RUN: opt (.*)", text, re.MULTILINE):
        command, _, check = line.partition("|")
        flags = [word for word in command.split() if word.startswith("-")]
        yield flags, re.findall(r"-check-prefix=(\S+)", check)


def checks_by_function(text, prefixes):
    checks, current = {}, []
    for prefix, label, line in re.findall(r"^; (\S+?)(-LABEL)?: +(.*)", text, re.MULTILINE):
        if prefix in prefixes and label:
            current = checks[re.search(r"@(\w+)", line)[1]] = []
        elif prefix in prefixes and not line.startswith("attributes"):
            current.append(re.sub(r"\[\[.*?\]\]|{{.*?}}|, align \d+", "", line))
    return checks


def faults(lines, body, output):
    declared = [line for line in lines if line.startswith("declare")]
    wanted = "\n".join(line for line in lines if line not in declared)
    for line in declared:
        if (name := re.search(r"@\w+\(", line)[0]) not in output:
            yield f"no declaration of {name}"
    calls, expected = Counter(CALL.findall(body)), Counter(CALL.findall(wanted))
    yield from (f"no call of {name}" for name in expected - calls)
    if wanted:
        yield from (f"a call of {name}" for name in calls - expected if name.startswith("_Z"))
    missing = Counter(ARITHMETIC.findall(wanted)) - Counter(ARITHMETIC.findall(body))
    yield from (f"too few {opcode}" for opcode in missing)
    yield from (
        f"no constant {number}" for number in CONSTANT.findall(wanted) if number not in body
    )
    if STORED_PARAMETER.search(wanted) and "store float %1," not in body:
        yield "no store of the second parameter"


def check(path):
    text, failed = path.read_text(), 0
    for flags, prefixes in modes(text):
        output = run_passes(text.encode(), str(path), flags)
        subprocess.run(
            ["opt-22", "-passes=verify", "-disable-output"], input=output.encode(), check=True
        )
        bodies = dict(re.findall(r"^define [^@]*@(\w+)(.*?)^}", output, re.MULTILINE | re.DOTALL))
        checks, passed = checks_by_function(text, prefixes), 0
        for name, lines in checks.items():
            found = list(faults(lines, bodies[name].partition("\n")[2], output))
            passed += not found
            if found:
                print(f"FAIL {name}: {'; '.join(found)}")
        print(f"{path.name} {prefixes[-1]}: {passed} of {len(checks)}")
        failed += len(checks) - passed
    return failed


if __name__ == "__main__":
    paths = [Path(name) for name in sys.argv[1:]]
    files = [file for path in paths for file in (sorted(path.glob("*.ll")) or [path])]
    sys.exit(sum(map(check, files)) > 0)
