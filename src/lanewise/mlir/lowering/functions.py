"""From the func and cf dialects to the llvm dialect, with MLIR's calling convention.

A memref is passed as its fields and returned whole. Several results are one struct. The ranked
descriptor behind an unranked result comes back on the heap, and the caller frees it.
"""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.diagnostics import CompileError
from lanewise.ir import ops
from lanewise.ir.constants import address, aggregate, const, undef
from lanewise.ir.core import Argument, Block, Edge, Op, Value
from lanewise.ir.dialects import func
from lanewise.ir.dialects.llvm_rules import member_at
from lanewise.ir.dialects.scf import types_of
from lanewise.ir.dialects.types import MemRefType
from lanewise.ir.module import Function, Global
from lanewise.ir.rewrite import Replacements, prepending, replace_uses
from lanewise.ir.types import I8, I32, VOID, ArrayType, FunctionType, StructType, Type, struct
from lanewise.mlir.lowering.conversion import CHECK, Conversion, Patterns
from lanewise.mlir.lowering.descriptor import (
    descriptor_bytes,
    field_positions,
    fields_of,
    from_fields,
)
from lanewise.mlir.lowering.structured import build_if
from lanewise.mlir.rewriting import Replacement

FUNC, CF = Patterns(), Patterns()
C_INTERFACE = "_mlir_ciface_"


def passed_types(c: Conversion, type: Type) -> list[Type]:
    if isinstance(type, MemRefType):
        return [member_at(c.type(type), at) for at in field_positions(type)]
    return [c.type(type)]


def _passed(c: Conversion, whole: Value, type: Type) -> list[Value]:
    return fields_of(c, whole, type) if isinstance(type, MemRefType) else [whole]


def _received(c: Conversion, values: Sequence[Value], type: Type) -> Value:
    return from_fields(c, type, values) if isinstance(type, MemRefType) else values[0]


def _results(c: Conversion, types: Sequence[Type]) -> tuple[Type, ...]:
    converted = tuple(map(c.type, types))
    return (struct(*converted),) if len(types) > 1 else converted


def convert_signature(c: Conversion, function: Function) -> None:
    """Make it an llvm.func. Its body sees the parameters in the types that they had."""
    old = function.signature
    groups = [passed_types(c, type) for type in old.params]
    function.kind = ops.FUNC
    function.signature = FunctionType(
        tuple(type for group in groups for type in group), _results(c, old.results)
    )
    pairs = zip(old.params, groups, function.arg_attrs, strict=True)
    function.arg_attrs = [
        {} if isinstance(type, MemRefType) else attrs for type, group, attrs in pairs for _ in group
    ]
    attrs = {
        name: value
        for name, value in function.attrs.items()
        if name not in ("sym_visibility", "res_attrs")
    }
    linkage = str(attrs.pop("llvm.linkage", "")).removeprefix("#llvm.linkage<").removesuffix(">")
    function.attrs = attrs
    if function.is_declaration:
        linkage = "external"
    function.linkage = linkage or ("external" if function.is_exported else "internal")
    if not function.is_declaration:
        _retype_arguments(c, function, function.entry, groups)
    if "llvm.emit_c_interface" in attrs:
        _add_c_interface(c, function, old)


def _retype_arguments(
    c: Conversion, function: Function, block: Block, groups: Sequence[Sequence[Type]]
) -> None:
    old_args, block.args = block.args, []
    replacements: Replacements = {}
    with prepending(block) as start:
        c.block, c.loc = start.block, function.loc
        for old, group in zip(old_args, groups, strict=True):
            whole = _received(c, [block.add_arg(type) for type in group], old.type)
            replacements[old] = c.restore(whole, old.type)
    replace_uses(function.body, replacements)


def _add_c_interface(c: Conversion, function: Function, old: FunctionType) -> None:
    """`_mlir_ciface_NAME` takes memrefs by pointer, and a pointer first for a struct's result.

    It calls a definition. A declaration gets a body that calls it.
    """
    result, pointer = function.signature.result, c.default_pointer
    by_pointer = isinstance(result, StructType)
    params = [pointer if isinstance(type, MemRefType) else c.type(type) for type in old.params]
    if by_pointer:
        params.insert(0, pointer)
    signature = FunctionType(tuple(params), () if by_pointer else function.signature.results)
    name = C_INTERFACE + function.symbol
    if name in c.module.symbols:
        raise CompileError.at(function.loc, f"redefinition of symbol named '{name}'")
    wrapper = c.module.add(Function(name, signature, loc=function.loc))
    c.loc = function.loc
    (_call_wrapper if function.is_declaration else _fill_wrapper)(c, function, wrapper, old.params)


