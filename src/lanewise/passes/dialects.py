"""Lets the passes, which know only core operations, work on MLIR's arith, cf and func dialects.

While a pass runs, each such operation has the kind of the core operation that means the same.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from lanewise.ir import ops
from lanewise.ir.core import Op
from lanewise.ir.dialects import arith, func
from lanewise.ir.dialects.types import ScalableType, TensorType, is_llvm
from lanewise.ir.module import Function, Module
from lanewise.ir.types import PointerType, VectorType

_CORE = {
    **arith.CORE,
    func.BR: ops.BR,
    func.COND_BR: ops.COND_BR,
    func.SWITCH: ops.SWITCH,
    func.CALL: ops.CALL,
    func.RETURN: ops.RETURN,
}
_DIALECT = {core: kind for kind, core in _CORE.items()}


@contextmanager
def as_core(module: Module) -> Iterator[None]:
    """What the pass adds or changes ends up in those dialects too, if the module uses them."""
    kinds = {op: op.kind for function in module.functions for op in function.walk()}
    disguised = [op for op, kind in kinds.items() if kind in _CORE and _is_ordinary(op)]
    for op in disguised:
        op.kind = _CORE[op.kind]
    yield
    for function in module.functions if disguised else ():
        for op in function.walk():
            if _CORE.get(kinds.get(op, ops.CONST)) is op.kind:
                op.kind = kinds[op]
            elif op.kind is not kinds.get(op) and _belongs_in_dialect(op, function, module):
                op.kind = _DIALECT[op.kind]


@contextmanager
def mentioned_symbols_kept(module: Module) -> Iterator[None]:
    """Passes see only calls and addresses, so what another attribute may name looks exported."""
    attributes = {
        value
        for op in module.walk()
        for name, value in op.attrs.items()
        if name != "callee" or op.kind.form != "call"
    }
    words = {word for value in attributes for word in (value, *re.findall(r"[\w$.]+", str(value)))}
    linkages = {symbol: symbol.linkage for name, symbol in module.symbols.items() if name in words}
    for symbol in linkages:
        symbol.linkage = "external"
    yield
    for symbol, linkage in linkages.items():
        symbol.linkage = linkage


def has_only_core_vectors(function: Function) -> bool:
    types = {value.type for op in function.walk() for value in (*op.results, *op.operands)}
    vectors = [type for type in types if isinstance(type, VectorType)]
    return all(is_llvm(type) and not isinstance(type, ScalableType) for type in vectors)


def _is_ordinary(op: Op) -> bool:
    if not op.kind.name.startswith(("arith.", "math.")):
        return True
    is_exotic = any(isinstance(v.type, TensorType | ScalableType) for v in (op, *op.operands))
    return not is_exotic and "roundingmode" not in op.attrs


def _belongs_in_dialect(op: Op, function: Function, module: Module) -> bool:
    if op.kind not in _DIALECT:
        return False
    if op.kind is ops.CALL:
        callee = module.symbols.get(op.attrs.get("callee", ""))
        return callee is not None and callee.kind is func.FUNC
    values = [*op.operands, *op.results, *[value for edge in op.edges for value in edge.args]]
    if not all(is_llvm(value.type) for value in values):
        return True
    if op.kind is ops.ICMP:
        is_on_pointers = isinstance(op.operands[0].type.scalar, PointerType)
        return function.kind is not ops.FUNC and not is_on_pointers
    return function.kind is not ops.FUNC and op.kind is not ops.BITCAST
