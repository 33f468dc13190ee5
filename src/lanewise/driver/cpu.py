"""The CPU's pipeline: one kernel for one kind of launch, or all kernels as an object file."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from lanewise.diagnostics import CompileError, OptionError, Source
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
from lanewise.llvm.printer import print_module
from lanewise.native.machine import Machine, host
from lanewise.passes.dead_code import dead_code
from lanewise.passes.inline import inline
from lanewise.passes.mem2reg import mem2reg
from lanewise.passes.pipeline import cleanup, optimize_function
from lanewise.passes.scalarize import scalarize
from lanewise.passes.simplify_libcalls import OWN, simplify_libcalls
from lanewise.simd import abi, watch, work_items
from lanewise.simd.abi import Compiled, Lowered
from lanewise.simd.lower import Request, lower_kernel
from lanewise.simd.machine_ops import Inputs
from lanewise.simd.undefined import check_undefined_values
from lanewise.targets import processors
from lanewise.targets.triples import cpu_triple

# LLVM splits vectors at 256 bits on some processors unless told that they are meant.
_ATTRIBUTES = ('"min-legal-vector-width"="512"', '"prefer-vector-width"="512"')


def compile_kernel(module: Module, name: str, options: Options, shape: abi.Shape) -> Compiled:
    """For this machine. The program's variables are left to `compile_variables`."""
    output = Module()
    triple, _, features = host()
    lowered = lower(module, name, options, shape, processors.describe(triple, features), output)
    for declaration in watch.declarations() if options.check == "full" else ():
        output.add(declaration)
    imports = tuple(name for name in shared_variables(module) if name in output.symbols)
    for variable in output.globals:
        if variable.symbol in imports:
            variable.initializer, variable.linkage = None, "external"
    return Compiled(lowered, _generate(output, _machine(*host())), imports)


def shared_variables(module: Module) -> list[str]:
    """What all kernels must see one copy of. Constants count only if a variable can point there."""
    variables = [variable for variable in module.globals if variable.space != LOCAL]
    if all(variable.is_constant for variable in variables):
        return []
    return [variable.symbol for variable in variables]


def compile_variables(module: Module) -> tuple[bytes, list[str]]:
    """An object that holds the program's variables, and their names."""
    output = clone_module(module, shared_variables(module))
    for variable in output.globals:
        variable.linkage = "external"
    return _generate(output, _machine(*host())), list(output.symbols)


def compile_watcher() -> bytes:
    """The functions that kernels call with check="full"."""
    from lanewise.opencl.settings import Settings
    from lanewise.opencl.translate import translate

    path = Path(watch.__file__).with_suffix(".cl")
    module = translate(Source(path.name, path.read_text()), Settings(warnings=("-w",))).module
    machine = _machine(*host())
    return machine.compile(print_module(module, cpu_triple(machine.triple)), level=2)


def emit(module: Module, options: Options, arch: str | None, assembly: bool) -> bytes | str:
    triple, cpu, features = _target(options, arch)
    output = Module()
    lower_all(module, options, processors.describe(triple, features), output)
    code = _generate(output, _machine(triple, cpu, features), assembly)
    return code.decode() if assembly else code


def lower_all(
    module: Module, options: Options, processor: processors.Processor, output: Module
) -> list[Lowered]:
    if options.check == "full":
        raise OptionError.at(None, 'check="full" works only in launches from Python')
    shape = abi.Shape(small_objects=True)
    return [lower(module, k.symbol, options, shape, processor, output) for k in module.kernels]


def _target(options: Options, arch: str | None) -> tuple[str, str, str]:
    """The triple, processor and features that the options ask for."""
    triple = options.triple if options.triple.startswith(("x86", "aarch64", "arm64")) else host()[0]
    if arch == "native" or (arch is None and triple == host()[0] and not options.triple):
        return host()
    known = processors.KNOWN["x86_64" if triple.startswith("x86") else "aarch64"]
    arch = arch or next(iter(known))
    if arch not in known:
        raise OptionError.choice("processor", arch, ["native", *known])
    return triple, arch, known[arch]


@cache
def _machine(triple: str, cpu: str, features: str) -> Machine:
    return Machine(triple, cpu, features)


def _generate(module: Module, machine: Machine, assembly: bool = False) -> bytes:
    triple = cpu_triple(machine.triple, machine.data_layout)
    text = print_module(module, triple)
    if machine.triple.startswith("x86") and "+f16c" not in machine.features and "half" in text:
        from lanewise.library.half_routines import add_half_routines

        add_half_routines(module)
        text = print_module(module, triple)
    return machine.compile(text, assembly)


def lower(
    source: Module,
    name: str,
    options: Options,
    shape: abi.Shape,
    processor: processors.Processor,
    output: Module,
) -> Lowered:
    """Add a kernel's entry point, and all that it needs, to `output`."""
    module = clone_module(source, [name, *shared_variables(source)])
    kernel = module.function(name)
    for function in module.functions:
        function.is_kernel = function is kernel
        function.linkage = "external" if function is kernel else "internal"
        function.attrs = {key: v for key, v in function.attrs.items() if key != "no_inline"}
        if options.opt_level:
            simplify_libcalls(function, module, OWN)
    for variable_name in shared_variables(source):
        module.symbols[variable_name].linkage = "external"
    link(module, "cpu")
    inline(module, _must_inline, finish=lambda f: f is not kernel and _optimize(f, module, options))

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
    request = Request(symbol, shape, processor, sees_groups, options.check, width)
    functions, entry = lower_kernel(inputs, module, request)
    for function in functions:
        function.attrs = {"llvm_attributes": _ATTRIBUTES}
        output.add(function)
    for variable in module.globals:
        if variable.space != LOCAL and variable.symbol not in output.symbols:
            output.add(_defined(variable))
    return Lowered(entry, texels, kernel.attrs.get("printf_formats"))


def _defined(variable: Global) -> Global:
    if variable.initializer is None and variable.is_exported:
        raise CompileError.at(variable.loc, f"'{variable.symbol}' is used but never defined")
    variable.linkage = "internal"
    return variable


def _optimize(function: Function, module: Module, options: Options) -> bool:
    if options.check == "full":  # every access stays as it is written
        for op in function.walk():
            if op.kind in (ops.LOAD, ops.STORE) and _moves_aggregate(op):
                op.flags |= ops.COPIES
        return scalarize(function, module) | dead_code(function, module)
    if not options.opt_level:
        return scalarize(function, module)
    optimize_function(function, module, options.opt_level, scalars=True)
    return True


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
