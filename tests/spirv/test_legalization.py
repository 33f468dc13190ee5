"""What optimizers leave in LLVM IR, as SPIR-V on a driver, against answers worked out here."""

import struct

import numpy as np
import pytest
from peers import DriverProgram, validate_spirv

import lanewise

BYTES = np.random.default_rng(5).integers(0, 256, 128, np.uint8)


def run(body, data=BYTES, before="", items=1, driver="intel"):
    """What memory holds after a kernel whose one parameter, %p, points to a copy of the data."""
    text = f"""target triple = "spir64"
        {before}
        declare i64 @_Z13get_global_idj(i32)
        define spir_kernel void @k(ptr addrspace(1) %p) {{
        entry:
          %id = call i64 @_Z13get_global_idj(i32 0)
          %q = getelementptr i8, ptr addrspace(1) %p, i64 64
          {body}
          ret void
        }}"""
    binary = lanewise.compile(text.replace("gptr", "ptr addrspace(1)"), language="llvm").emit(
        "spirv"
    )
    validate_spirv(binary)
    memory = np.array(data)
    DriverProgram(binary, driver=driver).run("k", (items,), None, memory)
    return memory


def after(*written):
    """The bytes, with these written from offset 64 on."""
    tail = b"".join(np.asarray(part).tobytes() for part in written)
    return [*BYTES[:64], *tail, *BYTES[64 + len(tail) :]]


def test_odd_vector_widths():
    found = run("""
        %a = load <5 x i16>, gptr %p
        %sum = add <5 x i16> %a, <i16 1, i16 2, i16 3, i16 4, i16 5>
        %low = icmp slt <5 x i16> %sum, zeroinitializer
        %pick = select <5 x i1> %low, <5 x i16> %a, <5 x i16> %sum
        %lane = extractelement <5 x i16> %pick, i64 %id
        %put = insertelement <5 x i16> %pick, i16 %lane, i32 4
        %six = shufflevector <5 x i16> %put, <5 x i16> %a, <6 x i32> <i32 4, i32 3, i32 2, i32 1, i32 9, i32 5>
        %floats = bitcast <6 x i16> %six to <3 x float>
        store <3 x float> %floats, gptr %q, align 4""")  # noqa: E501
    a = BYTES[:10].view(np.int16)
    total = a + np.arange(1, 6, dtype=np.int16)
    pick = np.where(total < 0, a, total)
    assert found.tolist() == after(pick[[0, 3, 2, 1]], a[[4, 0]])


def test_truth_values_in_memory_and_as_bits():
    found = run(
        """
        %a = load <16 x i8>, gptr %p
        %signs = icmp slt <16 x i8> %a, zeroinitializer
        store <16 x i1> %signs, gptr %q
        %slot = getelementptr [2 x {i1, i32}], gptr @flags, i64 0, i64 %id
        %pair = load {i1, i32}, gptr %slot
        %flag = extractvalue {i1, i32} %pair, 0
        %next = getelementptr i1, gptr %q, i64 2
        store i1 %flag, gptr %next
        %number = extractvalue {i1, i32} %pair, 1
        %byte = trunc i32 %number to i8
        %last = getelementptr <9 x i1>, gptr %q, i64 1
        %third = getelementptr i8, gptr %last, i64 1
        store i8 %byte, gptr %third""",
        before="""@flags = internal addrspace(1) global [2 x {i1, i32}]
            [{i1, i32} {i1 true, i32 7}, {i1, i32} zeroinitializer]""",
    )
    signs = np.packbits(BYTES[:16] >= 128, bitorder="little")
    assert found.tolist() == after(signs, np.uint8([1, 7]))


@pytest.mark.parametrize(("to", "start"), [(3, 0), (0, 3), (5, 5)])
def test_memmove_of_overlapping_bytes(to, start):
    found = run(f"""
        %to = getelementptr i8, gptr %p, i64 {to}
        %from = getelementptr i8, gptr %p, i64 {start}
        %size = add i64 %id, 21
        call void @llvm.memmove.p1.p1.i64(gptr %to, gptr %from, i64 %size, i1 false)""")
    expected = BYTES.copy()
    expected[to : to + 21] = BYTES[start : start + 21]
    assert found.tolist() == expected.tolist()


def test_memset_of_constant_and_varying_bytes():
    found = run("""
        %byte = load i8, gptr %p
        call void @llvm.memset.p1.i32(gptr %q, i8 %byte, i32 13, i1 false)
        call void @llvm.memset.p1.i64(gptr align 4 %q, i8 171, i64 7, i1 false)
        call void @llvm.memset.p1.i64(gptr %q, i8 0, i64 2, i1 false)""")
    assert found.tolist() == after(np.uint8([0] * 2 + [171] * 5 + [BYTES[0]] * 6))


