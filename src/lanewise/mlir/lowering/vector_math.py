"""From the vector dialect to the llvm dialect: products and reductions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from lanewise.ir import ops
from lanewise.ir.constants import const
from lanewise.ir.core import Op, Value
from lanewise.ir.dialects.vector_rules import contraction_sizes
from lanewise.ir.ops import OpKind
from lanewise.ir.types import FloatType, Type, bits_of
from lanewise.mlir.lowering import rows
from lanewise.mlir.lowering.arith import convert_float
from lanewise.mlir.lowering.conversion import Conversion, Patterns, unsupported
from lanewise.mlir.lowering.rows import Index, Lane, Lanes

VECTOR_MATH = Patterns()
MAX_PRODUCTS = 1 << 20

# For each kind: the operation on two rows, and LLVM's name for the reduction of one.
_INTEGERS = {
    "add": (ops.ADD, "add"),
    "mul": (ops.MUL, "mul"),
    "minui": (ops.UMIN, "umin"),
    "minsi": (ops.SMIN, "smin"),
    "maxui": (ops.UMAX, "umax"),
    "maxsi": (ops.SMAX, "smax"),
    "and": (ops.AND, "and"),
    "or": (ops.OR, "or"),
    "xor": (ops.XOR, "xor"),
}
_FLOATS = {
    "add": (ops.FADD, "fadd"),
    "mul": (ops.FMUL, "fmul"),
    "minnumf": (ops.MINNUM, "fmin"),
    "maxnumf": (ops.MAXNUM, "fmax"),
    "minimumf": (ops.MINIMUM, "fminimum"),
    "maximumf": (ops.MAXIMUM, "fmaximum"),
}


def _kinds(op: Op) -> tuple[OpKind, str]:
    is_float = isinstance(op.results[0].type.scalar, FloatType)
    return (_FLOATS if is_float else _INTEGERS)[op.attrs.get("kind", "add")]


def _neutral(name: str, type: Type) -> Value:
    top = 1 << bits_of(type) - 1
    numbers = {
        "mul": 1,
        "fmul": 1,
        "fadd": -0.0,
        "and": -1,
        "umin": -1,
        "smin": top - 1,
        "smax": top,
    }
    numbers |= {"fmin": math.nan, "fmax": math.nan, "fminimum": math.inf, "fmaximum": -math.inf}
    return const(type, numbers.get(name, 0))


def _multiply_into(c: Conversion, op: Op, left: Value, right: Value, total: Value | None) -> Value:
    kind, _ = _kinds(op)
    if kind is ops.FADD and total is not None:
        return c.op(ops.FMULADD, left.type, [left, right, total])
    times = ops.FMUL if isinstance(left.type.scalar, FloatType) else ops.MUL
    product = c.binary(times, left, right)
    return product if total is None else c.binary(kind, product, total)


@VECTOR_MATH("vector.fma")
def _fma(c: Conversion, op: Op) -> Value:
    return rows.each_row(
        c, op.type, op.operands, lambda *args: c.op(ops.FMULADD, args[0].type, args)
    )


@VECTOR_MATH("vector.outerproduct")
def _outerproduct(c: Conversion, op: Op) -> Value:
    left, right = (Lanes(c, value) for value in op.operands[:2])
    lefts = rows.pick_rows(c, op.type, lambda at: left[at[:1]])
    rights = rows.pick_rows(c, op.type, lambda at: right[at[1:]])
    totals = rows.split(c, op.operands[2]) if op.operands[2:] else [None] * len(lefts)
    result = [_multiply_into(c, op, *trio) for trio in zip(lefts, rights, totals, strict=True)]
    if c.mask is not None and op.operands[2:]:
        result = list(map(c.select, rows.split(c, c.mask), result, rows.split(c, op.operands[2])))
    return rows.join(c, op.type, result)


Gather = Callable[[Lanes, Sequence[int]], list[Value]]


def _accumulate(
    c: Conversion,
    op: Op,
    sizes: Sequence[int],
    kept: Sequence[int],
    step: Callable[[Gather, list[Value]], list[Value]],
) -> Value:
    """Run `step(gather, totals)` for each point of the loops that the result does not keep.

    `gather(lanes, loops)` gives rows shaped as the result's, of a vector whose dimensions those
    loops run over. The last operand starts the totals.
    """
    if math.prod(sizes) > MAX_PRODUCTS:
        raise unsupported(op, f"for more than {MAX_PRODUCTS} terms")
    reduced = [loop for loop in range(len(sizes)) if loop not in kept]
    totals = Lanes(c, op.operands[-1]).rows
    mask = c.mask and Lanes(c, c.mask)
    for point in rows.positions([sizes[loop] for loop in reduced]):

        def gather(lanes: Lanes, loops: Sequence[int], point: Index = point) -> list[Value]:
            def lane_at(at: Index) -> Lane:
                counters = dict(zip([*reduced, *kept], point + at, strict=True))
                return lanes[[counters[loop] for loop in loops]]

            return rows.pick_rows(c, op.type.with_scalar(lanes.rows[0].type.scalar), lane_at)

        stepped = step(gather, totals)
        if mask:
            stepped = list(map(c.select, gather(mask, range(len(sizes))), stepped, totals))
        totals = stepped
    return rows.from_rows(c, op.type, totals)


@VECTOR_MATH("vector.contract")
def _contract(c: Conversion, op: Op) -> Value:
    *orders, kept = (map.positions() for map in op.attrs["indexing_maps"])
    factors = [Lanes(c, value) for value in op.operands[:2]]
    element = c.type(op.type.scalar)
    for lanes in factors:
        wide = lanes.rows[0].type.with_scalar(element)
        is_float = isinstance(element, FloatType)
        lanes.rows = [
            convert_float(c, row, wide) if is_float else c.resize(row, wide, True)
            for row in lanes.rows
        ]

    def step(gather: Gather, totals: list[Value]) -> list[Value]:
        trios = zip(*map(gather, factors, orders), totals, strict=True)
        return [_multiply_into(c, op, *trio) for trio in trios]

    return _accumulate(c, op, contraction_sizes(op), kept, step)


@VECTOR_MATH("vector.multi_reduction")
def _multi_reduction(c: Conversion, op: Op) -> Value:
    source = Lanes(c, op.operands[0])
    loops = range(len(source.shape))

    def step(gather: Gather, totals: list[Value]) -> list[Value]:
        return [
            c.binary(_kinds(op)[0], total, row)
            for total, row in zip(totals, gather(source, loops), strict=True)
        ]

    return _accumulate(
        c, op, source.shape, [i for i in loops if i not in op.attrs["reduction_dims"]], step
    )


@VECTOR_MATH("vector.reduction")
def _reduction(c: Conversion, op: Op) -> Value:
    (kind, name), (row, *start) = _kinds(op), c.get_all(op.operands)
    type, flags = row.type.scalar, op.flags if name.startswith("f") else 0
    if c.mask is not None:
        row = c.select(c.get(c.mask), row, _neutral(name, row.type))
    if name in ("fadd", "fmul"):
        # MLIR starts a sum from positive zero.
        first = start[0] if start else const(type, name == "fmul")
        return c.append(ops.REDUCE[name], type, [first, row], flags=flags)
    total = c.append(ops.REDUCE[name], type, [row], flags=flags)
    return c.binary(kind, start[0], total) if start else total


@VECTOR_MATH("vector.scan")
def _scan(c: Conversion, op: Op) -> Sequence[Value]:
    """As in MLIR, an inclusive scan does not use the initial value."""
    source, axis = Lanes(c, op.operands[0]), op.attrs["reduction_dim"]
    slice_type = op.operands[1].type

    def slice_at(i: int) -> list[Value]:
        return rows.pick_rows(c, slice_type, lambda at: source[(*at[:axis], i, *at[axis:])])

    is_inclusive = op.attrs["inclusive"]
    steps = [slice_at(0) if is_inclusive else rows.split(c, op.operands[1])]
    for i in range(1, source.shape[axis]):
        pairs = zip(steps[-1], slice_at(i if is_inclusive else i - 1), strict=True)
        steps.append([c.binary(_kinds(op)[0], *pair) for pair in pairs])
    totals = [rows.join(c, slice_type, step) for step in steps]
    slices = [Lanes(c, c.restore(total, slice_type)) for total in totals]
    scanned = rows.rearranged(
        c, op.results[0].type, lambda at: slices[at[axis]][at[:axis] + at[axis + 1 :]]
    )
    return [scanned, totals[-1]]
