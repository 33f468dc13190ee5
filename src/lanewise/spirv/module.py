"""Writes a module: the functions and variables that it needs, its entry points and linkage."""

from __future__ import annotations

from lanewise.diagnostics import CompileError
from lanewise.ir.module import Function, Global, Module, Symbol
from lanewise.ir.rewrite import referenced_symbols
from lanewise.ir.types import VOID, VectorType
from lanewise.spirv.constants import Constants
from lanewise.spirv.function import write_function, write_header
from lanewise.spirv.grammar import ENUMS, EXECUTION_MODE, SOURCE_LANGUAGE
from lanewise.spirv.sections import Inexpressible, Sections, Version, string_words
from lanewise.spirv.symbols import Callee, Symbols
from lanewise.spirv.types import Types
from lanewise.targets import ctype

_SIZE_MODES = {"reqd_work_group_size": "LocalSize", "work_group_size_hint": "LocalSizeHint"}
_HINT_TYPES = "i8", "i16", "i32", "i64", "f16", "f32", "f64"
_QUALIFIERS = {ctype.CONST: "const", ctype.RESTRICT: "restrict", ctype.VOLATILE: "volatile"}


def is_root(symbol: Symbol) -> bool:
    """Whether a module has this symbol even if nothing in it uses it."""
    if isinstance(symbol, Function):
        return not symbol.is_declaration and (symbol.is_kernel or _is_exported(symbol))
    return isinstance(symbol, Global) and symbol.initializer is not None and symbol.is_exported


def _is_exported(function: Function) -> bool:
    """Each module that uses an inline function has it, and their exports would clash."""
    return function.is_exported and not function.linkage.startswith(("linkonce", "available"))


def write_module(
    module: Module, max_version: Version | None = None, describe_arguments: bool = False
) -> bytes:
    """Raises CompileError for any type or operation that SPIR-V lacks: nothing is expanded here."""
    sections = Sections(module.layout.pointer_bits, max_version)
    types = Types(sections)
    symbols = Symbols(module, Constants(module, sections, types))
    symbol: Symbol
    try:
        for symbol in filter(is_root, module.symbols.values()):
            if isinstance(symbol, Global):
                symbols.constants.variable(symbol.symbol)
            else:
                symbols.callee(symbol.symbol)
        for callee in symbols.callees:
            symbol = callee.function
            write_function(callee, symbols)
        called = {target for callee in symbols.callees for target in callee.calls}
        entry_points = {}
        for callee in symbols.callees:
            symbol = callee.function
            if id := _publish(sections, callee, callee in called):
                entry_points[callee] = id
                _write_modes(sections, callee, id)
        # The interface depends on the version, which is settled only now.
        for callee, id in entry_points.items():
            symbol = callee.function
            _write_entry_point(symbols, callee, id)
            if describe_arguments:
                _describe_arguments(sections, symbol)
    except Inexpressible as reason:
        message = f"SPIR-V cannot express '{symbol.symbol}': {reason}"
        raise CompileError.at(symbol.loc, message) from None
    if not entry_points:
        sections.require("Linkage")
    types.finish()
    _write_source(symbols)
    return sections.to_bytes()


def _publish(sections: Sections, callee: Callee, is_called: bool) -> int:
    """Name and link a function. For a kernel, return the id of its entry point."""
    function, id = callee.function, callee.id
    if function.is_declaration:
        sections.link(id, function.symbol, "Import")
    elif function.is_kernel:
        if function.signature.result is not VOID:
            raise Inexpressible("a kernel has no result")
        if is_called:
            sections.name(id, f"{function.symbol}.body")
            id = _write_wrapper(sections, callee)
    elif _is_exported(function):
        sections.link(id, function.symbol, "Export")
    sections.name(id, function.symbol)
    return id if function.is_kernel and not function.is_declaration else 0


def _write_wrapper(sections: Sections, callee: Callee) -> int:
    """No function may call an entry point, so a kernel that is called gets a separate one."""
    id, words = sections.new_id(), sections.definitions
    params = write_header(sections, words, callee, id)
    sections.add(words, "Label", sections.new_id())
    sections.add(words, "FunctionCall", callee.result_type, sections.new_id(), callee.id, *params)
    sections.add(words, "Return")
    sections.add(words, "FunctionEnd")
    return id


