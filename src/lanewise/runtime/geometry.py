"""The sizes of a launch: checking them, choosing work-groups, and sharing these among threads."""

from __future__ import annotations

import operator
import struct
from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

from lanewise.diagnostics import LaunchError
from lanewise.ir.layout import align_up
from lanewise.simd import abi

Sizes = tuple[int, ...]

NAMES = "global size", "local size", "global offset"

_HEADER = struct.Struct(f"{abi.HEADER['end'] // 8}Q")
_DEFAULT_GROUP = 256
_TILE = 64
_FEW_CORES = 4  # too few to make up for passing cache lines to and fro
_PARALLEL_NANOSECONDS = 15_000  # less work is done before another thread could wake
_CHUNK_NANOSECONDS = 10_000_000  # Ctrl-C and faults are noticed between chunks
_GROUPS_PER_THREAD = 32


class Range(NamedTuple):
    global_size: Sizes
    local_size: Sizes
    offset: Sizes

    def shape(self, rest: abi.Shape) -> abi.Shape:
        """`rest` with the sizes to compile for."""
        local_size = self.local_size if self.is_uniform else None
        return rest._replace(
            global_size=tuple(_typical(size, prod(self.global_size)) for size in self.global_size),
            local_size=local_size,
        )

    @property
    def is_uniform(self) -> bool:
        """Whether all groups have the same size."""
        return not any(map(operator.mod, self.global_size, self.local_size))

    @property
    def groups(self) -> Sizes:
        return tuple(-(-size // part) for size, part in zip(*self[:2], strict=True))

    def work_item(self, group: Sequence[Any], local_id: Sequence[Any]) -> Sizes:
        """A global id."""
        sizes = enumerate(self.local_size)
        return tuple(int(self.offset[d] + group[d] * size + local_id[d]) for d, size in sizes)


def _typical(size: int, items: int) -> int:
    """One of a few sizes that stand for all: as large, roughly, and as evenly divided. A small
    launch gets narrow vectors, so that there are enough of them for the threads."""
    if size < 8:
        return 1
    if size <= 16:
        return 16 - (size != 16)
    if -size % abi.MAX_WIDTH * 8 > size or items < 8 * abi.MAX_WIDTH:
        return 48 - (size % 16 != 0)
    return 16 * abi.MAX_WIDTH - (size % abi.MAX_WIDTH != 0)


def whole_numbers(value: Any, what: str) -> Sizes | int | None:
    """A size as it was given, but in Python's own types."""
    try:
        if getattr(value, "ndim", hasattr(value, "__len__")):
            return tuple(map(operator.index, value))
        return None if value is None and what != NAMES[0] else operator.index(value)
    except TypeError:
        raise LaunchError(f"the {what} must be a tuple of whole numbers, not {value!r}") from None


def _sizes(value: Sizes | int, what: str, least: int, count: int = 0) -> Sizes:
    numbers = (value,) if isinstance(value, int) else value
    if count and len(numbers) != count:
        raise LaunchError(f"the {what} {numbers} must have as many dimensions as the global size")
    if not 1 <= len(numbers) <= 3:
        raise LaunchError(f"the {what} {numbers} must have 1 to 3 dimensions")
    if min(numbers) < least or prod(filter(None, numbers)) >= 1 << 62:
        raise LaunchError(f"the {what} {numbers} is out of range")
    return numbers


def checked_range(global_size: Any, local_size: Any, offset: Any, required: Sizes | None) -> Range:
    """The sizes come from `whole_numbers`. `required` is the kernel's reqd_work_group_size."""
    whole = _sizes(global_size, "global size", 0)
    count = len(whole)
    if local_size is not None:
        group = _sizes(local_size, "local size", 1, count)
    else:
        group = required[:count] if required else _default_group(whole)
    if required and (*group, 1, 1)[:3] != required:
        raise LaunchError(f"the kernel requires the local size {required}, not {group}")
    if prod(group) > abi.MAX_GROUP_SIZE:
        raise LaunchError(f"the local size {group} is over {abi.MAX_GROUP_SIZE} work-items")
    start = (0,) * count if offset is None else _sizes(offset, "global offset", 0, count)
    return Range(whole, group, start)


def _default_group(whole: Sizes) -> Sizes:
    """The largest group that divides the range, filling the first dimension first."""
    group, room = [], _DEFAULT_GROUP
    for size in whole:
        group.append(next(n for n in range(min(room, size or 1), 0, -1) if size % n == 0))
        room //= group[-1]
    return tuple(group)


def _convenient_group(whole: Sizes, entry: abi.Entry, threads: int) -> Sizes:
    """For a kernel that cannot tell: long runs of whole vectors, but enough groups to share."""
    items = prod(whole) if threads == 1 else prod(whole) // (threads * _GROUPS_PER_THREAD)
    room = max(1, min(items, int(_CHUNK_NANOSECONDS / entry.cost), 1 << 16))
    group = [1] * len(whole)
    is_tiled = entry.prefers_tiles and prod(whole) > whole[entry.dimension]
    for d in sorted(range(len(whole)), key=lambda d: d != entry.dimension):
        unit = entry.width if d == entry.dimension else 1
        wanted = min(room, _TILE) if is_tiled else room
        group[d] = max(1, min(whole[d], align_up(max(wanted, 1), unit)))
        room //= group[d]
    return tuple(group)


class Geometry(NamedTuple):
    """A range, laid out for one compiled kernel."""

    range: Range
    header: bytes  # of the launch block
    cores: int
    threads: int  # of those cores
    arena_size: int
    is_long: bool  # it may run long enough for someone to press Ctrl-C


def lay_out(
    launch: Range, entry: abi.Entry, address: int, local_bytes: int, cores: int
) -> Geometry:
    """`local_bytes` are those of the arguments, and `address` is the entry point's."""
    nanoseconds = prod(launch.global_size) * entry.cost
    # Loops may run far longer than their cost supposes.
    threads = cores if entry.has_loops or nanoseconds > _PARALLEL_NANOSECONDS else 1
    if entry.is_contended and cores <= _FEW_CORES:
        threads = 1
    if not entry.sees_groups:
        launch = launch._replace(local_size=_convenient_group(launch.global_size, entry, threads))
    whole, group, groups = ((*sizes, 1, 1)[:3] for sizes in (*launch[:2], launch.groups))
    threads = max(1, min(threads, prod(groups)))
    chunk = max(1, int(_CHUNK_NANOSECONDS / (entry.cost * prod(group))))

    copies = entry.width
    if entry.has_barriers:
        copies = prod(group) // group[entry.dimension] * align_up(group[entry.dimension], copies)
    local_offset = align_up(entry.local_bytes, abi.ALIGNMENT)
    private_offset = local_offset + local_bytes
    arena_size = align_up(private_offset + copies * entry.private_bytes, abi.ALIGNMENT)
    fields = (
        address,
        threads,
        arena_size,
        chunk,
        *groups,
        *whole,
        *group,
        *(*launch.offset, 0, 0)[:3],
    )
    header = _HEADER.pack(*fields, len(launch.global_size), local_offset, private_offset, 0)
    is_long = entry.has_loops or nanoseconds > _CHUNK_NANOSECONDS
    return Geometry(launch, header, cores, threads, arena_size, is_long)
