"""Improves innermost loops that count up by one to a fixed bound and walk through memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Set

from lanewise.analysis.divergence import Flow
from lanewise.analysis.linear import LinearForms
from lanewise.analysis.loops import Loop
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import const, int_value
from lanewise.ir.core import Op, Region, Value
from lanewise.ir.rewrite import Replacements, defining_blocks
from lanewise.ir.types import I64, VOID
from lanewise.simd import abi
from lanewise.simd.indices import Index
from lanewise.simd.machine_ops import RAISE, READ, WRITE, Inputs, access_of, site_of

_UNROLL = 4
_MOST_STEPS = 32
_MOST_UNROLLED = 40  # operations in the body
_TOTALS = {*ops.INTEGER_UPDATES.values()} - {ops.SUB}
_MIRRORED = {"sgt": "slt", "ugt": "ult"}

Test = tuple[str, Value, Value]


class CountedLoop:
    """The header leaves unless `tested < bound`, and nothing else leaves. `tested` is the counter,
    or its sum with a value from outside."""

    def __init__(self, loop: Loop, flow: Flow, counter: Value, test: Test) -> None:
        self.loop = loop
        self.flow = flow
        self.counter = counter
        self.predicate, self.tested, self.bound = test
        self.preheader = flow.parent[loop.header]
        self.inside = defining_blocks(loop.blocks)
        self.walks = dict(self._walks())

    def _walks(self) -> Iterator[tuple[Op, int]]:
        """The accesses that every trip makes, and how many bytes each moves a trip."""
        forms, latch = LinearForms(32), self.loop.latches[0]
        for block in list(self.loop.blocks)[1:]:
            for op in block.ops if self.flow.graph.dominates(block, latch) else ():
                if op.kind not in (READ, WRITE):
                    continue
                base, offset, extent = op.operands[:3]
                if base in self.inside or extent in self.inside:
                    continue
                terms = dict(forms.of(offset).terms)
                step = terms.pop(self.counter, 0)
                is_linear = 0 < step < 1 << 20 and self.inside.keys().isdisjoint(terms)
                if is_linear and self._follows_from_counter(offset):
                    yield op, step

    def _follows_from_counter(self, value: Value) -> bool:
        """By a few steps of arithmetic, with nothing else that changes in the loop."""
        pending = [value]
        for _ in range(_MOST_STEPS):
            if not pending:
                return True
            value = pending.pop()
            if value in self.inside and value is not self.counter:
                if not value.kind.traits & ops.ELEMENTWISE:
                    return False
                pending += value.operands
        return False

    @property
    def is_straight(self) -> bool:
        return all(len(block.edges) == 1 for block in list(self.loop.blocks)[1:])

    def has_independent_trips(self) -> bool:
        """Whether it only walks element by element, and carries nothing but totals of integers."""
        body = [op for block in self.loop.blocks for op in block.ops[:-1]]
        if not self.is_straight or not self.walks:
            return False
        if any(self.walks.get(op) != _reach(op) for op in body if op.traits & ops.IMPURE):
            return False
        used = Counter(value for op in body for value in op.operands)
        carried = zip(self.loop.header.args, self.loop.latches[0].edges[0].args, strict=True)
        return all(
            following.kind in _TOTALS and arg in following.operands and used[arg] == 1
            for arg, following in carried
            if arg is not self.counter
        )

    def check_ahead(self, writable: list[Value]) -> None:
        """Check each walk's whole way before the loop starts, for one lane. `writable` has the
        extents that are known not to be read-only."""
        entry = self.preheader.ops.pop()
        before, signed = Builder(self.preheader), self.predicate == "slt"
        position = self.loop.header.args.index(self.counter)
        first_values: Replacements = {self.counter: entry.edges[0].args[position]}
        start = self._recomputed(self.tested, before, first_values)
        ends = [before.resize(value, I64, signed) for value in (start, self.bound)]
        trips = before.binary(ops.UMIN, before.binary(ops.SUB, ends[1], ends[0]), 1 << 32)
        runs = before.icmp(self.predicate, start, self.bound)
        for op, step in self.walks.items():
            access, (base, offset, extent, *values) = access_of(op), op.operands
            if not access.checked or (op.kind is WRITE and extent not in writable):
                continue
            first = self._recomputed(offset, before, first_values)
            size = before.binary(ops.AND, extent, abi.SIZE_MASK)
            limit, index = before.binary(ops.USUB_SAT, size, access.span - 1), Index.of(offset)
            if index and index[:2] == (self.tested, signed) and index.suits(access):
                # The counter is the index, so its bounds are the ends of the way.
                beyond = before.icmp("sgt", ends[1], index.capacity(before, access, limit))
                outside = before.binary(ops.OR, before.icmp("slt", ends[0], 0), beyond)
            else:
                reach = before.binary(ops.MUL, before.binary(ops.SUB, trips, 1), step)
                lowest = before.binary(ops.ADD, first, min(access.deltas))
                outside = before.icmp("uge", lowest, before.binary(ops.USUB_SAT, limit, reach))
            operands = before.binary(ops.AND, runs, outside), first, extent
            before.append(RAISE, VOID, operands, {"site": site_of(op, "walk", step)})
            # The access must go exactly where the check looked, even if the source's index wraps.
            cursor = self.loop.header.add_arg(I64)
            entry.edges[0].args.append(first)
            latch = self.loop.latches[0]
            latch.ops.insert(-1, Op(ops.ADD, I64, (cursor, const(I64, step))))
            latch.edges[0].args.append(latch.ops[-2])
            op.operands = [base, cursor, extent, *values]
            op.attrs = {**op.attrs, "access": access._replace(checked=False)}
        self.preheader.ops.append(entry)

    def _recomputed(self, value: Value, before: Builder, known: Replacements) -> Value:
        """A value of the loop, outside it and for a known counter."""
        if value not in known and isinstance(value, Op) and value in self.inside:
            operands = [self._recomputed(operand, before, known) for operand in value.operands]
            known[value] = before.op(value.kind, value.type, operands, value.attrs)
        return known.get(value, value)

    def unroll(self, region: Region) -> None:
        """Put a loop that makes several trips at once before this one, which makes the rest."""
        header = self.loop.header
        types = [arg.type for arg in header.args]
        test, body, rest = region.add_block(types), region.add_block(), region.add_block(types)
        self.preheader.edges[0].block = test
        Builder(rest).br(header, rest.args)
        builder = Builder(test, header.terminator.loc)
        arguments = dict(zip(header.args, test.args, strict=True))
        tested = self._recomputed(self.tested, builder, arguments)
        has_room = builder.icmp("uge", builder.binary(ops.SUB, self.bound, tested), _UNROLL)
        goes_on = builder.binary(
            ops.AND, builder.icmp(self.predicate, tested, self.bound), has_room
        )
        builder.cond_br(goes_on, body, rest, false_args=test.args)
        passed, builder.block = list(test.args), body
        for _ in range(_UNROLL):
            values: Replacements = {}
            for block in self.loop.blocks:
                values.update(zip(block.args, passed, strict=True))
                for op in block.ops[:-1]:
                    operands = [values.get(value, value) for value in op.operands]
                    builder.loc = op.loc
                    values[op] = builder.append(op.kind, op.type, operands, op.attrs, op.flags)
                passed = [values.get(value, value) for value in block.edges[0].args]
        builder.br(test, passed).attrs = self.loop.latches[0].terminator.attrs


def _reach(op: Op) -> int:
    """The bytes of an access's parts, or 0 for another operation."""
    return access_of(op).size * len(access_of(op).parts) if op.kind in (READ, WRITE) else 0


