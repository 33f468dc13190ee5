"""Keeps a memory cell that a loop updates, as in `out[i] += ...`, in a register.

If no other store in the loop can touch the cell, its loads become one before the loop. If no other
load can see it either, its stores become one after the loop.
"""

from __future__ import annotations

from typing import NamedTuple

from lanewise.analysis.loops import Loop, Loops
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.cfg import Graph
from lanewise.ir.core import Block, Edge, Op, Region, Value
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import Replacements
from lanewise.ir.ssa import SSABuilder, Variable
from lanewise.passes.aliasing import Aliasing
from lanewise.passes.loop_edits import preheader
from lanewise.passes.loop_memory import LoopMemory, risky_invariants


class _Cell(NamedTuple):
    load: Op  # one that every iteration makes
    accesses: list[Op]
    last_store: Op | None  # to repeat after the loop, if the stores in it can go


def promote_accumulators(function: Function, module: Module) -> bool:
    graph, aliasing, region = Graph(function.body), Aliasing(function, module), function.body
    plans = {
        loop: cells
        for loop in Loops(graph).all
        if not loop.children and (cells := _find_cells(loop, graph, aliasing))
    }
    if not plans:
        return False
    ssa, replacements = SSABuilder(region), Replacements()
    preheaders = {loop: preheader(loop, graph, region) for loop in plans}
    for loop, cells in plans.items():
        variables: dict[Op, Variable] = {}
        needs_exits = any(cell.last_store for cell in cells)
        exits = [_split(edge, region) for _, edge in loop.exits()] if needs_exits else []
        for load, accesses, last_store in cells:
            variable = ssa.variable(load.type)
            variables.update(dict.fromkeys(accesses, variable))
            first = _copy(load, *load.operands)
            preheaders[loop].ops.insert(-1, first)
            variable.write(preheaders[loop], first)
            if last_store:
                for block in exits:
                    block.ops.insert(0, _copy(last_store, variable.read(block), *load.operands))
        dropped = {op for cell in cells for op in cell.accesses if cell.last_store}
        for block in loop.blocks:
            for op in filter(variables.__contains__, block.ops):
                if op.kind is ops.LOAD:
                    replacements[op] = variables[op].read(block)
                else:
                    variables[op].write(block, op.operands[0])
            block.ops = [op for op in block.ops if op not in dropped and op not in replacements]
    ssa.finish(replacements)
    return True


def _find_cells(loop: Loop, graph: Graph, aliasing: Aliasing) -> list[_Cell]:
    candidates = [(block, op) for block, op in risky_invariants(loop) if op.kind is ops.LOAD]
    if not candidates:
        return []
    memory = LoopMemory(loop, graph, aliasing)
    homes = {op: block for block in loop.blocks for op in block.ops if op.traits & ops.IMPURE}
    readers = [op for op in homes if op.traits & ops.READS]
    cells, taken = [], set[Op]()
    for block, load in candidates:
        if load in taken or not memory.always_runs(block) or not memory.is_variable(load):
            continue
        stores = memory.stores_over(load)
        observers = [op for op in readers if op.kind is not ops.LOAD or memory.overlap(op, load)]
        loads = [op for op in observers if op.kind is ops.LOAD and memory.coincide(op, load)]
        certain = [store for store in stores if memory.always_runs(homes[store])]
        can_sink = certain and len(loads) == len(observers)
        cells.append(_Cell(load, loads + stores, certain[0] if can_sink else None))
        taken.update(loads)
    return cells


def _split(edge: Edge, region: Region) -> Block:
    block = region.add_block()
    Builder(block).br(edge.block, edge.args)
    edge.block, edge.args = block, []
    return block


def _copy(op: Op, *operands: Value) -> Op:
    return Op(op.kind, op.type, operands, op.attrs, op.flags, op.loc)
