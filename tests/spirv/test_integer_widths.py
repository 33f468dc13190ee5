"""Integers of any width, legalized and run on a driver, against Python's own."""

import random

import numpy as np
import pytest
from peers import DriverProgram, validate_spirv

from lanewise.driver.options import Options
from lanewise.driver.spirv import emit
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import const
from lanewise.ir.module import Function, Module
from lanewise.ir.types import GLOBAL, I32, I64, POINTERS, FunctionType, IntType
from lanewise.ir.verifier import verify
from lanewise.targets import ctype
from lanewise.targets.builtins import builtin

SLOT = 32  # bytes for each operand and result


def signed(n, a):
    return a - (a >> n - 1 << n)


def clamp(n, a):
    return max(-(1 << n - 1), min(a, (1 << n - 1) - 1))


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


# Each takes the width, and then the operands.
BINARY = {
    ops.ADD: lambda n, a, b: a + b,
    ops.SUB: lambda n, a, b: a - b,
    ops.MUL: lambda n, a, b: a * b,
    ops.XOR: lambda n, a, b: a ^ b,
    ops.UMIN: lambda n, a, b: min(a, b),
    ops.SMAX: lambda n, a, b: max(signed(n, a), signed(n, b)),
    ops.UADD_SAT: lambda n, a, b: min(a + b, (1 << n) - 1),
    ops.USUB_SAT: lambda n, a, b: max(a - b, 0),
    ops.SADD_SAT: lambda n, a, b: clamp(n, signed(n, a) + signed(n, b)),
    ops.SSUB_SAT: lambda n, a, b: clamp(n, signed(n, a) - signed(n, b)),
    ops.UDIV: lambda n, a, b: a // b,
    ops.UREM: lambda n, a, b: a % b,
    ops.SDIV: lambda n, a, b: quotient(signed(n, a), signed(n, b)),
    ops.SREM: lambda n, a, b: a - b * quotient(signed(n, a), signed(n, b)),
}
SHIFTS = {
    ops.SHL: lambda n, a, s: a << s,
    ops.LSHR: lambda n, a, s: a >> s,
    ops.ASHR: lambda n, a, s: signed(n, a) >> s,
}
UNARY = {
    ops.ABS: lambda n, a: abs(signed(n, a)),
    ops.CTLZ: lambda n, a: n - a.bit_length(),
    ops.CTTZ: lambda n, a: len(f"1{a:0{n}b}") - len(f"1{a:0{n}b}".rstrip("0")),
    ops.CTPOP: lambda n, a: a.bit_count(),
    ops.BITREVERSE: lambda n, a: int(f"{a:0{n}b}"[::-1], 2),
}


def results(builder, n, a, b, s):
    """Pairs of a value and a function from the operands to what it should be."""
    for kind, rule in BINARY.items():
        yield builder.binary(kind, a, b), lambda a, b, s, rule=rule: rule(n, a, b)
    for kind, rule in SHIFTS.items():
        yield builder.binary(kind, a, s), lambda a, b, s, rule=rule: rule(n, a, s)
        yield builder.binary(kind, a, n // 2), lambda a, b, s, rule=rule: rule(n, a, n // 2)
    for kind, rule in UNARY.items():
        yield builder.unary(kind, a), lambda a, b, s, rule=rule: rule(n, a)
    yield builder.op(ops.FSHL, a.type, (a, b, s)), lambda a, b, s: (a << n | b) << s >> n
    yield builder.op(ops.FSHR, a.type, (a, b, a)), lambda a, b, s: (a << n | b) >> a % n
    yield builder.icmp("sle", a, b), lambda a, b, s: signed(n, a) <= signed(n, b)
    yield builder.icmp("ugt", a, b), lambda a, b, s: a > b
    yield builder.icmp("ne", a, b), lambda a, b, s: a != b
    total = builder.binary(ops.ADD, a, b)
    for type in (IntType(1), IntType(7), I64, IntType(n + 40)):
        yield builder.resize(total, type, True), lambda a, b, s: signed(n, (a + b) % (1 << n))
        yield builder.resize(total, type, False), lambda a, b, s: (a + b) % (1 << n)
    if n % 16 == 0:
        yield builder.unary(ops.BSWAP, a), lambda a, b, s: swapped(n, a)


def swapped(n, a):
    return int.from_bytes(a.to_bytes(n // 8, "little"), "big")


def kernel(n):
    """Each work-item has a row of slots: three operands, and then its results."""
    module = Module()
    function = module.add(Function("k", FunctionType((POINTERS[GLOBAL], I64), ())))
    function.is_kernel = True
    builder, (rows, stride) = Builder(function.add_entry()), function.params
    item = builder.append(builtin("get_global_id", ctype.UINT), I64, [const(I32, 0)])
    row = builder.offset(rows, builder.binary(ops.MUL, item, stride))
    operands = [builder.load(IntType(n), builder.offset(row, SLOT * i), 8) for i in range(3)]
    rules = []
    for value, rule in list(results(builder, n, *operands)):
        builder.store(value, builder.offset(row, SLOT * (3 + len(rules))), 8)
        rules.append((value, rule))
    builder.ret()
    verify(module)
    return module, rules


@pytest.mark.parametrize("n", [1, 5, 24, 32, 33, 48, 65, 128])
def test_arithmetic(n):
    module, rules = kernel(n)
    binary = emit(module, Options(), None, False)
    validate_spirv(binary)

    rng, top = random.Random(n), 1 << n - 1
    numbers = sorted({0, 1, top - 1, top, 2 * top - 1, *[rng.getrandbits(n) for _ in range(5)]})
    # Leave out the divisions that are undefined.
    pairs = [(a, b) for a in numbers for b in numbers if b and (a, b) != (top, 2 * top - 1)]
    inputs = [(a, b, rng.randrange(n)) for a, b in pairs]
    data = np.zeros((len(inputs), 3 + len(rules), SLOT), np.uint8)
    data[:, :3] = [[list(x.to_bytes(SLOT, "little")) for x in row] for row in inputs]
    DriverProgram(binary).run("k", (len(inputs),), None, data, np.int64(data.strides[0]))
    for operands, row in zip(inputs, data, strict=True):
        for (value, rule), slot in zip(rules, row[3:], strict=True):
            found = int.from_bytes(slot.tobytes(), "little") & value.type.mask
            assert found == rule(*operands) & value.type.mask, (value, operands)
