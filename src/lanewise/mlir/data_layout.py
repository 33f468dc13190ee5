"""Checks a module's `dlti.dl_spec` for pointers and structs. Otherwise it is only kept."""

from __future__ import annotations

import re

from lanewise.ir.dialects.forms import require

_ENTRY = re.compile(
    r"(!llvm\.ptr(?:<\d+>)?|!llvm\.struct<\([^()]*\)>)\s*[,=]\s*"
    r"dense<([^<>]*)>\s*:\s*vector<(\d{1,9})\s*x\s*(\w+)>"
)


def check_data_layout(text: str) -> None:
    for key, values, count, element in _ENTRY.findall(text):
        is_pointer = key.startswith("!llvm.ptr")
        require(
            is_pointer or key == "!llvm.struct<()>",
            "unexpected layout attribute for struct '{}'",
            key,
        )
        counts, sizes = ((3, 4), "with 3 or 4") if is_pointer else ((1, 2), "of 1 or 2")
        message = (
            "expected layout attribute for '{}' to be a dense integer elements "
            "attribute {} elements"
        )
        require(int(count) in counts and element[0] == "i", message, key, sizes)
        require(
            element == "i64",
            "expected i64 {} for '{}'",
            "parameters" if is_pointer else "entries",
            key,
        )
        numbers = [int(number) for number in re.findall(r"\d{1,18}", values)]
        alignments = numbers[1:3] if is_pointer else numbers[:2]  # a pointer's size comes first
        message = "preferred alignment is expected to be at least as large as ABI alignment"
        require(alignments == sorted(alignments), message)
