"""Functions and globals, in the flat shape that `mlir.symbols` converts to and from."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.core import Op, Region
from lanewise.ir.dialects.types import LLVMFunctionType, MemRefType, TensorType, is_llvm
from lanewise.ir.types import I8, VOID, ArrayType, FunctionType, Type
from lanewise.mlir.attribute_parser import read_attribute, read_dense
from lanewise.mlir.attributes import UNIT, Dense, Dictionary
from lanewise.mlir.directives import calls
from lanewise.mlir.reader import Draft, Reader
from lanewise.mlir.scanner import ParseError
from lanewise.mlir.spelling import elements_text, identifier
from lanewise.mlir.syntax import Directive
from lanewise.mlir.type_parser import read_types
from lanewise.mlir.writer import Writer


def _read_signature(r: Reader, draft: Draft) -> None:
    """ "(" ((name ":")? annotated | "..."),* ")" ("->" results)?"""

    def parameter() -> tuple[Type, Dictionary] | None:
        if draft.kind is ops.FUNC and r.accept("..."):
            return None
        name = r.new_name() if r.at("%") else ""
        if name:
            r.expect(":")
        type, attrs = calls.read_annotated(r)
        r.skip_location()
        draft.params += [(name, type)] if name else []
        return type, attrs

    items = r.enclosed("()", parameter)
    if None in items[:-1]:
        raise ParseError(draft.start, "variadic arguments must be in the end of the argument list")
    calls.keep_annotations(draft, "arg_attrs", [item[1] for item in items if item])
    params = tuple(item[0] for item in items if item)
    results = calls.read_annotated_results(r, draft) if r.accept("->") else []
    if draft.kind is not ops.FUNC:
        draft.attrs["function_type"] = FunctionType(params, tuple(results))
        return
    checks = {
        "zero or one function result": len(results) <= 1,
        "LLVM type for function arguments": all(map(is_llvm, params)),
        "LLVM type for function results": all(map(is_llvm, results)),
    }
    for wanted, holds in checks.items():
        if not holds:
            raise ParseError(draft.start, f"failed to construct function type: expected {wanted}")
    result = results[0] if results else VOID
    draft.attrs["function_type"] = LLVMFunctionType(result, params, None in items)


def _write_signature(w: Writer, op: Op) -> str:
    type, blocks = op.attrs["function_type"], op.regions[0].blocks
    if blocks:
        params = [w.parameters([arg]) for arg in blocks[0].args[: len(type.params)]]
    else:
        params = [w.type(param) for param in type.params]
    params = calls.annotated(w, params, op.attrs.get("arg_attrs", ()))
    if isinstance(type, LLVMFunctionType):
        params += ["..."] * type.variadic
    results = getattr(type, "results", () if type.result is VOID else [type.result])
    arrow = f" -> {calls.write_annotated_results(w, op, results)}" if results else ""
    return f"({', '.join(params)}){arrow}"


def _read_body(r: Reader, draft: Draft) -> None:
    draft.regions.append(r.region(draft.params, isolated=True) if r.at("{") else Region())


def _write_body(w: Writer, op: Op) -> str:
    has_body = op.regions and op.regions[0].blocks
    return w.region(op.regions[0], show_args=False) if has_body else ""


def _read_attributions(r: Reader, draft: Draft) -> None:
    for word in ("workgroup", "private"):
        buffers = r.enclosed("()", r.parameter) if r.accept_word(word) else []
        draft.params += buffers
        draft.attrs.setdefault("workgroup_attributions", len(buffers))


def _write_attributions(w: Writer, op: Op) -> str:
    buffers = op.regions[0].blocks[0].args[len(op.attrs["function_type"].params) :]
    count = op.attrs.get("workgroup_attributions", 0)
    groups = {"workgroup": buffers[:count], "private": buffers[count:]}
    return " ".join(f"{word}({w.parameters(values)})" for word, values in groups.items() if values)


def _read_global_type(r: Reader, draft: Draft) -> None:
    types = read_types(r) if r.accept(":") else []
    if len(types) > 1:
        raise ParseError(draft.start, "expected zero or one type")
    if not types:
        text = draft.attrs.get("value")
        if not isinstance(text, str):
            raise ParseError(draft.start, "type can only be omitted for string globals")
        types = [ArrayType(I8, len(text.encode(errors="surrogateescape")))]
    draft.attrs["global_type"] = types[0]


def _read_initial_value(r: Reader, draft: Draft) -> None:
    type = draft.attrs["type"]
    if not isinstance(type, MemRefType) or not type.is_ranked or None in type.shape:
        raise ParseError(draft.start, f"type should be static shaped memref, but got '{type}'")
    if not r.accept("="):
        return
    if r.accept_word("uninitialized"):
        draft.attrs["initial_value"] = UNIT
    elif r.accept_word("dense"):
        draft.attrs["initial_value"] = read_dense(r, TensorType(type.element, type.shape, None))
    else:
        draft.attrs["initial_value"] = read_attribute(r)


def _write_initial_value(w: Writer, op: Op) -> str:
    value = op.attrs.get("initial_value")
    if isinstance(value, Dense):
        return f"= dense<{elements_text(*value)}>"
    if value is UNIT:
        return "= uninitialized"
    return "" if value is None else f"= {value}"


def _read_name(r: Reader, draft: Draft) -> None:
    draft.attrs["sym_name"] = r.symbol()


def _read_targets(r: Reader, draft: Draft) -> None:
    if r.at("["):
        draft.attrs["targets"] = read_attribute(r)


def _write_targets(w: Writer, op: Op) -> str:
    return w.attribute(op.attrs["targets"]) if "targets" in op.attrs else ""


DIRECTIVES = {
    "name": Directive(_read_name, lambda w, op: f"@{identifier(op.attrs['sym_name'])}", "sym_name"),
    "targets": Directive(_read_targets, _write_targets, "targets"),
    "signature": Directive(_read_signature, _write_signature, "function_type arg_attrs res_attrs"),
    "body": Directive(_read_body, _write_body),
    "attributions": Directive(_read_attributions, _write_attributions, "workgroup_attributions"),
    "global_type": Directive(
        _read_global_type, lambda w, op: f": {w.type(op.attrs['global_type'])}", "global_type"
    ),
    "initial_value": Directive(_read_initial_value, _write_initial_value, "initial_value"),
}
