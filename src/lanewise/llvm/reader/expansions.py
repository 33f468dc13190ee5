"""The intrinsics that have neither an operation nor a built-in, as short runs of operations."""

from __future__ import annotations

from functools import partial, reduce

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import aggregate, const, int_value, undef
from lanewise.ir.core import Op, Value
from lanewise.ir.layout import power_of_two_above
from lanewise.ir.ops import OpKind
from lanewise.ir.types import F16, I1, I8, I32, I64, IntType, Type, VectorType, bits_of, member
from lanewise.llvm.reader.builtins import Translate, call_builtin
from lanewise.targets.ctype import VECTOR_WIDTHS

_FRACTION_BITS = {16: 10, 32: 23, 64: 52}


def _pair(b: Builder, type: Type, first: Value, second: Value) -> Value:
    return b.insert_value(b.insert_value(undef(type), first, 0), second, 1)


def _integers_like(type: Type, bits: int) -> Type:
    return type.with_scalar(IntType(bits))


def _with_overflow(kind: OpKind, signed: bool, b: Builder, call: Op) -> Value:
    x, y = call.operands
    result = b.binary(kind, x, y)
    if kind is ops.MUL:
        sign = b.binary(ops.ASHR, result, bits_of(x.type) - 1) if signed else 0
        overflow = b.icmp("ne", _high_product(b, x, y, signed), sign)
    elif signed:
        other = b.binary(ops.XOR, y, result if kind is ops.ADD else x)
        overflow = b.icmp("slt", b.binary(ops.AND, b.binary(ops.XOR, x, result), other), 0)
    else:
        overflow = b.icmp("ult", result, x) if kind is ops.ADD else b.icmp("ult", x, y)
    return _pair(b, call.type, result, overflow)


def _high_product(b: Builder, x: Value, y: Value, signed: bool) -> Value:
    bits = bits_of(x.type)
    if x.type.scalar is I64:
        return call_builtin(b, "mul_hi", [x, y], signed=signed)
    wide = _integers_like(x.type, 2 * bits)
    product = b.binary(ops.MUL, b.resize(x, wide, signed), b.resize(y, wide, signed))
    return b.cast(ops.TRUNC, b.binary(ops.LSHR, product, bits), x.type)


def _fixed_product(signed: bool, b: Builder, call: Op) -> Value:
    x, y, scale = call.operands
    point = int_value(scale) or 0
    low, high = b.binary(ops.MUL, x, y), _high_product(b, x, y, signed)
    if point == bits_of(x.type):
        return high
    return b.op(ops.FSHR, x.type, [high, low, const(x.type, point)])


def _saturating_shift(signed: bool, b: Builder, call: Op) -> Value:
    x, count = call.operands
    shifted = b.binary(ops.SHL, x, count)
    intact = b.icmp("eq", b.binary(ops.ASHR if signed else ops.LSHR, shifted, count), x)
    limit: Value = const(x.type, -1)
    if signed:
        top = bits_of(x.type) - 1
        limit = b.binary(ops.XOR, b.binary(ops.ASHR, x, top), (1 << top) - 1)
    return b.select(intact, shifted, limit)


def _saturating_conversion(signed: bool, b: Builder, call: Op) -> Value:
    """The bounds are powers of two, so a float holds them exactly or as an infinity."""
    x, type = call.operands[0], call.type
    end = 1 << bits_of(type) - signed
    least = -end if signed else 0
    result = b.cast(ops.FPTOSI if signed else ops.FPTOUI, x, type)
    result = b.select(b.fcmp("ole", x, least), const(type, least), result)
    result = b.select(b.fcmp("oge", x, end), const(type, end - 1), result)
    return b.select(b.fcmp("uno", x, x), const(type, 0), result)


def _three_way(sign: str, b: Builder, call: Op) -> Value:
    above = b.cast(ops.ZEXT, b.icmp(f"{sign}gt", *call.operands), call.type)
    return b.select(b.icmp(f"{sign}lt", *call.operands), const(call.type, -1), above)


def is_in_classes(b: Builder, x: Value, classes: int) -> Value:
    """`classes` has the bits of `llvm.is.fpclass`. Each class is a range of magnitudes."""
    width = bits_of(x.type)
    normal = 1 << _FRACTION_BITS[width]
    end = 1 << width - 1
    infinity = end - normal
    quiet = infinity + normal // 2
    ranges = (  # the bit for negative numbers, that for positive ones, and the magnitudes
        (5, 6, 0, 1),
        (4, 7, 1, normal),
        (3, 8, normal, infinity),
        (2, 9, infinity, infinity + 1),
        (0, 0, infinity + 1, quiet),
        (1, 1, quiet, end),
    )
    bits = b.cast(ops.BITCAST, x, _integers_like(x.type, width))
    magnitude = b.binary(ops.AND, bits, end - 1)
    tests: list[Value] = []
    for negative_bit, positive_bit, start, stop in ranges:
        negative, positive = classes >> negative_bit & 1, classes >> positive_bit & 1
        if negative or positive:
            tested = magnitude if negative and positive else bits
            distance = b.binary(ops.SUB, tested, start if positive else start + end)
            tests.append(b.icmp("ult", distance, stop - start))
    return reduce(partial(b.binary, ops.OR), tests or [const(x.type.with_scalar(I1), 0)])


def _ordered_zeros(number: OpKind, ordered: OpKind, b: Builder, call: Op) -> Value:
    """The other operand for a NaN, as `number` gives; -0 below +0, as `ordered` has it."""
    x, y = call.operands
    return b.select(b.fcmp("uno", x, y), b.binary(number, x, y), b.binary(ordered, x, y))


