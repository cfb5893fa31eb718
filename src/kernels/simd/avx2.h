// AVX2 with FMA and F16C.
#pragma once

#include <immintrin.h>

ANN_INLINE vf vf_fma(vf a, vf b, vf c) { return _mm256_fmadd_ps(a, b, c); }
ANN_INLINE vf vf_min(vf a, vf b) { return _mm256_min_ps(a, b); }
ANN_INLINE vf vf_max(vf a, vf b) { return _mm256_max_ps(a, b); }
ANN_INLINE vf vf_sqrt(vf x) { return _mm256_sqrt_ps(x); }
ANN_INLINE vf vf_round(vf x) { return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }

ANN_INLINE float vf_sum(vf x) {
    __m128 folded = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
    folded += _mm_movehl_ps(folded, folded);
    return folded[0] + folded[1];
}

ANN_INLINE int32_t vi_sum(vi x) {
    __m128i folded = _mm_add_epi32(_mm256_castsi256_si128((__m256i)x), _mm256_extracti128_si256((__m256i)x, 1));
    folded = _mm_add_epi32(folded, _mm_unpackhi_epi64(folded, folded));
    return _mm_cvtsi128_si32(_mm_add_epi32(folded, _mm_srli_epi64(folded, 32)));
}

ANN_INLINE float vf_largest(vf x) {
    __m128 folded = _mm_max_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    folded = _mm_max_ps(folded, _mm_movehl_ps(folded, folded));
    return _mm_max_ss(folded, _mm_movehdup_ps(folded))[0];
}

ANN_INLINE vf vf_load_half(const half *source) { return _mm256_cvtph_ps(_mm_loadu_si128((const void *)source)); }

ANN_INLINE void vf_store_half(half *target, vf x) {
    _mm_storeu_si128((void *)target, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

ANN_INLINE vi vi_load_bytes(const int8_t *source) {
    return (vi)_mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)source));
}

ANN_INLINE vs vs_load_bytes(const int8_t *source) {
    return (vs)_mm256_cvtepi8_epi16(_mm_loadu_si128((const void *)source));
}

// In one statement, or compilers hoist the multiplies and spill the tile.
ANN_INLINE vi add_pair_products(vi total, vs a, vs b) {
    vi products;
    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+x"(total), "=&x"(products) : "x"(a), "x"(b));
    return total;
}

ANN_INLINE vb vb_min(vb a, vb b) { return (vb)_mm256_min_epi8((__m256i)a, (__m256i)b); }
ANN_INLINE vb vb_max(vb a, vb b) { return (vb)_mm256_max_epi8((__m256i)a, (__m256i)b); }

typedef struct {
    __m256 high;  // applied before the conversion, which turns an overflow into INT_MIN
    __m256i zero_point, low;
} quantizer;

ANN_INLINE quantizer make_quantizer(int zero_point, int low, int high) {
    return (quantizer){_mm256_set1_ps((float)(high - zero_point)), _mm256_set1_epi16((int16_t)zero_point),
                       _mm256_set1_epi8((int8_t)low)};
}

ANN_INLINE __m256i quantize_pair(vf a, vf b, const quantizer *q) {
    const __m256i words =
        _mm256_packs_epi32(_mm256_cvtps_epi32(vf_min(a, q->high)), _mm256_cvtps_epi32(vf_min(b, q->high)));
    return _mm256_adds_epi16(words, q->zero_point);
}

// Packing four vectors to bytes works within blocks of 16 bytes; this puts them in the order of the vectors.
ANN_INLINE vb vb_from_blocks(vb blocks) {
    return (vb)_mm256_permutevar8x32_epi32((__m256i)blocks, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

ANN_INLINE vb vb_quantize(const vf x[4], const quantizer *q) {
    const __m256i bytes = _mm256_packs_epi16(quantize_pair(x[0], x[1], q), quantize_pair(x[2], x[3], q));
    return vb_from_blocks((vb)_mm256_max_epi8(bytes, q->low));
}
