"""Each target's numbers for the named address spaces. No other package knows a number."""

from __future__ import annotations

from lanewise.ir.types import CONSTANT, GENERIC, GLOBAL, LOCAL, PRIVATE, Space


class SpaceMap:
    """A number without a name becomes a space of its own, so that it is never lost."""

    def __init__(self, numbers: dict[Space, int]) -> None:
        self._numbers = numbers
        self._spaces = {number: space for space, number in numbers.items()}

    def number(self, space: Space) -> int:
        if space in self._numbers:
            return self._numbers[space]
        return int(space.removeprefix("addrspace "))

    def space(self, number: int) -> Space:
        return self._spaces.get(number) or Space(f"addrspace {number}")


SPIR = SpaceMap({PRIVATE: 0, GLOBAL: 1, CONSTANT: 2, LOCAL: 3, GENERIC: 4})
SPIR_KINDS_OF_GLOBAL = 5, 6, 7  # device memory, host memory, and the built-in variables
AMDGPU = SpaceMap({GENERIC: 0, GLOBAL: 1, LOCAL: 3, CONSTANT: 4, PRIVATE: 5})
AMDGPU_OLD = SpaceMap({PRIVATE: 0, GLOBAL: 1, CONSTANT: 2, LOCAL: 3, GENERIC: 4})  # before LLVM 7
NVPTX = SpaceMap({GENERIC: 0, GLOBAL: 1, LOCAL: 3, CONSTANT: 4, PRIVATE: 5})
CUDA = SpaceMap({PRIVATE: 0, GENERIC: 0, CONSTANT: 1, GLOBAL: 1, LOCAL: 3})
FLAT = SpaceMap({GLOBAL: 0, CONSTANT: 0, LOCAL: 0, PRIVATE: 0, GENERIC: 0})
