"""Gives each lane its own copy of the private variables that stay in memory.

Where it can, it interleaves the copies element by element, so that an access at a uniform index
is one contiguous vector. A variable whose address is used as a value, or that is accessed at
several sizes, is laid out copy after copy.
"""

from __future__ import annotations

from lanewise.analysis.linear import LinearForms
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.core import Op, Value
from lanewise.ir.rewrite import prepending, replace_uses, rewrite, uses
from lanewise.ir.types import VOID
from lanewise.simd.machine_ops import ACCESSES, PROBE, Inputs, access_of


def interleavable(inputs: Inputs) -> dict[Value, int]:
    """The variables that can be interleaved, each with the size of its elements."""
    sizes: dict[Value, set[int]] = {variable: set() for variable in inputs.of_kind("own")}
    forms, unrelated = LinearForms(8), sizes.keys().isdisjoint
    for op in inputs.function.walk() if sizes else ():
        values = uses(op)
        if op.kind in ACCESSES and values[0] in sizes:
            size, form = access_of(op).size, forms.of(values[1])
            numbers = [form.constant, *access_of(op).deltas, *[scale for _, scale in form.terms]]
            sizes[values[0]].add(0 if any(number % size for number in numbers) else size)
            values = values[1:]
        if not unrelated(values):
            for value in sizes.keys() & values:
                sizes[value].add(0)
    return {v: max(found) for v, found in sizes.items() if len(found) == 1 and 0 not in found}


def place_private_variables(inputs: Inputs, width: int) -> None:
    variables = {value: inputs.meaning[value].key for value in inputs.of_kind("own")}
    if not variables:
        return
    body = inputs.function.body
    if width == 1:
        replace_uses(body, {v: inputs.get("private", key) for v, key in variables.items()})
        return
    interleaved, lane = interleavable(inputs), inputs.get("lane")

    def visit(builder: Builder, op: Op) -> Value | None:
        if op.kind not in ACCESSES or op.operands[0] not in variables:
            return None
        variable, offset, *rest = op.operands
        access, key = access_of(op), variables[variable]
        area = inputs.get("private", key)
        if access.checked:
            builder.append(PROBE, VOID, (area, offset, rest[0]), {"access": access})
        scale, pitch = (width, interleaved[variable]) if variable in interleaved else (1, key[1])
        offset = builder.binary(ops.MUL, offset, scale)
        offset = builder.binary(ops.ADD, offset, builder.binary(ops.MUL, lane, pitch))
        parts = tuple((delta * scale, loc) for delta, loc in access.parts)
        op.operands = [area, offset, *rest]
        op.attrs = {**op.attrs, "access": access._replace(parts=parts, checked=False, private=True)}
        return None

    rewrite(body, visit)
    addresses = {}
    with prepending(inputs.function.entry) as builder:
        for variable, key in variables.items():
            offset = builder.binary(ops.MUL, lane, key[1])
            addresses[variable] = builder.binary(ops.ADD, inputs.get("private", key), offset)
    replace_uses(body, addresses)
