"""Values, operations, blocks and regions.

An operation with one result is that result. Nothing points back to its users or its parent:
passes sweep a function once and substitute as they go (see `rewrite`), which keeps building
cheap and every pass linear.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from lanewise.diagnostics import Location
from lanewise.ir import ops
from lanewise.ir.ops import OpKind
from lanewise.ir.types import VOID, Type

Attrs = Mapping[str, Any]
"""Hashable values by name. Copies of an operation share them: replace, never update."""

NO_ATTRS: Attrs = MappingProxyType({})


class Value:
    """Every value has a kind and operands, so patterns need no `isinstance`."""

    __slots__ = ("kind", "operands", "type")
    kind: OpKind
    operands: Sequence[Value]
    type: Type

    def __repr__(self) -> str:
        return f"<{self.kind} {self.type}>"


class Argument(Value):
    """An argument of a block. Those of a function's first block are its parameters."""

    __slots__ = ()

    def __init__(self, type: Type) -> None:
        self.kind = ops.ARGUMENT
        self.operands = ()
        self.type = type


class Result(Value):
    """One result of an operation that has several."""

    __slots__ = ("index", "op")

    def __init__(self, op: Op, index: int, type: Type) -> None:
        self.kind = ops.RESULT
        self.operands = ()
        self.type = type
        self.op = op
        self.index = index


class Edge:
    """A terminator's way to a block, with the values for that block's arguments."""

    __slots__ = ("args", "block")

    def __init__(self, block: Block, args: Sequence[Value] = ()) -> None:
        self.block = block
        self.args = list(args)


class Op(Value):
    """`type` is void unless there is exactly one result."""

    __slots__ = ("_results", "attrs", "edges", "flags", "loc", "regions")

    def __init__(
        self,
        kind: OpKind,
        type: Type,
        operands: Sequence[Value] = (),
        attrs: Attrs = NO_ATTRS,
        flags: int = 0,
        loc: Location | None = None,
    ) -> None:
        self.kind = kind
        self.type = type
        self.operands = operands
        self.attrs = attrs
        self.flags = flags
        self.loc = loc
        self.edges: Sequence[Edge] = ()
        self.regions: Sequence[Region] = ()
        self._results: Sequence[Value] = ()

    @property
    def results(self) -> Sequence[Value]:
        return self._results if self.type is VOID else (self,)

    def set_result_types(self, types: Sequence[Type]) -> None:
        """Give the operation new results. Uses of the old ones are the caller's to replace."""
        single = len(types) == 1
        self.type = types[0] if single else VOID
        self._results = () if single else [Result(self, i, t) for i, t in enumerate(types)]

    @property
    def traits(self) -> int:
        """The kind's traits, and those of a volatile or atomic access."""
        if self.flags & (ops.VOLATILE | ops.ATOMIC):
            return self.kind.traits | ops.READS | ops.WRITES
        return self.kind.traits

    def walk(self) -> Iterator[Op]:
        """Every operation nested in this one, in the order of the text."""
        stack = [self._children()]
        while stack:
            for op in stack[-1]:
                yield op
                if op.regions:
                    stack.append(op._children())
                    break
            else:
                stack.pop()

    def _children(self) -> Iterator[Op]:
        return (op for region in self.regions for block in region.blocks for op in block.ops)


class Block:
    __slots__ = ("args", "ops")

    def __init__(self, arg_types: Sequence[Type] = ()) -> None:
        self.args: list[Value] = [Argument(type) for type in arg_types]
        self.ops: list[Op] = []

    def add_arg(self, type: Type) -> Value:
        self.args.append(Argument(type))
        return self.args[-1]

    @property
    def terminator(self) -> Op:
        return self.ops[-1]

    @property
    def edges(self) -> Sequence[Edge]:
        return self.ops[-1].edges if self.ops else ()


class Region:
    """The first block is the entry, and no edge leads to it. The rest are in any order."""

    __slots__ = ("blocks",)

    def __init__(self, blocks: Sequence[Block] = ()) -> None:
        self.blocks = list(blocks)

    def add_block(self, arg_types: Sequence[Type] = ()) -> Block:
        self.blocks.append(Block(arg_types))
        return self.blocks[-1]
