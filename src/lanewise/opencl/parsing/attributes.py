"""Attributes and pragmas."""

from __future__ import annotations

from lanewise.opencl.parsing.folding import integer_constant
from lanewise.opencl.parsing.parser import Parser
from lanewise.opencl.semantics.emitter import Emitter, Rejected
from lanewise.opencl.semantics.scopes import Attributes
from lanewise.opencl.semantics.typerules import element_of
from lanewise.opencl.tokens import END, IDENTIFIER, Pragma, Token
from lanewise.opencl.vocabulary import (
    ASSEMBLY,
    ATTRIBUTE,
    ATTRIBUTE_NAMES,
    IGNORED_ATTRIBUTES,
    NUMERIC_ATTRIBUTES,
)
from lanewise.targets.ctype import BOOL, CType

LARGEST_ALIGNMENT = 128  # that of long16, and so of `aligned` without a number
MAX_ALIGNMENT = 1 << 16
# Ignoring these would change what a program means.
_UNSUPPORTED = frozenset("alias cleanup constructor destructor mode transparent_union".split())
_ARGUMENTS = {
    "aligned": (0, 1),
    "opencl_unroll_hint": (0, 1),
    "reqd_work_group_size": (3,),
    "work_group_size_hint": (3,),
}


def attributes(p: Parser, found: Attributes) -> Attributes:
    """attributes: ("__attribute__" "((" attribute? ("," attribute?)* "))")*

    Adds them to `found`, and returns that.
    """
    while p.texts[p.at] in ATTRIBUTE:
        p.at += 1
        p.expect("(")
        p.expect("(")
        while True:
            if p.token.kind == IDENTIFIER:
                _attribute(p, found)
            if not p.accept(","):
                break
        p.expect(")")
        p.expect(")")
    return found


def _attribute(p: Parser, found: Attributes) -> None:
    """attribute: word ("(" arguments ")")?"""
    token = p.take()
    name, arguments = token.text.removeprefix("__").removesuffix("__"), []
    if name in _UNSUPPORTED:
        p.out.fail(f"attribute '{name}' is not supported")
    if name == "vec_type_hint":
        found[name] = (_hinted_type(p).ir,)
        return
    if name not in ATTRIBUTE_NAMES:
        p.out.warn(f"unknown attribute '{name}' ignored", "unknown-attributes")
    if p.accept("("):
        if name not in NUMERIC_ATTRIBUTES:
            p.skip_to_closer()
        elif p.texts[p.at] != ")":
            arguments.append(integer_constant(p))
            while p.accept(","):
                arguments.append(integer_constant(p))
        p.expect(")")
    if name in NUMERIC_ATTRIBUTES:
        counts = _ARGUMENTS.get(name, (1,))
        if len(arguments) not in counts:
            p.out.fail(f"attribute '{name}' takes {counts[-1]} argument(s)", token)
        least = 0 if name == "address_space" else 1
        if not all(least <= number < 1 << 31 for number in arguments):
            p.out.fail(f"the arguments of attribute '{name}' must be positive ints", token)
    if name == "aligned":
        require_alignment(p.out, found, arguments[0] if arguments else LARGEST_ALIGNMENT)
    elif name in ATTRIBUTE_NAMES and name not in IGNORED_ATTRIBUTES:
        found[name] = tuple(arguments)


def _hinted_type(p: Parser) -> CType:
    p.descend()
    p.expect("(")
    type = p.grammar.type_name(p).type
    if element_of(type) in (None, BOOL):
        p.out.fail(f"'vec_type_hint' needs a number or a vector type, not '{type}'")
    p.expect(")")
    p.depth -= 1
    return type


def require_alignment(out: Emitter, found: Attributes, alignment: int) -> None:
    if alignment & (alignment - 1) or not 0 < alignment <= MAX_ALIGNMENT:
        out.fail(f"requested alignment is not a power of 2 from 1 to {MAX_ALIGNMENT}")
    found["aligned"] = max(found.get("aligned", (0,)), (alignment,))


def alignment_in(found: Attributes) -> int:
    return found["aligned"][0] if "aligned" in found else 0


def reject_assembly(p: Parser) -> None:
    if p.texts[p.at] in ASSEMBLY:
        p.out.fail("inline assembly is not supported", p.token)


def pragma(p: Parser) -> None:
    token = p.take()
    assert isinstance(token, Pragma)
    out = p.out
    match [word.text for word in token.words]:
        case ["unroll"] | ["clang", "loop", "unroll", "(", "full" | "enable", ")", *_]:
            p.frame.unroll = 0
        case ["nounroll"] | ["clang", "loop", "unroll", "(", "disable", ")", *_]:
            p.frame.unroll = 1
        case ["unroll", *_]:
            p.frame.unroll = max(_pragma_number(p, token.words[1:]), 1)
        case ["clang", "loop", "unroll_count", "(", _, ")", *_]:
            p.frame.unroll = max(_pragma_number(p, token.words[4:5]), 1)
        case ["OPENCL" | "STDC", "FP_CONTRACT", "ON" | "OFF" | "DEFAULT" as state]:
            out.contracts = out.settings.fp_contract if state == "DEFAULT" else state == "ON"
        case ["clang", "fp", "contract", "(", state, ")"]:
            out.contracts = state != "off"
        case ["OPENCL", "EXTENSION", name, ":", "enable" | "disable" | "begin" | "end" as state]:
            if state == "enable" and name not in out.features:
                message = f"OpenCL extension '{name}' is unknown or not supported; ignoring"
                out.warn(message, "ignored-pragmas", token.words[2])
        case ["pack", "(", *arguments, ")"]:
            _pack(p, [word for word in arguments if word != ","])
        case ["OPENCL" | "pack", *_]:
            out.warn("malformed pragma ignored", "ignored-pragmas")


def _pragma_number(p: Parser, words: list[Token]) -> int:
    saved = p.tokens, p.texts, p.at
    p.tokens = [*words, Token(words[-1].source, words[-1].offset, END, "")]
    p.texts, p.at = [word.text for word in p.tokens], 0
    try:
        return min(integer_constant(p), (1 << 31) - 1)
    except Rejected:
        return 1
    finally:
        p.tokens, p.texts, p.at = saved


def _pack(p: Parser, words: list[str]) -> None:
    if words[:1] == ["push"]:
        p.packs.append(p.packs[-1])
    elif words[:1] == ["pop"] and len(p.packs) > 1:
        p.packs.pop()
    if not words:
        p.packs[-1] = 0
    elif words[-1] in ("0", "1", "2", "4", "8", "16"):
        p.packs[-1] = int(words[-1])
    elif words[-1] not in ("push", "pop", "show"):
        p.out.fail("#pragma pack needs an alignment of 1, 2, 4, 8 or 16")
