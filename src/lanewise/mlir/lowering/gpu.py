"""From the gpu dialect to kernels like OpenCL C's.

A kernel takes each memref as one pointer. After all those parameters comes a `long` for each
offset, size and stride that a memref's type leaves open, except strides in row-major order.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from lanewise.diagnostics import CompileError
from lanewise.ir import ops
from lanewise.ir.constants import const, undef, zero
from lanewise.ir.core import Op, Value
from lanewise.ir.dialects import func, gpu
from lanewise.ir.dialects.memref import memref_of
from lanewise.ir.dialects.types import Extent, MemRefType
from lanewise.ir.module import Function, Global, Module
from lanewise.ir.rewrite import Replacements, replace_uses
from lanewise.ir.types import (
    GENERIC,
    GLOBAL,
    I32,
    I64,
    LOCAL,
    PRIVATE,
    FunctionType,
    PointerType,
    Space,
    Type,
    VectorType,
)
from lanewise.mlir.lowering.conversion import Conversion, Patterns, nested_arrays
from lanewise.mlir.lowering.descriptor import MemRefDescriptor, element_ptr_type
from lanewise.mlir.rewriting import Replacement
from lanewise.targets import ctype
from lanewise.targets.builtins import builtin
from lanewise.targets.ctype import CType, Parameter

GPU = Patterns()
_ALL_FENCES = 3


@GPU(" ".join(kind.name for kind in gpu.WORK_ITEM_FUNCTIONS))
def _id(c: Conversion, op: Op) -> Value:
    overload = builtin(gpu.WORK_ITEM_FUNCTIONS[op.kind], ctype.UINT)
    assert overload is not None
    return c.append(overload, I64, [const(I32, "xyz".index(op.attrs["dimension"]))])


@GPU(" ".join(kind.name for kind in gpu.BARRIERS))
def _barrier(c: Conversion, op: Op) -> Replacement:
    overload = builtin("barrier", ctype.UINT)
    assert overload is not None
    c.append(overload, overload.result.ir, [const(I32, _ALL_FENCES)])
    return []


def _source_type(c: Conversion, type: Type) -> CType:
    """The type of OpenCL C that a launch converts an argument to."""
    converted = c.type(type) if c.converts([type]) else type
    scalar = next((s for s in ctype.SCALARS.values() if s.ir is converted.scalar), None)
    if isinstance(type, PointerType):
        return ctype.Pointer(ctype.VOID, _outer_space(type), 0)
    is_odd = isinstance(converted, VectorType) and converted.count not in ctype.VECTOR_WIDTHS
    if scalar is None or is_odd:
        raise CompileError.at(c.loc, f"a kernel cannot take '{type}'")
    return ctype.Vector(scalar, converted.count) if isinstance(converted, VectorType) else scalar


def _outer_space(pointer: PointerType) -> Space:
    return GLOBAL if pointer.space in (GENERIC, PRIVATE) else pointer.space


def convert_kernel(c: Conversion, function: Function) -> None:
    """Give a kernel, of any dialect, the parameters that a launch can fill."""
    entry, count = function.entry, len(function.signature.params)
    old_args, body = entry.args, entry.ops
    entry.args, entry.ops = [], []
    c.block, c.loc = entry, function.loc
    parameters: list[Parameter] = []

    def add(name: str, type: CType, written: str = "") -> Value:
        parameters.append(Parameter(name, type, written or type.name))
        return entry.add_arg(type.ir)

    def add_number(i: int, what: str) -> Value:
        return add(f"arg{i}.{what}", ctype.LONG)

    given = []
    for i, old in enumerate(old_args[:count]):
        if isinstance(old.type, MemRefType):
            if not c.converts([old.type]) or not old.type.is_ranked:
                raise CompileError.at(c.loc, f"a kernel cannot take '{old.type}'")
            pointee = _source_type(c, old.type.element)
            space = _outer_space(element_ptr_type(c, old.type))
            given.append(add(f"arg{i}", ctype.Pointer(pointee, space, 0), old.type.text))
        else:
            given.append(add(f"arg{i}", _source_type(c, old.type)))
    replacements: Replacements = {}
    for i, (old, value) in enumerate(zip(old_args, given, strict=False)):
        if isinstance(old.type, MemRefType):
            value = _memref(c, old.type, value, partial(add_number, i))
        elif isinstance(old.type, PointerType):
            value = c.cast(ops.ADDRSPACECAST, value, old.type)
        replacements[old] = c.restore(value, old.type)
    entry.ops += body
    replace_uses(function.body, replacements)
    function.kind, function.linkage = ops.FUNC, "external"
    function.signature = FunctionType(tuple(parameter.type.ir for parameter in parameters), ())
    function.arg_attrs = [{"parameter": parameter} for parameter in parameters]
    if len(size := function.attrs.get("known_block_size", ())) == 3:
        function.attrs = {**function.attrs, "reqd_work_group_size": size}


def _memref(c: Conversion, type: MemRefType, pointer: Value, ask: Callable[[str], Value]) -> Value:
    def numbers(what: str, extents: Sequence[Extent]) -> list[Value]:
        return [ask(f"{what}{i}") if n is None else const(I64, n) for i, n in enumerate(extents)]

    aligned = c.cast(ops.ADDRSPACECAST, pointer, element_ptr_type(c, type))
    buffer = MemRefDescriptor.contiguous(
        c, type, zero(aligned.type), aligned, numbers("size", type.shape)
    )
    if type.layout is not None and type.strided:
        strides, offset = type.strided
        buffer = buffer._replace(
            offset=numbers("offset", [offset])[0], strides=numbers("stride", strides)
        )
    return buffer.pack(c, type)


def convert_attributions(c: Conversion, function: Function) -> None:
    """Make a gpu.func's own buffers variables. What is left has the shape of a func.func."""
    entry, count = function.entry, len(function.signature.params)
    buffers, body = entry.args[count:], entry.ops
    entry.args, entry.ops = entry.args[:count], []
    c.block, c.loc = entry, function.loc
    replacements: Replacements = {}
    for i, old in enumerate(buffers):
        type = memref_of(old)
        if not c.converts([type]) or type.layout is not None:
            raise CompileError.at(c.loc, f"an attribution cannot be a '{type}'")
        array = nested_arrays(c.type(type.element), type.static_shape)
        if i < function.attrs.get("workgroup_attributions", 0):
            place = local_variable(c.module, function, array)
        else:
            place = c.stack_slot(array, const(I32, 1), PointerType(PRIVATE))
        replacements[old] = c.restore(_memref(c, type, place, lambda _: undef(I64)), type)
    entry.ops += body
    replace_uses(function.body, replacements)
    function.kind = func.FUNC


def local_variable(module: Module, function: Function, type: Type) -> Value:
    name = module.fresh_name(f"{function.symbol}.local")
    return module.add(
        Global(name, type, LOCAL, module.layout.alignment(type), undef(type), loc=function.loc)
    ).address
