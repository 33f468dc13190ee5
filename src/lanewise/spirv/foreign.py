"""Writes the calls that stand for something only SPIR-V has, as they come from LLVM IR.

These are `__spirv_` functions, which name an instruction, clang's functions for pipes, and the
built-ins of OpenCL extensions that no other target has.
"""

from __future__ import annotations

import re
from functools import partial

from lanewise.ir import ops
from lanewise.ir.constants import Const, const, int_value
from lanewise.ir.core import Op, Value
from lanewise.ir.evaluate import to_bits
from lanewise.ir.module import Function
from lanewise.ir.types import I1, I32, VOID, PointerType, StructType, Type, VectorType
from lanewise.spirv import arithmetic, builtins, enqueue
from lanewise.spirv.body import Body, Writer
from lanewise.spirv.constants import literal_words
from lanewise.spirv.grammar import (
    BUILT_IN,
    IMAGE_OPERANDS,
    INSTRUCTIONS,
    OPENCL_STD,
    ROUNDING,
    SCOPE,
)
from lanewise.spirv.groups import require_group_operation
from lanewise.spirv.memory import atomic_pointer
from lanewise.spirv.sections import Inexpressible
from lanewise.targets import ctype
from lanewise.targets.builtins import Builtin
from lanewise.targets.mangling import ManglingError, demangle
from lanewise.targets.signatures import Row
from lanewise.targets.spaces import SPIR

_EXTENSIONS = "sub_group_", "get_sub_group_", "get_image_", "read_image", "write_image"
_OLD_NAMES = {"LessOrGreater": "FOrdNotEqual", "AtomicCompareExchangeWeak": "AtomicCompareExchange"}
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
_GIVES_TRUTH = re.compile("FOrd|FUnord|Ordered|Unordered|Is|SignBitSet|Any$|All$|.*(Equal|Than)$")
# Declarations and control flow, which no call can stand for.
_STRUCTURAL = {*range(69), INSTRUCTIONS["Decorate"][0], *range(245, 258)}


def writer_for(callee: Function) -> Writer | None:
    """How to write a call of this declaration; None if it is an ordinary import."""
    name = callee.symbol
    if mangled := re.match(r"_Z(\d{1,9})(.*)", name):
        name = mangled[2][: int(mangled[1])]
    if name.startswith("__spirv_"):
        return _spirv_writer(name.removeprefix("__spirv_"))
    if name in enqueue.WRITERS and (mangled or name.startswith("__")):
        return enqueue.WRITERS[name]
    if mangled and name == "is_valid_reserve_id":
        return partial(_instruction, "IsValidReserveId", [])
    if pipe := re.fullmatch(r"__(?:(work|sub)_group_)?(\w+)", name):
        return partial(_pipe, _PIPES[pipe[2]], pipe[1]) if pipe[2] in _PIPES else None
    if name.startswith(_EXTENSIONS) and (writer := builtins.writer_for(name)):
        try:
            params = demangle(callee.symbol, SPIR).params
        except ManglingError:
            return None
        if tuple(param.ir for param in params) != callee.signature.params:
            raise Inexpressible("its operands do not have the types that its name gives them")
        return partial(_as_kind, writer, Builtin(name, params, ctype.VOID, Row(name, "")), {})
    return None


def _spirv_writer(name: str) -> Writer:
    if name.startswith("ocl_"):
        return partial(_extended, re.sub("_R.*", "", name.removeprefix("ocl_")))
    if name.startswith("BuiltIn"):
        return partial(_built_in, name.removeprefix("BuiltIn"))
    name, *suffixes = name.split("_")
    if name in ("PtrEqual", "PtrNotEqual"):
        attrs = {"predicate": "eq" if name == "PtrEqual" else "ne"}
        return partial(_as_kind, arithmetic.WRITERS[ops.ICMP], ops.ICMP, attrs)
    special = {
        "Select": _select,
        "SpecConstant": _specialization,
        "SpecConstantComposite": _composite,
    }
    return special.get(name) or partial(_instruction, _OLD_NAMES.get(name, name), suffixes)


def _as_kind(writer: Writer, kind: ops.OpKind, attrs: dict[str, str], body: Body, op: Op) -> int:
    return writer(body, Op(kind, op.type, op.operands, attrs))


def _literal(value: Value) -> int:
    number = int_value(value)
    if number is None:
        raise Inexpressible("an operand that it encodes as a number is not a constant")
    return number & I32.mask


def _built_in(name: str, body: Body, op: Op) -> int:
    """The reader of LLVM IR has made calls of OpenCL's own functions from all but the masks."""
    if name not in BUILT_IN or not name.endswith("Mask"):
        raise Inexpressible(f"a kernel has no built-in variable {name}")
    return builtins.load_variable(body, name, op.type)


def _select(body: Body, op: Op) -> int:
    condition = op.operands[0]
    if condition.type.scalar is not I1:  # C++ has no vectors of bool
        truth = Op(ops.TRUNC, condition.type.with_scalar(I1), [condition])
        body.ids[truth] = arithmetic.WRITERS[ops.TRUNC](body, truth)
        condition = truth
    selection = Op(ops.SELECT, op.type, [condition, *op.operands[1:]])
    id = arithmetic.WRITERS[ops.SELECT](body, selection)
    body.pointees[op] = body.pointee(selection)
    return id


