"""Names that operations had in MLIR of 2021 to 2023, and those that need no prefix."""

from __future__ import annotations

import lanewise.ir.dialects.index
import lanewise.ir.dialects.tensor  # noqa: F401 (both define their operations)
from lanewise.ir.ops import KINDS, OpKind

_RENAMED = {
    "builtin.func": "func.func",
    "llvm.mlir.null": "llvm.mlir.zero",
    "llvm.mlir.cast": "builtin.unrealized_conversion_cast",
    "arith.maxf": "arith.maximumf",
    "arith.minf": "arith.minimumf",
    "math.abs": "math.absf",
    "scf.foreach_thread": "scf.forall",
    "vector.matrix_multiply": "llvm.intr.matrix.multiply",
    "vector.flat_transpose": "llvm.intr.matrix.transpose",
    "and": "arith.andi",
    "or": "arith.ori",
    "xor": "arith.xori",
    "divi_signed": "arith.divsi",
    "divi_unsigned": "arith.divui",
    "remi_signed": "arith.remsi",
    "remi_unsigned": "arith.remui",
    "ceildivi_signed": "arith.ceildivsi",
    "floordivi_signed": "arith.floordivsi",
    "shift_left": "arith.shli",
    "shift_right_signed": "arith.shrsi",
    "shift_right_unsigned": "arith.shrui",
    "sexti": "arith.extsi",
    "zexti": "arith.extui",
    "fpext": "arith.extf",
    "fptrunc": "arith.truncf",
    "ceilf": "math.ceil",
    "floorf": "math.floor",
    "fmaf": "math.fma",
    "maxf": "arith.maximumf",
    "minf": "arith.minimumf",
    "splat": "vector.splat",
}
# What the std dialect held has moved to these.
_UNPREFIXED = "builtin", "arith", "func", "cf", "memref", "math"


def find_kind(name: str) -> OpKind | None:
    if name in KINDS:
        return KINDS[name]
    name = name.removeprefix("std.")
    names = [_RENAMED.get(name, name), *[f"{dialect}.{name}" for dialect in _UNPREFIXED]]
    return next((KINDS[name] for name in names if name in KINDS), None)
