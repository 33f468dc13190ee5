"""A generated function: where its inputs come from, and how it calls others."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.analysis.divergence import Divergence
from lanewise.analysis.strides import Strides
from lanewise.diagnostics import CompileError
from lanewise.ir import ops
from lanewise.ir.cfg import reverse_postorder
from lanewise.ir.constants import address, const, zero
from lanewise.ir.core import Op, Value
from lanewise.ir.module import Function, Module
from lanewise.ir.types import I8, I64, VOID, FunctionType, Type
from lanewise.simd import abi
from lanewise.simd.abi import HEADER
from lanewise.simd.bounds import Bounds
from lanewise.simd.code import POINTER, Code
from lanewise.simd.faults import Faults
from lanewise.simd.lanes import Lanes, Mask
from lanewise.simd.machine_ops import RAISE, RUNTIME_CALL, Input, Inputs
from lanewise.simd.memory import Memory
from lanewise.simd.moves import Moves
from lanewise.simd.phases import Phase
from lanewise.simd.plan import Plan
from lanewise.simd.remarks import Remarks
from lanewise.simd.widen import Special, Widener
from lanewise.targets.processors import Processor


class Request(NamedTuple):
    symbol: str  # of the entry point
    shape: abi.Shape
    processor: Processor
    sees_groups: bool
    check: str
    width: int = 0  # 0 leaves it to the planner
    remarks: Remarks | None = None  # to fill in


class Setting(NamedTuple):
    """What all functions of one kernel share."""

    request: Request
    plan: Plan
    module: Module
    sites: list[abi.Site]

    @property
    def whole_vectors(self) -> bool:
        """Whether every vector is known to have a work-item in each lane."""
        shape, (width, dimension, *_) = self.request.shape, self.plan
        is_known = shape.local_size or (shape.global_size and not self.request.sees_groups)
        return width == 1 or (bool(is_known) and shape.lanes_available[dimension] % width == 0)

    def name_of(self, callee: str) -> str:
        """Each kernel has its own copy of a function, for its own arena."""
        return f"{self.request.symbol}.{callee}"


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
        self.copies: Value = const(I64, setting.plan.width)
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
            attrs = self.setting.module.symbols[key].attrs
            pointer = address(POINTER, attrs.get("output_name", key))
        else:
            pointer = pure.step(I8, self.arena if kind == "arena" else self.launch, key)
        return pure.op(ops.PTRTOINT, I64, [pointer])

    def widen(self, phase: Phase, mask: Mask, faults: Faults, special: Special) -> None:
        (request, plan, *_), code, order = self.setting, self.code, phase.flow.order
        ids = self.inputs.along(plan.dimension) if plan.width > 1 else None
        divergence, small = Divergence(phase.flow, ids), request.shape.small_objects
        strides = Strides(order, divergence.varying, ids or (), plan.width, small)
        if request.remarks:
            request.remarks.describe(phase, self.inputs, divergence, strides)
        self.lanes = lanes = Lanes(code, plan.width, divergence.varying, strides)
        used = phase.flow.used_values()
        for value, meaning in self.inputs.meaning.items():
            if value in used:
                form = lanes.first_lanes if value in lanes.varying else lanes.values
                form[value] = self.value_of(meaning, value.type)
        moves = Moves(lanes, request.processor, code.pure.step(I8, self.arena, abi.TRASH_OFFSET))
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
    name = setting.name_of(source.function.symbol)
    frame = Frame(source, setting, name, I64, I64, *types, result=result)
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
