"""Checks that IR is well formed.

The rules here hold of all operations: terminators, edges, dominance and symbols. Those of each
kind of operation are in the tables of `dialects`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import lanewise.ir.dialects.llvm  # noqa: F401 (describes the core operations)
from lanewise.diagnostics import CompileError
from lanewise.ir import ops
from lanewise.ir.cfg import Graph
from lanewise.ir.constants import Address, Const
from lanewise.ir.core import Block, Op, Region, Value
from lanewise.ir.dialects.forms import (
    SEGMENTS,
    Invalid,
    Scope,
    form_of,
    require,
    require_type,
    require_types,
)
from lanewise.ir.module import Global, Module, Symbol
from lanewise.ir.types import GENERIC, PointerType, Space, Type, member, space_of


def verify(
    module: Module,
    spell_type: Callable[[Type], str] = str,
    spell_space: Callable[[Space], str] = str,
    spaces_may_differ: bool = False,
) -> bool:
    """Raise CompileError at the first operation that breaks a rule.

    `spaces_may_differ` lets pass the pointers of the wrong address space that mem2reg repairs.
    The result says whether there are any.
    """
    verifier = _Verifier(spaces_may_differ)
    try:
        verifier.run(module)
    except Invalid as error:
        op = error.at or verifier.current
        message = f"'{op.kind.name}' op {error.message(spell_type)}"
        if spaces := _different_spaces(error):
            message += " (address space {} is not {})".format(*map(spell_space, spaces))
        if op.loc is None and verifier.symbol:
            message += f", in @{verifier.symbol}"
        raise CompileError.at(op.loc, message) from None
    return verifier.spaces_differ


def _different_spaces(error: Invalid) -> list[Space]:
    pointers = [d.scalar for d in error.details if isinstance(d, Type)]
    spaces = [type.space for type in pointers if isinstance(type, PointerType)]
    return spaces if len(spaces) == len(set(spaces)) == 2 else []


class _Verifier:
    def __init__(self, spaces_may_differ: bool) -> None:
        self.spaces_may_differ = spaces_may_differ
        self.spaces_differ = False
        self.current: Op
        self.symbol = ""
        self.well_typed: set[tuple[Any, ...]] = set()

    def run(self, module: Module) -> None:
        self.current = module
        stack = [self.region(module.regions[0], Scope(module, module), set())]
        while stack:
            inner = next(stack[-1], None)
            if inner is None:
                stack.pop()
            else:
                stack.append(inner)

    def region(self, region: Region, scope: Scope, visible: set[Value]) -> Iterator[Any]:
        """Check the blocks down the dominator tree. Yields the checks of nested regions."""
        if not region.blocks:
            return
        _check_edges(region)
        graph = Graph(region)
        children = graph.children if len(region.blocks) > 1 else {}
        pending = [(region.blocks[0], True)]
        while pending:
            block, entering = pending.pop()
            if entering:
                yield from self.block(block, scope, visible)
                pending += [(block, False), *[(child, True) for child in children.get(block, ())]]
            else:
                visible.difference_update(_defined(block))
        # Everything dominates a block that is never reached.
        if unreached := [block for block in region.blocks if block not in graph.index]:
            everything = [value for block in region.blocks for value in _defined(block)]
            visible.update(everything)
            for block in unreached:
                yield from self.block(block, scope, visible)
            visible.difference_update(everything)

    def block(self, block: Block, scope: Scope, visible: set[Value]) -> Iterator[Any]:
        visible.update(block.args)
        for op in block.ops:
            self.current = op
            if isinstance(op, Symbol):
                self.symbol = op.symbol
                self.symbol_entry(op, scope)
            if not visible.issuperset(op.operands):
                self.uses(op.operands, "operand", scope, visible)
            for edge in op.edges:
                self.uses(edge.args, "successor operand", scope, visible)
            try:
                self.operation(op, scope)
            except Invalid as error:
                if not (self.spaces_may_differ and _different_spaces(error)):
                    raise
                self.spaces_differ = True
            for region in op.regions:
                inner = Scope(op if isinstance(op, Module) else scope.module, op)
                yield self.region(region, inner, set() if op.traits & ops.ISOLATED else visible)
            visible.update(op.results)
        _check_end(block, scope.parent)

    def uses(self, values: Any, what: str, scope: Scope, visible: set[Value]) -> None:
        for i, value in enumerate(values):
            if value not in visible:
                if not isinstance(value, Const):
                    raise Invalid("{} #{} does not dominate this use", what, i)
                _constant(value, scope.module)
                visible.add(value)

    def symbol_entry(self, symbol: Symbol, scope: Scope) -> None:
        if isinstance(scope.parent, Module):
            listed = scope.module.symbols.get(symbol.symbol) is symbol
            require(listed, "redefinition of symbol named '{}'", symbol.symbol)
        if isinstance(symbol, Global) and symbol.initializer is not None:
            _constant(symbol.initializer, scope.module)

    def operation(self, op: Op, scope: Scope) -> None:
        form = form_of(op.kind)
        if form is None:
            if op.kind.form == "builtin":
                _builtin(op, op.kind)
            return
        for edge in op.edges:
            require_types(edge.args, [arg.type for arg in edge.block.args], "successor operand")
        for name in form.required:
            require(name in op.attrs, "requires attribute '{}'", name)
        if form.regions is not None and len(op.regions) != form.regions:
            raise Invalid("requires {} region(s)", form.regions)
        if form.edges is not None and len(op.edges) != form.edges:
            raise Invalid("requires {} successor(s)", form.edges)
        types = [value.type for value in (*op.operands, *op.results)]
        key = form, len(op.operands), op.attrs.get(SEGMENTS), *types
        if key not in self.well_typed:
            form.check_types(op)
            self.well_typed.add(key)
        if form.rule:
            form.rule(op, scope)


def _check_edges(region: Region) -> None:
    targets = set(region.blocks[1:])
    for block in region.blocks:
        for op in block.ops[:-1]:
            if op.edges or op.kind.traits & ops.TERMINATOR:
                raise Invalid("must be the last operation in the parent block", at=op)
        if any(edge.block not in targets for edge in block.edges):
            raise Invalid("branches to its region's entry block, or out of it", at=block.terminator)


def _check_end(block: Block, parent: Op) -> None:
    if parent.kind.form in ("module", "unknown"):
        return
    if not block.ops:
        raise Invalid("has an empty block: expect at least a terminator", at=parent)
    last = block.terminator
    if not last.kind.traits & ops.TERMINATOR and last.kind.form != "unknown":
        raise Invalid("ends a block with no terminator", at=last)


def _defined(block: Block) -> list[Value]:
    return [*block.args, *[result for op in block.ops for result in op.results]]


def _builtin(op: Op, overload: Any) -> None:
    """`overload` is a `targets.builtins.Builtin`. Only printf takes more than it declares."""
    params = [param.ir for param in overload.params]
    given = op.operands[: len(params)] if overload.function == "printf" else op.operands
    require_types(given, params, "operand")
    require_type(op.type, overload.result.ir, "the result")


def _constant(constant: Const, module: Module) -> None:
    pending = [constant]
    while pending:
        constant = pending.pop()
        content = constant.value
        if isinstance(content, Address):
            symbol = module.symbols.get(content.symbol)
            require(symbol, "uses the address of '{}', which is not defined", content.symbol)
            if isinstance(symbol, Global) and space_of(constant.type) != GENERIC:
                require_type(constant.type, symbol.address.type, "the address of a global")
        elif isinstance(content, tuple):
            type = constant.type
            count = len(type.fields) if hasattr(type, "fields") else getattr(type, "count", -1)
            require(len(content) == count, "uses {} constants as a {}", len(content), type)
            for i, element in enumerate(content):
                require_type(element.type, member(type, i), "an element of a constant")
            pending += dict.fromkeys(content)
