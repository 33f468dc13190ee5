"""Numbers, characters, strings and vector literals."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from lanewise.ir.constants import aggregate, const, round_to
from lanewise.ir.core import Value
from lanewise.ir.types import CONSTANT, F16, F32, I8, FloatType, VectorType
from lanewise.opencl.semantics.conversions import INITIALIZING, convert
from lanewise.opencl.semantics.emitter import Emitter
from lanewise.opencl.semantics.operands import Literal, RValue, String
from lanewise.targets.ctype import (
    CHAR,
    DOUBLE,
    FLOAT,
    HALF,
    INT,
    LONG,
    UINT,
    ULONG,
    Array,
    Vector,
)

_INTEGER = r"(0x[0-9a-f]+|0b[01]+|[0-9]+)(u?l{0,2}|l{1,2}u)"
_DECIMAL = r"(?:[0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=e))(?:e[-+]?[0-9]+)?"
_HEXADECIMAL = r"0x(?:[0-9a-f]+(?:\.[0-9a-f]*)?|\.[0-9a-f]+)p[-+]?[0-9]+"
_FLOAT_SUFFIX = r"(f16|[fhl]?)"
_MAX_LENGTH = 4000


def numeric(out: Emitter, spelling: str) -> Literal:
    text = spelling.lower()
    if len(text) > _MAX_LENGTH:
        out.fail(f"numeric constant is longer than {_MAX_LENGTH} characters")
    if text.isascii() and text.isdigit():
        return _integer(out, text, "")
    if match := re.fullmatch(_INTEGER, text):
        return _integer(out, *match.groups())
    if match := re.fullmatch(f"({_HEXADECIMAL if 'x' in text else _DECIMAL}){_FLOAT_SUFFIX}", text):
        return _floating(out, *match.groups())
    out.fail(f"invalid numeric constant '{spelling}'")


def _integer(out: Emitter, digits: str, suffix: str) -> Literal:
    is_octal = digits[0] == "0" and digits.isdigit()
    if is_octal and max(digits) > "7":
        out.fail(f"invalid digit '{max(digits)}' in octal constant")
    value = int(digits, 8 if is_octal else 0)
    if value >> 64:
        out.fail("integer literal is too large to be represented in any integer type")
    for type in (LONG, ULONG) if "l" in suffix else (INT, UINT, LONG, ULONG):
        allowed = "u" not in suffix if type.signed else "u" in suffix or digits[0] == "0"
        if allowed and value.bit_length() <= type.bits - type.signed:
            return Literal(type, const(type.ir, value))
    message = "integer literal is too large for a signed integer type, interpreting as unsigned"
    out.warn(message, "implicitly-unsigned-literal")
    return Literal(ULONG, const(ULONG.ir, value))


def _floating(out: Emitter, digits: str, suffix: str) -> Literal:
    if suffix in ("h", "f16"):
        type = HALF
    elif suffix == "f" or out.settings.single_precision_constant:
        type = FLOAT
    else:
        type = DOUBLE if "cl_khr_fp64" in out.features else FLOAT
    try:
        value = float.fromhex(digits) if "x" in digits else float(digits)
    except OverflowError:
        value = math.inf
    if type is not DOUBLE:
        value = _break_false_tie(value, digits, F32 if type is FLOAT else F16)
    constant = const(type.ir, value)
    if constant.value == math.inf:
        out.warn(f"floating-point constant is too large for type '{type}'", "literal-range")
    return Literal(type, constant)


def _break_false_tie(value: float, digits: str, type: FloatType) -> float:
    """Move a double off the midpoint of two narrower values, if only rounding put it there."""
    below, above = math.nextafter(value, 0), math.nextafter(value, math.inf)
    if round_to(type, below) == round_to(type, above):
        return value
    from fractions import Fraction

    if "x" in digits:
        mantissa, exponent = digits[2:].split("p")
        whole, _, fraction = mantissa.partition(".")
        exact = int(whole + fraction, 16) * Fraction(2) ** (int(exponent) - 4 * len(fraction))
    else:
        exact = Fraction(digits)
    return value if exact == value else below if exact < value else above


def character(out: Emitter, data: bytes) -> Literal:
    if not data:
        out.fail("empty character constant")
    if len(data) > 1:
        out.warn("multi-character character constant", "multichar")
    return Literal(INT, const(INT.ir, int.from_bytes(data, "big", signed=len(data) == 1)))


def string(out: Emitter, data: bytes) -> String:
    type = Array(CHAR, len(data) + 1)
    content = aggregate(type.ir, [const(I8, byte) for byte in (*data, 0)])
    literal = String(type, 0, out.table(content, 1, "string literal").address, CONSTANT, 1)
    literal.known = content
    return literal


def vector(out: Emitter, type: Vector, parts: Sequence[RValue], padded: bool = False) -> RValue:
    """A vector of scalars and shorter vectors; if `padded`, zeros follow them."""
    elements: list[Value] = []
    for part in parts:
        if not isinstance(part.type, Vector):
            elements.append(convert(out, part, type.element, INITIALIZING))
        elif part.type.element is type.element:
            elements += [out.extract(part.value, i) for i in range(part.type.count)]
        else:
            out.fail(f"cannot make part of '{type}' from a value of type '{part.type}'")
    if padded:
        elements += [const(type.element.ir, 0)] * (type.count - len(elements))
    if len(elements) != type.count:
        amount = "few" if len(elements) < type.count else "many"
        counts = f"expected {type.count}, have {len(elements)}"
        out.fail(f"too {amount} elements in vector initialization ({counts})")
    assert isinstance(type.ir, VectorType)
    return RValue(type, out.pack(type.ir, elements))
