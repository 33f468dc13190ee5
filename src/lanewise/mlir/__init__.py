"""MLIR: reading, checking, transforming and printing it. docs/mlir.md shows how to use this."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lanewise.diagnostics import Source
from lanewise.ir.builder import Builder
from lanewise.ir.core import Op, Region, Value
from lanewise.ir.module import Module
from lanewise.ir.types import VOID, Type
from lanewise.mlir.checking import verify
from lanewise.mlir.generic import unknown_kind
from lanewise.mlir.parser import read_module, read_whole_type
from lanewise.mlir.pipeline import register_pass, run_passes
from lanewise.mlir.printer import print_module
from lanewise.mlir.renames import find_kind
from lanewise.mlir.rewriting import rewrite
from lanewise.mlir.scanner import decode

__all__ = [
    "create",
    "parse",
    "parse_type",
    "print_module",
    "register_pass",
    "rewrite",
    "run_passes",
    "verify",
]


def parse(text: str | bytes, name: str = "<source>") -> Module:
    """A verified module. Raises CompileError. `name` is for messages."""
    module = read_module(decode(text, name))
    verify(module)
    return module


def parse_type(text: str) -> Type:
    return read_whole_type(Source("<type>", text))


def create(
    builder: Builder,
    name: str,
    operands: Sequence[Value] = (),
    results: Sequence[Type] = (),
    regions: Sequence[Region] = (),
    **attributes: Any,
) -> Op:
    """Add the operation of that name, known or not, where the builder stands."""
    op = builder.append(find_kind(name) or unknown_kind(name), VOID, list(operands), attributes)
    op.set_result_types(results)
    op.regions = list(regions)
    return op
