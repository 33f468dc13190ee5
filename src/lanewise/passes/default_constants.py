"""Gives SPIR-V's specialization constants their default values, for targets that have none."""

from __future__ import annotations

import re

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import undef
from lanewise.ir.core import Op, Value
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import rewrite
from lanewise.ir.types import I1, ArrayType, IntType, StructType, Type, VectorType, member

_match = re.compile(r"(?:_Z\d+)?__spirv_SpecConstant(Composite)?").match


def default_constants(module: Module) -> None:
    declared = [s for s in module.symbols.values() if isinstance(s, Function) and s.is_declaration]
    found = {function.symbol: match for function in declared if (match := _match(function.symbol))}

    def visit(builder: Builder, op: Op) -> Value | None:
        if op.kind is not ops.CALL or op.attrs["callee"] not in found:
            return None
        return (_composite if found[op.attrs["callee"]][1] else _scalar)(builder, op)

    if found:
        for function in module.functions:
            rewrite(function.body, visit)


def _scalar(builder: Builder, op: Op) -> Value | None:
    """The operands are an identifier and the default, which for a bool may be a byte."""
    if len(op.operands) != 2:
        return None
    default = op.operands[1]
    if op.type is I1 and isinstance(default.type, IntType):
        return builder.icmp("ne", default, 0)
    return default if default.type is op.type else None


def _composite(builder: Builder, op: Op) -> Value | None:
    if [value.type for value in op.operands] != _members(op.type, len(op.operands)):
        return None
    if isinstance(op.type, VectorType):
        return builder.pack(op.type, op.operands)
    result: Value = undef(op.type)
    for index, value in enumerate(op.operands):
        result = builder.insert_value(result, value, index)
    return result


def _members(type: Type, count: int) -> list[Type] | None:
    if isinstance(type, ArrayType | VectorType) and type.count == count:
        return [member(type, 0)] * count
    return list(type.fields) if isinstance(type, StructType) else None
