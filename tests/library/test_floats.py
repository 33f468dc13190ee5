"""The common, relational and geometric functions, and how math reaches vectors and halves."""

import mpmath
import numpy as np
import pytest
from library.harness import FLOATS, NAMES, build, check, each_type, evaluate, samples, suffix

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.parametrize("width", [1, 2])
@pytest.mark.parametrize("dtype", FLOATS, **each_type)
def test_relations(dtype, width):
    x, y = samples(dtype), samples(dtype, seed=1)
    unordered = np.isnan(x) | np.isnan(y)
    truths = {
        "isequal(x, y)": x == y,
        "isnotequal(x, y)": x != y,
        "isgreater(x, y)": x > y,
        "isgreaterequal(x, y)": x >= y,
        "isless(x, y)": x < y,
        "islessequal(x, y)": x <= y,
        "islessgreater(x, y)": (x < y) | (x > y),
        "isordered(x, y)": ~unordered,
        "isunordered(x, y)": unordered,
        "isfinite(x)": np.isfinite(x),
        "isinf(x)": np.isinf(x),
        "isnan(x)": np.isnan(x),
        "isnormal(x)": np.isfinite(x) & (abs(x) >= np.finfo(dtype).tiny),
        "signbit(x)": np.signbit(x),
    }
    true = np.int32(1) if width == 1 else np.dtype(f"i{dtype.itemsize}").type(-1)
    check({text: truth * true for text, truth in truths.items()}, width, x=x, y=y)


@pytest.mark.parametrize("dtype", FLOATS, **each_type)
def test_exact_functions(dtype):
    x, y = samples(dtype), samples(dtype, seed=1)
    x[np.isnan(x)] = np.nan  # quiet ones
    one = f"({NAMES[dtype]})1"
    expected = {
        "fabs(x)": abs(x),
        "sqrt(x)": np.sqrt(x),
        "floor(x)": np.floor(x),
        "ceil(x)": np.ceil(x),
        "trunc(x)": np.trunc(x),
        "rint(x)": np.rint(x),
        "copysign(x, y)": np.copysign(x, y),
        f"fmin(x, {one})": np.fmin(x, 1),
        f"fmax(x, {one})": np.fmax(x, 1),
        "max(x, y)": np.where(x < y, y, x),
        "min(x, y)": np.where(y < x, y, x),
        f"clamp(x, -{one}, {one})": np.fmin(np.fmax(x, -1), 1),
        "step(x, y)": (~(y < x)).astype(dtype),
        "sign(x)": np.where(np.isnan(x), 0, np.copysign(np.sign(x), x)),
        "select(x, y, isless(x, y))": np.where(x < y, y, x),
    }
    check(expected, 3, x=x, y=y)


@pytest.mark.parametrize("dtype", FLOATS, **each_type)
def test_interpolation_and_angles(dtype):
    x, y, t = np.random.default_rng(0).uniform(0.25, 1, (3, 48)).astype(dtype)
    ramp = np.clip(3 * t.astype(float) - x, 0, 1)
    expected = {
        "mix(x, y, t)": x + (y.astype(float) - x) * t,
        "smoothstep(x, x + 1, 3 * t)": ramp * ramp * (3 - 2 * ramp),
        "degrees(x)": np.degrees(x.astype(float)),
        "radians(x)": np.radians(x.astype(float)),
        "mad(x, y, t)": x.astype(float) * y + t,
        "fma(x, y, t)": x.astype(float) * y + t,
        "rsqrt(x)": x.astype(float) ** -0.5,
    }
    tolerance = 4 * np.finfo(dtype).eps
    for text, got in evaluate(dict.fromkeys(expected, dtype), 4, x=x, y=y, t=t).items():
        np.testing.assert_allclose(got, expected[text], tolerance, tolerance, err_msg=text)


