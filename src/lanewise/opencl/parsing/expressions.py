"""The grammar of expressions. Binary operators are parsed by precedence climbing."""

from __future__ import annotations

from lanewise.ir.core import Value
from lanewise.ir.types import CONSTANT
from lanewise.opencl.parsing import primaries
from lanewise.opencl.parsing.cursor import SHALLOW
from lanewise.opencl.parsing.declarators import type_name
from lanewise.opencl.parsing.folding import folding
from lanewise.opencl.parsing.initializers import as_constant, initialize, initializer
from lanewise.opencl.parsing.parser import Parser
from lanewise.opencl.semantics import access, conditionals, literals, operators
from lanewise.opencl.semantics.conversions import cast, condition
from lanewise.opencl.semantics.emitter import Arm
from lanewise.opencl.semantics.operands import (
    Memory,
    Operand,
    Product,
    RValue,
    Truth,
    discard,
    number,
    settled,
    temporary,
)
from lanewise.opencl.semantics.typerules import Qualified, alignment_of, is_complete, size_of
from lanewise.opencl.vocabulary import ALIGNOF
from lanewise.targets.ctype import BOOL, FLOATS, INT, VOID, Array, Scalar, Vector

_LEVELS = "||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"
_PRECEDENCE = {op: level for level, words in enumerate(_LEVELS, 1) for op in words.split()}
_LOGICAL_AND = _PRECEDENCE["&&"]
_ASSIGNMENTS = frozenset("= += -= *= /= %= &= |= ^= <<= >>=".split())
_POSTFIXES = frozenset("[ . -> ++ -- (".split())
_PREFIXES = frozenset("+ - ~ ! * & ++ -- __extension__".split())
_QUERIES = ALIGNOF | {"sizeof", "vec_step"}


def expression(p: Parser) -> Operand:
    """expression: assignment ("," assignment)*"""
    result = assignment(p)
    while p.texts[p.at] == ",":
        p.at += 1
        discard(p.out, result)
        result = settled(p.out, assignment(p))
    return result


def assignment(p: Parser) -> Operand:
    """assignment: conditional | unary assignment-operator assignment"""
    target = conditional(p)
    operator = p.texts[p.at]
    if operator not in _ASSIGNMENTS:
        return target
    out, token = p.out, p.take()
    p.descend()
    source = assignment(p)
    p.depth -= 1
    if isinstance(source, Memory):
        source = settled(out, source)
    out.loc = token
    if operator == "=":
        return operators.assign(out, target, source)
    return operators.update(out, operator[:-1], target, source)


def conditional(p: Parser) -> Operand:
    """conditional: binary ("?" expression? ":" conditional)?"""
    p.depth += 1
    if p.depth > SHALLOW:
        p.make_room()
    result = unary(p)
    if p.texts[p.at] in _PRECEDENCE:
        result = _binary(p, result, 1)
    if p.texts[p.at] == "?":
        result = _choices(p, result)
    p.depth -= 1
    return result


def _choices(p: Parser, test: Operand) -> Operand:
    """From the first `?` on. A chain of them takes no stack."""
    out = p.out
    pending: list[tuple[int, Value, list[Arm], Operand]] = []
    while p.texts[p.at] == "?" and not isinstance(test.type, Vector):
        at = p.at
        p.at += 1
        if omitted := p.texts[p.at] == ":":
            test = test.read(out)
        if test.type in FLOATS:
            out.fail(f"the condition of '?:' cannot have type '{test.type}'", p.tokens[at])
        bit = condition(out, test)
        first = out.open_arm()
        chosen = settled(out, test if omitted else expression(p))
        out.close_arm(first)
        p.expect(":")
        pending.append((at, bit, [first, out.open_arm()], chosen))
        test = _binary(p, unary(p), 1)
    result = settled(out, test)
    if p.texts[p.at] == "?":
        token, if_set = p.take(), expression(p).read(out)
        p.expect(":")
        if_clear = conditional(p).read(out)
        out.loc = token
        result = conditionals.choose_lanes(out, result.read(out), if_set, if_clear)
    for at, bit, arms, chosen in reversed(pending):
        out.close_arm(arms[1])
        out.loc = p.tokens[at]
        result = conditionals.choose(out, bit, arms, [chosen, result])
    return result


def _binary(p: Parser, left: Operand, floor: int) -> Operand:
    """binary: unary (operator unary)*, for the operators from precedence `floor` up."""
    texts, out = p.texts, p.out
    while (precedence := _PRECEDENCE.get(operator := texts[p.at], 0)) >= floor:
        if precedence <= _LOGICAL_AND:
            left = _logical(p, left, precedence)
            continue
        token = p.tokens[p.at]
        p.at += 1
        if type(left) is not Product:
            left = left.read(out)
        right = unary(p)
        if _PRECEDENCE.get(texts[p.at], 0) > precedence:
            right = _binary(p, right, precedence + 1)
        if type(right) is not Product:
            right = right.read(out)
        out.loc = token
        left = operators.binary(out, operator, left, right)
    return left


def _logical(p: Parser, left: Operand, precedence: int) -> Operand:
    out = p.out
    left = left if isinstance(left, Truth) else left.read(out)
    token = p.take()
    bit = None if isinstance(left.type, Vector) else condition(out, left)
    arm = out.open_arm()
    right = _binary(p, unary(p), precedence + 1)
    right = right if isinstance(right, Truth) else right.read(out)
    out.loc = token
    if bit is None or isinstance(right.type, Vector):
        out.close_arm(arm)
        out.inline(arm)
        return operators.vector_logic(out, token.text, left.read(out), right.read(out))
    other = condition(out, right)
    out.close_arm(arm)
    return conditionals.short_circuit(out, token.text, bit, arm, other)


