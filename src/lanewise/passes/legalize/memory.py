"""Makes memory hold only types that a device can store, with every byte where it was.

Variables get a type of the same size, addresses are counted in bytes, and an access is cut into
pieces from which its value is put together.
"""

from __future__ import annotations

from functools import cache
from math import gcd

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import UNDEF, ZERO, Const, aggregate, const, undef, zero
from lanewise.ir.core import Op, Value
from lanewise.ir.evaluate import to_bits
from lanewise.ir.layout import Layout
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import rewrite
from lanewise.ir.types import I8, ArrayType, IntType, StructType, Type, VectorType, member, struct
from lanewise.targets.legal_types import is_storable


def legalize_memory(module: Module) -> None:
    storage = _Storage(module.layout)
    for variable in module.globals:
        variable.value_type = storage.type(variable.value_type)
        if variable.initializer is not None:
            variable.initializer = storage.constant(variable.initializer)
    for function in module.symbols.values():
        if isinstance(function, Function):
            for attrs in function.arg_attrs:
                for key in attrs.keys() & {"llvm.byval", "llvm.sret"}:
                    attrs.setdefault("llvm.align", module.layout.alignment(attrs[key]))
                    attrs[key] = storage.type(attrs[key])
            rewrite(function.body, storage.visit)


def _is_bits(type: Type) -> bool:
    """Whether memory holds the type as one integer. A vector packs odd elements bit by bit."""
    return isinstance(type.scalar, IntType) and not is_storable(type.scalar)


def _count(type: Type) -> int:
    """How many members a type has; none for a number that no device has."""
    if isinstance(type, StructType):
        return len(type.fields)
    return type.count if isinstance(type, ArrayType | VectorType) else 0


def _pieces(size: int) -> list[tuple[int, IntType]]:
    """Offsets and integer types that cover this many bytes."""
    pieces, offset = [], 0
    while offset < size:
        length = min(8, 1 << (size - offset).bit_length() - 1)
        pieces.append((offset, IntType(8 * length)))
        offset += length
    return pieces


