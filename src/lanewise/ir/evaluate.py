"""The value of an operation on constants, for the builder, constant expressions and folding."""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Callable, Sequence

from lanewise.ir import ops
from lanewise.ir.constants import (
    FLOAT_FORMATS,
    UNDEF,
    ZERO,
    Address,
    Const,
    address,
    aggregate,
    const,
    undef,
    zero,
)
from lanewise.ir.core import Attrs
from lanewise.ir.ops import OpKind
from lanewise.ir.types import (
    GENERIC,
    I1,
    FloatType,
    IntType,
    PointerType,
    Type,
    VectorType,
    bits_of,
)


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _divide(a: float, b: float) -> float:
    if b:
        return a / b
    return math.copysign(math.inf, a) * math.copysign(1, b) if a and a == a else math.nan


def _rounding(method: Callable[[float], int]) -> Callable[[float], float]:
    return lambda x: math.copysign(method(x), x) if math.isfinite(x) else x


# Each takes the width, then the operands. None means that the result is not defined.
_UNSIGNED: dict[OpKind, Callable[..., int | float | None]] = {
    ops.ADD: lambda n, a, b: a + b,
    ops.SUB: lambda n, a, b: a - b,
    ops.MUL: lambda n, a, b: a * b,
    ops.UDIV: lambda n, a, b: a // b if b else None,
    ops.UREM: lambda n, a, b: a % b if b else None,
    ops.AND: lambda n, a, b: a & b,
    ops.OR: lambda n, a, b: a | b,
    ops.XOR: lambda n, a, b: a ^ b,
    ops.SHL: lambda n, a, b: a << b if b < n else None,
    ops.LSHR: lambda n, a, b: a >> b if b < n else None,
    ops.UMIN: lambda n, a, b: min(a, b),
    ops.UMAX: lambda n, a, b: max(a, b),
    ops.CTLZ: lambda n, a: n - a.bit_length(),
    ops.CTTZ: lambda n, a: (a & -a).bit_length() - 1 if a else n,
    ops.CTPOP: lambda n, a: a.bit_count(),
    ops.FSHL: lambda n, a, b, c: (a << n | b) << c % n >> n,
    ops.FSHR: lambda n, a, b, c: (a << n | b) >> c % n,
    ops.TRUNC: lambda n, a: a,
    ops.ZEXT: lambda n, a: a,
    ops.UITOFP: lambda n, a: a,
}
_SIGNED: dict[OpKind, Callable[..., int | float | None]] = {
    ops.SDIV: lambda n, a, b: _quotient(a, b) if b else None,
    ops.SREM: lambda n, a, b: a - b * _quotient(a, b) if b else None,
    ops.ASHR: lambda n, a, b: a >> b if 0 <= b < n else None,
    ops.SMIN: lambda n, a, b: min(a, b),
    ops.SMAX: lambda n, a, b: max(a, b),
    ops.ABS: lambda n, a: abs(a),
    ops.SEXT: lambda n, a: a,
    ops.SITOFP: lambda n, a: a,
}
# A double holds over twice the digits of the narrower types, so rounding twice is harmless.
_FLOAT: dict[OpKind, Callable[..., int | float | None]] = {
    ops.FADD: operator.add,
    ops.FSUB: operator.sub,
    ops.FMUL: operator.mul,
    ops.FDIV: _divide,
    ops.FNEG: operator.neg,
    ops.FABS: abs,
    ops.COPYSIGN: math.copysign,
    ops.SQRT: lambda a: math.sqrt(a) if a >= 0 else math.nan,
    ops.FLOOR: _rounding(math.floor),
    ops.CEIL: _rounding(math.ceil),
    ops.FTRUNC: _rounding(math.trunc),
    ops.RINT: _rounding(round),
    ops.MINNUM: lambda a, b: a if a < b or b != b else b,
    ops.MAXNUM: lambda a, b: a if a > b or b != b else b,
    ops.FPEXT: float,
    ops.FPTRUNC: float,
}
_RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


def evaluate(kind: OpKind, type: Type, operands: Sequence[Const], attrs: Attrs) -> Const | None:
    """The result, or None if it is undefined or not known until run time."""
    if not operands:
        return None
    if kind.traits & ops.ELEMENTWISE:
        if not isinstance(type, VectorType):
            return _scalar(kind, type, operands, attrs)
        elements = []
        for i in range(type.count):
            parts = [c.element(i) if isinstance(c.type, VectorType) else c for c in operands]
            if (element := _scalar(kind, type.element, parts, attrs)) is None:
                return None
            elements.append(element)
        return aggregate(type, elements)
    first = operands[0]
    if kind is ops.BITCAST:
        return _reinterpret(first, type)
    if kind is ops.EXTRACTVALUE:
        for index in attrs["position"]:
            first = first.element(index)
        return first
    if isinstance(first.type, VectorType):
        elements = [first.element(i) for i in range(first.type.count)]
        return _rearrange(kind, type, elements, operands[1:], attrs)
    return None


