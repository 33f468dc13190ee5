"""Compiles an MLIR program's functions for this machine, with LLVM's own optimizer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lanewise.diagnostics import Diagnostic
from lanewise.driver.mlir import load
from lanewise.driver.options import Options
from lanewise.ir.dialects import func, gpu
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


class Listing(NamedTuple):
    names: list[str]
    share_variables: bool


def list_functions(data: bytes, name: str) -> Listing:
    module = load(data, name)
    on_host = [f for f in module.functions if not f.is_kernel and f.kind is not gpu.FUNC]
    names = [f.symbol for f in on_host if f.is_exported or f.symbol in MAIN_NAMES]
    variables = [s for s in module.symbols.values() if not isinstance(s, Function)]
    constant = [getattr(s, "is_constant", False) or "constant" in s.attrs for s in variables]
    return Listing(names, not all(constant))


def compile_functions(data: bytes, name: str, options: Options, names: Sequence[str]) -> Compiled:
    """Into one object, in which they share the program's variables."""
    module = load(data, name)
    interfaces = {symbol: describe(module.function(symbol), module) for symbol in names}
    taken = [op.attrs["value"] for op in module.walk() if op.kind is func.CONSTANT]
    in_tables = [variable.symbol for variable in module.globals]
    needed = reachable_symbols(module, [*names, *taken, *in_tables])
    module.remove({function.symbol for function in module.functions} - needed)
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
