"""How the attributes that a form names are held in the IR, and how they are written.

In a dictionary, and so in the generic form, one is written as an ordinary attribute: `decode` and
`encode` convert. In an operation's own syntax it may be shorter: `read` and `write` do that.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from lanewise.ir import ops
from lanewise.ir.constants import Const, const, int_value
from lanewise.ir.dialects.affine_maps import AffineMap, IntegerSet
from lanewise.ir.dialects.types import INDEX
from lanewise.ir.types import I32, I64, Type
from lanewise.mlir.affine_parser import read_map
from lanewise.mlir.attribute_parser import read_attribute
from lanewise.mlir.attributes import UNIT, Dense, DenseArray, Dictionary, Opaque, SymbolRef
from lanewise.mlir.scanner import WORD, ParseError, Scanner
from lanewise.mlir.spelling import Speller, identifier
from lanewise.mlir.type_parser import opaque_body
from lanewise.targets.triples import SPIR64


class Mismatch(Exception):
    """An attribute is not of the kind that its codec takes."""


def _need(condition: object) -> None:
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
        _need(isinstance(attribute, self.classes))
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
        _need(_integer(attribute) >= 0)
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
        _need(items.__class__ is tuple)
        numbers = [_integer(item) for item in items]
        if isinstance(attribute, Dense) and len(numbers) == 1:
            numbers *= min(getattr(attribute.type, "count", 1), 1 << 16)
        return tuple(None if self.has_dynamic and n == self.DYNAMIC else n for n in numbers)

    def encode(self, value: Any) -> Any:
        numbers = tuple(self.DYNAMIC if number is None else number for number in value)
        return DenseArray(self.element, numbers) if self.element else numbers

    def write(self, value: Any, speller: Speller) -> str:
        return str(list(value))


class Each(Codec):
    def __init__(self, item: Codec) -> None:
        super().__init__(f"array of {item.description}")
        self.item = item

    def decode(self, attribute: Any) -> Any:
        _need(attribute.__class__ is tuple)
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
            _need(isinstance(attribute, str))
            return attribute
        _need(isinstance(attribute, SymbolRef) and not attribute.nested)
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


_ENUM_TEXT = re.compile(r'#[\w.]+<(?:dim )?\s*"?([\w, ]*)"?>').fullmatch


class Enum(Codec):
    """Held as its word, without a leading `_`.

    `generic` is the type of its number, or a template for its word. `custom` is a template too.
    A `-` among the words is a number that is not used.
    """

    def __init__(
        self, words: str, generic: Type | str = I64, custom: str = "{}", default: str | None = None
    ):
        self.words = words.split()
        self.values = [word.removeprefix("_") for word in self.words]
        super().__init__(f"one of [{', '.join(word for word in self.words if word != '-')}]")
        self.generic = generic
        self.custom = custom
        self.default = default

    def decode(self, attribute: Any) -> Any:
        if isinstance(attribute, Opaque) and (found := _ENUM_TEXT(attribute.text)):
            attribute = found[1]
        if not isinstance(attribute, str):
            number = _integer(attribute)
            _need(0 <= number < len(self.words))
            attribute = self.words[number]
        _need(attribute != "-" and attribute.removeprefix("_") in self.values)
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
        _need(word in self.words)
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
        _need(all(word in known for word in words))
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


def _unprefixed(name: str) -> Codec:
    """A dialect's attribute, of which only the part in angle brackets is written."""
    return Shortened(
        Codec(name, Opaque),
        lambda s: Opaque(name + opaque_body(s)),
        lambda a: a.text.removeprefix(name),
    )


def _read_vscale(s: Scanner) -> Opaque:
    bounds = s.enclosed("()", s.integer)
    _need(len(bounds) == 2)
    return Opaque("#llvm.vscale_range<minRange = {} : i32, maxRange = {} : i32>".format(*bounds))


def _write_vscale(value: Opaque) -> str:
    return f"({', '.join(re.findall(r'= *([0-9]+)', value.text))})"


_FASTMATH = {
    word: getattr(ops, word.upper()) for word in "reassoc nnan ninf nsz arcp contract afn".split()
}
_OVERFLOW = {"nsw": ops.NSW, "nuw": ops.NUW}
_INT_PREDICATES = "eq ne slt sle sgt sge ult ule ugt uge"
_FLOAT_PREDICATES = "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno"
_CONVENTIONS = (
    "ccc fastcc coldcc cc_10 cc_11 anyregcc preserve_mostcc preserve_allcc swiftcc cxx_fast_tlscc "
    "tailcc cfguard_checkcc swifttailcc x86_stdcallcc x86_fastcallcc arm_apcscc arm_aapcscc "
    "arm_aapcs_vfpcc msp430_intrcc x86_thiscallcc ptx_kernelcc ptx_devicecc spir_funccc "
    "spir_kernelcc intel_ocl_bicc x86_64_sysvcc win64cc x86_vectorcallcc hhvmcc hhvm_ccc "
    "x86_intrcc avr_intrcc avr_builtincc amdgpu_vscc amdgpu_gscc amdgpu_cscc amdgpu_kernelcc "
    "x86_regcallcc amdgpu_hscc msp430_builtincc amdgpu_lscc amdgpu_escc aarch64_vectorcallcc "
    "aarch64_sve_vectorcallcc wasm_emscripten_invokecc amdgpu_gfxcc m68k_intrcc"
)
_MAP = Codec("AffineMap attribute", AffineMap)
_BOOL = Codec("bool attribute", bool)

