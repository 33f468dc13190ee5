"""Which operations may run where the program would not have run them, and at what price."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.core import Op
from lanewise.passes.folding.facts import all_ones, int_of

_COSTS = {
    **dict.fromkeys((ops.BITCAST, ops.ADDRSPACECAST, ops.TRUNC, ops.FREEZE), 0),
    **dict.fromkeys((*ops.DIVISIONS, ops.FDIV, ops.SQRT), 5),
    ops.FREM: 50,
}


def can_speculate(op: Op) -> bool:
    traits = op.kind.traits
    if traits & ops.IMPURE or op.regions:
        return False
    if traits & ops.TRAPS:
        return op.kind in ops.DIVISIONS and int_of(op.operands[1]) not in (None, 0, all_ones(op))
    return True


def cost(op: Op) -> int:
    """Roughly, in additions. A built-in function may be anything."""
    return 50 if op.kind.form == "builtin" else _COSTS.get(op.kind, 1)
