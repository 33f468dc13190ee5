"""The control-flow graph of a region: block order, predecessors and dominance.

Dominators follow Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm" (2001).
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import cached_property

from lanewise.ir.core import Block, Edge, Region


def reverse_postorder(region: Region) -> list[Block]:
    """The reachable blocks, each before its successors except along an edge that closes a loop."""
    if not region.blocks or not region.blocks[0].edges:
        return region.blocks[:1]
    entry = region.blocks[0]
    order, seen, stack = [], {entry}, [(entry, reversed(entry.edges))]
    while stack:
        for edge in stack[-1][1]:
            if edge.block not in seen:
                seen.add(edge.block)
                stack.append((edge.block, reversed(edge.block.edges)))
                break
        else:
            order.append(stack.pop()[0])
    order.reverse()
    return order


class Graph:
    """A snapshot of the reachable blocks. It goes stale when an edge changes its target."""

    def __init__(self, region: Region) -> None:
        self.order = reverse_postorder(region)
        self.index = {block: i for i, block in enumerate(self.order)}
        self.incoming: dict[Block, list[tuple[Block, Edge]]] = {b: [] for b in self.order}
        for block in self.order:
            for edge in block.edges:
                self.incoming[edge.block].append((block, edge))

    @cached_property
    def idom(self) -> dict[Block, Block]:
        """The immediate dominator of each block but the entry."""
        order, index = self.order, self.index
        # Latest predecessor first: the finger then climbs a long else-if chain only once.
        sources = [[index[p] for p, _ in reversed(self.incoming[block])] for block in order]
        parent = [0] + [-1] * (len(order) - 1)
        changed = True
        while changed:
            changed = False
            for i in range(1, len(order)):
                best = -1
                for other in sources[i]:
                    if parent[other] < 0:
                        continue
                    while best >= 0 and other != best:
                        if other > best:
                            other = parent[other]
                        else:
                            best = parent[best]
                    best = other
                if parent[i] != best:
                    parent[i] = best
                    changed = True
        return {order[i]: order[parent[i]] for i in range(1, len(order))}

    @cached_property
    def children(self) -> dict[Block, list[Block]]:
        """The dominator tree, with each block's children in reverse postorder."""
        children: dict[Block, list[Block]] = {block: [] for block in self.order}
        for block, parent in self.idom.items():
            children[parent].append(block)
        return children

    @cached_property
    def _spans(self) -> dict[Block, range]:
        """Each block's subtree, as a range of positions in a preorder of the dominator tree."""
        size = dict.fromkeys(self.order, 1)
        for block in self.order[:0:-1]:
            size[self.idom[block]] += size[block]
        spans = {self.order[0]: range(len(self.order))}
        for block in self.order:
            start = spans[block].start + 1
            for child in self.children[block]:
                spans[child] = range(start, start + size[child])
                start += size[child]
        return spans

    def dominates(self, first: Block, second: Block) -> bool:
        """Whether every path to `second` passes `first`. A block dominates itself."""
        return self._spans[second].start in self._spans[first]

    def nearest_dominator(self, marked: Iterable[Block]) -> Callable[[Block], Block]:
        """A quick way to find, for any block, the last of `marked` or the entry to dominate it."""
        spans, around = self._spans, [self.order[0]]
        starts, owners = [0], [self.order[0]]  # each owner holds from its start to the next

        def close_before(position: int) -> None:
            while len(around) > 1 and spans[around[-1]].stop <= position:
                starts.append(spans[around.pop()].stop)
                owners.append(around[-1])

        for block in sorted(
            filter(spans.__contains__, marked), key=lambda block: spans[block].start
        ):
            close_before(spans[block].start)
            around.append(block)
            starts.append(spans[block].start)
            owners.append(block)
        close_before(len(spans))
        return lambda block: owners[bisect_right(starts, spans[block].start) - 1]

    @cached_property
    def frontiers(self) -> dict[Block, list[Block]]:
        """For each block, the joins where its dominance ends."""
        frontiers: dict[Block, list[Block]] = {block: [] for block in self.order}
        for join, incoming in self.incoming.items():
            if len(incoming) > 1:
                stop = self.idom[join]
                for runner, _ in incoming:
                    while runner is not stop and frontiers[runner][-1:] != [join]:
                        frontiers[runner].append(join)
                        runner = self.idom[runner]
        return frontiers
