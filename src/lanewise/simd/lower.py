"""The steps from an optimized, scalar kernel to the functions that a CPU runs."""

from __future__ import annotations

from lanewise.analysis.divergence import Flow
from lanewise.analysis.linear import LinearForms
from lanewise.ir import ops
from lanewise.ir.module import Function, Module
from lanewise.passes.pipeline import cleanup
from lanewise.simd import abi
from lanewise.simd.call_tree import find_origins
from lanewise.simd.coalesce import coalesce
from lanewise.simd.counted_loops import improve_counted_loops
from lanewise.simd.cursors import split_cursors
from lanewise.simd.entry_point import KernelBuilder
from lanewise.simd.frames import Request, Setting, build_function
from lanewise.simd.machine_ops import BARRIER, Inputs
from lanewise.simd.normalize import normalize
from lanewise.simd.objects import Objects
from lanewise.simd.phases import Phase, split_at_barriers
from lanewise.simd.plan import choose_plan
from lanewise.simd.pointers import PointerLowering
from lanewise.simd.private import place_private_variables
from lanewise.simd.proofs import drop_proven_checks
from lanewise.simd.watch import Watcher

_CYCLES_PER_NANOSECOND = 3


def lower_kernel(
    inputs: Inputs, module: Module, request: Request
) -> tuple[list[Function], abi.Entry]:
    """`module` has the kernel, whose work-item functions are already inputs, and its callees."""
    kernel, shape = inputs.function, request.shape
    declared = inputs.of_kind("argument")
    origins = find_origins(kernel, module)
    objects = Objects(kernel, len(declared), module)
    for function, found in origins.items():
        for op in function.walk():
            if op.kind is ops.ALLOCA:
                objects.add_variable(op, per_item=function is kernel)
        hidden = [v for v in objects.homes if v in found.escaped and v not in objects.findable]
        objects.findable += hidden
    callees = [Inputs(function) for function in origins if function is not kernel]
    sites: list[abi.Site] = []
    watcher = Watcher(objects, sites, module) if request.check == "full" else None
    for each in (*callees, inputs):
        PointerLowering(each, origins[each.function], objects, module, request.check != "off").run()
        _prepare(each, objects, module, shape, watcher)

    flow = Flow(kernel.body)
    plan = choose_plan(inputs, flow, shape, request.processor, request.width)
    if shape.small_objects and improve_counted_loops(inputs, flow, plan.width, plan.row_walks):
        _coalesce(inputs, objects, shape)
        normalize(kernel.body)
        flow = Flow(kernel.body)
    if request.remarks:
        request.remarks.summary = str(plan)
    for each in (*callees, inputs):
        place_private_variables(each, plan.width)
    has_barriers = any(op.kind is BARRIER for op in kernel.walk())
    if has_barriers:
        phases = split_at_barriers(inputs, objects, module, plan.dimension, plan.width)
    else:
        phases = [Phase(kernel.body, flow=flow)]

    setting = Setting(request, plan, module, sites)
    functions = [build_function(each, setting) for each in callees]
    functions.append(KernelBuilder(inputs, phases, setting).build())
    entry = abi.Entry(
        symbol=request.symbol,
        width=plan.width,
        dimension=plan.dimension,
        whole_vectors=setting.whole_vectors,
        sees_groups=request.sees_groups,
        has_barriers=has_barriers,
        local_bytes=objects.local_bytes,
        private_bytes=objects.private_bytes,
        cost=plan.cycles / _CYCLES_PER_NANOSECOND,
        has_loops=bool(flow.loops.all or callees),
        prefers_tiles=bool(flow.loops.all or plan.row_walks),
        within_loops=plan.within_loops,
        is_contended=plan.is_contended,
        written=frozenset(i for i, p in enumerate(declared) if p in origins[kernel].written),
        objects=tuple(watcher.described(shape.disjoint) if watcher else objects.described),
        sites=tuple(sites),
    )
    return functions, entry


def _prepare(
    inputs: Inputs, objects: Objects, module: Module, shape: abi.Shape, watcher: Watcher | None
) -> None:
    function = inputs.function
    cleanup(function, module)
    drop_proven_checks(inputs, shape.local_size)
    if watcher:
        watcher.instrument(inputs, shape.dimensions)
    _coalesce(inputs, objects, shape)
    if function.is_kernel:
        split_cursors(function.body, inputs.of_kind("local_id"))
    normalize(function.body)


def _coalesce(inputs: Inputs, objects: Objects, shape: abi.Shape) -> None:
    separate = set(inputs.of_kind("arena", "own", "global", "block"))
    if shape.disjoint:  # an argument that is a number may be an address in any of the buffers
        starts = {object.argument for object in objects.described}
        separate.update(v for v in inputs.of_kind("launch") if inputs.meaning[v].key in starts)
    coalesce(inputs.function, LinearForms(32 if shape.small_objects else 64), separate)
