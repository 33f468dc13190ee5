"""Turns what the library leaves to a GPU back end into that target's intrinsics."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.gpu.backend import Backend
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import zero
from lanewise.ir.core import Op, Value
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import rewrite
from lanewise.ir.types import GLOBAL, I1, LOCAL, PRIVATE, Space, Type, space_of

_CONVERSIONS = "cl.to_global", "cl.to_local", "cl.to_private"


def lower_intrinsics(module: Module, backend: Backend) -> None:
    prefix = "__" + backend.intrinsic_prefix.replace(".", "_")
    prototypes = {
        name
        for name, symbol in module.symbols.items()
        if name.startswith(prefix) and isinstance(symbol, Function) and symbol.is_declaration
    }

    def visit(builder: Builder, op: Op) -> Value | None:
        if op.kind is ops.CALL and op.attrs["callee"] in prototypes:
            name = op.attrs["callee"][2:].replace("_", ".")
            return _intrinsic(builder, name, op.type, op.operands)
        return _to_space(builder, op, backend) if op.kind.name in _CONVERSIONS else None

    for function in module.functions:
        rewrite(function.body, visit)
    module.remove(prototypes)


def _intrinsic(builder: Builder, name: str, type: Type, operands: Sequence[Value]) -> Value:
    return builder.append(ops.INTRINSIC, type, operands, {"intrin": name})


def _to_space(builder: Builder, op: Op, backend: Backend) -> Value:
    """The pointer if it leads into the result's space, or else null."""

    def is_in(space: Space) -> Value:
        return _intrinsic(builder, backend.space_tests[space], I1, op.operands)

    if space_of(op.type) == GLOBAL:
        inside = builder.invert(builder.binary(ops.OR, is_in(LOCAL), is_in(PRIVATE)))
    else:
        inside = is_in(space_of(op.type))
    cast = builder.cast(ops.ADDRSPACECAST, op.operands[0], op.type)
    return builder.select(inside, cast, zero(op.type))
