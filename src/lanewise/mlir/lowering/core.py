"""From the llvm dialect to the core IR, which is the part of it that every target takes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from lanewise.diagnostics import CompileError
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import Address, Const, const, int_value, undef, zero
from lanewise.ir.core import NO_ATTRS, Attrs, Op, Value
from lanewise.ir.dialects import func, llvm_extras
from lanewise.ir.dialects.forms import form_of
from lanewise.ir.dialects.scf import types_of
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
    LOCAL,
    POINTERS,
    PRIVATE,
    VOID,
    ArrayType,
    FunctionType,
    StructType,
    Type,
    VectorType,
    space_of,
)
from lanewise.mlir.attributes import CONSTANT, UNIT
from lanewise.mlir.lowering.conversion import unsupported
from lanewise.mlir.lowering.gpu import local_variable
from lanewise.mlir.lowering.intrinsics import INTRINSICS
from lanewise.mlir.lowering.memref import MAX_GLOBAL_BYTES
from lanewise.mlir.materialize import evaluate_region
from lanewise.mlir.printer import spaces_of
from lanewise.mlir.rewriting import Replacement, rewrite
from lanewise.targets.mangling import find_builtin

_SCOPES = {"wavefront": "sub_group", "block": "work_group", "agent": "device"}
_STACK_INTRINSICS = "llvm.stacksave.p0", "llvm.stackrestore.p0"
_HERE = "in code that is compiled"
_TOP_LEVEL = (
    "llvm.func",
    "llvm.mlir.global",
    "llvm.comdat",
    "llvm.named_metadata",
    "llvm.module_flags",
)
_KEPT = {
    "function": """variadic always_inline no_inline reqd_work_group_size work_group_size_hint
        fastmath""".split(),
    "parameter": """parameter llvm.byval llvm.sret llvm.align llvm.noalias llvm.signext
        llvm.zeroext""".split(),
    "operation": """predicate mask position elem_type alignment ordering success_ordering
        failure_ordering syncscope bin_op callee intrin case_values message""".split(),
}
_OWN: dict[str, Callable[[Any], bool]] = {
    "name": lambda value: isinstance(value, str),
    "unroll": lambda value: isinstance(value, int) and 0 <= value < 1 << 31,
    "alignment": lambda value: isinstance(value, int) and value > 0 and value.bit_count() == 1,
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
        if op.kind.name not in _TOP_LEVEL and CONSTANT not in op.attrs:
            raise unsupported(
                op, f"on type '{op.signature}'" if isinstance(op, Function) else _HERE
            )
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
        raise unsupported(op, f"on type '{exotic[0]}'" if exotic else _HERE)


def _takes_builtins(module: Module) -> bool:
    """Elsewhere, printf is the C library's."""
    return bool(module.kernels) or not module.attrs.get("untargeted")


def _check_type(op: Op, type: Type) -> None:
    pending = [type]
    while pending:
        part = pending.pop()
        is_exotic = isinstance(part, OpaqueType | ScalableType | LLVMFunctionType)
        if is_exotic or not (part is VOID or is_llvm(part)):
            raise unsupported(op, f"on type '{type}'")
        if isinstance(part, StructType):
            pending += dict.fromkeys(part.fields)
        elif isinstance(part, ArrayType | VectorType):
            pending.append(part.element)


