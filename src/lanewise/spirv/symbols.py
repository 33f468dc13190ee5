"""The functions of a module: their ids and types, and which ones are still to be written."""

from __future__ import annotations

from lanewise.ir.module import Function, Module
from lanewise.ir.types import PointerType
from lanewise.spirv.constants import Constants
from lanewise.spirv.pointees import parameter_pointees
from lanewise.spirv.sections import Inexpressible

MAX_PARAMETERS = 255


class Callee:
    """What callers and entry points need to know of a function."""

    def __init__(self, function: Function, constants: Constants) -> None:
        types, params = constants.types, function.signature.params
        if len(params) > MAX_PARAMETERS:
            raise Inexpressible(f"a function has at most {MAX_PARAMETERS} parameters")
        if function.attrs.get("variadic") or len(function.signature.results) > 1:
            raise Inexpressible("a function has fixed parameters and at most one result")
        self.function = function
        self.id = constants.sections.new_id()
        self.pointees = parameter_pointees(function)
        self.result_type = types[function.signature.result]
        self.param_types = [
            types.pointer(type.space, pointee) if isinstance(type, PointerType) else types[type]
            for type, pointee in zip(params, self.pointees, strict=True)
        ]
        self.type = constants.sections.type("TypeFunction", self.result_type, *self.param_types)
        # What its own body does, as found while that is written.
        self.calls: dict[Callee, None] = {}
        self.built_ins: set[int] = set()
        self.forbids_contraction = False


class Symbols:
    """`callees` grows as calls are met, so that functions which nothing needs are not written."""

    def __init__(self, module: Module, constants: Constants) -> None:
        self.module = module
        self.constants = constants
        self.callees: list[Callee] = []
        self._by_symbol: dict[str, Callee] = {}

    def callee(self, symbol: str) -> Callee:
        found = self._by_symbol.get(symbol)
        if found is None:
            found = self._by_symbol[symbol] = Callee(self.module.function(symbol), self.constants)
            self.callees.append(found)
        return found
