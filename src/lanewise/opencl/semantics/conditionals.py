"""`?:`, `&&` and `||`.

Arms that are cheap and cannot fault are computed in line and chosen with `select`, which
vectorizes across work-items without masks. All others go behind a branch.
"""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.constants import FALSE, TRUE, Const, int_value
from lanewise.ir.core import Block, Op, Value
from lanewise.ir.types import I1
from lanewise.opencl.semantics.conversions import cast
from lanewise.opencl.semantics.emitter import Arm, Emitter
from lanewise.opencl.semantics.operands import NOTHING, Operand, RValue, Truth, temporary
from lanewise.opencl.semantics.operators import common_pointer, common_type, widen
from lanewise.opencl.semantics.typerules import element_of, is_large, rank
from lanewise.targets.ctype import CONST, EVENT, VOID, CType, Pointer, Record, Scalar, Vector

MAX_SPECULATED_OPS = 10
_CHEAP_BUILTINS = frozenset(
    f"cl.{name}"
    for name in """
    abs fabs min max fmin fmax clamp isnan isinf isfinite get_global_id get_local_id get_group_id
    get_global_size get_local_size get_num_groups
    """.split()
)


def _is_cheap_and_safe(op: Op) -> bool:
    kind = op.kind
    if kind.form == "builtin":
        return kind.name in _CHEAP_BUILTINS
    if kind.traits & ops.TRAPS:
        return (int_value(op.operands[1]) or 0) > 0
    return not kind.traits & ops.IMPURE


def _can_speculate(arm: Arm) -> bool:
    code = arm.first.ops
    return len(code) <= MAX_SPECULATED_OPS and all(map(_is_cheap_and_safe, code))


def _run_then_join(out: Emitter, arm: Arm, join: Block, args: list[Value]) -> None:
    out.region.blocks.append(arm.first)
    out.block = arm.last
    out.br(join, args)


def short_circuit(out: Emitter, operator: str, left: Value, arm: Arm, right: Value) -> Truth:
    """`left` decides whether `arm` computes `right`; both are bits."""
    decisive = FALSE if operator == "&&" else TRUE
    if left is decisive:
        return Truth(left)
    if isinstance(left, Const):
        out.inline(arm)
        return Truth(right)
    if _can_speculate(arm):
        out.inline(arm)
        choices = (right, FALSE) if operator == "&&" else (TRUE, right)
        return Truth(out.select(left, *choices))
    join = Block((I1,))
    if operator == "&&":
        out.cond_br(left, arm.first, join, (), (FALSE,))
    else:
        out.cond_br(left, join, arm.first, (TRUE,))
    _run_then_join(out, arm, join, [right])
    out.enter(join)
    return Truth(join.args[0])


def _result_type(out: Emitter, first: RValue, second: RValue) -> CType:
    left, right = first.type, second.type
    if element_of(left) and element_of(right):
        return common_type(out, left, right)
    if VOID in (left, right) and not (is_large(left) or is_large(right)):
        return VOID
    if isinstance(left, Pointer) or isinstance(right, Pointer):
        return common_pointer(out, first, second)
    if left is not right or not (isinstance(left, Record) or left is EVENT):
        out.fail(f"incompatible operand types ('{left}' and '{right}')")
    return left


def choose(out: Emitter, test: Value, arms: list[Arm], results: list[Operand]) -> Operand:
    """`test ? results[0] : results[1]`, where each result is `settled` by its arm."""
    first, second = results
    if first.type is not second.type or not is_large(first.type):
        return _choose_value(out, test, arms, [first.read(out), second.read(out)])
    chosen, origin = temporary(out, first.type), out.block
    for arm, result in zip(arms, results, strict=True):
        out.block = arm.last
        chosen.copy(out, result)
    out.block, chosen.qualifiers = origin, CONST
    _choose_value(out, test, arms, [NOTHING, NOTHING])
    return chosen


def _choose_value(out: Emitter, test: Value, arms: list[Arm], results: list[RValue]) -> RValue:
    type, origin, values = _result_type(out, *results), out.block, []
    for arm, result in zip(arms, results, strict=True):
        if result.type is not type:
            out.block = arm.last
            if isinstance(type, Vector):
                result = RValue(type, widen(out, result, type))
            result = cast(out, result, type)
        values.append(result.value)
    out.block = origin
    if isinstance(test, Const):
        taken = 0 if test is TRUE else 1
        out.inline(arms[taken])
        return RValue(type, values[taken])
    if isinstance(type, Scalar | Vector | Pointer) and all(map(_can_speculate, arms)):
        for arm in arms:
            out.inline(arm)
        return RValue(type, out.select(test, *values))
    join = Block(() if type is VOID else (type.ir,))
    out.cond_br(test, arms[0].first, arms[1].first)
    for arm, value in zip(arms, values, strict=True):
        _run_then_join(out, arm, join, [] if type is VOID else [value])
    out.enter(join)
    return NOTHING if type is VOID else RValue(type, join.args[0])


def choose_lanes(out: Emitter, test: RValue, first: RValue, second: RValue) -> RValue:
    """`?:` with a vector condition, whose elements choose by their highest bit."""
    mask = test.type
    assert isinstance(mask, Vector)
    if mask.element.is_float:
        out.fail(f"a vector condition needs an integer type, not '{mask}'")
    type: CType
    if isinstance(first.type, Scalar) and isinstance(second.type, Scalar):
        type = Vector(max(first.type, second.type, key=rank), mask.count)
    else:
        type = common_type(out, first.type, second.type)
    assert isinstance(type, Vector)
    if (type.count, type.element.bits) != (mask.count, mask.element.bits):
        message = "do not have the same number and size of elements"
        out.fail(f"vector condition type '{mask}' and result type '{type}' {message}")
    bits = test.value
    if bits.kind is ops.SEXT and bits.operands[0].type.scalar is I1:
        bits = bits.operands[0]
    else:
        bits = out.icmp("slt", bits, 0)
    return RValue(type, out.select(bits, widen(out, first, type), widen(out, second, type)))
