"""What expressions evaluate to: values, and the places that can be read and written.

An operand emits nothing until it is read, so its user decides what it becomes: a place is
loaded or stored to, a comparison becomes an int or a branch's condition, and a product is fused
with a sum.
"""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.constants import Const, const, undef
from lanewise.ir.core import NO_ATTRS, Value
from lanewise.ir.ssa import Variable
from lanewise.ir.types import I8, I32, PRIVATE, Space
from lanewise.opencl.semantics.emitter import Emitter
from lanewise.opencl.semantics.typerules import alignment_of, is_large
from lanewise.targets import builtins
from lanewise.targets.ctype import (
    BOOL,
    CONST,
    INT,
    SAMPLER,
    UNALIGNED,
    VOID,
    VOLATILE,
    Array,
    Atomic,
    CType,
    Pointer,
    Record,
    Vector,
    in_memory,
)


class Operand:
    __slots__ = ("type",)
    type: CType

    def read(self, out: Emitter) -> RValue:
        raise NotImplementedError


class RValue(Operand):
    __slots__ = ("value",)

    def __init__(self, type: CType, value: Value) -> None:
        self.type = type
        self.value = value

    def read(self, out: Emitter) -> RValue:
        return self


class Literal(RValue):
    """A constant as the source spells it. Only these draw warnings about their values."""

    __slots__ = ()


NOTHING = RValue(VOID, undef(I8))


def number(type: CType, value: float) -> RValue:
    return RValue(type, const(type.ir, value))


class Truth(Operand):
    """An int that is 0 or 1, held as one bit."""

    __slots__ = ("bit",)

    def __init__(self, bit: Value) -> None:
        self.type = INT
        self.bit = bit

    def read(self, out: Emitter) -> RValue:
        return RValue(INT, out.op(ops.ZEXT, I32, (self.bit,)))


class Product(Operand):
    """A floating-point product that a sum may absorb."""

    __slots__ = ("factors",)

    def __init__(self, type: CType, left: Value, right: Value) -> None:
        self.type = type
        self.factors = left, right

    def read(self, out: Emitter) -> RValue:
        type = self.type
        return RValue(type, out.append(ops.FMUL, type.ir, self.factors, NO_ATTRS, out.float_flags))


class Sampler(Operand):
    """A sampler that is made from its bits wherever it is used."""

    __slots__ = ("bits",)

    def __init__(self, bits: Value) -> None:
        self.type = SAMPLER
        self.bits = bits

    def read(self, out: Emitter) -> RValue:
        kind = builtins.overloads("__translate_sampler_initializer")[0]
        return RValue(SAMPLER, out.append(kind, SAMPLER.ir, (self.bits,)))


class Place(Operand):
    """`known` is the value of a constant, which no read need fetch."""

    __slots__ = ("known", "qualifiers")
    known: Const | None
    qualifiers: int

    def write(self, out: Emitter, value: Value) -> None:
        raise NotImplementedError


class Register(Place):
    """A variable whose address is never taken."""

    __slots__ = ("variable",)

    def __init__(self, type: CType, qualifiers: int, variable: Variable) -> None:
        self.type = type
        self.qualifiers = qualifiers
        self.known = None
        self.variable = variable

    def read(self, out: Emitter) -> RValue:
        return RValue(self.type, self.known or self.variable.read(out.block))

    def write(self, out: Emitter, value: Value) -> None:
        out.write(self.variable, value)


class Memory(Place):
    """An object at an address. Reading an array gives the address of its first element."""

    __slots__ = ("alignment", "pointer", "space")

    def __init__(
        self, type: CType, qualifiers: int, pointer: Value, space: Space, alignment: int
    ) -> None:
        self.type = type
        self.qualifiers = qualifiers
        self.known = None
        self.pointer = pointer
        self.space = space
        self.alignment = alignment

    def read(self, out: Emitter) -> RValue:
        type = self.type
        if isinstance(type, Array):
            return self.address(out, type.element)
        if self.known is not None:
            return RValue(type, self.known)
        if type is VOID:
            return NOTHING
        if isinstance(type, Atomic):
            out.fail(f"a value of type '{type}' can be read only with the atomic functions")
        if isinstance(type, Record) and not type.is_complete:
            out.fail(f"incomplete type '{type}' where a complete type is required")
        flags = ops.VOLATILE if self.qualifiers & VOLATILE else 0
        value = out.load(in_memory(type), self.pointer, self.alignment, flags)
        return RValue(type, out.icmp("ne", value, 0) if type is BOOL else value)

    def write(self, out: Emitter, value: Value) -> None:
        if self.type is BOOL:
            value = out.cast(ops.ZEXT, value, I8)
        flags = ops.VOLATILE if self.qualifiers & VOLATILE else 0
        out.store(value, self.pointer, self.alignment, flags)

    def copy(self, out: Emitter, source: Operand) -> None:
        """Store an operand of this very type."""
        if isinstance(source, Memory) and is_large(self.type):
            self.copy_bytes(out, source.pointer)
        else:
            self.write(out, source.read(out).value)

    def copy_bytes(self, out: Emitter, source: Value) -> None:
        size = const(out.layout.index_type, out.layout.size(self.type.ir))
        out.append(ops.MEMCPY, VOID.ir, (self.pointer, source, size))

    def address(self, out: Emitter, pointee: CType) -> RValue:
        qualifiers = self.qualifiers & (CONST | VOLATILE)
        if self.alignment < alignment_of(pointee, out.layout):
            qualifiers |= UNALIGNED
        return RValue(Pointer(pointee, self.space, qualifiers), self.pointer)

    def part(self, type: CType, pointer: Value, offset: int, qualifiers: int = 0) -> Memory:
        """The member or element at a multiple of `offset` bytes into this object."""
        alignment = min(self.alignment, offset & -offset) if offset else self.alignment
        return Memory(type, self.qualifiers | qualifiers, pointer, self.space, alignment)


