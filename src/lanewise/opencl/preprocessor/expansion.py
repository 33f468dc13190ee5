"""Macro replacement (C99 6.10.3).

Unread tokens wait on a stack. A macro's replacement is pushed on top of a marker, and the macro
is active until that marker comes off. Its name, if read meanwhile, is painted and never expands.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lanewise.diagnostics import Diagnostic, Location, Report
from lanewise.opencl.lexer import quoted, spell, tokenize
from lanewise.opencl.preprocessor.macros import (
    AFTER_COMMA,
    ARGUMENT,
    OPTIONAL,
    TEXT,
    Macro,
    Macros,
    Piece,
)
from lanewise.opencl.tokens import (
    CHARACTER,
    IDENTIFIER,
    NUMBER,
    STRAY,
    STRING,
    Expanded,
    Pragma,
    Token,
)

MAX_TOKENS = 6_000_000  # read from files or made by macros, in a whole unit
MAX_ARGUMENT_DEPTH = 128

_LEAVE = "leave"

Operator = Callable[[Token, list[Token]], list[Token]]
"""Computes the replacement of a built-in macro from its name and its argument as written."""

Refill = Callable[[], "list[Token] | None"]


class _Painted(Token):
    __slots__ = ()


class _Call:
    """One use of a macro. Each argument is expanded at most once."""

    __slots__ = ("arguments", "expanded", "name", "omits_rest")

    def __init__(self, name: Token) -> None:
        self.name = name
        self.arguments: list[list[Token]] = []
        self.expanded: dict[int, list[Token]] = {}
        self.omits_rest = False


class Expander:
    """Whoever supplies text sets `macros` to those in force there."""

    def __init__(self, macros: Macros, report: Report) -> None:
        self.macros = macros
        self.operators: dict[Macro, Operator] = {}
        self.in_condition = False
        self._report = report
        self._active: set[str] = set()
        self._depth = 0
        self._allowance = MAX_TOKENS

    def spend(self, tokens: int, at: Location) -> None:
        self._allowance -= tokens
        if self._allowance < 0:
            self._report.fatal(at, f"macros and includes expand to over {MAX_TOKENS:,} tokens")

    def expand(self, tokens: list[Token], refill: Refill | None = None) -> list[Token]:
        """`refill` gives the text that follows, if a macro's arguments run on past `tokens`."""
        out: list[Token] = []
        pending = tokens[::-1]
        macros, active = self.macros, self._active
        while pending:
            token = pending.pop()
            if token.kind is not IDENTIFIER:
                if token.kind is _LEAVE:
                    active.remove(token.text)
                else:
                    out.append(token)
            elif (macro := macros[token.text]) is None or type(token) is _Painted:
                is_test = token.text == "defined" and self.in_condition
                out.append(self._defined(token, pending) if is_test else token)
            elif token.text in active:
                out.append(_painted(token))
            elif macro.parameters is not None and not _opens_arguments(pending):
                out.append(token)
            else:
                self._replace(macro, token, pending, refill)
                macros = self.macros
        return out

    def _replace(
        self, macro: Macro, name: Token, pending: list[Token], refill: Refill | None
    ) -> None:
        call = _Call(name)
        if macro.parameters is not None:
            self._read_arguments(call, macro, pending, refill)
            if not self._check_count(call, macro, len(macro.parameters)):
                return
        if macro in self.operators:
            tokens = self.operators[macro](name, call.arguments[0] if call.arguments else [])
        else:
            tokens = self._substitute(macro.pieces(), call)
        self.spend(len(tokens) + 1, name)
        if tokens:
            self._active.add(name.text)
            pending.append(Token(name.source, name.offset, _LEAVE, name.text))
            pending += reversed(tokens)
            pending[-1] = _spaced(pending[-1], name.space)
        elif name.space and pending:
            pending[-1] = _spaced(pending[-1], name.space)

    def _next(self, pending: list[Token]) -> Token | None:
        while pending:
            token = pending.pop()
            if token.kind is not _LEAVE:
                return token
            self._active.remove(token.text)
        return None

    def _defined(self, keyword: Token, pending: list[Token]) -> Token:
        """defined NAME, or defined ( NAME )"""
        name = closer = self._next(pending)
        if parenthesized := name and name.kind == "(":
            name, closer = self._next(pending), self._next(pending)
        if not name or name.kind is not IDENTIFIER:
            self._report.fatal(name or keyword, "expected a macro name after 'defined'")
        if not closer or (parenthesized and closer.kind != ")"):
            self._report.fatal(name, "missing ')' after 'defined'")
        value = "1" if self.macros[name.text] else "0"
        return Token(keyword.source, keyword.offset, NUMBER, value)

    def _read_arguments(
        self, call: _Call, macro: Macro, pending: list[Token], refill: Refill | None
    ) -> None:
        self._next(pending)
        arguments, active = call.arguments, self._active
        most = len(macro.parameters or ()) if macro.is_variadic else -1
        argument: list[Token] = []
        arguments.append(argument)
        depth = 0
        while True:
            while not pending:
                more = refill() if refill else None
                if more is None:
                    self._report.fatal(call.name, f"unterminated call of macro '{macro.name}'")
                pending += reversed(more)
            token = pending.pop()
            kind = token.kind
            if kind is IDENTIFIER:
                argument.append(_painted(token) if token.text in active else token)
            elif kind is _LEAVE:
                active.remove(token.text)
            elif kind == "," and not depth and len(arguments) != most:
                argument = []
                arguments.append(argument)
            elif kind == ")" and not depth:
                return
            else:
                depth += (kind == "(") - (kind == ")")
                argument.append(token)

    def _check_count(self, call: _Call, macro: Macro, wanted: int) -> bool:
        if call.arguments == [[]] and wanted == (1 if macro.is_variadic else 0):
            call.arguments.clear()  # without named parameters, `()` is no argument at all
        if macro.is_variadic and len(call.arguments) == wanted - 1:
            call.arguments.append([])
            call.omits_rest = True
        if len(call.arguments) == wanted:
            return True
        amount = "many" if len(call.arguments) > wanted else "few"
        note = Diagnostic("note", f"macro '{macro.name}' is defined here", macro.loc)
        self._report.error(call.name, f"too {amount} arguments for macro '{macro.name}'", [note])
        return False

    def _substitute(self, pieces: Sequence[Piece], call: _Call) -> list[Token]:
        out: list[Token] = []
        name = call.name
        can_paste = False  # an empty argument leaves nothing to paste to
        space = ""  # and hands its white space on
        for piece in pieces:
            if piece.action is TEXT and not piece.pasted and not space:
                out.append(Expanded(piece.token, name))
                can_paste = True
                continue
            if piece.action is AFTER_COMMA and call.omits_rest and out:
                out.pop()
            tokens = self._tokens_of(piece, call)
            if piece.pasted and can_paste and out:
                if tokens:
                    out[-1] = self._paste(out[-1], tokens[0], piece, call)
                    out += tokens[1:]
                continue
            space = space if piece.pasted else space or piece.token.space
            can_paste = bool(tokens)
            if tokens:
                keeps_space = piece.action is AFTER_COMMA
                out.append(tokens[0] if keeps_space else _spaced(tokens[0], space))
                out += tokens[1:]
                space = ""
        return out

    def _tokens_of(self, piece: Piece, call: _Call) -> list[Token]:
        if piece.action is TEXT:
            return [Expanded(piece.token, call.name)]
        tokens = call.arguments[piece.parameter]
        if piece.action is ARGUMENT or piece.action is OPTIONAL:
            if piece.parameter not in call.expanded:
                call.expanded[piece.parameter] = self.expand_operand(tokens, call.name)
            tokens = call.expanded[piece.parameter]
            if piece.action is OPTIONAL and tokens:
                tokens = self._substitute(piece.inner, call)
        if piece.stringified:
            return [self._made(STRING, _stringify(tokens), piece, call)]
        if len(tokens) > 100:  # before many copies of it can fill the memory
            self.spend(len(tokens), call.name)
        return tokens

    def expand_operand(self, tokens: list[Token], at: Token) -> list[Token]:
        if self._depth == MAX_ARGUMENT_DEPTH:
            self._report.fatal(at, f"macro calls are nested over {MAX_ARGUMENT_DEPTH} deep")
        self._depth += 1
        self.spend(len(tokens), at)
        tokens = self.expand(tokens)
        self._depth -= 1
        return tokens

    def _paste(self, left: Token, right: Token, piece: Piece, call: _Call) -> Token:
        text = left.text + right.text
        tokens = tokenize(text, left.source, left.offset)
        if len(tokens) != 1 or tokens[0].kind is STRAY:
            message = f"pasting formed '{text[:80]}', an invalid preprocessing token"
            self._report.fatal(Expanded(piece.token, call.name), message)
        token = self._made(tokens[0].kind, text, piece, call)
        token.space = left.space
        return token

    def _made(self, kind: str, text: str, piece: Piece, call: _Call) -> Token:
        self.spend(len(text) // 16, call.name)
        token = Expanded(piece.token, call.name)
        token.kind, token.text = kind, text
        return token


def _opens_arguments(pending: list[Token]) -> bool:
    for token in reversed(pending):
        if token.kind is not _LEAVE:
            return token.kind == "("
    return False


def _painted(token: Token) -> Token:
    return _Painted(token.source, token.offset, IDENTIFIER, token.text, token.space)


def _spaced(token: Token, space: str) -> Token:
    """The token with white space before it, or without, which shows if it is stringified."""
    if bool(token.space) == bool(space) or isinstance(token, Pragma):
        return token
    if not isinstance(token, Expanded):
        return type(token)(token.source, token.offset, token.kind, token.text, space)
    copy = Expanded(token, token.call)
    copy.spelling, copy.space = token.spelling, space
    return copy


def _stringify(tokens: list[Token]) -> str:
    escaped = [
        Token(token.source, token.offset, token.kind, quoted(token.text)[1:-1], token.space)
        if token.kind in (STRING, CHARACTER) or (token.kind is STRAY and token.text != "\\")
        else token
        for token in tokens
    ]
    text = spell(escaped)
    if (len(text) - len(text.rstrip("\\"))) % 2:
        text = text[:-1]  # it would escape the closing quote
    return f'"{text}"'
