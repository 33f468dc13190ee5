"""Replaces calls of math built-ins by cheaper ones, before the library is linked.

Without fast-math flags a call becomes only what has the same special cases and is the exact
result, rounded once: `pow(x, 2)` is `x * x`. Every other rule names the flags that it needs.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.cfg import Graph
from lanewise.ir.constants import Const, aggregate, const
from lanewise.ir.core import NO_ATTRS, Block, Op, Value
from lanewise.ir.module import Function, Module
from lanewise.ir.ops import AFN, ARCP, NINF, NNAN, NSZ
from lanewise.ir.rewrite import prepending, rewrite
from lanewise.ir.types import F32, I32, PRIVATE, PointerType, Space, VectorType
from lanewise.targets import ctype
from lanewise.targets.builtins import Builtin, builtin

NATIVE = frozenset("cos exp exp2 exp10 log log2 log10 powr rsqrt sin sincos sqrt tan".split())
_MOST_FACTORS = 12  # beyond this power, products lose more than the library does


class Library(NamedTuple):
    """What the pass may assume of the library that will be linked."""

    is_open: bool = True  # calls of further functions will be resolved
    sincos_is_exact: bool = False  # it gives just what sin and cos give
    sincos_space: Space = PRIVATE  # of the pointer that sincos takes
    native: frozenset[str] = frozenset()  # those of NATIVE that are to get their native_ form


DEFAULT = Library()
OWN = Library(sincos_is_exact=True)
"""lanewise's own library, which the CPU, AMDGPU and PTX use."""


def simplify_libcalls(function: Function, module: Module, library: Library = DEFAULT) -> bool:
    if not has_candidates(function, library):
        return False

    def visit(builder: Builder, op: Op) -> Value | None:
        if not isinstance(op.kind, Builtin):
            return None
        flags = op.flags | function.attrs.get("fastmath", 0)
        return _Call(builder, op, op.kind, flags, library).simplify()

    changed = rewrite(function.body, visit)
    if library.is_open and _called(function) >= {"sin", "cos"}:
        changed |= _merge_sines(function, module, library)
    return changed


def has_candidates(function: Function, library: Library = DEFAULT) -> bool:
    called = _called(function)
    return any(name in _RULES or name in _FUNCTIONS or name in library.native for name in called)


def _called(function: Function) -> set[str]:
    kinds = {op.kind for block in function.body.blocks for op in block.ops}
    return {_stem(kind) for kind in kinds if isinstance(kind, Builtin)}


def _stem(kind: Builtin) -> str:
    return kind.function.removeprefix("native_").removeprefix("half_")


def _number(value: Value) -> float | None:
    """The value of a constant, or the one that all its elements have."""
    if not isinstance(value, Const):
        return None
    if isinstance(value.value, tuple):
        return _number(value.value[0]) if len(set(value.value)) == 1 else None
    if isinstance(value.value, int):
        return value.signed
    return value.value if isinstance(value.value, float) else None


