"""From the affine dialect to arith, scf, memref and vector."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import TRUE, const
from lanewise.ir.core import Op, Value
from lanewise.ir.dialects import affine, memref, scf, vector
from lanewise.ir.dialects.affine_maps import AffineMap, Dim, fold
from lanewise.ir.dialects.forms import parts
from lanewise.ir.dialects.types import INDEX
from lanewise.ir.ops import OpKind
from lanewise.ir.types import I1
from lanewise.mlir.lowering import indices
from lanewise.mlir.rewriting import Replacement, rewrite

_ACCESSES = {
    affine.LOAD: memref.LOAD,
    affine.STORE: memref.STORE,
    affine.VECTOR_LOAD: vector.LOAD,
    affine.VECTOR_STORE: vector.STORE,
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
    own = {"map", "lowerBoundMap", "upperBoundMap", "step", "condition", "operandSegmentSizes"}
    op.kind, op.operands = kind, operands
    op.attrs = {name: value for name, value in op.attrs.items() if name not in own}


def _visit(b: Builder, op: Op) -> Replacement:
    if op.kind in (affine.APPLY, affine.MIN, affine.MAX):
        kind = ops.SMIN if op.kind is affine.MIN else ops.SMAX
        return _extreme(b, kind, op.attrs["map"], op.operands)
    if op.kind in _ACCESSES:
        inputs = parts(op)["indices"]
        others = op.operands[: len(op.operands) - len(inputs)]
        _become(op, _ACCESSES[op.kind], [*others, *_apply(b, op.attrs["map"], inputs)])
    elif op.kind is affine.FOR:
        named = parts(op)
        lower = _extreme(b, ops.SMAX, op.attrs["lowerBoundMap"], named["lower"])
        upper = _extreme(b, ops.SMIN, op.attrs["upperBoundMap"], named["upper"])
        _become(op, scf.FOR, [lower, upper, const(INDEX, op.attrs["step"]), *named["inits"]])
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
