"""Reads types. A typed pointer of old becomes an opaque one; its pointee is left on the scanner."""

from __future__ import annotations

import re
from collections.abc import Hashable

from lanewise.ir.dialects.affine_maps import AffineMap
from lanewise.ir.dialects.types import (
    INDEX,
    LLVM_VOID,
    BufferType,
    Extent,
    LLVMFunctionType,
    MemRefType,
    OpaqueType,
    SignedType,
    Strided,
    TensorType,
    vector_type,
)
from lanewise.ir.types import (
    F16,
    F32,
    F64,
    VOID,
    ArrayType,
    FloatType,
    FunctionType,
    HandleType,
    IntType,
    PointerType,
    StructType,
    Type,
    VectorType,
)
from lanewise.mlir.affine_parser import read_map
from lanewise.mlir.attributes import Opaque
from lanewise.mlir.scanner import ATTRIBUTE_NAME, WORD, ParseError, Scanner, token
from lanewise.mlir.spelling import Speller, handle_text, quoted
from lanewise.targets import handles

MAX_INTEGER_BITS = 4096

_WHOLE = token(r"[\w.!$]++(?:<(?:[^<>]++|<[^<>]*+>)*+>)?(?!\s*<)")
_NAME = token(r"!?[A-Za-z_$][\w$.]*+")
_SIZE = token(r"(?:\d{1,18}|\?|\*|\[\s*\d{1,18}\s*\])\s*x")
_INTEGER = re.compile(r"([su]?)i(\d{1,9})").fullmatch
_SMALL_FLOAT = re.compile(r"f([468])E\dM\d\w*").fullmatch

_PLAIN: dict[str, Type] = {
    "index": INDEX,
    "none": OpaqueType("none"),
    "f16": F16,
    "f32": F32,
    "f64": F64,
    "bf16": FloatType("bf16", 16),
    "tf32": FloatType("tf32", 19),
    "f80": FloatType("f80", 80),
    "f128": FloatType("f128", 128),
}
_OLD_FLOATS = {"half": F16, "float": F32, "double": F64}
_LLVM_NAMES = "void ptr struct array func vec target token label metadata ppc_fp128 byte".split()
_HANDLES = {
    handle_text(handle): handle
    for handle in [HandleType(name, "") for name in handles.PLAIN]
    + [HandleType(name, access) for name in handles.IMAGES for access in handles.ACCESSES]
}


def read_type(s: Scanner) -> Type:
    whole = _WHOLE(s.text, s.pos)
    if whole and (type := s.types.get(whole[1])):
        s.pos = whole.end()
        return type
    typed, expansion = len(s.pointees), s.expansion
    s.enter()
    type = _type(s)
    s.depth -= 1
    is_plain = len(s.pointees) == typed and s.expansion == expansion
    if whole and whole.end() == s.pos and is_plain:
        s.types[whole[1]] = type
    elif not isinstance(type, PointerType):
        del s.pointees[typed:]
    return type


def read_types(s: Scanner) -> list[Type]:
    return s.separated(lambda: read_type(s))


def read_results(s: Scanner) -> list[Type]:
    """results = type | "(" types ")" """
    return s.enclosed("()", lambda: read_type(s)) if s.at("(") else [read_type(s)]


def read_function_type(s: Scanner) -> FunctionType:
    if not s.at("("):
        raise s.error("invalid kind of type specified: expected a function type")
    params = s.enclosed("()", lambda: read_type(s))
    s.expect("->")
    return FunctionType(tuple(params), tuple(read_results(s)))


