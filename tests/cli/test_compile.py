import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from peers import run_tool, validate_spirv

import lanewise
from lanewise.cli.dispatch import COMMANDS

KERNEL = "kernel void fill(global int *p) { p[get_global_id(0)] = VALUE; }\n"
GOOD = "#define VALUE 7\n" + KERNEL


def test_writes_spirv_into_the_present_folder(command):
    Path("my dir").mkdir()
    Path("my dir/k.cl").write_text(KERNEL)
    assert command("compile", "my dir/k.cl", "-D", "VALUE=1234") == (0, b"", "")
    assert "1234" in validate_spirv(Path("k.spv").read_bytes())


def test_takes_a_clang_command_line(command):
    Path("k.txt").write_text("#ifdef cl_khr_fp64\n#error doubles\n#endif\n" + GOOD)
    flags = "-c --target=spir-unknown-unknown -x cl -cl-std=CL3.0 -Xclang -cl-ext=-all -O2 -Wall"
    done = command("compile", *flags.split(), "k.txt", "--spirv-max-version=1.0", "-o", "-")
    text = validate_spirv(done.out)
    assert "Physical32" in text
    assert "Version: 1.0" in text


@pytest.mark.parametrize(
    ("flags", "sign"),
    [
        ("-S", b"OpEntryPoint"),
        ("-t llvm", b"define"),
        ("-emit-llvm -S", b"define"),
        ("-t mlir", b"llvm.func"),
        ("--target=nvptx64 -march=sm_80", b".target sm_80"),
        ("--arch gfx90a", b"\x7fELF"),
        ("-t cpu", b"\x7fELF"),
        ("-E -P", b"] = 7;"),
    ],
)
def test_filters_standard_input(command, flags, sign):
    done = command("compile", "-", *flags.split(), stdin=GOOD)
    assert (done.status, done.err) == (0, "")
    assert sign in done.out


def test_an_error_leaves_the_old_output(command):
    Path("k.cl").write_text("\n" + KERNEL)
    Path("k.spv").write_text("old")
    done = command("compile", "k.cl")
    assert done.status == 1
    assert done.err.splitlines() == [
        "k.cl:2:57: error: use of undeclared identifier 'VALUE'",
        KERNEL.rstrip(),
        " " * 56 + "^",
    ]
    assert Path("k.spv").read_text() == "old"
    assert sorted(os.listdir()) == ["k.cl", "k.spv"]


def test_output_keeps_links_and_modes(command):
    Path("k.cl").write_text(GOOD)
    Path("real").touch(0o640)
    Path("link").symlink_to("real")
    assert command("compile", "k.cl", "-o", "link").status == 0
    assert command("compile", "k.cl", "-o", os.devnull).status == 0
    assert Path("link").is_symlink()
    assert Path("real").stat().st_mode & 0o777 == 0o640
    validate_spirv(Path("real").read_bytes())


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("", 2, "no input files"),
        ("k.cl -cl-fast-relaxed", 2, "did you mean '-cl-fast-relaxed-math'"),
        ("k.cl -cl-std=CL9", 2, "unknown OpenCL C version"),
        ("k.cl -t dxil", 2, "invalid choice"),
        ("k.cl -I", 2, "needs a value"),
        ("k.cl -o k.cl", 2, "would overwrite an input"),
        ("k.cl other/k.cl", 2, "would overwrite an output of 'k.cl'"),
        ("k.cl b.cl -o both.spv", 2, "not a folder"),
        ("k.cl -Wp,-DA", 2, "unknown option"),
        ("k.cl -cl-std=CLC++ -x cl -MD", 2, "only clang sees"),
        ("k.txt", 2, "-x"),
        ("absent.cl", 1, "cannot read 'absent.cl'"),
        ("k.cl -o absent/k.spv", 1, "cannot write 'absent/k.spv'"),
    ],
)
def test_wrong_calls(command, words, status, message):
    Path("k.cl").write_text(GOOD)
    done = command("compile", *words.split())
    assert done.status == status
    assert message in done.err
    assert os.listdir() == ["k.cl"]


@pytest.mark.parametrize(
    ("flags", "status", "count"),
    [
        ("", 0, 1),
        ("-w -Werror", 0, 0),
        ("-Wno-macro-redefined", 0, 0),
        ("-Werror", 1, 1),
        ("-Werror=macro-redefined", 1, 1),
        ("-Werror -Wno-error=macro-redefined", 0, 1),
    ],
)
def test_warning_flags(command, flags, status, count):
    done = command("compile", "-fsyntax-only", "-DVALUE", "-", *flags.split(), stdin=GOOD)
    assert (done.status, done.out, done.err.count("'VALUE' macro redefined")) == (
        status,
        b"",
        count,
    )


