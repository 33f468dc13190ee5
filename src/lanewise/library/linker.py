"""Replaces calls of built-ins by core operations, or by calls of functions from the library.

A call takes the first of these that there is:

1. a definition in the target's own files;
2. a rule from `lowering`;
3. another overload: vectors go element by element, halves through floats, and some names are
   other names for a built-in;
4. a definition in the common files.

What has none of them is a primitive, and stays for the back end.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from lanewise.diagnostics import Source
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import FALSE, const, undef
from lanewise.ir.core import Block, Op, Value
from lanewise.ir.module import Function, Global, Module
from lanewise.ir.rewrite import clone_symbol, rewrite
from lanewise.ir.types import F16, F64, I32, I64, LOCAL, PRIVATE, ArrayType, VectorType
from lanewise.library import lowering, sources
from lanewise.library.lowering.conversions import convert
from lanewise.library.lowering.rules import elements
from lanewise.passes.default_constants import default_constants
from lanewise.passes.lower_atomics import is_atomic, lower_atomic
from lanewise.targets.builtins import Builtin, builtin, shaped
from lanewise.targets.ctype import DOUBLE, FLOAT, FLOATS, HALF, CType, Pointer, Scalar, Vector
from lanewise.targets.mangling import mangle
from lanewise.targets.spaces import SPIR

_FLOATS = {scalar.ir: scalar for scalar in FLOATS}
_ARITHMETIC = "float_unary", "float_binary", "float_ternary"
_LOOSE = "native_", "half_"
_SCRATCH = "__group_scratch"
_MOST_SUB_GROUPS = {"cpu": 4096, "ptx": 32, "amdgpu": 32}


def link(module: Module, target: str) -> None:
    """Give a module the built-ins that it calls. `target` is "cpu", "ptx" or "amdgpu"."""
    default_constants(module)
    for function in module.functions:
        if any(_needs_linking(op) for block in function.body.blocks for op in block.ops):
            rewrite(function.body, _Linker(function, module, target).visit)


def _needs_linking(op: Op) -> bool:
    return isinstance(op.kind, Builtin) or op.kind is ops.FREM or op.kind is ops.FPTRUNC


@cache
def _compiled(overload: Builtin, target: str, pointer_bits: int) -> tuple[Function, Module]:
    """An overload's function, linked and optimized, and the module with all that it needs."""
    from lanewise.opencl.settings import Settings
    from lanewise.opencl.translate import translate
    from lanewise.passes.pipeline import optimize

    item = sources.find(overload, target, pointer_bits)
    assert item is not None
    source = Source(f"<{overload.function}>", sources.unit(overload, item, target))
    settings = Settings(300, target, pointer_bits, warnings=("-w",), fp_contract=False)
    module = translate(source, settings, skip_unused=True).module
    _place_scratch(module, target)
    link(module, target)
    optimize(module, 1, required=lambda function: True)
    function = module.function(sources.ENTRY)
    module.remove({sources.ENTRY})
    function.symbol = f"__lanewise{mangle(overload.function, overload.params, SPIR)}"
    function.linkage = "internal"
    module.add(function)
    for op in function, *module.walk():
        op.loc = None
    return function, module


def _place_scratch(module: Module, target: str) -> None:
    """Make `__group_scratch()` give local memory with eight bytes for each sub-group."""
    if _SCRATCH not in module.symbols:
        return
    module.remove({_SCRATCH})
    type = ArrayType(I64, _MOST_SUB_GROUPS[target])
    scratch = module.add(Global(f"__lanewise{_SCRATCH}", type, LOCAL, 8, undef(type)))

    def visit(builder: Builder, op: Op) -> Value | None:
        return scratch.address if op.attrs.get("callee") == _SCRATCH else None

    for function in module.functions:
        rewrite(function.body, visit)


