"""Coverage-guided fuzzing of the preprocessor, with atheris.

    python conformance/fuzz_preprocessor.py FOLDER -max_total_time=600 -max_len=400

Inputs are kept in the folder, which may be empty. An input must be refused with a located
diagnostic, or else give the same tokens whether or not function bodies are set aside.
"""

import sys

import atheris

with atheris.instrument_imports(include=["lanewise.opencl"]):
    from lanewise.opencl.preprocessor import expand_all, expansion, preprocess, sources
    from lanewise.opencl.preprocessor.printing import print_tokens
    from lanewise.opencl.preprocessor.stream import for_parser

from lanewise.diagnostics import CompileError, Report, Source
from lanewise.opencl.settings import Settings
from lanewise.opencl.tokens import Body

DIRECTIVES = """define define undef if ifdef ifndef elif else endif include line pragma error"""
WORDS = """__VA_ARGS__ __VA_OPT__( ... ## defined _Pragma( __has_include( __LINE__ __COUNTER__
    push_macro("a") pop_macro("a") unroll f(a,b) f(...) g(){ ){ /* */ << && || 0x 'a' "a" \\x"""
# Bytes above ASCII stand for whole words, which random bytes would seldom spell.
SHORTHAND = dict(
    enumerate([f"\n#{name} " for name in DIRECTIVES.split()] + WORDS.split() + ["\\\n"], 128)
)


def tokens_or_none(run, source):
    report = Report()
    try:
        tokens = run(source, Settings(), report).tokens
        tokens = [t for one in tokens for t in (one.expand() if isinstance(one, Body) else [one])]
        report.check()
    except CompileError as error:
        assert error.diagnostics[0].file, error
        return None
    return tokens


def check(data):
    text = data.decode("latin-1").translate(SHORTHAND)
    source = Source("input.cl", text)
    eager, lazy = tokens_or_none(expand_all, source), tokens_or_none(preprocess, source)
    if eager is not None:
        print_tokens(eager, line_markers=True)
        assert [t.text for t in lazy[:-1]] == [t.text for t in for_parser(eager)]


if __name__ == "__main__":
    expansion.MAX_TOKENS = 50_000
    sources.read = lambda path, _: b"#pragma once\na" if path == "a" else None  # spares the disk
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
