import random

import pytest
from peers import run_tool

from lanewise.diagnostics import CompileError, Report, Source
from lanewise.driver.options import parse_options
from lanewise.opencl.lexer import tokenize, unescape
from lanewise.opencl.preprocessor import expand_all, expansion, preprocess
from lanewise.opencl.preprocessor.printing import print_tokens
from lanewise.opencl.tokens import BODY


def tokens_of(text, flags="", name="k.cl", run=expand_all):
    report = Report()
    tokens = run(Source(str(name), text), parse_options(flags).settings, report).tokens
    report.check()
    return tokens


def words(text):
    return [token.text for token in tokenize(text, Source("", text), 0)]


def expanded(text, flags="", name="k.cl"):
    return " ".join(token.text for token in tokens_of(text, flags, name))


def error_of(text, flags="", name="k.cl"):
    with pytest.raises(CompileError) as caught:
        tokens_of(text, flags, name)
    return caught.value.diagnostics[0]


STRINGIFY = "#define S(...) #__VA_ARGS__\n#define X(...) S(__VA_ARGS__)\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("#define a a + b\n#define b a\na b", "a + a a + b"),
        ("#define f(x) x f\nf(1)(2)(3)", "1 f ( 2 ) ( 3 )"),
        ("#define f(x) x * g\n#define g(x) f(x)\nf(2)(9)", "2 * 9 * g"),
        ("#define id(x) x\n#define n id(n)\nid(n) id(id)(1)", "n id ( 1 )"),
        ("#define f(x) [x]\n#define open f(\nopen 1)", "[ 1 ]"),
        ("#define f(x) x\nf + f\n(\n1)", "f + 1"),
        ("#define c(a,b,d) a##b##d\nc(,,) c(1,,) c(,2,3) c(x,,y) c(<,<,=)", "1 23 xy <<="),
        ("#define N 4\n#define c(a,b) a##b\n#define d(a,b) c(a,b)\nc(v,N) d(v,N)", "vN v4"),
        ("#define h # ## #\nh", "##"),
        ("#define p(f, ...) q(f, ##__VA_ARGS__)\np(a) p(a,b,c)", "q ( a ) q ( a , b , c )"),
        ("#define p(f, rest...) f(rest)\np(a) p(a,b,c)", "a ( ) a ( b , c )"),
        ("#define E\n#define o(...) 0 __VA_OPT__(,(__VA_ARGS__))\no() o(E) o(1)", "0 0 0 , ( 1 )"),
        ("#define o(a,...) a##__VA_OPT__(x y)##z #__VA_OPT__(a)\no(p) o(p,1)", 'pz "" px yz "p"'),
        (STRINGIFY + 'S(  a  +\n b/**/c,"\\n" \'"\' )', r'''"a + b c,\"\\n\" '\"'"'''),
        (STRINGIFY + "#define D .\n#define E\nX(D/a.h) X(a E+b)", '"./a.h" "a +b"'),
        ("#define f(x) x\nf(1\n#ifdef f\n+2\n#else\n+3\n#endif\n)", "1 + 2"),
        ("#def\\\nine a 1\\\n2\na // b \\\n c\nd", "12 d"),
        ("/* a\n*/ # /**/ define a /*\n*/ 1\na '/*' \"//\"", "1 '/*' \"//\""),
        ("%:define s(x) %:x <: x %:%: 1 :>\ns(a)", '"a" <: a1 :>'),
        ("#if 0\ndon't\n#bogus\n#if 1/0\n#else\n#endif\n#elif 1\na\n#elif 1/0\n#endif", "a"),
        ("#define D defined(D) && !defined E\n#if D\na\n#endif\ndefined", "a defined"),
        ("#ifdef a\n#elifndef b\nc\n#endif", "c"),
        ("__COUNTER__ __COUNTER__\n#define L __LINE__\nL __FILE__", '0 1 3 "k.cl"'),
        ('#line 40 "a\\\\b"\n__LINE__ __FILE__\n# 7\n\n__LINE__', '40 "a\\\\b" 8'),
        ('#define a 1\n#pragma push_macro("a")\n#undef a\na\n#pragma pop_macro("a")\na', "a 1"),
        ("__has_attribute(__packed__) __has_builtin(__builtin_expect) __has_feature(x)", "1 1 0"),
        ("1e+5x 0x1p-3 1..2 a.b ... a$b été", "1e+5x 0x1p-3 1..2 a . b ... a$b été"),
    ],
)
def test_expands(text, expected):
    assert expanded(text) == expected


