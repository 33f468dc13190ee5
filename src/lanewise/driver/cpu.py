"""Machine code for the CPU: one kernel for one kind of launch, or all kernels as an object file."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from lanewise.diagnostics import OptionError, Source
from lanewise.driver.cpu_pipeline import lower, shared_variables
from lanewise.driver.options import Options
from lanewise.ir import ops
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import clone_module
from lanewise.ir.types import I1
from lanewise.llvm.printer import print_module
from lanewise.native.machine import Machine, host
from lanewise.simd import abi, watch
from lanewise.simd.abi import Compiled, Lowered
from lanewise.targets import processors
from lanewise.targets.triples import cpu_triple

# Beyond these, LLVM's optimizing code generator takes far more than linear time. It may turn a
# scalar select into blocks.
_MOST_BLOCKS = 2500
_MOST_OPERATIONS = 40_000


def host_processor() -> processors.Processor:
    triple, _, features = host()
    return processors.describe(triple, features)


def compile_kernel(module: Module, name: str, options: Options, shape: abi.Shape) -> Compiled:
    """For this machine. The program's variables are left to `compile_variables`."""
    output = Module()
    lowered = lower(module, name, options, shape, host_processor(), output)
    for declaration in watch.declarations() if options.check == "full" else ():
        output.add(declaration)
    imports = tuple(name for name in shared_variables(module) if name in output.symbols)
    for variable in output.globals:
        if variable.symbol in imports:
            variable.initializer, variable.linkage = None, "external"
    return Compiled(
        lowered, _generate(output, host(), level=2 * lowered.entry.within_loops), imports
    )


def compile_variables(module: Module) -> tuple[bytes, list[str]]:
    """An object that holds the program's variables, and their names."""
    output = clone_module(module, shared_variables(module))
    for variable in output.globals:
        variable.linkage = "external"
    return _generate(output, host()), list(output.symbols)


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
    _lower_all(module, options, processors.describe(triple, features), output)
    code = _generate(output, (triple, cpu, features), assembly)
    return code.decode() if assembly else code


def header(module: Module, options: Options, arch: str | None) -> str:
    """The C header for the object that `emit` gives with the same arguments."""
    from lanewise.driver.c_header import c_header

    triple, _, features = _target(options, arch)
    lowered = _lower_all(module, options, processors.describe(triple, features), Module())
    return c_header(list(zip(module.kernels, lowered, strict=True)))


def _lower_all(
    module: Module, options: Options, processor: processors.Processor, output: Module
) -> list[Lowered]:
    if options.check == "full":
        raise OptionError.at(None, 'check="full" works only in launches from Python')
    shape = abi.Shape(small_objects=True)
    return [lower(module, k.symbol, options, shape, processor, output) for k in module.kernels]


def _target(options: Options, arch: str | None) -> tuple[str, str, str]:
    """The triple, processor and features that the options ask for."""
    given = options.triple if options.triple.startswith(("x86", "aarch64", "arm64")) else ""
    family = _family(given or host()[0])
    if arch == "native" and family != _family(host()[0]):
        raise OptionError.at(
            None, f"'native' is this machine's processor, which is not for {given}"
        )
    if arch == "native" or not (arch or given):
        return host()
    if not given:
        family = next((name for name, known in processors.KNOWN.items() if arch in known), family)
        given = host()[0] if family == _family(host()[0]) else f"{family}-linux-gnu"
    known = processors.KNOWN[family]
    arch = arch or next(iter(known))
    if arch not in known:
        raise OptionError.choice("processor", arch, ["native", *known])
    return given, arch, known[arch]


def _family(triple: str) -> str:
    return "x86_64" if triple.startswith("x86") else "aarch64"


@cache
def _machine(triple: str, cpu: str, features: str, effort: int = 1) -> Machine:
    return Machine(triple, cpu, features, effort)


def _is_huge(function: Function) -> bool:
    blocks = function.body.blocks
    choices = sum(op.kind is ops.SELECT and op.operands[0].type is I1 for op in function.walk())
    size = sum(len(block.ops) for block in blocks)
    return len(blocks) + choices > _MOST_BLOCKS or size > _MOST_OPERATIONS


def _generate(
    module: Module, target: tuple[str, str, str], assembly: bool = False, level: int = 0
) -> bytes:
    machine = _machine(*target, 0 if any(map(_is_huge, module.functions)) else 1)
    triple = cpu_triple(machine.triple, machine.data_layout)
    text = print_module(module, triple)
    if machine.triple.startswith("x86") and "+f16c" not in machine.features and "half" in text:
        from lanewise.library.half_routines import add_half_routines

        add_half_routines(module)
        text = print_module(module, triple)
    return machine.compile(text, assembly, level)
