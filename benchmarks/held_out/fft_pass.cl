kernel void fft_pass(global const float2 *in, global float2 *out, uint span) {
    uint i = get_global_id(0), half_size = get_global_size(0), k = i & (span - 1);
    float cosine, sine = sincos(-M_PI_F * k / span, &cosine);
    float2 a = in[i], b = in[i + half_size];
    b = (float2)(b.x * cosine - b.y * sine, b.x * sine + b.y * cosine);
    uint j = (i << 1) - k;
    out[j] = a + b;
    out[j + span] = a - b;
}
