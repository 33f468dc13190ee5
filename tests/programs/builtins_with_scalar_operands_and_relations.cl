// args: -cl-std=CL1.2
// launch: 2 2
// expect: 8 8 16 8 -10 11 20 -10 -2 3 4 0 5 3 5 0 -6 -2 -4 -5 1 1 0 0 1100 1003 1009 1000 0 -6 1 0 8 8 32 8 -28 14 32 -28 -2 2 4 -1 5 2 5 5 -6 0 -4 -5 1 1 0 0 1100 1002 1008 1100 -2 -24 1 0
// A scalar operand applies to every element, and a true relation is -1 only in a vector.
kernel void check(global int *out) {
  int id = get_global_id(0);
  float4 x = (float4)(-3, 0.5f, 2, NAN) * (id + 1);
  int4 n = (int4)(-7, 3, 9, 0) - id;
  global int4 *rows = (global int4 *)out + 8 * id;
  rows[0] = convert_int4(8 * fmax(x, 1.0f));
  rows[1] = convert_int4(ldexp(mix(x.xyzx, (float4)4, 0.25f), 3));
  rows[2] = clamp(n, -2, 4);
  rows[3] = as_int4(min(as_uint4(n), 5u));
  rows[4] = isnan(x) + 2 * isless(x, (float4)1) + 4 * isnotequal(x, x.yyyy);
  rows[5] = (int4)(signbit(x.x), any(n), all(n), any(n.y));
  rows[6] = select(n, (int4)100, n) + select(0, 1000, n.z);
  rows[7] = (int4)(dot(x.xy, x.yz), dot(x.x, x.z), get_local_size(2 + id), get_group_id(3 + id));
}
