"""From the llvm dialect to the core IR, which is the part of it that every target takes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lanewise.diagnostics import CompileError
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import Address, Const, const, int_value, undef, zero
from lanewise.ir.core import NO_ATTRS, Attrs, Op, Value
from lanewise.ir.dialects import func, llvm_extras
from lanewise.ir.dialects.forms import form_of
from lanewise.ir.dialects.types import (
    LLVMFunctionType,
    OpaqueType,
    ScalableType,
    TensorType,
    is_llvm,
)
from lanewise.ir.module import Function, Global, Module
from lanewise.ir.rewrite import referenced_symbols
from lanewise.ir.types import (
    GENERIC,
    GLOBAL,
    I8,
    I32,
    I64,
    LOCAL,
    POINTERS,
    PRIVATE,
    VOID,
    ArrayType,
    FunctionType,
    IntType,
    StructType,
    Type,
    VectorType,
    bits_of,
    space_of,
    vector,
)
from lanewise.mlir.attributes import CONSTANT, UNIT
from lanewise.mlir.lowering.arith import call_library
from lanewise.mlir.lowering.conversion import unsupported
from lanewise.mlir.lowering.gpu import local_variable
from lanewise.mlir.lowering.memref import MAX_GLOBAL_BYTES
from lanewise.mlir.lowering.rows import row_length
from lanewise.mlir.materialize import evaluate_region
from lanewise.mlir.printer import spaces_of
from lanewise.mlir.rewriting import Replacement, rewrite
from lanewise.targets.mangling import find_builtin

_HINTS = "lifetime. invariant.end assume experimental.noalias.".split()
_FIRST_OPERAND = "expect invariant.start launder.invariant.group strip.invariant.group".split()
_SCOPES = {"wavefront": "sub_group", "block": "work_group", "agent": "device"}
_STACK_INTRINSICS = "llvm.stacksave.p0", "llvm.stackrestore.p0"
_UNUSED_SYMBOLS = "llvm.comdat", "llvm.named_metadata"
_KEPT = {
    "function": """variadic always_inline no_inline reqd_work_group_size work_group_size_hint
        fastmath""".split(),
    "parameter": """parameter llvm.byval llvm.sret llvm.align llvm.noalias llvm.signext
        llvm.zeroext""".split(),
    "operation": """predicate mask position elem_type alignment name ordering success_ordering
        failure_ordering syncscope bin_op callee intrin case_values unroll message""".split(),
}
_ATOMICS = """xchg add sub and nand or xor max min umax umin fadd fsub fmax fmin fmaximum fminimum
    uinc_wrap udec_wrap""".split()


def _kept(attrs: Attrs, what: str) -> dict[str, Any]:
    return {
        name: True if value is UNIT else value
        for name, value in attrs.items()
        if name in _KEPT[what]
    }


def to_core(module: Module) -> None:
    """Raise CompileError at anything that has no form there."""
    for op in module.body.ops:
        if (
            op.kind not in (ops.FUNC, ops.GLOBAL)
            and op.kind.name not in _UNUSED_SYMBOLS
            and CONSTANT not in op.attrs
        ):
            what = (
                f"with type '{op.signature}'"
                if isinstance(op, Function)
                else "in code that is compiled"
            )
            raise unsupported(op, what)
    module.body.ops = list(module.symbols.values())
    for variable in module.globals:
        _settle_variable(variable, module)
    for function in [symbol for symbol in module.symbols.values() if isinstance(symbol, Function)]:
        function.attrs = _kept(function.attrs, "function")
        function.arg_attrs = [_kept(attrs, "parameter") for attrs in function.arg_attrs]
        for type in (*function.signature.params, *function.signature.results):
            _check_type(function, type)
        _refuse_unlowered(function)
        rewrite(function, _Settler(function, module).visit)
    called = {name for symbol in module.symbols.values() for name in referenced_symbols(symbol)}
    declared = {f.symbol for f in module.body.ops if isinstance(f, Function) and f.is_declaration}
    module.remove(declared - called)
    module.attrs = {name: value for name, value in module.attrs.items() if name == "source"}


def _refuse_unlowered(function: Function) -> None:
    left = [
        op for op in function.walk() if not op.kind.name.startswith(("llvm.", "cl.", "lanewise."))
    ]
    # A cast is only a sign of some other operation that stayed.
    for op in sorted(left, key=lambda op: op.kind is func.CAST):
        types = [value.type for value in (*op.operands, *op.results)]
        exotic = [type for type in types if isinstance(type, TensorType | ScalableType)]
        raise unsupported(op, f"on type '{exotic[0]}'" if exotic else "in code that is compiled")


def _takes_builtins(module: Module) -> bool:
    """Elsewhere, printf is the C library's."""
    return bool(module.kernels) or not module.attrs.get("untargeted")


