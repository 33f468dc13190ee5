// Exponentials and hyperbolic functions.
//
// exp(x) is 2^n exp(r), where n is the integer nearest x / log(2), and r = x - n log(2).

// Beyond these limits every caller's result is infinite or zero, and within them n fits __scale.
float __exp_limit(float x) { return 150; }
double __exp_limit(double x) { return 900; }

// n, and in the low bits of `field` the exponent field of 2^n.
gentype __nearest_power(gentype x, gentype factor, ugentype *field) {
    gentype shifter = __shifter(x) + __bias(x);
    gentype shifted = mad(x, factor, shifter);
    *field = as_ugentype(shifted);
    return shifted - shifter;
}

// fraction * 2^n, for an argument of x units of which each is `unit` in base e. Far out of range
// the reduction has failed, and only x counts.
gentype __exp_result(gentype fraction, ugentype field, gentype x, gentype unit) {
    gentype result = fraction * as_gentype(field << __fraction_bits(x));
    if (fabs(x) > (__bias(x) - 2) * (gentype)M_LN2 / unit) {
        gentype limit = __exp_limit(x) / unit;
        result = __scale(fraction, field - __bias(x));
        result = x > limit ? INFINITY : x < -limit ? 0 : result;
    }
    return result;
}

// exp(r), for |r| <= log(2) / 2.
gentype __exp_near_zero(gentype r) {
    return mad(mad(__exp_fit(r), r, (gentype)1), r, (gentype)1);
}

// exp(x) * 2^extra, where `extra` is 0 or -1, with no overflow on the way.
gentype __exp_scaled(gentype x, int extra) {
    ugentype field;
    gentype n = __nearest_power(x, (gentype)M_LOG2E, &field);
    gentype r = mad(n, -__ln2_low(x), fma(n, (gentype)-M_LN2, x));
    return __exp_result(__exp_near_zero(r), field + extra, x, (gentype)1);
}

// exp(r) - 1, for the r of high + low.
gentype __expm1_reduced(gentype high, gentype low, ugentype *field) {
    gentype n = __nearest_power(high, (gentype)M_LOG2E, field);
    high = fma(n, (gentype)-M_LN2, high);
    low = mad(n, -__ln2_low(high), low);
    gentype r = high + low;
    return high + mad(r * r, __exp_fit(r), low);
}

// factor * exp(high + low). With a factor of one, a result that the type can hold is exact.
gentype __exp_of_sum(gentype high, gentype low, gentype factor) {
    ugentype field;
    gentype fraction = 1 + __expm1_reduced(high, low, &field);
    return __exp_result(fraction * factor, field, high, (gentype)1);
}

gentype exp(gentype x) { return __exp_scaled(x, 0); }

gentype exp2(gentype x) {
    ugentype field;
    gentype ln2 = M_LN2, n = __nearest_power(x, (gentype)1, &field);
    return __exp_result(__exp_near_zero((x - n) * ln2), field, x, ln2);
}

gentype exp10(gentype x) {
    gentype high = x * (gentype)M_LN10;
    gentype low = mad(x, __ln10_low(x), fma(x, (gentype)M_LN10, -high));
    return __exp_of_sum(high, low, (gentype)1);
}

// exp(x) - 1, for an x so moderate that 2^n is a normal number.
gentype __expm1_moderate(gentype x) {
    ugentype field;
    gentype part = __expm1_reduced(x, (gentype)-0.0f, &field);
    gentype power = as_gentype(field << __fraction_bits(x));
    return mad(part, power, power - 1);
}

gentype expm1(gentype x) {
    gentype overflows = (__bias(x) + 1.25f) * (gentype)M_LN2;
    ugentype field;
    gentype clamped = __at_most(__at_least(x, (gentype)-40), overflows);
    gentype part = __expm1_reduced(clamped, (gentype)-0.0f, &field);
    gentype half_power = as_gentype((field - 1) << __fraction_bits(x));
    return fabs(x) < 0x1p-60f ? x : 2 * mad(part, half_power, half_power - 0.5f);
}

gentype sinh(gentype x) {
    gentype a = fabs(x), square = x * x;
    gentype half_exp = __exp_scaled(a, -1);
    gentype small = mad(a * square, __sinh_fit(square), a);
    return copysign(a < 1 ? small : half_exp - 0.25f / half_exp, x);
}

gentype cosh(gentype x) {
    gentype half_exp = __exp_scaled(fabs(x), -1);
    return half_exp + 0.25f / half_exp;
}

gentype tanh(gentype x) {
    gentype e = __expm1_moderate(2 * __at_most(fabs(x), (gentype)20));
    return copysign(e / (e + 2), x);
}
