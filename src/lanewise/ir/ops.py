"""The table of operations. Names, operand order and attributes are those of MLIR's llvm dialect.

Each entry gives a name, a form and traits. The form names the operands, result and attributes
that the verifier requires and the printers spell. Passes read the traits, and so need no case
for an operation that they do not know.
"""

from __future__ import annotations

# Traits. An operation with none of the first six can be moved, merged and dropped freely.
READS = 1 << 0
WRITES = 1 << 1  # or has any other effect that must happen
CONVERGENT = 1 << 2  # work-items meet here: never made conditional on more, nor on less
ALLOCATES = 1 << 3  # each one gives a distinct object; dropped when unused
TERMINATOR = 1 << 4
TRAPS = 1 << 5  # undefined for some operands: merged and dropped, but never speculated
ELEMENTWISE = 1 << 6  # on vectors, acts on each element alone
COMMUTATIVE = 1 << 7
ISOLATED = 1 << 8  # its regions use no value from outside

UNKNOWN = READS | WRITES | CONVERGENT
PINNED = WRITES | CONVERGENT | TERMINATOR  # stays even if its result is unused
IMPURE = PINNED | READS | ALLOCATES

# Flags of a single operation, in `Op.flags`.
NSW = 1 << 0
NUW = 1 << 1
EXACT = 1 << 2
INBOUNDS = 1 << 3
VOLATILE = 1 << 4
NNAN = 1 << 5
NINF = 1 << 6
NSZ = 1 << 7
ARCP = 1 << 8
CONTRACT = 1 << 9
AFN = 1 << 10
REASSOC = 1 << 11
FAST = NNAN | NINF | NSZ | ARCP | CONTRACT | AFN | REASSOC
ATOMIC = 1 << 12  # a load or store with an "ordering" attribute
TRUSTED = 1 << 13  # an access that the compiler or its library made and knows to be in bounds
COPIES = 1 << 14  # an access that is part of copying a struct, whose bytes need not all be set

ORDERINGS = ("unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst")
SCOPES = ("work_item", "sub_group", "work_group", "device", "system")


class OpKind:
    __slots__ = ("form", "name", "traits")

    def __init__(self, name: str, form: str, traits: int = 0) -> None:
        self.name = name
        self.form = form
        self.traits = traits

    def __repr__(self) -> str:
        return self.name


KINDS: dict[str, OpKind] = {}


def define(name: str, form: str, traits: int = 0) -> OpKind:
    kind = KINDS[name] = OpKind(name, form, traits)
    return kind


def _each(name: str, form: str, traits: int = 0) -> OpKind:
    return define(f"llvm.{name}", form, traits | ELEMENTWISE)


# The kinds of values that are not operations.
CONST = OpKind("constant", "")
ARGUMENT = OpKind("argument", "")
RESULT = OpKind("result", "")

MODULE = define("builtin.module", "module", UNKNOWN | ISOLATED)
FUNC = define("llvm.func", "function", UNKNOWN | ISOLATED)
GLOBAL = define("llvm.mlir.global", "global", UNKNOWN | ISOLATED)

# (T, T) -> T. A shift by the width or more gives an unspecified value.
ADD = _each("add", "int_binary", COMMUTATIVE)
SUB = _each("sub", "int_binary")
MUL = _each("mul", "int_binary", COMMUTATIVE)
SDIV = _each("sdiv", "int_binary", TRAPS)
UDIV = _each("udiv", "int_binary", TRAPS)
SREM = _each("srem", "int_binary", TRAPS)
UREM = _each("urem", "int_binary", TRAPS)
DIVISIONS = SDIV, UDIV, SREM, UREM
AND = _each("and", "int_binary", COMMUTATIVE)
OR = _each("or", "int_binary", COMMUTATIVE)
XOR = _each("xor", "int_binary", COMMUTATIVE)
SHL = _each("shl", "int_binary")
LSHR = _each("lshr", "int_binary")
ASHR = _each("ashr", "int_binary")
SMIN = _each("intr.smin", "int_binary", COMMUTATIVE)
SMAX = _each("intr.smax", "int_binary", COMMUTATIVE)
UMIN = _each("intr.umin", "int_binary", COMMUTATIVE)
UMAX = _each("intr.umax", "int_binary", COMMUTATIVE)
SADD_SAT = _each("intr.sadd.sat", "int_binary", COMMUTATIVE)
UADD_SAT = _each("intr.uadd.sat", "int_binary", COMMUTATIVE)
SSUB_SAT = _each("intr.ssub.sat", "int_binary")
USUB_SAT = _each("intr.usub.sat", "int_binary")

