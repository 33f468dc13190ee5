"""Coverage-guided fuzzing of the OpenCL C front end, with atheris.

    python conformance/fuzz_opencl.py FOLDER -max_total_time=600 -max_len=6000 -timeout=20

The folder gets the tests' programs as seeds, and then the new inputs. An input must be refused
with a located diagnostic, or else give a module that the verifier accepts.
"""

import random
import sys
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parent.parent / "tests" / "opencl"))
with atheris.instrument_imports(include=["lanewise.opencl"]):
    from token_mutations import check, mutate, seeds


def mutator(data, max_size, seed):
    rng = random.Random(seed)
    if rng.random() < 0.1:
        return atheris.Mutate(data, max_size)
    return mutate(data.decode(errors="replace"), rng).encode()[:max_size]


def check_bytes(data):
    check(data.decode(errors="replace"))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    short, long = seeds()
    for index, text in enumerate(short + long):
        (folder / f"seed{index}.cl").write_text(text)
    atheris.Setup(sys.argv, check_bytes, custom_mutator=mutator)
    atheris.Fuzz()
