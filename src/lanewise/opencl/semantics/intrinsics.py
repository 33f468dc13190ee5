"""Clang's `__builtin_` functions. Those that take types or skip operands are in `forms`."""

from __future__ import annotations

import math

from lanewise.ir import ops, types
from lanewise.ir.constants import int_value
from lanewise.ir.core import Block, Value
from lanewise.ir.types import CONSTANT, I64
from lanewise.opencl.semantics import access, calls
from lanewise.opencl.semantics.conversions import PASSING, cast, convert, convert_numbers
from lanewise.opencl.semantics.emitter import Emitter
from lanewise.opencl.semantics.operands import NOTHING, Operand, RValue, number
from lanewise.opencl.semantics.operators import assign
from lanewise.opencl.semantics.typerules import INTEGER_TYPES, is_integer
from lanewise.opencl.vocabulary import BIT_COUNTS, BUILTIN_NAMES
from lanewise.targets.ctype import (
    BOOL,
    DOUBLE,
    FLOAT,
    HALF,
    INT,
    LONG,
    UCHAR,
    UINT,
    ULONG,
    VECTOR_WIDTHS,
    Pointer,
    Scalar,
    Vector,
)

_SPECIAL_VALUES = {
    stem + suffix: (type, math.nan if stem == "nan" else math.inf)
    for stem in ("inf", "huge_val", "nan")
    for suffix, type in (("", DOUBLE), ("f", FLOAT), ("f16", HALF))
}
_BIT_OPERATIONS = {
    "bswap": ops.BSWAP,
    "bitreverse": ops.BITREVERSE,
    "rotateleft": ops.FSHL,
    "rotateright": ops.FSHR,
}
_OVERFLOWS = {"add_overflow": ops.ADD, "sub_overflow": ops.SUB, "mul_overflow": ops.MUL}


def math_function(out: Emitter, name: str) -> tuple[str, Scalar] | None:
    """For a name such as `__builtin_sqrtf`, OpenCL's function and the type that it takes."""
    stem = name.removeprefix("__builtin_")
    for function, type in (stem, DOUBLE), (stem.removesuffix("f"), FLOAT):
        if any(overload.params[:1] == (type,) for overload in calls.builtins_named(out, function)):
            return function, type
    return None


def intrinsic(out: Emitter, name: str, arguments: list[RValue]) -> Operand:
    def take(count: int) -> list[RValue]:
        if len(arguments) != count:
            out.fail(f"'{name}' takes {count} argument(s), but has {len(arguments)}")
        return arguments

    if name not in BUILTIN_NAMES:
        return _math(out, name, arguments)
    stem = name.removeprefix("__builtin_")
    if stem in _SPECIAL_VALUES:
        take(int(stem.startswith("nan")))
        return number(*_SPECIAL_VALUES[stem])
    if stem.rstrip("l") in BIT_COUNTS:
        return _count_bits(out, stem.rstrip("l"), ULONG if stem[-1] == "l" else UINT, *take(1))
    if kind := _BIT_OPERATIONS.get(word := stem.rstrip("0123456789")):
        type = INTEGER_TYPES[int(stem[len(word) :]), False]
        rotates = word.startswith("rotate")
        values = [convert(out, argument, type, PASSING) for argument in take(1 + rotates)]
        if rotates:  # a funnel shift with the same value in both halves
            values.insert(0, values[0])
        return RValue(type, out.op(kind, type.ir, values))
    if stem in _OVERFLOWS:
        return _checked_arithmetic(out, _OVERFLOWS[stem], *take(3))
    if stem in ("memcpy", "memmove", "memset"):
        return _memory(out, stem, *take(3))
    if stem in ("abs", "labs"):
        type = INT if stem == "abs" else LONG
        return RValue(type, out.unary(ops.ABS, convert(out, take(1)[0], type, PASSING)))
    if stem == "nontemporal_load":
        return access.dereference(out, *take(1)).read(out)
    if stem == "nontemporal_store":
        value, address = take(2)
        return assign(out, access.dereference(out, address), value)
    if stem == "shufflevector":
        return _shuffle(out, arguments)
    if stem == "unreachable":
        take(0)
        out.unreachable()
        out.enter(Block())
    if stem in ("unreachable", "prefetch"):
        return NOTHING
    # The rest are hints, whose value is their first argument.
    if not arguments:
        take(1)
    return arguments[0] if stem == "assume_aligned" else cast(out, arguments[0], LONG)


