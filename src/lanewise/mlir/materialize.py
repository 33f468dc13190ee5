"""Between constants, which belong to no block here, and the operations that make them in MLIR."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lanewise.ir import ops
from lanewise.ir.constants import (
    UNDEF,
    ZERO,
    Address,
    Const,
    address,
    aggregate,
    const,
    int_value,
    undef,
    zero,
)
from lanewise.ir.core import Op, Region, Value
from lanewise.ir.dialects import arith, func, llvm_extras
from lanewise.ir.dialects.types import ScalableType, TensorType, is_llvm
from lanewise.ir.evaluate import evaluate
from lanewise.ir.layout import Layout
from lanewise.ir.module import Global, Module
from lanewise.ir.ops import OpKind
from lanewise.ir.rewrite import uses
from lanewise.ir.types import (
    I8,
    I32,
    I64,
    ArrayType,
    FloatType,
    IntType,
    PointerType,
    StructType,
    Type,
    VectorType,
    member,
)
from lanewise.mlir.attributes import CONSTANT, Dense

LOWERED = "$lowered"
"""Marks a module whose constants are all to be of the llvm dialect."""

MAX_VECTOR_ELEMENTS = 1 << 16
MAX_REPEATED_ELEMENTS = 1 << 24


def _is_number(constant: Const) -> bool:
    return isinstance(constant.value, int | float)


def _count(type: Type) -> int:
    return len(type.fields) if isinstance(type, StructType) else getattr(type, "count", 0)


def _is_too_long(type: Type) -> bool:
    """Whether it is a vector whose elements a `Const` cannot list."""
    is_long = isinstance(type, VectorType) and type.count > MAX_VECTOR_ELEMENTS
    return is_long or isinstance(type, ScalableType)


def to_constant(attribute: Any, type: Type) -> Const | None:
    """The constant of that type that an attribute gives, if it can be one."""
    if isinstance(attribute, Const) and attribute.type is type:
        return attribute
    if isinstance(attribute, Const) and _is_number(attribute):
        attribute = attribute.signed if isinstance(attribute.type, IntType) else attribute.value
    if isinstance(attribute, int | float):
        fits = isinstance(type, IntType if isinstance(attribute, int) else FloatType)
        return const(type, attribute) if fits else None
    if isinstance(attribute, str):
        data = attribute.encode(errors="surrogateescape")
        fits = type is ArrayType(I8, len(data))
        return aggregate(type, [const(I8, byte) for byte in data]) if fits else None
    if isinstance(attribute, Dense):
        return from_elements(type, attribute.values)
    if attribute.__class__ is tuple and len(attribute) == _count(type) > 0:
        parts = [to_constant(item, member(type, i)) for i, item in enumerate(attribute)]
        return None if None in parts else aggregate(type, [part for part in parts if part])
    return None


def from_elements(type: Type, values: Sequence[Const]) -> Const | None:
    """Nested arrays and vectors of these numbers, or of this one number."""
    levels, count = [], 1
    while isinstance(type, ArrayType | VectorType):
        if _is_too_long(type):
            return None
        levels.append(type)
        count *= type.count
        type = type.element
    converted = [to_constant(value, type) for value in values]
    items = [item for item in converted if item]
    if len(items) != len(values) or len(items) not in (1, count):
        return None
    if not count or (levels and items == [zero(type)]):
        return zero(levels[0])
    if len(items) < count and count > MAX_REPEATED_ELEMENTS:
        return None
    for level in reversed(levels):
        items = items * level.count if len(items) == 1 else items
        items = [
            aggregate(level, items[i : i + level.count]) for i in range(0, len(items), level.count)
        ]
    return items[0]


def to_attribute(constant: Const) -> Any:
    """The attribute for a number, a vector of numbers or nested arrays of them; else None."""
    type, items, shape = constant.type, [constant], list[int]()
    while isinstance(type, ArrayType) or (isinstance(type, VectorType) and not shape):
        if not all(isinstance(item.value, tuple) and item.value for item in items):
            return None
        items = [element for item in items for element in item.value]
        shape.append(type.count)
        type = type.element
    if not all(map(_is_number, items)):
        return None
    if not isinstance(constant.type, ArrayType):
        return constant
    if type is I8 and len(shape) == 1:
        return bytes(item.value for item in items).decode(errors="surrogateescape")
    return Dense(TensorType(type, tuple(shape), None), tuple(items))


def defined_constant(op: Op) -> Const | None:
    """The constant that an operation of MLIR's stands for."""
    type = op.type
    if _is_too_long(type):
        return None
    if op.kind is llvm_extras.ADDRESS_OF:
        return address(type, op.attrs["global_name"]) if isinstance(type, PointerType) else None
    if op.kind is llvm_extras.ZERO:
        return zero(type)
    if op.kind is llvm_extras.UNDEF:
        return undef(type)
    return to_constant(op.attrs["value"], type)


def evaluate_region(region: Region, layout: Layout) -> Const | None:
    """What a global's initializer returns, if each of its steps gives a constant."""
    known: dict[Value, Const | list[Any]] = {}

    def get(value: Value) -> Const | None:
        found = value if isinstance(value, Const) else known.get(value)
        return aggregate(value.type, found) if isinstance(found, list) else found

    *steps, last = region.blocks[0].ops
    for op in steps:
        if CONSTANT in op.attrs:
            continue
        if op.kind is ops.INSERTVALUE and len(op.attrs["position"]) == 1:
            # A chain of insertions fills one list, so that a long array takes linear time.
            whole = known.pop(op.operands[0], op.operands[0])
            if isinstance(whole, Const) and _count(op.type) <= MAX_REPEATED_ELEMENTS:
                whole = [whole.element(i) for i in range(_count(op.type))]
            part = get(op.operands[1])
            if not isinstance(whole, list) or part is None:
                return None
            whole[op.attrs["position"][0]] = part
            known[op] = whole
            continue
        operands = [found for value in op.operands if (found := get(value))]
        result = _step(op, operands, layout) if len(operands) == len(op.operands) else None
        if result is None:
            return None
        known[op] = result
    return get(last.operands[0])


