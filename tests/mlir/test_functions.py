"""Calling functions on arrays, and the faults that they report."""

import gc
import pickle

import numpy as np
import pytest
from tensors import Tensor

import lanewise

ANY = "memref<?x?xf32, strided<[?, ?], offset: ?>>"
SOURCE = f"""\
func.func @scale(%m: {ANY}, %by: f32) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %m, %c0 : {ANY}
  %columns = memref.dim %m, %c1 : {ANY}
  affine.for %i = 0 to %rows {{
    affine.for %j = 0 to %columns {{
      %x = affine.load %m[%i, %j] : {ANY}
      %y = arith.mulf %x, %by : f32
      affine.store %y, %m[%i, %j] : {ANY}
    }}
  }}
  return
}}
func.func @corner(%m: memref<2x?xi32>, %i: index) -> i32 {{
  %c2 = arith.constant 2 : index
  %x = memref.load %m[%i, %c2] : memref<2x?xi32>  // load
  return %x : i32
}}
func.func @fill(%m: memref<?xi32>, %from: index, %to: index, %step: index) {{
  %one = arith.constant 1 : i32
  scf.for %i = %from to %to step %step {{
    %j = affine.apply affine_map<(i) -> (2 * i + 1)>(%i)
    memref.store %one, %m[%j] : memref<?xi32>  // fill
  }}
  return
}}
func.func @count(%m: memref<?xi32>, %from: i32, %to: i32) {{
  %one = arith.constant 1 : i32
  scf.for %i = %from to %to step %one : i32 {{
    %j = arith.index_cast %i : i32 to index
    memref.store %i, %m[%j] : memref<?xi32>  // count
  }}
  return
}}
func.func @guarded(%m: memref<?xi32>, %n: index) {{
  %c0 = arith.constant 0 : index
  %size = memref.dim %m, %c0 : memref<?xi32>
  affine.for %i = 0 to %n {{
    %inside = arith.cmpi ult, %i, %size : index
    scf.if %inside {{
      %x = func.call @depth(%i) : (index) -> i32
      memref.store %x, %m[%i] : memref<?xi32>
    }}
  }}
  return
}}
func.func @depth(%n: index) -> i32 {{  // depth
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %done = arith.cmpi eq, %n, %c0 : index
  %r = scf.if %done -> i32 {{
    %zero = arith.constant 0 : i32
    scf.yield %zero : i32
  }} else {{
    %m = arith.subi %n, %c1 : index
    %d = func.call @depth(%m) : (index) -> i32
    %one = arith.constant 1 : i32
    %e = arith.addi %d, %one : i32
    scf.yield %e : i32
  }}
  return %r : i32
}}
func.func @window(%m: memref<?xi32>, %at: index) -> memref<2xi32, strided<[1], offset: ?>> {{
  %v = memref.subview %m[%at] [2] [1]  // window
      : memref<?xi32> to memref<2xi32, strided<[1], offset: ?>>
  return %v : memref<2xi32, strided<[1], offset: ?>>
}}
func.func @four(%m: memref<?xi32>, %at: index) -> vector<4xi32> {{
  %v = vector.load %m[%at] : memref<?xi32>, vector<4xi32>  // four
  return %v : vector<4xi32>
}}
func.func @gather(%m: memref<?xi32>, %at: vector<4xi32>, %on: vector<4xi1>) -> vector<4xi32> {{
  %c1 = arith.constant 1 : index
  %v = vector.gather %m[%c1][%at], %on, %at  // gather
      : memref<?xi32>, vector<4xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  return %v : vector<4xi32>
}}
func.func @exactly(%u: memref<*xi32>) -> memref<*xi32> {{
  %m = memref.cast %u : memref<*xi32> to memref<4xi32>  // cast
  %v = memref.cast %m : memref<4xi32> to memref<*xi32>
  return %v : memref<*xi32>
}}
func.func @twin(%m: memref<?xi32>, %n: index) -> memref<?xi32> {{
  %r = memref.alloc(%n) : memref<?xi32>  // alloc
  memref.copy %m, %r : memref<?xi32> to memref<?xi32>  // copy
  return %r : memref<?xi32>
}}
func.func @frames(%n: index) -> i32 {{
  %fixed = memref.alloca() : memref<10000000xi32>
  %open = memref.alloca(%n) : memref<?xi32>  // alloca
  %c0 = arith.constant 0 : index
  %x = arith.index_cast %n : index to i32
  memref.store %x, %fixed[%n] : memref<10000000xi32>
  memref.store %x, %open[%c0] : memref<?xi32>
  %y = memref.load %fixed[%n] : memref<10000000xi32>
  return %y : i32
}}
func.func @smear(%from: memref<?xi32>, %to: memref<?xi32>) {{
  affine.for %i = 0 to 100 {{
    %x = affine.load %from[%i] : memref<?xi32>
    affine.store %x, %to[%i] : memref<?xi32>
  }}
  return
}}
func.func @padded() -> memref<2x3xi32, strided<[8, 2], offset: 1>> {{
  %m = memref.alloc() : memref<2x3xi32, strided<[8, 2], offset: 1>>
  return %m : memref<2x3xi32, strided<[8, 2], offset: 1>>
}}
func.func @trap() {{
  llvm.intr.trap
  return
}}
func.func @insist(%holds: i1) {{
  cf.assert %holds, "it {{must}} hold"  // assert
  return
}}
"""


