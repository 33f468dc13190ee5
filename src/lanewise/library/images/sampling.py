"""From coordinates to texels: the addressing and filter modes of OpenCL's image sampling.

Whatever the mode and the coordinate, NaN included, an index ends up inside the image.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import NamedTuple

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import FALSE, TRUE, const, zero
from lanewise.ir.core import Value
from lanewise.ir.types import F32, I32
from lanewise.library.images.texels import Texels
from lanewise.library.lowering.conversions import convert
from lanewise.targets.ctype import FLOAT, INT
from lanewise.targets.image_formats import ADDRESSING, ADDRESSING_MASK, FILTERS, NORMALIZED_COORDS


class Tap(NamedTuple):
    """A place on one axis."""

    position: Value  # within the image
    is_border: Value


def flat_index(builder: Builder, indices: Sequence[Value], sizes: Sequence[Value]) -> Value:
    """The number of a texel. The first axis varies fastest."""
    flat = indices[-1]
    for axis in reversed(range(len(indices) - 1)):
        row = builder.binary(ops.MUL, flat, sizes[axis], ops.NSW)
        flat = builder.binary(ops.ADD, row, indices[axis], ops.NSW)
    return flat


class Sampling:
    """One read. `sizes` has one more axis than `dimensions` when the image is an array."""

    def __init__(
        self, texels: Texels, sampler: Value, sizes: Sequence[Value], dimensions: int
    ) -> None:
        builder = self.builder = texels.builder
        self.texels = texels
        self.sizes = sizes
        self.dimensions = dimensions
        mode = builder.binary(ops.AND, sampler, ADDRESSING_MASK)
        self.modes = {name: builder.icmp("eq", mode, bits) for name, bits in ADDRESSING.items()}
        self.is_normalized, self.is_linear = (
            builder.icmp("ne", builder.binary(ops.AND, sampler, bit), 0)
            for bit in (NORMALIZED_COORDS, FILTERS["linear"])
        )

    def read(self, coordinates: Sequence[Value]) -> Value:
        """The channels at these coordinates, in the order of memory."""
        axes = list(zip(coordinates[: self.dimensions], self.sizes, strict=False))
        layers = [self._layer(at) for at in coordinates[self.dimensions : len(self.sizes)]]
        if coordinates[0].type is I32:
            return self._fetch([*[self._tap(at, size) for at, size in axes], *layers])
        axes = [(self._unnormalized(at, size), size) for at, size in axes]
        nearest, linear = partial(self._nearest, axes, layers), partial(self._linear, axes, layers)
        if self.is_linear is FALSE or self.texels.component is not FLOAT:
            return nearest()
        return linear() if self.is_linear is TRUE else self._either(self.is_linear, linear, nearest)

    def _nearest(self, axes: list[tuple[Value, Value]], layers: list[Tap]) -> Value:
        taps = [self._wrapped_tap(self._floor(at, size)[0], size) for at, size in axes]
        return self._fetch([*taps, *layers])

    def _linear(self, axes: list[tuple[Value, Value]], layers: list[Tap]) -> Value:
        builder, pairs, weights = self.builder, [], []
        for at, size in axes:
            first, weight = self._floor(builder.binary(ops.FSUB, at, 0.5), size)
            second = builder.binary(ops.ADD, first, 1)
            pairs.append([self._wrapped_tap(index, size) for index in (first, second)])
            weights.append(builder.splat(weight, 4))

        def blend(chosen: list[Tap]) -> Value:
            if len(chosen) == len(axes):
                return self._fetch([*chosen, *layers])
            low, high = (blend([*chosen, tap]) for tap in pairs[len(chosen)])
            weight = weights[len(chosen)]
            rest = builder.binary(ops.FSUB, const(weight.type, 1), weight)
            operands = weight, high, builder.binary(ops.FMUL, rest, low)
            return builder.op(ops.FMULADD, low.type, operands)

        return blend([])

    def _fetch(self, taps: list[Tap]) -> Value:
        builder = self.builder
        channels = self.texels.load(flat_index(builder, [tap.position for tap in taps], self.sizes))
        is_border = reduce(partial(builder.binary, ops.OR), [tap.is_border for tap in taps])
        return self._when(is_border, lambda: zero(channels.type), channels)

    def _unnormalized(self, at: Value, size: Value) -> Value:
        builder = self.builder

        def repeated() -> Value:
            return builder.binary(ops.FSUB, at, builder.unary(ops.FLOOR, at))

        def mirrored() -> Value:
            periods = builder.unary(ops.RINT, builder.binary(ops.FMUL, at, 0.5))
            offset = builder.binary(ops.FSUB, at, builder.binary(ops.FMUL, periods, 2))
            return builder.unary(ops.FABS, offset)

        def scaled() -> Value:
            folded = self._when(self.modes["repeat"], repeated, at)
            folded = self._when(self.modes["mirrored_repeat"], mirrored, folded)
            return builder.binary(ops.FMUL, folded, builder.cast(ops.SITOFP, size, F32))

        return self._when(self.is_normalized, scaled, at)

    def _floor(self, at: Value, size: Value) -> tuple[Value, Value]:
        """The whole and fractional parts of a coordinate, taken at most one texel outside."""
        builder = self.builder
        limit = builder.cast(ops.SITOFP, size, F32)
        at = builder.select(builder.fcmp("ogt", at, -1), at, const(F32, -1))
        at = builder.select(builder.fcmp("olt", at, limit), at, limit)
        whole = builder.unary(ops.FLOOR, at)
        return builder.cast(ops.FPTOSI, whole, I32), builder.binary(ops.FSUB, at, whole)

    def _wrapped_tap(self, index: Value, size: Value) -> Tap:
        builder = self.builder

        def wrapped() -> Value:
            raised, lowered = (builder.binary(kind, index, size) for kind in (ops.ADD, ops.SUB))
            kept = builder.select(builder.icmp("slt", index, size), index, lowered)
            return builder.select(builder.icmp("slt", index, 0), raised, kept)

        return self._tap(self._when(self.modes["repeat"], wrapped, index), size)

    def _tap(self, index: Value, size: Value) -> Tap:
        is_outside = partial(self.builder.icmp, "uge", index, size)
        return Tap(self._clamped(index, size), self._when(self.modes["clamp"], is_outside, FALSE))

    def _layer(self, at: Value) -> Tap:
        if at.type is F32:
            at = convert(self.builder, at, FLOAT, INT, "rte", saturate=True)
        return Tap(self._clamped(at, self.sizes[-1]), FALSE)

    def _clamped(self, index: Value, size: Value) -> Value:
        builder = self.builder
        last = builder.binary(ops.SUB, size, 1, ops.NSW)
        return builder.binary(ops.SMIN, builder.binary(ops.SMAX, index, 0), last)

    def _when(self, condition: Value, make: Callable[[], Value], otherwise: Value) -> Value:
        """A selection that builds nothing for a condition known to be false."""
        if condition is FALSE:
            return otherwise
        return make() if condition is TRUE else self.builder.select(condition, make(), otherwise)

    def _either(self, condition: Value, *sides: Callable[[], Value]) -> Value:
        builder, region = self.builder, self.texels.region
        blocks = region.add_block(), region.add_block()
        after = region.add_block([self.texels.color])
        builder.cond_br(condition, *blocks)
        for block, side in zip(blocks, sides, strict=True):
            builder.block = block
            builder.br(after, [side()])
        builder.block = after
        return after.args[0]
