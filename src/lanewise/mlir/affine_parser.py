"""Reads affine expressions, maps and sets."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.ir.dialects.affine_maps import AffineMap, Binary, Dim, Expr, IntegerSet, combine, fold
from lanewise.mlir.scanner import WORD, ParseError, Scanner

Leaf = Callable[[], Dim]
MAX_TERMS = 2000


def read_expr(s: Scanner, leaf: Leaf) -> Expr:
    """expr = term (("+" | "-") term)*"""
    expr = _term(s, leaf)
    for _ in range(MAX_TERMS):
        if s.accept("+"):
            expr = combine("+", expr, _term(s, leaf))
        elif s.accept("-"):
            expr = combine("+", expr, combine("*", _term(s, leaf), -1))
        else:
            return expr
    raise s.error(f"an affine expression has at most {MAX_TERMS} terms")


def _term(s: Scanner, leaf: Leaf) -> Expr:
    """term = factor (("*" | "mod" | "floordiv" | "ceildiv") factor)*"""
    expr, depth = _factor(s, leaf), s.depth
    while (name := "*" if s.at("*") else s.peek_word()) in ("*", "mod", "floordiv", "ceildiv"):
        start = s.pos
        s.accept(name)
        s.enter()
        right = _factor(s, leaf)
        if _has_dim(right) and (name != "*" or _has_dim(expr)):
            raise ParseError(
                start, f"non-affine expression: '{name}' needs a constant or symbolic operand"
            )
        expr = combine(name, expr, right)
        if isinstance(expr, int) and expr.bit_length() > 64:
            raise ParseError(start, "constant too large for index")
    s.depth = depth
    return expr


def _has_dim(expr: Expr) -> bool:
    return fold(expr, lambda x: isinstance(x, Dim) and not x.is_symbol, lambda _, a, b: a or b)


def _factor(s: Scanner, leaf: Leaf) -> Expr:
    """factor = integer | name | "-" factor | "(" expr ")" """
    s.enter()
    expr: int | Dim | Binary
    if s.accept("("):
        expr = read_expr(s, leaf)
        s.expect(")")
    elif s.accept("-"):
        expr = combine("*", _factor(s, leaf), -1)
    elif s.text[s.pos : s.pos + 1].isdigit():
        expr = s.integer()
        if expr.bit_length() > 64:
            raise s.error("constant too large for index")
    else:
        expr = leaf()
    s.depth -= 1
    return expr


def _inputs(s: Scanner) -> tuple[int, int, Leaf]:
    """inputs = "(" names ")" ("[" names "]")?"""

    def word() -> str:
        if name := s.take(WORD):
            return name
        raise s.expected("bare identifier")

    dims = s.enclosed("()", word)
    symbols = s.enclosed("[]", word) if s.at("[") else []
    known = {name: Dim(i) for i, name in enumerate(dims)}
    known |= {name: Dim(i, True) for i, name in enumerate(symbols)}
    if len(known) < len(dims) + len(symbols):
        raise s.error("redefinition of identifier")

    def leaf() -> Dim:
        start, name = s.pos, word()
        if name not in known:
            raise ParseError(start, f"use of undeclared identifier '{name}'")
        return known[name]

    return len(dims), len(symbols), leaf


def read_map(s: Scanner) -> AffineMap:
    """map = inputs "->" "(" exprs ")" """
    dims, symbols, leaf = _inputs(s)
    s.expect("->")
    return AffineMap(dims, symbols, tuple(s.enclosed("()", lambda: read_expr(s, leaf))))


def read_set(s: Scanner) -> IntegerSet:
    """set = inputs ":" "(" (expr ("==" | ">=" | "<=") expr),* ")" """
    dims, symbols, leaf = _inputs(s)
    s.expect(":")

    def constraint() -> tuple[Expr, bool]:
        left = read_expr(s, leaf)
        relation = next((r for r in ("==", ">=", "<=") if s.accept(r)), None)
        if relation is None:
            raise s.expected("'==', '>=' or '<='")
        right = read_expr(s, leaf)
        if relation == "<=":
            left, right = right, left
        return combine("+", left, combine("*", right, -1)), relation == "=="

    constraints = s.enclosed("()", constraint)
    map = AffineMap(dims, symbols, tuple(expr for expr, _ in constraints))
    return IntegerSet(map, tuple(equal for _, equal in constraints))
