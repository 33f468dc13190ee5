"""The forms of the core operations in `ir.ops`, which are MLIR's llvm dialect."""

from __future__ import annotations

from lanewise.ir.dialects import llvm_rules as rules
from lanewise.ir.dialects.forms import Form, describe

FASTMATH = "@fastmathFlags:llvm.fastmath?"
OVERFLOW = "@overflowFlags:llvm.overflow?"
ALIGNMENT = "@alignment:int?"
ACCESS = f"{ALIGNMENT} @volatile_:volatile? @syncscope:scope?"
SCOPE = "(? syncscope(@syncscope)?)"

BUNDLES = (
    "@op_bundle_tags:strings? @op_bundle_sizes:i32s? "
    "@arg_attrs:dictionaries? @res_attrs:dictionaries?"
)
CALL_END = "{bundles} {attrs} : {call_type}"
CALL_LIKE = "({operands}) {attrs} : {functional}"
BINARY = "%lhs, %rhs {attrs} : !res"
CAST = "%arg {attrs} : !arg to !res"
_DEREFERENCEABLE = "@dereferenceable:llvm.dereferenceable?"
_REACH = "(? dereferenceable@dereferenceable?)"


def same_types(count: int, constraint: str, attributes: str = "") -> str:
    """The signature of an operation whose operands and result all have one type."""
    names = {1: ["arg"], 2: ["lhs", "rhs"], 3: ["a", "b", "c"]}[count]
    return " ".join(f"{name}:same(res)" for name in names) + f" -> res:{constraint} {attributes}"


# Modules and symbols hold these attributes in fields of their own; see `mlir.symbols`.
SYMBOL = "@sym_name:name? @sym_visibility:visibility?"
FUNCTION = f"{SYMBOL} @function_type:type? @arg_attrs:dictionaries? @res_attrs:dictionaries?"
_LINKED = (
    "@linkage:llvm.linkage? @visibility_:llvm.visibility? @unnamed_addr:llvm.unnamed? @comdat:any?"
)
MODULE = Form(SYMBOL, "@sym_name {attributes} {region}", regions=1)
describe("module", MODULE)
describe(
    "function",
    Form(
        f"{FUNCTION} {_LINKED} @CConv:llvm.cconv? @vscale_range:vscale? @always_inline:unit?"
        " @no_inline:unit? @reqd_work_group_size:i32s? @work_group_size_hint:i32s?",
        "@linkage @visibility_ @unnamed_addr @CConv {name}{signature}"
        "(? vscale_range@vscale_range?)(? comdat(@comdat)?) {attributes} {body}",
        rule=rules.function,
        regions=1,
    ),
)
describe(
    "global",
    Form(
        f"{SYMBOL} {_LINKED} @global_type:type? @value:any? @constant:unit? @thread_local_:unit?"
        f" @addr_space:natural? {ALIGNMENT}",
        "@linkage @visibility_ @thread_local_=thread_local @unnamed_addr @constant=constant"
        " {name}(@value)(? comdat(@comdat)?) {attrs} {global_type} {body}",
        rule=rules.variable,
        regions=None,
    ),
)

describe("int_unary", Form(same_types(1, "llvm_ints"), CALL_LIKE))
describe("int_binary", Form(same_types(2, "llvm_ints"), CALL_LIKE))
describe("int_ternary", Form(same_types(3, "llvm_ints"), CALL_LIKE))
describe("llvm.intr.abs", Form(same_types(1, "llvm_ints", "@is_int_min_poison:false?")))
describe(
    "llvm.intr.ctlz llvm.intr.cttz", Form(same_types(1, "llvm_ints", "@is_zero_poison:false?"))
)
describe("llvm.srem llvm.urem llvm.and llvm.xor", Form(same_types(2, "llvm_ints"), BINARY))
describe(
    "llvm.or",
    Form(same_types(2, "llvm_ints", "@isDisjoint:unit?"), "@isDisjoint=disjoint " + BINARY),
)
describe(
    "llvm.add llvm.sub llvm.mul llvm.shl",
    Form(
        same_types(2, "llvm_ints", OVERFLOW), "%lhs, %rhs(? overflow@overflowFlags?) {attrs} : !res"
    ),
)
describe(
    "llvm.sdiv llvm.udiv llvm.lshr llvm.ashr",
    Form(same_types(2, "llvm_ints", "@isExact:exact?"), "@isExact=exact " + BINARY),
)

