"""Coverage-guided fuzzing of the MLIR reader, verifier, printer and lowerings, with atheris.

    python conformance/fuzz_mlir.py FOLDER_OF_MLIR_FILES -max_total_time=600 -max_len=4000

New inputs are added to the folder. An input must be refused with a diagnostic, or else print in
both forms as text that reads back, and then lower to valid IR or be refused there.
"""

import random
import re
import sys

import atheris

with atheris.instrument_imports(include=["lanewise.mlir", "lanewise.ir.dialects"]):
    from lanewise import mlir
    from lanewise.mlir.lowering.program import lower_program

from lanewise.diagnostics import CompileError
from lanewise.driver.mlir import load
from lanewise.ir.ops import KINDS

TOKEN = re.compile(r"[%#@!^]?[A-Za-z_][\w.]*|[%^]\w+|\d+|\s+|.")
WORDS = [*KINDS, *"index i1 i8 i64 f32 f64 bf16 ? * 0 1 -1 3 4294967296 none unit [] {} ()".split()]


def check(data):
    try:
        module = mlir.parse(data)
    except CompileError as error:
        assert str(error)
        return
    for generic in (False, True):
        mlir.parse(mlir.print_module(module, generic))
    try:
        module = load(data, "input.mlir")
        lower_program(module, runs_here=True, checked=True)
    except CompileError as error:
        assert str(error)
        return
    module.attrs = {"untargeted": True}
    mlir.verify(module)


def mutator(data, max_size, seed):
    """Most changes swap a token for one of its kind, so that the result often still reads."""
    generator = random.Random(seed)
    tokens = TOKEN.findall(data.decode(errors="replace"))
    places = [i for i, token in enumerate(tokens) if not token.isspace()]
    if not places or generator.random() < 0.1:
        return atheris.Mutate(data, max_size)
    place = generator.choice(places)
    old, choice = tokens[place], generator.random()
    alike = [
        t
        for t in (*tokens, *WORDS)
        if t[0] == old[0]
        or (
            t[0].isalnum()
            and old[0].isalnum()
            and t[0].isdigit() == old[0].isdigit()
            and "." not in t + old
        )
    ]
    new = generator.choice(alike)
    if choice < 0.3:
        tokens = [new if token == old else token for token in tokens]
    elif choice < 0.8:
        tokens[place] = new
    elif choice < 0.9:
        del tokens[place : place + generator.randint(1, 6)]
    else:
        tokens[place:place] = tokens[place : place + generator.randint(1, 6)]
    return "".join(tokens).encode()[:max_size]


if __name__ == "__main__":
    atheris.Setup(sys.argv, check, custom_mutator=mutator)
    atheris.Fuzz()
