"""The builtin, func, cf and ub dialects."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.core import Op
from lanewise.ir.dialects import llvm, llvm_rules
from lanewise.ir.dialects.forms import Form, Scope, define, require
from lanewise.ir.module import Function
from lanewise.ir.ops import TERMINATOR, UNKNOWN, WRITES


def _function(op: Op, scope: Scope) -> None:
    llvm_rules.function(op, scope)
    assert isinstance(op, Function)
    require(
        not op.is_declaration or not op.is_exported,
        "symbol declaration cannot have public visibility",
    )


def _cast(op: Op, scope: Scope) -> None:
    require(op.results, "expected at least one result for cast operation")


def _constant(op: Op, scope: Scope) -> None:
    name = op.attrs["value"]
    callee = scope.module.symbols.get(name)
    fits = isinstance(callee, Function) and callee.signature is op.type
    require(fits, "reference to undefined function '{}' of type {}", name, op.type)


def _call_indirect(op: Op, scope: Scope) -> None:
    callee, *args = op.operands
    given = tuple(arg.type for arg in args), tuple(result.type for result in op.results)
    wanted = getattr(callee.type, "params", None), getattr(callee.type, "results", None)
    require(given == wanted, "operands and results do not fit {}", callee.type)


# Stands between a lowered operation and one that is not lowered yet.
CAST = define(
    "builtin.unrealized_conversion_cast",
    Form("inputs:any* -> outputs:any*", "(?%inputs : !inputs?) to !outputs {attrs}", rule=_cast),
)
define("ub.unreachable", Form("", "{attrs}"), TERMINATOR, "unreachable")
POISON = define("ub.poison", Form("-> res:any @value:any?", "{attrs}(? <@value>?) : !res"))

FUNC = define(
    "func.func",
    Form(
        llvm.FUNCTION,
        "@sym_visibility {name}{signature} {attributes} {body}",
        rule=_function,
        regions=1,
    ),
    UNKNOWN | ops.ISOLATED,
    "function",
)
CALL = define(
    "func.call",
    Form(
        "args:any* -> res:any* @callee:symbol",
        "@callee(%args) {attrs} : {functional}",
        rule=llvm_rules.call,
    ),
    UNKNOWN,
    "call",
)
define(
    "func.call_indirect",
    Form(
        "callee:any args:any* -> res:any*", "%callee(%args) {attrs} : !callee", rule=_call_indirect
    ),
    UNKNOWN,
)
CONSTANT = define(
    "func.constant", Form("-> res:any @value:symbol", "{attrs} @value : !res", rule=_constant)
)
RETURN = define("func.return", llvm.RETURN, TERMINATOR, "return")

BR = define("cf.br", llvm.BRANCH, TERMINATOR, "br")
COND_BR = define(
    "cf.cond_br",
    llvm.CONDITIONAL_BRANCH,
    TERMINATOR,
    "cond_br",
)
SWITCH = define(
    "cf.switch",
    Form("value:int", "%value : !value, {cases} {attrs}", rule=llvm_rules.switch, edges=None),
    TERMINATOR,
    "switch",
)
define("cf.assert", Form("arg:i1 @msg:string", "%arg, @msg {attrs}"), WRITES)
