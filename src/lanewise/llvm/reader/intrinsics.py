"""LLVM's intrinsics, other than those that ask where a work-item is."""

from __future__ import annotations

import math
import re
from functools import partial

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import TRUE, Const, const, zero
from lanewise.ir.core import NO_ATTRS, Op, Value
from lanewise.ir.ops import OpKind
from lanewise.ir.types import F32, I1, VectorType
from lanewise.llvm.reader.builtins import Translate, call_builtin
from lanewise.llvm.reader.expansions import EXPANSIONS
from lanewise.llvm.reader.syntax import Unsupported
from lanewise.targets import ctype

# These only inform an optimizer or a debugger.
HINTS = frozenset(
    """assume lifetime.start lifetime.end invariant.start invariant.end var.annotation fake.use
    sideeffect donothing prefetch experimental.noalias.scope.decl pseudoprobe codeview.annotation
    dbg.declare dbg.value dbg.label dbg.assign instrprof.increment instrprof.increment.step
    instrprof.value.profile stackrestore debugtrap""".split()
)
_IDENTITIES = """expect expect.with.probability annotation ptr.annotation launder.invariant.group
    strip.invariant.group ssa.copy arithmetic.fence""".split()
_MATH = """sin cos tan asin acos atan atan2 sinh cosh tanh exp exp2 exp10 log log2 log10 pow
    round""".split()
_SYNONYMS = {
    "nearbyint": "rint",
    "roundeven": "rint",
    "memcpy.inline": "memcpy",
    "memset.inline": "memset",
}
_APPROXIMATE = {  # each GPU's quick instructions for floats
    "amdgcn.rcp": "recip",
    "amdgcn.rsq": "rsqrt",
    "amdgcn.sqrt": "sqrt",
    "amdgcn.exp2": "exp2",
    "amdgcn.log": "log2",
    "nvvm.rcp.approx": "recip",
    "nvvm.div.approx": "divide",
    "nvvm.rsqrt.approx": "rsqrt",
    "nvvm.sqrt.approx": "sqrt",
    "nvvm.ex2.approx": "exp2",
    "nvvm.lg2.approx": "log2",
    "nvvm.sin.approx": "sin",
    "nvvm.cos.approx": "cos",
}
_CONSTRAINED = "experimental.constrained."
_ROUNDINGS = {"round.towardzero": "_rtz", "round.upward": "_rtp", "round.downward": "_rtn"}
_DEFAULT_ROUNDINGS = "round.tonearest", "round.dynamic"


def stem_of(name: str) -> str:
    """An intrinsic's name without `llvm.` and the types that it is overloaded on."""
    return re.sub(r"^llvm\.|\.(?:(?:nx)?v\d+)?(?:b?f|i|p)\d+(?:\..*)?$|\.s.?_.*", "", name)


def find_operation(stem: str) -> Translate | None:
    """An intrinsic that is one operation of the IR, or stands for a value that is at hand."""
    if stem in _IDENTITIES:
        return lambda b, call: call.operands[0]
    if stem in ("trap", "ubsantrap"):
        return lambda b, call: b.append(ops.TRAP, call.type)
    kind = ops.CORE.get(f"llvm.intr.{_SYNONYMS.get(stem, stem)}")
    return partial(_operation, kind) if kind else _QUERIES.get(stem)


def find_expansion(stem: str) -> Translate | None:
    if stem in _MATH:
        return lambda b, call: call_builtin(b, stem, call.operands, call.flags)
    if stem.startswith(_CONSTRAINED) or stem == "fptrunc.round":
        return partial(_constrained, stem.removeprefix(_CONSTRAINED).removesuffix(".round"))
    if function := _APPROXIMATE.get(stem.removesuffix(".f").removesuffix(".ftz")):
        return partial(_native, function, 1)
    if stem in ("amdgcn.sin", "amdgcn.cos"):  # of an angle in turns
        return partial(_native, stem.removeprefix("amdgcn."), math.tau)
    return EXPANSIONS.get(stem)


def _native(function: str, scale: float, b: Builder, call: Op) -> Value | None:
    if call.type is not F32:
        return None
    operands = [x if scale == 1 else b.binary(ops.FMUL, x, scale) for x in call.operands]
    return call_builtin(b, f"native_{function}", operands, call.flags)


def _operation(kind: OpKind, b: Builder, call: Op) -> Value:
    operands, flags = list(call.operands), call.flags
    if kind.form == "int_unary":
        del operands[1:]
    elif kind.form in ("memcpy", "memset") and operands.pop() is TRUE:
        flags |= ops.VOLATILE
    accesses = kind.traits & (ops.READS | ops.WRITES)
    attrs = {"alignment": call.attrs["alignment"]} if accesses else NO_ATTRS
    return b.append(kind, call.type, operands, attrs, flags)


_QUERIES: dict[str, Translate] = {
    "is.constant": lambda b, call: const(I1, isinstance(call.operands[0], Const)),
    "objectsize": lambda b, call: const(call.type, 0 if call.operands[1] is TRUE else -1),
    "stacksave": lambda b, call: zero(call.type),
}


def _constrained(stem: str, b: Builder, call: Op) -> Value | None:
    """OpenCL has no floating-point exceptions, and only its conversions choose how to round."""
    words = call.attrs["words"]
    if stem in ("fcmp", "fcmps"):
        return b.fcmp(words[0], call.operands[0], call.operands[1])
    kind = ops.CORE.get(f"llvm.{stem}")
    if words and words[0].startswith("round.") and words[0] not in _DEFAULT_ROUNDINGS:
        if kind is ops.FPTRUNC and words[0] == "round.tonearestaway":
            return _narrow_ties_away(b, call)
        if not (kind and kind.form == "cast" and words[0] in _ROUNDINGS):
            raise Unsupported(f"'{stem}' cannot be done with the rounding mode '{words[0]}'")
        function = conversion_name(call, signed=True) + _ROUNDINGS[words[0]]
        return call_builtin(b, function, call.operands, signed=kind is not ops.UITOFP)
    if kind:
        return b.append(kind, call.type, call.operands, NO_ATTRS, call.flags)
    translate = find_operation(stem) or find_expansion(stem)
    return translate(b, call) if translate else None


def _narrow_ties_away(b: Builder, call: Op) -> Value:
    x, convert = call.operands[0], conversion_name(call, signed=True)
    below, above = (call_builtin(b, convert + mode, [x]) for mode in ("_rtn", "_rtp"))
    total = b.binary(ops.FADD, b.cast(ops.FPEXT, below, x.type), b.cast(ops.FPEXT, above, x.type))
    is_tie = b.fcmp("oeq", b.binary(ops.FMUL, total, 0.5), x)
    away = b.select(b.fcmp("olt", x, 0), below, above)
    return b.select(is_tie, away, b.cast(ops.FPTRUNC, x, call.type))


def conversion_name(call: Op, signed: bool) -> str:
    """The `convert_` built-in that gives the type of this call."""
    type = call.type
    for scalar in (*ctype.INTEGERS, *ctype.FLOATS):
        if scalar.ir is type.scalar and (scalar.is_float or scalar.signed == signed):
            return f"convert_{scalar}{type.count if isinstance(type, VectorType) else ''}"
    raise Unsupported(f"OpenCL has no conversion to '{type}'")
