"""Runs each self-checking program as SPIR-V on a driver.

A program's first lines give its flags, its launch sizes, and what its kernel `check` writes.
"""

import re
from pathlib import Path

import numpy as np
import pytest
from peers import DriverProgram, validate_spirv

import lanewise

HERE = Path(__file__).parent
PROGRAMS = sorted([*HERE.glob("cases/*.cl"), *HERE.glob("programs/*.cl")])


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_program_as_spirv(path):
    header = dict(re.findall(r"^// (args|launch|expect): (.*)", path.read_text(), re.MULTILINE))
    sizes = [tuple(map(int, size.split(","))) for size in header["launch"].split()]
    expected = list(map(int, header["expect"].split()))

    binary = lanewise.load(path, header["args"]).emit("spirv")
    validate_spirv(binary)
    out = np.zeros(4096, np.int32)
    DriverProgram(binary).run("check", *sizes, out)
    assert out[: len(expected)].tolist() == expected
