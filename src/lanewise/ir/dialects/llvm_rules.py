"""What must hold of the core operations beyond their signatures. Messages follow MLIR's."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir import ops
from lanewise.ir.constants import int_value
from lanewise.ir.core import Op, Value
from lanewise.ir.dialects.forms import Invalid, Scope, require, require_type, require_types
from lanewise.ir.dialects.types import is_llvm, scalable_of, shape_of
from lanewise.ir.module import Function, Global, Module
from lanewise.ir.types import (
    GENERIC,
    I1,
    PRIVATE,
    VOID,
    ArrayType,
    FloatType,
    IntType,
    PointerType,
    Space,
    StructType,
    Type,
    VectorType,
    bits_of,
    member,
    space_of,
)

MAX_ALIGNMENT = 1 << 32
FLOAT_ATOMICS = "fadd fsub fmax fmin fmaximum fminimum fmaximumnum fminimumnum".split()

# For each cast: the class of its operand and of its result, and the sign of the change in width.
CASTS: dict[str, tuple[type, type, int]] = {
    "llvm.trunc": (IntType, IntType, -1),
    "llvm.zext": (IntType, IntType, 1),
    "llvm.sext": (IntType, IntType, 1),
    "llvm.fptrunc": (FloatType, FloatType, -1),
    "llvm.fpext": (FloatType, FloatType, 1),
    "llvm.fptosi": (FloatType, IntType, 0),
    "llvm.fptoui": (FloatType, IntType, 0),
    "llvm.sitofp": (IntType, FloatType, 0),
    "llvm.uitofp": (IntType, FloatType, 0),
    "llvm.ptrtoint": (PointerType, IntType, 0),
    "llvm.inttoptr": (IntType, PointerType, 0),
    "llvm.addrspacecast": (PointerType, PointerType, 0),
}


def same_shape(first: Type, second: Type) -> bool:
    return first.with_scalar(I1) is second.with_scalar(I1)


def may_cast(source: Space, target: Space, module: Module) -> bool:
    """Whether the target has a cast between two different spaces.

    MLIR that names no target does not say whether its space 0 is private or generic.
    """
    open_spaces = (GENERIC, PRIVATE) if module.attrs.get("untargeted") else (GENERIC,)
    unnamed = source.startswith("addrspace") or target.startswith("addrspace")
    return unnamed or source in open_spaces or target in open_spaces


def cast(op: Op, scope: Scope) -> None:
    source, target = op.operands[0].type, op.type
    takes, gives, growth = CASTS[op.kind.name]
    fits = isinstance(source.scalar, takes) and isinstance(target.scalar, gives)
    require(fits, "cannot cast {} to {}", source, target)
    if not same_shape(source, target):
        nouns = ["a vector" if shape_of(type) else "an integer" for type in (source, target)]
        require(nouns[0] != nouns[1], "input and output vectors are of incompatible shape")
        require(takes is gives is IntType, "cannot cast {} to {}", source, target)
        raise Invalid("input type is {} but output type is {}", *nouns)
    if growth:
        noun = "integer" if takes is IntType else "float"
        relation = "smaller" if growth > 0 else "greater"
        message = "{0} width of the output type is {1} or equal to the {0} width of the input type"
        require((bits_of(target) - bits_of(source)) * growth > 0, message, noun, relation)
    if op.kind is ops.ADDRSPACECAST:
        require(source is not target, "must change the address space of {}", source)
        allowed = may_cast(space_of(source), space_of(target), scope.module)
        require(allowed, "cannot cast {} to {}: neither space is generic", source, target)


def bitcast(op: Op, scope: Scope) -> None:
    source, target = op.operands[0].type, op.type
    for type in (source, target):
        require(not isinstance(type, ArrayType | StructType), "cannot cast aggregate {}", type)
    if isinstance(source.scalar, PointerType) and isinstance(target.scalar, PointerType):
        message = "cannot cast pointers of different address spaces, use 'llvm.addrspacecast' "
        require(source.scalar is target.scalar, message + "instead: {} to {}", source, target)
        nouns = ["vector of pointers" if shape_of(type) else "pointer" for type in (source, target)]
        require(source is target, "cannot cast {} to {}", *nouns)
    elif all(isinstance(t.scalar, IntType | FloatType | PointerType) for t in (source, target)):
        pointers = isinstance(source.scalar, PointerType) or isinstance(target.scalar, PointerType)
        require(not pointers, "can only cast pointers from and to pointers")
        widths = [bits_of(type) * getattr(type, "count", 1) for type in (source, target)]
        require(widths[0] == widths[1], "cannot cast {} to {} of another size", source, target)


def int_compare(op: Op, scope: Scope) -> None:
    type = op.operands[0].type
    require(isinstance(type.scalar, IntType | PointerType), "cannot compare values of {}", type)


def select(op: Op, scope: Scope) -> None:
    condition = op.operands[0].type
    if condition is not I1:
        require_type(condition, op.type.with_scalar(I1), "the condition")


def shuffle(op: Op, scope: Scope) -> None:
    source, mask = op.operands[0].type, op.attrs["mask"]
    count = 2 * shape_of(source)[0]
    require(all(-1 <= i < count for i in mask), "mask index out of range")
    require(not any(scalable_of(source)) or not any(mask), "expected a splat for a scalable vector")
    fits = op.type.scalar is source.scalar and shape_of(op.type) == (len(mask),)
    require(fits, "result {} does not fit the mask and {}", op.type, source)


def member_at(type: Type, position: Sequence[int]) -> Type:
    for index in position:
        if not isinstance(type, ArrayType | StructType):
            raise Invalid("expected LLVM IR structure/array type, got: {}", type)
        count = type.count if isinstance(type, ArrayType) else len(type.fields)
        require(0 <= index < count, "position out of bounds: {}", index)
        type = member(type, index)
    return type


def extract_value(op: Op, scope: Scope) -> None:
    require_type(op.type, member_at(op.operands[0].type, op.attrs["position"]), "the result")


def insert_value(op: Op, scope: Scope) -> None:
    require_type(op.operands[1].type, member_at(op.type, op.attrs["position"]), "the value")


def reduce(op: Op, scope: Scope) -> None:
    wanted = FloatType if op.kind.name.rpartition(".")[2][0] == "f" else IntType
    require(isinstance(op.type, wanted), "cannot reduce elements of {}", op.type)


# Memory


def aligned(op: Op, scope: Scope) -> None:
    alignment = op.attrs.get("alignment", 1)
    require(alignment >= 0 and alignment.bit_count() <= 1, "alignment must be a power of two")
    require(alignment <= MAX_ALIGNMENT, "alignment must be at most {}", MAX_ALIGNMENT)


def alloca(op: Op, scope: Scope) -> None:
    aligned(op, scope)
    require(is_llvm(op.attrs["elem_type"]), "cannot allocate {}", op.attrs["elem_type"])


def gep(op: Op, scope: Scope) -> None:
    base, *indices = op.operands
    type = op.attrs["elem_type"]
    require(is_llvm(type), "cannot step over {}", type)
    for i, index in enumerate(indices[1:], 1):
        if isinstance(type, StructType):
            field = int_value(index)
            if field is None:
                raise Invalid("expected index {} indexing a struct to be constant", i)
            require(0 <= field < len(type.fields), "index {} indexing a struct is out of bounds", i)
            type = type.fields[field]
        else:
            indexable = isinstance(type, ArrayType | VectorType)
            require(indexable, "type {} cannot be indexed (index #{})", type, i)
            type = member(type, 0)
    vectors = [value.type for value in op.operands if isinstance(value.type, VectorType)]
    wanted = vectors[0].with_scalar(base.type.scalar) if vectors else base.type
    require(all(same_shape(type, wanted) for type in vectors), "vectors must have one length")
    require_type(op.type, wanted, "the result")


def _is_atomic_type(type: Type) -> bool:
    if isinstance(type, IntType | FloatType):
        return type.bits >= 8 and type.bits.bit_count() == 1
    return isinstance(type, PointerType)


def access(op: Op, scope: Scope) -> None:
    aligned(op, scope)
    is_load = op.kind is ops.LOAD
    ordering = op.attrs.get("ordering")
    require(bool(ordering) == bool(op.flags & ops.ATOMIC), "must be flagged atomic if ordered")
    if ordering is None:
        require("syncscope" not in op.attrs, "expected syncscope to be null for non-atomic access")
        return
    type = op.type if is_load else op.operands[0].type
    require(_is_atomic_type(type), "unsupported type {} for atomic access", type)
    unsupported = ("release" if is_load else "acquire", "acq_rel")
    require(ordering not in unsupported, "unsupported ordering '{}'", ordering)
    require("alignment" in op.attrs, "expected alignment for atomic access")


def atomicrmw(op: Op, scope: Scope) -> None:
    aligned(op, scope)
    type, operation = op.type, op.attrs["bin_op"]
    require(
        not isinstance(type, ArrayType | StructType) and not any(scalable_of(type)),
        "'val' must be floating point LLVM type or LLVM pointer type or signless integer or LLVM "
        "dialect-compatible fixed-length vector type",
    )
    if operation in FLOAT_ATOMICS:
        where = " for vector element" if isinstance(type, VectorType) else ""
        require(isinstance(type.scalar, FloatType), "expected LLVM IR floating point type" + where)
    elif operation == "xchg":
        require(_is_atomic_type(type), "unexpected LLVM IR type for 'xchg' bin_op")
    else:
        fits = isinstance(type, IntType) and type.bits in (8, 16, 32, 64)
        require(fits, "expected LLVM IR integer type")
    require(op.attrs["ordering"] in ops.ORDERINGS[1:], "expected at least 'monotonic' ordering")


def cmpxchg(op: Op, scope: Scope) -> None:
    aligned(op, scope)
    type, failure = op.operands[1].type, op.attrs["failure_ordering"]
    require(_is_atomic_type(type) and not isinstance(type, FloatType), "unexpected LLVM IR type")
    for ordering in (op.attrs["success_ordering"], failure):
        require(ordering in ops.ORDERINGS[1:], "ordering must be at least 'monotonic'")
    message = "failure ordering cannot be 'release' or 'acq_rel'"
    require(failure not in ("release", "acq_rel"), message)


def fence(op: Op, scope: Scope) -> None:
    message = "can be given only acquire, release, acq_rel, and seq_cst orderings"
    require(op.attrs["ordering"] in ops.ORDERINGS[2:], message)


def masked(op: Op, scope: Scope) -> None:
    aligned(op, scope)
    vectors = [value.type for value in (op, *op.operands) if isinstance(value.type, VectorType)]
    require(all(same_shape(type, vectors[0]) for type in vectors), "vectors must have one length")


# Symbols and control


def callee_of(op: Op, scope: Scope) -> Function:
    name = op.attrs["callee"]
    callee = scope.module.symbols.get(name)
    require(callee, "'{}' does not reference a symbol in the current scope", name)
    if not isinstance(callee, Function):
        raise Invalid("'{}' does not reference a valid function", name)
    return callee


def unbundled(op: Op) -> Sequence[Value]:
    """A call's operands, without those of its operand bundles."""
    return op.operands[: len(op.operands) - sum(op.attrs.get("op_bundle_sizes", ()))]


