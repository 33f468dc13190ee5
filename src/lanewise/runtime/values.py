"""Which Python values stand for which OpenCL C types."""

from __future__ import annotations

import math
from functools import cache
from numbers import Real
from types import SimpleNamespace
from typing import Any

import numpy as np

from lanewise.diagnostics import LaunchError
from lanewise.runtime.dtypes import dtype_of
from lanewise.targets import ctype
from lanewise.targets.ctype import CType

_NUMBERS: tuple[Any, ...] = int, float, Real  # the first two are much quicker to test for


def describe(value: object) -> str:
    kind = type(value)
    package = kind.__module__.partition(".")[0]
    name = kind.__name__ if package in ("builtins", "__main__") else f"{package}.{kind.__name__}"
    return "None" if value is None else f"a value of type {name}"


def view_of(value: Any) -> np.ndarray | None:
    """The caller's own memory, never a copy. Gives None if the value is no array."""
    if isinstance(value, np.ndarray):
        return np.asarray(value)
    if isinstance(value, np.generic):
        return None
    try:
        return np.asarray(memoryview(value))
    except TypeError:
        return _from_dlpack(value) if hasattr(value, "__dlpack__") else None


def _from_dlpack(value: Any) -> np.ndarray:
    """NumPy takes all that comes by DLPack before 1.0 to be read-only, as that version cannot say.

    For the same reason, a read-only array refuses to be exported in that version.
    """
    array = np.from_dlpack(value)
    if array.flags.writeable:
        return array
    try:
        value.__dlpack__()
    except BufferError:
        return array
    interface = array.__array_interface__ | {"data": (array.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=array))


def as_array(value: Any, name: str, type: CType) -> np.ndarray:
    subject = f"'{name}' is a {type}, so it takes"
    try:
        array = view_of(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise LaunchError(f"{subject} an array in the CPU's memory: {error}") from None
    if array is None:
        raise LaunchError(f"{subject} an array or None, not {describe(value)}")
    if not (array.flags.c_contiguous or array.flags.f_contiguous):
        raise LaunchError(f"{subject} a contiguous array; see numpy.ascontiguousarray")
    return array


def fits(dtype: np.dtype[Any], pointee: CType) -> bool:
    """Whether an array of that dtype can be what a pointer leads to. Signs do not count."""
    if dtype.hasobject or not dtype.isnative:
        return False
    if dtype == np.uint8 or pointee is ctype.VOID:
        return True
    if isinstance(pointee, ctype.Record) and not pointee.is_complete:
        return True
    wanted = dtype_of(pointee).base
    if isinstance(pointee, ctype.Record) and dtype.kind == "V":
        return dtype.itemsize == wanted.itemsize and _same_fields(dtype, wanted)
    given, kinds = set(_numbers(dtype).values()), set(_numbers(wanted).values())
    if pointee is ctype.HALF:
        kinds.add(("i", 2))
    return bool(given) and given <= kinds


def _same_fields(given: np.dtype[Any], wanted: np.dtype[Any]) -> bool:
    """Whether no number starts where the struct has one of another kind. Padding may have any."""
    ours, theirs = _numbers(given), _numbers(wanted)
    overlaps = len(theirs) < len(_leaves(wanted, 0))  # a union
    return (
        overlaps or not ours or all(ours.get(at) in (kind, ("i", 1)) for at, kind in theirs.items())
    )


def _numbers(dtype: np.dtype[Any]) -> dict[int, tuple[str, int]]:
    """The kind and size of the first number of each field, by its offset."""
    return dict(_leaves(dtype, 0))


def _leaves(dtype: np.dtype[Any], start: int) -> list[tuple[int, tuple[str, int]]]:
    dtype = dtype.base
    if dtype.fields:
        fields = [dtype.fields[name] for name in dtype.names or ()]
        return [leaf for field in fields for leaf in _leaves(field[0], start + field[1])]
    if dtype.kind == "c":
        return [(start + i * dtype.itemsize // 2, ("f", dtype.itemsize // 2)) for i in (0, 1)]
    if dtype.kind in "biuS":
        return [(start, ("i", 1 if dtype.kind == "S" else dtype.itemsize))]
    return [] if dtype.kind == "V" else [(start, (dtype.kind, dtype.itemsize))]


def as_number(value: Any, type: ctype.Scalar, name: str) -> int | float:
    subject = f"'{name}' is a{'n' * (type.name[0] in 'aeio')} {type}"
    if isinstance(value, bytes | bytearray):
        value = np.frombuffer(as_bytes(value, type, name), dtype_of(type))[0]
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        value = value.item()
    if not isinstance(value, _NUMBERS):
        raise LaunchError(f"{subject}, so it takes a number, not {describe(value)}")
    low, high = limits(type)
    is_finite = -math.inf < value < math.inf
    if not type.is_float and (not is_finite or value % 1):
        raise LaunchError(f"{subject}, so it takes a whole number, not {value}")
    if is_finite and not low <= value <= high:
        shown = value if abs(value) < 1 << 1024 else "so large a number"
        raise LaunchError(f"{subject}, which cannot hold {shown}")
    return float(value) if type.is_float else int(value)


@cache
def _greatest_float(bits: int) -> float:
    """The last number that does not round to infinity."""
    info = np.finfo(f"float{bits}")
    return math.nextafter(float(info.max) + 2.0 ** (info.maxexp - info.nmant - 2), 0)


def limits(type: ctype.Scalar) -> tuple[float, float]:
    if type.is_float:
        return -_greatest_float(type.bits), _greatest_float(type.bits)
    low = -(1 << type.bits - 1) if type.signed else 0
    return low, low + (1 << type.bits) - 1


def as_bytes(value: Any, type: CType, name: str) -> bytes:
    """A vector or a struct that is passed by value."""
    dtype = dtype_of(type)
    if isinstance(value, bytes | bytearray):
        if len(value) != dtype.itemsize:
            raise LaunchError(f"'{name}' ({type}) takes {dtype.itemsize} bytes, not {len(value)}")
        return bytes(value)
    is_record = isinstance(value, np.void | np.ndarray) and value.dtype.kind == "V"
    if is_record and value.nbytes == dtype.itemsize and fits(value.dtype, type):
        return bytes(value.tobytes())
    if not isinstance(type, ctype.Vector):
        wanted = f"a structured scalar of {dtype.itemsize} bytes with its fields, or bytes"
        raise LaunchError(f"'{name}' ({type}) takes {wanted}; see Program.dtypes")
    if isinstance(value, complex | np.complexfloating):
        value = value.real, value.imag
    if is_record and not value.ndim:  # PyOpenCL's vectors
        value = value.item()
    is_sequence = isinstance(value, list | tuple | range) or np.ndim(value) == 1
    if not is_sequence or len(value) not in (type.count, *dtype.shape):
        raise LaunchError(f"'{name}' ({type}) takes a sequence of {type.count} numbers")
    numbers = [as_number(number, type.element, f"{name}[{i}]") for i, number in enumerate(value)]
    return np.array(numbers, dtype.base).tobytes().ljust(dtype.itemsize, b"\0")
