"""Statements, which go straight to blocks and branches.

After a jump the builder moves to a block that nothing reaches, so every statement has somewhere
to emit. The end of the function drops those blocks.
"""

from __future__ import annotations

from collections.abc import Callable

from lanewise.ir.constants import TRUE, Const, const, undef
from lanewise.ir.core import Block, Op, Value
from lanewise.opencl.parsing.attributes import attributes, pragma, reject_assembly
from lanewise.opencl.parsing.declarations import declaration
from lanewise.opencl.parsing.expressions import expression
from lanewise.opencl.parsing.folding import integer_constant
from lanewise.opencl.parsing.parser import Label, Parser, Switch, Targets
from lanewise.opencl.parsing.records import static_assertion
from lanewise.opencl.semantics.conversions import RETURNING, cast, condition, convert
from lanewise.opencl.semantics.emitter import Rejected
from lanewise.opencl.semantics.operands import NOTHING, Operand, Truth, discard, settled
from lanewise.opencl.semantics.typerules import is_integer, promoted
from lanewise.opencl.tokens import PRAGMA
from lanewise.opencl.vocabulary import ASSEMBLY, ATTRIBUTE
from lanewise.targets.ctype import VOID

_ELEMENTS_PER_CASE = 64  # what each value in a range of cases costs, against elements of arrays


def block_items(p: Parser) -> Operand:
    """block: "{" (declaration | statement)* "}"

    Opens no scope. Gives the value of the last item, and carries on after a rejected one.
    """
    texts, out, opening = p.texts, p.out, p.token
    p.at += 1
    contracts, level, depth, last = out.contracts, p.scopes.level, p.depth, len(texts) - 1
    result: Operand = NOTHING
    while texts[p.at] != "}" and p.at < last:
        start = p.at
        try:
            result = _item(p)
        except Rejected:
            p.scopes.unwind(level)
            p.depth = depth
            p.skip_statement(start)
    out.contracts = contracts
    if not p.accept("}"):
        out.report.fatal(opening, "this '{' is still open at the end of the input")
    return result


def _item(p: Parser) -> Operand:
    if _starts_declaration(p):
        p.out.loc = p.tokens[p.at]
        declaration(p)
        return NOTHING
    return statement(p)


def _starts_declaration(p: Parser) -> bool:
    texts, at = p.texts, p.at
    text = texts[at]
    if text in _STATEMENTS or isinstance(p.names.get(text), Operand):
        return False
    if text in ATTRIBUTE:
        while texts[p.at] in ATTRIBUTE and texts[p.at + 1] == "(":
            p.at += 2
            p.skip_to_closer()
            p.accept(")")
        after, p.at = p.at, at
        return p.starts_type(after)
    if p.starts_type(at):
        if text == "__extension__":
            return p.starts_type(at + 1)
        return texts[at + 1] != ":"
    # Two names in a row can only be a declaration, whose type is unknown.
    return p.at_name() and texts[at + 1].isidentifier() and text not in ASSEMBLY


def statement(p: Parser) -> Operand:
    """statement: (label | pragma | attributes)* (keyword-statement | block | expression? ";")"""
    texts, out = p.texts, p.out
    while True:
        text = texts[p.at]
        out.loc = token = p.tokens[p.at]
        if rule := _STATEMENTS.get(text):
            p.descend()
            rule(p)
            p.depth -= 1
            return NOTHING
        if text in _PREFIXES:
            _PREFIXES[text](p)
        elif token.kind == PRAGMA:
            pragma(p)
        elif p.peek(1) == ":" and p.at_name():
            _label(p)
        else:
            break
        if texts[p.at] == "}":
            return NOTHING
        if _starts_declaration(p):
            return _item(p)
    start, result = p.at, expression(p)
    if p.frame.within and texts[p.at : p.at + 2] == [";", "}"]:
        result = settled(out, result)
    elif isinstance(result, Truth) and texts[start + 1] == "==" and p.at == start + 3:
        out.warn("comparison result unused; did you mean '='?", "unused-comparison")
    discard(out, result)
    p.semicolon("expression")
    return result


def statement_expression(p: Parser) -> Operand:
    """The block in "(" block ")", whose value is that of its last statement."""
    frame = p.frame
    if not frame.name:
        p.out.fail("a statement expression is not allowed at file scope", p.token)
    outer = frame.within, frame.switch
    frame.within, frame.switch = (*frame.within, p.at), None
    p.scopes.push()
    result = block_items(p)
    p.scopes.pop()
    frame.within, frame.switch = outer
    return result


def _block(p: Parser) -> None:
    p.scopes.push()
    block_items(p)
    p.scopes.pop()


