"""Loads, stores and shuffles of vectors."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.core import Value
from lanewise.ir.types import I32, ArrayType, VectorType
from lanewise.library.lowering.conversions import convert
from lanewise.library.lowering.rules import elements
from lanewise.targets.builtins import Builtin
from lanewise.targets.ctype import Pointer, Vector, element_of


def lower(builder: Builder, overload: Builtin, operands: Sequence[Value]) -> Value:
    name = overload.function
    if name.startswith("shuffle"):
        return _shuffle(builder, operands[:-1], operands[-1])
    is_load = name.startswith("vload")
    type, pointer = overload.result if is_load else overload.params[0], overload.params[-1]
    assert isinstance(pointer, Pointer)
    element, stored = element_of(type), element_of(pointer.pointee)
    stride = type.count if isinstance(type, Vector) else 1
    if "a_half3" in name:
        stride = 4
    place = builder.gep(ArrayType(stored.ir, stride), operands[-1], [operands[-2], 0], ops.INBOUNDS)
    if is_load:
        loaded = builder.load(type.ir.with_scalar(stored.ir), place, stored.bits // 8)
        return convert(builder, loaded, stored, element)
    value = convert(builder, operands[0], element, stored, rounding=name[-3:])
    return builder.store(value, place, stored.bits // 8)


def _shuffle(builder: Builder, sources: Sequence[Value], mask: Value) -> Value:
    type = sources[0].type
    assert isinstance(type, VectorType)
    picked = []
    for choice in elements(builder, mask):
        choice = builder.resize(choice, I32, signed=False)
        index = builder.binary(ops.AND, choice, type.count - 1)
        value = builder.extract(sources[0], index)
        if len(sources) == 2:
            in_first = builder.icmp("eq", builder.binary(ops.AND, choice, type.count), 0)
            value = builder.select(in_first, value, builder.extract(sources[1], index))
        picked.append(value)
    return builder.pack(VectorType(type.element, (len(picked),)), picked)
