"""Measure the error of every math function, in units of the last place (ULP), against mpmath.

    python conformance/ulp.py [--samples N] [--match REGEX]

Prints a Markdown table, and fails if a function exceeds the bound in the OpenCL C specification.
mpmath has no signed zeros, so zeros, infinities, NaNs and poles are compared with NumPy (C's
rules) or with the rules that OpenCL adds, and must match exactly.
"""

import argparse
import itertools
import math
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import mpmath as mp
import numpy as np

import lanewise

DTYPES = {"float": np.float32, "double": np.float64}
INF, NAN = math.inf, math.nan
Runner = Callable[[str, list[np.ndarray]], None]


@dataclass
class Case:
    """`exact` is None for a function whose result NumPy gives exactly."""

    bound: float
    exact: Callable | None
    special: Callable
    call: str = "{name}(x)"  # of x, y and int n, with `whole` and int `k` to write to
    spans: tuple[float, ...] = (1, 10)  # arguments are dense within each of these magnitudes


def sinpi(x):
    if x % 1 == 0:
        return np.copysign(0, x)
    return np.sin(np.pi * x)


def cospi(x):
    return 0.0 if x % 1 == 0.5 else np.cos(np.pi * (x % 2))


def powr(x, y):
    undefined = x < 0 or np.isnan(x) or np.isnan(y) or np.isnan(y * np.log(x))
    return NAN if undefined else np.power(abs(x), y)


def rootn(x, n):
    if n == 0 or (x < 0 and n % 2 == 0):
        return NAN
    return np.copysign(np.power(abs(x), 1 / n), x if n % 2 else 1)


def exact_rootn(x, n):
    return mp.sign(x) * abs(x) ** (1 / n) if x > 0 or n % 2 else mp.nan


def tgamma(x):
    return 1 / x if x == 0 else x if x == INF else NAN


def lgamma(x):
    return x if np.isnan(x) else 0.0 if x in (1, 2) else INF


def gamma_sign(x):
    if x <= 0 and x == np.floor(x):
        return 0
    return -1 if x < 0 and np.floor(x) % 2 else 1


def remainder(x, y):
    return NAN if np.isinf(x) or y == 0 else math.remainder(x, y)


def quotient(x, y):
    if not (np.isfinite(x) and np.isfinite(y) and y != 0):
        return 0
    whole = round(Fraction(x) / Fraction(y))
    return abs(whole) % 128 * (-1 if whole < 0 else 1)


def fract(x):
    if x == 0 or np.isinf(x):
        return np.copysign(0, x)
    return np.minimum(x - np.floor(x), np.nextafter(type(x)(1), type(x)(0)))


def round_away(x):
    part, whole = np.modf(x)
    return whole + np.sign(x) if abs(part) >= 0.5 else whole


def logb(x):
    return np.frexp(x)[1] - 1 if np.isfinite(x) and x != 0 else np.log2(abs(x))


def ilogb(x):
    return -(2**31) if x == 0 else logb(x) if np.isfinite(x) else 2**31 - 1


def by_magnitude(choose):
    def pick(x, y):
        if abs(x) == abs(y) or np.isnan(x) or np.isnan(y):
            return choose(x, y)
        return x if choose(abs(x), abs(y)) == abs(x) else y

    return pick


def cap(function, limit=2000):
    """Keep mpmath from working on a result that is far out of every type's range."""
    return lambda x: function(max(min(x, limit), -limit))


def half_turns(bound, exact, special, **more):
    return Case(bound, lambda *a: exact(*a) / mp.pi, lambda *a: special(*a) / np.pi, **more)


