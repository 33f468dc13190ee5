"""The unary, binary and assignment operators, on scalars, vectors and pointers."""

from __future__ import annotations

from typing import NoReturn

from lanewise.ir import ops
from lanewise.ir.constants import const, int_value, zero
from lanewise.ir.core import NO_ATTRS, Value
from lanewise.ir.types import CONSTANT, I1, I8
from lanewise.opencl.semantics.conversions import (
    ASSIGNING,
    cast,
    condition,
    convert,
    convert_numbers,
    is_null,
    nonzero,
    splat,
)
from lanewise.opencl.semantics.emitter import Emitter
from lanewise.opencl.semantics.operands import (
    Lane,
    Lanes,
    Literal,
    Memory,
    Operand,
    Place,
    Product,
    RValue,
    Truth,
    number,
)
from lanewise.opencl.semantics.typerules import (
    common_scalar,
    compatible,
    element_of,
    encloses,
    is_complete,
    is_integer,
    is_large,
    mask_type,
    promoted,
    rank,
    size_of,
)
from lanewise.targets.ctype import (
    CONST,
    DOUBLE,
    EVENT,
    FLOAT,
    INT,
    LONG,
    UINT,
    ULONG,
    VOID,
    Array,
    Atomic,
    CType,
    Handle,
    Pointer,
    Scalar,
    Vector,
    in_memory,
)

# Each table has an entry for unsigned, signed and floating operands.
_ARITHMETIC = {
    "+": (ops.ADD, ops.ADD, ops.FADD),
    "-": (ops.SUB, ops.SUB, ops.FSUB),
    "*": (ops.MUL, ops.MUL, ops.FMUL),
    "/": (ops.UDIV, ops.SDIV, ops.FDIV),
    "%": (ops.UREM, ops.SREM, None),
    "&": (ops.AND, ops.AND, None),
    "|": (ops.OR, ops.OR, None),
    "^": (ops.XOR, ops.XOR, None),
}
_PREDICATES = {
    operator: tuple({"predicate": predicate} for predicate in predicates.split())
    for operator, predicates in {
        "==": "eq eq oeq",
        "!=": "ne ne une",
        "<": "ult slt olt",
        "<=": "ule sle ole",
        ">": "ugt sgt ogt",
        ">=": "uge sge oge",
    }.items()
}
_OVERFLOWING = frozenset((ops.ADD, ops.SUB, ops.MUL))
_PROMOTED = frozenset((INT, UINT, LONG, ULONG, FLOAT, DOUBLE))


def invalid_operands(out: Emitter, left: CType, right: CType) -> NoReturn:
    out.fail(f"invalid operands to binary expression ('{left}' and '{right}')")


def common_type(out: Emitter, left: CType, right: CType) -> Scalar | Vector:
    """The type that two arithmetic operands are brought to."""
    if isinstance(left, Scalar) and isinstance(right, Scalar):
        return common_scalar(left, right)
    vector, other = (left, right) if isinstance(left, Vector) else (right, left)
    if not isinstance(vector, Vector) or not isinstance(other, Scalar | Vector):
        invalid_operands(out, left, right)
    if isinstance(other, Scalar):
        if rank(other) > rank(vector.element):
            message = "scalar operand type has greater rank than the type of the vector element"
            out.fail(f"{message} ('{left}' and '{right}')")
    elif other is not vector:
        out.fail(f"vector operands have different types ('{left}' and '{right}')")
    return vector


def widen(out: Emitter, operand: RValue, to: Scalar | Vector) -> Value:
    """Bring an operand to its `common_type`."""
    source = operand.type
    if source is to:
        return operand.value
    assert isinstance(source, Scalar)
    if isinstance(to, Vector):
        return splat(out, operand.value, source, to)
    return convert_numbers(out, operand.value, source, to)


def binary(out: Emitter, operator: str, left: Operand, right: Operand) -> Operand:
    """Any binary operator but `&&`, `||` and the comma. Only products may be still unread."""
    has_product = isinstance(left, Product) or isinstance(right, Product)
    if has_product and operator in "+-" and (fused := _fuse(out, operator, left, right)):
        return fused
    left, right = left.read(out), right.read(out)
    type, a, b = left.type, left.value, right.value
    if operator in ("<<", ">>"):
        return _shift(out, operator, left, right)
    if type is not right.type or type not in _PROMOTED:
        if isinstance(type, Pointer) or isinstance(right.type, Pointer):
            return _on_pointers(out, operator, left, right)
        type = common_type(out, type, right.type)
        a, b = widen(out, left, type), widen(out, right, type)
    element = type.element if isinstance(type, Vector) else type
    assert isinstance(element, Scalar)
    column = element.signed + element.is_float
    if operator in _PREDICATES:
        kind, flags = (ops.FCMP, out.float_flags) if element.is_float else (ops.ICMP, 0)
        bits = out.op(kind, a.type.with_scalar(I1), (a, b), _PREDICATES[operator][column], flags)
        return as_mask(out, bits, type) if isinstance(type, Vector) else Truth(bits)
    operation = _ARITHMETIC[operator][column]
    if operation is None:
        invalid_operands(out, left.type, right.type)
    flags = 0
    if element.is_float:
        flags = out.float_flags
        if operator == "*" and out.contracts and not (a.kind is b.kind is ops.CONST):
            return Product(type, a, b)
    elif operation in _OVERFLOWING:
        flags = ops.NSW if element.signed and element is type else 0
    elif isinstance(right, Literal) and operator in "/%" and int_value(b) == 0:
        out.warn("division by zero is undefined", "division-by-zero")
    return RValue(type, out.op(operation, type.ir, (a, b), NO_ATTRS, flags))


