"""Splits each integer of over 64 bits into an array of 32-bit limbs, the lowest first.

Two limbs fit in a 64-bit integer, which is where carries and products are worked out.
"""

from __future__ import annotations

from collections.abc import Callable

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import Const, aggregate, const, int_value
from lanewise.ir.core import Op, Value
from lanewise.ir.types import I1, I32, I64, ArrayType, IntType, Type, bits_of
from lanewise.passes.legalize.retyping import Conversion

Limbs = list[Value]

_ZERO = const(I32, 0)


class SplitIntegers(Conversion):
    def leaf_type(self, type: Type) -> Type:
        is_wide = isinstance(type, IntType) and type.bits > 64
        return ArrayType(I32, bits_of(type) // 32) if is_wide else type

    def leaf_constant(self, constant: Const, type: Type) -> Const:
        starts = range(0, bits_of(constant.type), 32)
        return aggregate(type, [const(I32, constant.value >> start) for start in starts])

    def operation(self, builder: Builder, op: Op, operands: list[Value]) -> Value | None:
        kind = op.kind
        if kind in (ops.TRUNC, ops.ZEXT, ops.SEXT):
            return self._resize(builder, op, operands[0])
        if kind is not ops.ICMP and kind not in _BINARY:
            return None
        left, right = (self.elements(builder, value) for value in operands)
        if kind is ops.ICMP:
            return _compare(builder, op.attrs["predicate"], left, right)
        return self.gather(builder, self.type(op.type), _BINARY[kind](builder, kind, left, right))

    def _resize(self, builder: Builder, op: Op, source: Value) -> Value:
        signed, type = op.kind is ops.SEXT, self.type(op.type)
        if isinstance(source.type, ArrayType):
            limbs = self.elements(builder, source)
        else:
            limbs = list(_halves(builder, builder.resize(source, I64, signed)))
        if not isinstance(type, ArrayType):
            return builder.cast(ops.TRUNC, _joined(builder, *limbs[:2]), type)
        fill = builder.binary(ops.ASHR, limbs[-1], 31) if signed else _ZERO
        return self.gather(builder, type, (limbs + [fill] * type.count)[: type.count])


def _long(builder: Builder, limb: Value) -> Value:
    return builder.cast(ops.ZEXT, limb, I64)


def _halves(builder: Builder, value: Value) -> tuple[Value, Value]:
    high = builder.binary(ops.LSHR, value, 32)
    return builder.cast(ops.TRUNC, value, I32), builder.cast(ops.TRUNC, high, I32)


def _joined(builder: Builder, low: Value, high: Value) -> Value:
    shifted = builder.binary(ops.SHL, _long(builder, high), 32)
    return builder.binary(ops.OR, shifted, _long(builder, low))


def _logic(builder: Builder, kind: ops.OpKind, left: Limbs, right: Limbs) -> Limbs:
    return [builder.binary(kind, a, b) for a, b in zip(left, right, strict=True)]


def _sum(builder: Builder, kind: ops.OpKind, left: Limbs, right: Limbs) -> Limbs:
    """The carry of a subtraction is -1 or 0, so that adding it serves for both."""
    limbs: Limbs = []
    carry: Value = const(I64, 0)
    for a, b in zip(left, right, strict=True):
        total = builder.binary(kind, _long(builder, a), _long(builder, b))
        total = builder.binary(ops.ADD, total, carry)
        limbs.append(builder.cast(ops.TRUNC, total, I32))
        carry = builder.binary(ops.ASHR, total, 32)
    return limbs


def _product(builder: Builder, kind: ops.OpKind, left: Limbs, right: Limbs) -> Limbs:
    limbs: Limbs = [_ZERO] * len(left)
    for start, a in enumerate(left):
        carry: Value = _ZERO
        for index, b in enumerate(right[: len(left) - start], start):
            total = builder.binary(ops.MUL, _long(builder, a), _long(builder, b))
            for term in (limbs[index], carry):
                total = builder.binary(ops.ADD, total, _long(builder, term))
            limbs[index], carry = _halves(builder, total)
    return limbs


def _shift(builder: Builder, kind: ops.OpKind, limbs: Limbs, amount: Limbs) -> Limbs:
    """An amount that is not constant shifts by each power of two whose bit it has."""
    if (number := int_value(amount[0])) is not None:
        return _shift_by(builder, kind, limbs, number)
    for bit in range((32 * len(limbs) - 1).bit_length()):
        applies = builder.icmp("ne", builder.binary(ops.AND, amount[0], 1 << bit), 0)
        limbs = _select(builder, applies, _shift_by(builder, kind, limbs, 1 << bit), limbs)
    return limbs


def _shift_by(builder: Builder, kind: ops.OpKind, limbs: Limbs, amount: int) -> Limbs:
    fill = builder.binary(ops.ASHR, limbs[-1], 31) if kind is ops.ASHR else _ZERO

    def limb(index: int) -> Value:
        return limbs[index] if 0 <= index < len(limbs) else fill

    def window(start: int) -> Value:
        index, bits = divmod(start, 32)
        if not bits:
            return limb(index)
        low = builder.binary(ops.LSHR, limb(index), bits)
        return builder.binary(ops.OR, low, builder.binary(ops.SHL, limb(index + 1), 32 - bits))

    first = -amount if kind is ops.SHL else amount
    return [window(first + 32 * index) for index in range(len(limbs))]


def _select(builder: Builder, condition: Value, if_true: Limbs, if_false: Limbs) -> Limbs:
    return [builder.select(condition, a, b) for a, b in zip(if_true, if_false, strict=True)]


def _compare(builder: Builder, predicate: str, left: Limbs, right: Limbs) -> Value:
    """The highest limbs that differ decide, and only the highest of all has a sign."""
    result: Value = const(I1, predicate[-2:] in ("eq", "le", "ge"))
    for index, (a, b) in enumerate(zip(left, right, strict=True), 1):
        own = predicate if index == len(left) else predicate.replace("s", "u")
        result = builder.select(builder.icmp("eq", a, b), result, builder.icmp(own, a, b))
    return result


_BINARY: dict[ops.OpKind, Callable[[Builder, ops.OpKind, Limbs, Limbs], Limbs]] = {
    **dict.fromkeys((ops.AND, ops.OR, ops.XOR), _logic),
    **dict.fromkeys((ops.ADD, ops.SUB), _sum),
    **dict.fromkeys((ops.SHL, ops.LSHR, ops.ASHR), _shift),
    ops.MUL: _product,
}
