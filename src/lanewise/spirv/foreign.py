"""Writes the calls that stand for something only SPIR-V has, as they come from LLVM IR.

These are `__spirv_` functions, clang's functions for pipes and device-side enqueue, and the
built-ins of OpenCL extensions that no other target has.
"""

from __future__ import annotations

import re
from functools import partial

from lanewise.ir import ops
from lanewise.ir.constants import Const, const, int_value
from lanewise.ir.core import Op
from lanewise.ir.evaluate import to_bits
from lanewise.ir.module import Function
from lanewise.ir.types import (
    I1,
    I32,
    ArrayType,
    IntType,
    PointerType,
    StructType,
    VectorType,
    vector,
)
from lanewise.spirv import arithmetic, builtins, enqueue
from lanewise.spirv.body import Body, Writer
from lanewise.spirv.constants import literal_words
from lanewise.spirv.grammar import BUILT_IN, SCOPE
from lanewise.spirv.named import literal, write_call
from lanewise.spirv.sections import Inexpressible
from lanewise.spirv.signatures import width
from lanewise.targets import ctype
from lanewise.targets.builtins import Builtin
from lanewise.targets.mangling import ManglingError, demangle
from lanewise.targets.signatures import Row
from lanewise.targets.spaces import SPIR

_EXTENSIONS = "sub_group_", "get_sub_group_", "get_image_", "read_image", "write_image"
_PIPES = {
    "read_pipe_2": "ReadPipe",
    "write_pipe_2": "WritePipe",
    "read_pipe_4": "ReservedReadPipe",
    "write_pipe_4": "ReservedWritePipe",
    "reserve_read_pipe": "ReserveReadPipePackets",
    "reserve_write_pipe": "ReserveWritePipePackets",
    "commit_read_pipe": "CommitReadPipe",
    "commit_write_pipe": "CommitWritePipe",
    **{f"get_pipe_num_packets_{access}": "GetNumPipePackets" for access in ("ro", "wo")},
    **{f"get_pipe_max_packets_{access}": "GetMaxPipePackets" for access in ("ro", "wo")},
}
_OVERLOADED = {
    "is_valid_reserve_id": "IsValidReserveId",
    "get_default_queue": "GetDefaultQueue",
    "create_user_event": "CreateUserEvent",
    "retain_event": "RetainEvent",
    "release_event": "ReleaseEvent",
    "is_valid_event": "IsValidEvent",
    "set_user_event_status": "SetUserEventStatus",
    "capture_event_profiling_info": "CaptureEventProfilingInfo",
    "enqueue_marker": "EnqueueMarker",
}


def writer_for(callee: Function) -> Writer | None:
    """How to write a call of this declaration; None if it is an ordinary import."""
    name = callee.symbol
    if mangled := re.match(r"_Z(\d{1,9})(.*)", name):
        name = mangled[2][: int(mangled[1])]
    if name.startswith("__spirv_"):
        return _spirv_writer(name.removeprefix("__spirv_"))
    if (pipe := re.fullmatch(r"__(?:(work|sub)_group_)?(\w+)", name)) and pipe[2] in _PIPES:
        if not pipe[1]:
            return partial(write_call, _PIPES[pipe[2]], ())
        scope = const(I32, SCOPE[f"{pipe[1].title()}group"])
        return partial(write_call, f"Group{_PIPES[pipe[2]]}", [scope])
    if not mangled and not name.startswith("__"):
        return None
    if name in _OVERLOADED:
        return partial(write_call, _OVERLOADED[name], ())
    if name.startswith(_EXTENSIONS):
        return _extension_writer(name, callee)
    return enqueue.WRITERS.get(name)


def _extension_writer(name: str, callee: Function) -> Writer | None:
    writer = builtins.writer_for(name)
    if writer is None:
        return None
    try:
        params = demangle(callee.symbol, SPIR).params
    except ManglingError:
        return None
    if tuple(param.ir for param in params) != callee.signature.params:
        raise Inexpressible("its operands do not have the types that its name gives them")
    return partial(_as_kind, writer, Builtin(name, params, ctype.VOID, Row(name, "")), {})


