"""Writes clang's calls for device-side enqueue, which only LLVM IR brings.

A block is two operands: its kernel, and a literal that begins with its own size and alignment
and holds what the block captures.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from lanewise.ir.constants import Address, Const, int_value, zero
from lanewise.ir.core import Op, Value
from lanewise.ir.types import (
    GENERIC,
    I8,
    I32,
    ArrayType,
    HandleType,
    PointerType,
    StructType,
    Type,
    space_of,
    struct,
)
from lanewise.spirv.body import Body, Writer
from lanewise.spirv.sections import Inexpressible

_EVENT = HandleType("clk_event_t", "")
_HEADER = struct(I32, I32)
_QUERIES = {
    "work_group_size": "GetKernelWorkGroupSize",
    "preferred_work_group_size_multiple": "GetKernelPreferredWorkGroupSizeMultiple",
    "max_sub_group_size_for_ndrange": "GetKernelNDrangeMaxSubGroupSize",
    "sub_group_count_for_ndrange": "GetKernelNDrangeSubGroupCount",
}


def _expect(op: Op, *counts: int) -> None:
    if len(op.operands) not in counts:
        raise Inexpressible(f"it does not take {len(op.operands)} operands")


def _range_type(body: Body) -> Type:
    sizes = ArrayType(body.layout.index_type, 3)
    return StructType((I32, sizes, sizes, sizes), False, "struct.ndrange_t")


def _range(body: Body, pointer: Value) -> int:
    """Drivers expect the range's address, though the specification says only "a struct"."""
    return body.pointer(pointer, _range_type(body))


def _build_range(dimensions: int, body: Body, op: Op) -> int:
    """The call takes a global size, or that and a local size, or an offset before those two."""
    _expect(op, 2, 3, 4)
    target, *given = op.operands
    type: Type = body.layout.index_type
    if dimensions > 1:
        type = ArrayType(type, dimensions)
        sizes = [body.value("Load", type, body.pointer(pointer, type)) for pointer in given]
    else:
        sizes = [body.ids[size] for size in given]
    sizes = [*sizes[1:], sizes[0]] if len(sizes) == 3 else sizes
    sizes += [body.ids[zero(type)]] * (3 - len(sizes))
    built = body.value("BuildNDRange", _range_type(body), *sizes)
    return body.effect("Store", _range(body, target), built)


def _block(body: Body, kernel: Value, literal: Value) -> list[int]:
    if not isinstance(kernel, Const) or not isinstance(kernel.value, Address):
        raise Inexpressible("the block must be known when the program is compiled")
    invoke = body.symbols.callee(kernel.value.symbol)
    header = body.value("Load", _HEADER, body.pointer(literal, _HEADER))
    size, alignment = (body.value("CompositeExtract", I32, header, field) for field in (0, 1))
    return [invoke.id, body.pointer(literal, I8), size, alignment]


def _query(name: str, body: Body, op: Op) -> int:
    _expect(op, 3 if "NDrange" in name else 2)
    *ranges, kernel, literal = op.operands
    operands = *[_range(body, pointer) for pointer in ranges], *_block(body, kernel, literal)
    return body.value(name, op.type, *operands)


def _local_sizes(body: Body, count: Value, array: Value) -> list[int]:
    """The address of each size."""
    length, type = int_value(count), body.layout.index_type
    if length is None:
        raise Inexpressible("the number of a block's local arguments must be a constant")
    pointer, base = body.types.pointer(space_of(array.type), type), body.pointer(array, type)
    return [body.typed("PtrAccessChain", pointer, (base, body.number(i))) for i in range(length)]


def _enqueue(has_events: bool, body: Body, op: Op) -> int:
    _expect(op, *((8, 10) if has_events else (5, 7)))
    queue, flags, ndrange, *rest = op.operands
    null = zero(PointerType(GENERIC))
    events: Sequence[Value] = rest[:3] if has_events else (zero(I32), null, null)
    kernel, literal, *sizes = rest[3:] if has_events else rest
    operands = [body.ids[queue], body.ids[flags], _range(body, ndrange)]
    operands += [body.passed(value, _EVENT) for value in events]
    operands += _block(body, kernel, literal)
    operands += _local_sizes(body, *sizes) if sizes else []
    return body.value("EnqueueKernel", op.type, *operands)


WRITERS: dict[str, Writer] = {
    **{f"__get_kernel_{what}_impl": partial(_query, name) for what, name in _QUERIES.items()},
    **{f"ndrange_{n}D": partial(_build_range, n) for n in (1, 2, 3)},
    **{
        f"__enqueue_kernel_{form}": partial(_enqueue, "events" in form)
        for form in ("basic", "basic_events", "varargs", "events_varargs")
    },
}
