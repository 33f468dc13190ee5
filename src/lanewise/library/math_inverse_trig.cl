// Inverse trigonometric functions. Each helper gives radians or half turns, as `pi` is the value
// of a straight angle and `radian` that of one radian; so the exact cases stay exact in both.

// asin(|x|) up to a half; above that, half of acos(|x|), which is asin(sqrt((1 - |x|) / 2)).
gentype __asin_reduced(gentype x) {
    gentype a = fabs(x);
    gentype square = a > 0.5f ? mad(a, (gentype)-0.5f, (gentype)0.5f) : a * a;
    gentype r = a > 0.5f ? sqrt(square) : a;
    return mad(r * square, __asin_fit(square), r);
}

gentype __asin(gentype x, gentype pi, gentype radian) {
    gentype angle = __asin_reduced(x) * radian;
    return copysign(fabs(x) > 0.5f ? mad(angle, (gentype)-2, pi / 2) : angle, x);
}

gentype __acos(gentype x, gentype pi, gentype radian) {
    gentype angle = __flip(__asin_reduced(x) * radian, x);
    return fabs(x) > 0.5f ? mad(angle, (gentype)2, x < 0 ? pi : 0) : pi / 2 - angle;
}

// The angle of the point (x, y), from that of its mirror image in the first octant.
gentype __atan2(gentype y, gentype x, gentype pi, gentype radian) {
    gentype a = fabs(x), b = fabs(y);
    bool steep = b > a;
    gentype r = (steep ? a : b) / (steep ? b : a);
    gentype square = r * r;
    gentype angle = mad(r * square, __atan_fit(square), r) * radian;
    angle = steep ? pi / 2 - angle : angle;
    angle = a == b ? (a == 0 ? 0 : pi / 4) : angle;
    return copysign(as_igentype(x) < 0 ? pi - angle : angle, y);
}

gentype asin(gentype x) { return __asin(x, (gentype)M_PI, (gentype)1); }
gentype acos(gentype x) { return __acos(x, (gentype)M_PI, (gentype)1); }
gentype atan(gentype x) { return __atan2(x, (gentype)1, (gentype)M_PI, (gentype)1); }
gentype atan2(gentype y, gentype x) { return __atan2(y, x, (gentype)M_PI, (gentype)1); }

gentype asinpi(gentype x) { return __asin(x, (gentype)1, (gentype)M_1_PI); }
gentype acospi(gentype x) { return __acos(x, (gentype)1, (gentype)M_1_PI); }
gentype atanpi(gentype x) { return __atan2(x, (gentype)1, (gentype)1, (gentype)M_1_PI); }
gentype atan2pi(gentype y, gentype x) { return __atan2(y, x, (gentype)1, (gentype)M_1_PI); }
