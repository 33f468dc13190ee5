"""The ways in which passes change IR: substitute values, expand operations, copy code."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy

from lanewise.diagnostics import Location
from lanewise.ir.builder import Builder
from lanewise.ir.cfg import reverse_postorder
from lanewise.ir.constants import Address, Const
from lanewise.ir.core import Block, Edge, Op, Region, Value
from lanewise.ir.module import Function, Global, Module, Symbol

Replacements = dict[Value, Value]


def replace_uses(region: Region, replacements: Replacements) -> None:
    """Make every use in the region, at any depth, a use of the replacement. Chains are followed."""
    if not replacements:
        return
    for old, new in replacements.items():
        chain = [old]
        while new in replacements and replacements[new] is not new:
            chain.append(new)
            new = replacements[new]
        for link in chain:
            replacements[link] = new
    get, untouched = replacements.get, replacements.keys().isdisjoint
    regions = [region]
    while regions:
        for block in regions.pop().blocks:
            for op in block.ops:
                if not untouched(op.operands):
                    op.operands = [get(value, value) for value in op.operands]
                for edge in op.edges:
                    edge.args = [get(value, value) for value in edge.args]
                if op.regions:
                    regions += op.regions


def rewrite(region: Region, visit: Callable[[Builder, Op], Value | None]) -> bool:
    """Offer each operation to `visit`, definitions before uses; say whether any was replaced.

    `visit` gets a builder placed before the operation, whose operands are already up to date.
    It returns None to keep the operation, or the value that replaces it (any value, for one
    without a result). It may add blocks to the region and leave the builder in another block,
    where the rest then goes. Unreachable blocks are dropped. Nested regions are not entered.
    """
    replacements: Replacements = {}
    get, untouched = replacements.get, replacements.keys().isdisjoint
    region.blocks = reverse_postorder(region)
    for block in list(region.blocks):
        builder, pending = Builder(block), block.ops
        block.ops = []
        for op in pending:
            if replacements:
                if not untouched(op.operands):
                    op.operands = [get(value, value) for value in op.operands]
                for edge in op.edges:
                    edge.args = [get(value, value) for value in edge.args]
                for inner in op.regions:
                    replace_uses(inner, replacements)
            builder.loc = op.loc
            new = visit(builder, op)
            if new is None:
                builder.block.ops.append(op)
            elif new is not op:
                replacements[op] = new
    return bool(replacements)


@contextmanager
def prepending(block: Block, loc: Location | None = None) -> Iterator[Builder]:
    """A builder whose operations go to the start of the block, once it is done."""
    builder = Builder(Block(), loc)
    yield builder
    block.ops[:0] = builder.block.ops


def uses(op: Op) -> Sequence[Value]:
    """The operands, and the values passed along edges."""
    if not op.edges:
        return op.operands
    return [*op.operands, *[value for edge in op.edges for value in edge.args]]


def users(root: Op) -> dict[Value, list[Op]]:
    """For each value used within `root`, the operations that use it, once for each use."""
    found: dict[Value, list[Op]] = {}
    for op in root.walk():
        for value in uses(op):
            found.setdefault(value, []).append(op)
    return found


def defining_blocks(blocks: Iterable[Block]) -> dict[Value, Block]:
    """The block of each argument and operation."""
    return {value: block for block in blocks for value in (*block.args, *block.ops)}


def clone_blocks(blocks: Sequence[Block], values: Replacements) -> dict[Block, Block]:
    """Copy blocks that are in reverse postorder, and record each value's copy in `values`.

    Values already in `values` are substituted. Edges that leave the blocks keep their targets.
    """
    copies = {block: Block([arg.type for arg in block.args]) for block in blocks}
    get = values.get
    for block, twin in copies.items():
        values.update(zip(block.args, twin.args, strict=True))
        for op in block.ops:
            operands = [get(value, value) for value in op.operands]
            new = values[op] = Op(op.kind, op.type, operands, op.attrs, op.flags, op.loc)
            twin.ops.append(new)
            if op.edges:
                new.edges = [
                    Edge(copies.get(edge.block, edge.block), [get(v, v) for v in edge.args])
                    for edge in op.edges
                ]
            if op.regions:
                new.regions = [clone_region(region, values) for region in op.regions]
            if len(op.results) > 1:
                new.set_result_types([result.type for result in op.results])
                values.update(zip(op.results, new.results, strict=True))
    return copies


def clone_region(region: Region, values: Replacements) -> Region:
    return Region(list(clone_blocks(reverse_postorder(region), values).values()))


def clone_symbol(symbol: Symbol) -> Symbol:
    twin = copy(symbol)
    twin.regions = [clone_region(region, {}) for region in symbol.regions]
    if isinstance(twin, Function):
        twin.arg_attrs = [dict(attrs) for attrs in twin.arg_attrs]
    return twin


def clone_module(module: Module, roots: Iterable[str] | None = None) -> Module:
    """A copy of the symbols that the named ones need, or of all."""
    twin = Module(module.layout.pointer_bits)
    twin.attrs, twin.loc = module.attrs, module.loc
    wanted = module.symbols.keys() if roots is None else reachable_symbols(module, roots)
    for name, symbol in module.symbols.items():
        if name in wanted:
            twin.add(clone_symbol(symbol))
    return twin


def reachable_symbols(module: Module, roots: Iterable[str]) -> set[str]:
    """The named symbols, and all that they call or take the address of."""
    found = set(roots)
    pending = list(found)
    while pending:
        for name in referenced_symbols(module.symbols[pending.pop()]):
            if name not in found:
                found.add(name)
                pending.append(name)
    return found


def referenced_symbols(symbol: Symbol) -> set[str]:
    names, values = set(), set[Value]()
    if isinstance(symbol, Global) and symbol.initializer is not None:
        values.add(symbol.initializer)
    for op in symbol.walk():
        values.update(uses(op))
        if op.kind.form == "call" and "callee" in op.attrs:
            names.add(op.attrs["callee"])
    constants = [value for value in values if isinstance(value, Const)]
    while constants:
        content = constants.pop().value
        if isinstance(content, Address):
            names.add(content.symbol)
        elif isinstance(content, tuple):
            constants += set(content)
    return names
