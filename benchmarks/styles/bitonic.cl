kernel void bitonic(global const uint *in, global uint *out) {
    local uint keys[128];
    uint lid = get_local_id(0);
    keys[lid] = in[get_global_id(0)];
    for (uint run = 2; run <= 128; run <<= 1)
        for (uint gap = run >> 1; gap > 0; gap >>= 1) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint mine = keys[lid], other = keys[lid ^ gap];
            bool keeps_less = ((lid & gap) == 0) == ((lid & run) == 0);
            barrier(CLK_LOCAL_MEM_FENCE);
            keys[lid] = keeps_less ? min(mine, other) : max(mine, other);
        }
    out[get_global_id(0)] = keys[lid];
}
