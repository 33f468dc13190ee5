"""Decides what each call is: of a function, of a built-in, or of an intrinsic."""

from __future__ import annotations

import re
from functools import partial

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import const
from lanewise.ir.core import NO_ATTRS, Op, Value
from lanewise.ir.module import Function, Symbol
from lanewise.ir.types import (
    GENERIC,
    POINTERS,
    PRIVATE,
    VOID,
    FloatType,
    HandleType,
    IntType,
    PointerType,
    Type,
)
from lanewise.llvm.reader import intrinsics
from lanewise.llvm.reader.builtins import Translate, possible_builtins
from lanewise.llvm.reader.spirv_calls import find_spirv_call, pointer_difference
from lanewise.llvm.reader.symbols import Symbols
from lanewise.llvm.reader.syntax import Unsupported, name_of
from lanewise.llvm.reader.work_items import find_gpu_intrinsic
from lanewise.targets import ctype
from lanewise.targets.builtins import Builtin

_NAMES_A_HANDLE = re.compile(r"\d(ocl_|__spirv_(Image_|SampledImage_|Sampler|Event|Pipe_))")


class Calls:
    """With `keep_intrinsics`, those that would become built-ins or expansions stay as they are."""

    def __init__(self, symbols: Symbols, keep_intrinsics: bool) -> None:
        self.symbols = symbols
        self.layout = symbols.module.layout
        self.keep_intrinsics = keep_intrinsics
        self._translations: dict[str, Translate | None] = {}

    def is_hint(self, callee: str) -> bool:
        return callee.startswith("@llvm.") and intrinsics.stem_of(callee[1:]) in intrinsics.HINTS

    def resolve(self, builder: Builder, callee: str, call: Op) -> Value:
        if callee not in self._translations:
            self._translations[callee] = self._find(callee)
        translate = self._translations[callee]
        if value := translate and translate(builder, call):
            return value
        if name_of(callee).startswith("llvm."):
            return self._keep_intrinsic(builder, name_of(callee), call)
        return self._call_function(builder, self.symbols[callee], call)

    def _find(self, callee: str) -> Translate | None:
        name, bits = name_of(callee), self.layout.pointer_bits
        if name.startswith("llvm."):
            stem = intrinsics.stem_of(name)
            operation = intrinsics.find_operation(stem)
            if operation or self.keep_intrinsics:
                return operation
            return intrinsics.find_expansion(stem) or find_gpu_intrinsic(stem, bits)
        if self.symbols.is_defined(callee):
            return None
        function = symbol = re.sub(r"\.\d+$", "", name)  # linkers number their duplicates
        if mangled := re.match(r"_Z(\d{1,4})", symbol):
            function = symbol[mangled.end() :][: int(mangled[1])]
        if function == "__spirv_PtrDiff":
            return partial(pointer_difference, symbol, self.layout)
        if function.startswith("__spirv_") and not self.keep_intrinsics:
            return find_spirv_call(function.removeprefix("__spirv_"), bits)
        if function == "printf":  # some producers mangle it
            symbol = function
        candidates = possible_builtins(symbol, self.symbols.triple.spaces, bits)
        return partial(self._call_builtin, candidates) if candidates else None

    def _keep_intrinsic(self, builder: Builder, name: str, call: Op) -> Value:
        of_a_target = name.startswith(("llvm.amdgcn.", "llvm.nvvm."))
        if call.attrs["has_metadata"] or not (of_a_target or self.keep_intrinsics):
            raise Unsupported(f"the intrinsic '{name}' is not supported")
        return builder.append(ops.INTRINSIC, call.type, call.operands, {"intrin": name}, call.flags)

    def _call_function(self, builder: Builder, callee: Symbol, call: Op) -> Value:
        if not isinstance(callee, Function):
            raise Unsupported("a call of a variable is not supported")
        if callee.is_declaration and _NAMES_A_HANDLE.search(callee.symbol):
            self.symbols.has_disguised_handles = True
        operands = list(call.operands)
        for index, attrs in enumerate(callee.arg_attrs[: len(operands)]):
            if "llvm.byval" in attrs and callee.signature.params[index] is POINTERS[PRIVATE]:
                operands[index] = self._in_private(builder, operands[index], attrs["llvm.byval"])
        return builder.append(ops.CALL, call.type, operands, {"callee": callee.symbol}, call.flags)

    def _in_private(self, builder: Builder, pointer: Value, type: Type) -> Value:
        """The IR passes structs from private memory only."""
        if pointer.type is POINTERS[PRIVATE]:
            return pointer
        if pointer.kind is ops.ADDRSPACECAST and pointer.operands[0].type is POINTERS[PRIVATE]:
            return pointer.operands[0]
        copy = builder.alloca(type, self.layout.alignment(type))
        size = const(self.layout.index_type, self.layout.size(type))
        builder.append(ops.MEMCPY, VOID, [copy, pointer, size])
        return copy

    def _call_builtin(self, candidates: list[Builtin], builder: Builder, call: Op) -> Value | None:
        overload = next((each for each in candidates if self._fits(each, call)), None)
        if overload is None:
            return None
        operands = list(call.operands)
        for index, param in enumerate(overload.params):
            operands[index] = self._convert(builder, operands[index], param.ir, param)
        value = builder.append(overload, overload.result.ir, operands, NO_ATTRS, call.flags)
        if call.type is VOID:
            return value
        return self._convert(builder, value, call.type, overload.result)

    def _fits(self, overload: Builtin, call: Op) -> bool:
        """Old producers and hand-written modules declare some built-ins with other types."""
        extra = len(call.operands) - len(overload.params)
        if extra < 0 or (extra and overload.function != "printf"):
            return False
        pairs = zip(call.operands, overload.params, strict=False)
        if not all(self._converts(value.type, param.ir) for value, param in pairs):
            return False
        return call.type is VOID or self._converts(overload.result.ir, call.type)

    def _converts(self, source: Type, target: Type) -> bool:
        kinds = {type(source), type(target)}
        if source is target or kinds == {IntType}:
            return True
        if kinds in ({HandleType, PointerType}, {HandleType, IntType}):
            self.symbols.has_disguised_handles = True
            return True
        if kinds == {PointerType}:
            return POINTERS[GENERIC] in (source, target)
        numbers = all(isinstance(side.scalar, IntType | FloatType) for side in (source, target))
        return numbers and self.layout.store_size(source) == self.layout.store_size(target)

    def _convert(self, builder: Builder, value: Value, type: Type, declared: ctype.CType) -> Value:
        if value.type is type or isinstance(declared, ctype.Handle):
            return value
        if isinstance(type, PointerType):
            return builder.cast(ops.ADDRSPACECAST, value, type)
        if isinstance(type, IntType) and isinstance(value.type, IntType):
            return builder.resize(
                value, type, isinstance(declared, ctype.Scalar) and declared.signed
            )
        return builder.cast(ops.BITCAST, value, type)
