"""The arith and math dialects."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.core import Op
from lanewise.ir.dialects import llvm_rules
from lanewise.ir.dialects.forms import Form, Rule, Scope, define, require, require_type
from lanewise.ir.dialects.llvm import same_types
from lanewise.ir.dialects.types import INDEX, MemRefType
from lanewise.ir.ops import ELEMENTWISE, OpKind
from lanewise.ir.types import FloatType, IntType, bits_of

CORE: dict[OpKind, OpKind] = {}
"""The core operation that does the same with the same operands, attributes and flags."""

FASTMATH = "@fastmath:arith.fastmath?"
FAST = "(? fastmath@fastmath?)"
_OVERFLOW = "@overflowFlags:arith.overflow?"
_WRAPS = "(? overflow@overflowFlags?)"
_ROUNDING = "@roundingmode:arith.rounding?"
_OPERANDS = {1: "%arg", 2: "%lhs, %rhs", 3: "%a, %b, %c"}


def _form(count: int, constraint: str, attributes: str = "", clauses: str = "") -> Form:
    syntax = f"{_OPERANDS[count]}{clauses} {{attrs}} : !res"
    return Form(same_types(count, constraint, attributes), syntax)


def _like(name: str, form: Form, core: OpKind) -> OpKind:
    kind = define(name, form, core.traits)
    CORE[kind] = core
    return kind


def _each(dialect: str, form: Form, **kinds: OpKind) -> None:
    for name, core in kinds.items():
        _like(f"{dialect}.{name}", form, core)


def _constant(op: Op, scope: Scope) -> None:
    type = getattr(op.attrs["value"], "type", None)
    require(type is op.type, "failed to verify that all of {{value, result}} have same type")
    signless = not isinstance(op.type, IntType) or op.type.text[0] == "i"
    require(signless, "integer return type must be signless")


# The reader gives a constant's users the `Const` itself. The operation only keeps its place.
CONSTANT = define(
    "arith.constant", Form("-> res:any @value:typed", "{attrs} @value", rule=_constant)
)

_INTS = _form(2, "ints")
_each(
    "arith",
    _form(2, "ints", _OVERFLOW, _WRAPS),
    addi=ops.ADD,
    subi=ops.SUB,
    muli=ops.MUL,
    shli=ops.SHL,
)
_each(
    "arith",
    _form(2, "ints", "@isExact:exact?", " @isExact=exact"),
    divsi=ops.SDIV,
    divui=ops.UDIV,
    shrsi=ops.ASHR,
    shrui=ops.LSHR,
)
_each("arith", _INTS, remsi=ops.SREM, remui=ops.UREM, andi=ops.AND, ori=ops.OR, xori=ops.XOR)
_each("arith", _INTS, minsi=ops.SMIN, maxsi=ops.SMAX, minui=ops.UMIN, maxui=ops.UMAX)
for _name in ("ceildivsi", "ceildivui", "floordivsi"):
    define(f"arith.{_name}", _INTS, ELEMENTWISE | ops.TRAPS)
for _name in ("addui", "subui"):
    define(
        f"arith.{_name}_extended",
        Form(
            "lhs:ints rhs:same(lhs) -> low:same(lhs) carry:bool(lhs)",
            "%lhs, %rhs {attrs} : !lhs, !carry",
        ),
    )
for _name in ("mulsi", "mului"):
    define(
        f"arith.{_name}_extended",
        Form("lhs:ints rhs:same(lhs) -> low:same(lhs) high:same(lhs)", "%lhs, %rhs {attrs} : !lhs"),
    )

_ROUNDED = _form(2, "floats", f"{FASTMATH} {_ROUNDING}", f" @roundingmode{FAST}")
_FLOATS = {count: _form(count, "floats", FASTMATH, FAST) for count in (1, 2, 3)}
_each("arith", _ROUNDED, addf=ops.FADD, subf=ops.FSUB, mulf=ops.FMUL, divf=ops.FDIV)
_each("arith", _FLOATS[2], remf=ops.FREM, minnumf=ops.MINNUM, maxnumf=ops.MAXNUM)
_each("arith", _FLOATS[2], minimumf=ops.MINIMUM, maximumf=ops.MAXIMUM)
_each("arith", _FLOATS[1], negf=ops.FNEG)
define("arith.flush_denormals", _FLOATS[1], ELEMENTWISE)

_COMPARE = "@predicate, %lhs, %rhs{} {{attrs}} : !lhs"
CMPI = _like(
    "arith.cmpi",
    Form("lhs:ints rhs:same(lhs) -> res:bool(lhs) @predicate:arith.cmpi", _COMPARE.format("")),
    ops.ICMP,
)
_like(
    "arith.cmpf",
    Form(
        f"lhs:floats rhs:same(lhs) -> res:bool(lhs) @predicate:arith.cmpf {FASTMATH}",
        _COMPARE.format(FAST),
    ),
    ops.FCMP,
)
SELECT = _like(
    "arith.select",
    Form(
        "condition:bools yes:same(res) no:same(res) -> res:any",
        "%condition, %yes, %no {attrs} : {select_types}",
        rule=llvm_rules.select,
    ),
    ops.SELECT,
)


def _cast_form(rule: Rule, attributes: str = "", clauses: str = "") -> Form:
    return Form(
        f"arg:any -> res:any {attributes}", f"%arg{clauses} {{attrs}} : !arg to !res", rule=rule
    )


def _compatible(op: Op, fits: bool) -> None:
    source, target = op.operands[0].type, op.type
    message = "operand type {} and result type {} are cast incompatible"
    require(fits and llvm_rules.same_shape(source, target), message, source, target)


def _cast(name: str, core: OpKind, attributes: str = "", clauses: str = "") -> None:
    takes, gives, growth = llvm_rules.CASTS[core.name]

    def rule(op: Op, scope: Scope) -> None:
        source, target = op.operands[0].type.scalar, op.type.scalar
        _compatible(op, source.__class__ is takes and target.__class__ is gives)
        _compatible(op, not growth or (bits_of(target) - bits_of(source)) * growth > 0)

    _like(f"arith.{name}", _cast_form(rule, attributes, clauses), core)


def _index_cast(op: Op, scope: Scope) -> None:
    scalars = op.operands[0].type.scalar, op.type.scalar
    _compatible(op, INDEX in scalars and any(type.__class__ is IntType for type in scalars))


def _bitcast(op: Op, scope: Scope) -> None:
    source, target = op.operands[0].type.scalar, op.type.scalar
    if not (isinstance(source, MemRefType) and isinstance(target, MemRefType)):
        numbers = all(type.__class__ in (IntType, FloatType) for type in (source, target))
        _compatible(op, numbers and bits_of(source) == bits_of(target))


def _convertf(op: Op, scope: Scope) -> None:
    _compatible(op, all(isinstance(v.type.scalar, FloatType) for v in (op, op.operands[0])))


_NOT_NEGATIVE = "@nonNeg:unit?", " @nonNeg=nneg"
_cast("extui", ops.ZEXT, *_NOT_NEGATIVE)
_cast("extsi", ops.SEXT)
_cast("trunci", ops.TRUNC, _OVERFLOW, _WRAPS)
_cast("extf", ops.FPEXT, FASTMATH, FAST)
_cast("truncf", ops.FPTRUNC, f"{FASTMATH} {_ROUNDING}", f" @roundingmode{FAST}")
_cast("uitofp", ops.UITOFP, *_NOT_NEGATIVE)
_cast("sitofp", ops.SITOFP)
_cast("fptoui", ops.FPTOUI)
_cast("fptosi", ops.FPTOSI)
_like("arith.bitcast", _cast_form(_bitcast), ops.BITCAST)
define(
    "arith.convertf",
    _cast_form(_convertf, f"{FASTMATH} {_ROUNDING}", f" @roundingmode{FAST}"),
    ELEMENTWISE,
)
for _name, _attributes, _clauses in (("extf", "", ""), ("truncf", _ROUNDING, " @roundingmode")):
    _scaled = Form(
        f"arg:floats scale:floats -> res:floats {FASTMATH} {_attributes}",
        f"%arg, %scale{_clauses}{FAST} {{attrs}} : !arg, !scale to !res",
        rule=_convertf,
    )
    define(f"arith.scaling_{_name}", _scaled)
INDEX_CAST = define("arith.index_cast", _cast_form(_index_cast), ELEMENTWISE)
INDEX_CASTUI = define("arith.index_castui", _cast_form(_index_cast, *_NOT_NEGATIVE), ELEMENTWISE)

# math

_each("math", _form(1, "ints"), absi=ops.ABS, ctlz=ops.CTLZ, cttz=ops.CTTZ, ctpop=ops.CTPOP)
_each("math", _FLOATS[1], absf=ops.FABS, sqrt=ops.SQRT, floor=ops.FLOOR, ceil=ops.CEIL)
_each("math", _FLOATS[1], trunc=ops.FTRUNC, roundeven=ops.RINT)
_each("math", _FLOATS[2], copysign=ops.COPYSIGN)
_each("math", _FLOATS[3], fma=ops.FMA)

LIBRARY_FUNCTIONS = dict.fromkeys(
    "acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 log log10 log1p log2 "
    "round rsqrt sin sinh tan tanh".split(),
    1,
) | {"atan2": 2, "powf": 2}
"""Those that the built-in library computes, with their counts of operands."""

for _name, _count in LIBRARY_FUNCTIONS.items():
    define(f"math.{_name}", _FLOATS[_count], ELEMENTWISE)
define(
    "math.clampf",
    Form(same_types(3, "floats", FASTMATH), f"%a to [%b, %c]{FAST} {{attrs}} : !res"),
    ELEMENTWISE,
)
for _name in ("isnan", "isinf", "isfinite", "isnormal"):
    _test = Form(f"arg:floats -> res:bool(arg) {FASTMATH}", f"%arg{FAST} {{attrs}} : !arg")
    define(f"math.{_name}", _test, ELEMENTWISE)


def _fpowi(op: Op, scope: Scope) -> None:
    power = op.operands[1].type
    require_type(power, op.type.with_scalar(power.scalar), "the power")


define("math.ipowi", _INTS, ELEMENTWISE)
define(
    "math.fpowi",
    Form(
        f"lhs:floats rhs:ints -> res:same(lhs) {FASTMATH}",
        f"%lhs, %rhs{FAST} {{attrs}} : !lhs, !rhs",
        rule=_fpowi,
    ),
    ELEMENTWISE,
)
define(
    "math.sincos",
    Form(f"arg:floats -> sin:same(arg) cos:same(arg) {FASTMATH}", f"%arg{FAST} {{attrs}} : !arg"),
)
