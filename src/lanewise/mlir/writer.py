"""The names of values and blocks while an operation is printed, and the regions around them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from lanewise.ir.constants import Const
from lanewise.ir.core import Block, Edge, Op, Region, Value
from lanewise.ir.module import Module
from lanewise.ir.ops import OpKind
from lanewise.mlir.attributes import CONSTANT
from lanewise.mlir.materialize import as_written
from lanewise.mlir.spelling import Speller
from lanewise.targets.spaces import SpaceMap


class Names(dict[Value, str]):
    """Names each value when it is first asked for, as `%0` or, for an argument, `%arg0`."""

    def __init__(self) -> None:
        self.results = self.arguments = 0

    def __missing__(self, value: Value) -> str:
        if isinstance(value, Const) and as_written(value) is not value:
            return self[as_written(value)]
        op = getattr(value, "op", None)
        if op is not None:
            name = f"{self[op]}#{getattr(value, 'index', 0)}"
        elif isinstance(value, Op | Const):
            name = f"%{self.results}"
            self.results += 1
        else:
            name = f"%arg{self.arguments}"
            self.arguments += 1
        self[value] = name
        return name


def _says_nothing(op: Op) -> bool:
    return not (op.operands or op.attrs or any(op.walk()))


class Writer(Speller):
    """An operation's text may have several lines. Those after the first come indented."""

    def __init__(
        self,
        module: Module,
        spaces: SpaceMap,
        write_operation: Callable[[Writer, Op], str],
        generic: bool,
    ) -> None:
        super().__init__(spaces)
        self.write_operation = write_operation
        self.generic = generic
        self.names = Names()
        self.labels: dict[Block, str] = {}
        self.indent = ""
        self.module = module
        self.prologues: dict[Region, list[Op]] = {}  # what makes each one's missing constants
        self.function_bodies: set[Region] = set()
        self.in_function = False  # directly, where `func.` may be left out

    def values(self, values: Iterable[Value]) -> str:
        names = self.names
        return ", ".join([names[value] for value in values])

    def types_of(self, values: Iterable[Value]) -> str:
        return ", ".join([self.type(value.type) for value in values])

    def typed_values(self, values: Sequence[Value]) -> str:
        return f"{self.values(values)} : {self.types_of(values)}" if values else ""

    def parameters(self, values: Sequence[Value]) -> str:
        return ", ".join([f"{self.names[value]}: {self.type(value.type)}" for value in values])

    def functional(self, operands: Sequence[Value], results: Sequence[Value]) -> str:
        return f"({self.types_of(operands)}) -> {self.results([value.type for value in results])}"

    def edge(self, edge: Edge) -> str:
        label = self.labels.get(edge.block, "^elsewhere")
        return f"{label}({self.typed_values(edge.args)})" if edge.args else label

    def region(self, region: Region, show_args: bool = True, end: OpKind | None = None) -> str:
        """`end` is the terminator that is left out when it says nothing."""
        outer, self.indent = self.indent, self.indent + "  "
        self.labels |= {block: f"^bb{i}" for i, block in enumerate(region.blocks)}
        lines = ["{"]
        was_in_function, self.in_function = self.in_function, region in self.function_bodies
        # A constant keeps its name for the rest of its block, or region if that is the entry.
        entry_constants: list[tuple[Const, str | None]] = []
        for i, block in enumerate(region.blocks):
            body = block.ops
            if i or (show_args and (block.args or (self.generic and not body))):
                args = f"({self.parameters(block.args)})" if block.args else ""
                lines.append(f"{outer}{self.labels[block]}{args}:")
            if body and body[-1].kind is end and _says_nothing(body[-1]):
                body = body[:-1]
            if i == 0:
                entry_constants = self._block([*self.prologues.pop(region, ()), *body], lines)
            else:
                self._forget(self._block(body, lines))
        self._forget(entry_constants)
        self.indent, self.in_function = outer, was_in_function
        return "\n".join([*lines, outer + "}"])

    def _block(self, body: Sequence[Op], lines: list[str]) -> list[tuple[Const, str | None]]:
        shadowed = []
        for op in body:
            lines.append(self.indent + self.write_operation(self, op))
            if CONSTANT in op.attrs:
                constant = op.attrs[CONSTANT]
                shadowed.append((constant, self.names.get(constant)))
                self.names[constant] = self.names[op]
        return shadowed

    def _forget(self, shadowed: list[tuple[Const, str | None]]) -> None:
        for constant, name in reversed(shadowed):
            if name is None:
                del self.names[constant]
            else:
                self.names[constant] = name
