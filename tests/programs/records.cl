// args: -cl-std=CL1.2
// launch: 1 1
// expect: 15 0
// The layout of structs, unions and enums, and records as values.
#include "check.h"

#define OFFSET(type, member) ((size_t)&((type *)0)->member)

typedef struct { char c; long l; short s; } Plain;
typedef struct __attribute__((packed)) { char c; int i; float4 v; } Packed;
typedef struct { char c; int i __attribute__((aligned(32))); char d; } Aligned;
typedef struct { char c; int i __attribute__((packed)); short s; } OnePacked;
typedef struct { char c; Aligned inner; Packed tail[2]; } Nested;
typedef struct { char c[3]; } __attribute__((aligned(8))) Rounded;
#pragma pack(push, 2)
typedef struct { char c; long l; char d; } Pragma;
#pragma pack(pop)
typedef struct { int kind; union { struct { short lo, hi; }; int both; }; } Anonymous;
typedef union { float3 v; float f[4]; } Spare;
typedef union { struct { char c; int i; } s; uchar bytes[8]; } Holes;
typedef struct { int n; float items[]; } Flexible;
typedef struct { int a[50]; bool flag; } Big;
typedef uint Unaligned __attribute__((aligned(1)));
enum Colour { RED, GREEN = 5, BLUE, MINUS = -2 };
enum __attribute__((packed)) Small { TINY = 200 };
constant size_t where = OFFSET(Anonymous, both);
struct Node { struct Node *next; int value; };

Big doubled(Big b) {
  for (int i = 0; i < 50; i++) b.a[i] *= 2;
  return b;
}
__attribute__((noinline)) Plain changed(Plain p) { p.l++; return p; }
__attribute__((noinline)) Spare spare(Spare s) { return s; }
__attribute__((noinline)) Holes holes(Holes h) { return h; }

kernel void check(global int *out) {
  CHECK(sizeof(Plain) == 24 && OFFSET(Plain, s) == 16 && __alignof__(Plain) == 8);
  CHECK(sizeof(Packed) == 21 && OFFSET(Packed, v) == 5 && __alignof__(Packed) == 1);
  CHECK(sizeof(Aligned) == 64 && OFFSET(Aligned, d) == 36 && sizeof(OnePacked) == 8);
  CHECK(sizeof(Nested) == 160 && __builtin_offsetof(Nested, tail[1].i) == 118 && where == 4);
  CHECK(sizeof(Rounded[2]) == 16 && sizeof(Pragma) == 12 && sizeof(Flexible) == 4);
  char sized[__builtin_offsetof(Nested, inner.d)];
  CHECK(sizeof sized == 68 && BLUE == 6 && sizeof(enum Small) == 1 && (enum Colour)LATE(-1) < 0);

  global Nested *nested = (global Nested *)(out + 64);
  nested[LATE(1)].inner.i = 77;
  nested->tail[LATE(1)].i = 0x04030201;
  CHECK(out[64 + 56] == 77 && ((global uchar *)nested)[120] == 3);
  CHECK(*(global Unaligned *)((global char *)nested + 118) == 0x04030201);
  global Flexible *flexible = (global Flexible *)(out + 200);
  flexible->items[LATE(2)] = 1;
  CHECK(out[203] == 0x3f800000);

  Anonymous anonymous = {1};
  anonymous.hi = LATE(2);
  CHECK(anonymous.both == 0x20000 && sizeof anonymous == 8);

  Plain p = {1, LATE(2), 3}, q = changed(p), r;
  CHECK(p.l == 2 && q.l == 3 && changed(q).l == 4 && (r = q).s == 3 && r.c == 1);
  Spare s;
  s.f[3] = LATE(9);
  Holes h;
  h.bytes[2] = LATE(8);
  CHECK(spare(s).f[3] == 9 && holes(h).bytes[2] == 8);

  Big big = {{[49] = LATE(4)}, 7}, other = doubled(big);
  global Big *kept = (global Big *)(out + 256);
  kept[1] = kept[0] = other;
  CHECK(big.a[49] == 4 && kept[1].a[49] == 8 && doubled(kept[1]).a[49] == 16 && kept[1].flag == 1);
  big = doubled(LATE(0) ? big : LATE(1) ? doubled(big) : kept[0]);
  CHECK(big.a[49] == 16 && (LATE(1) ? kept[0] : big).a[49] == 8 && ({ big; }).flag);

  struct Node last = {0, 2}, first = {&last, 1};
  CHECK(first.next->value == 2 && !first.next->next);
}
