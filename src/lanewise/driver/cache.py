"""The disk cache: pickled values by key, in a folder of bounded size.

An entry appears whole or not at all, and carries a checksum of its key and content. Anything
wrong with an entry or with the disk is a miss. Entries are spread over shelves, and a write trims
its own shelf, least recently used first, so no process has to scan or lock the whole cache.
"""

from __future__ import annotations

import io
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from typing import Any

from lanewise.diagnostics.version import VERSION
from lanewise.driver.files import PARTIAL_SUFFIX, write_atomically
from lanewise.targets import ctype

SIZE = 512 << 20
SHELVES = 64

_SUFFIX = ".entry"
_BLOCK = 4096
_CHECKSUM_SIZE = sha256().digest_size
_NAMED_TYPES = {
    type.name: type for type in (*ctype.SCALARS.values(), ctype.MEMORY_ORDER, ctype.MEMORY_SCOPE)
}


class Cache:
    def __init__(self, folder: str, size: int = SIZE) -> None:
        self._folder = folder
        self._shelf_size = size // SHELVES

    def get(self, key: bytes) -> Any:
        """The value, or None."""
        path = self._path(key)
        try:
            with open(path, "rb") as file:
                if hasattr(os, "getuid") and os.fstat(file.fileno()).st_uid != os.getuid():
                    return None  # an entry is code, so only the user's own are trusted
                checksum, content = file.read(_CHECKSUM_SIZE), file.read()
        except OSError:
            return None
        if checksum != digest(key + content):
            return None
        with suppress(OSError):
            os.utime(path)
        return pickle.loads(content)

    def put(self, key: bytes, value: object) -> None:
        buffer = io.BytesIO()
        with suppress(OSError, RecursionError):  # types can be nested deeper than pickle goes
            _Pickler(buffer).dump(value)
            content = buffer.getvalue()
            path = self._path(key)
            os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
            write_atomically(path, digest(key + content) + content)
            self._trim(os.path.dirname(path))

    def _path(self, key: bytes) -> str:
        return os.path.join(self._folder, f"{key[0] % SHELVES:02}", key.hex() + _SUFFIX)

    def _trim(self, shelf: str) -> None:
        with os.scandir(shelf) as files:
            entries = [file for file in files if file.name.endswith((_SUFFIX, PARTIAL_SUFFIX))]
        room = self._shelf_size
        for entry in sorted(entries, key=lambda entry: entry.stat().st_mtime_ns, reverse=True):
            size = max(entry.stat().st_size, _BLOCK)
            if size > room:
                os.remove(entry.path)
            else:
                room -= size


class _Pickler(pickle.Pickler):
    """C types are compared by identity, so the standard ones must come back as themselves."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ctype.Scalar) and _NAMED_TYPES.get(value.name) is value:
            return _named_type, (value.name,)
        if isinstance(value, ctype.Record):
            return ctype.Record, (value.name, value.is_union), vars(value)
        return NotImplemented


def _named_type(name: str) -> ctype.Scalar:
    return _NAMED_TYPES[name]


def user_cache() -> Cache | None:
    if folder := os.environ.get("LANEWISE_CACHE"):
        return None if folder == "0" else Cache(os.path.abspath(os.path.expanduser(folder)))
    import platformdirs

    return Cache(platformdirs.user_cache_dir("lanewise", appauthor=False))


def native_identity() -> tuple[object, ...]:
    """What machine code depends on besides lanewise and its input."""
    from lanewise.native import machine

    return machine.LLVM_VERSION, machine.host()


def runtime_code(name: str, build: Callable[[], bytes]) -> bytes:
    """Machine code that is built from one of lanewise's own files."""
    if not (store := user_cache()):
        return build()
    key = key_of(name, native_identity())
    code: bytes | None = store.get(key)
    if code is None:
        store.put(key, code := build())
    return code


def digest(data: bytes) -> bytes:
    return sha256(data).digest()


def key_of(*parts: object) -> bytes:
    """The parts must be values that `repr` spells in full, and alike in every process."""
    return digest(_compiler_identity() + ascii(parts).encode())


@cache
def _compiler_identity() -> bytes:
    """An edited copy of lanewise has the same version, so its files' dates count too."""
    stamps = []
    for folder, subfolders, names in os.walk(os.path.dirname(os.path.dirname(__file__))):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        for name in names:
            status = os.stat(os.path.join(folder, name))
            stamps.append((name, status.st_size, status.st_mtime_ns))
    return digest(ascii((VERSION, sorted(stamps))).encode())
