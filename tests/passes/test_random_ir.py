"""Random functions mean the same after the passes, as told by a small interpreter."""

import math
from random import Random

import pytest

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import Const, const, undef
from lanewise.ir.evaluate import evaluate
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import clone_module
from lanewise.ir.types import (
    F32,
    F64,
    GLOBAL,
    I1,
    I8,
    I16,
    I32,
    POINTERS,
    VOID,
    ArrayType,
    FunctionType,
)
from lanewise.ir.verifier import verify
from lanewise.passes.pipeline import optimize

EXACT = {ops.ADD: int.__add__, ops.SUB: int.__sub__, ops.MUL: int.__mul__}
INTEGER_OPS = [*EXACT, *EXACT, ops.AND, ops.OR, ops.XOR, ops.SHL, ops.LSHR, ops.ASHR, ops.SMIN]
INTEGER_OPS += [ops.SMAX, ops.UMIN, ops.UMAX, ops.SDIV, ops.UDIV, ops.SREM, ops.UREM]
FLOAT_OPS = [ops.FADD, ops.FSUB, ops.FMUL, ops.FDIV]
PREDICATES = "eq ne slt sle sgt sge ult ule ugt uge".split()
INTEGERS = [0, 0, 1, 1, -1, 2, 3, 4, 7, 8, 15, 127, 128, 255, -2, 0x7FFF, 0x8000]
FLOATS = [0.0, -0.0, 1.0, -1.0, 2.0, 0.5, 3.0, 0.1, 1e-45, 3e38, math.inf, math.nan]


def execute(op, values):
    """None stands for an unspecified value, and spreads to all that depends on it."""
    if op.kind is ops.SELECT and values[0]:
        return values[1 if values[0].value else 2]
    if op.type is I1 and op.kind in (ops.AND, ops.OR):
        deciding = const(I1, op.kind is ops.OR)
        if deciding in values:
            return deciding
    if None in values:
        return None
    result = evaluate(op.kind, op.type, values, op.attrs)
    if op.flags & ops.NSW and result.signed != EXACT[op.kind](*[v.signed for v in values]):
        return None
    return result


def interpret(function, arguments):
    """The values returned, and what the first pointer argument leads to afterwards."""
    block, known, memory = function.entry, {}, {}

    def get(value):
        if isinstance(value, Const):
            return None if value is undef(value.type) else value
        return known[value]

    while True:
        known.update(zip(block.args, arguments, strict=True))
        for op in block.ops:
            values = [get(value) for value in op.operands]
            if op.kind is ops.RETURN:
                return values, {place: v for place, v in memory.items() if place[0] == "out"}
            if op.kind is ops.ALLOCA:
                known[op] = op, 0
            elif op.kind is ops.GEP:
                known[op] = values[0][0], values[0][1] + values[1].signed
            elif op.kind is ops.LOAD:
                known[op] = memory.get(values[0], const(op.type, 5))
            elif op.kind is ops.STORE:
                memory[values[1]] = values[0]
            elif op.type is not VOID:
                known[op] = execute(op, values)
        edge = op.edges[0]
        if op.kind is ops.COND_BR:
            edge = op.edges[1 - values[0].value]
        elif op.kind is ops.SWITCH and values[0].value in op.attrs["case_values"]:
            edge = op.edges[1 + op.attrs["case_values"].index(values[0].value)]
        block, arguments = edge.block, [get(value) for value in edge.args]


def new_function(params, results=()):
    module = Module()
    function = module.add(Function("f", FunctionType(tuple(params), tuple(results))))
    return module, function, Builder(function.add_entry())


def optimized(module):
    verify(module)
    twin = clone_module(module)
    optimize(twin)
    verify(twin)
    return twin.function("f")


def random_constant(random, type):
    return const(type, random.choice(FLOATS if type in (F32, F64) else INTEGERS))


def random_operation(random, builder, pool):
    def pick(type):
        matching = [value for value in pool if value.type is type][-3:]
        if matching and random.random() < 0.6:
            return random.choice(matching)
        return random_constant(random, type)

    first = random.choice(pool[-3:])
    type, choice = first.type, random.random()
    pair = [first, pick(type)][:: random.choice([1, 1, 1, -1])]
    if choice < 0.15:
        return builder.select(pick(I1), *pair)
    if type in (F32, F64):
        if choice < 0.3:
            return builder.fcmp(random.choice(["olt", "uge", "oeq", "une"]), *pair)
        if choice < 0.4:
            return builder.unary(random.choice([ops.FNEG, ops.FABS, ops.SQRT]), first)
        if choice < 0.65:
            return builder.cast(*[(ops.FPEXT, first, F64), (ops.FPTRUNC, first, F32)][type is F64])
        return builder.binary(random.choice(FLOAT_OPS), *pair)
    if choice < 0.35:
        return builder.icmp(random.choice(PREDICATES), *pair)
    if choice < 0.55:
        return builder.resize(first, random.choice([I1, I8, I8, I16, I32]), random.random() < 0.5)
    if choice < 0.58:
        return builder.cast(random.choice([ops.SITOFP, ops.UITOFP]), first, F32)
    kind = random.choice([ops.AND, ops.OR, ops.XOR] if type is I1 else INTEGER_OPS)
    return builder.append(kind, type, pair, flags=ops.NSW * (kind in EXACT and choice < 0.8))


