"""Modules of each age and target are read into kernels that compute what they say."""

import re
from pathlib import Path

import numpy as np
import pytest
from llvm.modules import GLOBAL_ID, build
from peers import DriverProgram, run_tool, tool, validate_spirv

import lanewise

CASES = sorted((Path(__file__).parent.parent / "cases").glob("*.cl"))


def launched(program, count, size=1, group=None, *args):
    out = np.zeros(count, np.int32)
    program.k((size,), group and (group,), out, *args)
    return out.tolist()


def through_clang(source, *flags, clang="clang-22"):
    common = "-x", "cl", "-nogpulib", "-c", "-emit-llvm", "-", "-o", "-"
    return run_tool(clang, *flags, *common, stdin=source.encode())


def loaded(bitcode, folder):
    (folder / "k.bc").write_bytes(bitcode)
    return lanewise.load(folder / "k.bc")


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_cases_after_clang(path, tmp_path):
    header = dict(re.findall(r"^// (args|launch|expect): (.*)", path.read_text(), re.MULTILINE))
    flags = "--target=spir64", "-O2", *header["args"].split()
    program = loaded(through_clang(path.read_text(), *flags), tmp_path)
    out, expected = np.zeros(4096, np.int32), list(map(int, header["expect"].split()))
    program.check(*[tuple(map(int, size.split(","))) for size in header["launch"].split()], out)
    assert out[: len(expected)].tolist() == expected


def test_typed_pointers_phis_and_odd_names():
    program = build(
        r"""
        %"pair, (odd)" = type { i8, i32 }
        @"table; [x]" = internal addrspace(2) constant [2 x %"pair, (odd)"]
            [%"pair, (odd)" { i8 1, i32 10 }, %"pair, (odd)" { i8 2, i32 20 }]
        @text = private addrspace(2) constant [4 x i8] c", \22\5C"
        @0 = internal addrspace(2) constant i8 addrspace(2)*
            getelementptr ([4 x i8], [4 x i8] addrspace(2)* @text, i32 0, i32 3)
        @other = alias i32 (i32), i32 (i32)* @twice
        define spir_kernel void @k(i32 addrspace(1)* %out) {
          %id = call i64 @_Z13get_global_idj(i32 0)
          switch i64 %id, label %join [i64 0, label %"a, b"  i64 1, label %join  i64 2, label %last]
        join:
          %v = phi i32 [7, %0], [7, %0], [%twice, %"a, b"], [%wide, %last], [%v, %never]
          %to = getelementptr i32, i32 addrspace(1)* %out, i64 %id
          store i32 %v, i32 addrspace(1)* %to
          ret void
        never:
          br label %join
        "a, b":
          %"x y" = load i32, i32 addrspace(2)* getelementptr ([2 x %"pair, (odd)"],
              [2 x %"pair, (odd)"] addrspace(2)* @"table; [x]", i32 0, i32 1, i32 1)
          %twice = call i32 @other(i32 %"x y")
          br label %join
        last:
          %p = load i8 addrspace(2)*, i8 addrspace(2)* addrspace(2)* @0
          %c = load i8, i8 addrspace(2)* %p
          %wide = zext i8 %c to i32
          br label %join
        }
        define i32 @twice(i32 %x) { %r = shl i32 %x, 1  ret i32 %r }
        """
        + GLOBAL_ID
    )
    assert launched(program, 4, 4) == [40, 7, ord("\\"), 7]


def test_constants_keep_their_bits():
    program = build("""
        @g = internal addrspace(1) global [4 x i32] zeroinitializer
        define spir_kernel void @k(ptr addrspace(1) %out) {
          store <4 x float> <float 0x7FF4000020000000, float -0.0, float 0x36A0000000000000,
                             float 1.5>, ptr addrspace(1) %out, align 4
          %a = getelementptr i32, ptr addrspace(1) %out, i64 4
          store <2 x half> <half 0xH7D01, half 0xH3C00>, ptr addrspace(1) %a
          %b = getelementptr i32, ptr addrspace(1) %out, i64 5
          store i32 sub (i32 ptrtoint (ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @g,
              i64 3) to i32), i32 ptrtoint (ptr addrspace(1) @g to i32)), ptr addrspace(1) %b
          ret void
        }""")
    assert launched(program, 6) == [0x7FA00001, -(2**31), 1, 0x3FC00000, 0x3C007D01, 12]


