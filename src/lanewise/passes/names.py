"""The passes by the names that `mlir-opt` and `opt` give them, for `lanewise opt`."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext

from lanewise.ir.module import Function, Module
from lanewise.passes.accumulators import promote_accumulators
from lanewise.passes.constant_tables import constant_tables
from lanewise.passes.dead_code import dead_code
from lanewise.passes.declared_slots import promote_as_declared
from lanewise.passes.dialects import as_core, has_only_core_vectors, mentioned_symbols_kept
from lanewise.passes.infer_spaces import infer_spaces
from lanewise.passes.inline import drop_unused_symbols, inline
from lanewise.passes.licm import licm
from lanewise.passes.mem2reg import mem2reg
from lanewise.passes.pipeline import cleanup, optimize
from lanewise.passes.relative_bounds import relative_bounds
from lanewise.passes.repeated_loads import repeated_loads, repeated_slot_loads
from lanewise.passes.rotate import rotate
from lanewise.passes.scalarize import scalarize
from lanewise.passes.simplify import cse, simplify
from lanewise.passes.simplify_cfg import simplify_cfg
from lanewise.passes.simplify_regions import hoist_from_regions, simplify_regions
from lanewise.passes.unroll import unroll

FunctionPass = Callable[[Function, Module], bool]
ModulePass = Callable[[Module], object]

_CANONICAL_ROUNDS = 10


def on_each_module(module_pass: ModulePass) -> ModulePass:
    """Run on nested modules too, with MLIR's arithmetic, branches and calls as the core's."""

    def run(root: Module) -> None:
        for module in _modules(root):
            with as_core(module), mentioned_symbols_kept(module):
                module_pass(module)

    return run


def on_each_function(*passes: FunctionPass, folds: bool = True) -> ModulePass:
    """Passes that fold nothing need not take MLIR's operations for the core's."""

    def run(root: Module) -> None:
        for module in _modules(root):
            with as_core(module) if folds else nullcontext():
                for function in filter(_has_known_branches, module.functions):
                    for function_pass in passes:
                        function_pass(function, module)

    return run


def _modules(root: Module) -> list[Module]:
    found = [root]
    for module in found:
        found += [op for op in module.body.ops if isinstance(op, Module)]
    return found


def _has_known_branches(function: Function) -> bool:
    """An unknown branch may pass values to its successors in a way of its own."""
    return not any(op.edges and op.kind.form == "unknown" for op in function.walk())


def canonicalize(function: Function, module: Module) -> bool:
    for done in range(_CANONICAL_ROUNDS):
        if not cleanup(function, module) | simplify_regions(function, module):
            return done > 0
    return True


def _scalarize(function: Function, module: Module) -> bool:
    return has_only_core_vectors(function) and scalarize(function, module)


_TABLE = {
    "mem2reg polygeist-mem2reg": on_each_function(
        promote_as_declared, repeated_slot_loads, folds=False
    ),
    "sroa": on_each_function(mem2reg, folds=False),
    "canonicalize": on_each_function(canonicalize),
    "instcombine instsimplify sccp": on_each_function(simplify, dead_code),
    "cse early-cse gvn": on_each_function(cse, repeated_loads, dead_code, folds=False),
    "dce adce remove-dead-values": on_each_function(dead_code, folds=False),
    "simplifycfg": on_each_function(simplify_cfg),
    "licm loop-invariant-code-motion": on_each_function(hoist_from_regions, licm),
    "loop-unroll": on_each_function(unroll, cleanup),
    "relative-bounds": on_each_function(relative_bounds, dead_code),
    "constant-tables": on_each_function(constant_tables, dead_code),
    "loop-rotate": on_each_function(rotate),
    "promote-accumulators": on_each_function(promote_accumulators),
    "infer-address-spaces": on_each_function(infer_spaces, folds=False),
    "scalarizer": on_each_function(_scalarize, dead_code),
    "inline": on_each_module(inline),
    "symbol-dce globaldce": on_each_module(drop_unused_symbols),
    "O1": on_each_module(lambda module: optimize(module, 1)),
    "O2 O3": on_each_module(optimize),
}
PASSES = {name: module_pass for names, module_pass in _TABLE.items() for name in names.split()}
