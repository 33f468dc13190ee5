"""Replaces some types by others throughout a module, one value by one value.

A conversion says what becomes of a type without members and of the operations that compute with
it. Signatures, block arguments, aggregates and the operations that only pass values on follow.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

from lanewise.diagnostics import CompileError
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.cfg import reverse_postorder
from lanewise.ir.constants import UNDEF, ZERO, Const, aggregate, undef, zero
from lanewise.ir.core import Argument, Op, Value
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import uses
from lanewise.ir.types import ArrayType, FunctionType, StructType, Type, struct

_PASSING = ops.CALL, ops.RETURN, ops.BR, ops.COND_BR, ops.EXTRACTVALUE, ops.INSERTVALUE, ops.FREEZE


class Conversion(ABC):
    def __init__(self) -> None:
        self._types: dict[Type, Type] = {}
        self._elements: dict[Value, Sequence[Value]] = {}

    @abstractmethod
    def leaf_type(self, type: Type) -> Type: ...

    @abstractmethod
    def leaf_constant(self, constant: Const, type: Type) -> Const:
        """A constant that is neither undefined nor null, in its new type."""

    @abstractmethod
    def operation(self, builder: Builder, op: Op, operands: list[Value]) -> Value | None:
        """The new value, or None if there is no way. `op` still has its old types and operands."""

    def type(self, type: Type) -> Type:
        if type not in self._types:
            if isinstance(type, StructType):
                new: Type = StructType(tuple(map(self.type, type.fields)), type.packed, type.name)
            elif isinstance(type, ArrayType):
                new = ArrayType(self.type(type.element), type.count) if type.count else struct()
            else:
                new = self.leaf_type(type)
            self._types[type] = new
        return self._types[type]

    def constant(self, constant: Const) -> Const:
        type = self.type(constant.type)
        if type is constant.type:
            return constant
        if constant.value is UNDEF or constant.value is ZERO:
            return undef(type) if constant.value is UNDEF else zero(type)
        if isinstance(constant.type, StructType | ArrayType):
            return aggregate(type, [self.constant(element) for element in constant.value])
        return self.leaf_constant(constant, type)

    def gather(self, builder: Builder, type: Type, elements: Sequence[Value]) -> Value:
        """An array of these. It is dead code if its users take only its elements."""
        array: Value = undef(type)
        for index, element in enumerate(elements):
            array = builder.insert_value(array, element, index)
        self._elements[array] = elements
        return array

    def elements(self, builder: Builder, array: Value) -> list[Value]:
        assert isinstance(array.type, ArrayType)
        if array in self._elements:
            return list(self._elements[array])
        return [builder.extract_value(array, index) for index in range(array.type.count)]


def retype(module: Module, conversion: Conversion) -> None:
    for function in module.symbols.values():
        if isinstance(function, Function):
            old = function.signature
            params, results = map(conversion.type, old.params), map(conversion.type, old.results)
            function.signature = FunctionType(tuple(params), tuple(results))
            for attrs, type in zip(function.arg_attrs, old.params, strict=True):
                if conversion.type(type) is not type:
                    attrs.clear()
            _retype_body(function, conversion)


def _retype_body(function: Function, conversion: Conversion) -> None:
    replacements: dict[Value, Value] = {}

    def changes(value: Value) -> bool:
        return conversion.type(value.type) is not value.type

    def converted(value: Value) -> Value:
        if isinstance(value, Const):
            return conversion.constant(value)
        return replacements.get(value, value)

    function.body.blocks = reverse_postorder(function.body)
    for block in function.body.blocks:
        for arg in filter(changes, block.args):
            replacements[arg] = Argument(conversion.type(arg.type))
        block.args = [converted(arg) for arg in block.args]
        builder, pending, block.ops = Builder(block), block.ops, []
        for op in pending:
            builder.loc, operands = op.loc, [converted(value) for value in op.operands]
            is_touched = changes(op) or any(map(changes, uses(op)))
            for edge in op.edges:
                edge.args = [converted(value) for value in edge.args]
            if not is_touched:
                op.operands = operands
                block.ops.append(op)
            elif _only_passes(op, conversion):
                replacements[op] = copy(builder, op, conversion.type(op.type), operands)
            elif new := conversion.operation(builder, op, operands):
                replacements[op] = new
            else:
                type = next(value.type for value in (op, *op.operands) if changes(value))
                raise CompileError.at(op.loc, f"'{op.kind}' is not supported on {type}")


def _only_passes(op: Op, conversion: Conversion) -> bool:
    if op.kind is ops.SELECT or op.kind is ops.SWITCH:
        return conversion.type(op.operands[0].type) is op.operands[0].type
    return op.kind in _PASSING


def copy(builder: Builder, op: Op, type: Type, operands: Sequence[Value]) -> Op:
    """The same operation on other values. What it promised about overflow need not hold."""
    flags = op.flags & ~(ops.NSW | ops.NUW | ops.EXACT)
    new = builder.append(op.kind, type, operands, op.attrs, flags)
    new.edges = op.edges
    return new
