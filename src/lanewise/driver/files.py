"""Reading inputs, and writing outputs so that a failure leaves the old file."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager

from lanewise.diagnostics import CompileError

PARTIAL_SUFFIX = ".partial"


def read_input(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise CompileError.at(None, f"cannot read '{path}': {error.strerror}") from None


def write_atomically(path: str, data: bytes) -> None:
    with staged(path, data):
        pass


@contextmanager
def staged(path: str, data: bytes) -> Iterator[None]:
    """Writes beside `path`, and replaces it only if the block ends without an error.

    A device or pipe is written in place. A link stays a link, and a file keeps its mode.
    """
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as file:
            file.write(data)
        yield
        return
    path = os.path.realpath(path)
    partial = os.path.join(os.path.dirname(path), f".{os.urandom(8).hex()}{PARTIAL_SUFFIX}")
    try:
        with open(partial, "xb") as file:
            file.write(data)
        if os.path.exists(path):
            os.chmod(partial, stat.S_IMODE(os.stat(path).st_mode))
        yield
        os.replace(partial, path)
    finally:
        if os.path.exists(partial):
            os.remove(partial)