def _type(s: Scanner) -> Type:
    if s.at("("):
        return read_function_type(s)
    start, name = s.pos, s.take(_NAME)
    if name in _PLAIN:
        return _PLAIN[name]
    if found := _INTEGER(name.removeprefix("!llvm.")):
        bits = int(found[2])
        if not 0 < bits <= MAX_INTEGER_BITS:
            raise ParseError(start, f"an integer has 1 to {MAX_INTEGER_BITS} bits")
        return SignedType(bits, found[1] == "s") if found[1] else IntType(bits)
    if found := _SMALL_FLOAT(name):
        return FloatType(name, int(found[1]))
    if name in ("vector", "memref", "tensor"):
        s.expect("<")
        type = _vector(s) if name == "vector" else _buffer(s, name)
        s.expect(">")
        return type
    if name in s.aliases:
        aliased: list[Type] = s.use_alias(name)  # with the pointees after it
        s.pointees += aliased[1:]
        return aliased[0]
    if name.startswith("!llvm."):
        return _llvm(s, name.removeprefix("!llvm."), start)
    if name in ("complex", "tuple") or (name[:1] == "!" and ("." in name or s.at("<"))):
        return OpaqueType(name + opaque_body(s))
    s.pos = start
    raise s.error(f"undefined type alias '{name}'") if name[:1] == "!" else s.expected("a type")


def opaque_body(s: Scanner) -> str:
    """The part in angle brackets, if there is one, of a type or attribute that is only kept."""
    speller = Speller(s.spaces)

    def expand(value: object) -> str:
        return speller.attribute(value[0] if isinstance(value, list) else value)

    return s.balanced(expand) if s.at("<") else ""


def _sizes(s: Scanner) -> list[str]:
    sizes = []
    while size := s.take(_SIZE):
        sizes.append(size[:-1].strip())
    return sizes


def _vector(s: Scanner) -> Type:
    """vector = ((integer | "[" integer "]") "x")* type"""
    start, sizes = s.pos, _sizes(s)
    if {"?", "*"} & set(sizes) or not all(shape := [int(size.strip("[]")) for size in sizes]):
        raise ParseError(start, "vector types must have positive constant sizes")
    element = read_type(s)
    if isinstance(element, VectorType | BufferType | FunctionType | ArrayType | StructType):
        raise ParseError(start, "vector elements must be integers, floats, indices or pointers")
    return vector_type(element, shape, [size[0] == "[" for size in sizes])


def _buffer(s: Scanner, name: str) -> Type:
    """buffer = ("*" "x" | ((integer | "?") "x")*) type ("," layout)? ("," space)?"""
    start, sizes = s.pos, _sizes(s)
    shape = None
    if sizes != ["*"]:
        if not all(size == "?" or size.isdigit() for size in sizes):
            raise ParseError(start, f"invalid {name} dimension")
        shape = tuple(None if size == "?" else int(size) for size in sizes)
    element = read_type(s)
    if isinstance(element, TensorType | FunctionType):
        raise ParseError(start, f"invalid {name} element type")
    extras = s.separated(lambda: _layout_or_space(s)) if s.accept(",") else []
    if name == "tensor":
        return TensorType(element, shape, extras[0] if extras else None)
    layout = extras.pop(0) if extras and isinstance(extras[0], Strided | AffineMap) else None
    if len(extras) > 1 or any(isinstance(extra, Strided | AffineMap) for extra in extras):
        raise ParseError(start, "expected at most one layout, and then a memory space")
    if isinstance(layout, Strided | AffineMap):
        rank = len(layout.strides) if isinstance(layout, Strided) else layout.dims
        if shape is None or rank != len(shape):
            raise ParseError(start, "memref layout mismatch between rank and layout")
        if layout != AffineMap.minor_identity(rank, rank):
            return MemRefType(element, shape, layout, (extras and extras[0]) or None)
    return MemRefType(element, shape, None, (extras and extras[0]) or None)


def _layout_or_space(s: Scanner) -> Hashable:
    if s.accept_word("strided"):
        return read_strided(s)
    if s.accept_word("affine_map"):
        s.expect("<")
        map = read_map(s)
        s.expect(">")
        return map
    if s.accept_word("offset"):  # until 2022
        s.expect(":")
        offset = _extent(s)
        for word in (",", "strides", ":"):
            s.expect(word)
        return Strided(tuple(s.enclosed("[]", lambda: _extent(s))), offset)
    if name := s.take(ATTRIBUTE_NAME):
        if name in s.aliases:
            value = s.use_alias(name)
            plain = isinstance(value, Strided | AffineMap | Opaque) or value.__class__ is int
            return value if plain else Opaque(Speller(s.spaces).attribute(value))
        if "." not in name and not s.at("<"):
            raise s.error(f"undefined attribute alias '{name}'")
        return Opaque(name + opaque_body(s))
    if s.at('"') or s.at("{"):
        return Opaque(quoted(s.string()) if s.at('"') else s.balanced())
    number = s.integer()
    if s.accept(":"):
        read_type(s)
    return number


