// Sine, cosine and tangent.
//
// |x| is n pi/2 + r with |r| about pi/4 at most, and the two low bits of n choose between the
// sine and cosine of r and their signs. sincos gives bit for bit what sin and cos give, so a
// compiler may merge those two.

// The huge cases follow Payne and Hanek: multiply by 2/pi piece by piece, each product exact,
// and drop multiples of four at once. They loop over the whole table rather than look up the
// pieces that matter, which keeps the code short and every load the same in all lanes.

// Adds `term` to a number of quarter turns that is kept as whole + part + error.
void __add_quarter_turns(double term, double *whole, double *part, double *error) {
    term = mad(rint(0.25 * term), -4.0, term);
    double sum = *part + term;
    *error += __sum_error(*part, term, sum);
    *whole += rint(sum);
    *part = sum - rint(sum);
}

float __reduce_huge(float a, float *n) {
    double scaled = a * 0x1p-512, whole = 0, part = 0, error = 0;
    #pragma unroll 1
    for (int i = 2; i < 10; i++)
        __add_quarter_turns(scaled * __two_over_pi[i], &whole, &part, &error);
    *n = (float)whole;
    return (float)(part * M_PI_2);
}

double __reduce_huge(double a, double *n) {
    double scaled = a * 0x1p-512, whole = 0, part = 0, error = 0;
    double top = as_double(as_ulong(scaled) & ~0ul << 29);
    double upper = as_double(as_ulong(scaled) & ~0ul << 5);
    double middle = upper - top, bottom = scaled - upper;
    #pragma unroll 1
    for (int i = 2; i < 52; i++) {
        double term = mad(middle, __two_over_pi[i - 1], top * __two_over_pi[i]);
        __add_quarter_turns(mad(bottom, __two_over_pi[i - 2], term), &whole, &part, &error);
    }
    *n = whole;
    return mad(part, M_PI_2, mad(part, __half_pi_low(a), error * M_PI_2));
}

// Up to here, three parts of pi/2 hold enough digits, and the rounded 2/pi finds n.
float __moderate_angle(float x) { return 0x1p17f; }
double __moderate_angle(double x) { return 0x1p45; }

// r, and n in the low bits of `quadrant`.
gentype __reduce_moderate(gentype a, ugentype *quadrant) {
    gentype shifted = mad(a, (gentype)M_2_PI, __shifter(a));
    gentype n = shifted - __shifter(a);
    *quadrant = as_ugentype(shifted);
    gentype r = fma(n, -__half_pi_low(a), fma(n, (gentype)-M_PI_2, a));
    return mad(n, -__half_pi_lowest(a), r);
}

gentype __reduce_angle(gentype a, ugentype *quadrant) {
    gentype r = __reduce_moderate(a, quadrant);
    if (a > __moderate_angle(a)) {
        gentype n;
        r = __reduce_huge(a, &n);
        *quadrant = as_ugentype(n + __shifter(a));
    }
    return r;
}

// The sine and cosine of quadrant * pi/2 + r.
gentype __sincos_reduced(gentype r, ugentype quadrant, gentype *cosine) {
    gentype square = r * r;
    gentype s = mad(r * square, __sin_fit(square), r);
    gentype c = mad(square, __cos_fit(square), (gentype)1);
    ugentype turn = quadrant << (8 * sizeof(r) - 2);
    ugentype odd = turn << 1;
    bool swap = as_igentype(odd) < 0;
    *cosine = __flip(swap ? s : c, as_gentype(turn ^ odd));
    return __flip(swap ? c : s, as_gentype(turn));
}

gentype sincos(gentype x, gentype *cosine) {
    ugentype quadrant;
    gentype r = __reduce_angle(fabs(x), &quadrant);
    return __flip(__sincos_reduced(r, quadrant, cosine), x);
}

gentype sin(gentype x) {
    gentype cosine;
    return sincos(x, &cosine);
}

gentype cos(gentype x) {
    gentype cosine;
    sincos(x, &cosine);
    return cosine;
}

gentype tan(gentype x) {
    gentype cosine, sine = sincos(x, &cosine);
    return sine / cosine;
}

// Here the reduction is exact. Adding zero makes a zero result positive, as it is specified.
gentype __sincospi(gentype x, gentype *cosine) {
    gentype a = fabs(x);
    a = mad(rint(0.5f * a), (gentype)-2, a);
    gentype shifted = mad(a, (gentype)2, __shifter(a));
    gentype r = mad(shifted - __shifter(a), (gentype)-0.5f, a) * (gentype)M_PI;
    gentype c, s = __sincos_reduced(r, as_ugentype(shifted), &c);
    *cosine = c + 0.0f;
    return __flip(s + 0.0f, x);
}

gentype sinpi(gentype x) {
    gentype cosine;
    return __sincospi(x, &cosine);
}

gentype cospi(gentype x) {
    gentype cosine;
    __sincospi(x, &cosine);
    return cosine;
}

gentype tanpi(gentype x) {
    gentype cosine, sine = __sincospi(x, &cosine);
    return sine / cosine;
}
