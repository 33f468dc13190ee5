"""Turns OpenCL's atomic and fence built-ins into core operations.

An order or scope that is not a constant becomes the strongest. The atomics of OpenCL 1 are
relaxed, and reach as far as the memory that they act on.
"""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import const, int_value
from lanewise.ir.core import Op, Region, Value
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import rewrite
from lanewise.ir.types import I1, LOCAL, PRIVATE, VOID, IntType, bits_of, space_of, struct
from lanewise.targets import ctype
from lanewise.targets.builtins import Builtin

# By the values of `memory_order` and `memory_scope`.
ORDERINGS = {0: "monotonic", 2: "acquire", 3: "release", 4: "acq_rel", 5: "seq_cst"}
SCOPES = {0: "work_item", 1: "work_group", 2: "device", 3: "system", 4: "sub_group"}

_FENCES = {"mem_fence": "acq_rel", "read_mem_fence": "acquire", "write_mem_fence": "release"}
# What is left of an ordering for an access that only reads, or only writes.
_READING = {"release": "monotonic", "acq_rel": "acquire"}
_WRITING = {"acquire": "monotonic", "acq_rel": "release"}
_BIN_OPS = {
    "exchange": "xchg",
    "inc": "add",
    "dec": "sub",
    "and": "_and",
    "or": "_or",
    "xor": "_xor",
}


def lower_atomics(function: Function, module: Module) -> bool:
    def visit(builder: Builder, op: Op) -> Value | None:
        return lower_atomic(builder, op, function.body) if is_atomic(op.kind) else None

    return any(is_atomic(op.kind) for op in function.walk()) and rewrite(function.body, visit)


def is_atomic(kind: ops.OpKind) -> bool:
    if not isinstance(kind, Builtin):
        return False
    return kind.function.startswith("atom") or kind.function in _FENCES


def lower_atomic(builder: Builder, op: Op, region: Region) -> Value:
    """The value that replaces one call. New blocks go in `region`."""
    assert isinstance(op.kind, Builtin)
    name = op.kind.function
    if name in _FENCES:
        return _fence(builder, _FENCES[name], "work_group")
    action = name.partition("_")[2].removeprefix("fetch_").removesuffix("_explicit")
    orders, scope = _orders_and_scope(op, op.kind)
    if action == "work_item_fence":
        return _fence(builder, orders[0], scope)

    pointer, pointer_type = op.operands[0], op.kind.params[0]
    assert isinstance(pointer_type, ctype.Pointer)
    scalar = pointer_type.pointee
    if isinstance(scalar, ctype.Atomic):
        scalar = scalar.base
    else:
        orders = ["monotonic"] * 2
        scope = "work_group" if pointer_type.space == LOCAL else "device"
    assert isinstance(scalar, ctype.Scalar)
    access = _Access(builder, pointer, scalar, orders, scope)
    match action:
        case "init":
            return builder.store(op.operands[1], pointer, access.size)
        case "load":
            return access.load()
        case "store":
            return access.store(op.operands[1])
        case "flag_clear":
            return access.store(const(scalar.ir, 0))
        case "flag_test_and_set":
            return builder.icmp("ne", access.update("exchange", const(scalar.ir, 1)), 0)
        case "inc" | "dec":
            return access.update(action, const(scalar.ir, 1))
        case "cmpxchg":
            return access.compare_exchange(op.operands[1], op.operands[2])[0]
        case "compare_exchange_strong" | "compare_exchange_weak":
            return access.exchange_if_expected(op.operands[1], op.operands[2], region)
    return access.update(action, op.operands[1])


def _orders_and_scope(op: Op, overload: Builtin) -> tuple[list[str], str]:
    orders, scope = [], "device"
    for param, operand in zip(overload.params, op.operands, strict=True):
        number = int_value(operand)
        if param is ctype.MEMORY_ORDER:
            orders.append("seq_cst" if number is None else ORDERINGS.get(number, "seq_cst"))
        elif param is ctype.MEMORY_SCOPE:
            scope = "system" if number is None else SCOPES.get(number, "system")
    return orders or ["seq_cst"] * 2, scope


def _fence(builder: Builder, ordering: str, scope: str) -> Value:
    if ordering == "monotonic":
        return const(I1, 0)  # a relaxed fence orders nothing
    return builder.append(ops.FENCE, VOID, (), {"ordering": ordering, "syncscope": scope})


class _Access:
    """The ways to reach one atomic object."""

    def __init__(
        self, builder: Builder, pointer: Value, scalar: ctype.Scalar, orders: list[str], scope: str
    ) -> None:
        self.builder = builder
        self.pointer = pointer
        self.scalar = scalar
        self.size = scalar.bits // 8
        self.order, self.failure_order = orders[0], orders[-1]
        self.attrs = {"alignment": self.size, "syncscope": scope}

    def load(self) -> Value:
        attrs = {**self.attrs, "ordering": _READING.get(self.order, self.order)}
        return self.builder.append(ops.LOAD, self.scalar.ir, (self.pointer,), attrs, ops.ATOMIC)

    def store(self, value: Value) -> Value:
        attrs = {**self.attrs, "ordering": _WRITING.get(self.order, self.order)}
        return self.builder.append(ops.STORE, VOID, (value, self.pointer), attrs, ops.ATOMIC)

    def update(self, action: str, value: Value) -> Value:
        bin_op = _BIN_OPS.get(action, action)
        if self.scalar.is_float and bin_op != "xchg":
            bin_op = f"f{bin_op}"
        elif bin_op in ("min", "max") and not self.scalar.signed:
            bin_op = f"u{bin_op}"
        attrs = {**self.attrs, "ordering": self.order, "bin_op": bin_op}
        return self.builder.append(ops.ATOMICRMW, value.type, (self.pointer, value), attrs)

    def compare_exchange(self, expected: Value, desired: Value) -> tuple[Value, Value]:
        """The old value, and whether it was replaced. Floats are compared by their bits."""
        builder, bits = self.builder, IntType(bits_of(desired.type))
        operands = [builder.cast(ops.BITCAST, value, bits) for value in (expected, desired)]
        failure = _READING.get(self.failure_order, self.failure_order)
        attrs = {**self.attrs, "success_ordering": self.order, "failure_ordering": failure}
        pair = builder.append(ops.CMPXCHG, struct(bits, I1), (self.pointer, *operands), attrs)
        old = builder.cast(ops.BITCAST, builder.extract_value(pair, 0), desired.type)
        return old, builder.extract_value(pair, 1)

    def exchange_if_expected(self, expected: Value, desired: Value, region: Region) -> Value:
        """C11's form, which puts the value that it found in `expected` when it fails."""
        builder = self.builder
        old, done = self.compare_exchange(builder.load(desired.type, expected, self.size), desired)
        if _is_private(expected):
            builder.store(old, expected, self.size)
            return done
        # After a success, others may already own the memory that `expected` is in.
        failed, after = region.add_block(), region.add_block()
        builder.cond_br(done, after, failed)
        builder.block = failed
        builder.store(old, expected, self.size)
        builder.br(after)
        builder.block = after
        return done


def _is_private(pointer: Value) -> bool:
    if pointer.kind is ops.ADDRSPACECAST:
        pointer = pointer.operands[0]
    return space_of(pointer.type) == PRIVATE
