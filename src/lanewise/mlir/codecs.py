"""How the attributes that a form names are held in the IR, and how they are written.

In a dictionary, and so in the generic form, one is written as an ordinary attribute: `decode` and
`encode` convert. In an operation's own syntax it may be shorter: `read` and `write` do that.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

from lanewise.ir import ops
from lanewise.ir.constants import Const, const, int_value
from lanewise.ir.types import I32, I64, Type
from lanewise.mlir.attribute_parser import read_attribute
from lanewise.mlir.attributes import UNIT, Dense, DenseArray, Opaque, SymbolRef
from lanewise.mlir.scanner import WORD, ParseError, Scanner
from lanewise.mlir.spelling import Speller, identifier
from lanewise.targets.triples import SPIR64


class Mismatch(Exception):
    """An attribute is not of the kind that its codec takes."""


def need(condition: object) -> None:
    if not condition:
        raise Mismatch


def _integer(attribute: Any) -> int:
    number = int_value(attribute) if isinstance(attribute, Const) else attribute
    if not isinstance(number, int) or isinstance(number, bool):
        raise Mismatch
    return number


class Codec:
    """Keeps an attribute as it is, if it is of one of the classes.

    A value equal to `default` is left out of the IR. With a `mask`, it is bits of `Op.flags`.
    """

    default: Any = None
    mask = 0
    always_written = False

    def __init__(self, description: str = "any attribute", *classes: type) -> None:
        self.description = description
        self.classes = classes or (object,)

    def decode(self, attribute: Any) -> Any:
        need(isinstance(attribute, self.classes))
        return attribute

    def encode(self, value: Any) -> Any:
        return value

    def is_next(self, s: Scanner) -> bool:
        """Whether an optional attribute is written here."""
        return not s.at(")")

    def read(self, s: Scanner) -> Any:
        return self.decode(read_attribute(s))

    def write(self, value: Any, speller: Speller) -> str:
        return speller.attribute(self.encode(value))


class Unit(Codec):
    """Present or not. `as_bool` is for those that MLIR holds as a bool that must be given."""

    def __init__(self, mask: int = 0, as_bool: bool = False) -> None:
        super().__init__("bool attribute" if as_bool else "unit attribute")
        self.mask = mask
        self.always_written = as_bool
        self.default = 0

    def decode(self, attribute: Any) -> Any:
        present = attribute is UNIT or attribute is True or (attribute and _integer(attribute))
        return (self.mask or True) if present else 0

    def encode(self, value: Any) -> Any:
        return bool(value) if self.always_written else UNIT


class Integer(Codec):
    def __init__(self, type: Type) -> None:
        super().__init__("integer attribute")
        self.type = type

    def decode(self, attribute: Any) -> Any:
        return _integer(attribute)

    def encode(self, value: Any) -> Any:
        return value if self.type is I64 else const(self.type, value)

    def read(self, s: Scanner) -> Any:
        return s.integer()

    def write(self, value: Any, speller: Speller) -> str:
        return str(value)


class Natural(Integer):
    def __init__(self) -> None:
        super().__init__(I32)
        self.description = "32-bit signless integer attribute whose value is non-negative"

    def decode(self, attribute: Any) -> Any:
        need(_integer(attribute) >= 0)
        return _integer(attribute)


class Integers(Codec):
    """A dense array of that element, or with None an array attribute."""

    DYNAMIC = -(1 << 63)

    def __init__(self, element: Type | None, has_dynamic: bool = False) -> None:
        super().__init__("array of integers")
        self.element = element
        self.has_dynamic = has_dynamic

    def decode(self, attribute: Any) -> Any:
        items = attribute.values if isinstance(attribute, DenseArray | Dense) else attribute
        need(items.__class__ is tuple)
        numbers = [_integer(item) for item in items]
        if isinstance(attribute, Dense) and len(numbers) == 1:
            numbers *= min(getattr(attribute.type, "count", 1), 1 << 16)
        return tuple(None if self.has_dynamic and n == self.DYNAMIC else n for n in numbers)

    def encode(self, value: Any) -> Any:
        numbers = tuple(self.DYNAMIC if number is None else number for number in value)
        return DenseArray(self.element, numbers) if self.element else numbers

    def write(self, value: Any, speller: Speller) -> str:
        return str(list(value))


class Counts(Integers):
    """Written as the elements of a tensor of i32."""

    def __init__(self) -> None:
        super().__init__(I32)

    def encode(self, value: Any) -> Any:
        return Opaque(f"dense<{list(value) or ''}> : tensor<{len(value)}xi32>")


class Each(Codec):
    def __init__(self, item: Codec) -> None:
        super().__init__(f"array of {item.description}")
        self.item = item

    def decode(self, attribute: Any) -> Any:
        need(attribute.__class__ is tuple)
        return tuple(self.item.decode(item) for item in attribute)

    def encode(self, value: Any) -> Any:
        return tuple(self.item.encode(item) for item in value)


class Text(Codec):
    def __init__(self) -> None:
        super().__init__("string attribute", str)

    def is_next(self, s: Scanner) -> bool:
        return s.at('"')

    def read(self, s: Scanner) -> Any:
        return s.string()


_SCOPES = dict(zip(ops.SCOPES, SPIR64.scopes, strict=True))


class Scope(Text):
    """A synchronization scope. One that has no name in `ops.SCOPES` keeps its own."""

    default = "system"

    def decode(self, attribute: Any) -> Any:
        text = super().decode(attribute)
        return next((name for name, word in _SCOPES.items() if word == text), text)

    def encode(self, value: Any) -> Any:
        return _SCOPES.get(value, value)

    def read(self, s: Scanner) -> Any:
        return self.decode(s.string())


class Name(Codec):
    """`@name`, which is a string where it defines a symbol."""

    def __init__(self, defines: bool) -> None:
        super().__init__("string attribute" if defines else "flat symbol reference attribute")
        self.defines = defines

    def decode(self, attribute: Any) -> Any:
        if self.defines:
            need(isinstance(attribute, str))
            return attribute
        need(isinstance(attribute, SymbolRef) and not attribute.nested)
        return attribute.name

    def encode(self, value: Any) -> Any:
        return value if self.defines else SymbolRef(value)

    def is_next(self, s: Scanner) -> bool:
        return s.at("@")

    def read(self, s: Scanner) -> Any:
        return s.symbol() if self.defines else super().read(s)

    def write(self, value: Any, speller: Speller) -> str:
        return f"@{identifier(value)}"


class Shortened(Codec):
    """Written by a pair of functions of its own."""

    def __init__(self, base: Codec, read: Callable[[Scanner], Any], write: Callable[[Any], str]):
        super().__init__(base.description, *base.classes)
        self._read, self._write = read, write

    def read(self, s: Scanner) -> Any:
        return self._read(s)

    def write(self, value: Any, speller: Speller) -> str:
        return self._write(value)


_ENUM_TEXT = re.compile(r'#[\w.]+<(?:dim |cmp_predicate )?\s*"?([\w, ]*)"?>').fullmatch


class Enum(Codec):
    """Held as its word, without a leading `_`.

    `generic` is the type of its number, or a template for its word. `custom` is a template too.
    A `-` among the words is a number that is not used. `old` has former spellings.
    """

    def __init__(
        self,
        words: str,
        generic: Type | str = I64,
        custom: str = "{}",
        default: str | None = None,
        old: Mapping[str, str] | None = None,
    ):
        self.words = words.split()
        self.values = [word.removeprefix("_") for word in self.words]
        super().__init__(f"one of [{', '.join(word for word in self.words if word != '-')}]")
        self.generic = generic
        self.custom = custom
        self.default = default
        self.old = old or {}

    def decode(self, attribute: Any) -> Any:
        if isinstance(attribute, Opaque) and (found := _ENUM_TEXT(attribute.text)):
            attribute = found[1]
        if not isinstance(attribute, str):
            number = _integer(attribute)
            need(0 <= number < len(self.words))
            attribute = self.words[number]
        attribute = self.old.get(attribute, attribute)
        need(attribute != "-" and attribute.removeprefix("_") in self.values)
        return attribute.removeprefix("_")

    def encode(self, value: Any) -> Any:
        number = self.values.index(value)
        if isinstance(self.generic, str):
            text = self.generic.format(self.words[number])
            return Opaque(text) if text[0] == "#" else text
        return number if self.generic is I64 else const(self.generic, number)

    def is_next(self, s: Scanner) -> bool:
        return s.peek_word() in self.words if self.custom == "{}" else s.at(self.custom[0])

    def read(self, s: Scanner) -> Any:
        if s.at("#"):
            return super().read(s)
        start, angled = s.pos, s.accept("<")
        word = s.string() if s.at('"') else s.take(WORD)
        word = self.old.get(word, word)
        if angled:
            s.expect(">")
        if word.removeprefix("_") not in self.values:
            what = "the 'predicate' attribute" if "ult" in self.words else "this attribute"
            raise ParseError(
                start, f"'{word}' is an incorrect value of {what}: expected {self.description}"
            )
        return word.removeprefix("_")

    def write(self, value: Any, speller: Speller) -> str:
        return self.custom.format(self.words[self.values.index(value)])


class Choice(Codec):
    """A bool that is written as one of two words."""

    def __init__(self, if_false: str, if_true: str) -> None:
        super().__init__("bool attribute", bool)
        self.words = if_false, if_true

    def read(self, s: Scanner) -> Any:
        word = s.take(WORD)
        need(word in self.words)
        return word == self.words[1]

    def write(self, value: Any, speller: Speller) -> str:
        return self.words[value]


class Flags(Codec):
    """`<a, b>`. As an attribute it has the name `prefix`, or with none is a number of bits."""

    default = 0

    def __init__(self, bits: dict[str, int], prefix: str = "", separator: str = ", ") -> None:
        super().__init__(f"any of [{', '.join(bits)}]")
        self.bits = bits
        self.prefix = prefix
        self.separator = separator
        self.mask = sum(bits.values())

    def from_words(self, words: list[str]) -> int:
        known = self.bits | {"none": 0, "fast": self.mask & ops.FAST}
        need(all(word in known for word in words))
        return sum({known[word] for word in words}) if "fast" not in words else known["fast"]

    def to_words(self, value: int) -> list[str]:
        return ["fast"] if value == ops.FAST else [w for w, bit in self.bits.items() if value & bit]

    def decode(self, attribute: Any) -> Any:
        if isinstance(attribute, Opaque) and (found := _ENUM_TEXT(attribute.text)):
            return self.from_words(found[1].replace(",", " ").split())
        number = _integer(attribute)
        return sum(bit for i, bit in enumerate(self.bits.values()) if number >> i & 1)

    def encode(self, value: Any) -> Any:
        if self.prefix:
            return Opaque(f"{self.prefix}<{self.separator.join(self.to_words(value))}>")
        return const(I32, sum(1 << i for i, bit in enumerate(self.bits.values()) if value & bit))

    def read(self, s: Scanner) -> Any:
        return self.from_words(s.enclosed("<>", lambda: s.take(WORD)))

    def write(self, value: Any, speller: Speller) -> str:
        return f"<{self.separator.join(self.to_words(value))}>"


class NoWrapFlags(Flags):
    """`inbounds | nuw`. Being in bounds implies `nusw`, which the IR therefore leaves out."""

    def __init__(self) -> None:
        super().__init__({"inbounds": ops.INBOUNDS, "nusw": ops.NSW, "nuw": ops.NUW})

    def decode(self, attribute: Any) -> Any:
        return self._minimal(super().decode(attribute))

    def encode(self, value: Any) -> Any:
        return super().encode(value | ops.NSW if value & ops.INBOUNDS else value)

    def is_next(self, s: Scanner) -> bool:
        return s.peek_word() in self.bits

    def read(self, s: Scanner) -> Any:
        words = [s.take(WORD)]
        while s.accept("|"):
            words.append(s.take(WORD))
        return self._minimal(self.from_words(words))

    def write(self, value: Any, speller: Speller) -> str:
        return "|".join(self.to_words(self._minimal(value)))

    @staticmethod
    def _minimal(value: int) -> int:
        return value & ~ops.NSW if value & ops.INBOUNDS else value
