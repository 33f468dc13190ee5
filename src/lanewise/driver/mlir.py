"""MLIR as an input and as an output."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lanewise.ir import ops
from lanewise.ir.module import Module
from lanewise.ir.rewrite import clone_module
from lanewise.targets.spaces import NVPTX

if TYPE_CHECKING:
    from lanewise.driver.options import Options


def load(data: bytes, name: str) -> Module:
    """The verified program as it is written, in one module."""
    from lanewise.mlir.checking import verify
    from lanewise.mlir.lowering.program import merge_modules
    from lanewise.mlir.parser import read_module
    from lanewise.mlir.scanner import decode

    # Where no target is named, space 0 is what it is for NVIDIA and AMD: generic.
    module = read_module(decode(data, name), NVPTX)
    verify(module)
    merge_modules(module)
    return module


def read(data: bytes, name: str, options: Options) -> Module:
    from lanewise.mlir.lowering.program import lower_program
    from lanewise.passes.expand_memory import expand_memory
    from lanewise.passes.pipeline import optimize

    module = load(data, name)
    takes_memrefs = any(kernel.kind is not ops.FUNC for kernel in module.kernels)
    lower_program(module)
    if takes_memrefs:
        for function in module.functions:
            expand_memory(function, module)
        # This takes the descriptors apart, and finds the spaces of the pointers in them.
        optimize(module, 1, required=lambda callee: True)
    return module


def emit(module: Module, options: Options, arch: str | None, assembly: bool) -> str:
    """The llvm dialect for SPIR, with built-ins left as calls of their mangled names."""
    from lanewise.mlir.printer import print_module
    from lanewise.passes.pipeline import optimize

    module = clone_module(module)
    optimize(module, options.opt_level, required=lambda callee: callee.is_kernel)
    return print_module(module)
