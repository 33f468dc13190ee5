kernel void median(global const ushort *in, global ushort *out, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1), count = 0;
    ushort window[9];
    for (int row = max(y - 1, 0); row <= min(y + 1, height - 1); row++)
        for (int column = x - 1; column <= x + 1; column++)
            window[count++] = column < 0 || column >= width ? 0 : in[row * width + column];
    for (int i = 1; i < count; i++)
        for (int j = 0; j < count - i; j++) {
            ushort a = window[j], b = window[j + 1];
            window[j] = min(a, b);
            window[j + 1] = max(a, b);
        }
    out[y * width + x] = window[count / 2];
}
