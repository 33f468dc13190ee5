"""How LLVM spells names, types, constants and flags. Each is worked out once, on first use."""

from __future__ import annotations

import re
import struct
from functools import cache

from lanewise.diagnostics import CompileError
from lanewise.ir import ops
from lanewise.ir.constants import UNDEF, ZERO, Address, Const
from lanewise.ir.core import Value
from lanewise.ir.module import Global, Module
from lanewise.ir.types import (
    CONSTANT,
    GENERIC,
    GLOBAL,
    I1,
    I8,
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
from lanewise.targets.handles import extension_type
from lanewise.targets.triples import Triple

FLOAT_NAMES = {"f16": "half", "bf16": "bfloat", "f32": "float", "f64": "double"}
FLAG_WORDS = {
    "nuw": ops.NUW,
    "nsw": ops.NSW,
    "exact": ops.EXACT,
    "inbounds": ops.INBOUNDS,
    "atomic": ops.ATOMIC,
    "volatile": ops.VOLATILE,
    "fast": ops.FAST,
    "reassoc": ops.REASSOC,
    "nnan": ops.NNAN,
    "ninf": ops.NINF,
    "nsz": ops.NSZ,
    "arcp": ops.ARCP,
    "contract": ops.CONTRACT,
    "afn": ops.AFN,
}
_BYTES = [chr(b) if 32 <= b < 127 and chr(b) not in '"\\' else f"\\{b:02X}" for b in range(256)]
_is_bare = re.compile(r"[A-Za-z$._][\w$.]*", re.ASCII).fullmatch


def quoted(text: str | bytes) -> str:
    data = text.encode(errors="surrogateescape") if isinstance(text, str) else text
    return '"' + "".join([_BYTES[byte] for byte in data]) + '"'


def identifier(sigil: str, name: str) -> str:
    return sigil + (name if _is_bare(name) else quoted(name))


@cache
def flag_words(flags: int) -> str:
    """Each word with a space after it."""
    words = ""
    for word, bits in FLAG_WORDS.items():
        if flags & bits == bits:
            words += f"{word} "
            flags &= ~bits
    return words


class TypeNames(dict[Type, str]):
    """`definitions` gathers the lines that define named structs."""

    def __init__(self, triple: Triple) -> None:
        self.triple = triple
        self.definitions: dict[str, str] = {}

    def __missing__(self, type: Type) -> str:
        text = self[type] = self._spell(type)
        return text

    def space(self, space: Space) -> str:
        number = self.triple.spaces.number(space)
        return f" addrspace({number})" if number else ""

    def suffix(self, type: Type) -> str:
        """The type in the name of an overloaded intrinsic."""
        if isinstance(type, VectorType):
            return f"v{type.count}{self.suffix(type.element)}"
        if isinstance(type, PointerType):
            return f"p{self.triple.spaces.number(type.space)}"
        return type.text

    def _spell(self, type: Type) -> str:
        if type is VOID or isinstance(type, IntType):
            return type.text
        if isinstance(type, FloatType) and type.text in FLOAT_NAMES:
            return FLOAT_NAMES[type.text]
        if isinstance(type, PointerType):
            return "ptr" + self.space(type.space)
        if isinstance(type, VectorType) and len(type.shape) == 1:
            return f"<{type.count} x {self[type.element]}>"
        if isinstance(type, ArrayType):
            return f"[{type.count} x {self[type.element]}]"
        if isinstance(type, StructType):
            return self._struct(type)
        if isinstance(type, HandleType):
            if self.triple.family == "spir":
                return extension_type(type)
            return "ptr" + self.space(GLOBAL if type.name == "pipe" else CONSTANT)
        raise CompileError.at(None, f"LLVM IR has no type for '{type}'")

    def _struct(self, type: StructType) -> str:
        body = "{ " + ", ".join([self[field] for field in type.fields]) + " }"
        if type.packed:
            body = f"<{body}>"
        if not type.name:
            return body
        name, number = type.name, len(self.definitions)
        while name in self.definitions:
            name, number = f"{type.name}.{number}", number + 1
        self.definitions[name] = f"{identifier('%', name)} = type {body}"
        return identifier("%", name)


class ValueNames(dict[Value, str]):
    """The printer enters the values that a function defines; constants enter themselves.

    On a CPU an undefined value is zero, so that a faulty kernel still has one behaviour, which
    the run-time checks see.
    """

    def __init__(self, module: Module, types: TypeNames) -> None:
        self.module = module
        self.types = types
        self.triple = types.triple

    def __missing__(self, value: Value) -> str:
        assert isinstance(value, Const), f"{value} is used where it is not defined"
        text = self[value] = self._spell(value)
        return text

    def typed(self, value: Value) -> str:
        return f"{self.types[value.type]} {self[value]}"

    def filler(self, value: Value) -> str:
        """A vector whose undefined elements are about to be replaced, or are never read."""
        if isinstance(value, Const) and value.value is UNDEF:
            return f"{self.types[value.type]} undef"
        return self.typed(value)

    def _spell(self, constant: Const) -> str:
        type, value = constant.type, constant.value
        if isinstance(value, int):
            return ("false", "true")[value] if type is I1 else str(constant.signed)
        if isinstance(value, float):
            return _float(type, value)
        if value is UNDEF:
            return "zeroinitializer" if self.triple.family == "cpu" else "undef"
        if value is ZERO:
            return self._null(type) if isinstance(type, PointerType) else "zeroinitializer"
        if isinstance(value, Address):
            assert isinstance(type, PointerType)
            return self._address(type, value)
        return self._aggregate(type, value)

    def _null(self, type: PointerType) -> str:
        if type.space in self.triple.narrow_spaces:
            return f"addrspacecast (ptr{self.types.space(GENERIC)} null to {self.types[type]})"
        return "null"

    def _address(self, type: PointerType, address: Address) -> str:
        symbol = self.module.symbols.get(address.symbol)
        own = self.types[PointerType(symbol.space)] if isinstance(symbol, Global) else "ptr"
        text = identifier("@", address.symbol)
        if address.offset:
            text = f"getelementptr (i8, {own} {text}, i64 {address.offset})"
        wanted = self.types[type]
        return text if own == wanted else f"addrspacecast ({own} {text} to {wanted})"

    def _aggregate(self, type: Type, elements: tuple[Const, ...]) -> str:
        if not elements:
            return "zeroinitializer"
        if isinstance(type, VectorType) and elements.count(elements[0]) == len(elements):
            return f"splat ({self.typed(elements[0])})"
        if isinstance(type, ArrayType) and type.element is I8:
            return "c" + quoted(bytes(0 if e.value is UNDEF else e.value for e in elements))
        text = ", ".join(map(self.typed, elements))
        if isinstance(type, StructType):
            return f"<{{ {text} }}>" if type.packed else f"{{ {text} }}"
        return f"<{text}>" if isinstance(type, VectorType) else f"[{text}]"


def _float(type: Type, number: float) -> str:
    if type.text == "f16":
        return "0xH" + struct.pack(">e", number).hex().upper()
    if type.text == "bf16":
        return "0xR" + struct.pack(">f", number)[:2].hex().upper()
    short = f"{number:e}"
    if short[-1].isdigit() and float(short) == number:
        return short
    return "0x" + struct.pack(">d", number).hex().upper()
