import itertools
import math

import numpy as np
import pytest
from library.harness import build

import lanewise
from lanewise import Image, Sampler

# For each order, the colour of a texel whose channels hold 2, 3, 4 and 5.
COLORS = {
    "R": (2, 0, 0, 1),
    "A": (0, 0, 0, 2),
    "RG": (2, 3, 0, 1),
    "RA": (2, 0, 0, 3),
    "RGBA": (2, 3, 4, 5),
    "BGRA": (4, 3, 2, 5),
    "ARGB": (3, 4, 5, 2),
    "ABGR": (5, 4, 3, 2),
    "INTENSITY": (2, 2, 2, 2),
    "LUMINANCE": (2, 2, 2, 1),
}
COPY = """kernel void k(read_only image2d_t source, write_only image2d_t to, global TYPE4 *colors) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    TYPE4 color = read_imageSUFFIX(source, at);
    colors[at.y * get_image_width(source) + at.x] = color;
    write_imageSUFFIX(to, at, FACTOR * color);
}"""


def copy(source, order=None, normalized=False, type="float", factor="1"):
    suffix = {"float": "f", "half": "h", "int": "i", "uint": "ui"}[type]
    text = COPY.replace("TYPE", type).replace("SUFFIX", suffix).replace("FACTOR", factor)
    dtype = {"float": "f4", "half": "f2", "int": "i4", "uint": "u4"}[type]
    to, colors = np.zeros_like(source), np.zeros((*source.shape[:2], 4), dtype)
    images = [Image(array, order, normalized) for array in (source, to)]
    build(text).k(source.shape[1::-1], None, *images, colors)
    return colors, to


@pytest.mark.parametrize("order", COLORS)
def test_channel_orders(order):
    channels = len(order) if len(order) <= 4 else 1
    source = np.tile(np.arange(2, 2 + channels, dtype="f4"), (2, 3, 1))
    colors, to = copy(source, order)
    assert (colors == COLORS[order]).all()
    np.testing.assert_array_equal(to, source)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2"])
def test_normalized_channels(dtype):
    info = np.iinfo(dtype)
    source = np.linspace(info.min, info.max, 40).astype(dtype).reshape(2, 5, 4)
    colors, to = copy(source, normalized=True, factor="2")
    np.testing.assert_allclose(colors, np.maximum(source / info.max, -1), 2e-7)
    assert colors.max() == 1
    np.testing.assert_array_equal(to, np.clip(2 * source.astype(int), info.min, info.max))


@pytest.mark.parametrize(
    ("dtype", "type"),
    [("i1", "int"), ("u2", "uint"), ("i4", "int"), ("f2", "float"), ("f4", "half")],
)
def test_plain_channels_and_saturating_writes(dtype, type):
    source = np.arange(-120, 120, 20).reshape(2, 3, 2).astype(dtype)
    colors, to = copy(source, type=type, factor="2")
    np.testing.assert_array_equal(colors[..., :2], source)
    doubled = 2 * source.astype(float)
    if source.dtype.kind != "f":
        doubled = np.clip(doubled, np.iinfo(dtype).min, np.iinfo(dtype).max)
    np.testing.assert_array_equal(to, doubled)


def taps(at, size, sampler):
    """The specification's texels on one axis, each with its weight. None is the border."""
    mode = sampler.addressing
    if mode == "repeat":
        at -= math.floor(at)
    elif mode == "mirrored_repeat":
        at = abs(at - 2 * round(at / 2))
    at *= size if sampler.normalized_coords else 1
    weights = {math.floor(at): 1}
    if sampler.filter == "linear":
        first, fraction = divmod(at - 0.5, 1)
        weights = {int(first): 1 - fraction, int(first) + 1: fraction}
    for index, weight in weights.items():
        if mode == "clamp":
            yield index if 0 <= index < size else None, weight
        else:
            yield index % size if mode == "repeat" else min(max(index, 0), size - 1), weight


def sample(array, point, sampler, axes):
    if array.ndim > axes:
        array = array[min(max(round(point[axes]), 0), len(array) - 1)]
    total = 0
    each_axis = [taps(point[axis], array.shape[-1 - axis], sampler) for axis in range(axes)]
    for chosen in itertools.product(*each_axis):
        indices, weights = zip(*chosen[::-1], strict=True)
        total += 0 if None in indices else array[indices] * math.prod(weights)
    return total


def sampling_kernel(image, swizzle):
    return build(
        f"""kernel void k(read_only {image} image, sampler_t sampler, global float4 *points,
                          global float2 *out) {{
            int i = get_global_id(0);
            out[i] = read_imagef(image, sampler, points[i].{swizzle}).xw;
        }}"""
    ).k


MODES = [(False, "clamp"), (False, "clamp_to_edge"), (True, "repeat"), (True, "mirrored_repeat")]


@pytest.mark.parametrize(
    ("image", "shape", "swizzle", "modes"),
    [
        ("image1d_t", (5,), "x", [(True, "clamp")]),
        ("image1d_array_t", (3, 5), "xy", MODES[2:3]),
        ("image2d_t", (3, 5), "xy", MODES),
        ("image2d_array_t", (2, 3, 5), "xyzw", MODES[:1]),
        ("image3d_t", (4, 3, 5), "xyzw", MODES[::3]),
    ],
)
def test_sampling_follows_the_specification(image, shape, swizzle, modes):
    rng = np.random.default_rng(0)
    array = rng.uniform(1, 2, shape).astype("f4")
    kernel = sampling_kernel(image, swizzle)
    for (normalized, addressing), filter in itertools.product(modes, ["nearest", "linear"]):
        sampler = Sampler(normalized, addressing, filter)
        points = (rng.integers(-24, 48, (100, 4)) / (16 if normalized else 8)).astype("f4")
        out = np.zeros((100, 2), "f4")
        kernel((100,), None, Image(array), sampler, points, out)
        expected = [(sample(array, point, sampler, int(image[5])), 1) for point in points.tolist()]
        np.testing.assert_allclose(out, expected, 1e-6, err_msg=repr(sampler))


