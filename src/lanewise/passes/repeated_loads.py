"""Merges equal loads from a memref, within a block, that have no write between them."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.ir import ops
from lanewise.ir.core import Op, Value
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import Replacements, replace_uses
from lanewise.passes.structured import all_regions


def repeated_loads(function: Function, module: Module) -> bool:
    return _merge(function, lambda memref: True)


def repeated_slot_loads(function: Function, module: Module) -> bool:
    """Only from the allocas that `mem2reg` had to leave."""
    return _merge(function, lambda memref: memref.kind.name == "memref.alloca")


def _merge(function: Function, is_wanted: Callable[[Value], bool]) -> bool:
    replacements: Replacements = {}
    for block in [block for region in all_regions(function) for block in region.blocks]:
        loads: dict[tuple[object, ...], Op] = {}
        for op in block.ops:
            if op.kind.name in ("memref.load", "affine.load") and is_wanted(op.operands[0]):
                first = loads.setdefault((op.kind, *op.operands, op.attrs.get("map")), op)
                if first is not op:
                    replacements[op] = first
            elif op.traits & ops.WRITES:
                loads.clear()
        block.ops = [op for op in block.ops if op not in replacements]
    replace_uses(function.body, replacements)
    return bool(replacements)
