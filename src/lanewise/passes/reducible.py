"""Gives every cycle a single entry, so that it is a loop.

All edges to the entries of a cycle go to a new header instead, with a number that says where they
were going. That adds one block for each such cycle, where copying blocks could add exponentially
many. No definition stops dominating a use, since each entry could reach the others before.
"""

from __future__ import annotations

from collections.abc import Iterator

from lanewise.ir.builder import Builder
from lanewise.ir.cfg import Graph
from lanewise.ir.constants import const, undef
from lanewise.ir.core import Block, Edge, Region
from lanewise.ir.types import I32


def make_reducible(region: Region) -> None:
    graph = Graph(region)
    pending = [set(graph.order)]
    while pending:
        for cycle in list(_cycles(graph, pending.pop())):
            entries = [
                block
                for block in sorted(cycle, key=graph.index.__getitem__)
                if any(source not in cycle for source, _ in graph.incoming[block])
            ]
            if len(entries) > 1:
                _dispatch(region, graph, entries)
                graph = Graph(region)
            pending.append(cycle.difference(entries))


def _cycles(graph: Graph, blocks: set[Block]) -> Iterator[set[Block]]:
    """The strongly connected parts of a subgraph that have several blocks (Kosaraju)."""
    finished: list[Block] = []
    unseen = set(blocks)
    for root in sorted(blocks, key=graph.index.__getitem__):
        stack = [(root, iter(root.edges))] if root in unseen else []
        unseen.discard(root)
        while stack:
            target = next((edge.block for edge in stack[-1][1] if edge.block in unseen), None)
            if target is None:
                finished.append(stack.pop()[0])
            else:
                unseen.remove(target)
                stack.append((target, iter(target.edges)))
    unassigned = set(blocks)
    for root in reversed(finished):
        part = [root] if root in unassigned else []
        unassigned.discard(root)
        for block in part:
            sources = {source for source, _ in graph.incoming[block]} & unassigned
            unassigned -= sources
            part += sources
        if len(part) > 1:
            yield set(part)


def _dispatch(region: Region, graph: Graph, entries: list[Block]) -> None:
    header = region.add_block([I32, *[arg.type for entry in entries for arg in entry.args]])
    onward, start = [], 1
    for number, entry in enumerate(entries):
        end = start + len(entry.args)
        for _, edge in graph.incoming[entry]:
            args = [const(I32, number), *[undef(arg.type) for arg in header.args[1:]]]
            edge.block, edge.args = header, [*args[:start], *edge.args, *args[end:]]
        onward.append(Edge(entry, header.args[start:end]))
        start = end
    Builder(header).switch(header.args[0], entries[0], list(enumerate(entries))[1:]).edges = onward
