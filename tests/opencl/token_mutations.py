"""Changes OpenCL C token by token, in ways that often leave it valid or nearly so."""

import re
from pathlib import Path

from lanewise.diagnostics import CompileError, Source
from lanewise.ir.verifier import verify
from lanewise.opencl.settings import Settings
from lanewise.opencl.translate import translate

TESTS = Path(__file__).parent.parent
KERNEL = "kernel void k(global int *g, int n, float4 v) {"
TOKEN = re.compile(r"""#.*\n|"[^"\n]*"|'[^'\n]*'|\.?\d[\w.]*|\w+|->|\.\.\.|[-+<>&|]{2}=?|\S=?""")
FAMILIES = [
    words.split()
    for words in (
        "void bool char uint long half float double int3 uchar4 float4 double2 size_t atomic_int "
        "event_t sampler_t image2d_t int",
        "global local constant private generic const volatile static extern typedef inline kernel",
        "+ - * / % & | ^ << >> < == && || , = += <<= ? ! ~ ++ -- . -> sizeof",
        "0 1 2 3 -1 64 0x80000000 1L 1.5f 1e999 0.0 'a' \"s\" true",
        "if while for switch do else return break continue goto case default",
        "struct union enum",
        "x y w lo hi odd xy xxx s0",
        "( ) [ ] { } ; : ({ }) [] [0] {} ()",
        "min abs all as_int as_float4 printf vload4 atomic_add to_local __builtin_clz _Generic "
        "__builtin_memcpy __builtin_add_overflow __builtin_offsetof __builtin_choose_expr",
        "packed aligned overloadable noinline ext_vector_type address_space",
    )
]
FAMILY_OF = {word: family for family in FAMILIES for word in family}


def seeds():
    """Short programs, and longer ones without their comments."""
    lines = [
        re.sub(r"^(! )?([23]\.0 )?| =>.*", "", line).replace("K{", KERNEL)
        for name in ("accepted.txt", "refused.txt")
        for line in (TESTS / "opencl" / name).read_text().splitlines()
        if line and line[0] != "#"
    ]
    header = (TESTS / "programs" / "check.h").read_text()
    paths = sorted([*TESTS.glob("programs/*.cl"), *TESTS.glob("cases/*.cl")])
    programs = [path.read_text().replace('#include "check.h"', header) for path in paths]
    return lines, [re.sub("//.*", "", text) for text in programs]


def mutate(text, rng):
    tokens = TOKEN.findall(text) or [";"]
    at, other = rng.randrange(len(tokens)), rng.randrange(len(tokens))
    choice = rng.random()
    if choice < 0.4 and tokens[at] in FAMILY_OF:
        tokens[at] = rng.choice(FAMILY_OF[tokens[at]])
    elif choice < 0.6:
        alike = [token for token in tokens if token.isidentifier() == tokens[at].isidentifier()]
        tokens[at] = rng.choice(alike)
    elif choice < 0.7:
        del tokens[at : at + rng.choice([1, 1, 2, 5, len(tokens)])]
    elif choice < 0.85:
        tokens.insert(at, rng.choice(rng.choice(FAMILIES)))
    else:
        tokens[at:at] = tokens[other : other + rng.randint(1, 12)]
    return " ".join(f"\n{token}" if token[0] == "#" else token for token in tokens)


def check(text):
    """The text must give valid IR or a located error. Says whether it gave IR."""
    settings = Settings(
        version=(120, 300)[len(text) % 2], pointer_bits=(64, 32)[len(text) % 5 == 0]
    )
    try:
        result = translate(Source("input.cl", text), settings, skip_unused=len(text) % 7 == 0)
    except CompileError as error:
        assert any(found.severity == "error" and found.line for found in error.diagnostics)
        return False
    verify(result.module)
    return True
