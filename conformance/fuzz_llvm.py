"""Coverage-guided fuzzing of the LLVM IR reader, with atheris.

    python conformance/fuzz_llvm.py FOLDER_OF_LL_FILES -max_total_time=600 -max_len=20000

New inputs are added to the folder. An input must be refused with a diagnostic, or else give a
module that prints as valid LLVM IR. LLVM runs in a fork, which is quicker than a new process.
"""

import os
import random
import signal
import sys
from pathlib import Path

import atheris
import llvmlite.binding  # noqa: F401 (each fork needs it)

with atheris.instrument_imports(include=["lanewise.llvm"]):
    from lanewise.llvm.printer import print_module
    from lanewise.llvm.reader.module import Input, read_module, target_of

from lanewise.diagnostics import CompileError, Source
from lanewise.native.normalize import normal_form

sys.path.insert(0, str(Path(__file__).parent.parent / "tests" / "llvm"))
from mutations import mutate


def normalized(data):
    """Empty if LLVM refuses the text, or crashes on it."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            for number in (signal.SIGABRT, signal.SIGSEGV):
                signal.signal(number, signal.SIG_DFL)
            with open(writer, "w") as pipe:
                pipe.write(normal_form(data, is_bitcode=False))
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        text = pipe.read()
    os.waitpid(child, 0)
    return text


def check(data):
    text = normalized(data)
    given = Input("input.ll", text, Source("input.ll", data.decode(errors="replace")))
    try:
        triple = target_of(given)
        module = read_module(given, triple, keep_intrinsics=len(data) % 8 == 0)
    except CompileError as error:
        assert str(error)
        return
    if text:
        assert normalized(print_module(module, triple).encode()), "the printed module is invalid"


def mutator(data, max_size, seed):
    return mutate(data.decode(errors="replace"), random.Random(seed)).encode()[:max_size]


if __name__ == "__main__":
    atheris.Setup(sys.argv, check, custom_mutator=mutator)
    atheris.Fuzz()
