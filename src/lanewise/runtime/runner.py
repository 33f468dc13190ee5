"""The functions that programs expect of MLIR's runner libraries. They print to `sys.stdout`."""

from __future__ import annotations

import ctypes
import math
import re
import struct
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from ctypes import CFUNCTYPE, c_char_p, c_double, c_float, c_int64, c_uint16, c_uint64, c_void_p
from functools import cache, partial
from typing import Any

import numpy as np

from lanewise.runtime.memrefs import Descriptor, read_descriptor

LIBC = ctypes.CDLL(None)
STDIO = {"printf", "puts", "putchar"}

_Printer = tuple[Callable[..., str], list[Any]]  # gives the text; the types of its parameters

_ELEMENTS = {
    "I8": "i1",
    "I16": "i2",
    "I32": "i4",
    "I64": "i8",
    "Ind": "u8",
    "F16": "f2",
    "F32": "f4",
    "F64": "f8",
    "BF16": "u2",
}
_PRINT_MEMREF = re.compile(
    rf"(_mlir_ciface_)?printMemref(Shape)?(?:(\d)d)?({'|'.join(_ELEMENTS)})"
).fullmatch
_OLD_NAME = re.compile(r"print_memref_([if]\d+)$")  # until 2022
_PUNCTUATION = {"printOpen": "( ", "printClose": " )", "printComma": ", ", "printNewline": "\n"}


def _real(number: float) -> str:
    return "-nan" if math.isnan(number) and math.copysign(1, number) < 0 else f"{number:g}"


def _bfloat(bits: int) -> float:
    return float(struct.unpack("<f", struct.pack("<I", bits << 16))[0])


def _nested(array: np.ndarray, rank: int, spell: Callable[[Any], str]) -> str:
    if array.ndim == 1:
        return "[" + (", " + " " * rank).join(map(spell, array.tolist())) + "]"
    gap = ", \n" + " " * (rank - array.ndim + 1)
    return "[" + gap.join(_nested(part, rank, spell) for part in array) + "]"


def _memref_text(memref: Descriptor, element: str, ranked: bool, shape_only: bool) -> str:
    rank = len(memref.sizes)
    head = f"{'' if ranked else 'Unranked '}Memref base@ = {memref.aligned:#x} rank = {rank}"
    head += f" offset = {memref.offset} sizes = {memref.sizes} strides = {memref.strides}"
    if shape_only:
        return head + "\n"
    spellings: dict[str, Callable[[Any], str]] = {
        "I8": lambda n: chr(n % 256),
        "BF16": lambda n: _real(_bfloat(n)),
    }
    spell = spellings.get(element, _real if element[0] == "F" else str)
    array = np.atleast_1d(memref.view(np.dtype(_ELEMENTS[element])))
    return f"{head} data = \n{_nested(array, rank, spell)}\n"


def _unranked(address: int) -> Descriptor:
    rank, place = struct.unpack("qQ", ctypes.string_at(address, 16))
    return read_descriptor(place, rank)


def _copy(size: int, source: int, target: int) -> None:
    dtype = np.dtype(f"V{size}")
    _unranked(target).view(dtype)[...] = _unranked(source).view(dtype)


def _memref_printer(name: str) -> _Printer | None:
    found = _PRINT_MEMREF(name)
    if found is None:
        return None
    by_pointer, shape_only, rank, element = found.groups()

    def from_pointer(address: int) -> str:
        memref = read_descriptor(address, int(rank)) if rank else _unranked(address)
        return _memref_text(memref, element, bool(rank), bool(shape_only))

    def from_fields(count: int, address: int) -> str:
        return _memref_text(read_descriptor(address, count), element, False, bool(shape_only))

    if by_pointer:
        return from_pointer, [c_void_p]
    return None if rank else (from_fields, [c_int64, c_void_p])


_PRINTERS: dict[str, _Printer] = {
    **{name: (partial(str, text), []) for name, text in _PUNCTUATION.items()},
    "printI64": (str, [c_int64]),
    "printU64": (str, [c_uint64]),
    "printF32": (_real, [c_float]),
    "printF64": (_real, [c_double]),
    "printF16": (lambda bits: _real(float(np.uint16(bits).view(np.float16))), [c_uint16]),
    "printBF16": (lambda bits: _real(_bfloat(bits)), [c_uint16]),
    "printString": (lambda text: text.decode(errors="replace"), [c_char_p]),
}
_OTHERS = {
    "rtclock": CFUNCTYPE(c_double)(time.time),
    "_mlir_ciface_nanoTime": CFUNCTYPE(c_int64)(time.perf_counter_ns),
    "printFlops": CFUNCTYPE(None, c_double)(
        lambda flops: print(f"{flops / 1e9:f} GFLOPS", file=sys.stderr)
    ),
    "memrefCopy": CFUNCTYPE(None, c_int64, c_void_p, c_void_p)(_copy),
}


@cache
def _callback(name: str, beside_stdio: bool) -> Any:
    today = _OLD_NAME.sub(lambda old: f"printMemref{old[1].upper()}", name)
    found = _PRINTERS.get(name) or _memref_printer(today)
    if found is None:
        return _OTHERS.get(name)
    text, types = found

    def write(*args: Any) -> None:
        if beside_stdio:
            LIBC.fflush(None)
        with suppress(BrokenPipeError):  # the next write from Python raises it
            print(text(*args), end="", flush=beside_stdio)

    return CFUNCTYPE(None, *types)(write)


def address_of(name: str, beside_stdio: bool) -> int | None:
    """Of a runner's function, or else of the C library's.

    `beside_stdio` keeps the output in order with what the C library prints.
    """
    function = _callback(name, beside_stdio) or getattr(LIBC, name, None)
    return ctypes.cast(function, c_void_p).value if function else None
