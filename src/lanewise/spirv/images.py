"""Writes the built-in functions for images and samplers."""

from __future__ import annotations

from lanewise.ir.constants import int_value
from lanewise.ir.core import Op, Value
from lanewise.ir.types import F32, I32, HandleType, VectorType, vector
from lanewise.spirv.body import Body, Writer
from lanewise.spirv.builtins import builtin_of
from lanewise.spirv.grammar import IMAGE_OPERANDS
from lanewise.spirv.sections import Inexpressible

# SPIR-V counts from 0 where OpenCL C counts from CLK_R and CLK_SNORM_INT8.
_PROPERTIES = {
    "get_image_channel_order": ("ImageQueryOrder", 0x10B0),
    "get_image_channel_data_type": ("ImageQueryFormat", 0x10D0),
    "get_image_num_mip_levels": ("ImageQueryLevels", 0),
    "get_image_num_samples": ("ImageQuerySamples", 0),
}
_EXTENTS = {"width": 0, "height": 1, "depth": 2, "array_size": -1, "dim": 0}
_TEXELS = "f", "h", "i", "ui"


def writer_for(function: str) -> Writer | None:
    return _WRITERS.get(function)


def _handle(image: Value) -> HandleType:
    assert isinstance(image.type, HandleType)
    return image.type


def _sampler(body: Body, op: Op) -> int:
    bits = int_value(op.operands[0])
    if bits is None:
        raise Inexpressible("a sampler must be a constant or a kernel's argument")
    normalized, addressing, linear = bits & 1, bits >> 1 & 7, bits >> 5 & 1
    if addressing > 4:
        raise Inexpressible(f"a sampler has no addressing mode {addressing << 1}")
    type = body.types[op.type]
    return body.sections.constant("ConstantSampler", type, addressing, normalized, linear)


def _operands(body: Body, op: Op, kind: str, extras: list[int]) -> list[int]:
    """The mask of image operands, and their ids."""
    function = builtin_of(op).function
    mask = IMAGE_OPERANDS[kind] if extras else 0
    if function.endswith("i") and body.sections.take_version((1, 4)):
        mask |= IMAGE_OPERANDS["ZeroExtend" if function.endswith("ui") else "SignExtend"]
    return [mask, *extras] if mask else []


def _read(body: Body, op: Op) -> int:
    image, *rest = op.operands
    ids = [body.ids[value] for value in rest]
    if not isinstance(rest[0].type, HandleType):
        operands = _operands(body, op, "Sample", ids[1:])
        return body.value("ImageRead", op.type, body.ids[image], ids[0], *operands)
    sampler, coordinate, *detail = ids
    if detail:
        body.sections.require("ImageMipmap")
    detail = detail or [body.number(0, F32)]
    operands = _operands(body, op, "Grad" if len(detail) == 2 else "Lod", detail)
    combined = HandleType(f"sampled_{_handle(image).name}", _handle(image).access)
    sampled = body.value("SampledImage", combined, body.ids[image], sampler)
    type = vector(op.type.scalar, 4)
    texel = body.value("ImageSampleExplicitLod", type, sampled, coordinate, *operands)
    return texel if op.type is type else body.value("CompositeExtract", op.type, texel, 0)


def _write(body: Body, op: Op) -> int:
    image, coordinate, *level, texel = [body.ids[value] for value in op.operands]
    if level:
        raise Inexpressible("without an extension it writes only to an image's first level")
    return body.effect("ImageWrite", image, coordinate, texel, *_operands(body, op, "", []))


def _property(body: Body, op: Op) -> int:
    name, first = _PROPERTIES[builtin_of(op).function]
    found = body.value(name, I32, body.ids[op.operands[0]])
    return body.value("IAdd", I32, found, body.number(first)) if first else found


def _extent(body: Body, op: Op) -> int:
    image, words = body.ids[op.operands[0]], _handle(op.operands[0]).name.split("_")
    dimensions = int(words[0].removeprefix("image")[0])
    count = dimensions + ("array" in words)
    type = vector(op.type.scalar, count) if count > 1 else op.type
    if "buffer" in words or "msaa" in words:
        sizes = body.value("ImageQuerySize", type, image)
    else:
        sizes = body.value("ImageQuerySizeLod", type, image, body.number(0))
    if type is op.type:
        return sizes
    if isinstance(op.type, VectorType):
        lanes = [lane if lane < dimensions else count for lane in range(op.type.count)]
        return body.value("VectorShuffle", op.type, sizes, body.number(0, type), *lanes)
    lane = _EXTENTS[builtin_of(op).function.removeprefix("get_image_")]
    return body.value("CompositeExtract", op.type, sizes, lane % count)


_WRITERS: dict[str, Writer] = {
    "__translate_sampler_initializer": _sampler,
    **{f"read_image{texel}": _read for texel in _TEXELS},
    **{f"write_image{texel}": _write for texel in _TEXELS},
    **{f"get_image_{extent}": _extent for extent in _EXTENTS},
    **dict.fromkeys(_PROPERTIES, _property),
}