def _settle_variable(variable: Global, module: Module) -> None:
    _check_type(variable, variable.value_type)
    if variable.regions and len(variable.regions[0].blocks) == 1:
        variable.initializer = evaluate_region(variable.regions[0], module.layout)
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
        for type in (op.type, *types_of(op.operands), op.attrs.get("elem_type", VOID)):
            if type not in self.checked_types:
                _check_type(op, type)
                self.checked_types.add(type)
        if op.kind.name in INTRINSICS:
            return INTRINSICS[op.kind.name](b, op)
        if op.kind is llvm_extras.POISON:
            return undef(op.type)
        if op.kind in (llvm_extras.STACK_SAVE, llvm_extras.STACK_RESTORE):
            return self.stack_mark(b, op)
        if not _is_core(op):
            raise unsupported(op, _HERE)
        op.attrs = self.attributes(op) or NO_ATTRS
        if op.kind in (ops.MASKED_LOAD, ops.GATHER) and len(op.operands) == 2:
            op.operands = [*op.operands, undef(op.type)]
        if op.kind is ops.CALL:
            self.call(op)
        return self.alloca(b, op) if op.kind is ops.ALLOCA else None

    def attributes(self, op: Op) -> dict[str, Any]:
        form = form_of(op.kind)
        declared = ["case_values", *form.attributes] if form else ["message"]
        attrs = {
            name: v
            for name, v in op.attrs.items()
            if name in declared and name in _KEPT["operation"]
        }
        # The core's own attributes are free-form in MLIR, so the text may give them any value.
        attrs |= {name: op.attrs[name] for name, fits in _OWN.items() if fits(op.attrs.get(name))}
        if form and "alignment" in form.attributes and not attrs.get("alignment"):
            attrs["alignment"] = self.module.layout.alignment(_accessed_type(op))
        if "syncscope" in attrs or "ordering" in attrs or op.kind is ops.CMPXCHG:
            scope = attrs.get("syncscope", "system")
            attrs["syncscope"] = scope if scope in ops.SCOPES else _SCOPES.get(scope, "system")
        if op.kind is ops.ALLOCA:
            attrs.setdefault("name", "")
        return attrs

    def alloca(self, b: Builder, op: Op) -> Value:
        space, count = space_of(op.type), int_value(op.operands[0])
        type, operands = op.attrs["elem_type"], op.operands
        if count is not None:
            type, operands = type if count == 1 else ArrayType(type, max(count, 0)), [const(I32, 1)]
            if space == LOCAL:
                return local_variable(self.module, self.function, type)
        if space not in (PRIVATE, GENERIC):
            raise unsupported(op, f"in address space {spaces_of(self.module).number(space)}")
        slot = b.append(ops.ALLOCA, POINTERS[PRIVATE], operands, {**op.attrs, "elem_type": type})
        return b.cast(ops.ADDRSPACECAST, slot, op.type)

    def call(self, op: Op) -> None:
        """Make it direct, and one of a mangled name a built-in."""
        module = self.module
        if "callee" not in op.attrs:
            pointer, *op.operands = op.operands
            target = getattr(pointer, "value", None)
            found = module.symbols[target.symbol] if isinstance(target, Address) else None
            given = FunctionType(tuple(types_of(op.operands)), tuple(types_of(op.results)))
            if not isinstance(found, Function) or found.signature is not given:
                raise unsupported(op, "through a pointer")
            op.attrs = {"callee": found.symbol}
        callee = module.function(op.attrs["callee"])
        if not callee.is_declaration or (callee.symbol == "printf" and not _takes_builtins(module)):
            return
        if overload := find_builtin(callee.symbol, spaces_of(module), module.layout.pointer_bits):
            params = tuple(param.ir for param in overload.params)
            if callee.signature.params != params or op.type is not overload.result.ir:
                raise CompileError.at(
                    callee.loc, f"'{callee.symbol}' is a built-in of another type"
                )
            op.kind, op.attrs = overload, NO_ATTRS

    def stack_mark(self, b: Builder, op: Op) -> Replacement:
        if not self.has_growing_stack:
            return [undef(result.type) for result in op.results]
        name = _STACK_INTRINSICS[op.kind is llvm_extras.STACK_RESTORE]
        return b.append(ops.INTRINSIC, op.type, op.operands, {"intrin": name}).results


def _is_core(op: Op) -> bool:
    """Those of `llvm_extras` each have a form of their own. Another intrinsic could abort LLVM."""
    if op.kind.form in (op.kind.name, "unknown", "module", "function", "global"):
        return False
    if op.kind is ops.INTRINSIC:
        return op.attrs["intrin"] in _STACK_INTRINSICS
    return op.attrs.get("bin_op", "add") in _ATOMICS and "op_bundle_sizes" not in op.attrs


def _accessed_type(op: Op) -> Type:
    """The type whose alignment an access has unless it says otherwise."""
    if op.kind is ops.ALLOCA:
        allocated: Type = op.attrs["elem_type"]
        return allocated
    if op.kind in (ops.ATOMICRMW, ops.CMPXCHG):
        return op.operands[1].type
    type = op.operands[0].type if op.type is VOID else op.type
    return type if op.kind in (ops.LOAD, ops.STORE) else type.scalar
