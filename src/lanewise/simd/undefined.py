"""For check="full": faults when a variable that was never set decides what a kernel does.

Such a variable is an undefined value here, not memory. Each value that may depend on one gets a
*taint*: 0 if it does not, else the number of the operation that first read the variable. The
taint is tested where a value reaches memory or a branch, so that merely copying one, or computing
with it on a path whose result is dropped, is no fault.
"""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.cfg import reverse_postorder
from lanewise.ir.constants import UNDEF, Const, const
from lanewise.ir.core import Block, Op, Value
from lanewise.ir.module import Function
from lanewise.ir.types import I1, I64, VOID, FloatType, IntType, PointerType
from lanewise.simd.abi import Place, Site
from lanewise.simd.machine_ops import RAISE

_CLEAN, _UNREAD = const(I64, 0), const(I64, -1)


def _is_undefined(value: Value) -> bool:
    is_scalar = isinstance(value.type, IntType | FloatType | PointerType)
    return is_scalar and isinstance(value, Const) and value.value is UNDEF


def _suspects(order: list[Block]) -> set[Value]:
    found: set[Value] = set()
    before = -1
    while len(found) != before:
        before = len(found)
        for block in order:
            for op in block.ops:
                is_pure = not op.traits & ops.IMPURE
                if is_pure and any(v in found or _is_undefined(v) for v in op.operands):
                    found.add(op)
                for edge in op.edges:
                    pairs = zip(edge.block.args, edge.args, strict=True)
                    found.update(arg for arg, v in pairs if v in found or _is_undefined(v))
    return found


def check_undefined_values(function: Function) -> None:
    order = reverse_postorder(function.body)
    suspects = _suspects(order)
    carried = {block: [i for i, a in enumerate(block.args) if a in suspects] for block in order}
    taints = {b.args[i]: b.add_arg(I64) for b, indices in carried.items() for i in indices}
    readers: list[tuple[int, Place]] = []
    faults: list[Op] = []

    def taint(value: Value) -> Value:
        return _UNREAD if _is_undefined(value) else taints.get(value, _CLEAN)

    def read(builder: Builder, op: Op) -> list[Value]:
        """The operands' taints, in which this operation is the reader if none came before."""
        readers.append((len(readers) + 1, Place.of(op.loc)))
        here = const(I64, len(readers))
        found = map(taint, op.operands)
        return [builder.select(builder.icmp("eq", t, _UNREAD), here, t) for t in found]

    for block in order:
        builder, pending = Builder(block), block.ops
        block.ops = []
        for op in pending:
            if op in suspects:
                taints[op] = _combine(builder, op, read(builder, op))
            elif not op.flags & ops.COPIES and any(taint(v) is not _CLEAN for v in op.operands):
                worst = _any(builder, read(builder, op))
                faults.append(builder.append(RAISE, VOID, (worst, worst, _CLEAN)))
            for edge in op.edges:
                edge.args += [taint(edge.args[index]) for index in carried[edge.block]]
            block.ops.append(op)
    attrs = {"site": Site("undefined", "read", tuple(readers))}
    for fault in faults:
        fault.attrs = attrs


def _any(builder: Builder, taints: list[Value]) -> Value:
    result: Value = _CLEAN
    for taint in taints:
        if taint is not _CLEAN:
            result = taint if result is _CLEAN else builder.binary(ops.UMAX, result, taint)
    return result


def _combine(builder: Builder, op: Op, taints: list[Value]) -> Value:
    if op.kind is ops.SELECT:
        return _any(builder, [taints[0], builder.select(op.operands[0], taints[1], taints[2])])
    if op.kind in (ops.AND, ops.OR) and op.type is I1:  # && and || may not need their right side
        right = (taints[1], _CLEAN) if op.kind is ops.AND else (_CLEAN, taints[1])
        return _any(builder, [taints[0], builder.select(op.operands[0], *right)])
    return _any(builder, taints)
