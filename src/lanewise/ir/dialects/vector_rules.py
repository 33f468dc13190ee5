"""What must hold of the vector dialect's operations beyond their signatures."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from lanewise.ir.core import Op
from lanewise.ir.dialects.affine_maps import AffineMap
from lanewise.ir.dialects.forms import (
    Invalid,
    Scope,
    mixed,
    parts,
    require,
    require_type,
    require_types,
)
from lanewise.ir.dialects.llvm_rules import aligned, same_shape
from lanewise.ir.dialects.memref import memref_of
from lanewise.ir.dialects.types import (
    BufferType,
    TensorType,
    scalable_of,
    shape_of,
    vector_type,
)
from lanewise.ir.types import I1, FloatType, IntType, Type, VectorType, bits_of


def pick_dimensions(type: Type, dimensions: Sequence[int]) -> Type:
    """A vector of some of a vector's dimensions; with none, the element."""
    shape, scalable = shape_of(type), scalable_of(type)
    if not dimensions:
        return type.scalar
    return vector_type(
        type.scalar, [shape[i] for i in dimensions], [scalable[i] for i in dimensions]
    )


def resize_last(type: Type, factor: float) -> Type:
    *leading, last = shape_of(type) or (1,)
    return vector_type(type.scalar, [*leading, int(last * factor)], scalable_of(type))


def _same_element(first: Type, second: Type) -> None:
    require(first.scalar is second.scalar, "{} and {} must have one element type", first, second)


def _combines(kind: str, type: Type) -> None:
    wanted = [FloatType if kind.endswith("f") else IntType]
    if kind in ("add", "mul"):
        wanted.append(FloatType)
    require(
        isinstance(type.scalar, tuple(wanted)),
        "unsupported reduction type {} for kind '{}'",
        type.scalar,
        kind,
    )


def _is_permutation(order: Sequence[int | None], count: int) -> bool:
    return len(order) == count and set(order) == set(range(count))


def broadcast(op: Op, scope: Scope) -> None:
    source = op.operands[0].type
    _same_element(source, op.type)
    before, after = shape_of(source), shape_of(op.type)
    require(len(before) <= len(after), "source rank higher than destination rank")
    for old, new in zip(reversed(before), reversed(after), strict=False):
        require(old in (1, new), "dimension mismatch ({} vs. {})", old, new)


def shuffle_type(first: Type, mask: Sequence[int]) -> Type:
    return VectorType(first.scalar, (len(mask), *shape_of(first)[1:]))


def shuffle(op: Op, scope: Scope) -> None:
    first, second = (value.type for value in op.operands)
    _same_element(first, second)
    shapes, mask = (shape_of(first), shape_of(second)), op.attrs["mask"]
    require(
        len(shapes[0]) == len(shapes[1]) and shapes[0][1:] == shapes[1][1:], "dimension mismatch"
    )
    count = sum(shape[0] if shape else 1 for shape in shapes)
    require(mask and all(-1 <= i < count for i in mask), "mask index out of range")
    require_type(op.type, shuffle_type(first, mask), "the result")


def part_type(whole: Type, depth: int) -> Type:
    return pick_dimensions(whole, range(depth, len(shape_of(whole))))


def position(op: Op, scope: Scope) -> None:
    named = parts(op)
    whole, part = named["vector"][0].type, named["part"][0].type
    depth, shape = len(mixed(op, "position", "static_position")), shape_of(whole)
    require(depth <= len(shape), "expected position attribute of rank no greater than vector rank")
    for index, size in zip(op.attrs["static_position"], shape, strict=False):
        require(index is None or -1 <= index < size, "position {} is outside its dimension", index)
    wanted = part_type(whole, depth)
    single = not shape_of(wanted) and part.scalar is wanted and shape_of(part) in ((), (1,))
    require(single or part is wanted, "expected a part of type {}, not {}", wanted, part)


