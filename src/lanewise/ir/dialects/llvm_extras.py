"""Operations of MLIR's llvm dialect that the core IR does without.

`mlir.lowering.core` turns those that a target can run into core operations.
"""

from __future__ import annotations

from lanewise.ir.core import Op, Value
from lanewise.ir.dialects.forms import Form, Scope, define, require, require_type
from lanewise.ir.dialects.llvm import BUNDLES, CALL_END, CALL_LIKE, CAST, FASTMATH, same_types
from lanewise.ir.dialects.llvm_rules import address_of, invoke
from lanewise.ir.ops import ELEMENTWISE, ISOLATED, READS, TERMINATOR, UNKNOWN, WRITES, OpKind
from lanewise.ir.types import vector


def _op(name: str, signature: str, *syntax: str, traits: int = 0) -> OpKind:
    return define(f"llvm.{name}", Form(signature, *syntax), traits)


def _check_matrix(op: Op, value: Value, rows: str, columns: str) -> None:
    height, width = op.attrs[rows], op.attrs[columns]
    require(height > 0 and width > 0, "expects a positive count of rows and columns")
    require_type(value.type, vector(op.type.scalar, height * width), "the matrix")


def _matrix_product(op: Op, scope: Scope) -> None:
    _check_matrix(op, op.operands[0], "lhs_rows", "lhs_columns")
    _check_matrix(op, op.operands[1], "lhs_columns", "rhs_columns")
    _check_matrix(op, op, "lhs_rows", "rhs_columns")


def _matrix_transpose(op: Op, scope: Scope) -> None:
    _check_matrix(op, op, "rows", "columns")


# The reader gives a constant's users the `Const` itself. The operation only keeps its place.
CONSTANT = _op("mlir.constant", "-> res:llvm @value:any", "(@value) {attrs} : !res")
ZERO = _op("mlir.zero", "-> res:llvm", "{attrs} : !res")
UNDEF = _op("mlir.undef", "-> res:llvm", "{attrs} : !res")
POISON = _op("mlir.poison", "-> res:llvm", "{attrs} : !res")
ADDRESS_OF = define(
    "llvm.mlir.addressof",
    Form("-> res:ptr @global_name:symbol", "@global_name {attrs} : !res", rule=address_of),
)
_op("mlir.metadata_as_value", "-> res:llvm @metadata:any", "@metadata {attrs}")
_op("blockaddress", "-> res:ptr @block_addr:llvm.blockaddress", "@block_addr {attrs} : !res")
_op("blocktag", "@tag:llvm.blocktag", "@tag {attrs}", traits=WRITES)
_op("dso_local_equivalent", "-> res:ptr @function_name:symbol", "@function_name {attrs} : !res")
_op("mlir.none", "-> res:any", "{attrs} : !res")
_op("linker_options", "@options:any", "@options {attrs}", traits=WRITES)
_op("module_flags", "@flags:any", "@flags {attrs}", traits=WRITES)
_op(
    "intr.ptrmask", "ptr:ptrs mask:llvm_ints -> res:same(ptr)", "%ptr, %mask {attrs} : {functional}"
)
_op("ptrtoaddr", "arg:ptrs -> res:llvm_ints", CAST)

LIBRARY_FUNCTIONS = dict.fromkeys(
    "acos asin atan cos cosh exp exp10 exp2 log log10 log2 round sin sinh tan tanh".split(), 1
) | {"atan2": 2, "pow": 2}
"""The intrinsics that the built-in library computes, with their counts of operands."""

for _name, _count in (LIBRARY_FUNCTIONS | {"roundeven": 1, "nearbyint": 1}).items():
    _op(f"intr.{_name}", same_types(_count, "llvm_floats", FASTMATH), CALL_LIKE, traits=ELEMENTWISE)
for _name in ("powi", "ldexp"):
    _op(
        f"intr.{_name}",
        f"value:llvm_floats power:llvm_ints -> res:same(value) {FASTMATH}",
        CALL_LIKE,
    )
for _name in ("lround", "llround", "lrint", "llrint"):
    _op(f"intr.{_name}", "arg:llvm_floats -> res:llvm_ints", CALL_LIKE)