def check_folding(seed):
    random = Random(seed)
    module, function, builder = new_function(random.choice([[I8] * 3, [I1, I16, I8], [F32] * 2]))
    pool = list(function.params)
    for _ in range(8):
        pool.append(random_operation(random, builder, pool))
    function.signature = FunctionType(function.signature.params, tuple(v.type for v in pool))
    builder.ret(*pool)
    folded = clone_module(module)
    optimize(folded)
    for _ in range(12):
        arguments = [random_constant(random, param.type) for param in function.params]
        before, after = (interpret(m.function("f"), arguments)[0] for m in (module, folded))
        for old, new in zip(before, after, strict=True):
            both_nan = old and new and old.value != old.value and new.value != new.value
            assert old is None or new is old or both_nan, (seed, arguments)


def random_graph(random):
    """Blocks that update a few variables, and jump anywhere for as long as the fuel lasts."""
    module, function, builder = new_function([POINTERS[GLOBAL], I32, I32])
    out, *numbers = function.params
    array = builder.alloca(ArrayType(I32, 4), 4)
    fuel = builder.alloca(I32, 4)
    cells = [builder.gep(I32, array, [i]) for i in range(4)]
    for cell in cells:
        builder.store(random.choice([*numbers, const(I32, 0), const(I32, 1)]), cell, 4)
    builder.store(random.choice([const(I32, 3), builder.binary(ops.AND, numbers[0], 7)]), fuel, 4)
    blocks = [function.body.add_block() for _ in range(random.randint(3, 9))]
    builder.br(blocks[0])

    def place():
        choice = random.random()
        if choice < 0.05:
            return builder.gep(I32, out, [builder.binary(ops.AND, value(), 3)])
        return (
            builder.gep(I32, out, [random.randrange(3)]) if choice < 0.3 else random.choice(cells)
        )

    def value():
        if random.random() < 0.3:
            return random.choice([*numbers, const(I32, random.randrange(4))])
        return builder.load(I32, place(), 4)

    for i, block in enumerate(blocks[:-1]):
        builder.block = block
        for _ in range(random.choice([0, 0, 1, 1, 2])):
            kind = random.choice([ops.ADD, ops.XOR, ops.MUL, ops.SMIN])
            builder.store(builder.binary(kind, value(), value()), place(), 4)
        first, second, third = random.choices(blocks[i + 1 : i + 4], k=3)
        choice = random.random()
        if choice < 0.2:
            builder.br(first)
        elif choice < 0.3:
            builder.switch(value(), first, [(0, second), (1, third)])
        elif choice < 0.7:
            builder.cond_br(
                builder.icmp(random.choice(PREDICATES), value(), value()), first, second
            )
        else:
            left = builder.binary(ops.SUB, builder.load(I32, fuel, 4), 1)
            builder.store(left, fuel, 4)
            if random.random() < 0.5:  # the test comes first, as in a `while` loop
                again = function.body.add_block()
                inner = Builder(again)
                inner.store(inner.binary(ops.ADD, inner.load(I32, out, 4), left), out, 4)
                inner.br(random.choice(blocks[max(i - 1, 0) : i + 1]))
            else:
                again = random.choice(blocks[: i + 1])
            builder.cond_br(builder.icmp("sgt", left, 0), again, first)
    builder.block = blocks[-1]
    for i, cell in enumerate(cells):
        builder.store(builder.load(I32, cell, 4), builder.gep(I32, out, [4 + i]), 4)
    builder.ret()
    return module


def check_graph(seed):
    random = Random(seed)
    module = random_graph(random)
    function = optimized(module)
    assert not any(op.kind is ops.ALLOCA for op in function.walk())
    for _ in range(4):
        arguments = [("out", 0), *[const(I32, random.randrange(-2, 8)) for _ in range(2)]]
        assert interpret(function, arguments) == interpret(module.function("f"), arguments), seed


@pytest.mark.parametrize("start", range(0, 1500, 500))
def test_folding_keeps_every_specified_value(start):
    for seed in range(start, start + 500):
        check_folding(seed)


@pytest.mark.parametrize("start", range(0, 600, 200))
def test_any_graph_does_the_same_to_memory(start):
    for seed in range(start, start + 200):
        check_graph(seed)
