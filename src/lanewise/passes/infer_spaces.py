"""Gives generic pointers back the named address space that they must have come from.

The analysis is optimistic, so a pointer that goes round a loop keeps its space. Accesses then use
the named pointer; any other use gets a cast back to generic.
"""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import UNDEF, Address, Const, address, undef, zero
from lanewise.ir.core import Op, Value
from lanewise.ir.module import Function, Global, Module
from lanewise.ir.rewrite import Replacements, replace_uses, rewrite
from lanewise.ir.types import CONSTANT, GENERIC, POINTERS, PointerType, Space, Type, space_of
from lanewise.passes.structured import has_regions

_GENERIC = POINTERS[GENERIC]

# The operands that may be in any space.
_ADDRESSES = {
    **dict.fromkeys((ops.LOAD, ops.ATOMICRMW, ops.CMPXCHG, ops.MEMSET, ops.MASKED_LOAD), (0,)),
    **dict.fromkeys((ops.STORE, ops.MASKED_STORE), (1,)),
    **dict.fromkeys((ops.MEMCPY, ops.MEMMOVE), (0, 1)),
}
_QUERIES = ("cl.to_global", "cl.to_local", "cl.to_private")


def infer_spaces(function: Function, module: Module) -> bool:
    blocks = function.body.blocks
    generic = {v: None for b in blocks for op in b.ops for v in op.operands if v.type is _GENERIC}
    if not generic or has_regions(function):
        return False
    spaces = _solve(function, module, list(generic))
    if not spaces:
        return False
    for value, space in spaces.items():
        if value.kind is not ops.CONST:
            value.type = PointerType(space)

    recovered: Replacements = {}  # made last, or their users would seem to want generic pointers

    def named(value: Value, type: Type) -> Value:
        """The pointer as `type`, which is generic or the one that it is known to have."""
        if value.kind is ops.ADDRSPACECAST and value in spaces:
            return value.operands[0]
        if isinstance(value, Const) and isinstance(type, PointerType):
            return undef(type) if value.value is UNDEF else address(type, *value.value)
        return value

    def converted(builder: Builder, value: Value, type: Type) -> Value:
        if value.type is _GENERIC and type is _GENERIC:
            return value
        if value in spaces or value is undef(_GENERIC):
            own = PointerType(spaces[value]) if value in spaces else type
            return builder.cast(ops.ADDRSPACECAST, named(value, own), type)
        return value

    def visit(builder: Builder, op: Op) -> Value | None:
        for edge in op.edges:
            pairs = zip(edge.args, edge.block.args, strict=True)
            edge.args = [converted(builder, value, arg.type) for value, arg in pairs]
        if op in spaces:
            if op.kind is ops.ADDRSPACECAST:
                return op
            op.operands = [converted(builder, value, op.type) for value in op.operands]
        elif not spaces.keys().isdisjoint(op.operands):
            own = [PointerType(spaces[v]) if v in spaces else v.type for v in op.operands]
            if op.kind.name in _QUERIES or op.kind is ops.ADDRSPACECAST:
                if own[0] is op.type:
                    recovered[op] = named(op.operands[0], op.type)
                    return op
                if op.kind is not ops.ADDRSPACECAST:
                    return zero(op.type)
            is_comparable = op.kind is ops.ICMP and own[0] is own[1]
            free = (0, 1) if is_comparable else _ADDRESSES.get(op.kind, ())
            op.operands = [
                converted(builder, value, own[i] if i in free else _GENERIC)
                for i, value in enumerate(op.operands)
            ]
        return None

    rewrite(function.body, visit)
    replace_uses(function.body, recovered)
    return True


def _solve(function: Function, module: Module, seeds: list[Value]) -> dict[Value, Space]:
    """The generic pointers whose sources all lie in one named space."""
    sources: dict[Value, list[Value]] = {}
    for block in function.body.blocks:
        for op in block.ops:
            if op.type is _GENERIC and op.kind in (ops.GEP, ops.SELECT):
                sources[op] = [value for value in op.operands if value.type is _GENERIC]
            for edge in op.edges:
                for arg, value in zip(edge.block.args, edge.args, strict=True):
                    if arg.type is _GENERIC:
                        sources.setdefault(arg, []).append(value)
    dependents: dict[Value, list[Value]] = {seed: [] for seed in seeds}
    for value, origins in sources.items():
        for origin in origins:
            dependents.setdefault(origin, []).append(value)

    roots = [value for value in dependents if value not in sources and value is not undef(_GENERIC)]
    spaces = {root: _space_of_root(root, module) for root in roots}
    pending = roots
    while pending:
        origin = pending.pop()
        for value in dependents.get(origin, ()):
            known = spaces.get(value)
            if known not in (spaces[origin], GENERIC):
                spaces[value] = GENERIC if known else spaces[origin]
                pending.append(value)
        if not pending:  # what is made of undefined pointers alone stays generic
            pending = [value for value in sources if value not in spaces]
            spaces.update(dict.fromkeys(pending, GENERIC))
    return {value: space for value, space in spaces.items() if space != GENERIC}


def _space_of_root(pointer: Value, module: Module) -> Space:
    if pointer.kind is ops.ADDRSPACECAST:
        return space_of(pointer.operands[0].type)
    if isinstance(pointer, Const) and isinstance(pointer.value, Address):
        symbol = module.symbols[pointer.value.symbol]
        if isinstance(symbol, Global) and symbol.space != CONSTANT:
            return symbol.space
    return GENERIC
