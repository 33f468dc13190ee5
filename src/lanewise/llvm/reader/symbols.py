"""Reads the headers of functions and variables, each when it is first named."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from lanewise.diagnostics import Location
from lanewise.ir.constants import Const, address
from lanewise.ir.module import Function, Global, Module, Symbol
from lanewise.ir.types import (
    GENERIC,
    GLOBAL,
    LOCAL,
    POINTERS,
    PRIVATE,
    VOID,
    FunctionType,
    Type,
)
from lanewise.llvm.reader.kernels import Kernels
from lanewise.llvm.reader.syntax import (
    MAX_NESTING,
    Unsupported,
    inside,
    located,
    name_of,
    result_type,
    split,
    take,
    words,
)
from lanewise.llvm.reader.types import MAX_ALIGNMENT, TypeReader, object_alignment

FUNCTION = re.compile(r"(de\w+ .*?) (@[^ (]+)(\(.*)")
VARIABLE = re.compile(r"(\S+) = (.*?)\b(global|constant|alias|ifunc) (.*)")

_LINKAGES = {
    **{
        word: word for word in "private internal linkonce linkonce_odr weak weak_odr common".split()
    },
    "available_externally": "internal",
}
_KERNEL_CONVENTIONS = "spir_kernel", "amdgpu_kernel", "ptx_kernel"
_PARAMETER_WORDS = "noalias", "readonly", "signext", "zeroext"


class Definition(NamedTuple):
    """What is yet to be read of a symbol."""

    symbol: Symbol
    line: int
    initializer: str = ""
    params: tuple[tuple[str, Type], ...] = ()  # each one's name, and its type as written


def linkage_of(head: str) -> str:
    return next((_LINKAGES[word] for word in head.split() if word in _LINKAGES), "external")


class Symbols(dict[str, Symbol]):
    """Maps `@name` to its symbol in `module`. New definitions queue up in `pending`."""

    def __init__(
        self,
        module: Module,
        types: TypeReader,
        kernels: Kernels,
        lines: list[str],
        locate: Callable[[int], Location],
    ) -> None:
        self.module = module
        self.types = types
        self.triple = types.triple
        self.kernels = kernels
        self.lines = lines
        self.locate = locate
        self.places: dict[str, int] = {}
        self.attribute_groups: dict[str, str] = {}
        self.pending: deque[Definition] = deque()
        self.has_disguised_handles = False

    def __missing__(self, reference: str) -> Symbol:
        own = self._through_aliases(reference)
        if own not in self:
            index = self.places[own]
            read = self._variable if self.lines[index].startswith("@") else self._function
            with located(self.locate(index)):
                self[own] = self.module.add(read(index))
        self[reference] = self[own]
        return self[own]

    def is_defined(self, reference: str) -> bool:
        return not self.lines[self.places[reference]].startswith("declare ")

    def address_of(self, reference: str) -> Const:
        symbol = self[reference]
        if isinstance(symbol, Global):
            return symbol.address
        return address(POINTERS[PRIVATE], symbol.symbol)

    def _through_aliases(self, reference: str) -> str:
        for _ in range(MAX_NESTING):
            found = VARIABLE.match(self.lines[self.places[reference]])
            if found is None or found[3] in ("global", "constant"):
                return reference
            reference = split(found[4])[1].rpartition(" ")[2]
            if found[3] == "ifunc" or reference not in self.places:
                raise Unsupported(f"the {found[3]} '{name_of(found[1])}' is not supported")
        raise Unsupported(f"aliases may nest only {MAX_NESTING} deep")

    def _name(self, reference: str) -> str:
        name = name_of(reference)
        if reference[1:].isdigit():
            name = f"unnamed.{name}"
            while f"@{name}" in self.places:
                name += "."
        return self.module.fresh_name(name)

    def _variable(self, index: int) -> Symbol:
        header = VARIABLE.match(self.lines[index])
        assert header
        reference, head, word, rest = header.groups()
        if "thread_local" in head:
            raise Unsupported("a thread-local variable is not supported")
        content, *trailer = split(rest.partition(" #")[0])
        type_text, initializer = take(content)
        type, space = self.types[type_text], self.types.space(head)
        alignments = [int(item[6:]) for item in trailer if item.startswith("align ")]
        variable = Global(
            self._name(reference),
            type,
            GLOBAL if space == GENERIC else space,
            object_alignment(alignments[0]) if alignments else self.module.layout.alignment(type),
            None,
            linkage_of(head),
            self.locate(index),
        )
        variable.is_constant = word == "constant" and space != LOCAL
        # clang names a function's variable `function.variable`.
        variable.attrs = {"name": re.sub(r"^\w+\.(?=[A-Za-z_])", "", variable.symbol)}
        if "available_externally" in head and not variable.is_constant:
            variable.linkage = "external"
        elif initializer:
            self.pending.append(Definition(variable, index, initializer))
        return variable

    def _function(self, index: int) -> Symbol:
        header = FUNCTION.match(self.lines[index])
        assert header
        head, reference, rest = header.groups()
        listed, tail = take(rest)
        items = split(inside(listed))
        params = [words(item) for item in items if item != "..."]
        written = [self.types[param[0]] for param in params]
        result = self.types[result_type(head)]
        signature = FunctionType(tuple(written), () if result is VOID else (result,))
        function = Function(self._name(reference), signature, linkage_of(head), self.locate(index))
        is_defined = head.startswith("define")
        function.is_kernel = is_defined and any(
            word in head.split() for word in _KERNEL_CONVENTIONS
        )
        function.arg_attrs = [self._parameter(param, function.is_kernel) for param in params]
        function.attrs = self._attributes(tail, "..." in items)
        if is_defined:
            self.kernels.describe(function, reference, tail)
            self._retype_parameters(function)
            names = [param[-1] for param in params]
            self.pending.append(
                Definition(function, index, "", tuple(zip(names, written, strict=True)))
            )
        return function

    def _parameter(self, param: list[str], of_kernel: bool) -> dict[str, Any]:
        attrs: dict[str, Any] = {}
        for position, word in enumerate(param[1:], 1):
            if word in _PARAMETER_WORDS:
                attrs[f"llvm.{word}"] = True
            elif word == "align":
                attrs["llvm.align"] = min(int(param[position + 1]), MAX_ALIGNMENT)
            elif word.startswith("sret("):
                attrs["llvm.sret"] = self.types[inside(word)]
            elif word.startswith("byval(") or (word.startswith("byref(") and of_kernel):
                attrs["llvm.byval"] = self.types[inside(word)]
        return attrs

    def _attributes(self, tail: str, is_variadic: bool) -> dict[str, Any]:
        """Without optimization, clang marks every function as not to be inlined."""
        group = re.search(r"#\d+", tail)
        listed = self.attribute_groups[group[0]].split() if group else []
        attrs = {
            "variadic": is_variadic,
            "always_inline": "alwaysinline" in listed,
            "no_inline": "noinline" in listed and "optnone" not in listed,
        }
        return {key: True for key, is_set in attrs.items() if is_set}

    def _retype_parameters(self, function: Function) -> None:
        params = list(function.signature.params)
        for index, attrs in enumerate(function.arg_attrs):
            handle = self.kernels.handle(function, index)
            if "llvm.byval" in attrs:
                params[index] = POINTERS[PRIVATE]
            elif handle and handle is not params[index]:
                params[index] = handle
                self.has_disguised_handles = True
        function.signature = FunctionType(tuple(params), function.signature.results)
