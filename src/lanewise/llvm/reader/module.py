"""Reads a whole module: what it exports, and all that this needs."""

from __future__ import annotations

import re
from typing import NamedTuple

from lanewise.diagnostics import CompileError, Location, Source
from lanewise.ir import ops
from lanewise.ir.constants import Const
from lanewise.ir.core import Value
from lanewise.ir.module import Function, Global, Module
from lanewise.ir.rewrite import prepending
from lanewise.ir.types import GENERIC, POINTERS, PRIVATE
from lanewise.ir.verifier import verify
from lanewise.llvm.reader.body import BodyReader
from lanewise.llvm.reader.calls import Calls
from lanewise.llvm.reader.constants import ConstantReader
from lanewise.llvm.reader.disguises import reveal_handles
from lanewise.llvm.reader.instructions import InstructionReader
from lanewise.llvm.reader.kernels import Kernels
from lanewise.llvm.reader.nodes import Nodes, numbers
from lanewise.llvm.reader.origins import DebugInfo, DebugLocation, Listing
from lanewise.llvm.reader.symbols import FUNCTION, VARIABLE, Definition, Symbols, linkage_of
from lanewise.llvm.reader.syntax import Unsupported, defuse_strings, located
from lanewise.llvm.reader.types import TypeReader
from lanewise.llvm.reader.work_items import QueriesInMemory
from lanewise.targets.triples import Triple, find_triple

_HAS_QUERIES_IN_MEMORY = re.compile(
    r"@__spirv_BuiltIn|@llvm\.amdgcn\.(?:dispatch|implicitarg)\.ptr"
)
_DECLARED = "external ", "extern_weak "
_CPP_FOR_OPENCL = 4, 6  # among SPIR-V's source languages


class Input(NamedTuple):
    """A module in normal form, and the texts that messages about it may quote."""

    name: str
    normal_form: str
    written: Source | None = None  # the LLVM IR as its user wrote it
    compiled_from: Source | None = None  # the source that its debug information points to


def target_of(given: Input, override: str = "") -> Triple:
    """`override` takes the place of the module's own triple."""
    stated = dict(re.findall(r'^target (\w+) = "(.*)"', given.normal_form, re.MULTILINE))
    name, layout = override or stated.get("triple", ""), stated.get("datalayout", "")
    triple = find_triple(name, layout)
    if triple is None or "E" in layout.split("-"):
        what = "a big-endian layout" if triple else f"the triple '{name}'"
        message = f"{given.name} has {what}; lanewise reads spir, spirv, amdgcn and nvptx modules"
        raise CompileError.at(None, message)
    return triple._replace(data_layout=layout or triple.data_layout)


def read_module(given: Input, triple: Triple, keep_intrinsics: bool = False) -> Module:
    """Unless they are kept, intrinsics become what every target understands."""
    reader = _ModuleReader(given, triple, keep_intrinsics)
    module = reader.read()
    if not keep_intrinsics and _HAS_QUERIES_IN_MEMORY.search(given.normal_form):
        version = re.search(r'"amd(?:hsa|gpu)_code_object_version", i32 (\d+)', given.normal_form)
        QueriesInMemory(module, int(version[1]) if version else 500).run()
    verify(module)
    return module


