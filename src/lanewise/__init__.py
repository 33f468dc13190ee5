"""lanewise: a compiler for GPU kernels that also runs them on the CPU.

program = lanewise.compile("kernel void twice(global float *x) { x[get_global_id(0)] *= 2; }")
program.twice(x.shape, None, x)
spirv = program.emit("spirv")
"""

from importlib import import_module
from typing import TYPE_CHECKING

from lanewise.diagnostics import (
    CompileError,
    CompileWarning,
    Diagnostic,
    Error,
    InternalError,
    KernelError,
    LaunchError,
    OptionError,
)
from lanewise.diagnostics.version import VERSION

__version__ = VERSION
__all__ = [
    "CompileError",
    "CompileWarning",
    "Diagnostic",
    "Error",
    "Image",
    "InternalError",
    "Kernel",
    "KernelError",
    "LaunchError",
    "LocalMemory",
    "OptionError",
    "Program",
    "Sampler",
    "compile",
    "load",
]

# These load on first use, so that compiling to SPIR-V imports neither NumPy nor llvmlite.
_RUNTIME_MODULES = {
    "Image": "images",
    "Kernel": "kernel",
    "LocalMemory": "arguments",
    "Program": "program",
    "Sampler": "images",
    "compile": "program",
    "load": "program",
    "load_ipython_extension": "notebook",
}

if TYPE_CHECKING:
    from lanewise.runtime.arguments import LocalMemory
    from lanewise.runtime.images import Image, Sampler
    from lanewise.runtime.kernel import Kernel
    from lanewise.runtime.program import Program, compile, load
else:

    def __getattr__(name):
        if name not in _RUNTIME_MODULES:
            raise AttributeError(f"module 'lanewise' has no attribute '{name}'")
        value = getattr(import_module(f"lanewise.runtime.{_RUNTIME_MODULES[name]}"), name)
        globals()[name] = value
        return value

    def __dir__():
        return __all__
