// What the CPU does in its own way.

// LLVM computes this in double too, but then calls compiler-rt to round the result.
half fma(half x, half y, half z) { return convert_half((double)x * y + z); }

// A sub-group is one work-item, so results never depend on the width of a vector.
uint get_sub_group_size(void) { return 1; }
uint get_max_sub_group_size(void) { return 1; }
uint get_sub_group_local_id(void) { return 0; }
uint get_sub_group_id(void) { return get_local_linear_id(); }
uint get_num_sub_groups(void) { return __group_size(); }

uint get_enqueued_num_sub_groups(void) {
    return get_enqueued_local_size(0) * get_enqueued_local_size(1) * get_enqueued_local_size(2);
}

void sub_group_barrier(uint flags) {}

void sub_group_barrier(uint flags, memory_scope scope) {
    atomic_work_item_fence(flags, memory_order_acq_rel, scope);
}

int sub_group_all(int x) { return x != 0; }
int sub_group_any(int x) { return x != 0; }
gentype sub_group_broadcast(gentype x, uint id) { return x; }
gentype sub_group_reduce_add(gentype x) { return x; }
gentype sub_group_reduce_min(gentype x) { return x; }
gentype sub_group_reduce_max(gentype x) { return x; }
gentype sub_group_scan_inclusive_add(gentype x) { return x; }
gentype sub_group_scan_inclusive_min(gentype x) { return x; }
gentype sub_group_scan_inclusive_max(gentype x) { return x; }
gentype sub_group_scan_exclusive_add(gentype x) { return 0; }
gentype sub_group_scan_exclusive_min(gentype x) { return __identity(x, -1); }
gentype sub_group_scan_exclusive_max(gentype x) { return __identity(x, 1); }

// With a total for every work-item, it pays to combine them in columns first, a vector at a time.
gentype __reduce(gentype x, int how) {
    const uint columns = 16;
    local gentype *values = __group_scratch();
    size_t id = get_local_linear_id(), count = __group_size();
    values[id] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < columns) {
        gentype column = values[id];
        for (size_t row = columns; row < count; row += columns)
            if (row + id < count) column = __combine(column, values[row + id], how);
        values[id] = column;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    gentype total = values[0];
    for (size_t i = 1; i < min(count, (size_t)columns); i++)
        total = __combine(total, values[i], how);
    barrier(CLK_LOCAL_MEM_FENCE);
    return total;
}
