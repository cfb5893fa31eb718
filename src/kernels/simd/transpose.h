// Transposing in registers.
#pragma once

#include "simd/shuffles.h"

// A square of 16 bytes a side. Each round of zips rotates the bits of an element's index by one.
ANN_INLINE void transpose_tile(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride, int size) {
    const int side = 16 / size;
    bytes16 lines[16], zipped[16];
    ANN_UNROLL
    for (int line = 0; line < side; line++, from = opaque(from + from_stride)) lines[line] = load16(from);
    ANN_UNROLL
    for (int round = 0; round < __builtin_ctz((unsigned)side); round++) {
        ANN_UNROLL
        for (int line = 0; line < side; line++)
            zipped[line] = zip(lines[line / 2], lines[(line + side) / 2], size, line % 2);
        ANN_UNROLL
        for (int line = 0; line < side; line++) lines[line] = zipped[line];
    }
    ANN_UNROLL
    for (int line = 0; line < side; line++, to = opaque(to + to_stride)) store16(to, lines[line]);
}

#if defined(ANN_AVX512) || defined(ANN_AVX2)
#if defined(ANN_AVX512)
#define UNPACK(half, bits, a, b) (vb) _mm512_unpack##half##_epi##bits((__m512i)a, (__m512i)b)
ANN_INLINE vb load_sixteens(const char *from, ptrdiff_t stride) {
    const __m256i low = _mm256_loadu2_m128i((const void *)(from + stride), (const void *)from);
    const __m256i high = _mm256_loadu2_m128i((const void *)(from + 3 * stride), (const void *)(from + 2 * stride));
    return (vb)_mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
}
#else
#define UNPACK(half, bits, a, b) (vb) _mm256_unpack##half##_epi##bits((__m256i)a, (__m256i)b)
ANN_INLINE vb load_sixteens(const char *from, ptrdiff_t stride) {
    return (vb)_mm256_loadu2_m128i((const void *)(from + stride), (const void *)from);
}
#endif

ANN_INLINE vb zip_sixteens(vb a, vb b, int size, bool upper) {
    if (size == 4) return upper ? UNPACK(hi, 32, a, b) : UNPACK(lo, 32, a, b);
    if (size == 2) return upper ? UNPACK(hi, 16, a, b) : UNPACK(lo, 16, a, b);
    return upper ? UNPACK(hi, 8, a, b) : UNPACK(lo, 8, a, b);
}

// As many tiles side by side in the target as fill a vector, each in its own 16 bytes of the registers.
ANN_INLINE void transpose_tiles(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride, int size) {
    const int side = 16 / size;
    vb lines[16], zipped[16];
    ANN_UNROLL
    for (int line = 0; line < side; line++) lines[line] = load_sixteens(from + line * from_stride, side * from_stride);
    ANN_UNROLL
    for (int round = 0; round < __builtin_ctz((unsigned)side); round++) {
        ANN_UNROLL
        for (int line = 0; line < side; line++)
            zipped[line] = zip_sixteens(lines[line / 2], lines[(line + side) / 2], size, line % 2);
        ANN_UNROLL
        for (int line = 0; line < side; line++) lines[line] = zipped[line];
    }
    ANN_UNROLL
    for (int line = 0; line < side; line++) vb_store(to + line * to_stride, lines[line]);
}
#else
#define transpose_tiles transpose_tile
#endif
