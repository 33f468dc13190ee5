"""Every width, and every kind of processor, gives what width 1 and NumPy give."""

import re
from pathlib import Path

import numpy as np
import pytest

import lanewise
from lanewise.targets import processors

TESTS = Path(__file__).parents[1]
PROGRAMS = sorted([*TESTS.glob("cases/*.cl"), *TESTS.glob("programs/*.cl")])
WIDTHS = 1, 2, 4, 8, 16, 32, 64
N = 203  # no width divides it
I = np.arange(N)  # noqa: E741


def run_program(path, flags, check="bounds"):
    header = dict(re.findall(r"^// (args|launch|expect): (.*)", path.read_text(), re.MULTILINE))
    sizes = [tuple(map(int, size.split(","))) for size in header["launch"].split()]
    expected, out = list(map(int, header["expect"].split())), np.zeros(4096, np.int32)
    lanewise.load(path, f"{header.get('args', '')} -w {flags}", check=check).check(*sizes, out)
    assert out[: len(expected)].tolist() == expected, flags


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_self_checking_program(path):
    for width in WIDTHS if path.parent.name == "cases" else (1, 8):
        run_program(path, f"-fsimd-width={width}")
    run_program(path, "", "off")
    run_program(path, "-O0")
    run_program(path, "", "full")


def scattered(indices, values, size=8 * N):
    out = np.zeros(size, np.int64)
    out[indices] = values
    return out


def collatz(n):
    steps = 0
    while n != 1:
        n, steps = 3 * n + 1 if n % 2 else n // 2, steps + 1
    return steps


