"""Between NumPy's arrays and MLIR's memref descriptors, without copying elements."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Sequence
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lanewise.diagnostics import LaunchError
from lanewise.runtime.values import describe, view_of

if TYPE_CHECKING:
    from lanewise.mlir.lowering.interface import Slot


class _Memory:
    """Lends NumPy an address, and keeps alive what owns the memory there."""

    def __init__(self, interface: dict[str, Any], owner: object) -> None:
        self.__array_interface__ = interface
        self.owner = owner


class Descriptor(NamedTuple):
    allocated: int
    aligned: int
    offset: int
    sizes: Sequence[int]
    strides: Sequence[int]

    def pack(self) -> bytes:
        return struct.pack(f"QQ{1 + 2 * len(self.sizes)}q", *self[:3], *self.sizes, *self.strides)

    def view(
        self, dtype: np.dtype[Any], owner: object = None, read_only: bool = False
    ) -> np.ndarray:
        """A dtype with a shape adds its dimensions to the array's."""
        if not prod(self.sizes):
            return np.empty(self.sizes, dtype)
        inner = np.empty(dtype.shape, dtype.base)
        interface = {
            "version": 3,
            "typestr": dtype.base.str,
            "data": (self.aligned + self.offset * dtype.itemsize, read_only),
            "shape": (*self.sizes, *inner.shape),
            "strides": (*[stride * dtype.itemsize for stride in self.strides], *inner.strides),
        }
        return np.asarray(_Memory(interface, owner)).view(dtype.base)


def unpack_descriptor(data: bytes, rank: int) -> Descriptor:
    allocated, aligned, offset, *lists = struct.unpack_from(f"QQ{1 + 2 * rank}q", data)
    return Descriptor(allocated, aligned, offset, lists[:rank], lists[rank:])


def read_descriptor(address: int, rank: int) -> Descriptor:
    return unpack_descriptor(ctypes.string_at(address, 8 * (3 + 2 * rank)), rank)


def array_of(value: Any, name: str, type: str) -> np.ndarray | None:
    try:
        return view_of(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        message = f"{name} is a {type}, so it takes an array in the CPU's memory: {error}"
        raise LaunchError(message) from None


def as_array(value: Any, name: str, slot: Slot) -> np.ndarray:
    array = array_of(value, name, slot.text)
    if array is None:
        raise LaunchError(f"{name} is a {slot.text}, so it takes an array, not {describe(value)}")
    return array


def describe_array(array: np.ndarray, name: str, slot: Slot) -> Descriptor:
    def refuse(what: str) -> LaunchError:
        return LaunchError(f"{name} is a {slot.text}, so it cannot take {what}")

    if (
        array.dtype.name.removeprefix("u") != slot.dtype.removeprefix("u")
        or not array.dtype.isnative
    ):
        raise refuse(f"an array of {array.dtype}")
    rank = len(slot.shape) if slot.kind == "memref" else array.ndim - len(slot.element_shape)
    wanted = (*(slot.shape if slot.kind == "memref" else [None] * rank), *slot.element_shape)
    pairs = zip(wanted, array.shape, strict=False)
    if array.ndim != len(wanted) or any(n not in (None, size) for n, size in pairs):
        raise refuse(f"an array of shape {array.shape}")
    if slot.is_written and not array.flags.writeable:
        raise LaunchError(f"the function may write to {name}, but the array is read-only")
    size, sizes = array.itemsize * prod(slot.element_shape), array.shape[:rank]
    # NumPy leaves open the stride of a dimension that has only one element.
    strides = [prod(sizes[i + 1 :]) for i in range(rank)]
    for i, fixed in enumerate(slot.strides or [None] * rank):
        if sizes[i] > 1 and array.size:
            strides[i] = array.strides[i] // size
        elif fixed is not None:
            strides[i] = fixed
    fits = all(n in (None, m) for n, m in zip(slot.strides, strides, strict=False))
    if array.size and (slot.element_shape or not array.flags.aligned):
        whole = all(
            stride % size == 0 for n, stride in zip(sizes, array.strides, strict=False) if n > 1
        )
        fits = fits and array.flags.aligned and whole and array[(0,) * rank].flags.c_contiguous
    if not fits or (slot.is_contiguous and not array.flags.c_contiguous):
        raise refuse(
            f"an array with byte strides {array.strides}; pass a contiguous copy, or give the "
            "memref a layout such as strided<[?, ?], offset: ?>"
        )
    offset = slot.offset or 0
    return Descriptor(0, array.ctypes.data - offset * size, offset, sizes, strides)
