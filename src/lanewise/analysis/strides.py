"""How a varying integer steps from one lane to the next.

Sums, constant multiples and truncations of the lane number step exactly, modulo their width.
Extending a 32-bit value keeps that true of the low 32 bits only. That is enough for an offset
into an object under 2 GiB: of all offsets with the same low bits, one at most is inside it. So
no stride rests on a promise that nothing overflows.

Clamps, quotients and remainders step evenly in most vectors but not in all. They get a *guess*,
which the generated code tests.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from lanewise.ir import ops
from lanewise.ir.constants import const, int_value
from lanewise.ir.core import Block, Op, Value
from lanewise.ir.types import I1, IntType, bits_of

MAX_DEPTH = 24  # users of strides recurse over the expression
MAX_GUESSES = 4
_BOUNDS = ops.SMIN, ops.SMAX, ops.UMIN, ops.UMAX
_QUOTIENTS = ops.SDIV, ops.UDIV, ops.ASHR, ops.LSHR
_REMAINDERS = ops.SREM, ops.UREM, ops.AND


class Stride(NamedTuple):
    step: int
    exact: bool = True  # else it holds for the low 32 bits only
    guesses: tuple[Value, ...] = ()  # it holds only where each of these steps as guessed
    depth: int = 0


UNIFORM = Stride(0)


class Strides:
    """`order` has definitions before uses. `sources` step by one. `lanes` is the width."""

    def __init__(
        self,
        order: Iterable[Block],
        varying: set[Value],
        sources: Iterable[Value],
        lanes: int,
        small_objects: bool,
    ) -> None:
        self.known: dict[Value, Stride] = dict.fromkeys(sources, Stride(1))
        self._varying = varying
        self.lanes = lanes
        self._small_objects = small_objects
        self.most_lanes: dict[Value, int] = {}  # for which a guess is worth making
        known, unrelated = self.known, self.known.keys().isdisjoint
        entered: set[Block] = set()
        for block in order:
            for op in block.ops:
                if unrelated(op.operands):
                    continue
                if op.kind.traits == ops.READS or op.kind is ops.EXTRACTVALUE:
                    # What is read from one address is likely to be the same in every lane.
                    if all((found := self.of(v)) and not found.step for v in op.operands):
                        known[op] = Stride(0, guesses=(op,))
                elif isinstance(op.type, IntType) and op.kind.traits & ops.ELEMENTWISE:
                    stride = self._derive(op)
                    if stride and stride.depth < MAX_DEPTH and len(stride.guesses) <= MAX_GUESSES:
                        known[op] = stride
            entered.add(block)
            for edge in block.edges:
                for arg, value in zip(edge.block.args, edge.args, strict=True):
                    if value in known and edge.block not in entered:
                        known.setdefault(arg, Stride(known[value].step, guesses=(arg,)))

    def of(self, value: Value) -> Stride | None:
        return self.known.get(value) if value in self._varying else UNIFORM

    def _derive(self, op: Op) -> Stride | None:
        kind = op.kind
        if kind is ops.SELECT and op.operands[0] in self._varying:
            steps = [s.step for value in op.operands[1:] if (s := self.known.get(value))]
            return Stride(max(steps, key=abs), guesses=(op,)) if steps else None
        strides = [stride for value in op.operands if (stride := self.of(value))]
        if len(strides) < len(op.operands) or op.type is I1:
            return None
        if not all(isinstance(value.type, IntType) for value in op.operands):
            return None
        exact = all(stride.exact for stride in strides)
        guesses = tuple(dict.fromkeys(value for s in strides for value in s.guesses))
        depth = 1 + max(stride.depth for stride in strides)
        steps = [stride.step for stride in strides]
        step = self._linear_step(op, steps)
        if step is not None:
            exact = exact or bits_of(op.type) <= 32
        elif exact and not any(steps):
            step = 0
        elif kind in (ops.SEXT, ops.ZEXT) and self._keeps_low_bits(op):
            step, exact = steps[0], False
        elif (step := self._likely_step(op, steps)) is not None:
            guesses, exact = (*guesses, op), True
        else:
            return None
        return Stride(const(op.type, step).signed, exact, guesses, depth)

    def _keeps_low_bits(self, extension: Op) -> bool:
        return self._small_objects and bits_of(extension.operands[0].type) >= 32

    def _linear_step(self, op: Op, steps: list[int]) -> int | None:
        kind, factor = op.kind, int_value(op.operands[-1])
        if kind is ops.ADD:
            return steps[0] + steps[1]
        if kind is ops.SUB:
            return steps[0] - steps[1]
        if kind is ops.TRUNC or (kind is ops.SELECT and steps[1] == steps[2]):
            return steps[-1]
        if kind is ops.MUL and factor is not None:
            return steps[0] * factor
        if kind is ops.SHL and factor is not None and 0 <= factor < bits_of(op.type):
            return steps[0] << factor
        return -steps[0] if kind is ops.XOR and factor == -1 else None

    def _likely_step(self, op: Op, steps: list[int]) -> int | None:
        kind, step, number = op.kind, max(steps, key=abs), int_value(op.operands[-1])
        span = abs(step) * self.lanes
        if kind in _BOUNDS or kind in (ops.SELECT, ops.SEXT, ops.ZEXT, ops.OR):
            return step
        if kind is ops.XOR:
            return step if number is None or not span or number % span == 0 else None
        if len(steps) != 2 or steps[1] or (number is not None and number <= 0):
            return None
        if kind in _REMAINDERS:
            period = number and number + (kind is ops.AND)
            return step if period is None or self._is_mostly_whole(op, period, step) else None
        if kind in _QUOTIENTS:
            if number is None:
                return 0
            divisor = number if kind in (ops.SDIV, ops.UDIV) else 1 << min(number, 64)
            if step % divisor == 0:
                return step // divisor
            return 0 if self._is_mostly_whole(op, divisor, step) else None
        return None

    def _is_mostly_whole(self, guess: Op, period: int, step: int) -> bool:
        """Whether few vectors have a multiple of the period in their midst."""
        self.most_lanes[guess] = max(period & -period, period // 4) // max(abs(step), 1)
        return self.lanes <= self.most_lanes[guess]
