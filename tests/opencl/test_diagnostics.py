"""What the front end refuses, accepts and warns about, and how it says so."""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
from peers import tool

from lanewise.diagnostics import CompileError, Source
from lanewise.ir.verifier import verify
from lanewise.opencl.settings import Settings
from lanewise.opencl.translate import translate

KERNEL = "kernel void k(global int *g, int n, float4 v) {"
# With -cc1, one process checks all files.
CLANG_FLAGS = """-cc1 -triple spir64 -fsyntax-only -ferror-limit 0 -finclude-default-header
    -fdeclare-opencl-builtins""".split()


class Case(NamedTuple):
    text: str
    version: str
    words: str
    clang_agrees: bool


def read_cases(name):
    lines = Path(__file__).with_name(name).read_text().splitlines()
    pattern = re.compile(r"(! )?(?:([23]\.0) )?(.*?)(?: => (.*))?")
    found = [pattern.fullmatch(line).groups("") for line in lines if line and line[0] != "#"]
    return [
        Case(text.replace("K{", KERNEL), version or "1.2", words, not differs)
        for differs, version, text, words in found
    ]


REFUSED, ACCEPTED = read_cases("refused.txt"), read_cases("accepted.txt")


def translated(text, version="1.2", **settings):
    number = int(version.replace(".", "")) * 10
    return translate(Source("k.cl", text), Settings(version=number, **settings))


def errors(text, version="1.2", **settings):
    with pytest.raises(CompileError) as caught:
        translated(text, version, **settings)
    return [found for found in caught.value.diagnostics if found.severity == "error"]


@pytest.mark.parametrize("case", REFUSED, ids=lambda case: case.text.replace(KERNEL, "K{"))
def test_refused(case):
    first = errors(case.text, case.version)[0]
    assert case.words in first.message
    assert (first.file, first.line) == ("k.cl", 1)


@pytest.mark.parametrize("case", ACCEPTED, ids=lambda case: case.text.replace(KERNEL, "K{"))
def test_accepted(case):
    result = translated(case.text, case.version)
    verify(result.module)
    names = [re.search(r"\[-W(.*)\]", warning.message)[1] for warning in result.warnings]
    assert names == case.words.split()


@pytest.mark.parametrize("version", ["1.2", "2.0", "3.0"])
def test_clang_agrees(version, tmp_path):
    # After the first error clang analyses no more control flow, so the accepted go first.
    cases = [case for case in ACCEPTED + REFUSED if case.clang_agrees and case.version == version]
    for index, case in enumerate(cases):
        (tmp_path / f"{index}.cl").write_text(case.text)
    files = [f"{index}.cl" for index in range(len(cases))]
    command = [tool("clang-19"), *CLANG_FLAGS, f"-cl-std=CL{version}", *files]
    messages = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr

    def agrees(index, case):
        said = "\n".join(re.findall(rf"^{index}\.cl:.*", messages, re.MULTILINE))
        if case in REFUSED:
            return "error: " in said
        return "error: " not in said and (not case.words or f"-W{case.words}]" in said)

    differences = [case.text for index, case in enumerate(cases) if not agrees(index, case)]
    assert not differences, "\n".join(differences)


def test_an_error_shows_its_line_and_column():
    (error,) = errors("kernel void k(global int *g) {\n  local int *p = g + 1, *q;\n  *q = 1;\n}")
    assert str(error).splitlines() == [
        "k.cl:2:18: error: initializing 'local int *' with an expression of type 'global int *' "
        "changes address space of pointer from 'global' to 'local'",
        "  local int *p = g + 1, *q;",
        "                 ^",
    ]


def test_each_mistake_is_reported_once():
    text = """
        typedef struct { flaot x; int y; } Pair;
        float first(Pair p) { return p.x; }
        kernel void k(global int *g) {
          int a = 1
          Missing m = {1, 2}, other;
          g[0] = m.x + other.y + a;
          if (nothing > 1) {
            g[nothing] = g;
          } else
            g[1] = *a;
          for (int i = 0; i < absent; i++) { g[i] = 0; }
          for (int i = 0; i < 2; i += gone) { g[i] = a.b; }
          do { g[2] = (1 +); } while (lost);
          switch (a) { case 1: g[3] = 1 1; case 2: break; }
          return 1;
        }
        void last(void) { continue; }
    """
    lines = sorted(error.line for error in errors(text))
    assert lines == [2, 5, 6, 8, 11, 12, 13, 13, 14, 14, 15, 16, 18]


def test_an_error_in_a_macro_names_it():
    (error,) = errors(f"#define TWICE(x) (x % 2.0f)\n{KERNEL} n = TWICE(n); }}")
    assert (error.line, error.notes[0].line) == (2, 1)
    assert error.notes[0].message == "expanded from macro 'TWICE'"


def test_a_failed_call_lists_the_nearest_overloads():
    (error,) = errors(f"{KERNEL} v = fmax(v, (float2)1); }}")
    assert "float4 fmax(float4, float4)" in error.notes[0].message + error.notes[1].message


def test_warning_flags():
    text = f"{KERNEL} global uint *p = g; }}"
    assert "pointer-sign" in errors(text, warnings=("-Werror",))[0].message
    assert translated(text, warnings=("-Werror", "-Wno-pointer-sign")).warnings == []
    assert translated(text, warnings=("-w",)).warnings == []
    lenient = translated(f"{KERNEL} g = n; }}", warnings=("-Wno-error=int-conversion",))
    assert [warning.severity for warning in lenient.warnings] == ["warning"]


def test_doubles_follow_the_extension():
    without = {"extensions": ("-cl_khr_fp64",)}
    assert "requires cl_khr_fp64" in errors(f"{KERNEL} double2 d; }}", **without)[0].message
    translated('_Static_assert(sizeof 1.0 == 4, "");', **without)
    translated('_Static_assert(sizeof 1.0 == 4, "");', single_precision_constant=True)
