"""How types and attributes are written in MLIR."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Iterable, Sequence
from math import prod
from typing import Any

from lanewise.ir.constants import Const, round_to
from lanewise.ir.dialects.affine_maps import AffineMap, IntegerSet
from lanewise.ir.dialects.types import LLVMFunctionType, MemRefType, Strided, TensorType
from lanewise.ir.evaluate import to_bits
from lanewise.ir.types import (
    I1,
    VOID,
    ArrayType,
    FloatType,
    FunctionType,
    HandleType,
    PointerType,
    Space,
    StructType,
    Type,
    VectorType,
)
from lanewise.mlir.attributes import UNIT, Dense, DenseArray, Dictionary, Opaque, SymbolRef
from lanewise.targets import handles
from lanewise.targets.spaces import SpaceMap

_BARE = re.compile(r"[A-Za-z_][\w$.]*", re.ASCII).fullmatch
_BYTES = [chr(i) if 32 <= i < 127 and i not in b'"\\' else f"\\{i:02X}" for i in range(256)]


def quoted(text: str) -> str:
    return '"' + "".join([_BYTES[byte] for byte in text.encode(errors="surrogateescape")]) + '"'


def identifier(name: str) -> str:
    return name if _BARE(name) else quoted(name)


def number(constant: Const) -> str:
    """An integer or float, without its type."""
    type, value = constant.type, constant.value
    if type is I1:
        return "true" if value else "false"
    if not isinstance(type, FloatType):
        return str(value if type.text[0] == "u" else constant.signed)
    if not math.isfinite(value):
        bits = to_bits(constant) or int.from_bytes(struct.pack(">f", value)[:2])  # or else bf16
        return f"0x{bits:0{type.bits // 4}X}"
    texts = (f"{value:.{digits}e}" for digits in range(6, 17))
    return next(text for text in texts if round_to(type, float(text)) == value)


def handle_text(handle: HandleType) -> str:
    inside = handles.extension_type(handle).removeprefix("target(").removesuffix(")")
    return f"!llvm.target<{inside.replace('void', '!llvm.void')}>"


class Speller:
    def __init__(self, spaces: SpaceMap) -> None:
        self.spaces = spaces
        self._types: dict[Type, str] = {}

    def space(self, space: Space) -> str:
        """For messages: the number, and the name if there is one."""
        number = self.spaces.number(space)
        return str(number) if space.startswith("addrspace") else f"{number} ({space})"

    def type(self, type: Type) -> str:
        text = self._types.get(type)
        if text is None:
            text = self._types[type] = self._spell(type)
        return text

    def types(self, types: Iterable[Type]) -> str:
        return ", ".join([self.type(type) for type in types])

    def results(self, types: Sequence[Type]) -> str:
        bare = len(types) == 1 and not isinstance(types[0], FunctionType)
        return self.type(types[0]) if bare else f"({self.types(types)})"

    def _inner(self, type: Type) -> str:
        """Within a type of the llvm dialect, the others drop their prefix."""
        return self.type(type).removeprefix("!llvm.")

    def _spell(self, type: Type) -> str:
        match type:
            case PointerType():
                number = self.spaces.number(type.space)
                return f"!llvm.ptr<{number}>" if number else "!llvm.ptr"
            case VectorType():
                sizes = type.text.removesuffix(f"{type.element.text}>")
                return f"{sizes}{self.type(type.element)}>"
            case MemRefType():
                parts = [part for part in (type.layout, type.space) if part is not None]
                rest = "".join(f", {part}" for part in parts)
                return f"memref<{type.sizes_text}{self.type(type.element)}{rest}>"
            case TensorType():
                rest = "" if type.encoding is None else f", {type.encoding}"
                return f"tensor<{type.sizes_text}{self.type(type.element)}{rest}>"
            case ArrayType():
                return f"!llvm.array<{type.count} x {self._inner(type.element)}>"
            case StructType():
                name = f"{quoted(type.name)}, " if type.name else ""
                fields = ", ".join([self._inner(field) for field in type.fields])
                return f"!llvm.struct<{name}{'packed ' * type.packed}({fields})>"
            case FunctionType():
                return f"({self.types(type.params)}) -> {self.results(type.results)}"
            case LLVMFunctionType():
                params = [self._inner(param) for param in type.params] + ["..."] * type.variadic
                return f"!llvm.func<{self._inner(type.result)} ({', '.join(params)})>"
            case HandleType():
                return handle_text(type)
        return "!llvm.void" if type is VOID else type.text

    def attribute(self, value: Any) -> str:
        match value:
            case bool():
                return "true" if value else "false"
            case int():
                return f"{value} : i64"
            case str():
                return quoted(value)
            case Const(type=VectorType()):
                return self.attribute(Dense(value.type, value.value))
            case Const():
                return number(value) + ("" if value.type is I1 else f" : {value.type}")
            case Type():
                return self.type(value)
            case Opaque(text, type):
                return text if type is VOID else f"{text} : {self.type(type)}"
            case SymbolRef(name, nested):
                return "::".join(f"@{identifier(part)}" for part in (name, *nested))
            case DenseArray(element, values):
                items = ", ".join(number(v) if isinstance(v, Const) else str(v) for v in values)
                return f"array<{element}{': ' if values else ''}{items}>"
            case Dense(type, values):
                return f"dense<{elements_text(type, values)}> : {self.type(type)}"
            case Dictionary(entries):
                return self.dictionary(entries) or "{}"
            case AffineMap() | IntegerSet() | Strided():
                return str(value)
            case tuple() | list():
                texts = [str(v) if v.__class__ is int else self.attribute(v) for v in value]
                return f"[{', '.join(texts)}]"
        return quoted(str(value))

    def dictionary(self, entries: Iterable[tuple[str, Any]]) -> str:
        """Nothing, if there are no entries."""
        items = [
            identifier(name) + ("" if value is UNIT else f" = {self.attribute(value)}")
            for name, value in sorted(entries, key=lambda entry: entry[0])
        ]
        return f"{{{', '.join(items)}}}" if items else ""


def elements_text(type: Type, values: Sequence[Const]) -> str:
    if len(set(values)) <= 1:
        return number(values[0]) if values else ""
    items = [number(value) for value in values]
    shape = getattr(type, "shape", ())
    assert prod(shape) == len(items)
    for size in reversed(shape):
        items = [f"[{', '.join(items[i : i + size])}]" for i in range(0, len(items), size)]
    return items[0]
