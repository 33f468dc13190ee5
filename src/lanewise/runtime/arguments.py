"""Checks a launch's arguments, and turns them into the numbers of the launch block."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from ctypes import addressof, c_char
from struct import Struct
from typing import Any

import numpy as np

from lanewise.diagnostics import LaunchError
from lanewise.ir.layout import Layout, align_up
from lanewise.ir.types import GLOBAL, LOCAL
from lanewise.runtime.dtypes import dtype_of
from lanewise.runtime.values import as_array, as_bytes, as_number, describe, fits, limits
from lanewise.simd import abi
from lanewise.targets import ctype
from lanewise.targets.ctype import Parameter

_MOST_LOCAL_BYTES = 1 << 30
_from_buffer: Callable[[Any], c_char] = c_char.from_buffer


class LocalMemory:
    """The argument for a `local` pointer: so many bytes for each work-group."""

    def __init__(self, nbytes: int) -> None:
        if not isinstance(nbytes, int | np.integer) or not 0 < nbytes <= _MOST_LOCAL_BYTES:
            raise LaunchError(
                f"local memory takes 1 to {_MOST_LOCAL_BYTES:,} bytes, not {nbytes!r}"
            )
        self.nbytes = int(nbytes)

    def __repr__(self) -> str:
        return f"LocalMemory({self.nbytes})"


class Call:
    """The arguments of one launch."""

    __slots__ = ("constants", "held", "local_bytes", "numbers", "spans")

    def __init__(self) -> None:
        self.numbers: list[Any] = []
        self.spans: list[tuple[int, int]] = []  # each buffer's address and size
        self.constants: tuple[int, ...] = ()  # what the kernel is specialized for
        self.local_bytes = 0
        # Arguments that the slower path made arrays of, by the parameter's number.
        self.held: tuple[tuple[int, str, np.ndarray], ...] = ()

    def add_array(self, array: np.ndarray, number: int, name: str) -> None:
        address, read_only = array.ctypes.data, not array.flags.writeable
        self.numbers += address, abi.extent(array.nbytes, GLOBAL, number, read_only)
        self.spans.append((address, array.nbytes))
        self.held += ((number, name, array),)

    def traits(self) -> tuple[bool, bool]:
        """Whether all buffers are small, and whether none overlaps another."""
        small, disjoint, end = True, True, 0
        self.spans.sort()
        for address, size in self.spans:
            if address < end:
                disjoint = False
            if size > abi.SMALL_OBJECT:
                small = False
            end = address + size
        return small, disjoint


Converter = Callable[[Any, Call], None]


class Signature:
    """A converter for each parameter, and the layout of what they give."""

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self.converters: list[Converter] = []
        self.count = 0  # of the lowered kernel's parameters: an image takes five
        layout = "="
        for parameter in parameters:
            codes, convert = _converter(parameter, self.count)
            self.converters.append(convert)
            self.count += len(codes)
            layout += "".join(f"{code}{-Struct('=' + code).size % 8}x" for code in codes)
        self.pack = Struct(layout).pack


def _converter(parameter: Parameter, number: int) -> tuple[list[str], Converter]:
    """The `struct` code of each lowered parameter, and the function that gives their values."""
    name, type = parameter.name, parameter.type
    if isinstance(type, ctype.Pointer):
        return ["QQ"], (_local if type.space == LOCAL else _buffer)(name, type, number)
    if type is ctype.SAMPLER:
        return ["i"], _sampler(name)
    if isinstance(type, ctype.Handle):
        return ["QQ", *"iiii"], _image(name, type, number)
    if isinstance(type, ctype.Scalar) and type.bits not in (1, 8, 16, 32, 64):
        return _odd_integer(name, type)
    if isinstance(type, ctype.Scalar):
        dtype = dtype_of(type)
        return [{"l": "q", "L": "Q"}.get(dtype.char, dtype.char)], _scalar(name, type)
    size = dtype_of(type).itemsize
    return [f"{size}s"], lambda value, call: call.numbers.append(as_bytes(value, type, name))


def _buffer(name: str, type: ctype.Pointer, number: int) -> Converter:
    tag = abi.extent(0, type.space, number)
    accepted: set[np.dtype[Any]] = set()

    def convert(value: Any, call: Call) -> None:
        if value.__class__ is np.ndarray and value.dtype in accepted:
            try:
                address = addressof(_from_buffer(value))  # several times as fast as `.ctypes`
            except (TypeError, ValueError):
                pass  # it is read-only, empty or not in C order
            else:
                size = value.nbytes
                call.numbers += address, size | tag
                call.spans.append((address, size))
                return
        if value is None:
            call.numbers += 0, tag
            return
        array = as_array(value, name, type)
        if not fits(array.dtype, type.pointee):
            message = f"'{name}' is a {type}, so it cannot take an array of {array.dtype}"
            is_record = isinstance(type.pointee, ctype.Record)
            raise LaunchError(message + "; Program.dtypes has the struct's layout" * is_record)
        accepted.add(array.dtype)
        call.add_array(array, number, name)

    return convert


def _local(name: str, type: ctype.Pointer, number: int) -> Converter:
    def convert(value: Any, call: Call) -> None:
        if not isinstance(value, LocalMemory):
            wanted = "lanewise.LocalMemory(nbytes)"
            raise LaunchError(f"'{name}' is a {type}, so it takes {wanted}, not {describe(value)}")
        call.numbers += call.local_bytes, abi.extent(value.nbytes, LOCAL, number)
        call.local_bytes += align_up(value.nbytes + 1, abi.ALIGNMENT)

    return convert


def _scalar(name: str, type: ctype.Scalar) -> Converter:
    own = dtype_of(type).type
    plain = {int, float, np.float64} if type.is_float else {int, np.int32, np.int64}
    low, high = limits(type)

    def convert(value: Any, call: Call) -> None:
        kind = value.__class__
        is_plain = kind is own or (kind in plain and low <= value <= high)
        call.numbers.append(value if is_plain else as_number(value, type, name))

    return convert


def _odd_integer(name: str, type: ctype.Scalar) -> tuple[list[str], Converter]:
    """LLVM IR and MLIR have integers of any width."""
    size = Layout(64).size(type.ir)

    def convert(value: Any, call: Call) -> None:
        number = int(as_number(value, type, name)) % (1 << type.bits)
        call.numbers.append(number.to_bytes(size, "little"))

    return [f"{size}s"], convert


def _sampler(name: str) -> Converter:
    from lanewise.runtime.images import sampler_argument

    def convert(value: Any, call: Call) -> None:
        call.numbers.append(sampler_argument(value, name))
        call.constants += (call.numbers[-1],)

    return convert


def _image(name: str, type: ctype.Handle, number: int) -> Converter:
    from lanewise.runtime.images import image_arguments

    def convert(value: Any, call: Call) -> None:
        if "image" not in type.name:
            raise LaunchError(f"'{name}' is a {type}, which the CPU does not support")
        array, numbers = image_arguments(value, name, type, ())
        call.add_array(array, number, name)
        call.numbers += numbers
        call.constants += numbers[-1:]

    return convert
