"""Replaces operations by patterns, and their types by those of the llvm dialect.

A pattern asks for converted operands and gives converted results. Where the other side of a value
is not converted, an `unrealized_conversion_cast` stands between; a later pass looks through it.
So the passes work in any order, alone or all at once.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from math import prod
from typing import Any

from lanewise.diagnostics import CompileError
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import TRUE, UNDEF, Const, const, undef
from lanewise.ir.core import Block, Op, Value
from lanewise.ir.dialects import func
from lanewise.ir.dialects.types import (
    LLVM_FLOATS,
    MemRefType,
    ScalableType,
    is_llvm,
)
from lanewise.ir.module import Function, Global, Module
from lanewise.ir.ops import OpKind
from lanewise.ir.rewrite import uses
from lanewise.ir.types import (
    GLOBAL,
    I64,
    LOCAL,
    PRIVATE,
    VOID,
    ArrayType,
    FloatType,
    FunctionType,
    IntType,
    PointerType,
    Space,
    Type,
    VectorType,
    struct,
    vector,
)
from lanewise.mlir.attributes import CONSTANT
from lanewise.mlir.lowering.structured import flatten
from lanewise.mlir.materialize import MAX_VECTOR_ELEMENTS, from_elements
from lanewise.mlir.printer import spaces_of
from lanewise.mlir.rewriting import Replacement, Sweep

Pattern = Callable[["Conversion", Op], Replacement]

# (holds, numbers...); "message" has a {} for each number. Only code that runs here has these.
CHECK = OpKind("lanewise.check", "check", ops.WRITES)

_GPU_SPACES = {
    f"#gpu.address_space<{word}>": space
    for word, space in (("global", GLOBAL), ("workgroup", LOCAL), ("private", PRIVATE))
}


class Patterns(dict[str, Pattern]):
    """By the name of the operation that each replaces."""

    def __call__(self, names: str) -> Callable[[Pattern], Pattern]:
        def register(pattern: Pattern) -> Pattern:
            self.update(dict.fromkeys(names.split(), pattern))
            return pattern

        return register


class Unconvertible(Exception):
    """The llvm dialect has nothing for a type."""


def unsupported(op: Op, what: str) -> CompileError:
    return CompileError.at(op.loc, f"'{op.kind.name}' op is not supported {what}")


class Conversion(Builder):
    """With `runs_here`, cf.assert is a `CHECK`. With `checked`, each access gets one too."""

    function: Function

    def __init__(
        self,
        module: Module,
        patterns: Mapping[str, Pattern],
        runs_here: bool = False,
        checked: bool = False,
    ) -> None:
        super().__init__(Block())
        self.module = module
        self.patterns = patterns
        self.runs_here = runs_here
        self.checked = checked
        self.spaces = spaces_of(module)
        self.default_pointer = PointerType(self.spaces.space(0))
        self.parts: dict[Value, Any] = {}  # what each aggregate that was put together holds
        self.origins: dict[Value, Value] = {}  # the outermost memref that each view is taken from
        self.pool: Global | None = None  # see `pooling`
        self.pooled: dict[str, Const] = {}
        self.mask: Value | None = None  # of the enclosing vector.mask
        self._types: dict[Type, Type] = {}
        self._slots: list[Op] | None = None

    # Types

    def space(self, type: MemRefType) -> Space:
        if type.space is None:
            return self.default_pointer.space
        if isinstance(type.space, int):
            if not 0 < type.space < 1 << 24:
                raise Unconvertible
            return self.spaces.space(type.space)
        if str(type.space) not in _GPU_SPACES:
            raise Unconvertible
        return _GPU_SPACES[str(type.space)]

    def type(self, type: Type) -> Type:
        if type not in self._types:
            self._types[type] = self._convert(type)
        return self._types[type]

    def _convert(self, type: Type) -> Type:
        match type:
            case IntType():
                return IntType(type.bits)
            case FloatType() if type.text in LLVM_FLOATS:
                return type
            case VectorType() if (
                not isinstance(type, ScalableType) and type.count <= MAX_VECTOR_ELEMENTS
            ):
                *outer, last = type.shape or (1,)
                return nested_arrays(vector(self.type(type.element), last), outer)
            case MemRefType(is_ranked=False):
                self.space(type)
                self.type(type.element)
                return struct(I64, self.default_pointer)
            case MemRefType() if type.strided is not None:
                self.type(type.element)
                pointer = PointerType(self.space(type))
                lists = [ArrayType(I64, len(type.shape))] * 2 if type.shape else []
                return struct(pointer, pointer, I64, *lists)
            case FunctionType():
                return self.default_pointer
        if is_llvm(type) and not isinstance(type, VectorType):
            return type
        raise Unconvertible

    def converts(self, types: Sequence[Type]) -> bool:
        try:
            for type in types:
                self.type(type)
        except Unconvertible:
            return False
        return True

    # Values

    def get(self, value: Value) -> Value:
        """The value in its converted type."""
        type = self.type(value.type)
        if type is value.type:
            return value
        if value.kind is func.CAST and [operand.type for operand in value.operands] == [type]:
            return value.operands[0]
        if isinstance(value, Const):
            return _converted_constant(value, type)
        return self.append(func.CAST, type, [value])

    def get_all(self, values: Sequence[Value]) -> list[Value]:
        return [self.get(value) for value in values]

    def restore(self, value: Value, type: Type) -> Value:
        """A converted value in the type that it had."""
        return value if value.type is type else self.append(func.CAST, type, [value])

    # Things that many patterns need

    def call_runtime(self, name: str, args: Sequence[Value], result: Type = VOID) -> Op:
        """Call a function of the C library or of MLIR's runner, and declare it if need be."""
        signature = FunctionType(
            tuple(arg.type for arg in args), () if result is VOID else (result,)
        )
        callee = self.module.symbols.get(name) or self.module.add(Function(name, signature))
        if not isinstance(callee, Function) or callee.signature is not signature:
            raise CompileError.at(
                callee.loc, f"'{name}' must be a function of type {signature}, which lowering calls"
            )
        if callee.is_declaration and callee.kind is not ops.FUNC:
            return self.append(func.CALL, result, args, {"callee": name})
        return self.call(callee, args)

    def origin(self, memref: Value) -> Value:
        """The memref that it is a view of, as far back as this function shows."""
        return self.origins.get(self.get(memref), memref)

    def stack_slot(self, type: Type, count: Value, pointer: Type, alignment: int = 0) -> Op:
        """An alloca. One of fixed size goes to the function's start, if nothing could tell."""
        attrs = {"elem_type": type} | ({"alignment": alignment} if alignment else {})
        op = Op(ops.ALLOCA, pointer, [count], attrs, loc=self.loc)
        if self._slots is not None and isinstance(count, Const):
            self._slots.append(op)
        else:
            self.block.ops.append(op)
        return op

    def check(self, holds: Value, message: str, *numbers: Value) -> None:
        if self.checked and holds is not TRUE:
            self.append(CHECK, VOID, [holds, *numbers], {"message": message})

    # The sweep

    def begin(self, function: Function) -> None:
        self.function, self.parts = function, {}
        self._existing = set(function.walk())
        self._may_move_slots = not _carries_memrefs(function)

    def run(self) -> None:
        """Apply the patterns to the function that was begun."""
        function, existing = self.function, self._existing
        self._masked = {
            inner for op in existing if op.kind.name == "vector.mask" for inner in op.walk()
        }
        self._slots = [] if self._may_move_slots else None
        Sweep(self, Conversion.visit).run(function)
        function.entry.ops[:0] = self._slots or ()
        self._slots = None
        flatten(function, lambda op: op not in existing, in_llvm=True)
        reconcile(function, lambda op: op not in existing)

    def visit(self, op: Op) -> Replacement:
        pattern = self.patterns.get(op.kind.name)
        if pattern is None or op in self._masked:
            return None
        masked = [value for inner in op.walk() for value in inner.operands] if op.regions else []
        values = [*uses(op), *op.results, *masked]
        if not self.converts([value.type for value in values]):
            return None
        new = pattern(self, op)
        if new is None:
            return None
        pairs = zip([new] if isinstance(new, Value) else new, op.results, strict=True)
        return [self.restore(value, result.type) for value, result in pairs]


