// Lengths and directions. A sum of squares that would overflow or lose bits is taken again at
// another scale, which is a power of two and so costs no accuracy.

float __length_scale(float squares) {
    return squares > FLT_MAX ? 0x1p-66f : squares < 0x1p-100f ? 0x1p100f : 1;
}

double __length_scale(double squares) {
    return squares > DBL_MAX ? 0x1p-514 : squares < 0x1p-960 ? 0x1p800 : 1;
}

float length(float p) { return fabs(p); }
double length(double p) { return fabs(p); }

sgentype length(gentype p) {
    sgentype scale = __length_scale(dot(p, p));
    p *= scale;
    return sqrt(dot(p, p)) / scale;
}

sgentype distance(gentype p, gentype q) { return length(p - q); }

gentype normalize(gentype p) {
    p *= __length_scale(dot(p, p));
    sgentype squares = dot(p, p);
    if (isinf(squares)) {
        // Only the infinite elements count.
        p = copysign(isinf(p) ? (gentype)1 : (gentype)0, p);
        squares = dot(p, p);
    }
    return p * (squares == 0 ? 1 : rsqrt(squares));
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
