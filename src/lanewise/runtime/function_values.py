"""The bytes of the numbers, vectors and memrefs that MLIR's functions take and give."""

from __future__ import annotations

import ctypes
import reprlib
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np

from lanewise.diagnostics import LaunchError
from lanewise.ir.layout import power_of_two_above
from lanewise.mlir.lowering.interface import Slot
from lanewise.runtime import memrefs

_MOST_REMEMBERED = 64
_POINTERS = struct.Struct("QQ").pack


class Arguments:
    """What must stay alive during a call, and the bytes that each array spans."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self.descriptors: list[Any] = []
        self.spans: list[tuple[int, int, bool]] = []  # start, end, and whether it may be written

    def are_disjoint(self) -> bool:
        """Whether no array that may be written overlaps another."""
        end = written_end = 0
        for start, stop, is_written in sorted(self.spans):
            if start < (end if is_written else written_end):
                return False
            end, written_end = max(end, stop), stop if is_written else written_end
        return True


Packer = Callable[[Any, Arguments], bytes]


def is_supported(slot: Slot) -> bool:
    return bool(slot.dtype) and (slot.dtype != "bfloat16" or slot.kind in ("memref", "unranked"))


def packer(name: str, slot: Slot) -> Packer:
    if slot.kind == "vector":
        return lambda value, _: _pack_numbers(value, name, slot)
    return {"scalar": _scalar, "pointer": _pointer}.get(slot.kind, _memref)(name, slot)


def _scalar(name: str, slot: Slot) -> Packer:
    dtype = np.dtype(slot.dtype)
    plain = {"f": float, "b": bool}.get(dtype.kind, int)
    pack = struct.Struct(f"{dtype.char}{slot.size - dtype.itemsize}x").pack

    def convert(value: Any, arguments: Arguments) -> bytes:
        if value.__class__ is plain:
            with suppress(struct.error, OverflowError):
                return pack(value)
        return _pack_numbers(value, name, slot)

    return convert


def _pointer(name: str, slot: Slot) -> Packer:
    def convert(value: Any, arguments: Arguments) -> bytes:
        array = memrefs.as_array(value, name, slot)
        if not array.flags.c_contiguous or (slot.is_written and not array.flags.writeable):
            raise LaunchError(f"{name} is a pointer, so it takes a contiguous, writable array")
        address = array.ctypes.data
        arguments.arrays.append(array)
        arguments.spans.append((address, address + array.nbytes, slot.is_written))
        return struct.pack("Q", address)

    return convert


def _memref(name: str, slot: Slot) -> Packer:
    """All that is checked, and all of the descriptor but its pointer, is worked out once a shape.

    The allocated pointer is null, so that the function cannot free the caller's memory.
    """
    known: dict[tuple[Any, ...], tuple[bytes, int, int, int]] = {}

    def analyze(array: np.ndarray) -> tuple[bytes, int, int, int]:
        descriptor = memrefs.describe_array(array, name, slot)
        reaches = [(size - 1) * step for size, step in zip(array.shape, array.strides, strict=True)]
        low, high = sum(min(reach, 0) for reach in reaches), sum(max(reach, 0) for reach in reaches)
        shift = descriptor.aligned - array.ctypes.data
        return descriptor.pack()[16:], shift, low, high + array.itemsize

    def convert(value: Any, arguments: Arguments) -> bytes:
        array = memrefs.as_array(value, name, slot)
        key = array.dtype, array.shape, array.strides, array.flags.num
        if key not in known:
            if len(known) >= _MOST_REMEMBERED:
                known.clear()
            known[key] = analyze(array)
        numbers, shift, low, high = known.get(key) or analyze(array)
        address = array.ctypes.data
        arguments.arrays.append(array)
        arguments.spans.append((address + low, address + high, slot.is_written))
        descriptor = _POINTERS(0, address + shift) + numbers
        if slot.kind == "memref":
            return descriptor
        arguments.descriptors.append(ctypes.create_string_buffer(descriptor))
        return _POINTERS(len(numbers) // 16, ctypes.addressof(arguments.descriptors[-1]))

    return convert


def _rows(slot: Slot) -> tuple[int, int, int]:
    """How many rows a vector has, and the elements and bytes of each."""
    *outer, count = slot.element_shape or (1,)
    size = (count + 7) // 8 if slot.dtype == "bool" else count * np.dtype(slot.dtype).itemsize
    return prod(outer), count, power_of_two_above(size)


def _pack_numbers(value: Any, name: str, slot: Slot) -> bytes:
    """An integer may be given signed or not."""
    dtype, given = np.dtype(slot.dtype), np.asarray(None)
    with suppress(ValueError):  # a ragged list
        given = np.asarray(value)
    kinds = "biuf" if dtype.kind == "f" else "biu"
    fits = given.shape == slot.element_shape and given.dtype.kind in kinds
    if fits and dtype.kind != "f":
        bits = 1 if dtype.kind == "b" else 8 * dtype.itemsize
        fits = -(1 << bits - 1) <= int(given.min()) and int(given.max()) < 1 << bits
    if not fits:
        raise LaunchError(f"{name} is a {slot.text}, so it cannot take {reprlib.repr(value)}")
    count, _, size = _rows(slot)
    rows = given.astype(dtype).reshape(count, -1)
    if dtype.kind == "b":
        rows = np.packbits(rows, axis=1, bitorder="little")
    return b"".join([row.tobytes().ljust(size, b"\0") for row in rows]).ljust(slot.size, b"\0")


def unpack_numbers(data: bytes, slot: Slot) -> Any:
    if slot.kind == "pointer":
        return int.from_bytes(data, sys.byteorder)
    count, length, size = _rows(slot)
    raw = np.frombuffer(data, np.uint8, count * size).reshape(count, size)
    bits = np.unpackbits(raw, axis=1, bitorder="little") if slot.dtype == "bool" else raw
    array = bits.view(slot.dtype)[:, :length].reshape(slot.element_shape).copy()
    return array.item() if slot.kind == "scalar" else array
