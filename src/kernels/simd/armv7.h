// The aarch64 intrinsics that the kernels use and ARMv7 lacks, so that NEON code is written once. A 128-bit register
// is two 64-bit ones there, so taking a half costs nothing.
#pragma once

#include <arm_neon.h>
#include <math.h>

#define vmovl_high_s8(x) vmovl_s8(vget_high_s8(x))
#define vmovl_high_s16(x) vmovl_s16(vget_high_s16(x))
#define vsubl_high_s8(a, b) vsubl_s8(vget_high_s8(a), vget_high_s8(b))
#define vaddw_high_s16(total, x) vaddw_s16(total, vget_high_s16(x))
#define vmull_high_s8(a, b) vmull_s8(vget_high_s8(a), vget_high_s8(b))
#define vmull_high_s16(a, b) vmull_s16(vget_high_s16(a), vget_high_s16(b))
#define vmlal_high_s8(total, a, b) vmlal_s8(total, vget_high_s8(a), vget_high_s8(b))
#define vqmovn_high_s32(low, x) vcombine_s16(low, vqmovn_s32(x))
#define vqshrn_high_n_s16(low, x, shift) vcombine_s8(low, vqshrn_n_s16(x, shift))

#define vzip1q_s8(a, b) vzipq_s8(a, b).val[0]
#define vzip2q_s8(a, b) vzipq_s8(a, b).val[1]

// GCC would make each half elsewhere and then move it.
ANN_INLINE int16x8_t vuzp1q_s16(int16x8_t a, int16x8_t b) {
    int16x8_t evens;
    __asm__("vmovn.i32 %e0, %q1\n\tvmovn.i32 %f0, %q2" : "=&w"(evens) : "w"(a), "w"(b));
    return evens;
}

#define PAIRWISE_SUMS(vector, type)                                                    \
    ANN_INLINE vector vpaddq_##type(vector a, vector b) {                              \
        return vcombine_##type(vpadd_##type(vget_low_##type(a), vget_high_##type(a)),  \
                               vpadd_##type(vget_low_##type(b), vget_high_##type(b))); \
    }
PAIRWISE_SUMS(int16x8_t, s16)
PAIRWISE_SUMS(int32x4_t, s32)
PAIRWISE_SUMS(float32x4_t, f32)
#undef PAIRWISE_SUMS

#define ACROSS_LANES(scalar, vector, operation, type)                                              \
    ANN_INLINE scalar v##operation##vq_##type(vector x) {                                          \
        const __auto_type pairs = vp##operation##_##type(vget_low_##type(x), vget_high_##type(x)); \
        return vget_lane_##type(vp##operation##_##type(pairs, pairs), 0);                          \
    }
ACROSS_LANES(int32_t, int32x4_t, add, s32)
ACROSS_LANES(float, float32x4_t, add, f32)
ACROSS_LANES(float, float32x4_t, max, f32)
#undef ACROSS_LANES

// NEON only estimates roots, so these are VFP's, as quotients are.
ANN_INLINE float32x4_t vsqrtq_f32(float32x4_t x) {
    return (float32x4_t){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
}

// From 2^23 up a float has no fraction, so adding that much rounds.
ANN_INLINE float32x4_t vrndnq_f32(float32x4_t x) {
    const float32x4_t size = vabsq_f32(x), whole = vdupq_n_f32(0x1p23f);
    return vbslq_f32(vcltq_f32(size, whole) >> 1, (size + whole) - whole, x);  // the shift keeps the sign of x
}

// A look-up reads 32 bytes at most, and gives 8.
ANN_INLINE uint8x8_t look_up_eight(const uint8x16_t table[], int count, uint8x8_t index) {
#define HALVES(part) vget_low_u8(table[part]), vget_high_u8(table[part])
    if (count == 1) return vtbl2_u8((uint8x8x2_t){{HALVES(0)}}, index);
    const uint8x8_t first = vtbl4_u8((uint8x8x4_t){{HALVES(0), HALVES(1)}}, index);
    if (count == 2) return first;
    if (count == 3) return vtbx2_u8(first, (uint8x8x2_t){{HALVES(2)}}, index - 32);
    return vtbx4_u8(first, (uint8x8x4_t){{HALVES(2), HALVES(3)}}, index - 32);
#undef HALVES
}

ANN_INLINE uint8x16_t look_up_sixteen(const uint8x16_t table[], int count, uint8x16_t index) {
    return vcombine_u8(look_up_eight(table, count, vget_low_u8(index)),
                       look_up_eight(table, count, vget_high_u8(index)));
}

ANN_INLINE uint8x16_t vqtbl1q_u8(uint8x16_t table, uint8x16_t index) { return look_up_sixteen(&table, 1, index); }
ANN_INLINE uint8x16_t vqtbl2q_u8(uint8x16x2_t table, uint8x16_t index) { return look_up_sixteen(table.val, 2, index); }
ANN_INLINE uint8x16_t vqtbl3q_u8(uint8x16x3_t table, uint8x16_t index) { return look_up_sixteen(table.val, 3, index); }
ANN_INLINE uint8x16_t vqtbl4q_u8(uint8x16x4_t table, uint8x16_t index) { return look_up_sixteen(table.val, 4, index); }
