// Exponentials and hyperbolic functions.
//
// exp(x) is 2^n exp(r), where n is the integer nearest x / log(2), and r = x - n log(2).

// Beyond these limits every caller's result is infinite or zero, and within them n fits __scale.
float __exp_clamp(float x) { return __at_most(__at_least(x, -150.0f), 150.0f); }
double __exp_clamp(double x) { return __at_most(__at_least(x, -900.0), 900.0); }

// exp(r), for |r| <= log(2) / 2.
gentype __exp_near_zero(gentype r) {
    return mad(mad(__exp_fit(r), r, (gentype)1), r, (gentype)1);
}

// exp(x) * 2^extra, with no overflow on the way.
gentype __exp_scaled(gentype x, int extra) {
    x = __exp_clamp(x);
    gentype shifted = mad(x, (gentype)M_LOG2E, __shifter(x));
    gentype n = shifted - __shifter(x);
    gentype r = mad(n, -__ln2_low(x), fma(n, (gentype)-M_LN2, x));
    return __scale(__exp_near_zero(r), as_ugentype(shifted) + extra);
}

// exp(r) - 1 for the r of high + low, and n in the low bits of `power`.
gentype __expm1_reduced(gentype high, gentype low, ugentype *power) {
    gentype shifted = mad(high, (gentype)M_LOG2E, __shifter(high));
    gentype n = shifted - __shifter(high);
    *power = as_ugentype(shifted);
    high = fma(n, (gentype)-M_LN2, high);
    low = mad(n, -__ln2_low(high), low);
    gentype r = high + low;
    return high + mad(r * r, __exp_fit(r), low);
}

// factor * exp(high + low). With a factor of one, a result that the type can hold is exact.
gentype __exp_of_sum(gentype high, gentype low, gentype factor) {
    gentype clamped = __exp_clamp(high);
    ugentype n;
    gentype fraction = 1 + __expm1_reduced(clamped, clamped == high ? low : 0, &n);
    return __scale(fraction * factor, n);
}

gentype exp(gentype x) { return __exp_scaled(x, 0); }

gentype exp2(gentype x) {
    gentype limit = __bias(x) + 64;
    x = __at_most(__at_least(x, -limit), limit);
    gentype shifted = x + __shifter(x);
    gentype r = (x - (shifted - __shifter(x))) * (gentype)M_LN2;
    return __scale(__exp_near_zero(r), as_ugentype(shifted));
}

gentype exp10(gentype x) {
    gentype high = x * (gentype)M_LN10;
    gentype low = mad(x, __ln10_low(x), fma(x, (gentype)M_LN10, -high));
    return __exp_of_sum(high, low, (gentype)1);
}

// exp(x) - 1, for an x so moderate that 2^n is a normal number.
gentype __expm1_moderate(gentype x) {
    ugentype n;
    gentype part = __expm1_reduced(x, (gentype)-0.0f, &n);
    gentype power = as_gentype((n + __bias(x)) << __fraction_bits(x));
    return mad(part, power, power - 1);
}

gentype expm1(gentype x) {
    gentype overflows = (__bias(x) + 1.25f) * (gentype)M_LN2;
    ugentype n;
    gentype clamped = __at_most(__at_least(x, (gentype)-40), overflows);
    gentype part = __expm1_reduced(clamped, (gentype)-0.0f, &n);
    gentype half_power = as_gentype((n + (__bias(x) - 1)) << __fraction_bits(x));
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
