"""Runs passes on LLVM IR, as the flags of LLVM's `opt` ask."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.diagnostics import OptionError
from lanewise.driver.llvm import normalize
from lanewise.ir.module import Module
from lanewise.ir.types import GENERIC
from lanewise.llvm.printer import print_module
from lanewise.llvm.reader.module import read_module, target_of
from lanewise.passes.names import PASSES
from lanewise.passes.simplify_libcalls import NATIVE, Library, simplify_libcalls
from lanewise.passes.sized_pipes import sized_pipes

_SETTINGS = "S", "O0", "verify", "mtriple", "amdgpu-prelink"
_LIBCALLS = "simplify-libcalls", "amdgpu-simplify-libcall", "amdgpu-use-native"
_LEVELS = "O1", "O2", "O3"  # each includes the simplification of library calls


def run_passes(data: bytes, name: str, flags: Sequence[str]) -> str:
    """Each flag may have its dashes or not, and has its value after an equals sign."""
    requests = [flag.lstrip("-").partition("=")[::2] for flag in flags]
    steps = [
        step.removeprefix("default<").removesuffix(">")
        for key, value in requests
        for step in (value.split(",") if key == "passes" else [key])
    ]
    for step in steps:
        if step not in (*PASSES, *_LIBCALLS, *_SETTINGS):
            raise OptionError.choice("pass", step, [*PASSES, *_LIBCALLS])
    settings, given = dict(requests), normalize(data, name)
    triple = target_of(given, settings.get("mtriple", ""))
    library = _library(settings, triple.family == "amdgcn")
    module = read_module(given, triple, keep_intrinsics=True)
    first = next((i for i, step in enumerate(steps) if step in (*_LIBCALLS, *_LEVELS)), None)
    for index, step in enumerate(steps):
        if index == first:
            _simplify_calls(module, library, "amdgpu-prelink" in settings)
        if step in PASSES:
            PASSES[step](module)
    return print_module(module, triple)


def _library(settings: dict[str, str], is_amd: bool) -> Library:
    """AMD's library is taken to be linked already, unless -amdgpu-prelink says otherwise."""
    is_prelink = "amdgpu-prelink" in settings
    native = frozenset({"sqrt"} if is_prelink else ())
    if "amdgpu-use-native" in settings:
        listed = settings["amdgpu-use-native"]
        native = NATIVE if listed in ("", "all") else frozenset(listed.split(","))
    for function in sorted(native - NATIVE):
        raise OptionError.choice("function with a native form", function, sorted(NATIVE))
    return Library(is_open=is_prelink or not is_amd, sincos_space=GENERIC, native=native)


def _simplify_calls(module: Module, library: Library, has_sized_pipes: bool) -> None:
    for function in module.functions:
        simplify_libcalls(function, module, library)
        if has_sized_pipes:
            sized_pipes(function, module)
