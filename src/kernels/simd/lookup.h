// vb_lookup(table, x) gives the entries of a 256-byte table at the lanes of x, taken as unsigned.
#pragma once

#include "simd/simd.h"

#if defined(ANN_AVX512) || defined(ANN_AVX2)
typedef const int8_t *byte_table;
ANN_INLINE byte_table load_byte_table(const int8_t *entries) { return entries; }

#if defined(ANN_AVX512)
ANN_INLINE vb lookup_16(const int8_t *entries, vb index) {
    return (vb)_mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_si128((const void *)entries)), (__m512i)index);
}
ANN_INLINE vb select_negative(vb x, vb yes, vb no) {
    return (vb)_mm512_mask_blend_epi8(_mm512_movepi8_mask((__m512i)x), (__m512i)no, (__m512i)yes);
}
#else
ANN_INLINE vb lookup_16(const int8_t *entries, vb index) {
    return (vb)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)entries)), (__m256i)index);
}
ANN_INLINE vb select_negative(vb x, vb yes, vb no) {
    return (vb)_mm256_blendv_epi8((__m256i)no, (__m256i)yes, (__m256i)x);
}
#endif

ANN_INLINE vb select_by_bit(vb x, int bit, vb yes, vb no) { return select_negative((vb)((vu)x << (7 - bit)), yes, no); }

// A shuffle looks up the low four bits, and each higher bit chooses between two results.
ANN_INLINE vb lookup_32(const int8_t *entries, vb x) {
    return select_by_bit(x, 4, lookup_16(entries + 16, x & 15), lookup_16(entries, x & 15));
}
ANN_INLINE vb lookup_64(const int8_t *entries, vb x) {
    return select_by_bit(x, 5, lookup_32(entries + 32, x), lookup_32(entries, x));
}
ANN_INLINE vb lookup_128(const int8_t *entries, vb x) {
    return select_by_bit(x, 6, lookup_64(entries + 64, x), lookup_64(entries, x));
}
ANN_INLINE vb vb_lookup(byte_table table, vb x) {
    return select_by_bit(x, 7, lookup_128(table + 128, x), lookup_128(table, x));
}

#elif defined(ANN_NEON)
typedef struct {
    int8x16x4_t first, second, third, fourth;
} byte_table;

ANN_INLINE byte_table load_byte_table(const int8_t *entries) {
    return (byte_table){vld1q_s8_x4(entries), vld1q_s8_x4(entries + 64), vld1q_s8_x4(entries + 128),
                        vld1q_s8_x4(entries + 192)};
}

// An index beyond a quarter gives zero.
ANN_INLINE vb vb_lookup(byte_table table, vb x) {
    const uint8x16_t index = (uint8x16_t)x;
    return (vqtbl4q_s8(table.first, index) | vqtbl4q_s8(table.second, index ^ 64)) |
           (vqtbl4q_s8(table.third, index ^ 128) | vqtbl4q_s8(table.fourth, index ^ 192));
}

#else
typedef const int8_t *byte_table;
ANN_INLINE byte_table load_byte_table(const int8_t *entries) { return entries; }

ANN_INLINE vb vb_lookup(byte_table table, vb x) {
    for (int lane = 0; lane < VECTOR_BYTES; lane++) x[lane] = table[(uint8_t)x[lane]];
    return x;
}
#endif
