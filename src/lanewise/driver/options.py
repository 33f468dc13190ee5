"""Build options, read from the flags of clang, clBuildProgram and llvm-spirv."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from lanewise.diagnostics import CompileError, OptionError
from lanewise.opencl.settings import VERSIONS, Settings

CHECKS = "bounds", "full", "off"
LANGUAGES = "opencl", "clcpp", "llvm", "mlir"


class Options(NamedTuple):
    settings: Settings = Settings()
    words: tuple[str, ...] = ()  # the flags as they were given
    language: str = ""  # empty if the flags do not say
    check: str = "bounds"
    opt_level: int = 2
    triple: str = ""  # of --target
    arch: str | None = None  # of -mcpu or -march
    spirv_max_version: tuple[int, int] | None = None
    spirv_argument_info: bool = False  # keep the names and types of kernel parameters
    uniform_work_groups: bool = False
    time_passes: bool = False
    simd_width: int = 0  # the CPU's lanes; 0 lets the compiler choose


_UNSAFE_MATH = {"unsafe_math": True, "no_signed_zeros": True}
_FAST_MATH = {**_UNSAFE_MATH, "finite_math": True, "fast_relaxed_math": True}

# What each flag sets, in the options or in their settings.
_SWITCHES: dict[str, dict[str, Any]] = {
    "-cl-opt-disable": {"opt_level": 0},
    **{f"-O{level}": {"opt_level": level} for level in range(4)},
    **{f"-O{letter}": {"opt_level": 2} for letter in ("", "s", "z")},
    "-Og": {"opt_level": 1},
    "-Ofast": {"opt_level": 3, **_FAST_MATH},
    "-cl-single-precision-constant": {"single_precision_constant": True},
    "-cl-no-signed-zeros": {"no_signed_zeros": True},
    "-fno-signed-zeros": {"no_signed_zeros": True},
    "-cl-finite-math-only": {"finite_math": True},
    "-ffinite-math-only": {"finite_math": True},
    "-cl-unsafe-math-optimizations": _UNSAFE_MATH,
    "-funsafe-math-optimizations": _UNSAFE_MATH,
    "-cl-fast-relaxed-math": _FAST_MATH,
    "-ffast-math": _FAST_MATH,
    "-fno-fast-math": dict.fromkeys(_FAST_MATH, False),
    **{f"-ffp-contract={mode}": {"fp_contract": mode != "off"} for mode in ("on", "off", "fast")},
    "-cl-uniform-work-group-size": {"uniform_work_groups": True},
    "-cl-kernel-arg-info": {"spirv_argument_info": True},
    "--spirv-gen-kernel-arg-name-md": {"spirv_argument_info": True},
    "-create-library": {"create_library": True},
    "-fsyntax-only": {"check_all": True},
    "--time-passes": {"time_passes": True},
    **{f"-fsimd-width={1 << n}": {"simd_width": 1 << n} for n in range(7)},
    "-m32": {"pointer_bits": 32},
    "-m64": {"pointer_bits": 64},
}

# These ask for what is done anyway, permit what is never done, or concern clang's own workings.
_HARMLESS = frozenset(
    """-c -pipe -cc1 -cl-mad-enable -cl-strict-aliasing -cl-no-subgroup-ifp -cl-no-stdinc
    -cl-fp32-correctly-rounded-divide-sqrt -enable-link-options -finclude-default-header
    -fdeclare-opencl-builtins -fno-builtin -ffreestanding -nostdinc -nostdlib -nogpulib -nogpuinc
    -fPIC -fpic -fstrict-aliasing -fno-strict-aliasing -fno-math-errno -fsigned-char
    -fno-discard-value-names -disable-O0-optnone -disable-llvm-passes -opaque-pointers
    -no-opaque-pointers -fintegrated-objemitter -pedantic -Qunused-arguments -emit-llvm
    -emit-llvm-bc -g -g0 -g1 -g2 -g3 -gline-tables-only -cl-nv-verbose -fno-inline
    -funroll-loops -fno-unroll-loops -fno-vectorize -fno-slp-vectorize -fomit-frame-pointer
    -cl-denorms-are-zero -no-enable-noundef-analysis -finline-functions -fno-exceptions
    -fno-stack-protector""".split()
)
_HARMLESS_PREFIXES = (
    "-fno-builtin-",
    "-ferror-limit=",
    "-fvisibility=",
    "--rocm-path=",
    "-gdwarf",
    "--spirv-ext=",
)

# Flags with a value, which is joined to them or is the next word. Longer ones come first.
_VALUED = """--spirv-max-version --target -target -triple -cl-std -cl-ext -include
    -isystem -iquote -march -mcpu --std -std -D -U -I -x""".split()
_LANGUAGE_NAMES = {"cl": "opencl", "ir": "llvm", **{name: name for name in LANGUAGES}}
_ARCHITECTURES = {  # the first part of a triple
    **dict.fromkeys(("spir", "spir64", "spirv", "spirv32", "spirv64"), "spirv"),
    "amdgcn": "amdgpu",
    "nvptx64": "ptx",
    **dict.fromkeys(("x86_64", "aarch64", "arm64"), "cpu"),
}
# Other systems have their own object formats or pointer widths, and LLVM aborts on some.
_SYSTEMS = r"linux(-gnu|-musl|-android\d*)?|(darwin|macosx?|\w+bsd)[\d.]*|(none-)?elf|none|unknown"
_CPU_TRIPLE = rf"\w+((-\w+)?-({_SYSTEMS}))?"


def parse_options(
    flags: str | Sequence[str] | None = (), check: str = "bounds", language: str | None = None
) -> Options:
    options, others = parse_known(split_words(flags) if isinstance(flags, str) else flags or ())
    if others:
        raise unknown_option(others[0])
    if check not in CHECKS:
        raise OptionError.choice("check", check, CHECKS)
    if language is not None and language not in LANGUAGES:
        raise OptionError.choice("language", language, LANGUAGES)
    if language is None or (language, options.language) == ("opencl", "clcpp"):
        language = options.language
    return options._replace(check=check, language=language)


def split_words(flags: str) -> list[str]:
    import shlex

    try:
        return shlex.split(flags)
    except ValueError as error:
        raise OptionError.at(None, f"cannot read the options: {error}") from None


def parse_known(flags: Sequence[str]) -> tuple[Options, list[str]]:
    """The options, and the words that are none of their flags."""
    values: dict[str, Any] = {}
    others = []
    kept: list[str] = []
    words = (str(word) for word in flags if word != "-Xclang")
    for word in words:
        if word in _SWITCHES:
            values |= _SWITCHES[word]
        elif word == "-w" or (word.startswith("-W") and not word.startswith("-Wp,")):
            _append(values, "warnings", word)
        elif flag := next((flag for flag in _VALUED if word.startswith(flag)), None):
            value = (
                next(words, None) if word == flag else word[len(flag) :].removeprefix("=").lstrip()
            )
            if not value:
                raise OptionError.at(None, f"option '{flag}' needs a value")
            _apply(values, flag, value)
            if word == flag:
                kept.append(word)
                word = value
        elif word not in _HARMLESS and not word.startswith(_HARMLESS_PREFIXES):
            others.append(word)
            continue
        kept.append(word)
    if values.pop("is_cpp", False) and values.get("language", "opencl") == "opencl":
        values["language"] = "clcpp"
    settings = Settings(**{name: values.pop(name) for name in Settings._fields if name in values})
    return Options(settings, tuple(kept), **values), others


def unknown_option(word: str, also_known: Sequence[str] = ()) -> CompileError:
    known = [*_SWITCHES, *sorted(_HARMLESS), *_VALUED, *also_known]
    return OptionError.choice("option", word.partition("=")[0] or word, known)


def _apply(values: dict[str, Any], flag: str, value: str) -> None:
    if flag == "-D":
        name, equals, text = value.partition("=")
        _append(values, "defines", (name, text if equals else "1"))
    elif flag == "-U":
        _append(values, "defines", (value, None))
    elif flag in ("-I", "-isystem", "-iquote"):
        _append(values, "include_paths", value)
    elif flag == "-include":
        _append(values, "forced_includes", value)
    elif flag == "-cl-ext":
        for request in filter(None, value.split(",")):
            signed = request if request[0] in "+-" else f"+{request}"
            _append(values, "extensions", signed)
    elif flag.endswith("-std"):
        values |= _standard(value)
    elif flag == "-x":
        values["language"] = _chosen("language", value, _LANGUAGE_NAMES)
    elif flag in ("-march", "-mcpu"):
        values["arch"] = value
    elif flag == "--spirv-max-version":
        versions = {f"1.{minor}": (1, minor) for minor in range(7)}
        values["spirv_max_version"] = _chosen("SPIR-V version", value, versions)
    else:
        target = target_of_triple(value)
        if target == "cpu" and not re.fullmatch(_CPU_TRIPLE, value):
            message = f"unsupported target triple '{value}'; CPU code is for Linux, BSD and macOS"
            raise OptionError.at(None, message)
        values["triple"] = value
        values["target"] = "spirv" if target == "cpu" else target
        values["pointer_bits"] = 32 if _architecture(value) in ("spir", "spirv32") else 64


def _append(values: dict[str, Any], name: str, item: object) -> None:
    values[name] = (*values.get(name, ()), item)


def _chosen(what: str, value: str, choices: dict[str, Any]) -> Any:
    if value not in choices:
        raise OptionError.choice(what, value, list(choices))
    return choices[value]


def _standard(name: str) -> dict[str, Any]:
    if name.upper().startswith("CLC++"):
        return {"is_cpp": True}
    versions = {f"CL{version / 100}": version for version in VERSIONS}
    return {"version": _chosen("OpenCL C version", name.upper(), {**versions, "CL": 100})}


def target_of_triple(triple: str) -> str:
    if target := _ARCHITECTURES.get(_architecture(triple)):
        return target
    is_short_name = triple in (*_ARCHITECTURES.values(), *LANGUAGES)
    hint = (
        f"did you mean -t {triple}?"
        if is_short_name
        else f"lanewise has {', '.join(_ARCHITECTURES)}"
    )
    raise OptionError.at(None, f"unsupported target triple '{triple}'; {hint}")


def _architecture(triple: str) -> str:
    """Without the version that `spirv64v1.2` has."""
    return triple.partition("-")[0].partition("v1.")[0]
