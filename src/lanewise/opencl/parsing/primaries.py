"""Primary expressions other than variables and parentheses: constants, strings and calls."""

from __future__ import annotations

from typing import NoReturn

from lanewise.diagnostics import CompileError
from lanewise.opencl.lexer import unescape
from lanewise.opencl.parsing.attributes import reject_assembly
from lanewise.opencl.parsing.forms import FORMS
from lanewise.opencl.parsing.parser import Parser
from lanewise.opencl.semantics import calls, literals
from lanewise.opencl.semantics.access import suggestion
from lanewise.opencl.semantics.conversions import reinterpret
from lanewise.opencl.semantics.emitter import Rejected
from lanewise.opencl.semantics.intrinsics import intrinsic, math_function
from lanewise.opencl.semantics.operands import Operand, settled
from lanewise.opencl.semantics.scopes import Invalid, Overloads, predeclared
from lanewise.opencl.semantics.typerules import Qualified
from lanewise.opencl.tokens import CHARACTER, NUMBER, STRING, Token
from lanewise.opencl.vocabulary import BUILTIN_NAMES
from lanewise.targets import builtins
from lanewise.targets.ctype import SCALARS, CType

_FUNCTION_NAMES = frozenset(("__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"))
_ENQUEUE_WORDS = "enqueue_", "get_kernel_", "ndrange_", "get_default_queue", "_user_event"


def primary(p: Parser) -> Operand:
    """primary: number | character | string+ | "__func__" | name "(" arguments ")" """
    token, out = p.tokens[p.at], p.out
    kind, text = token.kind, token.text
    if kind == NUMBER:
        p.take()
        literal = p.names[text] = literals.numeric(out, text)
        return literal
    if kind == CHARACTER:
        return literals.character(out, _content(p))
    if kind == STRING:
        pieces = []
        while p.token.kind == STRING:
            pieces.append(_content(p))
        return literals.string(out, b"".join(pieces))
    if text in FORMS:
        p.take()
        p.expect("(")
        result = FORMS[text](p)
        p.expect(")")
        return result
    if text == "^":
        out.fail("blocks and device-side enqueue are not supported", token)
    reject_assembly(p)
    if not p.at_name():
        p.expected("expression")
    p.take()
    if text in _FUNCTION_NAMES:
        return literals.string(out, p.frame.name.encode())
    return _call(p, token)


def _content(p: Parser) -> bytes:
    token = p.take()
    if token.text[0] not in "'\"":
        p.out.fail("wide characters and strings are not supported")
    try:
        return unescape(token)
    except CompileError as error:
        p.out.fail(error.diagnostics[0].message)


def arguments(p: Parser) -> list[Operand]:
    """arguments: "(" (assignment ("," assignment)*)? ")" """
    p.at += 1
    found = []
    if p.texts[p.at] != ")":
        assignment, out = p.grammar.assignment, p.out
        found.append(settled(out, assignment(p)))
        while p.texts[p.at] == ",":
            p.at += 1
            found.append(settled(out, assignment(p)))
    p.expect(")")
    return found


def _call(p: Parser, name: Token) -> Operand:
    """What follows a name that is no variable: it can only be a function's arguments."""
    out, text = p.out, name.text
    entity = p.names.get(text)
    if isinstance(entity, Invalid):
        raise Rejected
    if isinstance(entity, Qualified):
        out.fail(f"unexpected type name '{text}': expected expression", name)
    declared = entity if isinstance(entity, Overloads) else None
    as_type = _reinterpreted_type(p, text) if text.startswith("as_") and not declared else None
    is_intrinsic = text.startswith("__builtin_") and not declared
    if is_intrinsic:
        if text not in BUILTIN_NAMES and not math_function(out, text):
            out.fail(f"'{text}' is not supported", name)
    elif not (declared or as_type or calls.builtins_named(out, text)):
        _undeclared(p, name)
    if p.texts[p.at] != "(":
        out.fail(f"'{text}' is a function, and taking its address is not allowed", name)
    given = arguments(p)
    out.loc = name
    if is_intrinsic:
        return intrinsic(out, text, [argument.read(out) for argument in given])
    if as_type is None:
        return calls.call(out, text, declared, given)
    if len(given) != 1:
        out.fail(f"'{text}' takes one argument")
    return reinterpret(out, given[0], as_type)


def _reinterpreted_type(p: Parser, function: str) -> CType | None:
    name, settings = function.removeprefix("as_"), p.out.settings
    entity = predeclared(settings.version, settings.pointer_bits).get(name)
    return entity.type if isinstance(entity, Qualified) else SCALARS.get(name)


def _undeclared(p: Parser, name: Token) -> NoReturn:
    text, out = name.text, p.out
    is_call = p.texts[p.at] == "("
    kind = Overloads if is_call else Operand
    keys = [key for key, entity in p.names.items() if isinstance(entity, kind)]
    known = [key for key in keys if key[0].isidentifier()]  # the table holds numbers too
    if p.frame.name:
        p.scopes.bind(text, Invalid(), name)
    if not is_call:
        out.fail(f"use of undeclared identifier '{text}'{suggestion(text, known)}", name)
    if any(word in text for word in _ENQUEUE_WORDS):
        out.fail(f"'{text}' needs device-side enqueue, which is not supported", name)
    if text.startswith(("__sync_", "__atomic_", "__c11_atomic_", "__opencl_atomic_")):
        out.fail(f"'{text}' is not supported; use OpenCL's atomic functions", name)
    if "_pipe" in text:
        out.fail(f"'{text}' needs pipes, which are not supported", name)
    if hidden := builtins.overloads(text, out.settings.pointer_bits):
        version = min(overload.version for overload in hidden)
        if version > out.settings.version:
            out.fail(
                f"'{text}' needs -cl-std=CL{version // 100}.{version // 10 % 10} or later", name
            )
        missing = ", ".join(sorted(hidden[0].requires - out.features))
        out.fail(f"'{text}' needs {missing}, which this target or -cl-ext leaves out", name)
    out.fail(f"call to undeclared function '{text}'{suggestion(text, known + builtins.names())}")
