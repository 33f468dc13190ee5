"""From the index dialect to arith."""

from __future__ import annotations

from lanewise.ir.builder import Builder
from lanewise.ir.constants import const
from lanewise.ir.core import Op
from lanewise.ir.dialects import index
from lanewise.ir.dialects.types import INDEX
from lanewise.ir.types import bits_of
from lanewise.mlir.rewriting import Replacement, rewrite


def lower_index(root: Op) -> None:
    rewrite(root, _visit)


def _visit(b: Builder, op: Op) -> Replacement:
    if op.kind is index.SIZEOF:
        return const(INDEX, bits_of(INDEX))
    if op.kind not in index.AS_ARITH:
        return None
    attrs = {"predicate": op.attrs["pred"]} if "pred" in op.attrs else {}
    return b.append(index.AS_ARITH[op.kind], op.type, op.operands, attrs)
