"""Intrinsics and `__spirv_` calls run on the CPU, and agree with Python's arithmetic."""

import functools
import itertools
import math

import numpy as np
import pytest
from llvm.modules import GLOBAL_ID, build, elementwise

DTYPES = {"i8": "u1", "i16": "u2", "i32": "u4", "i64": "u8", "float": "f4", "double": "f8"}
FLOATS = [0.0, -0.0, 1e-40, -1e-40, 0.5, -2.5, 2.5, 127.9, -128.9, 255.5, 3e9, -3e9]
FLOATS += [math.inf, -math.inf, math.nan]
CASES, DECLARATIONS = {}, [GLOBAL_ID]


def case(name, result, operands, body, expected, inputs=None):
    CASES[name] = result, operands, body, expected, inputs


def samples(type):
    if type[0] != "i":
        return FLOATS
    top = 1 << int(type[1:]) - 1
    return [0, 1, 2, 3, top // 2, top - 1, top, top + 1, 2 * top - 2, 2 * top - 1]


def signed(number, bits):
    return number - (number >> bits - 1 << bits)


def bounds(sign, bits):
    return (-(1 << bits - 1), (1 << bits - 1) - 1) if sign == "s" else (0, (1 << bits) - 1)


def overflows(sign, bits, operation, a, b):
    a, b = (signed(a, bits), signed(b, bits)) if sign == "s" else (a, b)
    exact = {"add": a + b, "sub": a - b, "mul": a * b}[operation]
    low, high = bounds(sign, bits)
    return exact ^ (not low <= exact <= high)


def saturate(sign, bits, number):
    low, high = bounds(sign, bits)
    return 0 if number != number else int(min(max(number, low), high))


def classes(x):
    if x != x:
        return 2
    size = 0 if x == 0 else 1 if abs(x) < 2**-126 else 2 if math.isfinite(x) else 3
    return 1 << (5 - size if math.copysign(1, x) < 0 else 6 + size)


for sign, operation, bits in itertools.product("su", ("add", "sub", "mul"), (8, 64)):
    t = f"i{bits}"
    case(
        f"{sign}{operation}_overflow_{t}",
        t,
        [t, t],
        f"""%p = call {{{t}, i1}} @llvm.{sign}{operation}.with.overflow({t} %x0, {t} %x1)
        %v = extractvalue {{{t}, i1}} %p, 0
        %o = extractvalue {{{t}, i1}} %p, 1
        %z = zext i1 %o to {t}
        %r = xor {t} %v, %z""",
        functools.partial(overflows, sign, bits, operation),
    )
for sign, bits in itertools.product("su", (8, 32)):
    body = f"%r = call i{bits} @llvm.fpto{sign}i.sat(float %x0)"
    case(
        f"fpto{sign}i_sat_{bits}",
        f"i{bits}",
        ["float"],
        body,
        functools.partial(saturate, sign, bits),
    )
for sign in "su":
    read = functools.partial(signed, bits=8) if sign == "s" else int
    case(
        f"{sign}cmp",
        "i32",
        ["i8", "i8"],
        f"%r = call i32 @llvm.{sign}cmp(i8 %x0, i8 %x1)",
        lambda a, b, read=read: (read(a) > read(b)) - (read(a) < read(b)),
    )
    case(
        f"{sign}shl_sat",
        "i8",
        ["i8", "i8"],
        f"%r = call i8 @llvm.{sign}shl.sat(i8 %x0, i8 %x1)",
        lambda a, b, read=read, sign=sign: saturate(sign, 8, read(a) << b),
        [samples("i8"), range(8)],
    )
for sign, bits, point in ("s", 8, 3), ("s", 64, 0), ("u", 64, 9), ("u", 32, 32):
    t, read = f"i{bits}", functools.partial(signed, bits=bits) if sign == "s" else int
    case(
        f"{sign}mul_fix_{bits}",
        t,
        [t, t],
        f"%r = call {t} @llvm.{sign}mul.fix({t} %x0, {t} %x1, i32 {point})",
        lambda a, b, read=read, point=point: read(a) * read(b) >> point,
    )
case(
    "parts_of_vectors",
    "i32",
    ["i32"],
    """%v = bitcast i32 %x0 to <4 x i8>
    %upper = call <2 x i8> @llvm.vector.extract(<4 x i8> %v, i64 2)
    %w = call <4 x i8> @llvm.vector.insert(<4 x i8> %v, <2 x i8> %upper, i64 0)
    %r = bitcast <4 x i8> %w to i32""",
    lambda a: (a >> 16) * 0x10001,
)
case(
    "through_half_bits",
    "float",
    ["float"],
    """%bits = call i16 @llvm.convert.to.fp16.f32(float %x0)
    %r = call float @llvm.convert.from.fp16.f32(i16 %bits)""",
    lambda x: float(np.float16(x)),
    [[0.1, -2049.0]],
)
DECLARATIONS.append("!0 = !{!1, !2}\n!1 = !{i32 28}\n!2 = !{i32 39, i32 2}\n")
case(
    "decorated_to_saturate_and_round_up",
    "i8",
    ["float"],
    "%r = fptosi float %x0 to i8, !spirv.Decorations !0",
    lambda x: saturate("s", 8, math.ceil(x)),
    [[0.25, -1.75, 300.0, -300.0]],
)
for mask in (0x003, 0x204, 0x090, 0x028, 0x140):
    body = f"%c = call i1 @llvm.is.fpclass(float %x0, i32 {mask})\n%r = zext i1 %c to i8"
    case(f"fpclass_{mask}", "i8", ["float"], body, lambda x, mask=mask: classes(x) & mask > 0)

FINITE = [[0.75, -2.5, 2.5, 40.0]]
case(
    "lround",
    "i64",
    ["float"],
    "%r = call i64 @llvm.lround(float %x0)",
    lambda x: int(x + math.copysign(0.5, x)),
    FINITE,
)
case("exp2", "double", ["double"], "%r = call double @llvm.exp2(double %x0)", math.exp2, FINITE)
case(
    "powi",
    "float",
    ["float"],
    "%r = call float @llvm.powi(float %x0, i16 3)",
    lambda x: x**3,
    FINITE,
)
case(
    "frexp",
    "i32",
    ["float"],
    """%one = insertelement <5 x float> zeroinitializer, float %x0, i32 4
    %p = call {<5 x float>, <5 x i32>} @llvm.frexp(<5 x float> %one)
    %e = extractvalue {<5 x float>, <5 x i32>} %p, 1
    %r = extractelement <5 x i32> %e, i32 4""",
    lambda x: math.frexp(x)[1],
    FINITE,
)
for mode, signs in {"upward": (1, 0), "downward": (0, 1), "tonearestaway": (1, 1)}.items():
    case(
        f"narrow_{mode}",
        "i32",
        ["double"],
        f"""%f = call float @llvm.experimental.constrained.fptrunc(double %x0,
            metadata !"round.{mode}", metadata !"fpexcept.ignore")
        %r = bitcast float %f to i32""",
        lambda x, signs=signs: 0x3F800000 + signs[x < 0] + (x < 0) * 0x80000000,
        [[1 + 2**-24, -1 - 2**-24]],
    )
for name, result, operands, expected in (
    ("ocl_u_max", "i8", ["i8", "i8"], max),
    ("ocl_s_mul_hi", "i8", ["i8", "i8"], lambda a, b: signed(a, 8) * signed(b, 8) >> 8),
    ("ConvertFToU_Ruchar_sat", "i8", ["float"], functools.partial(saturate, "u", 8)),
    ("SatConvertSToU_Ruchar", "i8", ["i32"], lambda a: saturate("u", 8, signed(a, 32))),
    ("BitCount", "i32", ["i32"], int.bit_count),
):
    symbol = f"@_Z{len(name) + 8}__spirv_{name}v"
    DECLARATIONS.append(f"declare {result} {symbol}({', '.join(operands)})\n")
    arguments = ", ".join(f"{type} %x{i}" for i, type in enumerate(operands))
    case(name, result, operands, f"%r = call {result} {symbol}({arguments})", expected)


@functools.cache
def program():
    kernels = [elementwise(name, *entry[:3]) for name, entry in CASES.items()]
    return build("".join(kernels + DECLARATIONS))


@pytest.mark.parametrize("name", CASES)
def test_result(name):
    result, operands, _, expected, inputs = CASES[name]
    rows = list(itertools.product(*(inputs or map(samples, operands))))
    columns = [
        np.array(c, DTYPES[t]) for t, c in zip(operands, zip(*rows, strict=True), strict=True)
    ]
    out = np.zeros(len(rows), DTYPES[result])
    program().kernels[name](out.shape, None, out, *columns)
    wanted = list(map(expected, *[column.tolist() for column in columns]))
    if result[0] == "i":
        assert out.tolist() == [number % (1 << int(result[1:])) for number in wanted]
    else:
        assert out.tolist() == pytest.approx(wanted, rel=1e-6)
