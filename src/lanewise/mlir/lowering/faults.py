"""Makes functions in the core IR safe to run in this process.

Each gets a first parameter that points to a record of 64-bit words:

    0      the number of the check that failed, from 1; 0 while all is well
    1      the lowest address that the stack may reach
    2...   the numbers for the check's message

A failed check fills it in and returns, and so does each caller in turn.
"""

from __future__ import annotations

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from lanewise.diagnostics import Location
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import FALSE, Address, Const, const, int_value, undef
from lanewise.ir.core import Argument, Op, Value
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import rewrite
from lanewise.ir.types import GENERIC, I64, POINTERS, FunctionType
from lanewise.mlir.lowering.conversion import CHECK, unsupported

RECORD_WORDS = 6
POINTER = POINTERS[GENERIC]
_LARGEST_ON_STACK = 1 << 16
_DIVISIONS = {ops.SDIV: True, ops.SREM: True, ops.UDIV: False, ops.UREM: False}


class Site(NamedTuple):
    """`message` has a {} for each number."""

    message: str
    function: str
    loc: Location | None


def guard(module: Module) -> list[Site]:
    """Lower the checks, and keep divisions from trapping and the stack from overflowing."""
    functions, sites = module.functions, list[Site]()
    own, recursive = {function.symbol for function in functions}, _recursive(functions)
    fail = _failure_function(module)
    for function in functions:
        _Guard(function, module, own, fail, sites).run(function.symbol in recursive)
    return sites


def stack_top(b: Builder) -> Value:
    """The stack pointer, as a number."""
    top = b.append(ops.INTRINSIC, POINTER, (), {"intrin": "llvm.stacksave.p0"})
    return b.cast(ops.PTRTOINT, top, I64)


def _recursive(functions: Sequence[Function]) -> set[str]:
    """Those from which a cycle of calls can be reached."""
    calls = {
        f.symbol: [op.attrs["callee"] for op in f.walk() if op.kind is ops.CALL] for f in functions
    }
    sorter, left = TopologicalSorter(calls), set(calls)
    try:
        sorter.prepare()
    except CycleError:
        while ready := sorter.get_ready():
            sorter.done(*ready)
            left.difference_update(ready)
        return left
    return set()


def _failure_function(module: Module) -> Function:
    """It is cold, which tells LLVM that the branches to it are not taken.

    It is exported so that the object always has code: the JIT aborts on an empty section.
    """
    signature = FunctionType((POINTER, *[I64] * (RECORD_WORDS - 1)), ())
    function = module.add(Function(module.fresh_name("lanewise.fail"), signature))
    function.attrs = {"no_inline": True, "llvm_attributes": ("cold",)}
    b = Builder(function.add_entry())
    record, *words = function.params
    for index, word in zip([0, *range(2, RECORD_WORDS)], words, strict=True):
        b.store(word, b.gep(I64, record, [index]), 8)
    b.ret()
    return function


