"""The memref dialect."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from lanewise.ir.core import Op, Value
from lanewise.ir.dialects import scf
from lanewise.ir.dialects.affine_maps import times
from lanewise.ir.dialects.forms import (
    Form,
    Invalid,
    Scope,
    define,
    mixed,
    parts,
    require,
    require_type,
    require_types,
)
from lanewise.ir.dialects.llvm_rules import aligned
from lanewise.ir.dialects.types import (
    INDEX,
    Extent,
    MemRefType,
    Strided,
    TensorType,
)
from lanewise.ir.ops import ALLOCATES, READS, TERMINATOR, UNKNOWN, WRITES
from lanewise.ir.types import I8, VOID, FloatType, IntType


def memref_of(value: Value) -> MemRefType:
    assert isinstance(value.type, MemRefType), value
    return value.type


def _strided(type: MemRefType) -> Strided:
    if type.strided is None:
        raise Invalid("expects a strided layout, but got {}", type)
    return type.strided


def _agree(first: Sequence[Extent], second: Sequence[Extent]) -> bool:
    pairs = zip(first, second, strict=False)
    return len(first) == len(second) and all(None in pair or pair[0] == pair[1] for pair in pairs)


def _views(op: Op) -> tuple[MemRefType, MemRefType]:
    """The types of the source and of a view of it."""
    source, view = memref_of(op.operands[0]), memref_of(op)
    require(source.element is view.element, "different element types: {} and {}", source, view)
    require(source.space == view.space, "different memory spaces: {} and {}", source, view)
    return source, view


def _allocation(op: Op, scope: Scope) -> None:
    aligned(op, scope)
    type, named = memref_of(op), parts(op)
    message = "dimension operand count does not equal memref dynamic dimension count"
    require(len(named["sizes"]) == type.shape.count(None), message)
    layout = type.layout
    symbols = getattr(layout, "symbols", 0)
    if isinstance(layout, Strided):
        symbols = (*layout.strides, layout.offset).count(None)
    message = "symbol operand count does not equal memref symbol count"
    require(len(named["symbols"]) == symbols, message)


def _realloc(op: Op, scope: Scope) -> None:
    for type in _views(op):
        require(
            len(type.shape) == 1 and type.layout is None, "unsupported shape or layout: {}", type
        )
    require(len(op.operands) == 1 + memref_of(op).shape.count(None), "needs a size for each '?'")


def access(op: Op, scope: Scope) -> None:
    aligned(op, scope)
    memref, *indices = op.operands[1:] if op.kind in (STORE, ATOMIC_RMW) else op.operands
    rank, count = len(memref_of(memref).shape), len(indices)
    require(count == rank, "incorrect number of indices, expected {} but got {}", rank, count)


def _atomic_rmw(op: Op, scope: Scope) -> None:
    access(op, scope)
    kind = op.attrs["kind"]
    wanted = FloatType if kind.endswith("f") else IntType
    fits = isinstance(op.type, (IntType, FloatType) if kind == "assign" else wanted)
    require(fits, "with kind '{}' does not take {}", kind, op.type)


def _generic_atomic_rmw(op: Op, scope: Scope) -> None:
    access(op, scope)
    require(isinstance(op.type, IntType | FloatType), "does not take {}", op.type)
    scf.check_body(op.regions[0], [op.type], ATOMIC_YIELD, [op.type])


def _dma(op: Op, scope: Scope) -> None:
    types = scf.types_of(op.operands)
    require(types and isinstance(types[0], MemRefType), "expected a memref as its first operand")
    for i, type in enumerate(types):
        if isinstance(type, MemRefType):
            rank = len(type.shape)
            require_types(op.operands[i + 1 : i + 1 + rank], [INDEX] * rank, "subscript")
        else:
            require_type(type, INDEX, f"operand #{i}")


def _alloca_scope(op: Op, scope: Scope) -> None:
    scf.check_body(op.regions[0], (), SCOPE_RETURN, scf.types_of(op.results))


def _copy(op: Op, scope: Scope) -> None:
    source, target = map(memref_of, op.operands)
    require(source.element is target.element, "requires the same element type for all operands")
    ranked = source.is_ranked and target.is_ranked
    require(
        not ranked or _agree(source.shape, target.shape), "requires the same shape for all operands"
    )


def _cast(op: Op, scope: Scope) -> None:
    source, target = _views(op)
    fits = True
    if source.is_ranked and target.is_ranked:
        fits = _agree(source.shape, target.shape)
        if fits and source.layout != target.layout:
            first, second = _strided(source), _strided(target)
            # The stride of a dimension of one element never matters.
            sizes = zip(source.shape, target.shape, strict=True)
            used = [i for i, pair in enumerate(sizes) if 1 not in pair]
            fits = _agree(*([*[s.strides[i] for i in used], s.offset] for s in (first, second)))
    require(fits, "operand type {} and result type {} are cast incompatible", source, target)


def _memory_space_cast(op: Op, scope: Scope) -> None:
    source, target = memref_of(op.operands[0]), memref_of(op)
    first, second = ((t.element, t.sizes_text, t.layout) for t in (source, target))
    require(
        first == second, "operand type {} and result type {} are cast incompatible", source, target
    )


def _reinterpret_cast(op: Op, scope: Scope) -> None:
    _, view = _views(op)
    layout = _strided(view)
    wanted = {"offsets": (layout.offset,), "sizes": view.shape, "strides": layout.strides}
    for name, extents in wanted.items():
        mixed(op, name, f"static_{name}")
        require(
            _agree(op.attrs[f"static_{name}"], extents),
            "{} do not fit the result type {}",
            name,
            view,
        )


def kept_dimensions(op: Op) -> list[int]:
    """The source's dimensions that a subview keeps. The others have size 1."""
    source, view, sizes = memref_of(op.operands[0]), memref_of(op), op.attrs["static_sizes"]
    strides = list(map(times, _strided(source).strides, op.attrs["static_strides"]))
    wanted = list(zip(view.shape, _strided(view).strides, strict=True))
    for by_stride in (True, False):
        kept: list[int] = []
        for i, size in enumerate(sizes):
            next_size, next_stride = wanted[len(kept)] if len(kept) < len(wanted) else (-1, -1)
            if size == next_size and (size != 1 or not by_stride or strides[i] == next_stride):
                kept.append(i)
            elif size != 1:
                break
        else:
            if len(kept) == len(wanted):
                return kept
    raise Invalid("expected the sizes of result type {} or a rank-reduced version", view)


