// A square window on a vector of byte channels. Each instruction set that gains by it defines:
//
//   LARGEST_WINDOW                             3, or 5 if it takes that size too
//   PIXEL_OFFSET                               what it adds to each pixel
//   byte_column, filter_column                 the rows of one column, in the form that it multiplies
//   make_column(rows, size), make_filter_column(rows, size)
//   add_window(sums, pixels, filter, size)     adds the columns' products to four vectors, in `narrow_blocks`' order
#pragma once

#include "simd/shuffles.h"

#if defined(ANN_AVX512) || defined(ANN_DOTPROD)
#define HAS_BYTE_WINDOW
enum { LARGEST_WINDOW = 5 };

// A lane of a quad holds up to four rows of one channel, which a dot product sums. A lane of the fifth row holds a
// channel of each quad, and the filter's has zeros for all but one of them.
typedef struct {
    vb quads[4], fifth;
} byte_column;

typedef struct {
    vb quads[4], fifths[4];
} filter_column;

#if defined(ANN_AVX512)
#define interleave_low(bits, a, b) (vb) _mm512_unpacklo_epi##bits((__m512i)(a), (__m512i)(b))
#define interleave_high(bits, a, b) (vb) _mm512_unpackhi_epi##bits((__m512i)(a), (__m512i)(b))
#define pick_in_blocks(bytes, index) \
    (vb) _mm512_shuffle_epi8((__m512i)(bytes), _mm512_broadcast_i32x4((__m128i)(index)))
#define add_dot_products(total, pixels, weights) add_quad_products(total, (vi)(pixels), weights)
enum { PIXEL_OFFSET = 128 };  // vpdpbusd wants them unsigned
#else
typedef vb lanes_8;
typedef vs lanes_16;
#define interleave_low(bits, a, b) (vb) vzip1q_s##bits((lanes_##bits)(a), (lanes_##bits)(b))
#define interleave_high(bits, a, b) (vb) vzip2q_s##bits((lanes_##bits)(a), (lanes_##bits)(b))
#define pick_in_blocks vqtbl1q_s8
enum { PIXEL_OFFSET = 0 };

// In the total's own register, which GCC does not keep to with the intrinsic.
ANN_INLINE vi add_dot_products(vi total, vb pixels, vb weights) {
    __asm__("sdot %0.4s, %1.16b, %2.16b" : "+w"(total) : "w"(pixels), "w"(weights));
    return total;
}
#endif

ANN_INLINE void make_quads(vb quads[4], vb first, vb second, vb third, vb fourth) {
    const vb upper[] = {interleave_low(8, first, second), interleave_high(8, first, second)};
    const vb lower[] = {interleave_low(8, third, fourth), interleave_high(8, third, fourth)};
    quads[0] = interleave_low(16, upper[0], lower[0]), quads[1] = interleave_high(16, upper[0], lower[0]);
    quads[2] = interleave_low(16, upper[1], lower[1]), quads[3] = interleave_high(16, upper[1], lower[1]);
    ANN_UNROLL
    for (int v = 0; v < 4; v++) quads[v] = in_register(quads[v]);  // or GCC keeps each twice, once for each type
}

ANN_INLINE vb make_fifth(vb row) {
    return pick_in_blocks(row, ((bytes16){0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}));
}

ANN_INLINE byte_column make_column(const vb rows[], const int size) {
    const int8_t flip = PIXEL_OFFSET ? INT8_MIN : 0;
    byte_column column;
    make_quads(column.quads, rows[0] ^ flip, rows[1] ^ flip, rows[2] ^ flip, rows[size > 3 ? 3 : 2] ^ flip);
    column.fifth = make_fifth(rows[size - 1] ^ flip);
    return column;
}

ANN_INLINE filter_column make_filter_column(const vb rows[], const int size) {
    filter_column column;
    make_quads(column.quads, rows[0], rows[1], rows[2], size > 3 ? rows[3] : vb_set(0));
    ANN_UNROLL
    for (int v = 0; v < 4 && size > 3; v++) column.fifths[v] = (vb)((vu)make_fifth(rows[4]) & 0xFFu << 8 * v);
    return column;
}

ANN_INLINE void add_window(vi sums[4], const byte_column pixels[], const filter_column filter[], const int size) {
    ANN_UNROLL
    for (int x = 0; x < size; x++) {
        ANN_UNROLL
        for (int v = 0; v < 4; v++) sums[v] = add_dot_products(sums[v], pixels[x].quads[v], filter[x].quads[v]);
        ANN_UNROLL
        for (int v = 0; v < 4 && size > 3; v++)
            sums[v] = add_dot_products(sums[v], pixels[x].fifth, filter[x].fifths[v]);
    }
}

#elif defined(ANN_NEON)
#define HAS_BYTE_WINDOW
enum { LARGEST_WINDOW = 3, PIXEL_OFFSET = 0 };

typedef struct {
    vb rows[3];
} byte_column, filter_column;

ANN_INLINE byte_column make_column(const vb rows[], const int size) {
    (void)size;
    return (byte_column){{rows[0], rows[1], rows[2]}};
}

#define make_filter_column make_column

// Two products fit 16 bits, as no weight is -128.
ANN_INLINE void add_window(vi sums[4], const byte_column pixels[], const filter_column filter[], const int size) {
    (void)size;
    ANN_UNROLL
    for (int tap = 0; tap < 9; tap += 2) {
        vb a = pixels[tap / 3].rows[tap % 3], w = filter[tap / 3].rows[tap % 3];
        vs low = vmull_s8(vget_low_s8(a), vget_low_s8(w)), high = vmull_high_s8(a, w);
        if (tap < 8) {
            a = pixels[(tap + 1) / 3].rows[(tap + 1) % 3], w = filter[(tap + 1) / 3].rows[(tap + 1) % 3];
            low = vmlal_s8(low, vget_low_s8(a), vget_low_s8(w)), high = vmlal_high_s8(high, a, w);
        }
        sums[0] = vaddw_s16(sums[0], vget_low_s16(low)), sums[1] = vaddw_high_s16(sums[1], low);
        sums[2] = vaddw_s16(sums[2], vget_low_s16(high)), sums[3] = vaddw_high_s16(sums[3], high);
    }
}
#endif
