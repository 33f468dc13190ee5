"""Rules that follow an element of a vector, an array or a struct back to where it came from."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import int_value, undef
from lanewise.ir.core import Op, Value
from lanewise.ir.types import VectorType

_SEARCH_LIMIT = 64  # keeps long chains of insertions linear


def _length(value: Value) -> int:
    assert isinstance(value.type, VectorType)
    return value.type.count


def _extract_element(builder: Builder, op: Op) -> Value | None:
    source, index = op.operands[0], int_value(op.operands[1])
    if index is None or not 0 <= index < _length(source):
        return None
    for _ in range(_SEARCH_LIMIT):
        if source.kind is ops.INSERTELEMENT:
            position = int_value(source.operands[2])
            if position == index:
                return source.operands[1]
            if position is None:
                break
            source = source.operands[0]
        elif isinstance(source, Op) and source.kind is ops.SHUFFLEVECTOR:
            chosen: int = source.attrs["mask"][index]
            if chosen < 0:
                return undef(op.type)
            side, index = divmod(chosen, _length(source.operands[0]))
            source = source.operands[side]
        else:
            break
    return None if source is op.operands[0] else builder.extract(source, index)


def _insert_element(builder: Builder, op: Op) -> Value | None:
    target, value, index = op.operands
    if value.kind is ops.EXTRACTELEMENT and tuple(value.operands) == (target, index):
        return target
    if target.kind is ops.INSERTELEMENT and target.operands[2] is index:
        op.operands = target.operands[0], value, index
    return None


def _shuffle(builder: Builder, op: Op) -> Value | None:
    first, mask = op.operands[0], op.attrs["mask"]
    if first.type is op.type and all(chosen in (i, -1) for i, chosen in enumerate(mask)):
        return first
    if isinstance(first, Op) and first.kind is ops.SHUFFLEVECTOR and max(mask) < _length(first):
        inner = first.attrs["mask"]
        combined = [inner[chosen] if chosen >= 0 else -1 for chosen in mask]
        return builder.shuffle(first.operands[0], first.operands[1], combined)
    return None


def _extract_value(builder: Builder, op: Op) -> Value | None:
    source, position = op.operands[0], tuple(op.attrs["position"])
    for _ in range(_SEARCH_LIMIT):
        if not isinstance(source, Op) or source.kind is not ops.INSERTVALUE:
            break
        inserted = tuple(source.attrs["position"])
        if position[: len(inserted)] == inserted:
            source, position = source.operands[1], position[len(inserted) :]
            if not position:
                return source
        elif inserted[: len(position)] == position:
            break
        else:
            source = source.operands[0]
    return None if source is op.operands[0] else builder.extract_value(source, *position)


RULES = {
    ops.EXTRACTELEMENT: _extract_element,
    ops.INSERTELEMENT: _insert_element,
    ops.SHUFFLEVECTOR: _shuffle,
    ops.EXTRACTVALUE: _extract_value,
}
