"""LLVM IR as an input and as an output."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lanewise.diagnostics import OptionError
from lanewise.ir.module import Module
from lanewise.ir.rewrite import clone_module
from lanewise.llvm.reader.module import Input, read_module, target_of
from lanewise.native import reading
from lanewise.targets import triples

if TYPE_CHECKING:
    from lanewise.driver.options import Options


def read(data: bytes, name: str, options: Options) -> Module:
    given = normalize(data, name)
    return read_module(given, target_of(given))


def normalize(data: bytes, name: str) -> Input:
    if reading.is_bitcode(data) or name.endswith(".bc"):
        return Input(name, reading.normalize_bitcode(data, name))
    written = reading.decode(data, name)
    return Input(name, reading.normalize_text(written), written)


def emit(module: Module, options: Options, arch: str | None, assembly: bool) -> str:
    """SPIR, with built-ins left as calls of their mangled names, as clang leaves them."""
    from lanewise.llvm.printer import print_module
    from lanewise.passes.freeze_conditions import freeze_conditions
    from lanewise.passes.pipeline import optimize
    from lanewise.passes.simplify_libcalls import simplify_libcalls

    if arch or (options.triple and not options.triple.startswith("spir")):
        message = f"LLVM IR is written only for SPIR, not for '{arch or options.triple}'"
        raise OptionError.at(None, message)
    module = clone_module(module)
    if options.opt_level:
        for function in module.functions:
            simplify_libcalls(function, module)
    # LLVM no longer lets one kernel call another.
    optimize(module, options.opt_level, required=lambda callee: callee.is_kernel)
    for function in module.functions:
        freeze_conditions(function, module)
    return print_module(
        module, triples.SPIR if module.layout.pointer_bits == 32 else triples.SPIR64
    )
