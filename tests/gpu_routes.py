"""Ways to run what the GPU targets produce: PTX on a GPU, and either target's LLVM IR on the CPU.

Each route is `run(source, options, kernel, global_size, local_size, *args)`. Arrays are updated.
"""

import functools
import re

import numpy as np
import pytest
from llvmlite import binding

import lanewise
from lanewise.driver import gpu
from lanewise.llvm.printer import print_module

# Stand-ins for the intrinsics that the LLVM reader has no built-in for. Waves talk through local
# memory, so these need the whole work-group to make each call.
STAND_INS = """
extern local uint *lanes(void);
static uint exchange(uint x, uint lane) {
    size_t id = get_local_linear_id();
    lanes()[id] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    x = lanes()[id / WAVE * WAVE + lane];
    barrier(CLK_LOCAL_MEM_FENCE);
    return x;
}
static ulong ballot(bool x) {
    size_t first = get_local_linear_id() / WAVE * WAVE;
    size_t count = get_local_size(0) * get_local_size(1) * get_local_size(2) - first;
    ulong bits = 0;
    for (uint i = 0; i < WAVE; i++) {
        ulong bit = exchange(x, i < count ? i : 0);
        bits |= i < count ? bit << i : 0;
    }
    return bits;
}
uint amdgcn_wavefrontsize(void) { return WAVE; }
uint amdgcn_ds_bpermute(uint address, uint x) { return exchange(x, address / 4); }
ulong amdgcn_ballot_i64(bool x) { return ballot(x); }
void amdgcn_wave_barrier(void) { barrier(CLK_LOCAL_MEM_FENCE); }
bool amdgcn_is_shared(void *p) { return to_local(p); }
bool amdgcn_is_private(void *p) { return to_private(p); }
float amdgcn_exp2_f32(float x) { return exp2(x); }
float amdgcn_log_f32(float x) { return log2(x); }
float amdgcn_sin_f32(float x) { return sinpi(2 * x); }
float amdgcn_cos_f32(float x) { return cospi(2 * x); }
float amdgcn_rsq_f32(float x) { return rsqrt(x); }
float amdgcn_sqrt_f32(float x) { return sqrt(x); }
float amdgcn_rcp_f32(float x) { return 1 / x; }
uint nvvm_shfl_sync_idx_i32(uint mask, uint x, uint lane, uint last) { return exchange(x, lane); }
bool nvvm_vote_any_sync(uint mask, bool x) { return ballot(x) & mask; }
void nvvm_bar_warp_sync(uint mask) { barrier(CLK_LOCAL_MEM_FENCE); }
bool nvvm_isspacep_shared(void *p) { return to_local(p); }
bool nvvm_isspacep_local(void *p) { return to_private(p); }
float nvvm_ex2_approx_f32(float x) { return exp2(x); }
float nvvm_lg2_approx_f(float x) { return log2(x); }
float nvvm_sin_approx_f(float x) { return sin(x); }
float nvvm_cos_approx_f(float x) { return cos(x); }
float nvvm_rsqrt_approx_f(float x) { return rsqrt(x); }
float nvvm_sqrt_approx_f(float x) { return sqrt(x); }
float nvvm_div_approx_f(float x, float y) { return x / y; }
"""
LANES = """
@simulated.lanes = internal addrspace(3) global [1024 x i32] undef
define ptr addrspace(3) @lanes() { ret ptr addrspace(3) @simulated.lanes }
"""
WAVES = {"ptx": 32, "amdgpu": 64}


def with_offsets(args):
    """PTX takes an offset for each local pointer. Also gives the bytes that they need in all."""
    passed, end = [], 0
    for arg in args:
        if isinstance(arg, lanewise.LocalMemory):
            arg, end = np.uint32(end), end + -(-arg.nbytes // 128) * 128
        passed.append(arg)
    return passed, end


@functools.cache
def stand_ins(target):
    options = f"-cl-std=CL3.0 -create-library -w -DWAVE={WAVES[target]}"
    module = lanewise.compile(STAND_INS, options).unit.module
    text = print_module(module, gpu.backend_for(target, None).triple)
    return re.sub(r"declare .*@lanes\(.*", LANES, text)


def replace_intrinsics(text, target):
    def rename(found):
        name = found[1].replace(".", "_")
        return f"@{name}" if f" {name}(" in STAND_INS else found[0]

    replaced = re.sub(r"@llvm\.([\w.]+)", rename, text)
    if replaced == text:
        return text
    with binding.create_context() as context, binding.parse_assembly(replaced, context) as module:
        module.link_in(binding.parse_assembly(stand_ins(target), context))
        return str(module)


def on_cpu(target, source, options, kernel, global_size, local_size, *args, **launch):
    unit, backend = lanewise.compile(source, options).unit, gpu.backend_for(target, None)
    text = gpu.llvm_text(gpu.lower(unit.module, unit.options, backend), backend)
    if target == "ptx":
        args, size = with_offsets(args)
        dynamic = f"internal addrspace(3) global [{size} x i8] undef"
        text = text.replace("external addrspace(3) global [0 x i8]", dynamic)
    program = lanewise.compile(replace_intrinsics(text, target), language="llvm")
    program.kernels[kernel](global_size, local_size, *args, **launch)


def cuda():
    cupy = pytest.importorskip("cupy")
    if not cupy.is_available():
        pytest.skip("there is no NVIDIA GPU")
    return cupy


def on_gpu(source, options, kernel, global_size, local_size, *args):
    cupy = cuda()
    module = cupy.cuda.Module()
    module.load(lanewise.compile(source, options).emit("ptx").encode())
    args, shared = with_offsets(args)
    passed = [
        cupy.asarray(arg.view(np.uint8)) if isinstance(arg, np.ndarray) else by_value(arg)
        for arg in args
    ]
    grid = tuple(whole // part for whole, part in zip(global_size, local_size, strict=True))
    module.get_function(kernel)(grid, local_size, tuple(passed), shared_mem=shared)
    cupy.cuda.Device().synchronize()
    for arg, buffer in zip(args, passed, strict=True):
        if isinstance(arg, np.ndarray):
            arg.view(np.uint8)[...] = buffer.get()


def by_value(arg):
    """CuPy passes a NumPy array of one element by value."""
    return np.frombuffer(arg, f"V{len(arg)}") if isinstance(arg, bytes) else arg


ROUTES = {
    "amdgpu-ir": functools.partial(on_cpu, "amdgpu"),
    "ptx-ir": functools.partial(on_cpu, "ptx"),
    "cuda": on_gpu,
}
every_route = pytest.mark.parametrize("run", ROUTES.values(), ids=ROUTES)
