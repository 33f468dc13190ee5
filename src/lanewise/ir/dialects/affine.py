"""The affine dialect. The operands of a map are its dimensions and then its symbols."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir.core import Op, Value
from lanewise.ir.dialects import scf
from lanewise.ir.dialects.affine_maps import AffineMap
from lanewise.ir.dialects.forms import Form, Scope, define, parts, require, require_types
from lanewise.ir.dialects.memref import memref_of
from lanewise.ir.dialects.types import INDEX
from lanewise.ir.ops import READS, TERMINATOR, UNKNOWN, WRITES


def _check_inputs(map: AffineMap, operands: Sequence[Value]) -> None:
    message = "operand count and affine map dimension and symbol count must match"
    require(len(operands) == map.dims + map.symbols, message)


def _apply(op: Op, scope: Scope) -> None:
    map = op.attrs["map"]
    _check_inputs(map, op.operands)
    require(
        len(map.results) == 1 or (map.results and op.kind is not APPLY),
        "mapping must produce one value",
    )


def _access(op: Op, scope: Scope) -> None:
    named, map = parts(op), op.attrs["map"]
    _check_inputs(map, named["indices"])
    type = memref_of(named["memref"][0])
    require(len(map.results) == len(type.shape), "affine map num results must equal memref rank")
    if op.kind in (VECTOR_LOAD, VECTOR_STORE):
        require(
            named["value"][0].type.scalar is type.element,
            "requires memref and vector types of the same elemental type",
        )


def _for(op: Op, scope: Scope) -> None:
    named, results = parts(op), scf.types_of(op.results)
    for side in ("lower", "upper"):
        map = op.attrs[f"{side}BoundMap"]
        _check_inputs(map, named[side])
        require(map.results, "expected {} bound map to have at least one result", side)
    require(op.attrs["step"] > 0, "expected step to be representable as a positive signed integer")
    require_types(named["inits"], results, "initial value")
    scf.check_body(op.regions[0], [INDEX, *results], YIELD, results)


def _if(op: Op, scope: Scope) -> None:
    _check_inputs(op.attrs["condition"].map, op.operands)
    scf.check_branches(op, YIELD)


_MAPPED = Form(
    "inputs:index* -> res:index @map:map", "@map{inputs map inputs} {attrs}", rule=_apply
)
APPLY = define("affine.apply", _MAPPED)
MIN = define("affine.min", _MAPPED)
MAX = define("affine.max", _MAPPED)

_PLACE = "memref:memref indices:index* @map:map"
_AT = "%memref{subscripts} {attrs} : !memref"
LOAD = define("affine.load", Form(f"{_PLACE} -> value:element(memref)", _AT, rule=_access), READS)
STORE = define(
    "affine.store", Form(f"value:element(memref) {_PLACE}", f"%value, {_AT}", rule=_access), WRITES
)
VECTOR_LOAD = define(
    "affine.vector_load", Form(f"{_PLACE} -> value:vector", f"{_AT}, !value", rule=_access), READS
)
VECTOR_STORE = define(
    "affine.vector_store",
    Form(f"value:vector {_PLACE}", f"%value, {_AT}, !value", rule=_access),
    WRITES,
)

# Its region takes the counter and then the carried values.
FOR = define(
    "affine.for",
    Form(
        "lower:index* upper:index* inits:any* -> res:any*"
        " @lowerBoundMap:map @upperBoundMap:map @step:index",
        "{affine_for} {attrs}",
        rule=_for,
        regions=1,
    ),
    UNKNOWN,
)
IF = define(
    "affine.if",
    Form(
        "inputs:index* -> res:any* @condition:set",
        "@condition{inputs condition inputs} {results} {branches} {attrs}",
        rule=_if,
        regions=2,
    ),
    UNKNOWN,
)
YIELD = define("affine.yield", scf.within("affine.for", "affine.if"), TERMINATOR)