def element_position(op: Op, scope: Scope) -> None:
    named = parts(op)
    rank = len(shape_of(named["vector"][0].type))
    require(rank == len(named["position"]), "expected a position for a 1-D vector and none for 0-D")


def elements(op: Op, scope: Scope) -> None:
    named = parts(op)
    count = prod(shape_of(named["vector"][0].type))
    require(len(named["elements"]) == count, "needs {} elements", count)


def _check_slice(op: Op, whole: Type, part: Sequence[int]) -> None:
    offsets = op.attrs["offsets"]
    require(set(op.attrs["strides"]) <= {1}, "expected strides to be confined to [1, 2)")
    for offset, size, limit in zip(offsets, part, shape_of(whole), strict=False):
        require(offset >= 0 and size > 0 and offset + size <= limit, "the slice leaves {}", whole)


def extract_slice(op: Op, scope: Scope) -> None:
    source, sizes = op.operands[0].type, op.attrs["sizes"]
    counts = {len(op.attrs[name]) for name in ("offsets", "sizes", "strides")}
    fits = len(counts) == 1 and len(sizes) <= len(shape_of(source))
    require(fits, "expected offsets, sizes and strides attributes of same size")
    _check_slice(op, source, sizes)
    shape = (*sizes, *shape_of(source)[len(sizes) :])
    require_type(op.type, vector_type(source.scalar, shape, scalable_of(source)), "the result")


def insert_slice(op: Op, scope: Scope) -> None:
    source, rank = op.operands[0].type, len(shape_of(op.type))
    _same_element(source, op.type)
    missing = rank - len(shape_of(source))
    require(missing >= 0, "expected source rank to be no greater than destination rank")
    require(
        len(op.attrs["offsets"]) == rank, "expected offsets of same size as destination vector rank"
    )
    _check_slice(op, op.type, (1,) * missing + shape_of(source))


def outer_type(lhs: Type, rhs: Type) -> Type:
    return vector_type(
        lhs.scalar, shape_of(lhs) + shape_of(rhs), scalable_of(lhs) + scalable_of(rhs)
    )


def outerproduct(op: Op, scope: Scope) -> None:
    lhs, rhs = (value.type for value in op.operands[:2])
    _same_element(lhs, rhs)
    require(len(shape_of(lhs)) == 1 and len(shape_of(rhs)) <= 1, "expected 1-d vector operands")
    require_type(op.type, outer_type(lhs, rhs), "the result")
    _combines(op.attrs.get("kind", "add"), lhs)


def contraction_sizes(op: Op) -> list[int]:
    """The trip count of each of a contraction's loops."""
    count, maps = len(op.attrs["iterator_types"]), op.attrs["indexing_maps"]
    require(len(maps) == 3, "expected an indexing map for each vector operand")
    sizes: dict[int, int] = {}
    for i, (map, value) in enumerate(zip(maps, op.operands, strict=True)):
        order, shape = map.positions(), shape_of(value.type)
        fits = map.dims == count and len(shape) == len(order) == len(set(order) - {None})
        require(
            fits, "expected indexing map {} to be a projected permutation that fits its operand", i
        )
        for loop, size in zip(order, shape, strict=True):
            require(
                sizes.setdefault(loop, size) == size, "operands disagree on the size of d{}", loop
            )
    require(len(sizes) == count, "expected all dimensions to be either a LHS or a RHS dimension")
    return [sizes[loop] for loop in range(count)]


def contract(op: Op, scope: Scope) -> None:
    contraction_sizes(op)
    _combines(op.attrs.get("kind", "add"), op.type)
    for value in op.operands[:2]:
        fits = isinstance(value.type.scalar, type(op.type.scalar)) and bits_of(
            value.type
        ) <= bits_of(op.type)
        require(fits, "cannot accumulate {} in {}", value.type, op.type)


def reduction(op: Op, scope: Scope) -> None:
    rank = len(shape_of(op.operands[0].type))
    require(rank <= 1, "unsupported reduction rank: {}", rank)
    _combines(op.attrs["kind"], op.type)


