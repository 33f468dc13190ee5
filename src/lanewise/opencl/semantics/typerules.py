"""Questions about types: their classes, sizes and promotions."""

from __future__ import annotations

from typing import NamedTuple, TypeGuard

from lanewise.ir import types
from lanewise.ir.layout import Layout
from lanewise.ir.types import CONSTANT, GENERIC, Space
from lanewise.targets.ctype import (
    BOOL,
    INT,
    INTEGERS,
    VOID,
    Array,
    CType,
    Enum,
    Pointer,
    Record,
    Scalar,
    Vector,
)

# Records up to this size travel as values, and larger ones stay in memory.
VALUE_BYTES = 128

INTEGER_TYPES = {(type.bits, type.signed): type for type in INTEGERS}


class Qualified(NamedTuple):
    """A type as a declaration gives it. In a scope, it is what a typedef name means."""

    type: CType
    qualifiers: int = 0
    space: Space | None = None
    alignment: int = 0  # when a typedef sets one


def is_integer(type: CType) -> TypeGuard[Scalar]:
    return isinstance(type, Scalar) and not type.is_float


def is_complete(type: CType) -> bool:
    if isinstance(type, Record):
        return type.is_complete
    if isinstance(type, Array):
        return type.count is not None
    return type is not VOID


def is_large(type: CType) -> bool:
    return isinstance(type, Record) and type.size > VALUE_BYTES


def element_of(type: CType) -> Scalar | None:
    """The element of a vector, a scalar itself, and None for any other type."""
    if isinstance(type, Scalar):
        return type
    return type.element if isinstance(type, Vector) else None


def innermost(type: CType) -> CType:
    while isinstance(type, Array):
        type = type.element
    return type


def size_of(type: CType, layout: Layout) -> int:
    """As in GNU C, void takes one byte."""
    return 1 if type.ir is types.VOID else layout.size(type.ir)


def alignment_of(type: CType, layout: Layout) -> int:
    type = innermost(type)
    return type.alignment if isinstance(type, Record) else size_of(type, layout)


def plain(type: CType) -> CType:
    """An enum's integer type, or any other type itself."""
    return type.base if isinstance(type, Enum) else type


def promoted(type: Scalar) -> Scalar:
    if type.bits < 32 and not type.is_float:
        return INT
    return type.base if isinstance(type, Enum) else type


def rank(type: Scalar) -> tuple[bool, int, bool]:
    """Orders types as the usual arithmetic conversions do."""
    return type.is_float, type.bits, not type.signed and type is not BOOL


def common_scalar(left: Scalar, right: Scalar) -> Scalar:
    """The usual arithmetic conversions."""
    return promoted(left) if left is right else max(promoted(left), promoted(right), key=rank)


def mask_type(type: Vector) -> Vector:
    """What comparing such vectors gives."""
    return Vector(INTEGER_TYPES[type.element.bits, True], type.count)


def encloses(outer: Space, inner: Space) -> bool:
    return outer == inner or (outer == GENERIC and inner != CONSTANT)


def compatible(left: CType, right: CType) -> bool:
    if left is right:
        return True
    if isinstance(left, Array) and isinstance(right, Array):
        sized_alike = left.count == right.count or None in (left.count, right.count)
        return sized_alike and compatible(left.element, right.element)
    if isinstance(left, Pointer) and isinstance(right, Pointer):
        qualified_alike = (left.space, left.qualifiers) == (right.space, right.qualifiers)
        return qualified_alike and compatible(left.pointee, right.pointee)
    return plain(left) is right or left is plain(right)