def nested_arrays(element: Type, shape: Sequence[int]) -> Type:
    for size in reversed(shape):
        element = ArrayType(element, size)
    return element


def _converted_constant(constant: Const, type: Type) -> Const:
    if constant.value is UNDEF:
        return undef(type)
    if isinstance(constant.type, VectorType):
        numbers = [const(e.type, 0) if e.value is UNDEF else e for e in constant.value]
        converted = from_elements(type, numbers)
        assert converted is not None and prod(constant.type.shape) == len(numbers)
        return converted
    return const(type, constant.value)


def _carries_memrefs(function: Function) -> bool:
    """Whether a memref could outlive one trip of a loop, in a block's argument or in memory."""
    blocks = function.body.blocks[1:]
    for op in function.walk():
        blocks += [block for region in op.regions for block in region.blocks]
        if any(isinstance(getattr(v.type, "element", None), MemRefType) for v in op.operands):
            return True
    return any(
        not isinstance(arg.type.scalar, IntType | FloatType)
        for block in blocks
        for arg in block.args
    )


def reconcile(root: Op, may_drop: Callable[[Op], bool] = lambda op: False) -> None:
    """Fold casts that undo one another. Then drop the unused casts, and what `may_drop` allows."""

    def fold(builder: Builder, op: Op) -> Replacement:
        source: Value = op
        seen = set()
        while source.kind is func.CAST and len(source.operands) == 1 and source not in seen:
            seen.add(source)
            source = source.operands[0]
            if source.type is op.type:
                return source
        return None

    Sweep(Builder(Block()), fold).run(root)

    def is_spare(op: Op) -> bool:
        pure = not op.traits & ops.IMPURE and not op.regions and CONSTANT not in op.attrs
        return op.kind is func.CAST or (pure and may_drop(op))

    everything = list(root.walk())
    live = {op for op in everything if not is_spare(op)}
    pending = list(live)
    while pending:
        for value in uses(pending.pop()):
            definition = getattr(value, "op", value)
            if isinstance(definition, Op) and definition not in live:
                live.add(definition)
                pending.append(definition)
    for op in (root, *everything):
        for region in op.regions:
            for block in region.blocks:
                block.ops = [inner for inner in block.ops if inner in live]
