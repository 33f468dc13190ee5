"""The function being generated: its blocks, its variables, and where pure operations go.

Blocks must be entered after those that dominate them. Of the blocks that define an operation's
operands, the one entered last is then the earliest place where the operation can stand.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import Const, const
from lanewise.ir.core import NO_ATTRS, Attrs, Block, Op, Value
from lanewise.ir.evaluate import evaluate
from lanewise.ir.module import Function
from lanewise.ir.ops import OpKind
from lanewise.ir.ssa import SSABuilder, Variable
from lanewise.ir.types import I32, POINTERS, PRIVATE, Type

POINTER = POINTERS[PRIVATE]  # the CPU has one kind
LONGEST_BLOCK = 1000  # LLVM's time grows faster than a block does
RARELY = {"branch_weights": (1, 10_000)}


class Code(Builder):
    """Appends to the current block. `pure` builds the same operations, but once and early."""

    __slots__ = ("function", "homes", "loop_start", "pure", "ranks", "ssa")

    def __init__(self, function: Function) -> None:
        super().__init__(function.add_entry())
        self.function = function
        self.ssa = SSABuilder(function.body)
        self.ranks: dict[Block, int] = {}
        self.homes: dict[Value, Block] = {}
        self.loop_start = 0  # the rank of the innermost loop's header
        self.pure = Floating(self)
        self.enter(function.entry)

    def new_block(self, *arg_types: Type) -> Block:
        return Block(arg_types)

    def enter(self, block: Block) -> None:
        if self.ranks:
            self.function.body.blocks.append(block)
        self.block = block
        self.ranks[block] = len(self.ranks)
        self.homes.update(dict.fromkeys(block.args, block))

    def append(
        self,
        kind: OpKind,
        type: Type,
        operands: Sequence[Value] = (),
        attrs: Attrs = NO_ATTRS,
        flags: int = 0,
    ) -> Op:
        op = Op(kind, type, operands, attrs, flags)
        self.block.ops.append(op)
        self.homes[op] = self.block
        return op

    def op(
        self,
        kind: OpKind,
        type: Type,
        operands: Sequence[Value] = (),
        attrs: Attrs = NO_ATTRS,
        flags: int = 0,
    ) -> Value:
        """A pure operation stays here, unless it does not depend on the innermost loop."""
        earliest = self.earliest(operands)
        if self.ranks[earliest] < self.loop_start and len(earliest.ops) < LONGEST_BLOCK:
            return self.pure.op(kind, type, operands, attrs, flags)
        return self.append(kind, type, operands, attrs, flags)

    def earliest(self, operands: Sequence[Value]) -> Block:
        homes, ranks = self.homes, self.ranks
        best = self.function.entry
        for operand in operands:
            home = homes.get(operand)
            if home is not None and ranks[home] > ranks[best]:
                best = home
        return best

    def insert_into(self, block: Block, op: Op) -> Op:
        block.ops.insert(len(block.ops) - (block is not self.block), op)
        self.homes[op] = block
        return op

    def scratch(self, type: Type) -> Value:
        """Room on the stack."""
        attrs = {"elem_type": type, "alignment": 64}
        slot = Op(ops.ALLOCA, POINTER, [const(I32, 1)], attrs)
        return self.insert_into(self.function.entry, slot)

    def read(self, variable: Variable) -> Value:
        value = variable.read(self.block)
        if value.kind is not ops.CONST:
            self.homes.setdefault(value, self.block)
        return value

    def write(self, variable: Variable, value: Value) -> None:
        variable.write(self.block, value)

    def leave_if(self, condition: Value, rare: Block, args: Sequence[Value] = ()) -> None:
        """Branch away in a case that hardly ever happens, and go on in a new block."""
        onward = self.new_block()
        self.cond_br(condition, rare, onward, args).attrs = RARELY
        self.enter(onward)

    def either(
        self,
        condition: Value,
        usual: Callable[[], Sequence[Value]],
        otherwise: Callable[[], Sequence[Value]],
    ) -> Sequence[Value]:
        """The values of one of two pieces of code. The second keeps its work to itself."""
        first, second, join = self.new_block(), self.new_block(), self.new_block()
        self.cond_br(condition, first, second).attrs = {"branch_weights": (16, 1)}
        self.enter(first)
        results = usual()
        for result in results:
            join.add_arg(result.type)
        self.br(join, results)
        self.enter(second)
        with self.pure.confined():
            self.br(join, otherwise())
        self.enter(join)
        return join.args


class Floating(Builder):
    """Builds pure operations only. Equal ones are built once, at the earliest place."""

    __slots__ = ("code", "known", "temporary")

    def __init__(self, code: Code) -> None:
        self.code = code
        self.known: dict[Hashable, Value] = {}
        self.temporary: list[Hashable] | None = None

    @property
    def is_confined(self) -> bool:
        return self.temporary is not None

    @contextmanager
    def confined(self) -> Iterator[None]:
        """Meanwhile, put new operations in the current block, and then forget them."""
        outer, self.temporary = self.temporary, []
        yield
        for key in self.temporary:
            del self.known[key]
        self.temporary = outer

    def remember(self, key: Hashable, value: Value) -> Value:
        self.known[key] = value
        if self.temporary is not None:
            self.temporary.append(key)
        return value

    def op(
        self,
        kind: OpKind,
        type: Type,
        operands: Sequence[Value] = (),
        attrs: Attrs = NO_ATTRS,
        flags: int = 0,
    ) -> Value:
        key = kind, type, flags, *operands, *attrs.values()
        value = self.known.get(key)
        if value is not None:
            return value
        value = _without_work(kind, type, operands, attrs)
        if value is None:
            code = self.code
            block = code.earliest(operands) if self.temporary is None else code.block
            value = code.insert_into(block, Op(kind, type, operands, attrs, flags))
        return self.remember(key, value)

    def pointer(self, address: Value) -> Value:
        return self.op(ops.INTTOPTR, address.type.with_scalar(POINTER), (address,))

    def step(self, type: Type, pointer: Value, index: Value | int) -> Value:
        """A pointer, or a vector of them, that many values of the type further on."""
        index = const(I32, index) if isinstance(index, int) else index
        result = index.type.with_scalar(POINTER) if pointer.type is POINTER else pointer.type
        return self.op(ops.GEP, result, (pointer, index), {"elem_type": type})


_NEUTRAL = {ops.ADD: 0, ops.SUB: 0, ops.MUL: 1, ops.GEP: 0}


def _without_work(
    kind: OpKind, type: Type, operands: Sequence[Value], attrs: Attrs
) -> Value | None:
    last = operands[-1]
    constants = [value for value in operands if isinstance(value, Const)]
    if len(constants) == len(operands):
        return evaluate(kind, type, constants, attrs)
    if isinstance(last, Const) and last.value == _NEUTRAL.get(kind):
        return operands[0]
    if kind is ops.ADD and constants and constants[0].value == 0:
        return last
    return last if kind is ops.MUL and isinstance(last, Const) and last.value == 0 else None
