"""Casts a pointer that is stored, yielded or returned where one of another address space belongs.

Front ends that forget such a cast write ill-typed MLIR. Forwarding the value as it is would drop
a space without a word, so `--mem2reg` first makes the cast explicit, and warns.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lanewise.diagnostics import CompileError, Diagnostic
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.core import Op, Value
from lanewise.ir.dialects import affine, memref, scf
from lanewise.ir.dialects.llvm_rules import may_cast
from lanewise.ir.dialects.types import MemRefType
from lanewise.ir.module import Function, Module
from lanewise.ir.types import PointerType, Space, Type


def repair_spaces(module: Module, spell_space: Callable[[Space], str] = str) -> list[Diagnostic]:
    """One warning for each cast. A cast that the target lacks raises CompileError."""
    warnings = []

    def repaired(builder: Builder, op: Op, value: Value, wanted: Type | None) -> Value:
        given = value.type
        if given is wanted:
            return value
        if not isinstance(given, PointerType) or not isinstance(wanted, PointerType):
            return value
        problem = (
            f"'{op.kind.name}' is given a pointer in address space {spell_space(given.space)}"
            f" where one in address space {spell_space(wanted.space)} belongs"
        )
        if not may_cast(given.space, wanted.space, module):
            raise CompileError.at(op.loc, f"{problem}, and the target has no cast between them")
        warnings.append(Diagnostic("warning", f"{problem}; added an llvm.addrspacecast", op.loc))
        return builder.append(ops.ADDRSPACECAST, wanted, (value,))

    for parent in [op for op in module.walk() if op.regions]:
        for block in [block for region in parent.regions for block in region.blocks]:
            pending, block.ops = block.ops, []
            for op in pending:
                wanted = _wanted_types(op, parent)
                if len(wanted) == len(op.operands):
                    builder, pairs = Builder(block, op.loc), zip(op.operands, wanted, strict=True)
                    op.operands = [repaired(builder, op, value, type) for value, type in pairs]
                block.ops.append(op)
    return sorted(warnings, key=lambda warning: warning.line)


def _wanted_types(op: Op, parent: Op) -> Sequence[Type | None]:
    """For each operand, the type that its destination has, if that is what fixes it."""
    kind, count = op.kind, len(op.operands)
    if kind in (memref.STORE, affine.STORE) and isinstance(slot := op.operands[1].type, MemRefType):
        return [slot.element, *[None] * (count - 1)]
    if kind.form == "return" and isinstance(parent, Function):
        return parent.signature.results
    if kind is scf.YIELD and parent.kind is scf.WHILE:
        return scf.types_of(parent.regions[0].blocks[0].args)
    if kind in (scf.YIELD, affine.YIELD, scf.CONDITION):
        return [None] * (kind is scf.CONDITION) + scf.types_of(parent.results)
    if kind in (scf.FOR, affine.FOR):
        return [None] * (count - len(op.results)) + scf.types_of(op.results)
    return ()
