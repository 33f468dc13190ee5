"""Each rewrite happens under its flags only, and gives what the call gives."""

import re

import numpy as np
import pytest
from peers import run_tool

import lanewise
from lanewise.driver.llvm_opt import run_passes

X = np.array([-3.5, -1, -0.0, 0, 0.25, 1, 1.001, 7, np.inf, -np.inf, np.nan], np.float32)
POSITIVE = X[(X > 0) & np.isfinite(X)]
FAST = "-cl-fast-relaxed-math"


def check(expression, options, x, expected, calls):
    program = lanewise.compile(
        "kernel void k(global float *p) {"
        f" float x = p[get_global_id(0)]; p[get_global_id(0)] = {expression}; }}",
        options,
    )
    called = re.findall(r"call .*@_Z(\d+)(\w+)", program.emit("llvm"))
    assert {name[: int(length)] for length, name in called} - {"get_global_id"} == set(
        calls.split()
    )
    out = x.copy()
    program.k(out.shape, None, out)
    with np.errstate(all="ignore"):
        wanted = (expected(x.astype(np.float64)) * np.ones(x.shape)).astype(np.float32)
    np.testing.assert_allclose(out, wanted, rtol=1e-4)
    if not options:
        assert (np.signbit(out) == np.signbit(wanted))[~np.isnan(out)].all()


@pytest.mark.parametrize(
    ("expression", "expected", "calls"),
    [
        ("pow(x, 0.0f) * pown(x, 1) * cos(0.0f)", lambda x: x, ""),
        ("pow(x, 2.0f)", np.square, ""),
        ("rootn(x, -1) + pown(x, -1)", lambda x: 2 / x, ""),
        ("fma(1.0f, x, x) + fma(x, x, -0.0f)", lambda x: 2 * x + x * x, ""),
        ("pow(x, 0.5f)", lambda x: np.where(x == -np.inf, np.inf, np.sqrt(x + 0)), "pow"),
        ("powr(x, 2.0f)", lambda x: np.where(x < 0, np.nan, x * x), "powr"),
        ("rootn(x, 2)", lambda x: np.sqrt(x + 0), "rootn"),
        ("pown(x, 5)", lambda x: x**5, "pown"),
        ("fma(0.0f, x, 2.0f)", lambda x: 0 * x + 2, "fma"),
        ("sin(x) * cos(x) + exp(0.5f)", lambda x: np.sin(2 * x) / 2 + np.exp(0.5), "sin cos exp"),
    ],
)
def test_special_values_survive_without_flags(expression, expected, calls):
    check(expression, "", X, expected, calls)


@pytest.mark.parametrize(
    ("expression", "x", "expected", "calls"),
    [
        ("pow(x, -11.0f) + mad(x, 0.0f, 1.0f)", X[:2], lambda x: x**-11 + 1, ""),
        ("pow(x, 0.5f) + rootn(x, 3)", POSITIVE, lambda x: x**0.5 + np.cbrt(x), "sqrt cbrt"),
        ("pow(x, 15.0f)", X[:8], lambda x: x**15, "fabs log2 exp2"),
        ("pown(x, 13 + (x > -2))", X[:8], lambda x: x ** (13 + (x > -2)), "fabs log2 exp2"),
        ("powr(x, x)", POSITIVE, lambda x: x**x, "log2 exp2"),
        ("pow(x, x)", X[1:2], lambda x: x**x, "pow"),
        (
            "cos(x) + (x > 0 ? sin(x) : 0)",
            X[:8],
            lambda x: np.cos(x) + (x > 0) * np.sin(x),
            "sincos",
        ),
        ("native_divide(x, 3) + log((float2)(2, 5)).y", X[:8], lambda x: x / 3 + np.log(5), ""),
    ],
)
def test_relaxed_math(expression, x, expected, calls):
    check(expression, FAST, x, expected, calls)


SINES = """
define void @f(float %x, ptr addrspace(1) %pipe, ptr addrspace(1) %out) {
  %s = call afn float @_Z3sinf(float %x)
  %c = call afn float @_Z3cosf(float %x)
  %t = call float @_Z3tanf(float %x)
  %sum = fadd float %s, %c
  %r = fadd float %sum, %t
  store float %r, ptr addrspace(1) %out
  call i32 @__write_pipe_2(ptr addrspace(1) %pipe, ptr addrspace(1) %out, i32 4, i32 4)
  call i32 @__write_pipe_2(ptr addrspace(1) %pipe, ptr addrspace(1) %out, i32 12, i32 4)
  ret void
}
declare float @_Z3sinf(float)
declare float @_Z3cosf(float)
declare float @_Z3tanf(float)
declare i32 @__write_pipe_2(ptr addrspace(1), ptr addrspace(1), i32, i32)
"""


@pytest.mark.parametrize(
    ("flags", "calls"),
    [
        ("-mtriple=amdgcn-- -amdgpu-simplify-libcall", "_Z3sinf _Z3cosf _Z3tanf __write_pipe_2"),
        ("-mtriple=amdgcn-- -O1 -amdgpu-prelink", "_Z6sincosfPf _Z3tanf __write_pipe_2_4"),
        (
            "-mtriple=amdgcn-- -amdgpu-use-native -amdgpu-prelink",
            "_Z10native_sinf _Z10native_cosf _Z3tanf __write_pipe_2_4",
        ),
        ("-mtriple=spir64 -passes=simplify-libcalls", "_Z6sincosfPU3AS4f _Z3tanf __write_pipe_2"),
    ],
)
def test_opt_calls_what_the_targets_library_has(flags, calls):
    output = run_passes(SINES.encode(), "f.ll", ["-S", *flags.split()])
    assert re.findall(r"call .*@(\w+)", output) == [*calls.split(), "__write_pipe_2"]
    run_tool("opt-22", "-passes=verify", "-disable-output", stdin=output.encode())


def test_opt_keeps_amdgcns_old_address_spaces():
    old = 'target datalayout = "e-p:32:32-p1:64:64-p4:64:64"\ntarget triple = "amdgcn--"' + SINES
    output = run_passes(old.encode(), "f.ll", ["-O1", "-amdgpu-prelink"])
    assert re.search(r"addrspacecast ptr %\d+ to ptr addrspace\(4\)", output)
    assert "@_Z6sincosfPU3AS4f(" in output
