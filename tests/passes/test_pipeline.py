"""What the pipeline makes of OpenCL C, and what it must leave alone.

That the results stay right is the business of the random tests.
"""

from collections import Counter

import pytest

from lanewise.analysis.loops import Loops
from lanewise.diagnostics import CompileError, Source
from lanewise.ir import ops
from lanewise.ir.cfg import Graph
from lanewise.ir.types import GENERIC, ArrayType, StructType, VectorType, space_of
from lanewise.ir.verifier import verify
from lanewise.opencl.settings import Settings
from lanewise.opencl.translate import translate
from lanewise.passes.pipeline import optimize

SIGNATURE = "kernel void k(global int *p, global int *q, global int *restrict r, int n)"


def module_of(body, helpers="", **options):
    source = Source("k.cl", f"{helpers}\n{SIGNATURE} {{\n{body}\n}}")
    module = translate(source, Settings(version=300)).module
    optimize(module, **options)
    verify(module)
    return module


def kernel_of(body, helpers="", **options):
    return module_of(body, helpers, **options).function("k")


def census(operations):
    return Counter(op.kind.name.split(".")[-1] for op in operations)


def counts(body, helpers="", **options):
    return census(kernel_of(body, helpers, **options).walk())


def loops_of(kernel):
    return Loops(Graph(kernel.body)).all


def counts_in_loop(body):
    (loop,) = loops_of(kernel_of(body))
    return census(op for block in loop.blocks for op in block.ops)


def stored_constants(body, helpers=""):
    return [op.operands[0].value for op in kernel_of(body, helpers).walk() if op.kind is ops.STORE]


# Inlining

BIG = "int big(global int *p) { int s = 0;" + "s = s * s + p[s];" * 20 + "return s; }"


def test_a_big_function_stays_a_call_beyond_the_budget():
    body = "p[0] = big(p) + big(q) + big(r);"
    assert counts(body, BIG)["call"] == 0
    assert counts(body, BIG, budget=50)["call"] == 3


def test_callers_of_a_required_function_are_inlined_too():
    helpers = f"{BIG} __attribute__((noinline)) int outer(global int *p) {{ return big(p); }}"
    module = module_of(
        "p[0] = outer(p) + outer(q);", helpers, budget=0, required=lambda f: f.symbol == "big"
    )
    assert list(module.symbols) == ["k"]


def test_recursion_is_an_error_at_the_call():
    helpers = "int g(int); int f(int n) { return g(n); }\nint g(int n) { return n ? f(n - 1) : 0; }"
    with pytest.raises(CompileError, match=r"k.cl:2:\d+: error: recursi"):
        module_of("p[0] = f(n);", helpers)


def test_calls_that_double_at_each_level_are_refused():
    helpers = "void f0(global int *p) { *p += 1; }"
    helpers += "".join(f"void f{i + 1}(global int *p) {{ f{i}(p); f{i}(p); }}" for i in range(40))
    assert counts("f40(p);", helpers, budget=100)["call"] > 0
    with pytest.raises(CompileError, match="operations once inlined"):
        module_of("f40(p);", helpers, required=lambda function: True)


def test_a_struct_passed_by_value_is_a_copy():
    helpers = "typedef struct { int a[60]; } S; int spoil(S s) { return ++s.a[1]; }"
    assert stored_constants("S s = {{1, 2}}; p[0] = spoil(s); p[1] = s.a[1];", helpers) == [3, 2]


# Private memory


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("union { uint w; uchar b[4]; } u = {0x11223344}; u.b[1] = 0xff; *p = u.w;", 0x1122FF44),
        ("union { float f; int i; } u = {1.0f}; *p = u.i;", 0x3F800000),
        ("int4 v = (int4)(1, 2, 3, 4); int *e = (int *)&v; e[2] = 9; *p = v.z + v.w;", 13),
        ("int a[3]; __builtin_memset(a, 1, sizeof a); *p = a[2];", 0x01010101),
        ("int x = 1, *y = &x, **z = &y; **z = 5; *p = x;", 5),
        ("int a[8]; for (int i = 0; i < 8; i++) a[i] = i * i; *p = a[7] + a[2];", 53),
        (
            "union U { struct { char c; int i; } s; long l; } a = {.l = 0x0102030405}, b;"
            "__builtin_memcpy(&b, &a, 8); *p = b.l;",
            0x02030405,
        ),
    ],
)
def test_private_memory_becomes_values(body, expected):
    assert stored_constants(body) == [expected]


@pytest.mark.parametrize("access", ["a[2] = n", "*q = a[-1]", "*q = *(long *)(a + 1)", "a[n] = 1"])
def test_an_access_that_may_be_outside_its_object_remains(access):
    assert counts(f"int a[2] = {{n, n}}; {access}; *p = a[0];")["alloca"] == 1


@pytest.mark.parametrize("length", [3, 50])
def test_a_constant_array_is_not_filled_by_each_work_item(length):
    numbers = ", ".join(map(str, range(1, length + 1)))
    module = module_of(f"int weights[] = {{{numbers}}}; *p = weights[n];")
    (table,) = [variable for variable in module.globals if variable.attrs.get("name") == "weights"]
    assert [element.value for element in table.initializer.value] == list(range(1, length + 1))
    assert census(module.walk())["alloca"] == 0


def test_an_array_that_changes_is_no_table():
    assert counts("int a[] = {1, 2, 3}; *p = a[n]; a[0] = 7; *q = a[n];")["alloca"] == 1