XY, XN = "{name}(x, y)", "{name}(x, n)"
WIDE = (1, 10, 110, 760)
ANGLES = (4, 100, 2**18, 2**46)
CASES = {
    "acos": Case(4, mp.acos, np.arccos, spans=(1,)),
    "acosh": Case(4, mp.acosh, np.arccosh, spans=(2, 10)),
    "acospi": half_turns(5, mp.acos, np.arccos, spans=(1,)),
    "asin": Case(4, mp.asin, np.arcsin, spans=(1,)),
    "asinh": Case(4, mp.asinh, np.arcsinh),
    "asinpi": half_turns(5, mp.asin, np.arcsin, spans=(1,)),
    "atan": Case(5, mp.atan, np.arctan),
    "atan2": Case(6, mp.atan2, np.arctan2, XY),
    "atan2pi": half_turns(6, mp.atan2, np.arctan2, call=XY),
    "atanh": Case(5, mp.atanh, np.arctanh, spans=(1,)),
    "atanpi": half_turns(5, mp.atan, np.arctan),
    "cbrt": Case(2, lambda x: mp.sign(x) * mp.cbrt(abs(x)), np.cbrt),
    "cos": Case(4, mp.cos, np.cos, spans=ANGLES),
    "cosh": Case(4, cap(mp.cosh), np.cosh, spans=WIDE),
    "cospi": Case(4, mp.cospi, cospi),
    "erf": Case(16, cap(mp.erf), math.erf, spans=(1, 7)),
    "erfc": Case(16, cap(mp.erfc), math.erfc, spans=(1, 11, 28)),
    "exp": Case(3, cap(mp.exp), np.exp, spans=WIDE),
    "exp10": Case(3, cap(lambda x: 10**x), lambda x: 10**x, spans=(1, 46, 330)),
    "exp2": Case(3, cap(lambda x: 2**x), np.exp2, spans=(1, 155, 1100)),
    "expm1": Case(3, cap(mp.expm1), np.expm1, spans=WIDE),
    "hypot": Case(4, mp.hypot, np.hypot, XY),
    "lgamma": Case(INF, lambda x: mp.loggamma(x).real, lgamma, spans=(3, 30)),
    "log": Case(3, mp.log, np.log, spans=(2, 10)),
    "log10": Case(3, mp.log10, np.log10, spans=(2, 10)),
    "log1p": Case(2, mp.log1p, np.log1p),
    "log2": Case(3, lambda x: mp.log(x, 2), np.log2, spans=(2, 10)),
    "pow": Case(16, lambda x, y: x**y if x > 0 or y % 1 == 0 else mp.nan, np.float_power, XY),
    "pown": Case(16, lambda x, n: x**n, np.power, XN),
    "powr": Case(16, lambda x, y: x**y if x > 0 else mp.nan, powr, XY),
    "rootn": Case(16, exact_rootn, rootn, XN),
    "rsqrt": Case(2, lambda x: 1 / mp.sqrt(x), lambda x: 1 / np.sqrt(x)),
    "sin": Case(4, mp.sin, np.sin, spans=ANGLES),
    "sincos": Case(4, mp.sin, np.sin, "sincos(x, &whole)", ANGLES),
    "sincos cosine": Case(4, mp.cos, np.cos, "(sincos(x, &whole), whole)", ANGLES),
    "sinh": Case(4, cap(mp.sinh), np.sinh, spans=WIDE),
    "sinpi": Case(4, mp.sinpi, sinpi),
    "tan": Case(5, mp.tan, np.tan, spans=ANGLES),
    "tanh": Case(5, cap(mp.tanh), np.tanh),
    "tanpi": Case(6, lambda x: mp.sinpi(x) / mp.cospi(x), lambda x: sinpi(x) / cospi(x)),
    "tgamma": Case(16, mp.gamma, tgamma, spans=(3, 13, 45, 190)),
    "fdim": Case(0, None, lambda x, y: 0.0 if x <= y else x - y, XY),
    "fmod": Case(0, None, np.fmod, XY),
    "fract": Case(0, None, fract, "fract(x, &whole)"),
    "fract whole": Case(0, None, np.floor, "(fract(x, &whole), whole)"),
    "frexp": Case(0, None, lambda x: np.frexp(x)[0], "frexp(x, &k)"),
    "frexp exponent": Case(0, None, lambda x: math.frexp(x)[1], "(frexp(x, &k), k)"),
    "ilogb": Case(0, None, ilogb),
    "ldexp": Case(0, None, np.ldexp, XN),
    "lgamma_r sign": Case(0, None, gamma_sign, "(lgamma_r(x, &k), k)"),
    "logb": Case(0, None, logb),
    "maxmag": Case(0, None, by_magnitude(np.fmax), "maxmag(x, y) + 0.0f"),
    "minmag": Case(0, None, by_magnitude(np.fmin), "minmag(x, y) + 0.0f"),
    "modf": Case(0, None, lambda x: np.modf(x)[0], "modf(x, &whole)"),
    "modf whole": Case(0, None, np.trunc, "(modf(x, &whole), whole)"),
    "nextafter": Case(0, None, lambda x, y: y if x == y else np.nextafter(x, y), XY),
    "remainder": Case(0, None, remainder, XY),
    "remquo": Case(0, None, remainder, "remquo(x, y, &k)"),
    "remquo quotient": Case(
        0, None, lambda x, y: quotient(float(x), float(y)), "(remquo(x, y, &k), k)"
    ),
    "round": Case(0, None, round_away),
    "sqrt": Case(0, None, np.sqrt),
}


def landmarks(dtype):
    info = np.finfo(dtype)
    numbers = [0, info.smallest_subnormal, info.tiny, 0.5, 1, 1.5, 2, 3, info.max, INF]
    return np.array([*numbers, *[-x for x in numbers], NAN], dtype)