describe("float_unary", Form(same_types(1, "llvm_floats", FASTMATH), CALL_LIKE))
describe("float_binary", Form(same_types(2, "llvm_floats", FASTMATH), CALL_LIKE))
describe("float_ternary", Form(same_types(3, "llvm_floats", FASTMATH), CALL_LIKE))
describe("llvm.fneg", Form(same_types(1, "llvm_floats", FASTMATH), "%arg {attrs} : !res"))
describe(
    "llvm.fadd llvm.fsub llvm.fmul llvm.fdiv llvm.frem",
    Form(same_types(2, "llvm_floats", FASTMATH), BINARY),
)

_COMPARE = "@predicate %lhs, %rhs {attrs} : !lhs"
describe(
    "int_compare",
    Form(
        "lhs:llvm rhs:same(lhs) -> res:bool(lhs) @predicate:llvm.icmp",
        _COMPARE,
        rule=rules.int_compare,
    ),
)
describe(
    "float_compare",
    Form(
        f"lhs:llvm_floats rhs:same(lhs) -> res:bool(lhs) @predicate:llvm.fcmp {FASTMATH}", _COMPARE
    ),
)
describe(
    "select",
    Form(
        f"condition:bools yes:same(res) no:same(res) -> res:llvm {FASTMATH}",
        "%condition, %yes, %no {attrs} : !condition, !res",
        rule=rules.select,
    ),
)
describe("same", Form(same_types(1, "llvm"), "%arg {attrs} : !res"))

describe("cast", Form("arg:llvm -> res:llvm", CAST, rule=rules.cast))
describe(
    "llvm.inttoptr",
    Form(
        f"arg:llvm -> res:llvm {_DEREFERENCEABLE}",
        f"%arg{_REACH} {{attrs}} : !arg to !res",
        rule=rules.cast,
    ),
)
describe("llvm.bitcast", Form("arg:llvm -> res:llvm", CAST, rule=rules.bitcast))
describe(
    "llvm.zext llvm.uitofp",
    Form("arg:llvm -> res:llvm @nonNeg:unit?", "@nonNeg=nneg " + CAST, rule=rules.cast),
)
describe(
    "llvm.trunc",
    Form(
        f"arg:llvm -> res:llvm {OVERFLOW}",
        "%arg(? overflow@overflowFlags?) {attrs} : !arg to !res",
        rule=rules.cast,
    ),
)

describe(
    "extractelement",
    Form(
        "vector:llvm_vector position:int -> res:element(vector)",
        "%vector[%position : !position] {attrs} : !vector",
    ),
)
describe(
    "insertelement",
    Form(
        "vector:llvm_vector value:element(vector) position:int -> res:same(vector)",
        "%value, %vector[%position : !position] {attrs} : !vector",
    ),
)
describe(
    "shufflevector",
    Form(
        "v1:llvm_vector v2:same(v1) -> res:llvm_vector @mask:i32s",
        "%v1, %v2 @mask {attrs} : !v1{old_type}",
        rule=rules.shuffle,
    ),
)
describe(
    "extractvalue",
    Form(
        "container:aggregate -> res:any @position:i64s",
        "%container@position {attrs} : !container",
        rule=rules.extract_value,
    ),
)
describe(
    "insertvalue",
    Form(
        "container:aggregate value:any -> res:same(container) @position:i64s",
        "%value, %container@position {attrs} : !container",
        rule=rules.insert_value,
    ),
)
describe("reduce", Form("vector:llvm_vector -> res:element(vector)", rule=rules.reduce))
describe(
    " ".join(
        f"llvm.intr.vector.reduce.{name}" for name in ("fmin", "fmax", "fminimum", "fmaximum")
    ),
    Form(f"vector:llvm_floats -> res:element(vector) {FASTMATH}", CALL_LIKE, rule=rules.reduce),
)
describe(
    "ordered_reduce",
    Form(
        f"start:same(res) vector:llvm_vector -> res:element(vector) {FASTMATH}", rule=rules.reduce
    ),
)

