"""Writes OpenCL C's built-in functions. Most are instructions of OpenCL.std with the same name."""

from __future__ import annotations

from lanewise.ir.constants import int_value
from lanewise.ir.core import Op
from lanewise.ir.types import CONSTANT, F16, I1, I16, I32, Type, VectorType, space_of, vector
from lanewise.spirv.body import Body, Writer
from lanewise.spirv.grammar import OPENCL_STD, ROUNDING
from lanewise.spirv.pointees import source_pointee
from lanewise.spirv.sections import Inexpressible
from lanewise.spirv.types import STORAGE_CLASSES
from lanewise.targets import ctype
from lanewise.targets.builtins import Builtin
from lanewise.targets.ctype import element_of

# Each has a built-in variable of three sizes, and a value for any further dimension.
_PER_DIMENSION = {
    "get_global_id": ("GlobalInvocationId", 0),
    "get_local_id": ("LocalInvocationId", 0),
    "get_group_id": ("WorkgroupId", 0),
    "get_global_offset": ("GlobalOffset", 0),
    "get_global_size": ("GlobalSize", 1),
    "get_local_size": ("WorkgroupSize", 1),
    "get_enqueued_local_size": ("EnqueuedWorkgroupSize", 1),
    "get_num_groups": ("NumWorkgroups", 1),
}
_VARIABLES = {
    "get_work_dim": "WorkDim",
    "get_global_linear_id": "GlobalLinearId",
    "get_local_linear_id": "LocalInvocationIndex",
    "get_sub_group_size": "SubgroupSize",
    "get_max_sub_group_size": "SubgroupMaxSize",
    "get_num_sub_groups": "NumSubgroups",
    "get_enqueued_num_sub_groups": "NumEnqueuedSubgroups",
    "get_sub_group_id": "SubgroupId",
    "get_sub_group_local_id": "SubgroupLocalInvocationId",
    **{f"get_sub_group_{r.lower()}_mask": f"Subgroup{r}Mask" for r in "Eq Ge Gt Le Lt".split()},
}
_RELATIONS = {
    "isequal": "FOrdEqual",
    "isnotequal": "FUnordNotEqual",
    "isgreater": "FOrdGreaterThan",
    "isgreaterequal": "FOrdGreaterThanEqual",
    "isless": "FOrdLessThan",
    "islessequal": "FOrdLessThanEqual",
    "islessgreater": "FOrdNotEqual",
    "isordered": "Ordered",
    "isunordered": "Unordered",
    "isfinite": "IsFinite",
    "isinf": "IsInf",
    "isnan": "IsNan",
    "isnormal": "IsNormal",
    "signbit": "SignBitSet",
}
_FOR_FLOATS = {"clamp": "fclamp", "max": "fmax_common", "min": "fmin_common"}


def writer_for(function: str) -> Writer | None:
    """How to write the built-in of this name, if SPIR-V has it."""
    if function in _WRITERS:
        return _WRITERS[function]
    if function.startswith("convert_"):
        return _convert
    if function.startswith(("vload", "vstore")):
        return _load_or_store
    if function in OPENCL_STD or f"s_{function}" in OPENCL_STD:
        return _extended
    if "image" in function or "sampler" in function:
        from lanewise.spirv import images

        return images.writer_for(function)
    from lanewise.spirv import groups

    return groups.writer_for(function)


def builtin_of(op: Op) -> Builtin:
    assert isinstance(op.kind, Builtin)
    return op.kind


def arguments(body: Body, op: Op) -> list[int]:
    """The operands, with the pointer types of the built-in's parameters."""
    return [
        body.pointer(value, source_pointee(param))
        if isinstance(param, ctype.Pointer)
        else body.ids[value]
        for value, param in zip(op.operands, builtin_of(op).params, strict=False)
    ]


def _extended(body: Body, op: Op) -> int:
    builtin = builtin_of(op)
    name = builtin.function
    if name not in OPENCL_STD:
        element = element_of(builtin.params[0])
        name = _FOR_FLOATS[name] if element.is_float else f"{'us'[element.signed]}_{name}"
    operands = arguments(body, op)
    if isinstance(op.type, VectorType):
        for index, param in enumerate(builtin.params):
            if isinstance(param, ctype.Scalar):
                operands[index] = body.splat(op.operands[index], op.type)
    return body.extended(name, op.type, *operands)


def _shuffle(body: Body, op: Op) -> int:
    """Drivers have no shuffle of halves, so those go through as integers."""
    if op.type.scalar is not F16:
        return _extended(body, op)
    *sources, mask = op.operands
    ids = [body.value("Bitcast", v.type.with_scalar(I16), body.ids[v]) for v in sources]
    shuffled = body.extended(builtin_of(op).function, mask.type, *ids, body.ids[mask])
    return body.value("Bitcast", op.type, shuffled)


def _printf(body: Body, op: Op) -> int:
    if space_of(op.operands[0].type) != CONSTANT:
        raise Inexpressible("the format must be in constant memory")
    return body.extended("printf", op.type, *map(body.operand, op.operands))


