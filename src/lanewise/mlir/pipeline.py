"""Runs passes by the names and pipelines that `mlir-opt` takes."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from lanewise.diagnostics import Diagnostic, OptionError
from lanewise.ir.module import Module
from lanewise.mlir.checking import verify, verify_and_repair

Pass = Callable[[Module], object]

_registered: dict[str, Pass] = {}
_ANCHOR = re.compile(r"[\w.]+\(|\)")
_STEP = re.compile(r"([^\s,{}]+)\s*(?:\{([^{}]*)\})?")

# These choose among ways to the same behaviour. Any other option is refused.
_HARMLESS_OPTIONS = frozenset(
    """region-simplify top-down max-iterations max-num-rewrites test-convergence use-aligned-alloc
    use-opaque-pointers full-unroll target-rank force-32bit-vector-indices enable-x86vector
    enable-arm-neon reassociate-fp-reductions vector-contract-lowering vector-transpose-lowering
    approximate-log1p""".split()
)


def register_pass(name: str, run: Pass) -> None:
    """Make `run(module)` a pass that `run_passes` knows by that name."""
    _registered[name] = run


def find_passes(pipeline: str) -> list[tuple[str, Pass]]:
    """From `a,b{option=1}` or `builtin.module(func.func(a),b)`. Each pass runs on everything."""
    if pipeline.count("(") != pipeline.count(")") or pipeline.count("{") != pipeline.count("}"):
        raise OptionError.at(None, f"the pass pipeline '{pipeline}' has unbalanced brackets")
    found = []
    for name, options in _STEP.findall(_ANCHOR.sub(",", pipeline)):
        for option in options.replace(",", " ").split():
            if option.partition("=")[0] not in _HARMLESS_OPTIONS:
                raise OptionError.at(
                    None, f"the pass '{name}' does not support the option '{option}'"
                )
        found.append((name, _find(name)))
    return found


def _find(name: str) -> Pass:
    if name in _registered:
        return _registered[name]
    from lanewise.passes.names import PASSES

    if name in PASSES:
        return PASSES[name]
    from lanewise.mlir.lowering.names import LOWERINGS

    if name in LOWERINGS:
        return LOWERINGS[name]
    raise OptionError.choice("pass", name, [*_registered, *PASSES, *LOWERINGS])


def run_passes(module: Module, pipeline: str) -> list[Diagnostic]:
    """Change the module in place, and return the warnings. It is verified before and after."""
    return run_found(module, find_passes(pipeline))


def run_found(module: Module, passes: Sequence[tuple[str, Pass]]) -> list[Diagnostic]:
    warnings = []
    if any(name.endswith("mem2reg") for name, _ in passes):
        warnings = verify_and_repair(module)
    else:
        verify(module)
    for _, run in passes:
        run(module)
    if passes:
        verify(module)
    return warnings
