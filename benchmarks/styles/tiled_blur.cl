kernel void tiled_blur(global const float4 *in, global float4 *out, int width, int height) {
    local float4 tile[10][10];
    int lx = get_local_id(0), ly = get_local_id(1);
    int left = get_group_id(0) * 8 - 1, top = get_group_id(1) * 8 - 1;
    for (int i = ly * 8 + lx; i < 100; i += 64) {
        int x = clamp(left + i % 10, 0, width - 1), y = clamp(top + i / 10, 0, height - 1);
        tile[i / 10][i % 10] = in[y * width + x];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    float4 sum = 0;
    for (int dy = 0; dy < 3; dy++)
        for (int dx = 0; dx < 3; dx++) sum += tile[ly + dy][lx + dx];
    out[get_global_id(1) * width + get_global_id(0)] = sum / 9;
}
