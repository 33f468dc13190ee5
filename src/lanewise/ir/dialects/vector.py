"""The vector dialect. A second syntax is that of MLIR before 2024."""

from __future__ import annotations

from lanewise.ir.dialects import scf
from lanewise.ir.dialects import vector_rules as rules
from lanewise.ir.dialects.arith import CORE, FAST, FASTMATH
from lanewise.ir.dialects.forms import Form, Rule, define
from lanewise.ir.dialects.llvm import same_types
from lanewise.ir.ops import FMULADD, READS, TERMINATOR, UNKNOWN, WRITES, OpKind


def _op(
    name: str, signature: str, *syntax: str, rule: Rule | None = None, traits: int = 0
) -> OpKind:
    return define(f"vector.{name}", Form(signature, *syntax, rule=rule), traits)


_TO = "%source {attrs} : !source to !res"
_RESHAPED = "source:vector -> res:vector"
_POSITION = "%vector{mixed position static_position} {attrs} :"

_op("broadcast", "source:any -> res:vector", _TO, rule=rules.broadcast)
_op("splat", "source:element(res) -> res:vector", "%source {attrs} : !res")
_op("shape_cast", _RESHAPED, _TO, rule=rules.shape_cast)
_op("bitcast", _RESHAPED, _TO, rule=rules.bitcast)
_op(
    "transpose",
    f"{_RESHAPED} @permutation:i64s",
    "%source, @permutation {attrs} : !source to !res",
    rule=rules.transpose,
)
_op(
    "shuffle",
    "v1:vector v2:vector -> res:vector @mask:i64s",
    "%v1, %v2 @mask {attrs} : !v1, !v2",
    rule=rules.shuffle,
)
_op(
    "interleave",
    "lhs:vector rhs:same(lhs) -> res:vector",
    "%lhs, %rhs {attrs} : !lhs -> !res",
    rule=rules.interleave,
)
_op(
    "deinterleave",
    "source:vector -> even:vector odd:same(even)",
    "%source {attrs} : !source -> !even",
    rule=rules.deinterleave,
)
_op(
    "extract",
    "vector:vector position:index* -> part:any @static_position:extents",
    f"{_POSITION} !part from !vector",
    f"{_POSITION} !vector",
    rule=rules.position,
)
_op(
    "insert",
    "part:any vector:vector position:index* -> res:same(vector) @static_position:extents",
    f"%part, {_POSITION} !part into !vector",
    rule=rules.position,
)
_op(
    "extractelement",
    "vector:vector position:integer? -> res:element(vector)",
    "%vector[(?%position : !position?)] {attrs} : !vector",
    rule=rules.element_position,
)
_op(
    "insertelement",
    "part:element(vector) vector:vector position:integer? -> res:same(vector)",
    "%part, %vector[(?%position : !position?)] {attrs} : !vector",
    rule=rules.element_position,
)
_op(
    "extract_strided_slice",
    f"{_RESHAPED} @offsets:list @sizes:list @strides:list",
    _TO,
    rule=rules.extract_slice,
)
_op(
    "insert_strided_slice",
    "source:vector dest:vector -> res:same(dest) @offsets:list @strides:list",
    "%source, %dest {attrs} : !source into !dest",
    rule=rules.insert_slice,
)
_op(
    "from_elements",
    "elements:element(vector)* -> vector:vector",
    "%elements {attrs} : !vector",
    rule=rules.elements,
)
_op(
    "to_elements",
    "vector:vector -> elements:element(vector)*",
    "%vector {attrs} : !vector",
    rule=rules.elements,
)
_op("step", "-> res:vector", "{attrs} : !res", rule=rules.step)
_op("vscale", "-> res:index", "{attrs}")
_op("scalable.extract", f"{_RESHAPED} @pos:int", "%source[@pos] {attrs} : !res from !source")
_op(
    "scalable.insert",
    "source:vector dest:vector -> res:same(dest) @pos:int",
    "%source, %dest[@pos] {attrs} : !source into !dest",
)