class _Guard:
    def __init__(
        self, function: Function, module: Module, own: set[str], fail: Function, sites: list[Site]
    ) -> None:
        self.function = function
        self.module = module
        self.own = own
        self.fail = fail
        self.sites = sites
        self.record = Argument(POINTER)
        self.on_heap: list[Value] = []

    def run(self, is_recursive: bool) -> None:
        function = self.function
        function.params.insert(0, self.record)
        function.signature = FunctionType(
            (POINTER, *function.signature.params), function.signature.results
        )
        function.arg_attrs.insert(0, {"llvm.noalias": True})
        function.linkage = "internal"
        self.fixed = {
            op
            for op in function.entry.ops
            if op.kind is ops.ALLOCA and isinstance(op.operands[0], Const)
        }
        # LLVM promotes only the allocas of the entry block, which a check would cut short.
        small = [
            op
            for op in function.entry.ops
            if op in self.fixed and self.size(op) <= _LARGEST_ON_STACK
        ]
        self.fixed.difference_update(small)
        self.small = set(small)
        function.entry.ops.sort(key=lambda op: (op not in self.small, op not in self.fixed))
        self.first = function.entry.ops[len(small)] if is_recursive else None
        rewrite(function.body, self.visit)

    def size(self, alloca: Op) -> int:
        return self.module.layout.size(alloca.attrs["elem_type"])

    def visit(self, b: Builder, op: Op) -> Value | None:
        for value in op.operands:
            content = value.value if isinstance(value, Const) else None
            if isinstance(content, Address) and content.symbol in self.own:
                raise unsupported(op, "on the address of a function")
        if op is self.first:
            self.check_stack(b, const(I64, 0), 1, self.function.loc)
        if op.kind is CHECK:
            self.check(b, op.operands[0], op.attrs["message"], op.operands[1:], op.loc)
            return op
        if op.kind in (ops.TRAP, ops.UNREACHABLE):
            self.check(b, FALSE, f"'{op.kind}' is reached", (), op.loc)
        elif op.kind in _DIVISIONS:
            dividend, divisor = op.operands
            op.operands = [dividend, _safe_divisor(b, dividend, divisor, _DIVISIONS[op.kind])]
        elif op.kind is ops.ALLOCA and op in self.fixed:
            return self.heap_slot(b, op)
        elif op.kind is ops.ALLOCA and op not in self.small:
            self.check_stack(b, b.resize(op.operands[0], I64, signed=False), self.size(op), op.loc)
        elif op.kind is ops.RETURN:
            self.release(b)
        elif op.kind is ops.CALL and op.attrs["callee"] in self.own:
            op.operands = [self.record, *op.operands]
            b.block.ops.append(op)
            self.leave_unless(b, b.icmp("eq", b.load(I64, self.record, 8), 0), None)
            return op
        return None

    def leave_unless(self, b: Builder, holds: Value, words: Sequence[Value] | None) -> None:
        going_on, leaving = self.function.body.add_block(), self.function.body.add_block()
        b.cond_br(holds, going_on, leaving)
        b.block = leaving
        if words:
            b.call(
                self.fail, [self.record, *words, *[const(I64, 0)] * (RECORD_WORDS - 1 - len(words))]
            )
        self.release(b)
        b.ret(*map(undef, self.function.signature.results))
        b.block = going_on

    def check(
        self, b: Builder, holds: Value, message: str, numbers: Sequence[Value], loc: Location | None
    ) -> None:
        self.sites.append(Site(message, self.function.symbol, loc))
        self.leave_unless(b, holds, [const(I64, len(self.sites)), *numbers])

    def check_stack(self, b: Builder, count: Value, size: int, loc: Location | None) -> None:
        room = b.binary(ops.SUB, stack_top(b), b.load(I64, b.gep(I64, self.record, [1]), 8))
        fits = b.icmp("ult", count, b.binary(ops.UDIV, b.binary(ops.SMAX, room, 0), max(size, 1)))
        self.check(b, fits, "the stack is full: calls or allocations go too deep", (), loc)

    def heap_slot(self, b: Builder, op: Op) -> Value:
        size, alignment = self.size(op), op.attrs["alignment"]
        raw = b.call(
            self.library("malloc", FunctionType((I64,), (POINTER,))), [const(I64, size + alignment)]
        )
        address = b.cast(ops.PTRTOINT, raw, I64)
        self.check(b, b.icmp("ne", address, 0), f"cannot allocate {size} bytes", (), op.loc)
        self.on_heap.append(raw)
        gap = b.binary(ops.AND, b.binary(ops.SUB, const(I64, 0), address), alignment - 1)
        return b.cast(ops.ADDRSPACECAST, b.offset(raw, gap), op.type)

    def release(self, b: Builder) -> None:
        for raw in self.on_heap:
            b.call(self.library("free", FunctionType((POINTER,), ())), [raw])

    def library(self, name: str, signature: FunctionType) -> Function:
        if name not in self.module.symbols:
            self.module.add(Function(name, signature))
        return self.module.function(name)


def _safe_divisor(b: Builder, dividend: Value, divisor: Value, signed: bool) -> Value:
    """One, where the division would trap."""
    if int_value(divisor) not in (None, 0, -1):
        return divisor
    return b.safe_divisor(dividend, b.unary(ops.FREEZE, divisor), signed)