def counted_loops(flow: Flow) -> Iterator[CountedLoop]:
    for loop in flow.loops.all:
        header, back = loop.header, loop.latches[0].edges[0]
        exits = [edge for _, edge in loop.exits()]
        if loop.children or header.terminator.kind is not ops.COND_BR or exits != [header.edges[1]]:
            continue
        test = header.terminator.operands[0]
        if not isinstance(test, Op) or test.kind is not ops.ICMP:
            continue
        predicate, (tested, bound) = test.attrs["predicate"], test.operands
        if predicate in _MIRRORED:
            predicate, tested, bound = _MIRRORED[predicate], bound, tested
        inside = defining_blocks(loop.blocks)
        moving = [
            v for v in (tested.operands if tested.kind is ops.ADD else [tested]) if v in inside
        ]
        if predicate not in _MIRRORED.values() or bound in inside or len(moving) != 1:
            continue
        following = dict(zip(header.args, back.args, strict=True)).get(moving[0], test)
        is_counter = following.kind is ops.ADD and following.operands[0] is moving[0]
        if is_counter and int_value(following.operands[1]) == 1:
            yield CountedLoop(loop, flow, moving[0], (predicate, tested, bound))


def improve_counted_loops(inputs: Inputs, flow: Flow, width: int, row_walks: Set[Op]) -> bool:
    """For small objects only. Says whether it added loops."""
    changed = False
    for found in list(counted_loops(flow)):
        blocks = found.loop.blocks
        others = [op for b in blocks for op in b.ops[:-1] if op.kind not in (READ, WRITE)]
        if not found.walks or any(op.traits & ops.IMPURE for op in others):
            continue
        # It ends when its object does, so it need not watch for Ctrl-C.
        found.loop.latches[0].terminator.attrs = {"ends_soon": True}
        if width == 1:
            found.check_ahead(inputs.of_kind("launch"))
            continue
        # Where each lane walks along its own row, a few elements at once cost no more than one.
        walks_rows = any(
            op.kind is READ and step == access_of(op).size and op in row_walks
            for op, step in found.walks.items()
        )
        only_reads = not any(value.kind is WRITE for value in found.inside)
        if walks_rows and only_reads and found.is_straight and len(found.inside) <= _MOST_UNROLLED:
            found.unroll(inputs.function.body)
            changed = True
    return changed
