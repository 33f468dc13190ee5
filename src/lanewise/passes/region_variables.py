"""SSA construction for variables that are used inside the regions of structured operations.

Each region has its own `SSABuilder`, and sees a variable from outside as a placeholder. Once the
regions of an operation are done, it is known which variables they write. Those become results of
the operation, and values that a loop carries; the other placeholders become the value outside.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Protocol

from lanewise.ir import ops
from lanewise.ir.constants import undef
from lanewise.ir.core import Argument, Block, Op, Region, Value
from lanewise.ir.rewrite import Replacements
from lanewise.ir.ssa import SSABuilder, Variable
from lanewise.ir.types import VOID, Type
from lanewise.passes import structured

_SEGMENTS = "operandSegmentSizes"


class Key(Hashable, Protocol):
    """Whatever stands for a variable."""

    type: Type


class RegionVariables:
    """The variables of one region. `replacements` is shared by a whole function."""

    def __init__(self, region: Region, replacements: Replacements) -> None:
        self.region = region
        self.replacements = replacements
        self.ssa = SSABuilder(region)
        self._variables: dict[Key, Variable] = {}
        self._inherited: dict[Key, Value] = {}  # the placeholder for the value on entry
        self._written: dict[Key, None] = {}

    def declare(self, key: Key, block: Block) -> None:
        variable = self._variables[key] = self.ssa.variable(key.type)
        variable.write(block, undef(key.type))

    def read(self, key: Key, block: Block) -> Value:
        return self._variable(key).read(block)

    def write(self, key: Key, block: Block, value: Value) -> None:
        self._variable(key).write(block, value)
        if key in self._inherited:
            self._written[key] = None

    def _variable(self, key: Key) -> Variable:
        variable = self._variables.get(key)
        if variable is None:
            variable = self._variables[key] = self.ssa.variable(key.type)
            self._inherited[key] = Argument(key.type)
            variable.write(self.region.blocks[0], self._inherited[key])
        return variable

    def connect(self, op: Op, block: Block, inner: Sequence[RegionVariables]) -> None:
        """Join the finished regions of an operation in `block` to this one."""
        carried = list({key: None for variables in inner for key in variables._written})
        is_loop = op.kind.name in structured.LOOPS
        if carried and is_loop:
            op.operands = [*op.operands, *[self.read(key, block) for key in carried]]
            if sizes := op.attrs.get(_SEGMENTS):
                op.attrs = {**op.attrs, _SEGMENTS: (*sizes[:-1], sizes[-1] + len(carried))}
        for variables in inner:
            region = variables.region
            if carried and not region.blocks:  # an `if` without `else`
                region.add_block().ops.append(Op(op.regions[0].blocks[0].terminator.kind, VOID))
            variables._yield(carried)
            arguments = {key: region.blocks[0].add_arg(key.type) for key in carried if is_loop}
            for key, placeholder in variables._inherited.items():
                self.replacements[placeholder] = arguments.get(key) or self.read(key, block)
            resolved: Replacements = {}
            variables.ssa.finish(resolved)
            self.replacements.update(resolved)
        if carried:
            old = list(op.results)
            op.set_result_types([value.type for value in old] + [key.type for key in carried])
            self.replacements.update(zip(old, op.results, strict=False))
            for key, result in zip(carried, op.results[len(old) :], strict=True):
                self.write(key, block, result)

    def _yield(self, keys: list[Key]) -> None:
        for block in self.region.blocks if keys else ():
            last = block.terminator
            if not last.edges and last.kind is not ops.UNREACHABLE:
                last.operands = [*last.operands, *[self.read(key, block) for key in keys]]
