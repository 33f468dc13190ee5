"""The routines that LLVM calls to convert halves on an x86 processor without F16C.

They belong to the C compiler's runtime, which a Python process need not have loaded.
"""

from __future__ import annotations

from lanewise.diagnostics import Source
from lanewise.ir.module import Module
from lanewise.opencl.settings import Settings
from lanewise.opencl.translate import translate

_SOURCE = """
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

float __extendhfsf2(half x) {
    uint bits = as_ushort(x), moved = (bits & 0x7fff) << 13;
    uint magnitude = moved >= 0x0f800000 ? moved | 0x7f800000 : as_uint(as_float(moved) * 0x1p112f);
    return as_float(magnitude | (bits & 0x8000) << 16);
}

half __truncsfhf2(float x) {
    uint bits = as_uint(x) & 0x7fffffff, magnitude;
    if (bits >= 0x47800000)  // too large, or NaN
        magnitude = bits > 0x7f800000 ? 0x7e00 : 0x7c00;
    else if (bits < 0x38800000)  // a denormal, whose last place is that of 0.5f
        magnitude = as_uint(as_float(bits) + 0.5f) - as_uint(0.5f);
    else
        magnitude = (bits - 0x38000000 + 0xfff + (bits >> 13 & 1)) >> 13;
    return as_half((ushort)(magnitude | (as_uint(x) >> 16 & 0x8000)));
}
"""


def add_half_routines(module: Module) -> None:
    """They are weak, so that several objects can hold them."""
    for function in translate(Source("<halves>", _SOURCE), Settings()).module.functions:
        function.linkage = "weak"
        module.add(function)
