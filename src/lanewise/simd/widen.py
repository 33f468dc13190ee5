"""Generates the code that takes one vector of work-items through a region.

`analysis.divergence` has decided the order. Here each block gets a mask, which is its parent's
unless lanes wait elsewhere, and is skipped when the mask is empty. Masks and block arguments are
variables: an edge adds its lanes to the first and blends their values into the second.
"""

from __future__ import annotations

from collections.abc import Callable

from lanewise.analysis.divergence import Divergence
from lanewise.analysis.loops import Loop
from lanewise.diagnostics import CompileError
from lanewise.ir import ops
from lanewise.ir.constants import const, zero
from lanewise.ir.core import Block, Edge, Op, Value
from lanewise.ir.ssa import Variable
from lanewise.ir.types import I1, I64, VOID, StructType
from lanewise.simd.abi import Place, Site
from lanewise.simd.code import LONGEST_BLOCK
from lanewise.simd.faults import Faults
from lanewise.simd.lanes import Mask, compute
from lanewise.simd.machine_ops import ACCESSES, SERIAL, access_of
from lanewise.simd.memory import Memory

_MOST_UNGUARDED = 12  # operations that cost less than a badly predicted branch

Special = Callable[[Op, Mask], None]
"""Generates a call, a return or the end of a phase, which depend on the surrounding function."""


