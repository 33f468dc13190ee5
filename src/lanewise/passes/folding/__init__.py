"""Local rules that replace one operation by something simpler.

A rule takes a builder placed before the operation, and the operation. It returns the
replacement, or None. A rule may also put the operation into canonical form where it stands.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import cast

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import Const
from lanewise.ir.core import Op, Value
from lanewise.ir.evaluate import evaluate
from lanewise.passes.folding import aggregates, casts, conditions, floats, integers

RULES: dict[ops.OpKind, Callable[[Builder, Op], Value | None]] = {
    **aggregates.RULES,
    **casts.RULES,
    **conditions.RULES,
    **floats.RULES,
    **integers.RULES,
}


def fold(builder: Builder, op: Op) -> Value | None:
    """A simpler value for a pure operation. Leaves a lone constant operand on the right."""
    kind, operands = op.kind, op.operands
    if operands and operands[0].kind is ops.CONST:
        if all(operand.kind is ops.CONST for operand in operands):
            value = evaluate(kind, op.type, cast("list[Const]", operands), op.attrs)
            if value is not None:
                return value
        elif kind.traits & ops.COMMUTATIVE:
            op.operands = operands[::-1]
    rule = RULES.get(kind)
    return rule(builder, op) if rule else None
