"""Writes a function's blocks in dominance order, with their branches and phis."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir import ops
from lanewise.ir.cfg import Graph, reverse_postorder
from lanewise.ir.constants import Address, Const
from lanewise.ir.core import Block, Edge, Op, Value
from lanewise.ir.types import I1, I8, PointerType, Type
from lanewise.spirv.body import Body
from lanewise.spirv.constants import literal_words
from lanewise.spirv.grammar import LOOP_CONTROL
from lanewise.spirv.sections import Inexpressible, Words

MAX_CASES = 16383


class Control:
    """A phi names values that come later in a loop, so all phis are put in place at the end."""

    def __init__(self, body: Body) -> None:
        self.body = body
        self.order = reverse_postorder(body.function.body)
        self.labels = {block: body.sections.new_id() for block in self.order}
        self._incoming: dict[Block, list[tuple[int, list[int]]]] = {}
        self._pieces: list[tuple[Words, Block]] = []  # each is followed by that block's phis
        self._hints = _loop_hints(body, self.order)

    def enter(self, block: Block) -> None:
        body = self.body
        body.begin_block(self.labels[block])
        if block is self.order[0]:
            body.variables, body.words, body.first_label = body.words, [], body.label
        elif block.args:
            for arg in block.args:
                body.ids[arg] = body.sections.new_id()
            self._pieces.append((body.words, block))
            body.words = []

    def leave(self, block: Block, op: Op) -> None:
        body, kind = self.body, op.kind
        if kind is ops.RETURN:
            self._return([body.operand(value) for value in op.operands])
        elif kind is ops.UNREACHABLE:
            body.effect("Unreachable")
        elif kind is ops.BR or kind is ops.COND_BR or kind is ops.SWITCH:
            self._branch(block, op)
        else:
            raise Inexpressible("it has no such instruction")

    def finish(self) -> Words:
        """All of the function's blocks."""
        body, words = self.body, self.body.variables
        for piece, block in self._pieces:
            words += piece
            for index, arg in enumerate(block.args):
                pairs = [id for label, ids in self._incoming[block] for id in (ids[index], label)]
                body.sections.add(words, "Phi", self._type_of(arg), body.ids[arg], *pairs)
        return words + body.words

    def _type_of(self, arg: Value) -> int:
        if isinstance(arg.type, PointerType):
            return self.body.types.pointer(arg.type.space, self.body.pointee(arg))
        return self.body.types[arg.type]

    def _return(self, values: list[int]) -> None:
        body = self.body
        if body.result_place:
            body.effect("Store", body.result_place, values.pop())
        for variable in body.alive:
            body.effect("LifetimeStop", variable, 0)
        body.effect("ReturnValue" if values else "Return", *values)

    def _branch(self, block: Block, op: Op) -> None:
        body = self.body
        targets, detours = self._targets(op.edges)
        if op.kind is ops.SWITCH:
            body.effect("Switch", *self._switch_operands(op, targets))
        else:
            if block in self._hints and body.label == self.labels[block]:
                self._hint_loop(*self._hints[block])
            if targets[0] == targets[-1]:
                body.effect("Branch", targets[0])
            else:
                body.effect("BranchConditional", body.ids[op.operands[0]], *targets)
        for label, edge in detours:
            body.begin_block(label)
            body.effect("Branch", self._follow(edge))

    def _switch_operands(self, op: Op, targets: list[int]) -> list[int]:
        (selector,) = op.operands
        if selector.type is I1 or len(targets) > MAX_CASES:
            raise Inexpressible(f"a switch is on an integer and has under {MAX_CASES} cases")
        operands = [self.body.ids[selector], targets[0]]
        for number, target in zip(op.attrs["case_values"], targets[1:], strict=True):
            operands += *literal_words(selector.type, number), target
        return operands

    def _targets(self, edges: Sequence[Edge]) -> tuple[list[int], list[tuple[int, Edge]]]:
        """The label for each edge. A phi tells its sources apart only by their blocks, so edges
        that share a target with arguments go through blocks of their own."""
        counts: dict[Block, int] = {}
        for edge in edges:
            counts[edge.block] = counts.get(edge.block, 0) + 1
        targets, detours = [], {}
        for edge in edges:
            if edge.args and counts[edge.block] > 1:
                key = edge.block, *edge.args
                if key not in detours:
                    detours[key] = self.body.sections.new_id(), edge
                targets.append(detours[key][0])
            else:
                targets.append(self._follow(edge))
        return targets, list(detours.values())

    def _follow(self, edge: Edge) -> int:
        """Record the values that an edge from the current block carries."""
        if edge.args:
            body, ids = self.body, []
            for arg, value in zip(edge.block.args, edge.args, strict=True):
                if isinstance(arg.type, PointerType):
                    if arg not in body.pointees:
                        body.pointees[arg] = self._first_pointee(arg, value)
                    ids.append(body.pointer(value, body.pointees[arg]))
                else:
                    ids.append(body.ids[value])
            self._incoming.setdefault(edge.block, []).append((body.label, ids))
        return self.labels[edge.block]

    def _first_pointee(self, arg: Value, value: Value) -> Type:
        is_null = isinstance(value, Const) and not isinstance(value.value, Address)
        return self.body.accessed.get(arg, I8 if is_null else self.body.pointee(value))

    def _hint_loop(self, after: Block, latch: Block, count: int) -> None:
        control = [LOOP_CONTROL["DontUnroll" if count == 1 else "Unroll"]]
        if count > 1 and self.body.sections.take_version((1, 4)):
            control = [LOOP_CONTROL["PartialCount"], count]
        self.body.effect("LoopMerge", self.labels[after], self.labels[latch], *control)


def _loop_hints(body: Body, order: list[Block]) -> dict[Block, tuple[Block, Block, int]]:
    """By the header of each loop with a hint: a block after it, its latch and its unroll count."""
    if not any("unroll" in block.terminator.attrs for block in order):
        return {}
    from lanewise.analysis.loops import Loops

    hints, taken = {}, set()
    for loop in Loops(Graph(body.function.body)).all:
        latch = next((b for b in loop.latches if "unroll" in b.terminator.attrs), None)
        after = next((edge.block for _, edge in loop.exits() if edge.block not in taken), None)
        if latch is not None and after is not None:
            hints[loop.header] = after, latch, latch.terminator.attrs["unroll"]
            taken.add(after)
    return hints
