kernel void dot_product(global const double *a, global const double *b, global double *partial, ulong n) {
    local double sums[96];
    size_t lid = get_local_id(0);
    double sum = 0;
    for (size_t i = get_global_id(0); i < n; i += get_global_size(0)) sum += a[i] * b[i];
    sums[lid] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lid == 0) {
        for (size_t i = 1; i < get_local_size(0); i++) sum += sums[i];
        partial[get_group_id(0)] = sum;
    }
}
