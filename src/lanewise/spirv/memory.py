"""Writes the operations on pointers and memory, atomic ones included."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.constants import int_value
from lanewise.ir.core import Op, Value
from lanewise.ir.types import (
    CONSTANT,
    GENERIC,
    GLOBAL,
    I1,
    I8,
    LOCAL,
    PRIVATE,
    ArrayType,
    FloatType,
    IntType,
    StructType,
    Type,
    bits_of,
    member,
    space_of,
)
from lanewise.spirv.body import Body, Writer
from lanewise.spirv.constants import check_cast_to_generic
from lanewise.spirv.grammar import MEMORY_ACCESS, SCOPE, SEMANTICS
from lanewise.spirv.sections import MAX_ALIGNMENT, Inexpressible
from lanewise.spirv.types import STORAGE_CLASSES

SCOPES = {
    "work_item": SCOPE["Invocation"],
    "sub_group": SCOPE["Subgroup"],
    "work_group": SCOPE["Workgroup"],
    "device": SCOPE["Device"],
    "system": SCOPE["CrossDevice"],
}
_ORDERINGS = {
    "unordered": 0,
    "monotonic": 0,
    "acquire": SEMANTICS["Acquire"],
    "release": SEMANTICS["Release"],
    "acq_rel": SEMANTICS["AcquireRelease"],
    "seq_cst": SEMANTICS["SequentiallyConsistent"],
}
_MEMORIES = {
    PRIVATE: 0,
    GLOBAL: SEMANTICS["CrossWorkgroupMemory"],
    LOCAL: SEMANTICS["WorkgroupMemory"],
    GENERIC: SEMANTICS["CrossWorkgroupMemory"] | SEMANTICS["WorkgroupMemory"],
}
_UPDATES = {
    "xchg": "AtomicExchange",
    "add": "AtomicIAdd",
    "sub": "AtomicISub",
    "_and": "AtomicAnd",
    "_or": "AtomicOr",
    "_xor": "AtomicXor",
    "min": "AtomicSMin",
    "max": "AtomicSMax",
    "umin": "AtomicUMin",
    "umax": "AtomicUMax",
}
_ALIGNED, _VOLATILE = MEMORY_ACCESS["Aligned"], MEMORY_ACCESS["Volatile"]


def _alloca(body: Body, op: Op) -> int:
    sections, type, count = body.sections, op.attrs["elem_type"], op.operands[0]
    if space_of(op.type) != PRIVATE:
        raise Inexpressible("a function's variables are private")
    length = int_value(count)
    if length is None:
        if body.ids[count] not in body.constants.lengths:
            raise Inexpressible("the size of a variable must be a positive constant")
        array = sections.type("TypeArray", body.types[type], body.ids[count])
        pointer = sections.type("TypePointer", STORAGE_CLASSES[PRIVATE], array)
    else:
        type = type if length <= 1 else ArrayType(type, length)
        pointer = body.types.pointer(PRIVATE, type)
    id = body.variable(pointer)
    sections.name(id, op.attrs.get("name", ""))
    if "alignment" in op.attrs:
        sections.align(id, op.attrs["alignment"])
    if length is None:
        return body.define_pointer(op, type, "Bitcast", id)
    if isinstance(type, ArrayType | StructType):
        # Intel's driver interleaves the work-items' copies of a variable that has no marked
        # lifetime, and then fills the wrong bytes when a part of it is set to zero.
        body.effect("LifetimeStart", id, 0)
        if body.label == body.first_label:
            body.alive.append(id)
    body.pointees[op] = type
    return id


def _gep(body: Body, op: Op) -> int:
    base, *indices = op.operands
    type, ids = op.attrs["elem_type"], body.ids
    if op.type is not op.type.scalar or any(index.type is I1 for index in indices):
        raise Inexpressible("it computes one address at a time, from integers")
    steps = [ids[indices[0]] if indices else body.number(0)]
    whole = body.pointee(base)
    is_variable = base.kind is ops.ALLOCA or base.kind is ops.CONST
    if is_variable and isinstance(whole, ArrayType) and whole.element is type:
        steps[:0] = body.pointer(base, whole), body.number(0)  # as a C array decays
    else:
        steps.insert(0, body.pointer(base, type))
    for index in indices[1:]:
        if isinstance(type, StructType):
            field = int_value(index)
            assert field is not None
            steps.append(body.number(field))
            type = type.fields[field]
        else:
            steps.append(ids[index])
            type = member(type, 0)
    name = "InBoundsPtrAccessChain" if op.flags & ops.INBOUNDS else "PtrAccessChain"
    return body.define_pointer(op, type, name, *steps)


def _access(op: Op) -> tuple[int, ...]:
    volatile = _VOLATILE if op.flags & ops.VOLATILE else 0
    if alignment := op.attrs.get("alignment"):
        return volatile | _ALIGNED, min(alignment, MAX_ALIGNMENT)
    return (volatile,) if volatile else ()


def _writable(pointer: Value) -> Value:
    if space_of(pointer.type) == CONSTANT:
        raise Inexpressible("constant memory cannot be written")
    return pointer


def _load(body: Body, op: Op) -> int:
    type, (pointer,) = op.type, op.operands
    if op.flags & ops.ATOMIC and space_of(pointer.type) != CONSTANT:
        return body.value("AtomicLoad", type, *_atomic(body, op, pointer, type))
    return body.typed("Load", body.types[type], (body.pointer(pointer, type), *_access(op)))


def _store(body: Body, op: Op) -> int:
    value, pointer = op.operands
    if op.flags & ops.ATOMIC:
        return body.effect("AtomicStore", *_atomic(body, op, pointer, value.type), body.ids[value])
    target = body.pointer(_writable(pointer), value.type)
    return body.effect("Store", target, body.operand(value), *_access(op))


def _memcpy(body: Body, op: Op) -> int:
    target, source, size = op.operands
    if int_value(size) == 0:
        return 0
    pointers = body.pointer(_writable(target), I8), body.pointer(source, I8)
    return body.effect("CopyMemorySized", *pointers, body.ids[size], *_access(op))


def _atomic_pointer(body: Body, pointer: Value, type: Type) -> int:
    if not isinstance(type, IntType | FloatType) or type.bits < 32:
        raise Inexpressible(f"it has no atomic operations on {type}")
    body.symbols.has_generic_atomics |= space_of(pointer.type) == GENERIC
    if bits_of(type) == 64:
        body.sections.require("Int64Atomics")
    return body.pointer(_writable(pointer), type)


def _atomic(body: Body, op: Op, pointer: Value, type: Type, ordering: str = "") -> list[int]:
    """The pointer, scope and semantics that begin the operands of every atomic instruction."""
    target = _atomic_pointer(body, pointer, type)
    return [target, _scope(body, op), _semantics(body, pointer, ordering or op.attrs["ordering"])]


def _scope(body: Body, op: Op) -> int:
    return body.number(SCOPES[op.attrs.get("syncscope", "system")])


def _semantics(body: Body, pointer: Value, ordering: str) -> int:
    order = _ORDERINGS[ordering]
    return body.number(order and order | _MEMORIES[space_of(pointer.type)])


def _update(body: Body, op: Op) -> int:
    (pointer, value), name = op.operands, _UPDATES.get(op.attrs["bin_op"])
    if name is None:
        raise Inexpressible(f"it has no atomic {op.attrs['bin_op']}")
    return body.value(name, op.type, *_atomic(body, op, pointer, op.type), body.ids[value])


def _compare_exchange(body: Body, op: Op) -> int:
    pointer, expected, desired = op.operands
    success, failure = op.attrs["success_ordering"], op.attrs["failure_ordering"]
    # A failure may not order more than a success does.
    if failure == "seq_cst":
        success = failure
    elif failure == "acquire":
        success = {"monotonic": "acquire", "release": "acq_rel"}.get(success, success)
    type, ids = expected.type, body.ids
    if not isinstance(type, IntType):
        raise Inexpressible("it compares and exchanges only integers")
    start = *_atomic(body, op, pointer, type, success), _semantics(body, pointer, failure)
    old = body.value("AtomicCompareExchange", type, *start, ids[desired], ids[expected])
    return body.pack(op.type, [old, body.value("IEqual", I1, old, ids[expected])])


def _fence(body: Body, op: Op) -> int:
    semantics = _ORDERINGS[op.attrs["ordering"]] | _MEMORIES[GENERIC]
    if "ImageReadWrite" in body.sections.capabilities:
        semantics |= SEMANTICS["ImageMemory"]
    return body.effect("MemoryBarrier", _scope(body, op), body.number(semantics))


def _cast_space(body: Body, op: Op) -> int:
    (source,) = op.operands
    origin, goal, pointee = space_of(source.type), space_of(op.type), body.pointee(source)
    if GENERIC not in (origin, goal):
        raise Inexpressible(f"a {origin} pointer cannot become a {goal} one")
    check_cast_to_generic(origin if goal == GENERIC else goal)
    name = "PtrCastToGeneric" if goal == GENERIC else "GenericCastToPtr"
    return body.define_pointer(op, pointee, name, body.pointer(source, pointee))


def _to_integer(body: Body, op: Op) -> int:
    (pointer,) = op.operands
    if op.type is I1:
        raise Inexpressible("a pointer cannot become a truth value")
    return body.value("ConvertPtrToU", op.type, body.pointer(pointer, body.pointee(pointer)))


def _from_integer(body: Body, op: Op) -> int:
    (number,) = op.operands
    if number.type is I1 or op.type is not op.type.scalar:
        raise Inexpressible(f"a value of type {number.type} cannot become a pointer")
    return body.define_pointer(op, body.accessed.get(op, I8), "ConvertUToPtr", body.ids[number])


WRITERS: dict[ops.OpKind, Writer] = {
    ops.ALLOCA: _alloca,
    ops.GEP: _gep,
    ops.LOAD: _load,
    ops.STORE: _store,
    ops.MEMCPY: _memcpy,
    ops.ATOMICRMW: _update,
    ops.CMPXCHG: _compare_exchange,
    ops.FENCE: _fence,
    ops.ADDRSPACECAST: _cast_space,
    ops.PTRTOINT: _to_integer,
    ops.INTTOPTR: _from_integer,
}