def test_diagnostics_as_json(command):
    done = command("compile", "-", "--diagnostics-format=json", "-DVALUE=x", stdin=KERNEL)
    (error,) = map(json.loads, done.err.splitlines())
    (note,) = error.pop("notes")
    assert error == {
        "severity": "error",
        "message": "use of undeclared identifier 'x'",
        "file": "<stdin>",
        "line": 1,
        "column": 57,
    }
    assert note["message"] == "expanded from macro 'VALUE'"


def test_c_header(command):
    Path("k.cl").write_text(GOOD)
    assert command("compile", "k.cl", "-t", "cpu", "--header", "k.h") == (0, b"", "")
    assert Path("k.h").read_text() == lanewise.load("k.cl").header()
    assert "launch_fill(" in Path("k.h").read_text()
    assert command("compile", "k.cl", "--header", "k.h").status == 2


def test_resource_usage(command):
    source = "kernel void k(global int *p) { local int a[100]; a[*p] = 1; barrier(1); *p = *a; }"
    done = command("compile", "-", "-t", "amdgpu", "--resource-usage", stdin=source)
    assert done.err.startswith("remark: <stdin>: k: ")
    assert "400 bytes of local memory" in done.err
    assert command("compile", "-", "--resource-usage", stdin=source).status == 2


def test_time_passes(command):
    source = "#define VALUE " + "p[1] + " * 3000 + "1\n" + KERNEL
    timed = command("compile", "-", "--time-passes", stdin=source)
    assert timed.out == command("compile", "-", stdin=source).out
    assert "<stdin>: front end" in timed.err
    assert "%    opencl\n" in timed.err


def test_many_files_at_once(command):
    Path("out").mkdir()
    for name, text in ("a", GOOD), ("b", KERNEL), ("c", GOOD):
        Path(f"{name}.cl").write_text(text)
    done = process("compile", "a.cl", "b.cl", "c.cl", "-j2", "-o", "out")
    assert done.returncode == 1
    assert done.stderr.startswith(b"b.cl:1:57: error")
    assert sorted(os.listdir("out")) == ["a.spv", "c.spv"]
    assert Path("out/c.spv").read_bytes() == command("compile", "c.cl", "-o", "-").out


def test_make_follows_the_dependency_file(command):
    Path("a #1 $.h").write_text("#define VALUE 1")
    Path("k.cl").write_text('#include "a #1 $.h"\n' + KERNEL)
    assert command("compile", "k.cl", "-MD", "-MP").status == 0
    Path("Makefile").write_text("k.spv:\n\t@echo stale\ninclude k.d\n")
    assert b"stale" not in run_tool("make")
    os.utime("a #1 $.h", (2**33, 2**33))
    assert b"stale" in run_tool("make")


def process(*words, stderr=subprocess.PIPE, python=(), **variables):
    line = [sys.executable, *python, "-m", "lanewise", *words]
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    return subprocess.run(line, stdout=subprocess.PIPE, stderr=stderr, env=environment)


@pytest.mark.usefixtures("command")
def test_a_terminal_gets_colour_and_progress():
    def on_terminal(*words, **variables):
        ours, theirs = pty.openpty()
        process("compile", *words, stderr=theirs, **variables)
        os.close(theirs)
        shown = os.read(ours, 1 << 16)
        os.close(ours)
        return shown

    Path("bad.cl").write_text("/* [bold] \x1b[2J */" + KERNEL)
    Path("good.cl").write_text(GOOD)
    shown = on_terminal("bad.cl", "good.cl")
    assert b"\x1b[1;31merror: " in shown
    assert b"/* [bold] ?[2J */" in shown
    assert b"Compiling" in shown
    assert b"\x1b" not in on_terminal("bad.cl", NO_COLOR="1")


@pytest.mark.usefixtures("command")
def test_spirv_is_repeatable_and_needs_no_heavy_import():
    case = Path(__file__).parents[1] / "cases/generic_pointer_per_work_item_space.cl"
    words = "compile", case, "-cl-std=CL3.0", "-o", "-"
    first, second = (process(*words, python=["-Ximporttime"], PYTHONHASHSEED=n) for n in "12")
    validate_spirv(first.stdout)
    assert first.stdout == second.stdout
    imported = {line.split()[-1] for line in first.stderr.decode().splitlines()}
    assert "lanewise.cli" in imported
    assert not imported & {"numpy", "llvmlite", "rich", "platformdirs", "dataclasses", "hashlib"}


def test_an_internal_error_says_so(command, monkeypatch):
    monkeypatch.setattr("lanewise.driver.spirv.emit", lambda *_: 1 / 0)
    done = command("compile", "-", stdin=GOOD)
    assert done.status == 1
    assert done.err.startswith("error: internal error while compiling '<stdin>': ZeroDivisionError")
    assert "report" in done.err


def test_version_and_help(command):
    assert command("--version") == (0, f"lanewise {lanewise.__version__}\n".encode(), "")
    assert command().status == command("complie").status == 2
    for name in COMMANDS:
        assert command(name, "--help").out.startswith(f"usage: lanewise {name}".encode())
