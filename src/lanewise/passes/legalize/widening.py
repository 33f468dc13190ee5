"""Widens each odd integer type to one that devices have, or past 64 bits to a multiple of 32.

The added bits hold anything. An operation that would see them extends its operands first.
"""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import Const, const
from lanewise.ir.core import Op, Value
from lanewise.ir.layout import align_up, power_of_two_above
from lanewise.ir.types import I1, IntType, Type, bits_of
from lanewise.passes.legalize.retyping import Conversion, copy

_BLIND = ops.ADD, ops.SUB, ops.MUL, ops.AND, ops.OR, ops.XOR, ops.TRUNC
_SIGNED = ops.SDIV, ops.SREM, ops.ASHR, ops.SEXT, ops.SITOFP, ops.GEP
_RESIZES = ops.TRUNC, ops.ZEXT, ops.SEXT


class WidenIntegers(Conversion):
    def leaf_type(self, type: Type) -> Type:
        if not isinstance(type, IntType) or type is I1:
            return type
        if type.bits > 64:
            return IntType(align_up(type.bits, 32))
        return IntType(max(8, power_of_two_above(type.bits)))

    def leaf_constant(self, constant: Const, type: Type) -> Const:
        return const(type, constant.value)

    def operation(self, builder: Builder, op: Op, operands: list[Value]) -> Value | None:
        if op.traits & ops.READS and op.kind not in (ops.MEMCPY, ops.MEMMOVE):
            return None  # it would touch more bytes
        signed = op.kind in _SIGNED or op.attrs.get("predicate", "u")[0] == "s"
        if op.kind not in _BLIND:
            for index, old in enumerate(op.operands):
                if operands[index].type is not old.type:
                    operands[index] = _extended(builder, operands[index], bits_of(old.type), signed)
        if op.kind in _RESIZES:
            return builder.resize(operands[0], self.type(op.type), signed)
        return copy(builder, op, self.type(op.type), operands)


def _extended(builder: Builder, value: Value, bits: int, signed: bool) -> Value:
    if not signed:
        return builder.binary(ops.AND, value, (1 << bits) - 1)
    spare = bits_of(value.type) - bits
    return builder.binary(ops.ASHR, builder.binary(ops.SHL, value, spare), spare)
