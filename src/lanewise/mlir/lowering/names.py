"""The lowerings, by the names that `mlir-opt` gives them."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.ir.constants import Const
from lanewise.ir.core import Op
from lanewise.ir.dialects import func, memref
from lanewise.ir.dialects.types import is_llvm
from lanewise.ir.module import Function, Global, Module, Symbol
from lanewise.ir.rewrite import replace_uses, uses
from lanewise.mlir.lowering import functions, structured
from lanewise.mlir.lowering.affine import lower_affine
from lanewise.mlir.lowering.arith import ARITH, MATH, UB
from lanewise.mlir.lowering.conversion import Conversion, Pattern, Patterns, reconcile
from lanewise.mlir.lowering.functions import CF, FUNC
from lanewise.mlir.lowering.index import lower_index
from lanewise.mlir.lowering.memref import MEMREF, convert_global
from lanewise.mlir.lowering.memref_casts import MEMREF_CASTS
from lanewise.mlir.lowering.pooling import pool_variables
from lanewise.mlir.lowering.printing import PRINTING
from lanewise.mlir.lowering.vector import VECTOR
from lanewise.mlir.lowering.vector_math import VECTOR_MATH
from lanewise.mlir.lowering.vector_memory import VECTOR_MEMORY
from lanewise.mlir.lowering.views import expand_strided_metadata
from lanewise.mlir.materialize import LOWERED
from lanewise.mlir.parser import nested_modules

_VECTOR = VECTOR, VECTOR_MATH, VECTOR_MEMORY, PRINTING
EVERYTHING = ARITH, MATH, UB, CF, FUNC, MEMREF, MEMREF_CASTS, *_VECTOR


def merged(*tables: Patterns) -> dict[str, Pattern]:
    return {name: pattern for table in tables for name, pattern in table.items()}


def convert(c: Conversion) -> None:
    """Apply the patterns to one module, and convert the symbols and blocks that go with them."""
    module = c.module
    if "memref.load" in c.patterns:
        _convert_globals(c)
    for function in [op for op in module.body.ops if isinstance(op, Function)]:
        signature = function.signature
        if "memref.load" in c.patterns:
            structured.flatten(function, lambda op: op.kind is memref.ALLOCA_SCOPE)
        c.begin(function)
        converts = "func.call" in c.patterns and function.kind is func.FUNC
        if converts and c.converts([*signature.params, *signature.results]):
            functions.convert_signature(c, function)
        if "cf.br" in c.patterns:
            functions.convert_block_arguments(c, function)
        if not function.is_declaration:
            c.run()
    if "arith.constant" in c.patterns:
        module.attrs = {**module.attrs, LOWERED: True}
        for function in module.functions:
            _cast_constants(c, function)


def _convert_globals(c: Conversion) -> None:
    module, variables = c.module, []
    for i, op in enumerate(module.body.ops):
        if isinstance(op, Symbol) and op.kind is memref.GLOBAL:
            new = module.body.ops[i] = module.symbols[op.symbol] = convert_global(c, op)
            variables += [new] if isinstance(new, Global) else []
    if c.runs_here and any(op.kind.name in VECTOR_MEMORY for op in module.walk()):
        pool_variables(c, variables)


def _cast_constants(c: Conversion, function: Function) -> None:
    """What is not lowered yet gets its indices and vectors from constants of the llvm dialect."""
    used = dict.fromkeys(value for op in function.walk() for value in uses(op))
    constants = [
        v for v in used if isinstance(v, Const) and not is_llvm(v.type) and c.converts([v.type])
    ]
    casts = [Op(func.CAST, value.type, [c.get(value)]) for value in constants]
    replace_uses(function.body, dict(zip(constants, casts, strict=True)))
    function.entry.ops[:0] = casts


def _conversion(*tables: Patterns) -> Callable[[Module], None]:
    def run(root: Module) -> None:
        for module in nested_modules(root):
            convert(Conversion(module, merged(*tables)))

    return run


def _lower_everything(root: Module) -> None:
    lower_index(root)
    lower_affine(root)
    structured.flatten(root)
    _conversion(*EVERYTHING)(root)


def _convert_index(root: Module) -> None:
    lower_index(root)
    _conversion(ARITH)(root)


def _only(names: str) -> Callable[[Module], None]:
    """For MLIR's preparatory passes: take those operations all the way to the llvm dialect."""
    everything = merged(*EVERYTHING)
    return _conversion(Patterns({name: everything[name] for name in names.split()}))


_TABLE: dict[str, Callable[[Module], None]] = {
    "lower-affine affine-expand-index-ops": lower_affine,
    "convert-index-to-llvm": _convert_index,
    "convert-scf-to-cf convert-scf-to-std": structured.flatten,
    "expand-strided-metadata": expand_strided_metadata,
    "convert-arith-to-llvm": _conversion(ARITH),
    "convert-math-to-llvm convert-math-to-libm": _conversion(MATH),
    "convert-ub-to-llvm": _conversion(UB),
    "convert-cf-to-llvm": _conversion(CF),
    "convert-func-to-llvm": _conversion(FUNC),
    "convert-std-to-llvm": _conversion(ARITH, CF, FUNC),
    "finalize-memref-to-llvm convert-memref-to-llvm": _conversion(MEMREF, MEMREF_CASTS),
    "convert-vector-to-llvm": _conversion(*_VECTOR),
    "convert-to-llvm test-lower-to-llvm": _lower_everything,
    "reconcile-unrealized-casts": reconcile,
    "convert-vector-to-scf": _only("vector.transfer_read vector.transfer_write vector.print"),
    "arith-expand": _only("arith.ceildivsi arith.ceildivui arith.floordivsi"),
    "expand-realloc": _only("memref.realloc"),
    "memref-expand": _only("memref.reshape"),
}
LOWERINGS = {name: lowering for names, lowering in _TABLE.items() for name in names.split()}
