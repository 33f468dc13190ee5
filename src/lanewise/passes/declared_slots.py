"""The narrower `--mem2reg` that users of `mlir-opt` and `opt` expect; `--sroa` is the full one.

It leaves an `llvm.alloca` that is outside its region's first block, or that is used other than
member by member as it was declared.
"""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.constants import int_value
from lanewise.ir.layout import Layout
from lanewise.ir.module import Function, Module
from lanewise.ir.types import ArrayType, PointerType, Type
from lanewise.passes.mem2reg import mem2reg
from lanewise.passes.pieces import leaves
from lanewise.passes.slots import Slot, Slots, is_plain_bits
from lanewise.passes.structured import all_regions


def promote_as_declared(function: Function, module: Module) -> bool:
    def spared(slots: Slots) -> set[Slot]:
        found = _irregular(function, slots)
        if "dlti.dl_spec" in module.attrs:  # it may give each address space its own pointer size
            found.update(slot for slot, _ in slots.pointers.values() if _puns_pointer(slot))
        return found

    return mem2reg(function, module, spared)


def _puns_pointer(slot: Slot) -> bool:
    types = {slot.type, *[type for _, type in slot.spans]}
    return len(types) > 1 and any(isinstance(type, PointerType) for type in types)


def _irregular(function: Function, slots: Slots) -> set[Slot]:
    layout = slots.layout
    early = {
        op for region in all_regions(function) for block in region.blocks[:1] for op in block.ops
    }
    found = set()
    for value, (slot, offset) in slots.pointers.items():
        if slot.alloca.kind is not ops.ALLOCA:
            continue
        if value is not slot.alloca:
            is_regular = not offset or _member_at(slot, offset, layout) is not None
        else:
            is_regular = value in early and all(_fits(slot, *span, layout) for span in slot.spans)
        if not is_regular:
            found.add(slot)
    for op, chunks in slots.chunks.items():
        size = sum(layout.store_size(type) for _, type in chunks)
        sides = [pointer.slot for pointer in map(slots.pointers.get, op.operands) if pointer]
        for slot in sides:
            if size < layout.store_size(slot.type) or sides.count(slot) > 1:
                found.add(slot)
    return found


def _member_at(slot: Slot, offset: int, layout: Layout) -> Type | None:
    """The declared member that starts at an offset."""
    whole = ArrayType(slot.type, int_value(slot.alloca.operands[0]) or 1)
    members = leaves(whole, layout, range(offset, offset + 1))
    return next((leaf.type for leaf in members if leaf.offset == offset), None)


def _fits(slot: Slot, offset: int, type: Type, layout: Layout) -> bool:
    """Whether each part of an access is a member, or the first bytes of one."""
    for leaf in () if type is slot.type else leaves(type, layout):
        member = _member_at(slot, offset + leaf.offset, layout)
        if member is leaf.type:
            continue
        if member is None or not is_plain_bits(member):
            return False
        if layout.store_size(leaf.type) > layout.store_size(member):
            return False
    return True
