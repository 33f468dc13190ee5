"""What a module declares, as spirv-dis shows it, and what the writer refuses."""

import re

import numpy as np
import pytest
from peers import DriverProgram, run_tool, validate_spirv

import lanewise

SCALE = "kernel void scale(global float *restrict x, int n) { x[get_global_id(0) + n] *= 2; }"


def binary(source, options="", language="opencl"):
    return lanewise.compile(source, options, language=language).emit("spirv")


def text(source, options="", language="opencl"):
    return validate_spirv(binary(source, options, language))


def llvm(source, options=""):
    return text(f'target triple = "spir64"\n{source}', options, "llvm")


def capabilities(source, options=""):
    return set(re.findall(r"OpCapability (\w+)", text(source, options))) - {"Addresses", "Kernel"}


def test_only_needed_capabilities():
    assert capabilities(SCALE) == {"Int64"}
    assert capabilities(SCALE, "--target=spir") == set()
    assert capabilities("int twice(int x) { return 2 * x; }") == {"Linkage"}
    reads_halves = "kernel void k(global half *h, global float *f) { *f = vload_half(0, h); }"
    assert capabilities(reads_halves, "--target=spir") == {"Float16Buffer"}


@pytest.mark.parametrize(("limit", "version"), [("1.0", "1.0"), ("1.3", "1.2"), ("1.6", "1.4")])
def test_version_is_the_default_unless_the_limit_or_a_hint_moves_it(limit, version):
    source = "constant int t[] = {1, 2}; kernel void k(global int *p) { *p = t[*p] + 1; }"
    found = text(source, f"--spirv-max-version={limit}")
    assert f"Version: {version}" in found
    assert ("NoSignedWrap" in found) == (version == "1.4")
    assert "OpExtension" not in found


def test_version_rises_only_for_what_needs_it():
    source = """declare i32 @_Z17sub_group_shuffleij(i32, i32)
        define i32 @f(i32 %x) {
          %y = call i32 @_Z17sub_group_shuffleij(i32 %x, i32 1)
          ret i32 %y
        }"""
    assert "Version: 1.2" in text(SCALE)
    assert "Version: 1.3" in llvm(source)
    with pytest.raises(lanewise.CompileError, match=r"shuffle.*needs version 1\.3"):
        llvm(source, "--spirv-max-version=1.2")


def test_kernel_keeps_its_names_types_and_modes():
    source = """typedef struct { int a; } Box;
        __attribute__((reqd_work_group_size(8, 2, 1), work_group_size_hint(4, 1, 1)))
        kernel void k(const global uint *restrict words, global Box *boxes, Box box) {}"""
    found = text(source, "--spirv-gen-kernel-arg-name-md")
    for line in (
        "%words = OpFunctionParameter %_ptr_CrossWorkgroup_uint",
        "%boxes = OpFunctionParameter %_ptr_CrossWorkgroup_struct_Box",
        "OpDecorate %words FuncParamAttr NoAlias",
        "OpDecorate %box FuncParamAttr ByVal",
        "LocalSize 8 2 1",
        "LocalSizeHint 4 1 1",
        '"kernel_arg_type.k.uint*,Box*,Box,"',
        '"kernel_arg_type_qual.k.const restrict,,,"',
    ):
        assert line in found


def test_contraction_is_off_only_where_the_source_forbids_it():
    source = "kernel void k(global float *p) { float t = p[0] * p[1]; p[0] = t + p[2]; }"
    assert "ContractionOff" in text(f"#pragma OPENCL FP_CONTRACT OFF\n{source}")
    fast = text(source, "-cl-fast-relaxed-math")
    assert "ContractionOff" not in fast and "NotNaN|NotInf|NSZ|AllowRecip|Fast" in fast


def test_scopes_and_orders():
    source = """kernel void k(global atomic_int *g, local atomic_uint *l) {
          int seen = atomic_load_explicit(g, memory_order_acquire, memory_scope_device);
          atomic_fetch_max_explicit(l, 9, memory_order_relaxed, memory_scope_work_group);
          atomic_compare_exchange_strong_explicit(g, &seen, 7, memory_order_seq_cst,
                                                  memory_order_relaxed, memory_scope_all_devices);
          work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
        }"""
    found = text(source, "-cl-std=CL3.0").replace("%uint_", "")
    assert f"OpAtomicLoad %uint %g 1 {0x202}" in found
    assert "OpAtomicUMax %uint %l 2 0 9" in found
    assert f"OpAtomicCompareExchange %uint %g 0 {0x210} 0 7" in found
    assert f"OpControlBarrier 2 1 {0x210}" in found


def test_unroll_and_inline_hints():
    source = """__attribute__((noinline)) int f(int x) { return x; }
        kernel void k(global int *p, int n) {
          #pragma unroll 4
          for (int i = 0; i < n; i++) {
            #pragma nounroll
            for (int j = 0; j < n; j++) p[i] += f(j);
          }
        }"""
    assert re.findall(r"OpLoopMerge \S+ \S+ (.*)", text(source)) == ["Unroll", "DontUnroll"]
    assert "PartialCount 4" in text(source, "--spirv-max-version=1.4")
    assert "DontInline" in text(source)


