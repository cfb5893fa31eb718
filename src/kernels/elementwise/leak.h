// Leaky ReLU and PReLU.
#pragma once

#include "simd/precision.h"

// A choice rather than a sum, so that a slope that is not finite leaves a positive input alone.
ANN_INLINE vr leak(vr x, vr slope) { return (vr)vf_select((vi)(x < vr_set(0)), (vf)(x * slope), (vf)x); }
