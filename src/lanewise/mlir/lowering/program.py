"""Takes a whole MLIR program to the core IR."""

from __future__ import annotations

from lanewise.diagnostics import CompileError
from lanewise.ir import ops
from lanewise.ir.dialects import gpu
from lanewise.ir.module import Module, Symbol
from lanewise.ir.types import GENERIC, POINTERS
from lanewise.mlir.lowering import structured
from lanewise.mlir.lowering.affine import lower_affine
from lanewise.mlir.lowering.bounds import BOUNDS, add_subscript_checks
from lanewise.mlir.lowering.conversion import Conversion
from lanewise.mlir.lowering.core import to_core
from lanewise.mlir.lowering.gpu import GPU, convert_attributions, convert_kernel
from lanewise.mlir.lowering.index import lower_index
from lanewise.mlir.lowering.names import EVERYTHING, convert, merged
from lanewise.mlir.parser import nested_modules


def merge_modules(root: Module) -> None:
    """Move the contents of nested modules to the outermost."""
    for module in nested_modules(root)[1:]:
        for op in module.body.ops:
            if not isinstance(op, Symbol):
                root.body.ops.append(op)
            elif op.symbol in root.symbols:
                raise CompileError.at(
                    op.loc, f"two modules define '{op.symbol}', which is not supported"
                )
            else:
                root.add(op)
    root.body.ops = [op for op in root.body.ops if not isinstance(op, Module)]


def lower_program(module: Module, runs_here: bool = False, checked: bool = False) -> None:
    """The module has no others within it. See `Conversion` for the options."""
    lower_index(module)
    lower_affine(module)
    if checked:
        add_subscript_checks(module)
    structured.flatten(module)
    c = Conversion(module, merged(*EVERYTHING, GPU, BOUNDS), runs_here, checked)
    if module.kernels:
        c.default_pointer = POINTERS[GENERIC]  # a memref may be an argument or a variable
    for function in module.functions:
        if function.kind is gpu.FUNC:
            convert_attributions(c, function)
        is_described = function.arg_attrs and all("parameter" in a for a in function.arg_attrs)
        if function.is_kernel and (function.kind is not ops.FUNC or not is_described):
            convert_kernel(c, function)
    convert(c)
    to_core(module)
