import numpy as np
import pytest
from library.harness import build, check


@pytest.mark.parametrize("width", [2, 3, 16])
def test_loads_and_stores_need_only_an_elements_alignment(width):
    source = f"""kernel void k(constant short *source, global short *out) {{
        local short shared[1 + 4 * {width}];
        short own[{width}];
        int i = get_global_id(0);
        vstore{width}(vload{width}(i, source + 1), i, shared + 1);
        barrier(CLK_LOCAL_MEM_FENCE);
        vstore{width}(vload{width}(3 - i, shared + 1), 0, own);
        vstore{width}(vload{width}(0, (const short *)own), i, out + 1);
    }}"""
    values, out = np.arange(1 + 4 * width, dtype="i2"), np.full(2 + 4 * width, -1, "i2")
    build(source).k((4,), (4,), values, out)
    assert out.tolist() == [-1, *values[1:].reshape(4, -1)[::-1].ravel(), -1]


def test_aligned_half_vectors_of_three_are_four_apart():
    source = """kernel void k(global half *halves, global float *out) {
        int i = get_global_id(0);
        vstore3(vload_half3(i, halves), i, out);
        vstore3(vloada_half3(i, halves), i, out + 6);
        out[12 + i] = vload_half(i, halves);
        vstorea_half3((float3)(-1, -2, -3), i, halves + 8);
    }"""
    halves, out = np.arange(16, dtype="f2"), np.zeros(14, "f4")
    build(source).k((2,), None, halves, out)
    assert out.tolist() == [0, 1, 2, 3, 4, 5, 0, 1, 2, 4, 5, 6, 0, 1]
    assert halves[8:].tolist() == [-1, -2, -3, 11, -1, -2, -3, 15]


def test_shuffles_use_only_the_low_bits_of_the_mask():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 12, 4))
    mask = rng.integers(0, 2**63, (12, 4))
    expected = {
        "shuffle(x, mask)": np.take_along_axis(x, mask % 4, 1),
        "shuffle(x.hi, mask)": np.take_along_axis(x, 2 + mask % 2, 1),
        "shuffle2(x, y, mask)": np.take_along_axis(np.hstack([x, y]), mask % 8, 1),
        "shuffle2(x, y, (ulong4)(7, 0, 12, 2))": np.hstack([x, y])[:, [7, 0, 4, 2]],
    }
    expected = {text: array.ravel() for text, array in expected.items()}
    check(expected, 4, x=x.ravel(), y=y.ravel(), mask=mask.ravel().astype("u8"))
