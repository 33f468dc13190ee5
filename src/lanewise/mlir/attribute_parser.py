"""Reads attributes into the values of `attributes`."""

from __future__ import annotations

import math
import struct
from math import prod
from typing import Any

from lanewise.ir.constants import FLOAT_FORMATS, Const, const
from lanewise.ir.dialects.types import TensorType
from lanewise.ir.evaluate import from_bits
from lanewise.ir.types import F64, I1, I64, VOID, FloatType, IntType, Type, VectorType
from lanewise.mlir.affine_parser import read_map, read_set
from lanewise.mlir.attributes import UNIT, Dense, DenseArray, Dictionary, Opaque, SymbolRef
from lanewise.mlir.scanner import ATTRIBUTE_NAME, WORD, ParseError, Scanner, token
from lanewise.mlir.spelling import quoted
from lanewise.mlir.type_parser import opaque_body, read_strided, read_type

_NUMERAL = r"-?(?:0x[0-9a-fA-F]{1,4000}+|\d{1,4000}+(?:\.\d*+(?:[eE][-+]?\d++)?)?)"
_NUMBER = token(_NUMERAL)
_ELEMENT = token(f"true|false|{_NUMERAL}")


def read_attribute(s: Scanner) -> Any:
    start = s.pos
    if text := s.take(_NUMBER):
        implied = F64 if "." in text else I64
        type = read_type(s) if s.accept(":") else implied
        value = read_number(text, type, start)
        return value.signed if type is I64 and isinstance(value, Const) else value
    if s.at('"'):
        text = s.string()
        return Opaque(quoted(text), read_type(s)) if s.accept(":") else text
    if s.at("["):
        return tuple(s.enclosed("[]", lambda: read_attribute(s)))
    if s.at("{"):
        return Dictionary(tuple(read_dictionary(s).items()))
    if s.at("@"):
        names = [s.symbol()]
        while s.accept("::"):
            names.append(s.symbol())
        return SymbolRef(names[0], tuple(names[1:]))
    if name := s.take(ATTRIBUTE_NAME):
        if name in s.aliases:
            return s.use_alias(name)
        if "." not in name and not s.at("<"):
            raise ParseError(start, f"undefined attribute alias '{name}'")
        return Opaque(name + opaque_body(s))
    return _keyword(s)


def _keyword(s: Scanner) -> Any:
    start = s.pos
    match word := s.take(WORD):
        case "true" | "false":
            return word == "true"
        case "unit":
            return UNIT
        case "strided":
            return read_strided(s)
        case "affine_map" | "affine_set" | "array":
            s.expect("<")
            value = {"affine_map": read_map, "affine_set": read_set, "array": _array}[word](s)
            s.expect(">")
            return value
        case "dense":
            return read_dense(s)
        case "sparse" | "dense_resource" if s.at("<"):
            text = word + s.balanced()
            return Opaque(text, read_type(s) if s.accept(":") else VOID)
        case "loc" if s.at("("):
            return Opaque(word + s.balanced())
        case "distinct" if s.at("["):
            return Opaque(word + s.balanced() + opaque_body(s))
    s.pos = start
    return read_type(s)


def read_dictionary(s: Scanner) -> dict[str, Any]:
    """dictionary = "{" ((word | string) ("=" attribute)?),* "}" """
    entries: dict[str, Any] = {}

    def entry() -> None:
        start, name = s.pos, s.string() if s.at('"') else s.take(WORD)
        if not name or name[0] == "$":
            raise ParseError(start, "expected attribute name")
        if name in entries:
            raise ParseError(start, f"duplicate key '{name}' in dictionary attribute")
        entries[name] = read_attribute(s) if s.accept("=") else UNIT

    s.enclosed("{}", entry)
    return entries


