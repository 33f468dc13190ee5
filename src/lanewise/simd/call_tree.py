"""Finds the functions that a kernel calls, and readies the memory accesses of each."""

from __future__ import annotations

from lanewise.analysis.origins import Origins
from lanewise.diagnostics import CompileError
from lanewise.ir import ops
from lanewise.ir.constants import const
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import prepending, replace_uses
from lanewise.ir.types import I64, VOID
from lanewise.simd.block_copies import expand_block_copies


def find_origins(kernel: Function, module: Module) -> dict[Function, Origins]:
    """For the kernel and all that it calls, callees first."""
    found: dict[str, Origins] = {}
    pending = [kernel]
    while pending:
        function = pending[-1]
        calls = [op for op in function.walk() if op.kind is ops.CALL]
        missing = [call for call in calls if call.attrs["callee"] not in found]
        for call in missing:
            pending.append(module.function(call.attrs["callee"]))
            if pending[-1].is_declaration:
                message = f"'{pending[-1].symbol}' is called but never defined"
                raise CompileError.at(call.loc, message)
        if not missing and pending.pop().symbol not in found:
            if any("llvm.byval" in attrs for attrs in function.arg_attrs):
                _copy_changed_arguments(function, Origins(function, module, found), module)
            expand_block_copies(function)
            found[function.symbol] = Origins(function, module, found)
    return {module.function(name): origins for name, origins in found.items()}


def _copy_changed_arguments(function: Function, origins: Origins, module: Module) -> None:
    """A struct passed by value is read where it lies, unless the function may change it."""
    for param, attrs in zip(function.params, function.arg_attrs, strict=True):
        if "llvm.byval" in attrs and (param in origins.written or param in origins.escaped):
            type = attrs["llvm.byval"]
            name = attrs["parameter"].name if "parameter" in attrs else ""
            with prepending(function.entry, function.loc) as builder:
                copy = builder.alloca(type, module.layout.alignment(type), name)
                replace_uses(function.body, {param: copy})
                builder.append(
                    ops.MEMCPY, VOID, (copy, param, const(I64, module.layout.size(type)))
                )
