"""Removes the types that optimizers make and OpenCL devices lack (see `targets.legal_types`).

Each step leaves less for the next: after `memory` only values have such types, after
`operations` only simple arithmetic acts on them, and then each kind of type is replaced in turn.
"""

from __future__ import annotations

from lanewise.ir.module import Module
from lanewise.passes.legalize.memory import legalize_memory
from lanewise.passes.legalize.operations import simplify_operations
from lanewise.passes.legalize.private_globals import localize_private_globals
from lanewise.passes.legalize.retyping import retype
from lanewise.passes.legalize.splitting import SplitIntegers
from lanewise.passes.legalize.vectors import ScalarizeVectors
from lanewise.passes.legalize.widening import WidenIntegers


def legalize(module: Module) -> bool:
    """Run it after `expand_intrinsics` and `expand_memory`. What it cannot do, it leaves."""
    localize_private_globals(module)
    legalize_memory(module)
    for function in module.functions:
        simplify_operations(function)
    for conversion in (ScalarizeVectors(), WidenIntegers(), SplitIntegers()):
        retype(module, conversion)
    return True
