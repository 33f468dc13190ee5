"""The metadata that the printer attaches: kernels' source signatures and hints on branches."""

from __future__ import annotations

from collections.abc import Iterable

from lanewise.ir.core import Op
from lanewise.ir.module import Function
from lanewise.ir.types import GLOBAL, PRIVATE, HandleType
from lanewise.llvm.spelling import quoted
from lanewise.targets import ctype
from lanewise.targets.ctype import Parameter, Pointer
from lanewise.targets.spaces import SPIR

QUALIFIERS = {"restrict": ctype.RESTRICT, "const": ctype.CONST, "volatile": ctype.VOLATILE}
GROUP_SIZES = "reqd_work_group_size", "work_group_size_hint"


class Metadata:
    def __init__(self) -> None:
        self._names: dict[str, str] = {}

    def text(self) -> str:
        return "\n".join(f"{name} = {content}" for content, name in self._names.items())

    def kernel(self, function: Function) -> list[str]:
        nodes = {
            key: [f"i32 {size}" for size in function.attrs[key]]
            for key in GROUP_SIZES
            if key in function.attrs
        }
        if all("parameter" in attrs for attrs in function.arg_attrs):
            columns = [_describe(attrs["parameter"]) for attrs in function.arg_attrs]
            for key in "addr_space access_qual type base_type type_qual name".split():
                nodes[f"kernel_arg_{key}"] = [column[key] for column in columns]
        return [f"!{key} {self._node(items)}" for key, items in nodes.items()]

    def branch(self, op: Op) -> str:
        text = ""
        if "branch_weights" in op.attrs:
            weights = [f"i32 {weight}" for weight in op.attrs["branch_weights"]]
            text += ", !prof " + self._node(['!"branch_weights"', *weights])
        if "unroll" in op.attrs:
            count = op.attrs["unroll"]
            hint = {0: 'full"', 1: 'disable"'}.get(count, f'count", i32 {count}')
            node = self._node([f'!"llvm.loop.unroll.{hint}'])
            loop = f"!{len(self._names)}"
            self._names[f"distinct !{{{loop}, {node}}}"] = loop
            text += f", !llvm.loop {loop}"
        return text

    def _node(self, items: Iterable[str]) -> str:
        return self._names.setdefault(f"!{{{', '.join(items)}}}", f"!{len(self._names)}")


def _describe(parameter: Parameter) -> dict[str, str]:
    """One parameter's entry in each list. Spaces have SPIR's numbers there, on every target."""
    type, space, access, qualifiers = parameter.type, PRIVATE, "none", []
    base = type.name
    if isinstance(type, Pointer):
        space, base = type.space, f"{type.pointee.name}*"
        bits = type.qualifiers | parameter.qualifiers & ctype.RESTRICT
        qualifiers = [word for word, bit in QUALIFIERS.items() if bits & bit]
    elif isinstance(type.ir, HandleType) and type.ir.access:
        space, access, base = GLOBAL, type.ir.access, type.ir.name
        if base == "pipe":
            base, qualifiers = parameter.type_name, ["pipe"]
    strings = {
        "access_qual": access,
        "type": parameter.type_name,
        "base_type": base,
        "type_qual": " ".join(qualifiers),
        "name": parameter.name,
    }
    return {"addr_space": f"i32 {SPIR.number(space)}"} | {
        key: "!" + quoted(text) for key, text in strings.items()
    }
