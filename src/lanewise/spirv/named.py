"""Writes a call that names an instruction, such as `__spirv_ImageRead`, as that instruction."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir import ops
from lanewise.ir.constants import const, int_value
from lanewise.ir.core import Argument, Op, Value
from lanewise.ir.types import (
    I1,
    I32,
    VOID,
    FloatType,
    HandleType,
    PointerType,
    StructType,
    Type,
    VectorType,
    space_of,
)
from lanewise.spirv.body import Body
from lanewise.spirv.grammar import GROUP_OPERATION, IMAGE_OPERANDS, INSTRUCTIONS, SCOPE
from lanewise.spirv.groups import require_group_operation
from lanewise.spirv.sections import Inexpressible
from lanewise.spirv.signatures import check_signature, image_dimensions, width
from lanewise.spirv.types import STORAGE_CLASSES
from lanewise.targets import ctype
from lanewise.targets.mangling import ManglingError, demangle
from lanewise.targets.spaces import SPIR

_SAMPLED = "__spirv_SampledImage"
_EXTENDS = IMAGE_OPERANDS["SignExtend"] | IMAGE_OPERANDS["ZeroExtend"]


def literal(value: Value) -> int:
    number = int_value(value)
    if number is None:
        raise Inexpressible("an operand that it encodes as a number is not a constant")
    return number & I32.mask


def write_call(name: str, before: Sequence[Value], body: Body, op: Op) -> int:
    """C++ returns and passes classes through pointers, where the instruction has values."""
    callee = body.symbols.module.function(op.attrs["callee"])
    type, target, values = op.type, None, list(before)
    for value, attrs in zip(op.operands, callee.arg_attrs, strict=False):
        if "llvm.sret" in attrs:
            type, target = _unwrapped(attrs["llvm.sret"]), value
        elif "llvm.byval" in attrs:
            values.append(loaded := Argument(_unwrapped(attrs["llvm.byval"])))
            body.ids[loaded] = body.value("Load", loaded.type, body.pointer(value, loaded.type))
        else:
            values.append(value)
    result = _write(body, op, name, type, values)
    return result if target is None else body.effect("Store", body.pointer(target, type), result)


def _unwrapped(type: Type) -> Type:
    """C++ wraps some numbers, such as halves, in a class."""
    while isinstance(type, StructType) and len(type.fields) == 1:
        type = type.fields[0]
    return type


def _write(body: Body, op: Op, name: str, type: Type, values: Sequence[Value]) -> int:
    gives, *takes = check_signature(name, type, [value.type for value in values])
    kinds = INSTRUCTIONS[name][1].removeprefix("T R").replace("*", "i").split()
    operands = [
        _id(body, op, name, word, value) if kind == "i" else literal(value)
        for kind, word, value in zip(kinds, takes, values, strict=False)
    ]
    if name.startswith(("Group", "ControlBarrier")):
        _check_group(body, name, kinds, values)
    elif name.startswith("Image"):
        _check_image(body, name, kinds, values)
    elif name == "SampledImage":
        _check_sampled(body, op, values[0])
    elif "StorageClass" in kinds and operands[-1] != STORAGE_CLASSES.get(space_of(type)):
        raise Inexpressible("the result does not point to the storage class that is asked for")
    if type is VOID:
        return body.effect(name, *operands)
    if not gives.startswith("truth") or type.scalar is I1:
        return body.value(name, type, *operands)
    truth = body.value(name, type.with_scalar(I1), *operands)
    return body.truth_to_number(truth, type, -1 if isinstance(type, VectorType) else 1)


def _id(body: Body, op: Op, name: str, word: str, value: Value) -> int:
    if word == "vector" and value.type.scalar is not I1:  # C++ has no vectors of bool
        nothing = body.ids[const(value.type, 0)]
        return body.value("INotEqual", value.type.with_scalar(I1), body.ids[value], nothing)
    if word == "sampled" and isinstance(value, Op) and _SAMPLED in value.attrs.get("callee", ""):
        return _write(body, value, "SampledImage", value.type, value.operands)  # in this block
    if isinstance(value.type, PointerType):
        if name == "GroupAsyncCopy":
            return body.pointer(value, _copied_type(op))
        if name in ("GroupWaitEvents", "EnqueueMarker"):
            event = "event_t" if name == "GroupWaitEvents" else "clk_event_t"
            return body.pointer(value, HandleType(event, ""))
    return body.operand(value)


def _copied_type(op: Op) -> Type:
    """Only the mangled name tells the size of the elements that an asynchronous copy counts."""
    try:
        target = demangle(op.attrs["callee"], SPIR).params[1]
    except (ManglingError, IndexError):
        target = ctype.VOID
    if not isinstance(target, ctype.Pointer) or isinstance(target.pointee, ctype.Record):
        raise Inexpressible("the function's name does not say what type it copies")
    return ctype.in_memory(target.pointee)


def _check_group(body: Body, name: str, kinds: list[str], values: Sequence[Value]) -> None:
    if int_value(values[0]) not in (None, SCOPE["Workgroup"], SCOPE["Subgroup"]):
        raise Inexpressible("only a work-group or a sub-group acts together")
    if name == "GroupNonUniformBroadcast" and values[-1].kind is not ops.CONST:
        body.sections.require_version((1, 5))
    if "GroupOperation" in kinds:
        operation, has_clusters = literal(values[1]), len(values) == 4
        clustered = GROUP_OPERATION["ClusteredReduce"]
        if operation > clustered or (operation == clustered) != has_clusters:
            raise Inexpressible(f"group operation {operation} does not go with these operands")
        if has_clusters and literal(values[3]).bit_count() != 1:
            raise Inexpressible("the size of a cluster is a power of two")
        require_group_operation(body, name, operation)


def _check_image(body: Body, name: str, kinds: list[str], values: Sequence[Value]) -> None:
    image = values[0].type
    assert isinstance(image, HandleType)
    is_multisampled = "msaa" in image.name
    if "ImageOperands" not in kinds:
        has_levels = not is_multisampled and "buffer" not in image.name
        allowed = {"Size": True, "SizeLod": has_levels, "Levels": has_levels}
        allowed["Samples"] = is_multisampled
        if not allowed.get(name.removeprefix("ImageQuery"), True):
            raise Inexpressible(f"Op{name} does not apply to {image}")
        return
    start = kinds.index("ImageOperands")
    mask = literal(values[start]) if len(values) > start else 0
    extras = [value.type for value in values[start + 1 :]]
    if name == "ImageSampleExplicitLod":
        wanted = "Lod" if len(extras) == 1 else "Grad"
        size = 1 if wanted == "Lod" else image_dimensions(image) - ("array" in image.name)
        fits = all(isinstance(type.scalar, FloatType) and width(type) == size for type in extras)
    else:
        wanted, fits = "Sample" if extras else "", bool(extras) == is_multisampled
    if not fits or mask & ~_EXTENDS != IMAGE_OPERANDS.get(wanted, 0):
        raise Inexpressible(f"the image operands {mask:#x} do not go with these operands")
    if mask & _EXTENDS:
        body.sections.require_version((1, 4))


def _check_sampled(body: Body, op: Op, image: Value) -> None:
    assert isinstance(image.type, HandleType)
    if op.type is not HandleType(f"sampled_{image.type.name}", image.type.access):
        raise Inexpressible(f"a {image.type} does not give a {op.type}")
    if any("__spirv_Image" not in user.attrs.get("callee", "") for user in body.users.get(op, ())):
        raise Inexpressible("a sampled image can only be sampled")
