"""OpenCL C text to IR: preprocess, then parse, check and emit in one pass."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.diagnostics import Diagnostic, Report, Source
from lanewise.ir.module import Module
from lanewise.opencl.parsing import declarators, expressions, linkage, records, statements, usage
from lanewise.opencl.parsing.attributes import pragma, reject_assembly
from lanewise.opencl.parsing.declarations import declaration
from lanewise.opencl.parsing.functions import definition
from lanewise.opencl.parsing.parser import Grammar, Parser
from lanewise.opencl.preprocessor import Included, preprocess
from lanewise.opencl.semantics.emitter import Emitter, Rejected
from lanewise.opencl.semantics.scopes import Signature
from lanewise.opencl.semantics.typerules import Qualified, is_complete
from lanewise.opencl.settings import Settings
from lanewise.opencl.tokens import PRAGMA
from lanewise.targets.ctype import CType, Record

_GRAMMAR = Grammar(
    expressions.assignment,
    expressions.conditional,
    declarators.type_name,
    records.tagged_type,
    statements.statement_expression,
)


class Translation(NamedTuple):
    module: Module
    warnings: list[Diagnostic]
    included: Included
    types: dict[str, CType]  # the complete ones that the file scope names, "struct tag" too


def translate(source: Source, settings: Settings, skip_unused: bool = False) -> Translation:
    """Raises CompileError. `skip_unused` leaves unused functions unchecked, as in a large unit."""
    report = Report(settings.warnings)
    preprocessed = preprocess(source, settings, report)
    tokens = preprocessed.tokens
    if skip_unused or (not settings.check_all and usage.is_large(tokens)):
        tokens = usage.used(tokens, settings.create_library)
    else:
        tokens = usage.expanded(tokens)
    module = Module(settings.pointer_bits)
    p = Parser(tokens, Emitter(module, settings, report), _GRAMMAR)
    _unit(p)
    report.check()
    linkage.settle(p)
    report.check()
    return Translation(module, report.diagnostics, preprocessed.included, _named_types(p))


def _named_types(p: Parser) -> dict[str, CType]:
    types: dict[str, CType] = {}
    for name, entity in p.scopes.innermost():
        if not isinstance(entity, Qualified) or isinstance(entity.type, Signature):
            continue
        type = entity.type
        if is_complete(type) and not name.startswith("tag "):
            types[name] = type
        elif isinstance(type, Record) and type.is_complete:
            types[f"{type.keyword} {type}"] = type
    return types


def _unit(p: Parser) -> None:
    """unit: (declaration | function-definition | pragma | ";")*"""
    while not p.at_end:
        start = p.at
        try:
            if p.token.kind == PRAGMA:
                pragma(p)
            elif p.texts[start] == "_Static_assert":
                records.static_assertion(p)
            elif not p.accept(";"):
                reject_assembly(p)
                if function := declaration(p):
                    definition(p, *function)
        except Rejected:
            p.scopes.unwind(0)
            p.depth = 0
            p.skip_statement(start)
