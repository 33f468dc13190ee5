"""Compile OpenCL C, C++ for OpenCL, LLVM IR or MLIR.

clang's flags carry over: -D, -U, -I, -include, -x, -cl-std, the other -cl- options, -O, -w, -W...,
--target, -mcpu, -Xclang -cl-ext and -fsyntax-only. So do llvm-spirv's --spirv-max-version and
--spirv-gen-kernel-arg-name-md.

examples:
  lanewise compile saxpy.cl                               writes saxpy.spv
  lanewise compile saxpy.cl -t ptx --arch sm_80 -o -      prints PTX
  lanewise compile kernel.bc -S -o kernel.spvasm          LLVM bitcode to SPIR-V as text
  lanewise compile kernels/*.cl -j 8 -MD -o build/        many files, with dependency files
"""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator

from lanewise.cli.jobs import Job, Outcome, carry_out
from lanewise.cli.streams import claim, output_path
from lanewise.diagnostics import OptionError
from lanewise.driver.options import CHECKS, Options, target_of_triple
from lanewise.driver.unit import GPU_TARGETS, TARGETS, language_of

TAKES_CLANG_FLAGS = True

_SUFFIXES = {  # without and with -S
    "spirv": (".spv", ".spvasm"),
    "amdgpu": (".hsaco", ".s"),
    "ptx": (".ptx", ".ptx"),
    "cpu": (".o", ".s"),
    "llvm": (".ll", ".ll"),
    "mlir": (".mlir", ".mlir"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE... [-t TARGET] [--arch A] [-S] [-o OUT] [-x LANG] [flags]"
    add = parser.add_argument
    add(
        "-t",
        dest="target",
        choices=TARGETS,
        help="default: by --target, --arch or OUT, or else spirv",
    )
    add("--arch", metavar="A", help="the processor, such as gfx90a, sm_80 or znver3")
    add("-S", dest="assembly", action="store_true", help="write text")
    add("-o", dest="output", type=output_path, metavar="OUT", help="a file, a folder, or -")
    add("-E", dest="preprocess", action="store_true", help="only preprocess")
    add("-P", dest="line_markers", action="store_false", help="with -E: no line markers")
    add("--check", choices=CHECKS, default="bounds", help="for the CPU (default: bounds)")
    add("--header", default="", metavar="OUT.h", help="for the CPU: also write a C header")
    add("--resource-usage", action="store_true", help="for GPUs: show registers and memory")
    add("-j", dest="jobs", type=int, default=1, metavar="N", help="compile N files at a time")
    add = parser.add_argument_group("dependency files, for Make and Ninja").add_argument
    add("-MD", "-MMD", dest="depend", action="store_true", help="write one beside each output")
    add("-M", "-MM", dest="only_depend", action="store_true", help="only print one")
    add("-MF", dest="depfile", metavar="FILE", help="write it there")
    add("-MT", "-MQ", dest="goals", action="append", metavar="NAME", help="a target of its rule")
    add("-MP", dest="phony", action="store_true", help="add an empty rule for each header")


def run(args: argparse.Namespace) -> int:
    jobs = _plan(args)
    is_parallel = min(args.jobs, len(jobs)) > 1
    outcomes = _in_parallel(jobs, args.jobs) if is_parallel else map(carry_out, jobs)
    if len(jobs) > 1 and sys.stderr.isatty() and args.style.format == "text":
        from rich.console import Console
        from rich.progress import track

        console = Console(stderr=True)
        outcomes = iter(track(outcomes, "Compiling", len(jobs), console=console, transient=True))
    status = 0
    for outcome in outcomes:
        args.style.show(outcome.diagnostics)
        status = max(status, outcome.status)
    return status


def _in_parallel(jobs: list[Job], workers: int) -> Iterator[Outcome]:
    """The workers start at once, before a progress bar has a thread that they would inherit."""
    from concurrent.futures import ProcessPoolExecutor

    pool = ProcessPoolExecutor(min(workers, len(jobs)))
    outcomes = pool.map(carry_out, jobs)

    def in_order() -> Iterator[Outcome]:
        try:
            yield from outcomes
        finally:
            pool.shutdown(cancel_futures=True)

    return in_order()


def _plan(args: argparse.Namespace) -> list[Job]:
    """Everything that can be wrong with the call is found here, before any file is written."""
    inputs: list[str] = args.words
    options: Options = args.options._replace(check=args.check, arch=args.arch or args.options.arch)
    if not inputs:
        raise OptionError.at(None, "no input files")
    if args.jobs < 1:
        raise OptionError.at(None, "-j needs a positive number")
    if len(inputs) > 1 and ("-" in inputs or args.header or args.depfile or args.goals):
        raise OptionError.at(None, "-, --header, -MF and -MT go with a single input")
    action = "-E" if args.preprocess else "" if options.settings.check_all else _target(args)
    assembly = args.assembly or (args.output or "").endswith(".spvasm")
    _check_flags(args, action)
    jobs = []
    for path in inputs:
        language = options.language or ("opencl" if path == "-" else language_of(path))
        if args.preprocess and language != "opencl":
            raise OptionError.at(None, f"-E is for OpenCL C, which '{path}' is not")
        output = _output(args, path, action) if action else ""
        job = Job(path, options, action, assembly, args.line_markers, output)
        job = job._replace(shows_resources=args.resource_usage, header=args.header)
        if args.depend or args.depfile or args.only_depend:
            if language == "clcpp":
                raise OptionError.at(None, f"only clang sees what '{path}' includes; use clang -M")
            job = _with_dependencies(job, args)
        jobs.append(job)
    _check_for_clashes(jobs)
    return jobs


def _with_dependencies(job: Job, args: argparse.Namespace) -> Job:
    goal = job.output if job.output not in ("", "-") else _stem(job.input) + ".spv"
    depfile = os.path.splitext(goal)[0] + ".d"
    if args.only_depend:  # as in C compilers, -o then names the dependency file
        if args.output and not os.path.isdir(args.output):
            goal = _stem(job.input) + _SUFFIXES.get(job.action, _SUFFIXES["spirv"])[job.assembly]
            depfile = args.output
        elif not args.output:
            depfile = "-"
        job = job._replace(output="")
    return job._replace(
        depfile=args.depfile or depfile, goals=args.goals or [goal], phony=args.phony
    )


def _check_flags(args: argparse.Namespace, action: str) -> None:
    if args.resource_usage and action not in GPU_TARGETS:
        raise OptionError.at(None, "--resource-usage needs -t amdgpu or -t ptx")
    if args.arch and action in ("spirv", "mlir"):
        raise OptionError.at(None, f"-t {action} is the same for all processors; leave out --arch")
    if "-m32" in args.options.words and action in (*GPU_TARGETS, "cpu"):
        raise OptionError.at(None, f"-t {action} has 64-bit pointers only; leave out -m32")
    if args.header and action != "cpu":
        raise OptionError.at(None, "--header needs -t cpu")


def _target(args: argparse.Namespace) -> str:
    suffix = os.path.splitext(args.output or "")[1]
    if suffix == ".bc" and not args.assembly:
        raise OptionError.at(None, "lanewise writes LLVM IR as text only; name the output .ll")
    if args.target:
        return str(args.target)
    if "-emit-llvm" in args.options.words:
        return "llvm"
    if args.options.triple:
        return target_of_triple(args.options.triple)
    if arch := args.arch or args.options.arch:
        return "amdgpu" if arch.startswith("gfx") else "ptx" if arch.startswith("sm_") else "cpu"
    return next((target for target in _SUFFIXES if _SUFFIXES[target][0] == suffix), "spirv")


def _output(args: argparse.Namespace, path: str, action: str) -> str:
    given: str | None = args.output
    if given is None and (action == "-E" or path == "-"):
        return "-"
    if given is None or os.path.isdir(given):
        suffix = ".i" if action == "-E" else _SUFFIXES[action][args.assembly]
        return os.path.join(given or "", _stem(path) + suffix)
    if len(args.words) > 1 or given.endswith(os.sep):
        raise OptionError.at(None, f"'{given}' is not a folder, which -o needs to be here")
    return given


def _stem(path: str) -> str:
    return "stdin" if path == "-" else os.path.splitext(os.path.basename(path))[0]


def _check_for_clashes(jobs: list[Job]) -> None:
    uses = {os.path.realpath(job.input): "an input" for job in jobs}
    for job in jobs:
        for path in filter(None, (job.output, job.header, job.depfile)):
            claim(path, uses, f"an output of '{job.input}'")
