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
    if handle.name not in IMAGES:
        return f'target("spirv.Pipe", {access})'
    shape = ", ".join(map(str, IMAGES[handle.name]))
    return f'target("spirv.Image", void, {shape}, 0, 0, {access})'
