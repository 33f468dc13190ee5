"""Prints a module as LLVM 22 IR: its symbols, blocks, branches and metadata.

Block arguments become phis. Values are numbered, which LLVM parses faster than names; it allows
gaps in the numbers, so one count serves for everything in a function.
"""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir import ops
from lanewise.ir.cfg import reverse_postorder
from lanewise.ir.constants import undef
from lanewise.ir.core import Block, Edge, Op, Value
from lanewise.ir.module import Function, Global, Module
from lanewise.ir.types import VOID
from lanewise.llvm.instructions import Instructions
from lanewise.llvm.metadata import Metadata
from lanewise.llvm.spelling import identifier
from lanewise.targets.triples import Triple


def print_module(module: Module, triple: Triple) -> str:
    instructions, metadata = Instructions(module, triple), Metadata()
    variables = [_global(variable, instructions) for variable in module.globals]
    functions = [
        _FunctionPrinter(instructions, metadata).print(symbol)
        for symbol in module.symbols.values()
        if isinstance(symbol, Function)
    ]
    header = [f'target triple = "{triple.name}"']
    if triple.data_layout:
        header.insert(0, f'target datalayout = "{triple.data_layout}"')
    own = {identifier("@", name) for name in module.symbols}
    sections = [
        "\n".join(header),
        "\n".join(instructions.types.definitions.values()),
        "\n".join(variables),
        *functions,
        "\n".join([text for name, text in instructions.declarations.items() if name not in own]),
        metadata.text(),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _global(variable: Global, instructions: Instructions) -> str:
    types, initializer = instructions.types, variable.initializer
    if initializer is None and not variable.is_exported:
        initializer = undef(variable.value_type)
    linkage = "" if variable.linkage == "external" and initializer else f" {variable.linkage}"
    content = instructions.names.typed(initializer) if initializer else types[variable.value_type]
    word = "constant" if variable.is_constant else "global"
    head = f"{identifier('@', variable.symbol)} ={linkage}{types.space(variable.space)}"
    return f"{head} {word} {content}, align {variable.alignment}"


class _FunctionPrinter:
    def __init__(self, instructions: Instructions, metadata: Metadata) -> None:
        self.instructions = instructions
        self.metadata = metadata
        self.triple = instructions.triple
        self.types = instructions.types
        self.names = instructions.names
        self.labels: dict[Block, str] = {}
        self.incoming: dict[Block, list[tuple[str, Sequence[Value]]]] = {}
        self.detours: dict[Edge, str] = {}

    def print(self, function: Function) -> str:
        if function.is_declaration:
            return f"declare {self._header(function)}"
        blocks = reverse_postorder(function.body)
        silent = self._number(blocks)
        for block in blocks:
            self._connect(block)
        lines = [f"define {self._header(function)} {{"]
        printers, names = self.instructions, self.names
        for block in blocks:
            lines.append(f"{self.labels[block][1:]}:")
            if block in self.incoming:
                lines += self._phis(block)
            body = block.ops[:-1] if block.edges else block.ops
            lines += [
                f"  {printers[op.kind](op)}"
                if op.type is VOID
                else f"  {names[op]} = {printers[op.kind](op)}"
                for op in body
                if op not in silent
            ]
            if block.edges:
                lines += self._branch(block.terminator)
        lines.append("}")
        return "\n".join(lines)

    def _header(self, function: Function) -> str:
        instructions, attrs = self.instructions, function.attrs
        params = list(map(instructions.parameter, function.signature.params, function.arg_attrs))
        if not function.is_declaration:
            params = [f"{param} %{number}" for number, param in enumerate(params)]
        if attrs.get("variadic"):
            params.append("...")
        words = ["nounwind"] if self.triple.family == "cpu" else ["convergent", "nounwind"]
        if attrs.get("always_inline"):
            words.append("alwaysinline")
        elif attrs.get("no_inline"):
            words.append("noinline")
        words += attrs.get("llvm_attributes", ())
        if function.is_kernel and not function.is_declaration and self.triple.family != "cpu":
            words += self.metadata.kernel(function)
        plain = function.linkage == "external" or function.is_declaration
        head = "" if plain else f"{function.linkage} "
        head += instructions.convention_of(function.is_kernel)
        head += f"{self.types[function.signature.result]} {identifier('@', function.symbol)}"
        return f"{head}({', '.join(params)}) {' '.join(words)}"

    def _number(self, blocks: list[Block]) -> set[Op]:
        """Name every value and block. Give the casts that this target has no need of."""
        names, types, silent = self.names, self.types, set()
        params = blocks[0].args
        names.update({param: f"%{number}" for number, param in enumerate(params)})
        number = len(params)
        for block in blocks:
            self.labels[block] = f"%{number}"
            if block.args is not params:
                for arg in block.args:
                    number += 1
                    names[arg] = f"%{number}"
            for op in block.ops:
                if op.kind is ops.ADDRSPACECAST and types[op.type] == types[op.operands[0].type]:
                    names[op] = names[op.operands[0]]
                    silent.add(op)
                elif op.type is not VOID:
                    number += 1
                    names[op] = f"%{number}"
            number += 1
        return silent

    def _connect(self, block: Block) -> None:
        """A phi has one value for each predecessor, so a second, different one takes a detour."""
        first: dict[Block, list[Value]] = {}
        for edge in block.edges:
            if edge.args:
                label = self.labels[block]
                if first.setdefault(edge.block, edge.args) != edge.args:
                    label = self.detours[edge] = f"%edge{len(self.detours)}"
                self.incoming.setdefault(edge.block, []).append((label, edge.args))

    def _phis(self, block: Block) -> list[str]:
        names, incoming = self.names, self.incoming[block]
        return [
            f"  {names[arg]} = phi {self.types[arg.type]} "
            + ", ".join([f"[ {names[values[index]]}, {label} ]" for label, values in incoming])
            for index, arg in enumerate(block.args)
        ]

    def _branch(self, op: Op) -> list[str]:
        targets = [self.detours.get(edge) or self.labels[edge.block] for edge in op.edges]
        if op.kind is ops.BR:
            text = f"  br label {targets[0]}"
        elif op.kind is ops.COND_BR:
            text = f"  br i1 {self.names[op.operands[0]]}, label {targets[0]}, label {targets[1]}"
        elif op.kind is ops.SWITCH:
            type = op.operands[0].type
            cases = zip(op.attrs["case_values"], targets[1:], strict=True)
            table = "".join([f"    {type} {number}, label {target}\n" for number, target in cases])
            text = f"  switch {self.names.typed(op.operands[0])}, label {targets[0]} [\n{table}  ]"
        else:
            text = self.instructions[op.kind](op)
        lines = [text + self.metadata.branch(op) if op.attrs else text]
        for edge in op.edges:
            if edge in self.detours:
                lines += [f"{self.detours[edge][1:]}:", f"  br label {self.labels[edge.block]}"]
        return lines
