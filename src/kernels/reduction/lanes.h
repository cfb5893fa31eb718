// The frame of kernels that give each row a lane of its own. That needs no work across a vector, which would take
// most of the time on short rows, and it suits rows that run across memory.
#pragma once

#include "conversion/floats.h"

// Matrices of `count` rows of `length` elements give rows of `results`. The strides are the bytes between matrices,
// rows and elements. A unit is up to LANE_GROUP rows of one matrix; the scratch holds two groups of `length + 1` lines.
ANN_ARGUMENTS(lanes_args, {
    ann_tensor input, output;
    format_args source, target;
    ptrdiff_t count, length, results;
    ptrdiff_t input_strides[3], output_strides[3];
});

enum { LANE_GROUP = 64 };

#if defined(ANN_VARIANT)
#include "simd/simd.h"

// Element `i` of `STRIP_VECTORS * LANES` rows is at `strip + i * LANE_GROUP`, and result `i` takes its place.
enum { STRIP_VECTORS = 4 };
typedef void strip_function(const void *arguments, float *strip, ptrdiff_t length);

void ANN_SHARED(each_strip)(const lanes_args *lanes, const ann_task *task, strip_function *function,
                            const void *arguments);

#define EACH_OF_STRIP \
    ANN_UNROLL        \
    for (int part = 0; part < STRIP_VECTORS; part++)

ANN_INLINE float *in_strip(float *strip, ptrdiff_t element, int part) {
    return strip + element * LANE_GROUP + part * LANES;
}

// The largest value so far in each lane, and where it was.
typedef struct {
    vf value, position;
} leader;

// The first of equals stays ahead, and so does the first NaN.
ANN_INLINE leader challenge(leader best, vf x, vf position, bool may_be_nan) {
    if (!may_be_nan) return (leader){vf_max(best.value, x), vf_select(x > best.value, position, best.position)};
    const vi stays = (x <= best.value) | (best.value != best.value);
    return (leader){vf_select(stays, best.value, x), vf_select(stays, best.position, position)};
}
#endif
