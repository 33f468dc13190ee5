"""Initializers. They are parsed into a tree, which then becomes a constant or a run of stores."""

from __future__ import annotations

from typing import TypeAlias

from lanewise.ir import ops, types
from lanewise.ir.constants import TRUE, Const, aggregate, const, zero
from lanewise.ir.types import I8, StructType
from lanewise.opencl.parsing.declarators import array_of
from lanewise.opencl.parsing.folding import Folder, integer_constant, overlay
from lanewise.opencl.parsing.parser import Parser
from lanewise.opencl.semantics import access, literals
from lanewise.opencl.semantics.conversions import INITIALIZING, convert
from lanewise.opencl.semantics.emitter import Emitter
from lanewise.opencl.semantics.operands import Memory, Operand, RValue, String
from lanewise.opencl.semantics.typerules import is_large
from lanewise.targets.ctype import BOOL, Array, Atomic, CType, Record, Vector, in_memory

Tree: TypeAlias = Operand | dict[int, "Tree"]
"""A value of the very type, or trees by element or field; those left out are zero."""

# A constant aggregate of more bytes is copied from a table, and a smaller one stored by parts.
TABLE_BYTES = 64


class _Level:
    """An aggregate being filled, and the index of its next part."""

    def __init__(self, type: Array | Record, node: dict[int, Tree]) -> None:
        self.type = type
        self.node = node
        self.index = 0

    @property
    def is_full(self) -> bool:
        type = self.type
        if isinstance(type, Array):
            return type.count is not None and self.index >= type.count
        return self.index >= len(type.fields)

    @property
    def part(self) -> CType:
        type = self.type
        return type.element if isinstance(type, Array) else type.fields[self.index].type

    def put(self, tree: Tree) -> None:
        if isinstance(self.type, Record) and self.type.is_union:
            self.node.clear()
        self.node[self.index] = tree

    def advance(self) -> None:
        type = self.type
        self.index += len(type.fields) if isinstance(type, Record) and type.is_union else 1

    def enter(self, out: Emitter) -> _Level:
        """The level of the next part, which keeps what earlier designators gave it."""
        part, node = self.part, self.node.get(self.index)
        if not isinstance(part, Array | Record):
            out.fail(f"designator cannot initialize a part of type '{part}'")
        if not isinstance(node, dict):
            self.put(node := {})
        return _Level(_sized(out, part), node)


def _sized(out: Emitter, type: Array | Record) -> Array | Record:
    if isinstance(type, Array) and type.count is None:
        out.fail("a flexible array member cannot be initialized")
    return type


def initializer(p: Parser, type: CType) -> tuple[Tree, CType]:
    """initializer: assignment | "{" (designators? initializer ",")* "}"

    Also gives the type, with the length of an array filled in.
    """
    out = p.out
    if p.texts[p.at] == "{":
        tree = _braced(p, type)
    else:
        start, operand = p.token, p.grammar.assignment(p)
        out.loc = start
        if isinstance(type, Array) and not _spells(operand, type):
            out.fail("an array needs a list in braces as its initializer")
        tree = _leaf(out, operand, type)
    if isinstance(type, Array) and type.count is None:
        assert isinstance(tree, dict)
        type = array_of(out, type.element, max(tree, default=-1) + 1)
    return tree, type


def _spells(operand: Operand, type: CType) -> bool:
    return isinstance(operand, String) and isinstance(type, Array) and type.element.ir is I8


def _leaf(out: Emitter, operand: Operand, type: CType) -> Tree:
    if isinstance(type, Array):
        assert isinstance(operand, String) and operand.known
        characters = operand.known.value
        if type.count is not None and len(characters) - 1 > type.count:
            out.warn("initializer-string for char array is too long", "excess-initializers")
        return {i: RValue(type.element, c) for i, c in enumerate(characters[: type.count])}
    if operand.type is type and is_large(type):
        return operand
    to = type.base if isinstance(type, Atomic) else type
    return RValue(type, convert(out, operand, to, INITIALIZING))


