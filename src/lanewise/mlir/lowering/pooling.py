"""Lays a program's small initialized memref globals out one after another, as a linker does.

MLIR lets a vector access run past its memref, and leaves the outcome to the target. Here one may
run on into these neighbours. Anywhere else it is a fault.
"""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir.constants import Const, address, aggregate, zero
from lanewise.ir.layout import align_up
from lanewise.ir.module import Global
from lanewise.ir.types import I8, ArrayType, StructType
from lanewise.mlir.lowering.conversion import Conversion

_LARGEST = 1 << 16
_VECTOR_ALIGNMENT = 16


def pool_variables(c: Conversion, variables: Sequence[Global]) -> None:
    layout, pointer = c.module.layout, c.default_pointer
    name, fields, end, strictest = c.module.fresh_name("lanewise.data"), list[Const](), 0, 1
    for variable in variables:
        value, size = variable.initializer, layout.size(variable.value_type)
        is_ordinary = not variable.is_constant and variable.space == pointer.space
        if value is None or not is_ordinary or size > _LARGEST:
            continue
        natural = max(layout.alignment(value.type), _VECTOR_ALIGNMENT * (size > _VECTOR_ALIGNMENT))
        alignment = variable.alignment or natural
        start, strictest = align_up(end, alignment), max(strictest, alignment)
        fields += [zero(ArrayType(I8, start - end)), value]
        c.pooled[variable.symbol] = address(pointer, name, start)
        end = start + size
    if fields:
        type = StructType(tuple(field.type for field in fields), True, "")
        c.pool = c.module.add(Global(name, type, pointer.space, strictest, aggregate(type, fields)))
