"""vector.print, as calls of the functions in MLIR's runner library."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.core import Op, Value
from lanewise.ir.dialects.types import INDEX
from lanewise.ir.types import I1, I16, I64, FloatType, IntType, Type, VectorType
from lanewise.mlir.lowering.conversion import Conversion, Patterns, unsupported
from lanewise.mlir.lowering.functions import string_constant
from lanewise.mlir.lowering.rows import Index, Lanes
from lanewise.mlir.rewriting import Replacement

PRINTING = Patterns()


def _print_number(c: Conversion, op: Op, value: Value, type: Type) -> None:
    if not isinstance(type, IntType | FloatType) or type.bits > 64:
        raise unsupported(op, f"on {type}")
    if isinstance(type, FloatType):
        given = c.cast(ops.BITCAST, value, I16) if type.bits == 16 else value
        c.call_runtime(f"print{type.text.upper()}", [given])
    else:
        unsigned = type is INDEX or type.text[0] == "u"
        wide = c.resize(value, I64, signed=not unsigned and type is not I1)
        c.call_runtime("printU64" if unsigned else "printI64", [wide])


def _print_vector(c: Conversion, op: Op, lanes: Lanes, at: Index) -> None:
    shape = lanes.shape or (1,)
    if len(at) == len(shape):
        _print_number(c, op, c.extract(*lanes[at[: len(lanes.shape)]]), op.operands[0].type.scalar)
        return
    for i in range(shape[len(at)]):
        c.call_runtime("printComma" if i else "printOpen", [])
        _print_vector(c, op, lanes, (*at, i))
    c.call_runtime("printClose", [])


@PRINTING("vector.print")
def _print(c: Conversion, op: Op) -> Replacement:
    if "stringLiteral" in op.attrs:
        c.call_runtime("printString", [string_constant(c, op.attrs["stringLiteral"])])
        return []
    for value in op.operands:
        if isinstance(value.type, VectorType):
            _print_vector(c, op, Lanes(c, value), ())
        else:
            _print_number(c, op, c.get(value), value.type)
    punctuation = op.attrs.get("punctuation", "newline")
    if punctuation != "no_punctuation":
        c.call_runtime(f"print{punctuation.capitalize()}", [])
    return []