def _braced(p: Parser, type: CType) -> Tree:
    p.descend()
    p.take()
    if isinstance(type, Array | Record):
        tree: Tree = _aggregate(p, type)
    else:
        tree = _number(p, type)
    p.expect("}")
    p.depth -= 1
    return tree


def _number(p: Parser, type: CType) -> Tree:
    """The inside of braces for a scalar or a vector."""
    parts: list[RValue] = []
    while p.texts[p.at] != "}":
        if p.texts[p.at] == "{":
            nested = _braced(p, type.element if isinstance(type, Vector) else type)
            assert isinstance(nested, RValue)
            parts.append(nested)
        else:
            parts.append(p.grammar.assignment(p).read(p.out))
        if not p.accept(","):
            break
    if isinstance(type, Vector):
        return literals.vector(p.out, type, parts, padded=True)
    if len(parts) > 1:
        p.out.warn("excess elements in scalar initializer", "excess-initializers")
    return _leaf(p.out, parts[0], type) if parts else RValue(type, zero(type.ir))


def _aggregate(p: Parser, type: Array | Record) -> dict[int, Tree]:
    """The inside of braces. `path` leads to the next part, through any braces left out."""
    root: dict[int, Tree] = {}
    path, texts, warned = [_Level(type, root)], p.texts, False
    while texts[p.at] != "}":
        repeats = 0
        if texts[p.at] in (".", "["):
            path = [_Level(type, root)]
            repeats = _designators(p, path)
        while len(path) > 1 and path[-1].is_full:
            path.pop()
            path[-1].advance()
        if path[-1].is_full:
            if not warned:
                p.out.warn("excess elements in initializer", "excess-initializers", p.token)
            warned = True
            _skip_excess(p)
        else:
            level = path[-1]
            _next_part(p, path)
            p.out.count_filled(repeats)
            for _ in range(repeats):
                _repeat(p.out, path, level)
        if not p.accept(","):
            break
    return root


def _skip_excess(p: Parser) -> None:
    if p.accept("{"):
        p.skip_to_closer()
        p.expect("}")
    else:
        p.grammar.assignment(p)


def _next_part(p: Parser, path: list[_Level]) -> None:
    out, level = p.out, path[-1]
    part = level.part
    if p.texts[p.at] == "{":
        level.put(_braced(p, _sized(out, part) if isinstance(part, Array) else part))
        level.advance()
        return
    start, operand = p.token, p.grammar.assignment(p)
    out.loc = start
    if len(path) == 1 and level.index == 0 and _spells(operand, level.type):
        characters = _leaf(out, operand, level.type)
        assert isinstance(characters, dict)
        level.node.update(characters)
        level.index = len(characters)
        return
    while isinstance(part, Array | Record) and not _spells(operand, part):
        if operand.type is part and isinstance(part, Record):
            break
        path.append(level := level.enter(out))
        if level.is_full:
            out.fail("an initializer for an empty aggregate needs braces of its own")
        part = level.part
    level.put(_leaf(out, operand, _sized(out, part) if isinstance(part, Array) else part))
    level.advance()


def _repeat(out: Emitter, path: list[_Level], level: _Level) -> None:
    """Give the next element of a range what the one before it has."""
    if path[-1] is not level:
        del path[path.index(level) + 1 :]
        level.advance()
    level.put(_copy(out, level.node[level.index - 1]))
    level.advance()


def _copy(out: Emitter, tree: Tree) -> Tree:
    if isinstance(tree, Operand):
        return tree
    out.count_filled(len(tree))
    return {index: _copy(out, part) for index, part in tree.items()}


