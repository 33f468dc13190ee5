"""Folds operations, merges equal ones and forwards memory, all in one walk of the dominator tree.

The three feed one another, so doing them together finds in one sweep what separate passes need
several for. The walk takes only edges that can be taken: behind a branch on a constant it skips
the dead side, and the join after it sees the one value that arrives.
"""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.cfg import Graph, reverse_postorder
from lanewise.ir.constants import FALSE, TRUE
from lanewise.ir.core import NO_ATTRS, Attrs, Block, Edge, Op, Region, Value
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import Replacements
from lanewise.ir.types import VOID, Type
from lanewise.passes import structured
from lanewise.passes.aliasing import ORDERED, Aliasing
from lanewise.passes.folding import fold
from lanewise.passes.folding.conditions import fold_branch
from lanewise.passes.forwarding import Contents, common_contents, forward_load, note_store

_Arrival = tuple[Op, Edge, Contents]


def simplify(function: Function, module: Module) -> bool:
    return _Simplifier(function, module, folds=True).run(function.body)


def cse(function: Function, module: Module) -> bool:
    """Merge equal operations and forward memory, but apply no folding rule."""
    return _Simplifier(function, module, folds=False).run(function.body)


class _Simplifier(Builder):
    """As a builder, it simplifies whatever the folding rules build."""

    __slots__ = ("aliasing", "changed", "dominators", "folds", "replacements", "table")

    def __init__(self, function: Function, module: Module, folds: bool) -> None:
        super().__init__(function.entry)
        self.aliasing = Aliasing(function, module)
        self.folds = folds
        self.changed = False
        self.replacements: Replacements = {}
        self.table: dict[tuple[object, ...], tuple[Op, Block]] = {}
        # The blocks above this point, each with the conditions that are known from it on.
        self.dominators: dict[Block, list[Value]] = {}

    def run(self, region: Region) -> bool:
        if not region.blocks:
            return False
        graph = Graph(region)
        arrivals: dict[Block, list[_Arrival]] = {block: [] for block in graph.order}
        pending = [(graph.order[0], len(self.dominators))]
        outer_depth, pruned = len(self.dominators), False
        # Children come in reverse postorder, so every forward edge is seen before its target.
        while pending:
            block, depth = pending.pop()
            self._leave_to(depth)
            contents = self._enter(block, arrivals[block], graph)
            if contents is None:
                continue
            self._sweep(block, contents)
            if block.edges:
                pruned |= self.folds and fold_branch(block.terminator)
                for edge in block.edges:
                    edge.args = [self.replacements.get(value, value) for value in edge.args]
                    arrivals[edge.block].append((block.terminator, edge, contents))
                pending += [(child, depth + 1) for child in reversed(graph.children[block])]
        self._leave_to(outer_depth)
        region.blocks = reverse_postorder(region) if pruned else graph.order
        self.changed |= pruned
        return self.changed

    def _leave_to(self, depth: int) -> None:
        while len(self.dominators) > depth:
            for condition in self.dominators.popitem()[1]:
                del self.replacements[condition]

    def _enter(self, block: Block, arrivals: list[_Arrival], graph: Graph) -> Contents | None:
        """Learn what the edges into a block tell. Gives None if the block cannot run."""
        position = graph.index[block]
        later = [(b, edge) for b, edge in graph.incoming[block] if graph.index[b] >= position]
        is_side_entered = not all(graph.dominates(block, source) for source, _ in later)
        if position and not arrivals and not is_side_entered:
            return None
        self.dominators[block] = []
        if not arrivals or is_side_entered:
            return {}
        for i, arg in enumerate(block.args):
            values = {edge.args[i] for _, edge, _ in arrivals}
            values.update(edge.args[i] for _, edge in later)
            values.discard(arg)
            if len(values) == 1:
                self.replacements[arg] = values.pop()
                self.changed = True
        branch, edge, _ = arrivals[0]
        if len(graph.incoming[block]) == 1 and branch.kind is ops.COND_BR and self.folds:
            self._assume(block, branch.operands[0], edge is branch.edges[0])
        return {} if later else common_contents([contents for _, _, contents in arrivals])

    def _assume(self, block: Block, condition: Value, holds: bool) -> None:
        implied = condition.operands if condition.kind is (ops.AND if holds else ops.OR) else ()
        for value in (condition, *implied):
            if value not in self.replacements and value.kind is not ops.CONST:
                self.replacements[value] = TRUE if holds else FALSE
                self.dominators[block].append(value)

    def _sweep(self, block: Block, contents: Contents) -> None:
        replacements = self.replacements
        get, untouched = replacements.get, replacements.keys().isdisjoint
        self.block, pending = block, block.ops
        block.ops = kept = []
        for op in pending:
            if not untouched(op.operands):
                op.operands = [get(value, value) for value in op.operands]
            if op.kind.traits & ops.IMPURE or op.regions or op.type is VOID:
                new = self._effect(op, contents)
            else:
                self.loc = op.loc
                new = self._pure(op)
            if new is None:
                kept.append(op)
            else:
                replacements[op] = get(new, new)
                self.changed = True

    def _pure(self, op: Op) -> Value | None:
        """A value to use instead of the operation; or None, and later ones may use it."""
        if self.folds and (folded := fold(self, op)) is not None:
            return folded
        key = (op.kind, op.type, op.flags, *op.operands, *op.attrs.items())
        found = self.table.get(key)
        if found is None and op.kind.traits & ops.COMMUTATIVE:
            found = self.table.get((*key[:3], key[4], key[3], *key[5:]))
        if found is not None and found[1] in self.dominators:
            return found[0]
        self.table[key] = op, self.block
        return None

    def _effect(self, op: Op, contents: Contents) -> Value | None:
        if op.kind is ops.LOAD and not op.flags & ORDERED:
            return forward_load(op, contents, self.aliasing)
        if op.kind is ops.STORE and not op.flags & ORDERED:
            note_store(op, contents, self.aliasing)
        elif op.regions:
            self._nested(op)
            contents.clear()
        elif op.traits & ops.WRITES:
            contents.clear()
        return None

    def _nested(self, op: Op) -> None:
        block, table = self.block, self.table
        if op.kind.name not in structured.SEQUENTIAL | structured.PARALLEL:
            self.table = {}
        for region in op.regions:
            self.run(region)
        self.block, self.table = block, table

    def op(
        self,
        kind: ops.OpKind,
        type: Type,
        operands: Sequence[Value] = (),
        attrs: Attrs = NO_ATTRS,
        flags: int = 0,
    ) -> Value:
        op = Op(kind, type, operands, attrs, flags, self.loc)
        new = self._pure(op)
        if new is None:
            self.block.ops.append(op)
        return new or op