def _test(p: Parser) -> Value:
    """ "(" expression ")". After an error in it, the statement that it guards is still checked."""
    p.expect("(")
    start, depth, level = p.at, p.depth, p.scopes.level
    if p.peek(1) == "=":
        message = "using the result of an assignment as a condition without parentheses"
        p.out.warn(message, "parentheses", p.tokens[start + 1])
    try:
        bit = condition(p.out, expression(p))
    except Rejected:
        p.scopes.unwind(level)
        p.at, p.depth, bit = start, depth, TRUE
        p.skip_to_closer()
    p.expect(")")
    return bit


def _if(p: Parser) -> None:
    """ "if" "(" expression ")" statement ("else" statement)?

    A chain of `else if` is a loop here, and has one block where its branches join.
    """
    out, join = p.out, Block()
    while True:
        token, bit, then, otherwise = p.take(), _test(p), Block(), Block()
        out.loc = token
        branch = out.branch(bit, then, otherwise)
        out.enter(then)
        if p.texts[p.at] == ";":
            _check_empty_body(p)
        statement(p)
        out.br(join)
        if not p.accept("else"):
            for edge in branch.edges:
                edge.block = join if edge.block is otherwise else edge.block
            break
        out.enter(otherwise)
        if p.texts[p.at] != "if":
            statement(p)
            out.br(join)
            break
    out.enter(join)


def _check_empty_body(p: Parser) -> None:
    closer, semicolon = p.tokens[p.at - 1], p.token
    is_adjacent = closer.source is semicolon.source and closer.offset + 1 == semicolon.offset
    if is_adjacent and p.peek(1) != "else":
        p.out.warn("if statement has empty body", "empty-body", semicolon)


def _loop_body(p: Parser, targets: Targets) -> None:
    """Ends where `continue` leads."""
    frame = p.frame
    outer = frame.loop, frame.breakable
    frame.loop = frame.breakable = targets
    try:
        statement(p)
    finally:
        frame.loop, frame.breakable = outer
    if targets.latch:
        p.out.fall_into(targets.latch)


def _take_unroll_hint(p: Parser) -> int | None:
    hint, p.frame.unroll = p.frame.unroll, None
    return hint


def _close_loop(p: Parser, branch: Op, hint: int | None, targets: Targets) -> None:
    if hint is not None:
        branch.attrs = {"unroll": hint}
    p.out.enter(targets.after)


def _while(p: Parser) -> None:
    """ "while" "(" expression ")" statement"""
    out, token, hint = p.out, p.take(), _take_unroll_hint(p)
    header, body, targets = Block(), Block(), Targets()
    out.fall_into(header)
    out.branch(_test(p), body, targets.after)
    out.enter(body)
    _loop_body(p, targets)
    out.loc = token
    _close_loop(p, out.br(header), hint, targets)


def _do(p: Parser) -> None:
    """ "do" statement "while" "(" expression ")" ";" """
    out, hint, body, targets = p.out, _take_unroll_hint(p), Block(), Targets()
    p.at += 1
    out.fall_into(body)
    _loop_body(p, targets)
    out.loc = p.token
    p.expect("while")
    _close_loop(p, out.branch(_test(p), body, targets.after), hint, targets)
    p.semicolon("do/while statement")


def _for(p: Parser) -> None:
    """ "for" "(" (declaration | expression? ";") expression? ";" expression? ")" statement

    The step is passed over at first, and parsed where its code belongs: after the body.
    """
    out, token, hint = p.out, p.take(), _take_unroll_hint(p)
    header, body, targets = Block(), Block(), Targets()
    p.expect("(")
    p.scopes.push()
    if _starts_declaration(p):
        declaration(p)
    elif not p.accept(";"):
        discard(out, expression(p))
        p.expect(";")
    out.fall_into(header)
    if not p.accept(";"):
        out.branch(condition(out, expression(p)), body, targets.after)
        p.expect(";")
        out.enter(body)
    step = p.at
    p.skip_to_closer()
    p.expect(")")
    _loop_body(p, targets)
    end, p.at = p.at, step
    try:
        if p.texts[step] != ")":
            discard(out, expression(p))
        p.expect(")")
    except Rejected:
        pass  # it is reported, and the rest of the loop is already parsed
    p.at, out.loc = end, token
    p.scopes.pop()
    _close_loop(p, out.br(header), hint, targets)


def _switch(p: Parser) -> None:
    """ "switch" "(" expression ")" statement"""
    out, frame, token = p.out, p.frame, p.take()
    p.expect("(")
    selector = expression(p).read(out)
    p.expect(")")
    out.loc = token
    if not is_integer(selector.type):
        out.fail(f"a switch needs an expression of integer type, not '{selector.type}'")
    switch, targets = Switch(promoted(selector.type)), Targets()
    value, origin = cast(out, selector, switch.type).value, out.block
    out.br(targets.after)  # stands in until the cases are known
    out.enter(Block())
    outer = frame.switch, frame.breakable
    frame.switch, frame.breakable = switch, targets
    try:
        statement(p)
    finally:
        frame.switch, frame.breakable = outer
    out.br(targets.after)
    out.block, out.loc, default = origin, token, switch.default or targets.after
    origin.ops.pop()
    if isinstance(value, Const):
        out.br(switch.cases.get(value.value, default))
    else:
        out.switch(value, default, list(switch.cases.items()))
    out.enter(targets.after)


