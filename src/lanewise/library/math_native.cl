// The native_ and half_ forms that gain from their looser bounds. The rest are the full functions.

// No case for huge angles: the error grows slowly beyond 2^17.
float __sincos_moderate(float x, float *cosine) {
    uint quadrant;
    float r = __reduce_moderate(fabs(x), &quadrant);
    return __flip(__sincos_reduced(r, quadrant, cosine), x);
}

float half_sin(float x) {
    float cosine;
    return __sincos_moderate(x, &cosine);
}

float half_cos(float x) {
    float cosine;
    __sincos_moderate(x, &cosine);
    return cosine;
}

float half_tan(float x) { return half_sin(x) / half_cos(x); }
float half_powr(float x, float y) { return exp2(y * log2(x)); }

float native_sin(float x) { return half_sin(x); }
float native_cos(float x) { return half_cos(x); }
float native_tan(float x) { return native_sin(x) / native_cos(x); }
float native_powr(float x, float y) { return native_exp2(y * native_log2(x)); }
