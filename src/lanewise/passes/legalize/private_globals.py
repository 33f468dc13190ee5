"""Gives each function its own copy of the private constants that it reads.

LLVM's optimizer puts the tables that it makes from switches in the private space, where a device
has no variables outside functions.
"""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import Address, Const
from lanewise.ir.core import Op, Value
from lanewise.ir.module import Function, Global, Module
from lanewise.ir.rewrite import prepending, replace_uses, users
from lanewise.ir.types import PRIVATE


def localize_private_globals(module: Module) -> None:
    constants = {
        variable.symbol: variable
        for variable in module.globals
        if variable.space == PRIVATE and variable.is_constant and variable.initializer is not None
    }
    for function in module.functions if constants else ():
        _localize(function, constants)


def _localize(function: Function, constants: dict[str, Global]) -> None:
    used_by = users(function)
    copies: dict[str, Value] = {}
    replacements: dict[Value, Value] = {}
    with prepending(function.entry, function.loc) as builder:
        for value in used_by:
            if not isinstance(value, Const) or not isinstance(value.value, Address):
                continue
            symbol, offset = value.value
            if symbol in constants and (function.is_kernel or _is_only_read(value, used_by)):
                if symbol not in copies:
                    copies[symbol] = _copy(builder, constants[symbol])
                pointer = builder.offset(copies[symbol], offset)
                replacements[value] = builder.cast(ops.ADDRSPACECAST, pointer, value.type)
        replace_uses(function.body, replacements)


def _copy(builder: Builder, variable: Global) -> Value:
    assert variable.initializer is not None
    slot = builder.alloca(variable.value_type, variable.alignment, variable.symbol)
    builder.store(variable.initializer, slot, variable.alignment)
    return slot


def _is_only_read(pointer: Value, used_by: dict[Value, list[Op]]) -> bool:
    """Whether the pointer cannot outlive the function, as the copy would not."""
    pending = [pointer]
    while pending:
        for op in used_by.get(pending.pop(), ()):
            if op.kind in (ops.GEP, ops.ADDRSPACECAST, ops.SELECT):
                pending.append(op)
            elif op.kind not in (ops.LOAD, ops.MEMCPY):
                return False
    return True
