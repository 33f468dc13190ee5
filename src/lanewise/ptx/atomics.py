"""Gives atomic updates their ordering and scope.

LLVM 22 writes an `atomicrmw` as a bare `atom`, which is relaxed and reaches the whole device,
whatever the operation asks for.
"""

from __future__ import annotations

import re

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import FALSE
from lanewise.ir.core import Op, Value
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import rewrite
from lanewise.ir.types import VOID

# The fences that go before and after a relaxed update, to make it one of this ordering.
_BEFORE = {"release": "release", "acq_rel": "release", "seq_cst": "seq_cst"}
_AFTER = {"acquire": "acquire", "acq_rel": "acquire", "seq_cst": "acquire"}
_UNSCOPED = re.compile(
    r"^(\s*atom)(?=\.(?:global\.)?(?:add|and|or|xor|exch|min|max|inc|dec)\.)", re.M
)


def order_atomics(function: Function) -> None:
    rewrite(function.body, _visit)


def widen_scopes(ptx: str, module: Module) -> str:
    """If any update must reach the whole system, make all of them do so."""
    updates = (op for op in module.walk() if op.kind is ops.ATOMICRMW)
    if any(op.attrs.get("syncscope", "system") == "system" for op in updates):
        return _UNSCOPED.sub(r"\1.sys", ptx)
    return ptx


def _visit(builder: Builder, op: Op) -> Value | None:
    if op.attrs.get("syncscope") == "work_item":  # PTX has no scope so narrow
        if op.kind is ops.FENCE:
            return FALSE
        op.attrs = {**op.attrs, "syncscope": "work_group"}
    if op.kind is not ops.ATOMICRMW or op.attrs["ordering"] == "monotonic":
        return None
    ordering, scope = op.attrs["ordering"], op.attrs.get("syncscope", "system")
    if ordering in _BEFORE:
        builder.append(ops.FENCE, VOID, (), {"ordering": _BEFORE[ordering], "syncscope": scope})
    relaxed = {**op.attrs, "ordering": "monotonic"}
    update = builder.append(op.kind, op.type, op.operands, relaxed, op.flags)
    if ordering in _AFTER:
        builder.append(ops.FENCE, VOID, (), {"ordering": _AFTER[ordering], "syncscope": scope})
    return update
