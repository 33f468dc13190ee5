"""Affine expressions, maps and sets."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Dim(NamedTuple):
    """A map's input: `d0`, or `s0` if it is a symbol."""

    position: int
    is_symbol: bool = False


class Binary(NamedTuple):
    operator: str  # one of `ARITHMETIC`
    left: Expr
    right: Expr


Expr = int | Dim | Binary

ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "*": operator.mul,
    "mod": operator.mod,
    "floordiv": operator.floordiv,
    "ceildiv": lambda a, b: -(-a // b),
}


def combine(name: str, left: Expr, right: Expr) -> Expr:
    """The expression, with its constants folded and on the right."""
    if isinstance(left, int):
        if isinstance(right, int) and (name in "+*" or right > 0):
            return ARITHMETIC[name](left, right)
        if name in "+*":
            left, right = right, left
    if (name, right) in (("+", 0), ("*", 1)):
        return left
    match left, right:
        case Binary("+" | "*" as inner, rest, int(first)), int(second) if inner == name:
            return combine(name, rest, ARITHMETIC[name](first, second))
    return Binary(name, left, right)


def fold(expr: Expr, leaf: Callable[[int | Dim], T], node: Callable[[str, T, T], T]) -> T:
    """Evaluate an expression from its leaves up. Only parentheses make this recurse."""
    spine = []
    while isinstance(expr, Binary):
        spine.append(expr)
        expr = expr.left
    value = leaf(expr)
    for step in reversed(spine):
        value = node(step.operator, value, fold(step.right, leaf, node))
    return value


def expr_text(expr: Expr, dims: Sequence[str], symbols: Sequence[str]) -> str:
    def leaf(item: int | Dim) -> tuple[str, str]:
        if isinstance(item, int):
            return str(item), ""
        return (symbols if item.is_symbol else dims)[item.position], ""

    def node(name: str, left: tuple[str, str], right: tuple[str, str]) -> tuple[str, str]:
        if name == "+":
            term = f"({right[0]})" if right[1] == "+" else right[0]
            return f"{left[0]} - {term[1:]}" if term[0] == "-" else f"{left[0]} + {term}", name
        first, second = (f"({text})" if inner else text for text, inner in (left, right))
        if (name, second) == ("*", "-1"):
            return f"-{first}", name
        return f"{first} {name} {second}", name

    return fold(expr, leaf, node)[0]


def _names(letter: str, count: int) -> list[str]:
    return [f"{letter}{i}" for i in range(count)]


class AffineMap(NamedTuple):
    dims: int
    symbols: int
    results: tuple[Expr, ...]

    @classmethod
    def minor_identity(cls, dims: int, results: int) -> AffineMap:
        """The map that keeps the last few of its inputs."""
        return cls(dims, 0, tuple(Dim(i) for i in range(max(dims - results, 0), dims)))

    def positions(self) -> list[int | None]:
        """For each result, the dimension that it is; None for any other expression."""
        return [
            expr.position if isinstance(expr, Dim) and not expr.is_symbol else None
            for expr in self.results
        ]

    def linear_terms(self) -> list[int | None] | None:
        """The factor of each dimension and then the constant, for one linear result.

        A term that depends on a symbol is None.
        """

        def leaf(item: int | Dim) -> list[int | None] | None:
            terms: list[int | None] = [0] * (self.dims + 1)
            if isinstance(item, int) or item.is_symbol:
                terms[-1] = item if isinstance(item, int) else None
            else:
                terms[item.position] = 1
            return terms

        return fold(self.results[0], leaf, _linear) if len(self.results) == 1 else None

    def inputs_text(self) -> str:
        symbols = f"[{', '.join(_names('s', self.symbols))}]" if self.symbols else ""
        return f"({', '.join(_names('d', self.dims))}){symbols}"

    def result_texts(self) -> list[str]:
        dims, symbols = _names("d", self.dims), _names("s", self.symbols)
        return [expr_text(expr, dims, symbols) for expr in self.results]

    def __str__(self) -> str:
        return f"affine_map<{self.inputs_text()} -> ({', '.join(self.result_texts())})>"


def times(first: int | None, second: int | None) -> int | None:
    """None stands for a number that is known only at run time."""
    if first is None or second is None:
        return 0 if 0 in (first, second) else None
    return first * second


def _linear(
    name: str, left: list[int | None] | None, right: list[int | None] | None
) -> list[int | None] | None:
    if left is None or right is None or name not in "+*":
        return None
    if name == "+":
        pairs = zip(left, right, strict=True)
        return [None if a is None or b is None else a + b for a, b in pairs]
    if any(term != 0 for term in right[:-1]):
        left, right = right, left
    factor = right[-1]
    return [times(term, factor) for term in left]


class IntegerSet(NamedTuple):
    """The inputs for which each result of the map is zero, or else not negative."""

    map: AffineMap
    is_equality: tuple[bool, ...]

    def __str__(self) -> str:
        pairs = zip(self.map.result_texts(), self.is_equality, strict=True)
        constraints = ", ".join(f"{text} {'==' if equal else '>='} 0" for text, equal in pairs)
        return f"affine_set<{self.map.inputs_text()} : ({constraints})>"
