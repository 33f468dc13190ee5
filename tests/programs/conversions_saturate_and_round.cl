// args: -cl-std=CL1.2
// launch: 4 4
// expect: -2 -2 0 -128 0 2147483647 0 16777215 -129 -129 -128 32767 2 3 2 127 65535 16777217 65536 65536 16777218 16777216 16777216 32767 301 127 255 -128 0 2147483647 0 16711679 -16777218 -16777218 -16777220 32767 -2147483648 -128 0 127 65535 70000 273 273 70000 70000 70000 32767
// Each pairing of signs, widths, saturation and rounding has an instruction of its own in SPIR-V.
constant float floats[] = {-2.5f, 2.5f, 300.7f, -1e20f};
constant int ints[] = {-129, 16777217, -16777219, 70000};

kernel void check(global int *out) {
  int id = get_global_id(0), n = ints[id];
  float x = floats[id];
  out += 12 * id;
  out[0] = convert_int_sat_rte(x);
  out[1] = convert_char_sat_rtp(x);
  out[2] = convert_uchar_sat_rtn(x);
  out[3] = convert_char_sat(n);
  out[4] = convert_ushort_sat(n);
  out[5] = convert_int_sat((uint)n);
  out[6] = convert_ulong_sat(n) >> 8;
  out[7] = convert_long((uint)n) >> 8;
  out[8] = convert_float_rtp(n);
  out[9] = convert_float_rtz(n);
  out[10] = convert_float_rtn(n + 0.25);
  out[11] = convert_short2_sat((uint2)(n, 1)).x;
}
