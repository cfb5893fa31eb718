// Advanced SIMD, as every aarch64 core has it, and ARMv7 nearly.
#pragma once

#include <arm_neon.h>

#if defined(ANN_ARMV7)
#include "simd/armv7.h"

// Not fused, like the GEMM's multiplications by a lane, which have no fused form.
ANN_INLINE vf vf_fma(vf a, vf b, vf c) { return vmlaq_f32(c, a, b); }

ANN_INLINE vb load_word_into_vector(const int8_t *source) { return (vb)vdupq_n_s32(load_word(source)); }

// To the nearest integer, or from 2^22 up to some integer of that sign and at least that size.
ANN_INLINE vi round_for_narrowing(vf x) { return vqsubq_s32((vi)(x + 0x1.8p23f), (vi)vdupq_n_f32(0x1.8p23f)); }

ANN_INLINE vb saturated_bytes(vs first, vs second) {
    vb bytes;
    __asm__("vqmovn.s16 %e0, %q1\n\tvqmovn.s16 %f0, %q2" : "=&w"(bytes) : "w"(first), "w"(second));
    return bytes;
}
#else
ANN_INLINE vf vf_fma(vf a, vf b, vf c) { return vfmaq_f32(c, a, b); }

// Four bytes in the first lanes. No intrinsic says this without also spending a vector instruction on the other lanes.
ANN_INLINE vb load_word_into_vector(const int8_t *source) {
    vb word;
    __asm__("ldr %s0, %1" : "=w"(word) : "m"(*(const int32_t *)source));
    return word;
}

#define round_for_narrowing vcvtnq_s32_f32

ANN_INLINE vb saturated_bytes(vs first, vs second) { return vqmovn_high_s16(vqmovn_s16(first), second); }
#endif

ANN_INLINE vf vf_min(vf a, vf b) { return vminq_f32(a, b); }
ANN_INLINE vf vf_max(vf a, vf b) { return vmaxq_f32(a, b); }
ANN_INLINE vf vf_sqrt(vf x) { return vsqrtq_f32(x); }
ANN_INLINE vf vf_round(vf x) { return vrndnq_f32(x); }
ANN_INLINE float vf_sum(vf x) { return vaddvq_f32(x); }
ANN_INLINE int32_t vi_sum(vi x) { return vaddvq_s32(x); }
ANN_INLINE float vf_largest(vf x) { return vmaxvq_f32(x); }

ANN_INLINE vf vf_load_half(const half *source) { return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(source))); }
ANN_INLINE void vf_store_half(half *target, vf x) { vst1_u16(target, vreinterpret_u16_f16(vcvt_f16_f32(x))); }

ANN_INLINE vi vi_load_bytes(const int8_t *source) {
    return vmovl_s16(vget_low_s16(vmovl_s8(vget_low_s8(load_word_into_vector(source)))));
}

ANN_INLINE vs vs_load_bytes(const int8_t *source) { return vmovl_s8(vld1_s8(source)); }

ANN_INLINE vb vb_min(vb a, vb b) { return vminq_s8(a, b); }
ANN_INLINE vb vb_max(vb a, vb b) { return vmaxq_s8(a, b); }

typedef struct {
    int16x8_t zero_point;
    int8x16_t low, high;
} quantizer;

ANN_INLINE quantizer make_quantizer(int zero_point, int low, int high) {
    return (quantizer){vdupq_n_s16((int16_t)zero_point), vdupq_n_s8((int8_t)low), vdupq_n_s8((int8_t)high)};
}

ANN_INLINE int16x8_t quantize_pair(vf a, vf b, const quantizer *q) {
    return vqaddq_s16(vqmovn_high_s32(vqmovn_s32(round_for_narrowing(a)), round_for_narrowing(b)), q->zero_point);
}

ANN_INLINE vb vb_quantize(const vf x[4], const quantizer *q) {
    const int8x16_t bytes = saturated_bytes(quantize_pair(x[0], x[1], q), quantize_pair(x[2], x[3], q));
    return vminq_s8(vmaxq_s8(bytes, q->low), q->high);
}