class Widener:
    def __init__(self, divergence: Divergence, memory: Memory, faults: Faults, special: Special):
        self.divergence = divergence
        self.flow = divergence.flow
        self.memory = memory
        self.lanes = memory.lanes
        self.code = memory.code
        self.faults = faults
        self.special = special
        self.starts = {block: self.code.new_block() for block in self.flow.order}
        self.masks: dict[Block, Mask] = {}
        self.may_be_empty: set[Block] = set()
        self.arriving: dict[Block, Variable] = {}  # the masks that are not the parent's
        self.arguments: dict[Value, Variable] = {}

    def run(self, mask: Mask) -> None:
        code, flow, lanes = self.code, self.flow, self.lanes
        for block in flow.order[1:]:
            if not self.divergence.has_parents_lanes(block):
                self.arriving[block] = code.ssa.variable(lanes.wide(I1))
            for arg in block.args:
                type = lanes.wide(arg.type) if arg in lanes.varying else arg.type
                self.arguments[arg] = code.ssa.variable(type)
        outside, loop_starts = code.loop_start, dict[Loop, int]()
        code.br(self.starts[flow.order[0]])
        for block in flow.order:
            code.enter(self.starts[block])
            loop = flow.loops.innermost.get(block)
            code.loop_start = (
                loop_starts.setdefault(loop, code.ranks[code.block]) if loop else outside
            )
            self._block(block, self._mask_of(block) if block in flow.parent else mask)
        code.loop_start = outside

    def _mask_of(self, block: Block) -> Mask:
        code, parent = self.code, self.flow.parent[block]
        if block in self.arriving:
            mask = Mask(code, self.lanes.width, code.read(self.arriving[block]))
            may_be_empty = block not in self.flow.headers
        else:
            mask, may_be_empty = self.masks[parent], parent in self.may_be_empty
        if may_be_empty and self._is_harmless(block):
            self.may_be_empty.add(block)
        elif may_be_empty:
            body = code.new_block()
            code.cond_br(mask.any, body, self._next_waiting(block))
            code.enter(body)
            mask = mask.from_here(code)
        return mask

    def _is_harmless(self, block: Block) -> bool:
        """Whether it is safe and cheap to run a block with no lanes."""
        if len(block.ops) > _MOST_UNGUARDED or self.flow.children[block]:
            return False
        is_pure = not any(op.kind.traits & ops.IMPURE for op in block.ops[:-1])
        return is_pure and len(block.edges) == 1 and block not in self.flow.latches

    def _next_waiting(self, block: Block) -> Block:
        return self.starts[self.divergence.first(self.divergence.waiting[block])]

    def _block(self, block: Block, mask: Mask) -> None:
        code, lanes = self.code, self.lanes
        self.masks[block] = mask
        self.memory.bounds.passed = set()
        for arg in block.args if block in self.flow.parent else ():
            lanes.values[arg] = code.read(self.arguments[arg])
        for count, op in enumerate(block.ops[:-1], 1):
            self._operation(op, mask)
            if count % LONGEST_BLOCK == 0:
                self.faults.poll()  # to cut the block
        for child in self.flow.children[block]:
            if child in self.arriving:
                code.write(self.arriving[child], zero(lanes.wide(I1)))
        if block in self.flow.latches and "ends_soon" not in block.terminator.attrs:
            self.faults.poll()
        if not block.edges and self.divergence.waiting[block]:
            code.br(self._next_waiting(block))  # they are bound for an endless loop
        elif not block.edges:
            self.special(block.terminator, mask)
        elif self.divergence.diverges(block):
            self._divergent_branch(block, mask)
        else:
            self._uniform_branch(block, mask)

    def _operation(self, op: Op, mask: Mask) -> None:
        lanes, kind = self.lanes, op.kind
        if kind in ACCESSES:
            results = self.memory.access(op, mask)
            if isinstance(op.type, StructType) and (kind is SERIAL or access_of(op).parts[1:]):
                lanes.fields[op] = results
            elif results:
                lanes.values[op] = results[0]
        elif kind is ops.EXTRACTVALUE and op.operands[0] in lanes.fields:
            lanes.values[op] = lanes.fields[op.operands[0]][op.attrs["position"][0]]
        elif kind is ops.FENCE:
            self.code.append(kind, VOID, (), op.attrs)
        elif kind is ops.TRAP:
            site, nothing = Site("trap", "", ((0, Place.of(op.loc)),)), zero(I64)
            details = self.faults.details(site, nothing, nothing, mask.bits)
            self.code.leave_if(mask.any, self.faults.report, details)
        elif kind.form == "builtin" or kind is ops.INTRINSIC:
            name = op.attrs.get("intrin") or kind.name.removeprefix("cl.")
            raise CompileError.at(op.loc, f"'{name}' is not supported on the CPU")
        elif kind.traits & ops.IMPURE:
            self.special(op, mask)
        elif op not in lanes.varying:
            operands = [lanes.scalar(value) for value in op.operands]
            lanes.values[op] = compute(self.code, op, op.type, operands)
        elif not lanes.is_lazy(op):
            lanes.values[op] = lanes.widened(self.code, op)

    def _uniform_branch(self, block: Block, mask: Mask) -> None:
        code, source, waiting = self.code, block.terminator, self.divergence.waiting[block]
        hops = [self.starts[hop] for hop in self.divergence.hops[block]]
        if len(hops) == 1:
            self._send(block.edges[0], mask, block.edges[0].block in waiting)
            code.br(hops[0])
            return
        attrs = source.attrs if source.kind is ops.SWITCH else {}
        branch = code.append(source.kind, VOID, [self.lanes.scalar(source.operands[0])], attrs)
        branch.edges = [Edge(hop) for hop in hops]
        for edge, generated in zip(block.edges, branch.edges, strict=True):
            if edge.args or edge.block in self.arriving:
                hop, generated.block = generated.block, code.new_block()
                code.enter(generated.block)
                self._send(edge, mask, edge.block in waiting)
                code.br(hop)

    def _divergent_branch(self, block: Block, mask: Mask) -> None:
        code, source = self.code, block.terminator
        selector = self.lanes.vector(source.operands[0])
        if source.kind is ops.COND_BR:
            conditions = [selector, code.invert(selector)]
        else:
            cases = [code.icmp("eq", selector, number) for number in source.attrs["case_values"]]
            matched: Value = zero(self.lanes.wide(I1))
            for case in cases:
                matched = code.binary(ops.OR, matched, case)
            conditions = [code.invert(matched), *cases]
        occupied = set(self.divergence.waiting[block])
        for edge, condition in zip(block.edges, conditions, strict=True):
            self._send(edge, mask.where(code, condition), edge.block in occupied)
            occupied.add(edge.block)
        code.br(self.starts[self.divergence.hops[block][0]])

    def _send(self, edge: Edge, mask: Mask, joins: bool) -> None:
        """Move lanes along an edge. With `joins`, others may be waiting at its end."""
        code, lanes = self.code, self.lanes
        moving = const(lanes.wide(I1), 1) if mask.value is None else mask.value
        for arg, value in zip(edge.block.args, edge.args, strict=True):
            variable = self.arguments[arg]
            new = lanes.vector(value) if arg in lanes.varying else lanes.scalar(value)
            code.write(variable, code.select(moving, new, code.read(variable)) if joins else new)
        if variable_mask := self.arriving.get(edge.block):
            everyone = code.binary(ops.OR, moving, code.read(variable_mask)) if joins else moving
            code.write(variable_mask, everyone)
