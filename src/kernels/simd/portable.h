// Any CPU: the compiler maps four-lane vectors to whatever the baseline has.
#pragma once

#include <math.h>

ANN_INLINE vi pick(vi mask, vi yes, vi no) { return (mask & yes) | (~mask & no); }

ANN_INLINE vf vf_fma(vf a, vf b, vf c) { return a * b + c; }
ANN_INLINE vf vf_min(vf a, vf b) { return (vf)pick(a < b, (vi)a, (vi)b); }
ANN_INLINE vf vf_max(vf a, vf b) { return (vf)pick(a > b, (vi)a, (vi)b); }
ANN_INLINE vf vf_sqrt(vf x) { return (vf){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])}; }
ANN_INLINE float vf_sum(vf x) { return (x[0] + x[2]) + (x[1] + x[3]); }
ANN_INLINE int32_t vi_sum(vi x) { return x[0] + x[1] + x[2] + x[3]; }
ANN_INLINE float vf_largest(vf x) { return fmaxf(fmaxf(x[0], x[2]), fmaxf(x[1], x[3])); }

// From 2^23 up a float has no fraction, so adding that much rounds.
ANN_INLINE vf vf_round(vf x) {
    const vf size = (vf)((vi)x & INT32_MAX), rounded = (size + 0x1p23f) - 0x1p23f;
    return (vf)pick(size < 0x1p23f, (vi)rounded | ((vi)x & INT32_MIN), (vi)x);
}

// For long functions. A copy in each turn of every unrolled loop would be a tenth of the whole package.
#define ANN_OUT_OF_LINE static __attribute__((noinline, unused))

ANN_OUT_OF_LINE vf vf_load_half(const half *source) {
    const vi bits = {source[0], source[1], source[2], source[3]}, size = bits & 0x7FFF;
    const vi normal = (size << 13) + (112 << 23), special = normal + (112 << 23);
    const vi subnormal = (vi)(__builtin_convertvector(size, vf) * 0x1p-24f);
    const vi sign = (vi)((vu)(bits & 0x8000) << 16);
    return (vf)(sign | pick(size < 0x400, subnormal, pick(size < 0x7C00, normal, special)));
}

ANN_OUT_OF_LINE void vf_store_half(half *target, vf x) {
    const vi size = (vi)x & INT32_MAX;
    const vi normal = (vi)((vu)size - (112 << 23) + 0xFFF + (vu)(size >> 13 & 1)) >> 13;
    const vi subnormal = (vi)((vf)size + 0.5f) - (126 << 23);  // the last bit of 0.5f is worth one subnormal step
    const vi special = 0x7C00 | ((size > 0x7F800000) & 0x200);
    const vi bits = pick(size < 113 << 23, subnormal, pick(size < 143 << 23, normal, special)) | ((vi)x >> 16 & 0x8000);
    for (int lane = 0; lane < LANES; lane++) target[lane] = (half)bits[lane];
}

ANN_INLINE vi vi_load_bytes(const int8_t *source) { return (vi){source[0], source[1], source[2], source[3]}; }

ANN_INLINE vs vs_load_bytes(const int8_t *source) {
    int8_t narrow __attribute__((vector_size(VECTOR_BYTES / 2)));
    memcpy(&narrow, source, sizeof narrow);
    return __builtin_convertvector(narrow, vs);
}

ANN_INLINE vi add_pair_products(vi total, vs a, vs b) {
    const vi first_a = (vi)((vu)a << 16) >> 16, first_b = (vi)((vu)b << 16) >> 16;
    return (vi)((vu)total + (vu)(first_a * first_b) + (vu)(((vi)a >> 16) * ((vi)b >> 16)));
}

ANN_INLINE vb vb_min(vb a, vb b) { return (vb)pick((vi)(a < b), (vi)a, (vi)b); }
ANN_INLINE vb vb_max(vb a, vb b) { return (vb)pick((vi)(a > b), (vi)a, (vi)b); }

typedef struct {
    vf low, high;
    int zero_point;
} quantizer;

ANN_INLINE quantizer make_quantizer(int zero_point, int low, int high) {
    return (quantizer){(float)(low - zero_point) - (vf){0}, (float)(high - zero_point) - (vf){0}, zero_point};
}

ANN_OUT_OF_LINE vb vb_quantize(const vf x[4], const quantizer *q) {
    vb bytes = {0};
    ANN_UNROLL
    for (int part = 0; part < 4; part++) {
        const vf clamped = vf_max(vf_min(x[part], q->high), q->low);
        const vi steps = (vi)(clamped + 0x1.8p23f) - 0x4B400000 + q->zero_point;
        ANN_UNROLL
        for (int lane = 0; lane < LANES; lane++) bytes[part * LANES + lane] = (int8_t)steps[lane];
    }
    return bytes;
}
