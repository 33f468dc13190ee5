"""What kernels compute on the GPU targets."""

import ctypes
import re
from pathlib import Path

import numpy as np
import pytest
from gpu_routes import ROUTES, every_route, on_gpu

import lanewise

CASES = sorted(Path(__file__).parent.parent.glob("cases/*.cl"))
CL3 = "-cl-std=CL3.0"


@every_route
@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_case(run, path):
    source = path.read_text()
    header = dict(re.findall(r"^// (args|launch|expect): (.*)", source, re.MULTILINE))
    sizes = [tuple(map(int, size.split(","))) for size in header["launch"].split()]
    expected = list(map(int, header["expect"].split()))
    out = np.zeros(4096, np.int32)
    run(source, header["args"], "check", *sizes, out)
    assert out[: len(expected)].tolist() == expected


POSITIONS = """
kernel void k(global int *out, int dimensions) {
    out += 33 * get_global_linear_id();
    for (int d = 0; d < dimensions; d++) {
        size_t answers[] = {get_global_id(d), get_local_id(d), get_group_id(d), get_global_size(d),
            get_local_size(d), get_enqueued_local_size(d), get_num_groups(d), get_global_offset(d)};
        for (int i = 0; i < 8; i++) *out++ = answers[i];
    }
    *out = get_work_dim();
}"""


