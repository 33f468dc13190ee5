"""Lowered operations against NumPy. Each table is compiled as one program."""

import numpy as np
import pytest

import lanewise

RANDOM = np.random.default_rng(4)
INTS = (
    RANDOM.integers(-(2**31), 2**31, (2, 2, 5)).astype(np.int32) >> np.arange(5, dtype=np.int32) * 6
)
INTS[1][INTS[1] == 0] = 3
REALS = RANDOM.uniform(0.1, 0.9, (2, 2, 5)).astype(np.float32)
I, F, B = "vector<2x5xi32>", "vector<2x5xf32>", "vector<2x5xi1>"  # noqa: E741


def unsigned(a):
    return a.view(np.uint32)


def wide(a):
    return a.astype(np.int64)


INT_CASES = {
    f"arith.ceildivsi %a, %b : {I}": (I, lambda a, b: -(-wide(a) // b)),
    f"arith.floordivsi %a, %b : {I}": (I, lambda a, b: a // b),
    f"arith.ceildivui %a, %b : {I}": (I, lambda a, b: -(-wide(unsigned(a)) // unsigned(b))),
    f"arith.remsi %a, %b : {I}": (I, np.fmod),
    f"arith.divui %a, %b : {I}": (I, lambda a, b: unsigned(a) // unsigned(b)),
    f"arith.minui %a, %b : {I}": (I, lambda a, b: np.minimum(unsigned(a), unsigned(b))),
    f"arith.cmpi ult, %a, %b : {I}": (B, lambda a, b: unsigned(a) < unsigned(b)),
    f"arith.mulsi_extended %a, %b : {I}": (I, lambda a, b: wide(a) * b >> 32),
    f"arith.mului_extended %a, %b : {I}": (
        I,
        lambda a, b: unsigned(a).astype("u8") * unsigned(b) >> 32,
    ),
    f"arith.addui_extended %a, %b : {I}, {B}": (
        B,
        lambda a, b: wide(unsigned(a)) + unsigned(b) >= 2**32,
    ),
    f"arith.index_castui %a : {I} to vector<2x5xindex>": (
        "vector<2x5xindex>",
        lambda a, b: unsigned(a),
    ),
    f"arith.uitofp %a : {I} to {F}": (F, lambda a, b: unsigned(a)),
    f"math.ctpop %a : {I}": (
        I,
        lambda a, b: np.vectorize(int.bit_count)(unsigned(a).astype(object)),
    ),
    f"math.absi %a : {I}": (I, lambda a, b: abs(a)),
    f"vector.bitcast %a : {I} to vector<2x10xi16>": (
        "vector<2x10xi16>",
        lambda a, b: a.view(np.int16),
    ),
    f"vector.shuffle %a, %b [3, 0, 2] : {I}, {I}": (
        "vector<3x5xi32>",
        lambda a, b: np.vstack([a, b])[[3, 0, 2]],
    ),
    f"vector.shape_cast %a : {I} to vector<5x2xi32>": (
        "vector<5x2xi32>",
        lambda a, b: a.reshape(5, 2),
    ),
}
FUNCTIONS = "sin cos tan tanh sinh cosh exp exp2 expm1 log log2 log10 log1p cbrt sqrt floor ceil"
FLOAT_CASES = {
    **{
        f"math.{name} %a : {F}": (F, lambda a, b, name=name: getattr(np, name)(a))
        for name in FUNCTIONS.split()
    },
    f"math.atan2 %a, %b : {F}": (F, np.arctan2),
    f"math.powf %a, %b : {F}": (F, np.power),
    f"math.asinh %a : {F}": (F, lambda a, b: np.arcsinh(a)),
    f"math.rsqrt %a : {F}": (F, lambda a, b: a**-0.5),
    f"math.sincos %a : {F}": (F, lambda a, b: np.cos(a)),
    f"math.isnormal %a : {F}": (B, lambda a, b: a > 0),
    f"arith.remf %a, %b : {F}": (F, np.fmod),
    f"arith.minimumf %a, %b : {F}": (F, np.minimum),
    f"arith.truncf %a : {F} to vector<2x5xf16>": (
        "vector<2x5xf16>",
        lambda a, b: a.astype(np.float16),
    ),
    f"vector.fma %a, %b, %a : {F}": (F, lambda a, b: a * b + a),
}


def compiled(text):
    return lanewise.compile(text, language="mlir").functions


@pytest.mark.parametrize(
    ("cases", "type", "inputs"),
    [(INT_CASES, I, INTS), (FLOAT_CASES, F, REALS)],
    ids=["int", "float"],
)
def test_operations(cases, type, inputs):
    def function(i, operation, result):
        names = "%first, %r" if "extended" in operation or "sincos" in operation else "%r"
        body = f"{names} = {operation}\n return %r : {result}"
        return f"func.func @f{i}(%a: {type}, %b: {type}) -> {result} {{\n {body}\n}}\n"

    functions = compiled(
        "".join(function(i, text, result) for i, (text, (result, _)) in enumerate(cases.items()))
    )
    for i, (text, (_, model)) in enumerate(cases.items()):
        got = functions[f"f{i}"](*inputs)
        wanted = model(*inputs).astype(got.dtype)
        np.testing.assert_allclose(got, wanted, rtol=2e-6 * (type == F), err_msg=text)


def test_integer_powers():
    functions = compiled("""
    func.func @ints(%a: i32, %n: i32) -> i32 { %r = math.ipowi %a, %n : i32  return %r : i32 }
    func.func @reals(%a: f64, %n: i32) -> f64 { %r = math.fpowi %a, %n : f64, i32  return %r : f64 }
    """)
    assert [functions["ints"](*pair) for pair in [(3, 5), (-1, -3), (2, -1), (7, 0)]] == [
        243,
        -1,
        0,
        1,
    ]
    assert [functions["reals"](*pair) for pair in [(1.5, 3), (-2.0, -3)]] == [3.375, -0.125]


def test_scan_and_masked_contraction():
    functions = compiled(f"""
    func.func @scan(%a: {I}, %start: vector<2xi32>) -> ({I}, {I}, vector<2xi32>) {{
      %in, %x = vector.scan <maxsi>, %a, %start {{inclusive = true, reduction_dim = 1}}
          : {I}, vector<2xi32>
      %ex, %y = vector.scan <add>, %a, %start {{inclusive = false, reduction_dim = 1}}
          : {I}, vector<2xi32>
      return %in, %ex, %x : {I}, {I}, vector<2xi32>
    }}
    func.func @dot(%a: {F}, %b: vector<5xf32>, %c: vector<2xf32>, %m: {B}) -> vector<2xf32> {{
      %r = vector.mask %m {{ vector.contract {{
          indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>,
                           affine_map<(i, k) -> (i)>],
          iterator_types = ["parallel", "reduction"]
        }} %a, %b, %c : {F}, vector<5xf32> into vector<2xf32> }} : {B} -> vector<2xf32>
      return %r : vector<2xf32>
    }}""")
    a = INTS[0] >> 4
    inclusive, exclusive, last = functions["scan"](a, [1, 2])
    assert (inclusive == np.maximum.accumulate(a, axis=1)).all() and (last == a.max(axis=1)).all()
    assert (exclusive == a.cumsum(axis=1) - a + [[1], [2]]).all()
    mask = INTS[0] > 0
    got = functions["dot"](REALS[0], REALS[1][0], [1, 2], mask)
    np.testing.assert_allclose(got, (REALS[0] * mask) @ REALS[1][0] + [1, 2], rtol=1e-6)


def test_division_does_not_trap():
    divide = compiled("""
    func.func @divide(%a: i32, %b: i32) -> (i32, i32) {
      %q = arith.divsi %a, %b : i32
      %r = arith.remui %a, %b : i32
      return %q, %r : i32, i32
    }""")["divide"]
    assert divide(7, 2) == (3, 1)
    assert divide(7, 0) == (7, 0)
    assert divide(-(2**31), -1)[0] == -(2**31)


def test_narrow_floats():
    functions = compiled("""
    func.func @brain(%x: f32) -> f32 {
      %b = arith.truncf %x : f32 to bf16
      %c = arith.constant 1.003 : bf16
      %s = arith.addf %b, %c : bf16
      %r = arith.extf %s : bf16 to f32
      return %r : f32
    }
    func.func @half(%x: f16) -> f16 { %r = math.exp %x : f16  return %r : f16 }
    """)
    assert functions["brain"](2.01) == 3.015625
    assert functions["half"](1.0) == np.float16(np.e)