def _with_int(function: str, b: Builder, call: Op) -> Value:
    x, number = call.operands
    if bits_of(number.type) > 32:
        number = b.binary(ops.SMIN, b.binary(ops.SMAX, number, -(1 << 30)), 1 << 30)
    number = b.resize(number, number.type.with_scalar(I32), signed=True)
    if isinstance(x.type, VectorType) and number.type is I32:
        number = b.splat(number, x.type.count)
    return call_builtin(b, function, [x, number], call.flags)


def _second_result(b: Builder, function: str, x: Value, type: Type) -> tuple[Value, Value]:
    """Both results of a built-in that stores one of them."""
    if isinstance(type, VectorType) and type.count not in VECTOR_WIDTHS:
        lanes = range(type.count)
        parts = [_second_result(b, function, b.extract(x, lane), type.element) for lane in lanes]
        assert isinstance(x.type, VectorType)
        return b.pack(x.type, [part[0] for part in parts]), b.pack(type, [p[1] for p in parts])
    alignment = power_of_two_above(bits_of(type) // 8 * getattr(type, "count", 1))
    slot = b.alloca(type, alignment)
    return call_builtin(b, function, [x, slot]), b.load(type, slot, alignment)


def _frexp(b: Builder, call: Op) -> Value:
    x = call.operands[0]
    fraction, exponent = _second_result(b, "frexp", x, x.type.with_scalar(I32))
    return _pair(b, call.type, fraction, b.resize(exponent, member(call.type, 1), signed=True))


def _modf(b: Builder, call: Op) -> Value:
    x = call.operands[0]
    return _pair(b, call.type, *_second_result(b, "modf", x, x.type))


def _sine_and_cosine(suffix: str, b: Builder, call: Op) -> Value:
    sine, cosine = (call_builtin(b, f + suffix, call.operands, call.flags) for f in ("sin", "cos"))
    return _pair(b, call.type, sine, cosine)


def _to_integer(function: str, b: Builder, call: Op) -> Value:
    return b.cast(ops.FPTOSI, call_builtin(b, function, call.operands), call.type)


def _mask_pointer(b: Builder, call: Op) -> Value:
    """Stepping back keeps the pointer's origin, which a cast from an integer would lose."""
    pointer, mask = call.operands
    excess = b.binary(ops.AND, b.cast(ops.PTRTOINT, pointer, mask.type), b.invert(mask))
    return b.gep(I8, pointer, [b.binary(ops.SUB, const(mask.type, 0), excess)])


def _lanes(vector: Value) -> range:
    assert isinstance(vector.type, VectorType)
    return range(vector.type.count)


def _extract_vector(b: Builder, call: Op) -> Value:
    start = int_value(call.operands[1]) or 0
    return b.shuffle(call.operands[0], None, [start + lane for lane in _lanes(call)])


def _insert_vector(b: Builder, call: Op) -> Value:
    whole, part, start = call.operands
    for lane in _lanes(part):
        whole = b.insert(whole, b.extract(part, lane), (int_value(start) or 0) + lane)
    return whole


def _from_half_bits(b: Builder, call: Op) -> Value:
    return b.cast(ops.FPEXT, b.cast(ops.BITCAST, call.operands[0], F16), call.type)


def _to_half_bits(b: Builder, call: Op) -> Value:
    return b.cast(ops.BITCAST, b.cast(ops.FPTRUNC, call.operands[0], F16), call.type)


EXPANSIONS: dict[str, Translate] = {
    "sadd.with.overflow": partial(_with_overflow, ops.ADD, True),
    "uadd.with.overflow": partial(_with_overflow, ops.ADD, False),
    "ssub.with.overflow": partial(_with_overflow, ops.SUB, True),
    "usub.with.overflow": partial(_with_overflow, ops.SUB, False),
    "smul.with.overflow": partial(_with_overflow, ops.MUL, True),
    "umul.with.overflow": partial(_with_overflow, ops.MUL, False),
    "smul.fix": partial(_fixed_product, True),
    "umul.fix": partial(_fixed_product, False),
    "sshl.sat": partial(_saturating_shift, True),
    "ushl.sat": partial(_saturating_shift, False),
    "fptosi.sat": partial(_saturating_conversion, True),
    "fptoui.sat": partial(_saturating_conversion, False),
    "scmp": partial(_three_way, "s"),
    "ucmp": partial(_three_way, "u"),
    "is.fpclass": lambda b, call: is_in_classes(
        b, call.operands[0], int_value(call.operands[1]) or 0
    ),
    "minimumnum": partial(_ordered_zeros, ops.MINNUM, ops.MINIMUM),
    "maximumnum": partial(_ordered_zeros, ops.MAXNUM, ops.MAXIMUM),
    "canonicalize": lambda b, call: b.binary(ops.FMUL, call.operands[0], 1),
    "powi": partial(_with_int, "pown"),
    "ldexp": partial(_with_int, "ldexp"),
    "frexp": _frexp,
    "modf": _modf,
    "sincos": partial(_sine_and_cosine, ""),
    "sincospi": partial(_sine_and_cosine, "pi"),
    "lround": partial(_to_integer, "round"),
    "llround": partial(_to_integer, "round"),
    "lrint": partial(_to_integer, "rint"),
    "llrint": partial(_to_integer, "rint"),
    "convert.from.fp16": _from_half_bits,
    "convert.to.fp16": _to_half_bits,
    "ptrmask": _mask_pointer,
    "vector.reverse": lambda b, call: b.shuffle(call.operands[0], None, _lanes(call)[::-1]),
    "vector.extract": _extract_vector,
    "vector.insert": _insert_vector,
    "stepvector": lambda b, call: aggregate(
        call.type, [const(call.type.scalar, lane) for lane in _lanes(call)]
    ),
}
