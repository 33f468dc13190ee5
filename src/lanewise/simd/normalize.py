"""Puts a region in the form that divergence analysis needs (see `analysis.divergence`)."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable

from lanewise.analysis.loops import Loops
from lanewise.ir.builder import Builder
from lanewise.ir.cfg import Graph
from lanewise.ir.core import Block, Edge, Region, Value
from lanewise.ir.rewrite import defining_blocks, uses
from lanewise.ir.ssa import SSABuilder, Variable
from lanewise.passes.loop_edits import preheader
from lanewise.passes.reducible import make_reducible


def normalize(region: Region) -> None:
    graph = Graph(region)
    loops = Loops(graph)
    if not loops.reducible:
        make_reducible(region)
        graph = Graph(region)
        loops = Loops(graph)
    region.blocks = list(graph.order)
    _join_returns(region)
    for loop in loops.all:
        closing = [edge for source, edge in graph.incoming[loop.header] if source in loop]
        if len(closing) > 1 or len(loop.latches[0].edges) > 1:
            _funnel(region, closing)
        preheader(loop, graph, region)
    if loops.all:
        _close_loops(region)


def _funnel(region: Region, edges: list[Edge]) -> None:
    """Lead edges to one block through a new block."""
    target = edges[0].block
    block = region.add_block([arg.type for arg in target.args] if len(edges) > 1 else [])
    Builder(block).br(target, block.args or edges[0].args)
    for edge in edges:
        edge.block, edge.args = block, edge.args[: len(block.args)]


def _join_returns(region: Region) -> None:
    """Lanes that stop early must wait for the others, so all end in one block."""
    ends = [block for block in region.blocks if not block.edges]
    if len(ends) > 1 and not any(block.terminator.operands for block in ends):
        last = region.add_block()
        Builder(last).ret()
        for block in ends:
            Builder(block, block.ops.pop().loc).br(last)


def _close_loops(region: Region) -> None:
    """Pass the values that outlive a loop along its exits: lanes leave at different times."""
    graph = Graph(region)
    innermost = Loops(graph).innermost
    homes = defining_blocks(innermost)

    def outside(value: Value, user: Block) -> bool:
        return value in homes and user not in innermost[homes[value]]

    def leaves_loop(value: Value, block: Block) -> bool:
        sources = (source for source, _ in graph.incoming[block])
        left = (innermost[s] for s in sources if s in innermost)
        return any(homes[value] in loop for inner in left for loop in inner.without(block))

    carry(region, graph, homes, outside, leaves_loop)


def carry(
    region: Region,
    graph: Graph,
    homes: dict[Value, Block],
    may_cross: Callable[[Value, Block], bool],
    crosses: Callable[[Value, Block], bool],
) -> dict[Value, Value]:
    """Make values arguments of the blocks that they are live into and that `crosses` picks.

    Only uses that `may_cross` picks are considered. Gives the value behind each new argument.
    """
    users: dict[Value, dict[Block, None]] = {}
    for block in graph.order:
        for op in block.ops:
            for value in uses(op):
                if homes.get(value, block) is not block and may_cross(value, block):
                    users.setdefault(value, {})[block] = None
    ssa = SSABuilder(region)
    carried: dict[Value, Value] = {}
    variables: dict[Value, Variable] = {}
    passes: list[tuple[Variable, Block]] = []
    for value, blocks in users.items():
        stops = [b for b in live_into(graph, homes[value], blocks) if crosses(value, b)]
        if stops:
            variable = variables[value] = ssa.variable(value.type)
            variable.write(homes[value], value)
        for block in stops:
            variable.write(block, block.add_arg(value.type))
            carried[block.args[-1]] = value
            passes.append((variable, block))

    def current(values: Iterable[Value], block: Block) -> list[Value]:
        return [variables[v].read(block) if v in variables else v for v in values]

    untouched = variables.keys().isdisjoint
    for block in graph.order if variables else ():
        for op in block.ops:
            if not untouched(op.operands):
                op.operands = current(op.operands, block)
            for edge in op.edges:
                edge.args = current(edge.args, block)
    for variable, block in passes:
        for source, edge in graph.incoming[block]:
            edge.args.append(variable.read(source))
    ssa.finish()
    return carried


def live_into(graph: Graph, home: Block, users: Collection[Block]) -> list[Block]:
    """The blocks that a value must be live into, given where it is defined and used."""
    live, seen = list(users), {home, *users}
    for block in live:
        for source, _ in graph.incoming[block]:
            if source not in seen:
                seen.add(source)
                live.append(source)
    return live