def _step(op: Op, operands: list[Const], layout: Layout) -> Const | None:
    if op.kind is llvm_extras.POISON:
        return undef(op.type)
    if op.kind is ops.INSERTVALUE:
        return _inserted(operands[0], operands[1], op.attrs["position"])
    if (
        op.kind is ops.GEP
        and isinstance(operands[0].value, Address)
        and isinstance(op.type, PointerType)
    ):
        offset, unknown = layout.gep_offset(op.attrs["elem_type"], operands[1:])
        symbol, start = operands[0].value
        return None if unknown else address(op.type, symbol, start + offset)
    return evaluate(op.kind, op.type, operands, op.attrs)


def _inserted(whole: Const, part: Const, position: Sequence[int]) -> Const | None:
    if not position:
        return part
    if _count(whole.type) > MAX_VECTOR_ELEMENTS:
        return None
    items = [whole.element(i) for i in range(_count(whole.type))]
    inner = _inserted(items[position[0]], part, position[1:])
    return inner and aggregate(
        whole.type, [*items[: position[0]], inner, *items[position[0] + 1 :]]
    )


def as_written(constant: Const) -> Const:
    """MLIR has no vector of numbers that is partly undefined. Any value will do for those."""
    type, elements = constant.type, constant.value
    if not isinstance(type, VectorType) or elements is UNDEF or undef(type.element) not in elements:
        return constant
    if len(set(elements)) == 1:
        return undef(type)
    return aggregate(type, [zero(type.element) if e.value is UNDEF else e for e in elements])


def is_inline_index(index: Value) -> bool:
    """Whether a getelementptr writes this index as a number."""
    number = int_value(index)
    return number is not None and abs(number) < 1 << 28


def missing_constants(owner: Op, region: Region, module: Module) -> list[Op]:
    """Operations for the start of an isolated region, for the constants that none defines."""
    maker = _Maker(module, owner.kind.name.startswith("llvm.") or LOWERED in module.attrs)
    maker.region(region, set())
    return maker.ops


class _Maker:
    def __init__(self, module: Module, only_llvm: bool) -> None:
        self.module = module
        self.only_llvm = only_llvm
        self.ops: list[Op] = []
        self.made: set[Const] = set()

    def region(self, region: Region, defined: set[Const]) -> None:
        in_entry: list[Const] = []
        for block in region.blocks:
            added = in_entry if block is region.blocks[0] else []
            for op in block.ops:
                for value in uses(op) if op.edges else op.operands:
                    if isinstance(value, Const) and as_written(value) not in defined:
                        self.need(value, op)
                if op.regions and not op.kind.traits & ops.ISOLATED:
                    for inner in op.regions:
                        self.region(inner, defined)
                if CONSTANT in op.attrs and op.attrs[CONSTANT] not in defined:
                    added.append(op.attrs[CONSTANT])
                    defined.add(added[-1])
            if added is not in_entry:
                defined.difference_update(added)
        defined.difference_update(in_entry)

    def need(self, constant: Const, user: Op) -> None:
        is_index = user.kind is ops.GEP and constant is not user.operands[0]
        if not (is_index and is_inline_index(constant)):
            self.make(constant, self.only_llvm or user.kind.name.startswith("llvm."))

    def make(self, constant: Const, for_llvm: bool) -> Const:
        constant = as_written(constant)
        if constant not in self.made:
            last = self._operations(constant, for_llvm and is_llvm(constant.type))
            last.attrs = {**last.attrs, CONSTANT: constant}
            self.made.add(constant)
        return constant

    def _add(self, kind: OpKind, type: Type, *operands: Value, **attrs: Any) -> Op:
        self.ops.append(Op(kind, type, operands, attrs))
        return self.ops[-1]

    def _operations(self, constant: Const, for_llvm: bool) -> Op:
        type, value = constant.type, constant.value
        numeric = isinstance(type.scalar, IntType | FloatType)
        if value is UNDEF:
            in_llvm = for_llvm or (is_llvm(type) and not numeric)
            return self._add(llvm_extras.UNDEF if in_llvm else func.POISON, type)
        if value is ZERO or value == ():
            return self._add(llvm_extras.ZERO, type)
        if isinstance(value, Address):
            return self._address(constant)
        if (attribute := to_attribute(constant)) is not None:
            kind = arith.CONSTANT if numeric and not for_llvm else llvm_extras.CONSTANT
            return self._add(kind, type, value=attribute)
        whole = self._add(llvm_extras.UNDEF, type)
        for i, element in enumerate(value):
            self.make(element, True)
            if isinstance(type, VectorType):
                whole = self._add(
                    ops.INSERTELEMENT, type, whole, element, self.make(const(I32, i), True)
                )
            else:
                whole = self._add(ops.INSERTVALUE, type, whole, element, position=(i,))
        return whole

    def _address(self, constant: Const) -> Op:
        name, offset = constant.value
        symbol = self.module.symbols.get(name)
        own_type = symbol.address.type if isinstance(symbol, Global) else constant.type
        op = self._add(llvm_extras.ADDRESS_OF, own_type, global_name=name)
        if offset:
            index = const(I64, offset)
            index = index if is_inline_index(index) else self.make(index, True)
            op = self._add(ops.GEP, own_type, op, index, elem_type=I8)
        return op if own_type is constant.type else self._add(ops.ADDRSPACECAST, constant.type, op)
