"""IR types. Equal types are one object, so `is` compares them."""

from __future__ import annotations

import copyreg
from math import prod
from typing import Any, NewType
from weakref import WeakValueDictionary

Space = NewType("Space", str)
"""A named address space. Only `targets` knows the numbers."""

PRIVATE = Space("private")
GLOBAL = Space("global")
CONSTANT = Space("constant")
LOCAL = Space("local")
GENERIC = Space("generic")


class Interned(type):
    """Makes a class give one instance for equal arguments. Pass all of them, by position."""

    def __init__(cls, *args: Any) -> None:
        super().__init__(*args)
        copyreg.pickle(cls, lambda instance: (cls, instance._arguments))
        cls._instances: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()

    def __call__(cls, *args: Any) -> Any:
        found = cls._instances.get(args)
        if found is None:
            made = super().__call__(*args)
            made._arguments = args
            found = cls._instances.setdefault(args, made)
        return found


class Type(metaclass=Interned):
    """`text` is the spelling in messages; each printer has its own."""

    text = ""

    @property
    def scalar(self) -> Type:
        """The element of a vector, or else the type itself."""
        return self

    def with_scalar(self, scalar: Type) -> Type:
        """The same shape over another element type."""
        return scalar

    def __repr__(self) -> str:
        return self.text


class VoidType(Type):
    text = "void"


class IntType(Type):
    """An integer without a sign: operations say how they read it."""

    def __init__(self, bits: int, /) -> None:
        self.bits = bits
        self.mask = (1 << bits) - 1
        self.text = f"i{bits}"


class FloatType(Type):
    def __init__(self, text: str, bits: int, /) -> None:
        self.text = text
        self.bits = bits


class PointerType(Type):
    def __init__(self, space: Space, /) -> None:
        self.space = space
        self.text = f"ptr<{space}>"


class VectorType(Type):
    """Only MLIR's `vector` dialect has shapes of other than one dimension."""

    def __init__(self, element: Type, shape: tuple[int, ...], /) -> None:
        self.element = element
        self.shape = shape
        self.count = prod(shape)
        self.text = f"vector<{''.join(f'{n}x' for n in shape)}{element}>"

    @property
    def scalar(self) -> Type:
        return self.element

    def with_scalar(self, scalar: Type) -> Type:
        return VectorType(scalar, self.shape)


class ArrayType(Type):
    def __init__(self, element: Type, count: int, /) -> None:
        self.element = element
        self.count = count
        self.text = f"array<{count} x {element}>"


class StructType(Type):
    """Laid out as in LLVM. `name` is empty for a literal struct."""

    def __init__(self, fields: tuple[Type, ...], packed: bool, name: str, /) -> None:
        self.fields = fields
        self.packed = packed
        self.name = name
        self.text = f"struct<{name or ', '.join(field.text for field in fields)}>"


class FunctionType(Type):
    def __init__(self, params: tuple[Type, ...], results: tuple[Type, ...], /) -> None:
        self.params = params
        self.results = results
        self.result = results[0] if len(results) == 1 else VOID
        self.text = f"({', '.join(map(str, params))}) -> ({', '.join(map(str, results))})"


class HandleType(Type):
    """An image, sampler, event or pipe, by its OpenCL name, such as `image2d_t`.

    `access` is "read_only", "write_only" or "read_write" for images and pipes, else empty.
    """

    def __init__(self, name: str, access: str, /) -> None:
        self.name = name
        self.access = access
        self.text = f"{access} {name}".strip()


VOID = VoidType()
I1, I8, I16, I32, I64 = IntType(1), IntType(8), IntType(16), IntType(32), IntType(64)
F16, F32, F64 = FloatType("f16", 16), FloatType("f32", 32), FloatType("f64", 64)
POINTERS = {space: PointerType(space) for space in (PRIVATE, GLOBAL, CONSTANT, LOCAL, GENERIC)}


def vector(element: Type, count: int) -> VectorType:
    return VectorType(element, (count,))


def struct(*fields: Type) -> StructType:
    return StructType(fields, False, "")


def member(aggregate: Type, index: int) -> Type:
    """The type of a struct's field, or of an array's or a vector's element."""
    if isinstance(aggregate, StructType):
        return aggregate.fields[index]
    assert isinstance(aggregate, ArrayType | VectorType), aggregate
    return aggregate.element


def bits_of(type: Type) -> int:
    """The width of a number, or of each number in a vector."""
    scalar = type.scalar
    assert isinstance(scalar, IntType | FloatType), type
    return scalar.bits


def space_of(type: Type) -> Space:
    """The address space of a pointer, or of each pointer in a vector."""
    scalar = type.scalar
    assert isinstance(scalar, PointerType), type
    return scalar.space
