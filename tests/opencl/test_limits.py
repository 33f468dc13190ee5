"""Bad, deep and long input gets a result or a located error."""

import random
import sys
from pathlib import Path

import pytest

import lanewise
from lanewise.diagnostics import CompileError, Source
from lanewise.ir.verifier import verify
from lanewise.opencl.settings import Settings
from lanewise.opencl.translate import translate
from lanewise.opencl.vocabulary import MAX_NESTING

sys.path.insert(0, str(Path(__file__).parent))
from token_mutations import check, mutate, seeds


def kernel(body, before=""):
    return f"{before} kernel void k(global int *g, int n) {{ {body} }}"


def translated(text):
    return translate(Source("k.cl", text), Settings()).module


def test_mutated_programs():
    rng, (short, long) = random.Random(1), seeds()
    results = [check(mutate(rng.choice(short), rng)) for _ in range(2500)]
    results += [check(mutate(rng.choice(long), rng)) for _ in range(60)]
    assert 0.02 < sum(results) / len(results) < 0.9


NESTED = {
    "parentheses": lambda n: kernel(f"*g = {'(' * n}n{')' * n};"),
    "precedence": lambda n: kernel(
        f"*g = {'n || n && n | n ^ n & n == n < n << n + n * (' * n}n{')' * n};"
    ),
    "prefixes": lambda n: kernel(f"*g = {'~' * n}n;"),
    "casts": lambda n: kernel(f"*g = {'(int)' * n}n;"),
    "calls": lambda n: kernel(f"*g = {'abs(' * n}n{')' * n};"),
    "subscripts": lambda n: kernel(f"*g = {'g[' * n}n{']' * n};"),
    "assignments": lambda n: kernel(f"{'*g = ' * n}n;"),
    "conditionals": lambda n: kernel(f"*g = {'n ? ' * n}n{' : 0' * n};"),
    "blocks": lambda n: kernel("{" * n + "}" * n),
    "ifs": lambda n: kernel("if (g[0]) " * n + "*g = 1;"),
    "declarators": lambda n: kernel(f"int {'(' * n}x{')' * n};"),
    "initializers": lambda n: kernel(f"int x = {'{' * n}1{'}' * n};"),
    "typeof": lambda n: kernel(f"{'typeof(' * n}int{')' * n} x;"),
    "sizeof": lambda n: kernel(f"*g = {'sizeof ' * n}n;"),
}


@pytest.mark.parametrize("name", NESTED)
def test_nesting_has_a_limit(name):
    verify(translated(NESTED[name](MAX_NESTING - 8)))
    with pytest.raises(CompileError, match=r"k\.cl:1:\d+: error: nesting is deeper"):
        translated(NESTED[name](MAX_NESTING + 8))


def repeated(pattern, count):
    return "".join(pattern.format(i=i, next=i + 1) for i in range(count))


LONG = {
    "else-ifs": kernel(repeated("if (n == {i}) n = g[{i}]; else ", 10_000) + "n = 0; *g = n;"),
    "sum": kernel("*g = n" + " + n" * 50_000 + ";"),
    "conditionals": kernel("*g = " + repeated("n == {i} ? g[{i}] : ", 3000) + "0;"),
    "conjunction": kernel("*g = " + repeated("g[{i}] && ", 3000) + "n;"),
    "labels": kernel("switch (n) {" + repeated("case {i}: l{i}: ", 3000) + "*g = 1; }"),
    "calls": kernel("f3000();", "void f0() {}" + repeated("void f{next}() {{ f{i}(); }}", 3000)),
}


@pytest.mark.parametrize("name", LONG)
def test_chains_have_no_limit(name):
    assert translated(LONG[name]).kernels


def test_empty_structs_do_not_multiply():
    doubling = "struct S0 {};" + repeated("struct S{next} {{ struct S{i} a, b; }};", 50)
    text = kernel("struct S50 a = {{{}}}, b = a; *(global struct S50 *)g = b;", doubling)
    assert lanewise.compile(text).emit("spirv")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (kernel("int a[1L << 40];"), "array is larger"),
        (kernel("char a[65536][65536];"), "array is larger"),
        ("struct S { char a[1 << 30], b; };", "is larger"),
        ("constant char a[] = {[1L << 40] = 1};", "array is larger"),
        ("constant char a[1 << 30] = {1};", "imply over"),
        (kernel("switch (n) { case 0 ... 1 << 30: ; }"), "imply over"),
        (kernel("char a[1 << 30] = {[0 ... 1 << 29] = 1};"), "imply over"),
        (kernel(f"int {'*' * 100}p;"), "type is nested deeper"),
        ("struct S0 { int a; };" + repeated("struct S{next} {{ struct S{i} a; }};", 100), "deeper"),
        (kernel(f"n = {'9' * 5000};"), "numeric constant is longer"),
    ],
    ids=lambda value: value[-30:],
)
def test_sizes_have_limits(text, words):
    with pytest.raises(CompileError, match=words):
        translated(text)
