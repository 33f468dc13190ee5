"""The order in which passes run, and their names."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.ir.module import Function, Module
from lanewise.passes.accumulators import promote_accumulators
from lanewise.passes.dead_code import dead_code
from lanewise.passes.infer_spaces import infer_spaces
from lanewise.passes.inline import DEFAULT_BUDGET, Predicate, drop_unused_symbols, inline
from lanewise.passes.licm import licm
from lanewise.passes.loop_edits import has_cycles
from lanewise.passes.mem2reg import mem2reg
from lanewise.passes.rotate import rotate
from lanewise.passes.scalarize import scalarize
from lanewise.passes.simplify import cse, simplify
from lanewise.passes.simplify_cfg import simplify_cfg
from lanewise.passes.unroll import unroll

FunctionPass = Callable[[Function, Module], bool]
ModulePass = Callable[[Module], object]

_UNROLL_ROUNDS = 4  # one for each level of a nest of loops


def optimize(
    module: Module,
    level: int = 2,
    required: Predicate | None = None,
    budget: int = DEFAULT_BUDGET,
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
    if scalars:
        scalarize(function, module)
    infer_spaces(function, module)
    cleanup(function, module)
    _promote_again(function, module, scalars)
    if level > 1:
        _optimize_loops(function, module, scalars)
    cleanup(function, module)


def _optimize_loops(function: Function, module: Module, scalars: bool) -> None:
    for _ in range(_UNROLL_ROUNDS):
        if not has_cycles(function.body):
            return
        if not unroll(function, module):
            break
        cleanup(function, module)
        _promote_again(function, module, scalars)
    licm(function, module)
    if rotate(function, module):
        licm(function, module)
    promote_accumulators(function, module)


def _promote_again(function: Function, module: Module, scalars: bool) -> None:
    """Folding makes indices constant, and so frees more variables."""
    if mem2reg(function, module):
        if scalars:
            scalarize(function, module)
        infer_spaces(function, module)
        cleanup(function, module)


def cleanup(function: Function, module: Module) -> bool:
    """One cheap round of folding, merging, and removal of dead code and needless branches."""
    changed = simplify(function, module)
    changed |= dead_code(function, module)
    return simplify_cfg(function, module) or changed


def on_each_function(function_pass: FunctionPass) -> ModulePass:
    return lambda module: [function_pass(function, module) for function in module.functions]


_FUNCTION_PASSES: dict[str, FunctionPass] = {
    "mem2reg sroa": mem2reg,
    "canonicalize": cleanup,
    "instcombine instsimplify": simplify,
    "cse early-cse gvn": cse,
    "dce adce remove-dead-values": dead_code,
    "simplifycfg": simplify_cfg,
    "licm loop-invariant-code-motion": licm,
    "loop-unroll": unroll,
    "loop-rotate": rotate,
    "promote-accumulators": promote_accumulators,
    "infer-address-spaces": infer_spaces,
    "scalarizer": scalarize,
}

PASSES: dict[str, ModulePass] = {
    "inline": inline,
    "symbol-dce": drop_unused_symbols,
    "globaldce": drop_unused_symbols,
    "O1": lambda module: optimize(module, 1),
    "O2": optimize,
    "O3": optimize,
    **{
        name: on_each_function(function_pass)
        for names, function_pass in _FUNCTION_PASSES.items()
        for name in names.split()
    },
}
"""The passes by the names that `mlir-opt` and `opt` give them."""
