import math
from fractions import Fraction

import numpy as np
import pytest
from library.harness import FLOATS, INTEGERS, NAMES, build, check, each_type, samples, suffix

TO_WHOLE = {"": int, "_rtz": int, "_rte": round, "_rtp": math.ceil, "_rtn": math.floor}


def to_integer(number, dtype, rounding):
    info = np.iinfo(dtype)
    return 0 if math.isnan(number) else TO_WHOLE[rounding](min(max(number, info.min), info.max))


def to_float(number, dtype, rounding):
    if not math.isfinite(number) or number == 0:
        return number
    info, rounding = np.finfo(dtype), rounding or "_rte"
    exponent = abs(number).bit_length() if isinstance(number, int) else math.frexp(number)[1]
    unit = Fraction(2) ** (max(exponent - 1, info.minexp) - info.nmant)
    magnitude = abs(TO_WHOLE[rounding](Fraction(number) / unit) * unit)
    if magnitude > float(info.max):
        is_outward = rounding in ("_rte", "_rtp" if number > 0 else "_rtn")
        magnitude = math.inf if is_outward else info.max
    return math.copysign(magnitude, number)


def hard_values(dtype):
    """Also the neighbours of the limits of every type, and of ties."""
    points = [2**n for n in (7, 8, 15, 16, 31, 32, 63, 64)] + [65504, 65520, 2049, 2**24 + 1]
    points += [-point for point in points]
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            middle = np.array([*points, 2.0**-25, 2.0**-150, 2.0**128 - 2.0**103], float).astype(
                dtype
            )
            near = [np.nextafter(middle, dtype.type(end)) for end in (-np.inf, np.inf)]
        extra = np.concatenate([middle, *near])
    else:
        near = [(point + step) % 2**64 for point in points for step in (-1, 0, 1)]
        extra = np.array(near, np.uint64).astype(dtype)
    return np.concatenate([extra, samples(dtype, 240 - len(extra))])


@pytest.mark.parametrize("source", NAMES, **each_type)
def test_conversions_saturate_and_round_exactly(source):
    x = hard_values(source)
    width = 2 if source.itemsize == 4 else 1
    expected = {}
    for rounding in TO_WHOLE:
        for to in FLOATS:
            values = [to_float(number, to, rounding) for number in x.tolist()]
            expected[f"convert_{NAMES[to]}{suffix(width)}{rounding}(x)"] = np.array(values, to)
        for to in INTEGERS if source.kind == "f" or not rounding else ():
            values = [to_integer(number, to, rounding) for number in x.tolist()]
            expected[f"convert_{NAMES[to]}{suffix(width)}_sat{rounding}(x)"] = np.array(values, to)
    for to in INTEGERS if source.kind != "f" else ():
        expected[f"convert_{NAMES[to]}{suffix(width)}(x)"] = x.astype(to)
    check(expected, width, x=x)


def test_plain_conversions_of_floats_round_as_asked():
    x = np.arange(-24, 24, dtype="f4") / 4
    check(
        {
            f"convert_int4{rounding}(x)": np.array([rule(number) for number in x.tolist()], "i4")
            for rounding, rule in TO_WHOLE.items()
        },
        4,
        x=x,
    )


def test_a_cast_from_double_to_half_rounds_once():
    x = hard_values(np.dtype("f8"))
    check({"(half)x": np.array([to_float(n, "f2", "") for n in x.tolist()], "f2")}, x=x)


@pytest.mark.parametrize("source", FLOATS[1:], **each_type)
def test_half_stores_round_as_asked(source):
    x = hard_values(source)
    stores = [f"vstore_half3{r}(vload3(i, x), i, out + {240 * k});" for k, r in enumerate(TO_WHOLE)]
    header = f"kernel void k(global {NAMES[source]} *x, global half *out)"
    out = np.zeros((len(TO_WHOLE), 240), "f2")
    build(f"{header} {{ int i = get_global_id(0); {' '.join(stores)} }}").k((80,), None, x, out)
    expected = [[to_float(n, "f2", rounding) for n in x.tolist()] for rounding in TO_WHOLE]
    np.testing.assert_array_equal(out, np.array(expected, "f2"))
