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

ANN_INLINE void vi_widen_bytes(vi wide[4], vb x) {
#if defined(ANN_NEON)
    const int16x8_t low = vmovl_s8(vget_low_s8(x)), high = vmovl_high_s8(x);
    wide[0] = vmovl_s16(vget_low_s16(low)), wide[1] = vmovl_high_s16(low);
    wide[2] = vmovl_s16(vget_low_s16(high)), wide[3] = vmovl_high_s16(high);
#else
    ANN_UNROLL
    for (int part = 0; part < 4; part++) wide[part] = vi_load_bytes((const int8_t *)&x + part * LANES);
#endif
}

// (x - zero_point) * scale
ANN_INLINE void vf_dequantize(vf reals[4], vb x, int zero_point, float scale) {
    vi wide[4];
    vi_widen_bytes(wide, x);
    ANN_UNROLL
    for (int part = 0; part < 4; part++) reals[part] = vf_from_int(wide[part] - zero_point) * scale;
}