# Loads


@pytest.mark.parametrize(
    ("between", "loads"),
    [
        ("p[n + 1] = 1;", 1),
        ("r[n] = 1;", 1),
        ("local int l[4]; l[n] = 1;", 1),
        ("if (n) r[1] = 1;", 1),
        ("q[n] = 1;", 2),
        ("((global char *)(p + n))[3] = 1;", 2),
        ("if (n) q[1] = 1;", 2),
        ("barrier(CLK_GLOBAL_MEM_FENCE);", 2),
        ("atomic_inc(q);", 2),
    ],
)
def test_a_load_is_repeated_only_after_what_may_change_it(between, loads):
    assert counts(f"int x = p[n]; {between} r[0] = x + p[n];")["load"] == loads


def test_volatile_accesses_all_happen():
    found = counts("volatile global int *v = p; *v; *v = 1; *v = 1; *q = *v;")
    assert (found["load"], found["store"]) == (2, 3)


# Branches and loops


def test_short_branches_become_selects():
    assert counts("int x = 1; if (n > 3 && n != 7) x = n * 2; else x = -n; *p = x;")["cond_br"] == 0


@pytest.mark.parametrize("guarded", ["q[n]", "100 / n", "(barrier(CLK_LOCAL_MEM_FENCE), 1)"])
def test_what_is_unsafe_stays_under_its_condition(guarded):
    assert counts(f"*p = n ? {guarded} : 0;")["cond_br"] == 1


def test_invariant_work_leaves_the_loop():
    found = counts_in_loop("for (int i = 0; i < n; i++) r[i] = n * n + p[3];")
    assert (found["mul"], found["load"]) == (0, 0)
    assert counts_in_loop("for (int i = 0; i < n; i++) q[i] = 100 / n;")["sdiv"] == 0


@pytest.mark.parametrize(
    "statement", ["if (i > 5) r[i] = p[3];", "q[i] = p[3];", "if (i > 5) r[i] = 100 / n;"]
)
def test_what_might_not_run_or_might_change_stays_in_the_loop(statement):
    found = counts_in_loop(f"for (int i = 0; i < n; i++) {statement}")
    assert found["load"] + found["sdiv"] == 1


@pytest.mark.parametrize(("target", "stores"), [("r[7]", 0), ("q[7]", 1)])
def test_an_accumulator_lives_in_a_register(target, stores):
    found = counts_in_loop(f"for (int i = 0; i < n; i++) {target} += p[i];")
    assert (found["load"], found["store"]) == (1, stores)


@pytest.mark.parametrize(
    ("loop", "stores"),
    [
        ("for (int i = 0; i < 4; i++)", 4),
        ("for (int i = 64; i; i /= 2)", 7),
        ("for (int i = n - 1; i <= n + 1; i++)", 3),
        ("for (int i = 0; i < 3 && i < n; i++)", 3),
        ("for (int j = 0; j < 2; j++) for (int i = 0; i < 3; i++)", 6),
        ("for (int i = 0; i < 200; i++)", 1),
        ("#pragma unroll\nfor (int i = 0; i < 200; i++)", 200),
        ("#pragma unroll 1\nfor (int i = 0; i < 4; i++)", 1),
    ],
)
def test_unrolling(loop, stores):
    assert counts(f"{loop} p[i] = q[i];")["store"] == stores


def test_a_sort_is_unrolled_only_if_its_array_then_fits_in_registers():
    frame = "int v[7]; for (int i = 0; i < 7; i++) { v[i] = p[i]; INNER } *q = v[3];"
    swap = "if (v[j] < v[j - 1]) { int low = v[j]; v[j] = v[j - 1]; v[j - 1] = low; }"
    assert counts(frame.replace("INNER", f"for (int j = i; j > 0; j--) {swap}"))["alloca"] == 0
    early = frame.replace("INNER", f"for (int j = i; j > 0 && v[j] < v[j - 1]; j--) {swap}")
    assert len(loops_of(kernel_of(early))) == 2


def test_a_barrier_is_never_copied():
    assert counts("for (int i = 0; i < 2; i++) barrier(CLK_LOCAL_MEM_FENCE);")["barrier"] == 1


# Address spaces and vectors


def load_spaces(body):
    return [space_of(op.operands[0].type) for op in kernel_of(body).walk() if op.kind is ops.LOAD]


def test_generic_pointers_get_their_space_back():
    assert load_spaces("int s = 0; for (int *g = p; s < n; g++) s += *g; *r = s;") == ["global"]
    assert load_spaces("local int l[4]; int *g = n ? (int *)l : (int *)p; *r = *g;") == [GENERIC]


def test_only_scalars_remain():
    body = """
        typedef struct { float3 v; short s[2]; } S;
        float4 sum = 0;
        for (int i = 0; i < n; i++) sum = sum.yzwx + as_float4(((global short8 *)p)[i]);
        S s = ((global S *)q)[n];
        s.v[n & 1] = sum[n & 3];
        ((global S *)r)[0] = s;
    """
    kernel = kernel_of(body, scalars=True)
    values = [value for op in kernel.walk() for value in (op, *op.operands)]
    assert not any(isinstance(v.type, VectorType | ArrayType | StructType) for v in values)


def test_deep_inputs_need_no_deep_stack():
    chain = "".join(f"if (n == {i}) p[{i}] = n; else " for i in range(1500))
    assert counts(f"{chain} *q = {' + '.join(['n * n'] * 3000)};")["store"] == 1501
