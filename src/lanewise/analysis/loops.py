"""Natural loops: a header, and the blocks that reach an edge back to it without passing it."""

from __future__ import annotations

from collections.abc import Iterator

from lanewise.ir.cfg import Graph
from lanewise.ir.core import Block, Edge


class Loop:
    def __init__(self, header: Block, latches: list[Block]) -> None:
        self.header = header
        self.latches = latches
        self.blocks: dict[Block, None] = {}  # in reverse postorder, those of inner loops too
        self.parent: Loop | None = None
        self.children: list[Loop] = []

    def __contains__(self, block: object) -> bool:
        return block in self.blocks

    def without(self, block: Block) -> Iterator[Loop]:
        """This loop and those around it, as far as they do not hold the block."""
        loop: Loop | None = self
        while loop is not None and block not in loop:
            yield loop
            loop = loop.parent

    def exits(self) -> list[tuple[Block, Edge]]:
        """The edges that leave the loop, with their sources."""
        return [(b, edge) for b in self.blocks for edge in b.edges if edge.block not in self.blocks]


class Loops:
    """The loops of a graph. A cycle with several entries is no loop; it clears `reducible`."""

    def __init__(self, graph: Graph) -> None:
        self.all: list[Loop] = []  # each loop before the one around it
        self.innermost: dict[Block, Loop] = {}
        self.reducible = True
        for header in reversed(graph.order):
            position = graph.index[header]
            closing = [b for b, _ in graph.incoming[header] if graph.index[b] >= position]
            latches = [block for block in closing if graph.dominates(header, block)]
            self.reducible &= len(latches) == len(closing)
            if latches:
                self._discover(Loop(header, list(dict.fromkeys(latches))), graph)
        for block in graph.order if self.all else ():
            for loop in self.around(block):
                loop.blocks[block] = None

    def around(self, block: Block) -> Iterator[Loop]:
        """The loops that hold the block, innermost first."""
        loop = self.innermost.get(block)
        while loop is not None:
            yield loop
            loop = loop.parent

    def _discover(self, loop: Loop, graph: Graph) -> None:
        self.all.append(loop)
        self.innermost[loop.header] = loop
        pending = list(loop.latches)
        while pending:
            block = pending.pop()
            if block in self.innermost:
                *_, outermost = self.around(block)
                if outermost is loop:
                    continue
                outermost.parent = loop
                loop.children.append(outermost)
                block = outermost.header
            else:
                self.innermost[block] = loop
            pending += [source for source, _ in graph.incoming[block]]
