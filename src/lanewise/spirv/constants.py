"""Declares constants and global variables, each on its first use."""

from __future__ import annotations

from lanewise.diagnostics import CompileError
from lanewise.ir.constants import UNDEF, ZERO, Address, Const, aggregate, const, zero
from lanewise.ir.core import Value
from lanewise.ir.evaluate import to_bits
from lanewise.ir.module import Global, Module
from lanewise.ir.rewrite import referenced_symbols
from lanewise.ir.types import (
    CONSTANT,
    GENERIC,
    GLOBAL,
    I1,
    I8,
    I32,
    LOCAL,
    ArrayType,
    HandleType,
    Space,
    StructType,
    Type,
    bits_of,
    space_of,
    struct,
)
from lanewise.spirv.grammar import BUILT_IN, INSTRUCTIONS, MAX_WORDS, STORAGE_CLASS
from lanewise.spirv.sections import Inexpressible, Sections
from lanewise.spirv.types import STORAGE_CLASSES, Types

MAX_ELEMENTS = MAX_WORDS - 3

_NULLABLE_HANDLES = "event_t", "clk_event_t", "queue_t", "reserve_id_t"


def literal_words(type: Type, bits: int) -> tuple[int, ...]:
    return (bits & I32.mask, bits >> 32) if bits_of(type) == 64 else (bits,)


class Variable:
    """A global variable, and the others that its initializer points to directly."""

    def __init__(self, id: int, space: Space, pointee: Type, reaches: list[Variable]) -> None:
        self.id = id
        self.space = space
        self.pointee = pointee
        self.reaches = reaches


