"""Itanium names of OpenCL C's overloaded functions, as clang spells them, in both directions.

    name      = "_Z" source-name type+
    type      = code | source-name | "Dv" count "_" type | "A" count "_" type | "U7_Atomic" type
              | "P" qualified | "S" [base 36] "_"
    qualified = ["U" source-name] ["r"] ["V"] ["K"] type

Each type but a scalar is numbered as it ends, and `S_`, `S0_`, `S1_`... repeat it. A pointee with
its space and qualifiers is numbered too, even when its space is 0 and so is not written.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from lanewise.diagnostics import Error
from lanewise.ir.types import POINTERS, Space
from lanewise.targets import ctype
from lanewise.targets.builtins import Builtin, builtin, overloads
from lanewise.targets.ctype import Array, Atomic, CType, Handle, Pointer, Record, Scalar, Vector
from lanewise.targets.spaces import SpaceMap

_CODES: dict[CType, str] = {
    ctype.VOID: "v",
    **dict(zip(ctype.SCALARS.values(), "b c h s t i j l m Dh f d".split(), strict=True)),
}
_QUALIFIERS = {"r": ctype.RESTRICT, "V": ctype.VOLATILE, "K": ctype.CONST}
_ACCESS = {"read_only": "_ro", "write_only": "_wo", "read_write": "_rw"}
_HANDLES = {"clk_event_t": "clkevent", "reserve_id_t": "reserveid"}
_DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_DEEPEST = 100

# The built-ins that are not overloaded, with the symbols that clang gives them.
_PLAIN = {name: name for name in ("printf", "__translate_sampler_initializer")}
_PLAIN |= {name: f"__{name}" for name in ("to_global", "to_local", "to_private")}


class ManglingError(Error, ValueError):
    """A name is not the mangled name of an OpenCL C function."""


class Demangled(NamedTuple):
    function: str
    params: tuple[CType, ...]

    def __str__(self) -> str:
        return f"{self.function}({', '.join(param.name for param in self.params)})"


class _Pointee(NamedTuple):
    type: CType
    space: Space
    qualifiers: int


def mangle(function: str, params: tuple[CType, ...] | list[CType], spaces: SpaceMap) -> str:
    """The symbol of the overload of `function` that has these parameters."""
    seen: dict[CType | _Pointee, int] = {}
    codes = [_spell(param, spaces, seen) for param in params or (ctype.VOID,)]
    return f"_Z{_counted(function)}{''.join(codes)}"


def demangle(name: str, spaces: SpaceMap) -> Demangled:
    """The function and parameters that a symbol names. Raises ManglingError."""
    return _Reader(name, spaces).signature()


def symbol(overload: Builtin, spaces: SpaceMap) -> str:
    """The symbol by which a built-in is called."""
    return _PLAIN.get(overload.function) or mangle(overload.function, overload.params, spaces)


def find_builtin(name: str, spaces: SpaceMap, pointer_bits: int = 64) -> Builtin | None:
    """The built-in with this symbol, if any. Compilers differ on `const` and `volatile`."""
    for function, plain in _PLAIN.items():
        if name == plain:
            return overloads(function, pointer_bits)[0]
    try:
        function, params = demangle(name, spaces)
    except ManglingError:
        return None
    if exact := builtin(function, *params, pointer_bits=pointer_bits):
        return exact
    wanted = _unqualified(params)
    candidates = overloads(function, pointer_bits)
    return next((other for other in candidates if _unqualified(other.params) == wanted), None)


def _unqualified(params: tuple[CType, ...]) -> list[CType]:
    return [Pointer(p.pointee, p.space, 0) if isinstance(p, Pointer) else p for p in params]


def _counted(name: str) -> str:
    return f"{len(name.encode())}{name}"


def _spell(type: CType | _Pointee, spaces: SpaceMap, seen: dict[CType | _Pointee, int]) -> str:
    if isinstance(type, CType) and type in _CODES:
        return _CODES[type]
    if type in seen:
        return _back_reference(seen[type])
    match type:
        case Vector():
            text = f"Dv{type.count}_{_spell(type.element, spaces, seen)}"
        case Atomic():
            text = f"U7_Atomic{_spell(type.base, spaces, seen)}"
        case Pointer():
            text = f"P{_spell(_Pointee(type.pointee, type.space, type.qualifiers), spaces, seen)}"
        case _Pointee(Array() as array, space, qualifiers):
            # An array's qualifiers are those of its elements.
            element = _spell(_Pointee(array.element, space, qualifiers), spaces, seen)
            text = f"A{array.count or ''}_{element}"
        case _Pointee(pointee, space, qualifiers):
            number = spaces.number(space)
            text = f"U{_counted(f'AS{number}')}" if number else ""
            text += "".join(letter for letter, bit in _QUALIFIERS.items() if qualifiers & bit)
            text += _spell(pointee, spaces, seen)
        case Handle():
            text = _counted(_handle_name(type))
        case _:
            text = _counted(type.name.split()[-1])
    seen[type] = len(seen)
    return text


def _handle_name(type: Handle) -> str:
    *access, name = type.name.split()
    stem = _HANDLES.get(name, name.removesuffix("_t"))
    return f"ocl_{stem}{_ACCESS[access[0]] if stem.startswith('image') else ''}"


def _back_reference(index: int) -> str:
    digits = ""
    if index:
        index -= 1
        while index or not digits:
            index, digit = divmod(index, len(_DIGITS))
            digits = _DIGITS[digit] + digits
    return f"S{digits}_"


class _Reader:
    """Also takes what other compilers write: qualifiers in any order, and spaces by name."""

    def __init__(self, name: str, spaces: SpaceMap) -> None:
        self.name = name
        self.text = name.encode(errors="replace")
        self.spaces = spaces
        self.position = 0
        self.seen: list[CType | _Pointee] = []

    def signature(self) -> Demangled:
        self.expect("_Z", "'_Z'")
        function = self.source_name()
        params = [self.type(0)]
        while self.position < len(self.text):
            params.append(self.type(0))
        if ctype.VOID in params and len(params) > 1:
            raise self.error("no void among several parameters")
        return Demangled(function, tuple(param for param in params if param is not ctype.VOID))

    def type(self, depth: int) -> CType:
        found = self.qualified(depth)
        return found.type if isinstance(found, _Pointee) else found

    def qualified(self, depth: int) -> CType | _Pointee:
        if depth > _DEEPEST:
            raise self.error(f"at most {_DEEPEST} levels of types")
        if code := self.take("[vbchstijlmfdaxy]|Dh|DF16_"):
            return _TYPES[code]
        if reference := self.take("S[0-9A-Z]{0,6}_"):
            index = int(reference[1:-1], 36) + 1 if reference != "S_" else 0
            if index >= len(self.seen):
                raise self.error(f"a type for {reference} to repeat")
            return self.seen[index]
        self.seen.append(self.compound(depth + 1))
        return self.seen[-1]

    def compound(self, depth: int) -> CType | _Pointee:
        if self.take("P"):
            return Pointer(*self.pointee(depth))
        if self.take("Dv"):
            count = int(self.expect("[1-9][0-9]{0,5}_", "a vector's width")[:-1])
            return Vector(self.scalar(depth), count)
        if self.take("U7_Atomic"):
            return Atomic(self.scalar(depth))
        if length := self.take("A[0-9]{0,18}_")[1:]:
            element, space, qualifiers = self.pointee(depth)
            return _Pointee(Array(element, int(length[:-1] or 0) or None), space, qualifiers)
        if self.text[self.position : self.position + 1].isdigit():
            return _named_type(self.source_name())
        space, qualifiers, start = self.spaces.space(0), 0, self.position
        while letter := self.take("[rVK]|U(?!7_Atomic)"):
            if letter == "U":
                space = self.space()
            else:
                qualifiers |= _QUALIFIERS[letter]
        if self.position == start:
            raise self.error("a type of OpenCL C")
        return _Pointee(self.type(depth), space, qualifiers)

    def pointee(self, depth: int) -> _Pointee:
        found = self.qualified(depth)
        if not isinstance(found, _Pointee):
            found = _Pointee(found, self.spaces.space(0), 0)
            self.seen.append(found)
        return found

    def scalar(self, depth: int) -> Scalar:
        found = self.type(depth)
        if not isinstance(found, Scalar):
            raise self.error("a scalar element")
        return found

    def space(self) -> Space:
        name = self.source_name()
        if re.fullmatch("AS[0-9]{1,20}", name):
            return self.spaces.space(int(name[2:]))
        if name.startswith("CL") and name[2:] in POINTERS:
            return Space(name[2:])
        raise self.error("an address space")

    def source_name(self) -> str:
        length = int(self.expect("[1-9][0-9]{0,8}", "the length of a name"))
        if self.position + length > len(self.text):
            raise self.error(f"a name of {length} characters")
        self.position += length
        return self.text[self.position - length : self.position].decode(errors="replace")

    def take(self, pattern: str) -> str:
        """The text that matches here, which is then passed; or else nothing."""
        found = re.compile(pattern.encode()).match(self.text, self.position)
        if found is None:
            return ""
        self.position = found.end()
        return found[0].decode()

    def expect(self, pattern: str, what: str) -> str:
        if found := self.take(pattern):
            return found
        raise self.error(what)

    def error(self, expected: str) -> ManglingError:
        place = f"at character {self.position + 1}"
        return ManglingError(f"cannot demangle '{self.name}': expected {expected} {place}")


_TYPES = {code: type for type, code in _CODES.items()}
_TYPES |= {"a": ctype.CHAR, "x": ctype.LONG, "y": ctype.ULONG, "DF16_": ctype.HALF}


def _named_type(name: str) -> CType:
    for enum in (ctype.MEMORY_ORDER, ctype.MEMORY_SCOPE):
        if name == enum.name:
            return enum
    if not name.startswith("ocl_"):
        return Record(name, is_union=False)
    stem = name.removeprefix("ocl_")
    if stem.startswith("image"):
        access = next((word for word in _ACCESS if stem.endswith(_ACCESS[word])), "read_only")
        return Handle(f"{stem.removesuffix(_ACCESS[access])}_t", access)
    spelled = {short: full for full, short in _HANDLES.items()}
    return Handle(spelled.get(stem, f"{stem}_t"), "")
