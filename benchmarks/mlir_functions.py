"""Times MLIR functions called from Python, with bounds checks, against mlir-runner -O3.

    python benchmarks/mlir_functions.py [--suffix=-22] [--check off]

Each side gives the least processor time of several calls. mlir-runner's are timed inside its
program, where the function is not inlined, so that on both sides the sizes come at run time.
Speed is its time over lanewise's.
"""

import argparse
import json
import subprocess
import time

import numpy as np

import lanewise

CALLS = 50
MATRIX, LINE, INDICES = "memref<?x?xf32>", "memref<?xf32>", "memref<?xi32>"
SIZES = "\n".join(
    [
        "%c0 = arith.constant 0 : index",
        "%c1 = arith.constant 1 : index",
        "%n = memref.dim %a, %c0 : {0}",
    ]
)
BODIES = {
    "matmul": f"""
    affine.for %i = 0 to %n {{ affine.for %k = 0 to %n {{ affine.for %j = 0 to %n {{
      %x = affine.load %a[%i, %k] : {MATRIX}
      %y = affine.load %b[%k, %j] : {MATRIX}
      %z = affine.load %c[%i, %j] : {MATRIX}
      %p = arith.mulf %x, %y : f32
      %s = arith.addf %z, %p : f32
      affine.store %s, %c[%i, %j] : {MATRIX}
    }} }} }}""",
    "stencil": f"""
    %end = arith.subi %n, %c1 : index
    affine.for %i = 1 to %end {{ affine.for %j = 1 to %end {{
      %north = affine.load %a[%i - 1, %j] : {MATRIX}
      %south = affine.load %a[%i + 1, %j] : {MATRIX}
      %west = affine.load %a[%i, %j - 1] : {MATRIX}
      %east = affine.load %a[%i, %j + 1] : {MATRIX}
      %weight = affine.load %b[%i, %j] : {MATRIX}
      %s = arith.addf %north, %south : f32
      %t = arith.addf %west, %east : f32
      %u = arith.addf %s, %t : f32
      %v = arith.mulf %u, %weight : f32
      affine.store %v, %c[%i, %j] : {MATRIX}
    }} }}""",
    "gather": f"""
    scf.for %i = %c0 to %n step %c1 {{
      %k = memref.load %b[%i] : {INDICES}
      %at = arith.index_cast %k : i32 to index
      %x = memref.load %a[%at] : {LINE}
      memref.store %x, %c[%i] : {LINE}
    }}""",
    "vector_gather": f"""
    %c8 = arith.constant 8 : index
    %all = vector.constant_mask [8] : vector<8xi1>
    %zeros = arith.constant dense<0.0> : vector<8xf32>
    scf.for %i = %c0 to %n step %c8 {{
      %at = vector.load %b[%i] : {INDICES}, vector<8xi32>
      %x = vector.gather %a[%c0][%at], %all, %zeros
          : {LINE}, vector<8xi32>, vector<8xi1>, vector<8xf32> into vector<8xf32>
      vector.store %x, %c[%i] : {LINE}, vector<8xf32>
    }}""",
}
BODIES["matmul_ijk"] = BODIES["matmul"].replace(
    "%k = 0 to %n { affine.for %j", "%j = 0 to %n { affine.for %k"
)
LENGTHS = {
    "matmul": 512,
    "matmul_ijk": 200,
    "stencil": 2000,
    "gather": 1 << 20,
    "vector_gather": 1 << 20,
}
SCRAMBLE = 40503  # the indices are its multiples, modulo the length


def types_of(name):
    return (LINE, INDICES, LINE) if "gather" in name else (MATRIX,) * 3


def function(name):
    a, b, c = types_of(name)
    head = f'func.func @{name}(%a: {a}, %b: {b}, %c: {c}) attributes {{passthrough = ["noinline"]}}'
    return f"{head} {{\n{SIZES.format(a)}{BODIES[name]}\n return\n}}\n"


def filled(value, type):
    """Allocates a memref, of ones or of the indices."""
    sizes, subscripts = ("%n, %n", "%i, %j") if type == MATRIX else ("%n", "%i")
    element = "%k" if type == INDICES else "%one"
    return f"""
    {value} = memref.alloc({sizes}) {{alignment = 64}} : {type}
    affine.for %i = 0 to %n {{ affine.for %j = 0 to {"%n" if type == MATRIX else 1} {{
      %at = affine.apply affine_map<(i)[n] -> (i * {SCRAMBLE} mod n)>(%i)[%n]
      %k = arith.index_cast %at : index to i32
      memref.store {element}, {value}[{subscripts}] : {type}
    }} }}"""


def peer_seconds(name, suffix):
    types = types_of(name)
    text = f"""{function(name)}
    func.func private @clock() -> i64
    func.func @main() -> i64 {{
      %n = arith.constant {LENGTHS[name]} : index
      %one = arith.constant 1.0 : f32
      %never = arith.constant -1 : i64
      {"".join(map(filled, ("%a", "%b", "%c"), types))}
      %least = affine.for %r = 0 to {CALLS} iter_args(%best = %never) -> i64 {{
        %start = func.call @clock() : () -> i64
        func.call @{name}(%a, %b, %c) : ({", ".join(types)}) -> ()
        %end = func.call @clock() : () -> i64
        %took = arith.subi %end, %start : i64
        %less = arith.minui %took, %best : i64
        affine.yield %less : i64
      }}
      return %least : i64
    }}"""
    passes = "lower-affine convert-scf-to-cf convert-vector-to-llvm convert-to-llvm"
    passes += " reconcile-unrealized-casts"
    command = [f"mlir-opt{suffix}", *[f"--{name}" for name in passes.split()]]
    lowered = subprocess.check_output(command, input=text, text=True)
    command = [f"mlir-runner{suffix}", "-O3", "-entry-point-result=i64"]
    return int(subprocess.check_output(command, input=lowered, text=True)) / 1e6


def aligned_ones(shape, dtype=np.float32):
    raw = np.ones(np.prod(shape) + 16, dtype)
    return raw[-raw.ctypes.data % 64 // 4 :][: np.prod(shape)].reshape(shape)


def own_seconds(name, check):
    n = LENGTHS[name]
    a, b, c = (aligned_ones(n if "gather" in name else (n, n)) for _ in range(3))
    if "gather" in name:
        a[:], b = np.arange(n), b.view(np.int32)
        b[:] = np.arange(n) * SCRAMBLE % n
    run = lanewise.compile(function(name), language="mlir", check=check).functions[name]
    times = []
    for _ in range(CALLS):
        start = time.thread_time()
        run(a, b, c)
        times.append(time.thread_time() - start)
    wanted = {"matmul": 1 + CALLS * n, "stencil": 4}.get(name.removesuffix("_ijk"), b[1:-1])
    assert (c[(slice(1, -1),) * c.ndim] == wanted).all(), f"{name} is wrong"
    return min(times)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--suffix", default="-22", help="of the names of mlir-opt and mlir-runner")
    parser.add_argument("--check", default="bounds")
    options = parser.parse_args()
    for name in BODIES:
        ours, theirs = own_seconds(name, options.check), peer_seconds(name, options.suffix)
        row = {"ms": ours * 1e3, "mlir-runner ms": theirs * 1e3, "speed": theirs / ours}
        print(name, json.dumps({key: round(value, 2) for key, value in row.items()}), flush=True)


if __name__ == "__main__":
    main()
