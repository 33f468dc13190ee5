"""Reads and prints an operation by the syntax in its form.

    %name        the operands of that name      @name          that attribute, by its codec
    !name        their types, or the results'   @name=word     a word for an attribute that is set
    ^0           an edge                        {attrs}        a dictionary of the other attributes
    (? ... ?)    optional, by its first part    {name args}    a directive: functions of its own

Anything else stands for itself, and spaces are printed as they are given.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from lanewise.ir.core import Op, Value
from lanewise.ir.dialects.forms import SEGMENTS, Form
from lanewise.mlir.attribute_parser import read_attribute, read_dictionary
from lanewise.mlir.attributes import Dictionary
from lanewise.mlir.codec_table import CODECS
from lanewise.mlir.codecs import Mismatch
from lanewise.mlir.reader import Draft, Reader
from lanewise.mlir.scanner import ParseError
from lanewise.mlir.type_parser import read_type, read_types
from lanewise.mlir.writer import Writer


class Directive(NamedTuple):
    """Both functions also get the directive's arguments. It prints `attributes`, and those."""

    read: Callable[..., None]
    write: Callable[..., str]
    attributes: str = ""


class Element(NamedTuple):
    read: Callable[[Reader, Draft], None]
    write: Callable[[Writer, Op], str]
    is_next: Callable[[Reader], bool] = lambda r: True
    is_literal: bool = False


_PART = re.compile(r"( *)(\(\?|\?\)|[%!^]\w+|@[\w.]+(?:=\w+)?|\{[\w ]+\}|\w+|->|\S)")


def entries(
    op: Op, form: Form | None, hidden: set[str], generic: bool = False
) -> list[tuple[str, Any]]:
    """An operation's attributes and flags, as a dictionary has them."""
    declared = form.attributes if form else {}
    found = [
        (name, value)
        for name, value in op.attrs.items()
        if name not in declared and name not in hidden and name[0] != "$"
    ]
    for name, slot in declared.items():
        if name not in hidden:
            codec = CODECS[slot.constraint]
            value = op.flags & codec.mask if codec.mask else op.attrs.get(name, codec.default)
            if value != codec.default or codec.always_written:
                # In vector.contract's own syntax, MLIR takes these only as strings.
                is_plain = slot.constraint == "iterators" and not generic
                found.append((name, value if is_plain else codec.encode(value)))
    return found


class Syntax:
    def __init__(self, text: str, form: Form, directives: dict[str, Directive]) -> None:
        self.form = form
        self.directives = directives
        self.written = {SEGMENTS}
        parts = _PART.findall(text)
        first = next(i for i, (_, part) in enumerate(parts) if part != "(?")
        parts[first] = ("" if parts[first][1] == "(" else " "), parts[first][1]
        self.elements = self._sequence(iter(parts))
        self.readers = [element.read for _, element in self.elements]

    def read(self, r: Reader, draft: Draft) -> None:
        for read in self.readers:
            read(r, draft)

    def write(self, w: Writer, op: Op) -> str:
        return "".join([space + text for space, e in self.elements if (text := e.write(w, op))])

    def _sequence(self, parts: Iterator[tuple[str, str]]) -> list[tuple[str, Element]]:
        elements = []
        for space, part in parts:
            if part == "?)":
                break
            element = _optional(self._sequence(parts)) if part == "(?" else self._element(part)
            elements.append((space, element))
        return elements

    def _element(self, part: str) -> Element:
        mark, name = part[0], part[1:]
        if mark == "%":
            return _operands(self.form, name)
        if mark == "!":
            return _types(self.form, name)
        if mark == "^":
            return Element(
                lambda r, d: d.edges.append(r.edge()), lambda w, op: w.edge(op.edges[int(name)])
            )
        if mark == "@":
            name, _, word = name.partition("=")
            self.written.add(name)
            return _attribute(self.form, name, word)
        if part in ("{attrs}", "{attributes}"):
            return self._dictionary("attributes" if part == "{attributes}" else "")
        if mark == "{":
            name, *args = part[1:-1].split()
            read, write, attributes = self.directives[name]
            self.written.update(attributes.split(), args)
            return Element(lambda r, d: read(r, d, *args), lambda w, op: write(w, op, *args))
        return _literal(part)

    def _dictionary(self, keyword: str) -> Element:
        def read(r: Reader, draft: Draft) -> None:
            if r.accept_word(keyword) if keyword else r.text.startswith("{", r.pos):
                draft.update(read_dictionary(r))
            elif r.text.startswith("#", r.pos) and self.elements[0][1].read is read:
                aliased = read_attribute(r)
                if not isinstance(aliased, Dictionary):
                    raise r.error("expected a dictionary attribute")
                draft.update(dict(aliased.entries))

        def write(w: Writer, op: Op) -> str:
            if not (op.attrs or op.flags or always):
                return ""
            text = w.dictionary(entries(op, self.form, self.written))
            return f"{keyword} {text}" if text and keyword else text

        always = any(
            CODECS[slot.constraint].always_written for slot in self.form.attributes.values()
        )
        return Element(read, write)


