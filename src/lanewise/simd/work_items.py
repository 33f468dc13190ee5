"""Replaces the work-item functions and barriers of a kernel by inputs and constants."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import const, int_value
from lanewise.ir.core import Op, Value
from lanewise.ir.rewrite import rewrite
from lanewise.ir.types import I64, VOID
from lanewise.simd.abi import HEADER, Shape
from lanewise.simd.machine_ops import BARRIER, Inputs

# Each function's value in a dimension that the launch does not have.
_BEYOND = {
    "cl.get_global_id": 0,
    "cl.get_global_size": 1,
    "cl.get_global_offset": 0,
    "cl.get_local_id": 0,
    "cl.get_local_size": 1,
    "cl.get_enqueued_local_size": 1,
    "cl.get_group_id": 0,
    "cl.get_num_groups": 1,
}
_FIELDS = {
    "cl.get_global_size": "global_size",
    "cl.get_global_offset": "global_offset",
    "cl.get_enqueued_local_size": "local_size",
    "cl.get_num_groups": "groups",
}
NAMES = {*_BEYOND, "cl.get_work_dim", "cl.barrier"}
GROUP_NAMES = {name for name in NAMES if "global" not in name} - {"cl.get_work_dim"}


def lower_work_items(inputs: Inputs, shape: Shape) -> None:
    dimensions = shape.dimensions

    def along(builder: Builder, name: str, dimension: int) -> Value:
        if not 0 <= dimension < dimensions:
            return const(I64, _BEYOND[name])
        size = shape.local_size[dimension] if shape.local_size else None
        if size and name.endswith("local_size"):
            return const(I64, size)
        if name in _FIELDS:
            return inputs.get("launch", HEADER[_FIELDS[name]] + 8 * dimension)
        if name == "cl.get_global_id":
            local_id = along(builder, "cl.get_local_id", dimension)
            return builder.binary(ops.ADD, inputs.get("origin", dimension), local_id)
        if name == "cl.get_local_id" and size == 1:
            return const(I64, 0)
        return inputs.get(name.removeprefix("cl.get_"), dimension)

    def visit(builder: Builder, op: Op) -> Value | None:
        name = op.kind.name
        if name not in NAMES:
            return None
        value: Value
        if name == "cl.barrier":
            return builder.append(BARRIER, VOID, op.operands)
        if name == "cl.get_work_dim":
            known = const(I64, dimensions) if shape.global_size else None
            value = known or inputs.get("launch", HEADER["work_dim"])
        elif (dimension := int_value(op.operands[0])) is not None:
            value = along(builder, name, dimension)
        else:
            value = const(I64, _BEYOND[name])
            for dimension in range(dimensions):
                chosen = builder.icmp("eq", op.operands[0], dimension)
                value = builder.select(chosen, along(builder, name, dimension), value)
        return builder.resize(value, op.type, signed=False)

    rewrite(inputs.function.body, visit)
