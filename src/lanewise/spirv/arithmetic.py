"""Writes the operations on numbers, vectors and aggregates."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.constants import UNDEF, Const, const, int_value, zero
from lanewise.ir.core import Op
from lanewise.ir.types import I1, I32, FloatType, IntType, PointerType, VectorType
from lanewise.spirv.body import Body, Writer
from lanewise.spirv.grammar import FAST_MATH
from lanewise.spirv.sections import Inexpressible

# For integers, and for truth values, where SPIR-V has that too.
_INTEGER = {
    ops.ADD: ("IAdd", "LogicalNotEqual"),
    ops.SUB: ("ISub", "LogicalNotEqual"),
    ops.MUL: ("IMul", "LogicalAnd"),
    ops.SDIV: ("SDiv", ""),
    ops.UDIV: ("UDiv", ""),
    ops.SREM: ("SRem", ""),
    ops.UREM: ("UMod", ""),
    ops.AND: ("BitwiseAnd", "LogicalAnd"),
    ops.OR: ("BitwiseOr", "LogicalOr"),
    ops.XOR: ("BitwiseXor", "LogicalNotEqual"),
    ops.SHL: ("ShiftLeftLogical", ""),
    ops.LSHR: ("ShiftRightLogical", ""),
    ops.ASHR: ("ShiftRightArithmetic", ""),
}
_FLOAT = {ops.FADD: "FAdd", ops.FSUB: "FSub", ops.FMUL: "FMul", ops.FDIV: "FDiv", ops.FREM: "FRem"}
_EXTENDED = {
    ops.SMIN: "s_min",
    ops.SMAX: "s_max",
    ops.UMIN: "u_min",
    ops.UMAX: "u_max",
    ops.SADD_SAT: "s_add_sat",
    ops.UADD_SAT: "u_add_sat",
    ops.SSUB_SAT: "s_sub_sat",
    ops.USUB_SAT: "u_sub_sat",
    ops.ABS: "s_abs",
    ops.CTLZ: "clz",
    ops.CTTZ: "ctz",
    ops.CTPOP: "popcount",
    ops.MINNUM: "fmin",
    ops.MAXNUM: "fmax",
    ops.COPYSIGN: "copysign",
    ops.FABS: "fabs",
    ops.SQRT: "sqrt",
    ops.FLOOR: "floor",
    ops.CEIL: "ceil",
    ops.FTRUNC: "trunc",
    ops.RINT: "rint",
    ops.FMA: "fma",
}
_UNARY = {
    ops.FNEG: "FNegate",
    ops.TRUNC: "UConvert",
    ops.ZEXT: "UConvert",
    ops.SEXT: "SConvert",
    ops.FPTRUNC: "FConvert",
    ops.FPEXT: "FConvert",
    ops.FPTOSI: "ConvertFToS",
    ops.FPTOUI: "ConvertFToU",
    ops.SITOFP: "ConvertSToF",
    ops.UITOFP: "ConvertUToF",
    ops.BITCAST: "Bitcast",
}
_TRUE_BECOMES = {ops.ZEXT: 1, ops.UITOFP: 1, ops.SEXT: -1, ops.SITOFP: -1}
_RELATIONS = {
    "eq": "Equal",
    "ne": "NotEqual",
    "lt": "LessThan",
    "le": "LessThanEqual",
    "gt": "GreaterThan",
    "ge": "GreaterThanEqual",
}
_FAST_MATH = {ops.NNAN: "NotNaN", ops.NINF: "NotInf", ops.NSZ: "NSZ", ops.ARCP: "AllowRecip"}
_NO_TRUTH_VALUES = "it has no such arithmetic on truth values"


def _integer(body: Body, op: Op) -> int:
    name, logical = _INTEGER[op.kind]
    type, ids = op.type, body.ids
    left, right = op.operands
    if type.scalar is I1:
        if not logical:
            raise Inexpressible(_NO_TRUTH_VALUES)
        name = logical
    id = body.typed(name, body.types[type], (ids[left], ids[right]))
    if op.flags & (ops.NSW | ops.NUW) and name != logical and body.sections.take_version((1, 4)):
        if op.flags & ops.NSW:
            body.sections.decorate(id, "NoSignedWrap")
        if op.flags & ops.NUW:
            body.sections.decorate(id, "NoUnsignedWrap")
    return id


def _float(body: Body, op: Op) -> int:
    left, right = op.operands
    return _rounded(body, op, _FLOAT[op.kind], body.ids[left], body.ids[right])


def _rounded(body: Body, op: Op, name: str, left: int, right: int) -> int:
    """One instruction on floats, with the freedom that the operation's flags give."""
    flags, id = op.flags, body.typed(name, body.types[op.type], (left, right))
    if flags & ops.FAST & ~ops.CONTRACT:
        mode = sum(FAST_MATH[word] for flag, word in _FAST_MATH.items() if flags & flag)
        if flags & ops.FAST == ops.FAST:
            mode |= FAST_MATH["Fast"]
        if mode:
            body.sections.decorate(id, "FPFastMathMode", mode)
    if not flags & ops.CONTRACT:
        body.callee.unfused.add(name)
    return id


def _multiply_add(body: Body, op: Op) -> int:
    """`mad` takes no flags, so it would keep a driver from reordering a sum of products."""
    left, right, addend = [body.ids[value] for value in op.operands]
    if op.flags & ops.FAST != ops.FAST:
        return body.extended("mad", op.type, left, right, addend)
    return _rounded(body, op, "FAdd", _rounded(body, op, "FMul", left, right), addend)


def _extended(body: Body, op: Op) -> int:
    if op.type.scalar is I1:
        raise Inexpressible(_NO_TRUTH_VALUES)
    return body.extended(_EXTENDED[op.kind], op.type, *[body.ids[v] for v in op.operands])


