"""Compiles an MLIR program's functions for this machine, with LLVM's own optimizer."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.diagnostics import Diagnostic
from lanewise.driver.mlir import load
from lanewise.driver.options import Options
from lanewise.ir.dialects import gpu
from lanewise.ir.module import Function, Global, Module
from lanewise.ir.rewrite import reachable_symbols
from lanewise.library import link
from lanewise.llvm.printer import print_module
from lanewise.mlir.lowering.conversion import unsupported
from lanewise.mlir.lowering.faults import guard
from lanewise.mlir.lowering.interface import Interface, add_entry_point, describe
from lanewise.mlir.lowering.program import lower_program
from lanewise.native.machine import Machine, host
from lanewise.simd.abi import Place
from lanewise.targets.triples import cpu_triple

MAIN_NAMES = "main", "entry"


class Compiled(NamedTuple):
    code: bytes
    interfaces: dict[str, Interface]
    sites: list[tuple[str, str, Place]]  # the message, function and place of each check
    imports: dict[str, Diagnostic]  # with the error for each, should it not be found


def compile_functions(data: bytes, name: str, options: Options) -> Compiled:
    """Into one object, so that they share the program's variables."""
    module = load(data, name)
    on_device = {f.symbol for f in module.functions if f.is_kernel or f.kind is gpu.FUNC}
    public = [
        f
        for f in module.functions
        if f.symbol not in on_device and (f.is_exported or f.symbol in MAIN_NAMES)
    ]
    interfaces = {function.symbol: describe(function, module) for function in public}
    for_kernels = reachable_symbols(module, on_device) & {f.symbol for f in module.functions}
    module.remove(for_kernels - reachable_symbols(module, interfaces))
    lower_program(module, runs_here=True, checked=options.check != "off")
    module.remove(set(module.symbols) - reachable_symbols(module, interfaces))
    sites = [(message, function, Place.of(loc)) for message, function, loc in guard(module)]
    for symbol, interface in interfaces.items():
        add_entry_point(module, module.function(symbol), interface)
    link(module, "cpu")
    for op in module.walk():
        if op.kind.form == "builtin":
            raise unsupported(op, "outside a kernel")
    machine = Machine(*host(), effort=3)
    text = print_module(module, cpu_triple(machine.triple, machine.data_layout))
    return Compiled(
        machine.compile(text, level=3 * bool(options.opt_level)),
        interfaces,
        sites,
        _imports(module),
    )


def _imports(module: Module) -> dict[str, Diagnostic]:
    return {
        name: Diagnostic("error", f"'{name}' is used but never defined", symbol.loc)
        for name, symbol in module.symbols.items()
        if (isinstance(symbol, Function) and symbol.is_declaration)
        or (isinstance(symbol, Global) and symbol.initializer is None)
    }
