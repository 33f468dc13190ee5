"""--time-passes. A thread looks at the compiler's stack often, so that no pass has to keep time."""

from __future__ import annotations

import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_INTERVAL = 0.0002
_HELPERS = "diagnostics", "ir", "targets", "analysis"  # their time is their caller's
_ONE_PASS_A_FILE = "passes", "simd"

_timed_threads: set[int] = set()


@contextmanager
def timed(title: str) -> Iterator[None]:
    """Print where the time went to standard error. Within another, it adds to that one's table."""
    thread = threading.get_ident()
    if thread in _timed_threads:
        yield
        return
    seconds: dict[str, float] = defaultdict(float)
    done = threading.Event()

    def sample(last: float) -> None:
        while not done.wait(_INTERVAL):
            now = time.perf_counter()
            seconds[_stage(sys._current_frames().get(thread))] += now - last
            last = now

    usual_interval = sys.getswitchinterval()
    sys.setswitchinterval(_INTERVAL)
    _timed_threads.add(thread)
    sampler = threading.Thread(target=sample, args=[time.perf_counter()])
    sampler.start()
    try:
        yield
    finally:
        done.set()
        sampler.join()
        _timed_threads.remove(thread)
        sys.setswitchinterval(usual_interval)
    if seconds:
        _print_table(title, seconds)


def _stage(frame: FrameType | None) -> str:
    while frame:
        package, *path = frame.f_globals.get("__name__", "").split(".")
        if package == "importlib":
            return "importing modules"
        if package == "lanewise" and path and path[0] not in _HELPERS:
            if path[0] == "native":
                return "LLVM"
            is_part = path[0] in _ONE_PASS_A_FILE or "preprocessor" in path
            return ".".join(path[: 1 + is_part])
        frame = frame.f_back
    return "other"


def _print_table(title: str, seconds: dict[str, float]) -> None:
    total = sum(seconds.values())
    lines = [f"{total * 1e3:9.1f} ms        {title}"]
    for stage, spent in sorted(seconds.items(), key=lambda item: -item[1]):
        lines.append(f"{spent * 1e3:9.1f} ms {spent / total:5.0%}    {stage}")
    print(*lines, sep="\n", file=sys.stderr)
