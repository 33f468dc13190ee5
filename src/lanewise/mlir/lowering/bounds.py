"""Checks that keep accesses within their memrefs.

Each view is checked to lie within what it is made from, so an access need only be checked against
its own memref. The checks of subscripts come first, while loops are still operations: one on a
subscript that moves steadily with the counter leaves its loop as checks of the first and last
trip, so that LLVM can vectorize what remains.
"""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import TRUE, const, int_value
from lanewise.ir.core import Block, Op, Value
from lanewise.ir.dialects import arith, memref, scf
from lanewise.ir.dialects.forms import parts
from lanewise.ir.dialects.types import INDEX, MemRefType
from lanewise.ir.ops import OpKind
from lanewise.ir.types import I1, I64, VOID, Type, bits_of
from lanewise.mlir.lowering import indices
from lanewise.mlir.lowering.conversion import Conversion, Patterns
from lanewise.mlir.lowering.descriptor import MemRefDescriptor
from lanewise.mlir.rewriting import Replacement, rewrite

BOUNDS = Patterns()

# (applies, subscript, memref); "dimension"
_SUBSCRIPT = OpKind("lanewise.subscript", "subscript", ops.WRITES)
_ACCESSES = memref.LOAD, memref.STORE, memref.ATOMIC_RMW, memref.GENERIC_ATOMIC_RMW
_SPEAKING = "vector.print", "cf.assert", "func.call_indirect"
_HUGE = 1 << 46  # more than any memory, and small enough for products with slopes not to wrap
_STEEPEST = 1 << 16
_DEEPEST = 20


def add_subscript_checks(root: Op) -> None:
    rewrite(root, _visit)


def _visit(b: Builder, op: Op) -> None:
    if op.kind in _ACCESSES:
        named = parts(op)
        for i, subscript in enumerate(named["indices"]):
            b.append(_SUBSCRIPT, VOID, [TRUE, subscript, named["memref"][0]], {"dimension": i})
    elif op.kind is scf.FOR and _may_check_early(op):
        body = op.regions[0].blocks[0]
        body.ops = _Hoister(b, op, body).remaining()


def _may_check_early(loop: Op) -> bool:
    """What the earlier trips print, or fail on, must not be lost."""
    if "unsignedCmp" in loop.attrs or bits_of(loop.operands[0].type) > 64:
        return False
    return not any(op.kind.name in _SPEAKING or op.kind.form == "call" for op in loop.walk())


class _Hoister:
    def __init__(self, b: Builder, loop: Op, body: Block) -> None:
        self.b = b
        self.body = body
        self.inside = {*body.args, *[result for op in body.ops for result in op.results]}
        counters, limits = body.args[:1], loop.operands[:3]
        if counters[0].type is not INDEX:  # its casts to index stand for it
            counters = [
                op
                for op in body.ops
                if op.kind is arith.INDEX_CAST and op.operands[0] is body.args[0]
            ]
            limits = [b.append(arith.INDEX_CAST, INDEX, [limit]) for limit in limits]
        self.slopes: dict[Value, int | None] = dict.fromkeys(counters, 1)
        lower, upper, step = limits
        span = indices.binary(b, ops.SUB, indices.add(b, upper, -1), lower)
        last = indices.add(b, lower, indices.mul(b, indices.binary(b, ops.UDIV, span, step), step))
        self.runs = indices.compare(b, "slt", lower, upper)
        self.is_tame = self.both(
            indices.compare(b, "ult", span, _HUGE), indices.compare(b, "sgt", step, 0)
        )
        self.ends = [dict.fromkeys(counters, end) for end in (lower, last)]

    def both(self, first: Value, second: Value) -> Value:
        if TRUE in (first, second):
            return second if first is TRUE else first
        return self.b.append(indices.ARITH[ops.AND], I1, [first, second])

    def remaining(self) -> list[Op]:
        return [op for op in self.body.ops if op.kind is not _SUBSCRIPT or not self.hoist(op)]

    def hoist(self, check: Op) -> bool:
        applies, subscript, buffer = check.operands
        slope = self.slope(subscript, 0)
        if buffer in self.inside or self.slope(applies, 0) != 0 or slope is None:
            return False
        self.b.loc = check.loc
        first, last = self.ends
        applies = self.both(self.runs, self.copy(applies, first))
        subscripts = [self.copy(subscript, first)]
        if slope:
            subscripts.append(indices.select(self.b, self.is_tame, self.copy(subscript, last), -1))
        for value in subscripts:
            self.b.append(_SUBSCRIPT, VOID, [applies, value, buffer], check.attrs)
        return True

    def slope(self, value: Value, depth: int) -> int | None:
        """How much the value grows as the counter grows by one; None unless that is fixed."""
        if value not in self.inside:
            return 0
        if value not in self.slopes:
            is_simple = value.kind in arith.CORE or value.kind is arith.INDEX_CAST
            self.slopes[value] = None
            if is_simple and depth < _DEEPEST:
                slopes = [self.slope(operand, depth + 1) for operand in value.operands]
                self.slopes[value] = _combined_slope(value, slopes)
        return self.slopes[value]

    def copy(self, value: Value, copies: dict[Value, Value]) -> Value:
        """The value in one trip, computed before the loop."""
        if value in self.inside and value not in copies:
            assert isinstance(value, Op)
            operands = [self.copy(operand, copies) for operand in value.operands]
            copies[value] = self.b.append(value.kind, value.type, operands, value.attrs)
        return copies.get(value, value)


