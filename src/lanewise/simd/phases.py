"""Cuts a kernel at its barriers into phases, each of which runs for a whole group in turn.

A phase is the code that can be reached from the start, or from one barrier, without passing
another. Code that several barriers reach is copied. It ends in `LEAVE`, which names the next.

A value that outlives its phase is computed again if it follows cheaply from the ids. Otherwise
it is *kept*: once for the group if it is the same for all work-items, else in private memory.
"""

from __future__ import annotations

from lanewise.analysis.divergence import Divergence, Flow
from lanewise.diagnostics import Location
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.cfg import Graph, reverse_postorder
from lanewise.ir.constants import const
from lanewise.ir.core import Block, Op, Region, Value
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import (
    Replacements,
    clone_blocks,
    defining_blocks,
    prepending,
    replace_uses,
    uses,
)
from lanewise.ir.types import I1, I8, I64, VOID, FunctionType, IntType, Type
from lanewise.passes.dead_code import dead_code
from lanewise.passes.simplify_cfg import simplify_cfg
from lanewise.simd.machine_ops import BARRIER, LEAVE, READ, WRITE, Access, Inputs
from lanewise.simd.normalize import carry, live_into, normalize
from lanewise.simd.objects import Objects

END = -1  # the phase after the last
_MOST_RECOMPUTED = 16
# How many copies a kept value needs.
_PER_GROUP, _PER_VECTOR, _PER_LANE = range(3)


class Phase:
    def __init__(
        self, body: Region, barrier: Location | None = None, flow: Flow | None = None
    ) -> None:
        self.body = body
        self.barrier = barrier  # the one that it follows
        self.flow = flow or Flow(body)
        self.exits = [op for block in self.flow.order for op in block.ops if op.kind is LEAVE]
        self.keys: list[int] = []  # the kept value that each argument of the entry stands for
        self.may_split = False  # the work-items of a group may leave by different exits


def split_at_barriers(
    inputs: Inputs, objects: Objects, module: Module, dimension: int, width: int
) -> list[Phase]:
    body = inputs.function.body
    starts = _start_blocks(body)
    graph = Graph(body)
    _recompute(graph, inputs, starts)
    homes = {
        v: block for v, block in defining_blocks(graph.order).items() if v not in inputs.meaning
    }
    carried = carry(body, graph, homes, lambda *_: True, lambda _, block: block in starts)
    numbers = {value: number for number, value in enumerate(dict.fromkeys(carried.values()))}
    keys = {start: [numbers[carried[arg]] for arg in start.args] for start in starts}
    phase_of = {start: number for number, start in enumerate(starts, 1)}
    for block in graph.order:
        _mark_exit(block, phase_of, keys)
    phases = []
    for start in (body.blocks[0], *starts):
        phases.append(Phase(_extract(start, start in starts, module), starts.get(start)))
        phases[-1].keys = keys.get(start, [])
    copies = _count_copies(phases, inputs, dimension, width)
    keeper = _Keeper(inputs, objects, copies)
    for phase in phases:
        keeper.connect(phase)
    return phases


def _start_blocks(body: Region) -> dict[Block, Location | None]:
    """Begin a block after each barrier, and drop the barrier."""
    starts = {}
    for block in reverse_postorder(body):
        pending, block.ops = block.ops, []
        for op in pending:
            if op.kind is BARRIER:
                following = body.add_block()
                Builder(block, op.loc).br(following)
                starts[following], block = op.loc, following
            else:
                block.ops.append(op)
    return starts


def _recompute(graph: Graph, inputs: Inputs, starts: dict[Block, Location | None]) -> None:
    """Copy what follows cheaply from the ids to the blocks that need it after a barrier."""
    costs = dict.fromkeys(inputs.of_kind("local_id", "lane", "private"), 0)
    homes: dict[Value, Block] = {}
    users: dict[Value, dict[Block, None]] = {}
    for block in graph.order:
        for op in block.ops:
            for value in uses(op):
                if homes.get(value, block) is not block:
                    users.setdefault(value, {})[block] = None
            known = [costs[value] for value in op.operands if value in costs]
            is_cheap = isinstance(op.type, IntType) and op.kind.traits & ops.ELEMENTWISE
            if known and is_cheap and sum(known) < _MOST_RECOMPUTED:
                costs[op], homes[op] = sum(known) + 1, block
    wanted: dict[Block, list[Value]] = {}
    for value, blocks in users.items():
        if not starts.keys().isdisjoint(live_into(graph, homes[value], blocks)):
            for block in blocks:
                wanted.setdefault(block, []).append(value)
    for block, values in wanted.items():
        twins: Replacements = {}
        with prepending(block) as builder:
            for value in values:
                _copy_expression(value, builder, homes, twins)
            replace_uses(Region([block]), twins)


def _copy_expression(
    value: Value, builder: Builder, cheap: dict[Value, Block], twins: Replacements
) -> Value:
    if value in cheap and value not in twins:
        assert isinstance(value, Op)
        operands = [_copy_expression(v, builder, cheap, twins) for v in value.operands]
        builder.loc = value.loc
        twins[value] = builder.append(value.kind, value.type, operands, value.attrs)
    return twins.get(value, value)