def unary(p: Parser) -> Operand:
    """unary: prefix-operator unary | "(" type-name ")" unary | query | primary postfix*

    primary: variable | "(" expression ")" | "(" block ")" | see `primaries`
    """
    texts = p.texts
    text = texts[p.at]
    result = p.names.get(text)
    if isinstance(result, Operand):
        p.at += 1
    elif text == "(":
        if p.starts_type(p.at + 1) and texts[p.at + 1] != "__extension__":
            return _cast(p)
        result = _parenthesized(p)
    elif text in _PREFIXES:
        return _prefixed(p)
    elif text in _QUERIES:
        return _query(p)
    else:
        result = primaries.primary(p)
    return _postfixes(p, result) if texts[p.at] in _POSTFIXES else result


def _parenthesized(p: Parser) -> Operand:
    p.at += 1
    result = p.grammar.statement_expression(p) if p.texts[p.at] == "{" else expression(p)
    p.expect(")")
    return result


def _postfixes(p: Parser, result: Operand) -> Operand:
    """postfix: "[" expression "]" | "." name | "->" name | "++" | "--" """
    texts, out = p.texts, p.out
    while (operator := texts[p.at]) in _POSTFIXES:
        out.loc = token = p.tokens[p.at]
        p.at += 1
        if operator == "[":
            if not isinstance(result.type, Array | Vector):
                result = result.read(out)
            index = expression(p).read(out)
            p.expect("]")
            out.loc = token
            result = access.subscript(out, result, index)
        elif operator == ".":
            result = access.member(out, result, p.name().text)
        elif operator == "->":
            result = access.member(out, access.arrow(out, result), p.name().text)
        elif operator == "(":
            out.fail(f"called object of type '{result.type}' is not a function")
        else:
            result = operators.step(out, operator, result)[0]
    return result


def _operand(p: Parser) -> Operand:
    p.descend()
    result = unary(p)
    p.depth -= 1
    return result


def _prefixed(p: Parser) -> Operand:
    out, token = p.out, p.take()
    operator, operand = token.text, _operand(p)
    out.loc = token
    if operator == "*":
        return access.dereference(out, operand)
    if operator == "&":
        return access.address_of(out, operand)
    if operator in ("++", "--"):
        return operators.step(out, operator, operand)[1]
    return operand if operator == "__extension__" else operators.unary(out, operator, operand)


def _parenthesized_type(p: Parser) -> Qualified:
    p.at += 1
    declared = type_name(p)
    p.expect(")")
    return declared


def _cast(p: Parser) -> Operand:
    """ "(" type-name ")" (unary | "{" initializers "}" postfix* | arguments postfix*)"""
    out, token = p.out, p.token
    declared = _parenthesized_type(p)
    to, text = declared.type, p.texts[p.at]
    if text == "{":
        return _postfixes(p, _compound_literal(p, declared))
    is_list = text == "(" and not p.starts_type(p.at + 1) and p.texts[p.at + 1] != "{"
    if is_list and isinstance(to, Vector):
        parts = [part.read(out) for part in primaries.arguments(p)]
        out.loc = token
        result = cast(out, parts[0], to) if len(parts) == 1 else literals.vector(out, to, parts)
        return _postfixes(p, result)
    operand = _operand(p)
    if to is VOID:
        discard(out, operand)
    elif isinstance(operand, Memory):
        operand = operand.read(out)
    out.loc = token
    return cast(out, operand, to)


def _compound_literal(p: Parser, declared: Qualified) -> Memory:
    out = p.out
    if not (is_complete(declared.type) or isinstance(declared.type, Array)):
        out.fail(f"a compound literal cannot have the incomplete type '{declared.type}'")
    tree, type = initializer(p, declared.type)
    is_static = declared.space == CONSTANT or not p.frame.name
    content = as_constant(out, tree, type) if is_static or not isinstance(type, Array) else None
    if is_static and content:
        alignment = alignment_of(type, out.layout)
        pointer = out.table(content, alignment, "compound literal").address
        place = Memory(type, declared.qualifiers, pointer, CONSTANT, alignment)
    else:
        place = temporary(out, type, "compound literal")
        initialize(out, place, tree)
        place.qualifiers = declared.qualifiers
    place.known = content if type is not BOOL else None
    return place


def _query(p: Parser) -> RValue:
    """query: ("sizeof" | "_Alignof" | "vec_step") ("(" type-name ")" | unary)"""
    out, token = p.out, p.take()
    alignment = 0
    with folding(out):
        if p.texts[p.at] == "(" and p.starts_type(p.at + 1):
            p.descend()
            declared = _parenthesized_type(p)
            type, alignment = declared.type, declared.alignment
            if p.texts[p.at] == "{":
                type = _postfixes(p, _compound_literal(p, declared)).type
            p.depth -= 1
        else:
            operand = _operand(p)
            type = operand.type
            alignment = operand.alignment if isinstance(operand, Memory) else 0
    out.loc = token
    if token.text == "vec_step":
        if not isinstance(type, Scalar | Vector):
            out.fail(f"'vec_step' requires a scalar or vector type, not '{type}'")
        return number(INT, type.count + type.count % 2 if isinstance(type, Vector) else 1)
    if type is not VOID and not is_complete(type):
        out.fail(f"invalid application of '{token.text}' to the incomplete type '{type}'")
    if token.text == "sizeof":
        return number(out.size_type, size_of(type, out.layout))
    return number(out.size_type, alignment or alignment_of(type, out.layout))
