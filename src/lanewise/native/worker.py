"""Generates code in a child process, which stays for later calls.

LLVM's GPU back ends end the process on what they cannot compile, and no check before them can
foresee every case: a frame may grow too large only once registers are spilled.
"""

from __future__ import annotations

import atexit
import marshal
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from threading import Lock


class GenerationFailed(Exception):
    """LLVM ended the child. The message is its complaint."""


class _Worker:
    def __init__(self) -> None:
        self.lock = Lock()
        self.process: subprocess.Popen[bytes] | None = None
        atexit.register(self.stop)

    def start(self) -> subprocess.Popen[bytes]:
        if self.process is not None and self.process.poll() is not None:
            self.stop()  # a Ctrl-C at a prompt reaches the idle child too
        if self.process is None:
            self.errors = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the child)
            self.process = subprocess.Popen(
                [sys.executable, "-S", "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self.errors,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            )
        return self.process

    def stop(self) -> str:
        """End the child, and give what it wrote to standard error."""
        process, self.process = self.process, None
        if process is None:
            return ""
        with suppress(OSError), process:
            process.kill()
        with self.errors:
            self.errors.seek(0)
            return self.errors.read().decode(errors="replace")

    def ask(self, request: tuple[str | int, ...]) -> bytes:
        process = self.start()
        assert process.stdin and process.stdout
        try:
            marshal.dump(request, process.stdin)
            process.stdin.flush()
            code: bytes = marshal.load(process.stdout)
        except (EOFError, OSError):
            raise GenerationFailed(_reason(self.stop())) from None
        except BaseException:  # an interrupt; the answer must not reach the next caller
            self.stop()
            raise
        return code


_workers: dict[int, _Worker] = {}


def _own_worker() -> _Worker:
    """A forked process must not talk to its parent's child."""
    pid = os.getpid()
    return _workers.get(pid) or _workers.setdefault(pid, _Worker())


def warm_up() -> None:
    """Let the child load LLVM while the caller prepares its input."""
    worker = _own_worker()
    with worker.lock:
        worker.start()


def generate(triple: str, cpu: str, features: str, text: str, assembly: bool, level: int) -> bytes:
    """As `Machine.compile`, with `level` for both the optimizer and the code generator."""
    worker = _own_worker()
    with worker.lock:
        return worker.ask((triple, cpu, features, text, assembly, level))


def _reason(errors: str) -> str:
    for line in errors.splitlines():
        for mark in ("LLVM ERROR: ", "error: ", "Error: "):
            if mark in line:
                return line.partition(mark)[2].removeprefix("<unknown>:0:0: ")
    return "its back end crashed"


def _serve() -> None:
    from lanewise.native.machine import Machine

    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        triple, cpu, features, text, assembly, level = marshal.load(sys.stdin.buffer)
        code = Machine(triple, cpu, features, level).compile(text, assembly, level)
        marshal.dump(code, sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    _serve()
