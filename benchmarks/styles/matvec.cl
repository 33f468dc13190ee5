kernel void matvec(global const float *matrix, global const float *x, global float *y, int columns) {
    global const float *row = matrix + get_global_id(0) * columns;
    float sum = 0;
    for (int k = 0; k < columns; k++) sum += row[k] * x[k];
    y[get_global_id(0)] = sum;
}
