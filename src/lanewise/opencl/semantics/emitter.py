"""Where the front end's operations and messages go.

The front end builds no syntax tree: each parsing function checks its construct and emits its
IR at once. An operand that may not be evaluated (the right of `&&`, an arm of `?:`, that of
`sizeof`) is emitted in line as well, and then lifted out as an `Arm`. Its owner puts it back in
line, puts it behind a branch, or drops it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn

from lanewise.diagnostics import Diagnostic, Location, Report
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.cfg import reverse_postorder
from lanewise.ir.constants import Const, const
from lanewise.ir.core import Block, Op, Region, Value
from lanewise.ir.module import Global, Module
from lanewise.ir.ssa import SSABuilder, Variable
from lanewise.ir.types import CONSTANT, GENERIC, I32, POINTERS, PRIVATE, Space, Type
from lanewise.opencl.semantics.typerules import INTEGER_TYPES
from lanewise.opencl.settings import Settings
from lanewise.opencl.vocabulary import MAX_INITIALIZED_ELEMENTS
from lanewise.targets.ctype import Scalar

_FIRST = const(I32, 0)


class Rejected(Exception):
    """An error has been reported; the parser goes on at the next statement or declaration."""


class Arm:
    """Code that is in no block's path yet. Control enters at `first` and leaves from `last`."""

    __slots__ = ("first", "last", "origin", "outer", "start")

    def __init__(self, origin: Block, outer: Block | None) -> None:
        self.origin = origin
        self.outer = outer
        self.start = len(origin.ops)
        self.first = self.last = Block()


def _float_flags(settings: Settings) -> int:
    if settings.fast_relaxed_math:
        return ops.FAST
    flags = ops.NSZ if settings.no_signed_zeros else 0
    if settings.finite_math:
        flags |= ops.NNAN | ops.NINF
    if settings.unsafe_math:
        flags |= ops.FAST & ~(ops.NNAN | ops.NINF)
    return flags


class Emitter(Builder):
    """Outside a function it writes to a region that nothing keeps."""

    def __init__(self, module: Module, settings: Settings, report: Report) -> None:
        super().__init__(Block())
        self.module = module
        self.layout = module.layout
        self.settings = settings
        self.features = settings.features
        self.report = report
        self.float_flags = _float_flags(settings)
        self.contracts = settings.fp_contract
        self.size_type = INTEGER_TYPES[settings.pointer_bits, False]
        self.difference_type = INTEGER_TYPES[settings.pointer_bits, True]
        has_generic = "__opencl_c_generic_address_space" in self.features
        self.default_space = GENERIC if has_generic else PRIVATE
        self.struct_names: dict[str, int] = {}
        self.converted: dict[tuple[Value, Scalar, Scalar], Const] = {}  # indices recur most
        self._tables: dict[Const, Global] = {}
        self._filled = 0
        self.begin(Region([Block()]))

    # Messages. They point at `loc` unless they are given a place.

    def error(
        self, message: str, loc: Location | None = None, notes: Sequence[Diagnostic] = ()
    ) -> None:
        self.report.error(loc or self.loc, message, notes)

    def fail(
        self, message: str, loc: Location | None = None, notes: Sequence[Diagnostic] = ()
    ) -> NoReturn:
        self.error(message, loc, notes)
        raise Rejected

    def warn(self, message: str, name: str, loc: Location | None = None) -> None:
        self.report.warning(loc or self.loc, message, name)

    def refuse(self, message: str, name: str, loc: Location | None = None) -> None:
        """An error that a flag can turn into a warning, or into nothing."""
        flags = self.settings.warnings
        if {f"-Wno-{name}", f"-Wno-error={name}", "-Wno-everything"}.isdisjoint(flags):
            self.error(f"{message} [-W{name}]", loc)
        else:
            self.warn(message, name, loc)

    def count_filled(self, elements: int) -> None:
        """Account for elements that take memory here though the source does not list them."""
        self._filled += elements
        if self._filled > MAX_INITIALIZED_ELEMENTS:
            self.fail(f"initializers and ranges imply over {MAX_INITIALIZED_ELEMENTS} elements")

    # Function bodies

    def begin(self, region: Region) -> None:
        self.region = region
        self.block = region.blocks[0]
        self.ssa = SSABuilder(region)
        self._slots: list[Op] = []
        self._shared: Block | None = None  # the block in which the innermost open arm began

    def finish(self) -> None:
        region = self.region
        region.blocks = reverse_postorder(region)
        region.blocks[0].ops[:0] = self._slots
        self.ssa.finish()

    def enter(self, block: Block) -> None:
        """Go on in a new block."""
        self.region.blocks.append(block)
        self.block = block

    def fall_into(self, block: Block) -> None:
        self.br(block)
        self.enter(block)

    def branch(self, condition: Value, if_true: Block, if_false: Block) -> Op:
        if isinstance(condition, Const):
            return self.br(if_true if condition.value == 1 else if_false)
        return self.cond_br(condition, if_true, if_false)

    def write(self, variable: Variable, value: Value) -> None:
        if self.block is self._shared:
            # The write may be conditional, and `variable` records it by block.
            self.fall_into(Block())
        variable.written[self.block] = value

    def part(self, aggregate: Type, base: Value, index: Value) -> Op:
        """The address of a field or an element of the object at `base`."""
        attrs = {"elem_type": aggregate}
        return self.append(ops.GEP, base.type, (base, _FIRST, index), attrs, ops.INBOUNDS)

    def slot(self, type: Type, alignment: int, name: str = "") -> Op:
        """Private memory, allocated in the entry block."""
        attrs = {"elem_type": type, "alignment": alignment, "name": name}
        slot = Op(ops.ALLOCA, POINTERS[PRIVATE], (const(I32, 1),), attrs, 0, self.loc)
        self._slots.append(slot)
        return slot

    # Arms

    def open_arm(self) -> Arm:
        arm = Arm(self.block, self._shared)
        self._shared = self.block
        return arm

    def close_arm(self, arm: Arm) -> None:
        """Lift out all that was emitted since `open_arm`, and go back to that point."""
        origin = arm.origin
        arm.first.ops = origin.ops[arm.start :]
        del origin.ops[arm.start :]
        if self.block is not origin:
            arm.last = self.block
        self.block = origin
        self._shared = arm.outer

    def inline(self, arm: Arm) -> None:
        """Run an arm here, unconditionally."""
        self.block.ops += arm.first.ops
        if arm.last is not arm.first:
            self.block = arm.last

    # Globals

    def add_global(self, stem: str, name: str, type: Type, space: Space, alignment: int) -> Global:
        variable = Global(self.module.fresh_name(stem), type, space, alignment, loc=self.loc)
        variable.attrs = {"name": name}
        variable.is_constant = space == CONSTANT
        return self.module.add(variable)

    def table(self, content: Const, alignment: int, name: str) -> Global:
        """A constant global with this content."""
        found = self._tables.get(content)
        if found is None:
            found = self.add_global(".const", name, content.type, CONSTANT, alignment)
            found.initializer = content
            self._tables[content] = found
        found.alignment = max(found.alignment, alignment)
        return found
