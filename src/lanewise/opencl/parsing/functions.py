"""Function definitions, and the rules for kernels."""

from __future__ import annotations

from typing import Any

from lanewise.ir.core import Block, Region, Value
from lanewise.ir.module import Function
from lanewise.ir.types import GENERIC, PRIVATE
from lanewise.opencl.parsing.cursor import closing_brace
from lanewise.opencl.parsing.parser import Frame, Parser
from lanewise.opencl.parsing.statements import block_items, return_nothing
from lanewise.opencl.parsing.variables import private_place
from lanewise.opencl.semantics.calls import by_reference, function_of
from lanewise.opencl.semantics.emitter import Emitter, Rejected
from lanewise.opencl.semantics.operands import Memory, Place
from lanewise.opencl.semantics.scopes import SIZE_TYPES, Callee, Param, Signature
from lanewise.opencl.semantics.typerules import alignment_of, innermost, is_large
from lanewise.opencl.tokens import IDENTIFIER, NUMBER
from lanewise.opencl.vocabulary import KEYWORDS
from lanewise.targets.ctype import (
    BOOL,
    EVENT,
    RESTRICT,
    VOID,
    Atomic,
    CType,
    Parameter,
    Pointer,
    Record,
)

_FLAGS = {"always_inline": "always_inline", "noinline": "no_inline"}
_SIZES = "reqd_work_group_size", "work_group_size_hint"
_HINTS = {"vec_type_hint": "vec_type_hint", "intel_reqd_sub_group_size": "sub_group_size"}


def definition(p: Parser, callee: Callee, signature: Signature) -> None:
    """The body of a function whose declarator has just been parsed."""
    out, name, brace = p.out, callee.name.text, p.token
    if callee.defined_at:
        p.redefinition(f"redefinition of '{name}'", out.loc or brace, callee.defined_at)
        raise Rejected
    function = function_of(out, callee)
    callee.defined_at = function.loc = out.loc
    _describe(out, function, callee, signature)
    p.frame = Frame(name, callee.result, function.is_kernel)
    p.frame.in_memory = _addressed_names(p, closing_brace(p.texts, p.at))
    function.add_entry()
    out.begin(function.body)
    if is_large(callee.result):
        alignment = alignment_of(callee.result, out.layout)
        p.frame.destination = Memory(callee.result, 0, function.params[-1], PRIVATE, alignment)
    p.scopes.push()
    try:
        for param, value in zip(signature.params, function.params, strict=False):
            if param.name:
                out.loc = param.name
                p.scopes.bind(param.name.text, _parameter(p, callee, param, value), param.name)
        block_items(p)
        _finish(p)
    finally:
        p.scopes.unwind(0)
        p.frame = Frame()
        out.begin(Region([Block()]))


def _addressed_names(p: Parser, end: int) -> set[str]:
    """The names in the body that may be the operand of a unary `&`. A few too many do no harm."""
    texts, names, at = p.texts, set(), p.at
    for _ in range(texts[at:end].count("&")):
        at = texts.index("&", at) + 1
        before = p.tokens[at - 2]
        is_name = before.kind == IDENTIFIER and before.text not in KEYWORDS
        if is_name or before.kind == NUMBER or before.text == "]":
            continue
        while texts[at] == "(":
            at += 1
        if at < end and texts[at + 1] not in ("[", "->"):
            names.add(texts[at])
    return names


def _parameter(p: Parser, callee: Callee, param: Param, value: Value) -> Place:
    type = param.declared.type
    if by_reference(callee, type):
        alignment = alignment_of(type, p.out.layout)
        return Memory(type, param.declared.qualifiers, value, PRIVATE, alignment)
    place = private_place(p, param.loc.text, param.declared)
    place.write(p.out, value)
    return place


def _finish(p: Parser) -> None:
    out, frame = p.out, p.frame
    for name, label in frame.labels.items():
        for token, within in label.jumps:
            if label.defined_at is None:
                out.error(f"use of undeclared label '{name}'", token)
            elif within[: len(label.within)] != label.within:
                out.error("cannot jump into a statement expression", token)
    out.loc, last = p.tokens[p.at - 1], out.block
    return_nothing(p)
    if not out.report.errors:
        out.finish()
        if frame.result is not VOID and last in out.region.blocks:
            out.warn("non-void function does not return a value on every path", "return-type")


def _describe(out: Emitter, function: Function, callee: Callee, signature: Signature) -> None:
    given = callee.attributes
    attrs: dict[str, Any] = {key: True for name, key in _FLAGS.items() if name in given}
    attrs |= {name: given[name] for name in _SIZES if name in given}
    attrs |= {key: given[name][0] for name, key in _HINTS.items() if name in given}
    if out.float_flags:
        attrs["fastmath"] = out.float_flags
    function.attrs = attrs
    function.is_kernel = "kernel" in callee.words
    if function.is_kernel:
        _check_kernel(out, callee)
    elif any(name in given for name in _SIZES):
        out.error("a work-group size can be given only for a kernel")
    for param, arg_attrs in zip(signature.params, function.arg_attrs, strict=False):
        type, qualifiers = param.declared[:2]
        if qualifiers & RESTRICT and isinstance(type, Pointer):
            arg_attrs["llvm.noalias"] = True
        if function.is_kernel:
            if problem := _kernel_parameter_problem(out, param):
                out.error(problem, param.loc)
            name = param.name.text if param.name else ""
            arg_attrs["parameter"] = Parameter(name, type, param.type_name, qualifiers)


def _check_kernel(out: Emitter, callee: Callee) -> None:
    if callee.result is not VOID:
        out.error("a kernel must have void return type")
    if "static" in callee.words:
        out.error("a kernel cannot be declared static")
    if callee.name.text == "main":
        out.error("a kernel cannot be called 'main'")


def _kernel_parameter_problem(out: Emitter, param: Param) -> str:
    type, takes_addresses = param.declared.type, out.settings.version >= 200
    if isinstance(type, Pointer):
        if type.space in (PRIVATE, GENERIC):
            spaces = "the 'global', 'constant' or 'local' address space"
            return f"a kernel's pointer parameter must point to {spaces}, not '{type.space}'"
        if isinstance(type.pointee, Pointer) and not takes_addresses:
            return "a kernel parameter cannot be a pointer to a pointer before OpenCL C 2.0"
    elif type in (BOOL, EVENT) or isinstance(type, Atomic) or param.type_name in SIZE_TYPES:
        return f"'{param.type_name}' cannot be used as the type of a kernel parameter"
    elif not takes_addresses and _holds_pointer(type):
        return "a struct kernel parameter may not contain pointers before OpenCL C 2.0"
    return ""


def _holds_pointer(type: CType) -> bool:
    pending, seen = [type], set()
    while pending:
        part = innermost(pending.pop())
        if isinstance(part, Pointer):
            return True
        if isinstance(part, Record) and part not in seen:
            seen.add(part)
            pending += [field.type for field in part.fields]
    return False
