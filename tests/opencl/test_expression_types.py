"""Operators and overloads give the types that clang gives, and refuse what clang refuses."""

import random
import re
import subprocess
from itertools import product

import pytest
from peers import tool

from lanewise.diagnostics import CompileError, Source
from lanewise.opencl.settings import Settings
from lanewise.opencl.translate import translate

NUMBERS = "bool char uchar short int uint long ulong half float double".split()
VECTORS = "char4 uchar4 int4 uint4 long4 float4 double4 int2 float2".split()
POINTERS = ["global int *", "global uint *", "local int *", "const global float *", "float *"]
TYPES = NUMBERS + VECTORS + POINTERS
OPERATORS = "+ - * / % & << < == && = += <<= ,".split()
FUNCTIONS = {
    1: "abs sqrt native_sin isnan length clz any convert_int convert_float4 as_int4 get_local_id",
    2: "min fmax pow ldexp dot step mul24 upsample atomic_add vload4 fract shuffle rotate",
    3: "clamp mix fma select bitselect smoothstep vstore4 atomic_cmpxchg mad24",
}


def expressions(seed, count):
    """Over the variables `x0`, `x1`..., which have the types in TYPES."""
    rng = random.Random(seed)
    names = [f"x{index}" for index in range(len(TYPES))]
    found = [f"{operator}{name}" for operator, name in product(["-", "~", "!", "++"], names)]
    while len(found) < count:
        first = rng.choice(names)
        a, b, c = (rng.choice([first, rng.choice(names)]) for _ in range(3))
        arity = rng.randint(1, 3)
        call = f"{rng.choice(FUNCTIONS[arity].split())}({', '.join([a, b, c][:arity])})"
        binary = f"{first} {rng.choice(OPERATORS)} {rng.choice(names)}"
        cast = f"({rng.choice(TYPES)}){a}"
        found += [call, call, binary, binary, cast, f"{rng.choice(names)} ? {a} : {b}"]
    return list(dict.fromkeys(found))


def declarations(text):
    used = sorted({int(number) for number in re.findall(r"\bx(\d+)", text)})
    return " ".join(f"{TYPES[index]} x{index};" for index in used)


def our_type(text):
    """None if the expression is refused."""
    program = f"void f(void) {{ {declarations(text)} struct {{}} probe = ({text}); }}"
    with pytest.raises(CompileError) as caught:
        translate(Source("k.cl", program), Settings(warnings=("-w",)))
    found = re.search("with an expression of type '(.*)'", caught.value.diagnostics[0].message)
    return found and "anonymous" in found.string and found[1]


def differences(seed, count):
    texts = expressions(seed, count)
    types = [our_type(text) for text in texts]
    lines = ["#pragma OPENCL EXTENSION cl_khr_fp16 : enable"]
    for index, (text, type) in enumerate(zip(texts, types, strict=True)):
        check = f"_Generic(({text}), {type}: 0)" if type and type != "void" else text
        lines.append(f"void f{index}(void) {{ {declarations(text)} {check}; }}")
    command = [
        tool("clang-19"),
        *"--target=spir64 -fsyntax-only -w -ferror-limit=0 -x cl -".split(),
    ]
    messages = subprocess.run(
        command, input="\n".join(lines), capture_output=True, text=True
    ).stderr
    refused = dict(re.findall(r"^<stdin>:(\d+):\d+: error: (.*)", messages, re.MULTILINE))
    return [
        f"{declarations(text)} {text}: {type or 'refused'}; clang: {refused.get(str(line))}"
        for line, (text, type) in enumerate(zip(texts, types, strict=True), 2)
        if bool(type) == (str(line) in refused)
    ]


def test_types_match_clang():
    found = differences(seed=1, count=2000)
    assert not found, "\n".join(found)
