"""Replaces operations at any depth of regions, with any number of results."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from lanewise.ir.builder import Builder
from lanewise.ir.core import Block, Op, Value
from lanewise.ir.rewrite import Replacements, replace_uses

B = TypeVar("B", bound=Builder)
Replacement = Value | Sequence[Value] | None


def rewrite(root: Op, visit: Callable[[Builder, Op], Replacement]) -> bool:
    """Offer each operation within `root` to `visit`, those in its regions first.

    `visit` gets a builder that stands before the operation. It returns None to keep it, or else
    the values that replace its results: one, or a list, which is empty if there are none.
    """
    return Sweep(Builder(Block()), visit).run(root)


class Sweep(Generic[B]):
    def __init__(self, builder: B, visit: Callable[[B, Op], Replacement]) -> None:
        self.builder = builder
        self.visit = visit
        self.replacements: Replacements = {}
        self.changed = False

    def run(self, root: Op) -> bool:
        self._regions(root)
        for region in root.regions:
            replace_uses(region, self.replacements)  # for uses that come before definitions
        return self.changed

    def _regions(self, op: Op) -> None:
        for region in op.regions:
            for block in region.blocks:
                self._block(block)

    def _block(self, block: Block) -> None:
        builder, replacements = self.builder, self.replacements
        pending, block.ops = block.ops, []
        for op in pending:
            if replacements:
                op.operands = [replacements.get(value, value) for value in op.operands]
                for edge in op.edges:
                    edge.args = [replacements.get(value, value) for value in edge.args]
            self._regions(op)
            builder.block, builder.loc = block, op.loc
            new = self.visit(builder, op)
            if new is None:
                block.ops.append(op)
            else:
                self.changed = True
                values = [new] if isinstance(new, Value) else new
                replacements.update(zip(op.results, values, strict=True))
