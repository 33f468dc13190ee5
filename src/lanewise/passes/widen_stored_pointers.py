"""Keeps pointers of some spaces as generic ones, in memory and in aggregates.

AMDGPU's local and private pointers have 32 bits, and null is -1. The IR gives every pointer one
size and takes zero bytes for null, as is true there of generic pointers.
"""

from __future__ import annotations

from collections.abc import Collection

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import UNDEF, Address, Const, address, aggregate, undef, zero
from lanewise.ir.core import Op, Value
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import rewrite
from lanewise.ir.types import (
    GENERIC,
    POINTERS,
    ArrayType,
    FunctionType,
    PointerType,
    Space,
    StructType,
    Type,
)

# Which operands of each kind go into memory or into an aggregate, and the kinds that take one out.
_STORED = {ops.STORE: (0,), ops.INSERTVALUE: (1,), ops.ATOMICRMW: (1,), ops.CMPXCHG: (1, 2)}
_LOADS = ops.LOAD, ops.EXTRACTVALUE, ops.ATOMICRMW
_TYPED_ATTRIBUTES = "llvm.byval", "llvm.byref", "llvm.sret"


def widen_stored_pointers(module: Module, spaces: Collection[Space]) -> None:
    widener = _Widener(spaces)
    for variable in module.globals:
        variable.value_type = widener[variable.value_type]
        if variable.initializer:
            variable.initializer = widener.constant(variable.initializer)
    for symbol in module.symbols.values():
        if isinstance(symbol, Function):
            widener.function(symbol)


class _Widener(dict[Type, Type]):
    """Maps each type to the one that it has in memory."""

    def __init__(self, spaces: Collection[Space]) -> None:
        self.spaces = spaces

    def __missing__(self, type: Type) -> Type:
        wide = type
        if isinstance(type, ArrayType):
            wide = ArrayType(self[type.element], type.count)
        elif isinstance(type, StructType):
            wide = StructType(tuple(self[field] for field in type.fields), type.packed, type.name)
        elif isinstance(type.scalar, PointerType) and type.scalar.space in self.spaces:
            wide = type.with_scalar(POINTERS[GENERIC])
        self[type] = wide
        return wide

    def of_value(self, type: Type) -> Type:
        return self[type] if isinstance(type, ArrayType | StructType) else type

    def constant(self, constant: Const) -> Const:
        type, value = self[constant.type], constant.value
        if type is constant.type:
            return constant
        if isinstance(value, Address):
            return address(POINTERS[GENERIC], *value)
        if isinstance(value, tuple):
            return aggregate(type, [self.constant(element) for element in value])
        return undef(type) if value is UNDEF else zero(type)

    def function(self, function: Function) -> None:
        old = function.signature
        params, results = (tuple(map(self.of_value, types)) for types in (old.params, old.results))
        function.signature = FunctionType(params, results)
        for attrs in function.arg_attrs:
            attrs.update({key: self[attrs[key]] for key in _TYPED_ATTRIBUTES if key in attrs})
        for block in function.body.blocks:
            for arg in block.args:
                arg.type = self.of_value(arg.type)
        rewrite(function.body, self._visit)

    def _operand(self, value: Value) -> Value:
        is_aggregate = isinstance(value.type, ArrayType | StructType)
        return self.constant(value) if is_aggregate and isinstance(value, Const) else value

    def _visit(self, builder: Builder, op: Op) -> Value | None:
        operands = op.operands = [self._operand(value) for value in op.operands]
        for edge in op.edges:
            edge.args = [self._operand(value) for value in edge.args]
        for index in _STORED.get(op.kind, ()):
            wide = self[operands[index].type]
            operands[index] = builder.cast(ops.ADDRSPACECAST, operands[index], wide)
        if "elem_type" in op.attrs:
            op.attrs = {**op.attrs, "elem_type": self[op.attrs["elem_type"]]}
        op.type = self.of_value(op.type)
        if op.kind not in _LOADS or self[op.type] is op.type:
            return None
        loaded = builder.append(op.kind, self[op.type], operands, op.attrs, op.flags)
        return builder.cast(ops.ADDRSPACECAST, loaded, op.type)
