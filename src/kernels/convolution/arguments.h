// The parts that the convolution kernels' arguments are made of. All strides and offsets are in bytes.
#pragma once

#include "elementwise/runs.h"

enum { MOST_BATCH_TILES = 48 };  // that Winograd's kernel multiplies at once

// NHWC with contiguous channels.
ANN_ARGUMENTS(image_args, {
    ann_tensor data;
    ptrdiff_t image_stride, row_stride, pixel_stride;
});

// An input, and the padding that staging gives it.
ANN_ARGUMENTS(source_args, {
    image_args image;
    ptrdiff_t height, width, channels;
    ptrdiff_t pad_top, pad_left, padded_width;
    int32_t zero_point;
});

// How an output is cut into units of work.
ANN_ARGUMENTS(bands_args, {
    ptrdiff_t images, height, width, columns;
    ptrdiff_t count, rows, group_columns;
});

// In order: the residual, the clamp, the activation or PReLU; or with `adds_last` the residual at the end.
ANN_ARGUMENTS(epilogue_args, {
    float low, high;
    int32_t zero_point;
    activation_args activation;
    const char *slopes;  // of PReLU, if any: an element for each column, and a vector to spare
    operation_args prelu;
    image_args residual;
    bool adds_last;
    add_args add;
});

// A convolution as a GEMM. The tables of offsets have an entry for each output pixel of a band.
ANN_ARGUMENTS(product_args, {
    source_args source;
    ptrdiff_t stride_y, extent_y, output_width;
    bool is_staged;
    ptrdiff_t staged_at, row_terms_at;  // in the scratch
    const ptrdiff_t *input_offsets, *output_offsets, *residual_offsets, *taps;
    ptrdiff_t tap_count, depth;
    const char *panels;
    ptrdiff_t panel_vectors;
    int32_t weight_zero_point;
    bool has_extreme_weights;
    float magnitude;
    epilogue_args epilogue;
    // Float filters that are shifted copies, filled out with zeros: for each copy, the first operand of a run that it
    // really reads and the one after its last.
    const ptrdiff_t *copy_spans;
    ptrdiff_t copy_columns, copies_at;
    // Unless these are zero, each run of so many columns reads its own run of channels, and starts a panel.
    ptrdiff_t columns_per_group, channels_per_group;
});

// The geometry of a filter on planes, in pixels. It takes `passes`: one for each channel of a `group`, or for each
// frame of a volume, whose planes are `pass_stride` bytes apart.
ANN_ARGUMENTS(window_args, {
    ptrdiff_t height, width, stride_y, stride_x, dilation_y, dilation_x;
    ptrdiff_t passes, group, pass_stride;
});