def bundles(op: Op, scope: Scope) -> None:
    sizes = op.attrs.get("op_bundle_sizes", ())
    fits = min(sizes, default=0) >= 0 and sum(sizes) <= len(op.operands)
    require(fits and len(sizes) == len(op.attrs.get("op_bundle_tags", ())), "has malformed bundles")


def invoke(op: Op, scope: Scope) -> None:
    bundles(op, scope)
    is_indirect = any(isinstance(first.type, PointerType) for first in unbundled(op)[:1])
    message = "must have either a callee or a pointer as its first operand"
    require(is_indirect or "callee" in op.attrs, message)


def call(op: Op, scope: Scope) -> None:
    if op.kind is ops.CALL:
        invoke(op, scope)
    if "callee" not in op.attrs:
        return
    callee = callee_of(op, scope)
    is_llvm_call = op.kind is ops.CALL
    require(
        callee.kind is ops.FUNC or not is_llvm_call,
        "'{}' does not reference a valid LLVM function",
        callee.symbol,
    )
    params = callee.signature.params
    fixed = unbundled(op) if is_llvm_call else op.operands
    if callee.attrs.get("variadic"):
        fixed = fixed[: len(params)]
    message = "incorrect number of operands ({}) for callee (expecting: {})"
    require(len(fixed) == len(params), message, len(fixed), len(params))
    for i, (value, type) in enumerate(zip(fixed, params, strict=True)):
        require(
            value.type is type,
            "operand type mismatch for operand {}: {} != {}",
            i,
            value.type,
            type,
        )
    results = callee.signature.results
    require(len(op.results) == len(results), "incorrect number of results for callee")
    for value, type in zip(op.results, results, strict=True):
        require(value.type is type, "result type mismatch: {} != {}", value.type, type)


