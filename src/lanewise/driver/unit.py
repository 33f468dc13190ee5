"""One input with its options: reading it by language, and emitting it for a target."""

from __future__ import annotations

import os
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from lanewise.diagnostics import Diagnostic, OptionError, Report, Source
from lanewise.driver.guard import Compiling
from lanewise.driver.options import Options
from lanewise.ir.module import Module
from lanewise.opencl.settings import Settings
from lanewise.targets.ctype import CType

if TYPE_CHECKING:
    from lanewise.driver.records import Records

T = TypeVar("T")

SUFFIXES = {".cl": "opencl", ".clcpp": "clcpp", ".ll": "llvm", ".bc": "llvm", ".mlir": "mlir"}
TARGETS = {  # the module of this package and its function
    "spirv": ("spirv", "emit"),
    "amdgpu": ("gpu", "emit_amdgpu"),
    "ptx": ("gpu", "emit_ptx"),
    "cpu": ("cpu", "emit"),
    "llvm": ("llvm", "emit"),
    "mlir": ("mlir", "emit"),
}
GPU_TARGETS = "amdgpu", "ptx"


class Summary(NamedTuple):
    """What can be known of a unit without its IR."""

    warnings: list[Diagnostic]
    kernels: list[str]
    types: dict[str, CType]  # by typedef name, and as "struct tag"


class _Reading(NamedTuple):
    module: Module
    summary: Summary