REVERSE = """
@tile = internal addrspace(3) global [4 x i32] undef
define {convention} void @k(ptr addrspace(1) %out) {{
  {queries}
  %first = mul i32 %group, %size
  %id = add i32 %first, %local
  %mine = getelementptr i32, ptr addrspace(3) @tile, i32 %local
  store i32 %id, ptr addrspace(3) %mine
  {barrier}
  %mirror = xor i32 %local, 3
  %theirs = getelementptr i32, ptr addrspace(3) @tile, i32 %mirror
  %v = load i32, ptr addrspace(3) %theirs
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %v, ptr addrspace(1) %to
  ret void
}}
@__spirv_BuiltInWorkgroupSize = external addrspace(1) constant <3 x i64>
@__spirv_BuiltInWorkgroupId = external addrspace(1) constant <3 x i64>
declare i64 @_Z32__spirv_BuiltInLocalInvocationIdi(i32)
declare void @_Z22__spirv_ControlBarrieriii(i32, i32, i32)
declare void @llvm.nvvm.barrier0()
"""
TARGETS = {
    "spirv64": (
        "spir_kernel",
        """%l = call i64 @_Z32__spirv_BuiltInLocalInvocationIdi(i32 0)
        %local = trunc i64 %l to i32
        %all = load <3 x i64>, ptr addrspace(1) @__spirv_BuiltInWorkgroupId
        %g = extractelement <3 x i64> %all, i32 0
        %group = trunc i64 %g to i32
        %zero = lshr i64 %l, 8
        %at = getelementptr i64, ptr addrspace(1) @__spirv_BuiltInWorkgroupSize, i64 %zero
        %size = load i32, ptr addrspace(1) %at""",
        "call void @_Z22__spirv_ControlBarrieriii(i32 2, i32 2, i32 272)",
    ),
    "amdgcn-amd-amdhsa": (
        "amdgpu_kernel",
        """%local = call i32 @llvm.amdgcn.workitem.id.x()
        %group = call i32 @llvm.amdgcn.workgroup.id.x()
        %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
        %at = getelementptr i8, ptr addrspace(4) %packet, i64 4
        %both = load i32, ptr addrspace(4) %at
        %size = sub i32 %both, 65536""",
        "call void @llvm.amdgcn.s.barrier()",
    ),
    "nvptx64-nvidia-cuda": (
        "ptx_kernel",
        """%local = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
        %group = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
        %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()""",
        "call void @llvm.nvvm.barrier0()",
    ),
}


@pytest.mark.parametrize("triple", TARGETS)
def test_each_targets_work_items_run_anywhere(triple):
    convention, queries, barrier = TARGETS[triple]
    program = build(REVERSE.format(convention=convention, queries=queries, barrier=barrier), triple)
    assert launched(program, 8, 8, 4) == [3, 2, 1, 0, 7, 6, 5, 4]
    run_tool("spirv-val", "-", stdin=program.emit("spirv"))


BY_VALUE = """
typedef struct { char tag; long values[3]; } Job;
__attribute__((noinline)) long spend(Job job, int i) { return job.values[i] += job.tag; }
kernel void inner(global int *out, Job job, uint scale) {
    int i = get_global_id(0);
    out[i] = spend(job, i) + job.values[i] + (scale >> 28);
}
kernel void k(global int *out, Job job, uint scale) { inner(out, job, scale); }
"""


