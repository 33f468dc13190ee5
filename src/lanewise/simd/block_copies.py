"""Expands memcpy, memmove and memset into loads and stores, which widen and check like others."""

from __future__ import annotations

from math import gcd

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import const, int_value
from lanewise.ir.core import Op, Value
from lanewise.ir.module import Function
from lanewise.ir.rewrite import rewrite
from lanewise.ir.types import I64, IntType

_KINDS = ops.MEMCPY, ops.MEMMOVE, ops.MEMSET
_MOST_UNROLLED = 16


def expand_block_copies(function: Function) -> None:
    def visit(builder: Builder, op: Op) -> Value | None:
        return _expand(builder, op, function) if op.kind in _KINDS else None

    if any(op.kind in _KINDS for op in function.walk()):
        rewrite(function.body, visit)


def _expand(builder: Builder, op: Op, function: Function) -> Value:
    target, source, length = op.operands
    size = int_value(length)
    unit = 1 if size is None else gcd(4, size)
    type = IntType(8 * unit)
    if op.kind is ops.MEMSET:
        source = builder.binary(ops.MUL, builder.resize(source, type, False), type.mask // 255)

    def fetch(index: Value | int) -> Value:
        if op.kind is ops.MEMSET:
            return source
        return builder.load(type, builder.gep(type, source, [index]), 1, op.flags | ops.COPIES)

    def put(index: Value | int, value: Value) -> None:
        builder.store(value, builder.gep(type, target, [index]), 1, op.flags | ops.COPIES)

    if size is not None and 0 <= size <= _MOST_UNROLLED * unit:
        for index, value in enumerate([fetch(index) for index in range(size // unit)]):
            put(index, value)
        return op

    count = builder.binary(ops.UDIV, builder.resize(length, I64, False), unit)
    header, body, done = (function.body.add_block(types) for types in ([I64], [], []))
    builder.br(header, [const(I64, 0)])
    builder.block = header
    position = step = header.args[0]
    builder.cond_br(builder.icmp("ult", step, count), body, done)
    builder.block = body
    if op.kind is ops.MEMMOVE:
        backwards = builder.binary(ops.ADD, count, builder.invert(step))
        position = builder.select(builder.icmp("ugt", target, source), backwards, step)
    put(position, fetch(position))
    builder.br(header, [builder.binary(ops.ADD, step, 1)])
    builder.block = done
    return op