def _check_type(op: Op, type: Type) -> None:
    pending = [type]
    while pending:
        part = pending.pop()
        if part is not VOID and (
            not is_llvm(part) or isinstance(part, OpaqueType | ScalableType | LLVMFunctionType)
        ):
            raise unsupported(op, f"on type '{type}'")
        if isinstance(part, StructType):
            pending += dict.fromkeys(part.fields)
        elif isinstance(part, ArrayType | VectorType):
            pending.append(part.element)


def _settle_variable(variable: Global, module: Module) -> None:
    _check_type(variable, variable.value_type)
    for region in variable.regions:
        variable.initializer = (
            evaluate_region(region, module.layout) if len(region.blocks) == 1 else None
        )
    if variable.initializer is None and (variable.regions or "value" in variable.attrs):
        raise unsupported(variable, "with an initializer that is not a plain constant")
    if variable.initializer is None and variable.linkage not in ("external", "extern_weak"):
        variable.initializer = undef(variable.value_type)
    if module.layout.size(variable.value_type) > MAX_GLOBAL_BYTES:
        raise unsupported(variable, f"for more than {MAX_GLOBAL_BYTES} bytes")
    if variable.initializer is not None and not module.layout.size(variable.value_type):
        variable.value_type, variable.initializer = I8, zero(I8)  # the JIT takes no empty section
    variable.regions, variable.attrs = (), {"name": variable.attrs.get("name", variable.symbol)}
    variable.alignment = variable.alignment or module.layout.alignment(variable.value_type)
    variable.space = GLOBAL if variable.space == GENERIC else variable.space


class _Settler:
    def __init__(self, function: Function, module: Module) -> None:
        self.function = function
        self.module = module
        self.checked_types: set[Type] = set()
        entry = set(function.entry.ops) if not function.is_declaration else set()
        self.has_growing_stack = any(
            not isinstance(op.operands[0], Const) or not (op in entry or module.kernels)
            for op in function.walk()
            if op.kind is ops.ALLOCA
        )

    def visit(self, b: Builder, op: Op) -> Replacement:
        if CONSTANT in op.attrs:
            return [op.attrs[CONSTANT]]
        for type in [value.type for value in (op, *op.operands)] + [
            op.attrs.get("elem_type", VOID)
        ]:
            if type not in self.checked_types:
                _check_type(op, type)
                self.checked_types.add(type)
        if op.kind.form == op.kind.name or op.kind.form in (
            "unknown",
            "module",
            "function",
            "global",
        ):
            return self.extra(b, op)
        if (
            (op.kind is ops.INTRINSIC and op.attrs["intrin"] not in _STACK_INTRINSICS)
            or op.attrs.get("bin_op", "add") not in _ATOMICS
            or "op_bundle_sizes" in op.attrs
        ):
            raise unsupported(op, "in this form")
        op.attrs = self.attributes(op) or NO_ATTRS
        if op.kind in (ops.MASKED_LOAD, ops.GATHER) and len(op.operands) == 2:
            op.operands = [*op.operands, undef(op.type)]
        if op.kind is ops.ALLOCA:
            return self.alloca(b, op)
        return self.call(b, op) if op.kind is ops.CALL else None

    def attributes(self, op: Op) -> dict[str, Any]:
        attrs, form = _kept(op.attrs, "operation"), form_of(op.kind)
        if form and "alignment" in form.attributes and not attrs.get("alignment"):
            type = attrs.get("elem_type") or (op.operands[0].type if op.type is VOID else op.type)
            type = op.operands[1].type if op.kind is ops.CMPXCHG else type
            attrs["alignment"] = self.module.layout.alignment(
                type if op.kind.form in ("load", "store", "alloca") else type.scalar
            )
        if "syncscope" in attrs or "ordering" in attrs or op.kind is ops.CMPXCHG:
            scope = attrs.get("syncscope", "system")
            attrs["syncscope"] = scope if scope in ops.SCOPES else _SCOPES.get(scope, "system")
        if op.kind is ops.ALLOCA:
            attrs.setdefault("name", "")
        return attrs

    def alloca(self, b: Builder, op: Op) -> Replacement:
        space, count = space_of(op.type), int_value(op.operands[0])
        if space == LOCAL and count is not None and count >= 0:
            return local_variable(
                self.module, self.function, ArrayType(op.attrs["elem_type"], count)
            )
        if space not in (PRIVATE, GENERIC):
            raise unsupported(op, f"in address space {spaces_of(self.module).number(space)}")
        if count is not None and count != 1:
            op.attrs = {**op.attrs, "elem_type": ArrayType(op.attrs["elem_type"], max(count, 0))}
        operands = op.operands if count is None else [const(I32, 1)]
        return b.cast(
            ops.ADDRSPACECAST, b.append(ops.ALLOCA, POINTERS[PRIVATE], operands, op.attrs), op.type
        )

    def call(self, b: Builder, op: Op) -> Replacement:
        if "callee" not in op.attrs:
            target = getattr(op.operands[0], "value", None)
            callee = self.module.symbols[target.symbol] if isinstance(target, Address) else None
            given = FunctionType(
                tuple(v.type for v in op.operands[1:]), tuple(r.type for r in op.results)
            )
            if not isinstance(callee, Function) or callee.signature is not given:
                raise unsupported(op, "through a pointer")
            op.operands, op.attrs = op.operands[1:], {"callee": callee.symbol}
        callee = self.module.function(op.attrs["callee"])
        overload = callee.is_declaration and find_builtin(
            callee.symbol, spaces_of(self.module), self.module.layout.pointer_bits
        )
        if not overload or (overload.function == "printf" and not _takes_builtins(self.module)):
            return None
        if (
            callee.signature.params != tuple(param.ir for param in overload.params)
            or op.type is not overload.result.ir
        ):
            raise CompileError.at(callee.loc, f"'{callee.symbol}' is a built-in of another type")
        op.kind, op.attrs = overload, NO_ATTRS
        return None

    def extra(self, b: Builder, op: Op) -> Replacement:
        """One of `llvm_extras`."""
        name, operands = op.kind.name.removeprefix("llvm.intr."), op.operands
        if name == "prefetch":
            return []
        if op.kind.form == "unknown":
            raise unsupported(op, "in code that is compiled")
        if op.kind is llvm_extras.POISON:
            return undef(op.type)
        if name.startswith(tuple(_HINTS)):
            return []
        if name in _FIRST_OPERAND:
            return operands[0]
        if name in llvm_extras.LIBRARY_FUNCTIONS or name in ("powi", "ldexp"):
            return _library(b, op, name)
        if name in ("roundeven", "nearbyint"):
            return b.unary(ops.RINT, operands[0])
        if name in ("lround", "llround", "lrint", "llrint"):
            rounded = (
                call_library(b, op, "round", operands)
                if "round" in name
                else b.unary(ops.RINT, operands[0])
            )
            return b.cast(ops.FPTOSI, rounded, op.type)
        if name.endswith(".with.overflow"):
            return _with_overflow(b, op, name[:4])
        if name.endswith(".inline"):
            length = op.attrs["len"]
            kind = ops.MEMCPY if name.startswith("memcpy") else ops.MEMSET
            b.append(
                kind,
                VOID,
                [*operands, length if isinstance(length, Const) else const(I64, length)],
                flags=op.flags,
            )
            return []
        if name in ("masked.expandload", "masked.compressstore"):
            return _packed_access(b, op)
        if name in ("stacksave", "stackrestore"):
            return self.stack_mark(b, op, name)
        raise unsupported(op, "in code that is compiled")

    def stack_mark(self, b: Builder, op: Op, name: str) -> Replacement:
        if not self.has_growing_stack:
            return [undef(result.type) for result in op.results]
        return b.append(ops.INTRINSIC, op.type, op.operands, {"intrin": f"llvm.{name}.p0"}).results


