kernel void heat3d(global const double *in, global double *out, double rate) {
    size_t x = get_global_id(0) + 1, y = get_global_id(1) + 1, z = get_global_id(2) + 1;
    size_t row = get_global_size(0) + 2, plane = row * (get_global_size(1) + 2);
    size_t at = z * plane + y * row + x;
    double around = in[at - 1] + in[at + 1] + in[at - row] + in[at + row] + in[at - plane] + in[at + plane];
    out[at] = in[at] + rate * (around - 6 * in[at]);
}
