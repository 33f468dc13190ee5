"""The words of a module, kept by section until the end, and what the module requires."""

from __future__ import annotations

import struct
from functools import cache

from lanewise.spirv.grammar import (
    CAPABILITY,
    CAPABILITY_BY_FRAGMENT,
    DECORATION,
    ENUMS,
    INSTRUCTIONS,
    LINKAGE,
    MAGIC,
    MAX_WORDS,
)

Version = tuple[int, int]
Words = list[int]

DEFAULT_VERSION = 1, 2  # the newest that OpenCL 2.2 promises
NEWEST_VERSION = 1, 6
MAX_ALIGNMENT = 1 << 31


class Inexpressible(Exception):
    """SPIR-V has no way to say this. Whoever knows the place turns it into a CompileError."""


def string_words(text: str) -> tuple[int, ...]:
    data = text.encode(errors="replace")
    count = len(data) // 4 + 1
    return struct.unpack(f"<{count}I", data.ljust(4 * count, b"\0"))


@cache
def _capability_of(instruction: str) -> str:
    for fragments, capability in CAPABILITY_BY_FRAGMENT:
        if any(fragment in instruction for fragment in fragments.split()):
            return capability
    return "Kernel"


class Opcodes(dict[str, int]):
    """Opcodes by name. The first use of each one asks for its capability."""

    def __init__(self, sections: Sections) -> None:
        self.sections = sections

    def __missing__(self, name: str) -> int:
        self.sections.require(_capability_of(name))
        opcode = self[name] = INSTRUCTIONS[name][0]
        return opcode


class Sections:
    """Without a `max_version`, a module passes the default only where it has to."""

    def __init__(self, pointer_bits: int, max_version: Version | None) -> None:
        self.pointer_bits = pointer_bits
        self.max_version = max_version
        self.version = min(DEFAULT_VERSION, max_version or NEWEST_VERSION)
        self.capabilities = {"Addresses", "Kernel"}
        self.opcodes = Opcodes(self)
        self.bound = 1
        self.imports: Words = []
        self.entry_points: Words = []
        self.modes: Words = []
        self.sources: Words = []
        self.names: Words = []
        self.decorations: Words = []
        self.globals: Words = []
        self.declarations: Words = []
        self.definitions: Words = []
        self._declared: dict[tuple[object, ...], int] = {}
        self._opencl_std = 0

    def new_id(self) -> int:
        self.bound += 1
        return self.bound - 1

    def add(self, section: Words, name: str, *operands: int) -> None:
        if len(operands) >= MAX_WORDS:
            raise Inexpressible(f"an Op{name} would be longer than {MAX_WORDS} words")
        section.append(len(operands) + 1 << 16 | self.opcodes[name])
        section += operands

    def type(self, name: str, *operands: int) -> int:
        """Declare a type, unless an equal declaration exists."""
        key = name, *operands
        found = self._declared.get(key)
        if found is None:
            found = self._declared[key] = self.new_id()
            self.add(self.globals, name, found, *operands)
        return found

    def constant(self, name: str, type: int, *operands: int) -> int:
        """Declare a constant, unless an equal declaration exists."""
        key = name, type, *operands
        found = self._declared.get(key)
        if found is None:
            found = self._declared[key] = self.new_id()
            self.add(self.globals, name, type, found, *operands)
        return found

    def name(self, target: int, text: str) -> None:
        if text:
            self.add(self.names, "Name", target, *string_words(text))

    def decorate(self, target: int, decoration: str, *operands: int) -> None:
        self.add(self.decorations, "Decorate", target, DECORATION[decoration], *operands)

    def align(self, target: int, alignment: int) -> None:
        self.decorate(target, "Alignment", min(alignment, MAX_ALIGNMENT))

    def link(self, target: int, symbol: str, linkage: str) -> None:
        self.require("Linkage")
        self.decorate(target, "LinkageAttributes", *string_words(symbol), LINKAGE[linkage])

    def opencl_std(self) -> int:
        if not self._opencl_std:
            self._opencl_std = self.new_id()
            self.add(self.imports, "ExtInstImport", self._opencl_std, *string_words("OpenCL.std"))
        return self._opencl_std

    def require(self, capability: str) -> None:
        if capability.startswith("GroupNonUniform"):
            self.require_version((1, 3))
        elif capability == "SubgroupDispatch":
            self.require_version((1, 1))
        self.capabilities.add(capability)

    def require_version(self, version: Version) -> None:
        if self.max_version and self.max_version < version:
            needed, limit = ("{}.{}".format(*v) for v in (version, self.max_version))
            raise Inexpressible(f"it needs version {needed}, and the limit is {limit}")
        self.version = max(self.version, version)

    def take_version(self, version: Version) -> bool:
        """For a mere hint: move up to this version, if the user has said that it is allowed."""
        if self.max_version and self.max_version >= version:
            self.version = max(self.version, version)
        return self.version >= version

    def to_bytes(self) -> bytes:
        major, minor = self.version
        words = [MAGIC, major << 16 | minor << 8, 0, self.bound, 0]
        for number in sorted(CAPABILITY[name] for name in self.capabilities):
            self.add(words, "Capability", number)
        words += self.imports
        addressing = ENUMS["AddressingModel"][f"Physical{self.pointer_bits}"]
        self.add(words, "MemoryModel", addressing, ENUMS["MemoryModel"]["OpenCL"])
        words += self.entry_points + self.modes + self.sources + self.names + self.decorations
        words += self.globals + self.declarations + self.definitions
        return struct.pack(f"<{len(words)}I", *words)
