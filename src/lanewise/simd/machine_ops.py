"""The operations and inputs that exist only between a kernel and its widened form.

Pointers are gone at this level. An access names a base address, an offset from it and the
object's extent (see `abi`), all 64-bit integers.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from lanewise.diagnostics import Location
from lanewise.ir import ops
from lanewise.ir.core import Op, Value
from lanewise.ir.module import Function
from lanewise.ir.ops import OpKind
from lanewise.ir.types import I64, FunctionType, Type
from lanewise.simd.abi import Place, Site

# (base, offset, extent, values...), with an `Access`. A read of several parts gives a struct.
READ = OpKind("simd.read", "access", ops.READS)
WRITE = OpKind("simd.write", "access", ops.WRITES)
PROBE = OpKind("simd.probe", "access", ops.WRITES)  # the check alone
SERIAL = OpKind("simd.serial", "access", ops.READS | ops.WRITES)  # "inner", lane by lane
ACCESSES = READ, WRITE, PROBE, SERIAL

# (test, offset, extent); "site". Faults unless the test is zero.
RAISE = OpKind("simd.raise", "", ops.WRITES)
RUNTIME_CALL = OpKind("simd.runtime_call", "", ops.UNKNOWN)  # "function"
BARRIER = OpKind("simd.barrier", "", ops.UNKNOWN)  # (fences)
LEAVE = OpKind("simd.leave", "", ops.UNKNOWN)  # (values to keep...); "phase", "keys"


class Access(NamedTuple):
    """One or more numbers of a size, at fixed distances from the offset."""

    action: str  # "read", "write" or "update"
    size: int
    parts: tuple[tuple[int, Location | None], ...]
    checked: bool
    shared: bool = True  # other threads can reach the object
    alignment: int = 1  # that the source promises
    private: bool = False  # idle lanes have elements of their own there too

    @property
    def deltas(self) -> list[int]:
        return [delta for delta, _ in self.parts]

    @property
    def span(self) -> int:
        """The bytes from the start of the lowest part to the end of the highest."""
        return max(self.deltas) - min(self.deltas) + self.size


def access_of(op: Op) -> Access:
    access: Access = op.attrs["access"]
    return access


def site_of(op: Op, check: str, step: int = 0) -> Site:
    access = access_of(op)
    parts = tuple((delta, Place.of(loc)) for delta, loc in access.parts)
    return Site(check, access.action, parts, access.size, step)


class Input(NamedTuple):
    """A value that the surrounding loops or the launch provide.

    | kind       | key       | value                                             |
    |------------|-----------|---------------------------------------------------|
    | "argument" | index     | a parameter as the function declares it           |
    | "unused"   |           | one that other inputs have replaced               |
    | "launch"   | offset    | what the launch block holds there                 |
    | "block"    | offset    | that address in the launch block                  |
    | "arena"    | offset    | that address in the arena                         |
    | "global"   | symbol    | a global's address                                |
    | "private"  | (at, size)| the first lane's copy of a variable               |
    | "own"      | (at, size)| this work-item's copy, until `private` removes it |
    | "lane"     |           | the lane's number                                 |
    | "kept"     | number    | a uniform value from before the last barrier      |
    | "local_id", "local_size", "group_id", "origin" | dimension | origin is the first global id |
    """

    kind: str
    key: Any = None


class Inputs:
    """A function's inputs are its parameters, so that passes need not know of them."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.meaning = {value: Input("argument", i) for i, value in enumerate(function.params)}
        self._values: dict[tuple[Input, Type], Value] = {}

    def get(self, kind: str, key: Any = None, type: Type = I64) -> Value:
        meaning = Input(kind, key)
        value = self._values.get((meaning, type))
        if value is None:
            function = self.function
            value = self._values[meaning, type] = function.entry.add_arg(type)
            self.meaning[value] = meaning
            function.arg_attrs.append({})
            params = (*function.signature.params, type)
            function.signature = FunctionType(params, function.signature.results)
        return value

    def of_kind(self, *kinds: str) -> list[Value]:
        return [value for value, meaning in self.meaning.items() if meaning.kind in kinds]

    def along(self, dimension: int) -> list[Value]:
        """The inputs that step by one from lane to lane."""
        steppers = Input("local_id", dimension), Input("lane")
        return [value for value, meaning in self.meaning.items() if meaning in steppers]
