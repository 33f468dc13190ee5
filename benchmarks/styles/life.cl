kernel void life(global const uchar *in, global uchar *out, int width, int height) {
    int i = get_global_id(0), x = i % width, y = i / width, alive = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            alive += in[(y + dy + height) % height * width + (x + dx + width) % width];
    out[i] = alive == 3 || (alive == 4 && in[i]);
}
