"""The llvm dialect's calls, allocations and address arithmetic."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lanewise.ir.constants import const, int_value
from lanewise.ir.core import Op, Value
from lanewise.ir.dialects.llvm_rules import unbundled
from lanewise.ir.dialects.types import LLVM_VOID
from lanewise.ir.types import I32, ArrayType, FunctionType, Type
from lanewise.mlir.attribute_parser import read_attribute, read_dictionary
from lanewise.mlir.attributes import Dictionary
from lanewise.mlir.materialize import is_inline_index
from lanewise.mlir.reader import Draft, Reader
from lanewise.mlir.scanner import WORD, ParseError
from lanewise.mlir.spelling import identifier, quoted
from lanewise.mlir.syntax import Directive
from lanewise.mlir.type_parser import read_function_type, read_type
from lanewise.mlir.writer import Writer

NO_ATTRIBUTES = Dictionary(())


def _read_callee(r: Reader, draft: Draft) -> None:
    """(symbol | use)? "(" uses ")" """
    if r.at("@"):
        draft.attrs["callee"] = r.symbol()
    pointer = [r.use()] if r.at("%") else []
    draft.operands["args"] = pointer + r.enclosed_uses("()")


def _is_indirect(attrs: Any) -> bool:
    return "callee" not in attrs and "intrin" not in attrs


def _write_callee(w: Writer, op: Op) -> str:
    args = unbundled(op)
    if _is_indirect(op.attrs):
        return f"{w.values(args[:1])}({w.values(args[1:])})"
    callee = f"@{identifier(op.attrs['callee'])}" if "callee" in op.attrs else ""
    return f"{callee}({w.values(args)})"


def _read_bundles(r: Reader, draft: Draft) -> None:
    """("[" (string "(" uses ":" types ")"),* "]")?"""

    def bundle() -> tuple[str, list[Value]]:
        tag = r.string()
        r.expect("(")
        values = r.typed_uses()
        r.expect(")")
        return tag, values

    if r.at("[") and (bundles := r.enclosed("[]", bundle)):
        draft.attrs["op_bundle_tags"] = tuple(tag for tag, _ in bundles)
        draft.attrs["op_bundle_sizes"] = tuple(len(values) for _, values in bundles)
        bundled = [value for _, values in bundles for value in values]
        draft.operands["args"] = [*draft.operands.get("args", ()), *bundled]


def _write_bundles(w: Writer, op: Op) -> str:
    items, start = [], len(unbundled(op))
    for tag, size in zip(
        op.attrs.get("op_bundle_tags", ()), op.attrs.get("op_bundle_sizes", ()), strict=False
    ):
        items.append(f"{quoted(tag)}({w.typed_values(op.operands[start : start + size])})")
        start += size
    return f"[{', '.join(items)}]" if items else ""


def read_annotated(r: Reader) -> tuple[Type, Dictionary]:
    """type dictionary?"""
    type = read_type(r)
    return type, Dictionary(tuple(read_dictionary(r).items())) if r.at("{") else NO_ATTRIBUTES


def read_annotated_results(r: Reader, draft: Draft) -> list[Type]:
    if not r.at("("):
        return [read_type(r)]
    results = r.enclosed("()", lambda: read_annotated(r))
    keep_annotations(draft, "res_attrs", [attrs for _, attrs in results])
    return [type for type, _ in results]


def keep_annotations(draft: Draft, name: str, annotations: list[Dictionary]) -> None:
    if any(attrs.entries for attrs in annotations):
        draft.attrs[name] = tuple(annotations)


def annotated(w: Writer, texts: Sequence[str], annotations: Sequence[Dictionary]) -> list[str]:
    extras = [w.dictionary(attrs.entries) for attrs in annotations] + [""] * len(texts)
    return [
        f"{text} {extra}" if extra else text for text, extra in zip(texts, extras, strict=False)
    ]


def write_annotated_results(w: Writer, op: Op, types: Sequence[Type]) -> str:
    if "res_attrs" not in op.attrs:
        return w.results(types)
    return f"({', '.join(annotated(w, [w.type(type) for type in types], op.attrs['res_attrs']))})"


def _read_call_type(r: Reader, draft: Draft) -> None:
    """(type ",")? "(" annotated,* ")" "->" results"""
    args = draft.operands["args"]
    args = args[: len(args) - sum(draft.attrs.get("op_bundle_sizes", ()))]
    pointer = []
    if _is_indirect(draft.attrs):
        if r.at("("):
            raise ParseError(draft.start, "expected indirect call to have 2 trailing types")
        pointer = [read_type(r)]
        r.expect(",")
    params = r.enclosed("()", lambda: read_annotated(r))
    keep_annotations(draft, "arg_attrs", [attrs for _, attrs in params])
    r.expect("->")
    draft.results = read_annotated_results(r, draft)
    if len(draft.results) > 1:
        raise ParseError(draft.start, "expected function with 0 or 1 result")
    if LLVM_VOID in draft.results:
        raise ParseError(draft.start, "expected a non-void result type")
    r.bind(args, pointer + [type for type, _ in params], draft.start)


def _write_call_type(w: Writer, op: Op) -> str:
    types = [w.type(value.type) for value in unbundled(op)]
    pointer = f"{types.pop(0)}, " if _is_indirect(op.attrs) else ""
    params = ", ".join(annotated(w, types, op.attrs.get("arg_attrs", ())))
    return f"{pointer}({params}) -> {write_annotated_results(w, op, [r.type for r in op.results])}"


def _read_clauses(r: Reader, draft: Draft) -> None:
    values = draft.operands["clauses"] = list[Value]()
    while r.accept("("):
        r.take(WORD)
        values += r.typed_uses()
        r.expect(")")


def _write_clauses(w: Writer, op: Op) -> str:
    words = ["filter" if isinstance(value.type, ArrayType) else "catch" for value in op.operands]
    pairs = zip(words, op.operands, strict=True)
    return " ".join(f"({word} {w.typed_values([value])})" for word, value in pairs)


def _read_alloca_type(r: Reader, draft: Draft) -> None:
    type = read_type(r)
    if not isinstance(type, FunctionType) or (len(type.params), len(type.results)) != (1, 1):
        message = "expected trailing function type with one argument and one result"
        raise ParseError(draft.start, message)
    draft.types["count"], draft.results = type.params, type.results


def _read_indices(r: Reader, draft: Draft) -> None:
    written: list[Value] = [*draft.operands["base"]]

    def index() -> Value:
        if not r.at("%"):
            return const(I32, r.integer())
        written.append(r.use())
        return written[-1]

    draft.operands["indices"] = r.enclosed("[]", index)
    draft.operands["written"] = written


def _write_indices(w: Writer, op: Op) -> str:
    items = [str(int_value(v)) if is_inline_index(v) else w.names[v] for v in op.operands[1:]]
    return f"[{', '.join(items)}]"


def _read_gep_type(r: Reader, draft: Draft) -> None:
    type = read_function_type(r)
    r.bind(draft.operands.pop("written"), type.params, draft.start)
    draft.results = type.results
    if r.accept(","):
        draft.attrs["elem_type"] = read_type(r)


def _write_gep_type(w: Writer, op: Op) -> str:
    written = [op.operands[0], *[v for v in op.operands[1:] if not is_inline_index(v)]]
    return f"{w.functional(written, [op])}, {w.type(op.attrs['elem_type'])}"


def _skip_attribute(r: Reader, draft: Draft) -> None:
    read_attribute(r)


def _skip_type(r: Reader, draft: Draft) -> None:
    if r.accept(","):
        read_type(r)


DIRECTIVES = {
    "old_type": Directive(_skip_type, lambda w, op: ""),
    "callee": Directive(_read_callee, _write_callee, "callee"),
    "bundles": Directive(_read_bundles, _write_bundles, "op_bundle_tags op_bundle_sizes"),
    "call_type": Directive(_read_call_type, _write_call_type, "arg_attrs res_attrs"),
    "clauses": Directive(_read_clauses, _write_clauses),
    "alloca_type": Directive(_read_alloca_type, lambda w, op: w.functional(op.operands, [op])),
    "indices": Directive(_read_indices, _write_indices),
    "gep_type": Directive(_read_gep_type, _write_gep_type, "elem_type"),
    "ignored": Directive(_skip_attribute, lambda w, op: ""),
}
