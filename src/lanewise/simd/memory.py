"""Widens accesses: scalar if uniform, contiguous if the lanes are close, else gathered."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lanewise.ir import ops
from lanewise.ir.constants import const
from lanewise.ir.core import Op, Value
from lanewise.ir.types import I8, I32, I64, VOID, ArrayType, StructType, Type
from lanewise.simd.atomics import Atomics
from lanewise.simd.bounds import Bounds
from lanewise.simd.indices import Index
from lanewise.simd.lanes import Lanes, Mask
from lanewise.simd.machine_ops import PROBE, READ, SERIAL, Access, access_of
from lanewise.simd.moves import Moves

_MOST_PITCH = 8
_ROW_BYTES = 16  # the most that one lane of a gather moves at once


def is_dense(step: int, access: Access, width: int) -> bool:
    """Whether lanes that far apart are worth loading together with what lies between."""
    most = min(width, max(_MOST_PITCH, min(2 * len(access.parts), 2 * _MOST_PITCH)))
    return step % access.size == 0 and abs(step) <= access.size * most


class Memory:
    """Each method gives a value for each part that is read."""

    def __init__(
        self, lanes: Lanes, bounds: Bounds, moves: Moves, small_objects: bool, used: set[Value]
    ) -> None:
        self.lanes = lanes
        self.code = lanes.code
        self.pure = lanes.pure
        self.bounds = bounds
        self.moves = moves
        self.atomics = Atomics(lanes, moves, used)
        self.small_objects = small_objects

    def access(self, op: Op, mask: Mask) -> Sequence[Value]:
        lanes = self.lanes
        base, offset, extent = op.operands[:3]
        is_one_object = base not in lanes.varying and extent not in lanes.varying
        stride = lanes.strides.of(offset) if is_one_object else None
        if stride is not None and abs(stride.step) * lanes.width >= 1 << 31:
            stride = None  # the offsets may wrap round within one vector
        if stride is not None and not stride.guesses:
            return self._evenly_spaced(op, stride.step, mask)
        if (
            stride is None
            or op.kind is PROBE
            or not is_dense(stride.step, access_of(op), lanes.width)
        ):
            return self._scattered(op, mask)
        step, passed = stride.step, set(self.bounds.passed)
        results = self.code.either(
            lanes.as_guessed(stride.guesses),
            lambda: self._evenly_spaced(op, step, mask),
            lambda: self._scattered(op, mask),
        )
        self.bounds.passed = passed
        return results

    def _evenly_spaced(self, op: Op, step: int, mask: Mask) -> Sequence[Value]:
        lanes, pure, access = self.lanes, self.pure, access_of(op)
        self.bounds.check_evenly_spaced(op, step, mask)
        if op.kind is PROBE:
            return []
        # An offset that is not exact is right for the lanes that run, and maybe for no other.
        base, offset = op.operands[:2]
        stride = lanes.strides.of(offset)
        anchor = const(I64, 0) if stride and stride.exact else mask.first
        start = pure.binary(ops.SUB, lanes.lane(offset, anchor), pure.binary(ops.MUL, anchor, step))
        pointer = pure.step(I8, pure.pointer(lanes.scalar(base)), start)
        if step == 0:
            return self._uniform(op, pointer, mask)
        if op.kind is SERIAL or not is_dense(step, access, lanes.width):
            steps = lanes.steps(I32 if abs(step) < 1 << 24 else I64, step)
            return self._at(
                op, lambda delta: pure.step(I8, pure.step(I8, pointer, delta), steps), mask
            )
        if access.private and step == access.size:
            return self._whole_vectors(op, pointer, mask)
        pitch, results = step // access.size, dict[int, Value]()
        for members, window in _windows(op, abs(step)):
            first = pure.step(I8, pointer, access.deltas[members[0]])
            if op.kind is READ:
                type = _types(op)[members[0]]
                loaded = self.moves.load_dense(type, first, pitch, window, mask)
                results.update(zip(members, loaded, strict=True))
            else:
                self.moves.store_dense(self._stored(op, members), first, pitch, window, mask)
        return self._in_order(op, results)

    def _whole_vectors(self, op: Op, pointer: Value, mask: Mask) -> Sequence[Value]:
        """A masked store would stall the next load of what it wrote; blending does not."""
        lanes, code, results = self.lanes, self.code, []
        for index, delta in enumerate(access_of(op).deltas):
            place = self.pure.step(I8, pointer, delta)
            if op.kind is READ:
                results.append(code.load(lanes.wide(_types(op)[index]), place, 1))
                continue
            value = lanes.vector(op.operands[3 + index])
            if mask.value is not None:
                value = code.select(mask.value, value, code.load(value.type, place, 1))
            code.store(value, place, 1)
        return results

    def _uniform(self, op: Op, pointer: Value, mask: Mask) -> Sequence[Value]:
        lanes, code = self.lanes, self.code
        if op.kind is SERIAL:
            return self.atomics.at_one_address(op, pointer, mask)
        flags, results = op.flags & ops.VOLATILE, []
        for index, delta in enumerate(access_of(op).deltas):
            place = self.pure.step(I8, pointer, delta)
            if op.kind is READ:
                loaded = code.load(_types(op)[index], place, 1, flags)
                results.append(lanes.splat(loaded) if op in lanes.varying else loaded)
            elif (value := op.operands[3 + index]) in lanes.varying:
                code.store(code.extract(lanes.vector(value), mask.last), place, 1, flags)
            else:
                code.store(lanes.scalar(value), place, 1, flags)
        return results

    def _scattered(self, op: Op, mask: Mask) -> Sequence[Value]:
        lanes, pure = self.lanes, self.pure
        base, offset = op.operands[:2]
        is_narrow = self.small_objects and base not in lanes.varying
        index = self._index(offset) if is_narrow else None
        self.bounds.check_scattered(op, mask, index)
        if op.kind is PROBE:
            return []
        start = pure.pointer(lanes.vector(base) if base in lanes.varying else lanes.scalar(base))
        element: Type = I8
        if index and index.scale in (1, 2, 4, 8):
            element, numbers = ArrayType(I8, index.scale), index.numbers
        elif index:
            numbers = pure.binary(ops.MUL, index.numbers, index.scale)
        else:
            numbers = lanes.vector(offset)
            numbers = pure.resize(numbers, lanes.wide(I32), True) if is_narrow else numbers
        addend = index.addend if index else 0
        return self._at(
            op,
            lambda delta: pure.step(element, pure.step(I8, start, addend + delta), numbers),
            mask,
        )

    def _index(self, offset: Value) -> Index | None:
        """The offsets' index as a vector of 32-bit numbers, if it has one."""
        index = Index.of(offset)
        if index is None:
            return None
        numbers = self.lanes.vector(index.numbers)
        return index._replace(numbers=self.pure.resize(numbers, self.lanes.wide(I32), index.signed))

    def _at(self, op: Op, pointers: Callable[[int], Value], mask: Mask) -> Sequence[Value]:
        """`pointers` gives the addresses that are so many bytes past each lane's offset."""
        if op.kind is SERIAL:
            return self.atomics.lane_by_lane(op, pointers(0), mask)
        results: dict[int, Value] = {}
        for members, window in _windows(
            op, max(_ROW_BYTES, 4 * access_of(op).size), gaps=op.kind is READ
        ):
            first = pointers(access_of(op).deltas[members[0]])
            if op.kind is READ:
                loaded = self.moves.gather(_types(op)[members[0]], first, window, mask)
                results.update(zip(members, loaded, strict=True))
            else:
                self.moves.scatter(self._stored(op, members), first, mask)
        return self._in_order(op, results)

    def _stored(self, op: Op, members: Sequence[int]) -> list[Value]:
        vectors = [self.lanes.vector(op.operands[3 + index]) for index in members]
        return [self.code.cast(ops.BITCAST, value, vectors[0].type) for value in vectors]

    def _in_order(self, op: Op, results: dict[int, Value]) -> list[Value]:
        types = _types(op)
        wide = self.lanes.wide
        return [self.code.cast(ops.BITCAST, results[i], wide(types[i])) for i in sorted(results)]


def _types(op: Op) -> Sequence[Type]:
    """The type of each part that an access reads."""
    if op.type is VOID:
        return ()
    return (
        op.type.fields
        if isinstance(op.type, StructType) and access_of(op).parts[1:]
        else (op.type,)
    )


def _windows(op: Op, span: int, gaps: bool = True) -> list[tuple[list[int], list[int]]]:
    """The parts in runs of at most `span` bytes: their numbers, and their places in the run."""
    access = access_of(op)
    deltas, runs = access.deltas, list[tuple[list[int], list[int]]]()
    for index in sorted(range(len(deltas)), key=deltas.__getitem__):
        place = (deltas[index] - deltas[runs[-1][0][0]]) // access.size if runs else span
        if (place + 1) * access.size > span or (not gaps and place != len(runs[-1][1])):
            runs.append(([], []))
            place = 0
        runs[-1][0].append(index)
        runs[-1][1].append(place)
    return runs
