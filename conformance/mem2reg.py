"""Compares what `--mem2reg` promotes with the checks in other projects' tests, by section.

    python conformance/mem2reg.py FOLDER

FOLDER has `polygeist/` and `upstream/Dialect/`. Every output must read back and verify. An
upstream section passes if as many allocas remain as its checks name. Polygeist's checks do not
always show the allocas, so there no more loads of an alloca may remain than the checks name.
"""

import argparse
import re
from collections import Counter
from pathlib import Path

from lanewise.diagnostics import CompileError, Source
from lanewise.mlir.checking import verify, verify_and_repair
from lanewise.mlir.parser import read_module
from lanewise.mlir.printer import print_module
from lanewise.passes.names import PASSES

ALLOCAS = ("llvm.alloca", "memref.alloca")
LOADS = ("llvm.load", "memref.load", "affine.load")


def promoted(name, text):
    module = read_module(Source(name, text))
    verify_and_repair(module)
    PASSES["mem2reg"](module)
    again = read_module(Source("output", print_module(module)))
    verify(again)
    return list(again.walk())


def checks_naming(names, text):
    checks = re.findall(r"// *CHECK(?:-NEXT|-DAG|-SAME)?:(.*)", text)
    return sum(any(name in check for name in names) for check in checks)


def outcome(path, text):
    try:
        remaining = promoted(path.name, text)
    except CompileError as error:
        return "not read", error.diagnostics[0].message
    if path.parent.name == "polygeist":
        loads = [op for op in remaining if op.kind.name in LOADS]
        expected = checks_naming(LOADS, text)
        found = max(expected, sum(load.operands[0].kind.name in ALLOCAS for load in loads))
    else:
        expected = checks_naming(ALLOCAS, text)
        found = sum(op.kind.name in ALLOCAS for op in remaining)
    verdict = "pass" if found == expected else "promotes more" if found < expected else "fail"
    return verdict, f"{found} remain, not {expected}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    groups = {"polygeist": sorted(folder.glob("polygeist/*.mlir"))}
    for path in sorted(folder.glob("upstream/Dialect/*/mem2reg*.mlir")):
        groups[f"{path.parent.name}/{path.name}"] = [path]
    for group, paths in groups.items():
        tally = Counter()
        for path in paths:
            for text in re.split(r"(?m)^// -----.*$", path.read_text()):
                if function := re.search(r"(?m)^[^/]*func .*?@(\w+).*\{$", text):
                    verdict, detail = outcome(path, text)
                    tally[verdict] += 1
                    if verdict != "pass":
                        print(f"  {path.name} @{function[1]}: {verdict}: {detail}")
        print(f"{group}: {dict(tally)}")


if __name__ == "__main__":
    main()