def _literal(text: str) -> Element:
    if text[0].isalpha():
        return Element(
            lambda r, d: r.expect_word(text),
            lambda w, op: text,
            lambda r: r.peek_word() == text,
            True,
        )

    def read(r: Reader, draft: Draft) -> None:
        if not r.accept(text):
            raise r.expected(f"'{text}'")

    return Element(read, lambda w, op: text, lambda r: r.at(text), True)


def _optional(elements: list[tuple[str, Element]]) -> Element:
    def read(r: Reader, draft: Draft) -> None:
        if is_next(r):
            for _, element in elements:
                element.read(r, draft)

    def write(w: Writer, op: Op) -> str:
        for _, element in elements:
            if not element.is_literal and element.write(w, op):
                return "".join([space + text for space, e in elements if (text := e.write(w, op))])
        return ""

    is_next = elements[0][1].is_next
    return Element(read, write)


def _picker(form: Form, name: str) -> tuple[Callable[[Op], Sequence[Value]], str]:
    """What finds the operands or results of that name, and how many there may be."""
    is_operand = any(slot.name == name for slot in form.operands)
    slots = form.operands if is_operand else form.results
    index = [slot.name for slot in slots].index(name)
    arity, after = slots[index].arity, len(slots) - index - 1
    if is_operand and form.is_segmented:
        return lambda op: form.split(op)[name], arity
    from_end = any(slot.arity for slot in slots[:index])
    start = -after - 1 if from_end else index
    part = slice(start, (-after or None) if arity or from_end else index + 1)
    return (lambda op: op.operands[part]) if is_operand else (lambda op: op.results[part]), arity


def _operands(form: Form, name: str) -> Element:
    pick, arity = _picker(form, name)

    def read(r: Reader, draft: Draft) -> None:
        draft.operands[name] = r.uses() if arity == "*" else (r.use(),)

    return Element(read, lambda w, op: w.values(pick(op)), lambda r: r.at("%"))


def _types(form: Form, name: str) -> Element:
    pick, arity = _picker(form, name)

    def read(r: Reader, draft: Draft) -> None:
        draft.types[name] = read_types(r) if arity == "*" else (read_type(r),)

    return Element(read, lambda w, op: w.types_of(pick(op)))


def _attribute(form: Form, name: str, word: str) -> Element:
    slot = form.attributes[name]
    codec = CODECS[slot.constraint]

    def read(r: Reader, draft: Draft) -> None:
        if word:
            if r.accept_word(word):
                draft.set(name, codec, codec.mask or True)
        elif not slot.arity or codec.is_next(r):
            start = r.pos
            try:
                draft.set(name, codec, codec.read(r))
            except Mismatch:
                message = f"invalid kind of attribute specified: expected {codec.description}"
                raise ParseError(start, message) from None

    def write(w: Writer, op: Op) -> str:
        value = op.flags & codec.mask if codec.mask else op.attrs.get(name, codec.default)
        if value is None or (codec.default is not None and value == codec.default):
            return ""
        return word or codec.write(value, w)

    return Element(read, write)
