// Runs of elements that may end with their tensor, as float32.
#pragma once

#include "simd/precision.h"

ANN_INLINE vf read_up_to(const element *source, ptrdiff_t left) {
    return left >= LANES ? vf_read(source) : vf_read_n(source, left);
}

ANN_INLINE void write_up_to(element *target, vf x, ptrdiff_t left) {
    if (left >= LANES) {
        vf_write(target, x);
    } else {
        vf_write_n(target, x, left);
    }
}

// These two touch the floats up to a whole vector.
ANN_INLINE void widen_run(float *target, const element *source, ptrdiff_t count, float factor) {
    for (ptrdiff_t at = 0; at < count; at += LANES) vf_store(target + at, read_up_to(source + at, count - at) * factor);
}

ANN_INLINE void narrow_run(element *target, const float *source, ptrdiff_t count) {
    for (ptrdiff_t at = 0; at < count; at += LANES) write_up_to(target + at, vf_load(source + at), count - at);
}