def read_number(text: str, type: Type, offset: int) -> Const | Opaque:
    """A float stays text if Python's floats cannot hold it."""
    if text in ("true", "false"):
        if type is not I1:
            raise ParseError(offset, "expected i1 type for 'true' or 'false' values")
        return const(I1, text == "true")
    if isinstance(type, IntType):
        if "." in text:
            raise ParseError(offset, "floating point value not valid for specified type")
        value = int(text, 16 if "x" in text else 10)
        if not -(1 << type.bits - 1) <= value <= type.mask:
            raise ParseError(offset, "integer constant out of range for attribute")
        return const(type, value)
    if not isinstance(type, FloatType):
        raise ParseError(offset, f"a number cannot have type '{type}'")
    if "." not in text and not text.startswith("0x"):
        message = "unexpected decimal integer literal for a floating point value"
        raise ParseError(offset, f"{message}; add a trailing dot")
    if "x" in text:
        if int(text, 16) >> type.bits:
            raise ParseError(offset, "hexadecimal float constant out of range for type")
        return _from_bits(type, int(text, 16)) or Opaque(text, type)
    if type.text == "bf16":
        return const(type, _round_to_bfloat(float(text)))
    return const(type, float(text)) if type.text in FLOAT_FORMATS else Opaque(text, type)


def _from_bits(type: Type, bits: int) -> Const | None:
    if type.text == "bf16":
        return const(type, struct.unpack(">f", (bits << 16).to_bytes(4))[0])
    return from_bits(type, bits)


def _round_to_bfloat(value: float) -> float:
    if abs(value) >= math.ldexp(511, 119):
        return math.copysign(math.inf, value)
    exponent = max(math.frexp(value)[1], -125) - 8
    return math.copysign(math.ldexp(round(math.ldexp(value, -exponent)), exponent), value)


def _array(s: Scanner) -> DenseArray:
    type = read_type(s)

    def element() -> Any:
        start = s.pos
        value = read_number(s.take(_ELEMENT) or _missing_element(s), type, start)
        is_integer = isinstance(type, IntType) and type is not I1
        return value.signed if is_integer and isinstance(value, Const) else value

    return DenseArray(type, tuple(s.separated(element)) if s.accept(":") else ())


def _missing_element(s: Scanner) -> str:
    raise s.expected("element literal of primitive type")


def read_dense(s: Scanner, type: Type | None = None) -> Dense | Opaque:
    """dense = "<" (element | nested lists | string)? ">" ":" type; the type may be given."""
    start = s.pos
    if not s.at("<"):
        raise s.expected("'<'")
    text = s.balanced()
    if type is None:
        s.expect(":")
        type = read_type(s)
    ranked = isinstance(type, VectorType) or (isinstance(type, TensorType) and type.is_ranked)
    shape = getattr(type, "shape", ())
    if not ranked or None in shape:
        raise ParseError(start, "elements literal must be a shaped type of static shape")
    end, s.pos = s.pos, start
    values: list[Any] = [None]
    if isinstance(type.scalar, IntType | FloatType):
        values = _elements(s, type.scalar, shape)
    s.pos = end
    if all(isinstance(value, Const) for value in values):
        return Dense(type, tuple(values))
    return Opaque(f"dense{text}", type)


def _elements(s: Scanner, element: IntType | FloatType, shape: tuple[int, ...]) -> list[Any]:
    s.expect("<")
    if s.at('"'):
        return _packed(s, element, prod(shape))
    values: list[Any] = []

    def nested(depth: int) -> None:
        start = s.pos
        if depth == len(shape) or not (depth or s.at("[")):
            values.append(read_number(s.take(_ELEMENT) or _missing_element(s), element, start))
        elif len(s.enclosed("[]", lambda: nested(depth + 1))) != shape[depth]:
            raise ParseError(start, "inferred shape of elements literal does not match type")

    if prod(shape) or not s.at(">"):
        nested(0)
    s.expect(">")
    return values


def _packed(s: Scanner, element: IntType | FloatType, count: int) -> list[Any]:
    """The elements from a string of their little-endian bytes."""
    start, width = s.pos, (element.bits + 7) // 8
    try:
        data = bytes.fromhex(s.string().removeprefix("0x"))
    except ValueError:
        raise ParseError(start, "expected string containing hex digits") from None
    if element is I1 and len(data) == (count + 7) // 8:
        return [const(I1, data[i // 8] >> i % 8) for i in range(count)]
    if len(data) not in (width, width * count):
        raise ParseError(start, "elements hex data size is invalid for provided type")
    chunks = (data[i : i + width] for i in range(0, len(data), width))
    return [_from_bits(element, int.from_bytes(chunk, "little")) for chunk in chunks]