for _name in ("sadd", "uadd", "ssub", "usub", "smul", "umul"):
    _op(f"intr.{_name}.with.overflow", "lhs:int rhs:same(lhs) -> res:exchanged(lhs)")

_ROUNDED = "@roundingmode:llvm.rounding @fpExceptionBehavior:llvm.exceptions"
_MODES = "@roundingmode @fpExceptionBehavior {attrs} :"
for _name in ("fadd", "fsub", "fmul", "fdiv", "frem", "fma", "fmuladd"):
    _signature = same_types(3 if _name in ("fma", "fmuladd") else 2, "llvm_floats", _ROUNDED)
    _op(
        f"intr.experimental.constrained.{_name}",
        _signature,
        f"{{operands}} {_MODES} !res",
        traits=WRITES,
    )
for _name, _source in (("fptrunc", "floats"), ("sitofp", "ints"), ("uitofp", "ints")):
    _op(
        f"intr.experimental.constrained.{_name}",
        f"arg:llvm_{_source} -> res:llvm_floats {_ROUNDED}",
        f"%arg {_MODES} !arg to !res",
        traits=WRITES,
    )
_op(
    "intr.experimental.constrained.fpext",
    "arg:llvm_floats -> res:llvm_floats @fpExceptionBehavior:llvm.exceptions",
    "%arg @fpExceptionBehavior {attrs} : !arg to !res",
    traits=WRITES,
)

_ON_POINTER = "%ptr {attrs} : !ptr"
for _name in ("start", "end"):
    _op(
        f"intr.lifetime.{_name}",
        "ptr:ptr",
        _ON_POINTER,
        "{ignored}, " + _ON_POINTER,
        traits=WRITES,
    )
_op("intr.invariant.start", "ptr:ptr -> res:ptr @size:int", f"@size, {_ON_POINTER}", traits=WRITES)
_op(
    "intr.invariant.end",
    "start:ptr ptr:ptr @size:int",
    f"%start, @size, {_ON_POINTER}",
    traits=WRITES,
)
for _name in ("launder", "strip"):
    _op(f"intr.{_name}.invariant.group", "ptr:ptr -> res:same(ptr)", _ON_POINTER)
STACK_SAVE = _op("intr.stacksave", "-> res:ptr", "{attrs} : !res", traits=READS | WRITES)
STACK_RESTORE = _op("intr.stackrestore", "ptr:ptr", _ON_POINTER, traits=READS | WRITES)
_op("intr.vastart", "ptr:ptr", _ON_POINTER, traits=WRITES)
_op("intr.vaend", "ptr:ptr", _ON_POINTER, traits=WRITES)
_op("intr.vacopy", "to:ptr ptr:ptr", "%ptr to %to {attrs} : !to, !ptr", traits=READS | WRITES)
_op("va_arg", "ptr:ptr -> res:llvm", "%ptr {attrs} : {functional}", traits=READS | WRITES)
_op(
    "intr.assume",
    f"condition:i1 args:any* {BUNDLES}",
    "%condition {bundles} {attrs} : !condition",
    traits=WRITES,
)
_op("intr.expect", same_types(2, "int"), "%lhs, %rhs {attrs} : !res")
_op("intr.prefetch", "ptr:ptr", traits=WRITES)
_op("intr.debugtrap", "", "{attrs}", traits=WRITES)
for _name in ("scmp", "ucmp"):
    _op(f"intr.{_name}", "lhs:llvm_ints rhs:same(lhs) -> res:llvm_ints", CALL_LIKE)
for _name in ("sshl.sat", "ushl.sat"):
    _op(f"intr.{_name}", same_types(2, "llvm_ints"), CALL_LIKE)
for _name in ("frexp", "sincos"):
    _op(f"intr.{_name}", f"arg:llvm_floats -> res:aggregate {FASTMATH}", CALL_LIKE)
_op("intr.ssa.copy", same_types(1, "llvm"), "%arg {attrs} : !res")
_op("intr.stepvector", "-> res:llvm_vector", "{attrs} : !res")
_op(
    "intr.get.active.lane.mask",
    "base:int limit:same(base) -> res:mask",
    "%base, %limit {attrs} : !base, !limit to !res",
)
_op("intr.experimental.noalias.scope.decl", "@scope:any", "@scope {attrs}", traits=WRITES)

