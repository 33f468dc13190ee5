"""The functions of a module: their ids and signatures, and which ones are still to be written.

Structs and arrays are passed and returned through private memory, as clang has it. Drivers are
made for that form, and Intel's computes wrong results from the other.
"""

from __future__ import annotations

from typing import Any

from lanewise.ir.module import Function, Module
from lanewise.ir.types import PRIVATE, VOID, ArrayType, PointerType, StructType, Type
from lanewise.spirv.constants import Constants
from lanewise.spirv.pointees import parameter_pointees
from lanewise.spirv.sections import Inexpressible
from lanewise.targets.legal_types import is_storable

MAX_PARAMETERS = 255


def is_indirect(type: Type) -> bool:
    return isinstance(type, StructType | ArrayType) and is_storable(type)


class Callee:
    """What callers and entry points need to know of a function.

    `pointees` follows the IR's parameters. `params` has the id of each type and the attributes as
    they are written, so it begins with the place for an aggregate result.
    """

    def __init__(self, function: Function, constants: Constants) -> None:
        types, signature = constants.types, function.signature
        if function.attrs.get("variadic") or len(signature.results) > 1:
            raise Inexpressible("a function has fixed parameters and at most one result")
        self.function = function
        self.id = constants.sections.new_id()
        self.pointees = parameter_pointees(function)
        self.params: list[tuple[int, dict[str, Any]]] = []
        self.result_type = types[VOID if is_indirect(signature.result) else signature.result]
        if is_indirect(signature.result):
            self.params.append((types.pointer(PRIVATE, signature.result), {"llvm.sret": True}))
        for type, pointee, attrs in zip(
            signature.params, self.pointees, function.arg_attrs, strict=True
        ):
            if is_indirect(type):
                self.params.append((types.pointer(PRIVATE, type), {**attrs, "llvm.byval": type}))
            elif isinstance(type, PointerType):
                self.params.append((types.pointer(type.space, pointee), attrs))
            else:
                self.params.append((types[type], attrs))
        if len(self.params) > MAX_PARAMETERS:
            raise Inexpressible(f"a function has at most {MAX_PARAMETERS} parameters")
        param_types = [type for type, _ in self.params]
        self.type = constants.sections.type("TypeFunction", self.result_type, *param_types)
        # What its own body does, as found while that is written.
        self.calls: dict[Callee, None] = {}
        self.built_ins: set[int] = set()
        self.unfused: set[str] = set()  # the instructions on floats that must round by themselves


class Symbols:
    """`callees` grows as calls are met, so that functions which nothing needs are not written."""

    def __init__(self, module: Module, constants: Constants) -> None:
        self.module = module
        self.constants = constants
        self.callees: list[Callee] = []
        self.has_generic_atomics = False
        self._by_symbol: dict[str, Callee] = {}

    def callee(self, symbol: str) -> Callee:
        found = self._by_symbol.get(symbol)
        if found is None:
            found = self._by_symbol[symbol] = Callee(self.module.function(symbol), self.constants)
            self.callees.append(found)
        return found
