"""Calls of `__spirv_` functions that OpenCL C can also express, so that they run on any target.

The rest stay calls, which only the SPIR-V writer knows.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import const, int_value
from lanewise.ir.core import NO_ATTRS, Op, Value
from lanewise.ir.layout import Layout
from lanewise.ir.types import (
    GENERIC,
    GLOBAL,
    I1,
    I32,
    LOCAL,
    PRIVATE,
    VOID,
    FloatType,
    IntType,
    PointerType,
    Type,
    VectorType,
    bits_of,
    struct,
)
from lanewise.llvm.reader.builtins import Translate, call_builtin, find_overload
from lanewise.llvm.reader.expansions import is_in_classes
from lanewise.llvm.reader.intrinsics import conversion_name
from lanewise.llvm.reader.syntax import Unsupported
from lanewise.llvm.reader.work_items import SPIRV_QUERIES, query
from lanewise.passes.lower_atomics import SCOPES as OPENCL_SCOPES
from lanewise.targets.builtins import overloads
from lanewise.targets.ctype import Pointer, Scalar, Vector, in_memory
from lanewise.targets.mangling import ManglingError, demangle
from lanewise.targets.spaces import SPIR

_RENAMED = {"fclamp": "clamp", "fmax_common": "max", "fmin_common": "min"}
_ROUNDINGS = "_rte", "_rtz", "_rtp", "_rtn"
_CONVERSIONS = {  # whether the operand is signed, and the result
    "ConvertFToU": (True, False),
    "ConvertFToS": (True, True),
    "ConvertSToF": (True, True),
    "ConvertUToF": (False, True),
    "UConvert": (False, False),
    "SConvert": (True, True),
    "FConvert": (True, True),
    "SatConvertSToU": (True, False),
    "SatConvertUToS": (False, True),
}
_CASTS = {
    ops.FPTOUI: "ConvertFToU",
    ops.FPTOSI: "ConvertFToS",
    ops.SITOFP: "ConvertSToF",
    ops.UITOFP: "ConvertUToF",
    ops.TRUNC: "UConvert",
    ops.FPTRUNC: "FConvert",
    ops.FPEXT: "FConvert",
}
_SATURATED, _FP_ROUNDING_MODE = 28, 39  # decorations
_RELATIONS = {
    "Equal": "eq",
    "NotEqual": "ne",
    "LessThan": "lt",
    "LessThanEqual": "le",
    "GreaterThan": "gt",
    "GreaterThanEqual": "ge",
}
_COMPARISONS = {
    "Ordered": "ord",
    "Unordered": "uno",
    "LessOrGreater": "one",
    **{f"FOrd{name}": f"o{word}" for name, word in _RELATIONS.items()},
    **{f"FUnord{name}": f"u{word}" for name, word in _RELATIONS.items()},
}
_CLASSES = {"IsNan": 0x003, "IsInf": 0x204, "IsFinite": 0x1F8, "IsNormal": 0x108}
_UPDATES = {
    "Exchange": "xchg",
    "IAdd": "add",
    "IIncrement": "add",
    "ISub": "sub",
    "IDecrement": "sub",
    "SMin": "min",
    "SMax": "max",
    "UMin": "umin",
    "UMax": "umax",
    "And": "_and",
    "Or": "_or",
    "Xor": "_xor",
}
_SCOPES = {0: "system", 1: "device", 2: "work_group", 3: "sub_group", 4: "work_item"}
_ORDERINGS = {0: "monotonic", 2: "acquire", 4: "release", 8: "acq_rel", 16: "seq_cst"}
_ORDERING_BITS = 0x1E
_FENCE_FLAGS_SHIFT = 8
_IMAGE_MEMORY = 0x800


def find_spirv_call(function: str, pointer_bits: int) -> Translate | None:
    """`function` is the name after `__spirv_`, which may end in a result type and modifiers."""
    name = re.sub(r"_R[a-z]+\d*", "", function)
    if name.startswith("ocl_"):
        return partial(_extended, name.removeprefix("ocl_"), pointer_bits)
    if name.startswith("BuiltIn") and name[7:] in SPIRV_QUERIES:
        return partial(_position, SPIRV_QUERIES[name[7:]], pointer_bits)
    if name.partition("_")[0] in _CONVERSIONS:
        return partial(_conversion, name)
    if name in (*_COMPARISONS, *_CLASSES, "SignBitSet"):
        return partial(_relation, name)
    if name.startswith("Atomic"):
        return partial(_atomic, name.removeprefix("Atomic"))
    if name.startswith("GenericCastToPtr"):
        return partial(_from_generic, name.startswith("GenericCastToPtrExplicit"))
    if name in ("Dot", "BitCount"):
        return partial(_extended, "dot" if name == "Dot" else "popcount", pointer_bits)
    return {"ControlBarrier": _barrier, "MemoryBarrier": _fence}.get(name)


def _try_builtin(
    b: Builder, call: Op, name: str, operands: Sequence[Value], signed: bool, pointer_bits: int = 64
) -> Value | None:
    types = tuple(value.type for value in operands)
    overload = find_overload(name, call.type, types, signed, pointer_bits)
    return b.append(overload, call.type, operands, NO_ATTRS, call.flags) if overload else None


def _extended(name: str, pointer_bits: int, b: Builder, call: Op) -> Value | None:
    operands = list(call.operands)
    if name == "printf" and operands:
        (printf,) = overloads(name)
        fits = operands[0].type is printf.params[0].ir and call.type is I32
        return b.append(printf, I32, operands) if fits else None
    access = re.fullmatch(r"(vload|vstore)(a?_half)?(n)?(_r)?", name)
    if access and operands:
        direction, half, is_vector, rounded = access.groups("")
        shape = call.type if direction == "vload" else operands[0].type
        name = f"{direction}{half}{shape.count if isinstance(shape, VectorType) else ''}"
        if rounded:
            mode = int_value(operands.pop())
            if mode is None or mode not in range(len(_ROUNDINGS)):
                return None
            name += _ROUNDINGS[mode]
        elif is_vector and direction == "vload":
            operands.pop()
    function = _RENAMED.get(name) or re.sub("^[su]_", "", name)
    return _try_builtin(b, call, function, operands, not name.startswith("u_"), pointer_bits)


def _position(function: str, pointer_bits: int, b: Builder, call: Op) -> Value | None:
    types = [call.type, *[value.type for value in call.operands]]
    if not all(isinstance(type, IntType) for type in types):
        return None
    return query(b, function, next(iter(call.operands), None), call.type, pointer_bits)


def _conversion(name: str, b: Builder, call: Op) -> Value | None:
    instruction, *modifiers = name.split("_")
    from_signed, to_signed = _CONVERSIONS[instruction]
    function = conversion_name(call, to_signed)
    if "sat" in modifiers or instruction.startswith("Sat"):
        function += "_sat"
    function += "".join(mode for mode in _ROUNDINGS if mode[1:] in modifiers)
    return _try_builtin(b, call, function, call.operands, from_signed)


def _relation(name: str, b: Builder, call: Op) -> Value | None:
    """The result is a bool, or else bytes that stand for them, which the writer deals with."""
    types = [value.type for value in call.operands]
    if not types or types != [types[0]] * (2 if name in _COMPARISONS else 1):
        return None
    if not isinstance(types[0].scalar, FloatType) or call.type is not types[0].with_scalar(I1):
        return None
    x = call.operands[0]
    if name in _COMPARISONS:
        return b.fcmp(_COMPARISONS[name], x, call.operands[1])
    if name in _CLASSES:
        return is_in_classes(b, x, _CLASSES[name])
    bits = b.cast(ops.BITCAST, x, x.type.with_scalar(IntType(bits_of(x.type))))
    return b.icmp("slt", bits, 0)


def _from_generic(is_checked: bool, b: Builder, call: Op) -> Value | None:
    """A second operand only repeats the result's space."""
    pointers, type = call.operands[:1], call.type
    if not (isinstance(type, PointerType) and type.space in (GLOBAL, LOCAL, PRIVATE)):
        return None
    if [pointer.type for pointer in pointers] != [PointerType(GENERIC)]:
        return None
    if is_checked:
        return call_builtin(b, f"to_{type.space}", pointers)
    return b.cast(ops.ADDRSPACECAST, pointers[0], type)