def positions(sizes, groups, offsets):
    rows = []
    for reverse in np.ndindex(sizes[::-1]):
        row = []
        for i, size, group, offset in zip(reverse[::-1], sizes, groups, offsets, strict=True):
            own = min(group, size - i // group * group)
            row += [i + offset, i % group, i // group, size, own, group, -(-size // group), offset]
        rows.append([*row, 0, 0, 0, 1, 1, 1, 1, 0, 3])  # a fourth dimension has one work-item
    return rows


@every_route
def test_work_item_functions(run):
    out = np.zeros((8 * 6 * 2, 33), np.int32)
    run(POSITIONS, CL3, "k", (8, 6, 2), (4, 2, 1), out, np.int32(4))
    assert out.tolist() == positions((8, 6, 2), (4, 2, 1), (0, 0, 0))


def test_amdgpu_has_offsets_and_partial_groups():
    out = np.zeros((7 * 5 * 3, 33), np.int32)
    run = ROUTES["amdgpu-ir"]
    run(POSITIONS, CL3, "k", (7, 5, 3), (4, 2, 3), out, np.int32(4), global_offset=(10, 20, 30))
    assert out.tolist() == positions((7, 5, 3), (4, 2, 3), (10, 20, 30))


@every_route
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_parameters_of_every_kind(run, level):
    source = """
    typedef struct { char tag; double weight; int counts[3]; } Item;
    global int calls = 40;
    global int *global counter = &calls;
    constant short table[] = {100, 200};
    kernel void inner(global double *out, Item item) { item.tag++; out[0] = item.tag; }
    kernel void k(global double *out, char c, Item item, float3 v, constant int *fixed,
                  local int *first, ushort s, local double *second) {
        local int own[4];
        int i = get_local_id(0);
        own[i] = i, first[i] = 10 * i, second[i] = 0.5 * i;
        barrier(CLK_LOCAL_MEM_FENCE);
        out += 5 * i;
        inner(out, item);
        out[1] = item.tag + item.weight + item.counts[i % 3];
        out[2] = c + s + v.x + v.z;
        out[3] = own[3 - i] + first[3 - i] + second[3 - i];
        out[4] = fixed[i] + table[i & 1] + *counter;
    }"""
    item = np.array((7, 0.25, (10, 20, 30)), np.dtype("i1,f8,3i4", align=True)).tobytes()
    out, fixed = np.zeros((4, 5)), np.int32([1, 2, 3, 4])
    args = [out, np.int8(-3), item, np.float32([1, 2, 4, 0]).tobytes(), fixed]
    args += [lanewise.LocalMemory(16), np.uint16(30000), lanewise.LocalMemory(32)]
    run(source, [CL3, level], "k", (4,), (4,), *args)
    assert out.tolist() == [
        [8, 17.25 + i % 3 * 10, 30002, 11.5 * (3 - i), 141 + i + i % 2 * 100] for i in range(4)
    ]


@every_route
def test_null_and_generic_pointers(run):
    source = """
    typedef struct { local int *near; private int *own; int after; } Pointers;
    kernel void k(global int *out) {
        local int tile[4];
        int i = get_local_id(0), own = 0, zero = out[63];
        Pointers all[2] = {{tile + zero, &own, 5}};
        Pointers *chosen = all + (i & 1);
        local int *near = chosen->near;
        int *any = i == 0 ? (int *)near : i == 1 ? near : i == 2 ? (int *)&own : (int *)out;
        int answers[] = {
            near == 0, chosen->own == 0, any == 0, (local int *)(int *)near == 0,
            ((int *)chosen)[4 + zero],
            any && to_local(any), any && to_private(any), any && to_global(any)};
        for (int j = 0; j < 8; j++) out[8 * i + j] = answers[j];
    }"""
    out = np.zeros(64, np.int32)
    run(source, CL3, "k", (4,), (4,), out)
    assert out[:32].reshape(4, 8).tolist() == [
        [0, 0, 0, 0, 5, 1, 0, 0],
        [1, 1, 1, 1, 0, 0, 0, 0],
        [0, 0, 0, 0, 5, 0, 1, 0],
        [1, 1, 0, 1, 0, 0, 0, 1],
    ]


@every_route
def test_atomics_at_every_scope(run):
    source = """
    kernel void k(global atomic_int *out, global atomic_long *wide) {
        local atomic_int count;
        int i = get_global_id(0);
        if (get_local_id(0) == 0) atomic_init(&count, 0);
        work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_device);
        atomic_fetch_add_explicit(&count, 1, memory_order_relaxed, memory_scope_work_group);
        atomic_fetch_add_explicit(out, i, memory_order_acq_rel, memory_scope_device);
        atomic_fetch_max_explicit(out + 1, i, memory_order_seq_cst, memory_scope_all_svm_devices);
        atomic_fetch_sub_explicit(out + 2 + i, 3, memory_order_release, memory_scope_work_item);
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acquire, memory_scope_work_item);
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_fetch_add(wide, (long)atomic_load(&count) << 32);
    }"""
    out, wide = np.zeros(258, np.int32), np.zeros(1, np.int64)
    run(source, CL3, "k", (256,), (64,), out, wide)
    assert out.tolist() == [255 * 128, 255, *[-3] * 256]
    assert wide[0] == 256 * 64 << 32


@every_route
@pytest.mark.parametrize(("type", "dtype"), [("int", np.int32), ("double", np.float64)])
def test_collectives_with_a_partial_sub_group(run, type, dtype):
    source = """
    kernel void k(global T *out, global const T *in) {
        T x = in[get_local_linear_id()];
        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        T answers[] = {
            get_max_sub_group_size(), get_sub_group_size(), get_num_sub_groups(),
            get_sub_group_id(), get_sub_group_local_id(), sub_group_broadcast(x, 3u),
            sub_group_reduce_min(x), sub_group_scan_inclusive_max(x),
            sub_group_scan_exclusive_add(x), !!sub_group_any(x > 95), !!sub_group_all(x > -95),
            work_group_scan_inclusive_add(x)};
        for (int j = 0; j < 12; j++) out[12 * get_local_linear_id() + j] = answers[j];
    }"""
    x = np.random.default_rng(1).integers(-100, 100, 150).astype(dtype)
    out = np.zeros((150, 12), dtype)
    run(source, [CL3, f"-DT={type}"], "k", (15, 10), (15, 10), out, x)
    wave = int(out[0, 0])
    assert wave in (32, 64)
    for i, row in enumerate(out.tolist()):
        group, lane = divmod(i, wave)
        part = x[group * wave :][:wave]
        assert row[1:6] == [len(part), -(-150 // wave), group, lane, part[3]]
        assert row[6:9] == [part.min(), part[: lane + 1].max(), part[:lane].sum()]
        assert row[9:] == [any(part > 95), all(part > -95), x[: i + 1].sum()]


@every_route
def test_native_functions(run):
    references = {
        "sin": np.sin,
        "cos": np.cos,
        "tan": np.tan,
        "exp": np.exp,
        "exp2": np.exp2,
        "exp10": lambda x: 10**x,
        "log": np.log,
        "log2": np.log2,
        "log10": np.log10,
        "sqrt": np.sqrt,
        "rsqrt": lambda x: x**-0.5,
        "recip": np.reciprocal,
    }
    calls = "".join(f"*out++ = native_{name}(x);" for name in references)
    x = np.float32([0.25, 0.75, 2.5, 9])
    source = f"""kernel void k(global float *out, global float *xs) {{
        float x = xs[get_global_id(0)];
        out += {len(references)} * get_global_id(0);
        {calls}
    }}"""
    out = np.zeros((4, len(references)), np.float32)
    run(source, "", "k", (4,), (4,), out, x)
    assert np.allclose(out.T, [function(x) for function in references.values()], rtol=1e-4)


def test_printf_on_a_gpu(capfd):
    source = r"""kernel void k(global int *out) {
        out[0] = printf("%s %5.2f %hhd %lx 100%% %c\n", "text", 1.5f, 255, 1ul << 40, 'z');
        int16 n = (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
        printf("%v2hlg|%v2hhu|%F|%v16hlx|%v16hlx\n",
               (float2)(1, 2.5f), (uchar2)(7, 200), 2.0, n, n);
    }"""
    out = np.ones(1, np.int32)
    on_gpu(source, "-w", "k", (1,), (1,), out)
    ctypes.CDLL(None).fflush(None)
    digits = ",".join("0123456789abcdef")
    assert capfd.readouterr().out.splitlines() == [
        "text  1.50 -1 10000000000 100% z",
        f"1,2.5|7,200|2.000000|{digits}|{digits}",
    ]
    assert out[0] == 0
