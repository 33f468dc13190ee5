"""Runs other projects' MLIR tests by section, and shows mlir-opt what lanewise prints.

    python conformance/mlir_suites.py FOLDER [--peer mlir-opt-22] [--kernels FOLDER_OF_CL_FILES]

A section of a file under FOLDER passes if its `expected-` comments are met, or if it has none and
reads back the same from both the custom and the generic form. If its RUN line names a lowering,
that must leave none of its operations. With --peer, that tool must accept what is printed wherever
it accepts the input; so it must after lowering, for programs that run, and for each OpenCL kernel.
"""

import argparse
import json
import re
import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path

import lanewise
from lanewise import mlir
from lanewise.diagnostics import CompileError, Source
from lanewise.mlir.expectations import unmet
from lanewise.mlir.parser import read_module

LOWERED = {
    "expand-strided-metadata": ("memref.subview", "memref.expand_shape", "memref.collapse_shape"),
    "convert-memref-to-llvm": ("memref.",),
    "finalize-memref-to-llvm": ("memref.",),
}


def accepts(peer, text):
    command = [peer, "--allow-unregistered-dialect"]
    return subprocess.run(command, input=text, capture_output=True, text=True).returncode == 0


def check_section(source, start, end, peer):
    """What is wrong, or None."""
    try:
        module = read_module(source, start=start, end=end)
        mlir.verify(module)
    except CompileError as error:
        return next(iter(unmet(source, start, end, error.diagnostics)), None)
    if errors := unmet(source, start, end, []):
        return errors[0]
    texts = [mlir.print_module(module, generic) for generic in (False, True)]
    for text, generic in zip(texts, (False, True), strict=True):
        if mlir.print_module(mlir.parse(text), generic) != text:
            return "the text reads back changed"
    commands = " ".join(re.findall("RUN:.*", source.text))
    if "-entry-point-result" in commands:
        pipeline, gone = "convert-to-llvm", ("arith.", "func.", "memref.", "scf.", "vector.")
    else:
        pipeline, gone = next((pair for pair in LOWERED.items() if pair[0] in commands), ("", ()))
    if pipeline:
        mlir.run_passes(module, pipeline)
        if left := [op.kind.name for op in module.walk() if op.kind.name.startswith(gone)]:
            return f"--{pipeline} leaves {left[0]}"
        texts.append(mlir.print_module(module))
    if peer and accepts(peer, source.text[start:end]):
        return next((f"{peer} refuses the output" for t in texts if not accepts(peer, t)), None)
    return None


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peer")
    parser.add_argument("--kernels", type=Path)
    options = parser.parse_args()
    passed, total = Counter(), Counter()

    def count(group, name, problem):
        total[group] += 1
        passed[group] += problem is None
        if problem:
            print(f"FAIL {name}: {str(problem).splitlines()[0][:200]}", flush=True)

    for path in sorted(options.folder.rglob("*.mlir")):
        name = path.relative_to(options.folder)
        source = Source(str(name), path.read_text())
        cuts = [
            0,
            *[mark.start() for mark in re.finditer("// -----(?!-)", source.text)],
            len(source.text),
        ]
        for start, end in pairwise(cuts):
            try:
                problem = check_section(source, start, end, options.peer)
            except CompileError as error:
                problem = error
            count(name.parts[0], f"{name}:{source.position(start)[1]}", problem)
    for path in sorted(options.kernels.rglob("*.cl")) if options.kernels else ():
        text = lanewise.load(path, "-cl-std=CL3.0").emit("mlir")
        lanewise.compile(text, language="mlir")
        is_refused = options.peer and not accepts(options.peer, text)
        count("kernels", path.name, f"{options.peer} refuses the output" if is_refused else None)
    print(json.dumps({group: f"{passed[group]} of {total[group]}" for group in total}))
    return int(passed != total)


if __name__ == "__main__":
    raise SystemExit(main())
