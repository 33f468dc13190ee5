"""Writes memset, memmove and masked accesses out as plain copies, loads and stores."""

from __future__ import annotations

from collections.abc import Callable
from math import gcd

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import aggregate, const, int_value, undef, zero
from lanewise.ir.core import Op, Region, Value
from lanewise.ir.module import Function, Global, Module
from lanewise.ir.rewrite import rewrite
from lanewise.ir.types import CONSTANT, GENERIC, I8, VOID, ArrayType, VectorType, space_of

# Up to here a memset is a copy from a constant, which optimizers split as they do any other store.
LONGEST_PATTERN = 1024

_MASKED = ops.MASKED_LOAD, ops.MASKED_STORE, ops.GATHER, ops.SCATTER


def expand_memory(function: Function, module: Module) -> bool:
    def visit(builder: Builder, op: Op) -> Value | None:
        if op.kind is ops.MEMSET:
            return _memset(builder, op, function.body, module)
        if op.kind is ops.MEMMOVE:
            return _memmove(builder, op, function.body, module)
        return _masked(builder, op, function.body, module) if op.kind in _MASKED else None

    return rewrite(function.body, visit)


def _repeat(builder: Builder, region: Region, count: Value, step: Callable[[Value], Op]) -> Op:
    """Build a loop that calls for `step` with each index below the count."""
    header, inside, after = region.add_block([count.type]), region.add_block(), region.add_block()
    (index,) = header.args
    builder.br(header, [const(count.type, 0)])
    builder.block = header
    builder.cond_br(builder.icmp("ult", index, count), inside, after)
    builder.block = inside
    last = step(index)
    builder.br(header, [builder.binary(ops.ADD, index, 1)])
    builder.block = after
    return last


def _pattern(module: Module, byte: int, length: int) -> Global:
    name, type = f"memset.{byte}.{length}", ArrayType(I8, length)
    content = aggregate(type, [const(I8, byte)] * length) if byte else zero(type)
    found = module.symbols.get(name)
    if not (isinstance(found, Global) and found.is_constant and found.initializer is content):
        found = module.add(Global(module.fresh_name(name), type, CONSTANT, 16, content))
        found.is_constant = True
    return found


def _memset(builder: Builder, op: Op, region: Region, module: Module) -> Value:
    target, byte, size = op.operands
    size = builder.resize(size, module.layout.index_type, signed=False)
    number, length = int_value(byte), int_value(size)
    if number is not None and length is not None and 0 < length <= LONGEST_PATTERN:
        source = _pattern(module, number & I8.mask, length).address
        attrs = {"alignment": gcd(op.attrs["alignment"], 16)} if "alignment" in op.attrs else {}
        return builder.append(ops.MEMCPY, VOID, (target, source, size), attrs, op.flags)

    def step(index: Value) -> Op:
        return builder.store(byte, builder.offset(target, index), 1, op.flags)

    return _repeat(builder, region, size, step)


def _memmove(builder: Builder, op: Op, region: Region, module: Module) -> Value:
    target, source, size = op.operands
    spaces = {space_of(target.type), space_of(source.type)}
    if CONSTANT in spaces or (len(spaces) == 2 and GENERIC not in spaces):
        return builder.append(ops.MEMCPY, VOID, op.operands, op.attrs, op.flags)
    common = source.type if space_of(source.type) == GENERIC else target.type
    pointers = [builder.cast(ops.ADDRSPACECAST, pointer, common) for pointer in (target, source)]
    backwards = builder.icmp("ugt", *pointers)
    size = builder.resize(size, module.layout.index_type, signed=False)
    last = builder.binary(ops.SUB, size, 1)

    def step(index: Value) -> Op:
        index = builder.select(backwards, builder.binary(ops.SUB, last, index), index)
        byte = builder.load(I8, builder.offset(source, index), 1, op.flags)
        return builder.store(byte, builder.offset(target, index), 1, op.flags)

    return _repeat(builder, region, size, step)


def _masked(builder: Builder, op: Op, region: Region, module: Module) -> Value:
    """One branch for each lane. A store's data passes along unchanged."""
    loads = op.type is not VOID
    if loads:
        address, mask, data = (*op.operands, undef(op.type))[:3]
    else:
        data, address, mask = op.operands
    assert isinstance(data.type, VectorType)
    type, alignment = data.type, op.attrs.get("alignment") or 1
    size = module.layout.store_size(type.element)
    for lane in range(type.count):
        active, after = region.add_block(), region.add_block([type])
        builder.cond_br(builder.extract(mask, lane), active, after, (), [data])
        builder.block = active
        if isinstance(address.type, VectorType):
            pointer, known = builder.extract(address, lane), alignment
        else:
            pointer, known = builder.offset(address, lane * size), gcd(alignment, lane * size)
        if loads:
            data = builder.insert(data, builder.load(type.element, pointer, known), lane)
        else:
            builder.store(builder.extract(data, lane), pointer, known)
        builder.br(after, [data])
        builder.block, (data,) = after, after.args
    return data
