"""From the vector dialect to the llvm dialect: rearranging elements, and masks."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from math import prod

from lanewise.ir import ops
from lanewise.ir.constants import TRUE, aggregate, const, int_value
from lanewise.ir.core import Op, Value
from lanewise.ir.dialects.forms import mixed, parts
from lanewise.ir.dialects.types import shape_of
from lanewise.ir.types import I1, I32, I64, Type, VectorType, vector
from lanewise.mlir.lowering import indices, rows
from lanewise.mlir.lowering.conversion import Conversion, Patterns, unsupported
from lanewise.mlir.lowering.rows import Index, Lane, Lanes, flat_index, rearranged
from lanewise.mlir.rewriting import Replacement

VECTOR = Patterns()


def iota(type: Type, count: int) -> Value:
    return aggregate(vector(type, count), [const(type, i) for i in range(count)])


@VECTOR("vector.broadcast")
def _broadcast(c: Conversion, op: Op) -> Value:
    source = Lanes(c, op.operands[0])
    if not source.shape:
        row = c.shuffle(source.rows[0], None, [0] * rows.row_length(op.type))
        return rows.join(c, op.type, [row] * (prod(shape_of(op.type)) // rows.row_length(op.type)))
    rank = len(source.shape)
    return rearranged(
        c,
        op.type,
        lambda at: source[[i % n for i, n in zip(at[-rank:], source.shape, strict=True)]],
    )


@VECTOR("vector.shape_cast")
def _shape_cast(c: Conversion, op: Op) -> Value:
    source = Lanes(c, op.operands[0])
    return rearranged(c, op.type, lambda at: source.flat(flat_index(at, shape_of(op.type))))


@VECTOR("vector.transpose")
def _transpose(c: Conversion, op: Op) -> Value:
    source, order = Lanes(c, op.operands[0]), op.attrs["permutation"]
    inverse = sorted(range(len(order)), key=order.__getitem__)
    return rearranged(c, op.type, lambda at: source[[at[i] for i in inverse]])


@VECTOR("vector.shuffle")
def _shuffle(c: Conversion, op: Op) -> Value:
    first, second = (Lanes(c, value) for value in op.operands)
    count = first.shape[0] if first.shape else 1

    def lane_at(at: Index) -> Lane:
        chosen = op.attrs["mask"][at[0]]
        source, i = (first, chosen) if chosen < count else (second, chosen - count)
        return None if chosen < 0 else source[(i, *at[1:])[: len(source.shape)]]

    return rearranged(c, op.type, lane_at)


@VECTOR("vector.interleave")
def _interleave(c: Conversion, op: Op) -> Value:
    count = rows.row_length(op.operands[0].type)
    mask = [i // 2 + i % 2 * count for i in range(2 * count)]
    return rows.each_row(c, op.type, op.operands, lambda a, b: c.shuffle(a, b, mask))


@VECTOR("vector.deinterleave")
def _deinterleave(c: Conversion, op: Op) -> Sequence[Value]:
    source, count = rows.split(c, op.operands[0]), rows.row_length(op.operands[0].type)
    return [
        rows.join(c, result.type, [c.shuffle(row, None, range(i, count, 2)) for row in source])
        for i, result in enumerate(op.results)
    ]


@VECTOR("vector.bitcast")
def _bitcast(c: Conversion, op: Op) -> Value:
    type = vector(c.type(op.type.scalar), rows.row_length(op.type))
    return rows.each_row(c, op.type, op.operands, lambda row: c.cast(ops.BITCAST, row, type))


@VECTOR("vector.extract_strided_slice")
def _extract_slice(c: Conversion, op: Op) -> Value:
    source = Lanes(c, op.operands[0])
    offsets = (*op.attrs["offsets"], *[0] * len(source.shape))
    return rearranged(
        c, op.type, lambda at: source[[i + offset for i, offset in zip(at, offsets, strict=False)]]
    )


@VECTOR("vector.insert_strided_slice")
def _insert_slice(c: Conversion, op: Op) -> Value:
    part, whole = (Lanes(c, value) for value in op.operands)
    shape = (1,) * (len(whole.shape) - len(part.shape)) + part.shape

    def lane_at(at: Index) -> Lane:
        inner = [i - offset for i, offset in zip(at, op.attrs["offsets"], strict=True)]
        is_inside = all(0 <= i < size for i, size in zip(inner, shape, strict=True))
        return part.flat(flat_index(inner, shape)) if is_inside else whole[at]

    return rearranged(c, op.type, lane_at)


def _position(c: Conversion, op: Op) -> tuple[Value, int, Value | None]:
    """The first row that a position names, how many, and the lane if it names one element."""
    shape = shape_of(parts(op)["vector"][0].type)
    given = parts(op)["position"]
    if "static_position" in op.attrs:
        given = mixed(op, "position", "static_position")
    at = [c.resize(value, I64, signed=True) for value in c.get_all(given)]
    lane = None
    if len(at) == len(shape):
        lane = at.pop() if at else const(I64, 0)
    strides = indices.row_major(c, const(I64, 1), [const(I64, size) for size in shape[:-1]])
    count = int_value(strides[len(at)]) or 1
    return indices.linear(c, const(I64, 0), at, strides[1 : len(at) + 1]), count, lane


@VECTOR("vector.extract vector.extractelement")
def _extract(c: Conversion, op: Op) -> Value:
    source, (start, count, lane) = rows.split(c, op.operands[0]), _position(c, op)
    chosen = source[:count]
    for first in range(count, len(source), count):
        is_here = c.icmp("eq", start, first)
        chosen = [indices.select(c, is_here, source[first + i], chosen[i]) for i in range(count)]
    if lane is None:
        return rows.join(c, op.type, chosen)
    element = c.extract(chosen[0], lane)
    return c.splat(element, 1) if isinstance(op.type, VectorType) else element


@VECTOR("vector.insert vector.insertelement")
def _insert(c: Conversion, op: Op) -> Value:
    part, whole = (rows.split(c, value) for value in op.operands[:2])
    start, count, lane = _position(c, op)
    if lane is not None and isinstance(part[0].type, VectorType):
        part = [c.extract(part[0], 0)]
    result = []
    for i, row in enumerate(whole):
        is_here = c.icmp("eq", start, i - i % count)
        if int_value(is_here) != 0:
            changed = part[i % count] if lane is None else c.insert(row, part[0], lane)
            row = indices.select(c, is_here, changed, row)
        result.append(row)
    return rows.join(c, op.type, result)


@VECTOR("vector.from_elements")
def _from_elements(c: Conversion, op: Op) -> Value:
    elements, count = c.get_all(op.operands), rows.row_length(op.type)
    type = vector(elements[0].type, count)
    return rows.join(
        c, op.type, [c.pack(type, elements[i : i + count]) for i in range(0, len(elements), count)]
    )


@VECTOR("vector.to_elements")
def _to_elements(c: Conversion, op: Op) -> Sequence[Value]:
    source = Lanes(c, op.operands[0])
    return [c.extract(*source.flat(i)) for i in range(len(op.results))]


@VECTOR("vector.step")
def _step(c: Conversion, op: Op) -> Value:
    return iota(c.type(op.type.scalar), rows.row_length(op.type))


@VECTOR("vector.constant_mask vector.create_mask")
def _mask(c: Conversion, op: Op) -> Value:
    sizes = c.get_all(op.operands) or [const(I64, size) for size in op.attrs["mask_dim_sizes"]]
    count = rows.row_length(op.type)
    # LLVM compares narrow lanes faster.
    last = c.resize(c.binary(ops.SMIN, c.binary(ops.SMAX, sizes[-1], 0), count), I32, signed=True)
    row = c.icmp("slt", iota(I32, count), c.splat(last, count))
    result = []
    for at in rows.positions(shape_of(op.type)[:-1]):
        tests = [c.icmp("sgt", size, i) for size, i in zip(sizes, at, strict=False)]
        is_on = reduce(lambda a, b: c.binary(ops.AND, a, b), tests) if tests else TRUE
        result.append(indices.select(c, is_on, row, const(vector(I1, count), 0)))
    return rows.join(c, op.type, result)


@VECTOR("vector.mask")
def _masked(c: Conversion, op: Op) -> Replacement:
    *body, last = op.regions[0].blocks[0].ops
    if not body:
        values = c.get_all(last.operands)
    else:
        c.mask = op.operands[0]
        new = c.patterns[body[0].kind.name](c, body[0])
        c.mask = None
        values = [new] if isinstance(new, Value) else list(new or ())
    if len(op.operands) == 1:
        return values
    mask, other = op.operands
    if mask.type is not other.type.with_scalar(I1):
        raise unsupported(op, "with a passthru of another shape than its mask")
    return rows.each_row(c, op.type, [mask, c.restore(values[0], op.type), other], c.select)
