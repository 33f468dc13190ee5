"""How SPIR-V, AMDGPU and PTX ask where a work-item is, and wait for others, as OpenCL's built-ins.

Some answers come from calls, and some from loads: of SPIR-V's built-in variables, and of the
records that AMD's runtime fills in.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import Address, Const, const
from lanewise.ir.core import Op, Value
from lanewise.ir.module import Function, Global, Module
from lanewise.ir.rewrite import reachable_symbols, rewrite, users
from lanewise.ir.types import (
    I32,
    VOID,
    ArrayType,
    FunctionType,
    IntType,
    PointerType,
    Type,
    VectorType,
    vector,
)
from lanewise.llvm.reader.builtins import Translate, call_builtin
from lanewise.passes.dead_code import dead_code
from lanewise.targets.builtins import overloads
from lanewise.targets.mangling import mangle
from lanewise.targets.spaces import SPIR

SPIRV_PREFIX = "__spirv_BuiltIn"
SPIRV_QUERIES = {
    "WorkDim": "get_work_dim",
    "GlobalSize": "get_global_size",
    "GlobalInvocationId": "get_global_id",
    "GlobalOffset": "get_global_offset",
    "GlobalLinearId": "get_global_linear_id",
    "WorkgroupSize": "get_local_size",
    "EnqueuedWorkgroupSize": "get_enqueued_local_size",
    "LocalInvocationId": "get_local_id",
    "LocalInvocationIndex": "get_local_linear_id",
    "NumWorkgroups": "get_num_groups",
    "WorkgroupId": "get_group_id",
    "SubgroupSize": "get_sub_group_size",
    "SubgroupMaxSize": "get_max_sub_group_size",
    "NumSubgroups": "get_num_sub_groups",
    "NumEnqueuedSubgroups": "get_enqueued_num_sub_groups",
    "SubgroupId": "get_sub_group_id",
    "SubgroupLocalInvocationId": "get_sub_group_local_id",
}
_GPU_QUERIES = {
    "amdgcn.workitem.id": "get_local_id",
    "amdgcn.workgroup.id": "get_group_id",
    "nvvm.read.ptx.sreg.tid": "get_local_id",
    "nvvm.read.ptx.sreg.ntid": "get_local_size",
    "nvvm.read.ptx.sreg.ctaid": "get_group_id",
    "nvvm.read.ptx.sreg.nctaid": "get_num_groups",
}
_BARRIERS = "amdgcn.s.barrier", "nvvm.barrier.cta.sync.aligned.all", "nvvm.barrier.cta.sync.all"
_FENCES = {"nvvm.membar.cta": "work_group", "nvvm.membar.gl": "device", "nvvm.membar.sys": "system"}
_LOCAL_AND_GLOBAL_FENCE = 3


class _Field(NamedTuple):
    offset: int
    size: int  # of each element
    length: int
    query: str


class _Place(NamedTuple):
    """Where in a record a pointer leads: a number of bytes, plus each value times its scale."""

    fields: tuple[_Field, ...]
    offset: int
    scaled: tuple[tuple[Value, int], ...]


_DISPATCH_PACKET = (
    _Field(2, 2, 1, "get_work_dim"),
    _Field(4, 2, 3, "get_enqueued_local_size"),
    _Field(12, 4, 3, "get_global_size"),
)
_IMPLICIT_ARGUMENTS = (
    _Field(0, 4, 3, "whole_groups"),
    _Field(12, 2, 3, "get_enqueued_local_size"),
    _Field(18, 2, 3, "remainder"),
    _Field(40, 8, 3, "get_global_offset"),
    _Field(64, 2, 1, "get_work_dim"),
)
_OLD_IMPLICIT_ARGUMENTS = (_Field(0, 8, 3, "get_global_offset"),)
_is_lane_mask = re.compile("Subgroup(Eq|Ge|Gt|Le|Lt)Mask(KHR)?").fullmatch
_DERIVED = {"whole_groups": ops.UDIV, "remainder": ops.UREM}


def query(b: Builder, function: str, dimension: Value | None, type: Type, bits: int) -> Value:
    """The answer as an integer of the given type, where pointers have that many bits."""
    if function in _DERIVED:
        whole = query(b, "get_global_size", dimension, I32, bits)
        group = query(b, "get_enqueued_local_size", dimension, I32, bits)
        return b.resize(b.binary(_DERIVED[function], whole, group), type, signed=False)
    operands = []
    if overloads(function)[0].params:
        operands = [b.resize(dimension or const(I32, 0), I32, signed=False)]
    return b.resize(call_builtin(b, function, operands, pointer_bits=bits), type, signed=False)


def find_gpu_intrinsic(stem: str, pointer_bits: int) -> Translate | None:
    head, _, axis = stem.rpartition(".")
    if head in _GPU_QUERIES and axis in ("x", "y", "z"):
        dimension = const(I32, "xyz".index(axis))
        return lambda b, call: query(b, _GPU_QUERIES[head], dimension, call.type, pointer_bits)
    if stem in _FENCES:
        attrs = {"ordering": "seq_cst", "syncscope": _FENCES[stem]}
        return lambda b, call: b.append(ops.FENCE, VOID, (), attrs)
    if stem in _BARRIERS:
        return lambda b, call: call_builtin(b, "barrier", [const(I32, _LOCAL_AND_GLOBAL_FENCE)])
    return None


class QueriesInMemory:
    """Replaces the loads that are queries. Any other use is left for its own target to take.

    `code_object_version` is amdgcn's, such as 500.
    """

    def __init__(self, module: Module, code_object_version: int) -> None:
        self.module = module
        self.layout = module.layout
        self.places: dict[Value, _Place] = {}
        implicit = _IMPLICIT_ARGUMENTS if code_object_version >= 500 else _OLD_IMPLICIT_ARGUMENTS
        self.records: dict[str, tuple[_Field, ...]] = {
            "llvm.amdgcn.dispatch.ptr": _DISPATCH_PACKET,
            "llvm.amdgcn.implicitarg.ptr": implicit,
        }
        for variable in module.globals:
            name = variable.symbol.removeprefix(SPIRV_PREFIX)
            if name != variable.symbol and not variable.initializer:
                if name in SPIRV_QUERIES:
                    self._describe(variable, SPIRV_QUERIES[name])
                elif _is_lane_mask(name):
                    self._describe(variable, mangle(variable.symbol.removesuffix("KHR"), (), SPIR))

    def run(self) -> None:
        for function in self.module.functions:
            rewrite(function.body, self._visit)
            dead_code(function, self.module)
            used = users(function)
            for block in function.body.blocks:
                block.ops = [
                    op
                    for op in block.ops
                    if op in used or op.attrs.get("intrin") not in self.records
                ]
        others = self.module.symbols.keys() - self.records.keys()
        self.module.remove(self.module.symbols.keys() - reachable_symbols(self.module, others))

    def _describe(self, variable: Global, function: str) -> None:
        element, length = variable.value_type, 1
        if isinstance(element, VectorType | ArrayType):
            element, length = element.element, 4  # a vector of three is often loaded as four
        if isinstance(element, IntType):
            field = _Field(0, self.layout.size(element), length, function)
            self.records[variable.symbol] = (field,)

    def _visit(self, b: Builder, op: Op) -> Value | None:
        if op.kind is ops.INTRINSIC and op.attrs["intrin"] in self.records:
            self.places[op] = _Place(self.records[op.attrs["intrin"]], 0, ())
        if op.kind not in (ops.GEP, ops.ADDRSPACECAST, ops.LOAD):
            return None
        place = self._place(op.operands[0])
        if place and op.kind is ops.LOAD:
            return self._load(b, place, op.type)
        if place and op.kind is ops.GEP:
            offset, scaled = self.layout.gep_offset(op.attrs["elem_type"], op.operands[1:])
            place = _Place(place.fields, place.offset + offset, (*place.scaled, *scaled))
        if place and isinstance(op.type, PointerType):
            self.places[op] = place
        return None

    def _place(self, pointer: Value) -> _Place | None:
        if isinstance(pointer, Const) and isinstance(pointer.value, Address):
            fields = self.records.get(pointer.value.symbol)
            return _Place(fields, pointer.value.offset, ()) if fields else None
        return self.places.get(pointer)

    def _load(self, b: Builder, place: _Place, type: Type) -> Value | None:
        fields, offset, scaled = place
        if isinstance(type, VectorType):
            size = self.layout.size(type.element)
            starts = range(offset, offset + size * type.count, size)
            lanes = [self._load(b, place._replace(offset=start), type.element) for start in starts]
            return b.pack(type, [lane for lane in lanes if lane]) if all(lanes) else None
        if not isinstance(type, IntType):
            return None
        parts, end = [], offset + self.layout.store_size(type)
        for field in fields:
            for index in range(field.length):
                start = field.offset + index * field.size
                if offset <= start < end:
                    dimension = _dimension(b, index, field.size, scaled)
                    part = self._ask(b, field.query, dimension, type)
                    parts.append(b.binary(ops.SHL, part, 8 * (start - offset)))
                elif start < offset < start + field.size and not scaled:
                    whole = self._ask(b, field.query, const(I32, index), IntType(8 * field.size))
                    upper = b.binary(ops.LSHR, whole, 8 * (offset - start))
                    parts.append(b.resize(upper, type, signed=False))
        return reduce(partial(b.binary, ops.OR), parts) if parts else None

    def _ask(self, b: Builder, function: str, dimension: Value, type: Type) -> Value:
        if SPIRV_PREFIX not in function:
            return query(b, function, dimension, type, self.layout.pointer_bits)
        # Only SPIR-V has masks of lanes. Its writer takes them as calls.
        if function not in self.module.symbols:
            self.module.add(Function(function, FunctionType((), (vector(I32, 4),))))
        mask = b.append(ops.CALL, vector(I32, 4), (), {"callee": function})
        return b.resize(b.extract(mask, dimension), type, signed=False)


def _dimension(b: Builder, index: int, size: int, scaled: Sequence[tuple[Value, int]]) -> Value:
    """Which element is read, when variable steps follow the one at `index`."""
    offset: Value = const(I32, index * size)
    for value, scale in scaled:
        offset = b.binary(ops.ADD, offset, b.binary(ops.MUL, b.resize(value, I32, True), scale))
    return b.binary(ops.UDIV, offset, size)