def _subview(op: Op, scope: Scope) -> None:
    source, view = _views(op)
    for name in ("offsets", "sizes", "strides"):
        count = len(mixed(op, name, f"static_{name}"))
        require(
            count == len(source.shape), "expected {} {}, got {}", len(source.shape), name, count
        )
    offsets, sizes, steps = (op.attrs[f"static_{name}"] for name in ("offsets", "sizes", "strides"))
    for limit, offset, size, step in zip(source.shape, offsets, sizes, steps, strict=True):
        require(
            (offset or 0) >= 0 and (size or 0) >= 0, "expected offsets and sizes to be non-negative"
        )
        if size and None not in (limit, offset, step):
            last = offset + (size - 1) * step
            require(0 <= last < limit, "slice runs out-of-bounds: {} >= {}", last, limit)
    before, after = _strided(source), _strided(view)
    shifts = [before.offset, *map(times, before.strides, offsets)]
    offset = None if None in shifts else sum(shift or 0 for shift in shifts)
    strides = [times(before.strides[i], steps[i]) for i in kept_dimensions(op)]
    fits = _agree([*strides, offset], [*after.strides, after.offset])
    require(fits, "mismatch of result layout: {} has not {}", view, Strided(tuple(strides), offset))


def _view(op: Op, scope: Scope) -> None:
    source, view = memref_of(op.operands[0]), memref_of(op)
    bytes_only = source.element is I8 and len(source.shape) == 1
    require(bytes_only, "operand #0 must be 1D memref of 8-bit signless integer values")
    require(source.layout is None and view.layout is None, "takes and gives only identity layouts")
    require(source.space == view.space, "different memory spaces: {} and {}", source, view)
    require(len(op.operands) - 2 == view.shape.count(None), "incorrect number of size operands")


def _reshape(op: Op, scope: Scope) -> None:
    source, view = _views(op)
    shape = memref_of(op.operands[1])
    fits = len(shape.shape) == 1 and isinstance(shape.element, IntType)
    require(fits, "operand #1 must be 1D memref of signless integer or index values")
    require(source.layout is None and view.layout is None, "takes and gives only identity layouts")
    fits = not view.is_ranked or shape.shape == (len(view.shape),)
    require(fits, "length of shape operand differs from the result's memref rank")


def _regroup(op: Op, scope: Scope) -> None:
    source, view = _views(op)
    _strided(source)
    coarse, fine = (source, view) if op.kind is EXPAND_SHAPE else (view, source)
    groups = op.attrs["reassociation"]
    require(len(groups) == len(coarse.shape), "invalid number of reassociation groups")
    listed = [i for group in groups for i in group]
    covers = listed == list(range(len(fine.shape))) if groups else set(fine.shape) <= {1}
    require(
        covers and all(groups), "reassociation indices must be contiguous and cover each dimension"
    )
    sizes = [reduce(times, [fine.shape[i] for i in group]) for group in groups]
    require(
        _agree(sizes, coarse.shape), "the sizes of {} and {} do not fit the groups", source, view
    )
    if op.kind is EXPAND_SHAPE:
        count = len(mixed(op, "sizes", "static_output_shape"))
        require(count == len(view.shape), "expected an output size for each dimension")


