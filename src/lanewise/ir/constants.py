"""Constants. They belong to no block, and equal ones are one object.

| Type            | `Const.value`                                  |
|-----------------|------------------------------------------------|
| integer         | an int from 0 to 2**bits - 1                   |
| float           | a float that the type can hold                 |
| pointer, handle | `ZERO` (null), or an `Address`                 |
| vector          | a tuple of constants                           |
| array, struct   | a tuple of constants, or `ZERO`                |
| any             | `UNDEF`: some value, which need not be the same at each use |
"""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from lanewise.ir import ops
from lanewise.ir.core import Value
from lanewise.ir.types import (
    I1,
    FloatType,
    IntType,
    PointerType,
    Type,
    VectorType,
    member,
)

ZERO = "zero"
UNDEF = "undef"
FLOAT_FORMATS = {"f16": "<e", "f32": "<f", "f64": "<d"}


class Address(NamedTuple):
    """A number of bytes past a global. The pointer's type is in its space, or generic."""

    symbol: str
    offset: int = 0


class Const(Value):
    """Made by the functions below, never directly."""

    __slots__ = ("__weakref__", "value")

    def __init__(self, type: Type, value: Any) -> None:
        self.kind = ops.CONST
        self.operands = ()
        self.type = type
        self.value = value

    @property
    def signed(self) -> int:
        """An integer's value, read as two's complement."""
        assert isinstance(self.type, IntType)
        value: int = self.value
        return value - (value >> (self.type.bits - 1) << self.type.bits)

    def element(self, index: int) -> Const:
        """An element of a vector or an array, or a field of a struct."""
        if isinstance(self.value, tuple):
            found: Const = self.value[index]
            return found
        return (undef if self.value is UNDEF else zero)(member(self.type, index))

    def __repr__(self) -> str:
        return f"<{self.type} {self.value}>"


_interned: WeakValueDictionary[tuple[Type, Any], Const] = WeakValueDictionary()


def _intern(type: Type, value: Any, key: Any) -> Const:
    found = _interned.get((type, key))
    if found is None:
        found = _interned[type, key] = Const(type, value)
    return found


def const(type: Type, number: int | float) -> Const:
    """A number, wrapped or rounded to the type, and repeated if the type is a vector."""
    if isinstance(type, IntType):
        number = int(number) & type.mask
        return _intern(type, number, number)
    if isinstance(type, FloatType):
        number = round_to(type, number)
        return _intern(type, number, struct.pack("d", number))  # tells -0.0 and NaNs apart
    assert isinstance(type, VectorType), type
    return aggregate(type, [const(type.element, number)] * type.count)


def aggregate(type: Type, elements: Sequence[Const]) -> Const:
    value = tuple(elements)
    return _intern(type, value, value)


def address(type: PointerType, symbol: str, offset: int = 0) -> Const:
    value = Address(symbol, offset)
    return _intern(type, value, value)


def undef(type: Type) -> Const:
    return _intern(type, UNDEF, UNDEF)


def zero(type: Type) -> Const:
    if isinstance(type, IntType | FloatType):
        return const(type, 0)
    if isinstance(type, VectorType):
        return aggregate(type, [zero(type.element)] * type.count)
    return _intern(type, ZERO, ZERO)


def round_to(type: FloatType, number: int | float) -> float:
    """The nearest value of the type, ties to even."""
    if isinstance(number, int) and type.bits < 64 and (extra := number.bit_length() - 53) > 0:
        # Round to odd first, so that going through a double does not round twice.
        number = (number >> extra | bool(number & (1 << extra) - 1)) << extra
    layout = FLOAT_FORMATS.get(type.text, "<d")
    try:
        rounded: float = struct.unpack(layout, struct.pack(layout, float(number)))[0]
    except OverflowError:
        return math.inf if number > 0 else -math.inf
    return rounded


def int_value(value: Value) -> int | None:
    """The signed value of an integer constant; None for anything else."""
    if isinstance(value, Const) and isinstance(value.value, int):
        return value.signed
    return None


FALSE, TRUE = const(I1, 0), const(I1, 1)
