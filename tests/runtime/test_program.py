import gc
import pickle
import shutil
import sys

import numpy as np
import pytest

import lanewise

FILL = "kernel void fill(global int *p) { p[get_global_id(0)] = VALUE; }"


def test_kernels_are_attributes():
    program = lanewise.compile(FILL + "kernel void emit() {}", "-D 'VALUE=1 + 2'")
    assert list(program.kernels) == ["fill", "emit"]
    assert program.fill is program.kernels["fill"]
    assert "fill" in dir(program)
    with pytest.raises(AttributeError, match="no kernel 'fil'; it has fill, emit"):
        program.fil  # noqa: B018
    out = np.zeros(2, np.int32)
    program.fill((2,), None, out)
    assert out.tolist() == [3, 3]


def test_errors_come_at_once_and_pickle():
    with pytest.raises(lanewise.CompileError) as caught:
        lanewise.compile(FILL, name="fill.cl")
    (error,) = pickle.loads(pickle.dumps(caught.value)).diagnostics
    assert (error.severity, error.file, error.line, error.column) == ("error", "fill.cl", 1, 57)
    assert gc.isenabled()


@pytest.mark.parametrize(
    "keywords",
    [{"options": "-cl-std=x.1"}, {"options": "-D 'a"}, {"check": "some"}, {"language": "cuda"}],
)
def test_wrong_options(keywords):
    with pytest.raises(lanewise.OptionError):
        lanewise.compile("", **keywords)


def test_warnings_point_at_the_caller():
    with pytest.warns(lanewise.CompileWarning, match="<source>:1:2: warning: mind") as caught:
        program = lanewise.compile("#warning mind")
    assert caught[0].filename == __file__
    assert [warning.line for warning in program.warnings] == [1]


def test_a_long_line_is_shown_in_part():
    with pytest.raises(lanewise.CompileError) as caught:
        lanewise.compile(f"constant int a = {'1 + ' * 500}oops{' + 1' * 500};")
    _, excerpt, caret = str(caught.value).splitlines()
    assert len(excerpt) < 210
    assert excerpt[caret.index("^") :].startswith("oops")


def test_dtypes_have_the_layout_that_kernels_see():
    program = lanewise.compile("""
        struct __attribute__((packed)) tight { char c; int i; };
        typedef struct { char tag; float3 at; struct tight t[2]; union { long l; short s; }; } item;
        kernel void set(global item *p) { p[1].at.z = 2; p[1].t[1].i = 3; p[1].s = sizeof(item); }
    """)
    items = np.zeros(2, program.dtypes["item"])
    program.set((1,), None, items)
    assert (items[1]["at"][2], items[1]["t"][1]["i"], items[1]["s"]) == (2, 3, 64)
    assert items.itemsize == 64
    assert program.dtypes["tight"] == program.dtypes["struct tight"] == items.dtype["t"].base


def test_pickles_carry_their_headers(tmp_path):
    folder = tmp_path / "kernels"
    folder.mkdir()
    (folder / "value.h").write_text("#define VALUE (BASE + 1)")
    (folder / "fill.cl").write_text('#include "value.h"\n' + FILL)
    program = lanewise.load(folder / "fill.cl", ["-DBASE=4"])
    pickled = pickle.dumps((program, program.fill))
    shutil.rmtree(folder)
    copy, kernel = pickle.loads(pickled)
    out = np.zeros(1, np.int32)
    kernel((1,), None, out)
    assert out[0] == 5
    assert copy.emit("spirv") == program.emit("spirv")


def test_cell_magic(tmp_path, monkeypatch, capsys):
    from IPython.core.interactiveshell import InteractiveShell

    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # the shell replaces it
    shell = InteractiveShell()
    shell.run_cell("%load_ext lanewise")
    assert shell.run_cell(f"%%lanewise program --check full -DVALUE=6\n{FILL}").success
    out = np.zeros(1, np.int32)
    shell.user_ns["fill"]((1,), None, out)
    assert out[0] == 6
    assert shell.user_ns["program"].unit.options.check == "full"
    assert not shell.run_cell(f"%%lanewise\n{FILL}").success
    assert "<cell>:2:57: error" in capsys.readouterr().err


def test_a_file_name_and_its_text_are_not_mixed_up(tmp_path):
    path = tmp_path / "k.cl"
    path.write_text("kernel void k() {}\n")
    with pytest.raises(lanewise.CompileError, match=r"load\(\) reads a file"):
        lanewise.compile(str(path))
    with pytest.raises(lanewise.CompileError, match=r"compile\(\) takes the text"):
        lanewise.load(path.read_text())
    with pytest.raises(lanewise.CompileError, match=r"k\.cl:1:1: error"):
        lanewise.compile("oops", name=path)


def test_arguments_of_the_wrong_kind():
    with pytest.raises(lanewise.OptionError, match="'80'"):
        lanewise.compile("kernel void k() {}").emit("ptx", arch=80)
    with pytest.raises(lanewise.LaunchError, match="True or False"):
        lanewise.Sampler("linear")


def test_a_flag_and_its_value_may_share_a_list_item(tmp_path):
    (tmp_path / "k.h").write_text("kernel void k() {}")
    kernels = lanewise.compile("#include <k.h>", [f"-I {tmp_path}"]).kernels
    assert list(pickle.loads(pickle.dumps(kernels))) == ["k"]


def test_dtypes_are_for_the_cpu_whatever_the_target():
    source = """typedef struct { size_t n; global int *p; } S;
        kernel void k(global S *s) { s->n = -1; }"""
    program = lanewise.compile(source, "--target=spir")
    records = np.zeros(1, program.dtypes["S"])
    program.k((1,), None, records)
    assert records.tolist() == [(2**64 - 1, 0)]


def test_a_kernel_that_only_a_gpu_has():
    program = lanewise.compile(
        "#if !__IMAGE_SUPPORT__\nkernel void k() {}\n#endif", "--target=amdgcn"
    )
    with pytest.raises(lanewise.CompileError, match="not for the CPU"):
        program.k((1,), None)
