"""Reads a function's blocks. Phis become block arguments.

Blocks are read in reverse postorder, so every operand but a phi's is already defined. Those that
cannot be reached are left out.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from lanewise.diagnostics import CompileError, Location
from lanewise.ir import ops
from lanewise.ir.cfg import reverse_postorder
from lanewise.ir.constants import undef
from lanewise.ir.core import Block, Edge, Op, Region, Value
from lanewise.ir.module import Function
from lanewise.ir.types import VOID, Type
from lanewise.llvm.reader.instructions import InstructionReader
from lanewise.llvm.reader.nodes import Nodes, attachments, numbers, strings
from lanewise.llvm.reader.spirv_calls import decorated
from lanewise.llvm.reader.syntax import Unsupported, split, take

_labels = re.compile(r"label (%[^\s,\]]+)").findall
_UNROLL = {"disable": 1, "full": 0}

_Statement = tuple[int, str]  # the index of its line, and its text


class BodyReader:
    def __init__(
        self,
        instructions: InstructionReader,
        lines: list[str],
        nodes: Nodes,
        locate: Callable[[int], Location],
    ) -> None:
        self.instructions = instructions
        self.builder = instructions.builder
        self.lines = lines
        self.nodes = nodes
        self.locate = locate
        self.statements: dict[Block, list[_Statement]] = {}
        self.labels: dict[Block, str] = {}
        self.phis: dict[Block, list[_Statement]] = {}

    def read(self, function: Function, start: int, params: dict[str, Value]) -> None:
        """`start` is the index of the first line within the braces."""
        unnamed = sum(name[1:].isdigit() for name in params)
        self._find_blocks(function.entry, f"%{unnamed}", start)
        function.body.blocks = reverse_postorder(Region(list(self.statements)))
        self.instructions.defined.update(params)
        try:
            for block in function.body.blocks:
                self._read_block(block, function.signature.results)
            self._connect(function.body.blocks)
        except Unsupported as error:
            raise CompileError.at(self.builder.loc, str(error)) from None

    def _find_blocks(self, entry: Block, label: str, start: int) -> None:
        """Give each block its statements, and a terminator that has only its edges as yet."""
        lines, index = self.lines, start
        blocks = {label: entry}
        current = self.statements[entry] = []
        while (line := lines[index]) != "}":
            if line.startswith("  switch"):
                first = index
                while not lines[index].startswith("  ]"):
                    index += 1
                current.append((first, "\n".join(lines[first : index + 1])[2:]))
            elif line.startswith("  "):
                if line[2] != " ":
                    current.append((index, line[2:]))
            elif line and line[0] != ";":
                label = "%" + line.partition(":")[0]
                if index == start:
                    blocks = {label: entry}
                else:
                    blocks[label] = Block()
                    current = self.statements[blocks[label]] = []
            index += 1
        for label, block in blocks.items():
            self.labels[block] = label
            block.ops.append(Op(ops.UNREACHABLE, VOID))
            targets = _labels(self.statements[block][-1][1])
            block.terminator.edges = [Edge(blocks[target]) for target in targets]

    def _read_block(self, block: Block, results: tuple[Type, ...]) -> None:
        builder, locate, instructions = self.builder, self.locate, self.instructions
        values = instructions.defined
        terminator = block.ops.pop()
        builder.block = block
        *body, last = self.statements[block]
        for index, text in body:
            builder.loc = locate(index)
            name = ""
            if text[0] == "%":
                name, _, text = text.partition(" = ")
            text, _, attached = text.partition(", !")
            opcode, _, rest = text.partition(" ")
            if opcode == "phi":
                type, incoming = take(instructions.flags(rest)[1])
                values[name] = block.add_arg(instructions.types[type])
                self.phis.setdefault(block, []).append((index, incoming))
            else:
                instructions.result_name = name
                values[name] = instructions[opcode](rest)
                if "spirv.Decorations" in attached:
                    values[name] = decorated(builder, values[name], self._decorations(attached))
        builder.loc = terminator.loc = locate(last[0])
        if last[1].startswith("unreachable") and body and " call " in f" {body[-1][1]}":
            # Left unreachable, the test that leads to a trap would be dropped.
            terminator.kind, terminator.operands = ops.RETURN, list(map(undef, results))
        else:
            self._terminate(terminator, last[1])
        block.ops.append(terminator)

    def _decorations(self, attached: str) -> dict[int, list[int]]:
        nodes = self.nodes.operands(attachments(f"!{attached}").get("spirv.Decorations", ""))
        rows = [numbers(self.nodes.operands(node)) for node in nodes]
        return {row[0]: list(row[1:]) for row in rows if row}

    def _terminate(self, op: Op, statement: str) -> None:
        text, _, attached = statement.partition(", !")
        opcode, _, rest = text.partition(" ")
        operand = self.instructions.operand
        if opcode == "ret":
            op.kind, op.operands = ops.RETURN, [] if rest == "void" else [operand(rest)]
        elif opcode == "br" and len(op.edges) == 1:
            op.kind = ops.BR
        elif opcode == "br":
            op.kind, op.operands = ops.COND_BR, [operand(rest.partition(", label")[0])]
        elif opcode == "switch":
            value, *cases = [line.partition(", label")[0] for line in rest.split("\n")[:-1]]
            op.kind, op.operands = ops.SWITCH, [operand(value)]
            constants = [self.instructions.constant(case.lstrip()) for case in cases]
            op.attrs = {"case_values": tuple(constant.value for constant in constants)}
        elif opcode != "unreachable":
            opcode = text.rpartition(" = ")[2].partition(" ")[0]
            raise Unsupported(f"the instruction '{opcode}' is not supported")
        if opcode == "br" and "llvm.loop" in attached:
            self._read_unroll(op, attachments(f"!{attached}").get("llvm.loop", ""))

    def _read_unroll(self, branch: Op, loop: str) -> None:
        for hint in map(self.nodes.operands, self.nodes.operands(loop)):
            word = "".join(strings(hint[:1])).removeprefix("llvm.loop.unroll.")
            if word in _UNROLL:
                branch.attrs = {"unroll": _UNROLL[word]}
            elif word == "count" and min(numbers(hint), default=0) > 0:
                branch.attrs = {"unroll": numbers(hint)[0]}

    def _connect(self, blocks: list[Block]) -> None:
        edges: dict[Block, list[tuple[str, Edge]]] = {block: [] for block in self.phis}
        for block in blocks:
            for edge in block.edges:
                if edge.block in edges:
                    edges[edge.block].append((self.labels[block], edge))
        for block, phis in self.phis.items():
            for arg, (index, incoming) in zip(block.args, phis, strict=True):
                self.builder.loc = self.locate(index)
                pairs = [item[2:-2].rpartition(", ") for item in split(incoming)]
                texts = {label: text for text, _, label in pairs}
                for label, edge in edges[block]:
                    edge.args.append(self.instructions.value(arg.type, texts[label]))
