"""Launches a kernel that MLIR declares with memrefs."""

from __future__ import annotations

from math import prod
from typing import Any

from lanewise.diagnostics import LaunchError
from lanewise.driver.unit import Unit
from lanewise.ir.dialects.types import MemRefType
from lanewise.mlir import parse_type
from lanewise.runtime.kernel import Kernel
from lanewise.runtime.memrefs import array_of


class MemRefKernel(Kernel):
    """The sizes and strides that its memrefs leave open come from the arrays, unless given.

    They are its last parameters, with names such as `arg0.size1`.
    """

    def __init__(self, unit: Unit, name: str) -> None:
        super().__init__(unit, name)
        names = [parameter.name for parameter in self.parameters]
        pieces = [name.rpartition(".") for name in names]
        self._derived = [(names.index(owner), what) for owner, _, what in pieces if owner in names]
        self._types = {
            i: type
            for i, parameter in enumerate(self.parameters)
            if parameter.type_name.startswith("memref<")
            and isinstance(type := parse_type(parameter.type_name), MemRefType)
        }

    def __call__(
        self, global_size: Any, local_size: Any, /, *args: Any, global_offset: Any = None
    ) -> None:
        if len(args) + len(self._derived) == len(self.parameters):
            shapes = {i: self._shape(i, args[i]) for i in self._types}
            args += tuple(_number(shapes[i], what) for i, what in self._derived)
        super().__call__(global_size, local_size, *args, global_offset=global_offset)

    def _shape(self, index: int, value: Any) -> list[int]:
        """A memref of static shape also takes a flat array, or what is no array."""
        wanted, (name, type, text, _) = list(self._types[index].shape), self.parameters[index]
        fixed = [size for size in wanted if size is not None]
        array = array_of(value, f"'{name}'", text)
        shape = None if array is None else array.shape
        if array is not None and not array.flags.c_contiguous:
            raise LaunchError(f"'{name}' is a {text}, so it takes a contiguous array in C order")
        lanes = getattr(getattr(type, "pointee", None), "count", 1)
        is_flat = shape is None or shape == (prod(fixed) * lanes,)
        if fixed == wanted and is_flat:
            return fixed
        sizes = list(shape or ())[: len(wanted)]
        fits = shape is not None and len(shape) == len(wanted) + (lanes > 1)
        if not fits or any(n not in (None, size) for n, size in zip(wanted, sizes, strict=True)):
            given = f"an array of shape {shape}" if shape is not None else repr(value)
            raise LaunchError(f"'{name}' is a {text}, so it cannot take {given}")
        if not _is_row_major(self._types[index], sizes):
            raise LaunchError(f"'{name}' is a {text}, whose layout is not that of the array")
        return sizes

    def __reduce__(self) -> tuple[Any, ...]:
        return MemRefKernel, (self.unit, self.name)


def _is_row_major(type: MemRefType, sizes: list[int]) -> bool:
    """Whether the offset and strides that the type fixes are those of a contiguous array."""
    assert type.strided is not None
    strides, offset = type.strided
    used = [(i, stride) for i, stride in enumerate(strides) if sizes[i] > 1]
    return not offset and all(stride in (None, prod(sizes[i + 1 :])) for i, stride in used)


def _number(shape: list[int], what: str) -> int:
    """Arrays for kernels are contiguous."""
    stem = what.rstrip("0123456789")
    dimension = int(what.removeprefix(stem) or 0)
    if stem == "offset":
        return 0
    return shape[dimension] if stem == "size" else prod(shape[dimension + 1 :])