describe(
    "alloca",
    Form(
        f"count:int -> res:ptr @elem_type:type {ALIGNMENT} @inalloca:unit?",
        "@inalloca=inalloca %count x @elem_type {attrs} : {alloca_type}",
        rule=rules.alloca,
    ),
)
describe(
    "gep",
    Form(
        "base:ptrs indices:llvm_ints* -> res:ptrs @elem_type:type @noWrapFlags:llvm.gep?",
        "@noWrapFlags %base{indices} {attrs} : {gep_type}",
        rule=rules.gep,
    ),
)
describe(
    "load",
    Form(
        f"addr:ptr -> res:any {ACCESS} @ordering:ordering? @invariant:unit? @invariantGroup:unit?"
        f" {_DEREFERENCEABLE}",
        f"@volatile_=volatile %addr(? atomic{SCOPE} @ordering?) @invariant=invariant"
        f" @invariantGroup=invariant_group{_REACH} {{attrs}} : !addr(? -> !res?)",
        rule=rules.access,
    ),
)
describe(
    "store",
    Form(
        f"value:any addr:ptr {ACCESS} @ordering:ordering? @invariantGroup:unit?",
        f"@volatile_=volatile %value, %addr(? atomic{SCOPE} @ordering?)"
        " @invariantGroup=invariant_group {attrs} : !value, !addr",
        "@volatile_=volatile %value, %addr {attrs} : !addr",
        rule=rules.access,
    ),
)
describe(
    "atomicrmw",
    Form(
        f"ptr:atomic_ptr val:llvm -> res:same(val) {ACCESS} @bin_op:llvm.atomic @ordering:ordering",
        f"@volatile_=volatile @bin_op %ptr, %val{SCOPE} @ordering {{attrs}} : !ptr, !val",
        "@bin_op %ptr, %val @ordering {attrs} : !val",
        rule=rules.atomicrmw,
    ),
)
describe(
    "cmpxchg",
    Form(
        "ptr:ptr cmp:same(val) val:llvm -> res:exchanged(val) @success_ordering:ordering"
        f" @failure_ordering:ordering @weak:unit? {ACCESS}",
        f"@weak=weak @volatile_=volatile %ptr, %cmp, %val{SCOPE} @success_ordering"
        " @failure_ordering {attrs} : !ptr, !val",
        "%ptr, %cmp, %val @success_ordering @failure_ordering {attrs} : !val",
        rule=rules.cmpxchg,
    ),
)
describe(
    "fence",
    Form("@ordering:ordering @syncscope:scope?", SCOPE + " @ordering {attrs}", rule=rules.fence),
)
describe("trap", Form("", "{attrs}"))
describe("memcpy", Form("dst:ptr src:ptr len:int @isVolatile:is_volatile?"))
describe("memset", Form("dst:ptr val:i8 len:int @isVolatile:is_volatile?"))

_MASKED_READ = "{operands} {attrs} : {functional}"
_MASKED_WRITE = "{operands} {attrs} : !value, !mask into !data"
for _name, _pointers in (("masked_load", "ptr"), ("gather", "ptrs")):
    _signature = f"data:{_pointers} mask:mask other:same(res)? -> res:llvm_vector @alignment:i32"
    describe(_name, Form(_signature, _MASKED_READ, rule=rules.masked))
for _name, _pointers in (("masked_store", "ptr"), ("scatter", "ptrs")):
    _signature = f"value:llvm_vector data:{_pointers} mask:mask @alignment:i32"
    describe(_name, Form(_signature, _MASKED_WRITE, rule=rules.masked))

describe(
    "call",
    Form(
        f"args:any* -> res:any? @callee:symbol? @var_callee_type:type? {FASTMATH}"
        f" @CConv:llvm.cconv? @TailCallKind:llvm.tail? {BUNDLES}",
        "@CConv @TailCallKind {callee}(? vararg(@var_callee_type)?) " + CALL_END,
        rule=rules.call,
    ),
)
describe(
    "intrinsic",
    Form(
        f"args:llvm* -> res:llvm? @intrin:string {FASTMATH} {BUNDLES}",
        "@intrin{callee} " + CALL_END,
        rule=rules.bundles,
    ),
)

VALUES = "{attrs}(? %values : !values?)"
BRANCH = Form("", "^0 {attrs}", edges=1)
CONDITIONAL_BRANCH = Form(
    "condition:i1 @branch_weights:i32s?",
    "%condition(? weights(@branch_weights)?), ^0, ^1 {attrs}",
    edges=2,
)
RETURN = Form("values:any*", VALUES, rule=rules.returns)

describe("br", BRANCH)
describe("cond_br", CONDITIONAL_BRANCH)
describe(
    "switch",
    Form("value:int", "%value : !value, {cases} {attrs}", rule=rules.switch, edges=None),
)
describe("return", RETURN)
describe("unreachable", Form("", "{attrs}"))
