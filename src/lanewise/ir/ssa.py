"""Turns reads and writes of variables into SSA values and block arguments.

Reads that a block cannot answer itself get a placeholder. `finish` resolves them once the graph
is whole, so callers need not know a block's predecessors while they fill it. A variable gets an
argument only in the iterated dominance frontier of its writes (Cytron et al. 1991), and only
where a read needs it; any other block sees what its immediate dominator leaves.
"""

from __future__ import annotations

from lanewise.ir.cfg import Graph
from lanewise.ir.constants import undef
from lanewise.ir.core import Argument, Block, Edge, Region, Value
from lanewise.ir.rewrite import Replacements, replace_uses
from lanewise.ir.types import Type

_SHORT_CLIMB = 16  # dominators to try one by one, before an index of the definitions pays


class Variable:
    """Reads and writes within a block come in program order; blocks come in any order."""

    __slots__ = ("placeholders", "type", "written")

    def __init__(self, type: Type) -> None:
        self.type = type
        self.written: dict[Block, Value] = {}
        self.placeholders: dict[Block, Value] = {}

    def write(self, block: Block, value: Value) -> None:
        self.written[block] = value

    def read(self, block: Block) -> Value:
        value = self.written.get(block) or self.placeholders.get(block)
        if value is None:
            value = self.placeholders[block] = Argument(self.type)
        return value


class SSABuilder:
    def __init__(self, region: Region) -> None:
        self.region = region
        self.variables: list[Variable] = []

    def variable(self, type: Type) -> Variable:
        """A new variable, which is undefined until written."""
        self.variables.append(Variable(type))
        return self.variables[-1]

    def finish(self, replacements: Replacements | None = None) -> None:
        """Resolve every read, and make the caller's own replacements in the same sweep."""
        replacements = {} if replacements is None else replacements
        unresolved = [variable for variable in self.variables if variable.placeholders]
        if unresolved:
            graph = Graph(self.region)
            dead_edges = [
                edge for b in self.region.blocks if b not in graph.index for edge in b.edges
            ]
            for variable in unresolved:
                _resolve(variable, graph, replacements)
            _pad(dead_edges)
        replace_uses(self.region, replacements)


def _pad(edges: list[Edge]) -> None:
    for edge in edges:
        edge.args += [undef(arg.type) for arg in edge.block.args[len(edge.args) :]]


def _joins(variable: Variable, graph: Graph) -> set[Block]:
    joins = set()
    pending = [block for block in variable.written if block in graph.index]
    while pending:
        for join in graph.frontiers[pending.pop()]:
            if join not in joins:
                joins.add(join)
                pending.append(join)
    return joins


def _resolve(variable: Variable, graph: Graph, replacements: Replacements) -> None:
    written, idom, joins = variable.written, graph.idom, _joins(variable, graph)
    on_entry: dict[Block, Value] = {}
    unfilled: list[Block] = []
    nearest = None

    def entering(block: Block) -> Value:
        nonlocal nearest
        path = []
        while (value := on_entry.get(block)) is None:
            path.append(block)
            if block in joins:
                value = block.add_arg(variable.type)
                unfilled.append(block)
                break
            if block not in idom:
                value = undef(variable.type)
                break
            block = idom[block]
            if len(path) > _SHORT_CLIMB:
                nearest = nearest or graph.nearest_dominator(joins.union(written))
                block = nearest(block)
            if (value := written.get(block)) is not None:
                break
        for step in path:
            on_entry[step] = value
        return value

    for block, placeholder in variable.placeholders.items():
        replacements[placeholder] = entering(block)
    while unfilled:
        for source, edge in graph.incoming[unfilled.pop()]:
            edge.args.append(written.get(source) or entering(source))
