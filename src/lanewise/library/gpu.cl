// What both GPU targets share. A sub-group is a warp or wavefront: consecutive work-items, by
// their linear id. Each target gives __wave_size, __wave_barrier, __any_lane and __shuffle_word.

size_t get_global_id(uint d) {
    return get_group_id(d) * get_enqueued_local_size(d) + get_local_id(d) + get_global_offset(d);
}

uint __waves(uint items) { return (items + __wave_size() - 1) / __wave_size(); }

uint get_max_sub_group_size(void) { return __wave_size(); }
uint get_sub_group_local_id(void) { return (uint)get_local_linear_id() % __wave_size(); }
uint get_sub_group_id(void) { return (uint)get_local_linear_id() / __wave_size(); }
uint get_num_sub_groups(void) { return __waves(__group_size()); }

uint get_enqueued_num_sub_groups(void) {
    size_t plane = get_enqueued_local_size(0) * get_enqueued_local_size(1);
    return __waves(plane * get_enqueued_local_size(2));
}

uint get_sub_group_size(void) {
    return min(__wave_size(), (uint)__group_size() - get_sub_group_id() * __wave_size());
}

void sub_group_barrier(uint flags) { sub_group_barrier(flags, memory_scope_sub_group); }

void sub_group_barrier(uint flags, memory_scope scope) {
    atomic_work_item_fence(flags, memory_order_release, scope);
    __wave_barrier();
    atomic_work_item_fence(flags, memory_order_acquire, scope);
}

// The x of the given lane, which may differ from one work-item to the next.
gentype __shuffle(gentype x, uint lane) {
    ulong bits = as_ugentype(x);
    ulong high = sizeof(x) == 8 ? __shuffle_word((uint)(bits >> 32), lane) : 0;
    return as_gentype((ugentype)(high << 32 | __shuffle_word((uint)bits, lane)));
}

// Each step doubles the run of earlier lanes that x includes. `how` is that of __combine.
gentype __inclusive(gentype x, int how) {
    uint lane = get_sub_group_local_id();
    for (uint step = 1; step < __wave_size(); step *= 2) {
        gentype earlier = __shuffle(x, sub_sat(lane, step));
        x = lane >= step ? __combine(earlier, x, how) : x;
    }
    return x;
}

gentype __exclusive(gentype x, int how) {
    uint lane = get_sub_group_local_id();
    gentype earlier = __shuffle(__inclusive(x, how), sub_sat(lane, 1u));
    return lane ? earlier : __identity(x, how);
}

gentype __total(gentype x, int how) {
    return __shuffle(__inclusive(x, how), get_sub_group_size() - 1);
}

gentype sub_group_broadcast(gentype x, uint lane) { return __shuffle(x, lane); }
gentype sub_group_reduce_add(gentype x) { return __total(x, 0); }
gentype sub_group_reduce_min(gentype x) { return __total(x, -1); }
gentype sub_group_reduce_max(gentype x) { return __total(x, 1); }
gentype sub_group_scan_inclusive_add(gentype x) { return __inclusive(x, 0); }
gentype sub_group_scan_inclusive_min(gentype x) { return __inclusive(x, -1); }
gentype sub_group_scan_inclusive_max(gentype x) { return __inclusive(x, 1); }
gentype sub_group_scan_exclusive_add(gentype x) { return __exclusive(x, 0); }
gentype sub_group_scan_exclusive_min(gentype x) { return __exclusive(x, -1); }
gentype sub_group_scan_exclusive_max(gentype x) { return __exclusive(x, 1); }
int sub_group_all(int x) { return !__any_lane(x == 0); }
int sub_group_any(int x) { return __any_lane(x != 0); }

// Each GPU has instructions for the base two.
float native_exp(float x) { return native_exp2(x * M_LOG2E_F); }
float native_exp10(float x) { return native_exp2(x * (float)(M_LN10 * M_LOG2E)); }
float native_log(float x) { return native_log2(x) * M_LN2_F; }
float native_log10(float x) { return native_log2(x) * (float)(M_LN2 * M_LOG10E); }
