"""How control passes through MLIR's operations with regions.

They are known by name here, so that the way from OpenCL C need not load their tables.
"""

from lanewise.ir.core import Region
from lanewise.ir.module import Function

BRANCHES = {"scf.if", "affine.if", "scf.index_switch", "scf.execute_region", "memref.alloca_scope"}
"""At most one region runs, once. What it yields becomes the results."""

COUNTED_LOOPS = {"scf.for", "affine.for"}
"""The last operands, arguments, yielded values and results are what the loop carries."""

WHILE = "scf.while"

_PARALLEL_LOOPS = {"scf.parallel", "scf.forall", "affine.parallel"}
PARALLEL = {*_PARALLEL_LOOPS, "scf.reduce", "scf.forall.in_parallel"}
"""The regions may run many times at once, so they can share only what they do not write."""

SEQUENTIAL = {*BRANCHES, *COUNTED_LOOPS, WHILE}
LOOPS = {*COUNTED_LOOPS, WHILE, *_PARALLEL_LOOPS}


def has_regions(function: Function) -> bool:
    return any(op.regions for block in function.body.blocks for op in block.ops)


def all_regions(function: Function) -> list[Region]:
    """The body and the regions at any depth in it, each before those that it holds."""
    return [region for op in (function, *function.walk()) for region in op.regions]
