"""Whatever is wrong with a module, the answer is a diagnostic that points to it."""

import random

import llvmlite.binding as llvm
import numpy as np
import pytest
from llvm.mutations import mutate

import lanewise
from lanewise.diagnostics import Source
from lanewise.llvm.printer import print_module
from lanewise.llvm.reader.module import Input, read_module, target_of

SAMPLE = """target triple = "spir64"
; café
%pair = type { i8, i32 }
@table = internal addrspace(2) constant [2 x %pair] [%pair { i8 1, i32 2 }, %pair zeroinitializer]
@__spirv_BuiltInGlobalSize = external addrspace(1) constant <3 x i64>
declare spir_func i64 @_Z13get_global_idj(i32 noundef)
declare spir_func i32 @_Z17__spirv_ocl_s_maxii(i32, i32)
define internal spir_func i32 @first(ptr noundef %p) {
  %v = load i32, ptr %p, align 4
  ret i32 %v
}
define spir_kernel void @k(ptr addrspace(1) noalias %out) !kernel_arg_type !0 {
entry:
  %slot = alloca i32, align 4
  %id = call spir_func i64 @_Z13get_global_idj(i32 0)
  %size = load i64, ptr addrspace(1) @__spirv_BuiltInGlobalSize, align 8
  %at = getelementptr [2 x %pair], ptr addrspace(2) @table, i64 0, i64 %id, i32 1
  %two = load i32, ptr addrspace(2) %at, align 4
  store i32 %two, ptr %slot, align 4
  switch i64 %size, label %done [ i64 1, label %more ]
more:
  %a = call spir_func i32 @first(ptr %slot)
  %b = call spir_func i32 @_Z17__spirv_ocl_s_maxii(i32 %a, i32 1)
  %c = add i32 %b, 3
  br label %done
done:
  %r = phi i32 [ 0, %entry ], [ %c, %more ]
  store i32 %r, ptr addrspace(1) %out, align 4
  ret void
}
!0 = !{!"int*"}
"""


def load(folder, name, data):
    (folder / name).write_bytes(data)
    return lanewise.load(folder / name)


def refusal(folder, name, data):
    with pytest.raises(lanewise.CompileError) as caught:
        load(folder, name, data)
    assert not isinstance(caught.value, lanewise.InternalError)
    return caught.value.diagnostics[0]


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("%c = add i32", "%c = frob i32", 24, "expected instruction opcode"),
        ("%c = add i32", "%c = add\N{NO-BREAK SPACE}i32", 24, "unexpected character '\\xa0'"),
        ("%c = add i32 %b", "%c = add i32 %r", 24, "does not dominate"),
        ("%c = add i32 %b, 3", '%c = call i32 asm "nop", "=r"()', 24, "inline assembly"),
        ("@first(ptr %slot)", "%slot(ptr %slot)", 22, "through a pointer"),
        ("  br label %done", "  call void @llvm.va_end(ptr %slot)\nbr label %done", 25, "va_end"),
        ("alloca i32", "alloca fp128", 14, "'fp128' is not supported"),
        ("alloca i32", "alloca ptr addrspace(77)", 14, "address space 77"),
        ("alloca i32", "alloca <99999 x i8>", 14, "at most 4096 elements"),
        ("alloca i32", "alloca [4000000000 x [4000 x i8]]", 14, "at most"),
        ("alloca i32", f"alloca {'[1 x ' * 200}i8{']' * 200}", 14, "only 100 deep"),
        ("= internal addrspace(2)", "= internal thread_local addrspace(2)", 4, "thread-local"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_errors_point_into_the_users_file(old, new, line, words, tmp_path):
    diagnostic = refusal(tmp_path, "k.ll", SAMPLE.replace(old, new).encode())
    assert words in diagnostic.message
    assert (diagnostic.file, diagnostic.line) == (str(tmp_path / "k.ll"), line)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (SAMPLE.replace("spir64", "x86_64-linux").encode(), "the triple 'x86_64-linux'"),
        (SAMPLE.encode("utf-16"), "NUL byte"),
        (b"@g = global " + b"[1 x " * 300_000, "nested too deeply"),
        (
            b'target triple = "amdgcn"\n@g = global { ptr addrspace(3), i32 } undef',
            "lays out",
        ),
    ],
    ids=["triple", "utf-16", "crash", "layout"],
)
def test_modules_that_are_refused_whole(data, words, tmp_path):
    assert words in refusal(tmp_path, "k.ll", data).message


@pytest.mark.parametrize(
    "data",
    [SAMPLE.replace("\n", "\r\n").encode("utf-8-sig"), SAMPLE.encode("latin-1")],
    ids=["windows", "latin-1"],
)
def test_files_as_editors_save_them(data, tmp_path):
    program, out = load(tmp_path, "k.ll", data), np.zeros(1, np.int32)
    program.k((1,), None, out)
    assert out[0] == 5
    with pytest.raises(lanewise.KernelError) as fault:
        program.k((3,), None, out)
    assert fault.value.line == 18


def test_damaged_bitcode_gets_one_line(tmp_path):
    bitcode, rng = llvm.parse_assembly(SAMPLE, llvm.create_context()).as_bitcode(), random.Random(5)
    assert "k" in load(tmp_path, "k.bc", bitcode).kernels
    damaged = [bitcode[:length] for length in (0, 4, 41, len(bitcode) // 8 * 4)]
    damaged += [bitcode[:at] + rng.randbytes(200) + bitcode[at + 200 :] for at in (40, 600, 1400)]
    for data in damaged:
        diagnostic = refusal(tmp_path, "k.bc", data)
        assert "cannot read the bitcode in" in diagnostic.message
        assert "\n" not in str(diagnostic)


def test_bitcode_of_a_newer_llvm(tmp_path):
    bitcode = llvm.parse_assembly(SAMPLE, llvm.create_context()).as_bitcode()
    tens = 16 * 8 + 6 + 6 * len("LLVM")  # the bit where the producer's version starts
    newer = (int.from_bytes(bitcode, "little") + (1 << tens)).to_bytes(len(bitcode), "little")
    assert "from LLVM 32" in refusal(tmp_path, "k.bc", newer).message


def test_mutations_are_read_or_refused():
    rng, pool, outcomes = random.Random(1), [SAMPLE], set()
    for _ in range(600):
        text = mutate(rng.choice(pool), rng)
        try:
            parsed = llvm.parse_assembly(text, llvm.create_context())
            parsed.verify()
        except RuntimeError:
            continue
        given = Input("k.ll", str(parsed), Source("k.ll", text))
        try:
            triple = target_of(given)
            printed = print_module(read_module(given, triple), triple)
        except lanewise.CompileError as error:
            outcomes.add("refused" if "k.ll" in str(error) else str(error))
        else:
            llvm.parse_assembly(printed, llvm.create_context())
            outcomes.add("read")
            pool.append(text)
    assert outcomes == {"read", "refused"}
