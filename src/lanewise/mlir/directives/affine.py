"""Affine maps applied to values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice

from lanewise.ir.core import Op, Value
from lanewise.ir.dialects.affine import parallel_bounds
from lanewise.ir.dialects.affine_maps import AffineMap, Dim, Expr, IntegerSet, expr_text
from lanewise.ir.dialects.forms import parts
from lanewise.ir.dialects.types import INDEX
from lanewise.mlir.affine_parser import read_expr
from lanewise.mlir.attribute_parser import read_attribute
from lanewise.mlir.codec_table import CODECS
from lanewise.mlir.codecs import Mismatch
from lanewise.mlir.directives import control, lists
from lanewise.mlir.reader import Draft, Reader
from lanewise.mlir.syntax import Directive
from lanewise.mlir.writer import Writer

_SYMBOL = AffineMap(0, 1, (Dim(0, True),))
_BOUNDS = ("=", "max", "lower"), ("to", "min", "upper")


def _map_of(attribute: AffineMap | IntegerSet) -> AffineMap:
    return attribute.map if isinstance(attribute, IntegerSet) else attribute


def _read_inputs(r: Reader, draft: Draft, attribute: str, group: str) -> None:
    """ "(" dimensions ")" ("[" symbols "]")?"""
    dims = r.enclosed_uses("()")
    if len(dims) != _map_of(draft.attrs[attribute]).dims:
        raise r.error("dimension or symbol index mismatch")
    draft.operands[group] = dims + (r.enclosed_uses("[]") if r.at("[") else [])


def _write_inputs(w: Writer, op: Op, attribute: str, group: str) -> str:
    values, dims = parts(op)[group], _map_of(op.attrs[attribute]).dims
    symbols = f"[{w.values(values[dims:])}]" if values[dims:] else ""
    return f"({w.values(values[:dims])}){symbols}"


def _read_applied(
    r: Reader, read_results: Callable[[Callable[[], Expr]], list[Expr]]
) -> tuple[AffineMap, list[Value]]:
    """Expressions of values. Those within `symbol(...)` become the map's symbols."""
    dims: dict[Value, int] = {}
    symbols: dict[Value, int] = {}

    def leaf() -> Dim:
        if not r.accept_word("symbol"):
            return Dim(dims.setdefault(r.use(), len(dims)))
        r.expect("(")
        value = r.use()
        r.expect(")")
        return Dim(symbols.setdefault(value, len(symbols)), True)

    results = read_results(lambda: read_expr(r, leaf))
    return AffineMap(len(dims), len(symbols), tuple(results)), [*dims, *symbols]


def _write_applied(w: Writer, map: AffineMap, inputs: Sequence[Value]) -> list[str]:
    names = [w.names[value] for value in inputs]
    symbols = [f"symbol({name})" for name in names[map.dims :]]
    return [expr_text(expr, names, symbols) for expr in map.results]


def _read_subscripts(r: Reader, draft: Draft) -> None:
    map, inputs = _read_applied(r, lambda expr: r.enclosed("[]", expr))
    draft.attrs["map"], draft.operands["indices"] = map, inputs


def _write_subscripts(w: Writer, op: Op) -> str:
    return f"[{', '.join(_write_applied(w, op.attrs['map'], parts(op)['indices']))}]"


def _read_for(r: Reader, draft: Draft) -> None:
    """name "=" "max"? bound "to" "min"? bound ("step" integer)? carried region"""
    counter = r.new_name()
    for mark, word, side in _BOUNDS:
        r.expect(mark)
        r.accept_word(word)
        name = f"{side}BoundMap"
        if r.at("%"):
            draft.attrs[name], draft.operands[side] = _SYMBOL, [r.use()]
        elif isinstance(bound := read_attribute(r), AffineMap):
            draft.attrs[name] = bound
            _read_inputs(r, draft, name, side)
        elif isinstance(bound, int):
            draft.attrs[name] = AffineMap(0, 0, (int(bound),))
        else:
            raise r.error("expected valid affine map representation for loop bounds")
    draft.attrs["step"] = r.integer() if r.accept_word("step") else 1
    control.read_body(r, draft, [(counter, INDEX), *lists.read_carried(r, draft, "iter_args")])


