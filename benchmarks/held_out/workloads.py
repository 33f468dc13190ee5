"""Workloads that the compiler is not tuned on. compare.py supplies `Workload`."""

import numpy as np

f32, i32, u32, u64 = np.float32, np.int32, np.uint32, np.uint64


def fft_pass(rng):
    n = 1 << 20
    signal = rng.random((n, 2), f32)
    return Workload((n // 2,), (64,), [signal, np.zeros_like(signal), u32(1024)], (1,))


def median(rng):
    w, h = 900, 500
    image = rng.integers(0, 1 << 16, w * h, np.uint16)
    return Workload((w, h), (10, 10), [image, np.zeros_like(image), i32(w), i32(h)], (1,))


def rays(rng):
    n, count = 512, 40
    spheres = rng.random((count, 8), f32) * f32([6, 6, 4, 0, 0.5, 0, 0, 0])
    spheres += f32([-3, -3, 6, 0, 0.1, 0, 0, 0])
    args = [spheres, i32(count), np.zeros(n * n, f32)]
    return Workload((n, n), None, args, (2,), 1e-3, outliers=1e-3)


def dot_product(rng):
    n = 1_000_003
    args = [rng.random(n), rng.random(n), np.zeros(50), u64(n)]
    return Workload((96 * 50,), (96,), args, (2,), 1e-12)


def crc(rng):
    n, length = 8000, 500
    data, table = rng.integers(0, 256, n * length, np.uint8), rng.integers(0, 1 << 32, 256, u32)
    return Workload((n,), None, [data, table, np.zeros(n, u32), u64(length)], (2,))
