"""The value of an `#if` expression (C99 6.10.1), by precedence climbing over 64-bit integers."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from typing import NamedTuple

from lanewise.diagnostics import CompileError, Location
from lanewise.opencl.lexer import unescape
from lanewise.opencl.tokens import CHARACTER, END, IDENTIFIER, NUMBER, Token

MAX_DEPTH = 256

_LEVELS = ",", "?", "||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"
_PRECEDENCE = {kind: level for level, kinds in enumerate(_LEVELS) for kind in kinds.split()}
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "|": operator.or_,
    "^": operator.xor,
    "&": operator.and_,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}
_INTEGER = r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]{,99})(u?l{,2}|l{1,2}u)"
_MODULUS = 1 << 64


class _Value(NamedTuple):
    number: int
    unsigned: bool = False


def _wrapped(number: int, unsigned: bool) -> _Value:
    bias = 0 if unsigned else _MODULUS // 2
    return _Value((number + bias) % _MODULUS - bias, unsigned)


def holds(tokens: list[Token], end: Location) -> bool:
    """Macros and `defined` are already replaced. `end` is the end of the line."""
    rest = [Token(end.source, end.offset, END, ""), *reversed(tokens)]
    value = _expression(rest, 0, True, 0)
    if rest[-1].kind is not END:
        raise CompileError.at(rest[-1], f"unexpected '{rest[-1].text}' in preprocessor expression")
    return value.number != 0


def _expression(rest: list[Token], lowest: int, live: bool, depth: int) -> _Value:
    """Operands that `&&`, `||` or `?:` pass over are not `live`, and may divide by zero."""
    left = _operand(rest, live, depth + 1)
    while (level := _PRECEDENCE.get(rest[-1].kind, -1)) >= lowest:
        sign = rest.pop()
        truth = left.number != 0
        if sign.kind == "?":
            chosen = _expression(rest, 0, live and truth, depth + 1)
            _expect(rest, ":")
            other = _expression(rest, level, live and not truth, depth + 1)
            left = _wrapped((chosen if truth else other).number, chosen.unsigned or other.unsigned)
        elif sign.kind in ("&&", "||"):
            decided = truth == (sign.kind == "||")
            right = _expression(rest, level + 1, live and not decided, depth + 1)
            left = _Value(truth if decided else right.number != 0)
        else:
            left = _apply(sign, left, _expression(rest, level + 1, live, depth + 1), live)
    return left


def _operand(rest: list[Token], live: bool, depth: int) -> _Value:
    token = rest.pop()
    if depth > MAX_DEPTH:
        raise CompileError.at(token, f"preprocessor expression is nested over {MAX_DEPTH} deep")
    if token.kind is NUMBER:
        return _integer(token)
    if token.kind is IDENTIFIER:
        if rest[-1].kind == "(":
            raise CompileError.at(token, f"function-like macro '{token.text}' is not defined")
        return _Value(token.text == "true")
    if token.kind is CHARACTER:
        data = unescape(token)
        return _Value(int.from_bytes(data[-4:], signed=len(data) not in (2, 3)))
    if token.kind == "(":
        value = _expression(rest, 0, live, depth)
        _expect(rest, ")")
        return value
    if token.kind not in ("+", "-", "~", "!"):
        raise CompileError.at(token, "expected a value in preprocessor expression")
    number, unsigned = _operand(rest, live, depth + 1)
    if token.kind == "!":
        return _Value(not number)
    return _wrapped({"+": number, "-": -number, "~": ~number}[token.kind], unsigned)


def _integer(token: Token) -> _Value:
    if len(token.text) == 1:
        return _Value(int(token.text))
    match = re.fullmatch(_INTEGER, token.text.lower())
    if not match:
        raise CompileError.at(token, f"'{token.text}' is not an integer, which #if needs")
    digits, suffix = match.groups()
    number = int(digits, 8 if digits[0] == "0" and digits.isdigit() else 0)
    if number >= _MODULUS:
        raise CompileError.at(token, "integer literal is too large for any integer type")
    return _Value(number, "u" in suffix or number >= _MODULUS // 2)


def _apply(sign: Token, left: _Value, right: _Value, live: bool) -> _Value:
    if sign.kind == ",":
        return right
    if sign.kind in ("<<", ">>"):
        count = right.number if 0 <= right.number < 64 else 64
        shifted = left.number << count if sign.kind == "<<" else left.number >> count
        return _wrapped(shifted, left.unsigned)
    unsigned = left.unsigned or right.unsigned
    a, b = _wrapped(left.number, unsigned).number, _wrapped(right.number, unsigned).number
    if sign.kind in _COMPARISONS:
        return _Value(_COMPARISONS[sign.kind](a, b))
    if sign.kind in _ARITHMETIC:
        return _wrapped(_ARITHMETIC[sign.kind](a, b), unsigned)
    if b == 0 and live:
        raise CompileError.at(sign, "division by zero in preprocessor expression")
    quotient = abs(a) // abs(b or 1) * (-1 if (a < 0) != (b < 0) else 1)
    return _wrapped(quotient if sign.kind == "/" else a - quotient * b, unsigned)


def _expect(rest: list[Token], kind: str) -> None:
    if rest[-1].kind != kind:
        raise CompileError.at(rest[-1], f"expected '{kind}' in preprocessor expression")
    rest.pop()
