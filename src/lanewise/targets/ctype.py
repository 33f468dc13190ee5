"""OpenCL C's types, for the front end, built-in signatures, mangling and kernel arguments.

They keep what IR types drop: signs, pointees and field names. Records and enums are distinct by
identity; all others are interned. `ir` is the type of a value. A bool is `i1` as a value and
`i8` in memory.
"""

from __future__ import annotations

from typing import NamedTuple

from lanewise.ir import types
from lanewise.ir.types import Interned, Space, Type

CONST, VOLATILE, RESTRICT = 1, 2, 4
UNALIGNED = 8  # through a typedef that lowers the alignment


class CType:
    """`name` is the spelling in OpenCL C, and `depth` how deeply other types nest in it."""

    name: str
    ir: Type
    depth = 0

    def __repr__(self) -> str:
        return self.name


class Void(CType, metaclass=Interned):
    name = "void"
    ir = types.VOID


class Scalar(CType):
    """One of the constants below. `size_t` and its kin are other names for them."""

    def __init__(self, name: str, ir: types.IntType | types.FloatType, signed: bool) -> None:
        self.name = name
        self.ir = ir
        self.bits = ir.bits
        self.signed = signed
        self.is_float = isinstance(ir, types.FloatType)


class Enum(Scalar):
    def __init__(self, name: str, base: Scalar) -> None:
        super().__init__(name, types.IntType(base.bits), base.signed)
        self.base = base


class Vector(CType, metaclass=Interned):
    def __init__(self, element: Scalar, count: int, /) -> None:
        self.element = element
        self.count = count
        self.name = f"{element}{count}"
        self.ir = types.vector(element.ir, count)


class Pointer(CType, metaclass=Interned):
    """`space` and `qualifiers` are the pointee's."""

    def __init__(self, pointee: CType, space: Space, qualifiers: int, /) -> None:
        self.pointee = pointee
        self.space = space
        self.qualifiers = qualifiers
        words = "const " * bool(qualifiers & CONST) + "volatile " * bool(qualifiers & VOLATILE)
        self.name = f"{words}{space} {pointee} *"
        self.ir = types.PointerType(space)
        self.depth = 1 if isinstance(pointee, Record) else pointee.depth + 1


class Array(CType, metaclass=Interned):
    """`count` is None while the length is not known."""

    def __init__(self, element: CType, count: int | None, /) -> None:
        self.element = element
        self.count = count
        stem, bracket, inner = element.name.partition("[")
        self.name = f"{stem}[{'' if count is None else count}]{bracket}{inner}"
        self.ir = types.ArrayType(in_memory(element), count or 0)
        self.depth = element.depth + 1


class Atomic(CType, metaclass=Interned):
    def __init__(self, base: Scalar, /) -> None:
        self.base = base
        self.name = f"atomic_{base}"
        self.ir = base.ir


class Handle(CType, metaclass=Interned):
    """An image, sampler, event or pipe; see `ir.types.HandleType`."""

    def __init__(self, name: str, access: str, /) -> None:
        self.ir = types.HandleType(name, access)
        self.name = self.ir.text


class Field(NamedTuple):
    name: str  # empty for an anonymous struct or union
    type: CType
    offset: int
    slot: int = 0  # its place among the fields of a struct's `ir`
    qualifiers: int = 0


class Record(CType):
    """A struct or union. Once it is complete, `ir` has the same size and offsets.

    `ir` has padding fields only where attributes make them necessary. That of a union is a
    struct of one number or array, which covers all its bytes.
    """

    def __init__(self, name: str, is_union: bool) -> None:
        self.name = name
        self.is_union = is_union
        self.is_complete = False
        self.fields: list[Field] = []
        self.members: dict[str, tuple[int, ...]] = {}  # paths into `fields`, through anonymous ones
        self.size = 0
        self.alignment = 1
        self.ir = types.StructType((), False, name)

    @property
    def keyword(self) -> str:
        return "union" if self.is_union else "struct"


class Parameter(NamedTuple):
    """A kernel's parameter as its source declares it."""

    name: str
    type: CType
    type_name: str  # as written, so with typedef names
    qualifiers: int = 0  # of the parameter itself


def element_of(type: CType) -> Scalar:
    """The element of a vector, or a scalar itself."""
    element = type.element if isinstance(type, Vector) else type
    assert isinstance(element, Scalar), type
    return element


def in_memory(type: CType) -> Type:
    return types.I8 if type is BOOL else type.ir


VOID = Void()
BOOL = Scalar("bool", types.I1, False)
CHAR, UCHAR = Scalar("char", types.I8, True), Scalar("uchar", types.I8, False)
SHORT, USHORT = Scalar("short", types.I16, True), Scalar("ushort", types.I16, False)
INT, UINT = Scalar("int", types.I32, True), Scalar("uint", types.I32, False)
LONG, ULONG = Scalar("long", types.I64, True), Scalar("ulong", types.I64, False)
HALF = Scalar("half", types.F16, True)
FLOAT = Scalar("float", types.F32, True)
DOUBLE = Scalar("double", types.F64, True)
INTEGERS = CHAR, UCHAR, SHORT, USHORT, INT, UINT, LONG, ULONG
FLOATS = HALF, FLOAT, DOUBLE
SCALARS = {scalar.name: scalar for scalar in (BOOL, *INTEGERS, *FLOATS)}
VECTOR_WIDTHS = 2, 3, 4, 8, 16

MEMORY_ORDER = Enum("memory_order", UINT)
MEMORY_SCOPE = Enum("memory_scope", UINT)
SAMPLER = Handle("sampler_t", "")
EVENT = Handle("event_t", "")
