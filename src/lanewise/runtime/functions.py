"""Calls an MLIR program's functions from Python."""

from __future__ import annotations

import ctypes
import signal
import struct
import sys
import threading
import weakref
from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from lanewise.diagnostics import CompileError, KernelError, LaunchError
from lanewise.driver.functions import (
    MAIN_NAMES,
    Compiled,
    Listing,
    compile_functions,
    list_functions,
)
from lanewise.driver.unit import Unit
from lanewise.mlir.lowering.faults import RECORD_WORDS
from lanewise.mlir.lowering.interface import Slot
from lanewise.native.jit import Library
from lanewise.runtime import memrefs, runner
from lanewise.runtime.function_values import Arguments, is_supported, packer, unpack_numbers
from lanewise.runtime.program import Members

_MOST_ALONE = 4
_ENTRY = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_int)
_Record = ctypes.c_int64 * RECORD_WORDS
_free = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(("free", runner.LIBC))


def functions_of(unit: Unit) -> Mapping[str, Function]:
    code = _Code(unit)
    return Members("function", code.names, lambda name: Function(code, name))


class _Code:
    """Compiles the first few functions that are called one by one, and then all at once.

    Functions that share variables must be in one object from the start.
    """

    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._loaded: dict[str, tuple[Compiled, Library]] = {}
        self._lock = threading.Lock()
        listing = Listing([], False)
        if unit.options.language == "mlir":
            listing = unit.cached(("functions",), lambda: list_functions(unit.data, unit.name))
        self.names, self._share_variables = listing

    def __getitem__(self, name: str) -> tuple[Compiled, Library]:
        with self._lock:
            if name not in self._loaded:
                is_alone = not self._share_variables and len(self._loaded) < _MOST_ALONE
                unit, names = self._unit, [name] if is_alone else self.names
                build = partial(compile_functions, unit.data, unit.name, unit.options, names)
                compiled = unit.cached(("code", *names), build)
                self._loaded |= dict.fromkeys(names, (compiled, _load(compiled)))
            return self._loaded[name]

    def __reduce__(self) -> tuple[Any, ...]:
        return _Code, (self._unit,)


def _load(compiled: Compiled) -> Library:
    beside_stdio = not runner.STDIO.isdisjoint(compiled.imports)
    imports = {}
    for name, error in compiled.imports.items():
        address = runner.address_of(name, beside_stdio)
        if address is None:
            raise CompileError([error])
        imports[name] = address
    try:
        return Library(
            compiled.code, [interface.symbol for interface in compiled.interfaces.values()], imports
        )
    except RuntimeError as error:
        raise CompileError.at(
            None, f"the program needs a routine that this machine lacks: {error}"
        ) from None


def run_main(unit: Unit) -> None:
    """Run `main`, or else `entry`, and print its results, as mlir-runner does."""
    functions = functions_of(unit)
    name = next((name for name in MAIN_NAMES if name in functions), None)
    if name is None:
        raise CompileError.at(None, f"'{unit.name}' has no function named main")
    # Python sees no signal while native code runs, so Ctrl-C must end the process by itself.
    is_main = threading.current_thread() is threading.main_thread()
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL) if is_main else None
    try:
        result = functions[name]()
    finally:
        if handler:
            signal.signal(signal.SIGINT, handler)
    for value in result if isinstance(result, tuple) else [result]:
        if value is not None:
            print(f"{value:e}" if isinstance(value, float) else value)


class Function:
    """Takes arrays for memrefs and vectors, and numbers for the rest.

    It returns None, its result, or a tuple of them. It gets machine code when first called, and
    runs without the GIL.
    """

    def __init__(self, code: _Code, name: str) -> None:
        self._code = code
        self.name = name

    @cached_property
    def _entry_point(self) -> _EntryPoint:
        return _EntryPoint(self.name, *self._code[self.name])

    def __call__(self, *args: Any) -> Any:
        return self._entry_point.call(args)

    def __reduce__(self) -> tuple[Any, ...]:
        return Function, (self._code, self.name)

    def __repr__(self) -> str:
        return f"<lanewise function @{self.name}>"


class _EntryPoint:
    def __init__(self, name: str, compiled: Compiled, library: Library) -> None:
        self.name = name
        interface = compiled.interfaces[name]
        self._params, self._results = interface.params, interface.results
        self._sites = compiled.sites
        self._uses_stdio = not runner.STDIO.isdisjoint(compiled.imports)
        self._library = library
        self._entry = _ENTRY(library.address(interface.symbol))
        self._result_block = ctypes.c_char * sum(slot.size for slot in self._results)
        for slot in (*self._params, *self._results):
            if not is_supported(slot):
                raise LaunchError(f"{self!r} cannot be called: Python has nothing for {slot.text}")
        self._packers = [packer(f"argument {i}", slot) for i, slot in enumerate(self._params)]

    def call(self, args: tuple[Any, ...]) -> Any:
        if len(args) != len(self._params):
            raise LaunchError(f"{self!r} takes {len(self._params)} arguments, not {len(args)}")
        held, record, results = Arguments(), _Record(), self._result_block()
        block = b"".join(
            [pack(value, held) for pack, value in zip(self._packers, args, strict=True)]
        )
        if self._uses_stdio:
            sys.stdout.flush()
        self._entry(record, block, results, held.are_disjoint())
        if self._uses_stdio:
            runner.LIBC.fflush(None)
        if record[0]:
            message, function, place = self._sites[record[0] - 1]
            text = f"function '{function}': {message.format(*record[2:])}"
            raise KernelError(place.message("error", text), function, place.line)
        return self._unpack(results.raw, held)

    def _unpack(self, data: bytes, held: Arguments) -> Any:
        values, owners = [], dict[int, _Allocation]()
        for slot in self._results:
            piece, data = data[: slot.size], data[slot.size :]
            if slot.kind in ("memref", "unranked"):
                values.append(self._array(piece, slot, held, owners))
            else:
                values.append(unpack_numbers(piece, slot))
        if len(values) > 1:
            return tuple(values)
        return values[0] if values else None

    def _array(
        self, data: bytes, slot: Slot, held: Arguments, owners: dict[int, _Allocation]
    ) -> np.ndarray:
        """What the function allocated is freed with the last array that shows it."""
        if slot.kind == "unranked":
            rank, place = struct.unpack("qQ", data)
            memref = memrefs.read_descriptor(place, rank)
            _free(place)
        else:
            memref = memrefs.unpack_descriptor(data, len(slot.shape))
        dtype = np.dtype((slot.dtype.replace("bfloat", "uint"), slot.element_shape))
        if memref.allocated:
            if memref.allocated not in owners:
                owners[memref.allocated] = _Allocation(memref.allocated)
            return memref.view(dtype, owners[memref.allocated])
        # It shows an argument, or one of the program's variables, which may be constant.
        view = memref.view(dtype, (held, self._library))
        writable = [array for array in held.arrays if array.flags.writeable]
        view.flags.writeable = any(np.may_share_memory(view, array) for array in writable)
        return view

    def __repr__(self) -> str:
        params, results = (
            ", ".join(slot.text for slot in slots) for slots in (self._params, self._results)
        )
        return f"func @{self.name}({params}) -> ({results})"


class _Allocation:
    def __init__(self, address: int) -> None:
        weakref.finalize(self, _free, address)
