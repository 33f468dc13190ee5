import json
from pathlib import Path

import numpy as np
import pytest

SOURCE = """
kernel void saxpy(float a, global const float *x, global float *y) {
    y[get_global_id(0)] += a * x[get_global_id(0)];
}
kernel void reverse(global int2 *p, int2 add, local int2 *scratch, global int *absent) {
    int i = get_local_id(0);
    scratch[i] = p[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    p[get_global_id(0)] = scratch[get_local_size(0) - 1 - i] + add + (absent != 0);
}
kernel void copy(read_only image2d_t in, sampler_t sampler, global float *out) {
    out[get_global_id(0)] = read_imagef(in, sampler, (int2)(get_global_id(0), 1)).x;
}
"""


@pytest.fixture
def run(command):
    Path("k.cl").write_text(SOURCE)
    return lambda words: command("run", "k.cl", *words.split())


def test_prints_what_the_kernel_may_write(run):
    assert run("--kernel saxpy -1.5e0 range:3 1,1,1") == (0, b"y = [ 1. , -0.5, -2. ]\n", "")


def test_saves_results_and_leaves_inputs(run):
    np.save("p.npy", np.arange(8, dtype=">i4").reshape(4, 2))
    done = run("--kernel reverse --local 2 p.npy -10,0x10 local:16 null --save p=out.npy")
    assert done == (0, b"", "")
    assert np.load("out.npy").tolist() == [[-8, 19], [-10, 17], [-4, 23], [-6, 21]]
    assert np.load("p.npy").ravel().tolist() == list(range(8))


def test_a_pipe_gets_every_element(run):
    assert run("--kernel saxpy 1 range:2000 zeros:2000").out.count(b",") == 1999


def test_images(run):
    np.save("in.npy", np.array([[1, 2], [3, 4]], np.float32))
    done = run("--kernel copy in.npy pixels,clamp_to_edge,nearest zeros:3")
    assert done == (0, b"out = [3., 4., 4.]\n", "")


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("1", 2, "saxpy, reverse, copy"),
        ("--kernel saxpy 1", 2, "1 arguments for the 3 parameters"),
        ("--kernel saxpy one zeros:1 zeros:1", 2, "cannot pass 'one' as 'float a'"),
        ("--kernel saxpy 1 zeros:1 zeros:1 --save z=z.npy", 2, "choose from x, y"),
        ("--kernel saxpy 1 absent.npy zeros:1", 1, "cannot read 'absent.npy'"),
        ("--kernel saxpy --global 9 1 zeros:9 zeros:8", 1, "k.cl:3"),
    ],
)
def test_failures(run, words, status, message):
    done = run(words)
    assert (done.status, done.out) == (status, b"")
    assert message in done.err
    assert done.err.count("error: ") == 1


def test_a_fault_is_a_diagnostic_like_any_other(command):
    source = "kernel void k(global int *p) { p[0] = p[5]; /* \x1b */ }"
    found = json.loads(command("run", "-", "0", "--diagnostics-format=json", stdin=source).err)
    assert (found["file"], found["line"]) == ("<stdin>", 1)
    assert found["message"].startswith("kernel 'k', work-item 0: out-of-bounds read")
    _, line, caret = command("run", "-", "0", stdin=source).err.splitlines()
    assert line == source.replace("\x1b", "?")
    assert caret == " " * (found["column"] - 1) + "^"
