"""Gives every object that a kernel can reach a number, a place and an extent."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.diagnostics import CompileError
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import const, int_value
from lanewise.ir.core import Op, Value
from lanewise.ir.layout import align_up
from lanewise.ir.module import Function, Global, Module
from lanewise.ir.types import (
    CONSTANT,
    GENERIC,
    GLOBAL,
    I64,
    LOCAL,
    PRIVATE,
    ArrayType,
    PointerType,
    Type,
)
from lanewise.simd import abi
from lanewise.simd.abi import Object
from lanewise.simd.machine_ops import Input, Inputs
from lanewise.targets import ctype

MAX_VARIABLE_BYTES = 1 << 30
_GAP = 16  # between variables, so that a pointer just past one is in no other


class Home(NamedTuple):
    """Where an object starts, and its extent: a number, or the input that holds it."""

    start: Input
    extent: int | Input
    in_arena: bool = False  # `start` gives an offset among the local arguments


class Objects:
    def __init__(self, kernel: Function, declared: int, module: Module) -> None:
        """The first `declared` parameters of the kernel are its own; the rest are inputs."""
        self.layout = module.layout
        self.described: list[Object] = []
        self.homes: dict[Value, Home] = {}
        self.local_bytes = abi.ARENA_START
        self.private_bytes = 0
        # What a pointer of unknown origin may point into.
        self.findable: list[Value] = []
        params = list(zip(kernel.params, kernel.arg_attrs, strict=True))[:declared]
        self.offsets = abi.argument_offsets(self._argument_size(*param) for param in params)
        for (param, attrs), offset in zip(params, self.offsets, strict=False):
            self._add_parameter(param, attrs, offset)
        for variable in module.globals:
            self._add_global(variable)

    def start_and_extent(self, origin: Value, inputs: Inputs, at: Builder) -> tuple[Value, Value]:
        start, extent, in_arena = self.homes[origin]
        base = inputs.get(*start)
        if in_arena:
            area = inputs.get("launch", abi.HEADER["local_offset"])
            base = at.binary(ops.ADD, at.binary(ops.ADD, inputs.get("arena", 0), area), base)
        return base, const(I64, extent) if isinstance(extent, int) else inputs.get(*extent)

    def add_variable(self, alloca: Op, per_item: bool) -> None:
        """The variables of a called function need one copy only: nothing calls itself."""
        count = int_value(alloca.operands[0])
        if count is None:
            raise CompileError.at(alloca.loc, "a kernel cannot allocate a variable amount")
        type, alignment = alloca.attrs["elem_type"], alloca.attrs.get("alignment", 1)
        size = self._limited(self.layout.size(type) * count, alignment, alloca)
        if per_item:
            start = Input("own", self.reserve_private(size, alignment))
            self.private_bytes += _GAP
        else:
            start = self._reserve_local(size, alignment)
        number = self._describe("private", alloca.attrs.get("name", ""), type, size)
        self.homes[alloca] = Home(start, abi.extent(size, PRIVATE, number))

    def reserve_private(self, size: int, alignment: int) -> tuple[int, int]:
        """The place and the padded size of a variable in each work-item's private memory."""
        at, size = align_up(self.private_bytes, alignment), align_up(size, alignment)
        self.private_bytes = at + size
        return at, size

    def _reserve_local(self, size: int, alignment: int) -> Input:
        at = align_up(self.local_bytes, max(alignment, 64 if size >= 64 else 1))
        self.local_bytes = at + size + _GAP
        return Input("arena", at)

    def _argument_size(self, param: Value, attrs: dict[str, Type]) -> int:
        if "llvm.byval" in attrs:
            return self.layout.size(attrs["llvm.byval"])
        return 16 if isinstance(param.type, PointerType) else self.layout.size(param.type)

    def _add_parameter(self, param: Value, attrs: dict[str, object], offset: int) -> None:
        source = attrs.get("parameter")
        name, element = "", 1
        if isinstance(source, ctype.Parameter):
            name = source.name
            if isinstance(source.type, ctype.Pointer) and source.type.pointee is not ctype.VOID:
                element = self.layout.size(ctype.in_memory(source.type.pointee)) or 1
        number = len(self.described)
        self.described.append(Object(f"argument '{name}'" if name else "an argument", element))
        by_value = attrs.get("llvm.byval")
        if isinstance(by_value, Type):
            extent = abi.extent(self.layout.size(by_value), PRIVATE, number, read_only=True)
            self.homes[param] = Home(Input("block", offset), extent)
        elif isinstance(param.type, PointerType):
            start, size = Input("launch", offset), Input("launch", offset + 8)
            self.homes[param] = Home(start, size, param.type.space == LOCAL)
            self.findable.append(param)
            space = GLOBAL if param.type.space == GENERIC else param.type.space
            self.described[-1] = self.described[-1]._replace(space=space, argument=offset)

    def _add_global(self, variable: Global) -> None:
        alignment = variable.alignment if variable.space == LOCAL else 1  # LLVM places the others
        size = self._limited(self.layout.size(variable.value_type), alignment, variable)
        name = variable.attrs.get("name", variable.symbol)
        number = self._describe(variable.space, name, variable.value_type, size)
        if variable.space == LOCAL:
            start = self._reserve_local(size, alignment)
        else:
            start = Input("global", variable.symbol)
            self.findable.append(variable)
        read_only = variable.is_constant or variable.space == CONSTANT
        self.homes[variable] = Home(start, abi.extent(size, variable.space, number, read_only))

    def _describe(self, space: str, name: str, type: Type, size: int) -> int:
        noun = "array" if isinstance(type, ArrayType) else "variable"
        while isinstance(type, ArrayType):
            type = type.element
        text = f"{space} {noun} '{name}'" if name else f"a {space} {noun}"
        self.described.append(Object(text, self.layout.size(type) or 1, space, size))
        return len(self.described) - 1

    @staticmethod
    def _limited(size: int, alignment: int, variable: Op) -> int:
        if alignment > abi.ALIGNMENT:
            message = f"on the CPU, a variable can be aligned to {abi.ALIGNMENT} bytes at most"
            raise CompileError.at(variable.loc, message)
        if size > MAX_VARIABLE_BYTES:
            message = f"a variable of {size} bytes is over the CPU's limit of 1 GiB"
            raise CompileError.at(variable.loc, message)
        return size
