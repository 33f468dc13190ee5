"""`Program`, and the two ways to make one."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

from lanewise.diagnostics import CompileError, CompileWarning, Diagnostic
from lanewise.driver.files import read_input
from lanewise.driver.options import parse_options
from lanewise.driver.unit import Unit

if TYPE_CHECKING:
    import numpy as np

    from lanewise.runtime.kernel import Kernel

T = TypeVar("T")


class Members(Mapping[str, T]):
    """Named things of a program, each made when it is first asked for."""

    def __init__(self, what: str, names: Iterable[str], make: Callable[[str], T]) -> None:
        self._what = what
        self._names = dict.fromkeys(names)
        self._make = make
        self._made: dict[str, T] = {}

    def __getitem__(self, name: str) -> T:
        if name in self._made:
            return self._made[name]
        if name not in self:
            raise KeyError(self.missing(name))
        return self._made.setdefault(name, self._make(name))

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def missing(self, name: str) -> str:
        return f"the program has no {self._what} '{name}'; it has {', '.join(self) or 'none'}"


class Program:
    """A checked input. Its kernels are its attributes, and get machine code when first launched.

    It pickles as its source, included files and options.
    """

    def __init__(self, unit: Unit) -> None:
        def make_kernel(name: str) -> Kernel:
            from lanewise.runtime.kernel import Kernel

            if name not in unit.cpu_summary.kernels:
                message = f"kernel '{name}' exists for {unit.options.triple}, but not for the CPU"
                raise CompileError.at(None, message)
            if unit.options.language == "mlir":
                from lanewise.runtime.memref_kernel import MemRefKernel

                return MemRefKernel(unit, name)
            return Kernel(unit, name)

        self.unit = unit
        self.warnings: list[Diagnostic] = unit.summary.warnings
        self.kernels = Members("kernel", unit.summary.kernels, make_kernel)

    @cached_property
    def functions(self) -> Mapping[str, Callable[..., Any]]:
        """MLIR's functions by name. They take arrays for memrefs, and return their results."""
        from lanewise.runtime.functions import functions_of

        return functions_of(self.unit)

    @cached_property
    def dtypes(self) -> Mapping[str, np.dtype[Any]]:
        """NumPy's dtype for each typedef name, and for each struct or union by its tag."""
        from lanewise.runtime.dtypes import dtype_of

        types = self.unit.cpu_summary.types
        types = {name.split()[-1]: type for name, type in types.items()} | types
        return Members("type", types, lambda name: dtype_of(types[name]))

    @overload
    def emit(self, target: Literal["spirv", "amdgpu", "cpu"], arch: str | None = None) -> bytes: ...
    @overload
    def emit(self, target: Literal["ptx", "llvm", "mlir"], arch: str | None = None) -> str: ...
    @overload
    def emit(self, target: str, arch: str | None = None, assembly: bool = False) -> bytes | str: ...

    def emit(self, target: str, arch: str | None = None, assembly: bool = False) -> bytes | str:
        """The program for "spirv", "amdgpu" or "cpu" as bytes, or for "ptx", "llvm" or "mlir" as
        text. With `assembly`, all are text."""
        return self.unit.emit(target, arch, assembly)

    def header(self, arch: str | None = None) -> str:
        """The C header with which a program launches the kernels of `emit("cpu", arch)`."""
        return self.unit.header(arch)

    def resources(self, target: str, arch: str | None = None) -> dict[str, dict[str, int]]:
        """For each kernel, the registers and memory that it uses on "amdgpu" or "ptx"."""
        return self.unit.resources(target, arch)

    def __getattr__(self, name: str) -> Kernel:
        if name not in self.kernels:
            is_mlir = self.unit.options.language == "mlir"
            hint = ". A func.func is in program.functions" if is_mlir else ""
            raise AttributeError(self.kernels.missing(name) + hint)
        kernel = self.__dict__[name] = self.kernels[name]
        return kernel

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self.kernels})

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (self.unit,)

    def __repr__(self) -> str:
        return f"<lanewise.Program {self.unit.name}: {', '.join(self.kernels) or 'no kernels'}>"


def compile(
    source: str | bytes,
    options: str | Sequence[str] | None = None,
    *,
    language: str | None = None,
    check: str = "bounds",
    name: str | os.PathLike[str] = "<source>",
) -> Program:
    """Compile a text, which is OpenCL C unless `language` says "clcpp", "llvm" or "mlir".

    `options` are clang's flags. `check` is "bounds", "full" or "off". `name` is for messages.
    """
    if not isinstance(source, str | bytes):
        raise TypeError(f"the source must be text, not {type(source).__name__}; load() reads files")
    parsed = parse_options(options, check, language)
    parsed = parsed._replace(language=parsed.language or "opencl")
    data = source.encode(errors="surrogateescape") if isinstance(source, str) else source
    try:
        return _checked(Unit(os.fsdecode(name), data, parsed))
    except CompileError as error:
        if b"\n" not in data and os.path.isfile(data):
            hint = "compile() takes the text of a program; load() reads a file"
            error.diagnostics[0].notes.append(Diagnostic("note", hint))
        raise


def load(
    path: str | os.PathLike[str],
    options: str | Sequence[str] | None = None,
    *,
    language: str | None = None,
    check: str = "bounds",
) -> Program:
    """Compile a file, as `compile` does a text. Its suffix tells its language."""
    name = os.fsdecode(path)
    if "\n" in name and not os.path.exists(name):
        raise CompileError.at(None, "load() takes a file's name; compile() takes the text")
    return _checked(Unit(name, read_input(name), parse_options(options, check, language)))


def _checked(unit: Unit) -> Program:
    program = Program(unit)
    if program.warnings:
        warnings.warn("\n".join(["", *map(str, program.warnings)]), CompileWarning, stacklevel=3)
    return program
