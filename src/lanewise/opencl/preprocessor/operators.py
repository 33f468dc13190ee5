"""The predefined macros whose value is computed."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from itertools import count

from lanewise.diagnostics import CompileError
from lanewise.opencl.lexer import quoted, spell, tokenize
from lanewise.opencl.preprocessor.directives import Directives
from lanewise.opencl.preprocessor.expansion import Operator
from lanewise.opencl.preprocessor.macros import Macro
from lanewise.opencl.tokens import NUMBER, STRING, Token
from lanewise.opencl.vocabulary import ATTRIBUTE_NAMES, BUILTIN_NAMES

_LANGUAGE_FEATURES = "attribute_overloadable", "c_alignof", "c_static_assert"


def operators(directives: Directives) -> dict[Macro, Operator]:
    counter = count()

    def has_header(name: Token, operand: list[Token]) -> bool:
        return bool(directives.find_header(operand, name, name.text.endswith("next"))[1])

    def pragma(name: Token, operand: list[Token]) -> list[Token]:
        operand = directives.expander.expand_operand(operand, name)
        if [token.kind for token in operand] != [STRING]:
            raise CompileError.at(name, "_Pragma takes a string literal in parentheses")
        text = re.sub(r'\\(["\\])', r"\1", operand[0].text.removeprefix("L")[1:-1])
        words = tokenize(text, name.source, name.offset)
        for word in words:
            word.offset = name.offset
        made = directives.pragma(name, words)
        return [made] if made else []

    values: dict[str, Callable[[Token, list[Token]], int | str]] = {
        "__FILE__": lambda name, _: name.position()[0],
        "__FILE_NAME__": lambda name, _: os.path.basename(name.position()[0]),
        "__LINE__": lambda name, _: name.position()[1],
        "__COUNTER__": lambda name, _: next(counter),
        "__INCLUDE_LEVEL__": lambda name, _: len(name.source.includers()),
        "__has_include": has_header,
        "__has_include_next": has_header,
        "__has_builtin": lambda _, operand: spell(operand) in BUILTIN_NAMES,
        "__has_attribute": lambda _, operand: spell(operand).strip("_") in ATTRIBUTE_NAMES,
        "__has_feature": lambda _, operand: spell(operand).strip("_") in _LANGUAGE_FEATURES,
        "__has_extension": lambda _, operand: spell(operand).strip("_") in _LANGUAGE_FEATURES,
    }

    def constant(name: Token, operand: list[Token]) -> list[Token]:
        value = values[name.text](name, operand)
        kind, text = (STRING, quoted(value)) if isinstance(value, str) else (NUMBER, f"{value:d}")
        return [Token(name.source, name.offset, kind, text)]

    by_name = {**dict.fromkeys(values, constant), "_Pragma": pragma}
    macros = directives.macros.now
    return {macro: operator for name, operator in by_name.items() if (macro := macros[name])}
