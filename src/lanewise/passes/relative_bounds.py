"""Gives a loop such as `for (i = x - r; i <= x + r; i++)` a test that does not depend on `x`.

A second counter runs from `-r` to `r` and decides when to leave. Work-items with different `x`
then leave together, and a constant `r` makes the number of iterations known. The counter has
64 bits and the terms at most 32, so it cannot overflow where the original did not.
"""

from __future__ import annotations

from collections import Counter

from lanewise.analysis.loops import Loop, Loops
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.cfg import Graph
from lanewise.ir.constants import const, int_value
from lanewise.ir.core import Block, Op, Result, Value
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import defining_blocks
from lanewise.ir.types import I32, I64
from lanewise.passes.folding.facts import flags_of
from lanewise.passes.loop_edits import entering_edges

_DEPTH = 3  # of the sums that are taken apart


def relative_bounds(function: Function, module: Module) -> bool:
    graph = Graph(function.body)
    rewritten = [loop for loop in Loops(graph).all if _rewrite(loop, graph)]
    return bool(rewritten)


def _rewrite(loop: Loop, graph: Graph) -> bool:
    header, entering = loop.header, entering_edges(loop, graph)
    back = [edge for source, edge in graph.incoming[header] if source in loop]
    if header.terminator.kind is not ops.COND_BR or len(entering) > 1 or len(back) > 1:
        return False
    test = header.terminator.operands[0]
    if not isinstance(test, Op) or test.kind is not ops.ICMP or test.attrs["predicate"][0] != "s":
        return False
    counter, limit = test.operands
    if counter.type is not I32 or counter not in header.args:
        return False
    position, (source, entry) = header.args.index(counter), entering[0]
    following = back[0].args[position]
    if following.kind is not ops.ADD or not flags_of(following) & ops.NSW:
        return False
    step = int_value(following.operands[1])
    start, end = _terms(entry.args[position]), _terms(limit)
    shared = [v for v, factor in start.items() if v.kind is not ops.CONST and end[v] == factor]
    if step is None or following.operands[0] is not counter or not shared:
        return False
    inside = defining_blocks(loop.blocks)
    if any(value in inside or isinstance(value, Result) for value in end):
        return False

    before = Builder(Block(), test.loc)
    first, last = (_sum(before, terms, shared) for terms in (start, end))
    source.ops[-1:-1] = before.block.ops
    relative = header.add_arg(I64)
    within = Builder(Block(), test.loc)
    entry.args.append(first)
    back[0].args.append(within.binary(ops.ADD, relative, step, ops.NSW))
    header.terminator.operands = (within.icmp(test.attrs["predicate"], relative, last),)
    header.ops[-1:-1] = within.block.ops
    return True


def _terms(value: Value) -> Counter[Value]:
    """The value as a sum of others with small factors, which holds without wrapping."""
    terms: Counter[Value] = Counter()
    pending = [(value, 1, _DEPTH)]
    while pending:
        value, factor, depth = pending.pop()
        if not depth or not flags_of(value) & ops.NSW:
            terms[value] += factor
        elif value.kind is ops.ADD or value.kind is ops.SUB:
            left, right = value.operands
            sign = 1 if value.kind is ops.ADD else -1
            pending += (left, factor, depth - 1), (right, sign * factor, depth - 1)
        elif value.kind is ops.MUL and 0 < (scale := int_value(value.operands[1]) or 0) <= 256:
            pending.append((value.operands[0], factor * scale, depth - 1))
        else:
            terms[value] += factor
    return terms


def _sum(builder: Builder, terms: Counter[Value], omitted: list[Value]) -> Value:
    total: Value = const(I64, 0)
    for value, factor in terms.items():
        if value not in omitted:
            term = builder.binary(ops.MUL, builder.cast(ops.SEXT, value, I64), factor, ops.NSW)
            total = builder.binary(ops.ADD, total, term, ops.NSW)
    return total
