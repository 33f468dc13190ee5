// args: -cl-std=CL1.2
// launch: 16 16
// expect: 5 6 0 0 0 0 0 5 6 0 0 0 0 0 5 6
// Optimizers shorten the zeroing of this array to the part that is not then written.
kernel void check(global int *out) {
  int id = get_global_id(0), row[7] = {5, 6};
  out[id] = row[(id + out[4095]) % 7];
}