def _unary(body: Body, op: Op) -> int:
    kind, type, (source,) = op.kind, op.type, op.operands
    if kind is ops.BITCAST and source.type is type:
        return _same(body, op)
    id = body.ids[source]
    if source.type.scalar is I1 and kind in _TRUE_BECOMES:
        return body.truth_to_number(id, type, _TRUE_BECOMES[kind])
    if type.scalar is I1 and kind is ops.TRUNC:
        low = body.value("BitwiseAnd", source.type, id, body.number(1, source.type))
        return body.value("INotEqual", type, low, body.number(0, source.type))
    if type.scalar is I1 or source.type.scalar is I1:
        raise Inexpressible(_NO_TRUTH_VALUES)
    return body.typed(_UNARY[kind], body.types[type], (id,))


def _same(body: Body, op: Op) -> int:
    (source,) = op.operands
    if isinstance(source, Const) and source.value is UNDEF:  # a frozen one is the same at each use
        source = zero(source.type)
    if isinstance(op.type, PointerType):
        body.pointees[op] = body.pointee(source)
    return body.passed(source, body.pointee(source))


def _compare_integers(body: Body, op: Op) -> int:
    predicate, (left, right) = op.attrs["predicate"], op.operands
    sign = predicate[:-2].upper() or "I"
    if isinstance(left.type, PointerType):
        pointers = [body.pointer(pointer, body.pointee(pointer)) for pointer in op.operands]
        operands = [body.value("ConvertPtrToU", body.layout.index_type, id) for id in pointers]
    else:
        operands = [body.ids[left], body.ids[right]]
    if left.type.scalar is I1:
        if sign != "I":
            raise Inexpressible(_NO_TRUTH_VALUES)
        sign = "Logical"
    return body.typed(sign + _RELATIONS[predicate[-2:]], body.types[op.type], operands)


def _compare_floats(body: Body, op: Op) -> int:
    predicate = op.attrs["predicate"]
    if predicate in ("true", "false"):
        return body.ids[const(op.type, predicate == "true")]
    if predicate in ("ord", "uno"):
        name = "Ordered" if predicate == "ord" else "Unordered"
    else:
        name = ("FOrd" if predicate[0] == "o" else "FUnord") + _RELATIONS[predicate[1:]]
    return body.value(name, op.type, *[body.ids[value] for value in op.operands])


def _select(body: Body, op: Op) -> int:
    type, (condition, if_true, if_false) = op.type, op.operands
    if isinstance(type, PointerType):
        pointee = body.pointee(if_false if isinstance(if_true, Const) else if_true)
        choices = body.pointer(if_true, pointee), body.pointer(if_false, pointee)
        return body.define_pointer(op, pointee, "Select", body.ids[condition], *choices)
    choices = body.ids[if_true], body.ids[if_false]
    if isinstance(type.scalar, IntType | FloatType):
        return body.value("Select", type, body.splat(condition, type), *choices)
    # OpSelect takes no handles, nor before version 1.4 aggregates.
    start, detour, join = body.label, body.sections.new_id(), body.sections.new_id()
    body.effect("BranchConditional", body.ids[condition], join, detour)
    body.begin_block(detour)
    body.effect("Branch", join)
    body.begin_block(join)
    return body.value("Phi", type, choices[0], start, choices[1], detour)


def _constant_lane(op: Op) -> int | None:
    """The index of an element, if it is a constant within the vector."""
    source, lane = op.operands[0].type, int_value(op.operands[-1])
    assert isinstance(source, VectorType)
    return lane if lane is not None and 0 <= lane < source.count else None


def _lane(body: Body, op: Op) -> int:
    index = op.operands[-1]
    id = body.ids[index]
    return body.truth_to_number(id, I32) if index.type is I1 else id


def _extract_element(body: Body, op: Op) -> int:
    source, lane = body.ids[op.operands[0]], _constant_lane(op)
    if lane is None:
        return body.value("VectorExtractDynamic", op.type, source, _lane(body, op))
    return body.value("CompositeExtract", op.type, source, lane)


def _insert_element(body: Body, op: Op) -> int:
    target, value, lane = body.ids[op.operands[0]], body.ids[op.operands[1]], _constant_lane(op)
    if lane is None:
        return body.value("VectorInsertDynamic", op.type, target, value, _lane(body, op))
    return body.value("CompositeInsert", op.type, value, target, lane)


def _shuffle(body: Body, op: Op) -> int:
    mask = [lane & I32.mask for lane in op.attrs["mask"]]
    return body.value("VectorShuffle", op.type, *[body.ids[v] for v in op.operands], *mask)


def _extract_value(body: Body, op: Op) -> int:
    return body.value("CompositeExtract", op.type, body.ids[op.operands[0]], *op.attrs["position"])


def _insert_value(body: Body, op: Op) -> int:
    target, value = body.ids[op.operands[0]], body.operand(op.operands[1])
    return body.value("CompositeInsert", op.type, value, target, *op.attrs["position"])


WRITERS: dict[ops.OpKind, Writer] = {
    **dict.fromkeys(_INTEGER, _integer),
    **dict.fromkeys(_FLOAT, _float),
    **dict.fromkeys(_EXTENDED, _extended),
    **dict.fromkeys(_UNARY, _unary),
    ops.FMULADD: _multiply_add,
    ops.FREEZE: _same,
    ops.ICMP: _compare_integers,
    ops.FCMP: _compare_floats,
    ops.SELECT: _select,
    ops.EXTRACTELEMENT: _extract_element,
    ops.INSERTELEMENT: _insert_element,
    ops.SHUFFLEVECTOR: _shuffle,
    ops.EXTRACTVALUE: _extract_value,
    ops.INSERTVALUE: _insert_value,
}
