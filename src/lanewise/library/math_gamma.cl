// The gamma function and its logarithm.
//
// Below 12, the recurrence gamma(x + 1) = x gamma(x) leads to gamma(1 + r) with |r| <= 1/2.
// Above, Stirling's series holds, and gamma(-a) = -pi / (a sinpi(a) gamma(a)).

// The factors between x and 1 + r, all exact. They multiply gamma(1 + r) if x is above one half,
// and otherwise divide it.
gentype __gamma_factors(gentype x, gentype r) {
    gentype product = 1;
    gentype last = x > 0.5f ? x - 1 : r;
    for (gentype factor = x > 0.5f ? r + 1 : x; factor <= last; factor += 1)
        product *= factor;
    return product;
}

// lgamma(a) is (a - 1/2) (log(a) - 1) plus this.
gentype __stirling_rest(gentype a) {
    gentype inverse = 1 / a;
    return mad(inverse, __stirling_fit(inverse * inverse), (gentype)0.41893853320467274178);
}

gentype __reflection(gentype a) { return (gentype)-M_PI / (a * sinpi(a)); }

bool __is_negative_integer(gentype x) { return (x < 0) & (x == rint(x)); }

gentype tgamma(gentype x) {
    gentype result;
    if (fabs(x) < 12) {
        gentype r = x == 0 ? x : x - rint(x);
        gentype product = __gamma_factors(x, r);
        gentype inverse = mad(r, __rgamma_fit(r), (gentype)1);
        result = x > 0.5f ? product / inverse : 1 / (product * inverse);
    } else {
        gentype a = __at_most(fabs(x), (gentype)(sizeof(x) == 4 ? 48 : 200));  // see __exp_limit
        gentype low, log_less_one = __log_parts(a, &low) - 1;
        gentype weight = a - 0.5f, rest = __stirling_rest(a);
        gentype product = weight * log_less_one;
        gentype high = product + rest;
        low = mad(weight, low, fma(weight, log_less_one, -product));
        low += __sum_error(product, rest, high);
        result = __exp_of_sum(__flip(high, x), __flip(low, x), x < 0 ? __reflection(-x) : 1);
    }
    return __is_negative_integer(x) ? NAN : result;
}

gentype lgamma_r(gentype x, int *sign) {
    gentype a = fabs(x), result;
    if (a < 12) {
        gentype r = x - rint(x);
        gentype product = fabs(__gamma_factors(x, r));
        // Near the zeros at 1 and 2, both logarithms are small and each has its full precision.
        result = (x > 0.5f ? log(product) : -log(product)) - log1p(r * __rgamma_fit(r));
    } else {
        result = mad(a - 0.5f, log(a) - 1, __stirling_rest(a));
        if (x < 0)
            result = log(fabs(__reflection(a))) - result;
    }
    bool pole = (x == 0) | __is_negative_integer(x);
    bool negative = (x < 0) & (floor(x) != 2 * floor(0.5f * floor(x)));
    *sign = pole ? 0 : negative ? -1 : 1;
    return pole ? INFINITY : result;
}

gentype lgamma(gentype x) {
    int sign;
    return lgamma_r(x, &sign);
}
