"""The shadow memory of one launch with check="full". `simd/watch.cl` says what it holds."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from math import prod

import numpy as np

from lanewise.diagnostics import LaunchError
from lanewise.driver.cache import runtime_code
from lanewise.ir.types import GLOBAL, LOCAL, PRIVATE
from lanewise.native.jit import Library
from lanewise.native.machine import LOCK
from lanewise.runtime.faults import Rival
from lanewise.runtime.geometry import Range
from lanewise.simd import abi, watch

_CELL_BYTES = 36
_STATE_WORDS = 12
_MOST_WORK_ITEMS = (1 << 32) - 1


def watch_addresses() -> dict[str, int]:
    with LOCK:  # a second copy of the functions would be unloaded while in use
        return {name: _watch_functions().address(name) for name in (watch.RESUME, watch.WATCH)}


@cache
def _watch_functions() -> Library:
    def build() -> bytes:
        from lanewise.driver.cpu import compile_watcher

        return compile_watcher()

    return Library(runtime_code("watcher", build), [watch.RESUME, watch.WATCH], {})


class Shadow:
    def __init__(self, entry: abi.Entry, launch: Range, block: bytes) -> None:
        self._launch = launch
        self._held: list[np.ndarray] = []
        group_size, groups = prod(launch.local_size), prod(launch.groups)
        if groups * group_size > _MOST_WORK_ITEMS:
            raise LaunchError(f'check="full" can follow at most {_MOST_WORK_ITEMS:,} work-items')
        objects = np.zeros((abi.NO_OBJECT + 1, 4), np.uint64)
        buffers = []
        for number, described in enumerate(entry.objects[: abi.NO_OBJECT]):
            address, size = 0, described.size
            if described.argument:
                address, size = np.frombuffer(block, np.uint64, 2, described.argument).tolist()
                size &= abi.SIZE_MASK
            shift = described.granule.bit_length() - 1
            if described.granule and described.space == GLOBAL and described.argument:
                buffers.append((address, size, number, shift))
            elif described.granule and described.space in (GLOBAL, LOCAL, PRIVATE):
                cells = (size >> shift) + 1
                has_copies = described.space == PRIVATE and entry.has_barriers
                start = self._allocate(cells * _CELL_BYTES * (group_size if has_copies else 1))
                space = abi.SPACES.index(described.space)
                objects[number] = start, shift, cells * has_copies, space
        for overlapping in _overlapping(buffers):
            self._watch_buffers(overlapping, objects)
        self._held.append(objects)
        self._state = np.zeros(_STATE_WORDS, np.uint64)
        releases = self._allocate(4 * groups * group_size), self._allocate(4 * groups)
        self._state[:4] = objects.ctypes.data, *releases, group_size
        at = abi.HEADER["shadow"]
        self.block = block[:at] + np.uint64(self._state.ctypes.data).tobytes() + block[at + 8 :]

    def _watch_buffers(self, buffers: Sequence[tuple[int, ...]], objects: np.ndarray) -> None:
        """Buffers that overlap share their cells."""
        first, end = buffers[0][0], max(address + size for address, size, *_ in buffers)
        shift = min(buffer[3] for buffer in buffers)
        if any((address - first) % (1 << shift) for address, *_ in buffers):
            shift = 0
        start = self._allocate(((end - first >> shift) + 1) * _CELL_BYTES)
        for address, _, number, _ in buffers:
            objects[number, :2] = start + (address - first >> shift) * _CELL_BYTES, shift

    def _allocate(self, size: int) -> int:
        try:
            self._held.append(np.zeros(size, np.uint8))
        except MemoryError:
            raise LaunchError(f"there is no room for {size:,} bytes of shadow memory") from None
        return self._held[-1].ctypes.data

    def rival(self) -> Rival | None:
        """If the fault was a race: the other work-item, and the number of its site."""
        item, _, what = self._state[4:].view(np.uint32)[:3].tolist()
        if not item:
            return None
        launch = self._launch
        group, local = divmod(item - 1, prod(launch.local_size))
        groups = np.unravel_index(group, launch.groups, order="F")
        ids = np.unravel_index(local, launch.local_size, order="F")
        return launch.work_item(groups, ids), what >> 8


def _overlapping(buffers: Sequence[tuple[int, ...]]) -> list[list[tuple[int, ...]]]:
    groups: list[list[tuple[int, ...]]] = []
    end = 0
    for buffer in sorted(buffers):
        if buffer[0] >= end or not groups:
            groups.append([])
        groups[-1].append(buffer)
        end = max(end, buffer[0] + buffer[1])
    return groups
