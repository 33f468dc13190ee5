"""The types that an instruction takes and gives, for calls that name the instruction themselves.

A signature has a word for the result and for each operand. A capital letter stands for one type
throughout it. A call may end at any `|`. A word that `_WORDS` lacks begins the name of a handle.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TypeGuard

from lanewise.ir.types import (
    GENERIC,
    GLOBAL,
    I1,
    I32,
    LOCAL,
    PRIVATE,
    VOID,
    FloatType,
    HandleType,
    IntType,
    PointerType,
    Type,
    VectorType,
    vector,
)
from lanewise.spirv.grammar import INSTRUCTIONS
from lanewise.spirv.sections import Inexpressible

_SIGNATURES = {
    "F(Ord|Unord).*|Ordered|Unordered": "truths F F",
    "Is(Nan|Inf|Finite|Normal)|SignBitSet": "truths F",
    "I(Not)?Equal|[US](Less|Greater)Than(Equal)?": "truths I I",
    "Any|All": "truth vector",
    "I(Add|Sub|Mul)|[US](Div|Mod)|SRem|Bitwise.*|Shift.*": "I I I",
    "SNegate|Not": "I I",
    "F(Add|Sub|Mul|Div|Rem|Mod)": "F F F",
    "FNegate": "F F",
    "CopyObject": "T T",
    "IAddCarry|ISubBorrow|[US]MulExtended": "pair I I",
    "VectorTimesScalar": "V V element",
    "VectorExtractDynamic": "element V integer",
    "VectorInsertDynamic": "V V element integer",
    "ConvertPtrToU": "integer pointer",
    "ConvertUToPtr": "pointer integer",
    "PtrCastToGeneric": "generic named",
    "GenericCastToPtr": "named generic",
    "GenericCastToPtrExplicit": "named generic int",
    "GenericPtrMemSemantics": "int generic",
    "ControlBarrier": "void int int int",
    "MemoryBarrier": "void int int",
    "GroupAsyncCopy": "event int pointer pointer integer integer event",
    "GroupWaitEvents": "void int int pointer",
    "Group(NonUniform)?(All|Any)": "truth int bool",
    "GroupBroadcast": "T int T integers",
    "GroupNonUniformElect": "truth int",
    "GroupNonUniformAllEqual": "truth int T",
    "GroupNonUniform(Broadcast|Shuffle.*)": "T int T integer",
    "GroupNonUniformBroadcastFirst": "T int T",
    "GroupNonUniformBallot": "ballot int bool",
    "GroupNonUniformInverseBallot": "truth int ballot",
    "GroupNonUniformBallotBitExtract": "truth int ballot integer",
    "GroupNonUniformBallotBitCount": "integer int int ballot",
    "GroupNonUniformBallotFind.SB": "integer int ballot",
    "GroupF.*": "F int int F",
    "Group[IUS](Add|Min|Max)": "I int int I",
    "GroupNonUniformF.*": "F int int F | integer",
    "GroupNonUniformLogical.*": "bool int int bool | integer",
    "GroupNonUniform([IUS](Add|Mul|Min|Max)|Bitwise.*)": "I int int I | integer",
    "SampledImage": "sampled image sampler",
    "ImageSampleExplicitLod": "texel sampled place int numbers | numbers",
    "ImageRead": "numbers image pixel | int | integer",
    "ImageWrite": "void image pixel numbers | int | integer",
    "ImageQuerySize": "extent image",
    "ImageQuerySizeLod": "extent image integer",
    "ImageQuery(Format|Order|Levels|Samples)": "integer image",
    "(Read|Write)Pipe": "int pipe generic int int",
    "Reserved(Read|Write)Pipe": "int pipe reserve int generic int int",
    "Reserve(Read|Write)PipePackets": "reserve pipe int int int",
    "GroupReserve(Read|Write)PipePackets": "reserve int pipe int int int",
    "Commit(Read|Write)Pipe": "void pipe reserve int int",
    "GroupCommit(Read|Write)Pipe": "void int pipe reserve int int",
    "Get(Num|Max)PipePackets": "int pipe int int",
    "IsValidReserveId": "truth reserve",
    "GetDefaultQueue": "queue",
    "CreateUserEvent": "clk",
    "(Retain|Release)Event": "void clk",
    "IsValidEvent": "truth clk",
    "SetUserEventStatus": "void clk int",
    "CaptureEventProfilingInfo": "void clk int pointer",
    "EnqueueMarker": "int queue int pointer pointer",
}


def width(type: Type) -> int:
    return type.count if isinstance(type, VectorType) else 1


def image_dimensions(image: HandleType) -> int:
    """How many coordinates find a pixel. An array's layer is one of them."""
    return int(image.name.removeprefix("sampled_")[len("image")]) + ("array" in image.name)


