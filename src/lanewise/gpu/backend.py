"""The steps in which the GPU targets differ."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from lanewise.ir.builder import Builder
from lanewise.ir.core import Value
from lanewise.ir.module import Function, Module
from lanewise.ir.types import Space, Type
from lanewise.targets.triples import Triple

Attributes = dict[str, Any]
Resources = dict[str, dict[str, int]]
"""For each kernel, how much it uses of each thing that the target reports."""


class Backend(ABC):
    """One target, made for one processor."""

    name: str  # as in `-t`, and for the library
    label: str  # in messages
    triple: Triple
    intrinsic_prefix: str
    space_tests: dict[Space, str]  # the intrinsics that say where a generic pointer leads
    offset_spaces: tuple[Space, ...]  # pointers into these are offsets, and zero is a valid one
    processor: str
    features = ""
    provided: tuple[str, ...] = ()  # the functions that LLVM or the driver defines
    local_limit: int  # bytes of `local` variables in a kernel

    @abstractmethod
    def entry_parameter(self, type: Type, attrs: Attributes) -> tuple[Type, Attributes]:
        """How a launch passes a parameter."""

    @abstractmethod
    def receive(self, builder: Builder, module: Module, passed: Value, attrs: Attributes) -> Value:
        """The value that the kernel expects, from the one that was passed with these attributes."""

    @abstractmethod
    def entry_attributes(self, kernel: Function) -> Sequence[str]:
        """LLVM's attributes for a kernel."""

    def prepare(self, module: Module) -> None:
        """Add what the target needs, before the built-ins are linked."""
        return

    @abstractmethod
    def lower(self, module: Module) -> None:
        """Rewrite what LLVM lacks, or gets wrong, for this target."""

    def trailer(self) -> str:
        """LLVM text for after the module."""
        return ""

    @abstractmethod
    def finish(self, code: bytes, assembly: bool, module: Module) -> bytes | str:
        """The output, from what LLVM generated."""

    @abstractmethod
    def resources(self, assembly: str) -> Resources:
        """What the generated code says of its kernels."""
