"""Compiling one file for `lanewise compile`, in this process or in a worker."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from lanewise.cli.messages import diagnostics_of, status_of
from lanewise.cli.streams import open_unit, write_outputs
from lanewise.diagnostics import Diagnostic, Error
from lanewise.driver.options import Options
from lanewise.driver.unit import Unit


class Job(NamedTuple):
    input: str
    options: Options
    action: str  # a target, "-E", or empty to check only
    assembly: bool
    line_markers: bool
    output: str
    shows_resources: bool = False
    header: str = ""
    depfile: str = ""
    goals: Sequence[str] = ()
    phony: bool = False


class Outcome(NamedTuple):
    status: int
    diagnostics: list[Diagnostic]


def carry_out(job: Job) -> Outcome:
    messages: list[Diagnostic] = []
    try:
        unit = open_unit(job.input, job.options)
        output: bytes | str = ""
        if job.action == "-E":
            output, messages = unit.preprocess(job.line_markers)
        else:
            messages = unit.warnings_for(job.action or "llvm")
            output = job.output and unit.emit(job.action, assembly=job.assembly)
        if job.shows_resources:
            messages = messages + _resource_remarks(unit, job.action)
        outputs: list[tuple[str, bytes | str]] = []
        if job.header:
            outputs.append((job.header, unit.header()))
        if job.depfile:
            outputs.append((job.depfile, _make_rules(job, unit)))
        if job.output:
            outputs.append((job.output, output))
        write_outputs(outputs, unit)
    except Error as error:
        return Outcome(status_of(error), messages + diagnostics_of(error))
    return Outcome(0, messages)


def _resource_remarks(unit: Unit, target: str) -> list[Diagnostic]:
    remarks = []
    for kernel, amounts in unit.resources(target).items():
        listing = ", ".join(f"{amount} {what}" for what, amount in amounts.items())
        remarks.append(Diagnostic("remark", f"{unit.name}: {kernel}: {listing}"))
    return remarks


def _make_rules(job: Job, unit: Unit) -> str:
    headers = [_for_make(path) for path, data in unit.included.items() if data is not None]
    sources = headers if job.input == "-" else [_for_make(job.input), *headers]
    rule = " \\\n  ".join([" ".join(map(_for_make, job.goals)) + ":", *sources])
    return "".join([f"{rule}\n", *(f"{header}:\n" for header in headers if job.phony)])


def _for_make(path: str) -> str:
    return re.sub(r"(\\*)([ \t#])", r"\1\1\\\2", path).replace("$", "$$")
