"""Wrong calls get a clear message, and damage nothing."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

SOURCE = '#include "n.h"\nkernel void k(global int *p) { p[get_global_id(0)] = N; }\n'
HEADER = "#define N 7\n"
MLIR = "func.func @f() { return }"


@pytest.fixture(autouse=True)
def inputs(command):
    Path("k.cl").write_text(SOURCE)
    Path("n.h").write_text(HEADER)
    Path("f.mlir").write_text(MLIR)


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("compile k.cl -t llvm -o - >&-", 1, "Bad file descriptor"),
        ("compile - <&-", 1, "Bad file descriptor"),
        ("demangle _Z3sinf >/dev/full", 1, "No space left"),
        ("compile missing.cl 2>&-", 1, ""),
    ],
)
def test_closed_and_full_streams(line, status, message):
    done = subprocess.run(
        f'"{sys.executable}" -m lanewise {line}',
        shell=True,
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONUNBUFFERED": ""},
    )
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == bool(message)


def test_a_reader_that_has_left_is_no_error_to_report():
    reader, writer = os.pipe()
    os.close(reader)
    words = [sys.executable, "-m", "lanewise", "opt", "f.mlir"]
    done = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize("path", ["k.cl", "n.h"])
@pytest.mark.parametrize(
    "line",
    ["compile k.cl -o {}", "graph k.cl -o {}", "explain k.cl -o {}", "run k.cl 0 --save p={}"],
)
def test_no_command_overwrites_a_source(command, line, path):
    done = command(*line.format(path).split())
    assert done.status == 2
    assert "would overwrite an input" in done.err
    assert (Path("k.cl").read_text(), Path("n.h").read_text()) == (SOURCE, HEADER)


def test_outputs_are_replaced_together_or_not_at_all(command):
    Path("k.d").write_text("old")
    done = command("compile", "k.cl", "-MF", "k.d", "-o", "missing/k.spv")
    assert done.status == 1
    assert "cannot write 'missing/k.spv'" in done.err
    assert Path("k.d").read_text() == "old"
    assert sorted(os.listdir()) == ["f.mlir", "k.cl", "k.d", "n.h"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["compile", "k.cl", "-o", ""], "the name is empty"),
        (["compile", "k.cl", "-t", "ptx", "-m32"], "64-bit pointers only"),
        (["compile", "k.cl", "--target", "ptx"], "did you mean -t ptx?"),
        (["compile", "k.cl", "--target=spiral"], "unsupported target triple"),
        (["compile", "k.cl", "--target=x86_64-pc-windows-msvc"], "unsupported target triple"),
        (["compile", "k.cl", "--target=x86_64-linux-gnux32"], "unsupported target triple"),
        (["run", "k.cl", "0", "--save", "p=a", "--save", "p=./a"], "overwrite another output"),
        (["opt", "k.cl"], "opt reads MLIR or LLVM IR"),
        (["opt", "f.mlir", "-openmp-opt"], "unknown pass 'openmp-opt'"),
    ],
)
def test_wrong_calls(command, words, message):
    done = command(*words)
    assert done.status == 2
    assert message in done.err
    assert sorted(os.listdir()) == ["f.mlir", "k.cl", "n.h"]


@pytest.mark.parametrize(
    ("triple", "bits"),
    [("spir-unknown-linux64", 32), ("spirv32v1.2", 32), ("spirv64v1.2", 64), ("spirv", 64)],
)
def test_pointer_width_follows_the_architecture(command, triple, bits):
    done = command("compile", "k.cl", f"--target={triple}", "-S", "-o", "-")
    assert f"Physical{bits}".encode() in done.out


def test_opt_takes_llvm_ir_from_standard_input(command):
    text = "define i32 @f() {\n %a = add i32 1, 2\n ret i32 %a\n}"
    assert b"ret i32 3" in command("opt", "-x", "llvm", "-instcombine", "-verify", stdin=text).out


@pytest.mark.parametrize(
    ("parameter", "word", "message"),
    [
        ("global float *p", "1e99", "overflow"),
        ("global float4 *p", "1,2,3", "has 4 numbers"),
        ("global S *p", "1,2", "structs come from"),
        ("global int *p", "n.h", "only .npy files"),
        ("S s", "1,2", "a struct comes from"),
    ],
)
def test_run_refuses_words_that_do_not_fit(command, parameter, word, message):
    source = f"typedef struct {{ int a, b; }} S; kernel void k({parameter}) {{}}"
    done = command("run", "-", word, stdin=source)
    assert done.status == 2
    assert message in done.err


def test_run_covers_the_first_image(command):
    source = """kernel void k(read_only image2d_t a, write_only image2d_t b) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imagef(b, at, read_imagef(a, at));
    }"""
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
    np.save("a.npy", pixels)
    np.save("b.npy", np.zeros((2, 3, 4), np.float32))
    done = command("run", "-", "normalized:a.npy", "b.npy", "--save", "b=b.npy", stdin=source)
    assert done.status == 0
    assert np.allclose(np.load("b.npy"), pixels / 255)


def test_an_empty_buffer_runs_nothing(command):
    assert command("run", "k.cl", "zeros:0") == (0, b"p = []\n", "")


def test_kernels_print_utf8_in_any_locale():
    done = subprocess.run(
        [sys.executable, "-m", "lanewise", "run", "-"],
        input='kernel void k() { printf("é"); }'.encode(),
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
    )
    assert done.stdout.decode() == "é"


def test_printing_dependencies_writes_nothing_else(command):
    done = command("compile", "-fdiagnostics-color", "k.cl", "-MM", "-MT", "a", "-MT", "b")
    assert done.out.split() == b"a b: \\ k.cl \\ n.h".split()
    assert command("compile", "k.cl", "-M", "-t", "ptx", "-o", "rules").status == 0
    assert Path("rules").read_text().startswith("k.ptx:")
    assert sorted(os.listdir()) == ["f.mlir", "k.cl", "n.h", "rules"]


def test_words_after_two_dashes_are_files(command):
    Path("-x.cl").write_text(SOURCE)
    assert (
        command("compile", "-fdiagnostics-color=never", "-o", "k.spvasm", "--", "-x.cl").status == 0
    )
    assert "OpEntryPoint" in Path("k.spvasm").read_text()


@pytest.mark.parametrize("name", ["run", "explain"])
def test_an_empty_kernel_name_is_refused(command, name):
    done = command(name, "k.cl", "--kernel=")
    assert done.status == 2
    assert "kernel ''" in done.err
