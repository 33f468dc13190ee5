"""For MLIR's structured operations, what `simplify_cfg` and `licm` do for branches."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.constants import int_value
from lanewise.ir.core import Block, Op, Region, Value
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import Replacements, replace_uses, uses
from lanewise.passes import structured
from lanewise.passes.speculation import can_speculate


def simplify_regions(function: Function, module: Module) -> bool:
    """Open up the regions that are sure to run once, and drop those that nothing needs."""
    used = {value for op in function.walk() for value in uses(op)}
    replacements: Replacements = {}
    changed = False
    for block in _inner_blocks_first(function):
        kept: list[Op] = []
        for op in block.ops:
            if not op.regions:
                kept.append(op)
            elif (taken := _taken_region(op)) is not None:
                for only in taken.blocks:
                    kept += only.ops[:-1]
                    replacements.update(zip(op.results, only.terminator.operands, strict=True))
                changed = True
            elif used.isdisjoint(op.results) and _has_no_effect(op):
                changed = True
            else:
                kept.append(op)
        block.ops = kept
    replace_uses(function.body, replacements)
    return changed


def hoist_from_regions(function: Function, module: Module) -> bool:
    """Move what a structured loop computes alike each time to just before it."""
    changed = False
    for block in _inner_blocks_first(function):
        pending, block.ops = block.ops, []
        for op in pending:
            for region in op.regions if op.kind.name in structured.LOOPS else ():
                body = region.blocks[0]
                varying: set[Value] = set(body.args)
                inner, body.ops = body.ops, []
                for each in inner:
                    if can_speculate(each) and varying.isdisjoint(each.operands):
                        block.ops.append(each)
                        changed = True
                    else:
                        body.ops.append(each)
                        varying.update(each.results)
            block.ops.append(op)
    return changed


def _inner_blocks_first(function: Function) -> list[Block]:
    regions = reversed(structured.all_regions(function))
    return [block for region in regions for block in region.blocks]


def _taken_region(op: Op) -> Region | None:
    name = op.kind.name
    if name == "scf.execute_region":
        blocks = op.regions[0].blocks
        is_straight = len(blocks) == 1 and blocks[0].terminator.kind.name == "scf.yield"
        return op.regions[0] if is_straight and "no_inline" not in op.attrs else None
    if name not in ("scf.if", "scf.index_switch") or (key := int_value(op.operands[0])) is None:
        return None
    if name == "scf.if":
        return op.regions[0 if key else 1]
    cases = op.attrs["cases"]
    return op.regions[cases.index(key) + 1 if key in cases else 0]


def _has_no_effect(op: Op) -> bool:
    """Anything that may not end counts as an effect."""
    for each in (op, *op.walk()):
        if each.regions:
            if each.kind.name not in structured.BRANCHES | structured.COUNTED_LOOPS:
                return False
        elif each.edges or each.traits & (ops.WRITES | ops.CONVERGENT):
            return False
    return True
