// args: -cl-std=CL1.2
// launch: 1 1
// expect: 25 0
// Literals, promotions, conversions and the operators on scalars.
#include "check.h"

kernel void check(global int *out) {
  CHECK(SAME_TYPE(2147483647, int) && SAME_TYPE(2147483648, long) && SAME_TYPE(0x80000000, uint));
  CHECK(SAME_TYPE(4294967296u, ulong) && SAME_TYPE(0x8000000000000000, ulong) && SAME_TYPE(1Lu, ulong));
  CHECK(017 == 15 && 0b101 == 5 && 0xfF == 255 && 0x1.8p1f == 3 && .5e1f == 5 && 1.f == 1);
  CHECK('a' == 97 && '\377' == -1 && '\x41' == 65 && '\n' == 10 && sizeof 'a' == 4);
  // Just above the midpoint of two floats, and too close to it for a double to tell.
  CHECK(1.00000005960464477539062500001f == 1.00000011920928955078125f);
  CHECK(1.000000059604644775390625f == 1.0f);

  char c = LATE(-100);
  uchar u = LATE(200);
  CHECK(c + c == -200 && u + u == 400 && SAME_TYPE(u + u, int) && ~u == -201 && -u == -200);
  CHECK(LATE(-1) > 1u && LATE(-1) < 1L && (long)LATE(-1) < 1u && LATE(-1) > 1UL);
  CHECK(LATE(-7) / 2 == -3 && LATE(-7) % 2 == -1 && (uint)LATE(-7) / 2 == 2147483644);
  CHECK(LATE(-8) >> 1 == -4 && (uint)LATE(-8) >> 1 == 2147483644);
  CHECK(1 << LATE(33) == 2 && 1L << LATE(33) == 8589934592 && 1L << LATE(65) == 2);
  CHECK(u << LATE(9) == 102400 && SAME_TYPE(1 << 1L, int));
  CHECK((u += 100) == 44 && (c *= 3) == -44 && (u >>= 1) == 22 && (u /= -1) == 234);
  CHECK(c++ == -44 && ++c == -42 && c-- == -42 && --c == -44);
  u = LATE(255);
  CHECK(++u == 0 && u-- == 0 && u == 255);

  int i = LATE(7);
  i *= 1.5f;
  CHECK(i == 10 && (int)(LATE(-3) / 2.0f) == -1 && (uint)(LATE(3) * 1e9f) == 3000000000u);
  CHECK((float)(uint)LATE(-1) == 4294967296.0f && (long)(uint)LATE(-1) == 4294967295);
  CHECK(SAME_TYPE(1L + 1.0f, float) && SAME_TYPE(1.0f + 1.0, double) && SAME_TYPE(1 < 2.0, int));

  bool b = LATE(256), flags[2] = {LATE(1) / 4.0f, 0};
  CHECK(b == 1 && b + b == 2 && flags[0] == 1 && !flags[1] && sizeof flags == 2);
  CHECK(++b == 1 && --b == 0 && --b == 1 && (b += 2) == 1);

  float x = LATE(2), y = LATE(3), nan = LATE(0) / (float)LATE(0);
  CHECK(x * y + 1 == 7 && 1 - x * y == -5 && x * y - y * y == -3 && x * y + 0.5 == 6.5);
  CHECK((x -= x * y) == -4 && x++ == -4 && x == -3);
  CHECK(nan != nan && !(nan == nan) && !(nan < 1) && !(nan >= 1) && nan && !!nan);
  CHECK(as_uint(-(float)LATE(0)) == 0x80000000 && as_float(LATE(0x3f800000)) == 1);
  CHECK(1 + 2 * 3 << 1 == 14 && (LATE(6) & 3 | 8 ^ 1) == 11 && 10 - LATE(3) - 2 == 5);
}