@pytest.fixture(scope="module")
def functions():
    return lanewise.compile(SOURCE, language="mlir", name="f.mlir").functions


@pytest.mark.parametrize("view", [np.s_[:], np.s_[::2], np.s_[::-1, 1::3], np.s_[2:3], np.s_[:0]])
def test_strided_views_are_changed_in_place(functions, view):
    matrix = np.arange(35, dtype=np.float32).reshape(5, 7)
    wanted = matrix.copy()
    wanted[view] *= 6
    functions["scale"](matrix[view], 2.0)
    functions["scale"](matrix[view].T, 3)
    assert (matrix == wanted).all()


def test_rows_may_be_apart_without_a_layout(functions):
    matrix = np.arange(18, dtype=np.int32).reshape(6, 3)
    matrix.flags.writeable = False
    assert functions["corner"](matrix[::3], 1) == 11


@pytest.mark.parametrize(
    ("name", "args", "message"),
    [
        ("corner", (np.zeros((2, 3)), 0), "an array of float64"),
        ("corner", (np.zeros((3, 4), "i4"), 0), r"shape \(3, 4\)"),
        ("corner", (np.zeros((2, 6), "i4")[:, ::2], 0), "byte strides"),
        ("corner", ([[1, 2, 3]], 0), "takes an array"),
        ("corner", (np.zeros((2, 3), "i4"), 0.5), "cannot take 0.5"),
        ("corner", (np.zeros((2, 3), "i4"),), "takes 2 arguments"),
        ("fill", (np.broadcast_to(np.zeros(4, "i4"), 4), 0, 1, 1), "read-only"),
    ],
)
def test_wrong_arguments(functions, name, args, message):
    with pytest.raises(lanewise.LaunchError, match=message):
        functions[name](*args)


def test_arguments_may_overlap(functions):
    array = np.arange(201, dtype=np.int32)
    functions["smear"](array[101:], array[:100])
    assert array[:100].tolist() == list(range(101, 201))
    functions["smear"](array[:100], array[1:101])
    assert (array[:101] == 101).all()


def test_results_keep_their_memory_alive(functions):
    window = functions["window"](np.arange(9, dtype=np.int32), 3)
    twin = functions["twin"](np.arange(3, dtype=np.int32), 3)[1:]
    same = functions["exactly"](np.arange(4, dtype=np.int32))
    assert functions["padded"]().strides == (32, 8)
    gc.collect()
    assert (window.tolist(), twin.tolist(), same.tolist()) == ([3, 4], [1, 2], [0, 1, 2, 3])


def test_functions_share_variables_and_pickle():
    text = """
    memref.global "private" @last : memref<i32> = dense<0>
    func.func @set(%x: i32) {
      %m = memref.get_global @last : memref<i32>
      memref.store %x, %m[] : memref<i32>
      return
    }
    func.func @get() -> i32 {
      %m = memref.get_global @last : memref<i32>
      %x = memref.load %m[] : memref<i32>
      return %x : i32
    }"""
    functions = pickle.loads(pickle.dumps(dict(lanewise.compile(text, language="mlir").functions)))
    functions["set"](7)
    assert functions["get"]() == 7


def test_checks_raise_no_false_alarm(functions):
    array = np.zeros(8, np.int32)
    functions["fill"](array, 0, 5, 3)
    functions["fill"](array, 100, 100, 1)
    assert array.tolist() == [0, 1, 0, 0, 0, 0, 0, 1]
    functions["count"](array, 5, 8)
    assert array.tolist() == [0, 1, 0, 0, 0, 5, 6, 7]
    functions["guarded"](array, 50)
    assert array.tolist() == list(range(8))
    assert functions["gather"](array, [-1, 6, 99, -99], [1, 1, 0, 0]).tolist() == [0, 7, 99, -99]
    assert functions["four"](array, 4).tolist() == [4, 5, 6, 7]
    assert functions["frames"](1000) == 1000


