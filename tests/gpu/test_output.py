"""The files that the GPU targets write, checked by their vendors' tools, and what they refuse."""

import re

import pytest
from peers import run_tool

import lanewise
from lanewise.amdgpu.linker import link_code_object
from lanewise.driver import gpu
from lanewise.native.machine import Machine

both_targets = pytest.mark.parametrize("target", ["amdgpu", "ptx"])

SOURCE = """
global int counter = 3, zeros[5000];
global int *global pointer = &zeros[7];
constant float table[] = {1, 2, 3, 4};
__attribute__((noinline)) float helper(int *p) { return table[*p & 3] + counter++; }
kernel void first(global int *out, local float *extra) {
    local int tile[100];
    tile[get_local_id(0)] = sub_group_reduce_add(out[0]) + sub_group_any(out[1]);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[1] = sin(helper(out)) + helper(tile) + *pointer + native_log(native_exp(extra[3]));
    out[2] = native_sin(extra[0]) + native_cos(extra[1]) + native_sqrt(native_recip(extra[2]));
}
kernel __attribute__((reqd_work_group_size(8, 4, 1))) void second(global double *x, int i) {
    double scratch[64];
    for (int j = 0; j < 64; j++) scratch[j] = pow(x[j], x[i]);
    x[0] = scratch[i] + rsqrt((float)i);
}
"""


@pytest.fixture(scope="module")
def program():
    return lanewise.compile(SOURCE, "-cl-std=CL3.0")


@pytest.mark.parametrize("arch", ["gfx900", "gfx942:xnack-", "gfx1030", "gfx12-generic"])
def test_code_object_is_complete(program, arch):
    code = program.emit("amdgpu", arch)
    text = run_tool("llvm-readelf-22", "-h", "--notes", "--hash-symbols", "-", stdin=code).decode()
    assert "DYN (Shared object file)" in text
    assert f"amdgcn-amd-amdhsa--{arch}" in text
    assert re.search(r"OBJECT .* first\.kd", text) and re.search(r"OBJECT .* second\.kd", text)
    assert "dynamic_shared_pointer" in text
    assert run_tool("llvm-nm-22", "-u", "-", stdin=code) == b""


def test_linker_agrees_with_lld(program, tmp_path):
    """With each section put at our address for it, lld must write the same bytes."""
    backend = gpu.backend_for("amdgpu", "gfx90a")
    module = gpu.lower(program.unit.module, program.unit.options, backend)
    module.symbols["counter"].linkage = "external"  # so that the code goes through the GOT
    relocatable = Machine(backend.triple.name, "gfx90a").compile(gpu.llvm_text(module, backend))
    source, ours, theirs = (tmp_path / name for name in ("in.o", "ours", "theirs"))
    source.write_bytes(relocatable)
    ours.write_bytes(link_code_object(relocatable))
    sections = [".rodata", ".text", ".got", ".data", ".bss"]
    listing = run_tool("llvm-readelf-22", "-S", ours).decode()
    places = [(name, re.search(rf" \{name} +\w+ +(\w+)", listing)[1]) for name in sections]
    script = "".join(f"{name} 0x{address} : {{ *({name}) }} " for name, address in places)
    rest = ".dynsym .hash .gnu.hash .dynstr .rela.dyn .dynamic .note"
    script += ". = 0x100000; " + "".join(f"{name} : {{ *({name}) }} " for name in rest.split())
    (tmp_path / "script").write_text(f"SECTIONS {{ {script} }}")
    flags = "-shared", "-Bsymbolic", "-znorelro", "-T", tmp_path / "script"
    run_tool("ld.lld-22", *flags, source, "-o", theirs)

    def content(path):
        dumps = run_tool("llvm-readelf-22", *[f"-x{name}" for name in sections[:-1]], path)
        relocations = re.findall(rb".*RELATIVE64.*", run_tool("llvm-readelf-22", "-r", path))
        return dumps, sorted(relocations), run_tool("llvm-nm-22", "-D", path)

    assert len(content(ours)[1]) == 2
    assert content(ours) == content(theirs)


@pytest.mark.parametrize("arch", [None, "sm_90a", "sm_120"])
def test_ptx_assembles(program, arch, tmp_path):
    (tmp_path / "k.ptx").write_text(ptx := program.emit("ptx", arch))
    run_tool("ptxas", f"-arch={arch or 'sm_75'}", "-O0", tmp_path / "k.ptx", "-o", tmp_path / "k")
    assert ".extern .func" not in ptx
    assert ".reqntid 8, 4, 1" in ptx


