"""The order in which passes run."""

from __future__ import annotations

from lanewise.ir.module import Function, Module
from lanewise.passes.accumulators import promote_accumulators
from lanewise.passes.constant_tables import constant_tables
from lanewise.passes.dead_code import dead_code
from lanewise.passes.infer_spaces import infer_spaces
from lanewise.passes.inline import Predicate, inline
from lanewise.passes.licm import licm
from lanewise.passes.loop_edits import has_cycles
from lanewise.passes.mem2reg import has_allocas, mem2reg
from lanewise.passes.relative_bounds import relative_bounds
from lanewise.passes.rotate import rotate
from lanewise.passes.scalarize import scalarize
from lanewise.passes.simplify import simplify
from lanewise.passes.simplify_cfg import simplify_cfg
from lanewise.passes.unroll import unroll

_UNROLL_ROUNDS = 4  # one for each level of a nest of loops


def optimize(
    module: Module,
    level: int = 2,
    required: Predicate | None = None,
    budget: int | None = None,
    scalars: bool = False,
) -> None:
    """Inline and optimize every function. Level 0 does only what the other arguments ask for.

    `required` and `budget` are those of `inline`. With `scalars`, `scalarize` runs too.
    """

    def finish(function: Function) -> None:
        if level:
            optimize_function(function, module, level, scalars)
        elif scalars and scalarize(function, module):
            dead_code(function, module)

    inline(module, required, budget, finish)


def optimize_function(
    function: Function, module: Module, level: int = 2, scalars: bool = False
) -> None:
    """Level 1 leaves loops alone."""
    mem2reg(function, module)
    is_straight = len(function.body.blocks) == 1
    _settle(function, module, scalars)
    if mem2reg(function, module):  # folding makes indices constant, and so frees more variables
        _settle(function, module, scalars)
    if level > 1 and has_cycles(function.body):
        _optimize_loops(function, module, scalars)
    has_new_tables = has_allocas(function) and constant_tables(function, module)
    if has_new_tables or not is_straight:
        cleanup(function, module)


def _settle(function: Function, module: Module, scalars: bool) -> None:
    """Tidy up the values that have just come out of memory."""
    if scalars:
        scalarize(function, module)
    infer_spaces(function, module)
    cleanup(function, module)


def _optimize_loops(function: Function, module: Module, scalars: bool) -> None:
    relative_bounds(function, module)
    for _ in range(_UNROLL_ROUNDS):
        if not unroll(function, module):
            break
        cleanup(function, module)
        if mem2reg(function, module):
            _settle(function, module, scalars)
        if not has_cycles(function.body):
            return
    licm(function, module)
    if rotate(function, module):
        licm(function, module)
    promote_accumulators(function, module)


def cleanup(function: Function, module: Module) -> bool:
    """One cheap round of folding, merging, and removal of dead code and needless branches."""
    changed = simplify(function, module)
    changed |= dead_code(function, module)
    return simplify_cfg(function, module) or changed
