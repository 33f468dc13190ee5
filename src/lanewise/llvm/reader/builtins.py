"""Finds OpenCL's built-ins, by their symbols or by the IR types of their operands."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache

from lanewise.ir.builder import Builder
from lanewise.ir.core import NO_ATTRS, Op, Value
from lanewise.ir.types import GENERIC, HandleType, Type, VectorType
from lanewise.llvm.reader.syntax import Unsupported
from lanewise.targets.builtins import Builtin, overloads
from lanewise.targets.ctype import VECTOR_WIDTHS, Atomic, CType, Enum, Pointer, Scalar, Vector
from lanewise.targets.mangling import ManglingError, demangle, find_builtin
from lanewise.targets.spaces import SpaceMap

Translate = Callable[[Builder, Op], Value | None]
"""Gives the value of a call, which is in no block; or None, to have the call kept as it is."""


def possible_builtins(symbol: str, spaces: SpaceMap, pointer_bits: int) -> list[Builtin]:
    """The overloads that a symbol may stand for, with the likeliest first."""
    exact = find_builtin(symbol, spaces, pointer_bits)
    if exact and "ocl_image" not in symbol:
        return [exact]
    try:
        function, params = demangle(symbol, spaces)
    except ManglingError:
        return []
    similar = [
        overload
        for overload in overloads(function, pointer_bits)
        if len(overload.params) == len(params) and all(map(_stands_for, params, overload.params))
    ]
    return [exact, *similar] if exact else similar


def _stands_for(written: CType, wanted: CType) -> bool:
    """SPIR 1.2 and 2.0 mangle enums as ints, and images without their access."""
    if isinstance(written, Pointer) and isinstance(wanted, Pointer):
        pointees = {
            p.base if isinstance(p, Atomic) else p for p in (written.pointee, wanted.pointee)
        }
        return len(pointees) == 1 and wanted.space in (written.space, GENERIC)
    if isinstance(written.ir, HandleType) and isinstance(wanted.ir, HandleType):
        return written.ir.name == wanted.ir.name
    return written is wanted or (isinstance(wanted, Enum) and written.ir is wanted.ir)


@lru_cache(maxsize=4096)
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
