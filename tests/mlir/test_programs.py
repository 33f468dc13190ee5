"""Whole programs. Each .txt file holds what mlir-runner 22 prints for the program beside it."""

import re
from pathlib import Path

import pytest
from peers import run_tool

import lanewise
from lanewise import mlir
from lanewise.runtime.functions import run_main

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.mlir"))
STEP_BY_STEP = (
    "convert-vector-to-scf,expand-strided-metadata,lower-affine,convert-scf-to-cf,"
    "convert-vector-to-llvm,finalize-memref-to-llvm,convert-arith-to-llvm,convert-cf-to-llvm,"
    "convert-index-to-llvm,convert-func-to-llvm,reconcile-unrealized-casts"
)
BACKWARDS = (
    "lower-affine,convert-func-to-llvm,convert-arith-to-llvm,finalize-memref-to-llvm,"
    "convert-vector-to-llvm,convert-scf-to-cf,convert-cf-to-llvm,convert-arith-to-llvm,"
    "convert-index-to-llvm,reconcile-unrealized-casts"
)
OPTIMIZED = "inline,mem2reg,canonicalize,cse,loop-invariant-code-motion"

each_program = pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)


def transformed(path, pipeline, generic=False):
    module = mlir.parse(path.read_text())
    mlir.run_passes(module, pipeline)
    return mlir.print_module(module, generic)


@each_program
@pytest.mark.parametrize("pipeline", ["", STEP_BY_STEP, BACKWARDS, OPTIMIZED], ids=range(4))
def test_output(path, pipeline, capfd):
    run_main(lanewise.compile(transformed(path, pipeline), language="mlir").unit)
    printed = re.sub("0x[0-9a-f]+", "ADDRESS", capfd.readouterr().out)
    assert printed.replace(" \n", "\n") == path.with_suffix(".txt").read_text()


@each_program
@pytest.mark.parametrize("pipeline", [STEP_BY_STEP, "convert-to-llvm"], ids=range(2))
def test_lowering_leaves_only_the_llvm_dialect(path, pipeline):
    text = transformed(path, pipeline)
    assert {op.kind.name.partition(".")[0] for op in mlir.parse(text).walk()} == {"llvm"}
    run_tool("mlir-opt-22", stdin=text)


@each_program
@pytest.mark.parametrize("pipeline", ["", "convert-to-llvm"], ids=range(2))
def test_both_forms_agree_with_mlir_opt(path, pipeline):
    check_both_forms(path, pipeline)


@pytest.mark.parametrize("pipeline", ["", "lower-affine"], ids=range(2))
def test_rare_operations_read_back(pipeline):
    check_both_forms(Path(__file__).with_name("kept.mlir"), pipeline)


def check_both_forms(path, pipeline):
    custom, generic = transformed(path, pipeline), transformed(path, pipeline, generic=True)
    assert mlir.print_module(mlir.parse(custom)) == custom
    assert mlir.print_module(mlir.parse(generic), generic=True) == generic
    theirs = run_tool("mlir-opt-22", stdin=custom)
    assert run_tool("mlir-opt-22", stdin=generic) == theirs
    their_generic = run_tool("mlir-opt-22", "--mlir-print-op-generic", stdin=custom)
    assert run_tool("mlir-opt-22", stdin=mlir.print_module(mlir.parse(their_generic))) == theirs