def numbers(rng, dtype, spans, count):
    """Any bit patterns; dense runs; and the neighbours of halves and of multiples of pi/2."""
    share = count // (len(spans) + 2) + 1
    anything = np.frombuffer(rng.bytes(share * dtype().itemsize), dtype)
    dense = [rng.uniform(-span, span, share) for span in spans]
    multiples = np.rint(rng.uniform(-2, 2, share) * rng.choice(spans, share))
    multiples *= rng.choice([0.5, np.pi / 2], share)
    offsets = rng.integers(-3, 4, share) * rng.choice([1, 1000], share) * np.finfo(dtype).eps
    found = np.concatenate([anything, *dense, multiples * (1 + offsets)]).astype(dtype)
    found[np.isnan(found)] = NAN  # OpenCL has no rules for signalling NaNs
    return rng.permutation(found)[:count]


def arguments(name, dtype, count):
    """Every pair of landmarks, then `count` random arguments."""
    case, rng = CASES[name], np.random.default_rng(0)
    x = numbers(rng, dtype, case.spans, count)
    marks = landmarks(dtype)
    # Exponents that spread a power over the whole range of the type, where its error is largest.
    reach = rng.uniform(-1.1, 1.1, count) * np.finfo(dtype).maxexp / np.log2(abs(x.astype(float)))
    if "x, y" in case.call:
        y, other_marks = numbers(rng, dtype, case.spans, count), marks
        if "pow" in name:
            y[::2], y[1::4] = reach[::2], np.rint(reach[1::4])
    elif "x, n" in case.call:
        y = np.rint(rng.uniform(-1, 1, count) * rng.choice([8, 300, 2200], count)).astype(np.int32)
        y[::2] = np.nan_to_num(reach[::2]).clip(-(2**31), 2**31 - 1)
        other_marks = np.int32([0, 1, -1, 2, -2, 3, -3, 2**31 - 1, -(2**31)])
    else:
        return [np.concatenate([marks, x])]
    first, second = zip(*itertools.product(marks, other_marks), strict=True)
    return [np.concatenate([first, x]), np.concatenate([second, y])]


def true_value(case, args):
    """mpmath's value, or None where the special cases decide."""
    if case.exact is None or not all(np.isfinite(a) and a != 0 for a in args):
        return None
    try:
        value = case.exact(*[mp.mpf(float(a)) for a in args])
    except (ValueError, ZeroDivisionError):  # a pole
        return None
    return value if isinstance(value, mp.mpf) and mp.isfinite(value) and value != 0 else None


def error(case, args, result):
    """In ULP of the true value. Infinity counts as the power of two after the largest number."""
    dtype = type(result)
    value = true_value(case, args)
    if value is None:
        expected = dtype(case.special(*(args if case.exact is None else np.float64(args))))
        if "mag" in case.call:  # either of two zeros will do
            expected += 0
        same = expected == result and np.signbit(expected) == np.signbit(result)
        return 0.0 if same or (np.isnan(expected) and np.isnan(result)) else INF
    if np.isnan(result) or np.signbit(result) != (value < 0):
        return INF
    info = np.finfo(dtype)
    top = mp.ldexp(1, info.maxexp)
    value, found = min(abs(value), top), min(abs(mp.mpf(float(result))), top)
    exponent = min(max(mp.frexp(value)[1] - 1, info.minexp), info.maxexp - 1)
    return float(mp.ldexp(abs(found - value), info.nmant - exponent))


def kernel_source(name, type):
    call = CASES[name].call.format(name=name)
    second = "int" if "x, n" in call else type
    return f"""
    kernel void apply(global {type} *out, global const {type} *xs, global const {second} *ys) {{
        size_t i = get_global_id(0);
        {type} x = xs[i], y = ys[i], whole;
        int n = ys[i], k;
        out[i] = {call};
    }}"""


def on_cpu(source, arrays):
    lanewise.compile(source, "-w").apply(arrays[0].shape, None, *arrays)


def worst(name: str, type: str, count: int, run: Runner = on_cpu) -> tuple[float, tuple]:
    """The largest error found, and the arguments that gave it."""
    with np.errstate(all="ignore"), mp.workprec(160):
        inputs = arguments(name, DTYPES[type], count)
        results = np.zeros_like(inputs[0])
        run(kernel_source(name, type), [results, inputs[0], inputs[-1]])
        rows = zip(zip(*inputs, strict=True), results, strict=True)
        return max(((error(CASES[name], a, r), a) for a, r in rows), key=lambda pair: pair[0])


def report(count: int, pattern: str, run: Runner = on_cpu) -> bool:
    passed = True
    print("| Function | Bound | float | double |\n|---|---|---|---|")
    for name, case in CASES.items():
        if not re.search(pattern, name):
            continue
        cells = []
        for type in DTYPES:
            ulps, args = worst(name, type, count, run)
            within = ulps <= case.bound and ulps < INF
            cells.append(f"{ulps:.2f}" if within else f"FAIL: {ulps:.2f} at {args}")
            passed &= within
        print(f"| {name} | {case.bound:g} | {' | '.join(cells)} |", flush=True)
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=20_000, help="for each function and type")
    parser.add_argument("--match", default="", metavar="REGEX", help="only such functions")
    options = parser.parse_args()
    sys.exit(not report(options.samples, options.match))
