"""What the options say about reading OpenCL C, and the features that each target has."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

VERSIONS = 100, 110, 120, 200, 300

_EXTENSIONS = """
    cl_khr_byte_addressable_store cl_khr_fp16 cl_khr_fp64 cl_khr_3d_image_writes cl_khr_depth_images
    cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics
    cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics
    cl_khr_int64_base_atomics cl_khr_int64_extended_atomics cl_clang_storage_class_specifiers
    __opencl_c_images __opencl_c_3d_image_writes __opencl_c_fp64 __opencl_c_int64
    __opencl_c_subgroups
""".split()
_SINCE_200 = """
    cl_khr_subgroups __opencl_c_work_group_collective_functions
    __opencl_c_atomic_order_acq_rel __opencl_c_atomic_order_seq_cst
    __opencl_c_atomic_scope_device __opencl_c_atomic_scope_all_devices
    __opencl_c_generic_address_space __opencl_c_program_scope_global_variables
    __opencl_c_read_write_images
""".split()
_TARGETS_WITHOUT_IMAGES = "amdgpu", "ptx"


class Settings(NamedTuple):
    version: int = 120
    target: str = "spirv"  # the CPU shares it; "amdgpu" and "ptx" have fewer features
    pointer_bits: int = 64
    defines: tuple[tuple[str, str | None], ...] = ()  # in order; None undefines the name
    include_paths: tuple[str, ...] = ()
    forced_includes: tuple[str, ...] = ()
    snapshot: tuple[tuple[str, bytes | None], ...] = ()  # files to use in place of the disk's
    extensions: tuple[str, ...] = ()  # the words of -cl-ext, such as "-all" and "+cl_khr_fp64"
    warnings: tuple[str, ...] = ()  # -w and the -W flags as they were given
    check_all: bool = False  # also check the functions that nothing uses
    create_library: bool = False  # export every function, even beside kernels
    single_precision_constant: bool = False
    fp_contract: bool = True
    no_signed_zeros: bool = False
    finite_math: bool = False
    unsafe_math: bool = False
    fast_relaxed_math: bool = False  # options that imply others set those too

    @property
    def features(self) -> frozenset[str]:
        """Extensions and `__opencl_c_` features, the latter under every language version."""
        return _features(self.version, self.target, self.extensions)


@lru_cache(maxsize=64)
def _features(version: int, target: str, requests: tuple[str, ...]) -> frozenset[str]:
    supported = {*_EXTENSIONS, *(_SINCE_200 if version >= 200 else ())}
    if target in _TARGETS_WITHOUT_IMAGES:
        supported = {name for name in supported if "image" not in name}
    enabled = set(supported)
    for request in requests:
        names = supported if request[1:] == "all" else supported & {request[1:]}
        enabled = enabled - names if request[0] == "-" else enabled | names
    if version == 200:
        # What OpenCL C 3.0 calls features is a fixed part of 2.0.
        enabled |= {name for name in supported & {*_SINCE_200} if name.startswith("__")}
    return frozenset(enabled)
