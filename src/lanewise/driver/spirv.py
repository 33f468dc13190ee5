"""The way from the IR to SPIR-V.

Drivers optimize what they load, so only what they cannot do is done here. A function is copied
and rewritten only if it has something for a pass to change.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from lanewise.diagnostics import CompileError
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import clone_module, clone_symbol
from lanewise.passes.simplify_libcalls import has_candidates, simplify_libcalls
from lanewise.spirv.function import is_writable
from lanewise.spirv.module import is_root, write_module

if TYPE_CHECKING:
    from lanewise.driver.options import Options


def emit(module: Module, options: Options, arch: str | None, assembly: bool) -> bytes | str:
    def write(module: Module) -> bytes:
        return write_module(module, options.spirv_max_version, options.spirv_argument_info)

    module = _expanded(module, options)
    try:
        binary = write(module)
    except CompileError:
        # Few modules have a type that SPIR-V lacks, and writing is the cheapest way to find one.
        binary = write(_legalized(module))
    if not assembly:
        return binary
    from lanewise.spirv.text import disassemble

    return disassemble(binary)


def _expanded(module: Module, options: Options) -> Module:
    """A module with only operations that SPIR-V has. It shares the symbols that needed nothing."""
    twin = Module(module.layout.pointer_bits)
    twin.attrs = {"source": ("opencl", options.settings.version), **module.attrs}
    work: list[Callable[[], bool]] = []
    for symbol in module.symbols.values():
        if isinstance(symbol, Function) and (passes := _passes_for(symbol, options)):
            symbol = clone_symbol(symbol)
            work += [partial(function_pass, symbol, twin) for function_pass in passes]
        twin.add(symbol)
    for run in work:
        run()
    return twin


def _passes_for(function: Function, options: Options) -> list[Callable[..., bool]]:
    passes: list[Callable[..., bool]] = []
    if options.opt_level and has_candidates(function):
        passes.append(simplify_libcalls)
    if not is_writable(function):
        from lanewise.passes.expand_intrinsics import expand_intrinsics
        from lanewise.passes.expand_memory import expand_memory
        from lanewise.passes.lower_atomics import lower_atomics

        passes += lower_atomics, expand_intrinsics, expand_memory
    return passes


def _legalized(module: Module) -> Module:
    from lanewise.passes.dead_code import dead_code
    from lanewise.passes.expand_atomics import expand_atomics
    from lanewise.passes.infer_spaces import infer_spaces
    from lanewise.passes.legalize import legalize
    from lanewise.passes.mem2reg import mem2reg
    from lanewise.passes.return_at_traps import return_at_traps

    module = clone_module(module, [name for name, s in module.symbols.items() if is_root(s)])
    return_at_traps(module)
    for function in module.functions:
        # A handle or a pointer to constants may be at fault only for where it is kept.
        for function_pass in (mem2reg, infer_spaces, expand_atomics):
            function_pass(function, module)
    legalize(module)
    for function in module.functions:
        dead_code(function, module)
    return module
