// Depthwise convolution of a plane: padded rows of pixels that are each one vector of channels.
//
// A plane of reals serves every filter. In q8 they are steps from the zero point, whose products and sums are exact in
// float32, so the GEMM before it need not narrow its results and this need not widen them. A plane of bytes has four
// times the channels, and serves 3x3 and 5x5 filters on the instruction sets that multiply bytes well.
//
// Groups of channels that fit in a vector take one depthwise pass for each channel of a group. After each pass the sums
// move on by one lane within their group, so that each meets every channel and none is multiplied by a padded zero.
#pragma once

#include "convolution/arguments.h"
#include "simd/precision.h"

typedef struct {
    const window_args *window;
    const epilogue_args *epilogue;  // for its clamp and zero point
    const char *plane;
    ptrdiff_t pitch;
    const void *weights;
    char *output;
    ptrdiff_t row_stride, pixel_stride, rows, width;
    ptrdiff_t channels;  // how many lanes to store
} plane_job;

// The weights are a vector each: the bias, each pass's taps, and in q8 the rest of the bias and the scale.
#define convolve_plane ANN_NAME(convolve_plane)
void convolve_plane(const plane_job *job);

// The weights are `plane_terms`, a vector for each tap, and in a 3x3 filter one for each tap's excess. None is -128.
// The stride is 1, or 2 without dilation.
#define convolve_byte_plane ANN_NAME(convolve_byte_plane)
void convolve_byte_plane(const plane_job *job);
