"""Turns a private array that is filled with constants, and then only read, into a constant global.

Otherwise every work-item would fill its own copy. The global has the size and the name of the
array, so bounds checks report the same faults in the same words.
"""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.cfg import reverse_postorder
from lanewise.ir.constants import Const, aggregate, const, int_value
from lanewise.ir.core import Block, Op, Value
from lanewise.ir.evaluate import to_bits
from lanewise.ir.module import Function, Global, Module
from lanewise.ir.rewrite import Replacements, replace_uses, uses
from lanewise.ir.types import CONSTANT, POINTERS, ArrayType, IntType
from lanewise.passes.aliasing import ORDERED, Aliasing
from lanewise.passes.pieces import alignment_at
from lanewise.passes.structured import has_regions

_SIZE_LIMIT = 1 << 16  # bytes


class _Table:
    def __init__(self, alloca: Op, size: int) -> None:
        self.alloca = alloca
        self.size = size
        self.steps: list[Op] = []
        self.writes: list[Op] = []
        self.block: Block | None = None  # the one that holds all the writes
        self.is_read = False
        self.qualifies = 0 < size <= _SIZE_LIMIT and int_value(alloca.operands[0]) == 1

    def note_use(self, op: Op, pointer: Value, block: Block) -> None:
        if op.flags & ORDERED:
            self.qualifies = False
        elif op.kind is ops.GEP:
            self.steps.append(op)
        elif op.kind is ops.LOAD:
            self.is_read = True
        elif op.kind in (ops.STORE, ops.MEMSET, ops.MEMCPY):
            is_target = pointer is _target(op)
            self.qualifies &= is_target and not self.is_read and self.block in (None, block)
            self.writes.append(op)
            self.block = block
        else:
            self.qualifies = False


def constant_tables(function: Function, module: Module) -> bool:
    if has_regions(function):
        return False
    aliasing, replacements, dropped = Aliasing(function, module), Replacements(), set[Op]()
    for table in _tables(function, module):
        if content := _copied(table, aliasing) or _stored(table, aliasing):
            alloca = table.alloca
            name = alloca.attrs.get("name", "")
            alignment = alloca.attrs.get("alignment") or module.layout.alignment(content.type)
            symbol = module.fresh_name(f"{function.symbol}.{name}")
            variable = Global(symbol, content.type, CONSTANT, alignment, content, loc=alloca.loc)
            variable.is_constant, variable.attrs = True, {"name": name}
            replacements[alloca] = module.add(variable).address
            dropped.update(table.writes, [alloca])
            for step in table.steps:
                step.type = POINTERS[CONSTANT]
    for block in function.body.blocks if dropped else ():
        block.ops = [op for op in block.ops if op not in dropped]
    replace_uses(function.body, replacements)
    return bool(replacements)


def _tables(function: Function, module: Module) -> list[_Table]:
    """The allocas that one block writes, before anything reads them."""
    owners: dict[Value, _Table] = {}
    for block in reverse_postorder(function.body):
        for op in block.ops:
            if op.kind is ops.ALLOCA:
                owners[op] = _Table(op, module.layout.size(op.attrs["elem_type"]))
            for pointer in filter(owners.__contains__, uses(op)):
                owners[pointer].note_use(op, pointer, block)
                if op.kind is ops.GEP:
                    owners[op] = owners[pointer]
    return [t for value, t in owners.items() if value is t.alloca and t.qualifies and t.writes]


def _copied(table: _Table, aliasing: Aliasing) -> Const | None:
    """The content, if the one write copies all of a constant."""
    copy = table.writes[0]
    if len(table.writes) > 1 or copy.kind is not ops.MEMCPY or copy.operands[0] is not table.alloca:
        return None
    source = aliasing.place(copy.operands[1])
    variable = source.base
    if not isinstance(variable, Global) or source.offset or not aliasing.is_read_only(source):
        return None
    sizes = int_value(copy.operands[2]), aliasing.layout.size(variable.value_type)
    return variable.initializer if sizes == (table.size, table.size) else None


def _stored(table: _Table, aliasing: Aliasing) -> Const | None:
    """The content as integers, if the writes are constants at known places and leave no gap."""
    image, written = bytearray(table.size), bytearray(table.size)
    for op in table.writes:
        place = aliasing.place(_target(op))
        data = _bytes_written(op, aliasing)
        if data is None or place.base is not table.alloca:
            return None
        if not 0 <= place.offset <= table.size - len(data):
            return None
        span = slice(place.offset, place.offset + len(data))
        image[span], written[span] = data, b"\1" * len(data)
    if not all(written):  # a read of the gap is for the checks to report
        return None
    width = alignment_at(4, table.size)
    word = IntType(8 * width)
    numbers = (int.from_bytes(image[i : i + width], "little") for i in range(0, table.size, width))
    return aggregate(ArrayType(word, table.size // width), [const(word, n) for n in numbers])


def _target(write: Op) -> Value:
    return write.operands[1 if write.kind is ops.STORE else 0]


def _bytes_written(op: Op, aliasing: Aliasing) -> bytes | None:
    value = op.operands[0 if op.kind is ops.STORE else 1]
    bits = to_bits(value) if isinstance(value, Const) else None
    if bits is None:
        return None
    if op.kind is ops.STORE:
        return bits.to_bytes(aliasing.layout.store_size(value.type), "little")
    count = int_value(op.operands[2])
    return bytes([bits]) * count if count is not None and 0 <= count <= _SIZE_LIMIT else None
