"""Coverage-guided fuzzing of the demangler, with atheris.

    python conformance/fuzz_demangler.py FOLDER -max_total_time=600 -max_len=200 -timeout=5

The folder gets built-ins' names as seeds, and then the new inputs. Under each address-space map,
a name must be refused with a ManglingError, or else give a signature that can be printed.
"""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["lanewise.targets"]):
    from lanewise.targets import spaces
    from lanewise.targets.builtins import overloads
    from lanewise.targets.mangling import ManglingError, demangle, find_builtin, symbol

SEEDS = "sincos", "async_work_group_copy", "atomic_fetch_add_explicit", "read_imagef", "vload4"
MAPS = spaces.SPIR, spaces.AMDGPU, spaces.AMDGPU_OLD, spaces.NVPTX


def check(data):
    name = data.decode(errors="surrogateescape")
    space_map = MAPS[len(data) % len(MAPS)]
    found = find_builtin(name, space_map)
    try:
        signature = demangle(name, space_map)
    except ManglingError:
        return
    assert str(signature).startswith(f"{signature.function}(")
    assert found is None or found.function == signature.function


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    for function in SEEDS:
        for index, overload in enumerate(overloads(function)[::9]):
            (folder / f"{function}{index}").write_text(symbol(overload, spaces.SPIR))
    (folder / "array").write_text("_Z1fPA4_U8CLglobalrVK4pairS0_")
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