@pytest.mark.parametrize(
    ("clang", "flags"),
    [
        ("clang-19", "--target=spir64 -O0 -g"),
        ("clang-22", "--target=amdgcn-amd-amdhsa -O0"),
        ("clang-22", "--target=nvptx64 -O2"),
    ],
)
def test_structs_by_value_and_kernels_that_call_kernels(clang, flags, tmp_path):
    program = loaded(through_clang(BY_VALUE, *flags.split(), clang=clang), tmp_path)
    job = np.array([5, 10, 20, 30], np.int64).tobytes()
    assert launched(program, 3, 3, None, job, 0xF0000000) == [40, 60, 80]
    with pytest.raises(lanewise.LaunchError, match="float32"):
        program.k((1,), None, np.zeros(1, np.float32), job, 0)


def test_images_and_samplers_written_as_pointers_and_ints():
    program = build("""
        %opencl.image2d_t = type opaque
        @nearest = internal addrspace(2) constant i32 18
        define i32 @fetch(%opencl.image2d_t addrspace(1)* %image, i32 %sampler, i32 %x) {
          %slot = alloca %opencl.image2d_t addrspace(1)*
          store %opencl.image2d_t addrspace(1)* %image, %opencl.image2d_t addrspace(1)** %slot
          %again = load %opencl.image2d_t addrspace(1)*, %opencl.image2d_t addrspace(1)** %slot
          %at = insertelement <2 x i32> zeroinitializer, i32 %x, i32 0
          %texel = call <4 x i32> @_Z11read_imagei11ocl_image2d11ocl_samplerDv2_i(
              %opencl.image2d_t addrspace(1)* %again, i32 %sampler, <2 x i32> %at)
          %r = extractelement <4 x i32> %texel, i32 1
          ret i32 %r
        }
        define void @k(i32 addrspace(1)* %out, %opencl.image2d_t addrspace(1)* %image) {
          %sampler = load i32, i32 addrspace(2)* @nearest
          %v = call i32 @fetch(%opencl.image2d_t addrspace(1)* %image, i32 %sampler, i32 9)
          store i32 %v, i32 addrspace(1)* %out
          ret void
        }
        declare <4 x i32> @_Z11read_imagei11ocl_image2d11ocl_samplerDv2_i(
            %opencl.image2d_t addrspace(1)*, i32, <2 x i32>)
        !opencl.kernels = !{!0}
        !0 = !{ptr @k, !1, !2}
        !1 = !{!"kernel_arg_access_qual", !"none", !"read_only"}
        !2 = !{!"kernel_arg_type", !"int*", !"image2d_t"}
        """)
    image = lanewise.Image(np.arange(8, dtype=np.int32).reshape(1, 2, 4))
    assert launched(program, 1, 1, None, image) == [5]
    run_tool("spirv-val", "-", stdin=program.emit("spirv"))


def test_spirv_atomics_and_specialization_constants():
    program = build("""
        define spir_kernel void @k(ptr addrspace(1) %out) {
          %step = call i32 @_Z20__spirv_SpecConstantii(i32 4, i32 6)
          %a = call i32 @_Z18__spirv_AtomicIAddPU3AS1iiii(ptr addrspace(1) %out,
              i32 1, i32 0, i32 %step)
          %flag = getelementptr i32, ptr addrspace(1) %out, i64 1
          %b = call i32 @_Z29__spirv_AtomicCompareExchangePU3AS1iiiiii(ptr addrspace(1) %flag,
              i32 1, i32 16, i32 0, i32 9, i32 0)
          ret void
        }
        declare i32 @_Z20__spirv_SpecConstantii(i32, i32)
        declare i32 @_Z18__spirv_AtomicIAddPU3AS1iiii(ptr addrspace(1), i32, i32, i32)
        declare i32 @_Z29__spirv_AtomicCompareExchangePU3AS1iiiiii(ptr addrspace(1),
            i32, i32, i32, i32, i32)
        """)
    assert launched(program, 2, 5) == [30, 9]
    out = np.zeros(2, np.int32)
    DriverProgram(program.emit("spirv")).run("k", (5,), None, out)
    assert out.tolist() == [30, 9]


