"""Turns the vectors that devices lack into arrays, and computes with them lane by lane."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import Const, aggregate, int_value, undef
from lanewise.ir.core import Op, Value
from lanewise.ir.types import I32, ArrayType, Type, VectorType
from lanewise.passes.legalize.retyping import Conversion
from lanewise.targets.legal_types import is_legal


class ScalarizeVectors(Conversion):
    def leaf_type(self, type: Type) -> Type:
        if isinstance(type, VectorType) and not is_legal(type):
            return ArrayType(type.element, type.count)
        return type

    def leaf_constant(self, constant: Const, type: Type) -> Const:
        return aggregate(type, constant.value)

    def operation(self, builder: Builder, op: Op, operands: list[Value]) -> Value | None:
        if op.kind is ops.EXTRACTELEMENT:
            return _chosen(builder, self._lanes(builder, operands[0]), operands[1])
        if not isinstance(op.type, VectorType):
            return None
        type = op.type
        if op.kind is ops.INSERTELEMENT:
            lanes = self._lanes(builder, operands[0])
            lanes = [_either(builder, operands[2], i, operands[1], v) for i, v in enumerate(lanes)]
        elif op.kind is ops.SHUFFLEVECTOR:
            pool = [*self._lanes(builder, operands[0]), *self._lanes(builder, operands[1])]
            lanes = [
                pool[index] if index >= 0 else undef(type.element) for index in op.attrs["mask"]
            ]
        elif op.kind.traits & ops.ELEMENTWISE or op.kind is ops.GEP:
            columns = [
                self._lanes(builder, new)
                if isinstance(old.type, VectorType)
                else [new] * type.count
                for old, new in zip(op.operands, operands, strict=True)
            ]
            rows = zip(*columns, strict=True)
            lanes = [builder.op(op.kind, type.element, row, op.attrs, op.flags) for row in rows]
        else:
            return None
        if self.type(type) is type:
            return builder.pack(type, lanes)
        return self.gather(builder, self.type(type), lanes)

    def _lanes(self, builder: Builder, value: Value) -> list[Value]:
        if isinstance(value.type, VectorType):
            return [builder.extract(value, lane) for lane in range(value.type.count)]
        return self.elements(builder, value)


def _either(builder: Builder, index: Value, lane: int, if_equal: Value, other: Value) -> Value:
    index = builder.resize(index, I32, signed=False)
    if (number := int_value(index)) is not None:
        return if_equal if number == lane else other
    return builder.select(builder.icmp("eq", index, lane), if_equal, other)


def _chosen(builder: Builder, lanes: list[Value], index: Value) -> Value:
    result = lanes[0]
    for lane in range(1, len(lanes)):
        result = _either(builder, index, lane, lanes[lane], result)
    return result
