"""Removes operations and block arguments that nothing with an effect depends on, cycles too."""

from __future__ import annotations

from itertools import compress

from lanewise.ir import ops
from lanewise.ir.core import Block, Edge, Op, Result, Value
from lanewise.ir.module import Function, Module
from lanewise.passes.aliasing import ORDERED


def dead_code(function: Function, module: Module) -> bool:
    blocks = list(function.body.blocks)
    incoming: dict[Block, list[Edge]] = {}
    pending: list[Value] = []
    for block in blocks:
        for op in block.ops:
            if op.kind.traits & ops.PINNED or op.flags & ORDERED or op.regions:
                pending.append(op)
                for region in op.regions:
                    blocks += region.blocks
                for edge in op.edges:
                    incoming.setdefault(edge.block, []).append(edge)
    live = _mark(pending, incoming)

    changed = False
    for block in blocks:
        if not live.issuperset(block.ops):
            block.ops = [op for op in block.ops if op in live]
            changed = True
    for block, edges in incoming.items():
        if not live.issuperset(block.args):
            wanted = [arg in live for arg in block.args]
            block.args = list(compress(block.args, wanted))
            for edge in edges:
                edge.args = list(compress(edge.args, wanted))
            changed = True
    return changed


def _mark(pending: list[Value], incoming: dict[Block, list[Edge]]) -> set[Value]:
    sources = {
        arg: (i, edges) for block, edges in incoming.items() for i, arg in enumerate(block.args)
    }
    live: set[Value] = set()
    while pending:
        value = pending.pop()
        if value in live:
            continue
        live.add(value)
        if isinstance(value, Op):
            pending += value.operands
        elif value in sources:
            i, edges = sources[value]
            pending += [edge.args[i] for edge in edges]
        elif isinstance(value, Result):
            pending.append(value.op)
    return live
