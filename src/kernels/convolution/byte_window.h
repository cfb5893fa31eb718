// A 3x3 window on a vector of byte channels. Each instruction set that gains by it defines:
//
//   byte_column                           the three rows of one column, in the form that it multiplies
//   make_column(rows, is_filter), uniform_filter_column(weight)
//   add_window(sums, pixels, filter)      adds three columns' products to four vectors, in `narrow_blocks`' order
#pragma once

#include "simd/simd.h"

#if defined(ANN_AVX512) || defined(ANN_DOTPROD)
#define HAS_BYTE_WINDOW
enum { TAKES_WEIGHT_ZERO_POINT = true };

// A lane holds one channel's rows, which a dot product sums. The filter's fourth byte is zero.
typedef struct {
    vb quads[4];
} byte_column;

#if defined(ANN_AVX512)
#define interleave_low(bits, a, b) (vb) _mm512_unpacklo_epi##bits((__m512i)(a), (__m512i)(b))
#define interleave_high(bits, a, b) (vb) _mm512_unpackhi_epi##bits((__m512i)(a), (__m512i)(b))
#define add_dot_products(total, pixels, weights) add_quad_products(total, (vi)(pixels), weights)
enum { PIXEL_FLIP = INT8_MIN };  // vpdpbusd wants them unsigned
#else
typedef vb lanes_8;
typedef vs lanes_16;
#define interleave_low(bits, a, b) (vb) vzip1q_s##bits((lanes_##bits)(a), (lanes_##bits)(b))
#define interleave_high(bits, a, b) (vb) vzip2q_s##bits((lanes_##bits)(a), (lanes_##bits)(b))
#define add_dot_products vdotq_s32
enum { PIXEL_FLIP = 0 };
#endif

ANN_INLINE byte_column make_column(const vb rows[3], const bool is_filter) {
    const int8_t flip = is_filter ? 0 : PIXEL_FLIP;
    const vb top = rows[0] ^ flip, middle = rows[1] ^ flip, bottom = rows[2] ^ flip;
    const vb spare = is_filter ? vb_set(0) : bottom;
    const vb upper[] = {interleave_low(8, top, middle), interleave_high(8, top, middle)};
    const vb lower[] = {interleave_low(8, bottom, spare), interleave_high(8, bottom, spare)};
    return (byte_column){{interleave_low(16, upper[0], lower[0]), interleave_high(16, upper[0], lower[0]),
                          interleave_low(16, upper[1], lower[1]), interleave_high(16, upper[1], lower[1])}};
}

ANN_INLINE byte_column uniform_filter_column(int8_t weight) {
    const vb quads = (vb)vi_set((uint8_t)weight * 0x010101);
    return (byte_column){{quads, quads, quads, quads}};
}

ANN_INLINE void add_window(vi sums[4], const byte_column pixels[3], const byte_column filter[3]) {
    ANN_UNROLL
    for (int x = 0; x < 3; x++) {
        ANN_UNROLL
        for (int v = 0; v < 4; v++) sums[v] = add_dot_products(sums[v], pixels[x].quads[v], filter[x].quads[v]);
    }
}

#elif defined(ANN_NEON)
#define HAS_BYTE_WINDOW
enum { TAKES_WEIGHT_ZERO_POINT = false, PIXEL_FLIP = 0 };

typedef struct {
    vb rows[3];
} byte_column;

ANN_INLINE byte_column make_column(const vb rows[3], const bool is_filter) {
    (void)is_filter;
    return (byte_column){{rows[0], rows[1], rows[2]}};
}

ANN_INLINE byte_column uniform_filter_column(int8_t weight) {
    return (byte_column){{vb_set(weight), vb_set(weight), vb_set(weight)}};
}

// Two products fit 16 bits, as no weight is -128.
ANN_INLINE void add_window(vi sums[4], const byte_column pixels[3], const byte_column filter[3]) {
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
