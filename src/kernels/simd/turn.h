// Turning runs of neighbouring reals within a vector: each lane takes the next one's value, and a run's last its first.
#pragma once

#include "simd/precision.h"
#include "simd/shuffles.h"

// What `vr_turn` needs for runs of `length` lanes, a power of two.
ANN_INLINE vi make_turn(int length) {
#if defined(ANN_NEON)
    const vb bytes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const int8_t within = (int8_t)(length * (int)sizeof(real) - 1);
    return (vi)((bytes & ~vb_set(within)) | ((bytes + (int8_t)sizeof(real)) & within));
#else
    return (lane_numbers() & -length) | ((lane_numbers() + 1) & (length - 1));
#endif
}

ANN_INLINE vr vr_turn(vr x, vi turn) {
#if defined(ANN_NEON)
    return (vr)vqtbl1q_u8((uint8x16_t)x, (uint8x16_t)turn);
#elif defined(ANN_AVX512)
    return _mm512_permutexvar_ps((__m512i)turn, x);
#elif defined(ANN_AVX2)
    return _mm256_permutevar8x32_ps(x, (__m256i)turn);
#else
    return (vr){x[turn[0]], x[turn[1]], x[turn[2]], x[turn[3]]};
#endif
}
