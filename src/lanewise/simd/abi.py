"""What compiled kernels and the code that launches them agree on.

A kernel becomes `int run(launch, arena, stop, x_begin, x_end, y, z)`. It runs a row of
work-groups and returns 0, or 1 if it faulted or saw `*stop` set.

`launch` is read-only: the 64-bit fields of `HEADER`, then the arguments, each padded to 8 bytes.
A pointer argument is an address (for local memory, an offset from the header's
"local_offset") and an *extent*.
`arena` belongs to one thread: the fields of `FAULT`, local variables, local arguments and
private memory, in that order.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import accumulate
from typing import Any, NamedTuple

from lanewise.diagnostics import Diagnostic, Location
from lanewise.ir.layout import align_up
from lanewise.ir.types import CONSTANT, GLOBAL, LOCAL, PRIVATE, Space


def _offsets(*fields: tuple[str, int]) -> dict[str, int]:
    sizes = accumulate((8 * count for _, count in fields), initial=0)
    return dict(zip([*(name for name, _ in fields), "end"], sizes, strict=True))


# The scheduler (`native/scheduler.ll`) reads the fields up to "groups".
HEADER = _offsets(
    ("entry", 1),
    ("threads", 1),
    ("arena_size", 1),
    ("chunk", 1),
    ("groups", 3),
    ("global_size", 3),
    ("local_size", 3),
    ("global_offset", 3),
    ("work_dim", 1),
    ("local_offset", 1),
    ("private_offset", 1),
    ("shadow", 1),
)
# "site" counts from 1, so that 0 means no fault. "lanes" has a bit for each lane to blame.
FAULT = _offsets(
    ("site", 1), ("offset", 1), ("extent", 1), ("lanes", 1), ("group", 3), ("local_id", 3)
)
TRASH_OFFSET = 128  # where idle lanes store
ARENA_START = 256
ALIGNMENT = 128  # of the arena and its parts

# An extent describes the object behind a pointer: from the low bits up, its size, its address
# space, its number and whether it is read-only.
SIZE_MASK = (1 << 46) - 1
SPACE_SHIFT, OBJECT_SHIFT, READ_ONLY = 46, 48, 1 << 63
SPACES = GLOBAL, LOCAL, PRIVATE, CONSTANT
NO_OBJECT = (1 << 15) - 1
SMALL_OBJECT = (1 << 31) - (1 << 21)  # see `analysis.strides`; leaves room for a vector's span
MAX_WIDTH = 64
MAX_GROUP_SIZE = 4096


def extent(size: int, space: Space, number: int, read_only: bool = False) -> int:
    number = min(number, NO_OBJECT)
    place = SPACES.index(space) << SPACE_SHIFT if space in SPACES else 0
    return size | place | number << OBJECT_SHIFT | READ_ONLY * read_only


def argument_offsets(sizes: Iterable[int]) -> list[int]:
    """Where each argument starts in the launch block, and then where the last one ends."""
    return list(accumulate((align_up(size, 8) for size in sizes), initial=HEADER["end"]))


class Place(NamedTuple):
    """A place in the source, as plain text."""

    file: str = ""
    line: int = 0
    column: int = 0
    text: str = ""

    @classmethod
    def of(cls, loc: Location | None) -> Place:
        return cls(*loc.position(), loc.source.line_at(loc.offset)[:200]) if loc else cls()

    def message(self, severity: str, text: str) -> Diagnostic:
        return Diagnostic(severity, text).place(*self)


class Site(NamedTuple):
    """Code that can fault. Lane after lane, an access is `step` bytes further on."""

    check: str  # "bounds", "walk", "barrier", "alignment", "undefined", "shadow" or "trap"
    action: str  # "read", "write" or "update"
    parts: tuple[tuple[int, Place], ...]  # bytes past the recorded offset, and who goes there
    size: int = 0
    step: int = 0


class Object(NamedTuple):
    """Memory that a kernel can reach. The first objects are its parameters."""

    description: str
    element_size: int
    space: str = ""
    size: int = 0  # unless it is an argument's
    argument: int = 0  # where the launch block has its address and extent
    granule: int = 0  # for check="full", the smallest piece that is accessed


class Shape(NamedTuple):
    """What a kernel is compiled for. The defaults fit every launch."""

    global_size: tuple[int, ...] | None = None  # a hint, but for its length
    local_size: tuple[int, ...] | None = None  # of every group
    constants: tuple[int, ...] = ()  # the parameters marked "specialize"
    small_objects: bool = False  # all are under SMALL_OBJECT
    disjoint: bool = False  # no two buffers overlap

    @property
    def lanes_available(self) -> tuple[int, ...]:
        """The most lanes that each dimension can fill."""
        return self.local_size or self.global_size or (MAX_WIDTH,)

    @property
    def dimensions(self) -> int:
        return len(self.global_size) if self.global_size else 3


class Entry(NamedTuple):
    """What the launching code must know about a compiled kernel."""

    symbol: str
    width: int
    dimension: int  # the one that lanes run along
    whole_vectors: bool  # the size in that dimension must be a multiple of the width
    sees_groups: bool  # if not, the launching code may cut the range as it likes
    has_barriers: bool
    local_bytes: int  # the arena up to the local arguments
    private_bytes: int  # for each lane, or with barriers for each work-item
    cost: float  # a guess at the nanoseconds for one work-item
    has_loops: bool
    prefers_tiles: bool  # neighbours in other dimensions use the same cache lines, so run them soon
    within_loops: bool  # it is left to LLVM to vectorize, within each work-item
    is_contended: bool  # threads would mostly wait for one another's atomics
    written: frozenset[int]  # the parameters that it may write through
    objects: tuple[Object, ...]
    sites: tuple[Site, ...]


class Lowered(NamedTuple):
    entry: Entry
    texels: dict[str, tuple[str, ...]]  # for each image, see `library.images`
    printf_formats: Any


class Compiled(NamedTuple):
    lowered: Lowered
    code: bytes
    imports: tuple[str, ...]  # of the program's variables
