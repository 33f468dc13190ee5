"""Fills in what an operation's text leaves to be inferred, once all of that text is read."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from lanewise.ir import ops
from lanewise.ir.constants import const, int_value
from lanewise.ir.core import Op
from lanewise.ir.dialects import arith, scf, vector_rules
from lanewise.ir.dialects.forms import parts, require
from lanewise.ir.dialects.llvm_rules import member_at
from lanewise.ir.dialects.types import INDEX, OpaqueType, TensorType, scalable_of, vector_type
from lanewise.ir.types import I1, I64, VOID, PointerType, Type, VectorType
from lanewise.mlir.attributes import CONSTANT, SymbolRef
from lanewise.mlir.materialize import MAX_VECTOR_ELEMENTS, defined_constant, to_constant
from lanewise.mlir.reader import Reader

Completion = Callable[[Reader, Op], None]
COMPLETIONS: dict[str, Completion] = {}


def _completes(names: str) -> Callable[[Completion], Completion]:
    def register(completion: Completion) -> Completion:
        COMPLETIONS.update(dict.fromkeys(names.split(), completion))
        return completion

    return register


def _default(op: Op, name: str, value: Any) -> None:
    op.attrs = {name: value, **op.attrs}


def _body(op: Op) -> list[Op]:
    """The operations of its first block, which an unverified operation may lack."""
    return op.regions[0].blocks[0].ops if op.regions and op.regions[0].blocks else []


def _infers(name: str, infer: Callable[..., Type], *attributes: str) -> None:
    """The result's type follows from those of the operands, and from these attributes."""

    def complete(r: Reader, op: Op) -> None:
        if not op.results and all(name in op.attrs for name in attributes):
            op.type = infer([value.type for value in op.operands], *map(op.attrs.get, attributes))

    COMPLETIONS[name] = complete


_infers("llvm.extractvalue", lambda types, at: member_at(types[0], at), "position")
_infers(
    "llvm.shufflevector",
    lambda types, mask: vector_type(types[0].scalar, [len(mask)], scalable_of(types[0])[:1]),
    "mask",
)
_infers("vector.shuffle", lambda types, mask: vector_rules.shuffle_type(types[0], mask), "mask")
_infers("vector.outerproduct", lambda types: vector_rules.outer_type(*types[:2]))
_infers(
    "vector.extract", lambda types, at: vector_rules.part_type(types[0], len(at)), "static_position"
)
_infers("vector.interleave", lambda types: vector_rules.resize_last(types[0], 2))


@_completes("arith.constant")
def _arith_constant(r: Reader, op: Op) -> None:
    require("value" in op.attrs, "requires attribute 'value'")
    value = op.attrs["value"]
    if isinstance(value, int):
        value = const(I1 if isinstance(value, bool) else I64, value)
    type = getattr(value, "type", VOID)
    require(type is not VOID, "attribute 'value' failed to satisfy constraint: TypedAttr instance")
    op.type = type if op.type is VOID else op.type
    op.attrs = {**op.attrs, "value": value}
    if op.type is type and (constant := defined_constant(op)):
        op.attrs = {**op.attrs, CONSTANT: constant}


@_completes("index.constant index.bool.constant")
def _index_constant(r: Reader, op: Op) -> None:
    require("value" in op.attrs, "requires attribute 'value'")
    type = I1 if op.kind.name == "index.bool.constant" else INDEX
    op.kind, op.attrs = arith.CONSTANT, {**op.attrs, "value": const(type, op.attrs["value"])}
    _arith_constant(r, op)


@_completes("llvm.mlir.constant llvm.mlir.zero llvm.mlir.undef llvm.mlir.addressof")
def _llvm_constant(r: Reader, op: Op) -> None:
    name = {"constant": "value", "addressof": "global_name"}.get(op.kind.name.split(".")[-1])
    require(not name or name in op.attrs, "requires attribute '{}'", name)
    value = op.attrs.get("value")
    message = "only supports integer, float, string or elements attributes"
    require(not isinstance(value, SymbolRef | Type), message)
    if isinstance(value, str):
        message = "expected array type of {} i8 elements for the string constant"
        require(to_constant(value, op.type), message, len(value.encode(errors="surrogateescape")))
    if constant := defined_constant(op):
        op.attrs = {**op.attrs, CONSTANT: constant}
    elif name == "value":
        require(not isinstance(value, int | float), "cannot give {} that value", op.type)


