"""Chooses how many lanes a kernel gets, and along which dimension they run.

Costs are rough cycles for one register of lanes, and count a loop as several trips. They need
only rank the choices: contiguous accesses beat gathers, and a kernel that gathers everything is
best left scalar.
"""

from __future__ import annotations

from typing import NamedTuple

from lanewise.analysis.divergence import Divergence, Flow
from lanewise.analysis.strides import Strides
from lanewise.ir import ops
from lanewise.ir.core import Block, Op, Value
from lanewise.ir.layout import power_of_two_above
from lanewise.ir.types import FloatType, IntType
from lanewise.simd import abi
from lanewise.simd.machine_ops import ACCESSES, PROBE, READ, SERIAL, Inputs, access_of
from lanewise.simd.memory import is_dense
from lanewise.simd.private import interleavable
from lanewise.targets.processors import Processor

_TRIPS = 16
_DEEPEST = 4
_MOST_CODE = 600  # vector instructions, beyond which more lanes are not worth the time to compile
_MOST_REGISTERS = 4  # for one value
_DIVISIONS = ops.SDIV, ops.UDIV, ops.SREM, ops.UREM


class Plan(NamedTuple):
    width: int
    dimension: int
    cycles: float  # for one work-item
    reason: str = ""  # for a width of 1

    def __str__(self) -> str:
        if self.width == 1:
            return f"one work-item at a time, as {self.reason or 'there are no more to fill lanes'}"
        return f"{self.width} work-items at a time, along dimension {self.dimension}"


