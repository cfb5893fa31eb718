// Runs of stored values as float32, and back. A kernel that computes through these serves every type at once, and
// gives the same bits on every variant as long as it avoids vf_fma and vf_sum.
#pragma once

#include "kernel.h"

ANN_ENUM(value_type, {TYPE_FLOAT32, TYPE_FLOAT16, TYPE_INT8, TYPE_UINT8, TYPE_INT16, TYPE_INT32, TYPE_INT64});

// An integer stands for `(stored - zero_point) * scale`. Writing multiplies by the reciprocal and rounds halves to
// even. With `is_exact` it divides, gives NaN the zero point, and rounds halves as `half_away` says.
ANN_ARGUMENTS(format_args, {
    int32_t type, element_bytes, zero_point;
    float scale;
    bool is_exact, half_away;
});

// Any type but int64. Gives `source` itself if that is float32, and otherwise fills `buffer`.
const float *ANN_SHARED(read_floats)(const format_args *format, const void *source, float *buffer, ptrdiff_t count);

// Any type but uint8; int32 and int64 take whole numbers that fit in 32 bits.
void ANN_SHARED(write_floats)(const format_args *format, void *target, const float *values, ptrdiff_t count);

// Where to compute the values that `write_floats` then gets, so that it has nothing to do for float32.
ANN_INLINE float *floats_for(const format_args *format, void *target, float *buffer) {
    return format->type == TYPE_FLOAT32 ? target : buffer;
}

// `write_floats` for pixels that are `stride` bytes apart in the target.
ANN_INLINE void write_pixels(const format_args *format, char *target, ptrdiff_t stride, const float *values,
                             ptrdiff_t pixels, ptrdiff_t channels) {
    if (stride == channels * format->element_bytes) channels *= pixels, pixels = 1;
    for (ptrdiff_t pixel = 0; pixel < pixels; pixel++) {
        ANN_SHARED(write_floats)(format, target + pixel * stride, values + pixel * channels, channels);
    }
}
