"""Calls of OpenCL's built-ins, chosen by the IR types of their operands."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

from lanewise.ir.builder import Builder
from lanewise.ir.core import NO_ATTRS, Op, Value
from lanewise.ir.types import Type, VectorType
from lanewise.llvm.reader.syntax import Unsupported
from lanewise.targets.builtins import Builtin, overloads
from lanewise.targets.ctype import VECTOR_WIDTHS, Scalar, Vector

Translate = Callable[[Builder, Op], Value | None]
"""Gives the value of a call, which is in no block; or None, to have the call kept as it is."""


@cache
def find_overload(
    function: str, result: Type | None, types: tuple[Type, ...], signed: bool, pointer_bits: int
) -> Builtin | None:
    """Where IR types leave a choice, `signed` says how the first operand is read."""
    matches = [
        overload
        for overload in overloads(function, pointer_bits)
        if tuple(param.ir for param in overload.params) == types
        and result in (None, overload.result.ir)
    ]
    for overload in matches:
        first = overload.params[0] if types else None
        element = first.element if isinstance(first, Vector) else first
        if isinstance(element, Scalar) and element.signed == signed:
            return overload
    return matches[0] if matches else None


def call_builtin(
    builder: Builder,
    function: str,
    operands: Sequence[Value],
    flags: int = 0,
    signed: bool = True,
    pointer_bits: int = 64,
) -> Value:
    """Vectors of a width that OpenCL lacks go element by element."""
    first = operands[0].type if operands else None
    if isinstance(first, VectorType) and first.count not in VECTOR_WIDTHS:
        columns = [[builder.extract(v, lane) for v in operands] for lane in range(first.count)]
        results = [call_builtin(builder, function, column, flags, signed) for column in columns]
        return builder.pack(VectorType(results[0].type, first.shape), results)
    types = tuple(value.type for value in operands)
    overload = find_overload(function, None, types, signed, pointer_bits)
    if overload is None:
        raise Unsupported(f"OpenCL has no '{function}' for {', '.join(map(str, types))}")
    return builder.append(overload, overload.result.ir, operands, NO_ATTRS, flags)
