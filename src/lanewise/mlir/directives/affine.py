"""Affine maps applied to values."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir.core import Op, Value
from lanewise.ir.dialects.affine_maps import AffineMap, Dim, IntegerSet, expr_text
from lanewise.ir.dialects.forms import parts
from lanewise.ir.dialects.types import INDEX
from lanewise.mlir.affine_parser import read_expr
from lanewise.mlir.attribute_parser import read_attribute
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


def _read_subscripts(r: Reader, draft: Draft) -> None:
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

    results = r.enclosed("[]", lambda: read_expr(r, leaf))
    draft.attrs["map"] = AffineMap(len(dims), len(symbols), tuple(results))
    draft.operands["indices"] = [*dims, *symbols]


def _write_subscripts(w: Writer, op: Op) -> str:
    map, names = op.attrs["map"], [w.names[value] for value in parts(op)["indices"]]
    symbols = [f"symbol({name})" for name in names[map.dims :]]
    return f"[{', '.join(expr_text(expr, names, symbols) for expr in map.results)}]"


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
    map = op.attrs[f"{side}BoundMap"]
    if map == _SYMBOL:
        return w.values(values)
    if len(map.results) > 1:
        return f"{word} {map}{_write_inputs(w, op, f'{side}BoundMap', side)}"
    if not values and isinstance(map.results[0], int):
        return str(map.results[0])
    return f"{map}{_write_inputs(w, op, f'{side}BoundMap', side)}"


def _write_for(w: Writer, op: Op) -> str:
    named = parts(op)
    words = [w.names[op.regions[0].blocks[0].args[0]]]
    words += [
        f"{mark} {_write_bound(w, op, word, side, named[side])}" for mark, word, side in _BOUNDS
    ]
    words += [f"step {op.attrs['step']}"] if op.attrs["step"] != 1 else []
    return f"{' '.join(words)}{lists.write_carried(w, op, 'iter_args')} {control.write_body(w, op)}"


DIRECTIVES = {
    "inputs": Directive(_read_inputs, _write_inputs),
    "subscripts": Directive(_read_subscripts, _write_subscripts, "map"),
    "affine_for": Directive(_read_for, _write_for, "lowerBoundMap upperBoundMap step"),
}
