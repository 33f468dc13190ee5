"""Chooses what a pointer points to, where its definition does not say.

Every access casts its pointer to the type that it needs, so no choice made here can be wrong. A
good one only saves casts.
"""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.core import Value
from lanewise.ir.module import Function
from lanewise.ir.types import I8, PointerType, Type
from lanewise.spirv.types import TypedPointer
from lanewise.targets import ctype
from lanewise.targets.legal_types import is_storable


def source_pointee(pointer: ctype.Pointer) -> Type:
    """The type that a source-level pointer points to; bytes for void."""
    pointee = pointer.pointee
    if isinstance(pointee, ctype.Pointer):
        return TypedPointer(pointee.space, source_pointee(pointee))
    return I8 if pointee is ctype.VOID else ctype.in_memory(pointee)


def accessed_types(function: Function) -> dict[Value, Type]:
    """For each pointer, the first type but bytes that it reaches, here or as a block's argument."""
    found: dict[Value, Type] = {}
    for block in function.body.blocks:
        for op in block.ops:
            kind = op.kind
            if kind is ops.GEP:
                pointer, type = op.operands[0], op.attrs["elem_type"]
            elif kind is ops.LOAD or kind is ops.ATOMICRMW:
                pointer, type = op.operands[0], op.type
            elif kind is ops.STORE:
                pointer, type = op.operands[1], op.operands[0].type
            else:
                continue
            if type is not I8 and pointer not in found:
                found[pointer] = type
    for block in reversed(function.body.blocks):
        for edge in block.edges:
            for value, arg in zip(edge.args, edge.block.args, strict=True):
                if arg in found:
                    found.setdefault(value, found[arg])
    return found


def parameter_pointees(function: Function) -> list[Type]:
    """What each parameter points to. The entries of those that are no pointers mean nothing."""
    pointees: list[Type] = []
    accessed = None
    for index, attrs in enumerate(function.arg_attrs):
        pointee = attrs.get("llvm.byval") or attrs.get("llvm.sret")
        if pointee is None and isinstance(function.signature.params[index], PointerType):
            declared = attrs["parameter"].type if "parameter" in attrs else None
            if isinstance(declared, ctype.Pointer):
                pointee = source_pointee(declared)
            elif not function.is_declaration:
                accessed = accessed_types(function) if accessed is None else accessed
                pointee = accessed.get(function.params[index])
            if pointee is not None and not is_storable(pointee):
                pointee = None
        pointees.append(pointee or I8)
    return pointees
