"""The passes that take one kernel from a reader's IR to functions for the CPU."""

from __future__ import annotations

from lanewise.diagnostics import CompileError
from lanewise.driver.options import Options
from lanewise.ir import ops
from lanewise.ir.constants import const
from lanewise.ir.core import Op
from lanewise.ir.module import Function, Global, Module
from lanewise.ir.rewrite import clone_module, replace_uses
from lanewise.ir.types import LOCAL, ArrayType, HandleType, PointerType, StructType
from lanewise.library import link
from lanewise.library.images import expand_images, lower_images
from lanewise.library.printing import lower_printf
from lanewise.passes.dead_code import dead_code
from lanewise.passes.inline import inline
from lanewise.passes.mem2reg import mem2reg
from lanewise.passes.pipeline import cleanup, optimize_function
from lanewise.passes.scalarize import scalarize
from lanewise.passes.simplify_libcalls import OWN, simplify_libcalls
from lanewise.simd import abi, work_items
from lanewise.simd.abi import Lowered
from lanewise.simd.frames import Request
from lanewise.simd.lower import lower_kernel
from lanewise.simd.machine_ops import Inputs
from lanewise.simd.remarks import Remarks
from lanewise.simd.undefined import check_undefined_values
from lanewise.targets import processors

# LLVM aligns spilled vectors only with a frame pointer, and on some processors splits vectors at
# 256 bits unless told that they are meant.
_ATTRIBUTES = (
    '"frame-pointer"="all"',
    '"min-legal-vector-width"="512"',
    '"prefer-vector-width"="512"',
)


def shared_variables(module: Module) -> list[str]:
    """What all kernels must see one copy of. Constants count only if a variable can point there."""
    variables = [variable for variable in module.globals if variable.space != LOCAL]
    if all(variable.is_constant for variable in variables):
        return []
    return [variable.symbol for variable in variables]


def lower(
    source: Module,
    name: str,
    options: Options,
    shape: abi.Shape,
    processor: processors.Processor,
    output: Module,
    remarks: Remarks | None = None,
) -> Lowered:
    """Add a kernel's entry point, and all that it needs, to `output`."""
    shared = shared_variables(source)
    module = clone_module(source, [name, *shared])
    kernel = module.function(name)
    if (size := kernel.attrs.get("sub_group_size", 1)) != 1:
        message = f"'{name}' needs sub-groups of {size}, but on the CPU they have one work-item"
        raise CompileError.at(kernel.loc, message)
    for function in module.functions:
        function.is_kernel = function is kernel
        function.linkage = "external" if function is kernel else "internal"
        function.attrs = {key: v for key, v in function.attrs.items() if key != "no_inline"}
        if options.opt_level:
            simplify_libcalls(function, module, OWN)
    for variable_name in shared:
        module.symbols[variable_name].linkage = "external"
    link(module, "cpu")

    def finish(function: Function) -> None:
        if function is not kernel:  # that waits until it is specialized
            _optimize(function, module, options)

    inline(module, _must_inline, finish=finish)

    is_full = options.check == "full"
    if not is_full or any(isinstance(type, HandleType) for type in kernel.signature.params):
        mem2reg(kernel, module)
    lower_images(kernel)
    lower_printf(kernel, module)
    _specialize(kernel, shape, module)
    expand_images(kernel)
    sees_groups = is_full or _sees_groups(kernel, module)
    shape = shape if sees_groups else shape._replace(local_size=None)
    inputs = Inputs(kernel)
    texels = {a["parameter"].name: a["texels"] for a in kernel.arg_attrs if "texels" in a}
    work_items.lower_work_items(inputs, shape)
    _optimize(kernel, module, options)
    for function in module.functions if is_full and options.language == "opencl" else ():
        check_undefined_values(function)

    symbol = f"lanewise_{name}"
    width = 1 if is_full else options.simd_width
    request = Request(symbol, shape, processor, sees_groups, options.check, width, remarks)
    for variable in module.globals:  # each kernel has its own tables, whose names may clash
        if variable.symbol not in source.symbols:
            variable.attrs = {**variable.attrs, "output_name": f"{symbol}.{variable.symbol}"}
    functions, entry = lower_kernel(inputs, module, request)
    for function in functions:
        function.attrs = {"llvm_attributes": _ATTRIBUTES}
        output.add(function)
    for variable in module.globals:
        variable.symbol = variable.attrs.get("output_name", variable.symbol)
        if variable.space != LOCAL and variable.symbol not in output.symbols:
            output.add(_defined(variable))
    return Lowered(entry, texels, kernel.attrs.get("printf_formats"))


def _defined(variable: Global) -> Global:
    if variable.initializer is None and variable.is_exported:
        raise CompileError.at(variable.loc, f"'{variable.symbol}' is used but never defined")
    variable.linkage = "internal"
    return variable


def _optimize(function: Function, module: Module, options: Options) -> None:
    if options.check == "full":  # every access stays as it is written
        for op in function.walk():
            if op.kind in (ops.LOAD, ops.STORE) and _moves_aggregate(op):
                op.flags |= ops.COPIES
        scalarize(function, module)
        dead_code(function, module)
    elif options.opt_level:
        optimize_function(function, module, options.opt_level, scalars=True)
    else:
        scalarize(function, module)


def _moves_aggregate(access: Op) -> bool:
    type = access.operands[0].type if access.kind is ops.STORE else access.type
    return isinstance(type, ArrayType | StructType)


def _must_inline(function: Function) -> bool:
    """Only the kernel itself knows the work-item, the images and the buffer to print to."""
    return any(isinstance(type, HandleType) for type in function.signature.params) or any(
        op.kind.form == "builtin" and not op.kind.name.startswith("cl.to_")
        for op in function.walk()
    )


def _specialize(kernel: Function, shape: abi.Shape, module: Module) -> None:
    params = list(zip(kernel.params, kernel.arg_attrs, strict=True))
    special = [param for param, attrs in params if attrs.get("specialize")]
    if shape.constants:
        pairs = zip(special, shape.constants, strict=True)
        replace_uses(kernel.body, {param: const(param.type, number) for param, number in pairs})
        cleanup(kernel, module)
    for param, attrs in params:
        if shape.disjoint and isinstance(param.type, PointerType):
            attrs["llvm.noalias"] = True


def _sees_groups(kernel: Function, module: Module) -> bool:
    """Whether the kernel could tell one way to cut the range into groups from another."""
    return (
        any(op.kind.name in work_items.GROUP_NAMES for op in kernel.walk())
        or any(variable.space == LOCAL for variable in module.globals)
        or PointerType(LOCAL) in kernel.signature.params
    )
