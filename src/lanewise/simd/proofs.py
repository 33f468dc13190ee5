"""Drops the checks of accesses that cannot leave an object of known size."""

from __future__ import annotations

from lanewise.analysis.ranges import Ranges
from lanewise.ir.cfg import Graph
from lanewise.ir.constants import int_value
from lanewise.simd import abi
from lanewise.simd.machine_ops import ACCESSES, Inputs, access_of


def drop_proven_checks(inputs: Inputs, local_size: tuple[int, ...] | None) -> None:
    """Lanes beyond the end of a group are masked, so only the ids of real work-items count."""
    given = {}
    for value in inputs.of_kind("local_id"):
        size = local_size[inputs.meaning[value].key] if local_size else None
        given[value] = 0, (size or 1 << 62) - 1
    graph = Graph(inputs.function.body)
    ranges = Ranges(graph, given)
    for block in graph.order:
        for op in block.ops:
            if op.kind not in ACCESSES or not (access := access_of(op)).checked:
                continue
            extent = int_value(op.operands[2])
            if extent is None or (extent & abi.READ_ONLY and access.action != "read"):
                continue
            low, high = ranges.of(op.operands[1], block)
            end = high + max(access.deltas) + access.size
            if low + min(access.deltas) >= 0 and end <= extent & abi.SIZE_MASK:
                op.attrs = {**op.attrs, "access": access._replace(checked=False)}
