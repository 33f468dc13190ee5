"""Loads and stores of one texel, in any format.

The format is a value. Where it is a constant, the builder folds all that depends on it, and only
its own channel type gets code. Where it is not, a switch has a case for each type.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import const, int_value, zero
from lanewise.ir.core import Region, Value
from lanewise.ir.types import I32, I64, ArrayType, vector
from lanewise.library.lowering.conversions import convert
from lanewise.library.lowering.rules import elements, limits
from lanewise.targets.builtins import shaped
from lanewise.targets.ctype import FLOAT, Scalar
from lanewise.targets.image_formats import ORDERS, TYPES, ChannelOrder, ChannelType

_FIRST_ORDER = ORDERS["R"].code
_ABSENT = 4


class Texels:
    """The memory of one image, as colours whose components have the type `component`."""

    def __init__(
        self, builder: Builder, region: Region, data: Value, format: Value, component: Scalar
    ) -> None:
        self.builder = builder
        self.region = region
        self.data = data
        self.component = component
        self.color = vector(component.ir, 4)
        self.order = builder.binary(ops.LSHR, format, 16)
        self.type = builder.binary(ops.AND, format, 0xFFFF)
        self.count = self._by_order(lambda order: len(order.stored))

    def load(self, index: Value) -> Value:
        """The channels of a texel, in the order of memory. Those beyond its last are undefined."""
        return self._by_type(partial(self._load, index))

    def arrange(self, channels: Value) -> Value:
        """The colour that these channels stand for."""
        builder, components = self.builder, []
        for component in range(4):
            channel = self._by_order(partial(_channel_of, component))
            missing = const(self.component.ir, component == 3)
            stored = builder.extract(channels, builder.binary(ops.AND, channel, 3))
            components.append(builder.select(builder.icmp("eq", channel, _ABSENT), missing, stored))
        return builder.pack(self.color, components)

    def store(self, index: Value, color: Value) -> None:
        """Channels beyond the texel's last repeat that one."""
        sources = [self._by_order(partial(_component_in, channel)) for channel in range(4)]
        channels = [self.builder.extract(color, source) for source in sources]
        self._by_type(partial(self._store, index, channels))

    def _load(self, index: Value, type: ChannelType) -> Value:
        builder, stored = self.builder, type.scalar
        raw = []
        for place, count in self._places(index, stored):
            loaded = builder.load(shaped(stored, count).ir, place, stored.bits // 8, ops.TRUSTED)
            raw += elements(builder, loaded)
        values = [self._decode(value, type) for value in raw]
        return builder.pack(self.color, values + values[-1:] * (4 - len(values)))

    def _store(self, index: Value, channels: list[Value], type: ChannelType) -> None:
        builder, stored = self.builder, type.scalar
        for first, (place, count) in enumerate(self._places(index, stored)):
            raw = [self._encode(value, type) for value in channels[first : first + count]]
            value = builder.pack(vector(stored.ir, count), raw) if count > 1 else raw[0]
            builder.store(value, place, stored.bits // 8, ops.TRUSTED)

    def _places(self, index: Value, stored: Scalar) -> list[tuple[Value, int]]:
        """Pointers to a texel's channels, each with the number of channels to access there."""
        builder = self.builder
        if count := int_value(self.count):
            texel = ArrayType(stored.ir, count)
            return [(builder.gep(texel, self.data, [index, 0], ops.INBOUNDS), count)]
        start = builder.binary(ops.MUL, index, self.count, ops.NSW)
        last = builder.binary(ops.SUB, self.count, 1)
        offsets = [builder.binary(ops.UMIN, last, channel) for channel in range(4)]
        indices = [builder.binary(ops.ADD, start, offset, ops.NSW) for offset in offsets]
        return [(builder.gep(stored.ir, self.data, [at], ops.INBOUNDS), 1) for at in indices]

    def _decode(self, raw: Value, type: ChannelType) -> Value:
        value = convert(self.builder, raw, type.scalar, self.component)
        if type.is_normalized:
            # The reciprocals of 127, 255, 32767 and 65535 all take their number to exactly one.
            value = self.builder.binary(ops.FMUL, value, 1 / limits(type.scalar)[1])
            if type.scalar.signed:
                value = self.builder.binary(ops.MAXNUM, value, -1)
        return value

    def _encode(self, value: Value, type: ChannelType) -> Value:
        if type.is_normalized:
            value = self.builder.binary(ops.FMUL, value, limits(type.scalar)[1])
        return convert(self.builder, value, self.component, type.scalar, "rte", saturate=True)

    def _by_order(self, entry: Callable[[ChannelOrder], int]) -> Value:
        """Look up a number below 8, in a table that is packed into one constant."""
        builder = self.builder
        table = sum(entry(order) << 3 * (order.code - _FIRST_ORDER) for order in ORDERS.values())
        shift = builder.binary(ops.MUL, builder.binary(ops.SUB, self.order, _FIRST_ORDER), 3)
        row = builder.binary(ops.LSHR, const(I64, table), builder.cast(ops.ZEXT, shift, I64))
        return builder.binary(ops.AND, builder.cast(ops.TRUNC, row, I32), 7)

    def _by_type(self, case: Callable[[ChannelType], Value | None]) -> Value:
        """The colour that `case` gives for the channel type: zeros for none, or if no type fits."""
        builder, zeros = self.builder, zero(self.color)
        kind = "float" if self.component is FLOAT else "integer"
        fitting = {type.code: type for type in TYPES if type.texels == kind}
        if (known := int_value(self.type)) is not None:
            return (case(fitting[known]) if known in fitting else None) or zeros
        after = self.region.add_block([self.color])
        cases = [(code, self.region.add_block()) for code in fitting]
        builder.switch(self.type, after, cases).edges[0].args = [zeros]
        for code, block in cases:
            builder.block = block
            builder.br(after, [case(fitting[code]) or zeros])
        builder.block = after
        return after.args[0]


def _channel_of(component: int, order: ChannelOrder) -> int:
    source = order.read[component]
    return order.stored.index(source) if source in order.stored else _ABSENT


def _component_in(channel: int, order: ChannelOrder) -> int:
    return "rgba".index(order.stored[min(channel, len(order.stored) - 1)])
