// A full vector of stored 8-bit values as four vectors of floats, so that q8 kernels can compute in float32.
#pragma once

#include "simd/simd.h"

ANN_INLINE void vi_widen_bytes(vi wide[4], vb x) {
#if defined(ANN_NEON)
    const int16x8_t low = vmovl_s8(vget_low_s8(x)), high = vmovl_high_s8(x);
    wide[0] = vmovl_s16(vget_low_s16(low)), wide[1] = vmovl_high_s16(low);
    wide[2] = vmovl_s16(vget_low_s16(high)), wide[3] = vmovl_high_s16(high);
#else
    ANN_UNROLL
    for (int part = 0; part < 4; part++) wide[part] = vi_load_bytes((const int8_t *)&x + part * LANES);
#endif
}

// (x - zero_point) * scale
ANN_INLINE void vf_dequantize(vf reals[4], vb x, int zero_point, float scale) {
    vi wide[4];
    vi_widen_bytes(wide, x);
    ANN_UNROLL
    for (int part = 0; part < 4; part++) reals[part] = vf_from_int(wide[part] - zero_point) * scale;
}