def _designators(p: Parser, path: list[_Level]) -> int:
    """designators: ("." name | "[" constant-expression ("..." constant-expression)? "]")+ "="

    Extends `path`, and gives the number of further elements in a range.
    """
    out = p.out
    while True:
        level, repeats = path[-1], 0
        if p.take().text == ".":
            if not isinstance(level.type, Record):
                out.fail(f"field designator cannot initialize '{level.type}'")
            *outer, last = access.member_path(out, level.type, p.name().text)
            for index in outer:
                level.index = index
                path.append(level := level.enter(out))
            level.index = last
        else:
            if not isinstance(level.type, Array):
                out.fail(f"array designator cannot initialize '{level.type}'")
            first = integer_constant(p)
            level.index = integer_constant(p) if p.accept("...") else first
            if level.is_full or not 0 <= first <= level.index:
                out.fail(f"array designator index ({level.index}) is outside '{level.type}'")
            level.index, repeats = first, level.index - first
            p.expect("]")
        if p.texts[p.at] not in (".", "["):
            if not p.accept("="):
                out.warn("expected '=' after a designator", "gnu-designator", p.token)
            return repeats
        if repeats:
            out.fail("a range is supported only as the last designator")
        path.append(level.enter(out))


# From trees to constants and stores


def _constant_leaf(leaf: Operand, folder: Folder | None) -> Const | None:
    if not isinstance(leaf, RValue):
        return leaf.known if isinstance(leaf, Memory) else None
    found = folder.constant(leaf.value) if folder else leaf.value
    if not isinstance(found, Const):
        return None
    return const(I8, found is TRUE) if leaf.type is BOOL else found


def as_constant(
    out: Emitter, tree: Tree, type: CType, folder: Folder | None = None
) -> Const | None:
    """The tree as it is in memory, or None if some part is not constant.

    With a `folder` the tree is that of a static object, which has no other way to get its value.
    """
    if isinstance(tree, Operand):
        return _constant_leaf(tree, folder)
    if not tree:
        return zero(type.ir)
    if isinstance(type, Array):
        out.count_filled((type.count or 0) - len(tree))
        elements = [zero(in_memory(type.element))] * (type.count or 0)
        slots = [(index, type.element) for index in tree]
    else:
        assert isinstance(type, Record) and isinstance(type.ir, StructType)
        elements = [zero(field) for field in type.ir.fields]
        slots = [(type.fields[index].slot, type.fields[index].type) for index in tree]
    for (slot, part_type), part in zip(slots, tree.values(), strict=True):
        if (found := as_constant(out, part, part_type, folder)) is None:
            return None
        if out.layout.size(found.type):
            elements[slot] = found
    if isinstance(type, Record) and type.is_union:
        assert isinstance(type.ir, StructType)
        out.count_filled(type.size)
        union = overlay(elements[0], type.ir, out.layout)
        if folder and not union:
            out.fail("an address in the initializer of a static union is not supported")
        return union
    return aggregate(type.ir, elements)


def _given_bytes(out: Emitter, tree: Tree, type: CType) -> tuple[int, bool]:
    """How many bytes the tree gives, and whether it leaves nothing but padding to be zero."""
    if isinstance(tree, Operand):
        return out.layout.size(type.ir), True
    if isinstance(type, Array):
        parts = [_given_bytes(out, part, type.element) for part in tree.values()]
        is_whole = len(tree) == type.count
    else:
        assert isinstance(type, Record)
        parts = [_given_bytes(out, part, type.fields[i].type) for i, part in tree.items()]
        is_whole = len(tree) == len(type.fields) and not type.is_union
    return sum(size for size, _ in parts), is_whole and all(whole for _, whole in parts)


def initialize(out: Emitter, place: Memory, tree: Tree) -> None:
    if isinstance(tree, dict):
        size = out.layout.size(place.type.ir)
        given, is_whole = _given_bytes(out, tree, place.type)
        if given > max(TABLE_BYTES, size // 2) and (content := as_constant(out, tree, place.type)):
            table = out.table(content, place.alignment, "initializer").address
            place.copy_bytes(out, table)
            return
        if not is_whole:
            operands = place.pointer, const(I8, 0), const(out.layout.index_type, size)
            out.append(ops.MEMSET, types.VOID, operands)
    _store(out, place, tree)


def _store(out: Emitter, place: Memory, tree: Tree) -> None:
    if isinstance(tree, Operand):
        place.copy(out, tree)
        return
    for index, part in tree.items():
        if isinstance(place.type, Array):
            target = access.element(out, place, const(out.layout.index_type, index))
        else:
            target = access.field(out, place, index)
        _store(out, target, part)
