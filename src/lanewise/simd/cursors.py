"""Separates the part of a counter that differs between work-items from the part that moves.

In `for (i = id; i < n; i += step)` the counter becomes `id + moved`, where `moved` starts at
zero. That part is uniform, and the sum has a stride that is plain to see.
"""

from __future__ import annotations

from collections.abc import Iterable

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.cfg import Graph
from lanewise.ir.constants import const
from lanewise.ir.core import Argument, Op, Region, Value
from lanewise.ir.rewrite import Replacements, replace_uses
from lanewise.ir.types import IntType


def from_ids(graph: Graph, ids: Iterable[Value]) -> set[Value]:
    """The integers that are computed from the ids, without a trip through memory."""
    found = set(ids)
    unrelated = found.isdisjoint
    for block in graph.order:
        for op in block.ops:
            is_arithmetic = isinstance(op.type, IntType) and op.kind.traits & ops.ELEMENTWISE
            if is_arithmetic and not unrelated(op.operands):
                found.add(op)
        for edge in block.edges:
            if graph.index[edge.block] > graph.index[block]:
                found.update(
                    a for a, v in zip(edge.block.args, edge.args, strict=True) if v in found
                )
    return found


def split_cursors(region: Region, ids: Iterable[Value]) -> None:
    graph = Graph(region)
    related = from_ids(graph, ids)
    roots = _roots(graph, related)
    cursors = {
        arg: block
        for block in graph.order[1:]
        for arg in block.args
        if roots.get(arg, arg) is not arg
    }
    if not cursors:
        return
    moved: dict[Value, Value] = {arg: Argument(arg.type) for arg in cursors}

    def distance(value: Value) -> Value:
        return moved.get(value) or const(value.type, 0)

    replacements: Replacements = {}
    for block in graph.order:
        builder, pending = Builder(block), block.ops
        block.ops = []
        for arg in block.args:
            if arg in cursors:
                replacements[arg] = builder.binary(ops.ADD, roots[arg], moved[arg])
        for op in pending:
            if roots.get(op, op) is not op:
                operands = [distance(v) if v in related else v for v in op.operands]
                moved[op] = builder.op(op.kind, op.type, operands)
            for edge in op.edges:
                pairs = zip(edge.block.args, edge.args, strict=True)
                edge.args = [distance(value) if arg in cursors else value for arg, value in pairs]
            block.ops.append(op)
    for block in graph.order[1:]:
        block.args = [moved[arg] if arg in cursors else arg for arg in block.args]
    replace_uses(region, replacements)


def _roots(graph: Graph, related: set[Value]) -> dict[Value, Value]:
    """For each related value, the one that it differs from by an unrelated amount."""
    own: set[Value] = set()  # the arguments whose sources disagree
    while True:
        roots: dict[Value, Value] = {}
        settled = len(own)
        for block in graph.order:
            for op in block.ops:
                if op in related and (source := _moves(op, related)):
                    roots[op] = roots.get(source, source)
            for edge in block.edges:
                for arg, value in zip(edge.block.args, edge.args, strict=True):
                    if arg in related and arg not in own:
                        root = roots.get(value, value)
                        if roots.setdefault(arg, root) is not root:
                            own.add(arg)
                            del roots[arg]
        if len(own) == settled:
            return roots


def _moves(op: Op, related: set[Value]) -> Value | None:
    """The related operand, if the operation adds something unrelated to it."""
    if op.kind in (ops.ADD, ops.SUB):
        left, right = op.operands
        if right not in related:
            return left
        if left not in related and op.kind is ops.ADD:
            return right
    return None
