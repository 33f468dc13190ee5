"""The forms of a kernel's value in generated code: one scalar, a vector, or a single lane.

A value with a stride is never computed for its own sake. Accesses ask for one lane of it, which
is scalar arithmetic, and it becomes a vector only if something needs that.
"""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.analysis.strides import Strides
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import Const, aggregate, const, int_value
from lanewise.ir.core import Op, Value
from lanewise.ir.types import F64, I32, I64, IntType, Type, VectorType, bits_of, vector
from lanewise.simd.code import Code

_SIGNED = ops.SDIV, ops.SREM, ops.SMIN, ops.SMAX, ops.ASHR, ops.SEXT
_CALLED_AT_128 = *ops.DIVISIONS, ops.SITOFP, ops.UITOFP, ops.FPTOSI, ops.FPTOUI
_MONOTONIC = {*_SIGNED, ops.UDIV, ops.UREM, ops.UMIN, ops.UMAX, ops.LSHR, ops.ZEXT}


class Mask:
    """The lanes that are running. `value` is None if all are."""

    def __init__(self, code: Code, width: int, value: Value | None) -> None:
        self.pure = code.pure
        self.width = width
        self.value = value
        self._bits: Value | None = None
        # How many there are, if they are known to be the first ones.
        self.count: Value | None = const(I64, width) if value is None else None

    @classmethod
    def leading(cls, code: Code, width: int, count: Value) -> Mask:
        pure = code.pure
        numbers = aggregate(vector(I32, width), [const(I32, i) for i in range(width)])
        limit = pure.splat(pure.resize(count, I32, False), width)
        mask = cls(code, width, pure.icmp("slt", numbers, limit))
        mask.count = count
        return mask

    def where(self, code: Code, condition: Value) -> Mask:
        if self.value is not None:
            condition = code.binary(ops.AND, self.value, condition)
        return Mask(code, self.width, condition)

    def from_here(self, code: Code) -> Mask:
        """The same lanes. What is worked out from them stays behind the test that there are any."""
        mask = Mask(code, self.width, self.value)
        mask._bits = code.append(ops.OR, I64, (self.bits, const(I64, 0)))
        return mask

    @property
    def bits(self) -> Value:
        if self._bits is not None:
            return self._bits
        if self.value is None:
            return const(I64, (1 << self.width) - 1)
        packed = self.pure.op(ops.BITCAST, IntType(self.width), (self.value,))
        return self.pure.resize(packed, I64, signed=False)

    @property
    def any(self) -> Value:
        return self.pure.icmp("ne", self.bits, 0)

    @property
    def all(self) -> Value:
        return self.pure.icmp("eq", self.bits, (1 << self.width) - 1)

    @property
    def first(self) -> Value:
        return const(I64, 0) if self.count else self.pure.unary(ops.CTTZ, self.bits)

    @property
    def last(self) -> Value:
        if self.count:
            return self.pure.binary(ops.SUB, self.count, 1)
        return self.pure.binary(ops.SUB, const(I64, 63), self.pure.unary(ops.CTLZ, self.bits))


