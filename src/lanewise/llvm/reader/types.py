"""Reads types, and refuses those that the module lays out otherwise than lanewise does."""

from __future__ import annotations

import re

from lanewise.ir import types
from lanewise.ir.layout import Layout, align_up
from lanewise.ir.types import (
    GLOBAL,
    POINTERS,
    VOID,
    ArrayType,
    FloatType,
    HandleType,
    IntType,
    PointerType,
    Space,
    StructType,
    Type,
    vector,
)
from lanewise.llvm.reader.syntax import MAX_NESTING, Nesting, Unsupported, inside, name_of, split
from lanewise.targets.handles import handle_type
from lanewise.targets.spaces import SPIR_KINDS_OF_GLOBAL
from lanewise.targets.triples import Triple

MAX_INTEGER_BITS = 4096
MAX_VECTOR_LENGTH = 4096
MAX_OBJECT_BYTES = 1 << 40
MAX_ALIGNMENT = 1 << 16


def object_alignment(alignment: int) -> int:
    if alignment > MAX_ALIGNMENT:
        raise Unsupported(f"an object may be aligned to at most {MAX_ALIGNMENT:,} bytes")
    return alignment


class _TargetLayout(Layout):
    """Where a GPU target's own layout differs: short pointers, and very long integers."""

    def __init__(self, pointer_bits: int, triple: Triple, data_layout: str) -> None:
        super().__init__(pointer_bits)
        self.narrow_spaces = triple.narrow_spaces
        self.integer_alignment = 16 if "-i128:128" in data_layout else 8

    def _measure(self, type: Type) -> tuple[int, int, tuple[int, ...]]:
        if isinstance(type, PointerType) and type.space in self.narrow_spaces:
            return 4, 4, ()
        if isinstance(type, IntType) and type.bits > 64:
            alignment = self.integer_alignment
            return align_up(self.store_size(type), alignment), alignment, ()
        return super()._measure(type)


class TypeReader(dict[str, Type]):
    """Maps a spelling to its type. `bodies` has the definition of each named struct."""

    def __init__(self, triple: Triple, layout: Layout, data_layout: str) -> None:
        super().__init__(void=VOID, half=types.F16, float=types.F32, double=types.F64)
        self.triple = triple
        self.layout = layout
        self.bodies: dict[str, str] = {}
        self._target_layout = _TargetLayout(layout.pointer_bits, triple, data_layout)
        self._nesting = Nesting()
        self._depths: dict[Type, int] = {}

    def __missing__(self, text: str) -> Type:
        with self._nesting:
            type = self[text] = self._read(text)
        return type

    def space(self, text: str) -> Space:
        """The space that `addrspace(N)` names anywhere in the text, or else space 0."""
        found = re.search(r"addrspace\((\d+)\)", text)
        number = int(found[1]) if found else 0
        if self.triple.family == "spir" and number in SPIR_KINDS_OF_GLOBAL:
            return GLOBAL
        space = self.triple.spaces.space(number)
        if space not in POINTERS:
            raise Unsupported(f"address space {number} is not supported on {self.triple.family}")
        return space

    def require_same_size(self, type: Type) -> None:
        if self.layout.size(type) != self._target_layout.size(type):
            raise Unsupported(f"this target lays out '{type}' in a way that is not supported")

    def _read(self, text: str) -> Type:
        if text[0] == "i" and text[1:].isdigit():
            if int(text[1:]) > MAX_INTEGER_BITS:
                raise Unsupported(f"an integer may have at most {MAX_INTEGER_BITS} bits")
            return IntType(int(text[1:]))
        if text.startswith("ptr"):
            return PointerType(self.space(text))
        if text.startswith("target("):
            return self._handle(text)
        if text[0] == "%":
            return self._struct(self.bodies[text], name_of(text))
        if text.startswith(("{", "<{")):
            return self._struct(text, "")
        count, _, element = text[1:-1].partition(" x ")
        if text[0] == "[":
            self.require_same_size(self[element])
            return self._checked(ArrayType(self[element], int(count)), [self[element]])
        if text[0] == "<" and count.isdigit():
            if int(count) > MAX_VECTOR_LENGTH:
                raise Unsupported(f"a vector may have at most {MAX_VECTOR_LENGTH} elements")
            if isinstance(self[element], IntType | FloatType | PointerType):
                return vector(self[element], int(count))
        raise Unsupported(f"the type '{text}' is not supported")

    def _handle(self, text: str) -> HandleType:
        name, *params = split(inside(text))
        handle = handle_type(name.strip('"'), [int(p) for p in params if p.isdigit()])
        if handle is None:
            raise Unsupported(f"the type '{text}' is not one of OpenCL's")
        return handle

    def _struct(self, body: str, name: str) -> Type:
        """A struct whose body is not given can only be pointed to, so it needs no fields."""
        packed = body[0] == "<"
        listed = "" if body == "opaque" else body[1 + packed : -1 - packed].strip()
        fields = [self[field] for field in split(listed)]
        struct = StructType(tuple(fields), packed, name)
        for index in range(len(fields)):
            if self.layout.offset(struct, index) != self._target_layout.offset(struct, index):
                raise Unsupported(f"this target lays out '{struct}' in a way that is not supported")
        self.require_same_size(struct)
        return self._checked(struct, fields)

    def _checked(self, aggregate: Type, members: list[Type]) -> Type:
        """Named structs can nest ever deeper while each is read in one step."""
        depth = self._depths[aggregate] = 1 + max([0, *[self._depths.get(m, 0) for m in members]])
        if depth > MAX_NESTING:
            raise Unsupported(f"types may nest only {MAX_NESTING} deep")
        if self.layout.size(aggregate) > MAX_OBJECT_BYTES:
            raise Unsupported(f"a type may have at most {MAX_OBJECT_BYTES:,} bytes")
        return aggregate