def _call_tree(kernel: Callee) -> list[Callee]:
    """The kernel and all that it calls."""
    done: dict[Callee, None] = {}
    path = {kernel: iter(kernel.calls)}
    while path:
        callee = next(path[next(reversed(path))], None)
        if callee is None:
            done[path.popitem()[0]] = None
        elif callee in path:
            raise Inexpressible(f"it has no recursion, and '{callee.function.symbol}' is recursive")
        elif callee not in done:
            path[callee] = iter(callee.calls)
    return list(done)


def _write_entry_point(symbols: Symbols, kernel: Callee, id: int) -> None:
    sections, tree = symbols.constants.sections, _call_tree(kernel)
    interface = {variable for callee in tree for variable in callee.built_ins}
    if sections.version >= (1, 4):  # from then on it lists every variable that the kernel uses
        declared = symbols.constants.variables
        names = {name for callee in tree for name in referenced_symbols(callee.function)}
        pending = [declared[name] for name in names if name in declared]
        while pending:
            if (variable := pending.pop()).id not in interface:
                interface.add(variable.id)
                pending += variable.reaches
    model, name = ENUMS["ExecutionModel"]["Kernel"], string_words(kernel.function.symbol)
    sections.add(sections.entry_points, "EntryPoint", model, id, *name, *sorted(interface))


def _write_modes(sections: Sections, kernel: Callee, id: int) -> None:
    attrs = kernel.function.attrs
    names = {number: name for name, number in EXECUTION_MODE.items()}
    modes = {names[mode]: rest for mode, *rest in attrs.get("execution_modes", ()) if mode in names}
    modes |= {mode: attrs[key] for key, mode in _SIZE_MODES.items() if key in attrs}
    if "sub_group_size" in attrs:
        modes["SubgroupSize"] = [attrs["sub_group_size"]]
    if (hint := attrs.get("vec_type_hint")) and hint.scalar.text in _HINT_TYPES:
        count = hint.count if isinstance(hint, VectorType) else 1
        modes["VecTypeHint"] = [count << 16 | _HINT_TYPES.index(hint.scalar.text)]
    # Once it has inlined, a driver may fuse any product and sum unless the kernel forbids it.
    unfused = {name for callee in _call_tree(kernel) for name in callee.unfused}
    if "FMul" in unfused and unfused & {"FAdd", "FSub"}:
        modes["ContractionOff"] = []
    for mode, literals in modes.items():
        if mode in _SIZE_MODES.values():
            count = 3
        else:
            count = 1 if mode.startswith(("Subgroup", "Vec")) else 0
        if len(literals) != count or (count == 3 and not all(0 < n < 1 << 32 for n in literals)):
            raise Inexpressible(f"the execution mode {mode} cannot be {list(literals)}")
        if mode.startswith("Subgroup"):
            sections.require("SubgroupDispatch")
        elif mode in ("Initializer", "Finalizer"):
            sections.require_version((1, 1))
        sections.add(sections.modes, "ExecutionMode", id, EXECUTION_MODE[mode], *literals)


def _describe_arguments(sections: Sections, kernel: Function) -> None:
    """The strings from which drivers answer clGetKernelArgInfo with the source's own types."""
    parameters = [attrs["parameter"] for attrs in kernel.arg_attrs if "parameter" in attrs]
    if not parameters or len(parameters) < len(kernel.arg_attrs):
        return
    tables = {
        "kernel_arg_type": [parameter.type_name for parameter in parameters],
        "kernel_arg_type_qual": [_qualifiers(parameter) for parameter in parameters],
    }
    for key, entries in tables.items():
        text = f"{key}.{kernel.symbol}.{','.join(entries)},"
        sections.add(sections.sources, "String", sections.new_id(), *string_words(text))


def _qualifiers(parameter: ctype.Parameter) -> str:
    if not isinstance(parameter.type, ctype.Pointer):
        return ""
    bits = parameter.type.qualifiers | parameter.qualifiers & ctype.RESTRICT
    return " ".join(word for bit, word in _QUALIFIERS.items() if bits & bit)


def _write_source(symbols: Symbols) -> None:
    """This means nothing to SPIR-V, but drivers choose their built-in functions by it."""
    sections = symbols.constants.sections
    language, version = symbols.module.attrs.get("source", ("opencl", 120))
    if language != "opencl" or (version < 200 and "GenericPointer" in sections.capabilities):
        version = 200
    name = "OpenCL_C"
    if symbols.has_generic_atomics:  # Intel's has them for OpenCL C only with -cl-std=CL2.0
        name, version = "OpenCL_CPP", 100
    number = version // 100 * 100_000 + version % 100 * 100
    sections.add(sections.sources, "Source", SOURCE_LANGUAGE[name], number)
