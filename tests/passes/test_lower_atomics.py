import re

import numpy as np
import pytest
from library.harness import NAMES, build, each_type, samples

import lanewise
from lanewise.diagnostics import Source
from lanewise.ir.verifier import verify
from lanewise.opencl.settings import Settings
from lanewise.opencl.translate import translate
from lanewise.passes.lower_atomics import lower_atomics

FOLDS = {
    "add": np.add,
    "sub": np.subtract,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("atomic_inc(old)", "device monotonic"),
        ("atomic_inc(shared)", "work_group monotonic"),
        ("atomic_load(p)", "device seq_cst"),
        ("atomic_load_explicit(p, ORDER(acq_rel), SCOPE(sub_group))", "sub_group acquire"),
        ("atomic_store_explicit(p, 1, ORDER(release), SCOPE(all_svm_devices))", "system release"),
        ("atomic_exchange_explicit(p, 1, (memory_order)n, (memory_scope)n)", "system seq_cst"),
        (
            "atomic_compare_exchange_weak_explicit(p, &n, 1, ORDER(release), ORDER(relaxed))",
            "device release monotonic",
        ),
        ("write_mem_fence(CLK_GLOBAL_MEM_FENCE)", "work_group release"),
        ("atomic_work_item_fence(1, ORDER(acquire), SCOPE(device))", "device acquire"),
        ("atomic_work_item_fence(1, ORDER(relaxed), SCOPE(device))", ""),
    ],
)
def test_orders_and_scopes(call, expected):
    call = re.sub(r"(ORDER|SCOPE)\((\w+)\)", lambda m: f"memory_{m[1].lower()}_{m[2]}", call)
    text = f"void f(global atomic_int *p, global int *old, local int *shared, int n) {{ {call}; }}"
    module = translate(Source("f.cl", text), Settings(300)).module
    assert lower_atomics(module.function("f"), module)
    verify(module)
    keys = "syncscope", "ordering", "success_ordering", "failure_ordering"
    found = [op.attrs[key] for op in module.walk() for key in keys if key in op.attrs]
    assert " ".join(found) == expected


@pytest.mark.parametrize("dtype", [*map(np.dtype, ["i4", "u4", "i8", "u8"])], **each_type)
def test_contended_updates(dtype):
    x, name = samples(dtype, 3000), NAMES[dtype]
    updates = [f"atom_{fold}(&first[{i}], v);" for i, fold in enumerate(FOLDS)]
    updates += [f"atomic_fetch_{fold}(&second[{i}], v);" for i, fold in enumerate(FOLDS)]
    params = f"global {name} *x, global {name} *first, global atomic_{name} *second"
    first, second = np.full((2, len(FOLDS)), 77, dtype)
    source = f"kernel void k({params}) {{ {name} v = x[get_global_id(0)]; {' '.join(updates)} }}"
    build(source).k(x.shape, (50,), x, first, second)
    expected = [fold.reduce(x, initial=77, dtype=dtype) for fold in FOLDS.values()]
    assert first.tolist() == second.tolist() == expected


def test_compare_exchange_flags_and_floats():
    source = """kernel void k(global atomic_float *sum, global atomic_flag *flag, global int *won,
                              global float *seen) {
        int i = get_global_id(0);
        float old = atomic_load(sum);
        while (!atomic_compare_exchange_weak(sum, &old, old + 1));
        won[i] = !atomic_flag_test_and_set(flag);
        if (atomic_compare_exchange_strong(sum + 1, seen + i, 5.0f)) seen[i] = -1;
    }"""
    total, flag = np.zeros(2, "f4"), np.zeros(1, "i4")
    won, seen = np.zeros(1000, "i4"), np.zeros(1000, "f4")
    build(source).k((1000,), (20,), total, flag, won, seen)
    assert (total.tolist(), won.sum()) == ([1000, 5], 1)
    assert sorted(seen) == [-1] + [5] * 999


def test_float_additions_from_llvm_ir():
    name = "_Z16atomic_fetch_addPU3AS1VU7_Atomicff"
    text = f"""target triple = "spir64"
    declare spir_func float @{name}(ptr addrspace(1), float)
    define spir_kernel void @k(ptr addrspace(1) %sum) {{
      call spir_func float @{name}(ptr addrspace(1) %sum, float 0.5)
      ret void
    }}"""
    total = np.zeros(1, "f4")
    lanewise.compile(text, language="llvm").k((1000,), None, total)
    assert total[0] == 500
