"""Links one relocatable object into an HSA code object, which is an ELF shared object.

The result has three loadable segments: read-only data with the dynamic tables, code, and
writable data. Every symbol is defined, so all that is left for the loader is to add its base
address to the pointers in data.
"""

from __future__ import annotations

from lanewise.amdgpu import elf
from lanewise.amdgpu.elf import ALLOC, EXECUTE, WRITE, ObjectFile, Relocation, Section, Symbol
from lanewise.diagnostics import CompileError
from lanewise.ir.layout import align_up

# AMDGPU's kinds of relocation.
ABS64, REL64, GOTPCREL32_LO, GOTPCREL32_HI, REL32_LO, REL32_HI, RELATIVE64 = 3, 5, 8, 9, 10, 11, 13

_THROUGH_GOT = GOTPCREL32_LO, GOTPCREL32_HI
# For those relative to their own place: the bytes to write, and the bits to drop first.
_FIELDS = {
    REL64: (8, 0),
    REL32_LO: (4, 0),
    REL32_HI: (4, 32),
    GOTPCREL32_LO: (4, 0),
    GOTPCREL32_HI: (4, 32),
}
_PERMISSIONS = {0: elf.PF_R, EXECUTE: elf.PF_R | elf.PF_X, WRITE: elf.PF_R | elf.PF_W}
_PAGE = 4096
_MOST_SEGMENTS = 6
_HIDDEN = 1, 2  # the visibilities that other objects do not see


def link_code_object(relocatable: bytes) -> bytes:
    return _Linker(ObjectFile(relocatable)).link()


