// args: -cl-std=CL1.2
// launch: 16 16
// expect: 5000 410442 420544 435346 440748 450850 465652 471054 481156 5909 411351 421453 436255 441657 451759 466561
// Structs that hold arrays go into and out of functions that are not inlined.
typedef struct { long terms[9]; } Series;
typedef struct { int pair[2]; } Small;

__attribute__((noinline)) int consume(Series series, int at) {
  series.terms[at] += get_local_id(0);
  return series.terms[at];
}

__attribute__((noinline)) Small produce(int seed) {
  Small small = {{seed, seed + get_local_id(0)}};
  return small;
}

kernel void check(global int *out) {
  int id = get_global_id(0);
  Series series = {{0}};
  for (int i = 1; i < 9; i++) series.terms[i] = 40 + i;
  Small chosen = id % 3 ? produce(3) : produce(50);
  out[id] = consume(series, id % 9) + 100 * chosen.pair[1] + 10000 * series.terms[id % 9];
}
