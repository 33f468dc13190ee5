"""Regions, loops and switches."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir.core import Block, Edge, Op, Region
from lanewise.ir.dialects import affine, memref, scf, vector
from lanewise.ir.dialects.forms import parts
from lanewise.ir.dialects.types import INDEX
from lanewise.ir.ops import ISOLATED, OpKind
from lanewise.ir.types import VOID, IntType
from lanewise.mlir.directives import lists
from lanewise.mlir.reader import Draft, Parameter, Reader
from lanewise.mlir.syntax import Directive
from lanewise.mlir.type_parser import read_function_type, read_type
from lanewise.mlir.writer import Writer

# The terminators that may be left out of an operation's regions.
_IMPLICIT: dict[OpKind, OpKind] = {
    scf.FOR: scf.YIELD,
    scf.IF: scf.YIELD,
    scf.INDEX_SWITCH: scf.YIELD,
    scf.PARALLEL: scf.REDUCE,
    scf.FORALL: scf.IN_PARALLEL,
    affine.FOR: affine.YIELD,
    affine.PARALLEL: affine.YIELD,
    affine.IF: affine.YIELD,
    memref.ALLOCA_SCOPE: memref.SCOPE_RETURN,
    vector.MASK: vector.YIELD,
}


def read_body(r: Reader, draft: Draft, params: Sequence[Parameter] = ()) -> None:
    isolated = bool(draft.kind.traits & ISOLATED)
    draft.regions.append(r.region(params, _IMPLICIT.get(draft.kind), isolated))


def write_body(w: Writer, op: Op, index: int = 0) -> str:
    return w.region(op.regions[index], show_args=False, end=_IMPLICIT.get(op.kind))


def _write_region(w: Writer, op: Op) -> str:
    return w.region(op.regions[0], end=_IMPLICIT.get(op.kind))


def _read_branches(r: Reader, draft: Draft) -> None:
    read_body(r, draft)
    if r.accept_word("else"):
        read_body(r, draft)
    else:
        draft.regions.append(Region())


def _write_branches(w: Writer, op: Op) -> str:
    then = write_body(w, op)
    return f"{then} else {write_body(w, op, 1)}" if op.regions[1].blocks else then


def _read_for(r: Reader, draft: Draft) -> None:
    """name "=" use "to" use "step" use carried (":" type)? region"""
    counter = r.new_name()
    for mark, name in (("=", "lower"), ("to", "upper"), ("step", "step")):
        r.expect(mark)
        draft.operands[name] = [r.use()]
    carried = lists.read_carried(r, draft, "iter_args")
    type = read_type(r) if r.accept(":") else INDEX
    draft.types["lower"] = [type]
    read_body(r, draft, [(counter, type), *carried])


def _write_for(w: Writer, op: Op) -> str:
    counter = op.regions[0].blocks[0].args[0]
    head = "{} = {} to {} step {}".format(*[w.names[v] for v in (counter, *op.operands[:3])])
    type = "" if counter.type is INDEX else f" : {w.type(counter.type)}"
    return f"{head}{lists.write_carried(w, op, 'iter_args')}{type} {write_body(w, op)}"


def _read_while(r: Reader, draft: Draft) -> None:
    """assignments? ":" function-type region "do" region"""
    names, values = lists.read_assignments(r) if r.at("(") else ([], [])
    r.expect(":")
    type = read_function_type(r)
    r.bind(values, type.params, draft.start)
    draft.operands["inits"], draft.results = values, type.results
    read_body(r, draft, list(zip(names, type.params, strict=True)))
    r.expect_word("do")
    read_body(r, draft)


def _write_while(w: Writer, op: Op) -> str:
    args = op.regions[0].blocks[0].args
    head = f"{lists.write_assignments(w, args, op.operands)} " if args else ""
    type = w.functional(op.operands, op.results)
    return f"{head}: {type} {write_body(w, op)} do {w.region(op.regions[1])}"


def _read_index_cases(r: Reader, draft: Draft) -> None:
    cases = []
    while r.accept_word("case"):
        cases.append(r.integer())
        read_body(r, draft)
    r.expect_word("default")
    read_body(r, draft)
    draft.regions.insert(0, draft.regions.pop())
    draft.attrs["cases"] = tuple(cases)


def _write_index_cases(w: Writer, op: Op) -> str:
    lines = [f"case {n} {w.region(op.regions[i + 1])}" for i, n in enumerate(op.attrs["cases"])]
    return f"\n{w.indent}".join([*lines, f"default {w.region(op.regions[0])}"])


_GRID = ("=", "lower"), ("to", "upper"), ("step", "steps")
_STATIC = {"lower": "staticLowerBound", "upper": "staticUpperBound", "steps": "staticStep"}


def _read_parallel(r: Reader, draft: Draft) -> None:
    """names "=" uses "to" uses "step" uses ("init" uses)? results region"""
    counters = r.enclosed("()", r.new_name)
    for mark, name in _GRID:
        r.expect(mark)
        draft.operands[name] = r.enclosed_uses("()")
    if r.accept_word("init"):
        draft.operands["inits"] = r.enclosed_uses("()")
    lists.read_arrow(r, draft)
    read_body(r, draft, [(name, INDEX) for name in counters])


def _write_parallel(w: Writer, op: Op) -> str:
    named = parts(op)
    words = [f"({w.values(op.regions[0].blocks[0].args)})"]
    words += [f"{mark} ({w.values(named[name])})" for mark, name in _GRID]
    if op.results:
        words += [f"init ({w.values(named['inits'])})", lists.write_arrow(w, op)]
    return " ".join([*words, write_body(w, op)])


def _read_reductions(r: Reader, draft: Draft) -> None:
    if draft.operands:
        r.separated(lambda: read_body(r, draft))


def _read_forall(r: Reader, draft: Draft) -> None:
    """names ("in" indices | "=" indices "to" indices "step" indices) carried region"""
    counters = r.enclosed("()", r.new_name)
    if r.accept_word("in"):
        lists.read_mixed(r, draft, "upper", _STATIC["upper"], "()")
        draft.attrs |= {
            _STATIC["lower"]: (0,) * len(counters),
            _STATIC["steps"]: (1,) * len(counters),
        }
    else:
        for mark, name in _GRID:
            r.expect(mark)
            lists.read_mixed(r, draft, name, _STATIC[name], "()")
    shared = lists.read_carried(r, draft, "shared_outs")
    read_body(r, draft, [*[(name, INDEX) for name in counters], *shared])
    last = draft.regions[0].blocks[-1].terminator
    if last.kind is scf.IN_PARALLEL and not (last.regions and last.regions[0].blocks):
        last.regions = [Region([Block()])]


def _write_forall(w: Writer, op: Op) -> str:
    counters = op.regions[0].blocks[0].args[: len(op.attrs["staticStep"])]
    normal = set(op.attrs["staticLowerBound"]) <= {0} and set(op.attrs["staticStep"]) <= {1}
    words = [f"({w.values(counters)})"]
    for mark, name in [("in", "upper")] if normal else _GRID:
        words += [mark, lists.write_mixed(w, op, name, _STATIC[name], "()")]
    return f"{' '.join(words)}{lists.write_carried(w, op, 'shared_outs')} {write_body(w, op)}"


def _read_cases(r: Reader, draft: Draft) -> None:
    """The default edge stands before the brackets in the llvm dialect, and within them in cf."""
    numbers = []
    type = draft.types["value"][0]

    def case() -> Edge:
        if not r.accept_word("default"):
            numbers.append(r.integer() & (type.mask if isinstance(type, IntType) else 0))
        r.expect(":")
        return r.edge()

    draft.edges += [r.edge()] if r.at("^") else []
    draft.edges += r.enclosed("[]", case)
    draft.attrs["case_values"] = tuple(numbers)


def _write_cases(w: Writer, op: Op) -> str:
    type = op.operands[0].type
    assert isinstance(type, IntType) and op.type is VOID
    default, *edges = [w.edge(edge) for edge in op.edges]
    numbers = [n - (n >> type.bits - 1 << type.bits) for n in op.attrs.get("case_values", ())]
    cases = [f"{number}: {edge}" for number, edge in zip(numbers, edges, strict=True)]
    in_llvm = op.kind.name.startswith("llvm.")
    if not in_llvm:
        cases.insert(0, f"default: {default}")
    lines = ",".join(f"\n{w.indent}  {case}" for case in cases)
    return f"{default + ' ' if in_llvm else ''}[{lines}\n{w.indent}]"


DIRECTIVES = {
    "region": Directive(read_body, _write_region),
    "branches": Directive(_read_branches, _write_branches),
    "for": Directive(_read_for, _write_for),
    "while": Directive(_read_while, _write_while),
    "index_cases": Directive(_read_index_cases, _write_index_cases, "cases"),
    "parallel": Directive(_read_parallel, _write_parallel),
    "reductions": Directive(_read_reductions, lambda w, op: ", ".join(map(w.region, op.regions))),
    "forall": Directive(_read_forall, _write_forall, " ".join(_STATIC.values())),
    "cases": Directive(_read_cases, _write_cases, "case_values"),
}