def _write_bound(w: Writer, op: Op, word: str, side: str, values: Sequence[Value]) -> str:
    name = f"{side}BoundMap"
    map = op.attrs[name]
    if map == _SYMBOL:
        return w.values(values)
    applied = f"{map}{_write_inputs(w, op, name, side)}"
    if len(map.results) > 1:
        return f"{word} {applied}"
    if not values and isinstance(map.results[0], int):
        return str(map.results[0])
    return applied


def _write_for(w: Writer, op: Op) -> str:
    named = parts(op)
    words = [w.names[op.regions[0].blocks[0].args[0]]]
    words += [
        f"{mark} {_write_bound(w, op, word, side, named[side])}" for mark, word, side in _BOUNDS
    ]
    words += [f"step {op.attrs['step']}"] if op.attrs["step"] != 1 else []
    return f"{' '.join(words)}{lists.write_carried(w, op, 'iter_args')} {control.write_body(w, op)}"


def _read_bounds(r: Reader, draft: Draft, word: str, side: str) -> list[Value]:
    """ "(" (expression | word "(" expression,* ")"),* ")" """

    def read_groups(expr: Callable[[], Expr]) -> list[Expr]:
        groups = r.enclosed(
            "()", lambda: r.enclosed("()", expr) if r.accept_word(word) else [expr()]
        )
        draft.attrs[f"{side}BoundsGroups"] = tuple(map(len, groups))
        return [item for group in groups for item in group]

    draft.attrs[f"{side}BoundsMap"], inputs = _read_applied(r, read_groups)
    return inputs


def _read_parallel(r: Reader, draft: Draft) -> None:
    """names "=" bounds "to" bounds ("step" integers)? ("reduce" strings)? results region"""

    def reduction() -> str:
        try:
            return str(CODECS["arith.atomic"].decode(r.string()))
        except Mismatch:
            raise r.error("invalid reduction value") from None

    counters, inputs = r.enclosed("()", r.new_name), []
    for mark, word, side in _BOUNDS:
        r.expect(mark)
        inputs += _read_bounds(r, draft, word, side)
    draft.operands["inputs"] = inputs
    steps = r.enclosed("()", r.integer) if r.accept_word("step") else [1] * len(counters)
    reductions = r.enclosed("()", reduction) if r.accept_word("reduce") else []
    draft.attrs |= {"steps": tuple(steps), "reductions": tuple(reductions)}
    lists.read_arrow(r, draft)
    control.read_body(r, draft, [(name, INDEX) for name in counters])


def _write_parallel(w: Writer, op: Op) -> str:
    words = [f"({w.values(op.regions[0].blocks[0].args)})"]
    for (mark, word, _), (map, groups, inputs) in zip(_BOUNDS, parallel_bounds(op), strict=True):
        texts = iter(_write_applied(w, map, inputs))
        bounds = [
            f"{word}({', '.join(islice(texts, n))})" if n > 1 else next(texts) for n in groups
        ]
        words.append(f"{mark} ({', '.join(bounds)})")
    if set(op.attrs["steps"]) - {1}:
        words.append(f"step ({', '.join(str(step) for step in op.attrs['steps'])})")
    if op.results:
        names = ", ".join(f'"{name}"' for name in op.attrs["reductions"])
        words += [f"reduce ({names})", lists.write_arrow(w, op)]
    return " ".join([*words, control.write_body(w, op)])


DIRECTIVES = {
    "basis": Directive(
        lambda r, draft: lists.read_mixed(r, draft, "basis", "static_basis", "()"),
        lambda w, op: lists.write_mixed(w, op, "basis", "static_basis", "()"),
        "static_basis",
    ),
    "affine_parallel": Directive(
        _read_parallel,
        _write_parallel,
        "lowerBoundsMap lowerBoundsGroups upperBoundsMap upperBoundsGroups steps reductions",
    ),
    "inputs": Directive(_read_inputs, _write_inputs),
    "subscripts": Directive(_read_subscripts, _write_subscripts, "map"),
    "affine_for": Directive(_read_for, _write_for, "lowerBoundMap upperBoundMap step"),
}
