// Exact remainders, by long division with 20-bit digits.

// |x| modulo |y|, and the last digit of the quotient.
gentype __long_division(gentype x, gentype y, int *digit) {
    bool valid = (fabs(x) < INFINITY) & (fabs(y) > 0);
    bool reduce = valid & (fabs(x) >= fabs(y));
    gentype rest = reduce ? fabs(x) : 0;
    gentype divisor = reduce ? fabs(y) : 1;
    gentype unit = divisor;
    while (unit < rest * 0x1p-20f)
        unit *= 0x1p20f;
    gentype quotient;
    for (;; unit *= 0x1p-20f) {
        quotient = trunc(rest / unit);
        rest = fma(-quotient, unit, rest);
        bool overshot = rest < 0;  // the division rounded up to an integer
        rest = overshot ? rest + unit : rest;
        quotient = overshot ? quotient - 1 : quotient;
        if (unit <= divisor)
            break;
    }
    *digit = (int)quotient;
    return reduce ? rest : valid ? fabs(x) : NAN;
}

// The same, quicker for the usual case of one digit that the division gets right.
gentype __divide(gentype x, gentype y, int *digit) {
    gentype quotient = trunc(fabs(x) / fabs(y));
    gentype rest = fma(-quotient, fabs(y), fabs(x));
    if ((quotient > 0x1p20f) | !(rest >= 0))
        return __long_division(x, y, digit);
    *digit = (int)quotient;
    return rest;
}

gentype fmod(gentype x, gentype y) {
    int digit;
    return copysign(__divide(x, y, &digit), x);
}

gentype remquo(gentype x, gentype y, int *quotient) {
    int digit;
    gentype rest = __divide(x, y, &digit);
    gentype twice = rest + rest;
    bool up = (twice > fabs(y)) | ((twice == fabs(y)) & ((digit & 1) != 0));
    digit = (digit + up) & 127;
    *quotient = (as_igentype(x) ^ as_igentype(y)) < 0 ? -digit : digit;
    return __flip(up ? rest - fabs(y) : rest, x);
}

gentype remainder(gentype x, gentype y) {
    int quotient;
    return remquo(x, y, &quotient);
}