def _case_block(p: Parser) -> tuple[Switch, Block]:
    """The block for the `case` or `default` here, which labels in a row share."""
    out, switch, keyword = p.out, p.frame.switch, p.take().text
    if switch is None:
        out.fail(f"'{keyword}' is not in a switch statement")
    if switch.latest != (out.block, p.at - 1):
        out.fall_into(Block())
    return switch, out.block


def _case(p: Parser) -> None:
    """ "case" constant-expression ("..." constant-expression)? ":" """
    switch, block = _case_block(p)
    token, first = p.token, integer_constant(p)
    last = integer_constant(p) if p.accept("...") else first
    p.expect(":")
    p.out.loc = token
    p.out.count_filled(max(last - first, 0) * _ELEMENTS_PER_CASE)
    for value in range(first, last + 1):
        key = const(switch.type.ir, value).value
        if key in switch.cases:
            p.out.error(f"duplicate case value '{value}'", token)
        switch.cases[key] = block
    switch.latest = block, p.at


def _default(p: Parser) -> None:
    """ "default" ":" """
    switch, block = _case_block(p)
    if switch.default:
        p.out.error("multiple default labels in one switch")
    p.expect(":")
    switch.default, switch.latest = block, (block, p.at)


def _label(p: Parser) -> None:
    """name ":" """
    name = p.take()
    p.at += 1
    label = p.frame.labels.setdefault(name.text, Label())
    if label.defined_at:
        p.redefinition(f"redefinition of label '{name.text}'", name, label.defined_at)
        return
    label.defined_at, label.within = name, p.frame.within
    p.out.fall_into(label.block)


def _jump(p: Parser, target: Block, keyword: str) -> None:
    p.out.br(target)
    p.out.enter(Block())
    p.semicolon(f"{keyword} statement")


def _goto(p: Parser) -> None:
    """ "goto" name ";" """
    p.at += 1
    name = p.name()
    label = p.frame.labels.setdefault(name.text, Label())
    label.jumps.append((name, p.frame.within))
    _jump(p, label.block, "goto")


def _break(p: Parser) -> None:
    if p.frame.breakable is None:
        p.out.fail("'break' is not in a loop or switch statement")
    p.at += 1
    _jump(p, p.frame.breakable.after, "break")


def _continue(p: Parser) -> None:
    targets = p.frame.loop
    if targets is None:
        p.out.fail("'continue' is not in a loop")
    p.at += 1
    targets.latch = targets.latch or Block()
    _jump(p, targets.latch, "continue")


def _return(p: Parser) -> None:
    """ "return" expression? ";" """
    out, frame, token = p.out, p.frame, p.take()
    given = None if p.texts[p.at] == ";" else settled(out, expression(p))
    out.loc = token
    if given is None or frame.result is VOID:
        if frame.result is not VOID:
            out.refuse(f"non-void function '{frame.name}' should return a value", "return-mismatch")
        elif given and given.type is not VOID:
            out.refuse(f"void function '{frame.name}' should not return a value", "return-mismatch")
        return_nothing(p)
    elif frame.destination and given.type is frame.result:
        frame.destination.copy(out, given)
        out.ret()
    else:
        out.ret(convert(out, given, frame.result, RETURNING))
    out.enter(Block())
    p.semicolon("return statement")


def return_nothing(p: Parser) -> None:
    frame = p.frame
    if frame.result is VOID or frame.destination:
        p.out.ret()
    else:
        p.out.ret(undef(frame.result.ir))


def _attributed(p: Parser) -> None:
    hint = attributes(p, {}).get("opencl_unroll_hint")
    if hint is not None:
        p.frame.unroll = hint[0] if hint else 0


def _empty(p: Parser) -> None:
    p.at += 1


_Rules = dict[str, Callable[[Parser], None]]
_PREFIXES: _Rules = {"case": _case, "default": _default, **dict.fromkeys(ATTRIBUTE, _attributed)}
_STATEMENTS: _Rules = {
    ";": _empty,
    "{": _block,
    "if": _if,
    "for": _for,
    "while": _while,
    "do": _do,
    "switch": _switch,
    "goto": _goto,
    "break": _break,
    "continue": _continue,
    "return": _return,
    "_Static_assert": static_assertion,
    "__asm": reject_assembly,
    "__asm__": reject_assembly,
}
