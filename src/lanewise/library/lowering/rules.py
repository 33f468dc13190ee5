"""What the rules for built-ins share."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.core import Value
from lanewise.ir.ops import OpKind
from lanewise.ir.types import IntType, VectorType, bits_of
from lanewise.targets.ctype import Scalar

Rule = Callable[..., Value]
"""Takes a builder, the element type of the first parameter, and operands of one width."""


def operation(kind: OpKind, unsigned: OpKind | None = None) -> Rule:
    """The rule for a built-in that is one operation, or another for unsigned integers."""

    def rule(builder: Builder, element: Scalar, *operands: Value) -> Value:
        chosen = kind if element.signed else unsigned or kind
        return builder.op(chosen, operands[0].type, operands)

    return rule


def elements(builder: Builder, value: Value) -> list[Value]:
    """The elements of a vector, or a scalar by itself."""
    if isinstance(value.type, VectorType):
        return [builder.extract(value, index) for index in range(value.type.count)]
    return [value]


def as_bits(builder: Builder, value: Value) -> Value:
    """A number, or each in a vector, as an integer of the same size."""
    return builder.cast(ops.BITCAST, value, value.type.with_scalar(IntType(bits_of(value.type))))


def limits(type: Scalar) -> tuple[int, int]:
    """The least and greatest value of an integer type."""
    magnitude = 1 << (type.bits - type.signed)
    return -magnitude * type.signed, magnitude - 1
