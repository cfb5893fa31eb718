// Advanced SIMD, as every aarch64 core has it.
#pragma once

#include <arm_neon.h>

ANN_INLINE vf vf_fma(vf a, vf b, vf c) { return vfmaq_f32(c, a, b); }
ANN_INLINE vf vf_min(vf a, vf b) { return vminq_f32(a, b); }
ANN_INLINE vf vf_max(vf a, vf b) { return vmaxq_f32(a, b); }
ANN_INLINE vf vf_sqrt(vf x) { return vsqrtq_f32(x); }
ANN_INLINE vf vf_round(vf x) { return vrndnq_f32(x); }
ANN_INLINE float vf_sum(vf x) { return vaddvq_f32(x); }
ANN_INLINE float vf_largest(vf x) { return vmaxvq_f32(x); }

ANN_INLINE vf vf_load_half(const half *source) { return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(source))); }
ANN_INLINE void vf_store_half(half *target, vf x) { vst1_u16(target, vreinterpret_u16_f16(vcvt_f16_f32(x))); }

ANN_INLINE vi vi_load_bytes(const int8_t *source) {
    int32_t word;
    memcpy(&word, source, sizeof word);
    return vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_s32(vdup_n_s32(word)))));
}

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
    return vqaddq_s16(vqmovn_high_s32(vqmovn_s32(vcvtnq_s32_f32(a)), vcvtnq_s32_f32(b)), q->zero_point);
}

ANN_INLINE vb vb_quantize(const vf x[4], const quantizer *q) {
    const int8x16_t bytes = vqmovn_high_s16(vqmovn_s16(quantize_pair(x[0], x[1], q)), quantize_pair(x[2], x[3], q));
    return vminq_s8(vmaxq_s8(bytes, q->low), q->high);
}
