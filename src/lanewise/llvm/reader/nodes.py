"""A module's metadata, parsed only as far as someone asks."""

from __future__ import annotations

import re

from lanewise.llvm.reader.syntax import name_of, split


class Nodes(dict[str, str]):
    """Maps `!7` or `!name` to its text. Metadata is not verified, so any may be amiss."""

    def operands(self, reference: str) -> list[str]:
        text = self.get(reference, reference).removeprefix("distinct ")
        return split(text[2:-1]) if text.startswith("!{") else []

    def field(self, reference: str, name: str) -> str:
        """A field of a node of debug information; empty if it has none."""
        found = re.search(rf"[( ]{name}: ([^,)]*)", self.get(reference, ""))
        return found[1] if found else ""


def attachments(text: str) -> dict[str, str]:
    """The node for each name in text such as `!dbg !4, !tbaa !9`."""
    return dict(re.findall(r"!([A-Za-z_][\w.]*) (!\d+)", text))


def numbers(items: list[str]) -> tuple[int, ...]:
    """The integers among the items."""
    return tuple(
        int(found[1]) for item in items if (found := re.match(r"i\d+ (-?\d{1,20})$", item))
    )


def strings(items: list[str]) -> list[str]:
    """Each item's string, or an empty one."""
    return [name_of(item) if item.startswith('!"') else "" for item in items]