def _math(out: Emitter, name: str, arguments: list[RValue]) -> Operand:
    found = math_function(out, name)
    assert found
    function, type = found
    converted: list[Operand] = [*arguments]
    for index, argument in enumerate(arguments):
        is_exponent = function == "ldexp" and index == 1
        keeps_type = function.startswith(("is", "sign")) and not is_integer(argument.type)
        if isinstance(argument.type, Scalar) and not (is_exponent or keeps_type):
            converted[index] = cast(out, argument, type)
    return calls.call(out, function, None, converted)


def _count_bits(out: Emitter, stem: str, type: Scalar, argument: RValue) -> RValue:
    value = convert(out, argument, type, PASSING)
    kind = ops.CTLZ if stem == "clz" else ops.CTTZ if stem in ("ctz", "ffs") else ops.CTPOP
    count = out.resize(out.unary(kind, value), INT.ir, False)
    if stem == "parity":
        count = out.binary(ops.AND, count, 1)
    elif stem == "ffs":
        position = out.binary(ops.ADD, count, 1)
        count = out.select(out.icmp("ne", value, 0), position, number(INT, 0).value)
    return RValue(INT, count)


def _checked_arithmetic(
    out: Emitter, kind: ops.OpKind, left: RValue, right: RValue, address: RValue
) -> RValue:
    """Store the wrapped result, and say whether it differs from the exact one."""
    target = access.dereference(out, address)
    type = target.type
    if not (is_integer(left.type) and is_integer(right.type) and is_integer(type)):
        out.fail("overflow checks need two integers and a pointer to an integer")
    (a, a_high), (b, b_high) = (_halves(out, side) for side in (left, right))
    low = out.binary(kind, a, b)
    if kind is ops.MUL:
        high = calls.call(out, "mul_hi", None, [RValue(ULONG, a), RValue(ULONG, b)]).read(out).value
        high = out.binary(ops.ADD, high, out.binary(ops.MUL, a, b_high))
        high = out.binary(ops.ADD, high, out.binary(ops.MUL, a_high, b))
    else:
        carry = out.icmp("ult", low, a) if kind is ops.ADD else out.icmp("ult", a, b)
        high = out.binary(kind, out.binary(kind, a_high, b_high), out.cast(ops.ZEXT, carry, I64))
    stored, stored_high = _halves(out, assign(out, target, RValue(ULONG, low)).read(out))
    differs = out.binary(ops.OR, out.icmp("ne", stored, low), out.icmp("ne", stored_high, high))
    return RValue(BOOL, differs)


def _halves(out: Emitter, integer: RValue) -> tuple[Value, Value]:
    """An integer as the low and high halves of 128 bits."""
    assert isinstance(integer.type, Scalar)
    low = convert_numbers(out, integer.value, integer.type, LONG)
    return low, out.binary(ops.ASHR, low, 63) if integer.type.signed else number(LONG, 0).value


def _memory(out: Emitter, stem: str, target: RValue, source: RValue, size: RValue) -> RValue:
    if not isinstance(target.type, Pointer) or target.type.space == CONSTANT:
        out.fail(f"{stem} cannot write through a value of type '{target.type}'")
    if stem == "memset":
        kind, second = ops.MEMSET, cast(out, source, UCHAR).value
    elif isinstance(source.type, Pointer):
        kind, second = ops.MEMCPY if stem == "memcpy" else ops.MEMMOVE, source.value
    else:
        out.fail(f"{stem} cannot read through a value of type '{source.type}'")
    count = convert(out, size, out.size_type, PASSING)
    out.append(kind, types.VOID, (target.value, second, count))
    return target


def _shuffle(out: Emitter, arguments: list[RValue]) -> RValue:
    type = arguments[0].type if len(arguments) - 2 in VECTOR_WIDTHS else None
    if not isinstance(type, Vector) or arguments[1].type is not type:
        out.fail("a shuffle needs two vectors of one type, then 2, 3, 4, 8 or 16 indices")
    mask = [index for part in arguments[2:] if (index := int_value(part.value)) is not None]
    if len(mask) < len(arguments) - 2 or not all(-1 <= i < 2 * type.count for i in mask):
        out.fail("a shuffle's indices must be constants below the number of elements")
    shuffled = out.shuffle(arguments[0].value, arguments[1].value, mask)
    return RValue(Vector(type.element, len(mask)), shuffled)
