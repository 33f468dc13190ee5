// out[0] counts the checks that hold, and out[1] is the line of the first one that does not.
#define CHECK(...) check_at(out, __LINE__, (__VA_ARGS__))
#define SAME_TYPE(expression, type) __builtin_types_compatible_p(__typeof__(expression), type)
// A number that is not known until the kernel runs.
#define LATE(number) (out[4095] + (number))

static void check_at(global int *out, int line, bool holds) {
  if (holds) out[0]++;
  else if (!out[1]) out[1] = line;
}
