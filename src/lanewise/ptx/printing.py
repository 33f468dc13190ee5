"""printf through the CUDA driver's `vprintf`, which takes a format and a record of arguments.

It knows no vectors and no `hh`, so the format is rewritten with one plain conversion for each
element. It takes 32 arguments at most, so a longer list becomes several calls.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from lanewise.diagnostics import CompileError
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import aggregate, const, zero
from lanewise.ir.core import Op, Value
from lanewise.ir.module import Function, Global, Module
from lanewise.ir.rewrite import prepending, rewrite
from lanewise.ir.types import (
    F64,
    GENERIC,
    GLOBAL,
    I8,
    I16,
    I32,
    I64,
    POINTERS,
    ArrayType,
    FloatType,
    FunctionType,
    IntType,
    PointerType,
    bits_of,
    struct,
)
from lanewise.library.lowering.rules import elements
from lanewise.library.printing import string_at
from lanewise.targets.printf_formats import CONVERSION

VPRINTF = "vprintf"
_GENERIC = POINTERS[GENERIC]
_MOST_ARGUMENTS = 32
_SHORT_LENGTHS = {"hh": I8, "h": I16}


def lower_printf(function: Function, module: Module) -> None:
    def visit(builder: Builder, op: Op) -> Value | None:
        if op.kind.name != "cl.printf":
            return None
        failed: Value = const(I32, 0)
        for text, args in _calls(builder, op, module):
            result = _call(builder, prologue, module, text, args)
            failed = builder.binary(ops.OR, failed, builder.binary(ops.ASHR, result, 31))
        return failed

    with prepending(function.entry) as prologue:
        rewrite(function.body, visit)


def _calls(builder: Builder, op: Op, module: Module) -> Iterator[tuple[str, list[Value]]]:
    """The format and arguments of each call of vprintf."""
    source = string_at(op.operands[0], module)
    if source is None:
        raise CompileError.at(op.loc, "on PTX, the format of printf must be a string literal")
    operands, end = iter(op.operands[1:]), 0
    text, args = "", list[Value]()
    for spec in CONVERSION.finditer(source):
        text += source[end : spec.start()].replace("%", "%%")
        end = spec.end()
        if spec["letter"] == "%":
            text += "%%"
        elif (operand := next(operands, None)) is None:
            text += "%" + spec[0]
        else:
            for index, element in enumerate(elements(builder, operand)):
                if len(args) == _MOST_ARGUMENTS:
                    yield text, args
                    text, args = "", []
                args.append(_promoted(builder, element, spec))
                text += "," * (index > 0) + _conversion(spec, args[-1])
    yield text + source[end:].replace("%", "%%"), args


def _promoted(builder: Builder, value: Value, spec: re.Match[str]) -> Value:
    if isinstance(value.type, FloatType):
        return builder.cast(ops.FPEXT, value, F64)
    if isinstance(value.type, PointerType):
        return builder.cast(ops.ADDRSPACECAST, value, _GENERIC)
    if not isinstance(value.type, IntType):
        raise CompileError.at(builder.loc, f"printf cannot print a value of type '{value.type}'")
    signed = spec["letter"] in "di"
    value = builder.resize(value, _SHORT_LENGTHS.get(spec["length"], value.type), signed)
    return builder.resize(value, I32 if bits_of(value.type) <= 32 else I64, signed)


def _conversion(spec: re.Match[str], argument: Value) -> str:
    precision = "" if spec["precision"] is None else f".{spec['precision']}"
    length = "ll" if argument.type is I64 else ""
    return f"%{spec['flags']}{spec['width']}{precision}{length}{spec['letter']}"


def _call(
    builder: Builder, prologue: Builder, module: Module, text: str, args: list[Value]
) -> Value:
    if VPRINTF not in module.symbols:
        module.add(Function(VPRINTF, FunctionType((_GENERIC, _GENERIC), (I32,))))
    characters = [const(I8, byte) for byte in (text + "\0").encode("latin-1")]
    type = ArrayType(I8, len(characters))
    name = module.fresh_name("__lanewise_format")
    string = module.add(Global(name, type, GLOBAL, 1, aggregate(type, characters)))
    string.is_constant = True
    record: Value = zero(_GENERIC)
    if args:
        fields = struct(*[arg.type for arg in args])
        record = prologue.alloca(fields, 8)
        for index, arg in enumerate(args):
            builder.store(
                arg, builder.gep(fields, record, [0, index]), module.layout.size(arg.type)
            )
    pointers = [builder.cast(ops.ADDRSPACECAST, p, _GENERIC) for p in (string.address, record)]
    return builder.call(module.function(VPRINTF), pointers)
