"""The least and greatest value of an integer, read as signed. Overflow is never assumed away."""

from __future__ import annotations

from collections.abc import Mapping

from lanewise.ir import ops
from lanewise.ir.cfg import Graph
from lanewise.ir.constants import int_value
from lanewise.ir.core import Block, Op, Value
from lanewise.ir.types import IntType, bits_of

Range = tuple[int, int]
_MAX_DEPTH = 10
_MOST_DOMINATORS = 12
_NEGATED = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}
_SWAPPED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}

Fact = tuple[str, Value]
"""A predicate such as "ult", and what the value is compared with."""


def _whole(value: Value) -> Range:
    half = 1 << bits_of(value.type) - 1
    return -half, half - 1


class Ranges:
    def __init__(self, graph: Graph, given: Mapping[Value, Range]) -> None:
        self.graph = graph
        self.given = given
        self._owners = {arg: block for block in graph.order[1:] for arg in block.args}
        self._facts: dict[Block, dict[Value, list[Fact]]] = {}
        self._known: dict[tuple[Value, Block], Range] = {}

    def of(self, value: Value, block: Block, depth: int = 0) -> Range:
        """The range that the value has while the block runs."""
        if (number := int_value(value)) is not None:
            return number, number
        if (value, block) not in self._known:
            whole = self._known[value, block] = _whole(value)
            if depth < _MAX_DEPTH:
                low, high = self.given.get(value) or self._derive(value, block, depth + 1) or whole
                found = (low, high) if whole[0] <= low and high <= whole[1] else whole
                self._known[value, block] = self._narrow(value, found, block, depth + 1)
        return self._known[value, block]

    def _derive(self, value: Value, block: Block, depth: int) -> Range | None:
        kind = value.kind
        if value in self._owners:
            return self._of_argument(value, depth)
        if not kind.traits & ops.ELEMENTWISE or not isinstance(value.operands[0].type, IntType):
            return None
        ranges = [self.of(operand, block, depth) for operand in value.operands]
        (a, b), (c, d) = ranges[0], ranges[-1]
        if kind in (ops.SEXT, ops.TRUNC) or (kind is ops.ZEXT and a >= 0):
            return a, b
        if kind is ops.ZEXT:
            return 0, (1 << bits_of(value.operands[0].type)) - 1
        if kind is ops.SELECT:
            return min(ranges[1][0], c), max(ranges[1][1], d)
        return _of_binary(kind, a, b, c, d, bits_of(value.type))

    def _of_argument(self, arg: Value, depth: int) -> Range | None:
        """A counter that only grows keeps its first bound; the loop's test gives the other."""
        block = self._owners[arg]
        index = block.args.index(arg)
        incoming = [(source, edge.args[index]) for source, edge in self.graph.incoming[block]]
        if len(incoming) > 4:
            return None
        low, high = reversed(_whole(arg))
        for source, value in incoming:
            step = int_value(value.operands[1]) if value.kind is ops.ADD else None
            if step is not None and value.operands[0] is arg:
                before = self._narrow(arg, _whole(arg), source, depth)
                if not _whole(arg)[0] <= before[step > 0] + step <= _whole(arg)[1]:
                    return None
                bound = before[step > 0] + step
                low, high = (low, max(high, bound)) if step > 0 else (min(low, bound), high)
            else:
                first, last = self.of(value, source, depth)
                low, high = min(low, first), max(high, last)
        return low, high

    def _narrow(self, value: Value, found: Range, block: Block, depth: int) -> Range:
        low, high = found
        for predicate, other in self._facts_in(block).get(value, ()):
            least, most = self.of(other, block, depth)
            strict = predicate[2] == "t"
            if predicate[1] == "l" and (predicate[0] == "s" or least >= 0):
                low, high = low if predicate[0] == "s" else max(low, 0), min(high, most - strict)
            elif predicate[1] == "g" and (predicate[0] == "s" or min(low, least) >= 0):
                low = max(low, least + strict)
        return (low, high) if low <= high else found

    def _facts_in(self, block: Block) -> dict[Value, list[Fact]]:
        """What the branches that lead to a block have established."""
        if block not in self._facts:
            facts = self._facts[block] = {}
            current: Block | None = block
            for _ in range(_MOST_DOMINATORS):
                if current is None:
                    break
                incoming = self.graph.incoming[current]
                if len(incoming) == 1 and incoming[0][0].terminator.kind is ops.COND_BR:
                    source, edge = incoming[0]
                    _learn(source.terminator.operands[0], edge is source.edges[0], facts)
                current = self.graph.idom.get(current)
        return self._facts[block]


def _learn(condition: Value, holds: bool, facts: dict[Value, list[Fact]]) -> None:
    pending = [condition]
    while pending and len(facts) < 32:
        test = pending.pop()
        if test.kind is (ops.AND if holds else ops.OR):
            pending += test.operands
        elif isinstance(test, Op) and test.kind is ops.ICMP and len(test.attrs["predicate"]) == 3:
            sign, relation = test.attrs["predicate"][0], test.attrs["predicate"][1:]
            relation = relation if holds else _NEGATED[relation]
            left, right = test.operands
            facts.setdefault(left, []).append((sign + relation, right))
            facts.setdefault(right, []).append((sign + _SWAPPED[relation], left))


def _of_binary(kind: ops.OpKind, a: int, b: int, c: int, d: int, bits: int) -> Range | None:
    """For operands from a to b and from c to d."""
    natural = a >= 0 and c >= 0
    if kind is ops.ADD:
        return a + c, b + d
    if kind is ops.SUB:
        return a - d, b - c
    if kind is ops.MUL:
        return min(a * c, a * d, b * c, b * d), max(a * c, a * d, b * c, b * d)
    if kind is ops.SMIN or (kind is ops.UMIN and natural):
        return min(a, c), min(b, d)
    if kind is ops.SMAX:
        return max(a, c), max(b, d)
    if kind in (ops.AND, ops.UMIN) and (a >= 0 or c >= 0):
        return 0, min(high for low, high in ((a, b), (c, d)) if low >= 0)
    if kind in (ops.OR, ops.XOR) and natural:
        return 0, (1 << max(b, d).bit_length()) - 1
    if c > 0 and (kind is ops.UREM or (kind is ops.SREM and a >= 0)):
        return 0, d - 1
    if kind in (ops.UDIV, ops.SDIV) and natural and c > 0:
        return a // d, b // c
    if c == d and 0 <= c < bits:
        if kind is ops.SHL:
            return a << c, b << c
        if kind is ops.ASHR or (kind is ops.LSHR and a >= 0):
            return a >> c, b >> c
        if kind is ops.LSHR:
            return 0, (1 << bits - c) - 1
    return None