def _library(b: Builder, op: Op, name: str) -> Value:
    args = list(op.operands)
    if isinstance(op.type, VectorType) and not isinstance(args[-1].type, VectorType):
        args[-1] = b.splat(args[-1], op.type.count)
    return call_library(b, op, name.replace("powi", "pown"), args)


def _with_overflow(b: Builder, op: Op, name: str) -> Value:
    signed, kind = name[0] == "s", {"add": ops.ADD, "sub": ops.SUB, "mul": ops.MUL}[name[1:]]
    type = op.operands[0].type
    wide = IntType(2 * bits_of(type))
    exact = b.op(kind, wide, [b.resize(value, wide, signed) for value in op.operands])
    result = b.cast(ops.TRUNC, exact, type)
    overflows = b.icmp("ne", exact, b.resize(result, wide, signed))
    return b.insert_value(b.insert_value(undef(op.type), result, 0), overflows, 1)


def _packed_access(b: Builder, op: Op) -> Sequence[Value]:
    """Each lane's element lies as far on as there are lanes that are on before it."""
    pointer, mask, value = op.operands if op.results else (*op.operands[1:], op.operands[0])
    count = row_length(value.type)
    if row_length(mask.type) != count:
        raise unsupported(op, "with a mask of another length")
    ones = totals = b.cast(ops.ZEXT, mask, vector(I32, count))
    for shift in (1 << i for i in range((count - 1).bit_length())):
        earlier = b.shuffle(
            totals, zero(totals.type), [i - shift if i >= shift else count for i in range(count)]
        )
        totals = b.binary(ops.ADD, totals, earlier)
    attrs = {"elem_type": value.type.scalar}
    pointers = b.append(
        ops.GEP, vector(pointer.type, count), [pointer, b.binary(ops.SUB, totals, ones)], attrs
    )
    if op.results:
        return [b.append(ops.GATHER, op.type, [pointers, mask, value], {"alignment": 1})]
    b.append(ops.SCATTER, VOID, [value, pointers, mask], {"alignment": 1})
    return []