def _combined_slope(value: Value, given: Sequence[int | None]) -> int | None:
    slopes = [slope for slope in given if slope is not None]
    if len(slopes) < len(given):
        return None
    if not any(slopes):
        return 0
    kind, factors = arith.CORE.get(value.kind), [int_value(operand) for operand in value.operands]
    slope = None
    if kind in (ops.ADD, ops.SUB):
        slope = slopes[0] + (slopes[1] if kind is ops.ADD else -slopes[1])
    elif kind is ops.MUL and (factor := factors[0] or factors[1]):
        slope = factor * sum(slopes)
    elif kind is ops.SELECT and not slopes[0] and not slopes[2] and factors[2] == -1:
        slope = slopes[1]  # what `hoist` makes: either steady, or out of bounds throughout
    return slope if slope is not None and abs(slope) <= _STEEPEST else None


@BOUNDS(_SUBSCRIPT.name)
def _subscript(c: Conversion, op: Op) -> Replacement:
    applies, subscript, dimension = op.operands[0], c.get(op.operands[1]), op.attrs["dimension"]
    size = MemRefDescriptor.unpack(c, op.operands[2]).sizes[dimension]
    holds = indices.select(c, applies, c.icmp("ult", subscript, size), TRUE)
    c.check(
        holds,
        f"index {{}} is out of bounds for dimension {dimension} of size {{}}",
        subscript,
        size,
    )
    return []


def check_equal(
    c: Conversion, found: Sequence[Value], wanted: Sequence[Value], message: str
) -> None:
    if not c.checked:
        return
    for first, second in zip(found, wanted, strict=True):
        if first is not second:
            c.check(c.icmp("eq", first, second), message, first, second)


def check_allocation(c: Conversion, sizes: Sequence[Value], element: Type) -> None:
    """No size is negative, and their product does not wrap."""
    if not c.checked:
        return
    room: Value = const(I64, _HUGE // max(c.module.layout.size(element), 1))
    for size in sizes:
        c.check(c.icmp("ule", size, room), "a memref cannot have a dimension of size {}", size)
        room = c.binary(ops.UDIV, room, c.binary(ops.UMAX, size, 1))


def check_cast(c: Conversion, buffer: MemRefDescriptor, type: MemRefType) -> None:
    if not c.checked:
        return
    fixed = buffer.fixed_by(type)
    check_equal(c, buffer.sizes, fixed.sizes, "memref.cast of size {} to size {}")
    check_equal(c, [buffer.offset], [fixed.offset], "memref.cast of offset {} to offset {}")
    for size, found, wanted in zip(buffer.sizes, buffer.strides, fixed.strides, strict=True):
        if found is not wanted:
            holds = c.binary(ops.OR, c.icmp("eq", found, wanted), c.icmp("sle", size, 1))
            c.check(holds, "memref.cast of stride {} to stride {}", found, wanted)


def check_slice(
    c: Conversion,
    limits: Sequence[Value],
    offsets: Sequence[Value],
    sizes: Sequence[Value],
    steps: Sequence[Value],
) -> None:
    for i, (limit, offset, size, step) in enumerate(
        zip(limits, offsets, sizes, steps, strict=True)
    ):
        last = indices.linear(c, offset, [indices.add(c, size, -1)], [step])
        holds = c.binary(ops.AND, c.icmp("ult", offset, limit), c.icmp("ult", last, limit))
        holds = c.binary(
            ops.OR, c.binary(ops.AND, holds, c.icmp("ult", size, _HUGE)), c.icmp("eq", size, 0)
        )
        c.check(
            holds,
            f"a view of {{}} to {{}} is out of bounds for dimension {i} of size {{}}",
            offset,
            last,
            limit,
        )


def check_within(c: Conversion, view: MemRefDescriptor, whole: MemRefDescriptor) -> None:
    check_allocation(c, view.sizes, view.element)
    (low, high), (start, end) = view.span(c), whole.span(c)
    holds = c.binary(ops.AND, c.icmp("sge", low, start), c.icmp("sle", high, end))
    message = "a view of elements {} up to {} is out of bounds for a memref of elements {} up to {}"
    c.check(c.binary(ops.OR, holds, view.is_empty(c)), message, low, high, start, end)
