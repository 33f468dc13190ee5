"""Splits each kernel into an entry, with the target's way of passing arguments, and a function.

A GPU's entries cannot be called, so this also serves kernels that call kernels.
"""

from __future__ import annotations

from lanewise.gpu.backend import Backend
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.module import Function, Module
from lanewise.ir.types import FunctionType


def split_kernels(module: Module, backend: Backend) -> None:
    bodies = {kernel.symbol: _take_body(kernel, module) for kernel in module.kernels}
    for function in module.functions:
        for op in function.walk():
            if op.kind is ops.CALL and op.attrs["callee"] in bodies:
                op.attrs = {**op.attrs, "callee": bodies[op.attrs["callee"]].symbol}
    for name, body in bodies.items():
        _write_entry(module.function(name), body, module, backend)


def _take_body(kernel: Function, module: Module) -> Function:
    name = module.fresh_name(f"{kernel.symbol}.body")
    body = module.add(Function(name, kernel.signature, "internal", kernel.loc))
    body.regions, kernel.regions = kernel.regions, body.regions
    body.attrs = {**kernel.attrs, "always_inline": True, "no_inline": False}
    body.arg_attrs = kernel.arg_attrs
    return body


def _write_entry(kernel: Function, body: Function, module: Module, backend: Backend) -> None:
    params = list(map(backend.entry_parameter, body.signature.params, body.arg_attrs))
    kernel.signature = FunctionType(tuple(type for type, _ in params), ())
    kernel.arg_attrs = [attrs for _, attrs in params]
    kernel.attrs = {**kernel.attrs, "llvm_attributes": tuple(backend.entry_attributes(kernel))}
    kernel.linkage = "external"
    builder = Builder(kernel.add_entry(), kernel.loc)
    pairs = zip(kernel.params, kernel.arg_attrs, strict=True)
    builder.call(body, [backend.receive(builder, module, *pair) for pair in pairs])
    builder.ret()
