"""Launches of kernels from darktable, silx and ufo, as their own host code makes them.

The data is synthetic but of the right kind: a photograph with smooth areas, edges and noise, in
RGB, in Lab and as a sensor's mosaic, and a tomography phantom with its sinogram.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

f32, i32, u32 = np.float32, np.int32, np.uint32
WIDTH, HEIGHT = 768, 512
SIZE = i32(WIDTH), i32(HEIGHT)
SLICE, ANGLES = 256, 180


@dataclass
class Picture:
    """A 2D image of floats, with one channel or four."""

    array: np.ndarray


@dataclass
class Local:
    size: int


@dataclass
class Sampling:
    normalized: bool
    addressing: str
    filter: str


@dataclass
class Launch:
    """`unit` is a name in the corpus's manifest, and `outputs` index the arguments."""

    unit: str
    kernel: str
    args: list
    outputs: tuple[int, ...]
    global_size: tuple[int, ...] = (WIDTH, HEIGHT)
    local_size: tuple[int, ...] | None = None
    tolerance: float = 1e-4  # relative to the largest output
    outliers: float = 0.0  # the share that may differ, where rounding picks a pixel or a branch
    channel: int | None = None  # the only one that counts, if the kernel leaves others undefined
    miscompiled_by: str | None = None  # a driver that gets it wrong even from the source


def vector(*numbers, dtype=f32):
    return np.array(numbers, dtype).tobytes()


@cache
def photograph():
    rng, (y, x) = np.random.default_rng(1), np.mgrid[:HEIGHT, :WIDTH] / WIDTH
    rgb = np.stack([0.3 + 0.2 * np.sin(5 * x + phase) * np.cos(3 * y) for phase in range(3)], -1)
    for cx, cy, radius, *color in rng.random((40, 6)):
        rgb[np.hypot(x - cx, y - cy) < radius / 8] = color
    rgb = np.clip(rgb + rng.normal(0, 0.02, rgb.shape), 0.001, 1)
    return np.dstack([rgb, np.ones_like(x)]).astype(f32)


def lab():
    r, g, b, alpha = np.moveaxis(photograph(), -1, 0)
    return np.dstack(
        [100 * np.cbrt(0.2 * r + 0.7 * g + 0.1 * b), 90 * (r - g), 90 * (g - b), alpha]
    )


def gray():
    return photograph()[..., :3].mean(-1)


