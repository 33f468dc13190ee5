"""Declarators, which derive pointers, arrays and functions from a base type."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.ir.ssa import Variable
from lanewise.ir.types import Space
from lanewise.opencl.parsing.attributes import attributes, reject_assembly
from lanewise.opencl.parsing.folding import integer_constant
from lanewise.opencl.parsing.parser import Parser
from lanewise.opencl.parsing.specifiers import Specifiers, is_image, pointer_qualifiers, specifiers
from lanewise.opencl.semantics.emitter import Emitter
from lanewise.opencl.semantics.operands import Register
from lanewise.opencl.semantics.scopes import Attributes, Param, Signature
from lanewise.opencl.semantics.typerules import Qualified, alignment_of, is_complete, size_of
from lanewise.opencl.tokens import Token
from lanewise.opencl.vocabulary import ASSEMBLY, ATTRIBUTE, MAX_OBJECT_BYTES, MAX_TYPE_DEPTH
from lanewise.targets.ctype import (
    BOOL,
    CONST,
    RESTRICT,
    SAMPLER,
    UNALIGNED,
    VECTOR_WIDTHS,
    VOID,
    VOLATILE,
    Array,
    CType,
    Enum,
    Pointer,
    Scalar,
    Vector,
)


class Declarator(NamedTuple):
    name: Token | None
    declared: Qualified
    attributes: Attributes  # with those of the specifiers


class _Star(NamedTuple):
    qualifiers: int
    space: Space | None


class _Brackets(NamedTuple):
    length: int | None


class _Parentheses(NamedTuple):
    params: list[Param]
    is_variadic: bool


_Derivation = _Star | _Brackets | _Parentheses
_AFTER_DECLARATOR = ATTRIBUTE | ASSEMBLY


def declarator(p: Parser, given: Specifiers, is_param: bool = False) -> Declarator:
    """A declarator, with or without a name, and the attributes after it."""
    found = dict(given.attributes)
    name, derivations = _derivations(p, found, is_param)
    if p.texts[p.at] in _AFTER_DECLARATOR:
        reject_assembly(p)
        attributes(p, found)
    out, declared = p.out, given.base
    out.loc = name or p.token
    if found and ("ext_vector_type" in found or "vector_size" in found):
        declared = declared._replace(type=_vector(out, declared.type, found))
    for derivation in derivations:
        if isinstance(declared.type, Signature):
            out.fail("pointers to functions are not allowed")
        if isinstance(derivation, _Star):
            declared = Qualified(pointer_to(out, declared), *derivation)
        elif isinstance(derivation, _Brackets):
            declared = declared._replace(type=array_of(out, declared.type, derivation.length))
        else:
            declared = Qualified(_function(out, declared, derivation))
    return Declarator(name, declared, found)


def _derivations(
    p: Parser, found: Attributes, is_param: bool
) -> tuple[Token | None, list[_Derivation]]:
    """declarator: ("*" qualifiers)* (name | "(" declarator ")")? ("[" size "]" | parameters)*

    Gives the name, and the derivations in the order in which they apply to the base type.
    """
    texts, name = p.texts, None
    stars: list[_Derivation] = []
    inner: list[_Derivation] = []
    suffixes: list[_Derivation] = []
    while texts[p.at] == "*":
        p.at += 1
        stars.append(_Star(*pointer_qualifiers(p, found)))
    if p.at_name():
        name = p.take()
    elif texts[p.at] == "^":
        p.out.fail("blocks and device-side enqueue are not supported", p.token)
    elif texts[p.at] == "(" and texts[p.at + 1] != ")" and not p.starts_type(p.at + 1):
        p.descend()
        p.at += 1
        name, inner = _derivations(p, found, is_param)
        p.expect(")")
        p.depth -= 1
    while texts[p.at] in ("[", "("):
        if texts[p.at] == "(":
            suffixes.append(_parameters(p))
        else:
            suffixes.append(_brackets(p, is_param and not suffixes and not inner))
    return name, stars + suffixes[::-1] + inner


def _brackets(p: Parser, decays: bool) -> _Brackets:
    """ "[" constant-expression? "]"; a parameter may also have qualifiers and "static" there."""
    p.at += 1
    if decays:
        p.accept("static")
        pointer_qualifiers(p, {})
        p.accept("static")
    length, start = None, p.token
    if p.texts[p.at] != "]":
        length = integer_constant(p, "variable length arrays are not supported in OpenCL")
        if length < 0:
            p.out.fail("array size is negative", start)
    p.expect("]")
    return _Brackets(length)


def _parameters(p: Parser) -> _Parentheses:
    """parameters: "(" ("void" | parameter ("," parameter)* ("," "...")?)? ")" """
    p.descend()
    p.at += 1
    params: list[Param] = []
    is_variadic = False
    p.scopes.push()
    if p.texts[p.at] != ")":
        params.append(_parameter(p))
        while p.accept(",") and not (is_variadic := p.accept("...")):
            params.append(_parameter(p))
    p.expect(")")
    p.scopes.pop()
    p.depth -= 1
    for param in params:
        if param.declared.type is VOID:
            if len(params) > 1 or param.name:
                p.out.fail("a parameter may not have type 'void'", param.loc)
            params = []
    return _Parentheses(params, is_variadic)


def _parameter(p: Parser) -> Param:
    """parameter: specifiers declarator"""
    start, given, out = p.token, specifiers(p), p.out
    name, declared, _ = declarator(p, given, True)
    type = declared.type
    if given.words:
        out.fail(f"a parameter may not be '{min(given.words)}'")
    if isinstance(type, Signature):
        out.fail("pointers to functions are not allowed")
    if isinstance(type, Array):
        declared = Qualified(pointer_to(out, declared._replace(type=type.element)))
    elif declared.space not in (None, "private") and not is_image(type):
        out.fail(f"a parameter may not be in the '{declared.space}' address space")
    if name:
        # Later parameters may ask for its type. It has no value.
        p.declare(name, Register(declared.type, declared.qualifiers, Variable(declared.type.ir)))
    stars = "*" * (declared.type is not given.base.type)
    return Param(name, declared, given.type_name + stars, name or start)


def type_name(p: Parser) -> Qualified:
    """type-name: specifiers abstract-declarator"""
    given = specifiers(p)
    if given.words:
        p.out.fail(f"a type name may not be '{min(given.words)}'")
    if p.texts[p.at] == ")" and not given.attributes:
        declared = given.base
    else:
        name, declared, _ = declarator(p, given)
        if name:
            p.out.fail("expected ')'", name)
    if isinstance(declared.type, Signature):
        p.out.fail("a function type is not allowed here")
    return declared


def _checked(out: Emitter, inner: CType) -> CType:
    if inner.depth >= MAX_TYPE_DEPTH:
        out.fail(f"type is nested deeper than {MAX_TYPE_DEPTH} levels")
    if inner is SAMPLER or is_image(inner):
        out.fail(f"pointers to and arrays of '{inner}' are not allowed")
    return inner


def pointer_to(out: Emitter, pointee: Qualified) -> Pointer:
    qualifiers = pointee.qualifiers & (CONST | VOLATILE)
    if pointee.alignment and pointee.alignment < alignment_of(pointee.type, out.layout):
        qualifiers |= UNALIGNED
    if pointee.qualifiers & RESTRICT and not isinstance(pointee.type, Pointer):
        out.error(f"restrict requires a pointer ('{pointee.type}' is invalid)")
    return Pointer(_checked(out, pointee.type), pointee.space or out.default_space, qualifiers)


def array_of(out: Emitter, element: CType, length: int | None) -> Array:
    if not is_complete(element):
        out.fail(f"array has incomplete element type '{element}'")
    if max(size_of(element, out.layout), 1) * (length or 0) > MAX_OBJECT_BYTES:
        out.fail(f"array is larger than {MAX_OBJECT_BYTES} bytes")
    return Array(_checked(out, element), length)


def _function(out: Emitter, result: Qualified, parentheses: _Parentheses) -> Signature:
    type = result.type
    if isinstance(type, Array) or type is SAMPLER or is_image(type):
        out.fail(f"a function cannot return '{type}'")
    if result.space not in (None, "private"):
        out.fail("a return value cannot be qualified with an address space")
    return Signature(type, *parentheses)


def _vector(out: Emitter, element: CType, found: Attributes) -> Vector:
    if not isinstance(element, Scalar) or isinstance(element, Enum) or element is BOOL:
        out.fail(f"invalid vector element type '{element}'")
    if "ext_vector_type" in found:
        count = float(found.pop("ext_vector_type")[0])
    else:
        count = found.pop("vector_size")[0] * 8 / element.bits
    if count not in VECTOR_WIDTHS:
        out.fail("a vector must have 2, 3, 4, 8 or 16 elements")
    return Vector(element, int(count))
