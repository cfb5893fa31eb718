// Reading a float32 NHWC image bilinearly at one place.
#pragma once

#include <math.h>

#include "simd/simd.h"

enum { X, Y };

// The two pixels around a place. One beyond the edge is moved inside, and weighs nothing.
typedef struct {
    ptrdiff_t pixels[2];
    float weights[2];
} neighbours;

// For a place within a pixel of those from 0 to `last`.
ANN_INLINE neighbours neighbours_of(float place, ptrdiff_t last) {
    const float whole = floorf(place), rest = 1 - (place - whole), fraction = 1 - rest;  // these add up to exactly 1
    const ptrdiff_t before = (ptrdiff_t)whole;
    return (neighbours){
        {ann_min(ann_max(before, 0), last), ann_min(before + 1, last)},
        {before >= 0 && before <= last ? rest : 0, before < last ? fraction : 0},
    };
}

// A pixel that weighs nothing is not read, since it might be NaN.
ANN_INLINE vf blend_across(const float *row, const neighbours *x, ptrdiff_t channels, ptrdiff_t count) {
    vf sum = {0};
    ANN_UNROLL
    for (int side = 0; side < 2; side++) {
        const float *pixel = row + x->pixels[side] * channels;
        if (x->weights[side] != 0)
            sum += (count == LANES ? vf_load(pixel) : vf_load_n(pixel, count)) * x->weights[side];
    }
    return sum;
}

// `count` channels from those at `image`, whose rows are `row` floats apart.
ANN_INLINE vf blend_pixels(const float *image, const neighbours *y, const neighbours *x, ptrdiff_t row,
                           ptrdiff_t channels, ptrdiff_t count) {
    vf sum = {0};
    ANN_UNROLL
    for (int side = 0; side < 2; side++) {
        if (y->weights[side] != 0)
            sum += blend_across(image + y->pixels[side] * row, x, channels, count) * y->weights[side];
    }
    return sum;
}
