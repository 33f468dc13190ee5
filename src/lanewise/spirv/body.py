"""The instructions of one function as they are written, and the ids of its values.

Each pointer has the type that its definition suggests, and is cast where a use needs another.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

from lanewise.ir import ops
from lanewise.ir.constants import UNDEF, Const, const
from lanewise.ir.core import Op, Value
from lanewise.ir.module import Function
from lanewise.ir.rewrite import users
from lanewise.ir.types import I8, I32, VOID, PointerType, Type, VectorType, space_of, vector
from lanewise.spirv.constants import Constants, check_cast_to_generic
from lanewise.spirv.grammar import OPENCL_STD, STORAGE_CLASS
from lanewise.spirv.pointees import accessed_types
from lanewise.spirv.sections import Words
from lanewise.spirv.symbols import Callee, Symbols


class Ids(dict[Value, int]):
    """Blocks are written in dominance order, so only a constant can be missing."""

    def __init__(self, constants: Constants) -> None:
        self.constants = constants

    def __missing__(self, value: Value) -> int:
        assert isinstance(value, Const), value
        found = self[value] = self.constants[value]
        return found


class Body:
    def __init__(self, function: Function, symbols: Symbols) -> None:
        self.function = function
        self.symbols = symbols
        self.callee: Callee = symbols.callee(function.symbol)
        self.constants = symbols.constants
        self.sections = symbols.constants.sections
        self.types = symbols.constants.types
        self.layout = symbols.module.layout
        self.ids = Ids(self.constants)
        self.pointees: dict[Value, Type] = {}
        self.variables: Words = []  # these go first in the function
        self.words: Words = []
        self.alive: list[int] = []  # the variables whose lifetimes end when the function returns
        self.label = self.first_label = 0
        self.result_place = 0  # the pointer through which an aggregate is returned
        self._opcodes = self.sections.opcodes
        self._casts: dict[tuple[Value, Type], int] = {}

    # Instructions

    def begin_block(self, label: int) -> None:
        self.label = label
        self._casts = {}
        self.effect("Label", label)

    def effect(self, name: str, *operands: int) -> int:
        """Write an instruction without a result, and return 0, which is no id."""
        self.sections.add(self.words, name, *operands)
        return 0

    def value(self, name: str, type: Type, *operands: int) -> int:
        return self.typed(name, self.types[type], operands)

    def typed(self, name: str, type: int, operands: Sequence[int]) -> int:
        """Write an instruction of a few operands whose result has the type with this id."""
        sections = self.sections
        id = sections.bound
        sections.bound = id + 1
        self.words += (len(operands) + 3 << 16 | self._opcodes[name], type, id, *operands)
        return id

    def extended(self, name: str, type: Type, *operands: int) -> int:
        """Write an instruction of OpenCL.std."""
        return self.value("ExtInst", type, self.sections.opencl_std(), OPENCL_STD[name], *operands)

    def result(self, op: Op, name: str, *operands: int) -> int:
        """Write an instruction that has a result if the operation has one."""
        if op.type is VOID:
            return self.effect(name, *operands)
        return self.value(name, op.type, *operands)

    def variable(self, pointer_type: int) -> int:
        id = self.sections.new_id()
        self.sections.add(self.variables, "Variable", pointer_type, id, STORAGE_CLASS["Function"])
        return id

    # Operands

    def number(self, number: int, type: Type = I32) -> int:
        return self.constants[const(type, number)]

    def operand(self, value: Value) -> int:
        """The id of a value with the plain form of its type: a pointer points to bytes."""
        return self.pointer(value, I8) if isinstance(value.type, PointerType) else self.ids[value]

    def passed(self, value: Value, pointee: Type) -> int:
        """The id of any value; if it is a pointer, as one to this type."""
        if isinstance(value.type, PointerType):
            return self.pointer(value, pointee)
        return self.ids[value]

    def splat(self, value: Value, shape: Type) -> int:
        """The id of a value, repeated if it is a scalar and `shape` is a vector."""
        if isinstance(value.type, VectorType) or not isinstance(shape, VectorType):
            return self.ids[value]
        # An insertion and a shuffle, which is the form of a splat that optimizers look for.
        type = vector(value.type, shape.count)
        empty = self.sections.constant("Undef", self.types[type])
        first = self.value("CompositeInsert", type, self.ids[value], empty, 0)
        return self.value("VectorShuffle", type, first, empty, *[0] * shape.count)

    def pack(self, type: Type, elements: Sequence[int]) -> int:
        result = self.sections.constant("Undef", self.types[type])
        for index, element in enumerate(elements):
            result = self.value("CompositeInsert", type, element, result, index)
        return result

    def truth_to_number(self, truth: int, type: Type, if_true: int = 1) -> int:
        return self.value("Select", type, truth, self.number(if_true, type), self.number(0, type))

    # Pointers

    def pointee(self, pointer: Value) -> Type:
        """The type that the pointer has without a cast."""
        if isinstance(pointer, Const) and self.constants.points_to_variable(pointer):
            symbol, offset = pointer.value
            return I8 if offset else self.constants.variable(symbol).pointee
        return self.pointees.get(pointer, I8)

    def pointer(self, pointer: Value, pointee: Type) -> int:
        """The id of a pointer, cast if need be to point to this type."""
        if self.pointees.get(pointer, I8) is pointee and pointer.kind is not ops.CONST:
            return self.ids[pointer]
        found = self._casts.get((pointer, pointee))
        if found is None:
            found = self._casts[pointer, pointee] = self._cast(pointer, pointee)
        return found

    def define_pointer(self, op: Op, pointee: Type, name: str, *operands: int) -> int:
        self.pointees[op] = pointee
        return self.typed(name, self.types.pointer(space_of(op.type), pointee), operands)

    @cached_property
    def accessed(self) -> dict[Value, Type]:
        return accessed_types(self.function)

    @cached_property
    def users(self) -> dict[Value, list[Op]]:
        return users(self.function)

    def _cast(self, pointer: Value, pointee: Type) -> int:
        type = self.types.pointer(space_of(pointer.type), pointee)
        if not isinstance(pointer, Const):
            return self.typed("Bitcast", type, [self.ids[pointer]])
        if not self.constants.points_to_variable(pointer):
            name = "Undef" if pointer.value is UNDEF else "ConstantNull"
            return self.sections.constant(name, type)
        id = self._address(pointer)
        return id if self.pointee(pointer) is pointee else self.typed("Bitcast", type, [id])

    def _address(self, pointer: Const) -> int:
        """Instructions rather than a constant, since a local variable's address is not one."""
        variable = self.constants.variable(pointer.value.symbol)
        id, space = variable.id, space_of(pointer.type)
        if offset := pointer.value.offset:
            bytes_pointer = self.types.pointer(variable.space, I8)
            if variable.pointee is not I8:
                id = self.typed("Bitcast", bytes_pointer, [id])
            distance = self.number(offset, self.layout.index_type)
            id = self.typed("PtrAccessChain", bytes_pointer, [id, distance])
        if space != variable.space:
            check_cast_to_generic(variable.space)
            generic = self.types.pointer(space, self.pointee(pointer))
            id = self.typed("PtrCastToGeneric", generic, [id])
        return id


Writer = Callable[[Body, Op], int]
"""Writes the instructions for an operation, and returns the id of its result, if it has one."""
