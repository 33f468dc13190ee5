"""Builds the functions around widened code: the loops over groups, phases and work-items."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from lanewise.analysis.divergence import Divergence
from lanewise.analysis.strides import Strides
from lanewise.diagnostics import CompileError
from lanewise.ir import ops
from lanewise.ir.cfg import reverse_postorder
from lanewise.ir.constants import address, const, int_value, zero
from lanewise.ir.core import Block, Op, Value
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import uses
from lanewise.ir.ssa import Variable
from lanewise.ir.types import I8, I32, I64, VOID, FunctionType, Type
from lanewise.simd import abi
from lanewise.simd.abi import FAULT, HEADER
from lanewise.simd.bounds import Bounds
from lanewise.simd.code import POINTER, Code
from lanewise.simd.faults import Faults
from lanewise.simd.lanes import Lanes, Mask
from lanewise.simd.machine_ops import LEAVE, RAISE, RUNTIME_CALL, Input, Inputs
from lanewise.simd.memory import Memory
from lanewise.simd.moves import Moves
from lanewise.simd.phases import END, Phase
from lanewise.simd.remarks import Remarks
from lanewise.simd.widen import Special, Widener
from lanewise.targets.processors import Processor

_UNSET = -2  # no work-item has left the phase yet


class Setting(NamedTuple):
    """What all functions of one kernel share."""

    symbol: str  # of the entry point
    module: Module
    processor: Processor
    shape: abi.Shape
    width: int
    dimension: int
    whole_vectors: bool
    sites: list[abi.Site]
    remarks: Remarks | None

    def name_of(self, callee: str) -> str:
        """Each kernel has its own copy of a function, for its own arena."""
        return f"{self.symbol}.{callee}"


class Frame:
    """A generated function. Its first parameters are the launch block, arena and stop flag."""

    def __init__(self, source: Inputs, setting: Setting, name: str, *rest: Type, result: Type):
        self.inputs = source
        self.setting = setting
        signature = FunctionType((POINTER,) * 3 + rest, () if result is VOID else (result,))
        self.function = Function(name, signature, "internal")
        self.code = Code(self.function)
        self.launch, self.arena, self.stop = self.function.params[:3]
        self.given: dict[Input, Value] = {}
        # Private memory has `copies` of each variable, and the first lane's is number `slot`.
        self.copies: Value = const(I64, setting.width)
        self.slot: Value = const(I64, 0)

    def field(self, offset: int, type: Type = I64) -> Value:
        """Something from the launch block."""
        pure, entry = self.code.pure, self.function.entry
        if (offset, type) not in pure.known:
            load = Op(ops.LOAD, type, [pure.step(I8, self.launch, offset)], {"alignment": 1})
            pure.known[offset, type] = self.code.insert_into(entry, load)
        return pure.known[offset, type]

    def value_of(self, meaning: Input, type: Type) -> Value:
        pure, (kind, key) = self.code.pure, meaning
        if meaning in self.given:
            return self.given[meaning]
        if kind == "launch":
            return self.field(key, type)
        if kind == "private":
            at, size = key
            start = pure.binary(ops.MUL, self.copies, at)
            start = pure.binary(ops.ADD, self.field(HEADER["private_offset"]), start)
            offset = pure.binary(ops.ADD, start, pure.binary(ops.MUL, self.slot, size))
            pointer = pure.step(I8, self.arena, offset)
        elif kind == "global":
            pointer = address(
                POINTER, self.setting.module.symbols[key].attrs.get("output_name", key)
            )
        else:
            pointer = pure.step(I8, self.arena if kind == "arena" else self.launch, key)
        return pure.op(ops.PTRTOINT, I64, [pointer])

    def widen(self, phase: Phase, mask: Mask, faults: Faults, special: Special) -> None:
        setting, code, order = self.setting, self.code, phase.flow.order
        ids = self.inputs.along(setting.dimension) if setting.width > 1 else []
        divergence = Divergence(phase.flow, ids if setting.width > 1 else None)
        small = setting.shape.small_objects
        strides = Strides(order, divergence.varying, ids, setting.width, small)
        if setting.remarks:
            setting.remarks.describe(phase, self.inputs, divergence, strides)
        self.lanes = lanes = Lanes(code, setting.width, divergence.varying, strides)
        used = {value for block in order for op in block.ops for value in uses(op)}
        for value, meaning in self.inputs.meaning.items():
            if value in used:
                form = lanes.first_lanes if value in lanes.varying else lanes.values
                form[value] = self.value_of(meaning, value.type)
        moves = Moves(lanes, setting.processor, code.pure.step(I8, self.arena, abi.TRASH_OFFSET))
        memory = Memory(lanes, Bounds(lanes, faults), moves, small, used)
        Widener(divergence, memory, faults, special).run(mask)

    def scalar_only(self, op: Op, faults: Faults) -> None:
        """Generate an operation that the planner allows only with one lane."""
        code, operands = self.code, [self.lanes.scalar(value) for value in op.operands]
        if op.kind is ops.CALL:
            context = self.launch, self.arena, self.stop, self.copies, self.slot
            attrs = {"callee": self.setting.name_of(op.attrs["callee"])}
            self.lanes.values[op] = code.append(ops.CALL, op.type, [*context, *operands], attrs)
            faults.poll()
        elif op.kind is RUNTIME_CALL:
            attrs = {"callee": op.attrs["function"]}
            self.lanes.values[op] = code.append(ops.CALL, op.type, operands, attrs)
        elif op.kind is RAISE:
            details = faults.details(op.attrs["site"], operands[1], operands[2], const(I64, 1))
            code.leave_if(code.icmp("ne", operands[0], 0), faults.report, details)
        else:
            raise CompileError.at(op.loc, f"'{op.kind}' is not supported on the CPU")

    def finish(self) -> Function:
        self.code.ssa.finish()
        self.function.body.blocks = reverse_postorder(self.function.body)
        return self.function


def build_function(source: Inputs, setting: Setting) -> Function:
    """A function that a kernel calls, for one work-item."""
    arguments = sorted(source.of_kind("argument"), key=lambda value: source.meaning[value].key)
    types, result = [value.type for value in arguments], source.function.signature.result
    frame = Frame(
        source, setting, setting.name_of(source.function.symbol), I64, I64, *types, result=result
    )
    code = frame.code
    frame.copies, frame.slot, *params = frame.function.params[3:]
    frame.given = {Input("argument", i): param for i, param in enumerate(params)}
    faults = Faults(code, setting.sites, frame.arena, frame.stop)

    def special(op: Op, mask: Mask) -> None:
        if op.kind is ops.RETURN:
            code.ret(*map(frame.lanes.scalar, op.operands))
        elif op.kind is ops.UNREACHABLE:
            code.ret(*[] if result is VOID else [zero(result)])
        else:
            frame.scalar_only(op, faults)

    frame.widen(Phase(source.function.body), Mask(code, 1, None), faults, special)
    faults.finish({})
    return frame.finish()


class KernelBuilder:
    """The entry point that `abi` describes."""

    def __init__(self, source: Inputs, phases: list[Phase], setting: Setting) -> None:
        self.phases = phases
        self.setting = setting
        self.frame = Frame(source, setting, setting.symbol, I64, I64, I64, I64, result=I32)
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
        frame, pure, shape = self.frame, self.code.pure, self.setting.shape
        dimensions = shape.dimensions
        for d, id in enumerate(ids):
            size: Value = const(I64, 1)
            if d < dimensions:
                fixed = shape.local_size
                size = const(I64, fixed[d]) if fixed else frame.field(HEADER["local_size"] + 8 * d)
                before = pure.binary(ops.MUL, id, size)
                offset = frame.field(HEADER["global_offset"] + 8 * d)
                frame.given[Input("origin", d)] = pure.binary(ops.ADD, offset, before)
                if not fixed:
                    left = pure.binary(ops.SUB, frame.field(HEADER["global_size"] + 8 * d), before)
                    size = pure.binary(ops.UMIN, size, left)
            frame.given[Input("group_id", d)] = id if d < dimensions else const(I64, 0)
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
            mask = self._work_items(loops)
            frame.widen(phase, mask, faults, self._special(phase, faults, done))
            faults.finish(
                {
                    FAULT[field] + 8 * d: frame.given[Input(kind, d)]
                    for field, kind in (("group", "group_id"), ("local_id", "local_id"))
                    for d in range(3)
                }
            )
            code.enter(done)
        *targets, last = [leave.attrs["phase"] for leave in phase.exits] or [END]
        if targets:
            cases = [(target, self.heads[target]) for target in dict.fromkeys(targets)]
            code.switch(code.read(self.next_phase), self.heads[last], cases)
        else:
            code.br(self.heads[last])

    def _work_items(self, loops: ExitStack) -> Mask:
        """Open the loops over a group, with the lanes' dimension innermost."""
        code, frame, pure = self.code, self.frame, self.code.pure
        width, inner = self.setting.width, self.setting.dimension
        copies: Value = const(I64, 1)
        slot: Value = const(I64, 0)
        for d in (*[d for d in (2, 1, 0) if d != inner], inner):
            size, step = frame.given[Input("local_size", d)], width if d == inner else 1
            id = loops.enter_context(self._loop(const(I64, 0), size, step))
            frame.given[Input("local_id", d)] = id
            if len(self.phases) > 1:
                padded = pure.binary(ops.AND, pure.binary(ops.ADD, size, step - 1), -step)
                slot = pure.binary(ops.ADD, pure.binary(ops.MUL, slot, padded), id)
                frame.slot, frame.copies = slot, (copies := pure.binary(ops.MUL, copies, padded))
        if self.setting.whole_vectors:
            return Mask(code, width, None)
        left = pure.binary(ops.UMIN, pure.binary(ops.SUB, size, id), width)
        return Mask.leading(code, width, left)

    def _kept(self, key: int, type: Type) -> Variable:
        if key not in self.kept:
            self.kept[key] = self.code.ssa.variable(type)
        return self.kept[key]

    def _special(self, phase: Phase, faults: Faults, done: Block) -> Callable[[Op, Mask], None]:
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
