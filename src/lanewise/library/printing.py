"""printf on the CPU: each call appends a record to a buffer, and the runtime formats it later.

The buffer is an array of 64-bit slots. The first counts the slots in use, from the start, and the
second says how many there are. A record has:

- the number of its call, from 1;
- the work-group, the barriers passed so far and the work-item, by which records are sorted;
- a slot for each element of each operand, the format first. Floats become doubles. A pointer has
  a second slot, which says in which string it is (above 32 bits, from 1) and how far in.

`kernel.attrs["printf_formats"]` holds the strings and, for each call, the kind ("int", "float" or
"pointer"), bits and element count of each operand.
"""

from __future__ import annotations

from lanewise.diagnostics import CompileError
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import Address, Const, const
from lanewise.ir.core import Op, Value
from lanewise.ir.module import Function, Global, Module
from lanewise.ir.rewrite import prepending, rewrite
from lanewise.ir.types import (
    CONSTANT,
    F64,
    GLOBAL,
    I8,
    I32,
    I64,
    POINTERS,
    ArrayType,
    FloatType,
    FunctionType,
    IntType,
    PointerType,
    Type,
    VectorType,
)
from lanewise.library.lowering.rules import elements
from lanewise.targets.builtins import overloads

Operand = tuple[str, int, int]


def lower_printf(kernel: Function, module: Module) -> None:
    """Give a kernel that prints a last parameter, the buffer, and make its calls write there."""
    if not any(op.kind.name == "cl.printf" for op in kernel.walk()):
        return
    printer = _Printer(kernel, module)
    rewrite(kernel.body, printer.visit)
    kernel.signature = FunctionType(tuple(p.type for p in kernel.params), kernel.signature.results)
    kernel.arg_attrs = [*kernel.arg_attrs, {"printf": True}]
    strings = tuple(_text(symbol.initializer) for symbol in printer.strings)
    kernel.attrs = {**kernel.attrs, "printf_formats": (strings, tuple(printer.calls))}


def string_at(pointer: Value, module: Module) -> str | None:
    """The string that a constant points to, one byte to a character; None for any other value."""
    if not (isinstance(pointer, Const) and isinstance(pointer.value, Address)):
        return None
    symbol = module.symbols[pointer.value.symbol]
    if not (isinstance(symbol, Global) and _is_text(symbol)):
        return None
    return _text(symbol.initializer)[pointer.value.offset :].partition("\0")[0]


class _Printer:
    def __init__(self, kernel: Function, module: Module) -> None:
        self.region = kernel.body
        self.module = module
        self.buffer = kernel.entry.add_arg(POINTERS[GLOBAL])
        self.texts = {symbol.symbol: symbol for symbol in module.globals if _is_text(symbol)}
        self.strings: dict[Global, int] = {}
        self.calls: list[tuple[Operand, ...]] = []
        with prepending(kernel.entry) as builder:
            self.barriers = builder.alloca(I64, 8)
            builder.store(const(I64, 0), self.barriers, 8, ops.TRUSTED)

    def visit(self, builder: Builder, op: Op) -> Value | None:
        if op.kind.name == "cl.barrier":
            passed = builder.binary(ops.ADD, builder.load(I64, self.barriers, 8, ops.TRUSTED), 1)
            builder.store(passed, self.barriers, 8, ops.TRUSTED)
        if op.kind.name != "cl.printf":
            return None
        self.calls.append(tuple(_describe(value.type, op) for value in op.operands))
        record = [
            const(I64, len(self.calls)),
            self.linear_id(builder, "get_group_id", "get_num_groups"),
            builder.load(I64, self.barriers, 8, ops.TRUSTED),
            self.linear_id(builder, "get_local_id", "get_local_size"),
        ]
        for operand in op.operands:
            for value in elements(builder, operand):
                record += self.slots(builder, value)
        return self.append(builder, record)

    def append(self, builder: Builder, record: list[Value]) -> Value:
        """Write a record if there is room. The result is printf's: 0, or else -1."""
        attrs = {"alignment": 8, "bin_op": "add", "ordering": "monotonic", "syncscope": "device"}
        size = const(I64, len(record))
        start = builder.append(ops.ATOMICRMW, I64, (self.buffer, size), attrs, ops.TRUSTED)
        room = builder.load(I64, builder.gep(I64, self.buffer, [1]), 8, ops.TRUSTED)
        fits = builder.icmp("ule", builder.binary(ops.ADD, start, size), room)
        writing, after = self.region.add_block(), self.region.add_block()
        builder.cond_br(fits, writing, after)
        builder.block = writing
        place = builder.gep(I64, self.buffer, [start])
        for index, value in enumerate(record):
            builder.store(value, builder.gep(I64, place, [index]), 8, ops.TRUSTED)
        builder.br(after)
        builder.block = after
        return builder.select(fits, const(I32, 0), const(I32, -1))

    def linear_id(self, builder: Builder, position: str, extent: str) -> Value:
        def query(name: str, axis: int) -> Value:
            (kind,) = overloads(name, self.module.layout.pointer_bits)
            return builder.append(kind, kind.result.ir, (const(I32, axis),))

        linear = query(position, 2)
        for axis in (1, 0):
            row = builder.binary(ops.MUL, linear, query(extent, axis))
            linear = builder.binary(ops.ADD, row, query(position, axis))
        return builder.cast(ops.ZEXT, linear, I64)

    def slots(self, builder: Builder, value: Value) -> list[Value]:
        if isinstance(value.type, FloatType):
            return [builder.cast(ops.BITCAST, builder.cast(ops.FPEXT, value, F64), I64)]
        if isinstance(value.type, IntType):
            return [builder.resize(value, I64, signed=False)]
        address = builder.cast(ops.PTRTOINT, value, I64)
        if isinstance(value, Const) and isinstance(value.value, Address):
            text = self.texts.get(value.value.symbol)
            return [address, const(I64, self.number(text) + value.value.offset if text else 0)]
        # The pointer is known only when the kernel runs, so it is tried against every string.
        place: Value = const(I64, 0)
        for text in self.texts.values():
            offset = builder.binary(ops.SUB, address, builder.cast(ops.PTRTOINT, text.address, I64))
            is_inside = builder.icmp("ult", offset, self.module.layout.size(text.value_type))
            found = builder.binary(ops.ADD, offset, self.number(text))
            place = builder.select(is_inside, found, place)
        return [address, place]

    def number(self, text: Global) -> int:
        return self.strings.setdefault(text, len(self.strings) + 1) << 32


def _describe(type: Type, call: Op) -> Operand:
    scalar, count = type.scalar, type.count if isinstance(type, VectorType) else 1
    if isinstance(scalar, PointerType):
        return "pointer", 64, count
    if isinstance(scalar, IntType | FloatType):
        return "int" if isinstance(scalar, IntType) else "float", scalar.bits, count
    raise CompileError.at(call.loc, f"printf cannot print a value of type '{type}'")


def _is_text(symbol: Global) -> bool:
    type = symbol.value_type
    while isinstance(type, ArrayType):
        type = type.element
    return type is I8 and (symbol.is_constant or symbol.space == CONSTANT)


def _text(characters: Const | None) -> str:
    """The bytes of an array of characters, or of such arrays, one to a character."""
    if characters is None:
        return ""
    if isinstance(characters.type, ArrayType):
        return "".join(_text(characters.element(i)) for i in range(characters.type.count))
    return chr(characters.value if isinstance(characters.value, int) else 0)