def _extent(s: Scanner) -> Extent:
    return None if s.accept("?") else s.integer()


def read_strided(s: Scanner) -> Strided:
    """strided = "<" "[" extents "]" ("," "offset" ":" extent)? ">" """
    s.expect("<")
    strides = tuple(s.enclosed("[]", lambda: _extent(s)))
    offset: Extent = 0
    if s.accept(","):
        s.expect_word("offset")
        s.expect(":")
        offset = _extent(s)
    s.expect(">")
    return Strided(strides, offset)


# The llvm dialect


def _inner(s: Scanner) -> Type:
    """Within a type of the llvm dialect, the others need no prefix."""
    start, name = s.pos, s.peek_word()
    if name not in _LLVM_NAMES and name not in _OLD_FLOATS:
        return read_type(s)
    s.take(WORD)
    s.enter()
    type = _llvm(s, name, start)
    s.depth -= 1
    return type


def _member(s: Scanner) -> Type:
    start, type = s.pos, _inner(s)
    if type is LLVM_VOID or isinstance(type, LLVMFunctionType | FunctionType):
        raise ParseError(start, "invalid element type for an LLVM aggregate")
    return type


def _llvm(s: Scanner, name: str, start: int) -> Type:
    if name in _OLD_FLOATS:
        return _OLD_FLOATS[name]
    if name not in _LLVM_NAMES:
        raise ParseError(start, f"unknown LLVM type: {name}")
    if name == "ptr" and not s.at("<"):
        return PointerType(s.spaces.space(0))
    if name not in _COMPOUND:
        text = f"!llvm.{name}{opaque_body(s)}"
        return _HANDLES.get(text) or OpaqueType(text)
    s.expect("<")
    type = _COMPOUND[name](s)
    s.expect(">")
    return type


def _pointer(s: Scanner) -> Type:
    """pointer = space | type ("," space)?"""
    if not s.text[s.pos : s.pos + 1].isdigit():
        outer = len(s.pointees)
        pointee = _inner(s)
        s.pointees[outer:] = [pointee]
        if not s.accept(","):
            return PointerType(s.spaces.space(0))
    number = s.integer()
    if not 0 <= number < 1 << 24:
        raise s.error("an address space is a number of 24 bits")
    return PointerType(s.spaces.space(number))


def _counted(s: Scanner) -> tuple[Type, int]:
    size = s.take(_SIZE)[:-1].strip()
    if not size.isdigit():
        raise s.expected("an integer and 'x'")
    return _member(s), int(size)


def _old_vector(s: Scanner) -> Type:
    element, count = _counted(s)
    if not count or not isinstance(element, IntType | FloatType | PointerType):
        raise s.error("invalid LLVM vector type")
    return VectorType(element, (count,))


def _struct(s: Scanner) -> Type:
    """struct = (string ",")? ("opaque" | "packed"? "(" types ")") | string"""
    name = ""
    if s.at('"'):
        name = s.string()
        # A name alone refers to the enclosing struct, behind a typed pointer.
        if not s.accept(",") or s.accept_word("opaque"):
            return OpaqueType(f"!llvm.struct<{quoted(name)}, opaque>")
    packed = s.accept_word("packed")
    return StructType(tuple(s.enclosed("()", lambda: _member(s))), packed, name)


def _function(s: Scanner) -> Type:
    result = _inner(s)
    items = s.enclosed("()", lambda: None if s.accept("...") else _member(s))
    if None in items[:-1]:
        raise s.error("variadic arguments must be in the end of the argument list")
    params = tuple(item for item in items if item)
    return LLVMFunctionType(VOID if result is LLVM_VOID else result, params, None in items)


_COMPOUND = {
    "ptr": _pointer,
    "array": lambda s: ArrayType(*_counted(s)),
    "vec": _old_vector,
    "struct": _struct,
    "func": _function,
}
