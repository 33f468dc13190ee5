"""Builds the loops around a kernel's widened code: over groups, phases and work-items."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from lanewise.ir import ops
from lanewise.ir.constants import const, int_value
from lanewise.ir.core import Block, Op, Value
from lanewise.ir.module import Function
from lanewise.ir.ssa import Variable
from lanewise.ir.types import I32, I64, Type
from lanewise.simd import abi
from lanewise.simd.abi import FAULT, HEADER
from lanewise.simd.faults import Faults
from lanewise.simd.frames import Frame, Setting
from lanewise.simd.lanes import Mask
from lanewise.simd.machine_ops import ACCESSES, LEAVE, Input, Inputs
from lanewise.simd.phases import END, Phase
from lanewise.simd.widen import Special

_UNSET = -2  # no work-item has left the phase yet
_MANY_ACCESSES = 4


def _has_many_accesses(phase: Phase) -> bool:
    return sum(op.kind in ACCESSES for b in phase.flow.order for op in b.ops) >= _MANY_ACCESSES


class KernelBuilder:
    """The entry point that `abi` describes."""

    def __init__(self, source: Inputs, phases: list[Phase], setting: Setting) -> None:
        self.phases = phases
        self.setting = setting
        self.frame = Frame(source, setting, setting.request.symbol, I64, I64, I64, I64, result=I32)
        self.code = self.frame.code
        self.kept: dict[int, Variable] = {}
        self.next_phase = self.code.ssa.variable(I64)
        self.heads = {number: self.code.new_block() for number in range(END, len(phases))}

    def build(self) -> Function:
        code, frame = self.code, self.frame
        x_begin, x_end, *others = frame.function.params[3:]
        exits = [
            (n, op.attrs["phase"]) for n, phase in enumerate(self.phases) for op in phase.exits
        ]
        repeated = {target for source, target in exits if target <= source}
        with self._loop(x_begin, x_end, 1) as x:
            self._describe_group([x, *others])
            code.br(self.heads[0])
            for number, phase in enumerate(self.phases):
                code.enter(self.heads[number])
                if number in repeated:
                    self._poll()
                self._phase(phase)
            code.enter(self.heads[END])
        code.ret(const(I32, 0))
        frame.function.linkage = "external"
        return frame.finish()

    def _poll(self) -> None:
        """A loop around a barrier has no latch in any phase, but must still be able to stop."""
        code = self.code
        leave, onward = code.new_block(), code.new_block()
        stopped = code.load(I32, self.frame.stop, 4, ops.VOLATILE)
        code.cond_br(code.icmp("ne", stopped, 0), leave, onward)
        code.enter(leave)
        code.ret(const(I32, 1))
        code.enter(onward)

    @contextmanager
    def _loop(self, begin: Value, end: Value, step: int) -> Iterator[Value]:
        """A loop that runs at least once."""
        code, first, last = self.code, int_value(begin), int_value(end)
        if first is not None and last is not None and last - first <= step:
            yield begin
            return
        header, done, outside = code.new_block(I64), code.new_block(), code.loop_start
        code.br(header, [begin])
        code.enter(header)
        code.loop_start = code.ranks[header]
        yield header.args[0]
        following = code.append(ops.ADD, I64, (header.args[0], const(I64, step)))
        code.cond_br(code.icmp("ult", following, end), header, done, [following])
        code.enter(done)
        code.loop_start = outside

    def _describe_group(self, ids: list[Value]) -> None:
        frame, pure, shape = self.frame, self.code.pure, self.setting.request.shape
        for d, id in enumerate(ids):
            size: Value = const(I64, 1)
            if d < shape.dimensions:
                fixed = shape.local_size
                size = const(I64, fixed[d]) if fixed else frame.field(HEADER["local_size"] + 8 * d)
                before = pure.binary(ops.MUL, id, size)
                offset = frame.field(HEADER["global_offset"] + 8 * d)
                frame.given[Input("origin", d)] = pure.binary(ops.ADD, offset, before)
                if not fixed:
                    left = pure.binary(ops.SUB, frame.field(HEADER["global_size"] + 8 * d), before)
                    size = pure.binary(ops.UMIN, size, left)
            frame.given[Input("group_id", d)] = id if d < shape.dimensions else const(I64, 0)
            frame.given[Input("local_size", d)] = size
        frame.given[Input("lane")] = const(I64, 0)

    def _phase(self, phase: Phase) -> None:
        code, frame = self.code, self.frame
        for value, meaning in frame.inputs.meaning.items():
            if meaning.kind == "kept" and meaning.key in phase.keys:
                frame.given[meaning] = code.read(self._kept(meaning.key, value.type))
        code.write(self.next_phase, const(I64, _UNSET))
        faults = Faults(code, self.setting.sites, frame.arena, frame.stop)
        done = code.new_block()
        with ExitStack() as loops:
            mask = self._work_items(phase, loops)
            frame.widen(phase, mask, faults, self._special(phase, faults, done))
            faults.finish(self._position())
            code.enter(done)
        *targets, last = [leave.attrs["phase"] for leave in phase.exits] or [END]
        if targets:
            cases = [(target, self.heads[target]) for target in dict.fromkeys(targets)]
            code.switch(code.read(self.next_phase), self.heads[last], cases)
        else:
            code.br(self.heads[last])

    def _position(self) -> dict[int, Value]:
        """The current ids, by their places in the fault record."""
        fields = ("group", "group_id"), ("local_id", "local_id")
        given = self.frame.given
        return {FAULT[f] + 8 * d: given[Input(kind, d)] for f, kind in fields for d in range(3)}

    def _work_items(self, phase: Phase, loops: ExitStack) -> Mask:
        """Open the loops over a group, with the lanes' dimension innermost."""
        code, frame, pure = self.code, self.frame, self.code.pure
        width, inner = self.setting.plan.width, self.setting.plan.dimension
        copies: Value = const(I64, 1)
        slot: Value = const(I64, 0)
        for d in (*[d for d in (2, 1, 0) if d != inner], inner):
            size, step = frame.given[Input("local_size", d)], width if d == inner else 1
            id = loops.enter_context(self._loop(const(I64, 0), size, step))
            if step > 1 and id.kind is not ops.CONST and _has_many_accesses(phase):
                # Strength reduction would take LLVM milliseconds and then run out of registers,
                # so the counter hides behind a zero that LLVM cannot see.
                zero = pure.binary(ops.LSHR, frame.field(HEADER["work_dim"]), 8)
                id = pure.binary(ops.OR, id, zero)
            frame.given[Input("local_id", d)] = id
            if len(self.phases) > 1:
                padded = pure.binary(ops.AND, pure.binary(ops.ADD, size, step - 1), -step)
                slot = pure.binary(ops.ADD, pure.binary(ops.MUL, slot, padded), id)
                copies = pure.binary(ops.MUL, copies, padded)
                frame.slot, frame.copies = slot, copies
        if self.setting.whole_vectors:
            return Mask(code, width, None)
        left = pure.binary(ops.UMIN, pure.binary(ops.SUB, size, id), width)
        return Mask.leading(code, width, left)

    def _kept(self, key: int, type: Type) -> Variable:
        if key not in self.kept:
            self.kept[key] = self.code.ssa.variable(type)
        return self.kept[key]

    def _special(self, phase: Phase, faults: Faults, done: Block) -> Special:
        code, frame = self.code, self.frame

        def special(op: Op, mask: Mask) -> None:
            if op.kind.traits & ops.TERMINATOR:
                code.br(done)
            elif op.kind is LEAVE:
                for key, value in zip(op.attrs["keys"], op.operands, strict=True):
                    code.write(self._kept(key, value.type), frame.lanes.scalar(value))
                if phase.may_split:
                    self._check_agreement(op.attrs["phase"], mask, faults)
                code.write(self.next_phase, const(I64, op.attrs["phase"]))
            else:
                frame.scalar_only(op, faults)

        return special

    def _check_agreement(self, target: int, mask: Mask, faults: Faults) -> None:
        """Fault if earlier work-items went to another barrier. The offset names theirs."""
        code = self.code
        earlier = code.read(self.next_phase)
        places = tuple((n, abi.Place.of(phase.barrier)) for n, phase in enumerate(self.phases) if n)
        site = abi.Site("barrier", "", places, step=target)
        is_set, differs = code.icmp("ne", earlier, _UNSET), code.icmp("ne", earlier, target)
        details = faults.details(site, earlier, const(I64, 0), mask.bits)
        code.leave_if(code.binary(ops.AND, is_set, differs), faults.report, details)