class Unit:
    """Nothing is read until it is needed, and with the disk cache perhaps never.

    `included` has every path that an `#include` tried, with its content or None. Later readings
    use those contents, and a pickle carries them, so a unit does not depend on the disk.
    """

    def __init__(self, name: str, data: bytes, options: Options, use_cache: bool = True) -> None:
        self.name = name
        self.data = data
        self.options = options._replace(language=options.language or language_of(name))
        self.included = dict(options.settings.snapshot)
        self._use_cache = use_cache
        self._records = self._open_records() if use_cache else None
        self._summary: Summary | None = None
        self._readings: dict[tuple[str, int], _Reading] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        settings = self.options.settings._replace(snapshot=tuple(self.included.items()))
        options = self.options._replace(settings=settings)
        return Unit, (self.name, self.data, options, self._use_cache)

    @property
    def module(self) -> Module:
        """The IR for the CPU. It is shared: work on a copy."""
        return self._read(self._settings_for("cpu")).module

    @property
    def summary(self) -> Summary:
        """Runs the front end, unless the disk cache has the answer."""
        if self._summary is None and self._records:
            self._summary = self._records.find_summary(self.included)
        if self._summary is None:
            self._summary = self._read(self.options.settings).summary
            if self._records:
                self._records.keep_summary(self.included, self._summary)
        return self._summary

    @property
    def cpu_summary(self) -> Summary:
        """Another `--target` can give other kernels, by its macros, and other sizes of types."""
        settings = self._settings_for("cpu")
        return self.summary if settings == self.options.settings else self._read(settings).summary

    def cached(self, key: tuple[object, ...], build: Callable[[], T], native: bool = True) -> T:
        """What `build` gives, from the disk cache if possible.

        The unit's text, includes and options are part of every key; so are LLVM's version and
        the host's CPU if `native` is set. `key` must have, as plain values, all else that counts.
        """

        def guarded() -> T:
            return self._compile(build, " ".join(map(str, key[:2])))

        if self._records and self.summary:
            return self._records.fetch(key, guarded, self.included, native)
        return guarded()

    def emit(self, target: str, arch: str | None = None, assembly: bool = False) -> bytes | str:
        if target not in TARGETS:
            raise OptionError.choice("target", target, list(TARGETS))

        def build() -> bytes | str:
            module = self._read(self._settings_for(target)).module
            back_end, function = TARGETS[target]
            emit = getattr(import_module(f"lanewise.driver.{back_end}"), function)
            output: bytes | str = emit(module, self.options, self._arch(arch), assembly)
            return output

        native = target not in ("spirv", "mlir") or self.options.language == "llvm"
        return self.cached(("emit", target, arch, assembly), build, native)

    def header(self, arch: str | None = None) -> str:
        """The C header for the object that `emit("cpu", arch)` gives."""

        def build() -> str:
            from lanewise.driver.cpu import header

            return header(self.module, self.options, self._arch(arch))

        return self.cached(("header", arch), build)

    def resources(self, target: str, arch: str | None = None) -> dict[str, dict[str, int]]:
        """The registers and memory that each kernel uses on a GPU."""
        if target not in GPU_TARGETS:
            raise OptionError.choice("GPU target", target, GPU_TARGETS)

        def build() -> dict[str, dict[str, int]]:
            from lanewise.driver.gpu import resources

            module = self._read(self._settings_for(target)).module
            return resources(module, self.options, target, self._arch(arch))

        return self.cached(("resources", target, arch), build)

    def warnings_for(self, target: str) -> list[Diagnostic]:
        """Runs the front end just as `emit` does, which then need not."""
        return self._read(self._settings_for(target)).summary.warnings

    def preprocess(self, line_markers: bool) -> tuple[str, list[Diagnostic]]:
        """OpenCL C with its directives and macros carried out, and the warnings."""
        from lanewise.opencl.preprocessor import expand_all
        from lanewise.opencl.preprocessor.printing import print_tokens

        report = Report(self.options.settings.warnings)
        with Compiling(self.name):
            tokens, self.included = expand_all(self.source, self.options.settings, report)
            report.check()
            return print_tokens(tokens, line_markers), report.diagnostics

    def _arch(self, given: object) -> str | None:
        """As text, so that `arch=80` is an unknown name like any other."""
        return str(given) if given else self.options.arch

    def _settings_for(self, target: str) -> Settings:
        """The CPU and SPIR-V have the same features, so one reading can serve both."""
        settings = self.options.settings
        if target in ("llvm", "mlir") or self.options.language != "opencl":
            return settings
        if target == "spirv":
            return settings._replace(target=target)
        return settings._replace(target="spirv" if target == "cpu" else target, pointer_bits=64)

    def _open_records(self) -> Records | None:
        # What clang makes of C++ for OpenCL depends on files that only clang sees.
        is_repeatable = self.options.language != "clcpp" and not self.options.time_passes
        if not is_repeatable:
            return None
        from lanewise.driver.cache import user_cache
        from lanewise.driver.records import Records

        cache = user_cache()
        return Records(cache, self.name, self.data, self.options) if cache else None

    def _read(self, settings: Settings) -> _Reading:
        variant = settings.target, settings.pointer_bits
        if variant not in self._readings:
            reading = self._compile(lambda: self._run_front_end(settings), "front end")
            self._readings[variant] = reading
        return self._readings[variant]

    def _compile(self, step: Callable[[], T], title: str) -> T:
        with Compiling(self.name):
            if not self.options.time_passes:
                return step()
            from lanewise.driver.timing import timed

            with timed(f"{self.name}: {title}"):
                return step()

    def _run_front_end(self, settings: Settings) -> _Reading:
        if self.options.language == "opencl":
            from lanewise.opencl.translate import translate

            settings = settings._replace(snapshot=tuple(self.included.items()))
            translation = translate(self.source, settings)
            self.included |= translation.included
            module, warnings, types = translation.module, translation.warnings, translation.types
        elif self.options.language == "clcpp":
            from lanewise.driver.clang import read_cpp

            (module, warnings), types = read_cpp(self.data, self.name, self.options), {}
        else:
            reader = import_module(f"lanewise.driver.{self.options.language}")
            module, warnings, types = reader.read(self.data, self.name, self.options), [], {}
        kernels = [kernel.symbol for kernel in module.kernels]
        return _Reading(module, Summary(warnings, kernels, types))

    @property
    def source(self) -> Source:
        return Source(self.name, self.data.decode(errors="surrogateescape"))


def language_of(path: str) -> str:
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in SUFFIXES:
        message = f"cannot tell the language of '{path}': its name ends in none of"
        raise OptionError.at(None, f"{message} {', '.join(SUFFIXES)}; say it with -x or language=")
    return SUFFIXES[suffix]
