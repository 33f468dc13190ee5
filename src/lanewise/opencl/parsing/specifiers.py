"""Declaration specifiers: the base type, its qualifiers and the storage class."""

from __future__ import annotations

from typing import NamedTuple, NoReturn

from lanewise.ir.types import Space
from lanewise.opencl import vocabulary
from lanewise.opencl.parsing.attributes import attributes, require_alignment
from lanewise.opencl.parsing.folding import folding, integer_constant
from lanewise.opencl.parsing.parser import Parser
from lanewise.opencl.semantics.access import suggestion
from lanewise.opencl.semantics.emitter import Emitter, Rejected
from lanewise.opencl.semantics.operands import Memory, Operand, Place
from lanewise.opencl.semantics.scopes import Attributes, Invalid
from lanewise.opencl.semantics.typerules import Qualified, alignment_of, element_of
from lanewise.opencl.vocabulary import ACCESSES, BASIC_TYPES, QUALIFIERS, SPACES, SPECIFIERS
from lanewise.targets import ctype
from lanewise.targets.ctype import Atomic, CType, Handle, Scalar
from lanewise.targets.spaces import SPIR

_QUALIFIER_BITS = {"const": ctype.CONST, "volatile": ctype.VOLATILE, "restrict": ctype.RESTRICT}
_STORAGE_CLASSES = frozenset(("typedef", "extern", "static"))
_UNSUPPORTED_TYPES = {
    "pipe": "pipes are",
    "reserve_id_t": "pipes are",
    **dict.fromkeys(("queue_t", "clk_event_t", "ndrange_t"), "device-side enqueue is"),
    "_Complex": "complex types are",
    "__int128": "128-bit integers are",
}


def _basic_types() -> dict[tuple[str, ...], CType]:
    """The type for each combination of keywords, which are sorted."""
    found: dict[tuple[str, ...], CType] = {("void",): ctype.VOID}
    found |= {(type.name,): type for type in (ctype.BOOL, *ctype.FLOATS)}
    sizes = {"char": "char", "": "int", "int": "int", "short": "short", "short int": "short"}
    sizes |= dict.fromkeys(("long", "long int", "long long", "long long int"), "long")
    for size, name in sizes.items():
        for sign, prefix in ("", ""), ("signed", ""), ("unsigned", "u"):
            found[tuple(sorted(f"{sign} {size}".split()))] = ctype.SCALARS[prefix + name]
    return found


_BASIC = _basic_types()


class Specifiers(NamedTuple):
    base: Qualified
    words: set[str]  # "static", "kernel", "inline" and so on
    attributes: Attributes
    type_name: str


def specifiers(p: Parser) -> Specifiers:
    """specifiers: (storage | qualifier | space | access | type-specifier | attributes)+"""
    texts, out = p.texts, p.out
    named: Qualified | None = None
    basic: list[str] = []
    words: set[str] = set()
    found: Attributes = {}
    qualifiers, space, access, type_name, start = 0, None, "", "", p.at
    while True:
        text = texts[p.at]
        if text not in SPECIFIERS:
            if named or basic or not isinstance(entity := p.names.get(text), Qualified):
                break
            named, type_name = entity, text
            p.at += 1
        elif text in BASIC_TYPES:
            basic.append(BASIC_TYPES[text])
            p.at += 1
        elif text in QUALIFIERS:
            qualifiers |= _QUALIFIER_BITS[QUALIFIERS[text]]
            p.at += 1
        elif text in SPACES:
            space = add_space(out, space, _space(p))
        elif text in vocabulary.STORAGE:
            _storage(p, words)
        elif text in ACCESSES:
            access = ACCESSES[p.take().text]
        elif text in vocabulary.ATTRIBUTE:
            attributes(p, found)
        elif text == "_Alignas":
            _alignas(p, found)
        elif named:
            out.fail(f"cannot combine '{text}' with the type before it", p.token)
        else:
            named = _compound_type(p, "typedef" in words)
            type_name = named.type.name
    if not (named or basic):
        _missing_type(p, p.at > start)
    out.loc = p.tokens[start]
    if named is None:
        named = Qualified(_basic_type(out, basic or ["int"]))
        type_name = named.type.name
    elif basic:
        out.fail(f"cannot combine '{basic[0]}' with type '{type_name}'")
    if "address_space" in found:
        space = add_space(out, space, _numbered_space(out, found))
    if qualifiers or space or access:
        type = _with_access(out, named.type, access) if access else named.type
        space = add_space(out, named.space, space)
        named = Qualified(type, named.qualifiers | qualifiers, space, named.alignment)
    if "cl_khr_fp64" not in out.features and element_of(named.type) is ctype.DOUBLE:
        out.fail(f"use of type '{named.type}' requires cl_khr_fp64 support")
    return Specifiers(named, words, found, type_name)


def pointer_qualifiers(p: Parser, found: Attributes) -> tuple[int, Space | None]:
    """qualifiers: (qualifier | space | attributes)*"""
    qualifiers, space = 0, None
    while True:
        text = p.texts[p.at]
        if text in QUALIFIERS:
            qualifiers |= _QUALIFIER_BITS[QUALIFIERS[text]]
            p.at += 1
        elif text in SPACES:
            space = add_space(p.out, space, _space(p))
        elif text in vocabulary.ATTRIBUTE:
            attributes(p, found)
        else:
            return qualifiers, space


