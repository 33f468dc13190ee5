"""The image built-ins: reads, writes and queries."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import const
from lanewise.ir.core import Region, Value
from lanewise.ir.types import I32, HandleType, vector
from lanewise.library.images.sampling import Sampling, flat_index
from lanewise.library.images.texels import Texels
from lanewise.library.lowering.conversions import convert
from lanewise.library.lowering.rules import elements
from lanewise.targets.builtins import Builtin
from lanewise.targets.ctype import FLOAT, Vector, element_of
from lanewise.targets.image_formats import dimensions


def expand_access(
    builder: Builder, region: Region, overload: Builtin, operands: Sequence[Value]
) -> Value:
    """The value of a call whose first operand is an `IMAGE` operation."""
    image = operands[0]
    assert isinstance(image.type, HandleType)
    data, *sizes, format = image.operands
    axes = dimensions(image.type.name)
    sizes = sizes[: axes + ("array" in image.type.name)]
    if overload.function.startswith("get_"):
        return _query(builder, overload, sizes, format)

    is_read = overload.function.startswith("read")
    color_type = overload.result if is_read else overload.params[-1]
    is_depth = not isinstance(color_type, Vector)
    element = element_of(color_type)
    texels = Texels(builder, region, data, format, FLOAT if element.is_float else element)
    if is_read:
        sampler = operands[1] if len(operands) == 3 else const(I32, 0)
        channels = Sampling(texels, sampler, sizes, axes).read(elements(builder, operands[-1]))
        color = convert(builder, texels.arrange(channels), texels.component, element)
        return builder.extract(color, 0) if is_depth else color
    color = builder.splat(operands[2], 4) if is_depth else operands[2]
    color = convert(builder, color, element, texels.component)
    _write(texels, elements(builder, operands[1])[: len(sizes)], sizes, color)
    return color


def _write(texels: Texels, indices: list[Value], sizes: list[Value], color: Value) -> None:
    """A write outside the image does nothing."""
    builder = texels.builder
    tests = [builder.icmp("ult", *pair) for pair in zip(indices, sizes, strict=True)]
    inside, after = texels.region.add_block(), texels.region.add_block()
    builder.cond_br(reduce(partial(builder.binary, ops.AND), tests), inside, after)
    builder.block = inside
    texels.store(flat_index(builder, indices, sizes), color)
    builder.br(after)
    builder.block = after


def _query(builder: Builder, overload: Builtin, sizes: list[Value], format: Value) -> Value:
    match overload.function.removeprefix("get_image_"):
        case "channel_order":
            return builder.binary(ops.LSHR, format, 16)
        case "channel_data_type":
            return builder.binary(ops.AND, format, 0xFFFF)
        case "array_size":
            return builder.cast(ops.ZEXT, sizes[-1], overload.result.ir)
        case "dim" if overload.result.ir is vector(I32, 4):
            return builder.pack(vector(I32, 4), [*sizes, const(I32, 0)])
        case "dim":
            return builder.pack(vector(I32, 2), sizes[:2])
        case axis:
            return sizes[("width", "height", "depth").index(axis)]
