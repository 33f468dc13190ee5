"""How Python calls a function: plain descriptions of its parameters, and an entry point.

The entry point takes a fault record (see `faults`), a block with the arguments, a block for
the results, and whether no array that may be written overlaps another. In the blocks, each value
has its converted type and lies at a multiple of 8 bytes.
"""

from __future__ import annotations

from math import prod
from typing import NamedTuple

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import const
from lanewise.ir.core import Op, Value
from lanewise.ir.dialects import memref
from lanewise.ir.dialects.types import Extent, MemRefType, SignedType, shape_of
from lanewise.ir.layout import align_up
from lanewise.ir.module import Function, Global, Module
from lanewise.ir.rewrite import clone_symbol, reachable_symbols, users
from lanewise.ir.types import I32, I64, FloatType, FunctionType, IntType, PointerType, Type
from lanewise.mlir.lowering.conversion import Conversion
from lanewise.mlir.lowering.faults import POINTER, stack_top

STACK_BYTES = 4 << 20

_FLOATS = {"f16": "float16", "f32": "float32", "f64": "float64", "bf16": "bfloat16"}

# These take a memref without a layout to have no gaps.
_NEED_CONTIGUITY = set(
    """memref.copy memref.collapse_shape memref.reshape memref.reinterpret_cast vector.gather
    vector.scatter memref.extract_aligned_pointer_as_index func.call_indirect""".split()
)


class Slot(NamedTuple):
    """A parameter or result. `dtype` is NumPy's name for its numbers, or empty if it has none."""

    text: str
    kind: str  # "scalar", "vector", "memref", "unranked" or "pointer"
    dtype: str
    size: int  # in the block
    shape: tuple[Extent, ...] = ()
    strides: tuple[Extent, ...] = ()
    offset: Extent = 0
    element_shape: tuple[int, ...] = ()  # of a vector, or of a memref's elements
    is_contiguous: bool = False
    is_written: bool = False


class Interface(NamedTuple):
    symbol: str
    params: list[Slot]
    results: list[Slot]


def _dtype(type: Type) -> str:
    if isinstance(type, FloatType):
        return _FLOATS.get(type.text, "")
    if not isinstance(type, IntType) or type.bits not in (1, 8, 16, 32, 64):
        return ""
    unsigned = isinstance(type, SignedType) and not type.signed
    return "bool" if type.bits == 1 else f"{'u' * unsigned}int{type.bits}"


def _slot(c: Conversion, type: Type) -> Slot:
    if not c.converts([type]):
        return Slot(type.text, "scalar", "", 0)
    layout = c.module.layout
    size = align_up(layout.size(c.type(type)), 8)
    if isinstance(type, PointerType):
        return Slot(type.text, "pointer", "uint8", size)
    if not isinstance(type, MemRefType):
        kind = "scalar" if type.scalar is type else "vector"
        return Slot(type.text, kind, _dtype(type.scalar), size, element_shape=shape_of(type))
    element = type.element
    unpadded = prod(shape_of(element)) * layout.size(c.type(element.scalar))
    dtype = _dtype(element.scalar) if layout.size(c.type(element)) == unpadded else ""
    slot = Slot(type.text, "unranked", dtype, size, element_shape=shape_of(element))
    if not type.is_ranked or not type.strided:
        return slot
    strides, offset = type.strided
    return slot._replace(kind="memref", shape=type.shape, strides=strides, offset=offset)


def describe(function: Function, module: Module) -> Interface:
    """Before lowering."""
    c = Conversion(module, {})
    reached = [module.symbols[name] for name in reachable_symbols(module, [function.symbol])]
    needs_contiguity = any(
        op.kind.name in _NEED_CONTIGUITY for symbol in reached for op in symbol.walk()
    )
    used_by = {value: found for symbol in reached for value, found in users(symbol).items()}
    params = [
        _slot(c, param.type)._replace(
            is_contiguous=needs_contiguity and getattr(param.type, "layout", None) is None,
            is_written=_may_be_written(param, used_by, module),
        )
        for param in function.params
    ]
    results = [_slot(c, type) for type in function.signature.results]
    return Interface(f"lanewise.call.{function.symbol}", params, results)


def _may_be_written(param: Value, used_by: dict[Value, list[Op]], module: Module) -> bool:
    aliases = [param] if isinstance(param.type, MemRefType | PointerType) else []
    for value in aliases:
        for op in used_by.get(value, ()):
            found = [r for r in op.results if isinstance(r.type, MemRefType | PointerType)]
            if op.kind.form == "call" and "callee" in op.attrs:
                callee = module.function(op.attrs["callee"])
                if callee.is_declaration and not callee.symbol.startswith("print"):
                    return True
                params = [] if callee.is_declaration else callee.params
                pairs = zip(op.operands, params, strict=False)
                found += [inner for given, inner in pairs if given is value]
            elif op.kind is memref.COPY:
                if op.operands[1] is value:
                    return True
            elif op.kind.form == "return":
                continue
            elif op.traits & (ops.WRITES | ops.TERMINATOR) or op.kind is memref.ALIGNED_POINTER:
                return True
            aliases += [alias for alias in found if alias not in aliases]
    return False


def add_entry_point(module: Module, function: Function, interface: Interface) -> None:
    """After lowering and `faults.guard`."""
    entry = module.add(
        Function(interface.symbol, FunctionType((POINTER, POINTER, POINTER, I32), ()))
    )
    entry.arg_attrs = [{"llvm.noalias": True} for _ in range(3)] + [{}]
    b = Builder(entry.add_entry())
    record, given, results, are_disjoint = entry.params
    b.store(const(I64, 0), record, 8)
    floor = b.binary(ops.SUB, stack_top(b), STACK_BYTES)
    b.store(floor, b.gep(I64, record, [1]), 8)
    args, offset = [record], 0
    for type in function.signature.params[1:]:
        args.append(b.load(type, b.offset(given, offset), 1))
        offset += align_up(module.layout.size(type), 8)
    callees = [function]
    if twin := _without_aliases(module, function, interface):
        callees.insert(0, twin)
    blocks = [entry.body.add_block() for _ in callees]
    b.cond_br(b.icmp("ne", are_disjoint, 0), blocks[0], blocks[-1])
    for block, callee in zip(blocks, callees, strict=True):
        b.block = block
        call, offset = b.call(callee, args), 0
        for i, slot in enumerate(interface.results):
            value = b.extract_value(call, i) if len(interface.results) > 1 else call
            b.store(value, b.offset(results, offset), 1)
            offset += slot.size
        b.ret()


def _without_aliases(module: Module, function: Function, interface: Interface) -> Function | None:
    """A copy for disjoint arrays, in which LLVM may keep elements in registers.

    An array could show one of the program's variables, so a function that has any gets none.
    """
    arrays = [slot for slot in interface.params if slot.kind in ("memref", "pointer")]
    symbols = [module.symbols[name] for name in reachable_symbols(module, [function.symbol])]
    has_variables = any(isinstance(symbol, Global) and not symbol.is_constant for symbol in symbols)
    if len(arrays) < 2 or has_variables or not any(slot.is_written for slot in arrays):
        return None
    twin = clone_symbol(function)
    assert isinstance(twin, Function)
    twin.symbol, first = module.fresh_name(f"{function.symbol}.disjoint"), 1
    for slot in interface.params:
        if slot in arrays:
            twin.arg_attrs[first + (slot.kind == "memref")]["llvm.noalias"] = True
        first += slot.size // 8 if slot.kind in ("memref", "unranked") else 1
    return module.add(twin)