def as_mask(out: Emitter, bits: Value, compared: Vector) -> RValue:
    type = mask_type(compared)
    return RValue(type, out.op(ops.SEXT, type.ir, (bits,)))


def _fuse(out: Emitter, operator: str, left: Operand, right: Operand) -> RValue | None:
    """A product plus or minus something as one operation, if the sum has the product's type."""
    if element_of(left.type) is None or element_of(right.type) is None:
        return None
    type = common_type(out, left.type, right.type)
    flags = out.float_flags
    if isinstance(left, Product) and left.type is type:
        (a, b), c = left.factors, widen(out, right.read(out), type)
        if operator == "-":
            c = out.unary(ops.FNEG, c, flags)
    elif isinstance(right, Product) and right.type is type:
        (a, b), c = right.factors, widen(out, left.read(out), type)
        if operator == "-":
            a = out.unary(ops.FNEG, a, flags)
    else:
        return None
    return RValue(type, out.append(ops.FMULADD, type.ir, (a, b, c), NO_ATTRS, flags))


def _shift(out: Emitter, operator: str, left: RValue, right: RValue) -> RValue:
    """The count is taken modulo the width."""
    type, element, counter = left.type, element_of(left.type), element_of(right.type)
    if element is None or counter is None or element.is_float or counter.is_float:
        invalid_operands(out, type, right.type)
    if isinstance(right.type, Vector) and (
        not isinstance(type, Vector) or type.count != right.type.count
    ):
        invalid_operands(out, type, right.type)
    value = left.value
    if isinstance(type, Scalar):
        type = element = promoted(type)
        value = widen(out, left, type)
    count = convert_numbers(out, right.value, counter, element)
    known = int_value(count)
    if known is None or not 0 <= known < element.bits:
        count = out.binary(ops.AND, count, element.bits - 1)
    if isinstance(type, Vector) and isinstance(right.type, Scalar):
        count = out.splat(count, type.count)
    kind = ops.SHL if operator == "<<" else ops.ASHR if element.signed else ops.LSHR
    return RValue(type, out.op(kind, type.ir, (value, count)))


def vector_logic(out: Emitter, operator: str, left: RValue, right: RValue) -> RValue:
    """`&&` or `||` with a vector operand, which evaluates both sides."""
    type = common_type(out, left.type, right.type)
    assert isinstance(type, Vector)
    a, b = (nonzero(out, widen(out, side, type), type.element) for side in (left, right))
    return as_mask(out, out.binary(ops.AND if operator == "&&" else ops.OR, a, b), type)


# Pointers


def as_index(out: Emitter, index: RValue) -> Value:
    assert isinstance(index.type, Scalar)
    return convert_numbers(out, index.value, index.type, out.difference_type)


def advance(out: Emitter, pointer: RValue, count: Value) -> Value:
    """The pointer that many elements on."""
    assert isinstance(pointer.type, Pointer)
    pointee = _stride_type(out, pointer.type)
    element = I8 if pointee is VOID else in_memory(pointee)
    attrs = {"elem_type": element}
    return out.append(ops.GEP, pointer.type.ir, (pointer.value, count), attrs, ops.INBOUNDS)


def _stride_type(out: Emitter, pointer: Pointer) -> CType:
    if pointer.pointee is not VOID and not is_complete(pointer.pointee):
        out.fail(f"arithmetic on a pointer to an incomplete type '{pointer.pointee}'")
    return pointer.pointee


def _on_pointers(out: Emitter, operator: str, left: RValue, right: RValue) -> Operand:
    if operator in _PREDICATES:
        return _compare_pointers(out, operator, left, right)
    if operator == "+" and is_integer(left.type):
        left, right = right, left
    if operator in "+-" and is_integer(right.type):
        count = as_index(out, right)
        if operator == "-":
            count = out.binary(ops.SUB, zero(count.type), count)
        return RValue(left.type, advance(out, left, count))
    if operator != "-" or not isinstance(left.type, Pointer) or not isinstance(right.type, Pointer):
        invalid_operands(out, left.type, right.type)
    if not compatible(left.type.pointee, right.type.pointee):
        out.fail(f"'{left.type}' and '{right.type}' are not pointers to compatible types")
    shared, type = common_pointer(out, left, right), out.difference_type
    a, b = (cast(out, cast(out, side, shared), type).value for side in (left, right))
    distance = out.binary(ops.SUB, a, b)
    size = size_of(_stride_type(out, left.type), out.layout)
    return RValue(type, out.binary(ops.SDIV, distance, size, ops.EXACT) if size > 1 else distance)