def _call_wrapper(
    c: Conversion, function: Function, wrapper: Function, params: Sequence[Type]
) -> None:
    result, one = function.signature.result, const(I32, 1)
    by_pointer = isinstance(result, StructType)
    function.linkage = "private"
    c.block = function.add_entry()
    given = iter(function.params)
    args: list[Value] = [c.stack_slot(result, one, c.default_pointer)] if by_pointer else []
    for type in params:
        whole = _received(c, [next(given) for _ in passed_types(c, type)], type)
        args.append(whole)
        if isinstance(type, MemRefType):
            args[-1] = c.stack_slot(whole.type, one, c.default_pointer)
            c.store(whole, args[-1], 8)
    call = c.call(wrapper, args)
    c.ret(*([c.load(result, args[0], 1)] if by_pointer else call.results))


def _fill_wrapper(
    c: Conversion, function: Function, wrapper: Function, params: Sequence[Type]
) -> None:
    by_pointer = isinstance(function.signature.result, StructType)
    c.block = wrapper.add_entry()
    args = []
    for param, type in zip(wrapper.params[by_pointer:], params, strict=True):
        whole = c.load(c.type(type), param, 8) if isinstance(type, MemRefType) else param
        args += _passed(c, whole, type)
    call = c.call(function, args)
    if by_pointer:
        c.store(call, wrapper.params[0], 1)
    c.ret(*(() if by_pointer else call.results))


def _move_descriptor(c: Conversion, whole: Value, type: Type, to_heap: bool) -> Value:
    if not isinstance(type, MemRefType) or type.is_ranked:
        return whole
    rank, place = fields_of(c, whole, type)
    size = descriptor_bytes(c, rank)
    if to_heap:
        copy = c.call_runtime("malloc", [size], place.type)
    else:
        copy = c.stack_slot(I8, size, place.type, 8)
    c.append(ops.MEMCPY, VOID, [copy, place, size])
    if not to_heap:
        c.call_runtime("free", [place])
    return from_fields(c, type, [rank, copy])


@FUNC("func.return gpu.return")
def _return(c: Conversion, op: Op) -> Replacement:
    if c.function.kind is not ops.FUNC:
        return None
    values = [_move_descriptor(c, c.get(value), value.type, to_heap=True) for value in op.operands]
    if len(values) > 1:
        whole: Value = undef(struct(*types_of(values)))
        for i, value in enumerate(values):
            whole = c.insert_value(whole, value, i)
        values = [whole]
    c.ret(*values)
    return []


@FUNC("func.call func.call_indirect")
def _call(c: Conversion, op: Op) -> Replacement:
    args = [field for value in op.operands for field in _passed(c, c.get(value), value.type)]
    types = types_of(op.results)
    attrs = {"callee": op.attrs["callee"]} if op.kind is func.CALL else {}
    call = c.append(ops.CALL, _results(c, types)[0] if types else VOID, args, attrs)
    values = (
        [c.extract_value(call, i) for i in range(len(types))] if len(types) > 1 else call.results
    )
    return [
        _move_descriptor(c, value, type, to_heap=False)
        for value, type in zip(values, types, strict=True)
    ]


@FUNC("func.constant")
def _function_address(c: Conversion, op: Op) -> Value:
    return address(c.default_pointer, op.attrs["value"])


def convert_block_arguments(c: Conversion, function: Function) -> None:
    """Those of every block that only branches lead to, and the values that they pass."""
    regions = [function.body, *[region for op in function.walk() for region in op.regions]]
    replacements: Replacements = {}
    for region in regions:
        blocks = region.blocks[1:]
        if not all(c.converts(types_of(block.args)) for block in blocks):
            continue
        for block in blocks:
            with prepending(block) as start:
                c.block = start.block
                for i, old in enumerate(block.args):
                    if c.type(old.type) is not old.type:
                        block.args[i] = Argument(c.type(old.type))
                        replacements[old] = c.restore(block.args[i], old.type)
        for block in region.blocks:
            if block.edges:
                c.block, last = block, block.ops.pop()
                last.edges = [Edge(edge.block, c.get_all(edge.args)) for edge in last.edges]
                block.ops.append(last)
    replace_uses(function.body, replacements)


@CF("cf.br cf.cond_br cf.switch")
def _branch(c: Conversion, op: Op) -> None:
    op.kind = ops.KINDS[op.kind.name.replace("cf.", "llvm.")]


def string_constant(c: Conversion, text: str) -> Value:
    """A pointer to the text, with a zero after it."""
    data = text.encode(errors="surrogateescape") + b"\0"
    type = ArrayType(I8, len(data))
    value = aggregate(type, [const(I8, byte) for byte in data])
    variable = Global(
        c.module.fresh_name("string"), type, c.default_pointer.space, 0, value, "private"
    )
    variable.is_constant = True
    return c.module.add(variable).address


@CF("cf.assert")
def _assert(c: Conversion, op: Op) -> Replacement:
    def fail() -> Sequence[Value]:
        c.call_runtime("puts", [string_constant(c, op.attrs["msg"])], I32)
        c.call_runtime("abort", [])
        return ()

    if c.runs_here:
        c.append(
            CHECK,
            VOID,
            op.operands,
            {"message": op.attrs["msg"].replace("{", "{{").replace("}", "}}")},
        )
    else:
        build_if(c, c.invert(op.operands[0]), fail)
    return []