class Planner:
    def __init__(self, inputs: Inputs, flow: Flow, shape: abi.Shape, processor: Processor) -> None:
        self.inputs = inputs
        self.flow = flow
        self.shape = shape
        self.processor = processor
        self.interleaved = interleavable(inputs)
        self.own = set(inputs.of_kind("own"))
        self._found: dict[int, tuple[Divergence, Strides]] = {}

    def choose(self, sizes: tuple[int, ...], forced_width: int = 0) -> Plan:
        """`sizes` are the most lanes that each dimension can fill."""
        scalar = Plan(1, 0, self._cost(Divergence(self.flow, None), None, 1))
        if forced_width == 1:
            return scalar._replace(reason="the options ask")
        if reason := self._obstacle():
            return scalar._replace(reason=reason)
        dimensions = [d for d, size in enumerate(sizes) if size > 1] or [0]
        plans = [self._along(d, sizes[d], forced_width) for d in dimensions]
        # A later dimension must win clearly: rows usually run along the first.
        best = min(plans, key=lambda plan: plan.cycles * (1.2 if plan.dimension else 1))
        if best.width > 1 and (forced_width or best.cycles < scalar.cycles):
            return best
        return scalar._replace(reason="lanes would cost more than they save")

    def gathers_evenly(self, plan: Plan, read: Op, header: Block) -> bool:
        """Whether a read in a loop is a gather, and all lanes make the same number of trips."""
        divergence, strides = self._found[plan.dimension]
        is_uniform = self.flow.headers[header] not in divergence.divergent_loops
        return is_uniform and self._gathers(read, divergence, strides)

    def _obstacle(self) -> str:
        for block in self.flow.order:
            for op in block.ops:
                if op.kind is ops.CALL:
                    return "it calls a function that is too large to inline"
                waits = op.kind is SERIAL and block in self.flow.loops.innermost
                if waits and op.attrs.get("bin_op", "xchg") == "xchg":
                    return "work-items may wait for one another in a loop"
        return ""

    def _along(self, dimension: int, size: int, forced_width: int) -> Plan:
        ids = self.inputs.along(dimension)
        divergence = Divergence(self.flow, [*ids, *self.own])
        if not all(map(_widens, divergence.varying)):
            return Plan(1, 0, float("inf"))
        lanes = min(self.processor.lanes, power_of_two_above(size))
        strides = Strides(self.flow.order, divergence.varying, ids, lanes, self.shape.small_objects)
        self._found[dimension] = divergence, strides
        width = forced_width or self._width(divergence, strides, lanes, size)
        filled = size / (-(-size // lanes) * lanes)
        return Plan(width, dimension, self._cost(divergence, strides, lanes) / lanes / filled)

    def _width(self, divergence: Divergence, strides: Strides, lanes: int, size: int) -> int:
        """Several registers at once hide latency and share the scalar work, but take longer to
        compile, and a loop must still keep what it carries in registers."""
        varying, code = divergence.varying, 0.0
        for block in self.flow.order:
            for op in block.ops:
                if op in varying and op.kind in ACCESSES:
                    code += self._access_code(op, divergence, strides, lanes)
                elif op in varying and op not in strides.known:
                    code += _registers(op)
        carried = [
            sum(_registers(arg) for arg in loop.header.args if arg in varying)
            for loop in self.flow.loops.all
        ]
        room = min(_MOST_CODE / (code + 1), self.processor.registers / max([1, *carried]))
        width = lanes
        while width < abi.MAX_WIDTH and 2 * width <= lanes * min(room, _MOST_REGISTERS):
            if -size % (2 * width) * 8 > size:  # too many lanes would idle
                break
            width *= 2
        return width

    def _access_code(self, op: Op, divergence: Divergence, strides: Strides, lanes: int) -> float:
        """Roughly the instructions for one register of an access."""
        access, stride = access_of(op), strides.of(op.operands[1])
        if self._gathers(op, divergence, strides):
            is_one = len(access.parts) == 1 and access.size >= 4 and self.processor.predicated
            return 8 if is_one or op.kind is SERIAL else 3 * lanes
        even = 3 * self._access_cost(op, divergence, strides, lanes)
        return even + 8 * len(access.parts) if stride and stride.guesses else even

    def _cost(self, divergence: Divergence, strides: Strides | None, lanes: int) -> float:
        total = 1.0
        for block in self.flow.order:
            weight = 1.0
            for loop in list(self.flow.loops.around(block))[:_DEEPEST]:
                weight *= _TRIPS * (1.5 if loop in divergence.divergent_loops else 1)
            for op in block.ops:
                if strides is None or op not in divergence.varying:
                    total += weight * _scalar_cost(op)
                elif op.kind in ACCESSES:
                    total += weight * self._access_cost(op, divergence, strides, lanes)
                elif op.kind in _DIVISIONS and _registers(op) > 1:
                    total += weight * lanes * _scalar_cost(op)
                elif op not in strides.known:
                    total += weight * 2 * _registers(op) * _scalar_cost(op)
        return total

    def _gathers(self, op: Op, divergence: Divergence, strides: Strides) -> bool:
        base, offset = op.operands[:2]
        if base in self.interleaved:
            return offset in divergence.varying
        stride = None if base in divergence.varying else strides.of(offset)
        return stride is None or not is_dense(stride.step, access_of(op).size, strides.lanes)

    def _access_cost(self, op: Op, divergence: Divergence, strides: Strides, lanes: int) -> float:
        parts = len(access_of(op).parts)
        if op.kind is SERIAL:
            return lanes * _scalar_cost(op)
        if self._gathers(op, divergence, strides):
            return lanes * (1.5 if op.kind is READ else 2) * (parts + 1) / 2
        stride = strides.of(op.operands[1])
        spread = abs(stride.step) // access_of(op).size if stride else 1
        return 1 + parts + (spread * spread.bit_length() if spread > 1 else 0)


def _widens(value: Value) -> bool:
    is_number = isinstance(value.type, IntType | FloatType)
    return is_number or value.kind in ACCESSES or value.type.text == "void"


def _registers(value: Value) -> int:
    return 2 if value.type.text in ("i64", "f64") else 1


def _scalar_cost(op: Op) -> float:
    if op.kind in ACCESSES and op.kind is not PROBE:
        access = access_of(op)
        return 20 if op.kind is SERIAL and access.shared else 0.5 * len(access.parts) + 0.5
    if op.kind is ops.CALL:
        return 1000
    slow = op.kind in _DIVISIONS and op.operands[1].kind is not ops.CONST
    return 5 if slow or op.kind in (ops.FDIV, ops.SQRT) else 0.3
