"""Modules and the symbols in them: functions and global variables."""

from __future__ import annotations

from typing import Any, TypeVar

from lanewise.diagnostics import Location
from lanewise.ir import ops
from lanewise.ir.constants import Const, address
from lanewise.ir.core import Block, Op, Region, Value
from lanewise.ir.layout import Layout
from lanewise.ir.ops import OpKind
from lanewise.ir.types import VOID, FunctionType, PointerType, Space, Type


class Symbol(Op):
    """`linkage` has LLVM's names. What is "internal" or "private" can be dropped when unused."""

    __slots__ = ("linkage", "symbol")

    def __init__(self, kind: OpKind, symbol: str, linkage: str, loc: Location | None) -> None:
        super().__init__(kind, VOID, loc=loc)
        self.symbol = symbol
        self.linkage = linkage

    @property
    def is_exported(self) -> bool:
        return self.linkage not in ("internal", "private")


class Function(Symbol):
    """A declaration until `add_entry` gives it a body.

    `attrs` may have "always_inline", "no_inline" and "variadic" (True), "reqd_work_group_size"
    and "work_group_size_hint" (three ints), and "fastmath" (the flags of the whole function).
    `arg_attrs` may have, for each parameter, "llvm.byval" (the type of the private copy that
    the pointer leads to), "llvm.align", "llvm.noalias" and, in every kernel, "parameter" (a
    `targets.ctype.Parameter`).
    """

    __slots__ = ("arg_attrs", "is_kernel", "signature")

    def __init__(
        self,
        symbol: str,
        signature: FunctionType,
        linkage: str = "external",
        loc: Location | None = None,
    ) -> None:
        super().__init__(ops.FUNC, symbol, linkage, loc)
        self.signature = signature
        self.is_kernel = False
        self.arg_attrs: list[dict[str, Any]] = [{} for _ in signature.params]
        self.regions = [Region()]

    @property
    def body(self) -> Region:
        return self.regions[0]

    @property
    def is_declaration(self) -> bool:
        return not self.body.blocks

    @property
    def entry(self) -> Block:
        return self.body.blocks[0]

    @property
    def params(self) -> list[Value]:
        return self.entry.args

    def add_entry(self) -> Block:
        return self.body.add_block(self.signature.params)


class Global(Symbol):
    """A variable outside any function's frame; a kernel's `local` variables are among them.

    Without an initializer it is a declaration. `attrs["name"]` is its name in the source.
    """

    __slots__ = ("alignment", "initializer", "is_constant", "space", "value_type")

    def __init__(
        self,
        symbol: str,
        value_type: Type,
        space: Space,
        alignment: int,
        initializer: Const | None = None,
        linkage: str = "internal",
        loc: Location | None = None,
    ) -> None:
        super().__init__(ops.GLOBAL, symbol, linkage, loc)
        self.value_type = value_type
        self.space = space
        self.alignment = alignment
        self.initializer = initializer
        self.is_constant = False

    @property
    def address(self) -> Const:
        return address(PointerType(self.space), self.symbol)


S = TypeVar("S", bound=Symbol)


class Module(Op):
    __slots__ = ("layout", "symbols")

    def __init__(self, pointer_bits: int = 64) -> None:
        super().__init__(ops.MODULE, VOID)
        self.regions = [Region([Block()])]
        self.layout = Layout(pointer_bits)
        self.symbols: dict[str, Symbol] = {}

    @property
    def body(self) -> Block:
        return self.regions[0].blocks[0]

    def add(self, symbol: S) -> S:
        assert symbol.symbol not in self.symbols, symbol.symbol
        self.symbols[symbol.symbol] = symbol
        self.body.ops.append(symbol)
        return symbol

    def remove(self, names: set[str]) -> None:
        gone = {self.symbols.pop(name) for name in names}
        self.body.ops = [op for op in self.body.ops if op not in gone]

    def fresh_name(self, stem: str) -> str:
        name, suffix = stem, len(self.symbols)
        while name in self.symbols:
            name, suffix = f"{stem}.{suffix}", suffix + 1
        return name

    def function(self, name: str) -> Function:
        found = self.symbols[name]
        assert isinstance(found, Function)
        return found

    @property
    def functions(self) -> list[Function]:
        """Those that have a body."""
        return [op for op in self.body.ops if isinstance(op, Function) and op.body.blocks]

    @property
    def kernels(self) -> list[Function]:
        return [function for function in self.functions if function.is_kernel]

    @property
    def globals(self) -> list[Global]:
        return [op for op in self.body.ops if isinstance(op, Global)]
