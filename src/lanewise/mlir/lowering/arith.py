"""From the arith, math and ub dialects to the llvm dialect, and to built-ins."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import const, undef
from lanewise.ir.core import Op, Value
from lanewise.ir.dialects import arith, llvm_extras
from lanewise.ir.dialects.types import MemRefType, is_llvm
from lanewise.ir.ops import KINDS
from lanewise.ir.types import F32, F64, I32, VOID, IntType, Type, VectorType, bits_of, vector
from lanewise.mlir.attributes import CONSTANT
from lanewise.mlir.lowering import rows
from lanewise.mlir.lowering.conversion import Conversion, Patterns, unsupported
from lanewise.mlir.lowering.structured import build_for
from lanewise.mlir.materialize import to_constant
from lanewise.mlir.rewriting import Replacement
from lanewise.targets import ctype
from lanewise.targets.builtins import builtin

ARITH, MATH, UB = Patterns(), Patterns(), Patterns()

RowPattern = Callable[..., Value]
_SMALLEST_NORMAL = {"f16": 2.0**-14, "f64": 2.0**-1022}


def _by_rows(names: str) -> Callable[[RowPattern], RowPattern]:
    """For `make(c, op, type, *rows)`, where `type` is that of the result's row."""

    def register(make: RowPattern) -> RowPattern:
        def pattern(c: Conversion, op: Op) -> Replacement:
            if op.attrs.get("roundingmode", "to_nearest_even") != "to_nearest_even":
                raise unsupported(op, f"with rounding mode {op.attrs['roundingmode']}")
            if isinstance(op.type, MemRefType) and op.kind is not arith.SELECT:
                return c.get(op.operands[0])  # a bitcast
            type = _row_type(c, op.type)
            return rows.each_row(c, op.type, op.operands, lambda *args: make(c, op, type, *args))

        for name in names.split():
            (ARITH if name.startswith("arith.") else MATH)[name] = pattern
        return make

    return register


def _row_type(c: Conversion, type: Type) -> Type:
    if isinstance(type, VectorType):
        return vector(c.type(type.element), rows.row_length(type))
    return c.type(type)


@ARITH("arith.constant")
def _constant(c: Conversion, op: Op) -> Replacement:
    value = op.attrs["value"]
    constant = op.attrs.get(CONSTANT) or to_constant(value, op.type)
    if constant is not None:
        return c.get(constant)
    return (
        c.append(llvm_extras.CONSTANT, op.type, (), {"value": value}) if is_llvm(op.type) else None
    )


@UB("ub.poison")
def _poison(c: Conversion, op: Op) -> Value:
    return undef(c.type(op.type))


@UB("ub.unreachable")
def _unreachable(c: Conversion, op: Op) -> Replacement:
    c.append(ops.UNREACHABLE, VOID)
    return []


@_by_rows(" ".join(kind.name for kind in arith.CORE if kind.name != "vector.fma"))
def _same(c: Conversion, op: Op, type: Type, *args: Value) -> Value:
    attrs = {"predicate": op.attrs["predicate"]} if "predicate" in op.attrs else {}
    flags = 0 if op.kind.name in ("arith.extf", "arith.truncf") else op.flags
    return c.op(arith.CORE[op.kind], type, args, attrs, flags)


@_by_rows("arith.index_cast arith.index_castui")
def _index_cast(c: Conversion, op: Op, type: Type, value: Value) -> Value:
    return c.resize(value, type, signed=op.kind is arith.INDEX_CAST)


@_by_rows("arith.ceildivsi arith.floordivsi arith.ceildivui")
def _rounded_division(c: Conversion, op: Op, type: Type, left: Value, right: Value) -> Value:
    signed, up = op.kind.name.endswith("si"), "ceil" in op.kind.name
    quotient = c.binary(ops.SDIV if signed else ops.UDIV, left, right)
    moves = c.icmp("ne", c.binary(ops.MUL, quotient, right), left)
    if signed:
        signs = c.binary(ops.XOR, left, right)
        moves = c.binary(ops.AND, moves, c.icmp("sge" if up else "slt", signs, 0))
    return c.select(moves, c.binary(ops.ADD, quotient, 1 if up else -1), quotient)


@ARITH("arith.addui_extended arith.subui_extended arith.mulsi_extended arith.mului_extended")
def _extended(c: Conversion, op: Op) -> Sequence[Value]:
    pairs = zip(*[rows.split(c, value) for value in op.operands], strict=True)
    name = op.kind.name.removeprefix("arith.").removesuffix("_extended")
    halves = [_with_high_part(c, name, *pair) for pair in pairs]
    return [
        rows.join(c, result.type, [both[i] for both in halves])
        for i, result in enumerate(op.results)
    ]


def _with_high_part(b: Builder, name: str, left: Value, right: Value) -> tuple[Value, Value]:
    """For "addui" and "subui" the result and carry; for "mulsi" and "mului" both halves."""
    if name == "addui":
        total = b.binary(ops.ADD, left, right)
        return total, b.icmp("ult", total, left)
    if name == "subui":
        return b.binary(ops.SUB, left, right), b.icmp("ult", left, right)
    bits = bits_of(left.type)
    wide = left.type.with_scalar(IntType(2 * bits))
    product = b.op(
        ops.MUL, wide, [b.resize(value, wide, name == "mulsi") for value in (left, right)]
    )
    low = b.cast(ops.TRUNC, product, left.type)
    return low, b.cast(ops.TRUNC, b.binary(ops.LSHR, product, bits), left.type)


