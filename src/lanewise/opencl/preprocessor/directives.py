"""Carrying out directives (C99 6.10). The text between them is handed on unread."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from lanewise.diagnostics import Diagnostic, Location, Report
from lanewise.opencl.lexer import spell, unescape
from lanewise.opencl.preprocessor.conditions import holds
from lanewise.opencl.preprocessor.expansion import Expander
from lanewise.opencl.preprocessor.macros import Macro, MacroTable
from lanewise.opencl.preprocessor.predefined import predefined
from lanewise.opencl.preprocessor.sources import Found, Headers, SourceFile
from lanewise.opencl.settings import Settings
from lanewise.opencl.tokens import IDENTIFIER, NUMBER, STRING, Pragma, Token

MAX_INCLUDE_DEPTH = 200

# Opening and scanning files count as tokens, so that the limit on those ends all explosions.
_TOKENS_PER_INCLUDE = 100
_CHARACTERS_PER_TOKEN = 64

_DIRECTIVE = re.compile(r"\n[^\S\n]*+(?:#|%:)[^\S\n]*+([a-z_A-Z]\w*+|)([^\n]*+)")
_OPENERS = "if", "ifdef", "ifndef"
_ALTERNATIVES = "elif", "elifdef", "elifndef", "else"
_HAZARDS = "__COUNTER__", "push_macro", "pop_macro", "<%", "%>"  # see `hides_structure`


class Span(NamedTuple):
    """Text without directives, and the time of the macro table there."""

    file: SourceFile
    start: int
    end: int
    time: int


class Line:
    """A directive: its name, and where the rest of it starts and ends."""

    __slots__ = ("end", "file", "name", "offset", "start")

    def __init__(self, file: SourceFile, match: re.Match[str]) -> None:
        self.file = file
        self.name = match[1]
        self.offset = match.start(1)
        self.start, self.end = match.span(2)

    @property
    def loc(self) -> Location:
        return Location(self.file, self.offset)

    @property
    def text(self) -> str:
        return self.file.code[self.start : self.end].strip()

    def tokens(self) -> list[Token]:
        return self.file.tokens(self.start, self.end)


class _Conditional:
    """An `#if` that has not reached its `#endif`."""

    __slots__ = ("has_else", "opener", "was_taken")

    def __init__(self, opener: Line) -> None:
        self.opener = opener
        self.was_taken = False
        self.has_else = False


class Directives:
    """`hides_structure` is set once braces in the text may no longer tell where functions end,
    or expanding text out of order may change its meaning."""

    def __init__(self, settings: Settings, report: Report) -> None:
        self.macros = MacroTable(predefined(settings))
        self.expander = Expander(self.macros.now, report)
        self.headers = Headers(settings)
        self.hides_structure = False
        self._settings = settings
        self._report = report
        self._once: set[str] = set()
        self._scanned: set[str] = set()
        self._pushed: dict[str, list[Macro | None]] = {}

    def run(self, main: SourceFile) -> Iterator[Span | Pragma]:
        readers = [self._read(main), self._command_line()]
        while readers:
            item = next(readers[-1], None)
            if item is None:
                readers.pop()
            elif not isinstance(item, SourceFile):
                yield item
            elif len(readers) > MAX_INCLUDE_DEPTH:
                message = f"#include is nested over {MAX_INCLUDE_DEPTH} deep"
                self._report.fatal(item.included_from, message)
            else:
                readers.append(self._read(item))

    def _command_line(self) -> Iterator[Span | Pragma | SourceFile]:
        for name, value in self._settings.defines:
            line = f"#undef {name}" if value is None else f"#define {name} {value}"
            yield SourceFile("<command line>", line.partition("\n")[0])
        for path in self._settings.forced_includes:
            yield SourceFile("<command line>", f'#include "{path}"')

    def _read(self, file: SourceFile) -> Iterator[Span | Pragma | SourceFile]:
        code = file.code
        if code not in self._scanned:
            self._scanned.add(code)
            self.hides_structure |= any(word in code for word in _HAZARDS)
        conditionals: list[_Conditional] = []
        offset = 0
        while match := _DIRECTIVE.search(code, offset):
            if span := self._span(file, offset, match.start()):
                yield span
            line = Line(file, match)
            offset = line.end
            if line.name in _OPENERS or line.name in _ALTERNATIVES or line.name == "endif":
                if not self._conditional(line, conditionals):
                    offset = _end_of_group(file, offset)
            elif made := self._directive(line):
                yield made
        if conditionals:
            self._report.fatal(conditionals[-1].opener.loc, "unterminated conditional directive")
        if span := self._span(file, offset, len(code)):
            yield span

    def _span(self, file: SourceFile, start: int, end: int) -> Span | None:
        self.expander.spend(1 + (end - start) // _CHARACTERS_PER_TOKEN, Location(file, end))
        return Span(file, start, end, self.macros.time) if file.code[start:end].strip() else None

    def _conditional(self, line: Line, conditionals: list[_Conditional]) -> bool:
        """Whether the text after the directive counts."""
        if line.name in _OPENERS:
            conditionals.append(_Conditional(line))
        elif not conditionals:
            self._report.fatal(line.loc, f"#{line.name} without #if")
        if line.name in ("else", "endif") and line.text:
            self._warn_of_extra(line, line.tokens())
        if line.name == "endif":
            conditionals.pop()
            return True
        conditional = conditionals[-1]
        if conditional.has_else:
            self._report.fatal(line.loc, f"#{line.name} after #else")
        conditional.has_else = line.name == "else"
        if conditional.was_taken:
            return False
        conditional.was_taken = conditional.has_else or self._test(line)
        return conditional.was_taken

    def _test(self, line: Line) -> bool:
        if line.name.endswith("def"):
            return (self.macros.now[self._macro_name(line)] is None) == line.name.endswith("ndef")
        self.expander.in_condition = True
        tokens = self._expanded(line.tokens())
        self.expander.in_condition = False
        return holds(tokens, Location(line.file, line.end))

    def _directive(self, line: Line) -> SourceFile | Pragma | None:
        if line.name == "define":
            self._define(line)
        elif line.name == "undef":
            self.macros.set(self._macro_name(line), None)
        elif line.name in ("include", "include_next"):
            return self._include(line)
        elif line.name == "pragma":
            self.expander.macros = self.macros.now
            return self.pragma(line.loc, line.tokens())
        elif line.name == "line" or (not line.name and line.text[:1].isdigit()):
            self._renumber(line)
        elif line.name == "error":
            self._report.error(line.loc, line.text or "#error")
        elif line.name == "warning":
            self._report.warning(line.loc, line.text, "#warnings")
        elif line.name != "ident" and (line.name or line.text):
            self._report.error(line.loc, f"invalid preprocessing directive #{line.name}")
        return None

    def _expanded(self, tokens: list[Token]) -> list[Token]:
        self.expander.macros = self.macros.now
        return self.expander.expand(tokens)

    def _warn_of_extra(self, line: Line, extra: list[Token]) -> None:
        if extra:
            message = f"extra tokens at end of #{line.name} directive"
            self._report.warning(extra[0], message, "extra-tokens")

    def _macro_name(self, line: Line) -> str:
        if (text := line.text).isidentifier():
            return text
        tokens = line.tokens()
        if not tokens or tokens[0].kind is not IDENTIFIER:
            self._report.fatal(line.loc, f"expected a macro name after #{line.name}")
        self._warn_of_extra(line, tokens[1:])
        return tokens[0].text

    def _define(self, line: Line) -> None:
        macro = Macro(line.file, line.start, line.end)
        if macro.name == "defined":
            self._report.fatal(macro.loc, "'defined' cannot be used as a macro name")
        text = line.text
        if "#" in text:
            macro.pieces()  # refuses a misplaced # or ## even if the macro is never used
        if ("{" in text or "}" in text) and not _has_nested_braces(text):
            self.hides_structure = True
        previous = self.macros.own(macro.name)
        if previous and not previous.is_same(macro):
            note = Diagnostic("note", "the previous definition is here", previous.loc)
            message = f"'{macro.name}' macro redefined"
            self._report.warning(macro.loc, message, "macro-redefined", [note])
        self.macros.set(macro.name, macro)

    def _include(self, line: Line) -> SourceFile | None:
        tokens = line.tokens()
        at = tokens[0] if tokens else line.loc
        self.expander.macros = self.macros.now
        self.expander.spend(_TOKENS_PER_INCLUDE, at)
        name, found = self.find_header(tokens, at, line.name == "include_next")
        if not found:
            self._report.fatal(at, f"'{name}' file not found")
        if self._once and os.path.realpath(found.path) in self._once:
            return None
        return self.headers.open(found, at)

    def find_header(
        self, tokens: list[Token], at: Location, is_next: bool
    ) -> tuple[str, Found | None]:
        """The name in `"name"`, `<name>` or macros that give one of them, and its file."""
        if tokens and tokens[0].kind is IDENTIFIER:
            tokens = self.expander.expand_operand(tokens, tokens[0])
        text = spell(tokens)
        closer = {'"': '"', "<": ">"}.get(text[:1])
        if not closer or closer not in text[2:]:
            self._report.fatal(at, 'expected "FILENAME" or <FILENAME>')
        name = text[1 : text.index(closer, 2)]
        after = at.source.search_index if isinstance(at.source, SourceFile) else -1
        angled = closer == ">" or (is_next and at.source.included_from is not None)
        return name, self.headers.find(name, angled, at, after if is_next else -1)

    def _renumber(self, line: Line) -> None:
        """#line NUMBER "NAME", or the `# NUMBER "NAME" FLAGS` of preprocessed text."""
        tokens = self._expanded(line.tokens())
        digits = tokens[0].text if tokens and tokens[0].kind is NUMBER else ""
        if not digits.isdecimal() or len(digits) > 10:
            self._report.fatal(line.loc, "#line requires a positive integer")
        name = None
        if len(tokens) > 1:
            if tokens[1].kind is not STRING:
                self._report.fatal(tokens[1], "invalid file name for #line")
            name = unescape(tokens[1]).decode(errors="surrogateescape")
        line.file.renumber(line.end, int(digits), name)

    def pragma(self, at: Location, words: list[Token]) -> Pragma | None:
        """Carry out a pragma that is the preprocessor's, or return it for the parser."""
        texts = [word.text for word in words]
        if not words:
            return None
        if texts[0] == "once":
            self._once.add(os.path.realpath(at.source.name))
            return None
        if texts[0] in ("push_macro", "pop_macro") and len(words) == 4:
            name = texts[2].strip('"')
            saved = self._pushed.setdefault(name, [])
            if texts[0] == "push_macro":
                saved.append(self.macros.now[name])
            elif saved:
                self.macros.set(name, saved.pop())
            return None
        if texts[0] in ("unroll", "pack") or texts[:2] == ["clang", "loop"]:
            words = [words[0], *self.expander.expand_operand(words[1:], words[0])]
        return Pragma(at, words)


def _end_of_group(file: SourceFile, start: int) -> int:
    """Where the `#elif`, `#else` or `#endif` that ends a skipped group begins."""
    if start not in file.group_ends:
        file.group_ends[start] = len(file.code)
        depth = 0
        for match in _DIRECTIVE.finditer(file.code, start):
            name = match[1]
            if not depth and (name == "endif" or name in _ALTERNATIVES):
                file.group_ends[start] = match.start()
                break
            depth += (name in _OPENERS) - (name == "endif")
    return file.group_ends[start]


def _has_nested_braces(text: str) -> bool:
    depth = 0
    for brace in re.findall("[{}]", text):
        depth += 1 if brace == "{" else -1
        if depth < 0:
            return False
    return depth == 0