TRAPPING = f"""{GLOBAL_ID}
    define spir_func void @refuse(i1 %fails) noinline {{
      br i1 %fails, label %stop, label %go
    stop:
      call void @llvm.trap()
      unreachable
    go:
      ret void
    }}
    define spir_kernel void @k(ptr addrspace(1) %out, i64 %culprit) {{
      %id = call i64 @_Z13get_global_idj(i32 0)
      %fails = icmp eq i64 %id, %culprit
      call spir_func void @refuse(i1 %fails)
      %to = getelementptr i32, ptr addrspace(1) %out, i64 %id
      store i32 1, ptr addrspace(1) %to
      ret void
    }}"""


def test_a_trap_is_a_fault_on_the_cpu():
    program = build(TRAPPING)
    assert launched(program, 40, 40, None, 40) == [1] * 40
    with pytest.raises(lanewise.KernelError, match="work-item 37: reaches a trap") as fault:
        launched(program, 40, 40, None, 37)
    assert fault.value.line == 7
    assert "trap;" in program.emit("ptx")


def test_a_trap_in_a_helper_ends_the_work_item_in_spirv():
    out = np.zeros(4, np.int32)
    DriverProgram(build(TRAPPING).emit("spirv")).run("k", (4,), None, out, np.int64(2))
    assert out.tolist() == [1, 1, 0, 1]


def test_spirv_calls_on_pointers_run_on_the_cpu():
    program = build("""
        declare i32 @_Z15__spirv_PtrDiffPU3AS1sS0_(ptr addrspace(1), ptr addrspace(1))
        declare i1 @__spirv_AtomicFlagTestAndSet(ptr addrspace(1), i32, i32)
        declare void @__spirv_AtomicFlagClear(ptr addrspace(1), i32, i32)
        declare ptr addrspace(1) @__spirv_GenericCastToPtr_ToGlobal(ptr addrspace(4), i32)
        declare ptr addrspace(3) @__spirv_GenericCastToPtrExplicit_ToLocal(ptr addrspace(4), i32)
        define spir_kernel void @k(ptr addrspace(1) %out) {
          %flag = getelementptr i32, ptr addrspace(1) %out, i64 4
          %shorts = call i32 @_Z15__spirv_PtrDiffPU3AS1sS0_(ptr addrspace(1) %out,
                                                            ptr addrspace(1) %flag)
          %first = call i1 @__spirv_AtomicFlagTestAndSet(ptr addrspace(1) %flag, i32 1, i32 0)
          %second = call i1 @__spirv_AtomicFlagTestAndSet(ptr addrspace(1) %flag, i32 1, i32 0)
          call void @__spirv_AtomicFlagClear(ptr addrspace(1) %flag, i32 1, i32 0)
          %any = addrspacecast ptr addrspace(1) %out to ptr addrspace(4)
          %to = call ptr addrspace(1) @__spirv_GenericCastToPtr_ToGlobal(
                  ptr addrspace(4) %any, i32 5)
          %local = call ptr addrspace(3) @__spirv_GenericCastToPtrExplicit_ToLocal(
                     ptr addrspace(4) %any, i32 4)
          %elsewhere = icmp eq ptr addrspace(3) %local, null
          %a = insertelement <4 x i1> zeroinitializer, i1 %first, i32 1
          %b = insertelement <4 x i1> %a, i1 %second, i32 2
          %c = insertelement <4 x i1> %b, i1 %elsewhere, i32 3
          %truths = zext <4 x i1> %c to <4 x i32>
          %all = insertelement <4 x i32> %truths, i32 %shorts, i32 0
          store <4 x i32> %all, ptr addrspace(1) %to, align 4
          ret void
        }""")
    assert launched(program, 5) == [-8, 0, 1, 1, 0]
    validate_spirv(program.emit("spirv"))


