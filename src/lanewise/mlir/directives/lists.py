"""Lists of operands, types and indices."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir.core import Op, Value
from lanewise.ir.dialects.forms import parts, split_values
from lanewise.ir.dialects.types import INDEX, Extent, MemRefType
from lanewise.ir.types import I1, Type
from lanewise.mlir.attribute_parser import read_dictionary
from lanewise.mlir.reader import Draft, Reader
from lanewise.mlir.syntax import Directive
from lanewise.mlir.type_parser import read_function_type, read_results, read_type, read_types
from lanewise.mlir.writer import Writer


def _read_operands(r: Reader, draft: Draft) -> None:
    draft.operands = split_values(r.uses(), draft.form.operands, None, "operand")


def _read_functional(r: Reader, draft: Draft) -> None:
    type = read_function_type(r)
    r.bind(draft.flat_operands(), type.params, draft.start)
    draft.results = type.results


def read_arrow(r: Reader, draft: Draft) -> None:
    """("->" results)?"""
    draft.results = read_results(r) if r.accept("->") else ()


def write_arrow(w: Writer, op: Op) -> str:
    return f"-> ({w.types_of(op.results)})" if op.results else ""


def read_mixed(r: Reader, draft: Draft, group: str, attribute: str, brackets: str = "[]") -> None:
    values: list[Value] = []

    def item() -> Extent:
        if r.at("%"):
            values.append(r.use())
            return None
        number = r.integer()
        if r.accept(":"):
            read_type(r)
        return number

    draft.attrs[attribute] = tuple(r.enclosed(brackets, item))
    draft.operands[group] = values


def write_mixed(w: Writer, op: Op, group: str, attribute: str, brackets: str = "[]") -> str:
    values = iter(parts(op)[group])
    items = [w.names[next(values)] if n is None else str(n) for n in op.attrs[attribute]]
    return f"{brackets[0]}{', '.join(items)}{brackets[1]}"


def _read_select_types(r: Reader, draft: Draft) -> None:
    *condition, result = read_types(r)
    draft.types = {"condition": condition or [I1], "res": [result]}


def _write_select_types(w: Writer, op: Op) -> str:
    condition = op.operands[0]
    return w.types_of([op] if condition.type is I1 else [condition, op])


def _read_more_attrs(r: Reader, draft: Draft) -> None:
    if r.at("{"):
        draft.update(read_dictionary(r))


def _read_dma(r: Reader, draft: Draft) -> None:
    """Indices, and memrefs with their subscripts."""
    values: list[Value] = []
    memrefs: list[Value] = []

    def item() -> None:
        values.append(r.use())
        if r.at("["):
            memrefs.append(values[-1])
            values.extend(r.enclosed_uses("[]"))

    r.separated(item)
    _read_more_attrs(r, draft)
    r.expect(":")
    r.bind(memrefs, read_types(r), draft.start)
    indices = [value for value in values if value not in memrefs]
    r.bind(indices, [INDEX] * len(indices), draft.start)
    draft.operands["values"] = values


def _write_dma(w: Writer, op: Op) -> str:
    items, memrefs, i = [], [], 0
    while i < len(op.operands):
        value = op.operands[i]
        items.append(w.names[value])
        i += 1
        if isinstance(value.type, MemRefType):
            rank = len(value.type.shape)
            items[-1] += f"[{w.values(op.operands[i : i + rank])}]"
            memrefs.append(value)
            i += rank
    attrs = w.dictionary(op.attrs.items())
    return f"{', '.join(items)}{' ' * bool(attrs)}{attrs} : {w.types_of(memrefs)}"


def read_assignments(r: Reader) -> tuple[list[str], list[Value]]:
    """ "(" (name "=" use),* ")" """

    def assignment() -> tuple[str, Value]:
        name = r.new_name()
        r.expect("=")
        return name, r.use()

    pairs = r.enclosed("()", assignment)
    return [name for name, _ in pairs], [value for _, value in pairs]


def write_assignments(w: Writer, args: Sequence[Value], values: Sequence[Value]) -> str:
    pairs = zip(args, values, strict=True)
    return f"({', '.join([f'{w.names[arg]} = {w.names[value]}' for arg, value in pairs])})"


def read_carried(r: Reader, draft: Draft, keyword: str) -> list[tuple[str, Type]]:
    """A loop's (keyword assignments "->" results)?; gives the parameters for its body."""
    if not r.accept_word(keyword):
        return []
    names, values = read_assignments(r)
    r.expect("->")
    draft.operands["inits"], draft.results = values, read_results(r)
    r.bind(values, draft.results, draft.start)
    return list(zip(names, draft.results, strict=True))


def write_carried(w: Writer, op: Op, keyword: str) -> str:
    count = len(op.results)
    if not count:
        return ""
    assignments = write_assignments(w, op.regions[0].blocks[0].args[-count:], op.operands[-count:])
    return f" {keyword}{assignments} {write_arrow(w, op)}"


DIRECTIVES = {
    "operands": Directive(_read_operands, lambda w, op: w.values(op.operands)),
    "functional": Directive(_read_functional, lambda w, op: w.functional(op.operands, op.results)),
    "results": Directive(read_arrow, write_arrow),
    "mixed": Directive(read_mixed, write_mixed),
    "select_types": Directive(_read_select_types, _write_select_types),
    "more_attrs": Directive(_read_more_attrs, lambda w, op: ""),
    "dma": Directive(_read_dma, _write_dma),
}
