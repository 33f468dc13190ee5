"""Valid kernels that go against what widening would like to assume."""

import numpy as np
import pytest

import lanewise

LOCKED = "a[2] += 1;"
CASES = [
    ("uint x = i * 0x40000001u; if (x < 64) a[x] = 1;", [1, 0, 0, 0] * 16),
    ("if (i % 16 == 0) a[((size_t)i << 60) + 1] = 1;", [0, 1]),
    (
        "int p[2] = {1, n}, q[2] = {2, 9}, *ends[2] = {p + 2, q + 2}; a[i] = ends[i & 1][-1];",
        [4, 9] * 32,
    ),
    (f"while (atomic_or(a, 1)); {LOCKED} atomic_and(a, 0);", [0, 0, 64]),
    (
        f"int t = atomic_inc(a); while (atomic_add(a + 1, 0) != t); {LOCKED} atomic_inc(a + 1);",
        [64, 64, 64],
    ),
    (
        f"""int t = atomic_inc(a); while (((volatile global int *)a)[1] != t);
            {LOCKED} atomic_inc(a + 1);""",
        [64, 64, 64],
    ),
    (
        "int big[90000000]; big[89999999 - a[i] - i] = i; a[i] = big[89999995 + n - i];",
        list(range(64)),
    ),
]


@pytest.mark.parametrize(("body", "start"), CASES)
@pytest.mark.parametrize(("check", "width"), [("bounds", 1), ("bounds", 8), ("off", 8)])
def test_result(body, start, check, width):
    source = f"kernel void k(global int *a, int n) {{ int i = get_global_id(0); {body} }}"
    kernel = lanewise.compile(source, f"-fsimd-width={width}", check=check).k
    kernel((64,), (16,), a := np.zeros(64, np.int32), 4)
    assert a.tolist() == start + [0] * (64 - len(start))


@pytest.mark.parametrize("check", ["bounds", "off"])
def test_number_that_is_an_address_in_another_argument(check):
    source = """kernel void k(global int *a, ulong address) {
        int first = a[0];
        ((global int *)address)[1] = 5;
        a[2] = first + a[1];
    }"""
    a = np.array([1, 0, 0], np.int32)
    lanewise.compile(source, check=check).k((1,), None, a, a.ctypes.data)
    assert a.tolist() == [1, 5, 6]


@pytest.mark.parametrize("width", [1, 4])
def test_integers_of_128_bits(width):
    source = """declare spir_func i64 @_Z13get_global_idj(i32)
    define spir_kernel void @k(ptr addrspace(1) %a, i128 %divisor) {
        %i = call spir_func i64 @_Z13get_global_idj(i32 0)
        %at = getelementptr double, ptr addrspace(1) %a, i64 %i
        %real = load double, ptr addrspace(1) %at
        %whole = fptosi double %real to i128
        %quotient = sdiv i128 %whole, %divisor
        %result = sitofp i128 %quotient to double
        store double %result, ptr addrspace(1) %at
        ret void
    }"""
    a = np.array([7, -(2.0**100), 1e30, -8])
    expected = [float(int(x / abs(x)) * (abs(int(x)) // 3)) for x in a]
    lanewise.compile(source, f"-fsimd-width={width}", language="llvm").k(4, None, a, 3)
    assert a.tolist() == expected