def test_ptx_updates_keep_their_order_and_scope():
    source = """kernel void k(global atomic_int *p) {
        atomic_fetch_add_explicit(p, 1, memory_order_acq_rel, memory_scope_all_svm_devices); }"""
    ptx = lanewise.compile(source, "-cl-std=CL3.0").emit("ptx")
    steps = re.findall(r"(fence|atom)\S*\.(sys|gpu|cta)", ptx)
    assert steps == [("fence", "sys"), ("atom", "sys"), ("fence", "sys")]


def test_ptx_printf_has_one_conversion_for_each_element():
    source = r'kernel void k(long n) { printf("%+v2hhd %lu%%\n", (char2)(1, 2), n); }'
    ptx = lanewise.compile(source).emit("ptx")
    characters = re.search(r"format\w*\[\d+\] = {(.*)}", ptx)[1].split(",")
    assert bytes(map(int, characters)) == b"%+d,%+d %llu%%\n"


@both_targets
def test_resources(program, target):
    found = gpu.resources(program.unit.module, program.unit.options, target, None)
    assert list(found) == ["first", "second"]
    assert 400 <= found["first"]["bytes of local memory"] <= 416
    assert found["second"]["bytes of local memory"] == 0
    if target == "amdgpu":
        assert found["first"]["vector registers"] > 0
    else:
        assert found["second"]["bytes of private memory"] == 512


@both_targets
@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("kernel void k(read_only image2d_t i) {}", "image"),
        ("int f(void); kernel void k(global int *p) { *p = f(); }", "'f'"),
        ("kernel __attribute__((reqd_work_group_size(64, 64, 1))) void k() {}", "4096 items"),
        (
            "kernel void k(global int *p) { local int t[20000]; t[p[0]] = 1; p[1] = t[p[2]]; }",
            "80000 bytes of local memory",
        ),
    ],
)
def test_refusals_have_a_place(target, source, message):
    with pytest.raises(lanewise.CompileError, match=rf"<source>:1:\d+: error: .*{message}"):
        lanewise.compile(source).emit(target)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_amdgpu_printf_is_described_to_the_runtime(level):
    source = 'kernel void k(long n) { printf("%v2hlf %s %ld", (float2)(1, 2), "text", n); }'
    code = lanewise.compile(source, level).emit("amdgpu")
    notes = run_tool("llvm-readelf-22", "--notes", "-", stdin=code).decode()
    # The call's number, how many arguments it has, their sizes, and the format.
    assert "1:3:8:8:8:%v2hlf %s %ld" in notes
    # The allocator reads the buffer's address 72 bytes into the hidden arguments.
    assert re.search(rf"offset: +{8 + 72}\s+\.size: +8\s+\.value_kind: +hidden_printf", notes)


@both_targets
def test_printf_needs_a_literal_format(target):
    with pytest.raises(lanewise.CompileError, match=r"error: .*printf.* literal"):
        lanewise.compile("kernel void k(constant char *s) { printf(s, 1); }", "-w").emit(target)


@both_targets
def test_unknown_architecture(program, target):
    with pytest.raises(lanewise.CompileError, match=r"unknown \w+ architecture 'gfx90'"):
        program.emit(target, "gfx90")


def test_intrinsic_of_another_target():
    text = """target triple = "amdgcn-amd-amdhsa"
    define amdgpu_kernel void @k() {
      call void @llvm.amdgcn.s.sleep(i32 1)
      ret void
    }"""
    program = lanewise.compile(text, language="llvm")
    assert "s_sleep 1" in program.emit("amdgpu", assembly=True)
    with pytest.raises(lanewise.CompileError, match=r"sleep' is not an intrinsic of PTX"):
        program.emit("ptx")


def test_process_outlives_an_abort_in_llvm(program):
    source = """kernel void k(global int *p) {
        int huge[1000000]; huge[p[0]] = p[3]; huge[p[4]] = 2; p[1] = huge[p[2]]; }"""
    with pytest.raises(lanewise.CompileError, match=r"stack frame size .* exceeds limit"):
        lanewise.compile(source).emit("amdgpu")
    assert program.emit("amdgpu", "gfx1100").startswith(b"\x7fELF")
