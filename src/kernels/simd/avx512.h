// AVX-512 F, BW, DQ and VL with VNNI.
#pragma once

#include <immintrin.h>

ANN_INLINE vf vf_fma(vf a, vf b, vf c) { return _mm512_fmadd_ps(a, b, c); }
ANN_INLINE vf vf_min(vf a, vf b) { return _mm512_min_ps(a, b); }
ANN_INLINE vf vf_max(vf a, vf b) { return _mm512_max_ps(a, b); }
ANN_INLINE vf vf_sqrt(vf x) { return _mm512_sqrt_ps(x); }
ANN_INLINE vf vf_round(vf x) { return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }
ANN_INLINE float vf_sum(vf x) { return _mm512_reduce_add_ps(x); }
ANN_INLINE int32_t vi_sum(vi x) { return _mm512_reduce_add_epi32((__m512i)x); }
ANN_INLINE float vf_largest(vf x) { return _mm512_reduce_max_ps(x); }

ANN_INLINE vf vf_load_half(const half *source) { return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)source)); }

ANN_INLINE void vf_store_half(half *target, vf x) {
    _mm256_storeu_si256((void *)target, _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

ANN_INLINE vi vi_load_bytes(const int8_t *source) {
    return (vi)_mm512_cvtepi8_epi32(_mm_loadu_si128((const void *)source));
}

ANN_INLINE vs vs_load_bytes(const int8_t *source) {
    return (vs)_mm512_cvtepi8_epi16(_mm256_loadu_si256((const void *)source));
}

// GCC copies the total around these two intrinsics, which costs a vector instruction each time.
#if defined(__AVX512VNNI__)
#define ACCUMULATE(operation, total, a, b) __asm__("vp" #operation " %2, %1, %0" : "+v"(total) : "v"(a), "v"(b))
#else
#define ACCUMULATE(operation, total, a, b) \
    total = (vi)_mm512_##operation##_epi32((__m512i)total, (__m512i)a, (__m512i)b)
#endif

ANN_INLINE vi add_pair_products(vi total, vs a, vs b) {
    ACCUMULATE(dpwssd, total, a, b);
    return total;
}

// Each lane's four unsigned bytes of `a` times its signed bytes of `b`.
ANN_INLINE vi add_quad_products(vi total, vi a, vb b) {
    ACCUMULATE(dpbusd, total, a, b);
    return total;
}

ANN_INLINE vb vb_min(vb a, vb b) { return (vb)_mm512_min_epi8((__m512i)a, (__m512i)b); }
ANN_INLINE vb vb_max(vb a, vb b) { return (vb)_mm512_max_epi8((__m512i)a, (__m512i)b); }

ANN_INLINE __mmask64 first_bytes(ptrdiff_t bytes) { return bytes < 64 ? (UINT64_C(1) << bytes) - 1 : UINT64_MAX; }

ANN_INLINE vb load_first_bytes(const void *source, ptrdiff_t bytes) {
    return (vb)_mm512_maskz_loadu_epi8(first_bytes(bytes), source);
}

ANN_INLINE void store_first_bytes(void *target, vb value, ptrdiff_t bytes) {
    _mm512_mask_storeu_epi8(target, first_bytes(bytes), (__m512i)value);
}

typedef struct {
    __m512 high;  // applied before the conversion, which turns an overflow into INT_MIN
    __m512i zero_point, low;
} quantizer;

ANN_INLINE quantizer make_quantizer(int zero_point, int low, int high) {
    return (quantizer){_mm512_set1_ps((float)(high - zero_point)), _mm512_set1_epi16((int16_t)zero_point),
                       _mm512_set1_epi8((int8_t)low)};
}

ANN_INLINE __m512i quantize_pair(vf a, vf b, const quantizer *q) {
    const __m512i words =
        _mm512_packs_epi32(_mm512_cvtps_epi32(vf_min(a, q->high)), _mm512_cvtps_epi32(vf_min(b, q->high)));
    return _mm512_adds_epi16(words, q->zero_point);
}

// Packing four vectors to bytes works within blocks of 16 bytes; this puts them in the order of the vectors.
ANN_INLINE vb vb_from_blocks(vb blocks) {
    const vi order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return (vb)_mm512_permutexvar_epi32((__m512i)order, (__m512i)blocks);
}

ANN_INLINE vb vb_quantize(const vf x[4], const quantizer *q) {
    const __m512i bytes = _mm512_packs_epi16(quantize_pair(x[0], x[1], q), quantize_pair(x[2], x[3], q));
    return vb_from_blocks((vb)_mm512_max_epi8(bytes, q->low));
}
