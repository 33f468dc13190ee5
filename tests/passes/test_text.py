"""Each file in `text/` names passes on its first line, and checks what they print."""

import re
from pathlib import Path

import pytest
from filecheck.matcher import Matcher
from filecheck.options import parse_argv_options
from peers import run_tool

from lanewise.diagnostics import CompileError, Source
from lanewise.mlir.checking import verify, verify_and_repair
from lanewise.mlir.parser import read_module
from lanewise.mlir.printer import print_module
from lanewise.passes.names import PASSES

FILES = sorted(Path(__file__).with_name("text").glob("*.mlir"))


def transformed(path):
    text = path.read_text()
    module = read_module(Source(path.name, text))
    verify(module)
    for name in re.findall(r"--([\w-]+)", text.splitlines()[0]):
        PASSES[name](module)
        verify(module)
    return print_module(module)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_checks_hold(path, tmp_path):
    (output := tmp_path / "output.mlir").write_text(transformed(path))
    options = parse_argv_options(["filecheck", str(path), "--input-file", str(output)])
    assert Matcher.from_opts(options).run() == 0, output.read_text()


def test_mlir_accepts_the_output():
    text = "\n// -----\n".join(map(transformed, FILES))
    flags = "--split-input-file", "--allow-unregistered-dialect"
    assert b"func.func" in run_tool("mlir-opt-22", *flags, stdin=text.encode())


MISMATCH = """\
module attributes {{llvm.target_triple = "spir64"}} {{
  func.func @f(%p: !llvm.ptr<{space}>) -> !llvm.ptr<1> {{
    %slot = memref.alloca() : memref<!llvm.ptr<1>>
    memref.store %p, %slot[] : memref<!llvm.ptr<1>>
    %q = memref.load %slot[] : memref<!llvm.ptr<1>>
    return %q : !llvm.ptr<1>
  }}
}}
"""


def mismatch(space):
    return read_module(Source("f.mlir", MISMATCH.format(space=space)))


def test_a_pointer_of_another_space_gets_a_cast_and_a_warning():
    with pytest.raises(CompileError, match="address space"):
        verify(mismatch(4))
    module = mismatch(4)
    (warning,) = verify_and_repair(module)
    assert (warning.severity, warning.line) == ("warning", 4)
    assert re.search("address space 4 .* address space 1", warning.message)
    PASSES["mem2reg"](module)
    verify(module)
    cast, ret = module.function("f").entry.ops
    assert cast.kind.name == "llvm.addrspacecast"
    assert list(ret.operands) == [cast]


def test_a_cast_that_the_target_lacks_is_an_error():
    with pytest.raises(CompileError, match=r"f.mlir:4:\d+: error: .* has no cast"):
        verify_and_repair(mismatch(3))