def mosaic():
    """What a sensor with an RGGB filter records."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    return photograph()[y, x, y % 2 + x % 2]


def blank(*shape):
    return np.zeros(shape or (HEIGHT, WIDTH, 4), f32)


def bell(radius, sigma):
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return (weights / weights.sum()).astype(f32)


# The centre, radius and density of each disc, in a slice from -1 to 1.
DISCS = (0, 0, 0.8, 1), (0.3, 0.1, 0.2, -0.4), (-0.3, -0.2, 0.25, 0.5), (0, 0.5, 0.05, 2)
THETA = np.linspace(0, np.pi, ANGLES, endpoint=False, dtype=f32)


def phantom():
    y, x = np.mgrid[:SLICE, :SLICE] / (SLICE / 2) - 1
    return sum(d * (np.hypot(x - cx, y - cy) < r) for cx, cy, r, d in DISCS).astype(f32)


def sinogram():
    rays, theta = np.linspace(-1, 1, SLICE), THETA[:, None]
    total = blank(ANGLES, SLICE)
    for cx, cy, radius, density in DISCS:
        distance = rays - cx * np.cos(theta) - cy * np.sin(theta)
        total += density * SLICE * np.sqrt(np.maximum(radius**2 - distance**2, 0))
    return total


def darktable():
    def filtering(unit, kernel, source, *args, **settings):
        arguments = [Picture(source), Picture(blank()), *SIZE, *args]
        return Launch(f"darktable/{unit}.cl", kernel, arguments, (1,), **settings)

    yield filtering("basic", "exposure", photograph(), f32(0.01), f32(1.7))
    yield filtering("extended", "vibrance", lab(), f32(0.25))
    shape = vector(2 / WIDTH, 2 / HEIGHT), vector(1, 1), vector(2, 0.5)
    strength = map(f32, (0.5, 0.5, -0.5, -0.5, 1 / 256))
    yield filtering("extended", "vignette", photograph(), *shape, *strength, i32(1))
    yield filtering("bspline", "blur_2D_Bspline_vertical", photograph(), i32(4))
    b, g, r = np.mgrid[:33, :33, :33] / 32
    table = np.stack([r**0.8, 0.9 * g + 0.1 * r, b**1.2], -1).astype(f32)
    yield filtering("lut3d", "lut3d_tetrahedral", photograph(), table, i32(33))
    pattern, tile = u32(0x94949494), Local(4 * 22 * 22)
    green = "demosaic_ppg", "ppg_demosaic_green", mosaic(), pattern, tile
    yield filtering(*green, local_size=(16, 16), outliers=1e-4, channel=1)

    spline = np.array([1, 4, 6, 4, 1], f32) / 16
    pictures = [Picture(lab()), Picture(blank()), Picture(blank())]
    args = [*pictures, *SIZE, i32(1), f32(0.002), np.outer(spline, spline)]
    yield Launch("darktable/atrous.cl", "eaw_decompose", args, (1, 2))
    args = [Picture(lab()), Picture(blank()), bell(5, 2), i32(5), *SIZE, i32(64), Local(4 * 74)]
    yield Launch("darktable/sharpen.cl", "sharpen_hblur", args, (1,), local_size=(64, 1))
    args = [Picture(lab()), blank(HEIGHT, WIDTH), *SIZE, vector(3, -2, dtype=i32), f32(1), f32(0.3)]
    yield Launch("darktable/nlmeans.cl", "nlmeans_dist", args, (1,))

    grid = WIDTH // 16 + 1, HEIGHT // 16 + 1, 11
    scales, scratch = [f32(16), f32(10)], [Local(4 * 64), Local(4 * 8 * 64)]
    args = [Picture(lab()), blank(*grid[::-1]), *SIZE, *map(i32, grid), *scales, *scratch]
    yield Launch("darktable/bilateral.cl", "splat", args, (1,), local_size=(8, 8))

    deriche = map(f32, (0.1028, 0.0392, 0.1000, -0.0449, -1.3092, 0.4285, 0.5951, 0.4049))
    limits = vector(100, 128, 128, 1), vector(0, -128, -128, 0)
    args = [lab(), blank(), u32(WIDTH), u32(HEIGHT), *deriche, *limits]
    yield Launch("darktable/gaussian.cl", "gaussian_column_4c", args, (1,), (WIDTH,))


def silx():
    plane = blank(HEIGHT, WIDTH)
    args = [gray(), plane, Local(4 * 8 * 8), i32(2), i32(2), i32(HEIGHT), i32(WIDTH)]
    yield Launch("silx/medfilt.cl", "medfilt2d", args, (1,), (8, WIDTH), (8, 1))
    args = [gray(), plane, np.outer(bell(3, 1.5), bell(3, 1.5)), i32(7), i32(7), *SIZE, i32(1)]
    yield Launch("silx/convolution.cl", "convol_2D_XY", args, (1,), (WIDTH, HEIGHT, 1))
    args = [gray(), plane, plane, *SIZE]
    yield Launch("silx/sift/image.cl", "compute_gradient_orientation", args, (1, 2))
    affine = np.array([0.97, 0.11, -0.11, 0.97], f32), np.array([-20.3, 31.7], f32)
    args = [np.pad(gray(), ((0, 2), (0, 0))), plane, *affine, *SIZE, *SIZE, f32(0), i32(1)]
    yield Launch("silx/sift/transform.cl", "transform", args, (1,), outliers=1e-4)
    args = [gray(), Local(4 * 8 * 64)]
    yield Launch("silx/bitonic.cl", "bsort_all", args, (0,), (WIDTH * HEIGHT // 8,), (64,))

    axis = f32((SLICE - 1) / 2)
    tables = np.cos(THETA), np.sin(THETA), np.full(ANGLES, axis)
    args = [i32(ANGLES), i32(SLICE), axis, blank(SLICE, SLICE), sinogram(), f32(0), f32(0)]
    sizes = (SLICE // 2, SLICE // 2), (16, 16)
    args += [*tables, Local(4 * 768)]
    names = "silx/backproj.cl:2", "backproj_cpu_kernel"
    yield Launch(*names, args, (3,), *sizes, miscompiled_by="intel")


def ufo():
    plane, square = blank(HEIGHT, WIDTH), (SLICE, SLICE)
    geometry = np.sin(THETA), np.cos(THETA), u32(0), u32(0), u32(0), u32(ANGLES), f32(SLICE / 2)
    args = [Picture(sinogram()), blank(*square), *geometry]
    yield Launch("ufo/backproject.cl", "backproject_tex", args, (1,), square, tolerance=1e-3)
    args = [Picture(phantom()), blank(ANGLES, SLICE), f32(SLICE / 2), f32(np.pi / ANGLES)]
    sizes = SLICE, ANGLES
    yield Launch("ufo/forwardproject.cl", "forwardproject", args, (1,), sizes, tolerance=1e-3)
    yield Launch("ufo/median.cl", "filter_inner", [gray(), plane], (1,), (WIDTH - 2, HEIGHT - 2))

    mirrored = Sampling(True, "mirrored_repeat", "nearest")
    window = np.outer(bell(1, 1), bell(1, 1))
    noisy = Picture(gray()[:128, :128])
    args = [noisy, blank(128, 128), mirrored, i32(3), i32(1), f32(400), f32(4e-4), window]
    yield Launch("ufo/nlm.cl", "nlm_noise_reduction", args, (1,), (128, 128))
    centre, shape = vector(WIDTH / 2, HEIGHT / 2), vector(WIDTH, HEIGHT, dtype=i32)
    turn = vector(np.sin(0.3), np.cos(0.3)), centre, centre, shape
    args = [Picture(gray()), plane, Sampling(True, "clamp", "linear"), *turn]
    yield Launch("ufo/rotate.cl", "rotate_image", args, (1,), tolerance=1e-3)

    args = [vector(5.7, 5.7), f32(2.5), f32(0.1), f32(1e30), plane]
    yield Launch("ufo/phase-retrieval.cl", "ctf_method", args, (4,))
    dark, flat = 100 + 10 * gray()[::-1], 4000 + 200 * gray()[:, ::-1]
    counts = dark + (flat - dark) * np.exp(-2 * gray())
    args = [plane, counts, dark, flat, i32(0), i32(1), i32(1), f32(1), f32(1)]
    yield Launch("ufo/ffc.cl", "flat_correct", args, (0,))


def launches():
    return [*darktable(), *silx(), *ufo()]
