"""Bounds checks: one test for each vector of accesses."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.constants import const
from lanewise.ir.core import Op, Value
from lanewise.ir.types import I64
from lanewise.simd import abi
from lanewise.simd.code import RARELY
from lanewise.simd.faults import Faults
from lanewise.simd.indices import Index
from lanewise.simd.lanes import Lanes, Mask
from lanewise.simd.machine_ops import access_of, site_of


class Bounds:
    def __init__(self, lanes: Lanes, faults: Faults) -> None:
        self.lanes = lanes
        self.code = lanes.code
        self.pure = lanes.pure
        self.faults = faults
        self.passed: set[Value] = set()  # the tests that the current block has made

    def check_evenly_spaced(self, op: Op, step: int, mask: Mask) -> None:
        """The running lanes at both ends stand for all."""
        access, pure, lanes = access_of(op), self.pure, self.lanes
        if not access.checked:
            return
        first = lanes.lane(op.operands[1], mask.first)
        lowest = pure.binary(ops.ADD, first, min(access.deltas))
        reach: Value = const(I64, 0)
        if step:
            reach = pure.binary(ops.MUL, pure.binary(ops.SUB, mask.last, mask.first), abs(step))
            lowest = pure.binary(ops.SUB, lowest, reach) if step < 0 else lowest
        extent = lanes.scalar(op.operands[2])
        limit, index = self._limit(op, extent, reach), Index.of(first)
        if index and step >= 0 and reach.kind is ops.CONST and index.suits(access):
            lowest = pure.resize(index.numbers, I64, index.signed)
            limit = index.capacity(pure, access, limit)
        outside = pure.icmp("uge", lowest, limit)
        if outside not in self.passed:
            self.passed.add(outside)
            details = self.faults.details(site_of(op, "bounds", step), first, extent, mask.bits)
            self.code.leave_if(outside, self.faults.report, details)

    def check_scattered(self, op: Op, mask: Mask, index: Index | None) -> None:
        access, pure, lanes, code = access_of(op), self.pure, self.lanes, self.code
        if not access.checked:
            return
        _, offset, extent = op.operands[:3]
        varies = extent in lanes.varying
        extents = lanes.vector(extent) if varies else lanes.scalar(extent)
        limit = self._limit(op, extents, const(extents.type, 0))
        if index and not varies and index.suits(access):
            count = pure.resize(
                index.capacity(pure, access, limit), index.numbers.type.scalar, False
            )
            outside = pure.icmp("uge", index.numbers, lanes.splat(count))
        else:
            lowest = pure.binary(ops.ADD, lanes.vector(offset), min(access.deltas))
            outside = pure.icmp("uge", lowest, limit if varies else lanes.splat(limit))
        culprits = mask.where(code, outside)
        blame, onward = code.new_block(), code.new_block()
        code.cond_br(culprits.any, blame, onward).attrs = RARELY
        code.enter(blame)
        with pure.confined():
            lane = culprits.first
            if index:
                at = pure.resize(pure.extract(index.numbers, lane), I64, signed=index.signed)
                at = pure.binary(ops.ADD, pure.binary(ops.MUL, at, index.scale), index.addend)
            else:
                at = pure.extract(lanes.vector(offset), lane)
            own = pure.extract(extents, lane) if varies else extents
            code.br(
                self.faults.report,
                self.faults.details(site_of(op, "bounds"), at, own, culprits.bits),
            )
        code.enter(onward)

    def _limit(self, op: Op, extent: Value, reach: Value) -> Value:
        """One more than the greatest offset that the lowest byte may have."""
        access, pure = access_of(op), self.pure
        size = pure.binary(ops.AND, extent, abi.SIZE_MASK)
        # The launch refuses a read-only argument that is written through directly.
        if access.action != "read" and extent.kind is not ops.LOAD:
            size = pure.select(pure.icmp("slt", extent, 0), const(size.type, 0), size)
        return pure.binary(ops.USUB_SAT, size, pure.binary(ops.ADD, reach, access.span - 1))
