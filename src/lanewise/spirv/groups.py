"""Writes the built-in functions in which the items of a work-group or a sub-group meet."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.constants import int_value
from lanewise.ir.core import Op
from lanewise.ir.types import I1, I32, vector
from lanewise.spirv.body import Body, Writer
from lanewise.spirv.builtins import arguments, builtin_of
from lanewise.spirv.grammar import GROUP_OPERATION, INSTRUCTIONS, SCOPE, SEMANTICS
from lanewise.targets.ctype import element_of

# By the values of OpenCL C's memory_scope.
_MEMORY_SCOPES: dict[int | None, str] = dict(
    enumerate(("Invocation", "Workgroup", "Device", "CrossDevice", "Subgroup"))
)
_FENCE_FLAGS = {1: "WorkgroupMemory", 2: "CrossWorkgroupMemory", 4: "ImageMemory"}

# The instruction, whether the first operand is a truth value, and whether the result is one.
_EXCHANGES = {
    "all": ("GroupAll", True, True),
    "any": ("GroupAny", True, True),
    "elect": ("GroupNonUniformElect", False, True),
    "non_uniform_all": ("GroupNonUniformAll", True, True),
    "non_uniform_any": ("GroupNonUniformAny", True, True),
    "non_uniform_all_equal": ("GroupNonUniformAllEqual", False, True),
    "non_uniform_broadcast": ("GroupNonUniformBroadcast", False, False),
    "broadcast_first": ("GroupNonUniformBroadcastFirst", False, False),
    "ballot": ("GroupNonUniformBallot", True, False),
    "inverse_ballot": ("GroupNonUniformInverseBallot", False, True),
    "ballot_bit_extract": ("GroupNonUniformBallotBitExtract", False, True),
    "ballot_find_lsb": ("GroupNonUniformBallotFindLSB", False, False),
    "ballot_find_msb": ("GroupNonUniformBallotFindMSB", False, False),
    "shuffle": ("GroupNonUniformShuffle", False, False),
    "shuffle_xor": ("GroupNonUniformShuffleXor", False, False),
    "shuffle_up": ("GroupNonUniformShuffleUp", False, False),
    "shuffle_down": ("GroupNonUniformShuffleDown", False, False),
}
_BIT_COUNTS = {
    "ballot_bit_count": "Reduce",
    "ballot_inclusive_scan": "InclusiveScan",
    "ballot_exclusive_scan": "ExclusiveScan",
}
_FOLDS = {
    "reduce_": "Reduce",
    "scan_inclusive_": "InclusiveScan",
    "scan_exclusive_": "ExclusiveScan",
    "clustered_reduce_": "ClusteredReduce",
}
# For floats, signed and unsigned integers.
_OPERATORS = {
    "add": ("FAdd", "IAdd", "IAdd"),
    "mul": ("FMul", "IMul", "IMul"),
    "min": ("FMin", "SMin", "UMin"),
    "max": ("FMax", "SMax", "UMax"),
    **{name.lower(): (f"Bitwise{name}",) * 3 for name in ("And", "Or", "Xor")},
    **{f"logical_{name.lower()}": (f"Logical{name}",) * 3 for name in ("And", "Or", "Xor")},
}


def writer_for(function: str) -> Writer | None:
    if function in _WRITERS:
        return _WRITERS[function]
    if not function.startswith(("work_group_", "sub_group_")):
        return None
    action = function.partition("_group_")[2]
    if action in _EXCHANGES:
        return _exchange
    if action in _BIT_COUNTS:
        return _count_bits
    return _fold if _parse_fold(action) else None


def require_group_operation(body: Body, name: str, operation: int) -> None:
    if name.startswith("GroupNonUniform") and "Ballot" not in name:
        clustered = operation == GROUP_OPERATION["ClusteredReduce"]
        body.sections.require(f"GroupNonUniform{'Clustered' if clustered else 'Arithmetic'}")


def _group(op: Op) -> int:
    return SCOPE["Subgroup" if builtin_of(op).function.startswith("sub_group") else "Workgroup"]


def _action(op: Op) -> str:
    return builtin_of(op).function.partition("_group_")[2]


def _barrier(body: Body, op: Op) -> int:
    """Flags and scopes that are not constants count as the widest, which is always right."""
    flags, *scope = map(int_value, op.operands)
    if flags is None:
        flags = 7 if "ImageBasic" in body.sections.capabilities else 3
    memories = sum(SEMANTICS[name] for flag, name in _FENCE_FLAGS.items() if flags & flag)
    semantics = memories and memories | SEMANTICS["SequentiallyConsistent"]
    seen_by = _group(op)
    if scope:
        seen_by = SCOPE[_MEMORY_SCOPES.get(scope[0], "CrossDevice")]
    return body.effect("ControlBarrier", *map(body.number, (_group(op), seen_by, semantics)))


def _copy(body: Body, op: Op) -> int:
    target, source, count, *stride, event = arguments(body, op)
    stride = stride or [body.number(1, body.layout.index_type)]
    scope = body.number(_group(op))
    return body.value("GroupAsyncCopy", op.type, scope, target, source, count, *stride, event)


def _wait(body: Body, op: Op) -> int:
    return body.effect("GroupWaitEvents", body.number(_group(op)), *arguments(body, op))


def _broadcast(body: Body, op: Op) -> int:
    value, *place = arguments(body, op)
    if len(place) > 1:
        place = [body.pack(vector(op.operands[1].type, len(place)), place)]
    return body.value("GroupBroadcast", op.type, body.number(_group(op)), value, *place)


def _collective(body: Body, op: Op, name: str, truths: tuple[bool, bool], *literals: int) -> int:
    """OpenCL C has an int where SPIR-V takes or gives a truth value."""
    (takes_truth, gives_truth), operands = truths, arguments(body, op)
    if takes_truth:
        operands[0] = body.value("INotEqual", I1, operands[0], body.number(0))
    type = I1 if gives_truth else op.type
    result = body.value(name, type, body.number(_group(op)), *literals, *operands)
    return body.truth_to_number(result, I32) if gives_truth else result


def _exchange(body: Body, op: Op) -> int:
    name, takes_truth, gives_truth = _EXCHANGES[_action(op)]
    if name == "GroupNonUniformBroadcast" and op.operands[1].kind is not ops.CONST:
        body.sections.require_version((1, 5))
    return _collective(body, op, name, (takes_truth, gives_truth))


def _count_bits(body: Body, op: Op) -> int:
    operation = GROUP_OPERATION[_BIT_COUNTS[_action(op)]]
    return _collective(body, op, "GroupNonUniformBallotBitCount", (False, False), operation)


def _parse_fold(action: str) -> tuple[str, int, str] | None:
    """For the name of a reduction or a scan: its family, its group operation and its operator."""
    family = "GroupNonUniform" if action.startswith(("non_uniform_", "clustered_")) else "Group"
    action = action.removeprefix("non_uniform_")
    for prefix, operation in _FOLDS.items():
        operator = action.removeprefix(prefix)
        is_fold = action.startswith(prefix) and operator in _OPERATORS
        if is_fold and family + _OPERATORS[operator][0] in INSTRUCTIONS:
            return family, GROUP_OPERATION[operation], operator
    return None


def _fold(body: Body, op: Op) -> int:
    parsed, element = _parse_fold(_action(op)), element_of(builtin_of(op).params[0])
    assert parsed is not None
    family, operation, operator = parsed
    name = family + _OPERATORS[operator][0 if element.is_float else 1 if element.signed else 2]
    require_group_operation(body, name, operation)
    logical = operator.startswith("logical")
    return _collective(body, op, name, (logical, logical), operation)


_WRITERS: dict[str, Writer] = {
    **dict.fromkeys(("barrier", "work_group_barrier", "sub_group_barrier"), _barrier),
    **dict.fromkeys(("async_work_group_copy", "async_work_group_strided_copy"), _copy),
    **dict.fromkeys(("work_group_broadcast", "sub_group_broadcast"), _broadcast),
    "wait_group_events": _wait,
}
