"""Keeps `&&` and `||` right in LLVM's eyes.

Here an operation that breaks its promise, such as an `nsw` sum that overflows, just gives some
value, so both sides of `n < INT_MAX && n + 1 > m` may be computed and joined. In LLVM it gives
poison, which spoils an `and` even when the other side is false. A `freeze` makes it some value.
"""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.core import Op, Value
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import rewrite
from lanewise.ir.types import I1

_PROMISES = ops.NSW | ops.NUW | ops.EXACT | ops.INBOUNDS | ops.NNAN | ops.NINF
_PARTIAL = ops.FPTOSI, ops.FPTOUI, ops.SHL, ops.LSHR, ops.ASHR


def freeze_conditions(function: Function, module: Module) -> bool:
    doubtful: set[Value] = set()

    def visit(builder: Builder, op: Op) -> Value | None:
        is_doubtful = not doubtful.isdisjoint(op.operands)
        if is_doubtful and op.kind in (ops.AND, ops.OR) and op.type.scalar is I1:
            sides = [builder.unary(ops.FREEZE, v) if v in doubtful else v for v in op.operands]
            return builder.op(op.kind, op.type, sides)
        is_partial = op.kind in _PARTIAL and op.operands[-1].kind is not ops.CONST
        if (is_doubtful or is_partial or op.flags & _PROMISES) and not op.traits & ops.IMPURE:
            doubtful.add(op)
        return None

    return rewrite(function.body, visit)
