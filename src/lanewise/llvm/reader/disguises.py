"""Finds the images, samplers, events and pipes that a module writes as pointers or ints.

GPU targets write them so, and SPIR did before LLVM 17; once LLVM has made the pointers opaque,
only kernels' metadata and the names of built-ins tell. From those, each handle's type spreads
through block arguments, selects, calls and variables.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from functools import partial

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
    flows = _Flows(module)
    found = {place: type for function in functions for place, type in _declared(function, spaces)}
    flows.spread(found)
    for place, type in found.items():
        if isinstance(place, Value):
            place.type = type
    for function in functions:
        old = function.signature
        params = tuple(found.get((function, i), type) for i, type in enumerate(old.params))
        results = tuple(found.get((function, _RESULT), type) for type in old.results)
        function.signature = FunctionType(params, results)
    for function in module.functions:
        rewrite(function.body, partial(_convert_inputs, flows, found, function))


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
        image = params[0] if params else None
        if function.symbol.startswith("_Z20__spirv_SampledImage") and isinstance(image, HandleType):
            yield (function, _RESULT), HandleType(f"sampled_{image.name}", image.access)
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


class _Flows:
    """Which values must have the type of which places."""

    def __init__(self, module: Module) -> None:
        self.module = module
        # For each pointer into a variable or an array that could hold only handles, that content.
        self.contents: dict[Value, _Place] = {}
        for op in module.walk():
            if op.kind is ops.ALLOCA and _may_hold_handles(op.attrs["elem_type"]):
                self.contents[op] = op, "content"
            elif op.kind in (ops.GEP, ops.ADDRSPACECAST) and op.operands[0] in self.contents:
                self.contents[op] = self.contents[op.operands[0]]

    def spread(self, found: dict[_Place, Type]) -> None:
        """Add every place that holds a handle to those that are known to."""
        links: dict[_Place, list[_Place]] = {}
        for function in self.module.functions:
            for place, value in self._pairs(function):
                if isinstance(place, HandleType):
                    found[place] = place
                elif isinstance(value.type, HandleType):
                    found.setdefault(place, value.type)
                if self._can_change(value):
                    links.setdefault(place, []).append(value)
                    links.setdefault(value, []).append(place)
        pending = list(found)
        while pending:
            place = pending.pop()
            for other in links.get(place, ()):
                if other not in found:
                    found[other] = found[place]
                    pending.append(other)

    def inputs(self, op: Op, function: Function) -> Iterator[tuple[_Place, list[Value], int]]:
        """Each place that an operand goes to, and where that operand is kept."""
        operands = op.operands = list(op.operands)
        for edge in op.edges:
            yield from ((arg, edge.args, index) for index, arg in enumerate(edge.block.args))
        if isinstance(op.kind, Builtin):
            for index, param in enumerate(op.kind.params):
                if isinstance(param, ctype.Handle):
                    yield param.ir, operands, index
        elif op.kind is ops.CALL:
            callee = self.module.symbols[op.attrs["callee"]]
            yield from (((callee, index), operands, index) for index in range(len(operands)))
        elif op.kind is ops.RETURN and operands:
            yield (function, _RESULT), operands, 0
        elif op.kind is ops.SELECT:
            yield from ((op, operands, index) for index in (1, 2))
        elif op.kind is ops.STORE and operands[1] in self.contents:
            yield self.contents[operands[1]], operands, 0

    def _pairs(self, function: Function) -> Iterator[tuple[_Place, Value]]:
        yield from (((function, index), param) for index, param in enumerate(function.params))
        for op in function.walk():
            for place, values, index in self.inputs(op, function):
                yield place, values[index]
            if op.kind is ops.CALL:
                yield (self.module.symbols[op.attrs["callee"]], _RESULT), op
            elif op.kind is ops.LOAD and op.operands[0] in self.contents:
                yield self.contents[op.operands[0]], op

    def _can_change(self, value: Value) -> bool:
        if value.kind is ops.LOAD and value.type is I32:
            return value.operands[0] in self.contents
        kinds = ops.ARGUMENT, ops.LOAD, ops.CALL, ops.SELECT
        return value.kind in kinds and _may_disguise(value.type)


def _may_disguise(type: Type) -> bool:
    return type is I32 or isinstance(type, PointerType)


def _may_hold_handles(type: Type) -> bool:
    while isinstance(type, ArrayType):
        type = type.element
    return _may_disguise(type) or isinstance(type, HandleType)


def _holding(type: Type, handle: Type) -> Type:
    if isinstance(type, ArrayType):
        return ArrayType(_holding(type.element, handle), type.count)
    return handle if _may_disguise(type) else type


def _convert_inputs(
    flows: _Flows, found: dict[_Place, Type], function: Function, builder: Builder, op: Op
) -> None:
    """Retype variables, and make handles of the constants that go where one is wanted."""
    if "elem_type" in op.attrs and (handle := found.get(flows.contents.get(op))):
        op.attrs = {**op.attrs, "elem_type": _holding(op.attrs["elem_type"], handle)}
    for place, values, index in flows.inputs(op, function):
        if place in found and values[index].type is not found[place]:
            values[index] = _as_handle(builder, values[index], found[place], flows.module)


def _as_handle(builder: Builder, value: Value, handle: Type, module: Module) -> Value:
    if isinstance(value, Const) and value.value in (ZERO, UNDEF):
        return zero(handle) if value.value is ZERO else undef(handle)
    if handle is not ctype.SAMPLER.ir or value.type is not I32:
        raise CompileError.at(builder.loc, f"a '{value.type}' is used as a '{handle}'")
    source = value.operands[0] if value.kind is ops.LOAD else None
    if isinstance(source, Const) and isinstance(source.value, Address):
        variable = module.symbols[source.value.symbol]
        if isinstance(variable, Global) and variable.is_constant and variable.value_type is I32:
            value = variable.initializer or value
    return call_builtin(builder, "__translate_sampler_initializer", [value])