@pytest.mark.parametrize(
    ("name", "args", "mark", "message"),
    [
        ("fill", (0, 5, 1), "fill", "index 9 is out of bounds for dimension 0 of size 8"),
        ("fill", (-1, 2, 1), "fill", "index -1"),
        ("fill", (2, 3, -1), "fill", "out of bounds"),
        ("count", (-2, 3), "count", "index -2"),
        ("count", (0, 9), "count", "index 8"),
        ("window", (7,), "window", "a view of 7 to 8"),
        ("four", (5,), "four", "from element 5"),
        ("four", (-1,), "four", "from element -1"),
        ("gather", ([0, 7, 0, 0], [1] * 4), "gather", "out of bounds"),
        ("gather", ([0, 0, -2, 0], [1] * 4), "gather", "out of bounds"),
        ("exactly", (), "cast", "size 8 to size 4"),
        ("twin", (4,), "copy", "size 8 to size 4"),
        ("twin", (-1,), "alloc", "size -1"),
    ],
)
def test_faults_name_their_line(functions, name, args, mark, message):
    whole = np.zeros(24, np.int32)
    with pytest.raises(lanewise.KernelError, match=message) as caught:
        functions[name](whole[8:16], *args)
    assert SOURCE.splitlines()[caught.value.line - 1].endswith(f"// {mark}")
    assert not whole[:8].any() and not whole[16:].any()


def test_assertions_and_the_stack(functions):
    with pytest.raises(lanewise.KernelError, match=r"it \{must\} hold"):
        functions["insist"](False)
    with pytest.raises(lanewise.KernelError, match="trap' is reached"):
        functions["trap"]()
    with pytest.raises(lanewise.KernelError, match="the stack is full"):
        functions["depth"](10**9)
    with pytest.raises(lanewise.KernelError, match="the stack is full"):
        functions["frames"](9_000_000)
    assert functions["depth"](1000) == 1000


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('"foo.bar"() : () -> ()', "2:1: error: 'foo.bar' op"),
        ("%t = tensor.empty() : tensor<4xf32>", "2:6: error: 'tensor.empty' op"),
        ("%i = gpu.thread_id x\nvector.print %i : index", "2:6: .*outside a kernel"),
        ("func.call @missing() : () -> ()", "'missing' is used but never defined"),
    ],
)
def test_what_cannot_run_is_named(body, message):
    text = f"func.func @f() {{\n{body}\nreturn }}\nfunc.func private @missing()"
    with pytest.raises(lanewise.CompileError, match=message):
        lanewise.compile(text, language="mlir").functions["f"]()


@pytest.mark.parametrize("lend", [np.asarray, memoryview, Tensor])
def test_fortran_order_is_followed_or_refused(functions, lend):
    matrix = np.arange(6, dtype=np.float32).reshape(3, 2).T
    functions["scale"](lend(matrix), 2.0)
    assert matrix.tolist() == [[0, 4, 8], [2, 6, 10]]
    with pytest.raises(lanewise.LaunchError, match="byte strides"):
        functions["corner"](lend(np.zeros((2, 3), "i4", order="F")), 0)


def test_a_reinterpreted_view_reaches_its_whole_origin():
    text = """
    !part = memref<2xi32, strided<[1], offset: 1>>
    !loose = memref<?xi32, strided<[1], offset: ?>>
    func.func @last(%m: memref<6xi32>, %n: index) -> i32 {
      %part = memref.subview %m[1] [2] [1] : memref<6xi32> to !part
      %loose = memref.cast %part : !part to !loose
      %all = memref.reinterpret_cast %loose to offset: [0], sizes: [%n], strides: [1]
          : !loose to memref<?xi32>
      %x = affine.load %all[symbol(%n) - 1] : memref<?xi32>
      return %x : i32
    }"""
    last = lanewise.compile(text, language="mlir").functions["last"]
    assert last(np.arange(6, dtype=np.int32), 6) == 5
    with pytest.raises(lanewise.KernelError, match="0 up to 7 is out of bounds"):
        last(np.arange(6, dtype=np.int32), 7)


def test_the_runner_answers_to_its_old_names(capfd):
    text = """
    func private @print_memref_i32(memref<*xi32>)
    func @show(%m: memref<*xi32>) {
      call @print_memref_i32(%m) : (memref<*xi32>) -> ()
      return
    }"""
    lanewise.compile(text, language="mlir").functions["show"](np.arange(3, dtype=np.int32))
    assert capfd.readouterr().out.endswith("[0,  1,  2]\n")