CODECS: dict[str, Codec] = {
    "any": Codec(),
    "typed": Codec(),
    "llvm.blockaddress": _unprefixed("#llvm.blockaddress"),
    "llvm.blocktag": _unprefixed("#llvm.blocktag"),
    "unit": Unit(),
    "exact": Unit(ops.EXACT),
    "volatile": Unit(ops.VOLATILE),
    "is_volatile": Unit(ops.VOLATILE, as_bool=True),
    "false": Unit(as_bool=True),
    "bool": _BOOL,
    "bools": Each(_BOOL),
    "int": Integer(I64),
    "i32": Integer(I32),
    "index": Integer(INDEX),
    "i32s": Integers(I32),
    "i64s": Integers(I64),
    "extents": Integers(I64, has_dynamic=True),
    "list": Integers(None),
    "groups": Each(Integers(None)),
    "string": Text(),
    "strings": Each(Text()),
    "dictionaries": Each(Codec("dictionary", Dictionary)),
    "natural": Natural(),
    "vscale": Shortened(Codec("vscale range", Opaque), _read_vscale, _write_vscale),
    "quoted_visibility": Enum("public private nested", "{}", '"{}"', "public"),
    "scope": Scope(),
    "name": Name(defines=True),
    "symbol": Name(defines=False),
    "type": Codec("type attribute", Type),
    "map": _MAP,
    "maps": Each(_MAP),
    "bare_map": Shortened(_MAP, read_map, lambda map: str(map)[len("affine_map<") : -1]),
    "set": Codec("IntegerSet attribute", IntegerSet),
    "visibility": Enum("public private nested", "{}", default="public"),
    "ordering": Enum(
        "not_atomic unordered monotonic - acquire release acq_rel seq_cst", default="not_atomic"
    ),
    "llvm.fastmath": Flags(_FASTMATH, "#llvm.fastmath"),
    "llvm.overflow": Flags(_OVERFLOW),
    "llvm.gep": NoWrapFlags(),
    "llvm.icmp": Enum(_INT_PREDICATES, custom='"{}"'),
    "llvm.fcmp": Enum(f"_false {_FLOAT_PREDICATES} _true", custom='"{}"'),
    "llvm.atomic": Enum(
        "xchg add sub _and nand _or _xor max min umax umin fadd fsub fmax fmin uinc_wrap udec_wrap "
        "usub_cond usub_sat fmaximum fminimum fmaximumnum fminimumnum"
    ),
    "llvm.cconv": Enum(_CONVENTIONS, "#llvm.cconv<{}>", default="ccc"),
    "llvm.tail": Enum("none notail musttail tail", "#llvm.tailcallkind<{}>", default="none"),
    "llvm.linkage": Enum(
        "external available_externally linkonce linkonce_odr weak weak_odr appending internal "
        "private extern_weak common",
        "#llvm.linkage<{}>",
    ),
    "llvm.visibility": Enum("default hidden protected", default="default"),
    "llvm.unnamed": Enum("named local_unnamed_addr unnamed_addr", default="named"),
    "llvm.comdat": Enum("any exactmatch largest nodeduplicate samesize"),
    "llvm.rounding": Enum("towardzero tonearest upward downward tonearestaway - - dynamic"),
    "llvm.exceptions": Enum("ignore maytrap strict"),
    "arith.fastmath": Flags(_FASTMATH, "#arith.fastmath", ","),
    "arith.overflow": Flags(_OVERFLOW, "#arith.overflow"),
    "arith.cmpi": Enum(_INT_PREDICATES),
    "arith.cmpf": Enum(f"false {_FLOAT_PREDICATES} true"),
    "arith.rounding": Enum("to_nearest_even downward upward toward_zero to_nearest_away", I32),
    "arith.atomic": Enum(
        "addf addi andi assign maximumf maxnumf maxs maxu minimumf minnumf mins minu mulf muli ori xori"
    ),
    "memref.write": Choice("read", "write"),
    "memref.cache": Choice("instr", "data"),
    "gpu.dimension": Enum("x y z", "#gpu<dim {}>"),
    "iterators": Each(Enum("parallel reduction", "#vector.iterator_type<{}>")),
    "vector.kind": Enum(
        "add mul minui minsi minnumf maxui maxsi maxnumf and or xor minimumf maximumf minf maxf",
        "#vector.kind<{}>",
        "<{}>",
    ),
    "vector.punctuation": Enum(
        "no_punctuation newline comma open close", "#vector.punctuation<{}>", "<{}>", "newline"
    ),
}
