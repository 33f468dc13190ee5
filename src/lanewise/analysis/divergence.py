"""Which values differ between lanes, and the order in which a vector of lanes visits blocks.

This is partial control-flow linearization (Moll and Hack, PLDI 2018). Blocks are put in an order
in which every loop and every dominator subtree is contiguous. A vector takes a uniform branch as
it stands. At a divergent one it goes on with the earliest target and leaves the others
*waiting*; it never jumps past a block at which lanes wait.

The same sweep tells which values vary: a block's arguments do when some lanes reach the block
while others already wait there.

The region must be in the form that `simd.normalize` gives: reducible, with one returning block,
a preheader and a latch for each loop, and no use of a loop's value outside it.
"""

from __future__ import annotations

from collections.abc import Iterable

from lanewise.analysis.loops import Loop, Loops
from lanewise.ir import ops
from lanewise.ir.cfg import Graph
from lanewise.ir.core import Block, Op, Region, Value
from lanewise.ir.rewrite import uses

Waiting = dict[Block, int]
"""The blocks at which lanes may wait, each with the last position that sent lanes there."""


class Flow:
    """The order of the blocks, and the tree that it is a preorder of.

    A block's parent is its immediate dominator, or the preheader of a loop that holds the
    dominator but not the block.
    """

    def __init__(self, region: Region) -> None:
        self.graph = graph = Graph(region)
        self.loops = Loops(graph)
        self.parent: dict[Block, Block] = {}
        self.children: dict[Block, list[Block]] = {block: [] for block in graph.order}
        for block, parent in graph.idom.items():
            for loop in self.loops.around(parent):
                if block in loop:
                    break
                parent = graph.idom[loop.header]
            self.parent[block] = parent
            self.children[parent].append(block)
        self.order: list[Block] = []
        stack = graph.order[:1]
        while stack:
            self.order.append(stack.pop())
            stack += reversed(self.children[self.order[-1]])
        self.position = {block: i for i, block in enumerate(self.order)}
        self.headers = {loop.header: loop for loop in self.loops.all}
        self.latches = {loop.latches[0]: loop for loop in self.loops.all}

    def used_values(self) -> set[Value]:
        return {value for block in self.order for op in block.ops for value in uses(op)}


def gives_each_lane_its_own(op: Op) -> bool:
    """Whether the results differ between lanes even if the operands do not."""
    return op.kind.traits & (ops.READS | ops.WRITES) == ops.READS | ops.WRITES


class Divergence:
    """`sources` are the values known to vary. With `None`, there is one lane and nothing does."""

    def __init__(self, flow: Flow, sources: Iterable[Value] | None) -> None:
        self.flow = flow
        self.varying: set[Value] = set(sources or ())
        self.divergent_loops: set[Loop] = set()
        # Who waits elsewhere while a block runs.
        self.waiting: dict[Block, Waiting] = {}
        # Where the vector goes for each edge of a block; one place for all if the branch diverges.
        self.hops: dict[Block, list[Block]] = {}
        # Blocks that lanes may wait at, or that a vector may reach with no lanes.
        self.deferred: set[Block] = set()
        if sources is None:
            self.waiting = {block: {} for block in flow.order}
            self.hops = {block: [edge.block for edge in block.edges] for block in flow.order}
        else:
            while self._sweep():
                pass

    def diverges(self, block: Block) -> bool:
        """Whether the lanes of a block may leave it by different edges."""
        return len(block.edges) > 1 and block.terminator.operands[0] in self.varying

    def has_parents_lanes(self, block: Block) -> bool:
        """Whether every lane that ran the block's parent runs the block too."""
        if self.flow.headers.get(block) in self.divergent_loops:
            return False
        since = self.flow.position[self.flow.parent[block]]
        return all(sent < since for sent in self.waiting[block].values())

    def first(self, blocks: Iterable[Block]) -> Block:
        return min(blocks, key=self.flow.position.__getitem__)

    def _sweep(self) -> bool:
        """One pass in order. Says whether it learned what an earlier block must know."""
        flow, varying = self.flow, self.varying
        uniform = varying.isdisjoint
        self.waiting = {block: {} for block in flow.order}
        again = False
        for position, block in enumerate(flow.order):
            waiting = self.waiting[block]
            if (loop := flow.headers.get(block)) in self.divergent_loops:
                assert loop is not None
                waiting |= {edge.block: position - 1 for _, edge in loop.exits()}
            for op in block.ops:
                if not uniform(op.operands) or gives_each_lane_its_own(op):
                    varying.add(op)
            if waiting:  # with no lanes, the block is skipped
                self._hop(waiting, (), position)
            for edge in block.edges:
                joins = edge.block in waiting or (
                    self.diverges(block) and sum(e.block is edge.block for e in block.edges) > 1
                )
                for arg, value in zip(edge.block.args, edge.args, strict=True):
                    if arg not in varying and (joins or value in varying):
                        varying.add(arg)
                        again |= block in flow.latches
            again |= self._branch(block, waiting, position)
        return again

    def _branch(self, block: Block, waiting: Waiting, position: int) -> bool:
        """Work out the hops; say whether a loop turns out to diverge."""
        targets = [edge.block for edge in block.edges]
        if block in self.flow.latches:
            self.hops[block] = targets
            return False
        diverges = self.diverges(block)
        if diverges:
            self.deferred.update(targets)
            self.hops[block] = [self._hop(waiting, targets, position)] * len(targets)
        else:
            self.hops[block] = [self._hop(waiting, (target,), position) for target in targets]
        staying = [*waiting, *targets] if diverges else waiting
        learned = False
        for loop in self.flow.loops.around(block):
            if all(target in loop for target in targets):
                break
            if loop not in self.divergent_loops and any(other in loop for other in staying):
                self.divergent_loops.add(loop)
                learned = True
        return learned

    def _hop(self, waiting: Waiting, targets: Iterable[Block], position: int) -> Block:
        """Send lanes to the targets, and go on with the earliest block that has any."""
        candidates = waiting | dict.fromkeys(targets, position)
        chosen = self.first(candidates)
        del candidates[chosen]
        self.deferred.update(candidates)
        if chosen in waiting:
            self.deferred.add(chosen)
        there = self.waiting[chosen]
        for block, sent in candidates.items():
            there[block] = max(sent, there.get(block, -1))
        return chosen
