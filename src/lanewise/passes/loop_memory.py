"""What a loop does to memory, and which of its blocks are sure to run."""

from __future__ import annotations

from lanewise.analysis.loops import Loop
from lanewise.ir import ops
from lanewise.ir.cfg import Graph
from lanewise.ir.core import Block, Op
from lanewise.passes.aliasing import ORDERED, Aliasing

_STORE_LIMIT = 32  # each invariant load is compared with every store


class LoopMemory:
    """`stores` has the plain stores. `is_opaque` says that something else may write too."""

    def __init__(self, loop: Loop, graph: Graph, aliasing: Aliasing) -> None:
        self.graph = graph
        self.aliasing = aliasing
        writes = [op for block in loop.blocks for op in block.ops if op.traits & ops.WRITES]
        self.stores = [op for op in writes if op.kind is ops.STORE and not op.flags & ORDERED]
        self.is_opaque = len(self.stores) < len(writes) or len(writes) > _STORE_LIMIT
        self._last_certain = loop.latches[0]
        for end in (*loop.latches, *[source for source, _ in loop.exits()]):
            while not graph.dominates(self._last_certain, end):
                self._last_certain = graph.idom[self._last_certain]

    def always_runs(self, block: Block) -> bool:
        """Whether every iteration passes this block of the loop, even the last one."""
        return self.graph.dominates(block, self._last_certain)

    def stores_over(self, load: Op) -> list[Op]:
        """The plain stores that may change what a load reads."""
        place_of, overlap = self.aliasing.place, self.aliasing.overlap
        place = place_of(load.operands[0])
        return [
            store
            for store in self.stores
            if overlap(place, load.type, place_of(store.operands[1]), store.operands[0].type)
        ]

    def preserves(self, load: Op) -> bool:
        if self.aliasing.is_read_only(self.aliasing.place(load.operands[0])):
            return True
        return not self.is_opaque and not self.stores_over(load)