class String(Memory):
    """A string literal; `known` has its characters."""

    __slots__ = ()


class Component(Memory):
    """One element of a vector in memory, whose address may not be taken."""

    __slots__ = ()


class Lanes(Place):
    """Some elements of a vector. The fourth of three, which `.hi` and `.odd` name, is -1."""

    __slots__ = ("base", "indices")

    def __init__(self, type: CType, base: Place, indices: tuple[int, ...]) -> None:
        self.type = type
        self.qualifiers = base.qualifiers
        self.known = None
        self.base = base
        self.indices = indices

    def read(self, out: Emitter) -> RValue:
        return RValue(self.type, select_lanes(out, self.base.read(out).value, self.indices))

    def write(self, out: Emitter, value: Value) -> None:
        base, indices = self.base, self.indices
        if len(set(indices)) < len(indices):
            out.fail("vector is not assignable: it names a component twice")
        if len(indices) == 1:
            if indices[0] >= 0:
                base.write(out, out.insert(base.read(out).value, value, indices[0]))
        elif isinstance(base, Memory):
            # One store each, since another work-item may own the elements in between.
            for source, lane in enumerate(indices):
                if lane >= 0:
                    component(out, base, const(I32, lane)).write(out, out.extract(value, source))
        else:
            assert isinstance(base.type, Vector)
            count = base.type.count
            sources = [indices.index(i) if i in indices else -1 for i in range(count)]
            mask = [i if source < 0 else count + i for i, source in enumerate(sources)]
            widened = out.shuffle(value, None, sources)
            base.write(out, out.shuffle(base.read(out).value, widened, mask))


class Lane(Place):
    """The element of a vector that a subscript names."""

    __slots__ = ("base", "index")

    def __init__(self, type: CType, base: Place, index: Value) -> None:
        self.type = type
        self.qualifiers = base.qualifiers
        self.known = None
        self.base = base
        self.index = index

    def read(self, out: Emitter) -> RValue:
        return RValue(self.type, out.extract(self.base.read(out).value, self.index))

    def write(self, out: Emitter, value: Value) -> None:
        self.base.write(out, out.insert(self.base.read(out).value, value, self.index))


def select_lanes(out: Emitter, source: Value, indices: tuple[int, ...]) -> Value:
    if len(indices) > 1:
        return out.shuffle(source, None, indices)
    return out.extract(source, indices[0]) if indices[0] >= 0 else undef(source.type.scalar)


def component(out: Emitter, vector: Memory, index: Value) -> Component:
    assert isinstance(vector.type, Vector)
    element = vector.type.element
    pointer = out.part(vector.type.ir, vector.pointer, index)
    alignment = min(vector.alignment, element.bits // 8)
    return Component(element, vector.qualifiers, pointer, vector.space, alignment)


def temporary(out: Emitter, type: CType, name: str = "", alignment: int = 0) -> Memory:
    alignment = alignment or alignment_of(type, out.layout)
    return Memory(type, 0, out.slot(in_memory(type), alignment, name), PRIVATE, alignment)


def settled(out: Emitter, operand: Operand) -> Operand:
    """The operand's value, except that a large record stays where it is."""
    return operand if is_large(operand.type) else operand.read(out)


def discard(out: Emitter, operand: Operand) -> None:
    """Evaluate for effects alone, which only a volatile object still has."""
    if isinstance(operand, Memory) and operand.qualifiers & VOLATILE:
        operand.read(out)
