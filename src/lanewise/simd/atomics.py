"""Widens atomic operations. Lanes take turns, in order, unless their updates can be combined.

One thread runs a whole work-group, so an atomic on local or private memory is a plain update.
"""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir import ops
from lanewise.ir.constants import const, zero
from lanewise.ir.core import Op, Value
from lanewise.ir.types import I1, I8, VOID, bits_of
from lanewise.simd.lanes import Lanes, Mask
from lanewise.simd.machine_ops import access_of
from lanewise.simd.moves import Moves


class Atomics:
    def __init__(self, lanes: Lanes, moves: Moves, used: set[Value]) -> None:
        self.lanes = lanes
        self.code = lanes.code
        self.moves = moves
        self.used = used

    def at_one_address(self, op: Op, pointer: Value, mask: Mask) -> Sequence[Value]:
        lanes = self.lanes
        if lanes.width == 1:
            return self._once(op, pointer, [lanes.scalar(value) for value in op.operands[3:]])
        if op.attrs.get("bin_op") in ops.INTEGER_UPDATES:
            seen = self._combined(op, pointer, mask)
            return [seen] if op in self.used else []
        return self.lane_by_lane(op, lanes.splat(pointer), mask)

    def lane_by_lane(self, op: Op, pointers: Value, mask: Mask) -> Sequence[Value]:
        lanes, code = self.lanes, self.code
        varying = [value for value in op.operands[3:] if value in lanes.varying]

        def body(lane: Value, pointer: Value, *elements: Value) -> list[Value]:
            own = dict(zip(varying, elements, strict=True))
            results = self._once(
                op, pointer, [own.get(v) or lanes.scalar(v) for v in op.operands[3:]]
            )
            if op not in self.used:
                return []
            return [code.cast(ops.ZEXT, r, I8) if r.type is I1 else r for r in results]

        results = self.moves.each(mask, [pointers, *map(lanes.vector, varying)], body)
        return [*results[:1], *[code.icmp("ne", flags, 0) for flags in results[1:]]]

    def _combined(self, op: Op, pointer: Value, mask: Mask) -> Value:
        """One update for all lanes. Each sees what it would have seen after those before it."""
        lanes, code, width = self.lanes, self.code, self.lanes.width
        update = ops.INTEGER_UPDATES[op.attrs["bin_op"]]
        combine = ops.ADD if update is ops.SUB else update
        totals = lanes.vector(op.operands[3])
        neutral = _neutral(combine, totals)
        if mask.value is not None:
            totals = code.select(mask.value, totals, neutral)

        def shifted(value: Value, distance: int) -> Value:
            return code.shuffle(neutral, value, range(width - distance, 2 * width - distance))

        for level in range(width.bit_length() - 1):
            totals = code.binary(combine, totals, shifted(totals, 1 << level))
        (old,) = self._once(op, pointer, [code.extract(totals, width - 1)])
        return code.binary(update, lanes.splat(old), shifted(totals, 1))

    def _once(self, op: Op, pointer: Value, values: Sequence[Value]) -> list[Value]:
        code, kind, access = self.code, op.attrs["inner"], access_of(op)
        update = ops.INTEGER_UPDATES.get(op.attrs.get("bin_op", ""))
        if update and not access.shared:
            old = code.load(op.type, pointer, 1)
            code.store(code.binary(update, old, values[0]), pointer, 1)
            return [old]
        changes_nothing = update and values[0] is _neutral(update, values[0])
        if changes_nothing and op.attrs["ordering"] == "monotonic":  # OpenCL 1's atomic load
            kind, values = ops.LOAD, []
        operands = [*values, pointer] if kind is ops.STORE else [pointer, *values]
        attrs = {**op.attrs, "alignment": access.size, "syncscope": "system"}
        done = code.append(kind, op.type, operands, attrs, ops.ATOMIC)
        if kind is ops.CMPXCHG:
            return [code.extract_value(done, 0), code.extract_value(done, 1)]
        return [] if op.type is VOID else [done]


def _neutral(kind: ops.OpKind, like: Value) -> Value:
    sign = 1 << bits_of(like.type) - 1
    numbers = {ops.AND: -1, ops.UMIN: -1, ops.SMIN: sign - 1, ops.SMAX: sign}
    return const(like.type, numbers[kind]) if kind in numbers else zero(like.type)
