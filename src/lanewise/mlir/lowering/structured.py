"""Turns scf's regions into blocks and branches, and builds such regions for other lowerings."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import const
from lanewise.ir.core import Block, Edge, Op, Region, Value
from lanewise.ir.dialects import func, llvm_extras, memref, scf
from lanewise.ir.dialects.arith import INDEX_CAST
from lanewise.ir.dialects.forms import parts
from lanewise.ir.ops import OpKind
from lanewise.ir.rewrite import Replacements, replace_uses
from lanewise.ir.types import I1, I64, POINTERS, PRIVATE, VOID, Type
from lanewise.mlir.lowering.indices import ARITH

Body = Callable[[Value, Sequence[Value]], Sequence[Value]]
_CF = {**ARITH, ops.BR: func.BR, ops.COND_BR: func.COND_BR, ops.SWITCH: func.SWITCH}


def build_region(
    b: Builder,
    types: Sequence[Type],
    fill: Callable[[list[Value]], Sequence[Value]],
    end: OpKind = scf.YIELD,
) -> Region:
    outer, block = b.block, Block(types)
    b.block = block
    b.append(end, VOID, list(fill(block.args)))
    b.block = outer
    return Region([block])


def add_structured(
    b: Builder, kind: OpKind, operands: Sequence[Value], types: Sequence[Type], *regions: Region
) -> Sequence[Value]:
    op = b.append(kind, VOID, list(operands))
    op.set_result_types(types)
    op.regions = regions
    return op.results


def build_for(b: Builder, count: Value, inits: Sequence[Value], body: Body) -> Sequence[Value]:
    """Run `body(counter, carried)` so many times."""
    types = scf.types_of(inits)
    region = build_region(b, [count.type, *types], lambda args: body(args[0], args[1:]))
    return add_structured(
        b, scf.FOR, [const(count.type, 0), count, const(count.type, 1), *inits], types, region
    )


def build_if(
    b: Builder,
    condition: Value,
    then: Callable[[], Sequence[Value]],
    otherwise: Sequence[Value] = (),
) -> Sequence[Value]:
    regions = build_region(b, (), lambda _: then()), build_region(b, (), lambda _: otherwise)
    return add_structured(b, scf.IF, [condition], scf.types_of(otherwise), *regions)


def flatten(
    owner: Op, wanted: Callable[[Op], bool] = lambda op: True, in_llvm: bool = False
) -> None:
    """Lower the wanted operations, wherever they stand in a region that may have many blocks."""
    replacements: Replacements = {}
    pending = [owner]
    while pending:
        op = pending.pop()
        for region in op.regions:
            if op.kind.form in ("function", "unknown") or op.kind is scf.EXECUTE_REGION:
                _Flattener(region, wanted, in_llvm, replacements).run()
            pending += [inner for block in region.blocks for inner in block.ops if inner.regions]
    for region in owner.regions:
        replace_uses(region, replacements)


class _Flattener(Builder):
    def __init__(
        self,
        region: Region,
        wanted: Callable[[Op], bool],
        in_llvm: bool,
        replacements: Replacements,
    ) -> None:
        super().__init__(Block())
        self.region = region
        self.wanted = wanted
        self.in_llvm = in_llvm
        self.replacements = replacements

    def run(self) -> None:
        blocks, self.region.blocks = self.region.blocks, []
        for block in blocks:
            self.place(block)

    def place(self, block: Block) -> None:
        pending, block.ops = block.ops, []
        self.start(block)
        self.emit(pending)

    def start(self, block: Block) -> list[Value]:
        self.region.blocks.append(block)
        self.block = block
        return block.args

    def emit(self, body: Sequence[Op]) -> None:
        for op in body:
            lower = _LOWERINGS.get(op.kind)
            if lower and self.wanted(op) and (op.kind is not scf.FORALL or not op.results):
                self.loc = op.loc
                self.replacements.update(zip(op.results, lower(self, op), strict=True))
            else:
                self.block.ops.append(op)

    def inline(self, region: Region, args: Sequence[Value]) -> Op:
        """Add a region of one block here. Gives its terminator, which is left out."""
        loc, block = self.loc, region.blocks[0]
        self.replacements.update(zip(block.args, args, strict=True))
        self.emit(block.ops[:-1])
        self.loc = loc
        return block.terminator

    def kind(self, core: OpKind) -> OpKind:
        return core if self.in_llvm else _CF[core]

    def branch(self, kind: OpKind, operands: Sequence[Value], *edges: Edge) -> Op:
        op = self.append(self.kind(kind), VOID, operands)
        op.edges = edges
        return op

    def loop(
        self,
        lower: Value,
        upper: Value,
        step: Value,
        inits: Sequence[Value],
        body: Body,
        signed: bool = True,
    ) -> Sequence[Value]:
        header, inside, after = Block(scf.types_of([lower, *inits])), Block(), Block()
        self.branch(ops.BR, (), Edge(header, [lower, *inits]))
        counter, *carried = self.start(header)
        attrs = {"predicate": "slt" if signed else "ult"}
        goes_on = self.append(self.kind(ops.ICMP), I1, [counter, upper], attrs)
        self.branch(ops.COND_BR, [goes_on], Edge(inside), Edge(after))
        self.start(inside)
        yielded = body(counter, carried)
        stepped = self.append(
            self.kind(ops.ADD), counter.type, [counter, step], flags=ops.NSW * signed
        )
        self.branch(ops.BR, (), Edge(header, [stepped, *yielded]))
        self.start(after)
        return carried


def _for(f: _Flattener, op: Op) -> Sequence[Value]:
    def body(counter: Value, carried: Sequence[Value]) -> Sequence[Value]:
        return f.inline(op.regions[0], [counter, *carried]).operands

    lower, upper, step, *inits = op.operands
    return f.loop(lower, upper, step, inits, body, signed="unsignedCmp" not in op.attrs)


def _choice(f: _Flattener, op: Op) -> Sequence[Value]:
    """scf.if and scf.index_switch: one of the regions runs."""
    after = Block(scf.types_of(op.results))
    starts = [Block() if region.blocks else after for region in op.regions]
    if op.kind is scf.IF:
        f.branch(ops.COND_BR, op.operands, *map(Edge, starts))
    else:
        branch = f.branch(ops.SWITCH, [f.append(INDEX_CAST, I64, op.operands)], *map(Edge, starts))
        branch.attrs = {"case_values": tuple(case & I64.mask for case in op.attrs["cases"])}
    for start, region in zip(starts, op.regions, strict=True):
        if region.blocks:
            f.start(start)
            f.branch(ops.BR, (), Edge(after, f.inline(region, ()).operands))
    return f.start(after)


def _while(f: _Flattener, op: Op) -> Sequence[Value]:
    header, inside, after = Block(scf.types_of(op.operands)), Block(), Block()
    f.branch(ops.BR, (), Edge(header, op.operands))
    condition, *values = f.inline(op.regions[0], f.start(header)).operands
    f.branch(ops.COND_BR, [condition], Edge(inside), Edge(after))
    f.start(inside)
    f.branch(ops.BR, (), Edge(header, f.inline(op.regions[1], values).operands))
    f.start(after)
    return values


def _execute_region(f: _Flattener, op: Op) -> Sequence[Value]:
    after = Block(scf.types_of(op.results))
    f.branch(ops.BR, (), Edge(op.regions[0].blocks[0]))
    for block in op.regions[0].blocks:
        f.place(block)
        if f.block.terminator.kind in (scf.YIELD, memref.SCOPE_RETURN):
            f.branch(ops.BR, (), Edge(after, f.block.ops.pop().operands))
    return f.start(after)


def _alloca_scope(f: _Flattener, op: Op) -> Sequence[Value]:
    saved = f.append(llvm_extras.STACK_SAVE, POINTERS[PRIVATE])
    results = _execute_region(f, op)
    f.append(llvm_extras.STACK_RESTORE, VOID, [saved])
    return results


def _parallel(f: _Flattener, op: Op) -> Sequence[Value]:
    """The iterations run one after another."""
    named = parts(op)
    bounds = [named["lower"], named["upper"], named["steps"]]
    if op.kind is scf.FORALL:
        bounds = [*scf.forall_bounds(op)]

    def nest(counters: list[Value], totals: Sequence[Value]) -> Sequence[Value]:
        if len(counters) < len(bounds[0]):
            lower, upper, step = (values[len(counters)] for values in bounds)
            return f.loop(
                lower, upper, step, totals, lambda i, carried: nest([*counters, i], carried)
            )
        last = f.inline(op.regions[0], counters)
        pairs = zip(last.regions, totals, last.operands, strict=False)
        return [f.inline(region, [total, value]).operands[0] for region, total, value in pairs]

    return nest([], named["inits"])


_LOWERINGS: dict[OpKind, Callable[[_Flattener, Op], Sequence[Value]]] = {
    scf.FOR: _for,
    scf.IF: _choice,
    scf.INDEX_SWITCH: _choice,
    scf.WHILE: _while,
    scf.EXECUTE_REGION: _execute_region,
    scf.PARALLEL: _parallel,
    scf.FORALL: _parallel,
    memref.ALLOCA_SCOPE: _alloca_scope,
}
