"""What instructions and constant expressions have in common."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import ZERO, Const, zero
from lanewise.ir.core import Value
from lanewise.ir.types import PointerType, Type, VectorType

CASTS = {
    kind.name.removeprefix("llvm."): kind
    for kind in ops.CORE.values()
    if kind.form == "cast" and kind.name.startswith("llvm.")
} | {"ptrtoaddr": ops.PTRTOINT}


def convert(builder: Builder, opcode: str, value: Value, type: Type) -> Value:
    if opcode == "bitcast" and isinstance(type, PointerType):
        if isinstance(value.type, PointerType):
            return value
        return builder.extract(value, 0)
    if isinstance(value, Const) and value.type is not type:
        if opcode == "inttoptr" and value.value == 0:
            return zero(type)
        if opcode.startswith("ptrto") and value.value is ZERO:
            return zero(type)
    return builder.cast(CASTS[opcode], value, type)


def element_pointer(builder: Builder, element: Type, operands: list[Value], flags: int) -> Value:
    """If any operand is a vector, so is the result. An index that is a splat stays a scalar."""
    type = operands[0].type
    if len(operands) == 1:
        return operands[0]
    for position, index in enumerate(operands[1:], 1):
        if isinstance(index.type, VectorType):
            type = index.type.with_scalar(type.scalar)
            if position > 1 and isinstance(index, Const) and _is_splat(index):
                operands[position] = index.element(0)
    if isinstance(type, VectorType) and not any(isinstance(v.type, VectorType) for v in operands):
        operands[0] = builder.splat(operands[0], type.count)
    return builder.append(ops.GEP, type, operands, {"elem_type": element}, flags)


def _is_splat(constant: Const) -> bool:
    return isinstance(constant.value, tuple) and len(set(constant.value)) == 1
