// args: -cl-std=CL1.2
// launch: 1 1
// expect: 22 0
// Vector literals, swizzles, operators and reinterpretation.
#include "check.h"

#define EQUAL(a, b) all((a) == (b))
typedef float pair __attribute__((ext_vector_type(2)));

kernel void check(global int *out) {
  int4 v = (int4)(LATE(1), 2, 3, 4);
  int8 w = (int8)(v.wz, 0, v, 9);
  CHECK(EQUAL(w, (int8)(4, 3, 0, 1, 2, 3, 4, 9)) && EQUAL((int4)(v.y), 2) && EQUAL((int4)v.z, 3));
  CHECK(EQUAL(w.lo, (int4)(4, 3, 0, 1)) && EQUAL(w.odd.hi, (int2)(3, 9)) && w.even.even.y == 2);
  CHECK(EQUAL(w.s701, (int3)(9, 4, 3)) && EQUAL(v.xxxxyyyy.hi, 2) && (int2)(5, 6).y == 6);
  int16 wide = (int16)(w, w + 10);
  CHECK(wide.sf == 19 && wide.SA == 10 && wide[LATE(9)] == 13);

  v.wx = v.xw;
  CHECK(EQUAL(v, (int4)(4, 2, 3, 1)));
  v.hi.x += 10;
  v.even *= 2;
  v[LATE(1)]++;
  w.hi.odd = 7;
  CHECK(EQUAL(v, (int4)(8, 3, 26, 1)) && EQUAL(w.hi, (int4)(2, 7, 4, 7)));

  int3 t = (int3)(LATE(1), 2, 3);
  t.hi = (int2)(30, 40);
  CHECK(EQUAL(t, (int3)(1, 2, 30)) && t.hi.x == 30 && t.odd.x == 2);
  CHECK(sizeof t == 16 && vec_step(t) == 4 && vec_step(char) == 1 && vec_step(float8) == 8);

  global int4 *memory = (global int4 *)(out + 64);
  *memory = (int4)(1, 2, 3, 4);
  memory->zx = (int2)(5, 6);
  memory[0].y <<= 2;
  (*memory)[LATE(3)] -= 1;
  CHECK(out[64] == 6 && out[65] == 8 && out[66] == 5 && out[67] == 3);

  float4 f = (float4)(LATE(1), 0, -2.5f, 4);
  CHECK(EQUAL(f > 0, (int4)(-1, 0, 0, -1)) && EQUAL(!f, (int4)(0, -1, 0, 0)));
  CHECK(EQUAL(f && convert_float4(v > 3) ? 1 : 0, (int4)(1, 0, 1, 0)));
  CHECK(EQUAL(2 * f + 1, (float4)(3, 1, -4, 9)) && EQUAL(f.x * f.w - f, (float4)(3, 4, 6.5f, 0)));
  CHECK(EQUAL((int4)(1, -1, 0, INT_MIN) ? f : 7.0f, (float4)(7, 0, 7, 4)));
  CHECK(EQUAL(LATE(0) ? f : 1, 1.0f) && EQUAL((int4)(bool)LATE(1), -1));
  CHECK(SAME_TYPE((double2)0 < 1, long2) && SAME_TYPE((uchar4)0 == (uchar4)1, char4));

  uchar4 bytes = (uchar4)(LATE(200), 1, 2, 128);
  CHECK(EQUAL(bytes + bytes, (uchar4)(144, 2, 4, 0)) && EQUAL(bytes << LATE(9), (uchar4)(144, 2, 4, 0)));
  CHECK(EQUAL(as_char4(bytes) >> (char4)(1), (char4)(-28, 0, 1, -64)) && (++bytes).w == 129);
  CHECK(as_uint(bytes) == 0x810302c9 && EQUAL(as_int4(t).xyz, t) && EQUAL(as_int3(v), v.xyz));
  CHECK(as_long2(t).x == 0x200000001 && as_float3(as_uint3(f.xyz)).z == -2.5f);

  pair braces = {LATE(1), 2}, splats[2] = {3, 4};
  CHECK(EQUAL(braces + splats[1], (float2)(5, 6)) && (float4){braces, 3, 4}.z == 3);
  CHECK(EQUAL(__builtin_shufflevector(v, -v, 7, 0), (int2)(-1, 8)));
  CHECK(EQUAL(__builtin_convertvector(f, int4), (int4)(1, 0, -2, 4)));
}
