// The geometry that the pooling kernels share. Both pool a band of rows into scratch, and then pool along it.
#pragma once

#include "kernel.h"

// Every window holds at least one input. An average counts the positions from `counted_from` up to `counted_to`.
// Only a maximum may have a dilation.
ANN_ARGUMENTS(pool_axis_args, { ptrdiff_t length, size, stride, dilation, before, outputs, counted_from, counted_to; });

// NHWC images whose pixels are a number of bytes apart. A unit is one row of the output.
ANN_ARGUMENTS(pool_args, {
    ann_tensor input, output;
    ptrdiff_t channels, input_stride, output_stride;
    pool_axis_args y, x;
});

typedef struct {
    ptrdiff_t first, count;
} span;

ANN_INLINE span clip_window(const pool_axis_args *axis, ptrdiff_t output, ptrdiff_t low, ptrdiff_t high) {
    const ptrdiff_t start = output * axis->stride - axis->before, first = ann_max(start, low);
    return (span){first, ann_min(start + axis->size, high) - first};
}

ANN_INLINE span inputs_of(const pool_axis_args *axis, ptrdiff_t output) {
    if (axis->dilation == 1) return clip_window(axis, output, 0, axis->length);
    const ptrdiff_t start = output * axis->stride - axis->before;
    const ptrdiff_t skipped = ann_divide_up(ann_max(-start, 0), axis->dilation),
                    first = start + skipped * axis->dilation;
    return (span){first, ann_min(axis->size - skipped, ann_divide_up(axis->length - first, axis->dilation))};
}

// The outputs whose windows are whole and one input apart. Their channels can be pooled as one run.
ANN_INLINE span sliding_outputs(const pool_axis_args *axis) {
    const ptrdiff_t count = ann_min(axis->length - (axis->size - 1) * axis->dilation, axis->outputs - axis->before);
    return (span){axis->before, axis->stride == 1 ? ann_max(count, 0) : 0};
}

typedef struct {
    const char *input;  // the first row that the windows cover
    char *output;
    ptrdiff_t rows, row_stride;
    ptrdiff_t runs, run_length;  // a row is one contiguous run, or one for each pixel
} pool_band;

ANN_INLINE pool_band band_of(const pool_args *pool, const ann_task *task, ptrdiff_t unit, ptrdiff_t element_bytes) {
    const span rows = inputs_of(&pool->y, unit % pool->y.outputs);
    const ptrdiff_t row_stride = pool->x.length * pool->input_stride;
    const bool is_dense = pool->input_stride == pool->channels * element_bytes;
    return (pool_band){
        .input = (const char *)ann_address(task, pool->input) +
                 (unit / pool->y.outputs * pool->y.length + rows.first) * row_stride,
        .output = (char *)ann_address(task, pool->output) + unit * pool->x.outputs * pool->output_stride,
        .rows = rows.count,
        .row_stride = row_stride * pool->y.dilation,
        .runs = is_dense ? 1 : pool->x.length,
        .run_length = is_dense ? pool->x.length * pool->channels : pool->channels,
    };
}