def _rearrange(
    kind: OpKind, type: Type, elements: list[Const], rest: Sequence[Const], attrs: Attrs
) -> Const | None:
    if kind is ops.SHUFFLEVECTOR:
        elements += [*map(rest[0].element, range(len(elements))), undef(type.scalar)]
        return aggregate(type, [elements[i] for i in attrs["mask"]])
    if kind in (ops.EXTRACTELEMENT, ops.INSERTELEMENT) and rest[-1].value in range(len(elements)):
        index: int = rest[-1].value
        if kind is ops.EXTRACTELEMENT:
            return elements[index]
        elements[index] = rest[0]
        return aggregate(type, elements)
    return None


def _scalar(kind: OpKind, type: Type, operands: Sequence[Const], attrs: Attrs) -> Const | None:
    values = [operand.value for operand in operands]
    source = operands[0].type
    if kind is ops.SELECT:
        return operands[1 if values[0] == 1 else 2]
    if UNDEF in values:
        return None
    if isinstance(source, PointerType) or isinstance(type, PointerType):
        return _pointer(kind, type, operands, attrs)
    result = None
    if isinstance(source, IntType):
        if kind is ops.ICMP:
            if attrs["predicate"][0] == "s":
                values = [operand.signed for operand in operands]
            result = _RELATIONS[attrs["predicate"][-2:]](*values)
        elif kind in _UNSIGNED:
            result = _UNSIGNED[kind](source.bits, *values)
        elif kind in _SIGNED:
            result = _SIGNED[kind](source.bits, *[operand.signed for operand in operands])
    elif source.text not in FLOAT_FORMATS:
        return None
    elif kind is ops.FCMP:
        result = _compare_floats(attrs["predicate"], *values)
    elif kind in _FLOAT:
        result = _FLOAT[kind](*values)
    elif kind in (ops.FPTOSI, ops.FPTOUI) and math.isfinite(values[0]):
        low = -(1 << bits_of(type) - 1) if kind is ops.FPTOSI else 0
        if low <= int(values[0]) < low + (1 << bits_of(type)):
            result = int(values[0])
    if result is None or (isinstance(type, FloatType) and type.text not in FLOAT_FORMATS):
        return None
    return const(type, result)


def _compare_floats(predicate: str, a: float, b: float) -> bool:
    if predicate in ("true", "false"):
        return predicate == "true"
    if a != a or b != b:
        return predicate[0] == "u"
    if predicate in ("ord", "uno"):
        return predicate == "ord"
    return bool(_RELATIONS[predicate[1:]](a, b))


def _pointer(kind: OpKind, type: Type, operands: Sequence[Const], attrs: Attrs) -> Const | None:
    value = operands[0].value
    if kind is ops.ADDRSPACECAST and value is ZERO:
        return zero(type)
    if kind is ops.ADDRSPACECAST and isinstance(type, PointerType) and type.space == GENERIC:
        return address(type, *value) if isinstance(value, Address) else None
    if kind is ops.ICMP and attrs["predicate"] in ("eq", "ne"):
        other = operands[1].value
        if value is ZERO or other is ZERO:
            return const(I1, (value is other) == (attrs["predicate"] == "eq"))
    return None


def to_bits(constant: Const) -> int | None:
    """The bit pattern of a number or a vector of numbers, if it is fixed."""
    type, value = constant.type, constant.value
    if isinstance(value, int):
        return value
    if isinstance(value, float) and type.text in FLOAT_FORMATS:
        return int.from_bytes(struct.pack(FLOAT_FORMATS[type.text], value), "little")
    if isinstance(type, VectorType) and value is not UNDEF:
        bits = 0
        for element in reversed(value):
            if (part := to_bits(element)) is None:
                return None
            bits = bits << bits_of(type) | part
        return bits
    return None


def from_bits(type: Type, bits: int) -> Const | None:
    """The constant with that pattern; None for a NaN that a Python float would not keep."""
    if isinstance(type, IntType):
        return const(type, bits)
    if isinstance(type, FloatType) and type.text in FLOAT_FORMATS:
        bits &= (1 << type.bits) - 1
        data = bits.to_bytes(type.bits // 8, "little")
        number = const(type, struct.unpack(FLOAT_FORMATS[type.text], data)[0])
        return number if to_bits(number) == bits else None
    if isinstance(type, VectorType) and isinstance(type.element, IntType | FloatType):
        parts = [from_bits(type.element, bits >> i * bits_of(type)) for i in range(type.count)]
        elements = [part for part in parts if part is not None]
        return aggregate(type, elements) if len(elements) == type.count else None
    return None


def _reinterpret(constant: Const, type: Type) -> Const | None:
    bits = to_bits(constant)
    return None if bits is None else from_bits(type, bits)
