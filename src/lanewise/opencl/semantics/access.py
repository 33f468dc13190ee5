"""From objects to their parts and addresses: `*`, `&`, subscripts, members and swizzles."""

from __future__ import annotations

from collections.abc import Iterable

from lanewise.ir.constants import const, int_value
from lanewise.ir.core import Value
from lanewise.ir.types import I32
from lanewise.opencl.semantics.emitter import Emitter
from lanewise.opencl.semantics.operands import (
    Component,
    Lane,
    Lanes,
    Literal,
    Memory,
    Operand,
    Place,
    RValue,
    component,
    select_lanes,
    temporary,
)
from lanewise.opencl.semantics.operators import advance, as_index
from lanewise.opencl.semantics.typerules import alignment_of, is_integer
from lanewise.targets.ctype import (
    CONST,
    UNALIGNED,
    VECTOR_WIDTHS,
    Array,
    Pointer,
    Record,
    Vector,
)


def suggestion(name: str, candidates: Iterable[str]) -> str:
    """The end of a message that offers the closest candidate, if one is close."""
    from difflib import get_close_matches

    close = get_close_matches(name[:100], candidates, 1, 0.72)
    return f"; did you mean '{close[0]}'?" if close else ""


def _pointee(out: Emitter, type: Pointer, pointer: Value) -> Memory:
    alignment = 1 if type.qualifiers & UNALIGNED else alignment_of(type.pointee, out.layout)
    return Memory(type.pointee, type.qualifiers, pointer, type.space, alignment)


def dereference(out: Emitter, operand: Operand) -> Memory:
    read = operand.read(out)
    if not isinstance(read.type, Pointer):
        out.fail(f"indirection requires pointer operand ('{read.type}' invalid)")
    return _pointee(out, read.type, read.value)


def arrow(out: Emitter, operand: Operand) -> Memory:
    if not isinstance(operand.type, Pointer | Array):
        hint = "; did you mean to use '.'?" if isinstance(operand.type, Record | Vector) else ""
        out.fail(f"member reference type '{operand.type}' is not a pointer{hint}")
    place = dereference(out, operand)
    if isinstance(place.type, Vector):
        place.qualifiers &= ~CONST  # clang lets `p->x` be written, so programs do it
    return place


def address_of(out: Emitter, operand: Operand) -> RValue:
    if isinstance(operand, Component | Lanes | Lane):
        out.fail("cannot take the address of a vector's element")
    if not isinstance(operand, Memory):
        out.fail(f"cannot take the address of an rvalue of type '{operand.type}'")
    return operand.address(out, operand.type)


def subscript(out: Emitter, base: Operand, index: RValue) -> Operand:
    """`base` is already read, unless it is an array or a vector."""
    if isinstance(index.type, Pointer) and is_integer(base.type):
        base, index = index, base.read(out)
    type = base.type
    if not isinstance(type, Pointer | Array | Vector):
        out.fail("subscripted value is not an array, pointer, or vector")
    if not is_integer(index.type):
        out.fail("array subscript is not an integer")
    offset = as_index(out, index)
    if isinstance(type, Pointer):
        return _pointee(out, type, advance(out, base.read(out), offset))
    if isinstance(type, Array):
        assert isinstance(base, Memory)
        if isinstance(index, Literal) and (type.count or 0) > 1:
            _check_index(out, type, offset)
        return element(out, base, offset)
    if isinstance(base, Memory) and base.known is None:
        return component(out, base, offset)
    lane = out.resize(offset, I32, True)
    if isinstance(base, Place):
        return Lane(type.element, base, lane)
    return RValue(type.element, out.extract(base.read(out).value, lane))


def element(out: Emitter, array: Memory, index: Value) -> Memory:
    type = array.type
    assert isinstance(type, Array)
    pointer = out.part(type.ir, array.pointer, index)
    return array.part(type.element, pointer, out.layout.size(type.element.ir))


def _check_index(out: Emitter, array: Array, index: Value) -> None:
    known = int_value(index) or 0
    if known > (array.count or 0):  # the address one past the end is fine
        out.warn(f"array index {known} is past the end of '{array}'", "array-bounds")


def member(out: Emitter, base: Operand, name: str) -> Operand:
    type = base.type
    if isinstance(type, Vector):
        return _swizzle(out, base, type, name)
    if not isinstance(type, Record):
        hint = "; did you mean to use '->'?" if isinstance(type, Pointer) else ""
        out.fail(f"member reference base type '{type}' is not a structure, union or vector{hint}")
    path = member_path(out, type, name)
    if not isinstance(base, Memory):
        value, base = base.read(out).value, temporary(out, type)
        base.write(out, value)
        base.qualifiers = CONST
    for index in path:
        base = field(out, base, index)
    return base


def member_path(out: Emitter, record: Record, name: str) -> tuple[int, ...]:
    path = record.members.get(name)
    if path is None:
        if not record.is_complete:
            out.fail(f"incomplete definition of type '{record}'")
        out.fail(f"no member named '{name}' in '{record}'{suggestion(name, record.members)}")
    return path


def field(out: Emitter, base: Memory, index: int) -> Memory:
    record, pointer = base.type, base.pointer
    assert isinstance(record, Record)
    _, type, offset, slot, qualifiers = record.fields[index]
    if not record.is_union:
        pointer = out.part(record.ir, pointer, const(I32, slot))
    return base.part(type, pointer, offset, qualifiers)


def _lane_numbers(name: str, count: int) -> list[int] | None:
    """The elements that a swizzle names; None if it is not one."""
    even = count + count % 2
    match name:
        case "lo" | "hi":
            start = even // 2 * (name == "hi")
            return [i if i < count else -1 for i in range(start, start + even // 2)]
        case "even" | "odd":
            return [i if i < count else -1 for i in range(name == "odd", even, 2)]
    if name[0] in "sS" and len(name) > 1:
        name, alphabet = name[1:].lower(), "0123456789abcdef"
    else:
        alphabet = "xyzw" if name[0] in "xyzw" else "rgba"
    lanes = [alphabet.find(letter) for letter in name]
    return None if -1 in lanes else lanes


def _swizzle(out: Emitter, base: Operand, vector: Vector, name: str) -> Operand:
    lanes = _lane_numbers(name, vector.count)
    if lanes is None:
        out.fail(f"illegal vector component name '{name}'")
    if max(lanes) >= vector.count:
        out.fail(f"vector component access exceeds type '{vector}'")
    if len(lanes) > 1 and len(lanes) not in VECTOR_WIDTHS:
        out.fail(f"vector component access has invalid length {len(lanes)}")
    type = Vector(vector.element, len(lanes)) if len(lanes) > 1 else vector.element
    if isinstance(base, Lanes):
        lanes, base = [base.indices[i] if i >= 0 else -1 for i in lanes], base.base
    if not isinstance(base, Place):
        return RValue(type, select_lanes(out, base.read(out).value, tuple(lanes)))
    if isinstance(base, Memory) and base.known is None and len(lanes) == 1 and lanes[0] >= 0:
        return component(out, base, const(I32, lanes[0]))
    return Lanes(type, base, tuple(lanes))
