"""Outside tools and OpenCL drivers that tests compare lanewise with.

A test skips when the peer that it asks for is missing, except under CI, where it fails.
"""

import functools
import os
import shutil
import subprocess
import warnings

import numpy as np
import pytest

PLATFORM_NAMES = {"intel": "Intel", "pocl": "Portable"}


def _missing(what):
    if os.environ.get("CI"):
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"{what} is not installed")


def tool(name):
    """The path of a program."""
    return shutil.which(name) or _missing(name)


def run_tool(name, *args, stdin=b""):
    """The bytes that a program prints. It must succeed."""
    data = stdin.encode() if isinstance(stdin, str) else stdin
    done = subprocess.run([tool(name), *map(str, args)], input=data, capture_output=True)
    assert done.returncode == 0, f"{name}: {(done.stderr or done.stdout).decode(errors='replace')}"
    return done.stdout


def validate_spirv(binary):
    """Check a module with spirv-val, and return its text from spirv-dis."""
    run_tool("spirv-val", "-", stdin=binary)
    return run_tool("spirv-dis", "-", stdin=binary).decode()


def opencl_platforms():
    """Every pyopencl platform; there is at least one."""
    try:
        import pyopencl as cl
    except ImportError:
        _missing("pyopencl")
    try:
        return cl.get_platforms()
    except cl.Error:
        _missing("an OpenCL driver")


@functools.cache
def opencl_context(name="intel"):
    """A context on "intel" (which builds quickest) or "pocl"."""
    platforms = [p for p in opencl_platforms() if PLATFORM_NAMES[name] in p.name]
    if not platforms:
        _missing(f"the {name} OpenCL driver")
    import pyopencl as cl

    return cl.Context(platforms[0].get_devices()[:1])


class DriverProgram:
    """OpenCL C text or a SPIR-V module, built by a driver."""

    def __init__(self, code, options="", driver="intel"):
        self.context = opencl_context(driver)
        import pyopencl as cl

        self.queue = cl.CommandQueue(self.context)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)
            self.program = cl.Program(self.context, code).build(options, cache_dir=False)

    def run(self, kernel, global_size, local_size, *args):
        """Launch a kernel. Arrays go in as buffers and are updated; the rest pass as they are."""
        import pyopencl as cl

        def passed(arg):
            if not isinstance(arg, np.ndarray):
                return arg
            return cl.Buffer(self.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=arg)

        values = [passed(arg) for arg in args]
        launched = cl.Kernel(self.program, kernel)
        launched.set_args(*values)
        cl.enqueue_nd_range_kernel(self.queue, launched, global_size, local_size).wait()
        for arg, value in zip(args, values, strict=True):
            if value is not arg:
                cl.enqueue_copy(self.queue, arg, value)
