"""Has LLVM parse, upgrade and verify a module of any age, and print it in one normal form.

LLVM aborts or crashes on some bad input, text as well as bitcode, so it runs in a child process.
"""

from __future__ import annotations

import os
import re
import string
import subprocess
import sys

from lanewise.diagnostics import CompileError, Location, Source
from lanewise.native import normalize

_BITCODE_MAGIC = b"BC\xc0\xde", b"\xde\xc0\x17\x0b"
_NEWEST = 22
_FIRST_RECORD = 16
_CHAR6 = string.ascii_letters + string.digits + "._"


def is_bitcode(data: bytes) -> bool:
    return data.startswith(_BITCODE_MAGIC)


def decode(data: bytes, name: str) -> Source:
    """A byte that is not UTF-8 becomes LLVM's escape for it, and so keeps its value in a string."""
    if b"\0" in data:
        message = f"{name} is not bitcode, nor LLVM IR in UTF-8: it has a NUL byte"
        raise CompileError.at(None, message)
    text = data.decode("utf-8-sig", "surrogateescape")
    text = re.sub("[\udc80-\udcff]", lambda match: f"\\{ord(match[0]) & 0xFF:02X}", text)
    return Source(name, re.sub("\r\n?", "\n", text))


def normalize_text(source: Source) -> str:
    done = _run(source.text.encode(), "text")
    if done.returncode:
        raise _locate(_complaint(done), source)
    return done.stdout.decode()


def normalize_bitcode(data: bytes, name: str) -> str:
    if (version := _producer(data)) > _NEWEST:
        # LLVM would try, and might take what it does not know for something that it does.
        reason = f"it is from LLVM {version}, and the newest that lanewise reads is {_NEWEST}"
    elif (done := _run(data, "bitcode")).returncode:
        reason = _complaint(done)[0]
    else:
        return done.stdout.decode()
    raise CompileError.at(None, f"cannot read the bitcode in {name}: {reason}")


def _producer(data: bytes) -> int:
    """The major version of the LLVM that wrote the bitcode, or 0 if it does not say so plainly.

    The first record has a length and then a string such as "LLVM22.1.0", at six bits each.
    """
    bits = int.from_bytes(data[_FIRST_RECORD : _FIRST_RECORD + 8], "little")
    text = "".join(_CHAR6[bits >> shift & 63] for shift in range(6, 54, 6))
    found = re.match(r"LLVM(\d+)\.", text)
    return int(found[1]) if found else 0


def _run(data: bytes, *words: str) -> subprocess.CompletedProcess[bytes]:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    command = [sys.executable, "-S", "-P", normalize.__file__, *words]
    done = subprocess.run(command, input=data, capture_output=True, env=environment)
    failed_early = b"LLVM ERROR: Broken module" in done.stderr and "late" not in words
    return _run(data, *words, "late") if failed_early else done


def _complaint(done: subprocess.CompletedProcess[bytes]) -> list[str]:
    """What LLVM said, with the reason first."""
    lines = [
        "".join(filter(str.isprintable, line))
        for line in done.stderr.decode(errors="replace").split("\n")
        if line and not line.endswith("parsing error") and not line.startswith("warning: ")
    ]
    if done.returncode == 1 and lines[:1] == ["Traceback (most recent call last):"]:
        return [f"LLVM did not run to the end: {lines[-1]}"]
    if done.returncode == normalize.REFUSED:
        return lines or ["it is malformed"]
    return ["it is malformed or nested too deeply, and LLVM's reader gave up on it"]


def _locate(complaint: list[str], source: Source) -> CompileError:
    """The parser gives a line and a column. The verifier only quotes the culprit."""
    for line in complaint:
        if parsed := re.match(r"<string>:(\d+):(\d+): error: (.*)", line):
            before = source.text.split("\n")[: int(parsed[1]) - 1]
            start = sum(map(len, before)) + len(before)
            head = source.line_at(start).encode()[: int(parsed[2]) - 1].decode(errors="ignore")
            offset = min(start + len(head), len(source.text))
            character, message = source.text[offset : offset + 1], parsed[3]
            if not character.isascii():  # such as a no-break space, which looks like any other
                message = f"unexpected character {character!a}"
            return CompileError.at(Location(source, offset), message)
    message = f"invalid LLVM IR: {complaint[0]}"
    # Where it quotes a definition and then a use, the fault is with the use.
    for quoted in [*reversed(complaint[1:3]), *complaint[3:]]:
        for clue in _clues(quoted.strip()):
            places = re.finditer(clue, source.text, re.MULTILINE)
            first = next(places, None)
            if first and not next(places, None):
                return CompileError.at(Location(source, first.start(1)), message)
    details = "".join(f": {line.strip()}" for line in complaint[1:2])
    return CompileError.at(Location(source, 0), message + details)


def _clues(quoted: str) -> list[str]:
    """Patterns for where the user wrote something that LLVM has printed in its own way."""
    if symbol := re.fullmatch(r"ptr(?: addrspace\(\d+\))? (@\S+)", quoted):
        return [rf"^(?:de(?:fine|clare) [^@\n]*)?({re.escape(symbol[1])})(?:\(| =)"]
    heads = quoted.partition(", align")[0], quoted.partition("=")[0] + "="
    return [rf"^[ \t]*({re.escape(head)})" for head in heads]
