"""Launch shapes and data for the kernels beside this file. compare.py supplies `Workload`."""

import numpy as np

f32, f64, i32, u32, u8 = np.float32, np.float64, np.int32, np.uint32, np.uint8


def particles(rng):
    n = 400_003
    state = rng.random((n, 8), f32) + f32([0, -0.3, 0, 0, 0, 0, 0, 1])
    state[:, 6] = 0
    return Workload((400_032,), (48,), [state, f32(0.01), u32(n)], (0,))


def tone_map(rng):
    w, h = 1270, 714
    image = rng.integers(0, 256, (h, w, 4), u8)
    args = [image, np.zeros_like(image), i32(w), i32(h), f32(0.45)]
    return Workload((1280, 720), (8, 8), args, (1,), outliers=1e-3)


def heat3d(rng):
    n = 96
    grid = rng.random((n + 2) ** 3)
    return Workload((n, n, n), (4, 4, 4), [grid, np.zeros_like(grid), f64(0.1)], (1,), 1e-12)


def collatz(rng):
    n = 100_000
    return Workload((n,), None, [np.zeros(n, u32)], (0,))


def syrk(rng):
    n = 300
    a, b, c = rng.random((3, n * n), f32)
    return Workload((304, 304), (16, 16), [a, b, c, u32(n), f32(0.5)], (2,))


def matvec(rng):
    n = 1500
    args = [rng.random(n * n, f32), rng.random(n, f32), np.zeros(n, f32), i32(n)]
    return Workload((n,), (50,), args, (2,))


def search(rng):
    count, n = 50_000, 1 << 18
    table, keys = np.sort(rng.integers(0, 1 << 30, count, i32)), rng.integers(0, 1 << 30, n, i32)
    return Workload((n,), (64,), [table, u32(count), keys, np.zeros(n, u32)], (3,))


def bitonic(rng):
    n = 1 << 18
    return Workload((n,), (128,), [rng.integers(0, 1 << 32, n, u32), np.zeros(n, u32)], (1,))


def life(rng):
    w, h = 1000, 700
    args = [rng.integers(0, 2, w * h, u8), np.zeros(w * h, u8), i32(w), i32(h)]
    return Workload((w * h,), None, args, (1,))


def tiled_blur(rng):
    n = 640
    image = rng.random((n, n, 4), f32)
    return Workload((n, n), (8, 8), [image, np.zeros_like(image), i32(n), i32(n)], (1,))