def _load_or_store(body: Body, op: Op) -> int:
    """`vstorea_half4_rtz`, for one, is `vstorea_halfn_r` with a rounding mode."""
    stem, _, rounding = builtin_of(op).function.partition("_rt")
    name, operands, literals = stem.rstrip("0123456789"), arguments(body, op), []
    if stem == "vstorea_half3":  # drivers write a fourth half, which the unaligned form does not
        offset, pointer = op.operands[1:]
        distance = body.value("IMul", offset.type, operands[1], body.number(4, offset.type))
        type = body.types.pointer(space_of(pointer.type), F16)
        place = body.typed("PtrAccessChain", type, (operands[2], distance))
        name, operands[1:] = "vstore_half", (body.number(0, offset.type), place)
    if name != stem:
        if name.startswith("vload"):
            literals.append(int(stem.removeprefix(name)))
        name += "n"
    if rounding:
        literals.append(ROUNDING[f"RT{rounding.upper()}"])
        name += "_r"
    return body.extended(name, op.type, *operands, *literals)


def _convert(body: Body, op: Op) -> int:
    builtin, id = builtin_of(op), body.ids[op.operands[0]]
    source, goal = element_of(builtin.params[0]), element_of(builtin.result)
    saturates, rounding = "_sat" in builtin.function, builtin.function.partition("_rt")[2]
    if source.is_float == goal.is_float and (not goal.is_float or source.bits <= goal.bits):
        rounding = ""  # these are exact, or else out of range
    if source.is_float:
        name = "FConvert" if goal.is_float else f"ConvertFTo{'US'[goal.signed]}"
    elif goal.is_float:
        name = f"Convert{'US'[source.signed]}ToF"
    elif saturates and source.signed != goal.signed:
        return body.value("SatConvertSToU" if source.signed else "SatConvertUToS", op.type, id)
    else:
        name = f"{'US'[source.signed]}Convert"
        saturates = saturates and goal.bits < source.bits
    if source.ir is goal.ir:
        return id
    id = body.value(name, op.type, id)
    if saturates:
        body.sections.decorate(id, "SaturatedConversion")
    if rounding:
        body.sections.decorate(id, "FPRoundingMode", ROUNDING[f"RT{rounding.upper()}"])
    return id


def _relation(body: Body, op: Op) -> int:
    name = _RELATIONS[builtin_of(op).function]
    truth = body.value(name, op.type.with_scalar(I1), *arguments(body, op))
    return body.truth_to_number(truth, op.type, -1 if isinstance(op.type, VectorType) else 1)


def _any_or_all(body: Body, op: Op) -> int:
    type, id = op.operands[0].type, body.ids[op.operands[0]]
    truth = body.value("SLessThan", type.with_scalar(I1), id, body.number(0, type))
    if isinstance(type, VectorType):
        truth = body.value(builtin_of(op).function.title(), I1, truth)
    return body.truth_to_number(truth, op.type)


def _dot(body: Body, op: Op) -> int:
    name = "Dot" if isinstance(op.operands[0].type, VectorType) else "FMul"
    return body.value(name, op.type, *arguments(body, op))


def load_variable(body: Body, name: str, type: Type) -> int:
    if name.endswith("Mask"):
        body.sections.require("GroupNonUniformBallot")
    variable = body.constants.built_in(name, type)
    body.callee.built_ins.add(variable)
    return body.value("Load", type, variable)


def _variable(body: Body, op: Op) -> int:
    return load_variable(body, _VARIABLES[builtin_of(op).function], op.type)


def _per_dimension(body: Body, op: Op) -> int:
    name, beyond = _PER_DIMENSION[builtin_of(op).function]
    dimension = int_value(op.operands[0])
    if dimension is not None and not 0 <= dimension < 3:
        return body.number(beyond, op.type)
    sizes = load_variable(body, name, vector(op.type, 3))
    if dimension is not None:
        return body.value("CompositeExtract", op.type, sizes, dimension)
    index = body.ids[op.operands[0]]
    size = body.value("VectorExtractDynamic", op.type, sizes, index)
    exists = body.value("ULessThan", I1, index, body.number(3))
    return body.value("Select", op.type, exists, size, body.number(beyond, op.type))


def _to_space(body: Body, op: Op) -> int:
    pointee, storage = body.pointee(op.operands[0]), STORAGE_CLASSES[space_of(op.type)]
    pointer = body.pointer(op.operands[0], pointee)
    return body.define_pointer(op, pointee, "GenericCastToPtrExplicit", pointer, storage)


def _get_fence(body: Body, op: Op) -> int:
    """The semantics for local and global memory are the fence flags, eight bits further up."""
    semantics = body.value("GenericPtrMemSemantics", I32, *arguments(body, op))
    return body.value("ShiftRightLogical", I32, semantics, body.number(8))


_WRITERS: dict[str, Writer] = {
    **dict.fromkeys(_PER_DIMENSION, _per_dimension),
    **dict.fromkeys(_VARIABLES, _variable),
    **dict.fromkeys(_RELATIONS, _relation),
    **dict.fromkeys(("any", "all"), _any_or_all),
    **dict.fromkeys(("to_global", "to_local", "to_private"), _to_space),
    **dict.fromkeys(("shuffle", "shuffle2"), _shuffle),
    "dot": _dot,
    "get_fence": _get_fence,
    "printf": _printf,
}