def test_inference_leaves_no_needless_casts():
    source = """float sum(global float *p, global float *end) {
          float total = 0;
          while (p != end) total += *p++;
          return total + end[0];
        }
        kernel void k(global float *p) { float row[2] = {p[1], 0}; *p = sum(p, p + 9) + row[1]; }"""
    assert "OpBitcast" not in text(source)


def test_text_keeps_every_float_and_string():
    source = r"""target triple = "spir64"
        @"q\22\5C é" = addrspace(1) global {[4 x half], [5 x float], [4 x double]} {
          [4 x half] [half 0xH0001, half 0xH3555, half 0xHFC00, half 0xH7E00],
          [5 x float] [float 0x36A0000000000000, float 0x3FB99999A0000000, float -0.0,
                       float 0x7FF0000000000000, float 0x7FF8000000000000],
          [4 x double] [double 0x1, double 0.1, double 1.0e300, double 0xFFF0000000000000]}"""
    program = lanewise.compile(source, language="llvm")
    listing = program.unit.emit("spirv", assembly=True)
    assembled = run_tool("spirv-as", "--target-env=spv1.2", "-", "-o", "-", stdin=listing)

    def constants(module):
        return re.findall(r'OpConstant %[a-z]+ .*|".*"', validate_spirv(module))

    assert constants(assembled) == constants(program.emit("spirv"))


def test_array_longer_than_an_instruction():
    values = np.arange(70_000) % 26 + ord("a")
    source = f"""constant uchar table[] = "{bytes(values.tolist()).decode()}";
        kernel void k(global int *p) {{ p[get_global_id(0)] = table[p[get_global_id(0)]]; }}"""
    module, indices = binary(source), np.int32([0, 65531, 65532, 69999])
    run_tool("spirv-val", "-", stdin=module)
    expected = values[indices].tolist()
    DriverProgram(module).run("k", (4,), None, indices)
    assert indices.tolist() == expected


def test_specialization_constants_and_instructions_by_name():
    found = llvm("""
        declare i32 @_Z20__spirv_SpecConstantii(i32, i32)
        declare void @_Z17__spirv_IAddCarryii(ptr sret({i32, i32}), i32, i32)
        define void @f(ptr %out) {
          %n = call i32 @_Z20__spirv_SpecConstantii(i32 7, i32 3)
          call void @_Z17__spirv_IAddCarryii(ptr sret({i32, i32}) %out, i32 %n, i32 1)
          ret void
        }""")
    constant = re.search(r"(%\w+) = OpSpecConstant %uint 3", found)[1]
    assert f"OpDecorate {constant} SpecId 7" in found
    assert re.search(rf"OpIAddCarry \S+ {constant} %uint_1", found) and "Import" not in found


def test_pipes_and_device_side_enqueue_read_back(tmp_path):
    source = """kernel void k(global int *p, read_only pipe int in) {
          int n;
          read_pipe(in, &n);
          enqueue_kernel(get_default_queue(), 0, ndrange_1D(n), ^{ *p = n; });
        }"""
    flags = "--target=spir64", "-cl-std=CL2.0", "-emit-llvm", "-S", "-x", "cl", "-", "-o", "-"
    module = binary(run_tool("clang-19", *flags, stdin=source).decode(), language="llvm")
    found = validate_spirv(module)
    assert all(f"Op{name}" in found for name in ("ReadPipe", "BuildNDRange", "EnqueueKernel"))
    (tmp_path / "k.spv").write_bytes(module)
    run_tool("llvm-spirv-19", "-r", tmp_path / "k.spv")


def test_emitting_leaves_the_program_as_it_was():
    program = lanewise.compile("kernel void k(global int *p) { int a[99] = {0}; atomic_inc(p); }")
    before = program.emit("llvm")
    assert program.emit("spirv") == program.emit("spirv")
    assert program.emit("llvm") == before


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("define ptr @f(i32 %n) {\n%a = alloca i8, i32 %n\nret ptr %a }", "3:.*alloca.*constant"),
        ("define void @f(ptr %p) {\nstore ptr @f, ptr %p\nret void }", "3:.*pointers to functions"),
        ("define spir_kernel void @k() {\ncall void @k()\nret void }", "2:.*'k' is recursive"),
        ("@a = addrspace(1) global ptr addrspace(1) @a", "2:.*'a'.*leads back"),
        ("define float @f(i99 %x) {\n%y = uitofp i99 %x to float\nret float %y }", "3:.*uitofp"),
        (
            "declare void @__spirv_Kill()\ndefine void @f() {call void @__spirv_Kill() ret void}",
            "OpKill is no instruction",
        ),
    ],
)
def test_refusals_name_the_place_and_the_instruction(source, message):
    with pytest.raises(lanewise.CompileError, match=message):
        llvm(source)
