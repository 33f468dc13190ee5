"""Refuses, with a place in the source, what a GPU target cannot do."""

from __future__ import annotations

from collections.abc import Iterator

from lanewise.diagnostics import CompileError, Location
from lanewise.gpu.backend import Backend
from lanewise.ir import ops
from lanewise.ir.layout import align_up
from lanewise.ir.module import Function, Global, Module
from lanewise.ir.rewrite import referenced_symbols
from lanewise.ir.types import LOCAL, HandleType, Type
from lanewise.targets.builtins import Builtin

MOST_WORK_ITEMS = 1024


def check_input(module: Module, backend: Backend) -> None:
    if module.layout.pointer_bits != 64:
        raise CompileError.at(None, f"{backend.label} needs a program with 64-bit pointers")
    for function in module.functions:
        for type, loc in _types(function):
            if isinstance(type, HandleType) and type.name != "event_t":
                is_image = type.name.startswith(("image", "sampler"))
                what = "images and samplers are" if is_image else "it is"
                message = f"'{function.symbol}' uses '{type.name}', and {what} not supported"
                raise CompileError.at(loc, f"{message} on {backend.label}")
        for op in function.walk():
            name = op.attrs["intrin"] if op.kind is ops.INTRINSIC else backend.intrinsic_prefix
            if not name.startswith(backend.intrinsic_prefix):
                raise CompileError.at(op.loc, f"'{name}' is not an intrinsic of {backend.label}")
        x, y, z = function.attrs.get("reqd_work_group_size", (1, 1, 1))
        if x * y * z > MOST_WORK_ITEMS:
            message = f"kernel '{function.symbol}' requires work-groups of {x * y * z} items"
            raise CompileError.at(function.loc, f"{message}; the limit is {MOST_WORK_ITEMS}")


def check_complete(module: Module, backend: Backend) -> None:
    """Nothing is left to link, other than what the target provides."""
    for function in module.functions:
        for op in function.walk():
            if isinstance(op.kind, Builtin) and op.kind.function not in backend.provided:
                message = f"'{op.kind.function}' is not supported on {backend.label}"
                raise CompileError.at(op.loc, message)
            callee = op.attrs["callee"] if op.kind is ops.CALL else function.symbol
            if module.function(callee).is_declaration and callee not in backend.provided:
                raise CompileError.at(op.loc, f"function '{callee}' is called but not defined")
    used = set().union(*map(referenced_symbols, module.symbols.values()))
    for variable in module.globals:
        is_declaration = variable.initializer is None and variable.is_exported
        if is_declaration and variable.space != LOCAL and variable.symbol in used:
            message = f"variable '{variable.symbol}' is used but not defined"
            raise CompileError.at(variable.loc, message)


def check_local_memory(module: Module, backend: Backend) -> None:
    if not any(variable.space == LOCAL for variable in module.globals):
        return
    references = {name: referenced_symbols(symbol) for name, symbol in module.symbols.items()}
    for kernel in module.kernels:
        reached, pending = set[str](), [kernel.symbol]
        while pending:
            new = references[pending.pop()] - reached
            reached |= new
            pending += new
        symbols = [module.symbols[name] for name in reached]
        variables = [s for s in symbols if isinstance(s, Global) and s.space == LOCAL]
        size = sum(align_up(module.layout.size(v.value_type), v.alignment) for v in variables)
        if size > backend.local_limit:
            message = f"kernel '{kernel.symbol}' needs {size} bytes of local memory"
            limit = f"the limit on {backend.processor} is {backend.local_limit}"
            raise CompileError.at(kernel.loc, f"{message}; {limit}")


def _types(function: Function) -> Iterator[tuple[Type, Location | None]]:
    for type in function.signature.params:
        yield type, function.loc
    for op in function.walk():
        for value in (op, *op.operands):
            yield value.type, op.loc