def test_the_upper_half_of_a_built_in_variable():
    program = build("""
        @__spirv_BuiltInGlobalInvocationId = external addrspace(1) constant <3 x i64>
        define spir_kernel void @k(ptr addrspace(1) %out) {
          %halves = load <2 x i32>, ptr addrspace(1) @__spirv_BuiltInGlobalInvocationId
          store <2 x i32> %halves, ptr addrspace(1) %out
          ret void
        }""")
    out = np.zeros(2, np.int32)
    program.k((1,), None, out, global_offset=((3 << 32) + 5,))
    assert out.tolist() == [5, 3]


def test_a_sampled_image_may_be_a_pointer():
    operands = 'target("spirv.Image", void, 0, 0, 0, 0, 0, 0, 0) %i, target("spirv.Sampler") %s'
    combine = "ptr @_Z20__spirv_SampledImageI14ocl_image1d_roPvET0_T_11ocl_sampler"
    program = build(f"""
        declare {combine}({operands})
        declare <4 x float> @__spirv_ImageSampleExplicitLod(ptr, float, i32, float)
        define spir_kernel void @k(ptr addrspace(1) %out, {operands}) {{
          %both = call {combine}({operands})
          %r = call <4 x float> @__spirv_ImageSampleExplicitLod(
                 ptr %both, float 1.0, i32 2, float 0.0)
          store <4 x float> %r, ptr addrspace(1) %out
          ret void
        }}""")
    validate_spirv(program.emit("spirv"))
    assert "OpSampledImage" in run_tool("spirv-dis", "-", stdin=program.emit("spirv")).decode()


def test_printf_may_be_mangled(capfd):
    program = build("""
        @format = addrspace(2) constant [4 x i8] c"%d!\\00"
        declare i32 @_Z6printfPU3AS2Kcz(ptr addrspace(2), ...)
        define spir_kernel void @k(ptr addrspace(1) %out) {
          call i32 (ptr addrspace(2), ...) @_Z6printfPU3AS2Kcz(ptr addrspace(2) @format, i32 7)
          ret void
        }""")
    launched(program, 1)
    assert capfd.readouterr().out == "7!"


def test_emitted_ir_reads_back():
    source = """kernel void k(global int *out, local int *shared, int3 step) {
        shared[get_local_id(0)] = clamp((int)get_global_id(0), 1, 2) * step.z;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < get_local_size(0); i++) out[get_global_id(0)] += shared[i];
    }"""
    program = lanewise.compile(lanewise.compile(source).emit("llvm"), language="llvm")
    assert launched(program, 4, 4, 2, lanewise.LocalMemory(8), (0, 0, 5)) == [10, 10, 20, 20]


@pytest.mark.parametrize(("options", "arch"), [("--target=nvptx64", None), ("", "gfx90a")])
def test_ir_for_a_gpu_is_refused_rather_than_written_as_spir(options, arch):
    with pytest.raises(lanewise.Error, match="only for SPIR"):
        lanewise.compile("kernel void k() {}", options).emit("llvm", arch=arch)


def test_cpp_for_opencl(tmp_path, monkeypatch):
    monkeypatch.setenv("LANEWISE_CLANG", tool("clang-22"))
    (tmp_path / "scale.h").write_text("template <int N> int scale(int x) { return N * x; }")
    path = tmp_path / "k.clcpp"
    path.write_text(
        '#include "scale.h"\nkernel void k(global int *out) {\n'
        "  out[get_global_id(0)] = scale<FACTOR>(get_global_id(0));\n}\n"
    )
    program = lanewise.load(path, "-DFACTOR=7")
    assert launched(program, 3, 3) == [0, 7, 14]
    with pytest.raises(lanewise.KernelError) as fault:
        launched(program, 3, 4)
    assert fault.value.line == 3
    with pytest.raises(lanewise.CompileError, match=r"k.clcpp:3:\d+: error: .*'FACTOR'"):
        lanewise.load(path)
    with pytest.warns(lanewise.CompileWarning, match=r"k.clcpp:3:\d+: .*loses integer precision"):
        lanewise.load(path, "-DFACTOR=7 -Wconversion")
    monkeypatch.delenv("LANEWISE_CLANG")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(lanewise.CompileError, match="needs clang"):
        lanewise.load(path)