# T -> T, defined for every operand: zero has as many leading zeros as bits.
ABS = _each("intr.abs", "int_unary")
CTLZ = _each("intr.ctlz", "int_unary")
CTTZ = _each("intr.cttz", "int_unary")
CTPOP = _each("intr.ctpop", "int_unary")
BSWAP = _each("intr.bswap", "int_unary")
BITREVERSE = _each("intr.bitreverse", "int_unary")

FSHL = _each("intr.fshl", "int_ternary")
FSHR = _each("intr.fshr", "int_ternary")

FADD = _each("fadd", "float_binary", COMMUTATIVE)
FSUB = _each("fsub", "float_binary")
FMUL = _each("fmul", "float_binary", COMMUTATIVE)
FDIV = _each("fdiv", "float_binary")
FREM = _each("frem", "float_binary")
MINNUM = _each("intr.minnum", "float_binary", COMMUTATIVE)
MAXNUM = _each("intr.maxnum", "float_binary", COMMUTATIVE)
MINIMUM = _each("intr.minimum", "float_binary", COMMUTATIVE)
MAXIMUM = _each("intr.maximum", "float_binary", COMMUTATIVE)
COPYSIGN = _each("intr.copysign", "float_binary")

FNEG = _each("fneg", "float_unary")
FABS = _each("intr.fabs", "float_unary")
SQRT = _each("intr.sqrt", "float_unary")
FLOOR = _each("intr.floor", "float_unary")
CEIL = _each("intr.ceil", "float_unary")
FTRUNC = _each("intr.trunc", "float_unary")
RINT = _each("intr.rint", "float_unary")

FMA = _each("intr.fma", "float_ternary")
FMULADD = _each("intr.fmuladd", "float_ternary")  # fused or not, as the target likes

# Attribute "predicate", in LLVM's spelling: "eq", "slt", "oge", "uno" and so on.
ICMP = _each("icmp", "int_compare")
FCMP = _each("fcmp", "float_compare")
SELECT = _each("select", "select")  # (condition, if true, if false)
FREEZE = _each("freeze", "same")

TRUNC = _each("trunc", "cast")
ZEXT = _each("zext", "cast")
SEXT = _each("sext", "cast")
FPTRUNC = _each("fptrunc", "cast")
FPEXT = _each("fpext", "cast")
FPTOSI = _each("fptosi", "cast")
FPTOUI = _each("fptoui", "cast")
SITOFP = _each("sitofp", "cast")
UITOFP = _each("uitofp", "cast")
PTRTOINT = _each("ptrtoint", "cast")
INTTOPTR = _each("inttoptr", "cast")
ADDRSPACECAST = _each("addrspacecast", "cast")  # to or from generic only
BITCAST = define("llvm.bitcast", "cast")

EXTRACTELEMENT = define("llvm.extractelement", "extractelement")  # (vector, index)
INSERTELEMENT = define("llvm.insertelement", "insertelement")  # (vector, value, index)
SHUFFLEVECTOR = define("llvm.shufflevector", "shufflevector")  # (a, b); "mask", -1 for any
EXTRACTVALUE = define("llvm.extractvalue", "extractvalue")  # (aggregate); "position"
INSERTVALUE = define("llvm.insertvalue", "insertvalue")  # (aggregate, value); "position"