class _ModuleReader:
    def __init__(self, given: Input, triple: Triple, keep_intrinsics: bool) -> None:
        self.lines = defuse_strings(given.normal_form).split("\n")
        self.nodes = Nodes()
        self.listing = Listing(given.name, given.normal_form, given.written)
        self.debug_info = DebugInfo(self.listing, self.lines, self.nodes, given.compiled_from)
        self.module = Module(triple.pointer_bits)
        self.types = TypeReader(triple, self.module.layout, triple.data_layout)
        self.kernels = Kernels(self.nodes, self.types)
        self.symbols = Symbols(self.module, self.types, self.kernels, self.lines, self._locate)
        self.constants = ConstantReader(self.types, self.symbols.address_of)
        self.instructions = InstructionReader(self.constants, Calls(self.symbols, keep_intrinsics))

    def _locate(self, index: int) -> Location:
        if " !dbg " in self.lines[index]:
            return DebugLocation(self.debug_info, index)
        return Location(self.listing, index)

    def read(self) -> Module:
        module, symbols = self.module, self.symbols
        for reference in self._scan():
            with located(self._locate(symbols.places[reference])):
                symbols.address_of(reference)
        self._export_constructors()
        kernels = []
        while symbols.pending:
            definition = symbols.pending.popleft()
            with located(definition.symbol.loc):
                if isinstance(definition.symbol, Global):
                    self._initialize(definition.symbol, definition.initializer)
                elif isinstance(definition.symbol, Function):
                    self._read_body(definition.symbol, definition)
                    if definition.symbol.is_kernel:
                        kernels.append((definition.symbol, [name for name, _ in definition.params]))
        if symbols.has_disguised_handles:
            reveal_handles(module, symbols.triple.spaces)
        for kernel, names in kernels:
            with located(kernel.loc):
                self.kernels.add_parameters(kernel, names)
        self._note_language()
        return module

    def _scan(self) -> list[str]:
        """Note where everything is defined. Give the kernels, and the symbols that are exported."""
        roots = []
        for index, line in enumerate(self.lines):
            if line.startswith("  "):
                continue
            name, _, content = line.partition(" = ")
            if line.startswith("!"):
                self.nodes[name] = content
            elif line.startswith("%"):
                self.types.bodies[name] = content.removeprefix("type ")
            elif line.startswith("attributes "):
                self.symbols.attribute_groups[name.partition(" ")[2]] = content
            elif line.startswith("module asm "):
                raise CompileError.at(self._locate(index), "inline assembly is not supported")
            elif header := line.startswith(("define ", "declare ")) and FUNCTION.match(line):
                self.symbols.places[header[2]] = index
                if line.startswith("define ") and (
                    _is_exported(header[1]) or "_kernel " in header[1]
                ):
                    roots.append(header[2])
            elif header := line.startswith("@") and VARIABLE.match(line):
                self.symbols.places[name] = index
                is_own = header[3] in ("global", "constant") and not content.startswith(_DECLARED)
                if is_own and _is_exported(header[2]) and not name.startswith("@llvm."):
                    roots.append(name)
        return roots

    def _export_constructors(self) -> None:
        """C++ for OpenCL builds global objects in kernels, which the host must launch first."""
        index = self.symbols.places.get("@llvm.global_ctors")
        if index is None:
            return
        with located(self._locate(index)):
            for reference in re.findall(r"{ i32 -?\d+, ptr [^@,]*(@[^ ,)]+)", self.lines[index]):
                constructor = self.symbols[reference]
                if not (isinstance(constructor, Function) and constructor.is_kernel):
                    raise Unsupported("a global constructor must be a kernel")
                constructor.linkage = "external"

    def _initialize(self, variable: Global, text: str) -> None:
        value = self.constants.read(variable.value_type, text)
        if not isinstance(value, Const):
            raise Unsupported("an initializer may hold only numbers and addresses")
        variable.initializer = value

    def _read_body(self, function: Function, definition: Definition) -> None:
        entry = function.add_entry()
        self.instructions.defined.clear()
        with prepending(entry, function.loc) as prelude:
            self.constants.prelude = prelude
            params: dict[str, Value] = {}
            for param, (name, written) in zip(entry.args, definition.params, strict=True):
                params[name] = param
                if written is POINTERS[GENERIC] and param.type is POINTERS[PRIVATE]:
                    params[name] = prelude.cast(ops.ADDRSPACECAST, param, written)
            reader = BodyReader(self.instructions, self.lines, self.nodes, self._locate)
            reader.read(function, definition.line + 1, params)

    def _note_language(self) -> None:
        def first(name: str) -> tuple[int, ...]:
            return numbers(self.nodes.operands("".join(self.nodes.operands(name)[:1])))

        version, source = first("!opencl.ocl.version"), first("!spirv.Source")
        if len(source) == 2 and source[0] in _CPP_FOR_OPENCL:
            self.module.attrs = {"source": ("clcpp", 100)}
        elif len(version) == 2 and 1 <= version[0] <= 3 and 0 <= version[1] <= 2:
            self.module.attrs = {"source": ("opencl", 100 * version[0] + 10 * version[1])}


def _is_exported(head: str) -> bool:
    return linkage_of(head) not in ("internal", "private")