def address_of(op: Op, scope: Scope) -> None:
    symbol = scope.module.symbols.get(op.attrs["global_name"])
    message = "must reference a global defined by 'llvm.mlir.global' or 'llvm.func'"
    require(symbol and symbol.kind in (ops.GLOBAL, ops.FUNC), message)
    if isinstance(symbol, Global):
        message = (
            "pointer address space must match address space of the referenced global: {} is not {}"
        )
        require(op.type is symbol.address.type, message, op.type, symbol.address.type)


def returns(op: Op, scope: Scope) -> None:
    parent = scope.parent
    if isinstance(parent, Function):
        require_types(op.operands, parent.signature.results, "operand")
    elif isinstance(parent, Global):
        type = op.operands[0].type if len(op.operands) == 1 else VOID
        if type is not parent.value_type:
            message = "initializer region type {} does not match global type {}"
            raise Invalid(message, type, parent.value_type, at=parent)
    else:
        require(parent.kind.form == "unknown", "expects to be directly within a function")


def switch(op: Op, scope: Scope) -> None:
    cases = op.attrs.get("case_values", ())
    require(
        len(op.edges) == len(cases) + 1,
        "expects number of case values to match number of case destinations",
    )
    require(len(set(cases)) == len(cases), "has a duplicate case value")


