"""Overload resolution, by clang's rules for C: those of C++, and a few weaker conversions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TypeVar

from lanewise.opencl.semantics.scopes import Callee
from lanewise.opencl.semantics.typerules import compatible, encloses, is_integer, plain, promoted
from lanewise.targets import builtins
from lanewise.targets.builtins import Builtin
from lanewise.targets.ctype import (
    BOOL,
    CONST,
    DOUBLE,
    EVENT,
    FLOAT,
    SAMPLER,
    VOID,
    VOLATILE,
    Atomic,
    CType,
    Pointer,
    Scalar,
    Vector,
)

# How well an argument fits a parameter, best first. From DUBIOUS on, the call draws a warning
# or an error unless the argument is a null pointer constant.
EXACT, QUALIFIED, TO_GENERIC, PROMOTED, CONVERTED, SPLAT, DUBIOUS, MISMATCHED, NO_FIT = range(9)

Candidate = TypeVar("Candidate", bound=Builtin | Callee)


def _fit(argument: CType, param: CType) -> int:
    if argument is param:
        return EXACT
    if isinstance(argument, Scalar):
        if isinstance(param, Scalar):
            promotes = param in (promoted(argument), plain(argument))
            return PROMOTED if promotes or (argument, param) == (FLOAT, DOUBLE) else CONVERTED
        if isinstance(param, Vector):
            return SPLAT
        if is_integer(argument) and param in (SAMPLER, EVENT):
            return CONVERTED
        return MISMATCHED if is_integer(argument) and isinstance(param, Pointer) else NO_FIT
    if not isinstance(argument, Pointer):
        return NO_FIT
    if not isinstance(param, Pointer):
        return CONVERTED if param is BOOL else MISMATCHED if is_integer(param) else NO_FIT
    if not encloses(param.space, argument.space):
        return MISMATCHED if argument.pointee is VOID else NO_FIT
    if compatible(argument.pointee, param.pointee):
        fit = QUALIFIED if argument.space == param.space else TO_GENERIC
    elif VOID in (argument.pointee, param.pointee):
        fit = CONVERTED
    else:
        return MISMATCHED
    return DUBIOUS if argument.qualifiers & ~param.qualifiers & (CONST | VOLATILE) else fit


def best(candidates: Sequence[Candidate], arguments: tuple[CType, ...]) -> list[Candidate]:
    """The one candidate that fits best; none if none fits, and several if they tie."""
    for candidate in candidates:
        if candidate.params == arguments:
            return [candidate]
    viable = []
    for candidate in candidates:
        if len(candidate.params) == len(arguments):
            fits = list(map(_fit, arguments, candidate.params))
            if NO_FIT not in fits:
                viable.append((fits, candidate))
    viable = [entry for entry in viable if max(entry[0]) < DUBIOUS] or viable
    if not viable:
        return []
    ideal = [min(column) for column in zip(*[fits for fits, _ in viable], strict=True)]
    winners = [candidate for fits, candidate in viable if fits == ideal]
    fewest = min(map(_qualifier_count, winners), default=0)
    winners = [candidate for candidate in winners if _qualifier_count(candidate) == fewest]
    return winners or [candidate for _, candidate in viable]


def _qualifier_count(candidate: Builtin | Callee) -> int:
    pointers = [param for param in candidate.params if isinstance(param, Pointer)]
    return sum(pointer.qualifiers.bit_count() for pointer in pointers)


@lru_cache(maxsize=1024)
def visible_builtins(
    name: str, version: int, features: frozenset[str], pointer_bits: int
) -> list[Builtin]:
    return builtins.visible(name, version, features, pointer_bits)


@lru_cache(maxsize=4096)
def best_builtins(
    arguments: tuple[CType, ...], name: str, version: int, features: frozenset[str], bits: int
) -> list[Builtin]:
    found = best(visible_builtins(name, version, features, bits), arguments)
    # An atomic address adds a signed or an unsigned offset, to the same effect.
    first = arguments[0] if arguments else VOID
    if isinstance(first, Pointer) and isinstance(first.pointee, Atomic):
        return found[:1] if len({overload.params[0] for overload in found}) == 1 else found
    return found
