"""Finds the images, samplers, events and pipes that a module writes as pointers or ints.

GPU targets write them so, and SPIR did before LLVM 17; once LLVM has made the pointers opaque,
only kernels' metadata and the names of built-ins tell. From those, each handle's type spreads
through block arguments, selects, calls and variables.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator

from lanewise.diagnostics import CompileError
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import UNDEF, ZERO, Address, Const, undef, zero
from lanewise.ir.core import Op, Value
from lanewise.ir.module import Function, Global, Module
from lanewise.ir.rewrite import rewrite
from lanewise.ir.types import I32, ArrayType, FunctionType, HandleType, PointerType, Type
from lanewise.llvm.reader.builtins import call_builtin
from lanewise.targets import ctype, handles
from lanewise.targets.builtins import Builtin
from lanewise.targets.mangling import ManglingError, demangle
from lanewise.targets.spaces import SpaceMap

_RESULT = -1
_NAMED = handles.IMAGES.keys() | handles.PLAIN.keys()

_Place = Hashable
"""What has a type: a value, (function, parameter or `_RESULT`), or the content of a variable."""


def reveal_handles(module: Module, spaces: SpaceMap) -> None:
    functions = [symbol for symbol in module.symbols.values() if isinstance(symbol, Function)]
    links: dict[_Place, list[_Place]] = {}
    found: dict[_Place, Type] = {}
    for function in functions:
        found.update(_declared(function, spaces))
        for place, value in _flows(function, module):
            if isinstance(value.type, HandleType) and not isinstance(place, HandleType):
                found.setdefault(place, value.type)
            if isinstance(place, HandleType):
                found[place] = place
            if _can_change(value):
                links.setdefault(place, []).append(value)
                links.setdefault(value, []).append(place)
    pending = list(found)
    while pending:
        place = pending.pop()
        for other in links.get(place, ()):
            if other not in found:
                found[other] = found[place]
                pending.append(other)
    for place, type in found.items():
        if isinstance(place, Value):
            place.type = type
    for function in functions:
        old = function.signature
        params = tuple(found.get((function, i), type) for i, type in enumerate(old.params))
        results = tuple(found.get((function, _RESULT), type) for type in old.results)
        function.signature = FunctionType(params, results)
    for function in module.functions:
        _Conversions(function, module, found).run()


def _declared(function: Function, spaces: SpaceMap) -> Iterator[tuple[_Place, Type]]:
    """The handles in a signature that its types or its name give away."""
    params = list(function.signature.params)
    if function.is_declaration:
        if re.fullmatch(r"__\w*reserve_(read|write)_pipe", function.symbol):
            yield (function, _RESULT), HandleType("reserve_id_t", "")
        try:
            named = demangle(function.symbol, spaces).params
        except ManglingError:
            named = ()
        for index, param in enumerate(named if len(named) == len(params) else ()):
            if (handle := _named_handle(param)) and _may_disguise(params[index]):
                params[index] = handle
    for index, type in enumerate(params):
        if isinstance(type, HandleType):
            yield (function, index), type


def _named_handle(param: ctype.CType) -> HandleType | None:
    """A mangled name has OpenCL's type, or a pointer to a struct that is named for SPIR-V's."""
    if isinstance(param, ctype.Pointer) and param.pointee.name.startswith("__spirv_"):
        kind, *words = param.pointee.name.removeprefix("__spirv_").split("_")
        return handles.handle_type(
            kind, [int(word) for word in words if re.fullmatch("[0-9]", word)]
        )
    return param.ir if isinstance(param.ir, HandleType) and param.ir.name in _NAMED else None


def _flows(function: Function, module: Module) -> Iterator[tuple[_Place, Value]]:
    """Each value with a place whose type it must have."""
    for block in function.body.blocks:
        if block is function.entry:
            yield from (((function, index), param) for index, param in enumerate(block.args))
        for op in block.ops:
            for place, values, index in _inputs(op, function, module):
                yield place, values[index]
            if op.kind is ops.CALL:
                yield (module.symbols[op.attrs["callee"]], _RESULT), op
            elif op.kind is ops.LOAD and (content := _content(op.operands[0])):
                yield content, op


def _inputs(
    op: Op, function: Function, module: Module
) -> Iterator[tuple[_Place, list[Value], int]]:
    """Each place that an operand goes to, and where that operand is kept."""
    operands = op.operands = list(op.operands)
    for edge in op.edges:
        yield from ((arg, edge.args, index) for index, arg in enumerate(edge.block.args))
    if isinstance(op.kind, Builtin):
        for index, param in enumerate(op.kind.params):
            if isinstance(param, ctype.Handle):
                yield param.ir, operands, index
    elif op.kind is ops.CALL:
        callee = module.symbols[op.attrs["callee"]]
        yield from (((callee, index), operands, index) for index in range(len(operands)))
    elif op.kind is ops.RETURN and operands:
        yield (function, _RESULT), operands, 0
    elif op.kind in (ops.SELECT, ops.FREEZE):
        yield from ((op, operands, index) for index in range(op.kind is ops.SELECT, len(operands)))
    elif op.kind is ops.STORE and (content := _content(operands[1])):
        yield content, operands, 0


def _path(pointer: Value) -> list[Op]:
    """The operations from a pointer back to where it came from."""
    path = []
    while isinstance(pointer, Op):
        path.append(pointer)
        if pointer.kind not in (ops.GEP, ops.ADDRSPACECAST):
            break
        pointer = pointer.operands[0]
    return path


def _content(pointer: Value) -> _Place | None:
    """That of a variable, or an array, which could hold nothing but handles."""
    for slot in _path(pointer)[-1:]:
        if slot.kind is ops.ALLOCA:
            type = slot.attrs["elem_type"]
            while isinstance(type, ArrayType):
                type = type.element
            if _may_disguise(type) or isinstance(type, HandleType):
                return slot, "content"
    return None


def _may_disguise(type: Type) -> bool:
    return type is I32 or isinstance(type, PointerType)


def _can_change(value: Value) -> bool:
    if value.kind is ops.LOAD and value.type is I32:
        return _content(value.operands[0]) is not None
    kinds = ops.ARGUMENT, ops.LOAD, ops.CALL, ops.SELECT, ops.FREEZE
    return value.kind in kinds and _may_disguise(value.type)


def _holding(type: Type, handle: Type) -> Type:
    if isinstance(type, ArrayType):
        return ArrayType(_holding(type.element, handle), type.count)
    return handle if _may_disguise(type) else type


class _Conversions:
    """Makes handles of the constants that go where one is wanted, and retypes variables."""

    def __init__(self, function: Function, module: Module, found: dict[_Place, Type]) -> None:
        self.function = function
        self.module = module
        self.found = found

    def run(self) -> None:
        rewrite(self.function.body, self._visit)

    def _visit(self, builder: Builder, op: Op) -> None:
        if "elem_type" in op.attrs and (handle := self.found.get(_content(op))):
            element = _holding(op.attrs["elem_type"], handle)
            alignment = {"alignment": self.module.layout.alignment(handle)}
            op.attrs = {
                **op.attrs,
                "elem_type": element,
                **(alignment if op.kind is ops.ALLOCA else {}),
            }
        for place, values, index in _inputs(op, self.function, self.module):
            if place in self.found and values[index].type is not self.found[place]:
                values[index] = self._convert(builder, values[index], self.found[place])

    def _convert(self, builder: Builder, value: Value, handle: Type) -> Value:
        if isinstance(value, Const) and value.value in (ZERO, UNDEF):
            return zero(handle) if value.value is ZERO else undef(handle)
        if handle is not ctype.SAMPLER.ir or value.type is not I32:
            raise CompileError.at(builder.loc, f"a '{value.type}' is used as a '{handle}'")
        source = value.operands[0] if value.kind is ops.LOAD else None
        if isinstance(source, Const) and isinstance(source.value, Address):
            variable = self.module.symbols[source.value.symbol]
            if isinstance(variable, Global) and variable.is_constant and variable.value_type is I32:
                value = variable.initializer or value
        return call_builtin(builder, "__translate_sampler_initializer", [value])
