"""Compile to SPIR-V with lanewise, and run that on an OpenCL device. Needs pyopencl."""

import sys
from pathlib import Path

import numpy as np
import pyopencl as cl
import pyopencl.array

import lanewise

spirv = lanewise.load(Path(__file__).with_name("saxpy.cl")).emit("spirv")

devices = [
    device
    for platform in cl.get_platforms()
    for device in platform.get_devices()
    if "cl_khr_il_program" in device.extensions
]
if not devices:
    sys.exit("no OpenCL device here loads SPIR-V")
context = cl.Context(devices[:1])
queue = cl.CommandQueue(context)
program = cl.Program(context, spirv).build()

n = 4096
x = cl.array.to_device(queue, np.arange(n, dtype=np.float32))
y = cl.array.to_device(queue, np.ones(n, dtype=np.float32))
program.saxpy(queue, (n,), None, np.float32(2), x.data, y.data, np.int32(n))

assert np.array_equal(y.get(), 2 * x.get() + 1)
print(f"the SPIR-V gives the right result on {devices[0].name}")
