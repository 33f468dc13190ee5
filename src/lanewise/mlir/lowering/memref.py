"""From the memref dialect to the llvm dialect: allocation, access and questions."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir import ops
from lanewise.ir.constants import const, undef, zero
from lanewise.ir.core import Op, Value
from lanewise.ir.dialects import memref, scf
from lanewise.ir.dialects.forms import parts
from lanewise.ir.dialects.memref import memref_of
from lanewise.ir.module import Global, Symbol
from lanewise.ir.rewrite import replace_uses
from lanewise.ir.types import I1, I64, VOID, ArrayType, IntType, Type, VectorType, bits_of, struct
from lanewise.mlir.attributes import UNIT, Dense
from lanewise.mlir.lowering import bounds, indices, structured
from lanewise.mlir.lowering.conversion import Conversion, Patterns, nested_arrays, unsupported
from lanewise.mlir.lowering.descriptor import (
    MemRefDescriptor,
    all_sizes,
    byte_count,
    element_ptr_type,
    rank_of,
    word_pointer,
)
from lanewise.mlir.materialize import from_elements
from lanewise.mlir.rewriting import Replacement

MEMREF = Patterns()
MAX_GLOBAL_BYTES = 1 << 30

_ATOMICS = dict(
    pair.split(":")
    for pair in "addf:fadd addi:add andi:and assign:xchg maximumf:fmaximum maxnumf:fmax maxs:max "
    "maxu:umax minimumf:fminimum minnumf:fmin mins:min minu:umin ori:or xori:xor".split()
)


def element_alignment(c: Conversion, type: Type) -> int:
    """A vector in a memref may come from a cast of scalars, so only their alignment is certain."""
    while isinstance(type, ArrayType | VectorType):
        type = type.element
    return c.module.layout.alignment(type)


# Allocation


def convert_global(c: Conversion, symbol: Symbol) -> Symbol:
    type, value = symbol.attrs["type"], symbol.attrs.get("initial_value")
    if not c.converts([type]) or type.layout is not None:
        return symbol
    array = nested_arrays(c.type(type.element), type.shape)
    if c.module.layout.size(array) > MAX_GLOBAL_BYTES:
        raise unsupported(symbol, f"for more than {MAX_GLOBAL_BYTES} bytes")
    initializer = from_elements(array, value.values) if isinstance(value, Dense) else None
    if value is UNIT or (value is None and not symbol.is_exported):
        initializer = undef(array)
    elif value is not None and initializer is None:
        raise unsupported(symbol, "with this initial value")
    alignment = symbol.attrs.get("alignment", 0)
    variable = Global(
        symbol.symbol, array, c.space(type), alignment, initializer, symbol.linkage, symbol.loc
    )
    variable.is_constant = "constant" in symbol.attrs
    return variable


@MEMREF("memref.get_global")
def _get_global(c: Conversion, op: Op) -> Replacement:
    variable, type = c.module.symbols[op.attrs["name"]], memref_of(op)
    if not isinstance(variable, Global):
        return None
    place = c.pooled.get(variable.symbol, variable.address)
    return MemRefDescriptor.contiguous(
        c, type, zero(place.type), place, all_sizes(c, type, ())
    ).pack(c, type)


def _allocate(c: Conversion, op: Op, sizes: Sequence[Value]) -> MemRefDescriptor:
    type = memref_of(op)
    bounds.check_allocation(c, sizes, c.type(type.element))
    nowhere = zero(element_ptr_type(c, type))
    buffer = MemRefDescriptor.contiguous(c, type, nowhere, nowhere, sizes)
    count = indices.row_major(c, const(I64, 1), sizes)[0]
    if type.layout is not None and type.strided:
        if any(n is None or n < 0 for n in (*type.strided.strides, type.strided.offset)):
            raise unsupported(op, "with a layout that has open or negative numbers")
        buffer = buffer.fixed_by(type)
        count = buffer.span(c)[1]
    allocated, aligned = _memory(c, op, buffer.element, count)
    return buffer._replace(allocated=allocated, aligned=aligned)


def _memory(c: Conversion, op: Op, element: Type, count: Value) -> tuple[Value, Value]:
    """The allocated and the aligned pointer."""
    pointer = element_ptr_type(c, memref_of(op))
    alignment = op.attrs.get("alignment", 0)
    if op.kind is memref.ALLOCA:
        return zero(pointer), c.stack_slot(element, count, pointer, alignment)
    size = indices.add(c, byte_count(c, element, count), alignment)
    raw = c.call_runtime("malloc", [size], c.default_pointer)
    if c.checked:
        c.check(c.icmp("ne", raw, zero(raw.type)), "cannot allocate {} bytes", size)
    allocated = aligned = c.cast(ops.ADDRSPACECAST, raw, pointer)
    if alignment:
        gap = c.binary(ops.SUB, const(I64, 0), c.cast(ops.PTRTOINT, allocated, I64))
        aligned = c.offset(allocated, c.binary(ops.AND, gap, alignment - 1))
    return allocated, aligned


@MEMREF("memref.alloc memref.alloca")
def _alloc(c: Conversion, op: Op) -> Value:
    type = memref_of(op)
    return _allocate(c, op, all_sizes(c, type, parts(op)["sizes"])).pack(c, type)


def _free(c: Conversion, buffer: MemRefDescriptor) -> None:
    c.call_runtime("free", [c.cast(ops.ADDRSPACECAST, buffer.allocated, c.default_pointer)])


@MEMREF("memref.dealloc")
def _dealloc(c: Conversion, op: Op) -> Replacement:
    _free(c, MemRefDescriptor.unpack(c, op.operands[0]))
    return []


@MEMREF("memref.realloc")
def _realloc(c: Conversion, op: Op) -> Value:
    old, type = MemRefDescriptor.unpack(c, op.operands[0]), memref_of(op)
    new = _allocate(c, op, all_sizes(c, type, op.operands[1:]))
    kept = c.binary(ops.SMIN, old.sizes[0], new.sizes[0])
    c.append(ops.MEMCPY, VOID, [new.aligned, old.aligned, byte_count(c, old.element, kept)])
    _free(c, old)
    return new.pack(c, type)


# Access


def _address(c: Conversion, op: Op) -> tuple[Value, int]:
    """Of the element that an operation names, and its alignment."""
    named = parts(op)
    buffer = MemRefDescriptor.unpack(c, named["memref"][0])
    pointer = buffer.pointer(c, buffer.position(c, c.get_all(named["indices"])), ops.INBOUNDS)
    return pointer, op.attrs.get("alignment") or element_alignment(c, buffer.element)


@MEMREF("memref.load")
def _load(c: Conversion, op: Op) -> Value:
    return c.load(c.type(op.type), *_address(c, op))


@MEMREF("memref.store")
def _store(c: Conversion, op: Op) -> Replacement:
    c.store(c.get(op.operands[0]), *_address(c, op))
    return []


@MEMREF("memref.prefetch")
def _prefetch(c: Conversion, op: Op) -> Replacement:
    return []


@MEMREF("memref.atomic_rmw memref.generic_atomic_rmw")
def _atomic(c: Conversion, op: Op) -> Value:
    (pointer, alignment), type, kind = _address(c, op), c.type(op.type), op.attrs.get("kind")
    if bits_of(type) not in (8, 16, 32, 64):
        raise unsupported(op, f"on {type}")
    if kind in _ATOMICS:
        attrs = {"bin_op": _ATOMICS[kind], "ordering": "acq_rel", "alignment": alignment}
        return c.append(ops.ATOMICRMW, type, [pointer, c.get(op.operands[0])], attrs)
    word = IntType(bits_of(type))

    def attempt(args: list[Value]) -> Sequence[Value]:
        old = c.cast(ops.BITCAST, args[0], type)
        if kind:
            new = c.binary(ops.FMUL if kind == "mulf" else ops.MUL, old, c.get(op.operands[0]))
        else:
            new = _inline_update(c, op, old)
        attrs = {
            "success_ordering": "acq_rel",
            "failure_ordering": "monotonic",
            "alignment": alignment,
        }
        outcome = c.append(
            ops.CMPXCHG, struct(word, I1), [pointer, args[0], c.cast(ops.BITCAST, new, word)], attrs
        )
        return [c.invert(c.extract_value(outcome, 1)), c.extract_value(outcome, 0)]

    first = c.append(
        ops.LOAD, word, [pointer], {"alignment": alignment, "ordering": "monotonic"}, ops.ATOMIC
    )
    regions = (
        structured.build_region(c, [word], attempt, scf.CONDITION),
        structured.build_region(c, [word], list),
    )
    return c.cast(
        ops.BITCAST, structured.add_structured(c, scf.WHILE, [first], [word], *regions)[0], type
    )


def _inline_update(c: Conversion, op: Op, old: Value) -> Value:
    body = op.regions[0].blocks[0]
    replace_uses(op.regions[0], {body.args[0]: c.restore(old, op.type)})
    c.block.ops += body.ops[:-1]
    return c.get(body.terminator.operands[0])


@MEMREF("memref.copy")
def _copy(c: Conversion, op: Op) -> Replacement:
    types = [memref_of(value) for value in op.operands]
    ranked = next((type for type in types if type.is_ranked), None)
    if ranked is None:
        _copy_unranked(c, op)
        return []
    source, target = (as_ranked(c, value, len(ranked.shape)) for value in op.operands)
    bounds.check_equal(c, source.sizes, target.sizes, "memref.copy from size {} to size {}")
    if all(type.is_ranked and type.layout is None for type in types):
        count = indices.row_major(c, const(I64, 1), source.sizes)[0]
        c.append(
            ops.MEMMOVE,
            VOID,
            [target.aligned, source.aligned, byte_count(c, source.element, count)],
        )
        return []

    def nest(subscripts: list[Value]) -> Sequence[Value]:
        if len(subscripts) < len(source.sizes):
            return structured.build_for(
                c, source.sizes[len(subscripts)], (), lambda i, _: nest([*subscripts, i])
            )
        _move(c, source, source.position(c, subscripts), target, target.position(c, subscripts))
        return ()

    return nest([])


def _move(
    c: Conversion, source: MemRefDescriptor, start: Value, target: MemRefDescriptor, end: Value
) -> None:
    alignment = element_alignment(c, source.element)
    c.store(
        c.load(source.element, source.pointer(c, start), alignment),
        target.pointer(c, end),
        alignment,
    )


def _copy_unranked(c: Conversion, op: Op) -> None:
    """Count through the elements, and take each count apart into subscripts."""
    buffers = [MemRefDescriptor.unpack(c, value) for value in op.operands]
    rank, other_rank = (rank_of(c, value) for value in op.operands)
    bounds.check_equal(c, [rank], [other_rank], "memref.copy from rank {} to rank {}")

    def multiply(i: Value, carried: Sequence[Value]) -> Sequence[Value]:
        size, other = (c.load(I64, word_pointer(c, value, i), 8) for value in op.operands)
        bounds.check_equal(c, [size], [other], "memref.copy from size {} to size {}")
        return [c.binary(ops.MUL, carried[0], size)]

    def locate(i: Value, carried: Sequence[Value]) -> Sequence[Value]:
        rest, *positions = carried
        size = c.load(I64, word_pointer(c, op.operands[0], i), 8)
        subscript = c.binary(ops.UREM, rest, size)
        strides = [
            c.load(I64, word_pointer(c, value, indices.add(c, i, rank)), 8) for value in op.operands
        ]
        moved = [
            indices.linear(c, p, [subscript], [s]) for p, s in zip(positions, strides, strict=True)
        ]
        return [c.binary(ops.UDIV, rest, size), *moved]

    def move(count: Value, _: Sequence[Value]) -> Sequence[Value]:
        found = structured.build_for(
            c, rank, [count, *[buffer.offset for buffer in buffers]], locate
        )
        _move(c, buffers[0], found[1], buffers[1], found[2])
        return ()

    structured.build_for(c, structured.build_for(c, rank, [const(I64, 1)], multiply)[0], (), move)


def as_ranked(c: Conversion, value: Value, rank: int) -> MemRefDescriptor:
    buffer = MemRefDescriptor.unpack(c, value)
    if memref_of(value).is_ranked:
        return buffer
    bounds.check_equal(
        c, [rank_of(c, value)], [const(I64, rank)], "a memref of rank {} is used as one of rank {}"
    )
    words = [c.load(I64, word_pointer(c, value, const(I64, i)), 8) for i in range(2 * rank)]
    return buffer._replace(sizes=words[:rank], strides=words[rank:])


# Questions


@MEMREF("memref.rank")
def _rank(c: Conversion, op: Op) -> Value:
    return rank_of(c, op.operands[0])


@MEMREF("memref.dim")
def _dim(c: Conversion, op: Op) -> Value:
    source, index = op.operands[0], c.get(op.operands[1])
    if c.checked:
        rank = rank_of(c, source)
        c.check(c.icmp("ult", index, rank), "dimension {} of a memref of rank {}", index, rank)
    if not memref_of(source).is_ranked:
        return c.load(I64, word_pointer(c, source, index), 8)
    size, *others = MemRefDescriptor.unpack(c, source).sizes
    for i, other in enumerate(others, 1):
        size = indices.select(c, c.icmp("eq", index, i), other, size)
    return size


@MEMREF("memref.extract_strided_metadata")
def _metadata(c: Conversion, op: Op) -> Replacement:
    buffer = MemRefDescriptor.unpack(c, op.operands[0])
    base = buffer._replace(offset=const(I64, 0), sizes=(), strides=())
    packed = base.pack(c, memref_of(op.results[0]))
    c.origins[packed] = c.origin(op.operands[0])
    return [packed, *buffer.numbers]


@MEMREF("memref.extract_aligned_pointer_as_index")
def _aligned_pointer(c: Conversion, op: Op) -> Value:
    return c.cast(ops.PTRTOINT, MemRefDescriptor.unpack(c, op.operands[0]).aligned, I64)
