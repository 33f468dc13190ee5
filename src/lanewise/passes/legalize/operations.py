"""Leaves only simple arithmetic on the types that are to go, and only logic on truth values."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import const, zero
from lanewise.ir.core import Op, Region, Value
from lanewise.ir.module import Function
from lanewise.ir.rewrite import rewrite
from lanewise.ir.types import I1, I8, I32, IntType, Type, VectorType, bits_of
from lanewise.passes.expand_intrinsics import OF_ANY_WIDTH
from lanewise.targets.legal_types import is_legal, is_storable

_SHIFTS = ops.SHL, ops.LSHR, ops.ASHR


def simplify_operations(function: Function) -> None:
    def simplify(builder: Builder, op: Op) -> Value | None:
        if op.kind in ops.DIVISIONS and bits_of(op.type) > 64:
            return _divide(builder, op, function.body)
        return _simplify(builder, op)

    # The first sweep writes shifts and comparisons, which the second may have to look at.
    rewrite(function.body, _expand)
    rewrite(function.body, simplify)


def _expand(builder: Builder, op: Op) -> Value | None:
    if op.kind in OF_ANY_WIDTH and not is_storable(op.type.scalar):
        return OF_ANY_WIDTH[op.kind](builder, op)
    if op.kind is ops.BITCAST and not (is_storable(op.type) and is_storable(op.operands[0].type)):
        (source,) = op.operands
        if source.type is op.type:
            return source
        if is_legal(op.type.scalar) or isinstance(op.type.scalar, IntType):
            return _from_integer(builder, _to_integer(builder, source), op.type)
    return None


def _to_integer(builder: Builder, value: Value) -> Value:
    type, bits = value.type, bits_of(value.type)
    if not isinstance(type, VectorType):
        return builder.cast(ops.BITCAST, value, IntType(bits))
    whole: Value = const(IntType(bits * type.count), 0)
    for lane in range(type.count):
        element = _to_integer(builder, builder.extract(value, lane))
        placed = builder.binary(ops.SHL, builder.cast(ops.ZEXT, element, whole.type), lane * bits)
        whole = builder.binary(ops.OR, whole, placed) if lane else placed
    return whole


def _from_integer(builder: Builder, whole: Value, type: Type) -> Value:
    bits = bits_of(type)
    if not isinstance(type, VectorType):
        return builder.cast(ops.BITCAST, builder.cast(ops.TRUNC, whole, IntType(bits)), type)
    shifted = [builder.binary(ops.LSHR, whole, lane * bits) for lane in range(type.count)]
    return builder.pack(type, [_from_integer(builder, part, type.element) for part in shifted])


def _simplify(builder: Builder, op: Op) -> Value | None:
    kind, type, operands = op.kind, op.type, op.operands
    if type.scalar is I1:
        if kind in _SHIFTS or kind in (ops.SDIV, ops.UDIV):
            return operands[0]  # the only defined amount is 0, and the only divisor 1
        if kind in ops.DIVISIONS:
            return const(type, 0)
        if kind in (ops.FPTOSI, ops.FPTOUI, ops.PTRTOINT):
            return builder.cast(ops.TRUNC, builder.op(kind, type.with_scalar(I8), operands), type)
    if kind in (ops.ICMP, ops.SWITCH, ops.INTTOPTR, ops.GEP):
        signed = kind is ops.GEP or op.attrs.get("predicate", "u")[0] == "s"
        op.operands = [
            builder.resize(value, value.type.with_scalar(I32), signed)
            if value.type.scalar is I1
            else value
            for value in operands
        ]
    return None


def _divide(builder: Builder, op: Op, region: Region) -> Value:
    """Long division of the magnitudes. The quotient's bits enter as the dividend's leave."""
    type, bits, signed = op.type, bits_of(op.type), op.kind in (ops.SDIV, ops.SREM)
    signs = [builder.binary(ops.ASHR, v, bits - 1) if signed else zero(type) for v in op.operands]

    def with_sign(value: Value, sign: Value) -> Value:
        return builder.binary(ops.SUB, builder.binary(ops.XOR, value, sign), sign)

    dividend, divisor = map(with_sign, op.operands, signs)
    loop, after = region.add_block([I32, type, type]), region.add_block()
    builder.br(loop, [const(I32, bits), dividend, zero(type)])
    builder.block, (steps, digits, rest) = loop, loop.args
    rest = builder.binary(ops.SHL, rest, 1)
    rest = builder.binary(ops.OR, rest, builder.binary(ops.LSHR, digits, bits - 1))
    fits = builder.icmp("uge", rest, divisor)
    rest = builder.select(fits, builder.binary(ops.SUB, rest, divisor), rest)
    digits = builder.binary(ops.SHL, digits, 1)
    digits = builder.binary(ops.OR, digits, builder.cast(ops.ZEXT, fits, type))
    steps = builder.binary(ops.SUB, steps, 1)
    builder.cond_br(builder.icmp("eq", steps, 0), after, loop, (), [steps, digits, rest])
    builder.block = after
    if op.kind in (ops.SREM, ops.UREM):
        return with_sign(rest, signs[0])
    return with_sign(digits, builder.binary(ops.XOR, signs[0], signs[1]))
