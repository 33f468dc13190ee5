// args: -cl-std=CL1.2
// launch: 1 1
// expect: 22 0
// Operands that may not be evaluated: &&, ||, ?:, sizeof and their kin.
#include "check.h"

typedef struct { int a, b; } Pair;

int bump(int *counter) { return ++*counter; }
void clear(int *counter) { *counter = 0; }

kernel void check(global int *out) {
  int no = LATE(0), yes = LATE(1), n = 0, m = 0, calls = 0;
  CHECK(!(no && n++) && n == 0 && (yes || n++) && n == 0);
  CHECK((yes && ++n) && n == 1 && (no || ++n) && n == 2);
  CHECK(!(yes && (no && (m = 5))) && m == 0 && ((no || (m += 2)) && (m *= 3)) && m == 6);
  CHECK(!(0 && n++) && (1 || n++) && n == 2 && (1 && n++) && n == 3);
  CHECK((no ? n++ : m++) == 6 && n == 3 && m == 7);
  CHECK((yes ? (no ? (n = 10) : (n += 1)) : (n = 20)) == 4 && n == 4);
  CHECK((1 ? (yes ? n++ : m++) : (n = 0)) == 4 && n == 5 && m == 7);
  CHECK((no ? 1 : no ? 2 : yes ? bump(&calls) + 2 : bump(&calls)) == 3 && calls == 1);
  CHECK((no && 1 / no) == 0 && (no ? 1 % no : 9) == 9);
  global int *null = no ? out : 0;
  CHECK(!(null && *null) && (null ? *null : 4) == 4);
  CHECK((no ?: 5) == 5 && (bump(&calls) ?: 9) == 2 && calls == 2);
  CHECK((yes ? -1 : 1u) > 0 && (yes ? 1 : 0.5f) / 2 == 0.5f && SAME_TYPE(yes ? 'a' : 1L, long));
  CHECK(n + (yes ? (m = 1) : 0) + 1 == 7);
  yes ? clear(&calls) : (void)bump(&calls);
  CHECK(calls == 0);

  Pair p = {1, 2}, q = {3, 4};
  CHECK((no ? p : q).b == 4 && (yes ? &p : &q)->a == 1);
  CHECK(sizeof(n++) == 4 && sizeof(bump(&calls) && n++) == 4 && n == 5 && calls == 0);
  CHECK((n = 1, m = n + 1, m + 1) == 3);
  CHECK(__builtin_choose_expr(0, n++, 2.5f) == 2.5f && n == 1);
  CHECK(_Generic(1.0f, int: n++, float: 7, default: 8) == 7 && _Generic(p, int: 1, default: 2) == 2);
  CHECK(({ int t = n; for (int i = 0; i < 3; i++) t *= 2; t + 1; }) == 9);
  CHECK((no && ({ while (n < 9) n++; 1; })) == 0 && n == 1);
  CHECK((yes && ({ while (n < 9) n++; 1; })) == 1 && n == 9);
}
