"""What the vectorizer made of each piece of a kernel, in words, for `lanewise explain`."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.analysis.divergence import Divergence
from lanewise.analysis.strides import Strides
from lanewise.diagnostics import Location
from lanewise.ir.constants import Const
from lanewise.ir.core import Block, Op, Value
from lanewise.ir.types import VOID
from lanewise.simd.abi import Place
from lanewise.simd.machine_ops import ACCESSES, PROBE, SERIAL, Inputs, access_of
from lanewise.simd.memory import is_dense
from lanewise.simd.phases import Phase


class Line(NamedTuple):
    remarks: dict[str, None]  # in order, each once
    operations: list[str]


class Remarks:
    def __init__(self) -> None:
        self.summary = ""
        self.lines: dict[tuple[str, int], Line] = {}
        self.texts: dict[str, str] = {}  # of the files that the kernel's code is in
        self._names: dict[Value, str] = {}

    def describe(self, phase: Phase, inputs: Inputs, found: Divergence, strides: Strides) -> None:
        for value, (kind, key) in inputs.meaning.items():
            self._names.setdefault(value, kind if key is None else f"{kind}[{key}]")
        self._remark(phase.barrier, "barrier: the whole group gets here before any goes on")
        for block in phase.flow.order:
            for op in block.ops:
                if op.loc and not op.edges:
                    self._line(op.loc).operations.append(self._spell(op, op in found.varying))
                if op.kind in ACCESSES:
                    for _, loc in access_of(op).parts:
                        self._remark(loc, _access(op, found, strides))
            if len(block.edges) > 1 and strides.lanes > 1:
                self._remark(block.terminator.loc, _branch(block, found))

    def _line(self, loc: Location) -> Line:
        place = Place.of(loc)
        self.texts.setdefault(place.file, loc.source.text)
        return self.lines.setdefault((place.file, place.line), Line({}, []))

    def _remark(self, loc: Location | None, text: str) -> None:
        if loc:
            self._line(loc).remarks[text] = None

    def _name(self, value: Value) -> str:
        if isinstance(value, Const):
            return str(value.signed if isinstance(value.value, int) else value.value)
        return self._names.setdefault(value, f"%{len(self._names)}")

    def _spell(self, op: Op, varies: bool) -> str:
        words = [op.kind.name.rpartition(".")[2], op.attrs.get("predicate")]
        text = " ".join(filter(None, [*words, ", ".join(map(self._name, op.operands))]))
        if op.type is VOID:
            return text
        return f"{self._name(op)} = {text} : {'varying ' * varies}{op.type}"


def _branch(block: Block, found: Divergence) -> str:
    loop = found.flow.loops.innermost.get(block)
    leaves_loop = loop and any(edge.block not in loop for edge in block.edges)
    what = "loop exit" if leaves_loop else "branch"
    return f"{'divergent' if found.diverges(block) else 'uniform'} {what}"


def _access(op: Op, found: Divergence, strides: Strides) -> str:
    access = access_of(op)
    if op.kind is PROBE:
        return "bounds check"
    check = ", bounds check" * access.checked
    if op.kind is SERIAL:
        return f"atomic {access.action}{check}"
    stride = None if op.operands[0] in found.varying else strides.of(op.operands[1])
    if stride is None:
        return f"{'gathered' if access.action == 'read' else 'scattered'} {access.action}{check}"
    if not stride.step:
        pattern = "uniform" if strides.lanes > 1 else "scalar"
    elif abs(stride.step) == access.size:
        pattern = "contiguous"
    else:
        way = "shuffled" if is_dense(stride.step, access, strides.lanes) else "lane by lane"
        pattern = f"strided ({stride.step} bytes, {way})"
    return f"{pattern} {access.action}{' where a test allows' * bool(stride.guesses)}{check}"
