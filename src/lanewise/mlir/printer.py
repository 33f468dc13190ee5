"""Prints a module as today's MLIR."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.core import Block, Op, Region
from lanewise.ir.dialects import func
from lanewise.ir.dialects.forms import form_of
from lanewise.ir.dialects.types import LLVMFunctionType
from lanewise.ir.module import Function, Module, Symbol
from lanewise.ir.types import VOID, FunctionType
from lanewise.mlir import symbols
from lanewise.mlir.generic import write_generic
from lanewise.mlir.materialize import missing_constants
from lanewise.mlir.parser import SPACES, syntaxes
from lanewise.mlir.writer import Names, Writer
from lanewise.targets import mangling, triples
from lanewise.targets.builtins import Builtin
from lanewise.targets.spaces import SPIR, SpaceMap


def spaces_of(module: Module) -> SpaceMap:
    """How the module's text numbers address spaces: as SPIR does, unless it was read otherwise."""
    spaces: SpaceMap = module.attrs.get(SPACES, SPIR)
    return spaces


def print_module(module: Module, generic: bool = False) -> str:
    return _operation(Writer(module, spaces_of(module), _operation, generic), module) + "\n"


def _operation(w: Writer, op: Op) -> str:
    head = ""
    if op.type is not VOID:
        head = f"{w.names[op]} = "
    elif op.results:
        head = f"{w.names[op]}:{len(op.results)} = "
    if isinstance(op, Module | Symbol):
        return _isolated(w, op)
    if op.kind.form == "builtin" or op.kind is ops.CALL:
        op = _call(w, op)
    return head + _text(w, op)


def _text(w: Writer, op: Op) -> str:
    form = form_of(op.kind)
    if w.generic or form is None or not form.syntax:
        return write_generic(w, op)
    name = "module" if op.kind is ops.MODULE else op.kind.name
    if w.in_function and name in ("func.return", "func.call"):
        name = name.removeprefix("func.")
    return name + syntaxes(form)[0].write(w, op)


def _isolated(w: Writer, op: Module | Symbol) -> str:
    plain = symbols.flatten(op, w.spaces)
    outer = w.names, w.module
    w.names = Names()
    if isinstance(op, Module):
        if SPACES not in op.attrs and op is w.module:
            triple = triples.SPIR64 if op.layout.pointer_bits == 64 else triples.SPIR
            plain.attrs = {**plain.attrs, "llvm.target_triple": triple.name}
        w.module, body = op, Block()
        body.ops = [*op.body.ops, *_declarations(op, w.spaces)]
        plain.regions = [Region([body])]
    for region in plain.regions:
        w.prologues[region] = missing_constants(plain, region, w.module)
    if op.kind is func.FUNC:
        w.function_bodies.update(op.regions)
    text = _text(w, plain)
    w.names, w.module = outer
    return text


def _declaration(overload: Builtin, spaces: SpaceMap) -> Function:
    results = () if overload.result.ir is VOID else (overload.result.ir,)
    type = FunctionType(tuple(param.ir for param in overload.params), results)
    function = Function(mangling.symbol(overload, spaces), type)
    function.attrs = {"variadic": overload.function == "printf"}
    return function


def _declarations(module: Module, spaces: SpaceMap) -> list[Function]:
    """Of the built-ins that the module's own functions call."""
    kinds = dict.fromkeys(op.kind for function in module.functions for op in function.walk())
    made = [_declaration(kind, spaces) for kind in kinds if isinstance(kind, Builtin)]
    return list({f.symbol: f for f in made if f.symbol not in module.symbols}.values())


def _call(w: Writer, op: Op) -> Op:
    """A built-in is a call of its symbol, and a variadic call must give its callee's type."""
    if isinstance(op.kind, Builtin):
        callee: Symbol | None = _declaration(op.kind, w.spaces)
    else:
        callee = w.module.symbols.get(op.attrs.get("callee", ""))
    if not isinstance(callee, Function):
        return op
    attrs = {**op.attrs, "callee": callee.symbol}
    if callee.attrs.get("variadic"):
        signature = callee.signature
        attrs["var_callee_type"] = LLVMFunctionType(signature.result, signature.params, True)
    return Op(ops.CALL, op.type, op.operands, attrs, op.flags)