class _Storage:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.type = cache(self._type)

    def _type(self, type: Type) -> Type:
        """A storable type of the same size. Its alignment may be less."""
        if is_storable(type):
            return type
        size = self.layout.size(type)
        if size == 0:
            return struct()
        if _is_bits(type) or not _count(type):
            return ArrayType(I8, size) if size > 1 else I8
        if isinstance(type, ArrayType | VectorType):
            return ArrayType(self.type(type.element), size // self.layout.size(type.element))
        assert isinstance(type, StructType)
        return self._padded(type, [zero(self.type(field)) for field in type.fields]).type

    def constant(self, constant: Const) -> Const:
        old, new = constant.type, self.type(constant.type)
        if new is old:
            return constant
        if constant.value is ZERO or constant.value is UNDEF or new is struct():
            return zero(new)
        if _is_bits(old) or not _count(old):
            data = _defined_bits(constant).to_bytes(self.layout.size(old), "little")
            return const(I8, data[0]) if new is I8 else aggregate(new, [const(I8, b) for b in data])
        members = [self.constant(element) for element in constant.value]
        if isinstance(old, StructType):
            return self._padded(old, members)
        return aggregate(new, members + [zero(member(new, 0))] * (_count(new) - len(members)))

    def _padded(self, type: StructType, fields: list[Const]) -> Const:
        """A packed struct with the fields at the offsets that they have in `type`."""
        members = []
        ends = [self.layout.offset(type, index) for index in range(1, len(fields))]
        for index, end in enumerate([*ends, self.layout.size(type)]):
            members.append(fields[index])
            if gap := end - self.layout.offset(type, index) - self.layout.size(fields[index].type):
                members.append(zero(ArrayType(I8, gap)))
        return aggregate(StructType(tuple(m.type for m in members), True, type.name), members)

    def visit(self, builder: Builder, op: Op) -> Value | None:
        if op.kind is ops.ALLOCA:
            type = op.attrs["elem_type"]
            alignment = op.attrs.get("alignment") or self.layout.alignment(type)
            op.attrs = {**op.attrs, "elem_type": self.type(type), "alignment": alignment}
        elif op.kind is ops.GEP and not self._is_kept(op.attrs["elem_type"]):
            return self._address(builder, op) if op.type is op.type.scalar else None
        elif op.kind in (ops.LOAD, ops.STORE) and not op.flags & ops.ATOMIC:
            type = op.type if op.kind is ops.LOAD else op.operands[0].type
            if not self._is_kept(type):
                access = _Access(builder, op, self.layout)
                return access.load(type, 0) if op.kind is ops.LOAD else access.store(op.operands[0])
        return None

    def _is_kept(self, type: Type) -> bool:
        return self.type(type) is type

    def _address(self, builder: Builder, op: Op) -> Value:
        index_type = self.layout.index_type
        constant, scaled = self.layout.gep_offset(op.attrs["elem_type"], op.operands[1:])
        total: Value = const(index_type, constant)
        for index, scale in scaled:
            term = builder.binary(ops.MUL, builder.resize(index, index_type, signed=True), scale)
            total = builder.binary(ops.ADD, term, total)
        return builder.gep(I8, op.operands[0], [total], op.flags)


def _defined_bits(constant: Const) -> int:
    """The bits of a number or vector, with zeros for undefined lanes."""
    if isinstance(constant.type, VectorType):
        lanes = [zero(lane.type) if lane.value is UNDEF else lane for lane in constant.value]
        constant = aggregate(constant.type, lanes)
    return to_bits(constant) or 0


class _Access:
    """One load or store, as several. Offsets count from its pointer."""

    def __init__(self, builder: Builder, op: Op, layout: Layout) -> None:
        self.builder = builder
        self.op = op
        self.layout = layout

    def _place(self, offset: int) -> tuple[Value, int, int]:
        pointer = self.builder.offset(self.op.operands[-1], offset)
        return pointer, gcd(self.op.attrs.get("alignment") or 1, offset), self.op.flags

    def _integer(self, type: Type) -> IntType:
        assert isinstance(type.scalar, IntType)
        return IntType(type.scalar.bits * max(_count(type), 1))

    def load(self, type: Type, offset: int) -> Value:
        builder, layout = self.builder, self.layout
        if _is_bits(type):
            integer = self._integer(type)
            value: Value = const(integer, 0)
            for start, piece_type in _pieces(layout.store_size(type)):
                piece = builder.resize(self.load(piece_type, offset + start), integer, signed=False)
                if start:
                    piece = builder.binary(ops.OR, value, builder.binary(ops.SHL, piece, 8 * start))
                value = piece
            return builder.cast(ops.BITCAST, value, type)
        if is_storable(type) or not isinstance(type, StructType | ArrayType | VectorType):
            return builder.load(type, *self._place(offset))
        value = undef(type)
        insert = builder.insert if isinstance(type, VectorType) else builder.insert_value
        for index in range(_count(type)):
            part = self.load(member(type, index), offset + layout.offset(type, index))
            value = insert(value, part, index)
        return value

    def store(self, value: Value, offset: int = 0) -> Value:
        builder, layout, type = self.builder, self.layout, value.type
        if _is_bits(type):
            value = builder.cast(ops.BITCAST, value, self._integer(type))
            for start, piece_type in _pieces(layout.store_size(type)):
                piece = builder.binary(ops.LSHR, value, 8 * start) if start else value
                self.store(builder.resize(piece, piece_type, signed=False), offset + start)
        elif is_storable(type) or not isinstance(type, StructType | ArrayType | VectorType):
            builder.store(value, *self._place(offset))
        else:
            extract = builder.extract if isinstance(type, VectorType) else builder.extract_value
            for index in range(_count(type)):
                self.store(extract(value, index), offset + layout.offset(type, index))
        return value
