"""Launch shapes and data for the kernels beside this file. compare.py supplies `Workload`."""

import numpy as np

f32, f64, i32, u32 = np.float32, np.float64, np.int32, np.uint32


def saxpy(rng):
    n = 4_000_000
    return Workload((n,), None, [f32(2), rng.random(n, f32), rng.random(n, f32), i32(n)], (2,))


def gemm_naive(rng, local=None):
    n = 496
    a, b = rng.random((2, n * n), f32)
    return Workload((n, n), local, [a, b, np.zeros(n * n, f32), i32(n)], (2,))


def gemm_tiled(rng):
    return gemm_naive(rng, (16, 16))


def reduce(rng):
    n = 1 << 22
    return Workload((n,), (256,), [rng.random(n, f32), np.zeros(n // 256, f32)], (1,))


def scan(rng):
    n = 1 << 21
    return Workload((n,), (256,), [rng.integers(0, 100, n, i32), np.zeros(n, i32)], (1,))


def nbody(rng):
    n = 4096
    return Workload(
        (n,), (64,), [rng.random((n, 4), f32), np.zeros((n, 4), f32), i32(n)], (1,), 1e-3
    )


def mandelbrot(rng):
    return Workload((768, 512), None, [np.zeros(768 * 512, i32), i32(256)], (0,), outliers=0.01)


def black_scholes(rng):
    n = 1 << 20
    spot, strike, years = rng.random((3, n), f32) * f32([[25], [99], [9]]) + f32([[5], [1], [0.25]])
    return Workload((n,), None, [spot, strike, years, np.zeros(n, f32), f32(0.02), f32(0.3)], (3,))


def asian_option(rng):
    n = 1 << 14
    return Workload((n,), (64,), [np.zeros(n), i32(48), f64(0.0005), f64(0.03)], (0,), 1e-9)


def jacobi(rng):
    n = 1536
    return Workload(
        (n, n), (16, 16), [rng.random(n * n, f32), np.zeros(n * n, f32), i32(n), i32(n)], (1,)
    )


def convolve(rng):
    n = 1024
    return Workload(
        (n, n),
        None,
        [rng.random(n * n, f32), rng.random(25, f32), np.zeros(n * n, f32), i32(2)],
        (2,),
    )


def histogram(rng):
    n = 1 << 23
    return Workload(
        (256 * 64,), (256,), [rng.integers(0, 256, n, np.uint8), np.zeros(256, u32), i32(n)], (1,)
    )


def spmv(rng):
    n = 1 << 17
    starts = np.concatenate([[0], rng.integers(1, 32, n).cumsum()]).astype(i32)
    columns, values = rng.integers(0, n, starts[-1], i32), rng.random(starts[-1], f32)
    return Workload(
        (n,), (128,), [starts, columns, values, rng.random(n, f32), np.zeros(n, f32)], (4,)
    )


def kmeans(rng):
    n, clusters, features = 100_096, 24, 16
    points, centres = rng.random(n * features, f32), rng.random(clusters * features, f32)
    args = [points, centres, np.zeros(n, i32), i32(clusters), i32(features)]
    return Workload((n,), (128,), args, (2,), outliers=1e-4)


def transpose(rng):
    n = 2000
    return Workload((n, n), (16, 16), [rng.random(n * n, f32), np.zeros(n * n, f32), i32(n)], (1,))


def chacha(rng):
    n = 1 << 19
    return Workload((n,), None, [rng.integers(0, 1 << 32, 16, u32), np.zeros(n, u32)], (1,))
