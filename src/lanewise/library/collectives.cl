// Work-group collectives, built on those of sub-groups. Each sub-group puts its total in local
// memory, and one work-item turns the totals into running ones.

// Local memory with eight bytes for each sub-group.
local void *__group_scratch(void);

// `how` is 0 for a sum, negative for the least and positive for the greatest.
gentype __combine(gentype x, gentype y, int how) {
    return how == 0 ? x + y : (how < 0 ? y < x : y > x) || x != x ? y : x;
}

int __identity(int x, int how) { return how == 0 ? 0 : how < 0 ? INT_MAX : INT_MIN; }
uint __identity(uint x, int how) { return how < 0 ? UINT_MAX : 0; }
long __identity(long x, int how) { return how == 0 ? 0 : how < 0 ? LONG_MAX : LONG_MIN; }
ulong __identity(ulong x, int how) { return how < 0 ? ULONG_MAX : 0; }
gentype __identity(gentype x, int how) { return how == 0 ? 0 : how < 0 ? INFINITY : -INFINITY; }

// The combined totals of the first `count` sub-groups.
gentype __running_total(gentype total, uint count, int how) {
    local gentype *totals = __group_scratch();
    if (get_sub_group_local_id() == 0) totals[get_sub_group_id()] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_linear_id() == 0) {
        gentype running = totals[0];
        for (uint i = 1; i < get_num_sub_groups(); i++)
            totals[i] = running = __combine(running, totals[i], how);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    gentype result = count ? totals[count - 1] : __identity(total, how);
    barrier(CLK_LOCAL_MEM_FENCE);
    return result;
}

gentype __reduce(gentype total, int how) {
    return __running_total(total, get_num_sub_groups(), how);
}

gentype __scan(gentype total, gentype within, int how) {
    return __combine(__running_total(total, get_sub_group_id(), how), within, how);
}

gentype work_group_reduce_add(gentype x) { return __reduce(sub_group_reduce_add(x), 0); }
gentype work_group_reduce_min(gentype x) { return __reduce(sub_group_reduce_min(x), -1); }
gentype work_group_reduce_max(gentype x) { return __reduce(sub_group_reduce_max(x), 1); }

gentype work_group_scan_inclusive_add(gentype x) {
    return __scan(sub_group_reduce_add(x), sub_group_scan_inclusive_add(x), 0);
}

gentype work_group_scan_inclusive_min(gentype x) {
    return __scan(sub_group_reduce_min(x), sub_group_scan_inclusive_min(x), -1);
}

gentype work_group_scan_inclusive_max(gentype x) {
    return __scan(sub_group_reduce_max(x), sub_group_scan_inclusive_max(x), 1);
}

gentype work_group_scan_exclusive_add(gentype x) {
    return __scan(sub_group_reduce_add(x), sub_group_scan_exclusive_add(x), 0);
}

gentype work_group_scan_exclusive_min(gentype x) {
    return __scan(sub_group_reduce_min(x), sub_group_scan_exclusive_min(x), -1);
}

gentype work_group_scan_exclusive_max(gentype x) {
    return __scan(sub_group_reduce_max(x), sub_group_scan_exclusive_max(x), 1);
}

int work_group_all(int x) { return work_group_reduce_min((int)(x != 0)); }
int work_group_any(int x) { return work_group_reduce_max((int)(x != 0)); }

gentype work_group_broadcast(gentype value, size_t x, size_t y, size_t z) {
    local gentype *slot = __group_scratch();
    if (get_local_id(0) == x && get_local_id(1) == y && get_local_id(2) == z) *slot = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = *slot;
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

gentype work_group_broadcast(gentype value, size_t x, size_t y) {
    return work_group_broadcast(value, x, y, (size_t)0);
}

gentype work_group_broadcast(gentype value, size_t x) {
    return work_group_broadcast(value, x, (size_t)0);
}
