"""Moves each operation out of the loops in which its operands do not change.

One sweep sends an operation straight to its final place. Loads and operations that can trap move
only if they were sure to run, so no access appears that the program would not have made.
"""

from __future__ import annotations

from functools import cache

from lanewise.analysis.loops import Loop, Loops
from lanewise.ir import ops
from lanewise.ir.cfg import Graph
from lanewise.ir.core import Block, Op, Value
from lanewise.ir.module import Function, Module
from lanewise.ir.types import VOID
from lanewise.passes.aliasing import ORDERED, Aliasing
from lanewise.passes.loop_edits import preheader
from lanewise.passes.loop_memory import LoopMemory
from lanewise.passes.speculation import can_speculate


def licm(function: Function, module: Module) -> bool:
    graph = Graph(function.body)
    loops = Loops(graph)
    if not loops.all:
        return False
    aliasing = Aliasing(function, module)
    memory = cache(lambda loop: LoopMemory(loop, graph, aliasing))
    homes: dict[Value, Loop | None] = {}  # the innermost loop around each definition
    hoisted: dict[Loop, list[Op]] = {}

    def last_loop_to_leave(op: Op, block: Block) -> Loop | None:
        left, is_free = None, can_speculate(op)
        for loop in loops.around(block):
            if any((home := homes.get(v)) and home.header in loop for v in op.operands):
                break
            if not is_free and not memory(loop).always_runs(left.header if left else block):
                break
            if op.kind is ops.LOAD and not memory(loop).preserves(op):
                break
            left = loop
        return left

    for block in graph.order:
        inner = loops.innermost.get(block)
        if inner is None:
            continue
        homes.update(dict.fromkeys(block.args, inner))
        kept = []
        for op in block.ops:
            may_move = inner not in map(homes.get, op.operands) and is_movable(op)
            if may_move and (left := last_loop_to_leave(op, block)):
                hoisted.setdefault(left, []).append(op)
                homes[op] = left.parent
            else:
                kept.append(op)
                homes[op] = inner
                if op.type is VOID:
                    homes.update(dict.fromkeys(op.results, inner))
        block.ops = kept
    for loop, moved in hoisted.items():
        preheader(loop, graph, function.body).ops[-1:-1] = moved
    return bool(hoisted)


def is_movable(op: Op) -> bool:
    if op.kind is ops.LOAD:
        return not op.flags & ORDERED
    return not (op.kind.traits & ops.IMPURE or op.regions or op.type is VOID)
