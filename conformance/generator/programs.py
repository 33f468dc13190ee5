"""Whole programs, with their launch sizes and arguments."""

from math import prod
from random import Random

import numpy as np

from generator.expressions import INPUT_SIZE, Expressions, Scope
from generator.statements import (
    ATOMICS,
    ROW,
    Context,
    Statements,
    declare_variables,
    observe_variables,
)
from generator.tree import Node, indented, sequence, statement

PRELUDE = """\
#pragma OPENCL FP_CONTRACT OFF
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define TAME(x) (fabs(x) > 0.001f && fabs(x) < 1000.0f ? (x) : 0.5f)
#define LENGTH(array) (sizeof array / sizeof array[0])
#ifdef UNGUARDED
#define AT(array, length, i) array[i]
#else
#define AT(array, length, i) ((ulong)(i) < length ? array[i] : (atomic_or(&sums[20], 1), 0))
#endif
typedef struct { uchar a; uint b; ushort c[3]; ulong d; } Record;
typedef struct { uint4 four; Record record; double precise; uchar4 pixel; uint rest[3]; } Cell;
typedef struct { uint words[40]; } Big;
typedef union { ulong whole; uint words[2]; ushort halves[4]; uchar bytes[8]; uint2 both; } Pun;
constant uint table[8] = {3, 1, 4, 1, 5, 9, 2, 6};
"""

FIXED_HELPERS = [
    "Record renew(Record s, uint x) {\ns.b += x;\nif (x & 1) return s;\ns.c[1] = x;\nreturn s;\n}",
    "uint weigh(Big big, uint i) {\nbig.words[1] += i;\nreturn big.words[i % 40];\n}",
    "uint pass_round(local uint *shared, int lid, uint value, uint from) {\nshared[lid] = value;\n"
    "BARRIER;\nvalue = shared[from];\nBARRIER;\nreturn value;\n}",
    "void add_by_exchange(volatile global uint *sum, uint value) {\nuint old = 0, seen;\n"
    "while ((seen = atomic_cmpxchg(sum, old, old + value)) != old) old = seen;\n}",
]

KERNEL = """\
kernel void check(global uint *out, global uint *rows, global uint *columns, global uchar *flags,
global Cell *cells, global uint *sums, global const uint *in, global const uint *few,
global const float *real, int n) {{
local uint shared[{size}], mine[{size} * {row}];
const int x = get_global_id(0), y = get_global_id(1), size = {size_text};
const int lid = {local_id};
const int id = {global_id}, total = {total};
const uint uid = id, seed = id * 2654435761u, group = get_group_id(0) + get_group_id(1);
const size_t wide = get_global_id(0);
global const uint *mid = in + {middle};
global uint *row = rows + id * {row};
local uint *own = mine + lid * {row};
uint u0 = n, u1 = group;
Record s = {{1, seed, {{2, 3, 4}}, 5}};
uint *p = row;
"""

_LOCAL_IDS = [
    "get_local_id(0)",
    "get_local_id(1) * get_local_size(0) + get_local_id(0)",
    "(get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0)",
]


