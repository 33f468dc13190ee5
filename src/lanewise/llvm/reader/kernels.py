"""What metadata says of kernels: the source types of their parameters, and their attributes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache

from lanewise.ir.layout import Layout
from lanewise.ir.module import Function
from lanewise.ir.types import (
    I32,
    ArrayType,
    FloatType,
    HandleType,
    IntType,
    PointerType,
    StructType,
    Type,
    VectorType,
    struct,
)
from lanewise.llvm.metadata import GROUP_SIZES, QUALIFIERS
from lanewise.llvm.reader.nodes import Nodes, attachments, numbers, strings
from lanewise.llvm.reader.syntax import Unsupported, name_of, take
from lanewise.llvm.reader.types import TypeReader
from lanewise.targets import ctype, handles
from lanewise.targets.ctype import CType, Parameter

_SIZE_MODES = dict(zip((17, 18), GROUP_SIZES, strict=True))  # SPIR-V's execution modes


class Kernels:
    def __init__(self, nodes: Nodes, types: TypeReader) -> None:
        self.nodes = nodes
        self.types = types
        self._lists: dict[Function, dict[str, list[str]]] = {}
        self._columns: dict[tuple[Function, str], list[str]] = {}

    @cached_property
    def _listed(self) -> dict[str, list[list[str]]]:
        return self._by_function("!opencl.kernels")

    @cached_property
    def _modes(self) -> dict[str, list[list[str]]]:
        return self._by_function("!spirv.ExecutionMode")

    def _by_function(self, name: str) -> dict[str, list[list[str]]]:
        """The rest of each node in a list of nodes that start with a function."""
        found: dict[str, list[list[str]]] = {}
        for items in map(self.nodes.operands, self.nodes.operands(name)):
            if items:
                found.setdefault(items[0].rpartition(" ")[2], []).append(items[1:])
        return found

    def describe(self, function: Function, reference: str, tail: str) -> None:
        """`tail` is its header after the parameters. Old modules list their kernels apart."""
        lists = {key: self.nodes.operands(node) for key, node in attachments(tail).items()}
        for nodes in self._listed.get(reference, ()):
            function.is_kernel = True
            for items in filter(None, map(self.nodes.operands, nodes)):
                lists.setdefault(strings(items)[0], items[1:])
        if not function.is_kernel:
            return
        if function.signature.results:
            raise Unsupported("a kernel must return void")
        self._lists[function] = lists
        attrs = dict(function.attrs)
        sizes = {key: numbers(lists.get(key, [])) for key in GROUP_SIZES}
        for mode in filter(None, map(numbers, self._modes.get(reference, ()))):
            if mode[0] in _SIZE_MODES:
                sizes[_SIZE_MODES[mode[0]]] = mode[1:]
            else:
                attrs["execution_modes"] = (*attrs.get("execution_modes", ()), mode)
        attrs |= {key: (*size, 1, 1)[:3] for key, size in sizes.items() if min(size, default=0) > 0}
        for size in numbers(lists.get("intel_reqd_sub_group_size", [])):
            attrs["sub_group_size"] = size
        for hint in lists.get("vec_type_hint", [])[:1]:
            if hint.endswith(("undef", "poison")):
                attrs["vec_type_hint"] = self.types[take(hint)[0]]
        function.attrs = attrs

    def handle(self, function: Function, index: int) -> HandleType | None:
        """What a parameter really is, if it is written as a pointer, or a sampler as an int."""
        written, name = function.signature.params[index], self._base_type(function, index)
        if name == "sampler_t" and written is I32:
            return HandleType(name, "")
        if not isinstance(written, PointerType):
            return None
        access = self._entry(function, "access_qual", index)
        access = access if access in handles.ACCESSES else "read_only"
        if "pipe" in self._entry(function, "type_qual", index).split():
            return HandleType("pipe", access)
        name = re.sub(r"_(ro|wo|rw)_t$", "_t", name)
        if name in handles.IMAGES:
            return HandleType(name, access)
        return HandleType(name, "") if name in handles.PLAIN else None

    def add_parameters(self, function: Function, written_names: Sequence[str]) -> None:
        for index, attrs in enumerate(function.arg_attrs):
            qualifiers = self._entry(function, "type_qual", index).split()
            bits = sum(bit for word, bit in QUALIFIERS.items() if word in qualifiers)
            type = self._source_type(function, index, bits & ~ctype.RESTRICT)
            name = self._entry(function, "name", index) or name_of(written_names[index])
            spelling = f"{type.pointee.name}*" if isinstance(type, ctype.Pointer) else type.name
            attrs["parameter"] = Parameter(
                f"arg{index}" if name.isdigit() else name,
                type,
                self._entry(function, "type", index) or spelling,
                bits & ctype.RESTRICT,
            )

    def _entry(self, function: Function, key: str, index: int) -> str:
        if (function, key) not in self._columns:
            items = self._lists.get(function, {}).get(f"kernel_arg_{key}", [])
            self._columns[function, key] = strings(items)
        return "".join(self._columns[function, key][index : index + 1])

    def _base_type(self, function: Function, index: int) -> str:
        return self._entry(function, "base_type", index) or self._entry(function, "type", index)

    def _source_type(self, function: Function, index: int, qualifiers: int) -> CType:
        attrs, name = function.arg_attrs[index], self._base_type(function, index)
        type = attrs.get("llvm.byval") or function.signature.params[index]
        if isinstance(type, PointerType):
            pointee = self._named(name[:-1].strip()) if name.endswith("*") else None
            return ctype.Pointer(pointee or ctype.VOID, type.space, qualifiers)
        if "llvm.byval" in attrs:
            wrapped = type if isinstance(type, StructType) else struct(type)
            return _from_ir(wrapped, self.types.layout)
        named = self._named(name)
        if named and named.ir is type:
            return named
        return _from_ir(type, self.types.layout, signed="llvm.zeroext" not in attrs)

    def _named(self, name: str) -> CType | None:
        """The type that clang spells so in metadata, unless it is a struct."""
        name = re.sub(r" __attribute__\(\(ext_vector_type\((\d+)\)\)\)", r"\1", name)
        name = name.replace("unsigned ", "u").removeprefix("signed ")
        found = re.fullmatch(r"(_Atomic\(|atomic_)?([a-z]+)(2|3|4|8|16)?\)?", name)
        scalar = found and ctype.SCALARS.get(found[2])
        if not (found and scalar):
            return None
        if found[3]:
            return ctype.Vector(scalar, int(found[3]))
        return ctype.Atomic(scalar) if found[1] else scalar


def _from_ir(type: Type, layout: Layout, signed: bool = True) -> CType:
    """A source type with the same bytes."""
    if isinstance(type, HandleType):
        return ctype.Handle(type.name, type.access)
    if isinstance(type, PointerType):
        return ctype.Pointer(ctype.VOID, type.space, 0)
    if isinstance(type, ArrayType):
        return ctype.Array(_from_ir(type.element, layout), type.count)
    if isinstance(type, StructType):
        return _record(type, layout)
    if isinstance(type, VectorType):
        element = _from_ir(type.element, layout)
        if not isinstance(element, ctype.Scalar):
            raise Unsupported("a kernel cannot take a vector of pointers")
        return ctype.Vector(element, type.count)
    assert isinstance(type, IntType | FloatType), type
    same = [scalar for scalar in ctype.SCALARS.values() if scalar.ir is type]
    same.sort(key=lambda scalar: scalar.signed != signed)
    return same[0] if same else ctype.Scalar(type.text, type, signed)


@lru_cache(maxsize=1024)  # a struct may hold another many times over, at each of many levels
def _record(type: StructType, layout: Layout) -> ctype.Record:
    record = ctype.Record(type.name.replace(".", " ", 1) or "struct", is_union=False)
    record.fields = [
        ctype.Field(f"field{index}", _from_ir(field, layout), layout.offset(type, index))
        for index, field in enumerate(type.fields)
    ]
    record.ir, record.size, record.alignment = type, layout.size(type), layout.alignment(type)
    record.is_complete = True
    return record