# (vector) -> element. The two ordered sums and products take (start, vector).
_STEPS = {"add": ADD, "mul": MUL, "and": AND, "or": OR, "xor": XOR, "fadd": FADD, "fmul": FMUL}
_STEPS |= {"smin": SMIN, "smax": SMAX, "umin": UMIN, "umax": UMAX, "fmin": MINNUM, "fmax": MAXNUM}
_STEPS |= {"fminimum": MINIMUM, "fmaximum": MAXIMUM}
REDUCE = {
    name: define(
        f"llvm.intr.vector.reduce.{name}", "ordered_reduce" if step in (FADD, FMUL) else "reduce"
    )
    for name, step in _STEPS.items()
}
REDUCTION_STEPS = {REDUCE[name]: step for name, step in _STEPS.items()}
"""The operation by which each reduction joins two elements."""

# Accesses have an "alignment" in bytes. Atomic ones have an "ordering" from ORDERINGS and a
# "syncscope" from SCOPES.
ALLOCA = define("llvm.alloca", "alloca", ALLOCATES)  # (count); "elem_type", "alignment", "name"
GEP = define("llvm.getelementptr", "gep")  # (base, indices...); "elem_type"
LOAD = define("llvm.load", "load", READS)  # (pointer)
STORE = define("llvm.store", "store", WRITES)  # (value, pointer)
ATOMICRMW = define("llvm.atomicrmw", "atomicrmw", READS | WRITES)  # (pointer, value); "bin_op"
# What each of the usual values of "bin_op" does; "xchg" is the other one.
INTEGER_UPDATES = {
    "add": ADD,
    "sub": SUB,
    "_and": AND,
    "_or": OR,
    "_xor": XOR,
    "min": SMIN,
    "max": SMAX,
    "umin": UMIN,
    "umax": UMAX,
}
# (pointer, expected, desired) -> struct(old, i1); "success_ordering", "failure_ordering"
CMPXCHG = define("llvm.cmpxchg", "cmpxchg", READS | WRITES)
FENCE = define("llvm.fence", "fence", READS | WRITES)
MEMCPY = define("llvm.intr.memcpy", "memcpy", READS | WRITES)  # (to, from, bytes)
MEMMOVE = define("llvm.intr.memmove", "memcpy", READS | WRITES)
MEMSET = define("llvm.intr.memset", "memset", WRITES)  # (to, i8, bytes)
MASKED_LOAD = define("llvm.intr.masked.load", "masked_load", READS)  # (pointer, mask, else)
MASKED_STORE = define("llvm.intr.masked.store", "masked_store", WRITES)  # (value, pointer, mask)
GATHER = define("llvm.intr.masked.gather", "gather", READS)  # (pointers, mask, else)
SCATTER = define("llvm.intr.masked.scatter", "scatter", WRITES)  # (value, pointers, mask)

CALL = define("llvm.call", "call", UNKNOWN)  # (arguments...); "callee", a symbol
# One target's own intrinsic; "intrin" is its full LLVM name.
INTRINSIC = define("llvm.call_intrinsic", "intrinsic", UNKNOWN)
TRAP = define("llvm.intr.trap", "trap", READS | WRITES)  # ends the launch with a fault

# A branch that closes a loop may have "unroll": a count, where 1 is never and 0 is fully.
BR = define("llvm.br", "br", TERMINATOR)
COND_BR = define("llvm.cond_br", "cond_br", TERMINATOR)  # (condition); edges: true, false
SWITCH = define("llvm.switch", "switch", TERMINATOR)  # (value); default edge, then "case_values"
RETURN = define("llvm.return", "return", TERMINATOR)
UNREACHABLE = define("llvm.unreachable", "unreachable", TERMINATOR)

CORE = dict(KINDS)
"""The kinds above, without those that MLIR's dialects add to `KINDS` when they are imported."""