class _Call:
    """One call, and the means to build what replaces it."""

    def __init__(self, builder: Builder, op: Op, kind: Builtin, flags: int, library: Library):
        self.builder = builder
        self.operands = op.operands
        self.type = op.type
        self.kind = kind
        self.name = _stem(kind)
        self.flags = flags
        self.library = library
        self.goes_native = (
            kind.function in library.native and op.type.scalar is F32 and self.may_call(AFN)
        )
        self.prefix = "native_" if self.goes_native else kind.function.removesuffix(self.name)

    def simplify(self) -> Value | None:
        value = _fold(self) if self.name in _FUNCTIONS else None
        if value is None and self.name in _RULES:
            value = _RULES[self.name](self)
        if value is None and self.goes_native:
            value = self._native()
        return value

    def allows(self, flags: int) -> bool:
        return self.flags & flags == flags

    def may_call(self, flags: int) -> bool:
        return self.library.is_open and self.allows(flags)

    def call(self, function: str, *operands: Value, without: int = 0) -> Value:
        overload = builtin(function, *[self.kind.result] * len(operands))
        assert overload, function
        return self.builder.append(overload, self.type, operands, NO_ATTRS, self.flags & ~without)

    def binary(self, kind: ops.OpKind, left: Value, right: Value) -> Value:
        return self.builder.binary(kind, left, right, self.flags)

    def reciprocal(self, value: Value) -> Value:
        return self.binary(ops.FDIV, const(self.type, 1), value)

    def _native(self) -> Value:
        if self.name != "sincos":
            return self.call(f"native_{self.name}", *self.operands)
        angle, pointer = self.operands
        sine = self.call("native_sin", angle)
        self.builder.store(self.call("native_cos", angle), pointer, F32.bits // 8)
        return sine


# Constant folding

_FUNCTIONS: dict[str, Callable[..., float]] = {
    **{
        name: getattr(math, name)
        for name in """acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp2 expm1
        hypot log log2 log10 log1p pow sin sinh sqrt tan tanh""".split()
    },
    "acospi": lambda x: math.acos(x) / math.pi,
    "asinpi": lambda x: math.asin(x) / math.pi,
    "atanpi": lambda x: math.atan(x) / math.pi,
    "exp10": lambda x: math.pow(10, x),
    "pown": math.pow,
    "powr": lambda x, y: math.pow(x, y) if x > 0 else math.nan,
    "recip": lambda x: 1 / x,
    "rsqrt": lambda x: 1 / math.sqrt(x),
    "tgamma": math.gamma,
}


def _fold(call: _Call) -> Value | None:
    """The host may round otherwise than the library does, except from 0 or 1 to 0 or 1."""
    constants = [value for value in call.operands if isinstance(value, Const)]
    if len(constants) < len(call.operands):
        return None
    rows: list[Sequence[Const]] = [constants]
    if isinstance(call.type, VectorType):
        rows = [[each.element(lane) for each in constants] for lane in range(call.type.count)]
    results = []
    for row in rows:
        numbers = [number for number in map(_number, row) if number is not None]
        if len(numbers) < len(row):
            return None
        try:
            result = _FUNCTIONS[call.name](*numbers)
        except (ArithmeticError, ValueError):
            return None
        is_exact = {result, *numbers} <= {0, 1}
        if not (math.isfinite(result) and (is_exact or call.allows(AFN))):
            return None
        results.append(const(call.type.scalar, result))
    return aggregate(call.type, results) if isinstance(call.type, VectorType) else results[0]


# Rules for some constant operands


def _power(call: _Call) -> Value | None:
    """powr is NaN for a negative base and for 0 ** 0, and never gives a negative zero."""
    base, exponent = call.operands[0], _number(call.operands[1])
    if exponent is None or not math.isfinite(exponent):
        return _through_logarithm(call, None) if call.name != "pow" else None
    if call.name == "powr" and not call.allows(NNAN | NSZ):
        return None
    if exponent == 0:
        return const(call.type, 1)
    if exponent in (1, 2, -1) or (call.allows(AFN) and abs(exponent) in range(_MOST_FACTORS + 1)):
        product = _product(call, base, int(abs(exponent)))
        return product if exponent > 0 else call.reciprocal(product)
    if abs(exponent) == 0.5 and call.may_call(AFN | NINF | NSZ):
        return call.call(call.prefix + ("sqrt" if exponent > 0 else "rsqrt"), base)
    return _through_logarithm(call, exponent)


def _product(call: _Call, base: Value, count: int) -> Value:
    squares = [base]
    while 1 << len(squares) <= count:
        squares.append(call.binary(ops.FMUL, squares[-1], squares[-1]))
    factors = [square for bit, square in enumerate(squares) if count >> bit & 1]
    return reduce(lambda left, right: call.binary(ops.FMUL, left, right), factors)


def _through_logarithm(call: _Call, number: float | None) -> Value | None:
    """`exp2(y * log2(x))`, which OpenCL allows for floats under relaxed math."""
    if call.type.scalar is not F32 or not call.may_call(AFN | NNAN | NINF):
        return None
    b, (base, exponent) = call.builder, call.operands
    integers = call.type.with_scalar(I32)
    sign: Value | None = None  # the bit that the result takes from the base
    if call.name == "pown":
        sign, exponent = b.binary(ops.SHL, exponent, 31), b.cast(ops.SITOFP, exponent, call.type)
    elif call.name == "pow" and number is not None and number % 1 == 0:
        sign = const(integers, int(number % 2) << 31)
    magnitude = base if sign is None else call.call("fabs", base)
    # The logarithm of zero is infinite, even where the operands and the result are not.
    logarithm = call.call(f"{call.prefix}log2", magnitude, without=NINF)
    scaled = b.binary(ops.FMUL, logarithm, exponent, call.flags & ~NINF)
    result = call.call(f"{call.prefix}exp2", scaled, without=NINF)
    if sign is None or _number(sign) == 0:
        return result
    sign = b.binary(ops.AND, b.cast(ops.BITCAST, base, integers), sign)
    bits = b.binary(ops.OR, sign, b.cast(ops.BITCAST, result, integers))
    return b.cast(ops.BITCAST, bits, call.type)


_ROOTS = {2: ("sqrt", AFN | NSZ), -2: ("rsqrt", AFN | NSZ), 3: ("cbrt", AFN)}


def _root(call: _Call) -> Value | None:
    base, degree = call.operands[0], _number(call.operands[1])
    if degree in (1, -1):
        return base if degree == 1 else call.reciprocal(base)
    function, needs = _ROOTS.get(int(degree or 0), ("", 0))
    return call.call(function, base) if function and call.may_call(needs) else None


def _multiply_add(call: _Call) -> Value | None:
    left, right, addend = call.operands
    for factor, other in ((left, right), (right, left)):
        if _number(factor) == 0 and call.allows(NNAN | NINF | NSZ):
            return addend
        if _number(factor) == 1:
            return call.binary(ops.FADD, other, addend)
    if addend is const(call.type, -0.0) or (_number(addend) == 0 and call.allows(NSZ)):
        return call.binary(ops.FMUL, left, right)
    return None


def _divide(call: _Call) -> Value | None:
    dividend, divisor = call.operands
    if _number(divisor) and call.allows(ARCP):
        return call.binary(ops.FMUL, dividend, call.reciprocal(divisor))
    return None


_RULES: dict[str, Callable[[_Call], Value | None]] = {
    "pow": _power,
    "powr": _power,
    "pown": _power,
    "rootn": _root,
    "fma": _multiply_add,
    "mad": _multiply_add,
    "divide": _divide,
}


# sin and cos of one value


def _merge_sines(function: Function, module: Module, library: Library) -> bool:
    """Whichever call dominates the other becomes a sincos, and so nothing runs that did not."""
    graph = Graph(function.body)
    needs = 0 if library.sincos_is_exact else AFN & ~function.attrs.get("fastmath", 0)
    waiting: dict[tuple[Value, str], tuple[Block, Op]] = {}
    partners: dict[Op, Op] = {}
    for block in graph.order:
        for op in block.ops:
            name = op.kind.function if isinstance(op.kind, Builtin) else ""
            if name in ("sin", "cos") and op.flags & needs == needs:
                other = op.operands[0], "cos" if name == "sin" else "sin"
                if other in waiting and graph.dominates(waiting[other][0], block):
                    partners[waiting.pop(other)[1]] = op
                else:
                    waiting[op.operands[0], name] = block, op
    results: dict[Op, Value] = {}

    def visit(builder: Builder, op: Op) -> Value | None:
        if op in partners:
            assert isinstance(op.kind, Builtin)
            alignment, space = module.layout.alignment(op.type), library.sincos_space
            sincos = builtin("sincos", op.kind.result, ctype.Pointer(op.kind.result, space, 0))
            assert sincos
            slot = slots.alloca(op.type, alignment)
            operands = op.operands[0], builder.cast(ops.ADDRSPACECAST, slot, PointerType(space))
            sine = builder.append(
                sincos, op.type, operands, NO_ATTRS, op.flags & partners[op].flags
            )
            pair = sine, builder.load(op.type, slot, alignment, ops.TRUSTED)
            results[op], results[partners[op]] = pair if op.kind.function == "sin" else pair[::-1]
        return results.get(op)

    if partners:
        with prepending(function.entry, function.loc) as slots:
            rewrite(function.body, visit)
    return bool(partners)
