"""Chooses how many lanes a kernel gets, and along which dimension they run.

Costs are rough cycles for one register of lanes, and count a loop as several trips. They need
only rank the choices: contiguous accesses beat gathers, and a kernel that gathers everything is
best left scalar.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from math import prod
from typing import NamedTuple

from lanewise.analysis.divergence import Divergence, Flow
from lanewise.analysis.loops import Loop
from lanewise.analysis.strides import Strides
from lanewise.ir import ops
from lanewise.ir.constants import int_value
from lanewise.ir.core import Op, Value
from lanewise.ir.layout import power_of_two_above
from lanewise.ir.types import VOID, FloatType, IntType
from lanewise.simd import abi
from lanewise.simd.counted_loops import counted_loops
from lanewise.simd.machine_ops import ACCESSES, PROBE, READ, SERIAL, Inputs, access_of
from lanewise.simd.memory import is_dense
from lanewise.simd.private import interleavable
from lanewise.targets.processors import Processor

_TRIPS = 16
_DEEPEST = 4
# Vector instructions, beyond which more lanes are not worth the time to compile them.
_MOST_CODE, _MOST_CODE_WITH_LOOPS = 600, 1000
_MOST_REGISTERS = 4  # for one value
_ATOMIC = 20
_LINEAR = ops.ADD, ops.SUB, ops.MUL, ops.SHL, ops.SEXT, ops.ZEXT, ops.TRUNC


class Plan(NamedTuple):
    width: int
    dimension: int
    cycles: float  # for one work-item
    reason: str = ""  # for a width of 1
    row_walks: frozenset[Op] = frozenset()  # accesses in which each lane has a row of its own
    is_contended: bool = False  # it does little but update shared memory atomically
    within_loops: bool = False  # LLVM is to vectorize each work-item's own loops

    def __str__(self) -> str:
        if self.width == 1:
            return f"one work-item at a time, as {self.reason}"
        return f"{self.width} work-items at a time, along dimension {self.dimension}"


def choose_plan(
    inputs: Inputs, flow: Flow, shape: abi.Shape, processor: Processor, forced_width: int
) -> Plan:
    scalar = Plan(1, 0, _total(flow, set(), _scalar_cost))
    if reason := "the options ask" if forced_width == 1 else _obstacle(inputs, flow):
        return scalar._replace(reason=reason)
    sizes = shape.lanes_available
    # A few work-items that each walk along memory are written for a CPU, and their loops are long.
    is_few = (
        prod(shape.global_size or sizes) < abi.MAX_WIDTH
        and shape.small_objects
        and not forced_width
    )
    if is_few and any(loop.has_independent_trips() for loop in counted_loops(flow)):
        return scalar._replace(reason="its loops are vectorized instead", within_loops=True)
    dimensions = [d for d, size in enumerate(sizes) if size > 1]
    if forced_width and not dimensions:
        dimensions = [0]
    plans = [_Candidate(inputs, flow, shape, processor, d).plan(forced_width) for d in dimensions]
    # A later dimension must win clearly: rows usually run along the first.
    best = min(plans, key=lambda plan: plan.cycles * (1.2 if plan.dimension else 1), default=scalar)
    if best.width == 1 or not (forced_width or best.cycles < scalar.cycles):
        reason = "lanes would cost more than they save"
        return scalar._replace(reason=reason, is_contended=best.is_contended)
    return best


def _obstacle(inputs: Inputs, flow: Flow) -> str:
    sizes = [inputs.meaning[variable].key[1] for variable in inputs.of_kind("own")]
    if max(sizes, default=0) * abi.MAX_WIDTH > abi.SMALL_OBJECT:
        return "a private array is too large to copy for each lane"
    used = flow.used_values()
    for block in flow.order:
        for op in block.ops:
            if op.kind is ops.CALL:
                return "it calls a function that is too large to inline"
            if block in flow.loops.innermost and op in used and _may_poll(op):
                return "work-items may wait for one another in a loop"
    return ""


def _total(flow: Flow, divergent: set[Loop], cost: Callable[[Op], float]) -> float:
    total = 1.0
    for block in flow.order:
        loops = islice(flow.loops.around(block), _DEEPEST)
        trips = prod(_TRIPS * (1.5 if loop in divergent else 1) for loop in loops)
        total += trips * sum(map(cost, block.ops))
    return total


class _Candidate:
    """The kernel with lanes along one dimension."""

    def __init__(
        self, inputs: Inputs, flow: Flow, shape: abi.Shape, processor: Processor, dimension: int
    ) -> None:
        self.flow = flow
        self.processor = processor
        self.dimension = dimension
        self.size = shape.lanes_available[dimension]
        self.lanes = min(processor.lanes, power_of_two_above(self.size))
        self.interleaved = interleavable(inputs)
        ids = inputs.along(dimension)
        self.divergence = Divergence(flow, [*ids, *inputs.of_kind("own")])
        self.varying = self.divergence.varying
        self.strides = Strides(flow.order, self.varying, ids, self.lanes, shape.small_objects)
        self.ids = ids

    def plan(self, forced_width: int) -> Plan:
        if not all(map(_widens, self.varying)):
            return Plan(1, 0, float("inf"))
        cycles = _total(self.flow, self.divergence.divergent_loops, self._cost)
        cycles *= -(-self.size // self.lanes) / self.size
        row_walks = self._row_walks()
        width = forced_width or self._width(row_walks)
        return Plan(width, self.dimension, cycles, "", row_walks, self._is_contended(cycles))

    def _row_walks(self) -> frozenset[Op]:
        """The gathers whose offsets follow from the ids alone, but not by a guess."""
        regular, found = set(self.ids), []
        for block in self.flow.order:
            for op in block.ops:
                if op not in self.varying:
                    continue
                if op.kind in ACCESSES:
                    is_far = op.operands[1] in regular and op.operands[0] not in self.varying
                    if is_far and self._gathers(op):
                        found.append(op)
                elif op.kind in _LINEAR and regular.issuperset(self.varying & {*op.operands}):
                    regular.add(op)
        return frozenset(found)

    def _is_contended(self, cycles: float) -> bool:
        always = [b for b in self.flow.order if len(self.divergence.waiting[b]) <= 1]
        updates = {op for b in always for op in b.ops if op.kind is SERIAL and self._gathers(op)}
        shared = _total(self.flow, set(), lambda op: op in updates and access_of(op).shared) - 1
        return shared * _ATOMIC > 0.7 * cycles

    def _width(self, row_walks: frozenset[Op]) -> int:
        """Several registers at once hide latency and share the scalar work, but take longer to
        compile, and what is live at once must still fit in registers."""
        loops, code, live, widest = self.flow.loops, 1.0, 1, abi.MAX_WIDTH
        for block in self.flow.order:
            for op in block.ops:
                if op in row_walks and block in loops.innermost:
                    return self.lanes  # more rows at once would evict one another from the cache
                if op in self.varying and op.kind in ACCESSES:
                    code += self._access_code(op)
                    widest = min(widest, self._widest(op, block in loops.innermost))
                    live = max(live, 2 * min(len(access_of(op).parts), self._pitch(op)))
                elif op in self.varying and op not in self.strides.known:
                    code += _registers(op)
        for loop in loops.all:
            live = max(live, sum(_registers(a) for a in loop.header.args if a in self.varying))
        most = _MOST_CODE_WITH_LOOPS if loops.all else _MOST_CODE
        room = min(most / code, self.processor.registers / live, _MOST_REGISTERS)
        width = self.lanes
        while 2 * width <= min(widest, self.lanes * room):
            if -self.size % (2 * width) * 8 > self.size:  # too many lanes would idle
                break
            width *= 2
        return width

    def _widest(self, op: Op, is_in_loop: bool) -> int:
        """The most lanes that an access gains from."""
        if self._gathers(op) and op.kind is SERIAL:
            return self.lanes
        if self._gathers(op):
            return self.lanes * (1 + is_in_loop) if access_of(op).parts[1:] else abi.MAX_WIDTH
        guesses = stride.guesses if (stride := self.strides.of(op.operands[1])) else ()
        return min(
            [abi.MAX_WIDTH, *[self.strides.most_lanes.get(g, abi.MAX_WIDTH) for g in guesses]]
        )

    def _access_code(self, op: Op) -> float:
        """Roughly the instructions for one register of an access."""
        access, stride = access_of(op), self.strides.of(op.operands[1])
        if op.kind is SERIAL:
            return 20
        if self._gathers(op):
            is_one = len(access.parts) == 1 and access.size >= 4 and self.processor.predicated
            return 8 if is_one else 3 * self.lanes * -(-len(access.parts) // 4)
        even = 3 * self._cost(op)
        return even + 8 * len(access.parts) if stride and stride.guesses else even

    def _cost(self, op: Op) -> float:
        if op not in self.varying:
            return _scalar_cost(op)
        if op.kind is SERIAL or (op.kind in ops.DIVISIONS and _registers(op) > 1):
            return self.lanes * _scalar_cost(op)
        if op.kind not in ACCESSES:
            return 0 if op in self.strides.known else 2 * _registers(op) * _scalar_cost(op)
        parts = len(access_of(op).parts)
        if self._gathers(op) and op.kind is SERIAL:
            return self.lanes
        if self._gathers(op):
            return self.lanes * (1.5 if op.kind is READ else 2) * (parts + 1) / 2
        pitch = self._pitch(op)
        return 1 + parts + (pitch * pitch.bit_length() if pitch > 1 else 0)

    def _pitch(self, op: Op) -> int:
        stride = self.strides.of(op.operands[1])
        return abs(stride.step) // access_of(op).size if stride else 1

    def _gathers(self, op: Op) -> bool:
        base, offset = op.operands[:2]
        if base in self.interleaved:
            return offset in self.varying
        stride = None if base in self.varying else self.strides.of(offset)
        return stride is None or not is_dense(stride.step, access_of(op), self.lanes)


def _may_poll(op: Op) -> bool:
    """Whether an operation is of a kind that spin locks wait with."""
    if op.kind is READ:
        return bool(op.flags & ops.VOLATILE) and access_of(op).shared
    if op.kind is not SERIAL:
        return False
    return op.attrs.get("bin_op") not in ("add", "sub") or int_value(op.operands[3]) == 0


def _widens(value: Value) -> bool:
    is_number = isinstance(value.type, IntType | FloatType)
    return is_number or value.kind in ACCESSES or value.type is VOID


def _registers(value: Value) -> int:
    return 2 if value.type.text in ("i64", "f64") else 1


def _scalar_cost(op: Op) -> float:
    if op.kind in ACCESSES and op.kind is not PROBE:
        access = access_of(op)
        return _ATOMIC if op.kind is SERIAL and access.shared else 0.5 * len(access.parts) + 0.5
    if op.kind is ops.CALL:
        return 1000
    slow = op.kind in ops.DIVISIONS and op.operands[1].kind is not ops.CONST
    return 5 if slow or op.kind in (ops.FDIV, ops.SQRT) else 0.3
