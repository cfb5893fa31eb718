// The result of a comparison as a bit for each lane, the first lowest.
#pragma once

#include "simd/simd.h"

ANN_INLINE uint32_t mask_bits(vi mask) {
#if defined(ANN_AVX512)
    return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask);
#elif defined(ANN_AVX2)
    return (uint32_t)_mm256_movemask_ps((__m256)mask);
#else
    return (uint32_t)vi_sum(mask & (vi){1, 2, 4, 8});
#endif
}
