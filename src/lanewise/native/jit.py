"""Loads object code into this process."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import count

from llvmlite import binding

from lanewise.native.machine import LOCK

# An engine is slow to make, but never forgets a library's name and symbols.
_LIBRARIES_PER_ENGINE = 32
_numbers = count()


@lru_cache(maxsize=1)
def _engine(generation: int) -> binding.LLJIT:
    return binding.create_lljit_compiler(use_jit_link=True, suppress_errors=True)


class Library:
    """Loaded code, which is unmapped when the last reference to this object goes."""

    def __init__(self, code: bytes, exports: Iterable[str], imports: Mapping[str, int]) -> None:
        builder = binding.JITLibraryBuilder().add_object_img(code).add_current_process()
        for name in exports:
            builder.export_symbol(name)
        for name, address in imports.items():
            builder.import_symbol(name, address)
        with LOCK:
            number = next(_numbers)
            self._engine = _engine(number // _LIBRARIES_PER_ENGINE)
            self._tracker = builder.link(self._engine, f"lanewise{number}")

    def address(self, symbol: str) -> int:
        return int(self._tracker[symbol])

    def __del__(self) -> None:
        # The tracker refers to the engine's memory, so it must go first.
        if hasattr(self, "_tracker"):
            self._tracker.close()
