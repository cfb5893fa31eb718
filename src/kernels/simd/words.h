// Fixed-point arithmetic on 16-bit lanes, which gives the same bits on every variant:
//
//   vs_from_bytes(x, part)             half of the bytes, times 256; which half depends on the variant
//   vb_from_words(first, second, n)    parts 0 and 1 back in their order, shifted right by a literal n and saturated
//   vs_multiply_high(a, b)             (a * b + 2^14) >> 15, unless both are -2^15
//   vs_add_saturating(a, b)
#pragma once

#include "simd/simd.h"

#if defined(ANN_AVX512) || defined(ANN_AVX2)
#if defined(ANN_AVX512)
#define X86(operation, a, b) _mm512_##operation((__m512i)(a), (__m512i)(b))
#else
#define X86(operation, a, b) _mm256_##operation((__m256i)(a), (__m256i)(b))
#endif

ANN_INLINE vs vs_from_bytes(vb x, int part) {
    return (vs)(part ? X86(unpackhi_epi8, vb_set(0), x) : X86(unpacklo_epi8, vb_set(0), x));
}
#define vb_from_words(first, second, shift) ((vb)X86(packs_epi16, (first) >> (shift), (second) >> (shift)))
ANN_INLINE vs vs_multiply_high(vs a, vs b) { return (vs)X86(mulhrs_epi16, a, b); }
ANN_INLINE vs vs_add_saturating(vs a, vs b) { return (vs)X86(adds_epi16, a, b); }

#elif defined(ANN_NEON)

ANN_INLINE vs vs_from_bytes(vb x, int part) { return (vs)(part ? vzip2q_s8(vb_set(0), x) : vzip1q_s8(vb_set(0), x)); }
#define vb_from_words(first, second, shift) vqshrn_high_n_s16(vqshrn_n_s16(first, shift), second, shift)
ANN_INLINE vs vs_multiply_high(vs a, vs b) { return vqrdmulhq_s16(a, b); }
ANN_INLINE vs vs_add_saturating(vs a, vs b) { return vqaddq_s16(a, b); }

#else

ANN_INLINE vs vs_from_bytes(vb x, int part) {
    vs words = {0};
    for (int lane = 0; lane < 8; lane++) words[lane] = (int16_t)(x[part * 8 + lane] * 256);
    return words;
}

ANN_INLINE vb vb_from_words(vs first, vs second, int shift) {
    vb bytes = {0};
    for (int lane = 0; lane < 8; lane++) {
        bytes[lane] = (int8_t)ann_min(ann_max(first[lane] >> shift, INT8_MIN), INT8_MAX);
        bytes[lane + 8] = (int8_t)ann_min(ann_max(second[lane] >> shift, INT8_MIN), INT8_MAX);
    }
    return bytes;
}

ANN_INLINE vs vs_multiply_high(vs a, vs b) {
    for (int lane = 0; lane < 8; lane++) a[lane] = (int16_t)((a[lane] * b[lane] + 0x4000) >> 15);
    return a;
}

ANN_INLINE vs vs_add_saturating(vs a, vs b) {
    for (int lane = 0; lane < 8; lane++) a[lane] = (int16_t)ann_min(ann_max(a[lane] + b[lane], INT16_MIN), INT16_MAX);
    return a;
}
#endif