@_completes("llvm.getelementptr")
def _gep(r: Reader, op: Op) -> None:
    if r.pointees:
        _default(op, "elem_type", r.pointees[0])
    if "inbounds" in op.attrs:
        op.attrs = {name: value for name, value in op.attrs.items() if name != "inbounds"}
        op.flags |= ops.INBOUNDS


@_completes("llvm.load llvm.store")
def _access(r: Reader, op: Op) -> None:
    op.flags |= ops.ATOMIC if "ordering" in op.attrs else 0
    if op.kind is ops.LOAD and op.type is VOID and r.pointees:
        op.type = r.pointees[0]


@_completes("llvm.atomicrmw llvm.cmpxchg")
def _atomic(r: Reader, op: Op) -> None:
    type = op.operands[1].type
    if len(r.pointees) > isinstance(type, PointerType):
        message = "expected LLVM IR element type for operand #0 to match type for operand #1"
        require(r.pointees[0] is type, message)


@_completes("llvm.intr.invariant.start")
def _invariant(r: Reader, op: Op) -> None:
    op.type = PointerType(r.spaces.space(0))


@_completes("llvm.mlir.metadata_as_value")
def _metadata(r: Reader, op: Op) -> None:
    op.type = OpaqueType("!llvm.metadata")


@_completes("func.call_indirect")
def _indirect_call(r: Reader, op: Op) -> None:
    if not op.results:
        op.set_result_types(getattr(op.operands[0].type, "results", ()))


@_completes("memref.distinct_objects")
def _distinct_objects(r: Reader, op: Op) -> None:
    op.set_result_types([value.type for value in op.operands])


@_completes("memref.expand_shape")
def _expand_shape(r: Reader, op: Op) -> None:
    _default(op, "static_output_shape", getattr(op.type, "shape", ()))


@_completes("vector.to_elements")
def _to_elements(r: Reader, op: Op) -> None:
    type = op.operands[0].type
    if isinstance(type, VectorType):
        require(type.count <= MAX_VECTOR_ELEMENTS, "takes at most {} elements", MAX_VECTOR_ELEMENTS)
        op.set_result_types([type.element] * type.count)


@_completes("vector.transfer_read vector.transfer_write")
def _transfer(r: Reader, op: Op) -> None:
    named = parts(op)
    base = named["base"][0].type
    _default(op, "permutation_map", vector_rules.default_map(base, named["value"][0].type))
    _default(op, "in_bounds", (False,) * len(op.attrs["permutation_map"].results))
    if "padding" not in named and isinstance(base, TensorType):
        op.type = base


@_completes("vector.splat")
def _splat(r: Reader, op: Op) -> None:
    op.kind = ops.KINDS["vector.broadcast"]


@_completes("vector.extractelement vector.insertelement")
def _element_access(r: Reader, op: Op) -> None:
    """These become what replaced them in 2025, unless that would take a cast of the position."""
    position = parts(op)["position"]
    static = tuple(map(int_value, position))
    if None not in static or position[0].type is INDEX:
        op.kind = ops.KINDS[op.kind.name.removesuffix("element")]
        op.operands = op.operands[: len(op.operands) - len(position) + static.count(None)]
        _default(op, "static_position", static)


@_completes("vector.mask")
def _mask(r: Reader, op: Op) -> None:
    """A yield that is left out passes on what the masked operation gives."""
    body = _body(op)
    if len(body) == 2 and not body[1].operands:
        body[1].operands = list(body[0].results)


@_completes("scf.parallel")
def _parallel(r: Reader, op: Op) -> None:
    """Until 2023, each reduction was an operation of its own before an scf.yield."""
    body = _body(op)
    if body and body[-1].kind is scf.YIELD:
        reductions = [inner for inner in body if inner.kind is scf.REDUCE]
        last = Op(
            scf.REDUCE, VOID, [v for inner in reductions for v in inner.operands], loc=body[-1].loc
        )
        last.regions = [region for inner in reductions for region in inner.regions]
        body[:] = [*[inner for inner in body[:-1] if inner.kind is not scf.REDUCE], last]
