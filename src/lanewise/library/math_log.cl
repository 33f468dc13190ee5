// Logarithms and inverse hyperbolic functions.
//
// log(x) is n log(2) + log(1 + f), where x = 2^n (1 + f) and 1 + f is within sqrt(2) of one.

// The signed integer above the fraction.
float __exponent_field(uint bits) { return (int)bits >> 23; }

double __exponent_field(ulong bits) {
    return as_double(bits >> 52 ^ as_ulong(0x1p52 + 2048)) - (0x1p52 + 2048);
}

// 1 + f and n, for a positive normal number.
gentype __split_normal(gentype x, gentype *n) {
    ugentype least = as_ugentype((gentype)M_SQRT1_2);
    ugentype offset = as_ugentype(x) - least;
    *n = __exponent_field(offset);
    return as_gentype((offset & (as_ugentype(__least_normal(x)) - 1)) + least);
}

bool __is_positive_normal(gentype x) {
    ugentype least = as_ugentype(__least_normal(x));
    return as_ugentype(x) - least < as_ugentype((gentype)INFINITY) - least;
}

// `result` if x is positive and finite, and otherwise the logarithm of x.
gentype __log_special(gentype x, gentype result) {
    result = x < INFINITY ? result : x;
    return x > 0 ? result : x == 0 ? -INFINITY : NAN;
}

// f and n, for any x. f is always finite, and a logarithm that is not finite comes as n.
gentype __split(gentype x, gentype *n) {
    gentype exponent, mantissa = __split_normal(x, &exponent);
    if (!__is_positive_normal(x)) {
        mantissa = __split_normal(x * __integral(x), &exponent);
        exponent = __log_special(x, exponent - __fraction_bits(x));
    }
    *n = exponent;
    return mantissa - 1;
}

// log(1 + f) - f.
float __log_rest(float f) { return f * f * __log_fit(f); }

// log(1 + f) is 2 atanh(s) for s = f / (2 + f), and 2 s is f - s f.
double __log_rest(double f) {
    double s = f / (2 + f), square = s * s;
    return s * mad(square + square, __atanh_fit(square), -f);
}

gentype log(gentype x) {
    gentype n, f = __split(x, &n);
    return fma(n, (gentype)M_LN2, f + __log_rest(f));
}

gentype log2(gentype x) {
    gentype n, f = __split(x, &n);
    gentype factor = M_LOG2E;
    return mad(f, factor, __log_rest(f) * factor) + n;
}

// log10(2) is in two parts, the first so short that its product is exact.
gentype log10(gentype x) {
    gentype n, f = __split(x, &n);
    gentype factor = M_LOG10E, high = 0x1.344p-2, low = 4.605038981195213739e-6;
    return mad(n, high, mad(f, factor, mad(__log_rest(f), factor, n * low)));
}

// log(1 + x) + extra log(2). Scaling x itself keeps the digits that 1 + x rounds away.
gentype __log1p_scaled(gentype x, gentype extra) {
    gentype n, sum = 1 + x;
    gentype scale = __split_normal(sum, &n) / sum;
    gentype f = mad(x, scale, scale - 1);
    gentype result = fma(n + extra, (gentype)M_LN2, f + __log_rest(f));
    if (!__is_positive_normal(sum))
        result = __log_special(sum, result);
    return result;
}

gentype log1p(gentype x) { return x == 0 ? x : __log1p_scaled(x, (gentype)-0.0f); }

// Both asinh(x) and acosh(x) are log(2 x) long before x^2 overflows.
gentype __log1p_unless_huge(gentype x, gentype argument) {
    bool huge = x > 0x1p60f;
    return __log1p_scaled(huge ? x : argument, (gentype)(huge ? 1 : 0));
}

gentype asinh(gentype x) {
    gentype a = fabs(x), square = x * x;
    return copysign(__log1p_unless_huge(a, a + square / (1 + sqrt(square + 1))), x);
}

gentype acosh(gentype x) {
    gentype excess = x < 1 ? NAN : x - 1;
    return __log1p_unless_huge(x, excess + sqrt(mad(excess, excess, excess + excess)));
}

gentype atanh(gentype x) {
    gentype a = fabs(x);
    return copysign(0.5f * __log1p_scaled((a + a) / (1 - a), (gentype)-0.0f), x);
}
