"""Declarations of variables, typedefs and functions, at any scope."""

from __future__ import annotations

from lanewise.opencl.parsing.attributes import alignment_in
from lanewise.opencl.parsing.declarators import declarator
from lanewise.opencl.parsing.parser import Parser
from lanewise.opencl.parsing.specifiers import specifiers
from lanewise.opencl.parsing.variables import variable
from lanewise.opencl.semantics.calls import builtins_named
from lanewise.opencl.semantics.emitter import Rejected
from lanewise.opencl.semantics.scopes import Attributes, Callee, Invalid, Overloads, Signature
from lanewise.opencl.semantics.typerules import Qualified, compatible
from lanewise.opencl.tokens import Token
from lanewise.targets.ctype import Enum, Record


def declaration(p: Parser) -> tuple[Callee, Signature] | None:
    """declaration: specifiers (declarator ("=" initializer)? ("," ...)*)? ";"

    At a function's body it stops, and gives the function.
    """
    start, level = p.at, p.scopes.level
    try:
        return _declaration(p)
    except Rejected:
        p.scopes.unwind(level)
        _invalidate(p, start)
        raise


def _declaration(p: Parser) -> tuple[Callee, Signature] | None:
    given, out = specifiers(p), p.out
    if p.accept(";"):
        if not isinstance(given.base.type, Record | Enum):
            out.warn("declaration does not declare anything", "missing-declarations")
        return None
    while True:
        name, declared, found = declarator(p, given)
        if name is None:
            p.expected("identifier")
        if "typedef" in given.words:
            _typedef(
                p, name, declared._replace(alignment=alignment_in(found) or declared.alignment)
            )
        elif isinstance(declared.type, Signature):
            callee = _function(p, name, declared.type, given.words, found)
            if p.texts[p.at] == "{":
                if p.frame.name:
                    out.fail("a function definition is not allowed here", p.token)
                return callee, declared.type
        else:
            variable(p, name, declared, given.words, found)
        if not p.accept(","):
            p.semicolon("declaration")
            return None


def _invalidate(p: Parser, start: int) -> None:
    """Mark the names that a rejected declaration seems to declare, to spare errors about them."""
    failed_at, depth = p.at, 0
    p.skip_statement(start)
    for at in range(start + 1, p.at - 1):
        text, before, after = p.texts[at], p.texts[at - 1], p.texts[at + 1]
        depth += (text in ("(", "[", "{")) - (text in (")", "]", "}"))
        follows_type = before in ("*", ",", "}") or before.isidentifier()
        is_declarator = depth == 0 and follows_type and after in ("=", ",", ";", "[", "(")
        if is_declarator and text.isidentifier() and text not in p.names:
            p.scopes.bind(text, Invalid(), p.tokens[at])
    p.at = failed_at


def _typedef(p: Parser, name: Token, declared: Qualified) -> None:
    earlier = p.names.get(name.text)
    if isinstance(earlier, Qualified) and earlier[:3] == declared[:3]:
        p.scopes.bind(name.text, declared, name)
    else:
        p.declare(name, declared)


def _function(
    p: Parser, name: Token, signature: Signature, words: set[str], found: Attributes
) -> Callee:
    """Find or make the function that this declaration is of, and add what it says."""
    text, out, callee = name.text, p.out, Callee(name, signature)
    if p.texts[p.at] != "{" and (text == "printf" or "overloadable" in found):
        known = [overload.params for overload in builtins_named(out, text)]
        if callee.params in known and text not in p.functions:
            return callee  # it only repeats a built-in's prototype
    if signature.is_variadic:
        out.fail("variadic functions are not allowed in OpenCL")
    overloads = p.functions.setdefault(text, Overloads())
    if p.names.get(text) is not overloads:
        p.declare(name, overloads)
    for earlier in overloads:
        params_agree = len(earlier.params) == len(callee.params) and all(
            map(compatible, earlier.params, callee.params)
        )
        if params_agree and compatible(earlier.result, callee.result):
            callee = earlier
            break
        if params_agree or "overloadable" not in found or "overloadable" not in earlier.attributes:
            p.redefinition(f"conflicting types for '{text}'", name, earlier.name)
            raise Rejected
    else:
        overloads.append(callee)
    if callee.function and "kernel" in words - callee.words:
        out.fail(f"'{text}' is called before it is declared to be a kernel")
    callee.words |= words
    callee.attributes |= found
    return callee
