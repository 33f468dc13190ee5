"""A kernel's machine code: one variant for each kind of launch that it has seen.

Knowing the work-group size, the images' formats and that buffers do not overlap makes for faster
code, so a launch that breaks a variant's assumptions gets another.
"""

from __future__ import annotations

from weakref import WeakKeyDictionary

from lanewise.driver.unit import Unit
from lanewise.native.jit import Library
from lanewise.native.machine import LOCK
from lanewise.simd.abi import Compiled, Shape

_variables: WeakKeyDictionary[Unit, Library] = WeakKeyDictionary()


class Variant:
    def __init__(self, unit: Unit, name: str, shape: Shape) -> None:
        def build() -> Compiled:
            from lanewise.driver.cpu import compile_kernel

            return compile_kernel(unit.module, name, unit.options, shape)

        (self.entry, self.texels, self.printf_formats), code, imports = unit.cached(
            ("code", name, *shape), build
        )
        self.shape = shape
        self._variables = _program_variables(unit) if imports else None
        addresses = {name: self._variables.address(name) for name in imports if self._variables}
        self.is_watched = unit.options.check == "full"
        if self.is_watched:
            from lanewise.runtime.shadow import watch_addresses

            addresses |= watch_addresses()
        self._library = Library(code, [self.entry.symbol], addresses)
        self.address = self._library.address(self.entry.symbol)

    def serves(self, shape: Shape) -> bool:
        if not self.entry.sees_groups:
            shape = shape._replace(local_size=self.shape.local_size)
        elif shape.local_size and shape.local_size == self.shape.local_size:
            shape = shape._replace(global_size=self.shape.global_size)
        return shape == self.shape


def _program_variables(unit: Unit) -> Library:
    def build() -> tuple[bytes, list[str]]:
        from lanewise.driver.cpu import compile_variables

        return compile_variables(unit.module)

    with LOCK:
        if unit not in _variables:
            _variables[unit] = Library(*unit.cached(("variables",), build), {})
        return _variables[unit]
