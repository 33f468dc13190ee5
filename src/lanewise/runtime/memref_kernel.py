"""Launches a kernel that MLIR declares with memrefs."""

from __future__ import annotations

import re
from math import prod
from typing import Any

import numpy as np

from lanewise.diagnostics import LaunchError
from lanewise.driver.unit import Unit
from lanewise.runtime.kernel import Kernel


class MemRefKernel(Kernel):
    """The sizes and strides that its memrefs leave open come from the arrays, unless given.

    They are its last parameters, with names such as `arg0.size1`.
    """

    def __init__(self, unit: Unit, name: str) -> None:
        super().__init__(unit, name)
        names = [parameter.name for parameter in self.parameters]
        pieces = [name.rpartition(".") for name in names]
        self._derived = [(names.index(owner), what) for owner, _, what in pieces if owner in names]
        self._shapes = {
            i: [None if size == "?" else int(size) for size in found[1].split("x")[:-1]]
            for i, parameter in enumerate(self.parameters)
            if (found := re.match(r"memref<((?:[\d?]+x)*)", parameter.type_name))
        }

    def __call__(
        self, global_size: Any, local_size: Any, /, *args: Any, global_offset: Any = None
    ) -> None:
        if len(args) + len(self._derived) == len(self.parameters):
            shapes = {i: self._shape(i, args[i]) for i in self._shapes}
            args += tuple(_number(shapes[i], what) for i, what in self._derived)
        super().__call__(global_size, local_size, *args, global_offset=global_offset)

    def _shape(self, index: int, value: Any) -> list[int]:
        """A memref of static shape also takes a flat array, or what is no array."""
        wanted, (name, type, text, _) = self._shapes[index], self.parameters[index]
        fixed = [size for size in wanted if size is not None]
        shape = getattr(value, "shape", None)
        if isinstance(value, np.ndarray) and not value.flags.c_contiguous:
            raise LaunchError(f"'{name}' is a {text}, so it takes a contiguous array in C order")
        lanes = getattr(getattr(type, "pointee", None), "count", 1)
        is_flat = shape is None or tuple(shape) == (prod(fixed) * lanes,)
        if fixed == wanted and is_flat:
            return fixed
        sizes = list(shape or ())[: len(wanted)]
        fits = shape is not None and len(shape) == len(wanted) + (lanes > 1)
        if not fits or any(n not in (None, size) for n, size in zip(wanted, sizes, strict=True)):
            given = f"an array of shape {tuple(shape)}" if shape is not None else repr(value)
            raise LaunchError(f"'{name}' is a {text}, so it cannot take {given}")
        return sizes

    def __reduce__(self) -> tuple[Any, ...]:
        return MemRefKernel, (self.unit, self.name)


def _number(shape: list[int], what: str) -> int:
    """Arrays for kernels are contiguous."""
    stem = what.rstrip("0123456789")
    dimension = int(what.removeprefix(stem) or 0)
    if stem == "offset":
        return 0
    return shape[dimension] if stem == "size" else prod(shape[dimension + 1 :])
