// Turns the int32 sums of up to four vectors of channels into bytes, with the bytes that `vb_quantize` would give.
//
// Bounds on the sums, known beforehand, allow two short cuts: no clamp, and on Arm no conversion instructions, which
// run at a quarter of the rate of additions. Adding 1.5 * 2^23 to a float rounds it into its own low bits, and a sum
// that starts from the bits of that number is a float already.
#pragma once

#include "simd/words.h"

enum { MAGIC_BITS = 0x4B400000, LOW_BIAS_BITS = 0xFFF };
static const float MAGIC = 0x1.8p23f, LARGEST_SMALL_SUM = 0x1p22f - LOW_BIAS_BITS - 1;

#if defined(ANN_NEON)
enum { AVOIDS_CONVERSIONS = true, LARGEST_UNCLAMPED = 32000 };
#else
enum { AVOIDS_CONVERSIONS = false, LARGEST_UNCLAMPED = 1 << 30 };
#endif

typedef struct {
    vi start[4];  // what the sums start from
    vf offset[4], scale[4];
    vf low, high;  // in steps from the zero point
    vs zero_point;
    bool sums_are_floats, uses_every_byte, clamps;
} requantizer;

// `low` and `high` are stored values.
ANN_INLINE void set_output(requantizer *r, int zero_point, float low, float high) {
    r->low = vf_set(low - (float)zero_point), r->high = vf_set(high - (float)zero_point);
    r->zero_point = vs_set((int16_t)zero_point);
    r->uses_every_byte = low <= INT8_MIN && high >= INT8_MAX;
}

ANN_INLINE void set_unbounded_channels(requantizer *r, const void *biases, const void *scales, int vectors) {
    r->sums_are_floats = false, r->clamps = true;
    ANN_UNROLL
    for (int v = 0; v < 4; v++) {
        if (v >= vectors) break;
        r->start[v] = vi_load((const int32_t *)biases + v * LANES);
        r->scale[v] = vf_load((const float *)scales + v * LANES);
    }
}

// `largest_sum` leaves out the bias.
ANN_INLINE void set_channels(requantizer *r, const void *biases, const void *scales, int vectors, float largest_sum) {
    set_unbounded_channels(r, biases, scales, vectors);
    r->sums_are_floats = AVOIDS_CONVERSIONS && largest_sum <= LARGEST_SMALL_SUM;
    vf largest = {0};
    for (int v = 0; v < vectors; v++) {
        const vi bias = r->start[v];
        largest = vf_max(largest, (vf_abs(vf_from_int(bias)) + largest_sum) * r->scale[v]);
        if (!r->sums_are_floats) continue;
        r->start[v] = (bias & LOW_BIAS_BITS) | MAGIC_BITS;
        r->offset[v] = vf_from_int(bias & ~LOW_BIAS_BITS) - MAGIC;  // exact, so the total is rounded once
    }
    r->clamps = !(r->uses_every_byte && vf_largest(largest) < LARGEST_UNCLAMPED);
}

// A sum in steps of the output, given `r->sums_are_floats`.
ANN_INLINE vf scaled_sum(const requantizer *r, vi sum, int v, bool is_float) {
    return (is_float ? (vf)sum + r->offset[v] : vf_from_int(sum)) * r->scale[v];
}

#if defined(ANN_AVX512)
#define vi_round _mm512_cvtps_epi32
#elif defined(ANN_AVX2)
#define vi_round _mm256_cvtps_epi32
#endif

// Rounds values below LARGEST_UNCLAMPED, adds the zero point and saturates. Each 16 bytes of the result come from the
// same 16 bytes of the four vectors.
ANN_INLINE vb narrow_blocks(const vf x[4], vs zero_point) {
#if defined(ANN_NEON)
    const vs first = vuzp1q_s16((vs)(x[0] + MAGIC), (vs)(x[1] + MAGIC)) + zero_point;
    const vs second = vuzp1q_s16((vs)(x[2] + MAGIC), (vs)(x[3] + MAGIC)) + zero_point;
    return vqmovn_high_s16(vqmovn_s16(first), second);
#elif defined(ANN_AVX512) || defined(ANN_AVX2)
    const vs first = (vs)X86(packs_epi32, vi_round(x[0]), vi_round(x[1]));
    const vs second = (vs)X86(packs_epi32, vi_round(x[2]), vi_round(x[3]));
    return (vb)X86(packs_epi16, vs_add_saturating(first, zero_point), vs_add_saturating(second, zero_point));
#else
    const quantizer q = make_quantizer(zero_point[0], INT8_MIN, INT8_MAX);
    return vb_quantize(x, &q);
#endif
}

// The same, with the bytes in the order of the vectors.
ANN_INLINE vb narrow(const vf x[4], vs zero_point) {
    const vb blocks = narrow_blocks(x, zero_point);
#if defined(ANN_AVX512) || defined(ANN_AVX2)
    return vb_from_blocks(blocks);
#else
    return blocks;
#endif
}
