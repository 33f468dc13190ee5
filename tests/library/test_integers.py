import numpy as np
import pytest
from library.harness import INTEGERS, NAMES, check, each_type, samples, suffix


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("dtype", INTEGERS, **each_type)
def test_integer_functions_match_unbounded_arithmetic(dtype, width):
    inputs = {name: samples(dtype, seed=seed) for seed, name in enumerate("xyz")}
    info, unsigned = np.iinfo(dtype), np.dtype(f"u{dtype.itemsize}")
    bits, mask = info.bits, 2**info.bits - 1

    def saturated(number):
        return min(max(number, info.min), info.max)

    def each(rule, result=dtype):
        rows = zip(*(array.tolist() for array in inputs.values()), strict=True)
        return np.array([rule(*row) % 2**64 for row in rows], np.uint64).astype(result)

    expected = {
        "abs(x)": each(lambda x, y, z: abs(x), unsigned),
        "abs_diff(x, y)": each(lambda x, y, z: abs(x - y), unsigned),
        "add_sat(x, y)": each(lambda x, y, z: saturated(x + y)),
        "sub_sat(x, y)": each(lambda x, y, z: saturated(x - y)),
        "hadd(x, y)": each(lambda x, y, z: (x + y) >> 1),
        "rhadd(x, y)": each(lambda x, y, z: (x + y + 1) >> 1),
        "clamp(x, min(y, z), max(y, z))": each(lambda x, y, z: sorted((x, y, z))[1]),
        "clz(x)": each(lambda x, y, z: bits - (x & mask).bit_length()),
        "ctz(x)": each(lambda x, y, z: (x & -x).bit_length() - 1 if x else bits),
        "popcount(x)": each(lambda x, y, z: (x & mask).bit_count()),
        "mul_hi(x, y)": each(lambda x, y, z: x * y >> bits),
        "mad_hi(x, y, z)": each(lambda x, y, z: (x * y >> bits) + z),
        "mad_sat(x, y, z)": each(lambda x, y, z: saturated(x * y + z)),
        "rotate(x, y)": each(lambda x, y, z: x << y % bits | (x & mask) >> (bits - y % bits)),
        "bitselect(x, y, z)": each(lambda x, y, z: x & ~z | y & z),
        "select(x, y, z)": each(lambda x, y, z: y if (z >> bits - 1 if width > 1 else z) else x),
        f"max(x, ({NAMES[dtype]})7)": each(lambda x, y, z: max(x, 7)),
    }
    if bits < 64:
        wider = np.dtype(f"{dtype.kind}{2 * dtype.itemsize}")
        call = f"upsample(x, as_{NAMES[unsigned]}{suffix(width)}(y))"
        expected[call] = each(lambda x, y, z: x << bits | y & mask, wider)
    if bits == 32:
        expected["mul24(x >> 8, y >> 8)"] = each(lambda x, y, z: (x >> 8) * (y >> 8))
        expected["mad24(x >> 8, y >> 8, z)"] = each(lambda x, y, z: (x >> 8) * (y >> 8) + z)
    check(expected, width, **inputs)


def test_any_and_all_look_at_top_bits():
    x = samples(np.dtype("i2"))
    negative = (x < 0).reshape(-1, 3)
    expected = {"(int3)any(x)": negative.any(1), "(int3)all(x)": negative.all(1)}
    check({text: np.repeat(truth, 3).astype("i4") for text, truth in expected.items()}, 3, x=x)
