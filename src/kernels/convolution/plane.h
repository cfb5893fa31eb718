// Depthwise convolution of a plane: padded rows of pixels that are each one vector of channels.
//
// A plane holds reals in every precision. In q8 they are steps from the zero point, whose products and sums are exact
// in float32, so the GEMM before it need not narrow its results and this need not widen them.
#pragma once

#include "convolution/arguments.h"
#include "simd/precision.h"

typedef struct {
    const window_args *window;
    const epilogue_args *epilogue;  // for its clamp and zero point
    const char *plane;
    ptrdiff_t pitch;
    const real *weights;  // a vector each: the bias, the taps, and in q8 the scale
    char *output;
    ptrdiff_t row_stride, pixel_stride, rows, width;
    ptrdiff_t channels;  // how many lanes to store
} plane_job;

#if defined(ANN_Q8)
enum { PLANE_EXTRA_WEIGHTS = 2 };
#else
enum { PLANE_EXTRA_WEIGHTS = 1 };
#endif

#define convolve_plane ANN_NAME(convolve_plane)
void convolve_plane(const plane_job *job);
