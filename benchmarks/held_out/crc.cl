kernel void crc(global const uchar *data, constant uint *table, global uint *sums, ulong length) {
    global const uchar *next = data + get_global_id(0) * length, *end = next + length;
    uint sum = ~0u;
    while (next < end) sum = table[(sum ^ *next++) & 255] ^ sum >> 8;
    sums[get_global_id(0)] = ~sum;
}
