"""Reads MLIR text into a module.

file      = (alias "=" (type | attribute) | operation)*
operation = (name (":" count)?),* "=" (word custom-syntax | string generic-form) location?
"""

from __future__ import annotations

import re
import sys
from functools import cache

from lanewise.diagnostics import CompileError, Location, Source
from lanewise.ir import ops
from lanewise.ir.core import NO_ATTRS, Op
from lanewise.ir.dialects import func, gpu, memref
from lanewise.ir.dialects.forms import DERIVED, FIXED, SEGMENTS, Form, Invalid, form_of
from lanewise.ir.layout import Layout
from lanewise.ir.module import Module
from lanewise.ir.ops import OpKind
from lanewise.ir.types import VOID, Type
from lanewise.mlir import symbols
from lanewise.mlir.attribute_parser import read_attribute
from lanewise.mlir.attributes import CONSTANT
from lanewise.mlir.completion import COMPLETIONS
from lanewise.mlir.directives import DIRECTIVES
from lanewise.mlir.generic import read_generic, unknown_kind
from lanewise.mlir.reader import Draft, Reader
from lanewise.mlir.renames import find_kind
from lanewise.mlir.scanner import MAX_DEPTH, MAX_EXPANSION, WORD, Alias, ParseError, Scanner, token
from lanewise.mlir.spelling import Speller
from lanewise.mlir.syntax import Syntax
from lanewise.mlir.type_parser import read_type
from lanewise.targets import spaces as space_maps
from lanewise.targets.spaces import SpaceMap

SPACES = "$spaces"
"""The attribute of a module that says how its text numbers address spaces."""

_FRAMES_PER_LEVEL = 12
_SYMBOLS = {ops.MODULE, ops.FUNC, ops.GLOBAL, func.FUNC, gpu.MODULE, gpu.FUNC, memref.GLOBAL}
_ALIAS = token(r"[#!][\w$.\-]++")
_ONE_RESULT = token(r"%[\w$.\-]++(?= ?=)")
_TRIPLE = re.compile(r'llvm\.target_triple\s*=\s*"(\w+)').search
_TRIPLES = {"spir": space_maps.SPIR, "amdgcn": space_maps.AMDGPU, "nvptx": space_maps.NVPTX}


def read_module(
    source: Source, spaces: SpaceMap = space_maps.SPIR, start: int = 0, end: int | None = None
) -> Module:
    """The module in the text, or in a part of it; not verified yet.

    `spaces` numbers the address spaces, unless the module names a GPU's triple.
    """
    sys.setrecursionlimit(max(sys.getrecursionlimit(), (MAX_DEPTH + 100) * _FRAMES_PER_LEVEL))
    triple = found[1] if (found := _TRIPLE(source.text[start:end])) else ""
    named = next((map for family, map in _TRIPLES.items() if triple.startswith(family)), None)
    r = Reader(source, named or spaces, start, end)
    r.begin(_operation)
    try:
        module = _file(r)
    except ParseError as error:
        raise CompileError.at(Location(source, error.offset), error.message) from None
    for inner in nested_modules(module):
        inner.attrs = {**inner.attrs, SPACES: r.spaces, "untargeted": named is None}
        inner.layout = Layout(32 if triple in ("spir", "spirv32") else 64)
    return module


def read_whole_type(source: Source) -> Type:
    s = Scanner(source, space_maps.SPIR)
    try:
        type = read_type(s)
        if s.pos < len(s.text):
            raise s.expected("the end of the type")
    except ParseError as error:
        raise CompileError.at(Location(source, error.offset), error.message) from None
    return type


def nested_modules(module: Module) -> list[Module]:
    """The module itself, and those within it."""
    found = [module]
    for outer in found:
        found += [op for op in outer.body.ops if isinstance(op, Module)]
    return found


def _file(r: Reader) -> Module:
    def ends() -> bool:
        while r.text.startswith(("#", "!", "{-#"), r.pos):
            _definition(r)
        return r.pos >= len(r.text)

    top = Op(ops.MODULE, VOID, loc=Location(r.source, r.pos))
    top.regions = [r.region_body((), True, ends)]
    module = _complete(r, top, top.loc.offset if top.loc else 0)
    assert isinstance(module, Module)
    match module.body.ops:
        case [Module(kind=ops.MODULE) as only]:
            return only
    return module


def _definition(r: Reader) -> None:
    if r.at("{-#"):
        raise r.error("resources in a file's metadata are not supported")
    start, name = r.pos, r.take(_ALIAS)
    if name in r.aliases:
        raise ParseError(start, f"redefinition of alias '{name}'")
    r.expect("=")
    r.expansion, r.deepest, r.pointees = 0, r.depth, []
    value: object
    if name[0] == "!":
        r.accept_word("type")  # until 2022
        value = [read_type(r), *r.pointees]
    else:
        value = read_attribute(r)
    if r.expansion > MAX_EXPANSION:
        raise ParseError(start, f"'{name}' expands to more than {MAX_EXPANSION} characters")
    r.aliases[name] = Alias(value, r.pos - start + r.expansion, r.deepest - r.depth + 1)


