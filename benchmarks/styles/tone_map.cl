kernel void tone_map(global const uchar4 *in, global uchar4 *out, int width, int height, float gamma) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height) return;
    float4 colour = convert_float4(in[y * width + x]) / 255.0f;
    float luma = dot(colour.xyz, (float3)(0.299f, 0.587f, 0.114f));
    colour.xyz *= pow(luma + 0.01f, gamma - 1);
    out[y * width + x] = convert_uchar4_sat(colour * 255.0f);
}
