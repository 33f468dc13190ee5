"""Runs examples/, and every `python` and `console` block of the manual."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from peers import opencl_platforms, run_tool, tool, validate_spirv

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture(autouse=True)
def scratch_copy(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def printed_by(*words):
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_saxpy():
    assert "agrees with NumPy" in printed_by(sys.executable, "examples/saxpy.py")


def test_pyopencl():
    opencl_platforms()
    assert "right result" in printed_by(sys.executable, "examples/with_pyopencl.py")


def test_dask():
    assert "4 blocks on the cluster agree" in printed_by(sys.executable, "examples/with_dask.py")


def test_pytest():
    assert "3 passed" in printed_by(sys.executable, "-m", "pytest", "examples/test_kernel.py")


def test_cmake_rebuilds_after_a_header_changes():
    def build():
        return b"Generating scale.spv" in run_tool("cmake", "--build", "build")

    tool("make")
    run_tool("cmake", "-S", "examples/cmake", "-B", "build")
    assert [build(), build()] == [True, False]
    Path("examples/cmake/factor.h").write_text("#define FACTOR 1234.5f")
    assert build()
    assert "1234.5" in validate_spirv(Path("build/scale.spv").read_bytes())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_manual(page):
    """A page's Python blocks share their variables. Commands must print what the page shows."""
    text = page.read_text()
    variables = {}
    for language, block in re.findall(r"^```(python|console)\n(.*?)^```", text, re.M | re.S):
        if language == "python":
            exec(compile(block, page.name, "exec"), variables)
            continue
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
            assert printed_by("sh", "-c", command) == shown
    for path, section in re.findall(r"\]\((?!\w+:)([\w./-]*)#?([\w-]*)\)", text):
        linked = page.parent / path if path else page
        assert linked.exists(), path
        assert not section or section in sections_of(linked), f"{path}#{section}"


def sections_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text().lower(), re.M)
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
