"""What a CPU's vector unit can do, as far as the choice of code depends on it."""

from __future__ import annotations

from typing import NamedTuple


class Processor(NamedTuple):
    vector_bits: int
    registers: int
    masked_bytes: int  # the smallest element that has masked loads and stores; 0 for none
    predicated: bool  # masks cost nothing, and there are gathers and scatters

    @property
    def lanes(self) -> int:
        """The 32-bit numbers in one register."""
        return self.vector_bits // 32


def describe(triple: str, features: str) -> Processor:
    """`features` is LLVM's list, such as "+avx2,-avx512f"."""
    present = {feature[1:] for feature in features.split(",") if feature.startswith("+")}
    if {"avx512f", "avx512bw", "avx512vl"} <= present:
        return Processor(512, 32, 1, True)
    if "avx" in present:
        return Processor(256, 16, 4, False)
    return Processor(128, 16 if triple.startswith("x86") else 32, 0, False)


_AVX, _AVX512 = "+avx", "+avx,+avx512f,+avx512bw,+avx512vl"

# The processors that code can be built for by name, with the features that `describe` looks for.
# The first of each family is the default.
KNOWN = {
    "x86_64": {
        **dict.fromkeys("x86-64 x86-64-v2 nehalem".split(), ""),
        **dict.fromkeys("x86-64-v3 sandybridge haswell skylake alderlake".split(), _AVX),
        **dict.fromkeys("znver1 znver2 znver3".split(), _AVX),
        **dict.fromkeys("x86-64-v4 skylake-avx512 icelake-server sapphirerapids".split(), _AVX512),
        **dict.fromkeys("znver4 znver5".split(), _AVX512),
    },
    "aarch64": dict.fromkeys(
        "generic cortex-a72 cortex-a76 neoverse-n1 neoverse-v1 neoverse-v2 apple-m1".split(), ""
    ),
}