def _spirv_writer(name: str) -> Writer:
    if name.startswith("ocl_"):
        return _extended
    if name.startswith("BuiltIn"):
        return partial(_built_in, name.removeprefix("BuiltIn"))
    name = name.partition("_")[0]  # the rest only repeats the type of the result
    if name in ("PtrEqual", "PtrNotEqual"):
        return partial(_compare_pointers, "eq" if name == "PtrEqual" else "ne")
    special = {
        "Select": _select,
        "SpecConstant": _specialization,
        "SpecConstantComposite": _composite,
    }
    return special.get(name) or partial(
        write_call, name.replace("LessOrGreater", "FOrdNotEqual"), ()
    )


def _as_kind(writer: Writer, kind: ops.OpKind, attrs: dict[str, str], body: Body, op: Op) -> int:
    return writer(body, Op(kind, op.type, op.operands, attrs))


def _require(fits: bool) -> None:
    if not fits:
        raise Inexpressible("the instruction does not take and give these types")


def _extended(body: Body, op: Op) -> int:
    """Each instruction of OpenCL.std is a built-in of OpenCL C too, and has been read as that."""
    raise Inexpressible("OpenCL.std has no such instruction for these types")


def _built_in(name: str, body: Body, op: Op) -> int:
    """All but the masks have been read as calls of OpenCL C's own functions."""
    if name not in BUILT_IN or not name.endswith("Mask") or op.type is not vector(I32, 4):
        raise Inexpressible(f"a kernel has no built-in variable {name} of type {op.type}")
    return builtins.load_variable(body, name, op.type)


def _compare_pointers(predicate: str, body: Body, op: Op) -> int:
    """The instructions for this need version 1.4, and a comparison of addresses does not."""
    types = [value.type for value in op.operands]
    _require(op.type is I1 and len(types) == 2 and all(isinstance(t, PointerType) for t in types))
    return _as_kind(arithmetic.WRITERS[ops.ICMP], ops.ICMP, {"predicate": predicate}, body, op)


def _select(body: Body, op: Op) -> int:
    _require([value.type for value in op.operands[1:]] == [op.type] * 2)
    condition = op.operands[0]
    _require(
        isinstance(condition.type.scalar, IntType) and width(condition.type) in (1, width(op.type))
    )
    if condition.type.scalar is not I1:  # C++ has no vectors of bool
        truth = Op(
            ops.ICMP,
            condition.type.with_scalar(I1),
            [condition, const(condition.type, 0)],
            {"predicate": "ne"},
        )
        body.ids[truth] = arithmetic.WRITERS[ops.ICMP](body, truth)
        condition = truth
    selection = Op(ops.SELECT, op.type, [condition, *op.operands[1:]])
    id = arithmetic.WRITERS[ops.SELECT](body, selection)
    body.pointees[op] = body.pointee(selection)
    return id


def _specialization(body: Body, op: Op) -> int:
    _require(len(op.operands) == 2 and op.type in (I1, op.operands[1].type))
    number, default = op.operands
    bits = to_bits(default) if isinstance(default, Const) else None
    if bits is None or op.type is not op.type.scalar:
        raise Inexpressible("a specialization constant's default is a constant number")
    known = body.constants.by_spec_id
    if (key := (literal(number), default)) not in known:
        sections, type = body.sections, body.types[op.type]
        id = known[key] = sections.new_id()
        if op.type is I1:
            sections.add(sections.globals, f"SpecConstant{bool(bits)}", type, id)
        else:
            sections.add(sections.globals, "SpecConstant", type, id, *literal_words(op.type, bits))
        sections.decorate(id, "SpecId", key[0])
        body.constants.specialized.add(id)
        if op.type is not I1 and (int_value(default) or 0) > 0:
            body.constants.lengths.add(id)
    return known[key]


def _composite(body: Body, op: Op) -> int:
    type, given = op.type, tuple(value.type for value in op.operands)
    if isinstance(type, ArrayType | VectorType):
        _require(len(given) == type.count and set(given) == {type.element})
    else:
        _require(isinstance(type, StructType) and given == type.fields)
    elements = [body.operand(value) for value in op.operands]
    for value, id in zip(op.operands, elements, strict=True):
        if id not in body.constants.specialized and value.kind is not ops.CONST:
            return body.pack(op.type, elements)
    return body.constants.composite(body.types[op.type], elements)