def _without(type: Type, dropped: Sequence[int]) -> Type:
    rank = len(shape_of(type))
    require(all(0 <= i < rank for i in dropped), "reduction dimension is out of range")
    return pick_dimensions(type, [i for i in range(rank) if i not in dropped])


def multi_reduction(op: Op, scope: Scope) -> None:
    _combines(op.attrs["kind"], op.type)
    require_type(op.type, _without(op.operands[0].type, op.attrs["reduction_dims"]), "the result")


def scan(op: Op, scope: Scope) -> None:
    source, initial = (value.type for value in op.operands)
    _combines(op.attrs["kind"], source)
    _same_element(source, initial)
    wanted = _without(source, [op.attrs["reduction_dim"]])
    require(shape_of(initial) == shape_of(wanted), "incompatible input/initial value shapes")


def shape_cast(op: Op, scope: Scope) -> None:
    source = op.operands[0].type
    _same_element(source, op.type)
    require(
        prod(shape_of(source)) == prod(shape_of(op.type)),
        "has different number of elements at source and result",
    )


def bitcast(op: Op, scope: Scope) -> None:
    keys = set()
    for type in (op.operands[0].type, op.type):
        require(isinstance(type.scalar, IntType | FloatType), "cannot cast {}", type)
        shape = shape_of(type)
        keys.add((len(shape), shape[:-1], prod(shape) * bits_of(type)))
    require(len(keys) == 1, "source/result bitwidth of the minor 1-D vectors must be equal")


def transpose(op: Op, scope: Scope) -> None:
    source, order = op.operands[0].type, op.attrs["permutation"]
    require(
        _is_permutation(order, len(shape_of(source))), "expected a permutation of the dimensions"
    )
    require_type(op.type, pick_dimensions(source, order) if order else source, "the result")


def interleave(op: Op, scope: Scope) -> None:
    require_type(op.type, resize_last(op.operands[0].type, 2), "the result")


def deinterleave(op: Op, scope: Scope) -> None:
    require_type(op.operands[0].type, resize_last(op.results[0].type, 2), "the operand")


def step(op: Op, scope: Scope) -> None:
    require(
        len(shape_of(op.type)) == 1 and isinstance(op.type.scalar, IntType),
        "must give a 1-D vector of indices",
    )


def make_mask(op: Op, scope: Scope) -> None:
    shape = shape_of(op.type) or (1,)
    sizes = op.attrs.get("mask_dim_sizes")
    require(
        len(op.operands if sizes is None else sizes) == len(shape),
        "must specify a size for each result vector dimension",
    )
    fits = all(0 <= size <= limit for size, limit in zip(sizes or (), shape, strict=False))
    require(fits, "array attr of size out of bounds of vector result dimension size")


def masked_region(op: Op, scope: Scope) -> None:
    blocks = op.regions[0].blocks
    require(len(blocks) == 1 and 1 <= len(blocks[0].ops) <= 2, "expects only one operation to mask")
    *masked, last = blocks[0].ops
    require(last.kind.name == "vector.yield", "expects a terminator within the mask region")
    require_types(last.operands, [result.type for result in op.results], "yielded value")
    require_types(
        op.operands[1:], [result.type for result in op.results][: len(op.operands) - 1], "passthru"
    )
    for inner in masked:
        require(
            list(inner.results) == list(last.operands),
            "expects to yield the masked operation's results",
        )
        require_type(op.operands[0].type, _mask_for(inner), "the mask")


def _mask_for(op: Op) -> Type:
    name = op.kind.name.removeprefix("vector.")
    if name.startswith("transfer_"):
        return transfer_mask_type(parts(op)["value"][0].type, op.attrs["permutation_map"])
    if name == "contract":
        scalable = [False] * len(op.attrs["iterator_types"])
        for map, value in zip(op.attrs["indexing_maps"], op.operands, strict=False):
            for loop, mark in zip(map.positions(), scalable_of(value.type), strict=False):
                if mark and loop is not None and loop < len(scalable):
                    scalable[loop] = True
        return vector_type(I1, contraction_sizes(op), scalable)
    if name in ("reduction", "multi_reduction"):
        return op.operands[0].type.with_scalar(I1)
    require(
        name in ("outerproduct", "gather"), "expects a MaskableOpInterface within the mask region"
    )
    return op.type.with_scalar(I1)


