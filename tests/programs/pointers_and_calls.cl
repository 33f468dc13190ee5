// args: -cl-std=CL2.0
// launch: 1 1
// expect: 20 0
// Pointers in every address space, overloading, and clang's built-in forms.
#include "check.h"

#define OVERLOADED __attribute__((overloadable))
OVERLOADED int which(int n) { return 1; }
OVERLOADED int which(long n) { return 2; }
OVERLOADED int which(double n) { return 3; }
OVERLOADED int which(float2 n) { return 4; }
OVERLOADED int which(global int *p) { return 5; }
OVERLOADED int which(const int *p) { return 6; }
int mad24(int a) { return a + 1; }  // hides the built-in

int total(const int values[static 2][3]) { return values[0][0] + values[1][2]; }
void twice(int *p) { *p *= 2; }

global int counter = 5;
int *global alias = &counter;
int next(void) { static int calls; return ++calls; }

kernel void check(global int *out) {
  local int shared[4];
  int own = LATE(3), matrix[2][3] = {{1, 2, 3}, {4, 5, LATE(6)}};
  shared[1] = 4;
  out[100] = 5;
  twice(&own), twice(shared + 1), twice(&100[out]);
  CHECK(own == 6 && shared[1] == 8 && out[100] == 10 && total(matrix) == 7);
  int *any = LATE(1) ? (int *)shared : &own;
  CHECK(SAME_TYPE(to_local(any), local int *) && ((local int *)any)[1] == 8 && any == shared);

  int (*row)[3] = matrix, *last = &matrix[1][2];
  CHECK((*++row)[1] == 5 && last - matrix[0] == 5 && *matrix - last == -5 && last > *row);
  CHECK(*(last - (uint)LATE(2)) == 4 && last[(char)LATE(-1)] == 5 && *(LATE(1) + *matrix) == 2);
  CHECK(*(global int *)((uintptr_t)out + 400) == 10 && sizeof matrix[0] == 12 && sizeof &matrix == sizeof last);
  int masked = (own + 1) & own, **indirect = &last;
  CHECK(masked == 6 && **indirect == 6 && *(uchar *)&masked == 6);
  volatile int changing = 1;
  changing += 2;
  CHECK(changing == 3);

  CHECK(which('a') == 1 && which((short)1) == 1 && which(1L) == 2 && which(1.0f) == 3);
  CHECK(which((float2)0) == 4 && which(out) == 5 && which(&own) == 6 && mad24(1) == 2);
  CHECK(SAME_TYPE(pow(2.0f, 2), float) && SAME_TYPE(max((float4)0, 1), float4) && SAME_TYPE(abs(-1), uint));
  CHECK(next() == 1 && next() == 2 && ++*alias == 6 && counter == 6);

  CHECK(__builtin_clz(LATE(1)) == 31 && __builtin_ctzl(LATE(8)) == 3 && __builtin_popcount(LATE(-1)) == 32);
  CHECK(__builtin_ffs(LATE(0)) == 0 && __builtin_ffs(LATE(12)) == 3 && __builtin_parity(LATE(7)) == 1);
  CHECK(__builtin_bswap32(LATE(0x01020304)) == 0x04030201 && __builtin_rotateleft8(LATE(0x81), 1) == 3);
  CHECK(__builtin_expect(own, 0) == 6 && __builtin_constant_p(1 + 2) && !__builtin_constant_p(out[4095]));
  CHECK(__builtin_fabsf(LATE(-2)) == 2 && SAME_TYPE(__builtin_sqrt(4), double));
  uchar byte;
  long wide;
  ulong huge;
  CHECK(__builtin_add_overflow(LATE(200), 100, &byte) && byte == 44 && !__builtin_sub_overflow(LATE(3), 3, &byte));
  CHECK(__builtin_mul_overflow(LONG_MIN, (long)LATE(-1), &wide) && !__builtin_mul_overflow(LONG_MAX, (long)LATE(-1), &wide));
  CHECK(__builtin_sub_overflow((ulong)LATE(0), 1UL, &huge) && huge == ULONG_MAX && __builtin_add_overflow(huge, huge, &huge));
  __builtin_memcpy(matrix[0], matrix[1], 8);
  __builtin_memset(last, 1, 4);
  CHECK(matrix[0][1] == 5 && matrix[0][2] == 3 && *last == 0x01010101);
}