@cache
def syntaxes(form: Form) -> list[Syntax]:
    return [Syntax(text, form, DIRECTIVES) for text in form.syntax]


def _operation(r: Reader) -> Op:
    line_start = r.pos
    if name := r.take(_ONE_RESULT):
        names = [(name, 1)]
    else:
        names = r.separated(lambda: _result_name(r)) if r.at("%") else []
    if names:
        r.expect("=")
    start = r.pos
    if r.pointees:
        r.pointees = []
    try:
        op = _custom(r, word, start) if (word := r.take(WORD)) else _generic(r, start)
        if op.kind.name in COMPLETIONS or op.kind in _SYMBOLS:
            op = _complete(r, op, start)
    except ParseError as error:
        error.in_operation = True
        raise
    r.skip_location()
    if names:
        _name_results(r, op, names, line_start)
    return op


def _result_name(r: Reader) -> tuple[str, int]:
    return r.new_name(), r.integer() if r.accept(":") else 1


def _name_results(r: Reader, op: Op, names: list[tuple[str, int]], offset: int) -> None:
    results = (op.attrs[CONSTANT],) if CONSTANT in op.attrs else op.results
    if len(names) == len(results) == names[0][1] == 1:
        r.define(names[0][0], results[0], offset)
        return
    wanted = sum(count for _, count in names)
    if wanted != len(results) or min(count for _, count in names) < 1:
        message = f"operation defines {len(results)} results but was provided {wanted} to bind"
        raise ParseError(offset, message)
    spelled = [f"{name}#{i}" if i else name for name, count in names for i in range(count)]
    for name, value in zip(spelled, results, strict=True):
        r.define(name, value, offset)


def _explain(r: Reader, error: Invalid, kind: OpKind, start: int) -> ParseError:
    return ParseError(start, f"'{kind.name}' op {error.message(Speller(r.spaces).type)}")


def _complete(r: Reader, op: Op, start: int) -> Op:
    try:
        if op.kind in _SYMBOLS:
            return symbols.build(op, r.spaces)
        COMPLETIONS[op.kind.name](r, op)
    except Invalid as error:
        raise _explain(r, error, op.kind, start) from None
    return op


def _generic(r: Reader, start: int) -> Op:
    if not r.at('"'):
        raise r.error("expected operation name in quotes")
    name = r.string()
    if not name:
        raise ParseError(start, "empty operation name is invalid")
    kind = ("." in name and find_kind(name)) or unknown_kind(name)
    try:
        return read_generic(r, kind, start)
    except Invalid as error:
        raise _explain(r, error, kind, start) from None


def _custom(r: Reader, name: str, start: int) -> Op:
    kind = find_kind(name)
    form = kind and form_of(kind)
    if not kind or not form or not form.syntax:
        advice = "it has only the generic form" if form else "write it in the generic form"
        raise ParseError(start, f"custom op '{name}' is unknown: {advice}")
    first_error, position, depth = None, r.pos, r.depth
    for syntax in syntaxes(form):
        draft = Draft(kind, form, start)
        try:
            syntax.read(r, draft)
            return _build(r, draft)
        except Invalid as error:
            raise _explain(r, error, kind, start) from None
        except ParseError as error:
            if error.in_operation:
                raise
            first_error = first_error or error
            r.pos, r.depth, r.pointees = position, depth, []
    assert first_error is not None
    first_error.message = f"custom op '{name}' {first_error.message}"
    raise first_error


def _build(r: Reader, draft: Draft) -> Op:
    form, groups = draft.form, draft.operands
    for name, types in draft.types.items():
        if name in groups:
            r.bind(groups[name], types, draft.start)
    if form.is_segmented:
        draft.attrs[SEGMENTS] = tuple([len(groups.get(slot.name, ())) for slot in form.operands])
    loc = Location(r.source, draft.start)
    op = Op(draft.kind, VOID, draft.flat_operands(), draft.attrs or NO_ATTRS, draft.flags, loc)
    results = _result_types(draft) if draft.results is None else draft.results
    if len(results) == 1:
        op.type = results[0]
    elif results:
        op.set_result_types(results)
    op.edges, op.regions = draft.edges or (), draft.regions or ()
    return op


def _result_types(draft: Draft) -> list[Type]:
    """Those that are written, or that the signature fixes or derives from one that is."""
    results: list[Type] = []
    for name, constraint, source, arity in draft.form.results:
        if name in draft.types:
            results += draft.types[name]
        elif source in draft.types and not arity:
            results.append(DERIVED[constraint][0](draft.types[source][0]))
        elif constraint in FIXED:
            results.append(FIXED[constraint])
    return results