class Program:
    """The same seed gives the same program."""

    def __init__(self, seed):
        self.seed = seed
        random = self.random = Random(seed)
        dimensions = random.choice([1, 1, 1, 2, 2, 3])
        width = random.choice([1, 2, 3, 4, 5, 7, 8, 12, 16, 17, 31, 32, 33, 48, 64])
        self.local_size = [width, random.randint(1, 2 if width > 16 else 3), 1 + (width < 16)]
        groups = [random.randint(1, 3 if dimensions == 1 else 2), 1 + (width < 32), 1 + (width < 8)]
        self.local_size = tuple(self.local_size[:dimensions])
        self.global_size = tuple(a * b for a, b in zip(self.local_size, groups, strict=False))
        self.offset = tuple(random.choice([0, 0, 0, 1, 5]) for _ in range(dimensions))
        self.n = random.randint(1, min(self.global_size[0] + 2, 90))

        names, helpers = [], [statement(text) for text in FIXED_HELPERS]
        for i in range(random.choice([0, 0, 1, 1, 2])):
            helpers.append(self._helper(f"helper{i}", list(names)))
            names.append(f"helper{i}")
        self.tree = sequence([PRELUDE, *helpers, self._kernel(names)])

    @property
    def source(self):
        sizes = f"global {self.global_size}, local {self.local_size}, offset {self.offset}"
        return f"// seed {self.seed}: {sizes}, n = {self.n}\n{indented(self.tree)}"

    def arguments(self):
        """Fresh arguments for `check`. The first six are written."""
        generator, total = np.random.default_rng(self.seed), prod(self.global_size)

        def words(count):
            shifts = generator.choice(np.array([0, 0, 16, 24, 29, 32], np.uint64), count)
            return (generator.integers(0, 2**32, count, np.uint64) >> shifts).astype(np.uint32)

        flags, cells = words(20 * total).view(np.uint8), np.zeros((64 + 12) * total, np.uint8)
        sums = np.append(words(4 * len(ATOMICS)), np.uint32(0))
        real = generator.uniform(-8, 8, INPUT_SIZE).astype(np.float32)
        inputs = [words(INPUT_SIZE), words(self.n), real, np.int32(self.n)]
        return [words(total), words(total * ROW), words(4 * total), flags, cells, sums, *inputs]

    @staticmethod
    def went_out_of_bounds(outputs):
        """Whether a guard in `AT` stopped an access."""
        return bool(outputs[-1][-1])

    @staticmethod
    def without_padding(outputs):
        """Copying a Record may or may not copy the bytes between its fields."""
        total = len(outputs[0])
        records = outputs[4][: 64 * total].reshape(total, 64)[:, 16:40]
        records[:, 1:4] = records[:, 14:16] = 0
        return outputs

    def _helper(self, name, callable_names):
        random, scope = self.random, Scope()
        scope.uniform = ["seed", "k", "table[k & 7]"]
        variables = declare_variables(random, scope, Expressions(random, scope))
        statements = Statements(random, scope, callable_names, in_kernel=False)
        body = statements.block(Context(2, False, ("return h;", "return *p + 1;")))
        attribute = random.choice(["", "", "static ", "__attribute__((noinline)) "])
        head = f"{attribute}uint {name}(uint seed, int k, Record s, uint *p)"
        return statement(head + " {\n$$$return h;\n}", variables, body, observe_variables(scope))

    def _kernel(self, helpers):
        random, scope = self.random, Scope()
        scope.ids = ["x", "x", "id", "uid", "lid", "wide"]
        scope.uniform = ["n", "u0", "u1", "group", "size", "in[n]", "few[0]", "table[u1 & 7]"]
        variables = declare_variables(random, scope, Expressions(random, scope))
        setup = ""
        if random.random() < 0.5:
            scope.arrays["row"] = ROW
        if random.random() < 0.3:
            scope.arrays["own"] = ROW
            setup = f"for (int i = 0; i < {ROW}; i++) own[i] = seed + i;\n"
        statements = Statements(random, scope, helpers, in_kernel=True)
        leave = ("{ out[id] = h; return; }",)
        parts = [statements.block(Context(3, False, leave), random.randint(2, 5))]
        if random.random() < 0.5:
            parts = [
                statements.block(Context(3, True, leave), random.randint(1, 4)),
                statements.block(Context(2, False, leave)),
            ]
        body = sequence([self._head(), setup, variables, *parts, observe_variables(scope)])
        return Node("$out[id] = h;\n}\n", body)

    def _head(self):
        dimensions, size = len(self.global_size), prod(self.local_size)
        global_id = ""
        for d in reversed(range(dimensions)):
            position = f"get_global_id({d})" + (f" - {self.offset[d]}" if self.offset[d] else "")
            global_id = f"({global_id}) * get_global_size({d}) + " * bool(global_id) + position
        measured = " * ".join(f"get_local_size({d})" for d in range(dimensions))
        return KERNEL.format(
            size=size,
            size_text=self.random.choice([size, measured]),
            row=ROW,
            local_id=_LOCAL_IDS[dimensions - 1],
            global_id=global_id,
            total=prod(self.global_size),
            middle=INPUT_SIZE // 2,
        )
