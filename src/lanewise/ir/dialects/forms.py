"""Forms: what an operation takes and gives, how it is written, and what else must hold of it.

A signature lists operands, `->`, results and attributes:

    memref:memref indices:index* -> result:element(memref) @nontemporal:bool?

After the colon comes a name from `CONSTRAINTS` or `FIXED`, or one from `DERIVED` applied to
another entry; for an attribute, a key of `mlir.codec_table`. `?` marks what is optional and `*` a
list. Operands lie in one flat list: with several of varying length, the attribute `SEGMENTS`
gives each entry's count. The syntax is explained in `mlir.syntax`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from lanewise.ir import ops
from lanewise.ir.constants import const
from lanewise.ir.core import Op, Value
from lanewise.ir.dialects.types import (
    INDEX,
    BufferType,
    MemRefType,
    TensorType,
    is_llvm,
)
from lanewise.ir.module import Module
from lanewise.ir.ops import OpKind
from lanewise.ir.types import (
    I1,
    I8,
    I32,
    I64,
    ArrayType,
    FloatType,
    IntType,
    PointerType,
    StructType,
    Type,
    VectorType,
    struct,
)

SEGMENTS = "operandSegmentSizes"


class Invalid(Exception):
    """A broken rule. Types among the arguments are spelled by whoever reports it."""

    def __init__(self, template: str, *details: Any, at: Op | None = None) -> None:
        super().__init__(template)
        self.template = template
        self.details = details
        self.at = at

    def message(self, spell_type: Callable[[Type], str]) -> str:
        details = [f"'{spell_type(d)}'" if isinstance(d, Type) else d for d in self.details]
        return self.template.format(*details)


def require(condition: object, template: str, *details: Any) -> None:
    if not condition:
        raise Invalid(template, *details)


def require_type(found: Type, wanted: Type, what: str) -> None:
    if found is not wanted:
        raise Invalid(what + " must have type {}, but has {}", wanted, found)


def require_types(values: Sequence[Value], wanted: Sequence[Type], what: str) -> None:
    if len(values) != len(wanted):
        raise Invalid("expects {} {}s, but has {}", len(wanted), what, len(values))
    for i, value in enumerate(values):
        if value.type is not wanted[i]:
            require_type(value.type, wanted[i], f"{what} #{i}")


class Scope(NamedTuple):
    """Where an operation stands."""

    module: Module
    parent: Op


Rule = Callable[[Op, Scope], None]


def _is_signless(type: Type) -> bool:
    return type.__class__ is IntType


def _is_arith_int(type: Type) -> bool:
    return _is_signless(type) or type is INDEX


def _is_float(type: Type) -> bool:
    return isinstance(type, FloatType)


def _is_pointer(type: Type) -> bool:
    return isinstance(type, PointerType)


def _is_mask(type: Type) -> bool:
    return isinstance(type, VectorType) and type.element is I1


def _llvm_like(test: Callable[[Type], bool]) -> Callable[[Type], bool]:
    return lambda type: test(type.scalar) and is_llvm(type)


def _like(test: Callable[[Type], bool]) -> Callable[[Type], bool]:
    return lambda type: test(type.scalar)


_OR_VECTOR = "or LLVM dialect-compatible vector of them"
CONSTRAINTS: dict[str, tuple[Callable[[Type], bool], str]] = {
    "any": (lambda type: True, "any type"),
    "int": (_is_signless, "signless integer"),
    "integer": (_is_arith_int, "signless integer or index"),
    "ints": (_like(_is_arith_int), "signless-integer-like"),
    "fixed_ints": (_like(_is_signless), "signless-fixed-width-integer-like"),
    "floats": (_like(_is_float), "floating-point-like"),
    "bools": (lambda type: type.scalar is I1, "bool-like"),
    "vector": (lambda type: isinstance(type, VectorType), "vector of any type values"),
    "mask": (_is_mask, "vector of 1-bit signless integer values"),
    "memref": (lambda t: isinstance(t, MemRefType) and t.is_ranked, "memref of any type values"),
    "any_memref": (lambda type: isinstance(type, MemRefType), "ranked or unranked memref"),
    "buffer": (lambda t: isinstance(t, BufferType) and t.is_ranked, "ranked memref or tensor"),
    "tensor": (lambda type: isinstance(type, TensorType), "tensor of any type values"),
    "llvm": (is_llvm, "LLVM dialect-compatible type"),
    "llvm_ints": (_llvm_like(_is_signless), f"signless integer {_OR_VECTOR}"),
    "llvm_floats": (_llvm_like(_is_float), f"floating point LLVM type {_OR_VECTOR}"),
    "llvm_vector": (lambda t: isinstance(t, VectorType) and is_llvm(t), "LLVM vector type"),
    "aggregate": (lambda type: isinstance(type, ArrayType | StructType), "LLVM aggregate type"),
    "ptr": (_is_pointer, "LLVM pointer type"),
    "ptrs": (_llvm_like(_is_pointer), f"LLVM pointer type {_OR_VECTOR}"),
    "atomic_ptr": (
        _is_pointer,
        "LLVM pointer to floating point LLVM type or LLVM pointer type or integer",
    ),
}
FIXED: dict[str, Type] = {"index": INDEX, "i1": I1, "i8": I8, "i32": I32, "i64": I64}
DERIVED: dict[str, tuple[Callable[[Type], Type], str]] = {
    "same": (lambda type: type, "{0} and {1} have the same type"),
    "element": (lambda type: getattr(type, "element", type), "{0} has the element type of {1}"),
    "bool": (lambda type: type.with_scalar(I1), "{0} has i1 elements and the shape of {1}"),
    "exchanged": (
        lambda type: struct(type, I1),
        "{0} has an LLVM struct type consisting of the type of {1} and a bool",
    ),
}


class Slot(NamedTuple):
    """One entry of a signature. `source` is the entry that its type derives from."""

    name: str
    constraint: str
    source: str
    arity: str


_SLOT = re.compile(r"(@?)([\w.]+):([\w.]+)(?:\((\w+)\))?([?*]?)")


class Form:
    """`regions` and `edges` are counts, or None for any. Of several syntaxes, the first prints."""

    def __init__(
        self,
        signature: str,
        *syntax: str,
        rule: Rule | None = None,
        regions: int | None = 0,
        edges: int | None = 0,
    ) -> None:
        self.syntax = syntax
        self.rule = rule
        self.regions = regions
        self.edges = edges
        self.operands: list[Slot] = []
        self.results: list[Slot] = []
        self.attributes: dict[str, Slot] = {}
        for text, slots in zip(signature.split("->"), (self.operands, self.results), strict=False):
            for mark, *parts in _SLOT.findall(text):
                if mark:
                    self.attributes[parts[0]] = Slot(*parts)
                else:
                    slots.append(Slot(*parts))
        self.required = [slot.name for slot in self.attributes.values() if not slot.arity]
        self.is_segmented = sum(bool(slot.arity) for slot in self.operands) > 1

    def split(self, op: Op) -> dict[str, Sequence[Value]]:
        """The operands and results that each entry stands for."""
        sizes = op.attrs.get(SEGMENTS) if self.is_segmented else None
        groups = split_values(op.operands, self.operands, sizes, "operand")
        return groups | split_values(op.results, self.results, None, "result")

    def check_types(self, op: Op) -> None:
        groups = self.split(op)
        labels = {}
        entries = []
        for what, slots in (("operand", self.operands), ("result", self.results)):
            pairs = [(slot, value) for slot in slots for value in groups[slot.name]]
            for i, (slot, value) in enumerate(pairs):
                labels[slot.name] = f"{what} #{i}"
                entries.append((slot, value.type, f"{what} #{i}"))
        for slot, type, label in entries:
            if slot.constraint in FIXED:
                wanted = FIXED[slot.constraint]
                require(type is wanted, f"{label} must be {wanted}, but got {{}}", type)
            elif not slot.source:
                test, description = CONSTRAINTS[slot.constraint]
                require(test(type), f"{label} must be {description}, but got {{}}", type)
        for slot, type, label in entries:
            for source in groups.get(slot.source, ())[:1]:
                derive, claim = DERIVED[slot.constraint]
                wanted, pair = derive(source.type), [label, labels[slot.source]]
                if slot.constraint == "same" and label[0] == "o":
                    pair.sort()
                message = f"failed to verify that {claim.format(*pair)}: {{}} is not {{}}"
                require(type is wanted, message, type, wanted)


def split_values(
    values: Sequence[Value], slots: Sequence[Slot], sizes: Sequence[int] | None, what: str
) -> dict[str, Sequence[Value]]:
    if sizes is None:
        spare = len(values) - sum(not slot.arity for slot in slots)
        first = next((slot for slot in slots if slot.arity), None)
        sizes = [spare if slot is first else int(not slot.arity) for slot in slots]
    fits = len(sizes) == len(slots) and sum(sizes) == len(values)
    groups, start = {}, 0
    for slot, size in zip(slots, sizes, strict=False):
        fits = fits and size >= (not slot.arity) and (size <= 1 or slot.arity == "*")
        groups[slot.name] = values[start : start + size]
        start += size
    if not fits:
        if len(slots) == 1 and not slots[0].arity:
            raise Invalid(f"requires one {what}")
        names = ", ".join(slot.name + slot.arity for slot in slots) or "none"
        raise Invalid(f"has {len(values)} {what}s, which do not fit its list ({names})")
    return groups


FORMS: dict[str, Form] = {}
"""By the name of a kind of operation, or else by its `form`."""


def form_of(kind: OpKind) -> Form | None:
    return FORMS.get(kind.name) or FORMS.get(kind.form)


def describe(names: str, form: Form) -> None:
    FORMS.update(dict.fromkeys(names.split(), form))


def define(name: str, form: Form, traits: int = 0, like: str = "") -> OpKind:
    """A new kind of operation. `like` names a core form that passes may take it for."""
    FORMS[name] = form
    return ops.define(name, like or name, traits)


def parts(op: Op) -> dict[str, Sequence[Value]]:
    """An operation's operands and results, by the names in its signature."""
    form = form_of(op.kind)
    assert form is not None, op.kind
    return form.split(op)


def mixed(op: Op, group: str, attribute: str) -> list[Value]:
    """A list of indices whose attribute has None wherever the next operand belongs."""
    static, dynamic = op.attrs[attribute], parts(op)[group]
    require(static.count(None) == len(dynamic), "expected {} dynamic {}", static.count(None), group)
    values = iter(dynamic)
    return [next(values) if number is None else const(INDEX, number) for number in static]
