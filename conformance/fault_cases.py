"""Faulty and sound kernels, for `tests/runtime/test_faults.py` and `against_oclgrind.py`."""

import numpy as np

import lanewise

TEMPLATE = """\
typedef struct {{ int first; float rest[3]; }} Pair;
constant int table[4] = {{1, 2, 3, 4}};
void put(int *at, int index) {{ at[index] = 1; /* in put */ }}
kernel void k(global int *a, global int *b, constant int *c, local int *dynamic, int n) {{
    local int tile[16];
    int mine[4], i = get_global_id(0), l = get_local_id(0);
    {body}
}}"""
SYNC = "barrier(CLK_LOCAL_MEM_FENCE);"
FILL = f"tile[l] = dynamic[l] = l; for (int k = 0; k < 4; k++) mine[k] = n * k; {SYNC}\n"

# The launch has 64 work-items in groups of 16, a and b have 64 elements, c has 8, and n is 4.
# The faulty line is the one with "//!". Each entry gives the work-item, and words of the message.
OUT_OF_BOUNDS = [
    ("a[i + 1] = 1; //!", 63, "write at index 64 of argument 'a', which has 64 elements"),
    ("a[i - 1] = 1; //!", 0, "write at index -1 of argument 'a'"),
    ("b[i] = a[i * 2]; //!", 32, "read at index 64 of argument 'a'"),
    ("b[i] = a[i * 17]; //!", 4, "read at index 68 of argument 'a'"),
    ("b[i] = a[62 - i]; //!", 63, "read at index -1"),
    ("b[i] = a[i * i]; //!", 8, "read at index 64"),
    ("b[i] = a[b[i] + (i == 37) * 1000]; //!", 37, "read at index 1000"),
    ("b[i] = a[n * 16]; //!", 0, "read at index 64"),
    ("int x = a[i];\nb[i] = x + a[i + (1 << 30)]; //!", 0, "index 1073741824"),
    ("a[i + (1 << 30)] = 1; //!", 0, "index 1073741824"),
    ("a[i + ((long)n << 40)] = 1; //!", 0, "index 4398046511104"),
    ("if (l < 5) a[(ulong)i << 60] = 1; //!", 1, "index 1152921504606846976"),
    ("Pair p = {i};\np.rest[n - 1] = 1; //!\na[i] = p.first;", 0, "byte 16 of private variable"),
    ("if (i % 5 == 3)\n a[i + 2] = 1; //!", 63, "index 65"),
    ("if (i > 40)\n a[clamp(i + n, 0, 64)] = 1; //!", 60, "index 64"),
    ("int s = 0;\nfor (int k = 0; k <= 16 * n; k++) s += a[k]; //!\nb[i] = s;", 0, "index 64"),
    ("int s = 0;\nfor (int k = i; k < 99 + n; k++) s += a[k]; //!\nb[i] = s;", None, "index 64"),
    ("for (int k = i; k < i + n; k++) b[i] += a[k]; //!", None, "index 64 of argument 'a'"),
    (
        "int s = 0;\nfor (int k = 0; k < n * n * n * n; k++) s += a[3 * k]; //!\nb[i] = s;",
        0,
        "index 66",
    ),
    ("int x = a[i];\nint y = a[i + 1]; //!\nb[i] = x + y;", 63, "index 64"),
    ("((global int4 *)a)[i] = 7; //!", 16, "index 64"),
    ("vstore3((int3)1, i, a); //!", 21, "index 64"),
    ("((global Pair *)b)[i] = ((global Pair *)a)[0]; //!", 16, "argument 'b'"),
    ("atomic_inc(a + i + n); //!", 60, "atomic update at index 64"),
    ("atomic_add(a + 16 * n, i); //!", 0, "atomic update at index 64"),
    ("global int *p = i & 1 ? a : b;\np[i + (i == 63)] = 1; //!", 63, "of argument 'a'"),
    ("a[(b - a) + i] = 1; //!", 0, "of argument 'a'"),
    ("b[i] = c[i]; //!", 8, "read at index 8 of argument 'c', which has 8 elements"),
    ("b[i] = table[l]; //!", 4, "index 4 of constant array 'table', which has 4 elements"),
    (f"tile[l + 1] = 1; //!\n{SYNC} a[i] = tile[l];", 15, "index 16 of local array 'tile'"),
    (FILL + "a[i] = tile[l - n]; //!", 0, "read at index -4 of local array 'tile'"),
    (FILL + "a[i] = dynamic[l + n]; //!", 12, "index 16 of argument 'dynamic'"),
    (FILL + "atomic_inc(&tile[l * n]); //!", 4, "atomic update at index 16 of local array"),
    (FILL + "a[i] = mine[l]; //!", 4, "index 4 of private array 'mine', which has 4 elements"),
    (FILL + "a[i] = mine[n]; //!", 0, "index 4 of private array 'mine'"),
    (FILL + "mine[l % 5] = 1; //!\na[i] = mine[n - 1];", 4, "write at index 4 of private"),
    ("global int *p = i == 9 ? 0 : a;\np[i] = 1; //!", 9, "write through a null pointer"),
    ("b[i] = *(global int *)(ulong)(n - 4); //!", 0, "read through a null pointer"),
    ("*(global int *)((ulong)n << 44) = 1; //!", 0, "in none of the launch's buffers"),
    ("((global int *)((ulong)a + 8))[i] = 1; //!", 62, "index 64 of argument 'a'"),
    ("*(global int *)((ulong)table + n) = 1; //!", 0, "which is read-only"),
]
SPLIT_GROUPS = [
    (f"if (l < 5)\n{SYNC} //!\na[i] = 1;", None, "barrier"),
    (f"if (i > 40) return;\n{SYNC} //!\na[i] = 1;", None, "barrier"),
    (f"for (int k = 0; k < l; k++)\n{SYNC} //!\na[i] = 1;", None, "barrier"),
]
ONLY_FULL = [
    ("a[0] = i; //!", 1, "write by work-item 0"),
    ("a[0] += 1; //!", 1, "data race"),
    ("a[i] = i + 1;\nif (i) b[i] = a[i - 1]; //!", 1, "the write by work-item 0 on line 7"),
    ("b[i] = a[(i + 1) % 64];\na[i] = 5; //!", 1, "the read by work-item 0 on line 7"),
    (f"a[i] = i + 1; {SYNC}\nb[i] = a[i ^ 1]; //!", 0, "write by work-item 1"),
    ("b[i] = a[0];\nbarrier(CLK_GLOBAL_MEM_FENCE);\nif (i == 20) a[0] = 1; //!", 20, "data race"),
    ("atomic_inc(a);\nif (i == 5) b[0] = a[0]; //!", 5, "atomic update by work-item"),
    ("if (!i) a[0] = 0;\natomic_inc(a); //!", 1, "the write by work-item 0 on line 7"),
    ("if (!l) tile[0] = 0;\natomic_inc(tile); //!", 1, "the write by work-item 0 on line 7"),
    ("if (!i) b[0] = a[0];\natomic_inc(a); //!", 1, "the read by work-item 0 on line 7"),
    (f"b[i] = a[i / 16]; {SYNC}\nif (!l) a[i / 16] = 1; //!", 0, "the read by work-item 1"),
    (f"atomic_inc(a + i / 16); {SYNC}\nif (!l) b[i] = a[i / 16]; //!", 0, "update by work-item 1"),
    (
        "if (i < 16) atomic_inc(a);\nbarrier(CLK_GLOBAL_MEM_FENCE);\nb[i] = a[0]; //!",
        16,
        "atomic update by work-item 0",
    ),
    (
        FILL + "volatile local int *v = tile;\nif (l < 8) v[l] += v[l + 1] + 1; //!",
        1,
        "the read by work-item 0",
    ),
    ("tile[l / 2] = l; //!", 1, "index 0 of local array 'tile'"),
    (FILL + "tile[l] += tile[l ^ 1] + 1; //!", 1, "data race"),
    (FILL + "dynamic[l] = 9;\na[i] = dynamic[l / 2]; //!", 1, "of argument 'dynamic'"),
    ("a[i] = tile[l]; //!", 0, "uninitialized memory at index 0 of local array 'tile'"),
    (f"if (i < 16) tile[l] = 1; {SYNC}\na[i] = tile[l]; //!", 16, "uninitialized"),
    ("atomic_inc(dynamic); //!", 0, "atomic update of uninitialized memory"),
    ("mine[0] = mine[1] = 1;\na[i] = mine[l % 3]; //!", 2, "index 2 of private array 'mine'"),
    ("mine[0] = 1;\na[i] = mine[1]; //!", 0, "uninitialized"),
    ("Pair p; p.first = 1;\na[i] = p.rest[1]; //!", 0, "uninitialized"),
    ("int x; if (i != 7) x = 1;\nint y = x + 1; //!\na[i] = y;", 7, "uninitialized variable"),
    ("a[i] = *(global int *)((global char *)b + 2); //!", 0, "misaligned read at byte 2"),
    ("if (!i) *(global int4 *)(a + 1) = 1; //!", 0, "it needs a multiple of 16"),
    (FILL + "a[i] = *(local int *)((local char *)tile + n + 1); //!", 0, "misaligned"),
    (FILL + "a[i] = *(int *)((char *)mine + 1); //!", 0, "misaligned"),
]
SOUND = [
    "if (i > 1000) a[i * 1000] = *(global int *)0;",
    "if (i > 0) b[i] = a[(uint)i - 1];",
    "global int *p = a - 100; p[i + 100] = 1;",
    "a[i] = n / (i - i * (n / 4)) + (INT_MIN + n - 4) / (3 - n) + i % (n - 4);",
    "a[0] = 1;",
    "int old; do old = a[l / 2]; while (atomic_cmpxchg(&a[l / 2], old, old * 3 + 1) != old);",
    """volatile global int *top = a;
       if (*top < i) atomic_max(a, i);""",
    f"if (!l) tile[0] = 0; {SYNC} atomic_inc(tile); {SYNC} a[i] = tile[0]; {SYNC} tile[l] = 1;",
    f"atomic_xchg(tile, i); {SYNC} a[i] = tile[0]; {SYNC} atomic_inc(tile);",
    """if (!l) a[i / 16] = 5; barrier(CLK_GLOBAL_MEM_FENCE);
       atomic_inc(a + i / 16); barrier(CLK_GLOBAL_MEM_FENCE); b[i] = a[i / 16];""",
    "if (i < 4) ((global int4 *)a)[0][i] = i + 1;",
    "int other[4] = {n}, *ends[2] = {mine + 4, other + 4}; mine[3] = 1; a[i] = ends[l & 1][-1];",
    "a[i] = i; barrier(CLK_GLOBAL_MEM_FENCE); b[i] = a[i ^ 1];",
    "atomic_add(a, i); atomic_max(a + 1, i);",
    "while (atomic_cmpxchg(a, 0, 1)); b[0] += i; atomic_xchg(a, 0);",
    """b[i] = i; mem_fence(CLK_GLOBAL_MEM_FENCE);
       if (atomic_inc(a) == 63) for (int k = 0; k < 64; k++) a[1] += b[k];""",
    "Pair p, q; p.first = i; q = p; if (i < 16) ((global Pair *)a)[i] = q;",
    "int x; if (i & 1) x = n; a[i] = i & 1 && x > 2 ? x : 0;",
    "if (i < 20) vstore3(vload3(i, a + 1), i, b + 1);",
    "a[i] = work_group_reduce_add(i) + work_group_scan_inclusive_max(i);",
    "event_t e = async_work_group_copy(tile, a, 16, 0); wait_group_events(1, &e); b[i] = tile[l];",
]


def launch(body, check, flags=""):
    """Run the kernel on buffers that lie between guards, which must stay as they are."""
    memory = np.full((5, 64), 77, np.int32)
    memory[1::2] = 0
    program = lanewise.compile(TEMPLATE.format(body=body), f"-cl-std=CL3.0 -w {flags}", check=check)
    try:
        constants = np.zeros(8, np.int32)
        program.k((64,), (16,), memory[1], memory[3], constants, lanewise.LocalMemory(64), 4)
    finally:
        assert (memory[::2] == 77).all()
