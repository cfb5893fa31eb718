// Vectors of float64, two to a vector of float32, for long sums and for results that must round correctly.
#pragma once

#include "simd/simd.h"

typedef double vd __attribute__((vector_size(VECTOR_BYTES)));

// The first or the second half of the lanes.
ANN_INLINE vd vd_from_half(vf x, int part) {
#if defined(ANN_AVX512)
    return _mm512_cvtps_pd(part ? _mm512_extractf32x8_ps(x, 1) : _mm512_castps512_ps256(x));
#elif defined(ANN_AVX2)
    return _mm256_cvtps_pd(part ? _mm256_extractf128_ps(x, 1) : _mm256_castps256_ps128(x));
#elif defined(ANN_NEON) && defined(__aarch64__)
    return part ? vcvt_high_f64_f32(x) : vcvt_f64_f32(vget_low_f32(x));
#else
    return (vd){x[2 * part], x[2 * part + 1]};
#endif
}

ANN_INLINE vf vf_from_doubles(const vd halves[2]) {
    typedef double whole __attribute__((vector_size(2 * VECTOR_BYTES)));
    whole both;
    memcpy(&both, halves, sizeof both);
    return __builtin_convertvector(both, vf);
}

ANN_INLINE void vd_accumulate(vd totals[2], vf x) { totals[0] += vd_from_half(x, 0), totals[1] += vd_from_half(x, 1); }
