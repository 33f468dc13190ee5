"""How images, samplers, events and pipes appear as LLVM's target extension types."""

from __future__ import annotations

from lanewise.ir.types import HandleType

ACCESSES = ("read_only", "write_only", "read_write")

# SPIR-V's Dim, Depth, Arrayed and MS operands.
IMAGES = {
    "image1d_t": (0, 0, 0, 0),
    "image1d_array_t": (0, 0, 1, 0),
    "image1d_buffer_t": (5, 0, 0, 0),
    "image2d_t": (1, 0, 0, 0),
    "image2d_array_t": (1, 0, 1, 0),
    "image2d_depth_t": (1, 1, 0, 0),
    "image2d_array_depth_t": (1, 1, 1, 0),
    "image2d_msaa_t": (1, 0, 0, 1),
    "image2d_array_msaa_t": (1, 0, 1, 1),
    "image2d_msaa_depth_t": (1, 1, 0, 1),
    "image2d_array_msaa_depth_t": (1, 1, 1, 1),
    "image3d_t": (2, 0, 0, 0),
}
PLAIN = {
    "sampler_t": "Sampler",
    "event_t": "Event",
    "clk_event_t": "DeviceEvent",
    "queue_t": "Queue",
    "reserve_id_t": "ReserveId",
}


def extension_type(handle: HandleType) -> str:
    if handle.name in PLAIN:
        return f'target("spirv.{PLAIN[handle.name]}")'
    access = ACCESSES.index(handle.access)
    if handle.name == "pipe":
        return f'target("spirv.Pipe", {access})'
    kind = "Image" if handle.name in IMAGES else "SampledImage"
    shape = ", ".join(map(str, IMAGES[handle.name.removeprefix("sampled_")]))
    return f'target("spirv.{kind}", void, {shape}, 0, 0, {access})'


def handle_type(name: str, params: list[int]) -> HandleType | None:
    """The handle for an extension type with these integer parameters, if OpenCL has one."""
    kind = name.removeprefix("spirv.")
    for plain, spelling in PLAIN.items():
        if kind == spelling:
            return HandleType(plain, "")
    access = params[-1] if len(params) in (1, 7) else 0
    if access >= len(ACCESSES):
        return None
    if kind == "Pipe" and params:
        return HandleType("pipe", ACCESSES[access])
    for image, shape in IMAGES.items():
        if kind in ("Image", "SampledImage") and tuple(params[:4]) == shape:
            return HandleType(image if kind == "Image" else f"sampled_{image}", ACCESSES[access])
    return None
