"""The names of values and blocks while an operation is read, and the regions that define them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from lanewise.diagnostics import Location
from lanewise.ir.core import Argument, Block, Edge, Op, Region, Value
from lanewise.ir.dialects.forms import Form
from lanewise.ir.ops import TERMINATOR, OpKind
from lanewise.ir.rewrite import replace_uses
from lanewise.ir.types import VOID, Type
from lanewise.mlir.codec_table import CODECS
from lanewise.mlir.codecs import Codec, Mismatch
from lanewise.mlir.scanner import ParseError, Scanner, token
from lanewise.mlir.spelling import Speller
from lanewise.mlir.type_parser import read_type, read_types

NAME = token(r"%[\w$.\-]++")
_USE = token(r"%[\w$.\-]++(?:#\d++)?")
_COMMA_BEFORE_USE = token(r",(?=(?:\s|//[^\n]*+)*+%)")
_LABEL = token(r"\^[\w$.\-]++")

Parameter = tuple[str, Type]


class Draft:
    """The parts of an operation that have been read so far."""

    __slots__ = (
        "attrs",
        "edges",
        "flags",
        "form",
        "kind",
        "operands",
        "params",
        "regions",
        "results",
        "start",
        "types",
    )

    def __init__(self, kind: OpKind, form: Form, start: int) -> None:
        self.kind = kind
        self.form = form
        self.start = start
        self.operands: dict[str, Sequence[Value]] = {}
        self.types: dict[str, Sequence[Type]] = {}  # as written, by the name in the signature
        self.results: Sequence[Type] | None = None  # if they are written as one list
        self.attrs: dict[str, Any] = {}
        self.flags = 0
        self.edges: list[Edge] = []
        self.regions: list[Region] = []
        self.params: list[Parameter] = []  # of a function, for its body

    def flat_operands(self) -> list[Value]:
        groups = self.operands
        return [value for slot in self.form.operands for value in groups.get(slot.name, ())]

    def set(self, name: str, codec: Codec, value: Any) -> None:
        if codec.mask:
            self.flags |= value
        elif codec.default is None or value != codec.default:
            self.attrs[name] = value

    def update(self, attributes: dict[str, Any]) -> None:
        """Take the entries of a dictionary."""
        for name, attribute in attributes.items():
            if name in self.attrs:
                raise ParseError(self.start, f"attribute '{name}' occurs more than once")
            if name not in self.form.attributes:
                self.attrs[name] = attribute
                continue
            codec = CODECS[self.form.attributes[name].constraint]
            try:
                self.set(name, codec, codec.decode(attribute))
            except Mismatch:
                message = f"attribute '{name}' failed to satisfy constraint: {codec.description}"
                if name == "alignment":
                    message = "expected integer alignment"
                raise ParseError(self.start, message) from None


class Names:
    """The values of a function or module. A use before the definition gets a stand-in."""

    def __init__(self) -> None:
        self.values: dict[str, Value] = {}
        self.awaited: dict[str, tuple[Value, int]] = {}
        self.replacements: dict[Value, Value] = {}


class Reader(Scanner):
    read_operation: Callable[[Reader], Op]

    def begin(self, read_operation: Callable[[Reader], Op]) -> None:
        self.read_operation = read_operation
        self.names = Names()
        self.blocks: dict[str, tuple[Block, int]] = {}

    def use(self) -> Value:
        found = _USE(self.text, self.pos)
        if found is None:
            raise self.expected("SSA operand")
        value = self.names.values.get(found[1])
        if value is None:
            name = found[1].removesuffix("#0")
            stand_in = Argument(VOID), self.pos
            value = self.names.values.get(name) or self.names.awaited.setdefault(name, stand_in)[0]
        self.pos = found.end()
        return value

    def uses(self) -> list[Value]:
        """A list, perhaps empty."""
        if not self.text.startswith("%", self.pos):
            return []
        values = [self.use()]
        while self.take(_COMMA_BEFORE_USE):
            values.append(self.use())
        return values

    def enclosed_uses(self, brackets: str) -> list[Value]:
        return self.enclosed(brackets, self.use)

    def typed_uses(self) -> list[Value]:
        """uses ":" types, or nothing"""
        start, values = self.pos, self.uses()
        if values:
            self.expect(":")
            self.bind(values, read_types(self), start)
        return values

    def bind(self, values: Sequence[Value], types: Sequence[Type], offset: int) -> None:
        """Check values against the types that are written for them."""
        if len(values) != len(types):
            counts = f"got {len(values)} operands and {len(types)} types"
            raise ParseError(offset, f"number of operands and types do not match: {counts}")
        for value, type in zip(values, types, strict=True):
            if value.type is VOID:
                value.type = type
            elif value.type is not type:
                spell = Speller(self.spaces).type
                name = next((k for k, v in self.names.values.items() if v is value), "")
                message = f"use of value '{name}' expects different type than prior uses"
                raise ParseError(offset, f"{message}: '{spell(type)}' vs '{spell(value.type)}'")

    def define(self, name: str, value: Value, offset: int) -> None:
        names = self.names
        if name in names.values:
            raise ParseError(offset, f"redefinition of SSA value '{name}'")
        names.values[name] = value
        if name in names.awaited:
            stand_in, used_at = names.awaited.pop(name)
            if stand_in.type is not VOID:
                self.bind([value], [stand_in.type], used_at)
            names.replacements[stand_in] = value

    def new_name(self) -> str:
        if name := self.take(NAME):
            return name
        raise self.expected("SSA identifier")

    def parameter(self) -> Parameter:
        """parameter = name ":" type location?"""
        name = self.new_name()
        self.expect(":")
        type = read_type(self)
        self.skip_location()
        return name, type

    def skip_location(self) -> None:
        """An operation's place is in the text that is read, whatever that text says."""
        if self.text.startswith("loc(", self.pos):
            self.accept("loc")
            self.balanced()

    def label(self) -> Block:
        start, name = self.pos, self.take(_LABEL)
        if not name:
            raise self.expected("block name")
        return self.blocks.setdefault(name, (Block(), start))[0]

    def edge(self) -> Edge:
        """edge = label ("(" uses ":" types ")")?"""
        edge = Edge(self.label())
        if self.accept("("):
            edge.args = self.typed_uses()
            self.expect(")")
        return edge

    def region(
        self, params: Sequence[Parameter] = (), end: OpKind | None = None, isolated: bool = False
    ) -> Region:
        """region = "{" block* "}". `end` is the terminator that may be left out."""
        start = self.pos
        self.expect("{")
        region = self.region_body(params, isolated, lambda: self.accept("}"))
        if end is not None:
            block = region.blocks[-1] if region.blocks else region.add_block()
            if not block.ops or not block.terminator.kind.traits & TERMINATOR:
                block.ops.append(Op(end, VOID, loc=Location(self.source, start)))
        return region

    def region_body(
        self, params: Sequence[Parameter], isolated: bool, ends: Callable[[], bool]
    ) -> Region:
        """block = (label ("(" parameters ")")? ":")? operation*"""
        self.enter()
        outer_names, outer_blocks, self.blocks = self.names, self.blocks, {}
        if isolated:
            self.names = Names()
        known = len(self.names.values)
        region, placed = Region(), set[Block]()
        block = self._start_block(region, Block(), params) if params else None
        while not ends():
            if self.text.startswith("^", self.pos):
                start, block = self.pos, self.label()
                if block in placed:
                    raise ParseError(start, "redefinition of block")
                placed.add(block)
                args = self.enclosed("()", self.parameter) if self.at("(") else ()
                self._start_block(region, block, args)
                self.expect(":")
            else:
                block = block or region.add_block()
                block.ops.append(self.read_operation(self))
        for target, used_at in self.blocks.values():
            if target not in placed:
                raise ParseError(used_at, "reference to an undefined block")
        if isolated:
            for name, (_, used_at) in self.names.awaited.items():
                raise ParseError(used_at, f"use of undeclared SSA value name '{name}'")
            replace_uses(region, self.names.replacements)
        while len(self.names.values) > known:
            self.names.values.popitem()
        self.names, self.blocks = outer_names, outer_blocks
        self.depth -= 1
        return region

    def _start_block(self, region: Region, block: Block, params: Sequence[Parameter]) -> Block:
        region.blocks.append(block)
        for name, type in params:
            self.define(name, block.add_arg(type), self.pos)
        return block