@pytest.mark.parametrize(
    "condition",
    [
        "-1 < 0 && -1 > 0u && (1 ? -1 : 0u) > 0",
        "-7 / 2 == -3 && -7 % 2 == -1 && -8 >> 1 == -4",
        "0xffffffffffffffff == -1 && 1 << 63 < 0 && 017 == 15 && 0b11 == 3 && 1ULL",
        "(0 && 1 / 0) == 0 && (1 || 1 % 0) && (1 ? 2 : 1 / 0) == 2",
        "2 + 3 * 4 == 14 && (1 | 2 ^ 3 & 4) == 3 && (0 ? 1 : 0 ? 2 : 3) == 3 && ~0 == -1",
        r"'a' == 97 && '\n' == 10 && '\xff' < 0 && unknown == 0 && true",
        "+".join(["1"] * 5000) + " == 5000",
    ],
    ids=range(7),
)
def test_conditions(condition):
    assert expanded(f"#if {condition}\nyes\n#endif\n#if !({condition})\nno\n#endif") == "yes"


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("\n/* a", 2, "unterminated /* comment"),
        ("\\\n\\\n#if 1\n", 3, "unterminated conditional"),
        ("#if 0\n#else\n#else\n#endif", 3, "#else after #else"),
        ("#endif", 1, "#endif without #if"),
        ("#if\n#endif", 1, "expected a value"),
        ("#if 1 / 0\n#endif", 1, "division by zero"),
        ("#if 1.5\n#endif", 1, "not an integer"),
        ("#if " + "(" * 999, 1, "nested over"),
        ("#define f(a, a)", 1, "duplicate macro parameter"),
        ("#define f(a) #b", 1, "'#' is not followed"),
        ("#define f a ##", 1, "either end"),
        ("#define 1", 1, "must be an identifier"),
        ("#define f(a) a\nf(1, 2)", 2, "too many arguments"),
        ("#define f(a) a\n\nf(1", 3, "unterminated call"),
        ("#define f(a) a##+\nf(x)", 2, "pasting formed 'x+'"),
        ("#define f(a) a\n" + "f(" * 300 + ")" * 300, 2, "nested over"),
        ('#include "absent.h"', 1, "'absent.h' file not found"),
        ("#error stop here", 1, "stop here"),
        ("#inclde <a>", 1, "invalid preprocessing directive"),
        ("kernel".encode("utf-16").decode(errors="surrogateescape"), 1, "UTF-16"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_refuses(text, line, message):
    error = error_of(text)
    assert (error.file, error.line) == ("k.cl", line)
    assert message in error.message


@pytest.mark.parametrize(
    "step", ["a{0}(x) a{0}(x)", "a{0}(x x)", "a{0}(P(x, x))", "a{0}(X(x x))"], ids=range(4)
)
def test_explosions_meet_the_limit(step, monkeypatch):
    monkeypatch.setattr(expansion, "MAX_TOKENS", 20_000)
    lines = [f"#define a{n + 1}(x) {step.format(n)}\n" for n in range(60)]
    text = STRINGIFY + "#define P(a, b) a##b\n#define a0(x) x\n" + "".join(lines) + "a60(z)"
    assert "expand to over" in error_of(text).message


def test_includes(tmp_path):
    files = {
        "main/near.h": "#pragma once\nnear __INCLUDE_LEVEL__",
        "first dir/near.h": "far",
        "first dir/chain.h": "first\n#include_next <chain.h>",
        "second/chain.h": "#if !__has_include_next(<chain.h>)\nsecond\n#endif",
        "second/guarded.h": "#ifndef G\n#define G\nguarded\n#endif",
        "main/loop.h": '#include "loop.h"',
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    flags = ["-I", tmp_path / "first dir", f"-I{tmp_path}/second", "-DH=<chain.h>"]
    flags += ["-include", "guarded.h"]
    text = """#include "near.h"
        #include "../main/near.h"
        #include <near.h>
        #include H
        #include <guarded.h>
        #undef G
        #if __has_include("near.h") && !__has_include(<loop.h>)
        #include <guarded.h>
        #endif"""
    main = tmp_path / "main/k.cl"
    assert expanded(text, flags, main) == "guarded near 1 far first second guarded"
    assert "nested over 200" in error_of('#include "loop.h"', name=main).message


def test_notes_lead_through_macros_and_includes(tmp_path):
    (tmp_path / "a.h").write_text("#define INNER \\\n  bad\n#define OUTER 1 + INNER\n\nx = OUTER")
    token = tokens_of('\n#include "a.h"', name=tmp_path / "k.cl")[-1]
    assert token.position()[1:] == (5, 5)
    assert [(text, place.position()[1:]) for text, place in token.notes()] == [
        ("expanded from macro 'OUTER'", (3, 19)),
        ("expanded from macro 'INNER'", (2, 3)),
        ("in the file included here", (2, 10)),
    ]


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_files_as_people_save_them(line_end):
    clean = "#define a 1 \\\n + 2 // caf\udce9\n\na\xa0__LINE__"
    assert expanded("\ufeff" + clean.replace("\n", line_end)) == expanded(clean) == "1 + 2 4"


def test_feature_macros_follow_version_and_target():
    text = "__OPENCL_C_VERSION__ __IMAGE_SUPPORT__ __opencl_c_generic_address_space cl_khr_fp64"
    assert expanded(text) == "120 1 __opencl_c_generic_address_space 1"
    assert expanded(text, "-cl-std=CL3.0 --target=amdgcn") == "300 __IMAGE_SUPPORT__ 1 1"
    assert expanded(text, "-cl-std=CL2.0 -cl-ext=-cl_khr_fp64") == "200 1 1 cl_khr_fp64"
    assert (
        expanded("#undef NULL\nNULL __opencl_c_pipes", "-cl-std=CL3.0") == "NULL __opencl_c_pipes"
    )


def test_constants_have_clangs_values():
    listing = run_tool("clang-22", "--target=spir64", "-xcl", "-cl-std=CL2.0", "-dM", "-E", "-")
    theirs = dict(line.split(" ", 2)[1:] for line in listing.decode().splitlines())
    prefixes = "M_", "FLT_", "DBL_", "HALF_", "CLK_", "CL_VERSION"
    ours = {name: expanded(name, "-cl-std=CL2.0") for name in theirs if name.startswith(prefixes)}
    ours = {name: text for name, text in ours.items() if text != name}

    def number(text):
        text = text.replace(" ", "").strip("()")
        return float.fromhex(text.rstrip("fh")) if "0x" in text else float(text.rstrip("fh"))

    assert len(ours) > 120
    assert {name: number(ours[name]) for name in ours} == {n: number(theirs[n]) for n in ours}


def test_unescape():
    (token,) = tokens_of(r'"a\n\x41\101\0\u00e9é\"\\"')
    assert unescape(token) == 'a\nAA\0éé"\\'.encode()
    with pytest.raises(CompileError, match="out of range"):
        unescape(tokens_of(r"'\x100'")[0])


def test_the_parser_gets_only_its_pragmas():
    text = '#define N 4\n#pragma unroll N\n#pragma omp x\n_Pragma("OPENCL FP_CONTRACT OFF")'
    *pragmas, _ = tokens_of(text, run=preprocess)
    assert [" ".join(word.text for word in pragma.words) for pragma in pragmas] == [
        "unroll 4",
        "OPENCL FP_CONTRACT OFF",
    ]


@pytest.mark.parametrize(
    ("text", "bodies"),
    [
        ("#define A 1\nint f() { A; '}'; }\n#undef A\nint g() { A; }\n#define A 2", 2),
        ("int f() {\n#if 0\n}\n#endif\n#define A 1\nA;\n#undef A\nif (A) { A; } } A", 1),
        ("#define K(n) void n(int a)\nK(f) { a; }", 1),
        ("#define M(x) x x\nM(int f() { a; })", 0),
        ("#define CLOSE }\nint f() { CLOSE int g() { }", 0),
        ("#define DROP(x)\nint f() { DROP(}) }", 0),
        ("int f() { __COUNTER__; } int a = __COUNTER__;", 0),
        ('struct __attribute__((packed)) { int a; } b = (T){1}; char *c = "f() {}";', 0),
        ("int f() { {", 0),
    ],
    ids=range(9),
)
def test_bodies_set_aside_expand_as_they_would_have(text, bodies):
    *tokens, _ = tokens_of(text, run=preprocess)
    assert sum(token.kind is BODY for token in tokens) == bodies
    opened = [t for token in tokens for t in (token.expand() if token.kind is BODY else [token])]
    assert [(t.text, t.offset) for t in opened] == [(t.text, t.offset) for t in tokens_of(text)]


def test_printed_text_reads_back_the_same():
    text = "#define P +\n#define E\nP+ -E- /E/ 1 E.\n\n  b\n#pragma x y\n" + "\n" * 30 + "c"
    tokens = tokens_of(text)
    again = tokens_of(print_tokens(tokens, line_markers=True), name="other.cl")
    assert [(t.text, t.position()[:2]) for t in again] == [
        (t.text, t.position()[:2]) for t in tokens
    ]


def random_macros(rng, number):
    """A few macros that call, paste and stringify one another, and some uses of them."""
    names = [f"{letter}{number}" for letter in "abcde"]
    arity = {name: rng.choice([None, 1, 1, 2]) for name in names}

    def phrase(atoms, depth):
        parts = []
        for _ in range(rng.randrange(4)):
            name = rng.choice(names)
            if depth and arity[name] and rng.random() < 0.6:
                parts.append(
                    f"{name}({','.join(phrase(atoms, depth - 1) for _ in range(arity[name]))})"
                )
            else:
                parts.append(rng.choice([name, *atoms]))
        return " ".join(parts)

    lines = []
    for name, count in arity.items():
        head = {None: "", 1: "(x)", 2: "(x, y)"}[count]
        atoms = ["+", "k", *(["x", "x", "#x"] if count else []), *(["y"] if count == 2 else [])]
        lines.append(f"#define {name}{head} {phrase(atoms, 1)}")
    return "\n".join([*lines, *(f"{phrase(['1', 'z'], 3)} ;" for _ in range(3)), ""])


def test_random_macros_expand_as_in_clang():
    rng = random.Random(1)
    text = "".join(random_macros(rng, number) for number in range(300))
    theirs = run_tool("clang-22", "-E", "-P", "-xc", "-", stdin=text).decode()
    assert [token.text for token in tokens_of(text)] == words(theirs)


def test_random_text_is_expanded_or_refused():
    rng = random.Random(2)
    pieces = """a b f( ( ) { } , # ## ... __VA_ARGS__ __VA_OPT__ " ' \\ /* */ // 1 0x ? : - defined
        _Pragma( "once" __has_include( < > __LINE__ L""".split()
    starts = "define a", "define f(", "define f(a, ...)", "if", "elif", "else", "endif", "line"
    pieces += [f"\n#{start} " for start in (*starts, "include", "pragma", "undef", "")] + ["\n"] * 6
    refusals = []
    for _ in range(3000):
        try:
            for token in tokens_of(" ".join(rng.choices(pieces, k=12)), run=preprocess):
                if token.kind is BODY:
                    token.expand()
        except CompileError as error:
            refusals.append(error.diagnostics[0])
    assert 0 < len(refusals) < 3000
    assert all(refusal.line for refusal in refusals)
