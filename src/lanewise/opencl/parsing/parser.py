"""The state that all parsing functions share."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from lanewise.diagnostics import Diagnostic, Location
from lanewise.ir.core import Block
from lanewise.ir.module import Global
from lanewise.opencl.parsing.cursor import Cursor
from lanewise.opencl.semantics.emitter import Emitter
from lanewise.opencl.semantics.operands import Memory, Operand
from lanewise.opencl.semantics.scopes import Entity, Invalid, Overloads, Scopes, predeclared
from lanewise.opencl.semantics.typerules import Qualified
from lanewise.opencl.tokens import Token
from lanewise.opencl.vocabulary import SPECIFIERS
from lanewise.targets.ctype import VOID, CType, Scalar


class Grammar(NamedTuple):
    """The rules through which C's grammar loops back, so that imports need not."""

    assignment: Callable[[Parser], Operand]
    conditional: Callable[[Parser], Operand]
    type_name: Callable[[Parser], Qualified]
    tagged_type: Callable[[Parser, bool], CType]
    statement_expression: Callable[[Parser], Operand]


class Switch:
    def __init__(self, type: Scalar) -> None:
        self.type = type
        self.cases: dict[int, Block] = {}
        self.default: Block | None = None
        self.latest: tuple[Block, int] | None = None  # the last label's block, and where it ends


class Targets:
    """Where `break` and `continue` lead. The block for `continue` is made on first use."""

    def __init__(self) -> None:
        self.after = Block()
        self.latch: Block | None = None


class Label:
    """`within` and `jumps` give the statement expressions around the label and each goto."""

    def __init__(self) -> None:
        self.block = Block()
        self.defined_at: Token | None = None
        self.within: tuple[int, ...] = ()
        self.jumps: list[tuple[Token, tuple[int, ...]]] = []


class Frame:
    """The function being parsed. At file scope it has no name."""

    def __init__(self, name: str = "", result: CType = VOID, is_kernel: bool = False) -> None:
        self.name = name
        self.result = result
        self.is_kernel = is_kernel
        self.destination: Memory | None = None  # for a large result
        self.in_memory: set[str] = set()  # the names whose address may be taken
        self.labels: dict[str, Label] = {}
        self.loop: Targets | None = None
        self.breakable: Targets | None = None
        self.switch: Switch | None = None
        self.within: tuple[int, ...] = ()
        self.unroll: int | None = None  # a hint for the next loop


class Parser(Cursor):
    def __init__(self, tokens: list[Token], out: Emitter, grammar: Grammar) -> None:
        super().__init__(tokens, out)
        self.grammar = grammar
        self.scopes = Scopes(predeclared(out.settings.version, out.settings.pointer_bits))
        self.names = self.scopes.names
        self.frame = Frame()
        self.packs = [0]  # the stack of `#pragma pack`
        # What has linkage, in whichever scope it was declared.
        self.functions: dict[str, Overloads] = {}
        self.variables: dict[str, tuple[Global, CType]] = {}
        self.initialized: set[Global] = set()

    def starts_type(self, at: int) -> bool:
        text = self.texts[at]
        return text in SPECIFIERS or type(self.names.get(text)) is Qualified

    def declare(self, name: Token, entity: Entity) -> None:
        """Bind a name that its scope must not have yet."""
        previous = self.scopes.declared_here(name.text)
        if previous and not isinstance(self.names[name.text], Invalid):
            self.redefinition(f"redefinition of '{name.text}'", name, previous)
        self.scopes.bind(name.text, entity, name)

    def redefinition(self, message: str, loc: Location, previous: Location | None) -> None:
        notes = [Diagnostic("note", "previous declaration is here", previous)] if previous else []
        self.out.error(message, loc, notes)