def convert_float(b: Builder, value: Value, type: Type) -> Value:
    if value.type is not type and bits_of(value.type) == bits_of(type):
        value = b.cast(ops.FPEXT, value, type.with_scalar(F32))
    return b.cast(ops.FPEXT if bits_of(type) > bits_of(value.type) else ops.FPTRUNC, value, type)


@_by_rows("arith.convertf")
def _convertf(c: Conversion, op: Op, type: Type, value: Value) -> Value:
    return convert_float(c, value, type)


def _smallest_normal(op: Op) -> float:
    type = op.operands[0].type
    if bits_of(type) > 64:
        raise unsupported(op, f"on {type.scalar}")
    return _SMALLEST_NORMAL.get(type.scalar.text, 2.0**-126)


@_by_rows("arith.flush_denormals")
def _flush(c: Conversion, op: Op, type: Type, value: Value) -> Value:
    is_tiny = c.fcmp("olt", c.unary(ops.FABS, value), _smallest_normal(op))
    return c.select(is_tiny, c.binary(ops.COPYSIGN, const(type, 0), value), value)


@_by_rows("math.isnan math.isinf math.isfinite math.isnormal")
def _classify(c: Conversion, op: Op, type: Type, value: Value) -> Value:
    name, size = op.kind.name.removeprefix("math.is"), c.unary(ops.FABS, value)
    test = c.fcmp({"nan": "uno", "inf": "oeq"}.get(name, "olt"), size, math.inf)
    if name == "normal":
        return c.binary(ops.AND, test, c.fcmp("oge", size, _smallest_normal(op)))
    return test


@_by_rows("math.clampf")
def _clamp(c: Conversion, op: Op, type: Type, value: Value, low: Value, high: Value) -> Value:
    return c.binary(ops.MAXIMUM, c.binary(ops.MINIMUM, value, high), low)


@_by_rows("math.rsqrt")
def _rsqrt(c: Conversion, op: Op, type: Type, value: Value) -> Value:
    return c.binary(ops.FDIV, const(type, 1), c.unary(ops.SQRT, value, op.flags), op.flags)


def call_library(b: Builder, op: Op, name: str, args: Sequence[Value]) -> Value:
    """A built-in of OpenCL C on rows or scalars. Narrow floats are computed as `float`."""
    type = args[0].type.scalar
    if bits_of(type) > 64:
        raise unsupported(op, f"on {type}")
    real = ctype.DOUBLE if type is F64 else ctype.FLOAT
    params = [ctype.INT if isinstance(arg.type.scalar, IntType) else real for arg in args]
    overload = builtin(name, *params)
    assert overload is not None, name

    def call(*scalars: Value) -> Value:
        given = [
            b.resize(v, I32, True) if isinstance(v.type, IntType) else convert_float(b, v, real.ir)
            for v in scalars
        ]
        return convert_float(b, b.append(overload, real.ir, given), type)

    return rows.each_element(b, args, call)


def _function(c: Conversion, op: Op, name: str, args: Sequence[Value]) -> Value:
    """LLVM's intrinsic where there is one, so that MLIR's own tools can run the result."""
    if name in llvm_extras.LIBRARY_FUNCTIONS:
        return c.append(KINDS[f"llvm.intr.{name}"], args[0].type, args, flags=op.flags)
    return call_library(c, op, name, args)


@_by_rows(" ".join(f"math.{name}" for name in arith.LIBRARY_FUNCTIONS if name != "rsqrt"))
def _library(c: Conversion, op: Op, type: Type, *args: Value) -> Value:
    return _function(c, op, op.kind.name.removeprefix("math.").replace("powf", "pow"), args)


@MATH("math.sincos")
def _sincos(c: Conversion, op: Op) -> Sequence[Value]:
    def result(name: str) -> Value:
        return rows.each_row(
            c, op.operands[0].type, op.operands, lambda row: _function(c, op, name, [row])
        )

    return [result("sin"), result("cos")]


@_by_rows("math.fpowi math.ipowi")
def _integer_power(c: Conversion, op: Op, type: Type, base: Value, power: Value) -> Value:
    """Square and multiply, once for each bit of the power's magnitude."""
    is_float = op.kind.name == "math.fpowi"
    times, one = ops.FMUL if is_float else ops.MUL, const(type, 1)

    def step(_: Value, carried: Sequence[Value]) -> Sequence[Value]:
        result, square, bits = carried
        is_odd = c.icmp("ne", c.binary(ops.AND, bits, 1), 0)
        result = c.select(is_odd, c.binary(times, result, square), result)
        return [result, c.binary(times, square, square), c.binary(ops.LSHR, bits, 1)]

    result = build_for(
        c, const(I32, bits_of(power.type)), [one, base, c.unary(ops.ABS, power)], step
    )[0]
    if is_float:
        inverse = c.binary(ops.FDIV, one, result)
    else:
        inverse = c.select(c.icmp("eq", c.unary(ops.ABS, base), 1), result, const(type, 0))
    return c.select(c.icmp("slt", power, 0), inverse, result)