# Memory


def _base(op: Op) -> BufferType:
    named = parts(op)
    base = named["base"][0].type
    assert isinstance(base, BufferType)
    require(len(named["indices"]) == len(base.shape), "requires {} indices", len(base.shape))
    return base


def access(op: Op, scope: Scope) -> None:
    aligned(op, scope)
    base, named = _base(op), parts(op)
    type = named["value"][0].type
    whole = base.element is type and op.kind.name in ("vector.load", "vector.store")
    require(whole or base.element is type.scalar, "base and vector element types should match")
    for value in (*named.get("mask", ()), *named.get("offsets", ())):
        require(
            same_shape(value.type, type), "expected {} to have the shape of {}", value.type, type
        )
    if "offsets" in named:
        require(base.shape, "expected a base that has dimensions")
    elif not whole and prod(shape_of(type)) > 1:
        require(
            len(shape_of(type)) <= len(base.shape), "base memref has lower rank than the vector"
        )
        layout = memref_of(named["base"][0]).strided
        require(layout and layout.strides[-1] == 1, "most minor memref dim must have unit stride")


def default_map(base: Type, vector: Type) -> AffineMap:
    rank = len(getattr(base, "shape", ()))
    inner = len(shape_of(getattr(base, "element", base)))
    if rank == 0 and shape_of(vector) == (1,):
        return AffineMap(0, 0, (0,))
    return AffineMap.minor_identity(rank, len(shape_of(vector)) - inner)


def transfer_mask_type(vector: Type, map: AffineMap) -> Type:
    """A transfer's mask has the dimensions that are not broadcast, in the order of memory."""
    order = map.positions()[: len(shape_of(vector))]
    used = sorted((source, i) for i, source in enumerate(order) if source is not None)
    if not used:
        return VectorType(I1, (1,))
    return pick_dimensions(vector, [i for _, i in used]).with_scalar(I1)


def transfer(op: Op, scope: Scope) -> None:
    base, named, map = _base(op), parts(op), op.attrs["permutation_map"]
    type, order = named["value"][0].type, map.positions()
    is_read = "padding" in named
    if not isinstance(base.element, VectorType):
        require(
            base.element is type.scalar, "requires the element types of source and vector to match"
        )
    rank = len(shape_of(type)) - len(shape_of(base.element))
    require(
        len(order) == rank,
        "requires a permutation_map with result dims of the same rank as the vector type",
    )
    fits = map.dims == len(base.shape) and not map.symbols
    require(fits, "requires a permutation_map with input dims of the same rank as the source type")
    used = [i for i in order if i is not None]
    broadcasts = map.results.count(0) if is_read or not base.shape else 0
    require(len(set(used)) + broadcasts == rank, "requires a projected permutation_map")
    require(
        len(op.attrs["in_bounds"]) == rank,
        "expects the in_bounds attr of same rank as permutation_map results",
    )
    for mask in named["mask"]:
        require_type(mask.type, transfer_mask_type(type, map), "the mask")
    if not is_read:
        require_types(op.results, [base] * isinstance(base, TensorType), "result")


def type_cast(op: Op, scope: Scope) -> None:
    source, target = memref_of(op.operands[0]), memref_of(op)
    if None in source.shape or source.layout is not None or target.layout is not None:
        raise Invalid("expects memrefs of static shape and identity layout")
    _same_element(source.element, target.element)
    require(source.space == target.space, "expects result in same memory space")
    shapes = {type.shape + shape_of(type.element) for type in (source, target)}
    require(len(shapes) == 1, "expects concatenated result and operand shapes to be equal")
