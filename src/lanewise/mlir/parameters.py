"""A kernel's parameters as attributes, so that a printed program still knows its source types."""

from __future__ import annotations

from typing import Any

from lanewise.ir.dialects.forms import Invalid
from lanewise.ir.types import POINTERS, Space, StructType
from lanewise.targets import ctype
from lanewise.targets.ctype import (
    Array,
    Atomic,
    CType,
    Field,
    Handle,
    Parameter,
    Pointer,
    Record,
    Scalar,
    Vector,
)

_MALFORMED = "has a malformed 'lanewise.parameter'"


def encode(parameter: Parameter) -> tuple[Any, ...]:
    name, type, type_name, qualifiers = parameter
    return name, _encode(type, set()), type_name, qualifiers


def _encode(type: CType, seen: set[CType]) -> Any:
    """A record behind a pointer has its fields only the first time."""
    match type:
        case ctype.Enum():
            return "enum", type.name, type.base.name
        case Vector():
            return "vector", _encode(type.element, seen), type.count
        case Atomic():
            return "atomic", _encode(type.base, seen)
        case Array():
            return "array", _encode(type.element, seen), type.count or 0
        case Handle():
            *access, name = type.name.split()
            return "handle", name, "".join(access)
        case Pointer():
            is_known = type.pointee in seen
            pointee = ("record", type.pointee.name) if is_known else _encode(type.pointee, seen)
            return "pointer", pointee, type.space, type.qualifiers
        case Record() if type.is_complete:
            seen.add(type)
            fields = tuple((f.name, _encode(f.type, seen), f.offset) for f in type.fields)
            return "record", type.name, type.is_union, type.size, type.alignment, type.ir, fields
        case Record():
            return "record", type.name
    return type.name


def decode(attribute: Any) -> Parameter:
    match attribute:
        case str(name), type, str(type_name), int(qualifiers):
            return Parameter(name, _decode(type), type_name, qualifiers)
    raise Invalid(_MALFORMED)


def _decode(attribute: Any) -> CType:
    match attribute:
        case "void":
            return ctype.VOID
        case str(name) if name in ctype.SCALARS:
            return ctype.SCALARS[name]
        case "enum", str(name), str(base) if base in ctype.SCALARS:
            return ctype.Enum(name, ctype.SCALARS[base])
        case "vector", element, int(count) if (
            isinstance(scalar := _decode(element), Scalar) and count > 0
        ):
            return Vector(scalar, count)
        case "atomic", base if isinstance(scalar := _decode(base), Scalar):
            return Atomic(scalar)
        case "array", element, int(count) if count >= 0:
            return Array(_decode(element), count or None)
        case "handle", str(name), str(access):
            return Handle(name, access)
        case "pointer", pointee, str(space), int(qualifiers) if space in POINTERS:
            return Pointer(_decode(pointee), Space(space), qualifiers)
        case "record", str(name):
            return Record(name, False)
        case (
            "record",
            str(name),
            bool(is_union),
            int(size),
            int(alignment),
            StructType() as ir,
            tuple(fields),
        ):
            record = Record(name, is_union)
            record.size, record.alignment, record.ir, record.is_complete = size, alignment, ir, True
            record.fields = [_field(field) for field in fields]
            return record
    raise Invalid(_MALFORMED)


def _field(attribute: Any) -> Field:
    match attribute:
        case str(name), type, int(offset):
            return Field(name, _decode(type), offset)
    raise Invalid(_MALFORMED)