def _mark_exit(block: Block, phase_of: dict[Block, int], keys: dict[Block, list[int]]) -> None:
    edge = block.edges[0] if block.edges else None
    if edge is None or edge.block in phase_of:
        builder = Builder(block, block.ops.pop().loc)
        attrs = {"phase": END, "keys": ()}
        if edge:
            attrs = {"phase": phase_of[edge.block], "keys": tuple(keys[edge.block])}
        builder.append(LEAVE, VOID, edge.args if edge else (), attrs)
        builder.ret()


def _extract(start: Block, has_kept: bool, module: Module) -> Region:
    """A copy of all that a block reaches. The kernel's inputs stay as they are."""
    values: Replacements = {}
    blocks = list(clone_blocks(reverse_postorder(Region([start])), values).values())
    function = Function("", FunctionType(tuple(arg.type for arg in start.args), ()))
    function.body.blocks = blocks
    simplify_cfg(function, module)
    dead_code(function, module)
    if not has_kept:
        replace_uses(function.body, dict(zip(function.params, start.args, strict=True)))
        function.entry.args = []
    normalize(function.body)
    return function.body


def _count_copies(
    phases: list[Phase], inputs: Inputs, dimension: int, width: int
) -> dict[int, int]:
    """For each kept value, whether it needs a copy for each group, vector or lane."""
    copies = {key: _PER_GROUP for phase in phases for key in phase.keys}
    levels = [(_PER_VECTOR, inputs.of_kind("local_id", "lane", "private"))]
    if width > 1:
        levels.insert(0, (_PER_LANE, inputs.along(dimension)))
    for level, ids in levels:
        pending = dict.fromkeys(phases)
        while pending:
            phase = next(iter(pending))
            del pending[phase]
            kept = zip(phase.body.blocks[0].args, phase.keys, strict=True)
            found = Divergence(phase.flow, [*ids, *[a for a, key in kept if copies[key] >= level]])
            phase.may_split = len(phase.exits) > 1 and any(
                found.waiting[block] or block in found.deferred
                for block in phase.flow.order
                if any(op.kind is LEAVE for op in block.ops)
            )
            for leave in phase.exits:
                for key, value in zip(leave.attrs["keys"], leave.operands, strict=True):
                    if value in found.varying and copies[key] < level:
                        copies[key] = level
                        pending |= {other: None for other in phases if key in other.keys}
    return copies


class _Keeper:
    """Turns a phase's arguments into reads, and its exits' operands into writes."""

    def __init__(self, inputs: Inputs, objects: Objects, copies: dict[int, int]) -> None:
        self.inputs = inputs
        self.objects = objects
        self.copies = copies
        self.areas: dict[int, Value] = {}

    def connect(self, phase: Phase) -> None:
        entry = phase.body.blocks[0]
        received = dict(zip(phase.keys, entry.args, strict=True))
        for block in phase.flow.order:
            if len(block.ops) > 1 and block.ops[-2].kind is LEAVE:
                self._save(block, received)
        used = phase.flow.used_values()
        entry.args = []
        with prepending(entry) as builder:
            restored = {
                a: self._restore(builder, key, a) for key, a in received.items() if a in used
            }
        replace_uses(phase.body, restored)

    def _save(self, block: Block, received: dict[int, Value]) -> None:
        *block.ops, leave, terminator = block.ops
        builder, once = Builder(block, leave.loc), {}
        for key, value in zip(leave.attrs["keys"], leave.operands, strict=True):
            if value is received.get(key):
                continue
            if self.copies[key] == _PER_GROUP:
                once[key] = value
            else:
                value = builder.cast(ops.ZEXT, value, I8) if value.type is I1 else value
                self._access(builder, key, value.type, value)
        leave.operands, leave.attrs = list(once.values()), {**leave.attrs, "keys": tuple(once)}
        block.ops += leave, terminator

    def _restore(self, builder: Builder, key: int, arg: Value) -> Value:
        if self.copies[key] == _PER_GROUP:
            return self.inputs.get("kept", key, arg.type)
        stored = self._access(builder, key, I8 if arg.type is I1 else arg.type)
        return builder.cast(ops.TRUNC, stored, arg.type)

    def _access(self, builder: Builder, key: int, type: Type, *value: Value) -> Value:
        size = self.objects.layout.size(type)
        if key not in self.areas:
            place = self.objects.reserve_private(size, self.objects.layout.alignment(type))
            self.areas[key] = self.inputs.get("private", place)
        offset: Value = const(I64, 0)
        if self.copies[key] == _PER_LANE:
            offset = builder.binary(ops.MUL, self.inputs.get("lane"), size)
        action = "write" if value else "read"
        access = Access(action, size, ((0, None),), checked=False, shared=False, private=True)
        operands = self.areas[key], offset, const(I64, 0), *value
        return builder.append(
            WRITE if value else READ, VOID if value else type, operands, {"access": access}
        )
