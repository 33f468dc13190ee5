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
from lanewise.ir.types import I1, I32, I64, VOID, IntType, Type, bits_of, vector
from lanewise.simd.code import POINTER
from lanewise.simd.lanes import Lanes, Mask
from lanewise.simd.shuffles import Shuffles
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
        self.shuffles = Shuffles(lanes.code)

    # Lanes that are `pitch` elements apart. `start` is the first lane's address.

    def load_dense(
        self, type: Type, start: Value, pitch: int, window: Sequence[int], mask: Mask
    ) -> list[Value]:
        width, chunks = self.width, []
        for first, owners in self._chunks(pitch, window):
            # The last chunk moves back, so as not to read beyond the last element.
            excess = width - len(owners)
            enabled = None if mask.value is None else self._enabled(mask, [None] * excess + owners)
            chunk = self._load(type, self.pure.step(type, start, first - excess), enabled)
            chunks.append(self.shuffles.pick([chunk], [*range(excess, width), *[-1] * excess]))
        columns = self.shuffles.deal(chunks, abs(pitch), window)
        return [self.shuffles.reverse(column) if pitch < 0 else column for column in columns]

    def store_dense(
        self, values: Sequence[Value], start: Value, pitch: int, window: Sequence[int], mask: Mask
    ) -> None:
        type = values[0].type.scalar
        filled: list[Value] = [undef(values[0].type)] * abs(pitch)
        for place, value in zip(window, values, strict=True):
            filled[place] = self.shuffles.reverse(value) if pitch < 0 else value
        chunks = self.shuffles.interleave(filled)
        for chunk, (first, owners) in zip(chunks, self._chunks(pitch, window), strict=True):
            enabled = self._enabled(mask, owners + [None] * (self.width - len(owners)))
            self._store(chunk, self.pure.step(type, start, first), enabled)

    def _chunks(self, pitch: int, window: Sequence[int]) -> list[tuple[int, list[int | None]]]:
        """Where each vector of elements starts, and the lane that each element belongs to."""
        width, lanes = self.width, range(self.width)[:: 1 if pitch > 0 else -1]
        owners = [lane if at in window else None for lane in lanes for at in range(abs(pitch))]
        del owners[len(owners) - abs(pitch) + max(window) + 1 :]
        lowest = min(0, pitch * (width - 1))
        return [(lowest + i * width, owners[i * width :][:width]) for i in range(abs(pitch))]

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

    # Lanes with unrelated addresses. Code that seldom runs is made short rather than fast.

    def gather(self, type: Type, pointers: Value, window: Sequence[int], mask: Mask) -> list[Value]:
        code, count = self.code, max(window) + 1
        if count > 1 and count * bits_of(type) == 32:  # one word holds them all
            (words,) = self.gather(I32, pointers, [0], mask)
            narrow = self.lanes.wide(IntType(bits_of(type)))
            parts = [code.binary(ops.LSHR, words, at * bits_of(type)) for at in window]
            parts = [code.cast(ops.TRUNC, part, narrow) for part in parts]
            return [code.cast(ops.BITCAST, part, self.lanes.wide(type)) for part in parts]
        if self.pure.is_confined and not self._has_gather(type):

            def one(lane: Value, pointer: Value) -> list[Value]:
                return [code.load(type, code.gep(type, pointer, [at]), 1) for at in window]

            return self.each(mask, [pointers], one)
        if self.pure.is_confined and len(window) > 1:
            places = [self.pure.step(type, pointers, at) for at in window]
            return [self.gather(type, place, [0], mask)[0] for place in places]
        if len(window) > 1:
            row, pitch = vector(type, count), power_of_two_above(count)
            rows: list[Value] = [
                code.load(row, pointer, 1) for pointer in self._each_pointer(pointers, mask)
            ]
            rows = [
                self.shuffles.pick([row], [*range(count), *[-1] * (pitch - count)]) for row in rows
            ]
            return self.shuffles.deal(self.shuffles.regroup(rows, self.width), pitch, window)
        pointers, enabled = self._for_hardware(type, pointers, mask)
        wide = self.lanes.wide(type)
        return [code.append(ops.GATHER, wide, (pointers, enabled, zero(wide)), _UNALIGNED)]

    def scatter(self, values: Sequence[Value], pointers: Value, mask: Mask) -> None:
        """The values are a window without gaps."""
        code = self.code
        if self.pure.is_confined and not self._has_gather(values[0].type):

            def one(lane: Value, pointer: Value, *numbers: Value) -> list[Value]:
                for at, number in enumerate(numbers):
                    code.store(number, code.gep(number.type, pointer, [at]), 1)
                return []

            self.each(mask, [pointers, *values], one)
        elif self.pure.is_confined and len(values) > 1:
            for at, value in enumerate(values):
                self.scatter([value], self.pure.step(value.type.scalar, pointers, at), mask)
        elif len(values) > 1:
            pitch = power_of_two_above(len(values))
            padding = [undef(values[0].type)] * (pitch - len(values))
            chunks = self.shuffles.interleave([*values, *padding])
            for lane, pointer in enumerate(self._each_pointer(pointers, mask)):
                places = range(lane * pitch, lane * pitch + len(values))
                code.store(self.shuffles.pick(chunks, places), pointer, 1)
        else:
            pointers, enabled = self._for_hardware(values[0].type, pointers, mask)
            code.append(ops.SCATTER, VOID, (values[0], pointers, enabled), _UNALIGNED)

    def _for_hardware(self, type: Type, pointers: Value, mask: Mask) -> tuple[Value, Value]:
        """Without a real instruction, a mask would cost a branch for each lane."""
        if mask.value is not None and self._has_gather(type):
            return pointers, mask.value
        return self._harmless(pointers, mask), self.lanes.splat(TRUE)

    def _has_gather(self, type: Type) -> bool:
        return self.processor.predicated and bits_of(type) >= 32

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
