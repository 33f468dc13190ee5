"""A program's names must not collide with lanewise's own, nor with those of C and C++."""

import subprocess

import numpy as np
import pytest
from peers import run_tool

import lanewise


@pytest.mark.parametrize("name", ["watch", "resume", "launch"])
def test_kernel_and_variables_in_a_launch(name):
    source = f"""global int time = 5, environ = 6;
        kernel void {name}(global int *a) {{ *a = time++ * environ++; }}"""
    kernel, a = lanewise.compile(source, "-cl-std=CL2.0", check="full").kernels[name], np.int32([0])
    kernel(1, None, a)
    kernel(1, None, a)
    assert a[0] == 42


@pytest.mark.parametrize(("compiler", "name"), [("gcc", "range"), ("gcc", "run"), ("g++", "entry")])
def test_kernel_and_parameters_in_a_header(tmp_path, monkeypatch, compiler, name):
    program = lanewise.compile(f"""
        kernel void {name}(global int *data, int data_bytes, int linux, int new) {{
            *data = data_bytes + linux + new;
        }}""")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.o").write_bytes(program.emit("cpu"))
    (tmp_path / "main.c").write_text(f"""{program.header()}
        int main(void) {{
            int32_t sum = 0;
            lanewise_range one = {{1, {{1}}}};
            return launch_{name}(one, &sum, sizeof sum, 30, 10, 2) + sum;
        }}""")
    run_tool(compiler, "-Wall", "-Werror", "main.c", "k.o", "-o", "main")
    assert subprocess.run("./main").returncode == 42
