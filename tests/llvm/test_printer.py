"""LLVM itself judges what the printer writes."""

import llvmlite.binding as llvm
import pytest

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import address, aggregate, const, undef, zero
from lanewise.ir.module import Function, Global, Module
from lanewise.ir.types import (
    CONSTANT,
    F16,
    F32,
    GENERIC,
    GLOBAL,
    I1,
    I8,
    I32,
    I64,
    LOCAL,
    POINTERS,
    VOID,
    ArrayType,
    FunctionType,
    StructType,
    struct,
    vector,
)
from lanewise.llvm.printer import print_module
from lanewise.targets import triples

CPU = triples.cpu_triple("x86_64-unknown-linux-gnu")
TRIPLES = [CPU, triples.SPIR, triples.SPIR64, triples.AMDGCN, triples.NVPTX64]


def start(*params, results=()):
    module = Module()
    function = module.add(Function("f", FunctionType(params, results)))
    return module, function, Builder(function.add_entry())


def checked(module, triple):
    parsed = llvm.parse_assembly(print_module(module, triple))
    parsed.verify()
    return str(parsed)


@pytest.mark.parametrize("type", [I32, vector(I64, 3), F32, vector(F16, 4)], ids=str)
def test_every_arithmetic_operation(type):
    module, function, b = start(type)
    (x,) = function.params
    family = "float" if type.scalar in (F16, F32) else "int"
    every_flag = ops.FAST | ops.NSW | ops.NUW | ops.EXACT
    for kind in ops.KINDS.values():
        for count, form in enumerate(("unary", "binary", "ternary"), 1):
            if kind.form == f"{family}_{form}" and kind.name.startswith("llvm."):
                b.append(kind, type, [x, const(type, -3), x][:count], flags=every_flag)
    b.append(ops.FREEZE, type, [x])
    b.select(b.fcmp("olt", x, 0.1, ops.FAST) if family == "float" else b.icmp("ult", x, 1), x, x)
    if type is not type.scalar:
        for name, kind in ops.REDUCE.items():
            if name.startswith("f") == (family == "float"):
                first = [zero(type.scalar)] if kind.form == "ordered_reduce" else []
                b.append(kind, type.scalar, [*first, x], flags=ops.REASSOC)
    b.ret()
    assert checked(module, CPU).count(" = ") >= len(function.entry.ops) - 1


@pytest.mark.parametrize("triple", TRIPLES, ids=lambda triple: triple.name)
def test_memory_operations_and_globals(triple):
    lanes, pointers = vector(F32, 4), vector(POINTERS[GLOBAL], 4)
    module, function, b = start(POINTERS[GLOBAL], vector(I1, 4), vector(I64, 4))
    p, mask, offsets = function.params
    text = aggregate(ArrayType(I8, 3), [const(I8, c) for c in b'"\\\0'])
    module.add(Global("a b", text.type, CONSTANT, 1, text))
    module.add(Global("tile", ArrayType(F32, 4), LOCAL, 4))
    pair = StructType((I8, POINTERS[GENERIC]), True, "struct pair")
    inside = aggregate(pair, [undef(I8), address(POINTERS[GENERIC], "shared", 1)])
    module.add(Global("shared", pair, GLOBAL, 8, inside, "external"))
    slot = b.alloca(pair, 8)
    b.store(zero(POINTERS[LOCAL]), b.cast(ops.ADDRSPACECAST, slot, POINTERS[GENERIC]), 8)
    b.insert_value(b.load(pair, slot, 8, ops.VOLATILE), const(I8, 1), 0)
    aligned = {"alignment": 4}
    atomic = aligned | {"ordering": "seq_cst", "syncscope": "work_group"}
    orders = {"success_ordering": "acq_rel", "failure_ordering": "monotonic"}
    old = b.append(ops.LOAD, I32, [p], atomic, ops.ATOMIC | ops.VOLATILE)
    b.append(ops.ATOMICRMW, I32, [p, old], atomic | {"bin_op": "xor"})
    b.extract_value(b.append(ops.CMPXCHG, struct(I32, I1), [p, old, old], atomic | orders), 1)
    b.append(ops.FENCE, VOID, [], atomic)
    b.append(ops.MEMCPY, VOID, [slot, p, const(I64, 4)], aligned)
    b.append(ops.MEMSET, VOID, [slot, const(I8, 0), const(I32, 4)])
    each = b.append(ops.GEP, pointers, [p, offsets], {"elem_type": F32}, ops.INBOUNDS)
    loaded = b.append(ops.MASKED_LOAD, lanes, [p, mask, undef(lanes)], aligned)
    gathered = b.append(ops.GATHER, lanes, [each, mask, loaded], aligned)
    b.append(ops.MASKED_STORE, VOID, [b.shuffle(gathered, None, [1, -1, 0, 2]), p, mask], aligned)
    b.append(ops.SCATTER, VOID, [b.splat(b.extract(loaded, 1), 4), each, mask], aligned)
    b.ret()
    printed = checked(module, triple)
    assert printed.count("@llvm.masked.") == 8
    assert ("addrspacecast" in printed) == (triple is not CPU)


def test_two_edges_to_one_block_keep_their_own_values():
    module, function, b = start(I1, results=(I32,))
    join = function.body.add_block([I32])
    branch = b.cond_br(function.params[0], join, join, [const(I32, 7)], [const(I32, 9)])
    branch.attrs = {"branch_weights": (1, 100), "unroll": 4}
    Builder(join).ret(join.args[0])
    printed = checked(module, CPU)
    assert "phi i32 [ 7, %1 ], [ 9, %edge0 ]" in printed
    assert '!"branch_weights", i32 1, i32 100' in printed
