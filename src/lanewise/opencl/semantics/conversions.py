"""Conversions between types: as if by assignment, by a cast, and to a condition."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.constants import ZERO, Const, int_value, zero
from lanewise.ir.core import Value
from lanewise.ir.types import I32, Type
from lanewise.opencl.semantics.emitter import Emitter
from lanewise.opencl.semantics.operands import NOTHING, Literal, Operand, RValue, Sampler, Truth
from lanewise.opencl.semantics.typerules import compatible, encloses, is_integer
from lanewise.targets.ctype import (
    BOOL,
    CONST,
    EVENT,
    SAMPLER,
    VOID,
    VOLATILE,
    CType,
    Pointer,
    Scalar,
    Vector,
)

ASSIGNING = "assigning to '{to}' from '{source}'"
INITIALIZING = "initializing '{to}' with an expression of type '{source}'"
PASSING = "passing '{source}' to parameter of type '{to}'"
RETURNING = "returning '{source}' from a function with result type '{to}'"


def convert_numbers(out: Emitter, value: Value, source: Scalar, to: Scalar) -> Value:
    """Convert a number, or each number in a vector."""
    if source.ir is to.ir:
        return value
    if value.kind is not ops.CONST:
        return _convert_numbers(out, value, source, to)
    if known := out.converted.get((value, source, to)):
        return known
    converted = _convert_numbers(out, value, source, to)
    if isinstance(converted, Const):
        out.converted[value, source, to] = converted
    return converted


def _convert_numbers(out: Emitter, value: Value, source: Scalar, to: Scalar) -> Value:
    if to is BOOL:
        return nonzero(out, value, source)
    type: Type = value.type.with_scalar(to.ir)
    if source.is_float:
        if to.is_float:
            kind = ops.FPEXT if to.bits > source.bits else ops.FPTRUNC
        else:
            kind = ops.FPTOSI if to.signed else ops.FPTOUI
    elif to.is_float:
        kind = ops.SITOFP if source.signed else ops.UITOFP
    elif to.bits < source.bits:
        kind = ops.TRUNC
    else:
        kind = ops.SEXT if source.signed else ops.ZEXT
    return out.op(kind, type, (value,))


def nonzero(out: Emitter, value: Value, element: Scalar) -> Value:
    if element.is_float:
        return out.fcmp("une", value, 0.0, out.float_flags)
    return out.icmp("ne", value, 0)


def condition(out: Emitter, operand: Operand) -> Value:
    """Whether a scalar is not zero, as a bit."""
    if isinstance(operand, Truth):
        return operand.bit
    read = operand.read(out)
    type = read.type
    if isinstance(type, Scalar):
        return read.value if type is BOOL else nonzero(out, read.value, type)
    if isinstance(type, Pointer):
        return out.icmp("ne", read.value, zero(type.ir))
    out.fail(f"a condition needs a scalar type, not '{type}'")


def splat(out: Emitter, value: Value, source: Scalar, to: Vector) -> Value:
    return out.splat(convert_numbers(out, value, source, to.element), to.count)


def is_null(operand: RValue) -> bool:
    """Whether this is a null pointer constant: 0, or that cast to `void *`."""
    value, type = operand.value, operand.type
    if not isinstance(value, Const):
        return False
    if isinstance(type, Pointer):
        return value.value is ZERO and type.pointee is VOID
    return value.value == 0 and is_integer(type)


def convert(out: Emitter, operand: Operand, to: CType, action: str) -> Value:
    """Convert as assignment does. `action` describes the construct, for messages."""
    if to is BOOL and isinstance(operand, Truth):
        return operand.bit
    read = operand.read(out)
    source = read.type
    if source is to:
        return read.value
    if isinstance(source, Scalar) and isinstance(to, Scalar):
        value = convert_numbers(out, read.value, source, to)
        if isinstance(read, Literal) and not to.is_float:
            _check_literal(out, read, value, to)
        return value
    if isinstance(to, Pointer):
        if is_null(read):
            return zero(to.ir)
        if isinstance(source, Pointer):
            _check_pointers(out, source, to, action)
            return out.cast(ops.ADDRSPACECAST, read.value, to.ir)
        if is_integer(source):
            what = action.format(source=source, to=to)
            out.refuse(f"incompatible integer to pointer conversion {what}", "int-conversion")
    elif isinstance(source, Pointer) and is_integer(to) and to is not BOOL:
        what = action.format(source=source, to=to)
        out.refuse(f"incompatible pointer to integer conversion {what}", "int-conversion")
    converted = _change_class(out, read, to)
    if converted is None:
        out.fail(f"incompatible types {action.format(source=source, to=to)}")
    return converted


def _check_literal(out: Emitter, literal: Literal, value: Value, to: Scalar) -> None:
    assert isinstance(literal.value, Const)
    is_signed = is_integer(literal.type) and literal.type.signed
    before, after = literal.value.signed if is_signed else literal.value.value, int_value(value)
    if after is not None and to is not BOOL and before not in (after, after % (1 << to.bits)):
        name = "literal-conversion" if isinstance(before, float) else "constant-conversion"
        message = f"implicit conversion from '{literal.type}' to '{to}' changes value"
        out.warn(f"{message} from {before} to {after}", name)


def _check_pointers(out: Emitter, source: Pointer, to: Pointer, action: str) -> None:
    problem = None
    if not encloses(to.space, source.space):
        what = action.format(source=source, to=to)
        out.fail(f"{what} changes address space of pointer from '{source.space}' to '{to.space}'")
    old, new = source.pointee, to.pointee
    if not (old is new or old is VOID or new is VOID or compatible(old, new)):
        if isinstance(old, Pointer) and isinstance(new, Pointer) and old.space != new.space:
            what = action.format(source=source, to=to)
            spaces = f"from '{old.space}' to '{new.space}'"
            out.fail(f"{what} changes address space of nested pointer {spaces}")
        if is_integer(old) and old.ir is new.ir and is_integer(new):
            problem = "converts between pointers to integers of different sign", "pointer-sign"
        else:
            problem = "converts between incompatible pointer types", "incompatible-pointer-types"
    elif source.qualifiers & ~to.qualifiers & (CONST | VOLATILE):
        problem = "discards qualifiers", "incompatible-pointer-types-discards-qualifiers"
    if problem:
        out.warn(f"{action.format(source=source, to=to)} {problem[0]}", problem[1])


def _change_class(out: Emitter, read: RValue, to: CType) -> Value | None:
    """The conversions between scalars, vectors, pointers and handles; None if there is none."""
    source, value = read.type, read.value
    if isinstance(source, Pointer):
        if to is BOOL:
            return condition(out, read)
        if is_integer(to):
            bits = out.cast(ops.PTRTOINT, value, out.size_type.ir)
            return convert_numbers(out, bits, out.size_type, to)
    elif isinstance(source, Scalar) and isinstance(to, Vector):
        if source is BOOL:  # true has all its bits set in a vector
            value, source = out.resize(value, out.size_type.ir, True), out.difference_type
        return splat(out, value, source, to)
    elif is_integer(source):
        if isinstance(to, Pointer):
            bits = convert_numbers(out, value, source, out.size_type)
            return out.cast(ops.INTTOPTR, bits, to.ir)
        if to is SAMPLER and isinstance(value, Const):
            return Sampler(out.resize(value, I32, False)).read(out).value
    return zero(to.ir) if to is EVENT and is_null(read) else None


def cast(out: Emitter, operand: Operand, to: CType) -> RValue:
    if to is VOID:
        return NOTHING
    read = operand.read(out)
    source = read.type
    if source is to:
        return RValue(to, read.value)
    if isinstance(source, Scalar) and isinstance(to, Scalar):
        return RValue(to, convert_numbers(out, read.value, source, to))
    if isinstance(to, Pointer):
        if is_null(read):
            return RValue(to, zero(to.ir))
        if isinstance(source, Pointer):
            if not (encloses(to.space, source.space) or encloses(source.space, to.space)):
                spaces = f"from '{source.space}' to '{to.space}'"
                out.fail(f"casting '{source}' to '{to}' changes address space of pointer {spaces}")
            return RValue(to, out.cast(ops.ADDRSPACECAST, read.value, to.ir))
    converted = _change_class(out, read, to)
    if converted is None:
        between_vectors = isinstance(source, Vector) and isinstance(to, Vector)
        hint = f"; use convert_{to} or as_{to}" if between_vectors else ""
        out.fail(f"invalid conversion from '{source}' to '{to}'{hint}")
    return RValue(to, converted)


def reinterpret(out: Emitter, operand: Operand, to: CType) -> RValue:
    """`as_T`. Vectors of three elements count as four."""
    read = operand.read(out)
    source, value = read.type, read.value
    for type in source, to:
        if not isinstance(type, Scalar | Vector | Pointer) or type is BOOL:
            out.fail(f"cannot reinterpret '{source}' as '{to}'")
    if out.layout.size(source.ir) != out.layout.size(to.ir):
        out.fail(f"invalid reinterpretation: sizes of '{to}' and '{source}' must match")
    if isinstance(source, Pointer):
        value = out.cast(ops.PTRTOINT, value, out.size_type.ir)
    if isinstance(to, Pointer):
        value = out.cast(ops.BITCAST, value, out.size_type.ir)
        return RValue(to, out.cast(ops.INTTOPTR, value, to.ir))
    from_three = isinstance(source, Vector) and source.count == 3
    if isinstance(to, Vector) and to.count == 3:
        if not from_three:
            value = out.cast(ops.BITCAST, value, Vector(to.element, 4).ir)
            return RValue(to, out.shuffle(value, None, (0, 1, 2)))
    elif from_three:
        value = out.shuffle(value, zero(value.type), (0, 1, 2, 3))
    return RValue(to, out.cast(ops.BITCAST, value, to.ir))
