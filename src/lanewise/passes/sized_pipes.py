"""Calls the pipe functions that AMD's library has for packets of one size."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.constants import int_value
from lanewise.ir.module import Function, Module
from lanewise.ir.types import FunctionType

# Each ends in two operands: the packet's size, and its alignment.
_GENERAL = {"__read_pipe_2": 4, "__write_pipe_2": 4, "__read_pipe_4": 6, "__write_pipe_4": 6}
_SIZES = 1, 2, 4, 8, 16, 32, 64, 128


def sized_pipes(function: Function, module: Module) -> bool:
    changed = False
    for op in function.walk():
        if op.kind is not ops.CALL or _GENERAL.get(op.attrs["callee"]) != len(op.operands):
            continue
        general = module.function(op.attrs["callee"])
        size, alignment = map(int_value, op.operands[-2:])
        if not general.is_declaration or size not in _SIZES or alignment != size:
            continue
        name = f"{general.symbol}_{size}"
        signature = FunctionType(general.signature.params[:-2], general.signature.results)
        sized = module.symbols.get(name) or module.add(Function(name, signature))
        if isinstance(sized, Function) and sized.signature is signature:
            op.operands, op.attrs, changed = op.operands[:-2], {"callee": name}, True
    return changed
