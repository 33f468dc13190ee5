"""Counts the iterations of a loop by running the part of it that decides when to leave."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.analysis.loops import Loop, Loops
from lanewise.ir import ops
from lanewise.ir.cfg import Graph
from lanewise.ir.constants import Const
from lanewise.ir.core import Block, Op, Value
from lanewise.ir.evaluate import evaluate

_SLICE_LIMIT = 12  # operations and counters that an exit test may depend on

_Counters = dict[Value, tuple[Const, Value]]


class TripCount(NamedTuple):
    """The loop goes round `repeats` times, then leaves from `block`, unless it has left before."""

    block: Block
    repeats: int


def trip_count(loop: Loop, loops: Loops, graph: Graph, limit: int) -> TripCount | None:
    """None if no exit is known to be taken within `limit` repeats."""
    counters = _counters(loop, graph)
    for block, _ in loop.exits()[:4] if counters else ():
        if block.terminator.kind is not ops.COND_BR or loops.innermost[block] is not loop:
            continue
        if not all(graph.dominates(block, latch) for latch in loop.latches):
            continue
        staying = int(block.edges[0].block in loop)
        for condition in exit_conditions(block, loop):
            repeats = _simulate(condition, staying, counters, limit)
            if repeats is not None:
                return TripCount(block, repeats)
    return None


def exit_conditions(block: Block, loop: Loop) -> list[Value]:
    """The parts of a block's joined test. Any one of them is enough to leave the loop."""
    conditions = list(block.terminator.operands[:1])
    joiner = ops.AND if block.edges[0].block in loop else ops.OR
    while conditions and conditions[0].kind is joiner and len(conditions) < 4:
        conditions[:1] = conditions[0].operands
    return conditions


def _counters(loop: Loop, graph: Graph) -> _Counters:
    """The header's arguments that start as a constant, with that and their next value."""
    counters: _Counters = {}
    for i, arg in enumerate(loop.header.args):
        first = {edge.args[i] for source, edge in graph.incoming[loop.header] if source not in loop}
        later = {edge.args[i] for source, edge in graph.incoming[loop.header] if source in loop}
        if len(first) == len(later) == 1 and isinstance(start := first.pop(), Const):
            counters[arg] = start, later.pop()
    return counters


def _slice(condition: Value, counters: _Counters) -> list[Value] | None:
    """The counters and operations that the condition depends on, if there is nothing else."""
    needed: list[Value] = []
    pending = [condition]
    while pending:
        value = pending.pop()
        if value.kind is ops.CONST or value in needed:
            continue
        if len(needed) == _SLICE_LIMIT:
            return None
        needed.append(value)
        if value in counters:
            pending.append(counters[value][1])
        elif isinstance(value, Op) and not value.traits & ops.IMPURE:
            pending += value.operands
        else:
            return None
    return needed


def _simulate(condition: Value, staying: int, counters: _Counters, limit: int) -> int | None:
    needed = _slice(condition, counters)
    if needed is None:
        return None
    used = [value for value in needed if value in counters]
    known: dict[Value, Const | None] = {counter: counters[counter][0] for counter in used}
    for repeats in range(limit + 1):
        outcome = _value_of(condition, known)
        if outcome is None or outcome.value not in (0, 1):
            return None
        if outcome.value != staying:
            return repeats
        known = {counter: _value_of(counters[counter][1], known) for counter in used}
    return None


def _value_of(value: Value, known: dict[Value, Const | None]) -> Const | None:
    if isinstance(value, Const):
        return value
    if value not in known:
        assert isinstance(value, Op)
        operands = [found for operand in value.operands if (found := _value_of(operand, known))]
        is_known = len(operands) == len(value.operands)
        known[value] = evaluate(value.kind, value.type, operands, value.attrs) if is_known else None
    return known[value]
