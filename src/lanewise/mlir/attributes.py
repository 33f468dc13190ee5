"""Attributes as Python values.

| In MLIR                      | In Python                          |
|------------------------------|------------------------------------|
| `7`, `7 : i64`               | `int`                              |
| `7 : i32`, `0.5 : f32`       | `Const`                            |
| `true`, `"text"`, `[a, b]`   | `bool`, `str`, `tuple`             |
| a type                       | `Type`                             |
| a map, set or strided layout | `AffineMap`, `IntegerSet`, `Strided` |

The classes here are for the rest. Those that an operation's form names become what its codec
makes of them.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from lanewise.ir.constants import Const
from lanewise.ir.types import VOID, Type

CONSTANT = "$constant"
"""The `Const` that an operation defines. Names that begin with `$` are never printed."""

PROPERTIES = "$properties"
"""What an unknown operation had between `<{` and `}>`."""


class Opaque(NamedTuple):
    """An attribute that is only kept, as its text."""

    text: str
    type: Type = VOID

    def __str__(self) -> str:
        return self.text


UNIT = Opaque("unit")


class SymbolRef(NamedTuple):
    name: str
    nested: tuple[str, ...] = ()


class DenseArray(NamedTuple):
    """`array<i32: 1, 2>`."""

    element: Type
    values: tuple[Any, ...]


class Dense(NamedTuple):
    """`dense<...>`: the elements of a vector or tensor in row-major order, or one for all."""

    type: Type
    values: tuple[Const, ...]


class Dictionary(NamedTuple):
    entries: tuple[tuple[str, Any], ...]
