"""Spell out the Itanium-mangled names of OpenCL C functions, one a line.

example:
  lanewise demangle _Z6sincosfPU3AS4f          prints sincos(float, generic float *)
"""

from __future__ import annotations

import argparse

from lanewise.cli.messages import diagnostics_of
from lanewise.cli.streams import read_file
from lanewise.diagnostics import Error
from lanewise.targets import spaces
from lanewise.targets.mangling import demangle

_SPACES = {
    "spir": spaces.SPIR,
    "amdgcn": spaces.AMDGPU,
    "amdgcn-old": spaces.AMDGPU_OLD,
    "nvptx": spaces.NVPTX,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("names", nargs="+", metavar="NAME", help="a name, or - for those on standard input")
    add("--spaces", choices=_SPACES, default="spir", help="whose address spaces (default: spir)")


def run(args: argparse.Namespace) -> int:
    status = 0
    for word in args.names:
        for name in read_file(word).decode(errors="replace").split() if word == "-" else [word]:
            try:
                print(demangle(name, _SPACES[args.spaces]))
            except Error as error:
                args.style.show(diagnostics_of(error))
                status = 1
    return status
