import random
import re

import pytest
from peers import run_tool

from lanewise.diagnostics import Source
from lanewise.ir.types import GENERIC, GLOBAL, PRIVATE
from lanewise.opencl.settings import Settings
from lanewise.opencl.translate import translate
from lanewise.targets import builtins, spaces
from lanewise.targets.ctype import FLOAT, INT, VOLATILE, Pointer
from lanewise.targets.mangling import ManglingError, demangle, find_builtin, mangle, symbol

TARGETS = [("spir64", spaces.SPIR), ("amdgcn-amd-amdhsa", spaces.AMDGPU)]
FEATURES = "named_address_space_builtins work_group_collective_functions atomic_scope_device"


def clang(triple, source, standard="CL3.0"):
    defines = [f"-D__opencl_c_{feature}" for feature in FEATURES.split()]
    flags = "-nogpulib -Xclang -cl-ext=+all -Xclang -disable-llvm-passes -O0 -S -emit-llvm -w"
    text = f"#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{source}"
    arguments = f"--target={triple}", "-xcl", f"-cl-std={standard}", *flags.split(), *defines
    return run_tool("clang-22", *arguments, "-", "-o", "-", stdin=text).decode()


def every_overload():
    return [overload for name in builtins.names() for overload in builtins.overloads(name)]


@pytest.mark.parametrize(("triple", "space_map"), TARGETS)
def test_every_overload_has_the_name_that_clang_gives_it(triple, space_map):
    overloads = [
        overload
        for overload in every_overload()
        if "__OPENCL_CPP_VERSION__" not in overload.requires
        and overload.function not in ("printf", "__translate_sampler_initializer")
    ]
    types = list(dict.fromkeys(param for overload in overloads for param in overload.params))
    names = {type: f"a{index}" for index, type in enumerate(types)}
    params = ", ".join(f"{type} {name}" for type, name in names.items())
    calls = [f"(void){o.function}({', '.join(map(names.get, o.params))});" for o in overloads]
    printed = clang(triple, "\n".join([f"void f({params}) {{", *calls, "}"]))
    called = re.findall(r"call .*?@(_\w+)", printed)
    assert called == [symbol(overload, space_map) for overload in overloads]


@pytest.mark.parametrize("space_map", [spaces.SPIR, spaces.AMDGPU])
def test_demangling_inverts_mangling(space_map):
    for overload in every_overload():
        assert find_builtin(symbol(overload, space_map), space_map) is overload


@pytest.mark.parametrize(("triple", "space_map"), TARGETS)
def test_overloadable_functions_have_clangs_names(triple, space_map):
    lists = [
        "void",
        "private float *a, private float *b, float *c, global const volatile float *d",
        "S s, global S *p, const global S *q, enum E e, enum E f",
        "global float4 *private *a, global float4 *b, local float4 (*c)[3], local float4 *d",
        ", ".join(f"global {t}{n} *{t}_{n}" for t in ("int", "long", "char") for n in (2, 3, 4, 8))
        + ", global char8 *again, char8 value",
        "read_only image2d_t a, write_only image2d_t b, read_only image2d_t c, sampler_t s",
    ]
    source = "typedef struct { int x; } S; enum E { A };\n" + "\n".join(
        f"__attribute__((overloadable)) void f({params}) {{}}" for params in lists
    )
    names = re.findall(r"define .*?@(\w+)", clang(triple, source))
    assert len(names) == len(lists)
    assert [mangle(*demangle(name, space_map), space_map) for name in names] == names
    if space_map is spaces.SPIR:
        assert list(translate(Source("f.cl", source), Settings(300)).module.symbols) == names


@pytest.mark.parametrize(
    ("space_map", "space", "name"),
    [
        (spaces.SPIR, GENERIC, "_Z6sincosfPU3AS4f"),
        (spaces.SPIR, PRIVATE, "_Z6sincosfPf"),
        (spaces.AMDGPU, GENERIC, "_Z6sincosfPf"),
        (spaces.AMDGPU, PRIVATE, "_Z6sincosfPU3AS5f"),
        (spaces.AMDGPU_OLD, GENERIC, "_Z6sincosfPU3AS4f"),
        (spaces.NVPTX, GENERIC, "_Z6sincosfPf"),
        (spaces.SPIR, "addrspace 270", "_Z6sincosfPU5AS270f"),
    ],
)
def test_the_map_decides_the_number(space_map, space, name):
    params = FLOAT, Pointer(FLOAT, space, 0)
    assert mangle("sincos", params, space_map) == name
    assert demangle(name, space_map) == ("sincos", params)


@pytest.mark.parametrize(
    "name", ["_Z10atomic_addPVU3AS1ii", "_Z10atomic_addPU3AS1ii", "_Z10atomic_addPU8CLglobalVii"]
)
def test_other_compilers_spellings_are_found(name):
    expected = builtins.builtin("atomic_add", Pointer(INT, GLOBAL, VOLATILE), INT)
    assert find_builtin(name, spaces.SPIR) is expected


@pytest.mark.parametrize(
    "name",
    ["", "sin", "_Z", "_Z3sin", "_Z9sinf", "_Z3sinS_", "_Z3sinDv_f", "_Z3sinfv", "_Z1fPU3ASxf"],
)
def test_a_bad_name_is_an_error(name):
    with pytest.raises(ManglingError, match="cannot demangle"):
        demangle(name, spaces.SPIR)


def test_damaged_names_never_crash():
    rng = random.Random(1)
    names = [symbol(overload, spaces.SPIR) for overload in every_overload()[::7]]
    damaged = ["_Z1f" + "P" * 100_000 + "f", "_Z" + "9" * 5000]
    for name in names:
        at = rng.randrange(len(name))
        damaged.append(name[:at] + rng.choice("PSUDAKV_0v9é\udc80") + name[at + rng.randrange(2) :])
    refused = 0
    for name in damaged:
        try:
            str(demangle(name, spaces.SPIR))
        except ManglingError:
            refused += 1
    assert len(damaged) / 4 < refused < len(damaged)
