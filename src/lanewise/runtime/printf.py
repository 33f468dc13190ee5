"""Turns what a kernel's printf calls recorded into text. `library.printing` has the layout."""

from __future__ import annotations

import math
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanewise.targets.printf_formats import CONVERSION

_Operand = tuple[str, int, int]  # its kind, and the bits and count of its elements
Formats = tuple[Sequence[str], Sequence[Sequence[_Operand]]]

BUFFER_SLOTS = 1 << 25  # 256 MiB, of which the system provides only the pages that are used
_HEADER_SLOTS = 2
_FIRST_OPERAND = 4  # a record starts with its call's number, and three slots to sort by
_NO_STRING = "(not a string literal)"
_LENGTHS = {"hh": 8, "h": 16}


class _Column(NamedTuple):
    """One number of an operand, in each of many records."""

    numbers: NDArray[Any]
    bits: int
    strings: list[str]  # those that pointers lead to


def new_buffer() -> NDArray[np.uint64]:
    buffer = np.zeros(BUFFER_SLOTS, np.uint64)
    buffer[:_HEADER_SLOTS] = _HEADER_SLOTS, BUFFER_SLOTS
    return buffer


def flush(buffer: NDArray[np.uint64], formats: Formats) -> None:
    """Print the records: work-group by work-group, and between barriers item by item."""
    strings, calls = formats
    sizes = [_FIRST_OPERAND + sum(map(_slot_count, operands)) for operands in calls]
    slots = buffer[: int(buffer[0])].tolist()
    alike = defaultdict(list)  # where the records of one call with one format start
    start = _HEADER_SLOTS
    while start < len(slots) and (call := slots[start]):
        alike[call - 1, slots[start + _FIRST_OPERAND + 1]].append(start)
        start += sizes[call - 1]
    texts: dict[int, str] = {}
    for (call, _), starts in alike.items():
        records = buffer[np.add.outer(starts, range(_FIRST_OPERAND, sizes[call]))]
        operands = _operands(iter(records.T), calls[call], strings)
        texts.update(zip(starts, _format(operands), strict=True))
    order = sorted(texts, key=lambda start: (*slots[start + 1 : start + _FIRST_OPERAND], start))
    text = "".join(map(texts.__getitem__, order))
    print(text.encode("latin-1").decode(errors="replace"), end="", flush=True)
    if buffer[0] > buffer[1]:
        message = f"a kernel printed more than the {buffer.nbytes:,} bytes of its buffer hold"
        warnings.warn(f"{message}; the rest of its printf calls gave -1", stacklevel=2)


def _slot_count(operand: _Operand) -> int:
    kind, _, count = operand
    return count if kind in ("float", "int") else 2 * count


def _operands(
    slots: Iterator[NDArray[np.uint64]], operands: Sequence[_Operand], strings: Sequence[str]
) -> list[list[_Column]]:
    """For each operand, a column for each of its elements."""

    def column(kind: str, bits: int) -> _Column:
        numbers = next(slots).view(np.float64 if kind == "float" else np.uint64)
        if kind in ("float", "int"):
            return _Column(numbers, bits, [_NO_STRING] * len(numbers))
        places = next(slots).tolist()
        texts = {place: _string(place, strings) for place in set(places)}
        return _Column(numbers, bits, [texts[place] for place in places])

    return [[column(kind, bits) for _ in range(count)] for kind, bits, count in operands]


def _format(operands: list[list[_Column]]) -> Iterator[str]:
    """The text of each record. A conversion that has no operand stays as it is written."""
    formats, remaining = operands[0][0].strings, iter(operands[1:])
    columns: list[Sequence[str]] = [[""] * len(formats)]

    def placeholders(spec: re.Match[str]) -> str:
        if spec["letter"] == "%":
            return "%"
        operand = next(remaining, [])
        columns.extend(_converted_column(spec, column) for column in operand)
        return ",".join(["{}"] * len(operand)) or spec[0]

    escaped = formats[0].replace("{", "{{").replace("}", "}}")
    return map(("{}" + CONVERSION.sub(placeholders, escaped)).format, *columns)


def _converted_column(spec: re.Match[str], column: _Column) -> list[str]:
    """Python's own `%` does the common cases, in which it agrees with C."""
    letter, numbers = spec["letter"], column.numbers
    precision = None if spec["precision"] is None else int(spec["precision"] or 0)
    plain = f"%{spec['flags']}{spec['width']}{'' if precision is None else f'.{precision}'}{letter}"
    if letter == "s":
        return [plain % text for text in column.strings]
    if numbers.dtype.kind == "f":
        if letter in "fFeEgG" and np.isfinite(numbers).all():
            return [plain % number for number in numbers.tolist()]
    elif letter in "diuxX" and precision is None and {*spec["flags"]} <= {"-", "0"}:
        unused = 64 - _LENGTHS.get(spec["length"], column.bits)
        numbers = (numbers << unused).view(np.int64 if letter in "di" else np.uint64) >> unused
        return [plain % number for number in numbers.tolist()]
    return [_converted(spec, precision, number, column.bits) for number in numbers.tolist()]


def _string(place: int, strings: Sequence[str]) -> str:
    number, offset = divmod(place, 1 << 32)
    if not 0 < number <= len(strings):
        return _NO_STRING
    return strings[number - 1][offset:].partition("\0")[0]


def _converted(spec: re.Match[str], precision: int | None, number: float, bits: int) -> str:
    letter, flags = spec["letter"], spec["flags"]
    if letter in "fFeEgGaA":
        number = float(number)
        prefix, digits = _float(abs(number), letter.lower(), precision, "#" in flags)
        prefix = _sign(math.copysign(1, number) < 0, flags) + prefix
        text = _padded(spec, prefix, digits, may_fill=math.isfinite(number))
        return text.upper() if letter.isupper() else text
    bits = _LENGTHS.get(spec["length"], bits)
    value = (int(number) if math.isfinite(number) else 0) % (1 << bits)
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
