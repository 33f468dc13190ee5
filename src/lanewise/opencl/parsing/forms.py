"""Expressions that look like calls, but take a type or leave an operand unevaluated."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.ir.constants import Const
from lanewise.opencl.parsing.declarators import type_name
from lanewise.opencl.parsing.folding import folding, integer_constant
from lanewise.opencl.parsing.parser import Parser
from lanewise.opencl.semantics import access
from lanewise.opencl.semantics.conversions import cast, convert_numbers, reinterpret
from lanewise.opencl.semantics.emitter import Arm
from lanewise.opencl.semantics.operands import NOTHING, Operand, RValue, number
from lanewise.opencl.semantics.typerules import compatible, size_of
from lanewise.targets.ctype import INT, Array, CType, Record, Scalar, Vector


def _value_and_type(p: Parser) -> tuple[RValue, CType]:
    value = p.grammar.assignment(p).read(p.out)
    p.expect(",")
    return value, type_name(p).type


def _astype(p: Parser) -> Operand:
    """assignment "," type-name"""
    return reinterpret(p.out, *_value_and_type(p))


def _convertvector(p: Parser) -> Operand:
    """assignment "," type-name"""
    read, to = _value_and_type(p)
    source = read.type
    if isinstance(source, Scalar) and isinstance(to, Scalar):
        return cast(p.out, read, to)
    if not isinstance(source, Vector) or not isinstance(to, Vector) or source.count != to.count:
        p.out.fail(f"cannot convert '{source}' to '{to}' element by element")
    return RValue(to, convert_numbers(p.out, read.value, source.element, to.element))


def _types_compatible(p: Parser) -> Operand:
    """type-name "," type-name"""
    first = type_name(p).type
    p.expect(",")
    return number(INT, compatible(first, type_name(p).type))


def _offsetof(p: Parser) -> Operand:
    """type-name "," name ("." name | "[" constant-expression "]")*"""
    type, offset, out = type_name(p).type, 0, p.out
    p.expect(",")
    while True:
        name = p.name().text
        if not isinstance(type, Record):
            out.fail(f"offsetof needs a struct or a union, not '{type}'")
        for index in access.member_path(out, type, name):
            assert isinstance(type, Record)
            offset, type = offset + type.fields[index].offset, type.fields[index].type
        while isinstance(type, Array) and p.accept("["):
            type = type.element
            offset += integer_constant(p) * size_of(type, out.layout)
            p.expect("]")
        if not p.accept("."):
            return number(out.size_type, offset)


def _unevaluated(p: Parser) -> RValue:
    with folding(p.out):
        return p.grammar.assignment(p).read(p.out)


def _is_constant(p: Parser) -> Operand:
    return number(INT, isinstance(_unevaluated(p).value, Const))


def _assume(p: Parser) -> Operand:
    _unevaluated(p)
    return NOTHING


def _set_aside(p: Parser) -> tuple[Arm, Operand]:
    arm = p.out.open_arm()
    operand = p.grammar.assignment(p)
    p.out.close_arm(arm)
    return arm, operand


def _choose(p: Parser) -> Operand:
    """constant-expression "," assignment "," assignment"""
    test, choices = integer_constant(p), []
    for _ in range(2):
        p.expect(",")
        choices.append(_set_aside(p))
    arm, operand = choices[0 if test else 1]
    p.out.inline(arm)
    return operand


def _generic(p: Parser) -> Operand:
    """assignment ("," (type-name | "default") ":" assignment)+"""
    control, chosen, fallback = _unevaluated(p).type, None, None
    while p.accept(","):
        declared = None if p.accept("default") else type_name(p)
        p.expect(":")
        choice = _set_aside(p)
        if declared is None:
            fallback = choice
        elif not declared.qualifiers and compatible(declared.type, control):
            chosen = choice
    if not (chosen := chosen or fallback):
        p.out.fail(f"no association of '_Generic' is compatible with '{control}'")
    p.out.inline(chosen[0])
    return chosen[1]


FORMS: dict[str, Callable[[Parser], Operand]] = {
    "_Generic": _generic,
    "__builtin_assume": _assume,
    "__builtin_astype": _astype,
    "__builtin_choose_expr": _choose,
    "__builtin_constant_p": _is_constant,
    "__builtin_convertvector": _convertvector,
    "__builtin_offsetof": _offsetof,
    "__builtin_types_compatible_p": _types_compatible,
}
"""Each parses what is between the parentheses."""