class Lanes:
    def __init__(self, code: Code, width: int, varying: set[Value], strides: Strides) -> None:
        self.code = code
        self.pure = code.pure
        self.width = width
        self.varying = varying
        self.strides = strides
        self.values: dict[Value, Value] = {}  # a scalar if uniform, else a vector
        self.first_lanes: dict[Value, Value] = {}  # of the inputs that step by one
        self.fields: dict[Value, Sequence[Value]] = {}  # of accesses that give a struct

    def wide(self, type: Type) -> VectorType:
        return vector(type, self.width)

    def steps(self, type: Type, step: int) -> Const:
        return aggregate(self.wide(type), [const(type, i * step) for i in range(self.width)])

    def splat(self, scalar: Value) -> Value:
        return self.pure.splat(scalar, self.width)

    def scalar(self, value: Value) -> Value:
        return self.values.get(value, value)  # constants stand for themselves

    def vector(self, value: Value) -> Value:
        if value not in self.varying:
            return self.splat(self.scalar(value))
        found = self.values.get(value) or self.pure.known.get((self, value))
        if found is not None:
            return found
        stride = self.strides.known[value]
        if stride.exact and not stride.guesses:
            found = self._even(value, stride.step)
        else:
            assert isinstance(value, Op)
            found = self.widened(self.pure, value)
        return self.pure.remember((self, value), found)

    def lane(self, value: Value, index: Value | int) -> Value:
        """The value in one lane, for a value that is uniform or has a stride."""
        if value not in self.varying:
            return self.scalar(value)
        pure, index = self.pure, const(I64, index) if isinstance(index, int) else index
        found = pure.known.get((self, value, index))
        if found is not None:
            return found
        stride = self.strides.known[value]
        if value in self.values:
            found = pure.extract(self.values[value], index)
        elif stride.exact and not stride.guesses and int_value(index) != 0:
            moved = pure.binary(ops.MUL, pure.resize(index, value.type, False), stride.step)
            found = pure.binary(ops.ADD, self.lane(value, 0), moved)
        elif value in self.first_lanes:
            found = self.first_lanes[value]
        else:
            assert isinstance(value, Op)
            found = compute(pure, value, value.type, [self.lane(v, index) for v in value.operands])
        return pure.remember((self, value, index), found)

    def is_lazy(self, op: Op) -> bool:
        """Whether each lane of a varying operation can be had from scalars."""
        return op in self.strides.known and all(map(self.strides.of, op.operands))

    def widened(self, builder: Builder, op: Op) -> Value:
        first, *rest = op.operands
        stays_scalar = op.kind is ops.SELECT and first not in self.varying
        operands = [self.scalar(first) if stays_scalar else self.vector(first)]
        return compute(builder, op, self.wide(op.type), operands + [self.vector(v) for v in rest])

    def as_guessed(self, guesses: Sequence[Value]) -> Value:
        """Whether, in this vector, each of the values steps as guessed."""
        pure = self.pure
        tests = [test for value in guesses for test in self._tests(value)]
        result = tests[0]
        for test in tests[1:]:
            result = pure.binary(ops.AND, result, test)
        return result

    def _even(self, value: Value, step: int) -> Value:
        start = self.splat(self.lane(value, 0))
        return self.pure.binary(ops.ADD, start, self.steps(value.type, step)) if step else start

    def _tests(self, value: Value) -> list[Value]:
        pure, step, last = self.pure, self.strides.known[value].step, self.width - 1
        moving = [operand for operand in value.operands if operand in self.varying]
        source = self.strides.known.get(moving[0]) if len(moving) == 1 else None
        # A function that never gains on its operand, and keeps pace with it from one end of the
        # vector to the other, keeps pace throughout; so does one that ends where it began.
        if (
            value.kind in _MONOTONIC
            and source
            and source.exact
            and step in (0, source.step)
            and abs(source.step) * self.width < 1 << bits_of(moving[0].type) - 1
        ):
            ends = self.lane(moving[0], 0), self.lane(moving[0], last)
            order = ("s" if value.kind in _SIGNED else "u") + ("le", "ge")[source.step < 0]
            moved = pure.binary(ops.SUB, self.lane(value, last), self.lane(value, 0))
            return [pure.icmp(order, *ends), pure.icmp("eq", moved, step * last)]
        equal = pure.icmp("eq", self.vector(value), self._even(value, step))
        return [Mask(self.code, self.width, equal).all]


def compute(builder: Builder, op: Op, type: Type, operands: Sequence[Value]) -> Value:
    """A pure operation on new operands. It cannot trap, and promises nothing about overflow."""
    if op.kind in _CALLED_AT_128 and any(64 < bits_of(v.type) <= 128 for v in (op, *op.operands)):
        return _through_wider(builder, op, type, operands)
    if op.kind.traits & ops.TRAPS and int_value(op.operands[1]) in (None, 0, -1):
        return _divide(builder, op.kind, *operands)
    return builder.op(op.kind, type, operands, op.attrs, op.flags & ops.FAST)


def _through_wider(builder: Builder, op: Op, type: Type, operands: Sequence[Value]) -> Value:
    """For 128 bits LLVM calls a library that the process may lack; for more it writes the code."""
    wider = type.with_scalar(IntType(256))
    if op.kind in (ops.FPTOSI, ops.FPTOUI):
        return builder.cast(ops.TRUNC, builder.cast(op.kind, operands[0], wider), type)
    extended = [builder.resize(v, wider, op.kind in (*_SIGNED, ops.SITOFP)) for v in operands]
    if len(extended) == 1:
        return builder.cast(op.kind, extended[0], type)
    return builder.cast(ops.TRUNC, _divide(builder, op.kind, *extended), type)


def _divide(builder: Builder, kind: ops.OpKind, left: Value, right: Value) -> Value:
    """Where the result is undefined, divides by one."""
    type, signed = left.type, kind in _SIGNED
    right = builder.safe_divisor(left, right, signed)
    if not isinstance(type, VectorType) or bits_of(type) > 32:
        return builder.binary(kind, left, right)
    # No CPU divides vectors of integers, but doubles hold these exactly.
    to_real, to_int = (ops.SITOFP, ops.FPTOSI) if signed else (ops.UITOFP, ops.FPTOUI)
    reals = [builder.cast(to_real, value, type.with_scalar(F64)) for value in (left, right)]
    quotient = builder.cast(to_int, builder.binary(ops.FDIV, reals[0], reals[1]), type)
    if kind in (ops.SDIV, ops.UDIV):
        return quotient
    return builder.binary(ops.SUB, left, builder.binary(ops.MUL, quotient, right))
