"""Makes -1 the null pointer of local memory, where the first variable may have the address zero.

PTX's conversions to and from generic pointers only add or subtract a base, so each gets a test.
"""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import Address, Const, const, zero
from lanewise.ir.core import Op, Value
from lanewise.ir.module import Function
from lanewise.ir.rewrite import replace_uses, rewrite, uses
from lanewise.ir.types import I64, LOCAL, POINTERS

_LOCAL = POINTERS[LOCAL]


def move_local_null(function: Function) -> None:
    rewrite(function.body, _visit)
    null = zero(_LOCAL)
    if any(null in uses(op) for op in function.walk()):
        moved = Op(ops.INTTOPTR, _LOCAL, (const(I64, -1),))
        function.entry.ops.insert(0, moved)
        replace_uses(function.body, {null: moved})


def _visit(builder: Builder, op: Op) -> Value | None:
    if op.kind is not ops.ADDRSPACECAST:
        return None
    source = op.operands[0]
    if _LOCAL not in (source.type, op.type) or _is_never_null(source):
        return None
    cast = builder.append(op.kind, op.type, op.operands)
    return builder.select(builder.icmp("eq", source, zero(source.type)), zero(op.type), cast)


def _is_never_null(pointer: Value) -> bool:
    while pointer.kind is ops.GEP:
        pointer = pointer.operands[0]
    return isinstance(pointer, Const) and isinstance(pointer.value, Address)
