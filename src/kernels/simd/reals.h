// Widening stored integers, in their order, so that kernels can compute on them.
#pragma once

#include "simd/simd.h"

// Reads half a vector.
#if defined(ANN_AVX512)
ANN_INLINE vi vi_load_words(const void *source) { return (vi)_mm512_cvtepi16_epi32(_mm256_loadu_si256(source)); }
#elif defined(ANN_AVX2)
ANN_INLINE vi vi_load_words(const void *source) { return (vi)_mm256_cvtepi16_epi32(_mm_loadu_si128(source)); }
#elif defined(ANN_NEON)
ANN_INLINE vi vi_load_words(const void *source) { return vmovl_s16(vld1_s16(source)); }
#else
ANN_INLINE vi vi_load_words(const void *source) {
    const int16_t *x = source;
    return (vi){x[0], x[1], x[2], x[3]};
}
#endif

#if defined(ANN_NEON)
ANN_INLINE int16x8_t steps_from(vb x, int zero_point, bool upper) {
    const vb zero = vb_set((int8_t)zero_point);
    return upper ? vsubl_high_s8(x, zero) : vsubl_s8(vget_low_s8(x), vget_low_s8(zero));
}
#endif

// x - zero_point, which here and below is itself a signed byte.
ANN_INLINE void vi_widen_bytes(vi wide[4], vb x, int zero_point) {
#if defined(ANN_NEON)
    const int16x8_t low = steps_from(x, zero_point, false), high = steps_from(x, zero_point, true);
    wide[0] = vmovl_s16(vget_low_s16(low)), wide[1] = vmovl_high_s16(low);
    wide[2] = vmovl_s16(vget_low_s16(high)), wide[3] = vmovl_high_s16(high);
#else
    ANN_UNROLL
    for (int part = 0; part < 4; part++) wide[part] = vi_load_bytes((const int8_t *)&x + part * LANES) - zero_point;
#endif
}

// (x - zero_point) * scale
ANN_INLINE void vf_dequantize(vf reals[4], vb x, int zero_point, float scale) {
    vi wide[4];
    vi_widen_bytes(wide, x, zero_point);
    ANN_UNROLL
    for (int part = 0; part < 4; part++) reals[part] = vf_from_int(wide[part]) * scale;
}

// (x - x_zero) * (y - y_zero), which is exact.
ANN_INLINE void vf_multiply_bytes(vf products[4], vb x, int x_zero, vb y, int y_zero) {
#if defined(ANN_NEON)
    ANN_UNROLL
    for (int part = 0; part < 2; part++) {
        const int16x8_t a = steps_from(x, x_zero, part), b = steps_from(y, y_zero, part);
        products[2 * part] = vf_from_int(vmull_s16(vget_low_s16(a), vget_low_s16(b)));
        products[2 * part + 1] = vf_from_int(vmull_high_s16(a, b));
    }
#else
    vf factors[4];
    vf_dequantize(products, x, x_zero, 1);
    vf_dequantize(factors, y, y_zero, 1);
    ANN_UNROLL
    for (int part = 0; part < 4; part++) products[part] *= factors[part];
#endif
}
