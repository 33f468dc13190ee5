"""What the disk cache holds about one unit.

Which files a unit includes is known only after preprocessing. So a record is keyed by the main
file and the options, lists the included files with their digests, and counts only while every
one of them, and every absence, is as it was. A hit needs no front end.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from lanewise.diagnostics import CompileError
from lanewise.driver.cache import Cache, digest, key_of, native_identity
from lanewise.driver.options import Options
from lanewise.opencl.included import Included, read

T = TypeVar("T")


class Records:
    def __init__(self, cache: Cache, name: str, data: bytes, options: Options) -> None:
        self._cache = cache
        options = options._replace(settings=options.settings._replace(snapshot=()))
        self._key = key_of(name, digest(data), options)
        self._digests: dict[str, bytes | None] = {}

    def find_summary(self, included: Included) -> Any:
        """The summary or None. A hit adds the files that it depends on to `included`."""
        return self._find(self._key, included)

    def keep_summary(self, included: Included, summary: object) -> None:
        self._cache.put(self._key, (self._digests_of(included), summary))

    def fetch(
        self, key: tuple[object, ...], build: Callable[[], T], included: Included, native: bool
    ) -> T:
        full_key = key_of(self._key, key, native and native_identity())
        value: T | None = self._find(full_key, included)
        if value is None:
            value = build()
            self._cache.put(full_key, (self._digests_of(included), value))
        return value

    def _find(self, key: bytes, included: Included) -> Any:
        digests, value = self._cache.get(key) or ({}, None)
        try:
            fresh = {path: read(path) for path in digests if path not in included}
        except CompileError:
            return None
        present = self._digests_of(included) | {path: _digest(fresh[path]) for path in fresh}
        if any(present[path] != wanted for path, wanted in digests.items()):
            return None
        included |= fresh
        self._digests = present
        return value

    def _digests_of(self, included: Included) -> dict[str, bytes | None]:
        files = list(included.items())  # another thread may add to it
        new = {path: _digest(data) for path, data in files if path not in self._digests}
        self._digests = self._digests | new
        return self._digests


def _digest(data: bytes | None) -> bytes | None:
    return None if data is None else digest(data)
