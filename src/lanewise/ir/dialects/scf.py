"""The scf dialect: loops and branches with regions."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir.constants import int_value
from lanewise.ir.core import Block, Op, Region, Value
from lanewise.ir.dialects.forms import (
    Form,
    Invalid,
    Scope,
    define,
    mixed,
    parts,
    require,
    require_types,
)
from lanewise.ir.dialects.llvm import VALUES
from lanewise.ir.dialects.types import INDEX
from lanewise.ir.ops import TERMINATOR, UNKNOWN, OpKind
from lanewise.ir.types import Type


def types_of(values: Sequence[Value]) -> list[Type]:
    return [value.type for value in values]


def check_body(
    region: Region,
    args: Sequence[Type],
    end: OpKind,
    yields: Sequence[Type] | None,
    many_blocks: bool = False,
) -> None:
    """The region takes `args`, and is left only through `end`, with values of those types."""
    require(region.blocks, "expects a region with a body")
    require(many_blocks or len(region.blocks) == 1, "expects a region with one block")
    require_types(region.blocks[0].args, args, "region argument")
    for block in region.blocks:
        require(block.ops, "has an empty block: expect at least a terminator")
        if not block.edges:
            _check_end(block, end, yields, many_blocks)


def _check_end(block: Block, end: OpKind, yields: Sequence[Type] | None, any_end: bool) -> None:
    last = block.terminator
    if last.kind is not end:
        leaves = any_end and last.kind.form in ("unreachable", "unknown")
        require(leaves, "expects regions to end with '{}', found '{}'", end, last.kind)
    elif yields is not None:
        passed = last.operands[1:] if end is CONDITION else last.operands
        try:
            require_types(passed, yields, "operand")
        except Invalid as error:
            error.at = last
            raise


def within(*names: str) -> Form:
    """The form of a terminator that passes values to one of these parents."""

    def rule(op: Op, scope: Scope) -> None:
        parent = scope.parent.kind
        require(parent.name in names, "expects parent op to be one of '{}'", ", ".join(names))

    return Form("values:any*", VALUES, rule=rule)


def _for(op: Op, scope: Scope) -> None:
    results = types_of(op.results)
    require_types(op.operands[3:], results, "initial value")
    check_body(op.regions[0], [op.operands[0].type, *results], YIELD, results)


def check_branches(op: Op, end: OpKind) -> None:
    then, otherwise = op.regions
    require(otherwise.blocks or not op.results, "must have an else block if defining values")
    for region in op.regions if otherwise.blocks else [then]:
        check_body(region, (), end, types_of(op.results))


def _if(op: Op, scope: Scope) -> None:
    check_branches(op, YIELD)


def _while(op: Op, scope: Scope) -> None:
    carried, results = types_of(op.operands), types_of(op.results)
    check_body(op.regions[0], carried, CONDITION, results)
    check_body(op.regions[1], results, YIELD, carried)


def _condition(op: Op, scope: Scope) -> None:
    require(scope.parent.kind is WHILE, "expects parent op 'scf.while'")


def _execute_region(op: Op, scope: Scope) -> None:
    check_body(op.regions[0], (), YIELD, types_of(op.results), many_blocks=True)


def _index_switch(op: Op, scope: Scope) -> None:
    cases = op.attrs["cases"]
    require(len(op.regions) == len(cases) + 1, "needs a default region and one for each case")
    require(len(set(cases)) == len(cases), "has duplicate case value")
    for region in op.regions:
        check_body(region, (), YIELD, types_of(op.results))


def _check_grid(lower: Sequence[Value], upper: Sequence[Value], steps: Sequence[Value]) -> None:
    require(len(lower) == len(upper) == len(steps), "needs as many bounds as steps")
    numbers = [int_value(step) for step in steps]
    require(all(n is None or n > 0 for n in numbers), "constant step operand must be positive")


def _parallel(op: Op, scope: Scope) -> None:
    named, results = parts(op), types_of(op.results)
    _check_grid(named["lower"], named["upper"], named["steps"])
    require(named["steps"], "needs at least one tuple element for lowerBound, upperBound and step")
    require_types(named["inits"], results, "initial value")
    check_body(op.regions[0], [INDEX] * len(named["steps"]), REDUCE, results)


def _reduce(op: Op, scope: Scope) -> None:
    require(scope.parent.kind is PARALLEL, "expects parent op 'scf.parallel'")
    require(len(op.regions) == len(op.operands), "needs one region for each operand")
    for region, value in zip(op.regions, op.operands, strict=True):
        check_body(region, [value.type] * 2, REDUCE_RETURN, [value.type])


def forall_bounds(op: Op) -> list[list[Value]]:
    """The lower bounds, upper bounds and steps."""
    pairs = ("lower", "staticLowerBound"), ("upper", "staticUpperBound"), ("steps", "staticStep")
    return [mixed(op, *pair) for pair in pairs]


def _forall(op: Op, scope: Scope) -> None:
    lower, upper, steps = forall_bounds(op)
    _check_grid(lower, upper, steps)
    results = types_of(op.results)
    require_types(parts(op)["inits"], results, "shared output")
    check_body(op.regions[0], [INDEX] * len(steps) + results, IN_PARALLEL, None)


def _in_parallel(op: Op, scope: Scope) -> None:
    require(scope.parent.kind is FORALL, "expects parent op 'scf.forall'")


# Its region takes the counter and then the carried values.
FOR = define(
    "scf.for",
    Form(
        "lower:integer upper:same(lower) step:same(lower) inits:any* -> res:any*"
        " @unsignedCmp:unit?",
        "@unsignedCmp=unsigned {for} {attrs}",
        rule=_for,
        regions=1,
    ),
    UNKNOWN,
)
# The second region may have no block.
IF = define(
    "scf.if",
    Form(
        "condition:i1 -> res:any*", "%condition {results} {branches} {attrs}", rule=_if, regions=2
    ),
    UNKNOWN,
)
WHILE = define(
    "scf.while",
    Form("inits:any* -> res:any*", "{while} {attributes}", rule=_while, regions=2),
    UNKNOWN,
)
EXECUTE_REGION = define(
    "scf.execute_region",
    Form(
        "-> res:any* @no_inline:unit?",
        "{results} @no_inline=no_inline {region} {attrs}",
        rule=_execute_region,
        regions=1,
    ),
    UNKNOWN,
)
# The default region comes first.
INDEX_SWITCH = define(
    "scf.index_switch",
    Form(
        "arg:index -> res:any* @cases:i64s",
        "%arg {attrs}(? -> !res?) {index_cases}",
        rule=_index_switch,
        regions=None,
    ),
    UNKNOWN,
)
_GRID = "lower:index* upper:index* steps:index* inits:any* -> res:any*"
PARALLEL = define(
    "scf.parallel", Form(_GRID, "{parallel} {attrs}", rule=_parallel, regions=1), UNKNOWN
)
FORALL = define(
    "scf.forall",
    Form(
        f"{_GRID} @staticLowerBound:extents @staticUpperBound:extents @staticStep:extents",
        "{forall} {attrs}",
        rule=_forall,
        regions=1,
    ),
    UNKNOWN,
)

YIELD = define(
    "scf.yield",
    within("scf.for", "scf.if", "scf.while", "scf.execute_region", "scf.index_switch"),
    TERMINATOR,
)
CONDITION = define(
    "scf.condition",
    Form("condition:i1 values:any*", "(%condition) " + VALUES, rule=_condition),
    TERMINATOR,
)
REDUCE = define(
    "scf.reduce",
    Form(
        "values:any*",
        "(?(%values : !values)?) {reductions} {attrs}",
        "(%values) : !values {reductions}",
        rule=_reduce,
        regions=None,
    ),
    TERMINATOR,
)
REDUCE_RETURN = define("scf.reduce.return", within("scf.reduce"), TERMINATOR)
IN_PARALLEL = define(
    "scf.forall.in_parallel",
    Form("", "{region} {attrs}", rule=_in_parallel, regions=1),
    TERMINATOR,
    "module",
)
