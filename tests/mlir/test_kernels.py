"""gpu.func kernels, and OpenCL kernels that go through MLIR's text."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from peers import run_tool, validate_spirv
from tensors import Tensor

import lanewise

SOURCE = """\
module attributes {gpu.container_module} {
  gpu.module @kernels {
    func.func private @twice(%m: memref<?x?xf32>, %i: index, %j: index) -> f32 {
      %x = memref.load %m[%i, %j] : memref<?x?xf32>
      %y = arith.addf %x, %x : f32
      return %y : f32
    }
    gpu.func @grow(%from: memref<?x?xf32>, %to: memref<?x?xf32>, %by: f32) kernel {
      %j = gpu.global_id x
      %i = gpu.global_id y
      %x = func.call @twice(%from, %i, %j) : (memref<?x?xf32>, index, index) -> f32
      %e = math.exp %x : f32
      %y = arith.mulf %e, %by : f32
      memref.store %y, %to[%i, %j] : memref<?x?xf32>
      gpu.return
    }
    gpu.func @reverse(%data: memref<4x8xi32>)
        workgroup(%tile: memref<8xi32, #gpu.address_space<workgroup>>)
        private(%own: memref<1xi32, #gpu.address_space<private>>) kernel {
      %group = gpu.block_id x
      %item = gpu.thread_id x
      %size = gpu.block_dim x
      %x = memref.load %data[%group, %item] : memref<4x8xi32>
      memref.store %x, %tile[%item] : memref<8xi32, #gpu.address_space<workgroup>>
      gpu.barrier
      %y = affine.load %tile[symbol(%size) - 1 - %item]
          : memref<8xi32, #gpu.address_space<workgroup>>
      affine.store %y, %own[0] : memref<1xi32, #gpu.address_space<private>>
      %z = affine.load %own[0] : memref<1xi32, #gpu.address_space<private>>
      memref.store %z, %data[%group, %item] : memref<4x8xi32>
      gpu.return
    }
    gpu.func @sums(%rows: memref<?x6xf32>, %out: memref<?xf32>) kernel {
      %i = gpu.global_id x
      %c0 = arith.constant 0 : index
      %zero = arith.constant 0.0 : f32
      %v = vector.transfer_read %rows[%i, %c0], %zero : memref<?x6xf32>, vector<8xf32>
      %s = vector.reduction <add>, %v : vector<8xf32> into f32
      memref.store %s, %out[%i] : memref<?xf32>
      gpu.return
    }
  }
}
"""
CASES = sorted(Path(__file__).parents[1].glob("cases/*.cl"))


@pytest.fixture(scope="module")
def program():
    return lanewise.compile(SOURCE, language="mlir")


def test_launch(program):
    source = np.linspace(0, 1, 15, dtype=np.float32).reshape(3, 5)
    target = np.zeros_like(source)
    pickle.loads(pickle.dumps(program.grow))((5, 3), None, source, target, 3.0)
    np.testing.assert_allclose(target, 3 * np.exp(2 * source), rtol=1e-6)
    data = np.arange(32, dtype=np.int32).reshape(4, 8)
    program.reverse((32,), (8,), data)
    assert (data == np.arange(32).reshape(4, 8)[:, ::-1]).all()
    rows, out = np.arange(18, dtype=np.float32).reshape(3, 6), np.zeros(3, np.float32)
    program.sums((3,), None, rows, out)
    assert (out == rows.sum(axis=1)).all()


def test_faults(program):
    with pytest.raises(lanewise.LaunchError, match="shape"):
        program.reverse((32,), (8,), np.zeros((8, 4), np.int32))
    with pytest.raises(lanewise.LaunchError, match="C order"):
        program.reverse((32,), (8,), np.zeros((8, 4), np.int32).T)
    with pytest.raises(lanewise.KernelError) as caught:
        program.reverse((40,), (8,), np.zeros((4, 8), np.int32))
    assert "memref.load %data" in SOURCE.splitlines()[caught.value.line - 1]


def test_every_target(program):
    assert '"reverse"' in validate_spirv(program.emit("spirv"))
    assert ".entry grow" in program.emit("ptx")
    assert b"sums.kd" in program.emit("amdgpu", arch="gfx90a")
    run_tool("opt-22", "-passes=verify", "-disable-output", stdin=program.emit("llvm"))
    run_tool("mlir-opt-22", stdin=program.emit("mlir"))


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_opencl_reads_back(path):
    header = dict(
        line[3:].split(": ", 1)
        for line in path.read_text().splitlines()
        if line.startswith(("// args:", "// launch:", "// expect:"))
    )
    text = lanewise.load(path, header["args"]).emit("mlir")
    run_tool("mlir-opt-22", stdin=text)
    sizes = [tuple(map(int, size.split(","))) for size in header["launch"].split()]
    out, expected = np.zeros(4096, np.int32), list(map(int, header["expect"].split()))
    lanewise.compile(text, language="mlir").check(*sizes, out)
    assert out[: len(expected)].tolist() == expected


def test_parameters_survive():
    source = """
    typedef struct node { global struct node *next; float3 at; char tag[3]; } node;
    kernel void k(global node *p, node q, read_only image2d_t image, sampler_t s, local uint *l) {
        p->at = q.at + read_imagef(image, s, (int2)(0)).xyz;
        printf("%d\\n", l[0]);
    }"""
    first = lanewise.compile(source, "-cl-std=CL3.0")
    text = first.emit("mlir")
    run_tool("mlir-opt-22", stdin=text)
    second = lanewise.compile(text, language="mlir")
    assert repr(second.k) == repr(first.k)
    validate_spirv(second.emit("spirv"))


def test_arrays_are_never_transposed(program):
    columns = np.zeros((8, 4), np.int32).T
    for lent in (memoryview(columns), Tensor(columns)):
        with pytest.raises(lanewise.LaunchError, match="C order"):
            program.reverse((32,), (8,), lent)
    rows, out = np.arange(18, dtype=np.float32).reshape(3, 6), np.zeros(3, np.float32)
    program.sums((3,), None, Tensor(rows), Tensor(out))
    assert (out == rows.sum(axis=1)).all()
    by_columns = SOURCE.replace("memref<4x8xi32>", "memref<4x8xi32, strided<[1, 4]>>")
    kernel = lanewise.compile(by_columns, language="mlir").reverse
    with pytest.raises(lanewise.LaunchError, match="layout"):
        kernel((32,), (8,), np.zeros((4, 8), np.int32))
