"""Random MLIR with variables in nested regions gives the same results after `--mem2reg`."""

from itertools import count
from random import Random

import pytest

import lanewise
from lanewise.diagnostics import Source
from lanewise.mlir.parser import read_module
from lanewise.mlir.printer import print_module
from lanewise.passes.names import PASSES

TYPE = "memref<3xi32>"

# `$` is a number of its own, `COND` a truth value and `BODY` more statements.
SHAPES = [
    "scf.if COND {\nBODY}",
    "scf.if COND {\nBODY} else {\nBODY}",
    "%r$ = scf.if COND -> i32 {\nBODY scf.yield %a : i32\n} else {\nBODY scf.yield %b : i32\n}\n"
    f"memref.store %r$, %m[%c1] : {TYPE}",
    "scf.for %i$ = %c0 to %n step %c1 {\nBODY}",
    "affine.for %i$ = 0 to 2 {\nBODY}",
    "scf.index_switch %n\ncase 1 {\nBODY scf.yield\n}\ndefault {\nBODY}",
    "%r$ = scf.while (%i$ = %c0) : (index) -> index {\nBODY"
    "%go$ = arith.cmpi slt, %i$, %n : index\nscf.condition(%go$) %i$ : index\n"
    "} do {\n^bb0(%j$: index):\nBODY%k$ = arith.addi %j$, %c1 : index\nscf.yield %k$ : index\n}",
    "scf.execute_region {\ncf.cond_br COND, ^x$, ^y$\n^x$:\nBODYcf.br ^y$\n^y$:\nBODYscf.yield\n}",
]


def statements(random, numbers, depth):
    text = ""
    for _ in range(random.randint(0, 2) if depth < 3 else 3):
        n, (source, target) = next(numbers), random.choices(range(3), k=2)
        text += f"%v{n} = memref.load %m[%c{source}] : {TYPE}\n"
        if depth and random.random() < 0.6:
            text += f"%t{n} = arith.trunci %v{n} : i32 to i1\n"
            first, *rest = random.choice(SHAPES).replace("$", str(n)).split("BODY")
            shape = first + "".join(statements(random, numbers, depth - 1) + x for x in rest)
            text += shape.replace("COND", f"%t{n}") + "\n"
        else:
            operation = random.choice(["addi", "muli", "xori"])
            text += f"%w{n} = arith.{operation} %v{n}, %{random.choice('ab')} : i32\n"
            text += f"memref.store %w{n}, %m[%c{target}] : {TYPE}\n"
    return text


def function(random, name):
    return "\n".join(
        [
            f"func.func @{name}(%a: i32, %b: i32, %n: index) -> (i32, i32, i32) {{",
            f"%m = memref.alloca() : {TYPE}",
            *[f"%c{i} = arith.constant {i} : index" for i in range(3)],
            *[f"memref.store %{'aba'[i]}, %m[%c{i}] : {TYPE}" for i in range(3)],
            statements(random, count(), 3),
            *[f"%end{i} = memref.load %m[%c{i}] : {TYPE}" for i in range(3)],
            "return %end0, %end1, %end2 : i32, i32, i32\n}\n",
        ]
    )


@pytest.mark.parametrize("passes", ["mem2reg", "mem2reg canonicalize cse licm"])
def test_results_stay_the_same(passes):
    random, names = Random(passes), [f"f{i}" for i in range(20)]
    text = "".join(function(random, name) for name in names)
    module = read_module(Source("random.mlir", text))
    for name in passes.split():
        PASSES[name](module)
    promoted = print_module(module)
    assert "memref" not in promoted
    before, after = (lanewise.compile(t, "-O0", language="mlir") for t in (text, promoted))
    for name in names:
        for arguments in (3, 8, 0), (6, 5, 1), (7, 9, 2):
            assert after.functions[name](*arguments) == before.functions[name](*arguments), name
