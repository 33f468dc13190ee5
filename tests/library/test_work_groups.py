import numpy as np
import pytest
from library.harness import build, check, each_type


@pytest.mark.parametrize("dtype", [*map(np.dtype, ["i4", "u8", "f2", "f8"])], **each_type)
def test_collectives_with_a_smaller_last_group(dtype):
    x = np.random.default_rng(0).integers(-20 * (dtype.kind != "u"), 20, 50).astype(dtype)
    groups = np.split(x, [21, 42])
    limits = (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    folds = {"add": (np.add, 0), "min": (np.minimum, limits[1]), "max": (np.maximum, limits[0])}
    expected = {"work_group_broadcast(x, 5)": [np.full(len(g), g[5]) for g in groups]}
    for name, (fold, identity) in folds.items():
        scans = [fold.accumulate(group, dtype=dtype) for group in groups]
        shifted = [np.insert(scan[:-1], 0, identity) for scan in scans]
        expected[f"work_group_reduce_{name}(x)"] = [np.full(len(s), s[-1]) for s in scans]
        expected[f"work_group_scan_inclusive_{name}(x)"] = scans
        expected[f"work_group_scan_exclusive_{name}(x)"] = shifted
        expected[f"sub_group_reduce_{name}(x)"] = groups
        expected[f"sub_group_scan_exclusive_{name}(x)"] = [np.full(len(x), identity, dtype)]
    check({text: np.concatenate(parts) for text, parts in expected.items()}, 1, (21,), x=x)


def test_votes_and_linear_ids_in_three_dimensions():
    source = """kernel void k(global int *out) {
        int i = get_global_linear_id(), item = get_local_linear_id();
        global int *row = out + 6 * i;
        row[0] = item;
        row[1] = work_group_broadcast(i, 1, 2, 1);
        row[2] = work_group_any(i == 40) + 2 * work_group_all(i - 40);
        row[3] = get_sub_group_id() * get_sub_group_size() + get_sub_group_local_id();
        row[4] = get_num_sub_groups() * get_max_sub_group_size();
        work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
        row[5] = out[6 * row[1]];
    }"""
    out = np.zeros((4, 3, 4, 6), "i4")
    build(source).k((4, 3, 4), (2, 3, 2), out, global_offset=(5, 6, 7))
    z, y, x = np.indices(out.shape[:3])
    item = (z % 2 * 3 + y) * 2 + x % 2
    chosen = ((z | 1) * 3 + 2) * 4 + (x | 1)
    votes = np.where((z >= 2) & (x < 2), 1, 2)
    expected = np.broadcast_arrays(item, chosen, votes, item, 12, 11)
    np.testing.assert_array_equal(out, np.stack(expected, -1))


def test_asynchronous_copies():
    source = """kernel void k(global float3 *source, global float3 *out) {
        local float3 shared[20];
        event_t event = async_work_group_copy(shared, source, 10, 0);
        event = async_work_group_strided_copy(shared + 10, source, 10, 3, event);
        prefetch(source, 30);
        wait_group_events(1, &event);
        event = async_work_group_strided_copy(out, shared, 20, 2, 0);
        wait_group_events(1, &event);
    }"""
    values, out = np.arange(120, dtype="f4").reshape(30, 4), np.zeros((40, 4), "f4")
    build(source).k((3, 2), (3, 2), values, out)
    np.testing.assert_array_equal(out[::2], np.vstack([values[:10], values[::3]]))
    assert not out[1::2].any()


def test_the_fence_of_a_generic_pointer():
    source = """kernel void k(global uint *out) {
        local uint shared[1];
        int i = get_global_id(0);
        out[i] = get_fence(i % 2 ? (uint *)shared : (uint *)out) == CLK_LOCAL_MEM_FENCE;
    }"""
    out = np.zeros(4, "u4")
    build(source).k((4,), None, out)
    assert out.tolist() == [0, 1, 0, 1]
