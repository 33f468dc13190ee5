"""From the affine dialect to arith, scf, memref and vector."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from itertools import islice

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import TRUE, const
from lanewise.ir.core import Op, Region, Value
from lanewise.ir.dialects import affine, memref, scf, vector
from lanewise.ir.dialects.affine_maps import AffineMap, Dim, fold
from lanewise.ir.dialects.forms import SEGMENTS, mixed, parts
from lanewise.ir.dialects.types import INDEX
from lanewise.ir.ops import KINDS, OpKind
from lanewise.ir.types import I1, Type, bits_of
from lanewise.mlir.lowering import indices
from lanewise.mlir.lowering.conversion import unsupported
from lanewise.mlir.lowering.structured import build_region
from lanewise.mlir.rewriting import Replacement, rewrite

_ACCESSES = {
    affine.LOAD: memref.LOAD,
    affine.STORE: memref.STORE,
    affine.PREFETCH: KINDS["memref.prefetch"],
    affine.VECTOR_LOAD: vector.LOAD,
    affine.VECTOR_STORE: vector.STORE,
}
# Of the reductions. Those of the others are zero, or depend on the width.
_IDENTITIES = {
    "mulf": 1,
    "muli": 1,
    "andi": -1,
    "minu": -1,
    "maximumf": -math.inf,
    "minimumf": math.inf,
    "maxnumf": math.nan,
    "minnumf": math.nan,
}


def lower_affine(root: Op) -> None:
    rewrite(root, _visit)


def _arithmetic(b: Builder, name: str, left: Value, right: Value) -> Value:
    if name in "+*":
        return (indices.add if name == "+" else indices.mul)(b, left, right)
    # The divisor is positive, so the remainder's sign tells which way the quotient was rounded.
    remainder = indices.binary(b, ops.SREM, left, right)
    inexact = indices.compare(b, "sgt" if name == "ceildiv" else "slt", remainder, 0)
    if name == "mod":
        return indices.select(b, inexact, indices.add(b, remainder, right), remainder)
    quotient = indices.binary(b, ops.SDIV, left, right)
    moved = indices.add(b, quotient, 1 if name == "ceildiv" else -1)
    return indices.select(b, inexact, moved, quotient)


def _apply(b: Builder, map: AffineMap, inputs: Sequence[Value]) -> list[Value]:
    def leaf(item: int | Dim) -> Value:
        if isinstance(item, int):
            return const(INDEX, item)
        return inputs[map.dims + item.position if item.is_symbol else item.position]

    return [fold(expr, leaf, lambda *step: _arithmetic(b, *step)) for expr in map.results]


def _extreme(b: Builder, kind: OpKind, map: AffineMap, inputs: Sequence[Value]) -> Value:
    return reduce(lambda x, y: indices.binary(b, kind, x, y), _apply(b, map, inputs))


def _become(op: Op, kind: OpKind, operands: Sequence[Value]) -> None:
    own = {"map", "lowerBoundMap", "upperBoundMap", "step", "condition", SEGMENTS}
    op.kind, op.operands = kind, operands
    op.attrs = {name: value for name, value in op.attrs.items() if name not in own}


def _linearize(b: Builder, op: Op) -> Value:
    total, *inner = parts(op)["indices"]
    for index, size in zip(inner, _inner_sizes(op), strict=True):
        total = indices.add(b, indices.mul(b, total, size), index)
    return total


def _delinearize(b: Builder, op: Op) -> list[Value]:
    rest, inner = op.operands[0], []
    for size in reversed(_inner_sizes(op)):
        inner.append(_arithmetic(b, "mod", rest, size))
        rest = _arithmetic(b, "floordiv", rest, size)
    return [rest, *reversed(inner)]


def _inner_sizes(op: Op) -> list[Value]:
    sizes = mixed(op, "basis", "static_basis")
    return sizes[len(sizes) + 1 - len(parts(op)["indices"]) :]


def _identity(name: str, type: Type) -> Value:
    if name in ("maxs", "mins"):
        return const(type, (1 << bits_of(type) - 1) - (name == "mins"))
    return const(type, _IDENTITIES.get(name, 0))


def _reduction(b: Builder, name: str, type: Type) -> Region:
    kind = KINDS[f"arith.{name}i" if name[-1] in "su" else f"arith.{name}"]
    return build_region(b, [type] * 2, lambda args: [b.append(kind, type, args)], scf.REDUCE_RETURN)


def _parallel(b: Builder, op: Op) -> None:
    if "assign" in op.attrs["reductions"]:
        raise unsupported(op, "with the reduction 'assign'")
    grid = []
    sides = zip((ops.SMAX, ops.SMIN), affine.parallel_bounds(op), strict=True)
    for kind, (map, groups, inputs) in sides:
        exprs = iter(map.results)
        maps = [map._replace(results=tuple(islice(exprs, count))) for count in groups]
        grid.append([_extreme(b, kind, part, inputs) for part in maps])
    grid.append([const(INDEX, step) for step in op.attrs["steps"]])
    body = op.regions[0].blocks[0]
    if not body.args:  # scf.parallel needs a counter
        body.add_arg(INDEX)
        grid = [[const(INDEX, number)] for number in (0, 1, 1)]
    reductions = list(zip(op.attrs["reductions"], scf.types_of(op.results), strict=True))
    grid.append([_identity(*pair) for pair in reductions])
    body.terminator.kind = scf.REDUCE
    body.terminator.regions = [_reduction(b, *pair) for pair in reductions]
    op.kind, op.operands = scf.PARALLEL, [value for values in grid for value in values]
    op.attrs = {SEGMENTS: tuple(len(values) for values in grid)}


def _visit(b: Builder, op: Op) -> Replacement:
    if op.kind in (affine.APPLY, affine.MIN, affine.MAX):
        kind = ops.SMIN if op.kind is affine.MIN else ops.SMAX
        return _extreme(b, kind, op.attrs["map"], op.operands)
    if op.kind is affine.LINEARIZE:
        return _linearize(b, op)
    if op.kind is affine.DELINEARIZE:
        return _delinearize(b, op)
    if op.kind in _ACCESSES:
        inputs = parts(op)["indices"]
        others = op.operands[: len(op.operands) - len(inputs)]
        _become(op, _ACCESSES[op.kind], [*others, *_apply(b, op.attrs["map"], inputs)])
    elif op.kind is affine.FOR:
        named = parts(op)
        lower = _extreme(b, ops.SMAX, op.attrs["lowerBoundMap"], named["lower"])
        upper = _extreme(b, ops.SMIN, op.attrs["upperBoundMap"], named["upper"])
        _become(op, scf.FOR, [lower, upper, const(INDEX, op.attrs["step"]), *named["inits"]])
    elif op.kind is affine.PARALLEL:
        _parallel(b, op)
    elif op.kind is affine.IF:
        map, equalities = op.attrs["condition"]
        pairs = zip(_apply(b, map, op.operands), equalities, strict=True)
        tests = [indices.compare(b, "eq" if equal else "sge", value, 0) for value, equal in pairs]
        _become(
            op,
            scf.IF,
            [reduce(lambda x, y: b.append(indices.ARITH[ops.AND], I1, [x, y]), tests or [TRUE])],
        )
    elif op.kind is affine.YIELD:
        op.kind = scf.YIELD
    return None
