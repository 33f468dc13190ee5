"""Structs, unions and enums: their declarations and their layout."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.ir import types
from lanewise.ir.constants import const
from lanewise.ir.layout import Layout, align_up
from lanewise.ir.types import ArrayType, IntType, StructType, Type, VectorType
from lanewise.opencl.parsing.attributes import alignment_in, attributes, pragma
from lanewise.opencl.parsing.declarators import Declarator, declarator
from lanewise.opencl.parsing.folding import integer_constant
from lanewise.opencl.parsing.parser import Parser
from lanewise.opencl.parsing.specifiers import specifiers
from lanewise.opencl.semantics.emitter import Emitter
from lanewise.opencl.semantics.operands import Literal
from lanewise.opencl.semantics.scopes import Attributes, Signature
from lanewise.opencl.semantics.typerules import (
    INTEGER_TYPES,
    Qualified,
    alignment_of,
    innermost,
    is_complete,
    size_of,
)
from lanewise.opencl.tokens import PRAGMA, STRING, Token
from lanewise.opencl.vocabulary import MAX_OBJECT_BYTES, MAX_TYPE_DEPTH
from lanewise.targets.ctype import (
    INT,
    INTEGERS,
    UINT,
    Array,
    CType,
    Enum,
    Field,
    Handle,
    Record,
    Scalar,
    in_memory,
)


def tagged_type(p: Parser, in_typedef: bool) -> CType:
    """("struct" | "union" | "enum") attributes name? (":" type)? ("{" ... "}" attributes)?"""
    keyword = p.take().text
    found = attributes(p, {})
    tag = p.take() if p.at_name() else None
    fixed = _underlying_type(p) if keyword == "enum" else None
    defines = p.texts[p.at] == "{"
    if tag is None and not defines:
        p.expected(f"a name or '{{' after '{keyword}'")
    type = _find_tag(p, keyword, tag, defines or p.texts[p.at] == ";") if tag else None
    if keyword == "enum":
        if not defines:
            return type or Enum(tag.text if tag else "", fixed or UINT)
        if type:
            p.out.fail(f"redefinition of 'enum {type}'")
        type = _enum(p, tag.text if tag else "enum", found, fixed)
    elif type is None:
        type = Record(tag.text if tag else "", keyword == "union")
    if tag and p.names.get(f"tag {tag.text}") != Qualified(type):
        p.scopes.bind(f"tag {tag.text}", Qualified(type), tag)
    if defines and isinstance(type, Record):
        members = _members(p)
        attributes(p, found)
        if type.is_complete:
            p.out.fail(f"redefinition of '{keyword} {type}'", tag)
        if tag is None:
            type.name = p.texts[p.at] if in_typedef and p.at_name() else "anonymous"
        _complete(p.out, type, members, found, p.packs[-1])
    return type


def _find_tag(p: Parser, keyword: str, tag: Token, only_here: bool) -> CType | None:
    key = f"tag {tag.text}"
    entity = p.names.get(key)
    if not isinstance(entity, Qualified) or (only_here and not p.scopes.declared_here(key)):
        return None
    type = entity.type
    if keyword != (type.keyword if isinstance(type, Record) else "enum"):
        p.out.fail(f"use of '{tag.text}' with a tag type that does not match its declaration")
    return type


def _underlying_type(p: Parser) -> Scalar | None:
    if p.texts[p.at] != ":" or not p.starts_type(p.at + 1):
        return None
    p.at += 1
    p.descend()
    type = specifiers(p).base.type
    p.depth -= 1
    if not isinstance(type, Scalar) or type not in INTEGERS:
        p.out.fail(f"the underlying type of an enum must be an integer type, not '{type}'")
    return type


def _enum(p: Parser, name: str, found: Attributes, fixed: Scalar | None) -> Enum:
    """ "{" name ("=" constant-expression)? ("," ...)* ","? "}" attributes"""
    p.at += 1
    values = [-1]
    while True:
        token = p.name()
        attributes(p, {})
        value = integer_constant(p) if p.accept("=") else values[-1] + 1
        type = INT if -(1 << 31) <= value < 1 << 31 else _holding(p.out, value, value, 32)
        type = fixed or type
        p.declare(token, Literal(type, const(type.ir, value)))
        values.append(value)
        if not p.accept(",") or p.texts[p.at] == "}":
            break
    p.expect("}")
    least_bits = 8 if "packed" in attributes(p, found) else 32
    return Enum(name, fixed or _holding(p.out, min(values[1:]), max(values[1:]), least_bits))


def _holding(out: Emitter, low: int, high: int, least_bits: int) -> Scalar:
    signed = low < 0
    for bits in 8, 16, 32, 64:
        if bits >= least_bits and max(high, ~low) < 1 << (bits - signed):
            return INTEGER_TYPES[bits, signed]
    out.fail("enumeration values exceed the range of the largest integer")


def static_assertion(p: Parser) -> None:
    """ "_Static_assert" "(" constant-expression ("," string+)? ")" ";" """
    start = p.take()
    p.expect("(")
    holds, message = integer_constant(p), ""
    if p.accept(","):
        while p.token.kind == STRING:
            message += p.take().text[1:-1]
    p.expect(")")
    if not holds:
        p.out.error(f"static assertion failed{': ' * bool(message)}{message}", start)
    p.semicolon("'_Static_assert'")


class _Member(NamedTuple):
    declarator: Declarator
    loc: Token


def _members(p: Parser) -> list[_Member]:
    """ "{" (specifiers (declarator ("," declarator)*)? ";")* "}" """
    p.descend()
    p.at += 1
    members: list[_Member] = []
    while not p.accept("}"):
        if p.token.kind == PRAGMA:
            pragma(p)
        elif p.texts[p.at] == "_Static_assert":
            static_assertion(p)
        elif not p.accept(";"):
            members += _member_declaration(p)
    p.depth -= 1
    return members


def _member_declaration(p: Parser) -> list[_Member]:
    start, given = p.token, specifiers(p)
    if given.words:
        p.out.fail(f"a field may not be '{max(given.words)}'")
    if p.accept(";"):
        type = given.base.type
        if isinstance(type, Record) and type.name == given.type_name == "anonymous":
            return [_Member(Declarator(None, given.base, given.attributes), start)]
        return []
    members = []
    while True:
        parsed = declarator(p, given)
        if p.texts[p.at] == ":":
            p.out.fail("bit-fields are not supported in OpenCL", p.token)
        if parsed.name is None:
            p.expected("a member name")
        members.append(_Member(parsed, parsed.name))
        if not p.accept(","):
            break
    if p.texts[p.at] == "}":
        p.out.warn("expected ';' after the last member", "missing-semicolon", p.token)
    else:
        p.semicolon("a member")
    return members


def _check_member(out: Emitter, member: _Member, is_last: bool) -> None:
    declared = member.declarator.declared
    type = declared.type
    out.loc = member.loc
    if isinstance(type, Signature) or isinstance(innermost(type), Handle):
        out.fail(f"type '{type}' cannot be used to declare a structure or union field")
    if not is_complete(type) and not (is_last and isinstance(type, Array)):
        out.fail(f"field has incomplete type '{type}'")
    if declared.space:
        out.fail("a field may not be qualified with an address space")
    if type.depth >= MAX_TYPE_DEPTH:
        out.fail(f"type is nested deeper than {MAX_TYPE_DEPTH} levels")


def _complete(
    out: Emitter, record: Record, members: list[_Member], found: Attributes, pack: int
) -> None:
    """Lay a record out as clang does."""
    layout, end = out.layout, 0
    fields: list[Field] = []
    record.alignment = alignment_in(found) or 1
    for member in members:
        _check_member(out, member, member is members[-1])
        name, declared, own = member.declarator
        type = declared.type
        alignment = declared.alignment or alignment_of(type, layout)
        alignment = max(1 if "packed" in found or "packed" in own else alignment, alignment_in(own))
        alignment = min(alignment, pack or alignment)
        offset = 0 if record.is_union else align_up(end, alignment)
        end = max(end, offset + size_of(type, layout))
        record.alignment = max(record.alignment, alignment)
        record.depth = max(record.depth, type.depth + 1)
        inner = type.members if name is None and isinstance(type, Record) else {member.loc.text: ()}
        for key, path in inner.items():
            if key in record.members:
                out.error(f"duplicate member '{key}'")
            record.members[key] = len(fields), *path
        fields.append(Field(name.text if name else "", type, offset, 0, declared.qualifiers))
    record.size = align_up(end, record.alignment)
    if record.size > MAX_OBJECT_BYTES:
        record.members = {}
        out.fail(f"'{record}' is larger than {MAX_OBJECT_BYTES} bytes")
    record.fields = fields
    repeats = out.struct_names[record.name] = out.struct_names.get(record.name, -1) + 1
    ir_name = f"{record.keyword}.{record.name}" + (f".{repeats}" if repeats else "")
    record.ir = (_union_type if record.is_union else _struct_type)(record, ir_name, layout)
    record.is_complete = True


def _struct_type(record: Record, name: str, layout: Layout) -> StructType:
    """Also gives each field its slot."""
    # Fields without bytes lose their parts, of which no limit on sizes bounds the number.
    stored = [
        in_memory(field.type) if size_of(field.type, layout) else ArrayType(types.I8, 0)
        for field in record.fields
    ]
    needs = [layout.alignment(type) for type in stored]
    packed = any(
        field.offset % need or need > record.alignment
        for field, need in zip(record.fields, needs, strict=True)
    )
    slots: list[Type] = []
    end = 0

    def pad(offset: int, alignment: int) -> None:
        if align_up(end, 1 if packed else alignment) != offset:
            slots.append(ArrayType(types.I8, offset - end))

    for index, field in enumerate(record.fields):
        pad(field.offset, needs[index])
        record.fields[index] = field._replace(slot=len(slots))
        slots.append(stored[index])
        end = field.offset + layout.size(slots[-1])
    pad(record.size, max(needs, default=1))
    return StructType(tuple(slots), packed, name)


def _union_type(record: Record, name: str, layout: Layout) -> StructType:
    """Copies of it keep every byte: it is an array of its members' one kind of number, or ints."""
    leaves: set[Type] = set()
    seen: set[Type] = set()
    pending = [in_memory(field.type) for field in record.fields]
    while pending:
        type = pending.pop()
        if isinstance(type, ArrayType | VectorType):
            pending.append(type.element)
        elif not isinstance(type, StructType):
            leaves.add(type)
        elif type not in seen:
            seen.add(type)
            pending += type.fields
    size = min(max(map(layout.size, leaves), default=1), record.alignment)
    unit = leaves.pop() if len(leaves) == 1 else IntType(8 * size)
    unit = unit if layout.size(unit) == size else IntType(8 * size)
    count = record.size // size
    return StructType((unit if count == 1 else ArrayType(unit, count),), False, name)
