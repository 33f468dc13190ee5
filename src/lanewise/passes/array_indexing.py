"""Finds the private arrays whose every index would be a constant if loops were unrolled."""

from __future__ import annotations

from lanewise.analysis.loops import Loop, Loops
from lanewise.ir import ops
from lanewise.ir.cfg import Graph
from lanewise.ir.core import Op, Value
from lanewise.ir.module import Function, Module
from lanewise.passes.aliasing import Aliasing
from lanewise.passes.trip_counts import exit_conditions

_ARRAY_BYTES = 512
_ROUNDS = 4


def array_indexing(function: Function, module: Module, graph: Graph, loops: Loops) -> set[Op]:
    """The variable steps into those small private arrays that only loop counters index."""
    counted = _counted_values(graph, loops)
    aliasing, layout = Aliasing(function, module), module.layout
    steps: dict[Value, list[Op]] = {}
    hopeless: set[Value] = set()
    for op in (op for block in graph.order for op in block.ops if op.kind is ops.GEP):
        indices = [index for index in op.operands[1:] if index.kind is not ops.CONST]
        if indices and (array := aliasing.place(op).root).kind is ops.ALLOCA:
            assert isinstance(array, Op)
            steps.setdefault(array, []).append(op)
            is_small = layout.size(array.attrs["elem_type"]) <= _ARRAY_BYTES
            if not (is_small and counted.issuperset(indices)):
                hopeless.add(array)
    return {op for array, found in steps.items() if array not in hopeless for op in found}


def _counted_values(graph: Graph, loops: Loops) -> set[Value]:
    """What depends on counters and constants alone. At first every loop argument is a counter."""
    operations = [op for block in graph.order for op in block.ops if op.operands and not op.edges]
    constants = {value for op in operations for value in op.operands if value.kind is ops.CONST}
    counters = {arg for loop in loops.all for arg in loop.header.args}
    for _ in range(_ROUNDS):
        counted = constants | counters
        for op in operations:
            if counted.issuperset(op.operands) and op.kind is not ops.ALLOCA:
                counted.add(op)
        confirmed = {arg for loop in loops.all for arg in _counters(loop, graph, counted)}
        if confirmed == counters:
            break
        counters = confirmed
    return counted


def _counters(loop: Loop, graph: Graph, counted: set[Value]) -> list[Value]:
    passed = zip(*[edge.args for _, edge in graph.incoming[loop.header]], strict=True)
    counters = {
        arg: values
        for arg, values in zip(loop.header.args, passed, strict=True)
        if all(value.kind is ops.CONST or value in counted for value in values)
    }
    tests = [test in counted for block, _ in loop.exits() for test in exit_conditions(block, loop)]
    # A loop that starts from an outer counter is copied for each of that counter's values, which
    # pays only if no data can end it.
    stands_alone = any(value.kind is ops.CONST for values in counters.values() for value in values)
    return list(counters) if any(tests) and (stands_alone or all(tests)) else []