def test_vectors_of_pointers_and_masks():
    found = run("""
        %from = getelementptr i32, gptr %p, <4 x i32> <i32 3, i32 1000000000, i32 0, i32 2>
        %got = call <4 x i32> @llvm.masked.gather.v4i32.v4p1(<4 x gptr> align 4 %from,
            <4 x i1> <i1 1, i1 0, i1 1, i1 1>, <4 x i32> splat (i32 9))
        call void @llvm.masked.store.v4i32.p1(<4 x i32> %got, gptr align 4 %q,
            <4 x i1> <i1 1, i1 1, i1 1, i1 0>)""")
    words = BYTES.view(np.int32)
    assert found.tolist() == after(words[3], np.int32(9), words[0])


def test_reductions_and_ieee_extremes():
    data = np.zeros(32, np.float32)
    data[:8] = 0.0, -0.0, 1.5, 3, np.nan, 2, 1, 4
    found = run(
        """
        %a = load <4 x float>, gptr %p
        %all = load <8 x float>, gptr %p
        %least = call float @llvm.vector.reduce.fminimum.v4f32(<4 x float> %a)
        %sum = call float @llvm.vector.reduce.fadd.v4f32(float 10.0, <4 x float> %a)
        %number = call float @llvm.vector.reduce.fmax.v8f32(<8 x float> %all)
        %nan = call float @llvm.vector.reduce.fmaximum.v8f32(<8 x float> %all)
        %r0 = insertvalue [4 x float] poison, float %least, 0
        %r1 = insertvalue [4 x float] %r0, float %sum, 1
        %r2 = insertvalue [4 x float] %r1, float %number, 2
        %r3 = insertvalue [4 x float] %r2, float %nan, 3
        store [4 x float] %r3, gptr %q""",
        data,
    )
    assert found[16:19].tobytes() == struct.pack("3f", -0.0, 14.5, 4) and np.isnan(found[19])


def test_tables_of_pointers_and_private_constants():
    found = run(
        """
        %entry.at = getelementptr [2 x ptr addrspace(2)], ptr addrspace(2) @table, i64 0, i64 %id
        %pointer = load ptr addrspace(2), ptr addrspace(2) %entry.at
        %index = load i32, ptr addrspace(2) %pointer
        %at = getelementptr [3 x i32], ptr @switch, i32 0, i32 %index
        %value = load i32, ptr %at
        store i32 %value, gptr %q""",
        before="""
        @numbers = internal addrspace(2) constant [3 x i32] [i32 1, i32 0, i32 2]
        @table = internal addrspace(2) constant [2 x ptr addrspace(2)] [
            ptr addrspace(2) getelementptr (i8, ptr addrspace(2) @numbers, i64 8),
            ptr addrspace(2) @numbers]
        @switch = private constant [3 x i32] [i32 11, i32 22, i32 33]""",
    )
    assert found.tolist() == after(np.int32(33))


def test_aggregates_in_phis_and_edges_to_one_block():
    found = run(
        """
          %n = trunc i64 %id to i32
          switch i32 %n, label %other [i32 0, label %join  i32 2, label %join]
        other:
          %odd = trunc i32 %n to i1
          %chosen = select i1 %odd, {i32, i1} {i32 5, i1 1}, {i32, i1} {i32 6, i1 0}
          br i1 %odd, label %join, label %join
        join:
          %pair = phi {i32, i1} [{i32 4, i1 0}, %entry], [{i32 4, i1 0}, %entry],
              [%chosen, %other], [%chosen, %other]
          %value = extractvalue {i32, i1} %pair, 0
          %at = getelementptr i32, gptr %p, i64 %id
          store i32 %value, gptr %at""",
        np.zeros(5, np.int32),
        items=5,
    )
    assert found.tolist() == [4, 5, 4, 5, 6]


def test_atomics_on_floats_and_narrow_integers():
    found = run(
        """
        %sum = atomicrmw fadd gptr %p, float 0.5 monotonic
        %p4 = getelementptr i8, gptr %p, i64 4
        %wrapped = atomicrmw uinc_wrap gptr %p4, i32 6 acq_rel
        %p9 = getelementptr i8, gptr %p, i64 9
        %byte = atomicrmw add gptr %p9, i8 3 seq_cst
        %p10 = getelementptr i8, gptr %p, i64 10
        %first = cmpxchg gptr %p10, i16 0, i16 77 seq_cst monotonic
        %won = extractvalue {i16, i1} %first, 1
        %count = zext i1 %won to i32
        %p12 = getelementptr i8, gptr %p, i64 12
        %winners = atomicrmw add gptr %p12, i32 %count monotonic""",
        np.zeros(16, np.uint8),
        items=1000,
    )
    assert found.tobytes() == struct.pack("fiBBhi", 500, 1000 % 7, 0, 3000 % 256, 77, 1)


def test_atomics_on_pointers():
    found = run(
        """
        %old = atomicrmw xchg gptr %p, gptr %q seq_cst
        %pair = cmpxchg gptr %p, gptr %q, gptr %old seq_cst seq_cst
        %seen = extractvalue {gptr, i1} %pair, 0
        store i32 42, gptr %seen""",
        driver="pocl",
    )
    assert found.tolist() == after(np.int32(42))
