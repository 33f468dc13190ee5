// args: -cl-std=CL1.2
// launch: 1 1
// expect: 15 0
// Loops, switches, jumps and scopes.
#include "check.h"

typedef int T;

int classify(int n) {
  int r = 0;
  switch (n) {
    int unset;
  case 0:
  case 1: r += 1;
  case 2: r += 10; break;
  default: unset = 100; r += unset;
  case -5: r += 1000; break;
  case 10 ... 12: return -1;
  }
  return r;
}

int duff(int count) {
  int n = (count + 3) / 4, done = 0;
  switch (count % 4) {
  case 0: do { done++;
  case 3:      done++;
  case 2:      done++;
  case 1:      done++;
          } while (--n > 0);
  }
  return done;
}

inline int sign_of(int n) {
  if (n < 0) return -1;
  else if (n == 0) return 0;
  else return 1;
}

kernel void store(global int *to, int value) { *to = value; }

kernel void check(global int *out) {
  CHECK(classify(LATE(0)) == 11 && classify(LATE(2)) == 10 && classify(LATE(7)) == 1100);
  CHECK(classify(LATE(-5)) == 1000 && classify(LATE(11)) == -1);
  CHECK(duff(LATE(7)) == 7 && duff(LATE(8)) == 8 && duff(LATE(1)) == 1);
  CHECK(sign_of(LATE(-3)) == -1 && sign_of(LATE(0)) == 0 && sign_of(LATE(3)) == 1);

  int sum = 0;
#pragma unroll 2
  for (int i = 0, j = 10; i < LATE(10); i++, j--) {
    int j = 100;
    switch (i) { case 1: continue; case 2: break; default: sum += j; }
    if (i == 4) break;
    sum++;
  }
  CHECK(sum == 303);

  int n = LATE(0);
  do { if (++n < 3) continue; n += 10; } while (n < 5);
  CHECK(n == 13);
  __attribute__((opencl_unroll_hint(1))) while (n--) if (n < 4) break;
  CHECK(n == 3);
  if (n) if (!n) n = 50; else n = 60;
  CHECK(n == 60);
  switch (3) { case 1: n = 1; case 3: n++; case 4: n++; }
  switch ((uchar)LATE(255)) { case -1: n = 0; break; case 255: n++; }
  CHECK(n == 63);

  n = 0;
  if (LATE(1)) goto inside;
  while (n < 5) { n += 10; inside: n++; }
  if (0) { hidden: n += 100; goto end; }
  goto hidden;
end:
  CHECK(n == 112);

  { T T = 3; { typedef char T; CHECK(sizeof(T) == 1); } CHECK(T * 2 == 6); }
  { enum { n = 7 }; struct T { char c[n]; }; CHECK(sizeof(struct T) == 7 && sizeof(T) == 4); }
  { int min = 2, dot = 3; CHECK(min + dot == 5); }
  store(out + 100, 42);
  CHECK(out[100] == 42);
}