def _transpose(op: Op, scope: Scope) -> None:
    source, view = _views(op)
    order = op.attrs["permutation"].positions()
    require(
        set(order) == set(range(len(source.shape))) and len(order) == len(source.shape),
        "expected a permutation map",
    )
    strides = [_strided(source).strides[i] for i in order]
    fits = tuple(source.shape[i] for i in order) == view.shape and _agree(
        strides, _strided(view).strides
    )
    require(fits, "result type {} is not the transposed input type", view)


def _metadata(op: Op, scope: Scope) -> None:
    source = memref_of(op.operands[0])
    _strided(source)
    base = MemRefType(source.element, (), None, source.space)
    require_types(op.results, [base, *[INDEX] * (1 + 2 * len(source.shape))], "result")


def _dim(op: Op, scope: Scope) -> None:
    source = memref_of(op.operands[0])
    require(source.shape or not source.is_ranked, "operand #0 must be a memref that has dimensions")


def _global(op: Op, scope: Scope) -> None:
    aligned(op, scope)
    type, value = op.attrs["type"], op.attrs.get("initial_value")
    static = isinstance(type, MemRefType) and type.is_ranked and None not in type.shape
    require(static, "type should be static shaped memref, but got {}", type)
    if value and getattr(value, "type", VOID) is not VOID:
        require_type(value.type, TensorType(type.element, type.shape, None), "the initial value")


def _get_global(op: Op, scope: Scope) -> None:
    name = op.attrs["name"]
    found = scope.module.symbols.get(name)
    if found is None or found.kind is not GLOBAL:
        raise Invalid("'{}' does not reference a valid global memref", name)
    require_type(op.type, found.attrs["type"], "the result")


def _distinct_objects(op: Op, scope: Scope) -> None:
    require(op.operands, "expected at least one operand")
    require_types(op.results, scf.types_of(op.operands), "result")


_ALIGNMENT = "@alignment:int?"
_ALLOCATION = Form(
    f"sizes:index* symbols:index* -> res:memref {_ALIGNMENT}",
    "(%sizes)(?[%symbols]?) {attrs} : !res",
    rule=_allocation,
)
ALLOC = define("memref.alloc", _ALLOCATION, ALLOCATES)
ALLOCA = define("memref.alloca", _ALLOCATION, ALLOCATES)
define("memref.dealloc", Form("memref:any_memref", "%memref {attrs} : !memref"), WRITES)
define(
    "memref.realloc",
    Form(
        f"source:memref size:index? -> res:memref {_ALIGNMENT}",
        "%source(?(%size)?) {attrs} : !source to !res",
        rule=_realloc,
    ),
    READS | WRITES,
)
ALLOCA_SCOPE = define(
    "memref.alloca_scope",
    Form("-> res:any*", "{results} {region} {attrs}", rule=_alloca_scope, regions=1),
    UNKNOWN,
)
SCOPE_RETURN = define("memref.alloca_scope.return", scf.within("memref.alloca_scope"), TERMINATOR)

# A `Symbol` with the attributes "type", "constant", "initial_value" and "alignment".
GLOBAL = define(
    "memref.global",
    Form(
        "@sym_name:name? @sym_visibility:quoted_visibility? @type:type? "
        "@constant:unit? @initial_value:any? @alignment:int?",
        "@sym_visibility @constant=constant {name} : @type {initial_value} {attrs}",
        rule=_global,
    ),
    UNKNOWN,
)
GET_GLOBAL = define(
    "memref.get_global",
    Form("-> res:memref @name:symbol", "@name : !res {attrs}", rule=_get_global),
)

