"""Integers as sums of multiples of other values, modulo a power of two."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.ir import ops
from lanewise.ir.constants import int_value
from lanewise.ir.core import Value
from lanewise.ir.types import bits_of

_MAX_DEPTH = 12
_MOST_TERMS = 8


class Linear(NamedTuple):
    terms: frozenset[tuple[Value, int]]
    constant: int

    @property
    def is_small(self) -> bool:
        numbers = self.constant, *[factor for _, factor in self.terms]
        return len(self.terms) <= _MOST_TERMS and max(map(abs, numbers)) < 1 << 64


class LinearForms:
    """Forms hold for the low `bits` bits, so they see through casts that keep those. Their
    numbers are not reduced, so that an index far too large does not pass for a small one."""

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self._forms: dict[Value, Linear] = {}

    def of(self, value: Value, depth: int = 0) -> Linear:
        form = self._forms.get(value)
        if form is None:
            form = self._expand(value, depth + 1) if depth < _MAX_DEPTH else None
            if form is None or not form.is_small:
                form = Linear(frozenset([(value, 1)]), 0)
            self._forms[value] = form
        return form

    def _expand(self, value: Value, depth: int) -> Linear | None:
        kind, operands = value.kind, value.operands
        if (number := int_value(value)) is not None:
            return Linear(frozenset(), number)
        if kind in (ops.SEXT, ops.ZEXT, ops.TRUNC):
            return self.of(operands[0], depth) if bits_of(operands[0].type) >= self.bits else None
        if kind in (ops.ADD, ops.SUB):
            left, right = (self.of(operand, depth) for operand in operands)
            return self._sum((left, 1), (right, 1 if kind is ops.ADD else -1))
        number = int_value(operands[1]) if kind in (ops.MUL, ops.SHL, ops.OR) else None
        if number is None:
            return None
        form = self.of(operands[0], depth)
        if kind is ops.OR:
            clear = 1 << number.bit_length()
            disjoint = number >= 0 and not form.constant & number
            if disjoint and all(factor % clear == 0 for _, factor in form.terms):
                return form._replace(constant=form.constant + number)
            return None
        if kind is ops.SHL and not 0 <= number < bits_of(value.type):
            return None
        return self._sum((form, number if kind is ops.MUL else 1 << number))

    def _sum(self, *scaled: tuple[Linear, int]) -> Linear:
        terms: dict[Value, int] = {}
        for form, scale in scaled:
            for term, factor in form.terms:
                terms[term] = terms.get(term, 0) + factor * scale
        constant = sum(form.constant * scale for form, scale in scaled)
        return Linear(frozenset(item for item in terms.items() if item[1]), constant)