CORE[_op("fma", same_types(3, "floats"), "%a, %b, %c {attrs} : !res")] = FMULADD
_op(
    "outerproduct",
    "lhs:vector rhs:any acc:same(res)? -> res:vector @kind:vector.kind?",
    "%lhs, %rhs(?, %acc?) {attrs} : !lhs, !rhs",
    rule=rules.outerproduct,
)
_op(
    "contract",
    "lhs:vector rhs:vector acc:same(res) -> res:any"
    " @indexing_maps:maps @iterator_types:iterators @kind:vector.kind?",
    "{attrs} %lhs, %rhs, %acc {more_attrs} : !lhs, !rhs into !res",
    rule=rules.contract,
)
_op(
    "reduction",
    f"vector:vector acc:same(res)? -> res:element(vector) @kind:vector.kind {FASTMATH}",
    f"@kind, %vector(?, %acc?){FAST} {{attrs}} : !vector into !res",
    rule=rules.reduction,
)
_op(
    "multi_reduction",
    "source:vector acc:same(res) -> res:any @kind:vector.kind @reduction_dims:i64s",
    "@kind, %source, %acc {attrs} @reduction_dims : !source to !res",
    rule=rules.multi_reduction,
)
_op(
    "scan",
    "source:vector initial:vector -> res:same(source) total:same(initial)"
    " @kind:vector.kind @reduction_dim:int @inclusive:bool",
    "@kind, %source, %initial {attrs} : !source, !initial",
    rule=rules.scan,
)

_op(
    "constant_mask",
    "-> res:mask @mask_dim_sizes:i64s",
    "@mask_dim_sizes {attrs} : !res",
    rule=rules.make_mask,
)
_op("create_mask", "sizes:index* -> res:mask", "%sizes {attrs} : !res", rule=rules.make_mask)
MASK = define(
    "vector.mask",
    Form(
        "mask:mask passthru:any? -> res:any*",
        "%mask(?, %passthru?) {region} {attrs} : !mask {results}",
        rule=rules.masked_region,
        regions=1,
    ),
    UNKNOWN,
)
YIELD = define("vector.yield", scf.within("vector.mask"), TERMINATOR)

_op(
    "print",
    "source:any? @punctuation:vector.punctuation? @stringLiteral:string?",
    "(?%source : !source?)(? str @stringLiteral?)(? punctuation @punctuation?) {attrs}",
    traits=WRITES,
)

_PLACE = "base:memref indices:index* @alignment:int?"
_AT = "%base[%indices]"
LOAD = _op(
    "load",
    f"{_PLACE} -> value:vector",
    f"{_AT} {{attrs}} : !base, !value",
    rule=rules.access,
    traits=READS,
)
STORE = _op(
    "store",
    f"value:vector {_PLACE}",
    f"%value, {_AT} {{attrs}} : !base, !value",
    rule=rules.access,
    traits=WRITES,
)
for _name in ("maskedload", "expandload"):
    _op(
        _name,
        f"{_PLACE} mask:mask other:same(value) -> value:vector",
        f"{_AT}, %mask, %other {{attrs}} : !base, !mask, !other into !value",
        rule=rules.access,
        traits=READS,
    )
for _name in ("maskedstore", "compressstore"):
    _op(
        _name,
        f"{_PLACE} mask:mask value:vector",
        f"{_AT}, %mask, %value {{attrs}} : !base, !mask, !value",
        rule=rules.access,
        traits=WRITES,
    )
_SCATTERED = "base:buffer indices:index* offsets:ints mask:mask @alignment:int?"
_op(
    "gather",
    f"{_SCATTERED} other:same(value) -> value:vector",
    f"{_AT} [%offsets], %mask, %other {{attrs}} : !base, !offsets, !mask, !other into !value",
    rule=rules.access,
    traits=READS,
)
_op(
    "scatter",
    f"{_SCATTERED} value:vector -> res:tensor?",
    f"{_AT} [%offsets], %mask, %value {{attrs}} : !base, !offsets, !mask, !value(? -> !res?)",
    rule=rules.access,
    traits=WRITES,
)
_TRANSFER = "@permutation_map:map @in_bounds:bools"
_op(
    "transfer_read",
    f"base:buffer indices:index* padding:element(base) mask:mask? -> value:vector {_TRANSFER}",
    f"{_AT}, %padding(?, %mask?) {{attrs}} : !base, !value",
    rule=rules.transfer,
    traits=READS,
)
_op(
    "transfer_write",
    f"value:vector base:buffer indices:index* mask:mask? -> res:tensor? {_TRANSFER}",
    f"%value, {_AT}(?, %mask?) {{attrs}} : !value, !base",
    rule=rules.transfer,
    traits=WRITES,
)
_op("type_cast", "source:memref -> res:memref", _TO, rule=rules.type_cast)
