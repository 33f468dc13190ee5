"""The arguments of `lanewise run`, from words to the values that a launch takes."""

from __future__ import annotations

import io
import os
from math import prod
from typing import Any

import numpy as np

from lanewise.cli.streams import read_file
from lanewise.diagnostics import CompileError, OptionError
from lanewise.runtime.arguments import LocalMemory
from lanewise.runtime.dtypes import dtype_of
from lanewise.runtime.images import Image, Sampler
from lanewise.targets import ctype


def value_of(word: str, parameter: ctype.Parameter) -> object:
    try:
        if word.lower().endswith(".npy"):
            return _from_file(word, parameter.type)
        if os.path.splitext(word)[1][1:2].isalpha() and os.path.isfile(word):
            raise ValueError("only .npy files are read; see numpy.save")
        with np.errstate(over="raise"):
            return _from_text(word, parameter.type)
    except (ValueError, TypeError, ArithmeticError, MemoryError) as error:
        declared = f"{parameter.type} {parameter.name}"
        raise OptionError.at(None, f"cannot pass '{word}' as '{declared}': {error}") from None


def _load(path: str) -> Any:
    try:
        array = np.lib.format.read_array(io.BytesIO(read_file(path)))
    except (ValueError, EOFError) as error:
        raise CompileError.at(None, f"cannot read '{path}' as an array: {error}") from None
    return np.array(array, array.dtype.newbyteorder("="), order="C")


def _from_file(word: str, type: ctype.CType) -> object:
    if isinstance(type, ctype.Handle):
        path = word.removeprefix("normalized:")
        return Image(_load(path), normalized=path != word)
    array = _load(word)
    if isinstance(type, ctype.Pointer):
        return array
    return array.reshape(())[()] if array.size == 1 else array.ravel().tolist()


def _from_text(word: str, type: ctype.CType) -> object:
    form, _, rest = word.partition(":")
    if type is ctype.SAMPLER:
        return _sampler(word.split(","))
    if isinstance(type, ctype.Handle):
        raise ValueError("an image comes from a .npy file")
    if isinstance(type, ctype.Record):
        raise ValueError("a struct comes from a .npy file")
    if not isinstance(type, ctype.Pointer):
        numbers = _numbers(word)
        return numbers[0] if len(numbers) == 1 else tuple(numbers)
    if word == "null":
        return None
    if form == "local":
        return LocalMemory(int(rest))
    dtype = np.dtype(np.uint8) if type.pointee is ctype.VOID else dtype_of(type.pointee)
    if dtype.base.names and form != "zeros":
        raise ValueError("structs come from a .npy file, or from zeros:N")
    if form in ("zeros", "range"):
        array = np.zeros([int(size) for size in rest.split("x")], dtype)
        if form == "range":
            array[...] = np.arange(prod(array.shape)).reshape(array.shape)
        return array
    numbers = _numbers(word)
    if dtype.base.kind != "f" and not all(isinstance(number, int) for number in numbers):
        raise ValueError("its elements are integers")
    if len(numbers) % prod(dtype.shape):
        raise ValueError(f"each of its elements has {prod(dtype.shape)} numbers")
    return np.array(numbers, dtype.base).reshape(-1, *dtype.shape)


def _numbers(word: str) -> list[int | float]:
    return [_number(text.strip()) for text in word.strip("[]()").split(",")]


def _number(text: str) -> int | float:
    digits = text.lower().lstrip("+-")
    if digits.isdecimal() or digits.startswith("0x"):
        return int(text, 10 if digits.isdecimal() else 16)
    return float(text if digits == "inf" else text.removesuffix("f"))


def _sampler(words: list[str]) -> object:
    if len(words) != 3 or words[0] not in ("normalized", "pixels"):
        raise ValueError("a sampler is pixels|normalized,ADDRESSING,nearest|linear")
    return Sampler(words[0] == "normalized", words[1], words[2])
