"""Makes the control-flow graph smaller.

It merges a block into its only predecessor, jumps past empty blocks, turns short diamonds and
triangles into selects, and joins the tests of `a && b` and `a || b` into one branch.
No operation is copied, and only speculatable ones change the condition under which they run.
"""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.cfg import Graph
from lanewise.ir.core import Block, Edge, Op, Region, Value
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import Replacements, replace_uses
from lanewise.passes.speculation import can_speculate, cost

_ARM_LIMIT = 8  # the cost of what one side of a branch may run needlessly


def simplify_cfg(function: Function, module: Module) -> bool:
    return len(function.body.blocks) > 1 and _Flattener(function.body).run()


class _Flattener:
    def __init__(self, region: Region) -> None:
        self.region = region
        self.graph = Graph(region)
        # The number of edges into each block that still exists.
        self.entries = {block: len(edges) for block, edges in self.graph.incoming.items()}
        self.replacements: Replacements = {}
        self.changed = len(self.graph.order) < len(region.blocks)
        self.headers = {
            edge.block
            for block, position in self.graph.index.items()
            for edge in block.edges
            if self.graph.index[edge.block] <= position
        }

    def run(self) -> bool:
        order, entries = self.graph.order, self.entries
        self._merge_chains()
        # Inner branches first. Long blocks wait for the last step, or they would be copied often.
        for block in reversed(order):
            if block in entries and block.edges:
                while (
                    self._skip_empty_blocks(block)
                    or self._flatten(block)
                    or self._merge_successor(block, 2 * _ARM_LIMIT)
                ):
                    self.changed = True
        self._merge_chains()
        self.region.blocks = [block for block in order if block in entries]
        replace_uses(self.region, self.replacements)
        return self.changed

    def _merge_chains(self) -> None:
        for block in self.graph.order:
            while block in self.entries and self._merge_successor(block):
                self.changed = True

    def _merge_successor(self, block: Block, size_limit: int | None = None) -> bool:
        if not block.edges or block.terminator.kind is not ops.BR:
            return False
        edge = block.edges[0]
        if self.entries[edge.block] > 1 or (size_limit and len(edge.block.ops) > size_limit):
            return False
        block.ops.pop()
        block.ops += self._dissolve(edge)
        return True

    def _dissolve(self, edge: Edge) -> list[Op]:
        """Remove the block that only this edge leads to, and give its operations."""
        self.replacements.update(zip(edge.block.args, edge.args, strict=True))
        del self.entries[edge.block]
        return edge.block.ops

    def _skip_empty_blocks(self, block: Block) -> bool:
        branch, changed = block.terminator, False
        if branch.kind not in (ops.BR, ops.COND_BR, ops.SWITCH):
            return False
        for edge in branch.edges:
            empty = edge.block
            jump = empty.ops[0]
            if jump.kind is not ops.BR or empty in self.headers:
                continue
            onward = jump.edges[0]
            # Loops keep their one way in and back. Other blocks with arguments dominate nothing
            # if what follows is a join, so only the jump uses their arguments.
            if onward.block in self.headers or self.entries[onward.block] == 1:
                continue
            if branch.kind is ops.SWITCH and onward.args:
                continue
            passed = dict(zip(empty.args, edge.args, strict=True))
            if passed and self.graph.dominates(empty, onward.block):
                continue
            edge.block = onward.block
            edge.args = [passed.get(value, value) for value in map(self._current, onward.args)]
            self.entries[empty] -= 1
            if self.entries[empty]:
                self.entries[onward.block] += 1
            else:
                del self.entries[empty]
            changed = True
        return changed

    def _current(self, value: Value) -> Value:
        path = []
        while value in self.replacements:
            path.append(value)
            value = self.replacements[value]
        self.replacements.update(dict.fromkeys(path, value))
        return value

    def _is_short_arm(self, block: Block) -> bool:
        if self.entries[block] > 1 or len(block.ops) > 2 * _ARM_LIMIT:
            return False
        body = block.ops[:-1]
        return all(map(can_speculate, body)) and sum(map(cost, body)) <= _ARM_LIMIT

    def _flatten(self, block: Block) -> bool:
        if not block.edges or block.terminator.kind is not ops.COND_BR:
            return False
        sides = block.edges
        arms = [edge.block.terminator if self._is_short_arm(edge.block) else None for edge in sides]
        ends = [
            arm.edges[0] if arm and arm.kind is ops.BR else edge
            for arm, edge in zip(arms, sides, strict=True)
        ]
        if ends[0].block is ends[1].block:
            self._to_selects(block, ends)
            return True
        for side, arm in enumerate(arms):
            if arm and arm.kind is ops.COND_BR:
                for inner_side, edge in enumerate(arm.edges):
                    if edge.block is sides[1 - side].block:
                        self._join_tests(block, side, inner_side)
                        return True
        return False

    def _to_selects(self, block: Block, ends: list[Edge]) -> None:
        branch = block.ops.pop()
        attrs = branch.attrs
        for edge, end in zip(branch.edges, ends, strict=True):
            if edge is not end:
                *body, jump = self._dissolve(edge)
                block.ops += body
                attrs = jump.attrs or attrs
        builder = Builder(block, branch.loc)
        builder.br(ends[0].block, self._choose(builder, branch.operands[0], *ends)).attrs = attrs
        self.entries[ends[0].block] -= 1

    def _join_tests(self, block: Block, side: int, inner_side: int) -> None:
        """The arm on `side` tests again, and its `inner_side` leads where the other side does."""
        branch = block.ops.pop()
        *body, inner = self._dissolve(branch.edges[side])
        block.ops += body
        builder = Builder(block, inner.loc)
        first, shared = branch.operands[0], inner.edges[inner_side]
        ways = (shared, branch.edges[1]) if side == 0 else (branch.edges[0], shared)
        shared.args = self._choose(builder, first, *ways)
        if side == inner_side:
            first = builder.invert(first)
        kind = ops.AND if inner_side else ops.OR
        inner.operands = (builder.binary(kind, first, inner.operands[0]),)
        inner.attrs = inner.attrs or branch.attrs
        block.ops.append(inner)
        self.entries[shared.block] -= 1

    def _choose(self, builder: Builder, condition: Value, taken: Edge, other: Edge) -> list[Value]:
        pairs = zip(map(self._current, taken.args), map(self._current, other.args), strict=True)
        return [a if a is b else builder.select(condition, a, b) for a, b in pairs]
