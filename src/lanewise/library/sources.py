"""Finds the OpenCL C that defines a built-in, without parsing the library.

In the `.cl` files beside this one, each top-level item starts in column 0. An item is a built-in's
definition, or else has a name that starts with `__`: a helper, a table or a bodiless prototype.
Functions are overloaded by type. One with `gentype` in its header is a template, where `sgentype`
is its element, and `igentype` and `ugentype` are the integers of its size. A file whose name starts
with a target's name, or with "gpu", serves just those targets and wins over the others. A body sees
the helpers for its own element type, and those for `float` and `double` if it names them.
"""

from __future__ import annotations

import os
import re
from functools import cache, cached_property

from lanewise.targets.builtins import Builtin, integer, shaped
from lanewise.targets.ctype import DOUBLE, FLOAT, SCALARS, CType, Pointer, Scalar, Vector

ENTRY = "entry"

_ITEM = re.compile(r"^\w[^(\[\n]*?(\w+)[(\[].*(?:\n[ }].*|\n(?=\n ))*", re.MULTILINE)
_HELPER = re.compile(r"\b__[a-z]\w*")
_TABLE = re.compile(r"^static constant \w+ (\w+)", re.MULTILINE)
_GENTYPE = re.compile(r"(?<![a-z])([ius]?)gentype")
_PREFIXES = {"cpu": ("cpu",), "ptx": ("ptx", "gpu"), "amdgpu": ("amdgpu", "gpu")}
_QUALIFIERS = "const", "volatile"


class Item:
    """A top-level item of the library."""

    def __init__(self, text: str, is_override: bool) -> None:
        self.text = text
        self.is_override = is_override
        self.header, brace, rest = text.partition("{")
        self.body = brace + rest
        self.is_function = bool(brace) and "=" not in self.header
        self.is_template = "gentype" in self.header

    @cached_property
    def params(self) -> list[tuple[str, str]]:
        """The type of each parameter, with no qualifiers, and its name."""
        inside = self.header[self.header.index("(") + 1 : self.header.rindex(")")]
        found = []
        for param in inside.split(",") if inside != "void" else ():
            *words, name = param.replace("*", " * ").split()
            found.append(("".join(word for word in words if word not in _QUALIFIERS), name))
        return found

    def signature(self, gentype: CType) -> list[str]:
        return [_instantiate(type, gentype) for type, _ in self.params]


@cache
def _index(target: str) -> dict[str, list[Item]]:
    """The items by name, with those that win first."""
    folder = os.path.dirname(__file__)
    index: dict[str, list[Item]] = {}
    for file in sorted(os.listdir(folder)):
        owners = [name for name, prefixes in _PREFIXES.items() if file.startswith(prefixes)]
        if file.endswith(".cl") and (target in owners or not owners):
            with open(os.path.join(folder, file), encoding="utf-8") as stream:
                for found in _ITEM.finditer(stream.read()):
                    index.setdefault(found[1], []).append(Item(found[0], bool(owners)))
    for items in index.values():
        items.sort(key=lambda item: (not item.is_override, item.is_template))
    return index


@cache
def find(overload: Builtin, target: str, pointer_bits: int) -> Item | None:
    """The definition whose parameters are those of this overload, in any address space."""
    wanted = [_unqualified(param) for param in overload.params]
    size = integer(pointer_bits, signed=False).name
    for item in _index(target).get(overload.function, ()):
        signature = item.signature(_gentype(overload))
        if [size if type == "size_t" else type for type in signature] == wanted:
            return item
    return None


def unit(overload: Builtin, item: Item, target: str) -> str:
    """Source text that exports this overload as `ENTRY`, after the helpers that it needs."""
    gentype = _gentype(overload)
    pairs = zip(overload.params, item.params, strict=True)
    params = ", ".join(f"{type.name} {name}" for type, (_, name) in pairs)
    body = _instantiate(item.body, gentype)
    texts: list[str] = []
    _add_helpers(body, gentype, _index(target), texts, set())
    text = "\n".join([*texts, f"{overload.result.name} {ENTRY}({params or 'void'}) {body}"])
    # Tables outlive inlining, so they get names that no program has.
    for table in _TABLE.findall(text):
        text = re.sub(rf"\b{table}\b", f"__lanewise{table}", text)
    return text


def _add_helpers(
    text: str,
    gentype: CType,
    index: dict[str, list[Item]],
    texts: list[str],
    seen: set[tuple[str, ...]],
) -> None:
    """Put the helpers that the text names in `texts`, each after those that it needs."""
    element = gentype.element if isinstance(gentype, Vector) else gentype
    types = [element, *[type for type in (FLOAT, DOUBLE) if type.name in text]]
    for name in dict.fromkeys(_HELPER.findall(text)):
        for item, type in _instances(index.get(name, []), types):
            key = (name, *item.signature(type)) if item.is_function else (name,)
            if key not in seen:
                seen.add(key)
                instance = _instantiate(item.text, type)
                _add_helpers(instance.replace(name, "", 1), type, index, texts, seen)
                attribute = "__attribute__((overloadable)) " * item.is_function
                texts.append(f"static {attribute}{instance}" if item.body else instance)


def _instances(items: list[Item], types: list[CType]) -> list[tuple[Item, CType]]:
    """A helper's overloads for these types, or else all that it has, each with its own type."""
    every = []
    for item in items:
        if item.is_template:
            every += [(item, type) for type in types]
        else:
            first = item.params[0][0] if item.is_function and item.params else ""
            every.append((item, SCALARS.get(first, types[0])))
    return [(item, type) for item, type in every if type in types] or every


def _gentype(overload: Builtin) -> CType:
    """What a template is instantiated for: the first parameter's type, or what it points to."""
    first = overload.params[0] if overload.params else overload.result
    return first.pointee if isinstance(first, Pointer) else first


def _unqualified(type: CType) -> str:
    return f"{type.pointee.name}*" if isinstance(type, Pointer) else type.name


def _instantiate(text: str, gentype: CType) -> str:
    def spell(found: re.Match[str]) -> str:
        if not found[1]:
            return gentype.name
        element, width = gentype, 1
        if isinstance(gentype, Vector):
            element, width = gentype.element, gentype.count
        if found[1] == "s":
            return element.name
        assert isinstance(element, Scalar)
        return shaped(integer(element.bits, found[1] == "i"), width).name

    return _GENTYPE.sub(spell, text)