def _is_float(type: Type) -> bool:
    return isinstance(type.scalar, FloatType)


def _is_integer(type: Type) -> bool:
    return isinstance(type.scalar, IntType) and type.scalar is not I1


def _is_number(type: Type) -> bool:
    return _is_float(type) or _is_integer(type)


def _spare_coordinates(type: Type, operands: Sequence[Type]) -> int:
    return width(type) - image_dimensions(operands[0]) if _is_image(operands[0]) else -1


def _is_image(type: Type) -> TypeGuard[HandleType]:
    return isinstance(type, HandleType) and "image" in type.name


# Each is given the type in question and those of all the operands.
_WORDS: dict[str, Callable[[Type, Sequence[Type]], bool]] = {
    "T": lambda type, _: isinstance(type.scalar, IntType | FloatType),
    "F": lambda type, _: _is_float(type),
    "I": lambda type, _: _is_integer(type),
    "V": lambda type, _: isinstance(type, VectorType),
    "void": lambda type, _: type is VOID,
    "bool": lambda type, _: type is I1,
    "int": lambda type, _: type is I32,
    "integer": lambda type, _: _is_integer(type) and width(type) == 1,
    "integers": lambda type, _: _is_integer(type) and width(type) <= 3,
    "numbers": lambda type, _: _is_number(type),
    "ballot": lambda type, _: type is vector(I32, 4),
    "vector": lambda type, _: isinstance(type.scalar, IntType) and width(type) > 1,
    "truth": lambda type, _: isinstance(type, IntType),
    "truths": lambda type, given: (
        isinstance(type.scalar, IntType) and width(type) == width(given[0])
    ),
    "element": lambda type, given: type is given[0].scalar,
    "pair": lambda type, given: getattr(type, "fields", ()) == (given[0], given[0]),
    "pointer": lambda type, _: isinstance(type, PointerType),
    "generic": lambda type, _: type is PointerType(GENERIC),
    "named": lambda type, _: (
        isinstance(type, PointerType) and type.space in (PRIVATE, GLOBAL, LOCAL)
    ),
    "image": lambda type, _: _is_image(type) and type.name.startswith("image"),
    "texel": lambda type, _: _is_number(type) and width(type) == 4,
    "place": lambda type, given: _is_number(type) and _spare_coordinates(type, given) >= 0,
    "pixel": lambda type, given: _is_integer(type) and _spare_coordinates(type, given) >= 0,
    "extent": lambda type, given: _is_integer(type) and _spare_coordinates(type, given) == 0,
}


def _fits(word: str, type: Type, operands: Sequence[Type]) -> bool:
    if word in _WORDS:
        return _WORDS[word](type, operands)
    return isinstance(type, HandleType) and type.name.split("_")[0] == word


def check_signature(name: str, result: Type, operands: Sequence[Type]) -> list[str]:
    """The words for the result and for each operand, if the instruction takes these types."""
    signature = next((s for names, s in _SIGNATURES.items() if re.fullmatch(names, name)), None)
    if signature is None or name not in INSTRUCTIONS:
        raise Inexpressible(f"Op{name} is no instruction of core SPIR-V that a kernel can call")
    types, words = [result, *operands], list[str]()
    for group in signature.split("|"):
        if len(words) < len(types):
            words += group.split()
    letters: dict[str, Type] = {}
    if len(words) == len(types) and all(
        _fits(word, type, operands) and (word.islower() or letters.setdefault(word, type) is type)
        for word, type in zip(words, types, strict=True)
    ):
        return words
    raise Inexpressible(
        f"Op{name} does not take ({', '.join(map(str, operands))}) and give {result}"
    )
