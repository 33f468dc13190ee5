"""Rules for conversions and pointer arithmetic."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import FLOAT_FORMATS, const, int_value, undef
from lanewise.ir.core import Op, Value
from lanewise.ir.types import F32, F64, I64, Type, bits_of
from lanewise.passes.folding.facts import float_of, int_of, is_undef, possible_bits

_EXTENSIONS = (ops.ZEXT, ops.SEXT)
_MODULAR = (ops.ADD, ops.SUB, ops.MUL, ops.AND, ops.OR, ops.XOR)
_ROUNDED_ONCE = (ops.FADD, ops.FSUB, ops.FMUL, ops.FDIV, ops.SQRT)


def _convert_choice(builder: Builder, op: Op) -> Value | None:
    """A choice between two constants is a choice between the converted constants."""
    source = op.operands[0]
    if source.kind is not ops.SELECT or any(x.kind is not ops.CONST for x in source.operands[1:]):
        return None
    condition, *choices = source.operands
    return builder.select(condition, *[builder.cast(op.kind, x, op.type) for x in choices])


def _truncate(builder: Builder, op: Op) -> Value | None:
    source = op.operands[0]
    if source.kind is ops.TRUNC or source.kind in _EXTENSIONS:
        return builder.resize(source.operands[0], op.type, source.kind is ops.SEXT)
    if source.kind in _MODULAR and all(_is_widened(x, op.type) for x in source.operands):
        left, right = (builder.cast(ops.TRUNC, x, op.type) for x in source.operands)
        return builder.binary(source.kind, left, right)
    return undef(op.type) if is_undef(source) else _convert_choice(builder, op)


def _is_widened(value: Value, type: Type) -> bool:
    if value.kind in _EXTENSIONS:
        return value.operands[0].type is type
    return value.kind is ops.CONST


def _extend(builder: Builder, op: Op) -> Value | None:
    source = op.operands[0]
    if source.kind is ops.ZEXT or source.kind is op.kind:
        return builder.cast(source.kind, source.operands[0], op.type)
    if source.kind is ops.TRUNC and source.operands[0].type is op.type:
        kept = bits_of(source.type) - (op.kind is ops.SEXT)
        if not possible_bits(source.operands[0]) >> kept:
            return source.operands[0]
    return _convert_choice(builder, op)


def narrowed_float(value: Value, type: Type) -> Value | None:
    """The same number in a narrower float type, if it is known to fit exactly."""
    if value.kind is ops.FPEXT and value.operands[0].type is type:
        return value.operands[0]
    number = float_of(value)
    if number is None or type.scalar.text not in FLOAT_FORMATS:
        return None
    narrow = const(type, number)
    return narrow if float_of(narrow) == number else None


def _truncate_float(builder: Builder, op: Op) -> Value | None:
    source = op.operands[0]
    if source.kind is ops.FPEXT:
        return narrowed_float(source, op.type)
    # A double has over twice the digits of a float, so rounding twice changes nothing.
    is_double_to_float = source.type.scalar is F64 and op.type.scalar is F32
    if isinstance(source, Op) and source.kind in _ROUNDED_ONCE and is_double_to_float:
        operands = [x for wide in source.operands if (x := narrowed_float(wide, op.type))]
        if len(operands) == len(source.operands):
            return builder.op(source.kind, op.type, operands, flags=source.flags)
    return None


def _int_to_float(builder: Builder, op: Op) -> Value | None:
    """Processors convert signed 32-bit integers best."""
    source = op.operands[0]
    if op.kind is ops.UITOFP and not possible_bits(source) >> bits_of(source.type) - 1:
        return builder.cast(ops.SITOFP, source, op.type)
    if op.kind is ops.SITOFP and source.kind is ops.SEXT and bits_of(source.operands[0].type) >= 32:
        return builder.cast(ops.SITOFP, source.operands[0], op.type)
    return _convert_choice(builder, op)


def _bitcast(builder: Builder, op: Op) -> Value | None:
    source = op.operands[0]
    if source.type is op.type:
        return source
    if source.kind is ops.BITCAST:
        return builder.cast(ops.BITCAST, source.operands[0], op.type)
    return undef(op.type) if is_undef(source) else None


def _address_space_cast(builder: Builder, op: Op) -> Value | None:
    source = op.operands[0]
    if source.kind is ops.ADDRSPACECAST and source.operands[0].type is op.type:
        return source.operands[0]
    return None


def _int_to_pointer(builder: Builder, op: Op) -> Value | None:
    source = op.operands[0]
    if source.kind is ops.PTRTOINT and source.type is I64 and source.operands[0].type is op.type:
        return source.operands[0]
    return None


def _freeze(builder: Builder, op: Op) -> Value | None:
    source = op.operands[0]
    is_fixed = source.kind is ops.FREEZE or int_of(source) is not None
    return source if is_fixed else None


def _gep(builder: Builder, op: Op) -> Value | None:
    base = op.operands[0]
    if len(op.operands) != 2 or base.type is not op.type:
        return None
    step = int_value(op.operands[1])
    if step == 0:
        return base
    if step is None or not isinstance(base, Op) or base.kind is not ops.GEP:
        return None
    start = int_value(base.operands[-1])
    if start is not None and len(base.operands) == 2 and base.attrs == op.attrs:
        operands = base.operands[0], const(op.operands[1].type, start + step)
        if int_value(operands[1]) == start + step:
            return builder.op(ops.GEP, op.type, operands, op.attrs, op.flags & base.flags)
    return None


RULES = {
    ops.TRUNC: _truncate,
    ops.ZEXT: _extend,
    ops.SEXT: _extend,
    ops.FPEXT: _convert_choice,
    ops.FPTRUNC: _truncate_float,
    ops.SITOFP: _int_to_float,
    ops.UITOFP: _int_to_float,
    ops.BITCAST: _bitcast,
    ops.ADDRSPACECAST: _address_space_cast,
    ops.INTTOPTR: _int_to_pointer,
    ops.FREEZE: _freeze,
    ops.GEP: _gep,
}
