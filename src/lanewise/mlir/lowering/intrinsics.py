"""From the intrinsics of `llvm_extras` to core operations and built-ins."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import Const, const, undef, zero
from lanewise.ir.core import Op, Value
from lanewise.ir.dialects.llvm_extras import LIBRARY_FUNCTIONS
from lanewise.ir.types import I32, I64, VOID, IntType, VectorType, bits_of, vector
from lanewise.mlir.lowering.arith import call_library
from lanewise.mlir.lowering.conversion import unsupported
from lanewise.mlir.lowering.rows import row_length
from lanewise.mlir.rewriting import Replacement

_PREFIX = "llvm.intr."
_ARITHMETIC = {"add": ops.ADD, "sub": ops.SUB, "mul": ops.MUL}


def _name(op: Op) -> str:
    return op.kind.name.removeprefix(_PREFIX)


def _library(b: Builder, op: Op) -> Value:
    args = list(op.operands)
    if isinstance(op.type, VectorType) and not isinstance(args[-1].type, VectorType):
        args[-1] = b.splat(args[-1], op.type.count)
    return call_library(b, op, _name(op).replace("powi", "pown"), args)


def _nearest_even(b: Builder, op: Op) -> Value:
    return b.unary(ops.RINT, op.operands[0])


def _to_integer(b: Builder, op: Op) -> Value:
    if _name(op).endswith("rint"):
        return b.cast(ops.FPTOSI, _nearest_even(b, op), op.type)
    return b.cast(ops.FPTOSI, call_library(b, op, "round", op.operands), op.type)


def _with_overflow(b: Builder, op: Op) -> Value:
    signed, kind = _name(op)[0] == "s", _ARITHMETIC[_name(op)[1:4]]
    type = op.operands[0].type
    wide = IntType(2 * bits_of(type))
    exact = b.op(kind, wide, [b.resize(value, wide, signed) for value in op.operands])
    result = b.cast(ops.TRUNC, exact, type)
    overflows = b.icmp("ne", exact, b.resize(result, wide, signed))
    return b.insert_value(b.insert_value(undef(op.type), result, 0), overflows, 1)


def _of_fixed_length(b: Builder, op: Op) -> Replacement:
    length = op.attrs["len"]
    length = const(I64, length) if isinstance(length, int) else length
    if not isinstance(length, Const) or not isinstance(length.type, IntType):
        raise unsupported(op, "with a length that is no integer")
    kind = ops.MEMCPY if _name(op).startswith("memcpy") else ops.MEMSET
    b.append(kind, VOID, [*op.operands, length], flags=op.flags)
    return []


def _packed_access(b: Builder, op: Op) -> Replacement:
    """Each lane's element lies as far on as there are lanes that are on before it."""
    pointer, mask, value = op.operands if op.results else (*op.operands[1:], op.operands[0])
    count = row_length(value.type)
    if row_length(mask.type) != count:
        raise unsupported(op, "with a mask of another length")
    ones = totals = b.cast(ops.ZEXT, mask, vector(I32, count))
    for shift in (1 << i for i in range((count - 1).bit_length())):
        earlier = [i - shift if i >= shift else count for i in range(count)]
        totals = b.binary(ops.ADD, totals, b.shuffle(totals, zero(totals.type), earlier))
    offsets, attrs = b.binary(ops.SUB, totals, ones), {"elem_type": value.type.scalar}
    pointers = b.append(ops.GEP, vector(pointer.type, count), [pointer, offsets], attrs)
    if op.results:
        return b.append(ops.GATHER, op.type, [pointers, mask, value], {"alignment": 1})
    b.append(ops.SCATTER, VOID, [value, pointers, mask], {"alignment": 1})
    return []


def _matrix_product(b: Builder, op: Op) -> Value:
    """A matrix is a vector of its columns, one after another."""
    height, depth, width = (op.attrs[name] for name in ("lhs_rows", "lhs_columns", "rhs_columns"))
    times, plus = (
        (ops.MUL, ops.ADD) if isinstance(op.type.scalar, IntType) else (ops.FMUL, ops.FADD)
    )
    places = [(row, column) for column in range(width) for row in range(height)]

    def term(k: int) -> Value:
        left = b.shuffle(op.operands[0], None, [k * height + row for row, _ in places])
        right = b.shuffle(op.operands[1], None, [column * depth + k for _, column in places])
        return b.binary(times, left, right)

    return reduce(partial(b.binary, plus), map(term, range(depth)))


def _matrix_transpose(b: Builder, op: Op) -> Value:
    height, width = op.attrs["rows"], op.attrs["columns"]
    lanes = [column * height + row for row in range(height) for column in range(width)]
    return b.shuffle(op.operands[0], None, lanes)


def _hint(b: Builder, op: Op) -> Replacement:
    """One that has a result passes on its first operand."""
    return [b.cast(ops.ADDRSPACECAST, op.operands[0], result.type) for result in op.results]


_TABLE: dict[str, Callable[[Builder, Op], Replacement]] = {
    " ".join([*LIBRARY_FUNCTIONS, "powi", "ldexp"]): _library,
    "roundeven nearbyint": _nearest_even,
    "lround llround lrint llrint": _to_integer,
    " ".join(
        f"{sign}{name}.with.overflow" for sign in "su" for name in _ARITHMETIC
    ): _with_overflow,
    "matrix.multiply": _matrix_product,
    "matrix.transpose": _matrix_transpose,
    "memcpy.inline memset.inline": _of_fixed_length,
    "masked.expandload masked.compressstore": _packed_access,
    "lifetime.start lifetime.end invariant.start invariant.end assume expect": _hint,
    "prefetch ssa.copy": _hint,
    "launder.invariant.group strip.invariant.group experimental.noalias.scope.decl": _hint,
}
INTRINSICS = {_PREFIX + name: lower for names, lower in _TABLE.items() for name in names.split()}
