"""Turns a module that `write_module` made into the text that spirv-as reads."""

from __future__ import annotations

import math
import re
import struct
from collections import deque
from collections.abc import Iterator, Sequence

from lanewise.spirv.grammar import ENUMS, INSTRUCTIONS, MASKS

_BY_OPCODE = {opcode: (name, form.split()) for name, (opcode, form) in INSTRUCTIONS.items()}
_ENUMERANTS = {kind: {n: name for name, n in names.items()} for kind, names in ENUMS.items()}
_ENUMERANTS["Opcode"] = {opcode: name for opcode, (name, _) in _BY_OPCODE.items()}

# The operands that follow an enumerant, where they are not those of its instruction's form.
_PARAMETERS = {
    "BuiltIn": ["BuiltIn"],
    "FuncParamAttr": ["FunctionParameterAttribute"],
    "FPRoundingMode": ["FPRoundingMode"],
    "FPFastMathMode": ["FPFastMathMode"],
    "LinkageAttributes": ["s", "LinkageType"],
    **{name: ["i", "i", "n"] for name in ("vloadn", "vload_halfn", "vloada_halfn")},
    **{f"vstore{n}_r": ["i", "i", "i", "FPRoundingMode"] for n in ("_half", "_halfn", "a_halfn")},
}
_FLOATS = {16: ("<e", 10), 32: ("<f", 23), 64: ("<d", 52)}  # with the bits of the fraction
_RESULT_WIDTH = 16


def disassemble(binary: bytes) -> str:
    words = struct.unpack(f"<{len(binary) // 4}I", binary)
    printer = _Printer(words)
    lines = ["; SPIR-V", f"; Version: {words[1] >> 16}.{words[1] >> 8 & 0xFF}"]
    lines += [printer.line(name, form, operands) for name, form, operands in _instructions(words)]
    return "\n".join(lines) + "\n"


def _instructions(words: Sequence[int]) -> Iterator[tuple[str, list[str], deque[int]]]:
    position = 5
    while position < len(words):
        count, opcode = divmod(words[position], 1 << 16)
        yield *_BY_OPCODE[opcode], deque(words[position + 1 : position + count])
        position += count


def _string(words: deque[int]) -> str:
    data = bytearray()
    while not data or data[-1]:
        data += words.popleft().to_bytes(4, "little")
    return data.rstrip(b"\0").decode()


def _float(bits: int, width: int) -> str:
    layout, fraction_bits = _FLOATS[width]
    (number,) = struct.unpack(layout, bits.to_bytes(width // 8, "little"))
    sign, fraction = "-" * (bits >> width - 1), bits & (1 << fraction_bits) - 1
    bias = (1 << width - fraction_bits - 2) - 1
    if not math.isfinite(number):  # these are written with the exponent after the greatest
        return f"{sign}0x1.{fraction << 52 - fraction_bits:013x}p+{bias + 1}"
    # From decimals, spirv-as gets neither halves nor subnormal numbers exactly.
    if number and (width == 16 or abs(number) < 2.0 ** (1 - bias)):
        return str(number.hex())
    return f"{number:.{width // 4 + 1}g}"


class _Printer:
    def __init__(self, words: Sequence[int]) -> None:
        self.names: dict[int, str] = {}
        self.type_of: dict[int, int] = {}
        self.numbers: dict[int, tuple[str, int]] = {}  # by type: its instruction and width
        taken = set()
        for name, _, operands in _instructions(words):
            if name == "Name":
                id = operands.popleft()
                text = re.sub(r"[^A-Za-z0-9_]|^(?=\d)", "_", _string(operands))
                while text in taken:
                    text += f"_{id}"
                taken.add(self.names.setdefault(id, text))

    def line(self, name: str, form: list[str], words: deque[int]) -> str:
        if name in ("TypeInt", "TypeFloat"):
            self.numbers[words[0]] = name, words[1]
        if form[:2] == ["T", "R"]:
            self.type_of[words[1]] = words[0]
        type = self.type_of[words[0]] if name == "Switch" else words[0] if words else 0
        kinds, result, parts = deque(form), "", [f"Op{name}"]
        while words:
            if not kinds:
                kinds += form[-2:]
            kind = kinds[0] if len(kinds) == 2 and kinds[1] == "*" else kinds.popleft()
            if kind == "R":
                result = f"{self._operand('i', words, type)} ="
                continue
            parts.append(self._operand(kind, words, type))
            if kind in ("Decoration", "OpenCL.std") and parts[-1] in _PARAMETERS:
                kinds = deque(_PARAMETERS[parts[-1]])
        return f"{result:>{_RESULT_WIDTH}} {' '.join(parts)}"

    def _operand(self, kind: str, words: deque[int], type: int) -> str:
        if kind == "s":
            return '"{}"'.format(re.sub(r'(["\\])', r"\\\1", _string(words)))
        word = words.popleft()
        if kind in ("T", "i"):
            return f"%{self.names.get(word, word)}"
        if kind == "x":
            declaration, width = self.numbers[type]
            bits = word | words.popleft() << 32 if width == 64 else word
            return _float(bits, width) if declaration == "TypeFloat" else str(bits)
        if kind in MASKS:
            return "|".join(name for name, bit in MASKS[kind].items() if word & bit) or "None"
        return str(word) if kind == "n" else _ENUMERANTS[kind][word]
