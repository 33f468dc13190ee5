// Work-item functions, barriers and copies, in terms of the back ends' primitives.

size_t get_global_linear_id(void) {
    size_t x = get_global_id(0) - get_global_offset(0);
    size_t y = get_global_id(1) - get_global_offset(1);
    size_t z = get_global_id(2) - get_global_offset(2);
    return (z * get_global_size(1) + y) * get_global_size(0) + x;
}

size_t get_local_linear_id(void) {
    size_t row = get_local_id(2) * get_local_size(1) + get_local_id(1);
    return row * get_local_size(0) + get_local_id(0);
}

size_t __group_size(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }

void work_group_barrier(uint flags) { barrier(flags); }

void work_group_barrier(uint flags, memory_scope scope) {
    bool is_wider = scope == memory_scope_device || scope == memory_scope_all_svm_devices;
    if (is_wider) atomic_work_item_fence(flags, memory_order_release, scope);
    barrier(flags);
    if (is_wider) atomic_work_item_fence(flags, memory_order_acquire, scope);
}

uint get_fence(void *p) { return to_local(p) ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE; }

// The work-items share a copy between them and make it at once, so waiting is a barrier.
event_t async_work_group_strided_copy(gentype *to, gentype *from, size_t count, size_t stride,
                                      event_t event) {
    bool gathers = __is_local(to);
    for (size_t i = get_local_linear_id(); i < count; i += __group_size())
        to[gathers ? i : i * stride] = from[gathers ? i * stride : i];
    return event;
}

event_t async_work_group_copy(gentype *to, gentype *from, size_t count, event_t event) {
    return async_work_group_strided_copy(to, from, count, 1, event);
}

bool __is_local(local void *p) { return true; }
bool __is_local(global void *p) { return false; }

void wait_group_events(int count, event_t *events) {
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}
