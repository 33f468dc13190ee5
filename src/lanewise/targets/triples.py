"""What LLVM IR for each target looks like: its spaces, conventions and names for scopes."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.ir.types import LOCAL, PRIVATE, Space
from lanewise.targets import spaces
from lanewise.targets.spaces import SpaceMap


class Triple(NamedTuple):
    name: str
    family: str  # "spir", "amdgcn", "nvptx" or "cpu"
    data_layout: str
    spaces: SpaceMap
    kernel_convention: str
    function_convention: str
    scopes: tuple[str, ...]  # LLVM's name for each of `ops.SCOPES`; empty for its default
    narrow_spaces: tuple[Space, ...] = ()  # pointers into these have 32 bits, and null is -1
    pointer_bits: int = 64


_VECTORS = "v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024"

SPIR64 = Triple(
    "spir64-unknown-unknown",
    "spir",
    f"e-i64:64-i128:128-{_VECTORS}-G1",
    spaces.SPIR,
    "spir_kernel",
    "spir_func",
    ("singlethread", "subgroup", "workgroup", "device", ""),
)
SPIR = SPIR64._replace(
    name="spir-unknown-unknown",
    data_layout=f"e-p:32:32-i64:64-i128:128-{_VECTORS}-G1",
    pointer_bits=32,
)

AMDGCN = Triple(
    "amdgcn-amd-amdhsa",
    "amdgcn",
    "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32"
    f"-p8:128:128:128:48-p9:192:256:256:32-i64:64-{_VECTORS}-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9",
    spaces.AMDGPU,
    "amdgpu_kernel",
    "",
    ("singlethread", "wavefront", "workgroup", "agent", ""),
    (LOCAL, PRIVATE),
)
# Until LLVM 7, amdgcn numbered its spaces as SPIR does.
AMDGCN_OLD = AMDGCN._replace(
    name="amdgcn--",
    data_layout="e-p:32:32-p1:64:64-p2:64:64-p3:32:32-p4:64:64-p5:32:32-i64:64"
    f"-{_VECTORS}-v2048:2048-n32:64",
    spaces=spaces.AMDGPU_OLD,
)

NVPTX64 = Triple(
    "nvptx64-nvidia-cuda",
    "nvptx",
    "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64",
    spaces.NVPTX,
    "ptx_kernel",
    "",
    ("singlethread", "block", "block", "device", ""),
)
NVPTX = NVPTX64._replace(
    name="nvptx-nvidia-cuda", data_layout=f"e-p:32:32{NVPTX64.data_layout[1:]}", pointer_bits=32
)
# What NVPTX's back end is given. A CUDA launch cannot pass a pointer to constant memory, so that
# is global; LLVM finds for itself which generic pointers are private.
CUDA = NVPTX64._replace(spaces=spaces.CUDA)


def cpu_triple(name: str, data_layout: str = "") -> Triple:
    """A machine with one address space. Its kernels are ordinary functions."""
    return Triple(name, "cpu", data_layout, spaces.FLAT, "", "", ("singlethread", "", "", "", ""))


def find_triple(name: str, data_layout: str = "") -> Triple | None:
    """The GPU target of a module with this triple and layout. One that names none is SPIR."""
    architecture = name.partition("-")[0]
    short_pointers = "-p:32:" in f"-{data_layout}"
    if architecture == "amdgcn":
        return (AMDGCN_OLD if short_pointers else AMDGCN)._replace(name=name)
    if architecture in ("nvptx", "nvptx64"):
        return (NVPTX64 if architecture == "nvptx64" else NVPTX)._replace(name=name)
    if architecture.startswith(("spir64", "spirv64")):
        return SPIR64._replace(name=name)
    if architecture == "spir" or architecture.startswith("spirv32"):
        return SPIR._replace(name=name)
    if architecture in ("", "unknown"):
        return SPIR if short_pointers else SPIR64
    return None
