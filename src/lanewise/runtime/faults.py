"""Turns the record that a faulting kernel leaves into an error that says what happened."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.diagnostics import Diagnostic, KernelError
from lanewise.ir.types import LOCAL
from lanewise.runtime.geometry import Range
from lanewise.simd import abi
from lanewise.simd.abi import FAULT, Entry, Place, Site

Rival = tuple[tuple[int, ...], int]
"""The other side of a race: a work-item, and the number of its site."""

_NOUNS = {"read": "read", "write": "write", "update": "atomic update"}


class _Finding(NamedTuple):
    lane: int
    place: Place
    message: str
    notes: tuple[Diagnostic, ...] = ()


def kernel_error(
    name: str, entry: Entry, launch: Range, records: list[list[int]], rival: Rival | None
) -> KernelError:
    """If several threads faulted, the first work-item's fault is the one reported."""
    parsed = [_Record(words, entry, rival) for words in records]
    faults = [(record.work_item(launch), record.finding) for record in parsed]
    item, (_, place, message, notes) = min(faults, key=lambda fault: fault[0][::-1])
    diagnostic = place.message("error", f"kernel '{name}', work-item {_id(item)}: {message}")
    diagnostic.notes.extend(notes)
    return KernelError(diagnostic, name, place.line, item)


def _id(work_item: tuple[int, ...]) -> str:
    return str(work_item if work_item[1:] else work_item[0])


class _Record:
    def __init__(self, words: list[int], entry: Entry, rival: Rival | None) -> None:
        self.fields = {name: words[offset // 8 :] for name, offset in FAULT.items()}
        self.entry = entry
        self.site: Site = entry.sites[self.fields["site"][0] - 1]
        self.offset, self.extent = self.fields["offset"][0], self.fields["extent"][0]
        self.size = self.extent & abi.SIZE_MASK
        self.lanes = [lane for lane in range(entry.width) if self.fields["lanes"][0] >> lane & 1]
        self.noun = _NOUNS.get(self.site.action, "")
        self.number = self.extent >> abi.OBJECT_SHIFT & abi.NO_OBJECT
        is_known = self.number < len(entry.objects)
        self.object = entry.objects[self.number] if is_known else abi.Object("an object", 1)
        self.finding = self._race(*rival) if rival else getattr(self, f"_{self.site.check}")()

    def work_item(self, launch: Range) -> tuple[int, ...]:
        ids = self.fields["local_id"]
        ids[self.entry.dimension] += self.finding.lane
        return launch.work_item(self.fields["group"], ids)

    def _at(self, offset: int) -> str:
        name, element = self.object[:2]
        is_member = self.size == element > self.site.size  # of a lone struct or vector
        if offset % element + self.site.size > element or self.size % element or is_member:
            return f"of {self.site.size} bytes at byte {offset} of {name}"
        return f"at index {offset // element} of {name}"

    def _found(self, message: str, *notes: Diagnostic) -> _Finding:
        return _Finding(self.lanes[0], self.site.parts[0][1], message, notes)

    def _bounds(self) -> _Finding:
        site, noun = self.site, self.noun
        accesses = [
            (lane, place, self.offset + (lane - self.lanes[0]) * site.step + delta)
            for lane in self.lanes
            for delta, place in site.parts
        ]
        bad = [access for access in accesses if not 0 <= access[2] <= self.size - site.size]
        lane, place, offset = (bad or accesses)[0]
        if self.number == abi.NO_OBJECT and not self.size:
            wild = f"at {offset % (1 << 64):#x}, which is in none of the launch's buffers"
            where = "through a null pointer" if abs(offset) < 1 << 16 else wild
            return _Finding(lane, place, f"{noun} {where}")
        if not bad:
            return _Finding(lane, place, f"{noun} {self._at(offset)}, which is read-only")
        where = self._at(offset)
        count, unit = self.size // self.object.element_size, "element"
        if where.startswith("of"):
            count, unit = self.size, "byte"
        size = f"has {count} {unit}{'s' * (count != 1)}" if count else "is null or empty"
        return _Finding(lane, place, f"out-of-bounds {noun} {where}, which {size}")

    def _walk(self) -> _Finding:
        """A loop was checked ahead of its first trip. Go on to the first that fails."""
        deltas, step = [delta for delta, _ in self.site.parts], self.site.step
        room = self.size - self.site.size - max(deltas) - self.offset
        if self.offset + min(deltas) >= 0 and room >= 0:
            self.offset += (room // step + 1) * step
        return self._bounds()

    def _barrier(self) -> _Finding:
        """The site's step is the phase that this work-item went on to; the offset, the others'."""
        barriers, lane = dict(self.site.parts), self.lanes[0]
        if self.site.step not in barriers:
            message = "returns while others of its work-group wait at this barrier"
            return _Finding(lane, barriers[self.offset], message)
        others = "have returned"
        if self.offset in barriers:
            others = f"wait at the one on line {barriers[self.offset].line}"
        message = f"reaches this barrier, but others of its work-group {others}"
        return _Finding(lane, barriers[self.site.step], message)

    def _alignment(self) -> _Finding:
        where = f"at byte {self.offset} of {self.object.description}"
        return self._found(
            f"misaligned {self.noun} {where}: it needs a multiple of {self.site.step}"
        )

    def _trap(self) -> _Finding:
        return self._found("reaches a trap")

    def _undefined(self) -> _Finding:
        place = dict(self.site.parts)[self.offset]
        return _Finding(self.lanes[0], place, "use of an uninitialized variable")

    def _shadow(self) -> _Finding:
        message = f"{self.noun} of uninitialized memory {self._at(self.offset)}"
        if self.object.space == LOCAL:
            message += (
                "; if another work-item is to set it, this is a data race that needs a barrier"
            )
        return self._found(message)

    def _race(self, work_item: tuple[int, ...], site_number: int) -> _Finding:
        site = self.entry.sites[site_number - 1]
        place, theirs = site.parts[0][1], f"{_NOUNS[site.action]} by work-item {_id(work_item)}"
        mine = f"{self.noun} {self._at(self.offset)}"
        message = f"data race: nothing orders this {mine} and the {theirs} on line {place.line}"
        return self._found(message, place.message("note", f"the {theirs}"))
