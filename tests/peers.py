"""Outside tools that tests compare with. A missing one skips the test, except in CI."""

import functools
import os
import shutil
import subprocess

import pytest


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def tool(name):
    """The path of a program."""
    return shutil.which(name) or missing(name)


def run_tool(name, *args, stdin=b""):
    """What a program prints; it must succeed."""
    done = subprocess.run([tool(name), *map(str, args)], input=stdin, capture_output=True)
    assert done.returncode == 0, (done.stderr or done.stdout).decode(errors="replace")
    return done.stdout


@functools.cache
def opencl_platforms():
    import pyopencl

    try:
        return pyopencl.get_platforms()
    except pyopencl.Error:
        return missing("an OpenCL driver")
