"""What later stages rely on in the front end's IR, beyond the values that it computes."""

import pytest

from lanewise.diagnostics import CompileError, Source
from lanewise.ir import ops
from lanewise.ir.verifier import verify
from lanewise.opencl.parsing.usage import LARGE_UNIT_CHARACTERS
from lanewise.opencl.settings import Settings
from lanewise.opencl.translate import translate

KERNEL = "kernel void k(global float *g, int n, uint u, float x) {"


def translated(text, **settings):
    module = translate(Source("k.cl", text), Settings(**settings)).module
    verify(module)
    return module


def operations(body, kind, **settings):
    function = translated(f"{KERNEL} {body} }}", **settings).function("k")
    return [op for op in function.walk() if op.kind is kind]


def test_only_variables_that_need_an_address_are_in_memory():
    body = "int a = n & 3, b = 2, *p = &b, c[2]; volatile int d; float4 e = x; g = &g[a & n];"
    assert [op.attrs["name"] for op in operations(body, ops.ALLOCA)] == ["b", "c", "d"]


def test_only_signed_arithmetic_cannot_wrap():
    assert [op.flags for op in operations("n += n; u += u;", ops.ADD)] == [ops.NSW, 0]


@pytest.mark.parametrize(
    ("value", "branches"),
    [
        ("n > 0 && n < 9 || x == 1", 0),
        ("n > 0 ? x * 2 : fabs(x) + n / 3", 0),
        ("n > 0 && g[n] > 1", 1),
        ("n ? 8 / n : 0", 1),
        ("n ? pow(x, x) : 0", 1),
        ("n ? u++ : 0", 1),
    ],
)
def test_cheap_and_safe_choices_have_no_branch(value, branches):
    assert len(operations(f"*g = {value};", ops.COND_BR)) == branches


def test_products_fuse_only_within_an_expression_and_when_allowed():
    assert len(operations("*g = x * x + 1; *g -= x * n;", ops.FMULADD)) == 2
    assert not operations("float y = x * x; *g = y + 1;", ops.FMULADD)
    assert not operations("*g = x * x + 1;", ops.FMULADD, fp_contract=False)
    scoped = '{ _Pragma("OPENCL FP_CONTRACT OFF") *g = x * x + 1; } *g = x * x + 2;'
    assert [op.operands[2].value for op in operations(scoped, ops.FMULADD)] == [2]


def test_fast_math_sets_flags():
    assert operations("*g = x / 3;", ops.FDIV)[0].flags == 0
    assert operations("*g = x / 3;", ops.FDIV, fast_relaxed_math=True)[0].flags == ops.FAST


@pytest.mark.parametrize(
    ("hint", "count"),
    [
        ('_Pragma("unroll")', 0),
        ('_Pragma("nounroll")', 1),
        ('_Pragma("unroll (2 * 2)")', 4),
        ("__attribute__((opencl_unroll_hint(8)))", 8),
    ],
)
def test_an_unroll_hint_marks_its_loop_alone(hint, count):
    branches = operations(f"{hint} while (n--) for (u = 0; u < 9; u++) g[u]++;", ops.BR)
    assert [op.attrs["unroll"] for op in branches if op.attrs] == [count]


def test_an_access_knows_its_line_and_alignment():
    body = """
        struct __attribute__((packed)) { char c; float f; } s;
        g[0] = g[1] +
               s.f;
    """
    loads = operations(body, ops.LOAD)
    assert [(op.loc.position()[1], op.attrs["alignment"]) for op in loads] == [(3, 4), (4, 1)]


def test_pointer_width_follows_the_target():
    text = '_Static_assert(sizeof(size_t) == 4 && sizeof(struct { int *p, i; }) == 8, "");'
    assert translated(text, pointer_bits=32).layout.pointer_bits == 32


def test_a_kernel_describes_its_parameters():
    text = """typedef float real; typedef struct { int a; } Options;
        __attribute__((reqd_work_group_size(8, 2, 1)))
        kernel void k(global const real *restrict data, Options options) {}"""
    kernel = translated(text).function("k")
    data, options = kernel.arg_attrs
    assert kernel.attrs["reqd_work_group_size"] == (8, 2, 1)
    assert (data["parameter"].name, data["parameter"].type_name) == ("data", "real*")
    assert data["llvm.noalias"]
    assert options["llvm.byval"] is options["parameter"].type.ir


FUNCTIONS = """
    static int hidden(void) { return 1; }
    inline int inlined(void) { return 2; }
    int used(void) { return hidden() + inlined(); }
    int unused(void) { return 3; }
"""


def exports(module):
    return {function.symbol: function.is_exported for function in module.functions}


def test_a_unit_with_kernels_is_a_whole_program():
    text = f"{FUNCTIONS} {KERNEL} *g = used(); }}"
    assert exports(translated(text)) == {
        "hidden": False,
        "inlined": False,
        "used": False,
        "k": True,
    }
    assert exports(translated(text, create_library=True))["unused"]
    assert exports(translated(FUNCTIONS)) == {
        "hidden": False,
        "inlined": False,
        "used": True,
        "unused": True,
    }


PADDING = "void padding(int n) {" + "n = n + 123456789;" * (LARGE_UNIT_CHARACTERS // 17) + "}"


def test_a_large_unit_checks_only_what_it_uses():
    text = f"""
        constant int table[] = {{1, 2}}, other = 3;
        constant int broken_table[] = {{missing}};
        struct Pair {{ int a, b; }} make(void) {{ return (struct Pair){{other, 2}}; }}
        int (parenthesized)(void) {{ return 4; }}
        int indirect(int n);
        int direct(int n) {{ return indirect(n) + parenthesized(); }}
        int broken(void) {{ return missing; }}
        {PADDING}
        {KERNEL} struct Pair p; *g = direct(n); }}
        int indirect(int n) __attribute__((noinline)) {{ return table[n]; }}
    """
    assert set(exports(translated(text))) == {"direct", "indirect", "parenthesized", "k"}
    with pytest.raises(CompileError, match="missing"):
        translated(text, check_all=True)


def test_a_large_unit_keeps_the_order_of_declarations():
    text = f"int f(void) {{ return later; }} constant int later = 1; {PADDING} {KERNEL} f(); }}"
    with pytest.raises(CompileError, match="undeclared identifier 'later'"):
        translated(text)
