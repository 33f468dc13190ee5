kernel void search(global const int *sorted, uint count, global const int *keys, global uint *places) {
    int key = keys[get_global_id(0)];
    uint low = 0, high = count;
    while (low < high) {
        uint middle = (low + high) / 2;
        if (sorted[middle] < key) low = middle + 1;
        else high = middle;
    }
    places[get_global_id(0)] = low;
}
