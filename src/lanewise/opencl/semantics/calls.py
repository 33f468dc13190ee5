"""Calls of the program's functions and of OpenCL's built-in ones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn

from lanewise.diagnostics import Diagnostic
from lanewise.ir.core import Value
from lanewise.ir.module import Function
from lanewise.ir.types import POINTERS, PRIVATE, FunctionType
from lanewise.opencl.semantics.conversions import PASSING, cast, convert
from lanewise.opencl.semantics.emitter import Emitter
from lanewise.opencl.semantics.operands import Memory, Operand, RValue, temporary
from lanewise.opencl.semantics.overloads import best, best_builtins, visible_builtins
from lanewise.opencl.semantics.scopes import Callee, Overloads
from lanewise.opencl.semantics.typerules import alignment_of, is_complete, is_large, promoted
from lanewise.targets.builtins import Builtin
from lanewise.targets.ctype import (
    CONST,
    DOUBLE,
    FLOAT,
    VOID,
    CType,
    Pointer,
    Record,
    Scalar,
    Vector,
)
from lanewise.targets.spaces import SPIR

MAX_CANDIDATE_NOTES = 4


def builtins_named(out: Emitter, name: str) -> list[Builtin]:
    settings = out.settings
    return visible_builtins(name, settings.version, out.features, settings.pointer_bits)


def by_reference(callee: Callee, param: CType) -> bool:
    """Whether the parameter is passed as a pointer to a private copy."""
    return isinstance(param, Record) and ("kernel" in callee.words or is_large(param))


def function_of(out: Emitter, callee: Callee) -> Function:
    """The function in the module, which is added on first use.

    A large result is written through one more parameter, after the others.
    """
    if callee.function:
        return callee.function
    for type in (*callee.params, callee.result):
        if type is not VOID and not is_complete(type):
            out.fail(f"'{callee.name.text}' takes or returns the incomplete type '{type}'")
    symbol = callee.name.text
    if "overloadable" in callee.attributes and "kernel" not in callee.words:
        from lanewise.targets.mangling import mangle

        symbol = mangle(symbol, callee.params, SPIR)
    params = [POINTERS[PRIVATE] if by_reference(callee, t) else t.ir for t in callee.params]
    results = [] if callee.result is VOID else [callee.result.ir]
    if is_large(callee.result):
        params, results = [*params, POINTERS[PRIVATE]], []
    signature = FunctionType(tuple(params), tuple(results))
    function = Function(out.module.fresh_name(symbol), signature, loc=callee.name)
    for type, attrs in zip(callee.params, function.arg_attrs, strict=False):
        if by_reference(callee, type):
            attrs |= {"llvm.byval": type.ir, "llvm.align": alignment_of(type, out.layout)}
    callee.function = out.module.add(function)
    return function


def call(out: Emitter, name: str, declared: Overloads | None, arguments: list[Operand]) -> Operand:
    """The arguments are `settled`."""
    if declared and "overloadable" not in declared[0].attributes:
        return _call_function(out, declared[0], arguments)
    if name == "printf" and arguments:
        return _printf(out, arguments)
    types, settings = tuple([argument.type for argument in arguments]), out.settings
    found: Sequence[Builtin | Callee]
    if declared:
        own = {callee.params for callee in declared}
        others = [overload for overload in builtins_named(out, name) if overload.params not in own]
        found = best([*declared, *others], types)
    else:
        found = best_builtins(types, name, settings.version, out.features, settings.pointer_bits)
    if len(found) != 1:
        _explain(out, name, types, found, [*(declared or ()), *builtins_named(out, name)])
    chosen = found[0]
    if isinstance(chosen, Callee):
        return _call_function(out, chosen, arguments)
    pairs = zip(arguments, chosen.params, strict=True)
    values = [convert(out, argument, param, PASSING) for argument, param in pairs]
    result = RValue(chosen.result, out.append(chosen, chosen.result.ir, values))
    if name in ("to_global", "to_local", "to_private") and isinstance(types[0], Pointer):
        assert isinstance(chosen.result, Pointer)
        result.type = Pointer(types[0].pointee, chosen.result.space, types[0].qualifiers)
    return result


def _explain(
    out: Emitter,
    name: str,
    types: tuple[CType, ...],
    tied: Sequence[Builtin | Callee],
    candidates: Sequence[Builtin | Callee],
) -> NoReturn:
    def likeness(candidate: Builtin | Callee) -> int:
        same = sum(a is b for a, b in zip(candidate.params, types, strict=False))
        return abs(len(candidate.params) - len(types)) * len(types) - same

    notes = [
        Diagnostic(
            "note",
            f"candidate: {candidate.result} {name}({', '.join(map(str, candidate.params))})",
            candidate.name if isinstance(candidate, Callee) else None,
        )
        for candidate in sorted(tied or candidates, key=likeness)[:MAX_CANDIDATE_NOTES]
    ]
    given = f"'{name}' with ({', '.join(map(str, types))})"
    problem = (
        f"call to {given} is ambiguous" if tied else f"no matching function for call to {given}"
    )
    out.fail(problem, notes=notes)


def _call_function(out: Emitter, callee: Callee, arguments: list[Operand]) -> Operand:
    if len(arguments) != len(callee.params):
        amount = "few" if len(arguments) < len(callee.params) else "many"
        counts = f"expected {len(callee.params)}, have {len(arguments)}"
        note = Diagnostic("note", f"'{callee.name.text}' is declared here", callee.name)
        out.fail(f"too {amount} arguments to function call, {counts}", notes=[note])
    function = function_of(out, callee)
    values: list[Value] = []
    for argument, param, attrs in zip(arguments, callee.params, function.arg_attrs, strict=False):
        if argument.type is param and "llvm.byval" in attrs:
            values.append(_in_private_memory(out, argument, attrs["llvm.align"]).pointer)
        else:
            values.append(convert(out, argument, param, PASSING))
    if not is_large(callee.result):
        return RValue(callee.result, out.call(function, values))
    result = temporary(out, callee.result)
    out.call(function, [*values, result.pointer])
    result.qualifiers = CONST
    return result


def _in_private_memory(out: Emitter, record: Operand, alignment: int) -> Memory:
    if isinstance(record, Memory) and record.space == PRIVATE and record.alignment >= alignment:
        return record
    copy = temporary(out, record.type)
    copy.copy(out, record)
    return copy


def _printf(out: Emitter, arguments: list[Operand]) -> RValue:
    overloads = builtins_named(out, "printf")
    values = [convert(out, arguments[0], overloads[0].params[0], PASSING)]
    for argument in arguments[1:]:
        type = argument.type
        if isinstance(type, Scalar) and type.is_float:
            type = DOUBLE if "cl_khr_fp64" in out.features else FLOAT
        elif isinstance(type, Scalar):
            type = promoted(type)
        elif not isinstance(type, Vector | Pointer):
            out.fail(f"printf cannot print a value of type '{type}'")
        values.append(cast(out, argument, type).value)
    result = overloads[0].result
    return RValue(result, out.append(overloads[0], result.ir, values))
