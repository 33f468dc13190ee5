// Powers and roots.
//
// x^y is exp(y log(x)). The exponential magnifies the error of its argument several hundred
// times, so the logarithm and the product are each kept as a sum of a high and a low part.

// atanh(s), for |s| <= 0.172.
float __atanh_parts(float s, float *low) {
    float square = s * s;
    float cube = s * square, series = __atanh_fit(square);
    float high = fma(cube, series, s);
    *low = fma(cube, series, s - high);
    return high;
}

// Double has a wider range to magnify the error, so the cubic term needs a low part too.
double __atanh_parts(double s, double *low) {
    double square = s * s;
    double cube = s * square, third = 1.0 / 3;
    double cube_low = mad(s, fma(s, s, -square), fma(s, square, -cube));
    double rest = mad(cube, __atanh_rest_fit(square), cube_low * third);
    double high = fma(cube, third, s + rest);
    *low = fma(cube, third, s - high) + rest;
    return high;
}

// log(x) = n log(2) + 2 atanh(f / (2 + f)). The low part is meaningless unless the high is finite.
gentype __log_parts(gentype x, gentype *low) {
    gentype n, f = __split(x, &n);
    gentype inverse = 1 / (2 + f);
    gentype s = f * inverse;
    gentype s_low = fma(-s, f, mad(s, (gentype)-2, f)) * inverse;
    gentype part_low, part = __atanh_parts(s, &part_low);
    part_low += mad(s_low, s * s, s_low);
    gentype ln2 = M_LN2;
    gentype high = fma(n, ln2, part + part);
    gentype rounding = mad(part, (gentype)2, fma(n, ln2, -high));
    *low = mad(n, __ln2_low(x), mad(part_low, (gentype)2, rounding));
    return high;
}

// exp((y + y_low) log(x)). It is NaN where that product is zero times infinity.
gentype __power(gentype x, gentype y, gentype y_low) {
    gentype low, high = __log_parts(x, &low);
    gentype product = y * high;
    low = mad(y, low, fma(y, high, -product));
    if (y_low != 0)
        low = mad(y_low, high, low);
    return __exp_of_sum(product, low, (gentype)1);
}

gentype powr(gentype x, gentype y) { return __power(x, y, (gentype)0); }

// A negative x keeps its sign, and so gives NaN, unless y is an integer or x is infinite.
gentype pow(gentype x, gentype y) {
    gentype half_y = 0.5f * y;
    bool whole = y == rint(y), odd = whole & (half_y != rint(half_y));
    gentype base = whole ? fabs(x) : x;
    base = x == -INFINITY ? INFINITY : base;
    base = y == 0 ? 1 : base;
    gentype result = __power(base, base == 1 ? 0 : y, (gentype)0);
    return __flip(result, odd ? x : 0);
}

// What converting n to the type of x loses.
float __int_low(int n, float x) { return (float)(n & ~255) - (float)n + (float)(n & 255); }
double __int_low(int n, double x) { return 0; }

gentype pown(gentype x, int n) {
    gentype result = __power(fabs(x), (gentype)n, __int_low(n, x));
    return n == 0 ? 1 : n & 1 ? copysign(result, x) : result;
}

gentype rootn(gentype x, int n) {
    gentype y = 1 / (gentype)n;
    gentype result = __power(fabs(x), y, fma(-y, (gentype)n, (gentype)1) * y);
    return n & 1 ? copysign(result, x) : (n == 0) | (x < 0) ? NAN : result;
}

// x = 2^(3 k) a with a near one. From an estimate of 1 / cbrt(a), one Newton step gives cbrt(a).
gentype cbrt(gentype x) {
    gentype n, f = __split(fabs(x), &n);
    gentype third = 1.0 / 3, cbrt2 = 1.2599210498948732;
    gentype shifted = mad(n, third, __shifter(x));
    gentype left = mad(shifted - __shifter(x), (gentype)-3, n);
    gentype a = (f + 1) * (left == 0 ? 1 : left > 0 ? 2 : (gentype)0.5f);
    gentype inverse = __rcbrt_fit(f) * (left == 0 ? 1 : left > 0 ? 1 / cbrt2 : cbrt2);
    gentype slope = inverse * inverse;
    gentype root = a * slope;
    root = mad(fma(root * root, root, -a), slope * -third, root);
    root = as_gentype(as_ugentype(root) + (as_ugentype(shifted) << __fraction_bits(x)));
    return (x != 0) & (fabs(x) < INFINITY) ? copysign(root, x) : x;
}

// Both are scaled by the power of two in the larger, so that the squares stay in range.
gentype hypot(gentype x, gentype y) {
    ugentype field = as_ugentype((gentype)INFINITY);
    gentype a = fabs(x), b = fabs(y), least = __least_normal(x);
    gentype larger = __at_most(__at_least(__at_least(a, b), least), 1 / least);
    ugentype power = as_ugentype(larger) & field;
    gentype down = as_gentype(2 * as_ugentype((gentype)1) - power);
    gentype p = a * down, q = b * down;
    gentype result = sqrt(mad(p, p, q * q)) * as_gentype(power);
    return (a == INFINITY) | (b == INFINITY) ? INFINITY : result;
}
