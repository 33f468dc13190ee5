"""The math functions: a seeded slice of conformance/ulp.py, and results that ought to be exact."""

import math
import runpy
from pathlib import Path

import numpy as np
import pytest
from gpu_routes import on_gpu

import lanewise

ulp = runpy.run_path(str(Path(__file__).parents[2] / "conformance/ulp.py"))
CASES, DTYPES = ulp["CASES"], ulp["DTYPES"]


def on_cuda(source, arrays):
    on_gpu(source, "-w", "apply", arrays[0].shape, (1,), *arrays)


@pytest.mark.parametrize("type", DTYPES)
@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("run", [ulp["on_cpu"], on_cuda], ids=["cpu", "cuda"])
def test_bound_and_special_values(run, name, type):
    error, arguments = ulp["worst"](name, type, 200, run)
    assert error < math.inf and error <= CASES[name].bound, arguments


def apply(expression, type, x, y=0):
    x, y = (np.array(a, ndmin=1).ravel() for a in np.broadcast_arrays(x, y))
    dtype = {"half": np.float16, **DTYPES}[type]
    source = f"""#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(global {type} *xs, global const {type} *ys) {{
        {type} x = xs[get_global_id(0)], y = ys[get_global_id(0)], whole;
        xs[get_global_id(0)] = {expression};
    }}"""
    out = x.astype(dtype)
    lanewise.compile(source, "-w").k(out.shape, None, out, y.astype(dtype))
    return out


@pytest.mark.parametrize("type", DTYPES)
def test_results_that_the_type_can_hold_are_exact(type):
    bases, powers = np.meshgrid(np.arange(1.0, 28), np.arange(6.0))
    assert (apply("pow(x, y)", type, bases, powers) == (bases**powers).ravel()).all()
    tens = np.arange(11)
    assert (apply("exp10(x)", type, tens) == 10**tens).all()
    assert (apply("log10(x)", type, 10**tens) == tens).all()
    roots = np.arange(-255, 256)
    assert (apply("cbrt(x)", type, roots**3) == roots).all()
    assert apply("tgamma(x)", type, range(1, 12)).tolist() == list(map(math.factorial, range(11)))


@pytest.mark.parametrize(
    ("type", "x"), [("float", 16367173 * 2.0**72), ("double", 6381956970095103 * 2.0**797)]
)
def test_the_number_nearest_a_multiple_of_half_pi(type, x):
    result = apply("cos(x)", type, x)[0]
    assert ulp["error"](CASES["cos"], [x], result) < 2


def test_half_forms_are_within_their_bound():
    x = np.random.default_rng(0).uniform(0, 2**16, 1000).astype(np.float32).astype(float)
    bound = 8192 * 2.0**-24
    for name in ("sin", "cos", "tan"):
        assert np.allclose(apply(f"half_{name}(x)", "float", x), getattr(np, name)(x), bound, 0)
    assert np.allclose(apply("half_powr(x, y)", "float", x, 6.5), x**6.5, bound, 0)


def test_functions_that_know_the_format_of_half():
    x = np.float16([0, -0.0, 6e-8, -1, 1, 65504, -np.inf])
    for target in (np.float16(np.inf), np.float16(-2)):
        with np.errstate(over="ignore"):
            assert (apply("nextafter(x, y)", "half", x, target) == np.nextafter(x, target)).all()
    assert apply("fract(x, &whole)", "half", [-6e-8, 2.25]).tolist() == [1 - 2**-11, 0.25]
    assert np.isnan(apply("nan((ushort)x)", "half", [0, 5])).all()
