"""Test a GPU kernel on a machine without a GPU: `pytest examples/test_kernel.py`.

check="full" also finds races and reads of uninitialized memory, which a GPU passes over.
"""

import numpy as np
import pytest

import lanewise

SOURCE = """
kernel void group_sums(global const int *values, global int *sums, local int *scratch) {
    uint i = get_local_id(0);
    scratch[i] = values[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint step = get_local_size(0) / 2; step > 0; step /= 2) {
        if (i < step) scratch[i] += scratch[i + step];
#ifndef FORGET_BARRIER
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
    }
    if (i == 0) sums[get_group_id(0)] = scratch[0];
}
"""


def group_sums(values, groups, options=""):
    program = lanewise.compile(SOURCE, options, check="full")
    sums = np.zeros(groups, np.int32)
    program.group_sums(values.shape, (64,), values, sums, lanewise.LocalMemory(64 * 4))
    return sums


def test_sums():
    values = np.arange(256, dtype=np.int32)
    assert group_sums(values, 4).tolist() == values.reshape(4, 64).sum(axis=1).tolist()


def test_a_short_buffer_is_an_error():
    with pytest.raises(lanewise.KernelError, match="sums"):
        group_sums(np.ones(256, np.int32), 3)


def test_a_missing_barrier_is_a_race():
    with pytest.raises(lanewise.KernelError, match="race"):
        group_sums(np.ones(256, np.int32), 4, "-DFORGET_BARRIER")
