"""The generic form, which every operation has:

    string "(" uses ")" ("[" labels "]")? ("<" dictionary ">")? ("(" regions ")")? dictionary?
        ":" function-type

There the values passed along edges, and a getelementptr's constant indices, lie elsewhere than
they do in the IR.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

from lanewise.diagnostics import Location
from lanewise.ir import ops
from lanewise.ir.constants import FALSE, TRUE, const, int_value
from lanewise.ir.core import Edge, Op, Value
from lanewise.ir.dialects.forms import SEGMENTS, Form, Invalid, form_of, require
from lanewise.ir.dialects.llvm_extras import INVOKE
from lanewise.ir.dialects.llvm_rules import unbundled
from lanewise.ir.ops import OpKind
from lanewise.ir.types import I32, VOID, IntType, vector
from lanewise.mlir.attribute_parser import read_dictionary
from lanewise.mlir.attributes import PROPERTIES, Dense, Dictionary
from lanewise.mlir.codec_table import CODECS
from lanewise.mlir.codecs import Mismatch
from lanewise.mlir.materialize import is_inline_index
from lanewise.mlir.reader import Draft, Reader
from lanewise.mlir.spelling import quoted
from lanewise.mlir.syntax import entries
from lanewise.mlir.type_parser import read_function_type
from lanewise.mlir.writer import Writer

_UNKNOWN_FORM = Form("")
_DYNAMIC = -(1 << 31)
_SIZES = CODECS["i32s"]
# Until 2023, a last operand said whether these are volatile, or may give poison.
_ONCE_FLAGGED = ops.MEMCPY, ops.MEMMOVE, ops.MEMSET, ops.ABS, ops.CTLZ, ops.CTTZ
_BUNDLED = "llvm.call", "llvm.call_intrinsic", "llvm.invoke", "llvm.intr.assume"


@cache
def unknown_kind(name: str) -> OpKind:
    return OpKind(name, "unknown", ops.UNKNOWN)


def read_generic(r: Reader, kind: OpKind, start: int) -> Op:
    form = form_of(kind)
    draft = Draft(kind, form or _UNKNOWN_FORM, start)
    operands = r.enclosed_uses("()")
    edges = [Edge(block) for block in r.enclosed("[]", r.label)] if r.at("[") else []
    if r.accept("<"):
        properties = read_dictionary(r)
        draft.update(properties if form else {PROPERTIES: Dictionary(tuple(properties.items()))})
        r.expect(">")
    isolated = bool(kind.traits & ops.ISOLATED)
    regions = r.enclosed("()", lambda: r.region(isolated=isolated)) if r.at("(") else []
    if r.at("{"):
        draft.update(read_dictionary(r))
    r.expect(":")
    type = read_function_type(r)
    r.bind(operands, type.params, start)
    op = Op(kind, VOID, operands, draft.attrs, draft.flags, Location(r.source, start))
    op.set_result_types(type.results)
    op.edges, op.regions = edges, regions
    if form:
        _regroup(op, form, draft.attrs)
        form.split(op)
    return op


def _sizes(attrs: dict[str, Any], *names: str) -> list[int]:
    """Take out the attribute that has one of these names."""
    for name in names:
        if name in attrs:
            try:
                return list(_SIZES.decode(attrs.pop(name)))
            except Mismatch:
                raise Invalid("attribute '{}' must be an array of integers", name) from None
    return []


def _regroup(op: Op, form: Form, attrs: dict[str, Any]) -> None:
    sizes = _sizes(attrs, SEGMENTS, "operand_segment_sizes")
    if form.is_segmented and sizes:
        attrs[SEGMENTS] = tuple(sizes)
    if attrs.get("op_bundle_sizes") == ():
        del attrs["op_bundle_sizes"]
    if op.kind in _ONCE_FLAGGED and len(op.operands) == len(form.operands) + 1:
        *op.operands, flag = op.operands
        require(flag in (FALSE, TRUE), "needs a constant as its last operand")
        if flag is TRUE and op.type is VOID:
            op.flags |= ops.VOLATILE
    if op.kind is ops.GEP:
        _merge_indices(op, _sizes(attrs, "rawConstantIndices"))
    elif op.kind.form == "br":
        _distribute(op, [0, len(op.operands)])
    elif op.kind.form == "switch":
        _distribute(op, sizes[:2] + _sizes(attrs, "case_operand_segments"))
        type = op.operands[0].type if op.operands else VOID
        mask = type.mask if isinstance(type, IntType) else 0
        attrs["case_values"] = tuple(number & mask for number in _sizes(attrs, "case_values"))
    elif op.edges:
        _distribute(op, sizes[:3] or [len(op.operands), 0, 0])


def _distribute(op: Op, sizes: Sequence[int]) -> None:
    """`sizes` counts the operation's own first operands, and then each edge's."""
    fits = len(sizes) == len(op.edges) + 1 and min(sizes) >= 0 and sum(sizes) <= len(op.operands)
    require(fits, "has operands that do not fit its successors")
    start = sizes[0]
    for edge, size in zip(op.edges, sizes[1:], strict=True):
        edge.args = list(op.operands[start : start + size])
        start += size
    op.operands = [*op.operands[: sizes[0]], *op.operands[start:]]


def _merge_indices(op: Op, raw: Sequence[int]) -> None:
    if raw:
        message = "expected as many dynamic indices as specified in 'rawConstantIndices'"
        require(raw.count(_DYNAMIC) == len(op.operands) - 1, message)
        given = iter(op.operands)
        op.operands = [next(given), *[next(given) if n == _DYNAMIC else const(I32, n) for n in raw]]


def write_generic(w: Writer, op: Op) -> str:
    form = form_of(op.kind)
    operands, properties = _ungroup(op) if form else (op.operands, {})
    attributes = dict(entries(op, form, {SEGMENTS, "case_values"} if form else set(), generic=True))
    if form:
        properties |= {
            name: attributes.pop(name)
            for name in form.attributes
            if name in attributes and "." not in name
        }
    elif PROPERTIES in op.attrs:
        properties = dict(op.attrs[PROPERTIES].entries)
    text = f"{quoted(op.kind.name)}({w.values(operands)})"
    if op.edges:
        text += f"[{', '.join(w.edge(Edge(edge.block)) for edge in op.edges)}]"
    if properties:
        text += f" <{w.dictionary(properties.items())}>"
    if op.regions:
        text += f" ({', '.join([w.region(region) for region in op.regions])})"
    if attributes:
        text += f" {w.dictionary(attributes.items())}"
    return f"{text} : {w.functional(operands, op.results)}"


def _ungroup(op: Op) -> tuple[Sequence[Value], dict[str, Any]]:
    if op.kind is ops.GEP:
        base, *indices = op.operands
        raw = [int_value(index) if is_inline_index(index) else _DYNAMIC for index in indices]
        dynamic = [index for index in indices if not is_inline_index(index)]
        return [base, *dynamic], {"rawConstantIndices": _SIZES.encode(raw)}
    own = unbundled(op) if op.kind.name in _BUNDLED else op.operands
    groups = [own, *[edge.args for edge in op.edges], op.operands[len(own) :]]
    sizes = [len(group) for group in groups]
    properties: dict[str, Any] = {}
    if op.kind.name in _BUNDLED:
        properties["op_bundle_sizes"] = _SIZES.encode(())
        if op.kind in (ops.CALL, ops.INTRINSIC, INVOKE):
            properties[SEGMENTS] = _SIZES.encode(sizes)
    elif op.kind.form == "switch":
        cases, type = op.attrs.get("case_values", ()), op.operands[0].type
        properties[SEGMENTS] = _SIZES.encode([*sizes[:2], sum(sizes[2:])])
        properties["case_operand_segments"] = _SIZES.encode(sizes[2:-1])
        if cases:
            properties["case_values"] = Dense(
                vector(type, len(cases)), tuple(const(type, n) for n in cases)
            )
    elif op.kind.form == "cond_br":
        properties[SEGMENTS] = _SIZES.encode(sizes[:-1])
    elif SEGMENTS in op.attrs:
        properties[SEGMENTS] = _SIZES.encode(op.attrs[SEGMENTS])
    return [value for group in groups for value in group], properties
