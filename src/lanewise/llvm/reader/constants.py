"""Reads constants. An expression that does not fold becomes operations in a builder's block."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from typing import cast

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import (
    FALSE,
    TRUE,
    Address,
    Const,
    address,
    aggregate,
    const,
    int_value,
    undef,
    zero,
)
from lanewise.ir.core import Block, Value
from lanewise.ir.types import F16, F32, I8, FloatType, IntType, PointerType, Type, VectorType
from lanewise.llvm.reader.operations import convert, element_pointer
from lanewise.llvm.reader.syntax import Nesting, Unsupported, inside, split, take, unescape
from lanewise.llvm.reader.types import TypeReader

WORDS = frozenset(
    """true false null none undef poison zeroinitializer splat getelementptr trunc ptrtoint
    ptrtoaddr inttoptr bitcast addrspacecast add sub xor extractelement insertelement
    shufflevector dso_local_equivalent no_cfi ptrauth""".split()
)
"""The words with which a constant can start."""


class ConstantReader:
    """`address_of` gives the value of an `@name`. Operations go to `prelude`."""

    def __init__(self, types: TypeReader, address_of: Callable[[str], Value]) -> None:
        self.types = types
        self.address_of = address_of
        self.prelude = Builder(Block())
        self._known: dict[tuple[Type, str], Const] = {}
        self._nesting = Nesting()

    def typed(self, text: str) -> Value:
        type, rest = take(text)
        return self.read(self.types[type], rest)

    def read(self, type: Type, text: str) -> Value:
        value: Value | None = self._known.get((type, text))
        if value is None:
            with self._nesting:
                value = self._read(type, text)
            if isinstance(value, Const):
                self._known[type, text] = value
        return value

    def _read(self, type: Type, text: str) -> Value:
        first = text[0]
        if first.isdigit() or first == "-":
            return (
                self._float(type, text) if isinstance(type, FloatType) else const(type, int(text))
            )
        if first == "@":
            return convert(self.prelude, "addrspacecast", self.address_of(text), type)
        if first in "<[{":
            marks = 2 if text.startswith("<{") else 1
            elements = [self.typed(item) for item in split(text[marks:-marks].strip())]
            return self._aggregate(type, elements)
        if text.startswith('c"'):
            data = unescape(text[1:])
            by_value = {byte: const(I8, byte) for byte in set(data)}
            return aggregate(type, [by_value[byte] for byte in data])
        if text in ("true", "false"):
            return TRUE if text == "true" else FALSE
        if text in ("null", "zeroinitializer"):
            return zero(type)
        if text in ("undef", "poison"):
            return undef(type)
        return self._expression(type, text)

    def _float(self, type: FloatType, text: str) -> Value:
        """Hexadecimal digits are those of a double, or after `H` those of a half."""
        if not text.startswith("0x"):
            return const(type, float(text))
        bits = int(text[2:].removeprefix("H"), 16)
        if type is not F16:
            (number,) = struct.unpack("<d", bits.to_bytes(8, "little"))
            if not math.isnan(number):
                return const(type, number)
        if type is F32:
            bits = bits >> 32 & 0xFF800000 | bits >> 29 & 0x7FFFFF
        return self.prelude.cast(ops.BITCAST, const(IntType(type.bits), bits), type)

    def _aggregate(self, type: Type, elements: list[Value]) -> Value:
        if all(isinstance(element, Const) for element in elements):
            return aggregate(type, cast("list[Const]", elements))
        if isinstance(type, VectorType):
            return self.prelude.pack(type, elements)
        result: Value = undef(type)
        for index, element in enumerate(elements):
            result = self.prelude.insert_value(result, element, index)
        return result

    def _expression(self, type: Type, text: str) -> Value:
        opcode = text.partition(" ")[0]
        if opcode not in WORDS or " (" not in text:
            raise Unsupported(f"the constant '{text}' is not supported")
        items = split(inside(text[text.index(" (") :]))
        if opcode == "splat":
            assert isinstance(type, VectorType)
            return self.prelude.splat(self.typed(items[0]), type.count)
        if opcode == "getelementptr":
            return self._element_pointer(items)
        if opcode in ("add", "sub", "xor", "extractelement", "insertelement"):
            return self.prelude.op(ops.CORE[f"llvm.{opcode}"], type, list(map(self.typed, items)))
        if len(items) > 1:
            raise Unsupported(f"the constant expression '{opcode}' is not supported")
        return convert(self.prelude, opcode, self.typed(items[0].rpartition(" to ")[0]), type)

    def _element_pointer(self, items: list[str]) -> Value:
        element, (base, *indices) = self.types[items[0]], map(self.typed, items[1:])
        is_known = all(int_value(index) is not None for index in indices)
        if is_known and isinstance(base, Const) and isinstance(base.type, PointerType):
            offset = self.types.layout.gep_offset(element, indices)[0]
            if isinstance(base.value, Address):
                return address(base.type, base.value.symbol, base.value.offset + offset)
        return element_pointer(self.prelude, element, [base, *indices], 0)
