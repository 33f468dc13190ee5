"""MLIR as an input and as an output."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lanewise.ir.module import Module
from lanewise.ir.rewrite import clone_module

if TYPE_CHECKING:
    from lanewise.driver.options import Options


def emit(module: Module, options: Options, arch: str | None, assembly: bool) -> str:
    """The llvm dialect for SPIR, with built-ins left as calls of their mangled names."""
    from lanewise.mlir.printer import print_module
    from lanewise.passes.pipeline import optimize

    module = clone_module(module)
    optimize(module, options.opt_level, required=lambda callee: callee.is_kernel)
    return print_module(module)
