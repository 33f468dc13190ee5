"""Rules for the math, common and geometric built-ins that need no approximation."""

from __future__ import annotations

import math

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import const
from lanewise.ir.core import Value
from lanewise.library.lowering.rules import Rule, elements, operation
from lanewise.targets.ctype import Scalar


def _rsqrt(builder: Builder, element: Scalar, x: Value) -> Value:
    return _recip(builder, element, builder.unary(ops.SQRT, x))


def _recip(builder: Builder, element: Scalar, x: Value) -> Value:
    return builder.binary(ops.FDIV, const(x.type, 1), x)


def _max(builder: Builder, element: Scalar, x: Value, y: Value) -> Value:
    return builder.select(builder.fcmp("olt", x, y), y, x)


def _min(builder: Builder, element: Scalar, x: Value, y: Value) -> Value:
    return builder.select(builder.fcmp("olt", y, x), y, x)


def _clamp(builder: Builder, element: Scalar, x: Value, low: Value, high: Value) -> Value:
    return builder.binary(ops.MINNUM, builder.binary(ops.MAXNUM, x, low), high)


def _mix(builder: Builder, element: Scalar, x: Value, y: Value, weight: Value) -> Value:
    return builder.op(ops.FMULADD, x.type, (builder.binary(ops.FSUB, y, x), weight, x))


def _step(builder: Builder, element: Scalar, edge: Value, x: Value) -> Value:
    return builder.select(builder.fcmp("olt", x, edge), const(x.type, 0), const(x.type, 1))


def _smoothstep(builder: Builder, element: Scalar, start: Value, end: Value, x: Value) -> Value:
    covered, whole = (builder.binary(ops.FSUB, point, start) for point in (x, end))
    ratio = builder.binary(ops.FDIV, covered, whole)
    t = _clamp(builder, element, ratio, const(x.type, 0), const(x.type, 1))
    slope = builder.op(ops.FMULADD, x.type, (t, const(x.type, -2), const(x.type, 3)))
    return builder.binary(ops.FMUL, builder.binary(ops.FMUL, t, t), slope)


def _sign(builder: Builder, element: Scalar, x: Value) -> Value:
    unit = builder.binary(ops.COPYSIGN, const(x.type, 1), x)
    zero = builder.select(builder.fcmp("ord", x, x), x, const(x.type, 0))
    return builder.select(builder.fcmp("one", x, 0), unit, zero)


def _dot(builder: Builder, element: Scalar, x: Value, y: Value) -> Value:
    first, *rest = zip(elements(builder, x), elements(builder, y), strict=True)
    total = builder.binary(ops.FMUL, *first)
    for pair in rest:
        total = builder.op(ops.FMULADD, total.type, (*pair, total))
    return total


def _scaling(factor: float) -> Rule:
    return lambda builder, element, x: builder.binary(ops.FMUL, x, factor)


RULES: dict[str, Rule] = {
    "fabs": operation(ops.FABS),
    "sqrt": operation(ops.SQRT),
    "floor": operation(ops.FLOOR),
    "ceil": operation(ops.CEIL),
    "trunc": operation(ops.FTRUNC),
    "rint": operation(ops.RINT),
    "copysign": operation(ops.COPYSIGN),
    "fmin": operation(ops.MINNUM),
    "fmax": operation(ops.MAXNUM),
    "fma": operation(ops.FMA),
    "mad": operation(ops.FMULADD),
    "native_divide": operation(ops.FDIV),
    "native_recip": _recip,
    "rsqrt": _rsqrt,
    "max": _max,
    "min": _min,
    "clamp": _clamp,
    "mix": _mix,
    "step": _step,
    "smoothstep": _smoothstep,
    "sign": _sign,
    "degrees": _scaling(180 / math.pi),
    "radians": _scaling(math.pi / 180),
    "dot": _dot,
}
RULES |= {f"half_{name}": RULES[f"native_{name}"] for name in ("divide", "recip")}
