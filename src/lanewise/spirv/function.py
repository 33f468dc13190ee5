"""Writes one function, operation by operation, through the table of writers."""

from __future__ import annotations

from lanewise.diagnostics import CompileError
from lanewise.ir import ops
from lanewise.ir.core import Op
from lanewise.ir.module import Function
from lanewise.ir.types import PRIVATE
from lanewise.spirv import arithmetic, builtins, memory
from lanewise.spirv.body import Body, Writer
from lanewise.spirv.control import Control
from lanewise.spirv.grammar import FUNCTION_CONTROL, PARAMETER_ATTRIBUTE
from lanewise.spirv.sections import Inexpressible, Sections, Words
from lanewise.spirv.symbols import Callee, Symbols, is_indirect
from lanewise.targets.builtins import Builtin

_CONTROLS = {"always_inline": "Inline", "no_inline": "DontInline"}
_ATTRIBUTES = {
    "llvm.zeroext": "Zext",
    "llvm.signext": "Sext",
    "llvm.byval": "ByVal",
    "llvm.sret": "Sret",
    "llvm.noalias": "NoAlias",
    "llvm.readonly": "NoWrite",
}


def is_writable(function: Function) -> bool:
    """Whether SPIR-V has each kind of operation in the function. Types are not looked at."""
    kinds = {op.kind for block in function.body.blocks for op in block.ops}
    return all(kind.traits & ops.TERMINATOR or _WRITERS[kind] is not _refuse for kind in kinds)


def write_function(callee: Callee, symbols: Symbols) -> None:
    sections, function = symbols.constants.sections, callee.function
    section = sections.declarations if function.is_declaration else sections.definitions
    params = write_header(sections, section, callee, callee.id)
    if not function.is_declaration:
        section += _blocks(Body(function, symbols), params)
    sections.add(section, "FunctionEnd")


def write_header(sections: Sections, section: Words, callee: Callee, id: int) -> list[int]:
    """Begin a function with the callee's signature, and return the ids of its parameters."""
    function = callee.function
    controls = [FUNCTION_CONTROL[name] for key, name in _CONTROLS.items() if key in function.attrs]
    sections.add(section, "Function", callee.result_type, id, max(controls, default=0), callee.type)
    params = [sections.new_id() for _ in callee.params]
    for param, (type, attrs) in zip(params, callee.params, strict=True):
        sections.add(section, "FunctionParameter", type, param)
        for key in attrs:
            if key in _ATTRIBUTES:
                sections.decorate(param, "FuncParamAttr", PARAMETER_ATTRIBUTE[_ATTRIBUTES[key]])
        if "llvm.align" in attrs:
            sections.align(param, attrs["llvm.align"])
        if "parameter" in attrs:
            sections.name(param, attrs["parameter"].name)
    return params


def _receive(body: Body, params: list[int]) -> None:
    function = body.function
    if is_indirect(function.signature.result):
        body.result_place, *params = params
    for param, id, pointee in zip(function.params, params, body.callee.pointees, strict=True):
        body.ids[param] = body.value("Load", param.type, id) if is_indirect(param.type) else id
        body.pointees[param] = pointee


def _blocks(body: Body, params: list[int]) -> Words:
    control, ids = Control(body), body.ids
    for block in control.order:
        control.enter(block)
        if block is control.order[0]:
            _receive(body, params)
        try:
            for op in block.ops[:-1]:
                ids[op] = _WRITERS[op.kind](body, op)
            op = block.terminator
            control.leave(block, op)
        except Inexpressible as reason:
            what = op.attrs.get("callee") or op.attrs.get("intrin") or op.kind.name
            message = f"SPIR-V cannot express '{what.removeprefix('cl.')}': {reason}"
            raise CompileError.at(op.loc or body.function.loc, message) from None
    return control.finish()


def _call(body: Body, op: Op) -> int:
    if "callee" not in op.attrs:
        raise Inexpressible("it has no calls through pointers")
    function = body.symbols.module.function(op.attrs["callee"])
    if function.is_declaration:
        from lanewise.spirv import foreign

        if writer := foreign.writer_for(function):
            return writer(body, op)
    callee = body.symbols.callee(function.symbol)
    body.callee.calls[callee] = None
    args = list(map(body.passed, op.operands, callee.pointees))
    for index, value in enumerate(op.operands):
        if is_indirect(value.type):
            place = body.variable(body.types.pointer(PRIVATE, value.type))
            body.effect("Store", place, args[index])
            args[index] = place
    if not is_indirect(op.type):
        return body.typed("FunctionCall", callee.result_type, (callee.id, *args))
    place = body.variable(body.types.pointer(PRIVATE, op.type))
    body.typed("FunctionCall", callee.result_type, (callee.id, place, *args))
    return body.value("Load", op.type, place)


def _refuse(body: Body, op: Op) -> int:
    raise Inexpressible("it has no such instruction")


class _Writers(dict[ops.OpKind, Writer]):
    def __missing__(self, kind: ops.OpKind) -> Writer:
        writer = builtins.writer_for(kind.function) if isinstance(kind, Builtin) else None
        self[kind] = writer or _refuse
        return self[kind]


_WRITERS = _Writers({**arithmetic.WRITERS, **memory.WRITERS, ops.CALL: _call})
