"""For a target without a trap: the work-item that reaches one ends there, by returning."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.cfg import reverse_postorder
from lanewise.ir.constants import undef
from lanewise.ir.module import Function, Module
from lanewise.passes.inline import inline


def return_at_traps(module: Module) -> bool:
    if not any(map(_traps, module.functions)):
        return False
    inline(module, required=_traps, budget=0)  # so that it is the kernel that returns
    for function in filter(_traps, module.functions):
        for block in function.body.blocks:
            kinds = [op.kind for op in block.ops]
            if ops.TRAP in kinds:
                del block.ops[kinds.index(ops.TRAP) :]
                Builder(block).ret(*map(undef, function.signature.results))
        function.body.blocks = reverse_postorder(function.body)
    return True


def _traps(function: Function) -> bool:
    return any(op.kind is ops.TRAP for op in function.walk())
