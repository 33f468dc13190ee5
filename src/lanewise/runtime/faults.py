"""Turns the record that a faulting kernel leaves into an error that says what happened."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lanewise.diagnostics import KernelError
from lanewise.runtime.geometry import Geometry
from lanewise.simd import abi
from lanewise.simd.abi import FAULT, Entry, Place, Site


class _Fault(NamedTuple):
    work_item: tuple[int, ...]
    place: Place
    message: str


def kernel_error(
    name: str, entry: Entry, geometry: Geometry, arenas: list[np.ndarray]
) -> KernelError:
    """If several threads faulted, the first work-item's fault is the one reported."""
    records = [arena[: FAULT["end"]].view(np.int64).tolist() for arena in arenas]
    faults = [_decode(record, entry, geometry) for record in records if record[0]]
    work_item, place, message = min(faults, key=lambda fault: fault.work_item[::-1])
    who = f"kernel '{name}', work-item {work_item if work_item[1:] else work_item[0]}"
    return KernelError(_located(place, "error", f"{who}: {message}"), name, place.line, work_item)


def _located(place: Place, severity: str, message: str) -> str:
    if not place.line:
        return f"{severity}: {message}"
    indent = "".join(c if c == "\t" else " " for c in place.text[: place.column - 1])
    heading = f"{place.file}:{place.line}:{place.column}: {severity}: {message}"
    return f"{heading}\n{place.text}\n{indent}^"


def _decode(record: list[int], entry: Entry, geometry: Geometry) -> _Fault:
    def field(name: str, index: int = 0) -> int:
        return record[FAULT[name] // 8 + index]

    site = entry.sites[field("site") - 1]
    lanes = [lane for lane in range(entry.width) if field("lanes") >> lane & 1]
    if site.action == "barrier":
        lane, (place, message) = lanes[0], _split_group(site, field("offset"))
    else:
        lane, place, message = _outside(site, lanes, field("offset"), field("extent"), entry)
    _, group, start = geometry.range
    ids = [
        start[d] + field("group", d) * size + field("local_id", d) + lane * (d == entry.dimension)
        for d, size in enumerate(group)
    ]
    return _Fault(tuple(ids), place, message)


def _split_group(site: Site, earlier: int) -> tuple[Place, str]:
    """The site's step is the phase that this work-item went on to; others went to `earlier`."""
    barriers = dict(site.parts)
    if site.step not in barriers:
        return barriers[earlier], "returns while others of its work-group wait at this barrier"
    others = f"wait at the one on line {barriers[earlier].line}" if earlier > 0 else "have returned"
    return barriers[site.step], f"reaches this barrier, but others of its work-group {others}"


def _outside(
    site: Site, lanes: list[int], first: int, extent: int, entry: Entry
) -> tuple[int, Place, str]:
    size = extent & abi.SIZE_MASK
    accesses = [
        (lane, place, first + (lane - lanes[0]) * site.step + delta)
        for lane in lanes
        for delta, place in site.parts
    ]
    bad = [access for access in accesses if not 0 <= access[2] <= size - site.size]
    lane, place, offset = (bad or accesses)[0]
    action = {"update": "atomic update"}.get(site.action, site.action)
    number = extent >> abi.OBJECT_SHIFT & abi.NO_OBJECT
    if number == abi.NO_OBJECT and not size:
        if 0 <= offset < 1 << 16:
            return lane, place, f"{action} through a null pointer"
        return lane, place, f"{action} at {offset % (1 << 64):#x}, in none of the launch's buffers"
    name, element = entry.objects[number] if number < abi.NO_OBJECT else ("an object", 1)
    if not bad:
        return lane, place, f"{action} of {name}, which is read-only"
    if not size:
        where = f"index {offset // element} of {name}"
        return lane, place, f"out-of-bounds {action} at {where}, which is null or empty"
    if size % element or (offset % element + site.size > element and offset < size):
        where, count = f"of {site.size} bytes at byte {offset}", f"{size} bytes"
    else:
        where, count = f"at index {offset // element}", f"{size // element} element"
        count += "s" * (size != element)
    return lane, place, f"out-of-bounds {action} {where} of {name}, which has {count}"
