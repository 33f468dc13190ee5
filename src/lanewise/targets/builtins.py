"""OpenCL's built-in functions as kinds of operation, expanded by name from `signatures`."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence
from functools import cache
from itertools import product

from lanewise.ir.ops import OpKind
from lanewise.ir.types import GENERIC, Space
from lanewise.targets import ctype
from lanewise.targets.ctype import Atomic, CType, Handle, Pointer, Scalar, Vector
from lanewise.targets.signatures import LARGE_GROUPS, SMALL_GROUPS, Row


class Builtin(OpKind):
    """One overload, and the only object for it. Operands have the `ir` types of `params`.

    Source code sees it from language `version` on (200 for 2.0), where the macros in `requires`
    are defined. An ELEMENTWISE one acts on each element as the overload for scalars does, which
    is another kind. Only printf takes more operands than it has `params`.
    """

    __slots__ = ("function", "params", "requires", "result", "version")

    def __init__(self, function: str, params: tuple[CType, ...], result: CType, row: Row) -> None:
        super().__init__(f"cl.{function}", "builtin", row.traits)
        self.function = function
        self.params = params
        self.result = result
        self.version = row.version
        self.requires = frozenset(row.requires.split()).union(*map(_needs, (*params, result)))


@cache
def overloads(function: str, pointer_bits: int = 64) -> Sequence[Builtin]:
    """Every overload of a built-in; none if the name is not one."""
    groups = [group for words, group in LARGE_GROUPS if any(word in function for word in words)]
    rows = [row for group in (*SMALL_GROUPS, *groups) for row in _rows(group).get(function, ())]
    return [found for row in rows for found in _expand(function, row, pointer_bits)]


def visible(
    function: str, version: int, macros: Container[str], pointer_bits: int = 64
) -> list[Builtin]:
    """The overloads that a language version has, given the feature macros that are defined."""
    return [
        overload
        for overload in overloads(function, pointer_bits)
        if overload.version <= version and all(macro in macros for macro in overload.requires)
    ]


def builtin(function: str, *params: CType, pointer_bits: int = 64) -> Builtin | None:
    """The overload with exactly these parameters."""
    return _by_params(function, pointer_bits).get(params)


def names() -> list[str]:
    """The name of every built-in."""
    groups = *SMALL_GROUPS, *[group for _, group in LARGE_GROUPS]
    return list(dict.fromkeys(name for group in groups for name in _rows(group)))


def shaped(element: Scalar, width: int) -> CType:
    """A vector of that width, or for 1 the scalar."""
    return element if width == 1 else Vector(element, width)


def integer(bits: int, signed: bool) -> Scalar:
    return next(type for type in ctype.INTEGERS if (type.bits, type.signed) == (bits, signed))


@cache
def _by_params(function: str, pointer_bits: int) -> dict[tuple[CType, ...], Builtin]:
    return {overload.params: overload for overload in overloads(function, pointer_bits)}


@cache
def _rows(group: Callable[[], Iterable[Row]]) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = {}
    for row in group():
        for name in row.names.split():
            rows.setdefault(name, []).append(row)
    return rows


_interned: dict[tuple[str, tuple[CType, ...], CType], Builtin] = {}


def _expand(function: str, row: Row, pointer_bits: int) -> Iterable[Builtin]:
    for params, result in _signatures(row.signature, *row.types, pointer_bits):
        made = Builtin(function, params, result, row)
        yield _interned.setdefault((function, params, result), made)


@cache
def _signatures(
    signature: str, scalars: str, widths: tuple[int, ...], pointer_bits: int
) -> list[tuple[tuple[CType, ...], CType]]:
    """The parameters and result of each overload that a template stands for."""
    size = "long" if pointer_bits == 64 else "int"
    signature = signature.replace("size_t", f"u{size}").replace("ptrdiff_t", size)
    result, _, rest = signature[:-1].partition("(")
    patterns = [result, *filter(None, rest.split(", "))]
    found = []
    for name, width in product(scalars.replace("size_t", f"u{size}").split(), widths):
        choices = [_choices(pattern, ctype.SCALARS[name], width) for pattern in patterns]
        found += [(types[1:], types[0]) for types in product(*choices)]
    return found


@cache
def _choices(pattern: str, scalar: Scalar, width: int) -> list[CType]:
    """The types that one parameter's pattern allows."""
    *prefixes, last = pattern.split()
    if last.endswith("*"):
        pointee = _named(last[:-1], scalar, width)
        qualifiers = ctype.CONST * ("const" in prefixes) | ctype.VOLATILE * ("volatile" in prefixes)
        return [Pointer(pointee, Space(space), qualifiers) for space in prefixes[0].split("|")]
    if prefixes:
        return [Handle(last, access) for access in prefixes[0].split("|")]
    return [_named(word, scalar, width) for word in last.split("|")]


_OTHERS = (ctype.VOID, ctype.MEMORY_ORDER, ctype.MEMORY_SCOPE, ctype.SAMPLER, ctype.EVENT)
_FIXED: dict[str, CType] = {**ctype.SCALARS, **{type.name: type for type in _OTHERS}}


def _named(word: str, scalar: Scalar, width: int) -> CType:
    """The type that a word of a template means, where `T` has this element and width."""
    if word in _FIXED:
        return _FIXED[word]
    match word:
        case "T":
            return shaped(scalar, width)
        case "scalar":
            return scalar
        case "atomic_T":
            return Atomic(scalar)
        case "relation" if width == 1:
            return ctype.INT
        case "signed" | "relation" | "unsigned":
            return shaped(integer(scalar.bits, word != "unsigned"), width)
        case "wider":
            return shaped(integer(scalar.bits * 2, scalar.signed), width)
    if word.endswith("n"):
        return shaped(ctype.SCALARS[word[:-1]], width)
    stem = word.rstrip("0123456789")
    return Vector(ctype.SCALARS.get(stem, scalar), int(word[len(stem) :]))


@cache
def _needs(type: CType) -> tuple[str, ...]:
    """The feature macros without which source code has no value of this type."""
    if isinstance(type, Pointer):
        # Memory may hold halves even where no value may be one.
        pointee = () if type.pointee is ctype.HALF else _needs(type.pointee)
        return (*pointee, "__opencl_c_generic_address_space") if type.space == GENERIC else pointee
    if isinstance(type, Vector):
        return _needs(type.element)
    if isinstance(type, Atomic):
        return _needs(type.base)
    if type is ctype.HALF:
        return ("cl_khr_fp16",)
    return ("cl_khr_fp64",) if type is ctype.DOUBLE else ()
