"""Replaces a loop with a small, known number of iterations by that many copies of its body.

Code is the main cost of a build, so the budgets are tight. They are wider where unrolling turns
the indices of a private array into constants, which lets `mem2reg` keep it in registers.
"""

from __future__ import annotations

from lanewise.analysis.loops import Loop, Loops
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.cfg import Graph
from lanewise.ir.constants import const
from lanewise.ir.core import Block, Op
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import Replacements, clone_blocks
from lanewise.ir.types import I1
from lanewise.passes.array_indexing import array_indexing
from lanewise.passes.folding.conditions import fold_branch
from lanewise.passes.loop_edits import Copy, entering_edges, reconnect
from lanewise.passes.mem2reg import has_allocas
from lanewise.passes.trip_counts import TripCount, trip_count

# Operations in one loop once it is unrolled.
_PLAIN_BUDGET = 128
_ARRAY_BUDGET = 1024
_HINTED_BUDGET = 4096
_FUNCTION_BUDGET = 16_384  # in all the loops that one call unrolls


def unroll(function: Function, module: Module) -> bool:
    """Unroll the innermost loops that qualify. Those around them wait for the next call."""
    graph = Graph(function.body)
    loops = Loops(graph)
    if not loops.all:
        return False
    indexing = array_indexing(function, module, graph, loops) if has_allocas(function) else set()
    chosen: dict[Loop, TripCount] = {}
    waiting: set[Loop | None] = set()
    remaining = _FUNCTION_BUDGET
    for loop in loops.all:
        if loop not in waiting:
            body = [op for block in loop.blocks for op in block.ops]
            size = len(body) - len(loop.blocks) + 1
            limit = min(_repeat_limit(loop, body, size, indexing), remaining // size)
            trips = trip_count(loop, loops, graph, limit) if limit else None
            if trips is None:
                continue
            chosen[loop] = trips
            remaining -= size * trips.repeats
        waiting.add(loop.parent)

    # Entries move first: the way into one loop may be a way out of another, and get copied.
    starts = {loop: Block([arg.type for arg in loop.header.args]) for loop in chosen}
    for loop, start in starts.items():
        for _, edge in entering_edges(loop, graph):
            edge.block = start
    copies: dict[Block, list[Copy]] = {}
    for loop, trips in chosen.items():
        copies.update(dict.fromkeys(loop.blocks, _copy_iterations(loop, trips, starts[loop])))
    if copies:
        reconnect(function.body, copies)
    return bool(copies)


def _repeat_limit(loop: Loop, body: list[Op], size: int, indexing: set[Op]) -> int:
    hints = [op.attrs["unroll"] for b in loop.latches if "unroll" in (op := b.terminator).attrs]
    if 1 in hints or any(op.kind.traits & ops.CONVERGENT or op.regions for op in body):
        return 0
    # An inner loop that indexes no such array will stay, and copies of a loop are costly.
    inner = [[op for block in child.blocks for op in block.ops] for child in loop.children]
    if any(map(indexing.isdisjoint, [body, *inner])):
        limit = 0 if loop.children else _PLAIN_BUDGET // size
    else:
        limit = _ARRAY_BUDGET // size
    if hints:
        limit = max(limit, min(hints[0] or _HINTED_BUDGET, _HINTED_BUDGET // size))
    return limit


def _copy_iterations(loop: Loop, trips: TripCount, start: Block) -> list[Copy]:
    blocks, copies = list(loop.blocks), list[Copy]()
    back_edges = [Builder(start).br(loop.header, start.args)]
    header = loop.header
    for _ in range(trips.repeats + 1):
        values: Replacements = {}
        twins = clone_blocks(blocks, values)
        copies.append((twins, values))
        for branch in back_edges:
            branch.attrs = {name: x for name, x in branch.attrs.items() if name != "unroll"}
            for edge in branch.edges:
                if edge.block is header:
                    edge.block = twins[loop.header]
        header = twins[loop.header]
        back_edges = [twins[latch].terminator for latch in loop.latches]
    last_test = twins[trips.block].terminator
    last_test.operands = (const(I1, trips.block.edges[0].block not in loop),)
    fold_branch(last_test)
    return copies
