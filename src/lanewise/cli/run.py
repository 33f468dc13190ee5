"""Run a kernel on the CPU and print the buffers that it may write. For MLIR, run main.

Give one ARG for each parameter of the kernel:
  2.5   7   1,2,3,4     a number or a vector; for a pointer, a buffer with these elements
  x.npy                 an array, image or struct that NumPy saved; the file is not changed
  normalized:x.npy      an image whose 8- or 16-bit integers stand for 0 to 1, or -1 to 1
  zeros:1024            a buffer of the pointer's type; zeros:64x64 has two dimensions
  range:1024            likewise, with 0, 1, 2...
  local:4096            so many bytes of local memory
  null                  a null pointer
  pixels,clamp,nearest  a sampler: pixels or normalized coordinates, addressing, filter

clang's flags carry over, as in `lanewise compile`.

examples:
  lanewise run saxpy.cl 2.0 range:8 zeros:8 8
  lanewise run blur.cl --kernel blur --global 640,480 in.npy zeros:480x640 --save out=blurred.npy
  lanewise run matmul.mlir
"""

from __future__ import annotations

import argparse
import io
import sys
from typing import Any

import numpy as np

from lanewise.cli.streams import open_unit, write_outputs
from lanewise.cli.values import value_of
from lanewise.diagnostics import OptionError
from lanewise.driver.options import CHECKS
from lanewise.driver.unit import Unit
from lanewise.ir.types import GLOBAL
from lanewise.runtime.dtypes import dtype_of
from lanewise.runtime.images import image_axes
from lanewise.runtime.program import Program
from lanewise.targets import ctype

TAKES_CLANG_FLAGS = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [--kernel K] [--global 64,64] [--local 8,8] [flags] [ARG...]"
    add = parser.add_argument
    add("--kernel", metavar="K", help="needed if the file has several")
    add("--global", type=sizes, metavar="X,Y,Z", help="default: as the first buffer or image")
    add("--local", type=sizes, metavar="X,Y,Z", help="the work-group's size")
    add("--offset", type=sizes, metavar="X,Y,Z", help="the global offset")
    add("--check", choices=CHECKS, default="bounds", help="default: bounds")
    add(
        "--save",
        action="append",
        default=[],
        metavar="NAME=FILE",
        help="save that parameter's buffer as .npy, and print none; may be repeated",
    )


def sizes(text: str) -> tuple[int, ...]:
    return tuple(int(size) for size in text.split(","))


def run(args: argparse.Namespace) -> int:
    if not args.words:
        raise OptionError.at(None, "no input file")
    path, *words = args.words
    unit = open_unit(path, args.options._replace(check=args.check), use_cache=True)
    args.style.show(unit.summary.warnings)
    if unit.options.language == "mlir" and not (args.kernel or words):
        from lanewise.runtime.functions import run_main

        run_main(unit)
    else:
        _launch(unit, _kernel_name(unit, args.kernel), words, args)
    return 0


def kernel_names(unit: Unit, wanted: str | None) -> list[str]:
    """The kernel that --kernel asks for, or else all."""
    names = unit.cpu_summary.kernels
    if not names:
        raise OptionError.at(None, f"'{unit.name}' has no kernel")
    if wanted is not None and wanted not in names:
        raise OptionError.choice("kernel", wanted, names)
    return [wanted] if wanted else names


def _kernel_name(unit: Unit, wanted: str | None) -> str:
    names = kernel_names(unit, wanted)
    if len(names) > 1:
        raise OptionError.at(None, f"choose a kernel with --kernel: {', '.join(names)}")
    return names[0]


def _launch(unit: Unit, name: str, words: list[str], args: argparse.Namespace) -> None:
    kernel = Program(unit).kernels[name]
    parameters = kernel.parameters
    if len(words) != len(parameters):
        message = f"{len(words)} arguments for the {len(parameters)} parameters of {kernel!r}"
        raise OptionError.at(None, message)
    values = [value_of(word, parameter) for word, parameter in zip(words, parameters, strict=True)]
    arrays = {
        parameter: array
        for parameter, value in zip(parameters, values, strict=True)
        if isinstance(array := getattr(value, "array", value), np.ndarray)
    }
    saves = _saves(args.save, {parameter.name: array for parameter, array in arrays.items()})
    global_size = getattr(args, "global") or _default_size(arrays)
    kernel(global_size, args.local, *values, global_offset=args.offset)
    write_outputs([(path, _as_npy(array)) for path, array in saves], unit)
    for parameter, array in arrays.items():
        if not saves and _is_output(parameter.type):
            _print(parameter.name, array)


def _as_npy(array: Any) -> bytes:
    content = io.BytesIO()
    np.save(content, array)
    return content.getvalue()


def _print(name: str, array: Any) -> None:
    """Only a terminal gets a long array cut short."""
    label = f"{name} = "
    if array.size <= np.get_printoptions()["threshold"] or sys.stdout.isatty():
        print(label + np.array2string(array, separator=", ", prefix=label, floatmode="unique"))
    else:  # NumPy's layout of a whole array takes quadratic time
        print(f"{label}[{', '.join(map(str, array.flat))}]")


def _saves(requests: list[str], arrays: dict[str, Any]) -> list[tuple[str, Any]]:
    saves = []
    for request in requests:
        name, _, path = request.partition("=")
        if name not in arrays:
            raise OptionError.choice("buffer to save", name, list(arrays))
        saves.append((path or f"{name}.npy", arrays[name]))
    return saves


def _default_size(arrays: dict[ctype.Parameter, Any]) -> tuple[int, ...]:
    for parameter, array in arrays.items():
        if isinstance(parameter.type, ctype.Pointer):
            return (array.nbytes // max(dtype_of(parameter.type.pointee).itemsize, 1),)
    for parameter, array in arrays.items():
        if isinstance(parameter.type, ctype.Handle):
            return tuple(reversed(array.shape[: image_axes(parameter.type)]))
    return (1,)


def _is_output(type: ctype.CType) -> bool:
    if isinstance(type, ctype.Pointer):
        return type.space == GLOBAL and not type.qualifiers & ctype.CONST
    return isinstance(type, ctype.Handle) and "write" in type.name
