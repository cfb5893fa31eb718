// Turns the sums of every 8-bit product into bytes: each is scaled in float32, rounded half to even, moved by the zero
// point and clamped. It takes up to four vectors of channels at a time.
//
// Bounds on the sums, known beforehand, allow short cuts that give the same bytes:
//
// - No clamp, since narrowing saturates.
// - On Arm no conversion instructions, which run at a quarter of the rate of additions. Adding 1.5 * 2^23 to a float
//   rounds it into its own low bits, and a sum that starts from the bits of that number is a float already.
// - After a ReLU, a sum may start from the bits of 2^23 instead. That number times the scale is exact, so one fused
//   multiply-add both takes it away and scales the sum. A negative sum comes out too small, but is clamped anyway.
#pragma once

#include "simd/words.h"

enum { MAGIC_BITS = 0x4B400000, RECTIFIED_BITS = 0x4B000000, LOW_BIAS_BITS = 0xFFF, LARGEST_SHORT = 32000 };
static const float MAGIC = 0x1.8p23f, RECTIFIED = 0x1p23f, LARGEST_SMALL_SUM = 0x1p22f - LOW_BIAS_BITS - 1;

#if defined(ANN_ARMV7)  // which has no registers to spare for the offsets
enum { AVOIDS_CONVERSIONS = false, LARGEST_UNCLAMPED = LARGEST_SHORT };
#elif defined(ANN_NEON)
enum { AVOIDS_CONVERSIONS = true, LARGEST_UNCLAMPED = LARGEST_SHORT };
#else
enum { AVOIDS_CONVERSIONS = false, LARGEST_UNCLAMPED = 1 << 30 };
#endif

#if defined(ANN_NEON) && defined(__aarch64__)
enum { CAN_RECTIFY = true };
#else
enum { CAN_RECTIFY = false };
#endif

typedef struct {
    vi start[4];  // what the sums start from
    vf offset[4], scale[4];
    vf low, high;  // in steps from the zero point
    vs zero_point;
    bool uses_every_byte, follows_relu;  // the second only if the zero point is the lowest byte
    bool sums_are_floats, clamps, rectifies;
} requantizer;

// `low` and `high` are stored values.
ANN_INLINE void set_output(requantizer *r, int zero_point, float low, float high) {
    r->low = vf_set(low - (float)zero_point), r->high = vf_set(high - (float)zero_point);
    r->zero_point = vs_set((int16_t)zero_point);
    r->uses_every_byte = low <= INT8_MIN && high >= INT8_MAX;
    r->follows_relu = zero_point == INT8_MIN;
}

// `largest` bounds the size of the scaled sums.
ANN_INLINE void set_bound(requantizer *r, vf largest) {
    r->clamps = !(r->uses_every_byte && vf_largest(largest) < LARGEST_UNCLAMPED);
}

ANN_INLINE void set_unbounded_channels(requantizer *r, const void *biases, const void *scales, int vectors) {
    r->sums_are_floats = r->rectifies = false, r->clamps = true;
    ANN_UNROLL
    for (int v = 0; v < 4; v++) {
        if (v >= vectors) break;
        r->start[v] = vi_load((const int32_t *)biases + v * LANES);
        r->scale[v] = vf_load((const float *)scales + v * LANES);
    }
}

// `largest_sum` leaves out the bias. `may_rectify` says that the caller has code for `rectified_bytes`.
ANN_INLINE void set_channels(requantizer *r, const void *biases, const void *scales, int vectors, float largest_sum,
                             bool may_rectify) {
    vf largest_total = {0}, largest_scaled = {0};
    for (int v = 0; v < vectors; v++) {
        r->start[v] = vi_load((const int32_t *)biases + v * LANES);
        r->scale[v] = vf_load((const float *)scales + v * LANES);
        const vf total = vf_abs(vf_from_int(r->start[v])) + largest_sum;
        largest_total = vf_max(largest_total, total), largest_scaled = vf_max(largest_scaled, total * r->scale[v]);
    }
    set_bound(r, largest_scaled);
    r->rectifies = CAN_RECTIFY && may_rectify && r->follows_relu && !r->clamps && vf_largest(largest_total) < RECTIFIED;
    r->sums_are_floats = AVOIDS_CONVERSIONS && largest_sum <= LARGEST_SMALL_SUM;
    if (r->rectifies) {
        for (int v = 0; v < vectors; v++) r->start[v] += RECTIFIED_BITS, r->offset[v] = r->scale[v] * -RECTIFIED;
    } else if (r->sums_are_floats) {
        for (int v = 0; v < vectors; v++) {
            const vi bias = r->start[v];
            r->start[v] = (bias & LOW_BIAS_BITS) | MAGIC_BITS;
            r->offset[v] = vf_from_int(bias & ~LOW_BIAS_BITS) - MAGIC;  // exact, so the total is rounded once
        }
    }
}

// A sum in steps of the output, given `r->sums_are_floats`.
ANN_INLINE vf scaled_sum(const requantizer *r, vi sum, int v, bool is_float) {
    return (is_float ? (vf)sum + r->offset[v] : vf_from_int(sum)) * r->scale[v];
}

// The same, given `r->rectifies`. The instruction overwrites its addend, and loading that anew costs less than a copy.
ANN_INLINE vf rectified_sum(const requantizer *r, vi sum, int v) {
    return vf_fma((vf)sum, r->scale[v], *(const volatile vf *)&r->offset[v]);
}

#if defined(ANN_AVX512)
#define vi_round _mm512_cvtps_epi32
#elif defined(ANN_AVX2)
#define vi_round _mm256_cvtps_epi32
#elif defined(ANN_NEON)
// Two vectors rounded to 16 bits. What is added before rounding must be even, or halves would round the other way.
ANN_INLINE vs rounded_words(vf first, vf second, const int even_addend) {
    const vf magic = vf_set(MAGIC + (float)even_addend);
    return vuzp1q_s16((vs)(first + magic), (vs)(second + magic));
}
#endif

// Rounds values below LARGEST_UNCLAMPED, adds the zero point and saturates. Each 16 bytes of the result come from the
// same 16 bytes of the four vectors.
ANN_INLINE vb narrow_blocks(const vf x[4], vs zero_point) {
#if defined(ANN_NEON)
    return saturated_bytes(rounded_words(x[0], x[1], 0) + zero_point, rounded_words(x[2], x[3], 0) + zero_point);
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

// `narrow` for four results of `rectified_sum`.
ANN_INLINE vb rectified_bytes(const vf x[4]) {
#if defined(ANN_NEON)
    return saturated_bytes(rounded_words(x[0], x[1], INT8_MIN), rounded_words(x[2], x[3], INT8_MIN));
#else
    return narrow(x, vs_set(INT8_MIN));
#endif
}

ANN_INLINE void clamp_steps(const requantizer *r, vf x[4]) {
    ANN_UNROLL
    for (int v = 0; v < 4; v++) x[v] = vf_clamp(x[v], r->low, r->high);
}

// Four vectors of scaled sums as bytes.
ANN_INLINE vb requantize(const requantizer *r, vf x[4]) {
    if (r->clamps) clamp_steps(r, x);
    return narrow(x, r->zero_point);
}
