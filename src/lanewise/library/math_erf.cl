// The error function and its complement.

// From here on, erf(x) rounds to one.
float __erf_limit(float x) { return 4.2f; }
double __erf_limit(double x) { return 6.2; }

// Written as 1 - exp(-a P(a)), one polynomial serves both small and large arguments.
gentype erf(gentype x) {
    gentype a = __at_most(fabs(x), __erf_limit(x));
    return copysign(__expm1_moderate(-a * __erf_fit(a)), x);
}

// exp(-a^2) times a slowly varying factor, which is a polynomial once a is mapped to [-1, 1).
gentype erfc(gentype x) {
    gentype a = __at_most(fabs(x), (gentype)28);
    gentype inverse = 1 / (a + 2), square = a * a;
    gentype factor = __erfc_fit(mad(a + a, inverse, (gentype)-1)) * inverse;
    gentype tail = __exp_of_sum(-square, fma(-a, a, square), factor);
    return x == 0 ? 1 : x < 0 ? 2 - tail : tail;
}
