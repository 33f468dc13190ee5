"""The parts of 64-bit little-endian ELF that a code object needs."""

from __future__ import annotations

from dataclasses import dataclass, field
from struct import Struct
from typing import NamedTuple

HEADER = Struct("<16sHHIQQQIHHHHHH")
SECTION = Struct("<IIQQQQIIQQ")
SEGMENT = Struct("<IIQQQQQQ")
SYMBOL = Struct("<IBBHQQ")
RELOCATION = Struct("<QIIq")  # offset, kind, symbol, addend
DYNAMIC_ENTRY = Struct("<QQ")

ET_DYN = 3
PROGBITS, SYMTAB, STRTAB, RELA, HASH, DYNAMIC, NOTE, NOBITS, DYNSYM = 1, 2, 3, 4, 5, 6, 7, 8, 11
WRITE, ALLOC, EXECUTE = 1, 2, 4
PT_LOAD, PT_DYNAMIC, PT_NOTE, PT_PHDR = 1, 2, 4, 6
PF_X, PF_W, PF_R = 1, 2, 4
DT_HASH, DT_STRTAB, DT_SYMTAB, DT_RELA, DT_RELASZ, DT_RELAENT, DT_STRSZ, DT_SYMENT = range(4, 12)
FIRST_RESERVED_INDEX = 0xFF00


@dataclass(eq=False)
class Section:
    name: bytes
    kind: int
    flags: int = 0
    alignment: int = 1
    data: bytearray = field(default_factory=bytearray)
    entry_size: int = 0
    link: Section | None = None
    info: int = 0
    zeros: int = 0  # the size of a NOBITS section
    offset: int = 0
    address: int = 0

    @property
    def size(self) -> int:
        return self.zeros or len(self.data)


class Symbol(NamedTuple):
    name: bytes
    info: int
    other: int
    section: Section | None  # None if it is undefined or absolute
    value: int
    size: int

    @property
    def is_local(self) -> bool:
        return self.info >> 4 == 0

    @property
    def address(self) -> int:
        assert self.section is not None
        return self.section.address + self.value


class Relocation(NamedTuple):
    section: Section
    offset: int
    kind: int
    symbol: Symbol
    addend: int


class ObjectFile:
    """A relocatable object, as LLVM writes it."""

    def __init__(self, data: bytes) -> None:
        header = HEADER.unpack_from(data)
        self.ident, self.machine, self.flags = header[0], header[2], header[7]
        start, count, names_index = header[6], header[12], header[13]
        rows = list(SECTION.iter_unpack(data[start : start + count * SECTION.size]))
        self.sections: list[Section] = []
        for name, kind, flags, _, offset, size, _, info, alignment, entry_size in rows:
            text = _string(data, rows[names_index][4] + name)
            section = Section(text, kind, flags, alignment or 1, entry_size=entry_size, info=info)
            if kind == NOBITS:
                section.zeros = size
            else:
                section.data += data[offset : offset + size]
            self.sections.append(section)
        table = next(row for row in rows if row[1] == SYMTAB)
        names, entries = rows[table[6]][4], data[table[4] : table[4] + table[5]]
        self.symbols = [
            Symbol(_string(data, names + name), info, other, self._section(index), value, size)
            for name, info, other, index, value, size in SYMBOL.iter_unpack(entries)
        ]
        self.relocations = [
            Relocation(self.sections[section.info], offset, kind, self.symbols[symbol], addend)
            for section in self.sections
            if section.kind == RELA
            for offset, kind, symbol, addend in RELOCATION.iter_unpack(section.data)
        ]

    def _section(self, index: int) -> Section | None:
        return self.sections[index] if 0 < index < FIRST_RESERVED_INDEX else None


def _string(data: bytes, start: int) -> bytes:
    return data[start : data.index(0, start)]


def add_string(table: Section, text: bytes) -> int:
    """Append to a string table, and give the text's offset."""
    table.data += text + b"\0"
    return len(table.data) - len(text) - 1


def hash_table(names: list[bytes]) -> bytearray:
    """System V's table for the dynamic symbols, the first of which has no name."""
    buckets, chains = [0] * len(names), [0] * len(names)
    for index, name in enumerate(names[1:], 1):
        code = 0
        for byte in name:
            code = (code << 4) + byte
            code = (code ^ (code >> 24 & 0xF0)) & 0x0FFFFFFF
        bucket = code % len(buckets)
        chains[index], buckets[bucket] = buckets[bucket], index
    words = [len(buckets), len(chains), *buckets, *chains]
    return bytearray(Struct(f"<{len(words)}I").pack(*words))
