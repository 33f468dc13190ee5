"""Replaces each vector, array and struct value by its scalars.

A whole value remains only where an operation needs one: it is packed just before a call, a return
or a built-in, and unpacked right after one, or from a parameter.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import Const, int_value, undef
from lanewise.ir.core import Argument, Block, Op, Value
from lanewise.ir.layout import Layout
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import prepending, rewrite
from lanewise.ir.types import (
    I32,
    VOID,
    ArrayType,
    IntType,
    StructType,
    Type,
    VectorType,
    bits_of,
    member,
)
from lanewise.passes.pieces import alignment_at, bit_field, from_leaves, leaf_of, leaves, placed_at
from lanewise.passes.structured import has_regions

_COMPOUND = (VectorType, ArrayType, StructType)


def scalarize(function: Function, module: Module) -> bool:
    blocks = function.body.blocks
    types = {value.type for block in blocks for op in block.ops for value in (op, *op.operands)}
    types.update(arg.type for block in blocks[1:] for arg in block.args)
    if not any(isinstance(type, _COMPOUND) for type in types) or has_regions(function):
        return False
    _Scalarizer(function, module.layout).run()
    return True


class _Scalarizer:
    def __init__(self, function: Function, layout: Layout) -> None:
        self.function = function
        self.layout = layout
        self.scalars: dict[Value, list[Value]] = {}
        self.whole: set[Value] = set()  # the values that remain, beside their scalars
        self.layouts: dict[Type, list[tuple[int, Type]]] = {}
        self.splitters: dict[ops.OpKind, Callable[[Builder, Op], Sequence[Value]]] = {
            ops.LOAD: self._load,
            ops.STORE: self._store,
            ops.BITCAST: self._bitcast,
            ops.GEP: self._elementwise,
            ops.EXTRACTELEMENT: self._extract_element,
            ops.INSERTELEMENT: self._insert_element,
            ops.SHUFFLEVECTOR: self._shuffle,
            ops.EXTRACTVALUE: self._extract_value,
            ops.INSERTVALUE: self._insert_value,
            **dict.fromkeys(ops.REDUCTION_STEPS, self._reduce),
        }

    def run(self) -> None:
        entry, *rest = self.function.body.blocks
        for block in rest:
            for arg in block.args:
                if isinstance(arg.type, _COMPOUND):
                    self.scalars[arg] = [Argument(type) for _, type in self._layout_of(arg.type)]
            block.args = [scalar for arg in block.args for scalar in self._scalars_of(arg)]
        with prepending(entry) as prologue:
            for param in entry.args:
                self._unpack(prologue, param)
            rewrite(self.function.body, self._visit)

    def _visit(self, builder: Builder, op: Op) -> Value | None:
        for edge in op.edges:
            edge.args = [scalar for value in edge.args for scalar in self._scalars_of(value)]
        for value in (op, *op.operands):
            if isinstance(value.type, _COMPOUND):
                break
        else:
            return None
        is_elementwise = op.kind.traits & ops.ELEMENTWISE and op.kind.form != "builtin"
        split = self._elementwise if is_elementwise else self.splitters.get(op.kind)
        if split is None or op.flags & ops.ATOMIC:
            op.operands = [self._pack(builder, value) for value in op.operands]
            builder.block.ops.append(op)
            self._unpack(builder, op)
            return op
        scalars = split(builder, op)
        if isinstance(op.type, _COMPOUND) or op.type is VOID:
            self.scalars[op] = list(scalars)
            return op
        return scalars[0]

    def _layout_of(self, type: Type) -> list[tuple[int, Type]]:
        """The offset and the type of each scalar."""
        if type not in self.layouts:
            self.layouts[type] = [
                (offset + i * self.layout.store_size(leaf.scalar), leaf.scalar)
                for _, offset, leaf in leaves(type, self.layout)
                for i in range(leaf.count if isinstance(leaf, VectorType) else 1)
            ]
        return self.layouts[type]

    def _scalars_of(self, value: Value) -> list[Value]:
        if not isinstance(value.type, _COMPOUND):
            return [value]
        if isinstance(value, Const) and value not in self.scalars:
            self._unpack(Builder(Block()), value)
        return self.scalars[value]

    def _unpack(self, builder: Builder, value: Value) -> None:
        if isinstance(value.type, _COMPOUND):
            self.whole.add(value)
            scalars = self.scalars[value] = []
            for leaf in leaves(value.type, self.layout):
                part = leaf_of(builder, value, leaf)
                if isinstance(part.type, VectorType):
                    scalars += [builder.extract(part, i) for i in range(part.type.count)]
                else:
                    scalars.append(part)

    def _pack(self, builder: Builder, value: Value) -> Value:
        if value in self.whole or value not in self.scalars:
            return value
        scalars, parts = iter(self.scalars[value]), []
        for leaf in leaves(value.type, self.layout):
            if isinstance(leaf.type, VectorType):
                elements = [next(scalars) for _ in range(leaf.type.count)]
                parts.append((leaf, builder.pack(leaf.type, elements)))
            else:
                parts.append((leaf, next(scalars)))
        return from_leaves(builder, value.type, parts)

    def _elementwise(self, builder: Builder, op: Op) -> Sequence[Value]:
        results = self._layout_of(op.type)
        columns = [
            self._scalars_of(value) if isinstance(value.type, _COMPOUND) else [value] * len(results)
            for value in op.operands
        ]
        return [
            builder.op(op.kind, type, operands, op.attrs, op.flags)
            for (_, type), *operands in zip(results, *columns, strict=True)
        ]

    def _alignment(self, access: Op, type: Type) -> int:
        return access.attrs.get("alignment") or self.layout.alignment(type)

    def _load(self, builder: Builder, op: Op) -> Sequence[Value]:
        pointer, alignment = op.operands[0], self._alignment(op, op.type)
        if packed := _bit_packed(op.type):
            return _regroup_bits(builder, [builder.load(packed, pointer, 1, op.flags)], op.type)
        return [
            builder.load(type, builder.offset(pointer, at), alignment_at(alignment, at), op.flags)
            for at, type in self._layout_of(op.type)
        ]

    def _store(self, builder: Builder, op: Op) -> Sequence[Value]:
        value, pointer = op.operands
        scalars, alignment = self._scalars_of(value), self._alignment(op, value.type)
        if packed := _bit_packed(value.type):
            scalars = _regroup_bits(builder, scalars, packed)
        for (at, _), scalar in zip(self._layout_of(packed or value.type), scalars, strict=True):
            if scalar is not undef(scalar.type):
                place = builder.offset(pointer, at)
                builder.store(scalar, place, alignment_at(alignment, at), op.flags)
        return ()

    def _bitcast(self, builder: Builder, op: Op) -> Sequence[Value]:
        scalars = self._scalars_of(op.operands[0])
        if len(scalars) == len(self._layout_of(op.type)):
            return [builder.cast(ops.BITCAST, scalar, op.type.scalar) for scalar in scalars]
        return _regroup_bits(builder, scalars, op.type)

    def _extract_element(self, builder: Builder, op: Op) -> Sequence[Value]:
        scalars, index = self._scalars_of(op.operands[0]), op.operands[1]
        number = int_value(index)
        if number is not None:
            return [scalars[number] if 0 <= number < len(scalars) else undef(op.type)]
        index, chosen = _wide_enough(builder, index), scalars[0]
        for i, scalar in enumerate(scalars[1:], 1):
            chosen = builder.select(builder.icmp("eq", index, i), scalar, chosen)
        return [chosen]

    def _insert_element(self, builder: Builder, op: Op) -> Sequence[Value]:
        target, value, index = op.operands
        scalars, number = enumerate(self._scalars_of(target)), int_value(index)
        if number is not None:
            return [value if i == number else old for i, old in scalars]
        index = _wide_enough(builder, index)
        return [builder.select(builder.icmp("eq", index, i), value, old) for i, old in scalars]

    def _shuffle(self, builder: Builder, op: Op) -> Sequence[Value]:
        first, second = map(self._scalars_of, op.operands)
        choices = [*first, *second, undef(op.type.scalar)]
        return [choices[i] for i in op.attrs["mask"]]

    def _member_slice(self, type: Type, position: Sequence[int]) -> slice:
        start = 0
        for index in position:
            if isinstance(type, StructType):
                start += sum(len(self._layout_of(field)) for field in type.fields[:index])
            else:
                start += index * len(self._layout_of(member(type, 0)))
            type = member(type, index)
        return slice(start, start + len(self._layout_of(type)))

    def _extract_value(self, builder: Builder, op: Op) -> Sequence[Value]:
        source = op.operands[0]
        return self._scalars_of(source)[self._member_slice(source.type, op.attrs["position"])]

    def _insert_value(self, builder: Builder, op: Op) -> Sequence[Value]:
        target, value = op.operands
        scalars = list(self._scalars_of(target))
        scalars[self._member_slice(op.type, op.attrs["position"])] = self._scalars_of(value)
        return scalars

    def _reduce(self, builder: Builder, op: Op) -> Sequence[Value]:
        kind = ops.REDUCTION_STEPS[op.kind]
        scalars = [scalar for value in op.operands for scalar in self._scalars_of(value)]
        return [reduce(lambda a, b: builder.binary(kind, a, b, op.flags), scalars)]


def _wide_enough(builder: Builder, index: Value) -> Value:
    return builder.cast(ops.ZEXT, index, I32) if bits_of(index.type) < 32 else index


def _bit_packed(type: Type) -> IntType | None:
    """The integer that a vector is in memory, if its elements are not whole bytes."""
    if isinstance(type, VectorType) and isinstance(type.element, IntType) and type.element.bits % 8:
        return IntType(type.count * type.element.bits)
    return None


def _regroup_bits(builder: Builder, scalars: Sequence[Value], type: Type) -> list[Value]:
    """The scalars of `type` that hold the same string of bits."""
    have, want = bits_of(scalars[0].type), bits_of(type)
    words = [builder.cast(ops.BITCAST, scalar, IntType(have)) for scalar in scalars]
    results = []
    for start in range(0, have * len(words), want):
        parts = []
        for i in range(start // have, (start + want - 1) // have + 1):
            low, high = max(start, i * have), min(start + want, (i + 1) * have)
            field = bit_field(builder, words[i], low - i * have, high - low)
            parts.append(placed_at(builder, field, low - start, IntType(want)))
        joined = reduce(lambda a, b: builder.binary(ops.OR, a, b), parts)
        results.append(builder.cast(ops.BITCAST, joined, type.scalar))
    return results
