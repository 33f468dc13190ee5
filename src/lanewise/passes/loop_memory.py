"""What a loop does to memory, and which of its blocks are sure to run."""

from __future__ import annotations

from lanewise.analysis.loops import Loop
from lanewise.ir import ops
from lanewise.ir.cfg import Graph
from lanewise.ir.core import Block, Op, Result
from lanewise.ir.rewrite import defining_blocks
from lanewise.ir.types import Type
from lanewise.passes.aliasing import ORDERED, Aliasing, Place

_STORE_LIMIT = 32  # each invariant load is compared with every store


class LoopMemory:
    """`stores` has the plain stores. `is_opaque` says that something else may write too."""

    def __init__(
        self, loop: Loop, graph: Graph, aliasing: Aliasing, ignored_exit: Block | None = None
    ) -> None:
        self.graph = graph
        self.aliasing = aliasing
        writes = [op for block in loop.blocks for op in block.ops if op.traits & ops.WRITES]
        self.stores = [op for op in writes if op.kind is ops.STORE and not op.flags & ORDERED]
        self.is_opaque = len(self.stores) < len(writes) or len(writes) > _STORE_LIMIT
        self._last_certain = loop.latches[0]
        for end in loop.latches + [block for block, _ in loop.exits() if block is not ignored_exit]:
            while not graph.dominates(self._last_certain, end):
                self._last_certain = graph.idom[self._last_certain]

    def always_runs(self, block: Block) -> bool:
        """Whether every iteration passes this block of the loop, even the last one."""
        return self.graph.dominates(block, self._last_certain)

    def _target(self, access: Op) -> tuple[Place, Type]:
        type = access.type if access.kind is ops.LOAD else access.operands[0].type
        return self.aliasing.place(access.operands[-1]), type

    def overlap(self, first: Op, second: Op) -> bool:
        return self.aliasing.overlap(*self._target(first), *self._target(second))

    def coincide(self, first: Op, second: Op) -> bool:
        return self._target(first) == self._target(second)

    def stores_over(self, load: Op) -> list[Op]:
        """The plain stores that may change what a load reads."""
        return [store for store in self.stores if self.overlap(store, load)]

    def preserves(self, load: Op) -> bool:
        if self.aliasing.is_read_only(self._target(load)[0]):
            return True
        return not self.is_opaque and not self.stores_over(load)

    def is_variable(self, load: Op) -> bool:
        """Whether the loop writes what the load reads, and only ever as a whole."""
        stores = [] if self.is_opaque else self.stores_over(load)
        return bool(stores) and all(self.coincide(store, load) for store in stores)


def risky_invariants(loop: Loop) -> list[tuple[Block, Op]]:
    """The plain loads, and the operations that can trap, whose operands come from outside."""
    inside = defining_blocks(loop.blocks)
    return [
        (block, op)
        for block in loop.blocks
        for op in block.ops
        if (op.kind.traits & ops.TRAPS or (op.kind is ops.LOAD and not op.flags & ORDERED))
        and not any(value in inside or isinstance(value, Result) for value in op.operands)
    ]