# Bodies of `k(global const T *a, global T *out, int n)`, where i is the id and n is N, and the
# start of `out` as a function of `a`.
PATTERNS = {
    "contiguous": ("out[i] = a[i] + a[i + 1];", lambda a: a[I] + a[I + 1]),
    "reversed": ("out[n - 1 - i] = a[3 * n - 2 * i];", lambda a: a[3 * N - 2 * I][::-1]),
    "pitch 3": (
        "T x = a[3 * i], z = a[3 * i + 2]; out[3 * i + 1] = x; out[3 * i] = z;",
        lambda a: scattered([*3 * I + 1, *3 * I], [*a[3 * I], *a[3 * I + 2]]),
    ),
    "pitch 6, masked": (
        "if (i % 3) { T x = a[6 * i + 1], y = a[6 * i + 4]; out[6 * i] = x; out[6 * i + 5] = y; }",
        lambda a: scattered(
            [*6 * I, *6 * I + 5], [*a[6 * I + 1] * (I % 3 > 0), *a[6 * I + 4] * (I % 3 > 0)]
        ),
    ),
    "vectors": (
        "vstore4(vload4(i, a).wzyx, i, out);",
        lambda a: a[: 4 * N].reshape(N, 4)[:, ::-1].ravel(),
    ),
    "gathered rows": (
        "if (i & 2) vstore3(vload3(i * i % n, a), i * 5 % n, out);",
        lambda a: scattered(
            (3 * (I * 5 % N))[I & 2 > 0, None] + [0, 1, 2],
            a[(3 * (I * I % N))[I & 2 > 0, None] + [0, 1, 2]],
        ),
    ),
    "gather and scatter": (
        "out[i * 5 % n] = a[(int)a[i]];",
        lambda a: scattered(I * 5 % N, a[a[I]]),
    ),
    "clamped": ("out[i] = a[clamp(i - 5, 0, 150)];", lambda a: a[np.clip(I - 5, 0, 150)]),
    "wrapped": (
        "out[(i + 77) % n] = a[(uchar)(i + 100)] + a[i / (n - 103)];",
        lambda a: np.roll(a[(I + 100) % 256] + a[I // 100], 77),
    ),
    "unsigned below zero": (
        "uint u = i - 3; if (i >= 3) out[u] = a[u];",
        lambda a: scattered(I[:-3], a[I[:-3]]),
    ),
    "moving pointer": (
        "T s = 0; for (global const T *p = a + i; p < a + 2 * n; p += 90) s += *p; out[i] = s;",
        lambda a: [a[i : 2 * N : 90].sum() for i in I],
    ),
    "rows": (
        "T s = 0; for (int k = 1; k < n - 195; k++) s += a[i * (n - 196) + k] * (k % 2);"
        " out[i] = s;",
        lambda a: a[7 * I + 1] + a[7 * I + 3] + a[7 * I + 5] + a[7 * I + 7],
    ),
    "chunks": (
        "T s = 0; for (ulong k = 6 * i; k < 6 * i + i % 11; k++) s += a[k]; out[i] = s;",
        lambda a: [a[6 * i :][: i % 11].sum() for i in I],
    ),
    "offset read by many": (
        "out[i] = a[(int)a[i / 64] + i % 64];",
        lambda a: a[a[I // 64] + I % 64],
    ),
    "private array": (
        "T t[5]; for (int k = 0; k < n - 198; k++) t[k] = a[i + k];"
        " out[i] = t[i % 5] + t[n - 200];",
        lambda a: a[I + I % 5] + a[I + 3],
    ),
    "divergent loop": (
        "int s = 0; for (long m = i + 1; m != 1; s++) m = m % 2 ? 3 * m + 1 : m / 2; out[i] = s;",
        lambda a: [collatz(i + 1) for i in I],
    ),
    "division": (
        "int d = a[i] - 9; if (d) out[i] = abs(i / d) % 100 + (uint)i % (uint)abs(d);",
        lambda a: [i // abs(d) % 100 + i % abs(d) if d else 0 for i, d in enumerate(a[I] - 9)],
    ),
    "switch": (
        "switch (i % 6) { case 0: out[i] = 7; case 1: out[i] += 1; break; case 4: return;"
        " default: out[i] = a[i]; } out[i] += 2;",
        lambda a: np.choose(I % 6, [10, 3, a[I] + 2, a[I] + 2, 0, a[I] + 2]),
    ),
}
TYPES = {"uchar": np.uint8, "short": np.int16, "float": np.float32, "long": np.int64}


def check_pattern(name, type, flags):
    body, reference = PATTERNS[name]
    source = f"""typedef {type} T;
        kernel void k(global const T *a, global T *out, int n) {{
            int i = get_global_id(0); {body}
        }}"""
    a, out = np.random.default_rng(1).integers(0, 20, 8 * N), np.zeros(8 * N, TYPES[type])
    lanewise.compile(source, flags).k((N,), None, a.astype(TYPES[type]), out, N)
    expected = np.asarray(reference(a))
    assert out[: len(expected)].tolist() == expected.tolist(), (type, flags)
    assert not out[len(expected) :].any()


@pytest.mark.parametrize("name", PATTERNS)
def test_pattern_at_every_width(name):
    for index, width in enumerate(WIDTHS):
        check_pattern(name, "float", f"-fsimd-width={width}")
        check_pattern(name, ["uchar", "short", "long"][index % 3], f"-fsimd-width={width}")


@pytest.mark.parametrize("name", PATTERNS)
@pytest.mark.parametrize("features", ["", "+avx"])
def test_pattern_without_predication(name, features, monkeypatch):
    processor = processors.describe("x86_64", features)
    monkeypatch.setattr(processors, "describe", lambda *_: processor)
    for type in ("uchar", "float"):
        check_pattern(name, type, "-fsimd-width=8")


IDS = """kernel void ids(global long *out, long count) {
    size_t at = 0;
    for (int d = get_work_dim() - 1; d >= 0; d--)
        at = at * get_global_size(d) + get_global_id(d) - get_global_offset(d);
    for (uint d = 0; d < 4; d++) {
        global long *row = out + (at * 4 + d) * 5;
        row[0] = get_global_id(d);
#ifdef GROUPS
        row[1] = get_local_id(d), row[2] = get_group_id(d);
        row[3] = get_local_size(d), row[4] = get_num_groups(d);
        barrier(CLK_GLOBAL_MEM_FENCE);
#endif
    }
}"""


@pytest.mark.parametrize("flags", ["", "-DGROUPS"])
@pytest.mark.parametrize(
    ("size", "group", "offset"),
    [
        ((70,), (35,), (9,)),
        ((70,), (32,), None),
        ((1, 40), (1, 20), (1 << 40, 3)),
        ((9, 5, 3), (4, 2, 3), (1, 2, 3)),
        ((2, 3, 64), (2, 1, 32), None),
    ],
)
def test_work_item_functions(size, group, offset, flags):
    out = np.zeros((*size[::-1], 4, 5), np.int64)
    lanewise.compile(IDS, flags).ids(size, group, out, out.size, global_offset=offset)
    expected = np.zeros_like(out)
    expected[..., 3:] = 1
    for d, id in enumerate(np.indices(size[::-1])[::-1]):
        own_size = np.minimum(group[d], size[d] - id // group[d] * group[d])
        columns = id + (offset[d] if offset else 0), id % group[d], id // group[d], own_size
        expected[..., d, :] = np.stack([*columns, 0 * id - (-size[d] // group[d])], -1)
    known = 5 if flags else 1
    assert np.array_equal(out[..., :known], expected[..., :known])


@pytest.mark.parametrize("width", WIDTHS)
def test_barriers_and_atomics(width):
    source = """kernel void k(global const int *a, global int *sums, global int *totals,
                              global int *tickets, local int *scratch) {
        int l = get_local_id(0), mine = a[get_global_id(0)];
        scratch[l] = mine;
        for (int step = 1; step < get_local_size(0); step *= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            int left = l >= step ? scratch[l - step] : 0;
            barrier(CLK_LOCAL_MEM_FENCE);
            scratch[l] += left;
        }
        sums[get_global_id(0)] = scratch[l] - mine;
        atomic_add(totals + mine % 3, mine);
        atomic_min(totals + 3, -mine);
        if (mine & 1) tickets[atomic_add(totals + 4, 2) / 2] = get_global_id(0);
    }"""
    a = np.random.default_rng(2).integers(0, 1000, (40, 50), np.int32)
    sums, totals, tickets = np.zeros_like(a), np.zeros(5, np.int32), np.full(a.size, -1, np.int32)
    kernel = lanewise.compile(source, f"-fsimd-width={width}").k
    kernel((a.size,), (50,), a, sums, totals, tickets, lanewise.LocalMemory(200))
    odd = np.flatnonzero(a & 1)
    assert np.array_equal(sums, a.cumsum(1) - a)
    assert totals.tolist() == [*(a[a % 3 == r].sum() for r in range(3)), -a.max(), 2 * len(odd)]
    assert np.array_equal(np.sort(tickets[: len(odd)]), odd)


def test_lists_built_with_compare_exchange_hold_every_key_once():
    source = """typedef struct { uint key; atomic_uintptr_t next; } Node;
    kernel void link(global const uint *keys, global Node *nodes, uint bins) {
        global Node *mine = nodes + bins + get_global_id(0);
        mine->key = keys[get_global_id(0)];
        global atomic_uintptr_t *head = &nodes[mine->key % bins].next;
        uintptr_t seen = atomic_load(head);
        do atomic_store(&mine->next, seen);
        while (!atomic_compare_exchange_weak(head, &seen, (uintptr_t)mine));
    }"""
    program, bins = lanewise.compile(source, "-cl-std=CL3.0"), 7
    keys = np.random.default_rng(3).permutation(100_000).astype(np.uint32)
    nodes = np.zeros(bins + keys.size, program.dtypes["Node"])
    program.link(keys.shape, None, keys, nodes, bins)
    following, stored = nodes["next"].tolist(), nodes["key"].tolist()
    for at in range(bins):
        found, address = [], following[at]
        while address:
            index = (address - nodes.ctypes.data) // nodes.itemsize
            found.append(stored[index])
            address = following[index]
        assert sorted(found) == list(range(at, keys.size, bins))


def test_function_too_large_to_inline_keeps_its_checks():
    steps = "".join(f"t[{k % 7}] = t[{k % 5}] * 3 + p[n];" for k in range(900))
    calls = "".join(f"if (a[{k}]) mix(t, a, i + {k});" for k in range(12))
    source = f"""void mix(uint *t, global uint *p, int n) {{ {steps} }}
    kernel void k(global uint *a, global uint *out) {{
        uint t[7] = {{0}}, i = get_global_id(0); {calls} out[i] = t[6];
    }}"""
    kernel, a = lanewise.compile(source).k, np.arange(20, dtype=np.uint32)
    kernel((4,), None, a, out := np.zeros(10, np.uint32))
    for i in range(4):
        t = [0] * 7
        for n in range(i + 1, i + 12):
            for k in range(900):
                t[k % 7] = (t[k % 5] * 3 + n) % 2**32
        assert out[i] == t[6]
    with pytest.raises(lanewise.KernelError, match="work-item 9: out-of-bounds read at index 20"):
        kernel((10,), None, a, out)


def test_few_work_items_vectorize_their_own_loops():
    kernel = lanewise.compile("""kernel void k(global short *a, global long *sums, uint n) {
        long sum = 0;
        for (size_t i = get_global_id(0) * n; i < (get_global_id(0) + 1) * n; i++) sum += a[i]++;
        sums[get_global_id(0)] = sum;
    }""").k
    before = np.random.default_rng(4).integers(-999, 999, (20, 1001), np.int16)
    kernel((20,), None, a := before.copy(), sums := np.zeros(21, np.int64), 1001)
    assert "its loops are vectorized" in kernel.explain()
    assert np.array_equal(a, before + 1)
    assert np.array_equal(sums[:20], before.sum(1))
    with pytest.raises(lanewise.KernelError, match=r"work-item 20: .* index 20020"):
        kernel((21,), None, a, sums, 1001)
