"""Loads and stores of whole vectors, in the way that suits the processor.

Each method moves one *window*: for every lane, a few numbers of one type that lie close together.
A window lists each number's position, counted in elements from the first.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lanewise.ir import ops
from lanewise.ir.constants import TRUE, aggregate, const, undef, zero
from lanewise.ir.core import Value
from lanewise.ir.layout import power_of_two_above
from lanewise.ir.types import I1, I64, VOID, Type, VectorType, bits_of, vector
from lanewise.simd.code import POINTER
from lanewise.simd.lanes import Lanes, Mask
from lanewise.targets.processors import Processor

_UNALIGNED = {"alignment": 1}


class Moves:
    def __init__(self, lanes: Lanes, processor: Processor, trash: Value) -> None:
        self.lanes = lanes
        self.code = lanes.code
        self.pure = lanes.pure
        self.width = lanes.width
        self.processor = processor
        self.trash = trash

    # Lanes that are `pitch` elements apart. `start` is the first lane's address.

    def load_dense(
        self, type: Type, start: Value, pitch: int, window: Sequence[int], mask: Mask
    ) -> list[Value]:
        start, places, chunks = self._chunks(type, start, pitch, window)
        owners = {place: lane for row in places for lane, place in enumerate(row)}
        loaded = []
        for first in chunks:
            wanted = [owners.get(first + i) for i in range(self.width)]
            enabled = None if mask.value is None else self._enabled(mask, wanted)
            loaded.append(self._load(type, self.pure.step(type, start, first), enabled))
        # The last chunk is moved back so as to end with the last element.
        overlap = (len(chunks) - 1) * self.width - chunks[-1]
        whole = self._concatenate(loaded)
        edge = (len(chunks) - 1) * self.width
        return [self._pick(whole, [p + overlap * (p >= edge) for p in row]) for row in places]

    def store_dense(
        self, values: Sequence[Value], start: Value, pitch: int, window: Sequence[int], mask: Mask
    ) -> None:
        type, width = values[0].type.scalar, self.width
        start, places, chunks = self._chunks(type, start, pitch, window)
        sources = {
            p: i * width + lane for i, row in enumerate(places) for lane, p in enumerate(row)
        }
        whole = self._concatenate(values)
        for first in chunks:
            picked = [sources.get(first + i, -1) for i in range(width)]
            enabled = self._enabled(mask, [i % width if i >= 0 else None for i in picked])
            self._store(self._pick(whole, picked), self.pure.step(type, start, first), enabled)

    def _chunks(
        self, type: Type, start: Value, pitch: int, window: Sequence[int]
    ) -> tuple[Value, list[list[int]], list[int]]:
        """The lowest address, each number's place from there, and where each vector starts."""
        width = self.width
        lowest = min(0, pitch * (width - 1))
        places = [[lane * pitch + at - lowest for lane in range(width)] for at in window]
        count = abs(pitch) * (width - 1) + max(window) + 1
        chunks = [min(first, count - width) for first in range(0, count, width)]
        return self.pure.step(type, start, lowest), places, chunks

    def _enabled(self, mask: Mask, owners: Sequence[int | None]) -> Value | None:
        """The mask for elements that belong to these lanes, or to none."""
        if mask.value is not None:
            picked = [self.width if lane is None else lane for lane in owners]
            if picked == list(range(self.width)):
                return mask.value
            return self.pure.shuffle(mask.value, zero(mask.value.type), picked)
        if None not in owners:
            return None
        return aggregate(self.lanes.wide(I1), [const(I1, lane is not None) for lane in owners])

    def _load(self, type: Type, pointer: Value, enabled: Value | None) -> Value:
        code, wide = self.code, self.lanes.wide(type)
        if enabled is None:
            return code.load(wide, pointer, 1)
        if self._has_masked(type):
            return code.append(ops.MASKED_LOAD, wide, (pointer, enabled, undef(wide)), _UNALIGNED)
        mask = Mask(code, self.width, enabled)

        def one(lane: Value) -> list[Value]:
            return [code.load(type, code.gep(type, pointer, [lane]), 1)]

        return code.either(
            mask.all, lambda: [code.load(wide, pointer, 1)], lambda: self.each(mask, [], one)
        )[0]

    def _store(self, value: Value, pointer: Value, enabled: Value | None) -> None:
        code, type = self.code, value.type.scalar

        def whole() -> list[Value]:
            code.store(value, pointer, 1)
            return []

        def one(lane: Value, number: Value) -> list[Value]:
            code.store(number, code.gep(type, pointer, [lane]), 1)
            return []

        def partly() -> Sequence[Value]:
            if not self._has_masked(type):
                return self.each(Mask(code, self.width, enabled), [value], one)
            assert enabled is not None
            code.append(ops.MASKED_STORE, VOID, (value, pointer, enabled), _UNALIGNED)
            return []

        if enabled is None:
            whole()
        elif self.processor.predicated or enabled.kind is ops.CONST:
            partly()
        else:  # masked stores are slow there, and most vectors are full
            code.either(Mask(code, self.width, enabled).all, whole, partly)

    def _has_masked(self, type: Type) -> bool:
        return 0 < self.processor.masked_bytes * 8 <= bits_of(type)

    # Lanes with unrelated addresses

    def gather(self, type: Type, pointers: Value, window: Sequence[int], mask: Mask) -> list[Value]:
        code, count = self.code, max(window) + 1
        if len(window) > 1:
            row = vector(type, count)
            rows = [code.load(row, pointer, 1) for pointer in self._each_pointer(pointers, mask)]
            whole = self._concatenate(rows)
            return [self._pick(whole, range(at, at + count * self.width, count)) for at in window]
        pointers, enabled = self._for_hardware(type, pointers, mask)
        wide = self.lanes.wide(type)
        return [code.append(ops.GATHER, wide, (pointers, enabled, zero(wide)), _UNALIGNED)]

    def scatter(self, values: Sequence[Value], pointers: Value, mask: Mask) -> None:
        """The values are a window without gaps."""
        code, width = self.code, self.width
        if len(values) > 1:
            whole = self._concatenate(values)
            for lane, pointer in enumerate(self._each_pointer(pointers, mask)):
                code.store(self._pick(whole, range(lane, width * len(values), width)), pointer, 1)
        else:
            pointers, enabled = self._for_hardware(values[0].type, pointers, mask)
            code.append(ops.SCATTER, VOID, (values[0], pointers, enabled), _UNALIGNED)

    def _for_hardware(self, type: Type, pointers: Value, mask: Mask) -> tuple[Value, Value]:
        """Without a real instruction, a mask would cost a branch for each lane."""
        if mask.value is not None and self.processor.predicated and bits_of(type) >= 32:
            return pointers, mask.value
        return self._harmless(pointers, mask), self.lanes.splat(TRUE)

    def _harmless(self, pointers: Value, mask: Mask) -> Value:
        if mask.value is None:
            return pointers
        return self.code.select(mask.value, pointers, self.lanes.splat(self.trash))

    def _each_pointer(self, pointers: Value, mask: Mask) -> list[Value]:
        """Through memory: that is cheaper than extracting each from a register."""
        code, slot = self.code, self.code.scratch(pointers.type)
        code.store(self._harmless(pointers, mask), slot, 64)
        places = [self.pure.step(POINTER, slot, lane) for lane in range(self.width)]
        return [code.load(POINTER, place, 8, ops.VOLATILE) for place in places]

    # One lane at a time

    def each(
        self, mask: Mask, vectors: Sequence[Value], body: Callable[..., Sequence[Value]]
    ) -> list[Value]:
        """Run `body(lane, elements...)` for each running lane, and make vectors of its results."""
        code, bits = self.code, mask.bits
        slots = [code.scratch(value.type) for value in vectors]
        for value, slot in zip(vectors, slots, strict=True):
            code.store(value, slot, 64)
        loop, done = code.new_block(I64), code.new_block()
        code.cond_br(self.pure.icmp("ne", bits, 0), loop, done, [bits])
        code.enter(loop)
        lane = code.unary(ops.CTTZ, loop.args[0])
        types = [value.type.scalar for value in vectors]
        elements = [
            code.load(type, code.gep(type, slot, [lane]), 1)
            for type, slot in zip(types, slots, strict=True)
        ]
        outputs = []
        for result in body(lane, *elements):
            slot = code.scratch(self.lanes.wide(result.type))
            code.store(result, code.gep(result.type, slot, [lane]), 1)
            outputs.append((self.lanes.wide(result.type), slot))
        rest = code.binary(ops.AND, loop.args[0], code.binary(ops.SUB, loop.args[0], 1))
        code.cond_br(code.icmp("ne", rest, 0), loop, done, [rest])
        code.enter(done)
        return [code.load(type, slot, 64) for type, slot in outputs]

    # Shuffles

    def _concatenate(self, vectors: Sequence[Value]) -> Value:
        level = [
            *vectors,
            *[undef(vectors[0].type)] * (power_of_two_above(len(vectors)) - len(vectors)),
        ]
        while len(level) > 1:
            both = range(2 * _count(level[0]))
            level = [self.code.shuffle(a, b, both) for a, b in zip(level[::2], level[1::2], strict=True)]
        return level[0]

    def _pick(self, source: Value, indices: Sequence[int]) -> Value:
        if list(indices) == list(range(_count(source))):
            return source
        return self.code.shuffle(source, None, indices)


def _count(value: Value) -> int:
    assert isinstance(value.type, VectorType)
    return value.type.count
