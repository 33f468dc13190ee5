"""Run an OpenCL C kernel on NumPy arrays, check it, and compile it for GPUs."""

from pathlib import Path

import numpy as np

import lanewise

program = lanewise.load(Path(__file__).with_name("saxpy.cl"))

n = 1_000_000
x = np.arange(n, dtype=np.float32)
y = np.ones(n, dtype=np.float32)
program.saxpy((n,), None, 2.0, x, y, n)

assert np.array_equal(y, 2 * x + 1)
print(f"y = {y[:4]} ... agrees with NumPy in all {n:,} elements")
print(f"SPIR-V: {len(program.emit('spirv'))} bytes")
