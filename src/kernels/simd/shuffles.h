// Rearranging 16-byte vectors, which every variant has:
//
//   zip(a, b, size, upper)       alternate `size`-byte elements from the lower or upper halves of a and b
//   pick_bytes(v, count, index)  bytes by their index in 2 to 4 vectors
//
// pick_words does the same for the 32-bit lanes of whole vectors, where those are wider.
#pragma once

#include "simd/simd.h"

typedef uint8_t bytes16 __attribute__((vector_size(16)));

ANN_INLINE vi lane_numbers(void) {
    return vi_load((const int32_t[]){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15});
}

ANN_INLINE bytes16 load16(const void *source) {
    bytes16 value;
    memcpy(&value, source, 16);
    return value;
}

ANN_INLINE void store16(void *target, bytes16 value) { memcpy(target, &value, 16); }

#if defined(__clang__)
#define SHUFFLE(type, a, b, ...) (bytes16) __builtin_shufflevector((type)a, (type)b, __VA_ARGS__)
#else
#define SHUFFLE(type, a, b, ...) (bytes16) __builtin_shuffle((type)a, (type)b, (type){__VA_ARGS__})
#endif

ANN_INLINE bytes16 zip(bytes16 a, bytes16 b, int size, bool upper) {
    typedef uint16_t pairs __attribute__((vector_size(16)));
    typedef uint32_t quads __attribute__((vector_size(16)));
    if (size == 4) return upper ? SHUFFLE(quads, a, b, 2, 6, 3, 7) : SHUFFLE(quads, a, b, 0, 4, 1, 5);
    if (size == 2) {
        return upper ? SHUFFLE(pairs, a, b, 4, 12, 5, 13, 6, 14, 7, 15)
                     : SHUFFLE(pairs, a, b, 0, 8, 1, 9, 2, 10, 3, 11);
    }
    return upper ? SHUFFLE(bytes16, a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31)
                 : SHUFFLE(bytes16, a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
}

ANN_INLINE bytes16 pick_bytes(const bytes16 v[], int count, bytes16 index) {
#if defined(ANN_NEON)
    if (count == 2) return vqtbl2q_u8((uint8x16x2_t){{v[0], v[1]}}, index);
    if (count == 3) return vqtbl3q_u8((uint8x16x3_t){{v[0], v[1], v[2]}}, index);
    return vqtbl4q_u8((uint8x16x4_t){{v[0], v[1], v[2], v[3]}}, index);
#elif defined(ANN_AVX2) || defined(ANN_AVX512)
    bytes16 picked = {0};
    ANN_UNROLL
    for (int part = 0; part < count; part++) {
        const bytes16 elsewhere = (bytes16)(index >> 4 != (uint8_t)part);  // a set top bit gives zero
        picked |= (bytes16)_mm_shuffle_epi8((__m128i)v[part], (__m128i)(index | elsewhere));
    }
    return picked;
#else
    for (int lane = 0; lane < 16; lane++) index[lane] = ((const uint8_t *)v)[index[lane] % (16 * count)];
    return index;
#endif
}

#if defined(ANN_AVX512)
ANN_INLINE vi pick_words(const vi v[], int count, vi index) {
    const __m512i first = _mm512_permutex2var_epi32((__m512i)v[0], (__m512i)index, (__m512i)v[1]);
    if (count == 2) return (vi)first;
    const __m512i second = _mm512_permutex2var_epi32((__m512i)v[2], (__m512i)index, (__m512i)v[count - 1]);
    return (vi)vf_select(index < 2 * LANES, (vf)first, (vf)second);
}
#elif defined(ANN_AVX2)
ANN_INLINE vi pick_words(const vi v[], int count, vi index) {
    vf picked = {0};
    ANN_UNROLL
    for (int part = 0; part < count; part++) {
        picked = vf_select(index / LANES == part, _mm256_permutevar8x32_ps((vf)v[part], (__m256i)index), picked);
    }
    return (vi)picked;
}
#endif
