"""What names mean, block by block, and the names that OpenCL C predeclares."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from lanewise.diagnostics import Location
from lanewise.ir.constants import const
from lanewise.ir.module import Function
from lanewise.opencl.semantics.operands import Literal, Operand
from lanewise.opencl.semantics.typerules import INTEGER_TYPES, Qualified
from lanewise.opencl.tokens import Token
from lanewise.targets import ctype
from lanewise.targets.ctype import BOOL, INT, UINT, Atomic, CType, Handle, Vector

Attributes = dict[str, tuple[Any, ...]]
"""The attributes of a declaration, with their arguments: numbers, or one IR type."""


class Param(NamedTuple):
    name: Token | None
    declared: Qualified  # with arrays already turned into pointers
    type_name: str
    loc: Token


class Signature(CType):
    """The type of a function. It occurs only in declarations: no value has it."""

    def __init__(self, result: CType, params: Sequence[Param], is_variadic: bool) -> None:
        self.result = result
        self.params = params
        self.is_variadic = is_variadic
        self.name = f"{result} ({', '.join(param.declared.type.name for param in params)})"


class Callee:
    """A function of the program, as all its declarations so far describe it."""

    def __init__(self, name: Token, signature: Signature) -> None:
        self.name = name
        self.params = tuple(param.declared.type for param in signature.params)
        self.result = signature.result
        self.attributes: Attributes = {}
        self.words: set[str] = set()  # "kernel", "static", "inline" and so on
        self.defined_at: Location | None = None
        self.function: Function | None = None  # made when first called or defined


class Overloads(list[Callee]):
    """The functions of one name; several only if they are `overloadable`."""


class Invalid:
    """A name whose declaration was rejected. Its uses draw no further errors."""


Entity: TypeAlias = Operand | Qualified | Overloads | Invalid


class Scopes:
    """One table holds all that is visible; leaving a block puts back what it hid.

    The tag of a struct, union or enum has the key "tag NAME". Numbers are kept under their
    spellings, so that one lookup finds any simple operand.
    """

    def __init__(self, predeclared: dict[str, Entity]) -> None:
        self.names = dict(predeclared)
        self._blocks: list[dict[str, tuple[Entity | None, Location]]] = [{}]

    @property
    def level(self) -> int:
        """0 at file scope, 1 in the outermost block of a function."""
        return len(self._blocks) - 1

    def push(self) -> None:
        self._blocks.append({})

    def pop(self) -> None:
        for name, (hidden, _) in self._blocks.pop().items():
            if hidden is None:
                del self.names[name]
            else:
                self.names[name] = hidden

    def unwind(self, level: int) -> None:
        while self.level > level:
            self.pop()

    def declared_here(self, name: str) -> Location | None:
        """Where the innermost block declares the name, if it does."""
        found = self._blocks[-1].get(name)
        return found[1] if found else None

    def innermost(self) -> list[tuple[str, Entity]]:
        """What the innermost block declares."""
        return [(name, self.names[name]) for name in self._blocks[-1]]

    def bind(self, name: str, entity: Entity, loc: Location) -> None:
        self._blocks[-1].setdefault(name, (self.names.get(name), loc))
        self.names[name] = entity


_IMAGES = "1d 1d_array 1d_buffer 2d 2d_array 3d 2d_depth 2d_array_depth".split()
_ORDERS = {"relaxed": 0, "acquire": 2, "release": 3, "acq_rel": 4, "seq_cst": 5}
_SCOPES = {
    "work_item": 0,
    "work_group": 1,
    "device": 2,
    "all_svm_devices": 3,
    "all_devices": 3,
    "sub_group": 4,
}
SIZE_TYPES = {"size_t": False, "ptrdiff_t": True, "intptr_t": True, "uintptr_t": False}


@cache
def predeclared(version: int, pointer_bits: int) -> dict[str, Entity]:
    sizes = {name: INTEGER_TYPES[pointer_bits, signed] for name, signed in SIZE_TYPES.items()}
    types: dict[str, CType] = {type.name: type for type in ctype.INTEGERS if not type.signed}
    for element in (*ctype.INTEGERS, *ctype.FLOATS):
        types |= {f"{element}{count}": Vector(element, count) for count in ctype.VECTOR_WIDTHS}
    types |= {f"image{shape}_t": Handle(f"image{shape}_t", "read_only") for shape in _IMAGES}
    types |= {"sampler_t": ctype.SAMPLER, "event_t": ctype.EVENT, "cl_mem_fence_flags": UINT}
    types |= sizes
    numbers: dict[str, int] = {}
    if version >= 200:
        wide = [type for type in ctype.SCALARS.values() if type.bits >= 32]
        bases = {type.name: type for type in wide} | sizes | {"flag": INT}
        types |= {f"atomic_{name}": Atomic(base) for name, base in bases.items()}
        types |= {"memory_order": ctype.MEMORY_ORDER, "memory_scope": ctype.MEMORY_SCOPE}
        numbers |= {f"memory_order_{name}": value for name, value in _ORDERS.items()}
        numbers |= {f"memory_scope_{name}": value for name, value in _SCOPES.items()}
    names: dict[str, Entity] = {name: Qualified(type) for name, type in types.items()}
    names |= {name: Literal(INT, const(INT.ir, value)) for name, value in numbers.items()}
    names["false"], names["true"] = (Literal(BOOL, const(BOOL.ir, bit)) for bit in (0, 1))
    return names
