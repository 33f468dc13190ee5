"""Constant expressions, and constants seen as bytes.

The builder folds arithmetic by itself. This adds what only constant expressions need:
addresses within globals, and reads of `constant` objects.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from lanewise.ir import ops
from lanewise.ir.constants import ZERO, Address, Const, address, aggregate, const, zero
from lanewise.ir.core import Block, Op, Value
from lanewise.ir.evaluate import evaluate, from_bits, to_bits
from lanewise.ir.layout import Layout
from lanewise.ir.module import Global
from lanewise.ir.types import ArrayType, PointerType, StructType, Type, VectorType, member
from lanewise.opencl.parsing.parser import Parser
from lanewise.opencl.semantics.emitter import Emitter
from lanewise.opencl.semantics.typerules import is_integer

_NULL = ""  # the symbol of addresses counted from null, as in the `offsetof` idiom


class Folder:
    """Evaluates the operations that were emitted to `block`."""

    def __init__(self, out: Emitter) -> None:
        self.out = out
        self.block = Block()
        self._known: dict[Value, Const | None] = {}

    def constant(self, value: Value) -> Const | None:
        if isinstance(value, Const):
            return value
        for op in self.block.ops[len(self._known) :]:
            self._known[op] = self._evaluate(op)
        found = self._known.get(value)
        is_offset = found and isinstance(found.value, Address) and found.value.symbol == _NULL
        return None if is_offset else found

    def _evaluate(self, op: Op) -> Const | None:
        found = [v if isinstance(v, Const) else self._known.get(v) for v in op.operands]
        operands = [operand for operand in found if operand]
        if not operands or len(operands) < len(found):
            return None
        base = operands[0].value
        if isinstance(operands[0].type, PointerType):
            base = Address(_NULL) if base is ZERO else base
        if isinstance(base, Address):
            if op.kind is ops.GEP and isinstance(op.type, PointerType):
                offset, rest = self.out.layout.gep_offset(op.attrs["elem_type"], operands[1:])
                return None if rest else address(op.type, base.symbol, base.offset + offset)
            if op.kind is ops.PTRTOINT and base.symbol == _NULL:
                return const(op.type, base.offset)
            if op.kind is ops.LOAD:
                return self._load(op.type, base)
        return evaluate(op.kind, op.type, operands, op.attrs)

    def _load(self, type: Type, source: Address) -> Const | None:
        variable, layout = self.out.module.symbols.get(source.symbol), self.out.layout
        if not isinstance(variable, Global) or not variable.is_constant:
            return None
        content, offset = variable.initializer, source.offset
        while content and 0 <= offset < layout.size(content.type):
            if content.type is type and offset == 0:
                return content
            outer = content.type
            if isinstance(outer, StructType):
                index = sum(layout.offset(outer, i) <= offset for i in range(1, len(outer.fields)))
            elif isinstance(outer, ArrayType | VectorType):
                index = min(offset // layout.size(outer.element), outer.count - 1)
            else:
                break
            content, offset = content.element(index), offset - layout.offset(outer, index)
        return None


@contextmanager
def folding(out: Emitter) -> Iterator[Folder]:
    """Emit to a block of its own, in which no variable has a known value."""
    folder, saved = Folder(out), (out.block, out.contracts)
    out.block, out.contracts = folder.block, False
    try:
        yield folder
    finally:
        out.block, out.contracts = saved


def integer_constant(p: Parser, complaint: str = "") -> int:
    """constant-expression: conditional-expression"""
    start = p.token
    with folding(p.out) as folder:
        result = p.grammar.conditional(p).read(p.out)
    value = folder.constant(result.value)
    if not is_integer(result.type):
        p.out.fail(f"expected an integer constant expression, not one of '{result.type}'", start)
    if value is None or not isinstance(value.value, int):
        p.out.fail(complaint or "expression is not an integer constant expression", start)
    return value.signed if result.type.signed else value.value


def _parts(type: Type) -> range | None:
    if isinstance(type, StructType):
        return range(len(type.fields))
    return range(type.count) if isinstance(type, ArrayType | VectorType) else None


def _to_bytes(constant: Const, layout: Layout) -> bytes | None:
    type, size = constant.type, layout.size(constant.type)
    if constant.value is ZERO:
        return bytes(size)
    if (parts := _parts(type)) is None:
        bits = to_bits(constant)
        return None if bits is None else bits.to_bytes(size, "little")
    data = bytearray(size)
    for index in parts:
        if (part := _to_bytes(constant.element(index), layout)) is None:
            return None
        start = layout.offset(type, index)
        data[start : start + len(part)] = part
    return bytes(data)


def _from_bytes(type: Type, data: bytes, start: int, layout: Layout) -> Const | None:
    if (parts := _parts(type)) is None:
        bits = int.from_bytes(data[start : start + layout.size(type)], "little")
        return from_bits(type, bits) if bits else zero(type)
    found = [
        _from_bytes(member(type, index), data, start + layout.offset(type, index), layout)
        for index in parts
    ]
    elements = [element for element in found if element]
    return aggregate(type, elements) if len(elements) == len(found) else None


def overlay(constant: Const, union: StructType, layout: Layout) -> Const | None:
    """The union whose first bytes are the constant's; None if no constant can say that."""
    if union.fields == (constant.type,):
        return aggregate(union, [constant])
    data = _to_bytes(constant, layout)
    return None if data is None else _from_bytes(union, data, 0, layout)