_INLINE = "@len:any @isVolatile:is_volatile?"
_op("intr.memcpy.inline", f"dst:ptr src:ptr {_INLINE}", traits=READS | WRITES)
_op("intr.memset.inline", f"dst:ptr val:i8 {_INLINE}", traits=WRITES)
_op("intr.masked.expandload", "ptr:ptr mask:mask other:same(res) -> res:llvm_vector", traits=READS)
_op("intr.masked.compressstore", "value:llvm_vector ptr:ptr mask:mask", traits=WRITES)
_op(
    "intr.matrix.column.major.load",
    "ptr:ptr stride:int -> res:llvm_vector",
    "%ptr, <stride = %stride> {attrs} : !res from !ptr stride !stride",
    traits=READS,
)
_op(
    "intr.matrix.column.major.store",
    "value:llvm_vector ptr:ptr stride:int",
    "%value, %ptr, <stride = %stride> {attrs} : !value to !ptr stride !stride",
    traits=WRITES,
)
define(
    "llvm.intr.matrix.multiply",
    Form(
        "lhs:llvm_vector rhs:llvm_vector -> res:llvm_vector"
        " @lhs_rows:i32 @lhs_columns:i32 @rhs_columns:i32",
        "%lhs, %rhs {attrs} : {functional}",
        rule=_matrix_product,
    ),
)
define(
    "llvm.intr.matrix.transpose",
    Form(
        "matrix:llvm_vector -> res:same(matrix) @rows:i32 @columns:i32",
        "%matrix {attrs} : !matrix into !res",
        "%matrix {attrs} : !matrix -> !res",
        rule=_matrix_transpose,
    ),
)
_op(
    "intr.vector.insert",
    "dest:llvm_vector source:llvm_vector -> res:same(dest) @pos:int",
    "%source, %dest[@pos] {attrs} : !source into !dest",
)
_op(
    "intr.vector.extract",
    "source:llvm_vector -> res:llvm_vector @pos:int",
    "%source[@pos] {attrs} : !res from !source",
)

_op(
    "inline_asm",
    "args:llvm* -> res:llvm? @asm_string:string @constraints:string"
    " @has_side_effects:unit? @is_align_stack:unit?",
    "@has_side_effects=has_side_effects @is_align_stack=is_align_stack {attrs}"
    " @asm_string, @constraints %args : {functional}",
    traits=UNKNOWN,
)
INVOKE = define(
    "llvm.invoke",
    Form(
        f"args:any* -> res:any? @callee:symbol? @var_callee_type:type? "
        f"@CConv:llvm.cconv? {BUNDLES}",
        "@CConv {callee} to ^0 unwind ^1(? vararg(@var_callee_type)?) " + CALL_END,
        rule=invoke,
        edges=2,
    ),
    UNKNOWN | TERMINATOR,
)
_op(
    "landingpad",
    "clauses:llvm* -> res:llvm @cleanup:unit?",
    "@cleanup=cleanup {clauses} {attrs} : !res",
    traits=UNKNOWN,
)
_op("resume", "value:llvm", "%value {attrs} : !value", traits=TERMINATOR)
_op("intr.eh.typeid.for", "ptr:ptr -> res:i32", "%ptr {attrs} : {functional}")

define(
    "llvm.comdat",
    Form("@sym_name:name", "@sym_name {region} {attrs}", regions=1),
    UNKNOWN | ISOLATED,
    "module",
)
_op(
    "comdat_selector",
    "@sym_name:name @comdat:llvm.comdat",
    "@sym_name @comdat {attrs}",
    traits=WRITES,
)
for _name in ("ctors", "dtors"):
    _op(
        f"mlir.global_{_name}",
        f"@{_name}:any @priorities:any @data:any",
        f"{_name} = @{_name}, priorities = @priorities, data = @data {{attrs}}",
        traits=WRITES,
    )
_op(
    "named_metadata",
    "@metadata_name:string @nodes:any",
    "@metadata_name @nodes {attrs}",
    traits=WRITES,
)
