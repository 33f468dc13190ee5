"""Where each pointer of a function comes from, and what happens to the objects behind them.

An origin is a parameter, an `alloca`, a global, or an operation that gives a pointer out of
nowhere, such as a load. Null and undefined pointers have none.
"""

from __future__ import annotations

from collections.abc import Mapping

from lanewise.ir import ops
from lanewise.ir.cfg import reverse_postorder
from lanewise.ir.constants import Address, Const
from lanewise.ir.core import Op, Value
from lanewise.ir.module import Function, Module
from lanewise.ir.types import PointerType

NONE: frozenset[Value] = frozenset()
DERIVING = ops.GEP, ops.ADDRSPACECAST, ops.BITCAST, ops.FREEZE, ops.SELECT
SPACE_TESTS = "cl.to_global", "cl.to_local", "cl.to_private"

# For each kind that uses a pointer without keeping it: the operands that it reads or compares,
# and those that it writes through.
_USES = {
    ops.LOAD: ((0,), ()),
    ops.STORE: ((), (1,)),
    ops.ATOMICRMW: ((), (0,)),
    ops.CMPXCHG: ((), (0,)),
    ops.MEMCPY: ((1,), (0,)),
    ops.MEMMOVE: ((1,), (0,)),
    ops.MEMSET: ((), (0,)),
    ops.ICMP: ((0, 1), ()),
}


def derives(op: Op) -> bool:
    """Whether the result points into an object that an operand points into."""
    return op.kind in DERIVING or op.kind.name in SPACE_TESTS


class Origins:
    """`callees` has the answers for every function that this one calls."""

    def __init__(self, function: Function, module: Module, callees: Mapping[str, Origins]) -> None:
        self.module = module
        self.params = list(function.params)
        self._found: dict[Value, frozenset[Value]] = {
            param: frozenset([param]) for param in self.params
        }
        self.written: set[Value] = set()
        self.escaped: set[Value] = set()  # its address is kept in memory or as a number
        self._order = reverse_postorder(function.body)
        while self._sweep():
            pass
        for block in self._order:
            for op in block.ops:
                if not derives(op):
                    self._record(op, callees)

    def of(self, pointer: Value) -> frozenset[Value]:
        if isinstance(pointer, Const) and isinstance(pointer.value, Address):
            return frozenset([self.module.symbols[pointer.value.symbol]])
        return self._found.get(pointer, NONE)

    def _sweep(self) -> bool:
        found, again, entered = self._found, False, set()
        for block in self._order:
            entered.add(block)
            for op in block.ops:
                if isinstance(op.type, PointerType):
                    pointers = [v for v in op.operands if isinstance(v.type, PointerType)]
                    found[op] = NONE.union(*map(self.of, pointers)) if derives(op) else NONE | {op}
            for edge in block.edges:
                for arg, value in zip(edge.block.args, edge.args, strict=True):
                    if isinstance(arg.type, PointerType) and not self.of(value) <= self.of(arg):
                        found[arg] = self.of(arg) | self.of(value)
                        again |= edge.block in entered
        return again

    def _record(self, op: Op, callees: Mapping[str, Origins]) -> None:
        callee = callees[op.attrs["callee"]] if op.kind is ops.CALL else None
        for index, value in enumerate(op.operands):
            if not isinstance(value.type, PointerType):
                continue
            if callee:
                writes = callee.params[index] in callee.written
                escapes = callee.params[index] in callee.escaped
            else:
                reading, writing = _USES.get(op.kind, ((), ()))
                writes = index in writing
                escapes = not writes and index not in reading
            if writes:
                self.written |= self.of(value)
            if escapes:
                self.escaped |= self.of(value)