def test_the_code_for_unknown_formats_and_samplers(monkeypatch):
    """An object file has this code, since no launch tells it the formats."""
    monkeypatch.setattr("lanewise.driver.cpu_pipeline._specialize", lambda *arguments: None)
    test_channel_orders("ARGB")
    test_channel_orders("LUMINANCE")
    test_normalized_channels("i2")
    test_plain_channels_and_saturating_writes("u2", "uint")
    test_sampling_follows_the_specification("image1d_t", (5,), "x", MODES[2:3])


def test_a_sampler_chosen_at_run_time():
    source = """constant sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
    float get(read_only image1d_t image, sampler_t sampler, float x) {
        return read_imagef(image, sampler, x).x;
    }
    kernel void k(read_only image1d_t image, global float *x) {
        const sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
        int i = get_global_id(0);
        x[i] = i % 2 ? get(image, edge, x[i]) : get(image, border, x[i]);
    }"""
    x = np.array([1, 1, -3, -3], "f4")
    build(source).k((4,), None, Image(np.array([10, 20], "f4")), x)
    assert x.tolist() == [20, 15, 0, 10]


@pytest.mark.parametrize("sampler", [Sampler(False, "none"), Sampler(True, "repeat", "linear")])
def test_wild_coordinates_stay_inside(sampler):
    memory = np.full((9, 4), -1, "f4")
    memory[3:6] = 7
    wild = [np.nan, np.inf, -np.inf, 3e38, -3e38, 2.0**31, -1e-30, -1]
    points = np.array([(x, y, 0, 0) for x in wild for y in wild], "f4")
    out = np.zeros((64, 2), "f4")
    sampling_kernel("image2d_t", "xy")((64,), None, Image(memory[3:6]), sampler, points, out)
    np.testing.assert_allclose(out[:, 0], 7, 1e-6)


def test_writes_outside_do_nothing():
    source = """kernel void k(read_write image3d_t image, write_only image1d_buffer_t line) {
        int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0) - 2;
        write_imagei(image, at, (int4)(at.x + 10 * at.y + 100 * at.z));
        write_imagei(line, at.x, (int4)5);
    }"""
    memory, line = np.full((4, 3, 4), -1, "i4"), np.zeros(5, "i2")
    build(source).k((8, 8, 8), None, Image(memory[1:3]), Image(line[1:4]))
    z, y, x = np.indices((2, 3, 4))
    np.testing.assert_array_equal(memory[1:3], x + 10 * y + 100 * z)
    assert (memory[::3] == -1).all()
    assert line.tolist() == [0, 5, 5, 5, 0]


def test_queries_and_depth_images():
    source = """kernel void k(image3d_t volume, image2d_array_t layers, image1d_array_t lines,
                              image2d_depth_t depth, global int *out) {
        vstore4(get_image_dim(volume), 0, out);
        vstore2(get_image_dim(layers), 2, out);
        out[6] = get_image_array_size(layers);
        out[7] = get_image_array_size(lines);
        out[8] = get_image_depth(volume) * get_image_height(volume);
        out[9] = get_image_channel_order(volume) == CLK_RG;
        out[10] = get_image_channel_data_type(volume) == CLK_UNSIGNED_INT8;
        out[11] = read_imagef(depth, (int2)(1, 0));
    }"""
    images = [Image(np.zeros(shape, "u1")) for shape in [(3, 4, 5, 2), (6, 7, 8), (9, 10)]]
    out = np.zeros(12, "i4")
    build(source).k((1,), None, *images, Image(np.array([[1, 42]], "f4"), "DEPTH"), out)
    assert out.tolist() == [5, 4, 3, 0, 8, 7, 6, 9, 12, 1, 1, 42]


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: np.zeros((2, 2), "f4"), "takes a lanewise.Image"),
        (lambda: Image([[1.0]]), "needs a NumPy array"),
        (lambda: Image(np.zeros((2, 2))), "not float64"),
        (lambda: Image(np.zeros((2, 2), ">f4")), "not >f4"),
        (lambda: Image(np.zeros((2, 2), "f4"), "YUV"), "unknown channel order"),
        (lambda: Image(np.zeros((2, 2), "f4"), "RGBA"), "has 4 channels"),
        (lambda: Image(np.zeros((2, 2, 3), "f4")), "1, 2 or 4 channels"),
        (lambda: Image(np.zeros(2, "f4")), "takes 2 axes"),
        (lambda: Image(np.zeros((0, 2), "f4")), "not 0"),
        (lambda: Image(np.zeros((2, 4), "f4")[:, ::2]), "contiguous"),
        (lambda: Image(read_only(np.zeros((2, 2), "f4"))), "read-only"),
        (lambda: Image(np.zeros((2, 2), "u1")), "normalized=True"),
        (lambda: Sampler(False, "repeat"), "needs normalized_coords"),
    ],
)
def test_unfit_images_are_refused(make, message):
    source = "kernel void k(write_only image2d_t to) { write_imagef(to, (int2)0, (float4)1); }"
    with pytest.raises(lanewise.LaunchError, match=message):
        build(source).k((1,), None, make())