def pointer_difference(symbol: str, layout: Layout, b: Builder, call: Op) -> Value | None:
    """It counts elements, whose type only the mangled name or a variable can tell."""
    types = [type(value.type) for value in (call, *call.operands)]
    if types != [IntType, PointerType, PointerType]:
        return None
    element, first = _mangled_pointee(symbol), call.operands[0]
    if element is None and isinstance(first, Op) and first.kind is ops.ALLOCA:
        element = first.attrs["elem_type"]
    if element is None or not layout.size(element):
        raise Unsupported(f"'{symbol}' does not say what its pointers point to")
    end, start = (b.cast(ops.PTRTOINT, pointer, layout.index_type) for pointer in call.operands)
    count = b.binary(ops.SDIV, b.binary(ops.SUB, end, start), layout.size(element))
    return b.resize(count, call.type, signed=True)


def _mangled_pointee(symbol: str) -> Type | None:
    try:
        params = demangle(symbol, SPIR).params
    except ManglingError:
        return None
    pointee = params[0].pointee if params and isinstance(params[0], Pointer) else None
    return in_memory(pointee) if isinstance(pointee, Scalar | Vector | Pointer) else None


def decorated(b: Builder, value: Value, decorations: dict[int, list[int]]) -> Value:
    """What an instruction gives under its `!spirv.Decorations`, most of which are only hints."""
    modes, saturates = decorations.get(_FP_ROUNDING_MODE, []), _SATURATED in decorations
    if not (modes or saturates):
        return value
    if isinstance(value, Op) and value.kind in _CASTS:
        name = _CASTS[value.kind] + "_sat" * saturates
        name += "".join(_ROUNDINGS[mode] for mode in modes[:1] if mode in range(len(_ROUNDINGS)))
        if converted := _conversion(name, b, value):
            return converted
    raise Unsupported("only a conversion of OpenCL C can be decorated to round or saturate")


