// args: -cl-std=CL3.0
// launch: 4 4
// expect: 101031 118082 101051 118132 1133 1128 1125 1123
// Initializers point into other variables, and one kernel calls another.
typedef struct { char tag; global int *at; constant char *text; } Entry;

global int numbers[] = {3, 5, 8, 13};
global char letter = 'x';
global Entry entries[] = {{1, numbers, "one"}, {2, &numbers[2], "seven"}};
global int *global last = numbers + 3;
char *anywhere = &letter;

kernel void store(global int *to, int value) { *to = value; }

kernel void check(global int *out) {
  int id = get_global_id(0);
  global Entry *entry = &entries[id % 2];
  store(out + id, entry->tag + 10 * entry->at[id / 2] + 1000 * entry->text[2]);
  store(out + 4 + id, last[-id] + *anywhere + 1000 * (to_global(anywhere) != 0));
}
