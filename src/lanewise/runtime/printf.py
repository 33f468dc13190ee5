"""Turns what a kernel's printf calls recorded into text. `library.printing` has the layout."""

from __future__ import annotations

import math
import re
import struct
import warnings
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanewise.targets.printf_formats import CONVERSION

Formats = tuple[Sequence[str], Sequence[Sequence[tuple[str, int, int]]]]

BUFFER_SLOTS = 1 << 25  # 256 MiB, of which the system provides only the pages that are used
_HEADER_SLOTS = 2
_KEY_SLOTS = 3
_LENGTHS = {"hh": 8, "h": 16}


class _Element(NamedTuple):
    number: int | float
    bits: int
    text: str | None = None  # the string that a pointer leads to


def new_buffer() -> NDArray[np.uint64]:
    buffer = np.zeros(BUFFER_SLOTS, np.uint64)
    buffer[:_HEADER_SLOTS] = _HEADER_SLOTS, BUFFER_SLOTS
    return buffer


def flush(buffer: NDArray[np.uint64], formats: Formats) -> None:
    """Print the records: work-group by work-group, and between barriers item by item."""
    slots = iter(buffer[_HEADER_SLOTS : int(buffer[0])].tolist())
    strings, calls = formats
    records = []
    while call := next(slots, 0):
        key = list(islice(slots, _KEY_SLOTS))
        operands = [list(_elements(slots, strings, *operand)) for operand in calls[call - 1]]
        records.append((key, _format(operands)))
    records.sort(key=lambda record: record[0])
    text = "".join(line for _, line in records)
    print(text.encode("latin-1").decode(errors="replace"), end="", flush=True)
    if buffer[0] > buffer[1]:
        message = f"a kernel printed more than the {buffer.nbytes:,} bytes of its buffer hold"
        warnings.warn(f"{message}; the rest of its printf calls gave -1", stacklevel=2)


def _elements(
    slots: Iterator[int], strings: Sequence[str], kind: str, bits: int, count: int
) -> Iterator[_Element]:
    for _ in range(count):
        slot = next(slots)
        if kind == "float":
            yield _Element(struct.unpack("<d", slot.to_bytes(8, "little"))[0], bits)
        elif kind == "int":
            yield _Element(slot, bits)
        else:
            number, offset = divmod(next(slots), 1 << 32)
            is_known = 0 < number <= len(strings)
            text = strings[number - 1][offset:].partition("\0")[0] if is_known else None
            yield _Element(slot, bits, text)


def _format(operands: list[list[_Element]]) -> str:
    """A conversion that has no operand stays as it is written."""
    remaining = iter(operands[1:])

    def convert(spec: re.Match[str]) -> str:
        if spec["letter"] == "%":
            return "%"
        operand = next(remaining, None)
        return ",".join(_converted(spec, element) for element in operand) if operand else spec[0]

    return CONVERSION.sub(convert, _string(operands[0][0]))


def _string(element: _Element) -> str:
    return "(not a string literal)" if element.text is None else element.text


def _converted(spec: re.Match[str], element: _Element) -> str:
    letter, flags = spec["letter"], spec["flags"]
    precision = None if spec["precision"] is None else int(spec["precision"] or 0)
    if letter == "s":
        return _padded(spec, "", _string(element)[:precision], may_fill=False)
    if letter in "fFeEgGaA":
        number = float(element.number)
        prefix, digits = _float(abs(number), letter.lower(), precision, "#" in flags)
        prefix = _sign(math.copysign(1, number) < 0, flags) + prefix
        text = _padded(spec, prefix, digits, may_fill=math.isfinite(number))
        return text.upper() if letter.isupper() else text
    bits = _LENGTHS.get(spec["length"], element.bits)
    value = (int(element.number) if math.isfinite(element.number) else 0) % (1 << bits)
    if letter == "c":
        return _padded(spec, "", chr(value % 256), may_fill=False)
    prefix = ""
    if letter in "di":
        is_negative = value >> (bits - 1) == 1
        prefix, value = _sign(is_negative, flags), (1 << bits) - value if is_negative else value
    elif letter == "p" or (letter in "xX" and "#" in flags and value):
        prefix = "0X" if letter == "X" else "0x"
    digits = format(value, {"i": "d", "u": "d", "p": "x"}.get(letter, letter))
    if precision is not None:
        digits = digits.lstrip("0").zfill(precision)
    if letter == "o" and "#" in flags and not digits.startswith("0"):
        digits = f"0{digits}"
    return _padded(spec, prefix, digits, may_fill=precision is None)


def _float(magnitude: float, letter: str, precision: int | None, keeps_point: bool) -> list[str]:
    """The prefix and the digits."""
    if letter != "a" or not math.isfinite(magnitude):
        spec = f"{'#' * keeps_point}.{6 if precision is None else precision}"
        return ["", format(magnitude, spec + letter.replace("a", "f"))]
    digits, exponent = magnitude.hex().removeprefix("0x").replace(".", "").split("p")
    if precision is None:
        fraction = digits[1:].rstrip("0")
    else:
        scaled = Fraction(int(digits, 16) * 16**precision, 16 ** (len(digits) - 1))
        digits = f"{round(scaled):0{precision + 1}x}"
        fraction = digits[1:]
    return ["0x", f"{digits[0]}{'.' if fraction or keeps_point else ''}{fraction}p{exponent}"]


def _sign(is_negative: bool, flags: str) -> str:
    return "-" if is_negative else next((flag for flag in "+ " if flag in flags), "")


def _padded(spec: re.Match[str], prefix: str, digits: str, may_fill: bool) -> str:
    width = int(spec["width"] or 0)
    if "-" in spec["flags"]:
        return (prefix + digits).ljust(width)
    if "0" in spec["flags"] and may_fill:
        return prefix + digits.rjust(width - len(prefix), "0")
    return (prefix + digits).rjust(width)
