"""Turns `while (c) body` into `if (c) do body while (c)`, where that lets work leave the loop.

A load or a division may move out only if it was sure to run. Once the first test stands before
the loop, the body is.
"""

from __future__ import annotations

from lanewise.analysis.loops import Loop, Loops
from lanewise.ir import ops
from lanewise.ir.cfg import Graph
from lanewise.ir.core import Block, Op
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import Replacements, clone_blocks
from lanewise.passes.aliasing import Aliasing
from lanewise.passes.loop_edits import Copy, entering_edges, reconnect
from lanewise.passes.loop_memory import LoopMemory, risky_invariants

_HEADER_LIMIT = 16  # operations, which are copied


def rotate(function: Function, module: Module) -> bool:
    graph = Graph(function.body)
    aliasing = Aliasing(function, module)
    chosen = [
        loop for loop in Loops(graph).all if _can_rotate(loop) and _pays(loop, graph, aliasing)
    ]
    # Entries move first: the way into one loop may be the way out of another, and get copied.
    guards = {loop: Block() for loop in chosen}
    for loop, guard in guards.items():
        for _, edge in entering_edges(loop, graph):
            edge.block = guard
    copies: dict[Block, list[Copy]] = {}
    for loop, guard in guards.items():
        header, values = loop.header, Replacements()
        twin = clone_blocks([header], values)[header]
        guard.args, guard.ops = twin.args, twin.ops
        header.terminator.attrs = loop.latches[0].terminator.attrs  # the unrolling hint
        copies[header] = [({header: guard}, values), ({header: header}, {v: v for v in values})]
    if copies:
        reconnect(function.body, copies)
    return bool(copies)


def _can_rotate(loop: Loop) -> bool:
    header = loop.header
    if loop.children or header in loop.latches or len(header.ops) > _HEADER_LIMIT:
        return False
    if header.terminator.kind is not ops.COND_BR or loop.latches[0].terminator.kind is not ops.BR:
        return False
    is_test = any(edge.block not in loop for edge in header.edges)
    return is_test and not any(map(_is_unique, header.ops))


def _is_unique(op: Op) -> bool:
    return bool(op.kind.traits & (ops.CONVERGENT | ops.ALLOCATES) or op.regions)


def _pays(loop: Loop, graph: Graph, aliasing: Aliasing) -> bool:
    waiting = [(block, op) for block, op in risky_invariants(loop) if block is not loop.header]
    if not waiting:
        return False
    memory = LoopMemory(loop, graph, aliasing, ignored_exit=loop.header)
    return any(
        op.kind is not ops.LOAD or memory.preserves(op) or memory.is_variable(op)
        for block, op in waiting
        if memory.always_runs(block)
    )
