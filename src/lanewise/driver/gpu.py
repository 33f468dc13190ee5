"""The pipeline for the AMDGPU and PTX targets."""

from __future__ import annotations

from lanewise import library
from lanewise.diagnostics import CompileError
from lanewise.driver.options import Options
from lanewise.gpu import checks
from lanewise.gpu.backend import Backend, Resources
from lanewise.gpu.entries import split_kernels
from lanewise.gpu.intrinsics import lower_intrinsics
from lanewise.ir.module import Module
from lanewise.ir.rewrite import clone_module
from lanewise.llvm.printer import print_module
from lanewise.native import worker
from lanewise.passes.freeze_conditions import freeze_conditions
from lanewise.passes.inline import drop_unused_symbols
from lanewise.passes.pipeline import cleanup, optimize
from lanewise.passes.simplify_libcalls import OWN, has_candidates, simplify_libcalls
from lanewise.passes.widen_stored_pointers import widen_stored_pointers

# No later link supplies what these two count on.
_FINAL_LINKAGES = {"common": "external", "available_externally": "internal"}


def emit_amdgpu(module: Module, options: Options, arch: str | None, assembly: bool) -> bytes | str:
    return _emit(module, options, backend_for("amdgpu", arch), assembly)


def emit_ptx(module: Module, options: Options, arch: str | None, assembly: bool) -> bytes | str:
    return _emit(module, options, backend_for("ptx", arch), assembly=True)


def resources(module: Module, options: Options, target: str, arch: str | None) -> Resources:
    """The registers and memory that each kernel uses."""
    backend = backend_for(target, arch)
    assembly = _emit(module, options, backend, assembly=True)
    assert isinstance(assembly, str)
    return backend.resources(assembly)


def backend_for(target: str, arch: str | None) -> Backend:
    if target == "ptx":
        from lanewise.ptx.backend import Ptx

        return Ptx(arch)
    from lanewise.amdgpu.backend import Amdgpu

    return Amdgpu(arch)


def lower(module: Module, options: Options, backend: Backend) -> Module:
    """A copy of the module that LLVM's back end can take."""
    module = clone_module(module)
    for symbol in module.symbols.values():
        symbol.linkage = _FINAL_LINKAGES.get(symbol.linkage, symbol.linkage)
    drop_unused_symbols(module)
    checks.check_input(module, backend)
    for function in module.functions:
        if options.opt_level and has_candidates(function, OWN):
            cleanup(function, module)
            simplify_libcalls(function, module, OWN)
    split_kernels(module, backend)
    backend.prepare(module)
    library.link(module, backend.name)
    # Loops, and inlining that adds code, are left to LLVM, which knows what they cost there.
    optimize(module, min(options.opt_level, 1), budget=0)
    for function in module.functions:
        freeze_conditions(function, module)
    lower_intrinsics(module, backend)
    widen_stored_pointers(module, backend.offset_spaces)
    backend.lower(module)
    checks.check_complete(module, backend)
    checks.check_local_memory(module, backend)
    return module


def llvm_text(lowered: Module, backend: Backend) -> str:
    return print_module(lowered, backend.triple) + backend.trailer()


def _emit(module: Module, options: Options, backend: Backend, assembly: bool) -> bytes | str:
    worker.warm_up()
    module = lower(module, options, backend)
    machine = backend.triple.name, backend.processor, backend.features
    level = 3 if options.opt_level >= 2 else options.opt_level
    try:
        code = worker.generate(*machine, llvm_text(module, backend), assembly, level)
    except worker.GenerationFailed as failure:
        message = f"cannot generate code for {backend.processor}: {failure}"
        raise CompileError.at(None, message) from None
    return backend.finish(code, assembly, module)
