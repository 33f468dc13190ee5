"""Verifies a module, with types and address spaces spelled as its MLIR text has them."""

from __future__ import annotations

from lanewise.diagnostics import Diagnostic
from lanewise.ir import verifier
from lanewise.ir.module import Module
from lanewise.mlir.printer import spaces_of
from lanewise.mlir.spelling import Speller


def verify(module: Module) -> None:
    """Raise CompileError at the first operation that breaks a rule."""
    speller = Speller(spaces_of(module))
    verifier.verify(module, speller.type, speller.space)


def verify_and_repair(module: Module) -> list[Diagnostic]:
    """Verify, but give pointers of the wrong address space a cast and a warning each."""
    speller = Speller(spaces_of(module))
    if not verifier.verify(module, speller.type, speller.space, spaces_may_differ=True):
        return []
    from lanewise.passes.repair_spaces import repair_spaces

    warnings = repair_spaces(module, speller.space)
    verify(module)
    return warnings