class _Linker:
    def __init__(self, source: ObjectFile) -> None:
        self.source = source
        self.dynstr = Section(b".dynstr", elf.STRTAB, ALLOC)
        self.dynsym = _table(b".dynsym", elf.DYNSYM, ALLOC, elf.SYMBOL.size, self.dynstr)
        self.hash = _table(b".hash", elf.HASH, ALLOC, 4, self.dynsym)
        self.rela = _table(b".rela.dyn", elf.RELA, ALLOC, elf.RELOCATION.size, self.dynsym)
        self.dynamic = _table(b".dynamic", elf.DYNAMIC, ALLOC | WRITE, 16, self.dynstr)
        self.got = Section(b".got", elf.PROGBITS, ALLOC | WRITE, 8)
        self.strtab = Section(b".strtab", elf.STRTAB)
        self.symtab = _table(b".symtab", elf.SYMTAB, 0, elf.SYMBOL.size, self.strtab)
        self.shstrtab = Section(b".shstrtab", elf.STRTAB)

        own = [self.dynsym, self.hash, self.dynstr, self.rela, self.dynamic, self.got]
        loaded = [*own, *[section for section in source.sections if section.flags & ALLOC]]
        self.segments = {
            flags: sorted((s for s in loaded if s.flags & (WRITE | EXECUTE) == flags), key=_order)
            for flags in _PERMISSIONS
        }
        self.unloaded = [self.symtab, self.strtab, self.shstrtab]
        self.sections = [s for group in (*self.segments.values(), self.unloaded) for s in group]
        self.indices = {section: index for index, section in enumerate(self.sections, 1)}
        self.page = max(_PAGE, *[section.alignment for section in loaded])
        self.slots: dict[Symbol, int] = {}
        self.relocations = self._needed_relocations()

    def link(self) -> bytes:
        # The tables hold addresses, and addresses follow from the tables' sizes, which do not
        # depend on what they hold. So they are filled twice.
        self._fill_tables()
        self._place()
        self._fill_tables()
        for relocation in self.relocations:
            if relocation.kind != ABS64:
                self._apply(relocation)
        return self._write()

    def _needed_relocations(self) -> list[Relocation]:
        """The object's own, and one for each address that the code reads from the GOT."""
        relocations = [r for r in self.source.relocations if r.section in self.indices]
        for _, _, kind, symbol, _ in relocations:
            name = symbol.name.decode(errors="replace")
            if symbol.section is None:
                raise CompileError.at(None, f"symbol '{name}' is not defined")
            if kind != ABS64 and kind not in _FIELDS:
                raise CompileError.at(None, f"cannot link '{name}': relocation of kind {kind}")
            if kind in _THROUGH_GOT:
                self.slots.setdefault(symbol, 8 * len(self.slots))
        self.got.data = bytearray(8 * len(self.slots))
        pointers = [Relocation(self.got, at, ABS64, symbol, 0) for symbol, at in self.slots.items()]
        return relocations + pointers

    def _fill_tables(self) -> None:
        symbols = [symbol for symbol in self.source.symbols if symbol.section in self.indices]
        exported = [s for s in symbols if not s.is_local and s.other & 3 not in _HIDDEN]
        self._fill_symbols(self.symtab, self.strtab, symbols)
        self._fill_symbols(self.dynsym, self.dynstr, exported)
        self.hash.data = elf.hash_table([b"", *[symbol.name for symbol in exported]])
        self.rela.data = bytearray().join(
            elf.RELOCATION.pack(section.address + offset, RELATIVE64, 0, symbol.address + addend)
            for section, offset, kind, symbol, addend in self.relocations
            if kind == ABS64
        )
        entries = {
            elf.DT_HASH: self.hash.address,
            elf.DT_SYMTAB: self.dynsym.address,
            elf.DT_SYMENT: elf.SYMBOL.size,
            elf.DT_STRTAB: self.dynstr.address,
            elf.DT_STRSZ: self.dynstr.size,
        }
        if self.rela.size:
            entries[elf.DT_RELA], entries[elf.DT_RELASZ] = self.rela.address, self.rela.size
            entries[elf.DT_RELAENT] = elf.RELOCATION.size
        packed = [elf.DYNAMIC_ENTRY.pack(*entry) for entry in (*entries.items(), (0, 0))]
        self.dynamic.data = bytearray().join(packed)
        self.shstrtab.data = bytearray(1)
        self.name_offsets = {s: elf.add_string(self.shstrtab, s.name) for s in self.sections}

    def _fill_symbols(self, table: Section, names: Section, symbols: list[Symbol]) -> None:
        table.data, names.data = bytearray(elf.SYMBOL.size), bytearray(1)
        table.info = 1 + sum(symbol.is_local for symbol in symbols)  # these come first
        for symbol in symbols:
            assert symbol.section is not None
            name, index = elf.add_string(names, symbol.name), self.indices[symbol.section]
            fields = symbol.info, symbol.other, index, symbol.address, symbol.size
            table.data += elf.SYMBOL.pack(name, *fields)

    def _place(self) -> None:
        """Segments adjoin in the file. In memory each moves a page further, to be mapped alone."""
        offset = elf.HEADER.size + _MOST_SEGMENTS * elf.SEGMENT.size
        for number, sections in enumerate(self.segments.values()):
            end = offset
            for section in sections:
                section.offset = align_up(end, section.alignment)
                section.address = section.offset + number * self.page
                end = section.offset + section.size
                if section.kind != elf.NOBITS:
                    offset = end
        for section in self.unloaded:
            section.offset = align_up(offset, section.alignment)
            offset = section.offset + section.size

    def _apply(self, relocation: Relocation) -> None:
        section, offset, kind, symbol, addend = relocation
        target = self.got.address + self.slots[symbol] if kind in _THROUGH_GOT else symbol.address
        size, shift = _FIELDS[kind]
        distance = (target + addend - section.address - offset) >> shift
        section.data[offset : offset + size] = (distance % 256**size).to_bytes(size, "little")

    def _program_headers(self) -> list[bytes]:
        def span(kind: int, permissions: int, sections: list[Section], alignment: int) -> bytes:
            first = sections[0]
            # The first segment takes in the headers too.
            offset = 0 if kind == elf.PT_LOAD and permissions == elf.PF_R else first.offset
            address = first.address - first.offset + offset
            in_file = max(s.offset + s.size for s in sections if s.kind != elf.NOBITS) - offset
            in_memory = sections[-1].address + sections[-1].size - address
            fields = offset, address, address, in_file, in_memory, alignment
            return elf.SEGMENT.pack(kind, permissions, *fields)

        headers = [
            span(elf.PT_LOAD, _PERMISSIONS[flags], sections, self.page)
            for flags, sections in self.segments.items()
            if any(section.size for section in sections)
        ]
        headers.append(span(elf.PT_DYNAMIC, _PERMISSIONS[WRITE], [self.dynamic], 8))
        if notes := [section for section in self.sections if section.kind == elf.NOTE]:
            headers.append(span(elf.PT_NOTE, elf.PF_R, notes, 4))
        start, size = elf.HEADER.size, (len(headers) + 1) * elf.SEGMENT.size
        own = elf.SEGMENT.pack(elf.PT_PHDR, elf.PF_R, start, start, start, size, size, 8)
        return [own, *headers]

    def _section_header(self, section: Section) -> bytes:
        link = self.indices[section.link] if section.link else 0
        kind = self.name_offsets[section], section.kind, section.flags
        place = section.address, section.offset, section.size
        rest = link, section.info, section.alignment, section.entry_size
        return elf.SECTION.pack(*kind, *place, *rest)

    def _write(self) -> bytes:
        source, segments = self.source, self._program_headers()
        table = align_up(self.shstrtab.offset + self.shstrtab.size, 8)
        identity = source.ident, elf.ET_DYN, source.machine, 1, 0
        places = elf.HEADER.size, table, source.flags, elf.HEADER.size
        counts = elf.SEGMENT.size, len(segments), elf.SECTION.size, len(self.sections) + 1
        header = elf.HEADER.pack(*identity, *places, *counts, self.indices[self.shstrtab])
        image = bytearray(b"".join([header, *segments]).ljust(table, b"\0"))
        for section in self.sections:
            image[section.offset : section.offset + len(section.data)] = section.data
        return b"".join([image, bytes(elf.SECTION.size), *map(self._section_header, self.sections)])


def _table(name: bytes, kind: int, flags: int, entry_size: int, link: Section) -> Section:
    return Section(name, kind, flags, 8, entry_size=entry_size, link=link)


def _order(section: Section) -> tuple[bool, bool]:
    """Notes come first, and sections that take no room in the file come last."""
    return section.kind != elf.NOTE, section.kind == elf.NOBITS
