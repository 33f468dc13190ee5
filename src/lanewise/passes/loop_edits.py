"""Changes to the shape of a loop that several passes need."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from lanewise.analysis.loops import Loop
from lanewise.ir.builder import Builder
from lanewise.ir.cfg import Graph, reverse_postorder
from lanewise.ir.core import Block, Edge, Region, Value
from lanewise.ir.rewrite import Replacements, defining_blocks
from lanewise.ir.ssa import SSABuilder, Variable

Copy = tuple[Mapping[Block, Block], Replacements]
"""One copy of some blocks: the twin of each block, and of each value."""


def has_cycles(region: Region) -> bool:
    seen = set()
    for block in reverse_postorder(region):
        seen.add(block)
        if any(edge.block in seen for edge in block.edges):
            return True
    return False


def entering_edges(loop: Loop, graph: Graph) -> list[tuple[Block, Edge]]:
    return [(source, edge) for source, edge in graph.incoming[loop.header] if source not in loop]


def preheader(loop: Loop, graph: Graph, region: Region) -> Block:
    """The one block that enters the loop and goes nowhere else. It is added if there is none."""
    entering = entering_edges(loop, graph)
    if len(entering) == 1 and len(entering[0][0].edges) == 1:
        return entering[0][0]
    block = region.add_block([arg.type for arg in loop.header.args])
    Builder(block, entering[0][0].terminator.loc).br(loop.header, block.args)
    for _, edge in entering:
        edge.block = block
    return block


def reconnect(region: Region, copies: Mapping[Block, Sequence[Copy]]) -> None:
    """After blocks were copied, make each use of their values see the copy that ran last."""
    region.blocks = reverse_postorder(region)
    homes = defining_blocks(copies)
    for block in copies:
        homes.update((result, block) for op in block.ops for result in op.results)
    ssa, untouched = SSABuilder(region), homes.keys().isdisjoint
    variables: dict[Value, Variable] = {}

    def latest(value: Value, block: Block) -> Value:
        if value not in homes:
            return value
        if value not in variables:
            variables[value] = ssa.variable(value.type)
            for blocks, values in copies[homes[value]]:
                variables[value].write(blocks[homes[value]], values[value])
        return variables[value].read(block)

    for block in region.blocks:
        for outer in block.ops:
            for op in (outer, *outer.walk()) if outer.regions else (outer,):
                if not untouched(op.operands):
                    op.operands = [latest(value, block) for value in op.operands]
                for edge in op.edges:
                    edge.args = [latest(value, block) for value in edge.args]
    ssa.finish()
