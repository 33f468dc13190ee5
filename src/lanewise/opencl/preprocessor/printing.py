"""Tokens as text again, for -E. Compiling that text gives the same tokens on the same lines."""

from __future__ import annotations

from lanewise.opencl.lexer import quoted, spell, tokenize
from lanewise.opencl.tokens import Pragma, Token

_MAX_BLANK_LINES = 8


def print_tokens(tokens: list[Token], line_markers: bool) -> str:
    out: list[str] = []
    name, line = "", 0
    previous: Token | None = None  # on the line that is being written
    for token in tokens:
        token_name, token_line, column = token.position()
        is_pragma = isinstance(token, Pragma)
        # Arguments of a macro can come from lines that are already written.
        if previous and not is_pragma and token_name == name and token_line <= line:
            out.append(" " if token.space or _would_join(previous, token) else "")
        else:
            if previous:
                out.append("\n")
                line += 1
            if line_markers and token_name == name and 0 <= token_line - line <= _MAX_BLANK_LINES:
                out.append("\n" * (token_line - line))
            elif line_markers:
                out.append(f"# {token_line} {quoted(token_name)}\n")
            name, line = token_name, token_line
            out.append("" if is_pragma else " " * (column - 1))
        if isinstance(token, Pragma):
            out.append(f"#pragma {spell(token.words)}\n")
            previous, line = None, line + 1
        else:
            out.append(token.text)
            previous = token
    return "".join(out) + "\n" * bool(previous)


def _would_join(left: Token, right: Token) -> bool:
    text = left.text + right.text
    return text in ("//", "/*", "/*=", "//=", "..") or (
        tokenize(text, left.source, 0)[0].text != left.text
    )