class Constants(dict[Const, int]):
    """The ids of constants. `specialized` has those that only the driver can work out."""

    def __init__(self, module: Module, sections: Sections, types: Types) -> None:
        self.module = module
        self.sections = sections
        self.types = types
        self.specialized: set[int] = set()
        self.by_spec_id: dict[tuple[int, Value], int] = {}
        self.lengths: set[int] = set()  # the specialization constants that can size an array
        self.variables: dict[str, Variable] = {}
        self._built_ins: dict[str, int] = {}

    def __missing__(self, constant: Const) -> int:
        found = self[constant] = self._declare(constant)
        return found

    def variable(self, symbol: str) -> Variable:
        """Declare a global variable, after all that its initializer points to."""
        path, waiting = [symbol], {symbol: iter(self._needs(symbol))}
        while symbol not in self.variables:
            needed = next(waiting[path[-1]], None)
            if needed is None:
                self._declare_variable(self._global(path.pop()))
            elif needed not in self.variables:
                if needed in waiting:
                    message = f"SPIR-V cannot express '{needed}': its initializer leads back to it"
                    raise CompileError.at(self._global(needed).loc, message)
                path.append(needed)
                waiting[needed] = iter(self._needs(needed))
        return self.variables[symbol]

    def points_to_variable(self, pointer: Value) -> bool:
        """Whether this is a constant address. That of a block's code counts as null: clang puts
        it in the block's literal, but calls the code directly."""
        if not isinstance(pointer, Const) or not isinstance(pointer.value, Address):
            return False
        return not self._is_block(pointer.value.symbol)

    def _is_block(self, symbol: str) -> bool:
        return "_block_invoke" in symbol and not isinstance(self.module.symbols[symbol], Global)

    def built_in(self, name: str, type: Type) -> int:
        """The input variable that holds a work-item's id, a size or the like."""
        if name not in self._built_ins:
            sections, storage = self.sections, STORAGE_CLASS["Input"]
            pointer = sections.type("TypePointer", storage, self.types[type])
            variable = self._built_ins[name] = sections.new_id()
            sections.add(sections.globals, "Variable", pointer, variable, storage)
            sections.name(variable, f"__spirv_BuiltIn{name}")
            sections.decorate(variable, "BuiltIn", BUILT_IN[name])
            sections.decorate(variable, "Constant")
        return self._built_ins[name]

    def composite(self, type: int, elements: list[int]) -> int:
        if self.specialized.isdisjoint(elements):
            return self.sections.constant("ConstantComposite", type, *elements)
        return self._specialized("SpecConstantComposite", type, *elements)

    def _declare(self, constant: Const) -> int:
        value, type = constant.value, self.types[constant.type]
        if value is UNDEF:
            return self.sections.constant("Undef", type)
        if constant.type is I1:
            return self.sections.constant("ConstantTrue" if value else "ConstantFalse", type)
        if isinstance(value, int | float):
            bits = to_bits(constant)
            assert bits is not None
            return self.sections.constant("Constant", type, *literal_words(constant.type, bits))
        if self.points_to_variable(constant):
            return self._address(space_of(constant.type), value)
        if value is ZERO or isinstance(value, Address):
            return self.sections.constant(
                "ConstantNull" if _has_null(constant.type) else "Undef", type
            )
        return self.composite(type, [self[element] for element in value])

    def _address(self, space: Space, address: Address) -> int:
        variable = self.variable(address.symbol)
        bytes_pointer = self.types.pointer(variable.space, I8)
        pointer = variable.id
        if variable.pointee is not I8:
            pointer = self._operation("Bitcast", bytes_pointer, pointer)
        if address.offset:
            offset = self[const(self.module.layout.index_type, address.offset)]
            pointer = self._operation("PtrAccessChain", bytes_pointer, pointer, offset)
        if space != variable.space:
            check_cast_to_generic(variable.space)
            return self._operation("PtrCastToGeneric", self.types.pointer(space, I8), pointer)
        if pointer == variable.id:  # a variable is not itself a constant
            offset = self[const(I32, 0)]
            return self._operation("PtrAccessChain", bytes_pointer, pointer, offset)
        return pointer

    def _operation(self, name: str, type: int, *operands: int) -> int:
        return self._specialized("SpecConstantOp", type, INSTRUCTIONS[name][0], *operands)

    def _specialized(self, name: str, type: int, *operands: int) -> int:
        found = self.sections.constant(name, type, *operands)
        self.specialized.add(found)
        return found

    def _global(self, symbol: str) -> Global:
        found = self.module.symbols[symbol]
        if not isinstance(found, Global):
            raise Inexpressible(f"it has no pointers to functions, such as '{symbol}'")
        return found

    def _needs(self, symbol: str) -> list[str]:
        if symbol in self.variables:
            return []
        return sorted(s for s in referenced_symbols(self._global(symbol)) if not self._is_block(s))

    def _declare_variable(self, variable: Global) -> None:
        sections, space, symbol = self.sections, variable.space, variable.symbol
        if space not in (GLOBAL, CONSTANT, LOCAL):
            raise Inexpressible(f"the {space} variable '{symbol}' is outside any function")
        if symbol.startswith("__spirv_BuiltIn"):
            raise Inexpressible(f"the built-in variable '{symbol}' can only be loaded")
        initializer = variable.initializer
        pointee, initial = variable.value_type, []
        if initializer is not None:
            # Outside local memory, drivers take a variable without a value for a declaration.
            is_undefined = initializer.value is UNDEF
            value = zero(pointee) if is_undefined else _in_short_arrays(initializer)
            if not (is_undefined and space == LOCAL) and (
                value.value is not ZERO or _has_null(pointee)
            ):
                pointee, initial = value.type, [self[value]]
        type, id = self.types.pointer(space, pointee), sections.new_id()
        sections.add(sections.globals, "Variable", type, id, STORAGE_CLASSES[space], *initial)
        sections.name(id, symbol)
        sections.align(id, variable.alignment)
        if variable.is_constant:
            sections.decorate(id, "Constant")
        if initializer is None and (space != LOCAL or variable.is_exported):
            sections.link(id, symbol, "Import")
        elif variable.is_exported:
            sections.link(id, symbol, "Export")
        reaches = [self.variables[name] for name in self._needs(symbol)]
        self.variables[symbol] = Variable(id, space, pointee, reaches)


def check_cast_to_generic(space: Space) -> None:
    if space in (CONSTANT, GENERIC):
        raise Inexpressible(f"a generic pointer cannot point to {space} memory")


def _has_null(type: Type) -> bool:
    """Images, samplers and pipes have no null, so an undefined value serves as well."""
    pending = [type]
    while pending:
        type = pending.pop()
        if isinstance(type, HandleType) and type.name not in _NULLABLE_HANDLES:
            return False
        if isinstance(type, StructType):
            pending += set(type.fields)
        elif isinstance(type, ArrayType):
            pending.append(type.element)
    return True


def _in_short_arrays(constant: Const) -> Const:
    """The same bytes, with each array that is too long for one instruction cut into several."""
    type, value = constant.type, constant.value
    if not isinstance(type, ArrayType | StructType) or value is ZERO or value is UNDEF:
        return constant
    members = list(value)
    if isinstance(type, StructType) or isinstance(type.element, ArrayType | StructType):
        members = [_in_short_arrays(member) for member in members]
    if members != list(value):
        packed = isinstance(type, StructType) and type.packed
        return aggregate(StructType(tuple(m.type for m in members), packed, ""), members)
    if len(members) <= MAX_ELEMENTS or isinstance(type, StructType):
        return constant
    runs = [members[i : i + MAX_ELEMENTS] for i in range(0, len(members), MAX_ELEMENTS)]
    parts = [aggregate(ArrayType(type.element, len(run)), run) for run in runs]
    return aggregate(struct(*[part.type for part in parts]), parts)
