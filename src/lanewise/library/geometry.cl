// Lengths and directions. A sum of squares that would overflow or lose bits is taken again at
// another scale, which is a power of two and so costs no accuracy.

bool __is_moderate(float squares) { return (squares >= 0x1p-100f) & (squares <= FLT_MAX); }
bool __is_moderate(double squares) { return (squares >= 0x1p-960) & (squares <= DBL_MAX); }

// The scale for a sum that is not moderate. Lanes with a moderate one may compute that case too,
// so they are scaled up: scaled down, they would be denormals, which are slow.
float __length_scale(float squares) { return squares > FLT_MAX ? 0x1p-66f : 0x1p100f; }
double __length_scale(double squares) { return squares > DBL_MAX ? 0x1p-514 : 0x1p800; }
float __length_unscale(float squares) { return squares > FLT_MAX ? 0x1p66f : 0x1p-100f; }
double __length_unscale(double squares) { return squares > DBL_MAX ? 0x1p514 : 0x1p-800; }

float length(float p) { return fabs(p); }
double length(double p) { return fabs(p); }

sgentype length(gentype p) {
    sgentype squares = dot(p, p), scale = 1;
    if (!__is_moderate(squares)) {
        p *= __length_scale(squares);
        scale = __length_unscale(squares);
        squares = dot(p, p);
    }
    return sqrt(squares) * scale;
}

sgentype distance(gentype p, gentype q) { return length(p - q); }

gentype normalize(gentype p) {
    sgentype squares = dot(p, p);
    if (!__is_moderate(squares)) {
        p *= __length_scale(squares);
        // Beside an infinite element, the finite ones do not count.
        if (isinf(dot(p, p))) p = copysign(isinf(p) ? (gentype)1 : (gentype)0, p);
        squares = dot(p, p) == 0 ? 1 : dot(p, p);
    }
    return p * rsqrt(squares);
}

sgentype fast_length(gentype p) { return sqrt(dot(p, p)); }
sgentype fast_distance(gentype p, gentype q) { return fast_length(p - q); }

gentype fast_normalize(gentype p) {
    sgentype squares = dot(p, p);
    return p * (squares == 0 ? 1 : half_rsqrt(squares));
}

gentype cross(gentype p, gentype q) {
    gentype product = 0;
    product.xyz = p.yzx * q.zxy - p.zxy * q.yzx;
    return product;
}