@pytest.mark.parametrize("width", [1, 3, 4])
@pytest.mark.parametrize("dtype", FLOATS, **each_type)
def test_lengths_hold_for_huge_and_tiny_vectors(dtype, width):
    info = np.finfo(dtype)
    exponents = np.linspace(info.minexp - info.nmant + 2, info.maxexp - 2, 40).astype(int)
    rows = np.random.default_rng(0).uniform(0.5, 1, (40, width)) * [1, -1, -0.1, 1][:width]
    points = np.ldexp(rows, exponents[:, None]).astype(dtype)
    lengths = [mpmath.norm(row) for row in points.tolist()]
    type = f"{NAMES[dtype]}{suffix(width)}"
    norms = np.repeat(np.array(lengths, float), width)
    expected = {
        f"({type})length(p)": norms,
        f"({type})distance(p, ({type})0)": norms,
        "normalize(p)": [
            float(x / n) for row, n in zip(points.tolist(), lengths, strict=True) for x in row
        ],
    }
    for text, got in evaluate(dict.fromkeys(expected, dtype), width, p=points.ravel()).items():
        tolerances = 3 * info.eps, info.smallest_subnormal
        np.testing.assert_allclose(got, expected[text], *tolerances, err_msg=text)


def test_normalize_of_special_vectors():
    p = np.array([0, -0.0, np.inf, -5, np.nan, 1, -np.inf, np.inf], "f4")
    half_root = 1 / np.sqrt(np.float32(2))
    unit = np.array([0, -0.0, 1, -0.0, np.nan, np.nan, -half_root, half_root], "f4")
    check({"normalize(p)": unit}, 2, p=p)


def test_products_and_fast_forms():
    p, q = np.random.default_rng(0).integers(-9, 10, (2, 20, 4)).astype("f4")
    p[0] = 0
    length = np.linalg.norm(p, axis=1, keepdims=True)
    expected = {
        "cross(p, q)": np.pad(np.cross(p[:, :3], q[:, :3]), [(0, 0), (0, 1)]),
        "(float4)dot(p, q)": np.repeat((p * q).sum(1), 4),
        "(float4)fast_length(p)": np.repeat(length, 4),
        "(float4)fast_distance(p, q)": np.repeat(np.linalg.norm(p - q, axis=1), 4),
        "fast_normalize(p)": np.nan_to_num(p / length),
    }
    for text, got in evaluate(dict.fromkeys(expected, "f4"), 4, p=p.ravel(), q=q.ravel()).items():
        np.testing.assert_allclose(got, expected[text].ravel(), 1e-6, err_msg=text)


@pytest.mark.parametrize("dtype", FLOATS[:2], **each_type)
def test_vectors_with_second_results_in_every_space(dtype):
    source = """kernel void k(global T *x, global T *out, global int4 *exponents) {
        local T shared[8];
        int i = get_global_id(0);
        T own, *anywhere = i % 2 ? &own : (T *)&shared[i];
        out[i] = modf(x[i], &out[8 + i]);
        modf(x[i], &shared[i]);
        out[16 + i] = shared[i];
        modf(-x[i], anywhere);
        out[24 + i] = -*anywhere;
        out[32 + i] = ldexp(frexp(x[i], &exponents[i]), 2);
    }"""
    x = np.random.default_rng(0).normal(0, 9, 32).astype(dtype)
    out, exponents = np.zeros((5, 32), dtype), np.zeros(32, "i4")
    build(f"typedef {NAMES[dtype]}4 T; {source}").k((8,), (8,), x, out, exponents)
    fraction, whole = np.modf(x)
    np.testing.assert_array_equal(out, [fraction, whole, whole, whole, 4 * np.frexp(x)[0]])
    np.testing.assert_array_equal(exponents, np.frexp(x)[1])


def test_a_programs_own_names_do_not_meet_the_librarys():
    source = """constant double __two_over_pi[2] = {1, 2};
    kernel void k(global double *x) { x[1] = __two_over_pi[(int)x[1]]; x[0] = sin(x[0]); }"""
    x = np.array([1e300, 1])
    build(source).k((1,), None, x)
    np.testing.assert_allclose(x, [float(mpmath.sin(1e300)), 2], 1e-15)
