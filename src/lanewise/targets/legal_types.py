"""The types that OpenCL devices have. Optimizers make others, which `passes.legalize` removes."""

from __future__ import annotations

from lanewise.ir.types import (
    F16,
    F32,
    F64,
    I1,
    I8,
    I16,
    I32,
    I64,
    VOID,
    ArrayType,
    HandleType,
    PointerType,
    StructType,
    Type,
    VectorType,
)
from lanewise.targets.ctype import VECTOR_WIDTHS

_NUMBERS = frozenset((I1, I8, I16, I32, I64, F16, F32, F64))


def is_legal(type: Type) -> bool:
    """Whether a value may have this type."""
    return all(map(_is_legal_leaf, _leaves(type)))


def is_storable(type: Type) -> bool:
    """Whether memory may hold this type. A truth value has no size there."""
    return all(_is_legal_leaf(leaf) and leaf.scalar is not I1 for leaf in _leaves(type))


def _leaves(type: Type) -> list[Type]:
    """The types within that have no members, each once."""
    leaves, seen, pending = [], {type}, [type]
    while pending:
        type = pending.pop()
        if isinstance(type, StructType):
            members = set(type.fields)
        elif isinstance(type, ArrayType) and type.count:
            members = {type.element}
        else:
            leaves.append(type)
            continue
        pending += members - seen
        seen |= members
    return leaves


def _is_legal_leaf(type: Type) -> bool:
    if isinstance(type, VectorType):
        return len(type.shape) == 1 and type.count in VECTOR_WIDTHS and type.element in _NUMBERS
    return type in _NUMBERS or type is VOID or isinstance(type, PointerType | HandleType)