_PLACE = "memref:memref indices:index*"
_AT = "%memref[%indices] {attrs} : !memref"
LOAD = define(
    "memref.load", Form(f"{_PLACE} -> value:element(memref) {_ALIGNMENT}", _AT, rule=access), READS
)
STORE = define(
    "memref.store",
    Form(f"value:element(memref) {_PLACE} {_ALIGNMENT}", f"%value, {_AT}", rule=access),
    WRITES,
)
ATOMIC_RMW = define(
    "memref.atomic_rmw",
    Form(
        f"value:element(memref) {_PLACE} -> res:same(value) @kind:arith.atomic",
        "@kind %value, %memref[%indices] {attrs} : (!value, !memref) -> !res",
        rule=_atomic_rmw,
    ),
    READS | WRITES,
)
GENERIC_ATOMIC_RMW = define(
    "memref.generic_atomic_rmw",
    Form(
        f"{_PLACE} -> res:element(memref)",
        "%memref[%indices] : !memref {region} {attrs}",
        rule=_generic_atomic_rmw,
        regions=1,
    ),
    UNKNOWN,
)
ATOMIC_YIELD = define("memref.atomic_yield", scf.within("memref.generic_atomic_rmw"), TERMINATOR)
COPY = define(
    "memref.copy",
    Form(
        "source:any_memref target:any_memref",
        "%source, %target {attrs} : !source to !target",
        rule=_copy,
    ),
    READS | WRITES,
)
PREFETCH = define(
    "memref.prefetch",
    Form(
        f"{_PLACE} @isWrite:memref.write @localityHint:i32 @isDataCache:memref.cache",
        "%memref[%indices], @isWrite, locality<@localityHint>, @isDataCache {attrs} : !memref",
        rule=access,
    ),
    WRITES,
)
define("memref.dma_start", Form("values:any*", "{dma}", rule=_dma), READS | WRITES)
define("memref.dma_wait", Form("values:any*", "{dma}", rule=_dma), READS | WRITES)

DIM = define(
    "memref.dim",
    Form(
        "source:any_memref index:index -> res:index", "{attrs} %source, %index : !source", rule=_dim
    ),
)
define("memref.rank", Form("source:any_memref -> res:index", "%source {attrs} : !source"))
METADATA = define(
    "memref.extract_strided_metadata",
    Form("source:memref -> res:any*", "%source : !source -> !res {attrs}", rule=_metadata),
)
ALIGNED_POINTER = define(
    "memref.extract_aligned_pointer_as_index",
    Form("source:any_memref -> res:index", "%source : !source -> !res {attrs}"),
)
ASSUME_ALIGNMENT = define(
    "memref.assume_alignment",
    Form(
        "source:memref -> res:same(source) @alignment:i32",
        "%source, @alignment {attrs} : !source",
        rule=aligned,
    ),
)
define(
    "memref.distinct_objects",
    Form("values:memref* -> res:memref*", "%values {attrs} : !values", rule=_distinct_objects),
)

_TO = "{attrs} : !source to !res"
_CAST = "source:any_memref -> res:any_memref"
SLICE = (
    "offsets:index* sizes:index* strides:index*"
    " @static_offsets:extents @static_sizes:extents @static_strides:extents"
)
_OFFSETS, _SIZES, _STRIDES = (
    f"{{mixed {name} static_{name}}}" for name in ("offsets", "sizes", "strides")
)
SLICE_SYNTAX = f"{_OFFSETS} {_SIZES} {_STRIDES}"
CAST = define("memref.cast", Form(_CAST, f"%source {_TO}", rule=_cast))
define("memref.memory_space_cast", Form(_CAST, f"%source {_TO}", rule=_memory_space_cast))
REINTERPRET_CAST = define(
    "memref.reinterpret_cast",
    Form(
        f"source:any_memref {SLICE} -> res:memref",
        f"%source to offset: {_OFFSETS}, sizes: {_SIZES}, strides: {_STRIDES} {_TO}",
        rule=_reinterpret_cast,
    ),
)
SUBVIEW = define(
    "memref.subview",
    Form(f"source:memref {SLICE} -> res:memref", f"%source{SLICE_SYNTAX} {_TO}", rule=_subview),
)
define(
    "memref.view",
    Form(
        "source:memref shift:index sizes:index* -> res:memref",
        f"%source[%shift][%sizes] {_TO}",
        rule=_view,
    ),
)
define(
    "memref.reshape",
    Form(
        "source:any_memref shape:memref -> res:any_memref",
        "%source(%shape) {attrs} : {functional}",
        rule=_reshape,
    ),
    READS,
)
EXPAND_SHAPE = define(
    "memref.expand_shape",
    Form(
        "source:memref sizes:index* -> res:memref @reassociation:groups "
        "@static_output_shape:extents",
        "%source @reassociation output_shape {mixed sizes static_output_shape} "
        "{attrs} : !source into !res",
        "%source @reassociation {attrs} : !source into !res",
        rule=_regroup,
    ),
)
COLLAPSE_SHAPE = define(
    "memref.collapse_shape",
    Form(
        "source:memref -> res:memref @reassociation:groups",
        "%source @reassociation {attrs} : !source into !res",
        rule=_regroup,
    ),
)
TRANSPOSE = define(
    "memref.transpose",
    Form(
        "source:memref -> res:memref @permutation:bare_map",
        f"%source @permutation {_TO}",
        rule=_transpose,
    ),
)
