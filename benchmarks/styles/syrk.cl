kernel void syrk(global const float *a, global const float *b, global float *c, uint n, float beta) {
    uint i = get_global_id(0), j = get_global_id(1);
    if (i < n && j < n) {
        c[i * n + j] *= beta;
        for (uint k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
    }
}