class _Linker:
    """Links one function."""

    def __init__(self, function: Function, module: Module, target: str) -> None:
        self.function = function
        self.module = module
        self.target = target
        self.pointer_bits = module.layout.pointer_bits

    def visit(self, builder: Builder, op: Op) -> Value | None:
        kind = op.kind
        if is_atomic(kind):
            return lower_atomic(builder, op, self.function.body)
        if isinstance(kind, Builtin):
            return self.with_flags(builder, kind, op)
        if kind is ops.FREM and op.type.scalar in _FLOATS:
            scalar = _FLOATS[op.type.scalar]
            return self.each_element(builder, self.overload("fmod", scalar, scalar), op.operands)
        if kind is ops.FPTRUNC and (op.operands[0].type.scalar, op.type.scalar) == (F64, F16):
            return convert(builder, op.operands[0], DOUBLE, HALF)  # LLVM would call compiler-rt
        return None

    def with_flags(self, builder: Builder, overload: Builtin, op: Op) -> Value | None:
        """Expand a call, and give its fast-math flags to the arithmetic that replaces it."""
        expansion = Builder(Block(), op.loc)
        value = self.expand(expansion, overload, op.operands)
        for new in expansion.block.ops:
            if new.kind.form in _ARITHMETIC:
                new.flags |= op.flags & ops.FAST
        builder.block.ops += expansion.block.ops
        return value

    def overload(self, name: str, *params: CType) -> Builtin:
        found = builtin(name, *params, pointer_bits=self.pointer_bits)
        assert found is not None, (name, params)
        return found

    def call(self, builder: Builder, overload: Builtin, operands: Sequence[Value]) -> Value:
        value = self.expand(builder, overload, operands)
        return value or builder.append(overload, overload.result.ir, operands)

    def expand(self, builder: Builder, overload: Builtin, args: Sequence[Value]) -> Value | None:
        name, params = overload.function, overload.params
        scalar_form = _scalar_form(overload)
        item = sources.find(scalar_form or overload, self.target, self.pointer_bits)
        if not (item and item.is_override) and (value := lowering.lower(builder, overload, args)):
            return value
        if scalar_form:
            return self.each_element(builder, scalar_form, lowering.broadcast(builder, args))
        if params and _element(params[0]) is HALF and (item is None or item.is_template):
            return self.through_float(builder, overload, args)
        if name.startswith("async_") and (params := _padded(params)) != overload.params:
            return self.call(builder, self.overload(name, *params), args)
        if item is not None:
            return self.library_call(builder, overload, args)
        if name.startswith(_LOOSE):
            return self.call(builder, self.overload(name.partition("_")[2], *params), args)
        return FALSE if name == "prefetch" else None

    def library_call(self, builder: Builder, overload: Builtin, args: Sequence[Value]) -> Value:
        function, home = _compiled(overload, self.target, self.pointer_bits)
        for name, symbol in home.symbols.items():
            if name not in self.module.symbols:
                self.module.add(clone_symbol(symbol))
        return builder.call(function, args)

    def each_element(self, builder: Builder, scalar: Builtin, args: Sequence[Value]) -> Value:
        """Apply a scalar overload to vectors. Its last parameter may point to a second result."""
        type, last = args[0].type, scalar.params[-1]
        if not isinstance(type, VectorType):
            return self.call(builder, scalar, args)
        slots = [self.slot(last.pointee)] if isinstance(last, Pointer) else []
        columns = [elements(builder, arg) for arg in args[: len(args) - len(slots)]]
        results, seconds = [], []
        for row in zip(*columns, strict=True):
            results.append(self.call(builder, scalar, [*row, *slots]))
            seconds += [_load(builder, slot) for slot in slots]
        if slots:
            self.store(builder, builder.pack(_like(type, seconds[0]), seconds), args[-1])
        return builder.pack(_like(type, results[0]), results)

    def through_float(self, builder: Builder, overload: Builtin, args: Sequence[Value]) -> Value:
        params, operands, slot = [], [], None
        for param, arg in zip(overload.params, args, strict=True):
            if isinstance(param, Pointer) and param.pointee is HALF:
                param, arg = Pointer(FLOAT, PRIVATE, 0), (slot := self.slot(FLOAT))
            elif _element(param) is HALF:
                width = param.count if isinstance(param, Vector) else 1
                param, arg = shaped(FLOAT, width), convert(builder, arg, HALF, FLOAT)
            params.append(param)
            operands.append(arg)
        result = self.call(builder, self.overload(overload.function, *params), operands)
        if slot:
            self.store(builder, convert(builder, _load(builder, slot), FLOAT, HALF), args[-1])
        is_half = _element(overload.result) is HALF
        return convert(builder, result, FLOAT, HALF) if is_half else result

    def slot(self, type: CType) -> Op:
        """A new private variable."""
        attrs = {"elem_type": type.ir, "alignment": self.module.layout.size(type.ir), "name": ""}
        slot = Op(ops.ALLOCA, Pointer(type, PRIVATE, 0).ir, (const(I32, 1),), attrs)
        self.function.entry.ops.insert(0, slot)
        return slot

    def store(self, builder: Builder, value: Value, pointer: Value) -> None:
        builder.store(value, pointer, self.module.layout.alignment(value.type))


@cache
def _scalar_form(overload: Builtin) -> Builtin | None:
    """The overload that gives each element of this one, if it works element by element."""
    if not isinstance(overload.result, Vector) or overload.function.endswith("normalize"):
        return None
    params = [
        Pointer(_element(p.pointee), PRIVATE, 0) if isinstance(p, Pointer) else _element(p)
        for p in overload.params
    ]
    found = builtin(overload.function, *params)
    return found if found and isinstance(found.result, Scalar) else None


def _element(type: CType) -> CType:
    return type.element if isinstance(type, Vector) else type


def _like(type: VectorType, element: Value) -> VectorType:
    return VectorType(element.type, type.shape)


def _load(builder: Builder, slot: Op) -> Value:
    return builder.load(slot.attrs["elem_type"], slot, slot.attrs["alignment"])


def _padded(params: tuple[CType, ...]) -> tuple[CType, ...]:
    """An asynchronous copy of vectors of three moves all four elements."""
    return tuple(
        Pointer(Vector(p.pointee.element, 4), p.space, p.qualifiers)
        if isinstance(p, Pointer) and isinstance(p.pointee, Vector) and p.pointee.count == 3
        else p
        for p in params
    )
