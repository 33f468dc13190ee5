"""The macros that every unit starts with. A definition is read only when its name is used."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

from lanewise.opencl.preprocessor.macros import Macro
from lanewise.opencl.preprocessor.sources import SourceFile
from lanewise.opencl.settings import VERSIONS, Settings

_KERNEL_EXEC = (
    "(X, typen) __kernel __attribute__((work_group_size_hint(X, 1, 1)))"
    " __attribute__((vec_type_hint(typen)))"
)

# Definitions are separated by semicolons or line breaks. The date and time never change, so that
# builds can be repeated. The expander computes the macros of the last lines.
_ALWAYS = f"""
__OPENCL_VERSION__ 300; __LANEWISE__ 1; __STDC__ 1; __STDC_HOSTED__ 1; __STDC_VERSION__ 199901L
__DATE__ "Jan  1 1970"; __TIME__ "00:00:00"; __ENDIAN_LITTLE__ 1; __LITTLE_ENDIAN__ 1
__ORDER_LITTLE_ENDIAN__ 1234; __ORDER_BIG_ENDIAN__ 4321; __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__
kernel_exec{_KERNEL_EXEC}; __kernel_exec{_KERNEL_EXEC}; NULL ((void*)0)

CHAR_BIT 8; CHAR_MAX SCHAR_MAX; CHAR_MIN SCHAR_MIN; SCHAR_MAX 127; SCHAR_MIN (-128); UCHAR_MAX 255
SHRT_MAX 32767; SHRT_MIN (-32768); USHRT_MAX 65535
INT_MAX 2147483647; INT_MIN (-2147483647-1); UINT_MAX 0xffffffff
LONG_MAX 0x7fffffffffffffffL; LONG_MIN (-0x7fffffffffffffffL-1); ULONG_MAX 0xffffffffffffffffUL
__CHAR_BIT__ 8; __SCHAR_MAX__ 127; __SHRT_MAX__ 32767; __INT_MAX__ 2147483647
__LONG_MAX__ 9223372036854775807L; __SIZEOF_SHORT__ 2; __SIZEOF_INT__ 4; __SIZEOF_LONG__ 8
__SIZEOF_FLOAT__ 4; __SIZEOF_DOUBLE__ 8
__INT8_TYPE__ signed char; __INT16_TYPE__ short; __INT32_TYPE__ int; __INT64_TYPE__ long
__UINT8_TYPE__ unsigned char; __UINT16_TYPE__ unsigned short; __UINT32_TYPE__ unsigned int
__UINT64_TYPE__ unsigned long

MAXFLOAT 0x1.fffffep127f; INFINITY (__builtin_inff()); NAN (__builtin_nanf(""))
HUGE_VALF (__builtin_huge_valf()); HUGE_VAL (__builtin_huge_val())
FP_ILOGB0 INT_MIN; FP_ILOGBNAN INT_MAX
__FLT_MAX__ 0x1.fffffep127f; __FLT_MIN__ 0x1.0p-126f; __FLT_EPSILON__ 0x1.0p-23f
__DBL_MAX__ 0x1.fffffffffffffp1023; __DBL_MIN__ 0x1.0p-1022; __DBL_EPSILON__ 0x1.0p-52
__FLT_DENORM_MIN__ 0x1.0p-149f; __DBL_DENORM_MIN__ 0x1.0p-1074

CLK_LOCAL_MEM_FENCE 0x01; CLK_GLOBAL_MEM_FENCE 0x02
CLK_NORMALIZED_COORDS_FALSE 0; CLK_NORMALIZED_COORDS_TRUE 1
CLK_ADDRESS_NONE 0; CLK_ADDRESS_CLAMP_TO_EDGE 2; CLK_ADDRESS_CLAMP 4; CLK_ADDRESS_REPEAT 6
CLK_ADDRESS_MIRRORED_REPEAT 8; CLK_FILTER_NEAREST 0x10; CLK_FILTER_LINEAR 0x20