def common_pointer(out: Emitter, left: RValue, right: RValue) -> Pointer:
    """The type that can hold both operands, of which at least one is a pointer."""
    if is_null(left) or not isinstance(left.type, Pointer):
        left, right = (right, left) if isinstance(right.type, Pointer) else (left, right)
    first, second = left.type, right.type
    assert isinstance(first, Pointer)
    if is_null(right):
        return first
    if is_integer(second):
        message = f"mixing a pointer and an integer ('{first}' and '{second}')"
        out.warn(message, "pointer-integer-compare")
        return first
    if not isinstance(second, Pointer):
        invalid_operands(out, first, second)
    space = first.space if encloses(first.space, second.space) else second.space
    if not encloses(space, first.space):
        spaces = f"'{first.space}' and '{second.space}'"
        out.fail(f"'{first}' and '{second}' point to non-overlapping address spaces, {spaces}")
    pointee = first.pointee
    if not compatible(pointee, second.pointee):
        if VOID not in (pointee, second.pointee):
            message = f"distinct pointer types ('{first}' and '{second}')"
            out.warn(message, "compare-distinct-pointer-types")
        pointee = VOID
    return Pointer(pointee, space, first.qualifiers | second.qualifiers)


def _compare_pointers(out: Emitter, operator: str, left: RValue, right: RValue) -> Truth:
    type = common_pointer(out, left, right)
    operands = cast(out, left, type).value, cast(out, right, type).value
    return Truth(out.op(ops.ICMP, I1, operands, _PREDICATES[operator][0]))


# Unary operators


def unary(out: Emitter, operator: str, operand: Operand) -> Operand:
    """`+`, `-`, `~` or `!`."""
    if operator == "!" and not isinstance(operand.type, Vector):
        return Truth(out.invert(condition(out, operand)))
    read = operand.read(out)
    type, value, element = read.type, read.value, element_of(read.type)
    if element is None or (operator == "~" and element.is_float):
        out.fail(f"invalid argument type '{type}' to unary expression")
    if isinstance(type, Scalar):
        type = element = promoted(type)
        value = widen(out, read, type)
    if operator == "!":
        assert isinstance(type, Vector)
        return as_mask(out, out.invert(nonzero(out, value, element)), type)
    if operator == "~":
        value = out.invert(value)
    elif operator == "-" and element.is_float:
        value = out.unary(ops.FNEG, value, out.float_flags)
    elif operator == "-":
        flags = ops.NSW if element.signed and element is type else 0
        value = out.binary(ops.SUB, const(type.ir, 0), value, flags)
    return RValue(type, value)


# Assignment


def _assignable(out: Emitter, target: Operand) -> Place:
    type = target.type
    if not isinstance(target, Place) or type is VOID:
        out.fail("expression is not assignable")
    root: Place = target
    while isinstance(root, Lanes | Lane):
        root = root.base
    if isinstance(root, Memory) and root.space == CONSTANT:
        out.fail("cannot assign to an object in the constant address space")
    if target.qualifiers & CONST:
        out.fail(f"cannot assign to a read-only object of type 'const {type}'")
    if isinstance(type, Atomic):
        out.fail(f"a value of type '{type}' can be written only with the atomic functions")
    if isinstance(type, Array | Handle) and type is not EVENT:
        out.fail(f"type '{type}' is not assignable")
    return target


def assign(out: Emitter, target: Operand, source: Operand) -> Operand:
    place = _assignable(out, target)
    if isinstance(place, Memory) and is_large(place.type) and source.type is place.type:
        place.copy(out, source)
        return place
    value = convert(out, source, place.type, ASSIGNING)
    place.write(out, value)
    return RValue(place.type, value)


def update(out: Emitter, operator: str, target: Operand, source: Operand) -> RValue:
    """`target operator= source`."""
    place = _assignable(out, target)
    result = binary(out, operator, place.read(out), source)
    value = convert(out, result, place.type, ASSIGNING)
    place.write(out, value)
    return RValue(place.type, value)


def step(out: Emitter, operator: str, target: Operand) -> tuple[RValue, RValue]:
    """`++` or `--`; gives the values before and after."""
    place = _assignable(out, target)
    type = place.type
    element = INT if isinstance(type, Pointer) else element_of(type)
    if element is None or (element.is_float and isinstance(type, Vector)):
        out.fail(f"cannot {'in' if operator == '++' else 'de'}crement value of type '{type}'")
    before = place.read(out)
    value = convert(out, binary(out, operator[0], before, number(element, 1)), type, ASSIGNING)
    place.write(out, value)
    return before, RValue(type, value)
