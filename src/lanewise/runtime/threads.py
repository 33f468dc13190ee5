"""The threads and the memory that launches run on. `native/scheduler.ll` does the sharing."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Callable
from ctypes import c_char_p, c_int32, c_uint64, c_void_p, pythonapi
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lanewise import native
from lanewise.diagnostics import LaunchError
from lanewise.driver.cache import runtime_code
from lanewise.native.jit import Library
from lanewise.native.machine import LOCK, Machine, host
from lanewise.runtime.geometry import Geometry
from lanewise.simd.abi import ALIGNMENT, FAULT

_INTERRUPTED = 2
_MOST_KEPT_BYTES = 1 << 28
_JOB_BYTES = 128  # before the first arena
_FROM_PYTHON = "PyThread_acquire_lock", "PyThread_release_lock", "PyOS_setsig"


def thread_count() -> int:
    """The cores that this process may use, or fewer if LANEWISE_THREADS says so."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get("LANEWISE_THREADS", "").strip()
    if limit and not (limit.isdecimal() and int(limit) > 0):
        raise LaunchError(f"LANEWISE_THREADS must be a positive whole number, not '{limit}'")
    return min(cores or 1, int(limit)) if limit else cores or 1


def _keep_forever(thing: object) -> None:
    """Workers outlive the interpreter's clean-up, and so must all that they touch."""
    pythonapi.Py_IncRef(ctypes.py_object(thing))


def _python_function(name: str, result: type, *params: type) -> Callable[..., Any]:
    return ctypes.PYFUNCTYPE(result, *params)((name, pythonapi))


class Scheduler:
    def __init__(self) -> None:
        text = Path(native.__file__).with_name("scheduler.ll").read_text()
        imports = {name: ctypes.cast(pythonapi[name], c_void_p).value or 0 for name in _FROM_PYTHON}
        code = runtime_code("scheduler", lambda: Machine(*host(), effort=1).compile(text))
        self._library = Library(code, ["launch", "serve", "restore_handler"], imports)
        signature = ctypes.CFUNCTYPE(c_int32, c_char_p, c_void_p, c_void_p, c_int32)
        self.launch = signature(self._library.address("launch"))
        self._pools: dict[int, int] = {}
        _keep_forever(self)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._after_fork)

    def _after_fork(self) -> None:
        """The child has no workers, and no launch for Ctrl-C to stop."""
        self._pools.clear()
        ctypes.CFUNCTYPE(None)(self._library.address("restore_handler"))()

    def pool(self, threads: int) -> int:
        """The address of a pool that has workers enough. They start when it is first needed."""
        if threads not in self._pools:
            with LOCK:
                self._pools[threads] = self._pools.get(threads) or self._start(threads - 1)
        return self._pools[threads]

    def _start(self, count: int) -> int:
        workers = (c_uint64 * 3 * count)()
        pool = (c_uint64 * 6)(0, 0, 0, 0, count, ctypes.addressof(workers))
        _keep_forever((pool, workers))
        for worker in workers:
            lock = _python_function("PyThread_allocate_lock", c_void_p)()
            _python_function("PyThread_acquire_lock", c_int32, c_void_p, c_int32)(lock, 0)
            worker[:] = [ctypes.addressof(pool), lock, 0]
            # If the system refuses a thread, the others do its share.
            start = _python_function(
                "PyThread_start_new_thread", ctypes.c_ulong, c_void_p, c_void_p
            )
            start(self._library.address("serve"), ctypes.addressof(worker))
        return ctypes.addressof(pool)


@cache
def scheduler() -> Scheduler:
    return Scheduler()


class Workspace:
    """The job and the arenas of one launch at a time."""

    def __init__(self, size: int) -> None:
        try:
            memory = np.zeros(size + ALIGNMENT, np.uint8)
        except MemoryError:
            message = f"there is no room for {size:,} bytes of local and private memory"
            raise LaunchError(message) from None
        self.memory = memory[-memory.ctypes.data % ALIGNMENT :]
        self.size, self.address = size, self.memory.ctypes.data

    def fault_records(self, layout: Geometry) -> list[list[int]]:
        """The words that the threads which faulted have left."""
        tickets = self.memory[8:16].view(np.int64)[0]
        starts = [_JOB_BYTES + i * layout.arena_size for i in range(min(layout.threads, tickets))]
        records = [self.memory[start:][: FAULT["end"]].view(np.int64) for start in starts]
        return [record.tolist() for record in records if record[0]]


class Stop(NamedTuple):
    """Why a launch ended early."""

    is_interrupted: bool
    fault_records: list[list[int]]


# A launch takes its workspace out of here, so that neither another thread nor a signal handler
# that launches can touch it.
_spare: list[Workspace] = []


def run(block: bytes, layout: Geometry) -> Stop | None:
    _, _, cores, threads, arena_size, is_long = layout
    shared, size = scheduler(), _JOB_BYTES + threads * arena_size
    try:
        workspace = _spare.pop()
    except IndexError:
        workspace = None
    if workspace is None or workspace.size < size:
        workspace = Workspace(size)
    pool = shared.pool(cores) if threads > 1 else None
    catches = is_long and threading.get_ident() == threading.main_thread().ident
    if status := shared.launch(block, workspace.address, pool, catches):
        return Stop(status == _INTERRUPTED, workspace.fault_records(layout))
    if size <= _MOST_KEPT_BYTES:
        _spare.append(workspace)
    return None