def _space(p: Parser) -> Space:
    space = Space(SPACES[p.take().text])
    if space == "generic" and p.out.default_space != "generic":
        p.out.fail("the generic address space needs OpenCL C 2.0, or 3.0 with that feature")
    return space


def _numbered_space(out: Emitter, found: Attributes) -> Space:
    space = SPIR.space(found.pop("address_space")[0])
    if space not in SPACES:
        out.fail(f"'{space}' is not one of OpenCL's address spaces")
    return space


def add_space(out: Emitter, old: Space | None, new: Space | None) -> Space | None:
    if old and new and old != new:
        out.fail(f"multiple address spaces specified for type: '{old}' and '{new}'")
    return old or new


def _storage(p: Parser, words: set[str]) -> None:
    word = vocabulary.STORAGE[p.take().text]
    if word in _STORAGE_CLASSES and (other := words & _STORAGE_CLASSES - {word}):
        p.out.fail(f"cannot combine '{word}' with '{other.pop()}'")
    if word:
        words.add(word)


def _basic_type(out: Emitter, words: list[str]) -> CType:
    type = _BASIC.get(tuple(sorted(words)))
    if type is None:
        out.fail(f"'{' '.join(words)}' is not a type of OpenCL C")
    return type


def _missing_type(p: Parser, has_specifiers: bool) -> None:
    """Fail, unless the type is an implicit int and the flags allow that."""
    text, after = p.texts[p.at], p.peek(1)
    if p.at_name() and (after == "*" or after.isidentifier() or not has_specifiers):
        unknown_type(p)
    if not has_specifiers or not (p.at_name() or text == "*"):
        p.expected("a type")
    p.out.refuse("type specifier missing, defaults to 'int'", "implicit-int", p.token)


def unknown_type(p: Parser) -> NoReturn:
    text = p.texts[p.at]
    if isinstance(p.names.get(text), Invalid):
        raise Rejected
    if text in _UNSUPPORTED_TYPES:
        p.out.fail(f"{_UNSUPPORTED_TYPES[text]} not supported", p.token)
    if text.startswith("image2d") and "msaa" in text:
        p.out.fail("multi-sample images are not supported", p.token)
    if isinstance(tag := p.names.get(f"tag {text}"), Qualified):
        p.out.fail(f"must use a 'struct', 'union' or 'enum' tag to refer to '{tag.type}'", p.token)
    if text.startswith(("atomic_", "memory_")) and p.out.settings.version < 200:
        p.out.fail(f"unknown type name '{text}'; C11 atomics need -cl-std=CL2.0 or CL3.0", p.token)
    known = [name for name, entity in p.names.items() if isinstance(entity, Qualified)]
    p.out.fail(f"unknown type name '{text}'{suggestion(text, [*known, *SPECIFIERS])}", p.token)


def _compound_type(p: Parser, in_typedef: bool) -> Qualified:
    """tagged-type | ("typeof" | "_Atomic") "(" (type-name | expression) ")" """
    text = p.texts[p.at]
    if text in ("struct", "union", "enum"):
        return Qualified(p.grammar.tagged_type(p, in_typedef))
    if text in _UNSUPPORTED_TYPES:
        unknown_type(p)
    p.descend()
    p.at += 1
    p.expect("(")
    if p.starts_type(p.at):
        named = p.grammar.type_name(p)
    else:
        with folding(p.out):
            named = declared_type(p.grammar.assignment(p))
    p.expect(")")
    p.depth -= 1
    if text != "_Atomic":
        return named
    if not isinstance(named.type, Scalar) or named.type.bits < 32:
        p.out.fail(f"there is no atomic type for '{named.type}'")
    return Qualified(Atomic(named.type))


def declared_type(operand: Operand) -> Qualified:
    qualifiers = operand.qualifiers & ~ctype.UNALIGNED if isinstance(operand, Place) else 0
    space = operand.space if isinstance(operand, Memory) else None
    return Qualified(operand.type, qualifiers, None if space in ("private", "generic") else space)


def _alignas(p: Parser, found: Attributes) -> None:
    """ "_Alignas" "(" (type-name | constant-expression) ")" """
    p.descend()
    p.take()
    p.expect("(")
    if p.starts_type(p.at):
        alignment = alignment_of(p.grammar.type_name(p).type, p.out.layout)
    else:
        alignment = integer_constant(p)
    require_alignment(p.out, found, alignment or 1)
    p.expect(")")
    p.depth -= 1


def is_image(type: CType) -> bool:
    return isinstance(type, Handle) and "image" in type.name


def _with_access(out: Emitter, type: CType, access: str) -> CType:
    if not is_image(type):
        out.fail(f"access qualifier '{access}' can be used only for images")
    if access == "read_write" and "__opencl_c_read_write_images" not in out.features:
        out.fail("'read_write' images need OpenCL C 2.0, or 3.0 with that feature")
    return Handle(type.name.split()[-1], access)
