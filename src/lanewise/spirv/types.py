"""Declares each IR type on its first use, with the capabilities that it needs.

An opaque pointer becomes a pointer to bytes wherever nothing better is known: in memory, within
aggregates and as a function's result.
"""

from __future__ import annotations

from lanewise.ir.types import (
    CONSTANT,
    F16,
    GENERIC,
    GLOBAL,
    I1,
    I8,
    I32,
    I64,
    LOCAL,
    PRIVATE,
    VOID,
    ArrayType,
    FloatType,
    HandleType,
    IntType,
    PointerType,
    Space,
    StructType,
    Type,
    VectorType,
)
from lanewise.spirv.grammar import ACCESS, DIM, STORAGE_CLASS
from lanewise.spirv.sections import Inexpressible, Sections
from lanewise.targets.legal_types import is_legal, is_storable

STORAGE_CLASSES = {
    PRIVATE: STORAGE_CLASS["Function"],
    GLOBAL: STORAGE_CLASS["CrossWorkgroup"],
    CONSTANT: STORAGE_CLASS["UniformConstant"],
    LOCAL: STORAGE_CLASS["Workgroup"],
    GENERIC: STORAGE_CLASS["Generic"],
}
MAX_FIELDS = 16383

_CAPABILITIES = {"i8": "Int8", "i16": "Int16", "i64": "Int64", "f64": "Float64"}
_ACCESS = {
    "read_only": ACCESS["ReadOnly"],
    "write_only": ACCESS["WriteOnly"],
    "read_write": ACCESS["ReadWrite"],
}
_PLAIN_HANDLES = {
    "sampler_t": "TypeSampler",
    "event_t": "TypeEvent",
    "clk_event_t": "TypeDeviceEvent",
    "queue_t": "TypeQueue",
    "reserve_id_t": "TypeReserveId",
}
_DIMENSIONS = {"image1d": "1D", "image2d": "2D", "image3d": "3D"}


class TypedPointer(PointerType):
    """The pointee of a pointer to a pointer whose source type is known."""

    def __init__(self, space: Space, pointee: Type, /) -> None:
        super().__init__(space)
        self.pointee = pointee


class Types(dict[Type, int]):
    """The ids of types that values have."""

    def __init__(self, sections: Sections) -> None:
        self.sections = sections
        self._declared: dict[Type, int] = {}
        self._pointers: dict[tuple[Space, Type], int] = {}

    def __missing__(self, type: Type) -> int:
        if not is_legal(type):
            raise Inexpressible(f"it has no type {type}")
        if _holds_half(type):
            self.sections.require("Float16")
        found = self[type] = self._declare(type)
        return found

    def pointer(self, space: Space, pointee: Type) -> int:
        found = self._pointers.get((space, pointee))
        if found is None:
            if space not in STORAGE_CLASSES:
                raise Inexpressible(f"it has no {space}")
            if not is_storable(pointee):
                raise Inexpressible(f"it cannot keep a value of type {pointee} in memory")
            if space == GENERIC:
                self.sections.require("GenericPointer")
            operands = STORAGE_CLASSES[space], self._declare(pointee)
            found = self._pointers[space, pointee] = self.sections.type("TypePointer", *operands)
        return found

    def finish(self) -> None:
        """Halves that are only pointed to need less of a device than those computed with."""
        if F16 in self._declared and "Float16" not in self.sections.capabilities:
            self.sections.require("Float16Buffer")

    def _declare(self, type: Type) -> int:
        found = self._declared.get(type)
        if found is None:
            found = self._declared[type] = self._new(type)
        return found

    def _new(self, type: Type) -> int:
        sections = self.sections
        if type is VOID or type is I1:
            return sections.type("TypeVoid" if type is VOID else "TypeBool")
        if isinstance(type, IntType | FloatType):
            if type.text in _CAPABILITIES:
                sections.require(_CAPABILITIES[type.text])
            if isinstance(type, FloatType):
                return sections.type("TypeFloat", type.bits)
            return sections.type("TypeInt", type.bits, 0)
        if isinstance(type, PointerType):
            return self.pointer(type.space, type.pointee if isinstance(type, TypedPointer) else I8)
        if isinstance(type, VectorType):
            if type.count > 4:
                sections.require("Vector16")
            return sections.type("TypeVector", self._declare(type.element), type.count)
        if isinstance(type, ArrayType):
            return sections.type("TypeArray", self._declare(type.element), self._length(type.count))
        if isinstance(type, StructType):
            return self._struct(type)
        assert isinstance(type, HandleType), type
        return self._handle(type)

    def _length(self, count: int) -> int:
        if count >> 31:
            return self.sections.constant("Constant", self[I64], count & I32.mask, count >> 32)
        return self.sections.constant("Constant", self[I32], count)

    def _struct(self, type: StructType) -> int:
        if len(type.fields) > MAX_FIELDS:
            raise Inexpressible(f"a struct has at most {MAX_FIELDS} members")
        sections = self.sections
        fields = [self._declare(field) for field in type.fields]
        struct = sections.new_id()
        sections.add(sections.globals, "TypeStruct", struct, *fields)
        sections.name(struct, type.name)
        if type.packed:
            sections.decorate(struct, "CPacked")
        return struct

    def _handle(self, type: HandleType) -> int:
        sections, words = self.sections, type.name.split("_")
        if type.name in _PLAIN_HANDLES:
            return sections.type(_PLAIN_HANDLES[type.name])
        if words[0] == "sampled":
            image = HandleType(type.name.removeprefix("sampled_"), type.access)
            return sections.type("TypeSampledImage", self._declare(image))
        access = _ACCESS[type.access or "read_only"]
        if words[0] == "pipe":
            return sections.type("TypePipe", access)
        if words[0] not in _DIMENSIONS:
            raise Inexpressible(f"it has no type {type}")
        dim = "Buffer" if "buffer" in words else _DIMENSIONS[words[0]]
        if dim in ("1D", "Buffer"):
            sections.require(f"Sampled{dim}")
        if type.access == "read_write":
            sections.require("ImageReadWrite")
        traits = [int(word in words) for word in ("depth", "array", "msaa")]
        # OpenCL leaves the sampled type void, and the use of samplers and the format unknown.
        return sections.type("TypeImage", self._declare(VOID), DIM[dim], *traits, 0, 0, access)


def _holds_half(type: Type) -> bool:
    if isinstance(type, StructType):
        return any(map(_holds_half, type.fields))
    return _holds_half(type.element) if isinstance(type, ArrayType) else type.scalar is F16
