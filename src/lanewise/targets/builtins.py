"""OpenCL's built-in functions as kinds of operation."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir.ops import OpKind
from lanewise.targets.ctype import CType


class Builtin(OpKind):
    """One overload, and the only object for it. Operands have the `ir` types of `params`."""

    __slots__ = ("function", "params", "result")

    def __init__(
        self, function: str, params: tuple[CType, ...], result: CType, traits: int
    ) -> None:
        super().__init__(f"cl.{function}", "builtin", traits)
        self.function = function
        self.params = params
        self.result = result


def overloads(function: str, pointer_bits: int = 64) -> Sequence[Builtin]:
    """Every overload of a built-in; none if the name is not one."""
    raise NotImplementedError


def builtin(function: str, *params: CType, pointer_bits: int = 64) -> Builtin | None:
    """The overload with exactly these parameters."""
    return next((b for b in overloads(function, pointer_bits) if b.params == params), None)
