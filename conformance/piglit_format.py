"""Reads piglit's program tests: a `[config]` section, and a `[test]` section for each launch.

They are in a `.program_test` file, or in a `/*! ... !*/` comment of the source itself.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

DTYPES = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "long": "i8",
    "ulong": "u8",
    "half": "f2",
    "float": "f4",
    "double": "f8",
}


@dataclass
class Argument:
    """`values` has a row for each element, padded as in memory. It is None for local memory."""

    kind: str  # "value", "buffer", "image" or "sampler"
    values: np.ndarray | None = None
    width: int = 1
    size: int = 0
    tolerance: float = 0
    in_ulps: bool = False
    properties: dict[str, str] = field(default_factory=dict)


@dataclass
class Launch:
    settings: dict[str, str]
    inputs: dict[int, Argument] = field(default_factory=dict)
    outputs: dict[int, Argument] = field(default_factory=dict)

    def sizes(self, key):
        """A work size or offset, or None where there is none."""
        text = self.settings.get(key, "1 1 1" if key == "global_size" else "NULL")
        dimensions = int(self.settings.get("dimensions", 1))
        return None if text.upper() == "NULL" else tuple(map(int, text.split()[:dimensions]))


@dataclass
class Test:
    source: Path
    config: dict[str, str]
    launches: list[Launch]

    @property
    def options(self):
        version = "2.0" if self.config.get("clc_version_min") == "20" else "1.2"
        return f"-cl-std=CL{version} {self.config.get('build_options', '')}"


def read_test(path):
    text = path.read_text(errors="replace")
    if path.suffix == ".cl":
        text = re.search(r"/\*!(.*?)!\*/", text, re.DOTALL)[1]
    config, launches = {}, []
    for line in re.sub(r"\\[ \t]*\n", " ", re.sub("#.*", "", text)).splitlines():
        key, colon, value = (part.strip() for part in line.partition(":"))
        if key == "[test]":
            launches.append(Launch(dict(config)))
        elif key in ("arg_in", "arg_out"):
            index, *words = value.split()
            arguments = launches[-1].inputs if key == "arg_in" else launches[-1].outputs
            arguments[int(index)] = _argument(words)
        elif colon:
            (launches[-1].settings if launches else config)[key] = value
    return Test(path.with_name(config.get("program_source_file", path.name)), config, launches)


def _argument(words):
    argument = Argument(words.pop(0) if words[0] in ("buffer", "image", "sampler") else "value")
    if "tolerance" in words:
        start = words.index("tolerance")
        argument.tolerance, argument.in_ulps = float(words[start + 1]), words[-1] == "ulp"
        del words[start:]
    if argument.kind in ("image", "sampler"):
        start = words.index("image_type") if argument.kind == "image" else 0
        argument.properties = dict(zip(words[start::2], words[start + 1 :: 2], strict=True))
        del words[start:]
    if argument.kind == "sampler":
        return argument

    scalar, width, count = re.fullmatch(r"([a-z]+)(\d*)(?:\[(\d+)])?", words.pop(0)).groups()
    dtype, argument.width = np.dtype(DTYPES[scalar]), int(width or 1)
    numbers = [_number(word, dtype) for word in words if word not in ("repeat", "NULL")]
    rows = int(count) if count else len(numbers) // argument.width
    values = np.zeros((rows, argument.width + (argument.width == 3)), dtype)
    argument.size = values.nbytes
    if numbers:
        with np.errstate(over="ignore"):
            given = np.array(numbers, float if dtype.kind == "f" else np.uint64).astype(dtype)
        values[:, : argument.width] = np.resize(given, (rows, argument.width))
        argument.values = values
    return argument


def _number(word, dtype):
    is_hexadecimal = "x" in word.lower()
    if dtype.kind == "f":
        return float.fromhex(word) if is_hexadecimal else float(word)
    is_octal = re.fullmatch("[-+]?0[0-7]+", word)
    return int(word, 16 if is_hexadecimal else 8 if is_octal else 10) % 2**64