def function(op: Op, scope: Scope) -> None:
    assert isinstance(op, Function)
    signature = op.signature
    require(len(op.arg_attrs) == len(signature.params), "needs attributes for each parameter")
    if not op.is_declaration:
        wanted = len(signature.params)
        message = "entry block must have {} arguments to match function signature"
        require(len(op.params) >= wanted, message, wanted)
        own = op.params[:wanted] if op.kind.name == "gpu.func" else op.params
        require(len(own) == wanted, message, wanted)
        message = (
            "entry block argument #{}({}) must match the type of the corresponding "
            "argument in function signature({})"
        )
        for i, (arg, type) in enumerate(zip(own, signature.params, strict=True)):
            require(arg.type is type, message, i, arg.type, type)
    if op.kind is ops.FUNC:
        require(len(signature.results) <= 1, "expects zero or one function result")
        for type in (*signature.params, *signature.results):
            require(is_llvm(type), "expects LLVM types in its signature, not {}", type)
        require(op.linkage != "common", "functions cannot have 'common' linkage")
        external = op.linkage in ("external", "extern_weak") or not op.is_declaration
        require(external, "external functions must have 'external' or 'extern_weak' linkage")


def variable(op: Op, scope: Scope) -> None:
    assert isinstance(op, Global)
    has_values = op.value_type.text not in ("!llvm.void", "!llvm.label", "!llvm.metadata")
    message = "expects type to be a valid element type for an LLVM global"
    require(is_llvm(op.value_type) and has_values, message)
    require(isinstance(scope.parent, Module), "symbol's parent must have the SymbolTable trait")
    require(op.alignment.bit_count() <= 1, "alignment attribute is not a power of 2")
    if op.initializer is not None:
        require_type(op.initializer.type, op.value_type, "the initializer")