def _scope(value: Value) -> str:
    number = int_value(value)
    return "system" if number is None else _SCOPES.get(number, "system")


def _ordering(value: Value, *forbidden: str) -> str:
    """The strongest stands in for an ordering that is not constant, or makes no sense here."""
    number = int_value(value)
    ordering = "seq_cst" if number is None else _ORDERINGS.get(number & _ORDERING_BITS, "seq_cst")
    return "seq_cst" if ordering in forbidden else ordering


def _atomic(name: str, b: Builder, call: Op) -> Value | None:
    if len(call.operands) < 3 or not isinstance(call.operands[0].type, PointerType):
        return None
    pointer, scope, semantics, *rest = call.operands
    if name.startswith("Flag"):
        return _atomic_flag(name == "FlagTestAndSet", b, call)
    type: Type = rest[-1].type if rest else call.type
    if not isinstance(type, IntType | FloatType) or type.bits not in (32, 64):
        return None
    attrs = {"alignment": type.bits // 8, "syncscope": _scope(scope)}
    if name == "Load":
        attrs["ordering"] = _ordering(semantics, "release", "acq_rel")
        return b.append(ops.LOAD, call.type, [pointer], attrs, ops.ATOMIC)
    if name == "Store" and rest and call.type is VOID:
        attrs["ordering"] = _ordering(semantics, "acquire", "acq_rel")
        return b.append(ops.STORE, VOID, [rest[0], pointer], attrs, ops.ATOMIC)
    if name in _UPDATES and call.type is type:
        attrs |= {"ordering": _ordering(semantics), "bin_op": _UPDATES[name]}
        return b.append(ops.ATOMICRMW, type, [pointer, *(rest or [const(type, 1)])], attrs)
    if name.startswith("CompareExchange") and len(rest) == 3 and call.type is type:
        attrs["success_ordering"] = _ordering(semantics)
        attrs["failure_ordering"] = _ordering(rest[0], "release", "acq_rel")
        pair = b.append(ops.CMPXCHG, struct(type, I1), [pointer, rest[2], rest[1]], attrs)
        return b.extract_value(pair, 0)
    return None


def _atomic_flag(sets: bool, b: Builder, call: Op) -> Value | None:
    if len(call.operands) != 3 or call.type is not (I1 if sets else VOID):
        return None
    plain = Op(ops.CALL, I32 if sets else VOID, [*call.operands, const(I32, int(sets))])
    old = _atomic("Exchange" if sets else "Store", b, plain)
    return b.icmp("ne", old, 0) if old and sets else old


def _barrier(b: Builder, call: Op) -> Value | None:
    """Semantics name local and global memory in the two bits that `barrier` has, shifted."""
    if [value.type for value in call.operands] != [I32] * 3 or call.type is not VOID:
        return None
    execution, memory, semantics = call.operands
    function = {"work_group": "work_group_barrier", "sub_group": "sub_group_barrier"}.get(
        _scope(execution)
    )
    number = int_value(semantics)
    if function is None or number is None:
        return None
    flags = const(I32, number >> _FENCE_FLAGS_SHIFT & 3 | bool(number & _IMAGE_MEMORY) << 2)
    scope = next(number for number, name in OPENCL_SCOPES.items() if name == _scope(memory))
    return call_builtin(b, function, [flags, const(I32, scope)])


def _fence(b: Builder, call: Op) -> Value | None:
    if len(call.operands) != 2 or call.type is not VOID:
        return None
    scope, semantics = call.operands
    attrs = {"ordering": _ordering(semantics, "monotonic"), "syncscope": _scope(scope)}
    return b.append(ops.FENCE, VOID, (), attrs)
