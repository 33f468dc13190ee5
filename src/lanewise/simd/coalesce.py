"""Joins the accesses of a block that lie at fixed distances from one another.

A group is checked once, and the fields of a struct or vector can be moved with wide loads and
stores. Reads move up to the first of their group and writes down to the last, never past
anything that may touch the same object.
"""

from __future__ import annotations

from lanewise.analysis.linear import Linear, LinearForms
from lanewise.ir import ops
from lanewise.ir.core import Block, Op, Value
from lanewise.ir.module import Function
from lanewise.ir.rewrite import Replacements, replace_uses
from lanewise.ir.types import VOID, struct
from lanewise.simd.machine_ops import READ, WRITE, access_of

_MOST_PARTS = 32
_WIDEST = 1 << 16

Group = list[tuple[Op, int]]


def coalesce(function: Function, forms: LinearForms, distinct: set[Value]) -> None:
    """`distinct` has the bases that share no memory with any other such base."""
    replacements: Replacements = {}
    for block in function.body.blocks:
        groups = [group for group in _groups(block, forms, distinct) if len(group) > 1]
        merged: dict[Op, list[Op]] = {}
        for group in groups:
            merged |= {op: [] for op, _ in group}
            if group[0][0].kind is READ:
                merged[group[0][0]] = _merge_reads(group, replacements)
            else:
                merged[group[-1][0]] = [_merge(group)]
        if merged:
            block.ops = [new for op in block.ops for new in merged.get(op, (op,))]
    replace_uses(function.body, replacements)


def _groups(block: Block, forms: LinearForms, distinct: set[Value]) -> list[Group]:
    groups: list[Group] = []
    # For each base, the groups that may still grow.
    growing: dict[Value, dict[tuple[object, ...], tuple[Linear, Group]]] = {}
    for op in block.ops:
        if op.kind not in (READ, WRITE) or op.flags & ops.VOLATILE or access_of(op).parts[1:]:
            if op.traits & (ops.READS | ops.WRITES):
                growing.clear()
            continue
        base, offset, extent = op.operands[:3]
        access, form = access_of(op), forms.of(offset)
        key = op.kind, extent, access.size, access.checked, form.terms
        for other, open_groups in growing.items():
            if other is base or not (base in distinct and other in distinct):
                for stale in [k for k in open_groups if WRITE in (k[0], op.kind)]:
                    if other is not base or stale != key:
                        del open_groups[stale]
        first, group = growing.setdefault(base, {}).get(key, (form, []))
        delta = form.constant - first.constant
        overwrites = op.kind is WRITE and any(delta == earlier for _, earlier in group)
        if overwrites or delta % access.size or abs(delta) > _WIDEST or len(group) == _MOST_PARTS:
            first, group, delta = form, [], 0
        if not group:
            groups.append(group)
            growing[base][key] = first, group
        group.append((op, delta))
    return groups


def _merge(group: Group) -> Op:
    first = group[0][0]
    parts = tuple((delta, op.loc) for op, delta in group)
    type = struct(*[op.type for op, _ in group]) if first.kind is READ else VOID
    operands = [*first.operands[:3], *[value for op, _ in group for value in op.operands[3:]]]
    attrs = {"access": access_of(first)._replace(parts=parts)}
    return Op(first.kind, type, operands, attrs, first.flags, first.loc)


def _merge_reads(group: Group, replacements: Replacements) -> list[Op]:
    result = [_merge(group)]
    for index, (op, _) in enumerate(group):
        field = Op(ops.EXTRACTVALUE, op.type, result[:1], {"position": (index,)}, 0, op.loc)
        replacements[op] = field
        result.append(field)
    return result
