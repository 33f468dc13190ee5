"""Adds the checks of check="full" to accesses: alignment, and calls to `watch.cl`."""

from __future__ import annotations

from math import gcd

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import const, int_value
from lanewise.ir.core import Op, Value
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import prepending, rewrite
from lanewise.ir.types import GLOBAL, I32, I64, VOID, FloatType, FunctionType, IntType, bits_of
from lanewise.simd import abi
from lanewise.simd.machine_ops import (
    ACCESSES,
    BARRIER,
    PROBE,
    RAISE,
    READ,
    RUNTIME_CALL,
    SERIAL,
    WRITE,
    Input,
    Inputs,
    access_of,
    site_of,
)
from lanewise.simd.objects import Objects

RESUME, WATCH = "__shadow_resume", "__shadow_watch"
# As in `watch.cl`.
WRITES, IS_ATOMIC, NEEDS_VALUE, ACQUIRES, RELEASES, CHANGES_NOTHING = (1 << n for n in range(6))


def declarations() -> list[Function]:
    """The functions of `watch.cl`."""
    resume = FunctionType((I64, I64, I64, I32, I32), ())
    return [
        Function(RESUME, resume),
        Function(WATCH, FunctionType((I64,) * 3 + (I32,) * 3, (I32,))),
    ]


class Watcher:
    """Instruments the functions of one kernel."""

    def __init__(self, objects: Objects, sites: list[abi.Site], module: Module) -> None:
        self.objects = objects.described
        self.sites = sites
        self.has_fences = any(op.kind is ops.FENCE for op in module.walk())
        # The smallest piece that is accessed of each object, by number, or with None of any.
        self.granules: dict[int | None, int] = {}
        self.written: set[int | None] = set()
        self.exchanged: set[tuple[Value, ...]] = set()  # the places of compare-exchanges
        self.arguments = {Input("launch", o.argument + 8): n for n, o in enumerate(self.objects)}

    def described(self, disjoint: bool) -> list[abi.Object]:
        """The objects with their granules. A buffer that nothing writes to needs no watching."""
        found = []
        for number, object in enumerate(self.objects):
            sizes = [self.granules[key] for key in (number, None) if key in self.granules]
            is_quiet = disjoint and object.space == GLOBAL and not self.written & {number, None}
            found.append(object._replace(granule=0 if is_quiet else min(sizes, default=0)))
        return found

    def instrument(self, inputs: Inputs, dimensions: int) -> None:
        function = inputs.function
        exchanges = [op for op in function.walk() if op.attrs.get("inner") is ops.CMPXCHG]
        self.exchanged = {tuple(op.operands[:2]) for op in exchanges}

        def visit(builder: Builder, op: Op) -> Value | None:
            if op.kind is BARRIER:
                builder.block.ops.append(op)
                _resume(builder, inputs, dimensions, op.operands[0])
                return op
            if op.kind in ACCESSES and not op.flags & ops.TRUSTED:
                self._watch(builder, inputs, op)
            return None

        rewrite(function.body, visit)
        if function.is_kernel:
            with prepending(function.entry) as builder:
                _resume(builder, inputs, dimensions, None)

    def _watch(self, builder: Builder, inputs: Inputs, op: Op) -> None:
        access, (base, offset, extent) = access_of(op), op.operands[:3]
        unchecked = {**op.attrs, "access": access._replace(checked=False)}
        if access.checked:
            builder.append(PROBE, VOID, (base, offset, extent), op.attrs)
            op.attrs = unchecked
        if access.alignment > 1:
            excess = builder.binary(ops.AND, offset, access.alignment - 1)
            site = site_of(op, "alignment", access.alignment)
            builder.append(RAISE, VOID, (excess, offset, extent), {"site": site})

        how: Value = const(I32, self._manner(op))
        if op.kind is WRITE and isinstance(op.operands[3].type, IntType | FloatType):
            type = IntType(bits_of(op.operands[3].type))
            old = builder.append(READ, type, (base, offset, extent), unchecked)
            same = builder.icmp("eq", old, builder.cast(ops.BITCAST, op.operands[3], type))
            how = builder.select(same, builder.binary(ops.OR, how, CHANGES_NOTHING), how)
        number = builder.binary(ops.LSHR, extent, abi.OBJECT_SHIFT)
        number = builder.binary(ops.AND, number, abi.NO_OBJECT)
        key = self.arguments.get(inputs.meaning.get(extent, Input("")), int_value(number))
        self.granules[key] = gcd(access.size, access.alignment, self.granules.get(key, 0))
        if access.action != "read":
            self.written.add(key)
        self.sites.append(site_of(op, "shadow"))
        size, site_number = const(I32, access.size), const(I32, len(self.sites))
        operands = (
            inputs.get("launch", abi.HEADER["shadow"]),
            number,
            offset,
            size,
            how,
            site_number,
        )
        verdict = builder.append(RUNTIME_CALL, I32, operands, {"function": WATCH})
        builder.append(RAISE, VOID, (verdict, offset, extent), {"site": self.sites[-1]})

    def _manner(self, op: Op) -> int:
        action = access_of(op).action
        needs_value = action == "update" and op.attrs.get("bin_op") != "xchg"
        needs_value |= action == "read" and not op.flags & ops.COPIES
        how = WRITES * (action != "read") | NEEDS_VALUE * needs_value
        # OpenCL 1 has no atomic load. A volatile read stands for one, as does the first guess of a
        # compare-exchange loop.
        is_load = op.flags & ops.VOLATILE or tuple(op.operands[:2]) in self.exchanged
        if op.kind is not SERIAL and not (op.kind is READ and is_load):
            return how
        # Nor has it orders: its locks are exchanges, and its other hand-overs use fences.
        ordering = op.attrs.get("ordering") or op.attrs.get("success_ordering")
        exchanges = action == "update" and op.attrs.get("bin_op", "xchg") == "xchg"
        both = ordering in ("acq_rel", "seq_cst") or exchanges or self.has_fences
        how |= ACQUIRES * (action != "write" and (both or ordering == "acquire"))
        return how | IS_ATOMIC | RELEASES * (action != "read" and (both or ordering == "release"))


def _resume(builder: Builder, inputs: Inputs, dimensions: int, fences: Value | None) -> None:
    linear = []
    for id, count in (("group_id", "groups"), ("local_id", "local_size")):
        total: Value = const(I64, 0)
        for d in reversed(range(dimensions)):
            total = builder.binary(ops.MUL, total, inputs.get("launch", abi.HEADER[count] + 8 * d))
            total = builder.binary(ops.ADD, total, inputs.get(id, d))
        linear.append(total)
    state = inputs.get("launch", abi.HEADER["shadow"])
    operands = state, *linear, const(I32, fences is None), fences or const(I32, 0)
    builder.append(RUNTIME_CALL, VOID, operands, {"function": RESUME})
