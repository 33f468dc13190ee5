"""The affine dialect. The operands of a map are its dimensions and then its symbols."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir.core import Op, Value
from lanewise.ir.dialects import scf
from lanewise.ir.dialects.affine_maps import AffineMap
from lanewise.ir.dialects.forms import Form, Scope, define, mixed, parts, require, require_types
from lanewise.ir.dialects.memref import memref_of
from lanewise.ir.dialects.types import INDEX
from lanewise.ir.ops import READS, TERMINATOR, UNKNOWN, WRITES
from lanewise.ir.types import FloatType, IntType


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


def parallel_bounds(op: Op) -> list[tuple[AffineMap, Sequence[int], Sequence[Value]]]:
    """The map, groups and inputs of the lower bounds, and then of the upper."""
    lower, upper = op.attrs["lowerBoundsMap"], op.attrs["upperBoundsMap"]
    count = lower.dims + lower.symbols
    return [
        (lower, op.attrs["lowerBoundsGroups"], op.operands[:count]),
        (upper, op.attrs["upperBoundsGroups"], op.operands[count:]),
    ]


def _parallel(op: Op, scope: Scope) -> None:
    steps, reductions, results = op.attrs["steps"], op.attrs["reductions"], scf.types_of(op.results)
    require(all(step > 0 for step in steps), "expected steps to be positive")
    for map, groups, inputs in parallel_bounds(op):
        _check_inputs(map, inputs)
        require(len(groups) == len(steps), "needs as many bounds as steps")
        fits = sum(groups) == len(map.results) and all(count > 0 for count in groups)
        require(fits, "expected the groups to divide up the results of the bounds map")
    require(len(reductions) == len(results), "a reduction must be specified for each output")
    for name, type in zip(reductions, results, strict=True):
        fits = isinstance(type, FloatType if name.endswith("f") else IntType)
        require(fits or name == "assign", "result type cannot match reduction attribute")
    scf.check_body(op.regions[0], [INDEX] * len(steps), YIELD, results)


def _basis(op: Op, scope: Scope) -> None:
    """The outermost size may be left out."""
    count, sizes = len(parts(op)["indices"]), mixed(op, "basis", "static_basis")
    message = "should have an index for each basis element and up to one extra index"
    require(count > 0 and count - len(sizes) in (0, 1), message)
    positive = all(size is None or size > 0 for size in op.attrs["static_basis"])
    require(positive, "no basis element may be statically non-positive")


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
PREFETCH = define(
    "affine.prefetch",
    Form(
        f"{_PLACE} @isWrite:memref.write @localityHint:i32 @isDataCache:memref.cache",
        "%memref{subscripts}, @isWrite, locality<@localityHint>, @isDataCache {attrs} : !memref",
        rule=_access,
    ),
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
# Each counter's bound is the extreme of so many of the map's results as its group counts.
PARALLEL = define(
    "affine.parallel",
    Form(
        "inputs:index* -> res:any* @reductions:reductions @steps:list"
        " @lowerBoundsMap:map @lowerBoundsGroups:counts"
        " @upperBoundsMap:map @upperBoundsGroups:counts",
        "{affine_parallel} {attrs}",
        rule=_parallel,
        regions=1,
    ),
    UNKNOWN,
)
YIELD = define("affine.yield", scf.within("affine.for", "affine.if", "affine.parallel"), TERMINATOR)

_BASIS = "basis:index* @static_basis:extents"
LINEARIZE = define(
    "affine.linearize_index",
    Form(
        f"indices:index* {_BASIS} @disjoint:unit? -> res:index",
        "@disjoint=disjoint [%indices] by {basis} {attrs} : !res",
        rule=_basis,
    ),
)
DELINEARIZE = define(
    "affine.delinearize_index",
    Form(
        f"linear:index {_BASIS} -> indices:index*",
        "%linear into {basis} {attrs} : !indices",
        rule=_basis,
    ),
)