__FILE__; __FILE_NAME__; __LINE__; __COUNTER__; __INCLUDE_LEVEL__; _Pragma(...)
__has_include(...); __has_include_next(...); __has_builtin(...); __has_attribute(...)
__has_feature(...); __has_extension(...)
"""
_SINCE_200 = """
ATOMIC_VAR_INIT(x) (x); ATOMIC_FLAG_INIT 0; CLK_IMAGE_MEM_FENCE 0x04; MAX_WORK_DIM 3
"""
_LIMITS = "DIG MANT_DIG MAX_10_EXP MAX_EXP MIN_10_EXP MIN_EXP RADIX MAX MIN EPSILON"
_FLOATS = {  # prefix of the limits, suffix of the constants, suffix of literals, limits
    "": ("FLT", "_F", "f", "6 24 +38 +128 -37 -125 2 0x1.fffffep127f 0x1.0p-126f 0x1.0p-23f"),
    "cl_khr_fp64": (
        *("DBL", "", ""),
        "15 53 +308 +1024 -307 -1021 2 0x1.fffffffffffffp1023 0x1.0p-1022 0x1.0p-52",
    ),
    "cl_khr_fp16": ("HALF", "_H", "h", "3 11 +4 +16 -4 -13 2 0x1.ffcp15h 0x1.0p-14h 0x1.0p-10h"),
}
_CONSTANTS = {
    "E": math.e,
    "LOG2E": 1.4426950408889634,
    "LOG10E": 0.4342944819032518,
    "LN2": 0.6931471805599453,
    "LN10": 2.302585092994046,
    "PI": math.pi,
    "PI_2": math.pi / 2,
    "PI_4": math.pi / 4,
    "1_PI": 0.3183098861837907,
    "2_PI": 0.6366197723675814,
    "2_SQRTPI": 1.1283791670955126,
    "SQRT2": math.sqrt(2),
    "SQRT1_2": math.sqrt(0.5),
}
_NUMBERED = {
    0x10B0: """R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx DEPTH DEPTH_STENCIL
        sRGB sRGBx sRGBA sBGRA ABGR""",
    0x10D0: """SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565 UNORM_SHORT_555
        UNORM_INT_101010 SIGNED_INT8 SIGNED_INT16 SIGNED_INT32 UNSIGNED_INT8 UNSIGNED_INT16
        UNSIGNED_INT32 HALF_FLOAT FLOAT UNORM_INT24 UNORM_INT_101010_2""",
}


def predefined(settings: Settings) -> Callable[[str], Macro | None]:
    """A function that gives the predefined macro of a name."""
    definitions = _definitions(
        settings.version, settings.features, settings.pointer_bits, settings.fast_relaxed_math
    )

    def look_up(name: str) -> Macro | None:
        if name in definitions:
            return _macro(definitions[name])
        if name == "__FINITE_MATH_ONLY__":
            return _macro(f"{name} {settings.finite_math:d}")
        return None

    return look_up


@cache
def _macro(definition: str) -> Macro:
    file = SourceFile("<built-in>", definition)
    return Macro(file, 1, len(file.code))


@cache
def _definitions(
    version: int, features: frozenset[str], pointer_bits: int, relaxed: bool
) -> dict[str, str]:
    lines = (_ALWAYS + _SINCE_200 * (version >= 200)).replace("; ", "\n").splitlines()
    lines += [f"__OPENCL_C_VERSION__ {version}", *_pointer_definitions(pointer_bits)]
    lines += [f"CL_VERSION_{known // 100}_{known // 10 % 10} {known}" for known in VERSIONS]
    lines += [f"{name} 1" for name in features if version >= 200 or not name.startswith("__")]
    if "__opencl_c_images" in features:
        lines.append("__IMAGE_SUPPORT__ 1")
    if relaxed:
        lines += ["__FAST_RELAXED_MATH__ 1", "__FAST_MATH__ 1"]
    for extension, (prefix, suffix, letter, limits) in _FLOATS.items():
        if not extension or extension in features:
            pairs = zip(_LIMITS.split(), limits.split(), strict=True)
            lines += [f"{prefix}_{name} {value}" for name, value in pairs]
            lines += [f"M_{name}{suffix} {x.hex()}{letter}" for name, x in _CONSTANTS.items()]
    for first, names in _NUMBERED.items():
        lines += [f"CLK_{name} 0x{code:X}" for code, name in enumerate(names.split(), first)]
    return {line.partition(" ")[0].partition("(")[0]: line for line in lines if line}


def _pointer_definitions(bits: int) -> list[str]:
    integer, letter = ("long", "L") if bits == 64 else ("int", "")
    return [
        f"__POINTER_WIDTH__ {bits}",
        f"__SIZE_MAX__ {(1 << bits) - 1}U{letter}",
        *(f"__SIZEOF_{name}__ {bits // 8}" for name in ("POINTER", "SIZE_T", "PTRDIFF_T")),
        *(f"__{name}_TYPE__ {integer}" for name in ("PTRDIFF", "INTPTR")),
        *(f"__{name}_TYPE__ unsigned {integer}" for name in ("SIZE", "UINTPTR")),
        *(f"{name} 1" for name in ("_LP64", "__LP64__") if bits == 64),
    ]
