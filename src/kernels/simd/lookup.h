// After LOAD_BYTE_TABLE(table, entries), vb_lookup(table, x) gives the entries of a 256-byte table at the lanes of x,
// taken as unsigned.
#pragma once

#include "simd/simd.h"

#if defined(ANN_AVX512)
// Without VBMI the narrowest permutation across a vector is of 16-bit words, so entries are looked up in pairs.
typedef struct {
    __m512i pairs[4];
} byte_table;

ANN_INLINE byte_table load_byte_table(const int8_t *entries) {
    return (byte_table){{_mm512_loadu_si512(entries), _mm512_loadu_si512(entries + 64),
                         _mm512_loadu_si512(entries + 128), _mm512_loadu_si512(entries + 192)}};
}

// For the byte in the upper half of each word.
ANN_INLINE __m512i lookup_pairs(const byte_table *table, __m512i words) {
    const __m512i index = _mm512_srli_epi16(words, 9);
    return _mm512_mask_blend_epi16(_mm512_movepi16_mask(words),
                                   _mm512_permutex2var_epi16(table->pairs[0], index, table->pairs[1]),
                                   _mm512_permutex2var_epi16(table->pairs[2], index, table->pairs[3]));
}

ANN_INLINE vb vb_lookup(byte_table table, vb x) {
    const __m512i lower = lookup_pairs(&table, _mm512_slli_epi16((__m512i)x, 8)),
                  upper = lookup_pairs(&table, (__m512i)x);
    // Each byte's last bit chooses within its pair, which lies in the byte's own word.
    const vb words = (vb)_mm512_set4_epi32(0x0E0E0C0C, 0x0A0A0808, 0x06060404, 0x02020000);
    const __m512i choice = (__m512i)((x & 1) | words);
    return (vb)_mm512_mask_shuffle_epi8(_mm512_shuffle_epi8(lower, choice), 0xAAAAAAAAAAAAAAAA, upper, choice);
}

#elif defined(ANN_AVX2)
typedef const int8_t *byte_table;
ANN_INLINE byte_table load_byte_table(const int8_t *entries) { return entries; }

ANN_INLINE vb lookup_16(const int8_t *entries, vb index) {
    return (vb)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)entries)), (__m256i)index);
}

ANN_INLINE vb select_by_bit(vb x, int bit, vb yes, vb no) {
    return (vb)_mm256_blendv_epi8((__m256i)no, (__m256i)yes, (__m256i)((vu)x << (7 - bit)));
}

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

#elif defined(ANN_ARMV7)
// A table would fill every register. The bytes go through memory, since a move to a general register stalls the core.
typedef const int8_t *byte_table;
ANN_INLINE byte_table load_byte_table(const int8_t *entries) { return entries; }

ANN_INLINE vb vb_lookup(byte_table table, vb x) {
    uint8_t *bytes = opaque((uint8_t *)&x);
    ANN_UNROLL
    for (int lane = 0; lane < VECTOR_BYTES; lane += 2) {
        const int8_t first = table[bytes[lane]], second = table[bytes[lane + 1]];
        bytes[lane] = (uint8_t)first, bytes[lane + 1] = (uint8_t)second;
    }
    return vb_load(bytes);
}

#elif defined(ANN_NEON)
// Four variables, because GCC keeps a struct of them in memory and copies it for every lookup.
#define LOAD_BYTE_TABLE(name, entries)                                                         \
    const int8x16x4_t name##_0 = vld1q_s8_x4(entries), name##_1 = vld1q_s8_x4((entries) + 64), \
                      name##_2 = vld1q_s8_x4((entries) + 128), name##_3 = vld1q_s8_x4((entries) + 192)
#define vb_lookup(name, x) lookup_quarters(name##_0, name##_1, name##_2, name##_3, (uint8x16_t)(x))

// An index beyond a quarter gives zero.
ANN_INLINE vb lookup_quarters(int8x16x4_t a, int8x16x4_t b, int8x16x4_t c, int8x16x4_t d, uint8x16_t index) {
    return (vqtbl4q_s8(a, index) | vqtbl4q_s8(b, index ^ 64)) |
           (vqtbl4q_s8(c, index ^ 128) | vqtbl4q_s8(d, index ^ 192));
}

#else
typedef const int8_t *byte_table;
ANN_INLINE byte_table load_byte_table(const int8_t *entries) { return entries; }

ANN_INLINE vb vb_lookup(byte_table table, vb x) {
    for (int lane = 0; lane < VECTOR_BYTES; lane++) x[lane] = table[(uint8_t)x[lane]];
    return x;
}
#endif

#if !defined(LOAD_BYTE_TABLE)
#define LOAD_BYTE_TABLE(name, entries) const byte_table name = load_byte_table(entries)
#endif