def _specialization(body: Body, op: Op) -> int:
    number, default = op.operands
    bits = to_bits(default) if isinstance(default, Const) else None
    if bits is None or op.type is not op.type.scalar:
        raise Inexpressible("a specialization constant's default is a constant number")
    known = body.constants.by_spec_id
    if (key := (_literal(number), default)) not in known:
        sections, type = body.sections, body.types[op.type]
        id = known[key] = sections.new_id()
        if op.type is I1:
            sections.add(sections.globals, f"SpecConstant{bool(bits)}", type, id)
        else:
            sections.add(sections.globals, "SpecConstant", type, id, *literal_words(op.type, bits))
        sections.decorate(id, "SpecId", key[0])
        body.constants.specialized.add(id)
    return known[key]


def _composite(body: Body, op: Op) -> int:
    elements = [body.operand(value) for value in op.operands]
    for value, id in zip(op.operands, elements, strict=True):
        if id not in body.constants.specialized and value.kind is not ops.CONST:
            return body.pack(op.type, elements)
    return body.constants.composite(body.types[op.type], elements)


def _extended(name: str, body: Body, op: Op) -> int:
    """Whatever takes a pointer is a built-in of OpenCL C as well, and has been read as one."""
    if name not in OPENCL_STD:
        raise Inexpressible(f"OpenCL.std has no '{name}'")
    if name != "printf" and any(isinstance(value.type, PointerType) for value in op.operands):
        raise Inexpressible(f"OpenCL.std has no '{name}' for these operands")
    return body.extended(name, op.type, *map(body.operand, op.operands))


def _pipe(name: str, group: str | None, body: Body, op: Op) -> int:
    operands = [body.operand(value) for value in op.operands]
    if group:
        name = f"Group{name}"
        operands.insert(0, body.number(SCOPE["Subgroup" if group == "sub" else "Workgroup"]))
    _check_count(name, len(operands))
    return body.result(op, name, *operands)


def _operand_kinds(name: str) -> list[str]:
    opcode, form = INSTRUCTIONS.get(name, (0, ""))
    if opcode in _STRUCTURAL:
        raise Inexpressible(f"Op{name} is no instruction of core SPIR-V that a kernel can call")
    return form.removeprefix("T R").split()


def _check_count(name: str, count: int) -> None:
    kinds = _operand_kinds(name)
    optional = 3 if "ImageOperands" in kinds else 2 if "*" in kinds else 0
    if count < len(kinds) - optional or (count > len(kinds) and not optional):
        raise Inexpressible(f"Op{name} does not take {count} operands")


def _unwrapped(type: Type) -> Type:
    """C++ wraps some numbers, such as halves, in a class."""
    while isinstance(type, StructType) and len(type.fields) == 1:
        type = type.fields[0]
    return type


def _instruction(name: str, suffixes: list[str], body: Body, op: Op) -> int:
    """C++ returns and passes classes through pointers, where the instruction has values."""
    callee = body.symbols.module.function(op.attrs["callee"])
    passed = list(zip(op.operands, callee.arg_attrs, strict=False))
    type, target = op.type, None
    if passed and "llvm.sret" in passed[0][1]:
        target, attrs = passed.pop(0)
        type = _unwrapped(attrs["llvm.sret"])
    _check_count(name, len(passed))
    kinds, operands = _operand_kinds(name), []
    for index, (value, attrs) in enumerate(passed):
        kind = kinds[min(index, len(kinds) - 1 - ("*" in kinds))]
        if "llvm.byval" in attrs:
            loaded = _unwrapped(attrs["llvm.byval"])
            operands.append(body.value("Load", loaded, body.pointer(value, loaded)))
        else:
            operands.append(_operand(body, op, name, kind, value))
    if (type is VOID) == INSTRUCTIONS[name][1].startswith("T"):
        raise Inexpressible(f"Op{name} does not have a result of type {type}")
    if type is VOID:
        return body.effect(name, *operands)
    result = _result(body, name, type, operands)
    _decorate(body, result, suffixes)
    if target is not None:
        return body.effect("Store", body.pointer(target, type), result)
    return result


def _operand(body: Body, op: Op, name: str, kind: str, value: Value) -> int:
    if kind == "i":
        return _id_operand(body, op, name, value)
    number = _literal(value)
    if kind == "GroupOperation":
        require_group_operation(body, name, number)
    if kind == "ImageOperands":
        if number & ~sum(IMAGE_OPERANDS.values()):
            raise Inexpressible(f"kernels have no image operands {number:#x}")
        if number >= IMAGE_OPERANDS["SignExtend"]:
            body.sections.require_version((1, 4))
    return number


def _id_operand(body: Body, op: Op, name: str, value: Value) -> int:
    if name in ("Any", "All") and value.type.scalar is not I1:
        nothing = body.ids[const(value.type, 0)]
        return body.value("INotEqual", value.type.with_scalar(I1), body.ids[value], nothing)
    if not isinstance(value.type, PointerType):
        return body.ids[value]
    if name.startswith("Atomic"):
        held = op.operands[-1].type if name == "AtomicStore" else op.type
        return atomic_pointer(body, value, I32 if "Flag" in name else held)
    if name == "GroupWaitEvents":
        return body.pointer(value, ctype.EVENT.ir)
    if name == "GroupAsyncCopy":
        return body.pointer(value, _copied_type(op))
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


def _result(body: Body, name: str, type: Type, operands: list[int]) -> int:
    if type.scalar is I1 or not _GIVES_TRUTH.match(name):
        return body.value(name, type, *operands)
    truth = body.value(name, type.with_scalar(I1), *operands)
    return body.truth_to_number(truth, type, -1 if isinstance(type, VectorType) else 1)


def _decorate(body: Body, result: int, suffixes: list[str]) -> None:
    for suffix in suffixes:
        if suffix == "sat":
            body.sections.decorate(result, "SaturatedConversion")
        elif suffix.upper() in ROUNDING:
            body.sections.decorate(result, "FPRoundingMode", ROUNDING[suffix.upper()])
