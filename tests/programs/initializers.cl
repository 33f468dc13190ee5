// args: -cl-std=CL2.0
// launch: 1 1
// expect: 15 0
// Initializers of private and constant objects, and constant expressions.
#include "check.h"

typedef struct { int x, y; } Point;
typedef struct { char name[4]; Point corners[2]; float2 scale; } Shape;
typedef union { uchar bytes[4]; float real; uint bits; } Word;

constant int COUNT = 3;
constant int primes[] = {2, 3, 5, 7, [6] = 17};
constant int grid[2][COUNT] = {1, 2, 3, {4}};
constant Shape shapes[] = {{"ab", 1, 2, 3, 4, (float2)(5, 6)}, [2].corners[1].y = 9, 0.5f};
constant Word words[] = {{1, 2}, {.real = 1.0f}, {.bits = 7, .real = 2.0f}};
constant int *constant third = &primes[1] + 1;
constant char *constant names[] = {"zero", "one" "!"};
constant float4 folded = (float4)(1, 2, 3, 4) * 2 + (COUNT > 2 ? 1 : 0);
constant Point origin = (Point){.y = sizeof primes / sizeof *primes};
constant bool truths[] = {0, 2, 0.5f};
extern constant int later[];
int read_later(int i) { return later[i]; }
constant int later[] = {8, 9};

kernel void check(global int *out) {
  CHECK(sizeof primes == 28 && primes[LATE(6)] == 17 && primes[LATE(5)] == 0);
  CHECK(grid[LATE(0)][2] == 3 && grid[LATE(1)][0] == 4 && grid[1][LATE(2)] == 0);
  constant Shape *shape = shapes + LATE(0);
  CHECK(shape->name[1] == 'b' && shape->corners[1].x == 3 && shape->scale.y == 6);
  CHECK(shape[2].corners[1].y == 9 && shape[2].scale.y == 0.5f && shape[1].name[0] == 0);
  CHECK(words[LATE(0)].bits == 0x201 && words[LATE(1)].bits == 0x3f800000 && words[2].real == 2);
  CHECK(third[LATE(0)] == 5 && names[LATE(1)][3] == '!' && "xyz"[LATE(2)] == 'z');
  CHECK(folded.w == 9 && origin.y == 7 && truths[LATE(1)] + truths[LATE(2)] == 2);
  CHECK(read_later(LATE(1)) == 9 && sizeof later == 8 && sizeof __func__ == 6);

  const int length = COUNT + 1;
  for (int round = 0; round < LATE(2); round++) {
    int partial[length] = {LATE(1), 2};
    out[100] += partial[3]++ + partial[LATE(0)];
  }
  CHECK(out[100] == 2);
  int table[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20};
  table[LATE(3)] = 0;
  CHECK(table[LATE(19)] == 20 && table[3] == 0);
  int ranges[8] = {[1 ... 3] = LATE(5), 6, [2] = 0};
  CHECK(ranges[1] == 5 && ranges[2] == 0 && ranges[3] == 5 && ranges[4] == 6 && ranges[5] == 0);

  Point a = {.y = 2, .x = LATE(1)};
  Shape mine = {.corners = {a, {.y = 7}}, .name = {"abcd"}, .corners[1].x = 8};
  CHECK(mine.corners[0].y == 2 && mine.corners[1].x == 8 && mine.corners[1].y == 7);
  CHECK(mine.name[3] == 'd' && mine.scale.x == 0);
  char text[] = "hi", roomy[5] = "a";
  CHECK(sizeof text == 3 && text[LATE(2)] == 0 && roomy[LATE(4)] == 0);
  int *literal = (int[]){4, 5, LATE(6)}, scalar = {3};
  Point *pointed = &(Point){1, 2};
  pointed->x += literal[2];
  CHECK(pointed->x == 7 && scalar == 3 && (Point){LATE(3)}.y == 0);
}
