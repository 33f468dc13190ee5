// Taking floating-point numbers apart, putting them together, and rounding them. All exact.

// The formats. The argument only chooses the type.
int __fraction_bits(float x) { return 23; }
int __fraction_bits(double x) { return 52; }
int __bias(float x) { return 127; }
int __bias(double x) { return 1023; }
float __least_normal(float x) { return FLT_MIN; }
double __least_normal(double x) { return DBL_MIN; }

// From here on, the last place of a number is worth one.
float __integral(float x) { return 0x1p23f; }
double __integral(double x) { return 0x1p52; }

// Adding this rounds a small number to an integer n, and leaves n in the low bits of the sum.
// That is cheaper than a conversion, which most processors lack for vectors of double.
float __shifter(float x) { return 0x1.8p23f; }
double __shifter(double x) { return 0x1.8p52; }

// x times 2^n, where the low bits of `n` hold the integer. Two factors reach beyond the range
// of one; the first product is exact, so a denormal result is rounded once.
gentype __scale(gentype x, ugentype n) {
    ugentype biased = n + 2 * __bias(x);
    ugentype first = biased >> 1;
    ugentype second = biased - first;
    return x * as_gentype(first << __fraction_bits(x)) * as_gentype(second << __fraction_bits(x));
}

// Negates x where the sign bit of `sign` is set.
gentype __flip(gentype x, gentype sign) {
    return as_gentype(as_ugentype(x) ^ (as_ugentype(sign) & as_ugentype((gentype)-0.0f)));
}

// Unlike fmin and fmax, these keep a NaN, and are one instruction on x86.
gentype __at_most(gentype x, gentype limit) { return x > limit ? limit : x; }
gentype __at_least(gentype x, gentype limit) { return x < limit ? limit : x; }

// What the rounded sum of `large` and `small` lacks.
gentype __sum_error(gentype large, gentype small, gentype sum) { return large - sum + small; }

gentype frexp(gentype x, int *exponent) {
    bool denormal = fabs(x) < __least_normal(x);
    ugentype bits = as_ugentype(denormal ? x * __integral(x) : x);
    ugentype field = as_ugentype((gentype)INFINITY);
    int offset = __bias(x) - 1 + (denormal ? __fraction_bits(x) : 0);
    bool ordinary = (x != 0) & (fabs(x) < INFINITY);
    *exponent = ordinary ? (int)((bits & field) >> __fraction_bits(x)) - offset : 0;
    return ordinary ? as_gentype((bits & ~field) | as_ugentype((gentype)0.5f)) : x;
}

gentype ldexp(gentype x, int n) {
    int exponent;
    gentype fraction = frexp(x, &exponent);
    int limit = __bias(x) + 64;
    return __scale(fraction, (ugentype)clamp(exponent + clamp(n, -4096, 4096), -limit, limit));
}

int ilogb(gentype x) {
    int exponent;
    frexp(x, &exponent);
    int result = x == 0 ? FP_ILOGB0 : exponent - 1;
    result = fabs(x) == INFINITY ? INT_MAX : result;
    return x != x ? FP_ILOGBNAN : result;
}

gentype logb(gentype x) {
    int exponent;
    frexp(x, &exponent);
    gentype result = x == 0 ? -INFINITY : (gentype)(exponent - 1);
    return fabs(x) < INFINITY ? result : fabs(x);
}

gentype fract(gentype x, gentype *whole) {
    gentype below = floor(x);
    *whole = below;
    gentype part = __at_most(x - below, 1 - 0.5f / __integral(x));
    return (x == 0) | (fabs(x) == INFINITY) ? copysign((gentype)0, x) : part;
}

half fract(half x, half *whole) {
    float below;
    float part = fract((float)x, &below);
    *whole = (half)below;
    return (half)__at_most(part, 0x1.ffcp-1f);
}

gentype modf(gentype x, gentype *whole) {
    *whole = trunc(x);
    return copysign(fabs(x) == INFINITY ? 0 : x - trunc(x), x);
}

gentype round(gentype x) {
    gentype just_under_half = 0.5f - 0.25f / __integral(x);
    return trunc(x + copysign(just_under_half, x));
}

gentype nextafter(gentype x, gentype y) {
    igentype step = (x < y) == (x > 0) ? 1 : -1;
    gentype least = as_gentype((igentype)1);
    gentype next = x == 0 ? copysign(least, y) : as_gentype(as_igentype(x) + step);
    next = x == y ? y : next;
    return (x != x) | (y != y) ? x + y : next;
}

half nextafter(half x, half y) {
    int step = (x < y) == (x > 0) ? 1 : -1;
    half next = as_half((short)(x == 0 ? (y < 0 ? 0x8001 : 1) : as_short(x) + step));
    next = x == y ? y : next;
    return (x != x) | (y != y) ? x + y : next;
}

half nan(ushort code) { return as_half((ushort)(code | 0x7e00)); }
float nan(uint code) { return as_float(code | 0x7fc00000u); }
double nan(ulong code) { return as_double(code | 0x7ff8000000000000ul); }

gentype fdim(gentype x, gentype y) { return x <= y ? 0 : x - y; }

gentype maxmag(gentype x, gentype y) {
    return fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : fmax(x, y);
}

gentype minmag(gentype x, gentype y) {
    return fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : fmin(x, y);
}
